/*
 * The backup controller that keeps constraints: a brake, which stops the machine wherever that is
 * easiest. It is an LQR in velocity form, on a coarse step: its state is the motion that the last
 * input would cause, and its control the change of the input. So it needs no equilibrium, and also
 * serves a plant that no LQR could take to a setpoint.
 */
#ifndef LYAP_FILTER_BRAKE_H
#define LYAP_FILTER_BRAKE_H

#include "base/flat.h"
#include "filter/authority.h"
#include "filter/coarse_step.h"

/* The brake's time constant is about this many of its steps. */
#define LYAP_BRAKE_STEPS 4
/* Iterations of the Riccati equation that settle it from cold. */
#define LYAP_BRAKE_COLD_ITERATIONS 16

/* A course has so many legs. Each has the gain of a point on it, since the machine turns. */
#define LYAP_BRAKE_LEGS 5

/* The brake as solved at one point. */
struct lyap_brake_gain {
    double *jacobian;   /* of the step: a row for each state, then for each input */
    double *step;       /* its transpose, [A B] */
    double *cost;       /* of a motion, with all that follows it */
    double *gain;       /* the input falls by this times the motion; a row for each input */
    double *feedback;   /* d input / d (state, last input) */
    double *compliance; /* the inverse Hessian of the cost in the inputs */
};

struct lyap_brake {
    struct lyap_coarse_step step;
    const struct lyap_input_limits *limits;
    double *nominal;    /* a schedule for the working point */
    double *least_unit; /* of each state */
    bool follows;       /* the gain is solved again as the machine moves */
};

/* Chooses the step with which the brake saves most of some trial starts. */
void lyap_brake_open(struct lyap_brake *brake, const struct lyap_kalman *kalman,
                     const struct lyap_input_limits *limits, const double *working_point);
void lyap_brake_close(struct lyap_brake *brake);

/* The rest is real-time safe. Sizes are in doubles. */
size_t lyap_brake_schedule_size(const struct lyap_brake *brake);
size_t lyap_brake_scratch_size(const struct lyap_plant *plant);

struct lyap_brake_work {
    const struct lyap_brake *brake;
    double *plant_work, *scratch;
    /* In a schedule. A brake that does not follow has one gain for all legs. */
    struct lyap_brake_gain leg[LYAP_BRAKE_LEGS];
    /*
     * For each constraint: how far the inputs move it in a time constant and in a step; its scale.
     */
    double *reach, *prompt, *scale;
};

/* Whether the inputs move a constraint at once. A speed's share is 1/4, and a place's 1/16. */
static inline bool lyap_is_prompt(const struct lyap_brake_work *work, size_t constraint)
{
    return work->prompt[constraint] > 0.15 * work->reach[constraint];
}

void lyap_brake_use_schedule(struct lyap_brake_work *work, double *schedule);
const double *lyap_brake_nominal_jacobian(const struct lyap_brake *brake);
/*
 * Goes on from the cost that the leg has; all zeros is cold. The first leg sets the constraints'
 * figures too. Overwrites the plant's linearisation.
 */
void lyap_brake_solve(const struct lyap_brake_work *work, size_t leg, const double *point,
                      int iterations);
/* How far the inputs move each state in a time constant. Overwrites the first leg's Jacobian. */
const double *lyap_brake_units(const struct lyap_brake_work *work, const double *point);
/* Gives every leg the first one's gain. */
void lyap_brake_spread(const struct lyap_brake_work *work);

#endif
