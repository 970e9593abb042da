/*
 * The envelope E: what V may be by now. It is anchored at a start, and from then on only the
 * reference's unforeseen moves, and changes of P, raise it. The filter aims at an inner envelope I,
 * so that the space between the two is left for the estimate's error. V, I and E are in units of
 * the bound's level here.
 */
#ifndef LYAP_CERTIFICATE_ENVELOPE_H
#define LYAP_CERTIFICATE_ENVELOPE_H

#include <stdbool.h>

/* Of the bound, the share that the estimate may use. The rest is for its error. */
#define LYAP_INNER_SHARE 0.6
/* To which I decays. */
#define LYAP_INNER_FLOOR (LYAP_INNER_SHARE * LYAP_INNER_SHARE)
/* A run has settled once its tube is no wider than this. */
#define LYAP_SETTLED_BOUNDS 1.25

/* V is far from the reference at this many levels: ten bounds. */
#define LYAP_FAR_LEVELS 100.0

/* All zeros is anchored at the next V. */
struct lyap_envelope {
    bool anchored;
    double inner;
    double onset, peak; /* V as it left the envelope, and the greatest since; 0 while inside */
};

/* I, or any V that decays as I does, after a time in which exp(-alpha t) is `shrink`. */
double lyap_envelope_decayed(double inner, double shrink);
/* The square root of E: the tube, in bounds. */
double lyap_envelope_width(double inner);

/* Moves on to a tick with this V. `step` is V of the reference's jump to a new setpoint, or 0. */
void lyap_envelope_advance(struct lyap_envelope *envelope, double shrink, double V, double step);
/*
 * Before that, where a moving reference has left its foreseen course, which took V from `before`
 * to `after`. Returns the step. A move towards the machine takes back what such steps have added.
 */
double lyap_envelope_shift(struct lyap_envelope *envelope, double before, double after);
/* Follows V outside the envelope. True while it is running away. */
bool lyap_envelope_watch(struct lyap_envelope *envelope, double V, bool outside);

#endif
