/*
 * One setpoint as a function of time, from the values that frames bring: its derivatives, as far as
 * they are not given, and its course between samples. A Kalman filter on a chain of integrators
 * follows the highest derivative that is given. What that filter did not expect is a step. So it
 * takes three changes that agree to make a ramp. Real-time safe.
 */
#ifndef LYAP_REFERENCE_STREAM_H
#define LYAP_REFERENCE_STREAM_H

#include <stdbool.h>
#include <stddef.h>

/* A value and four derivatives, which is what a multirotor's torques depend on. */
#define LYAP_JET 5

struct lyap_stream_plan {
    double period;  /* seconds */
    double rate;    /* the loop's, per second */
    double longest; /* periods; changes that are further apart are steps */
    size_t depth;   /* the highest derivative that the plant's reference depends on */
};

/* All zeros is at rest. It holds doubles alone, so that it is one field of a state. */
struct lyap_stream_state {
    double jet[LYAP_JET]; /* the first is the lead: the value less that of the last sample */
    double covariance[LYAP_JET][LYAP_JET]; /* from the highest derivative that is given */
    double given, rates[2];                /* how many derivatives the last sample had, and those */
    double change;                         /* of the value, at the last sample */
    double age, waited; /* periods since then, and those of them that brought a frame */
    double interval;    /* periods that a sample may take to come; 0 at rest */
    double surprise;    /* the last sample's innovation, if that was not expected */
    double unrest;      /* a fading count of such surprises */
    double excess;    /* a fading sum of the way that given rates claim and the values do not go */
    double confirmed; /* 1 once the filter has foreseen a sample */
    double speed;     /* the recent greatest rate of what the filter follows */
    double noise;     /* the variance of that, as from rounding and uneven timing */
    double power[2];  /* the recent mean squares of the rate and the acceleration */
};

struct lyap_stream_sample {
    double change;   /* since the last sample */
    double slack;    /* by how much given rates may overstate the way before they are ignored */
    size_t given;    /* 0, 1 or 2 */
    double rates[2]; /* zero where they are not given */
};

/* Moves on by some periods. */
void lyap_stream_advance(struct lyap_stream_state *stream, const struct lyap_stream_plan *plan,
                         double periods);
/* After that, if a frame came. One that repeats the last sample says only that no other has. */
void lyap_stream_take(struct lyap_stream_state *stream, const struct lyap_stream_plan *plan,
                      const struct lyap_stream_sample *sample);
/* Comes to rest at the last sample. */
void lyap_stream_stop(struct lyap_stream_state *stream);

/* The lead and the derivatives, `stride` apart. False at rest, where all are zero. */
bool lyap_stream_read(const struct lyap_stream_state *stream, size_t stride, double *jet);
/* About the angular frequency of its recent motion. */
double lyap_stream_frequency(const struct lyap_stream_state *stream);

#endif
