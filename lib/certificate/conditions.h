/*
 * The conditions on a control Lyapunov function V, each written once: its value, its slope in the
 * command u, and its graph. A condition holds where its value is at most the tolerance. See
 * lyap-certificate(7). All but the graphs are real-time safe.
 */
#ifndef LYAP_CERTIFICATE_CONDITIONS_H
#define LYAP_CERTIFICATE_CONDITIONS_H

#include "plant/plant.h"

struct lyap_conditions {
    double alpha; /* per second */
    double tolerance;
    double shrink;   /* exp(-alpha dt) */
    double approach; /* exp(-gamma dt) */
    bool pointwise;  /* gamma is alpha, so decay and the audit are asked of each command too */
};

/* Decay: grad V . f + alpha V. `gradient` and `rates` are by state. */
double lyap_decay(double alpha, double V, size_t states, const double *gradient,
                  const double *rates);
/*
 * Its slope in each variable of a point, through f alone, at the plant's linearisation in `work`.
 * The inputs' part is L_g V. `gradient` has zeros after the states.
 */
void lyap_decay_slope(const struct lyap_plant *plant, const double *work, const double *gradient,
                      double *slope);
/* As graphs, with a row for each sample. */
lyap_node lyap_decay_graph(struct lyap_graph *graph, double alpha, lyap_node V, lyap_node gradient,
                           lyap_node rates);

/* The held step: what V gains over a tick beyond its due decay, as a rate. */
double lyap_held_step(const struct lyap_conditions *conditions, double V, double next_V);
/* Its slope in one input, given grad V at the next state and that state's response to the input. */
double lyap_held_step_slope(const struct lyap_conditions *conditions, size_t states,
                            const double *next_gradient, const double *response);

/*
 * The envelope as a barrier, V' <= I' + gamma (I - V): the most that V may be after the held step.
 * All three are in units of the bound's level.
 */
double lyap_envelope_barrier(const struct lyap_conditions *conditions, double inner, double V);

/* The same barrier at a proved level, from which V decays to `floor`. All are in V's own units. */
double lyap_region_barrier(const struct lyap_conditions *conditions, double level, double floor,
                           double V);

/* Drift: what the context's motion adds to the rate of V. The audit is decay + drift. */
double lyap_drift(size_t contexts, const double *context_gradient, const double *context_rates);

#endif
