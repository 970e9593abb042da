/*
 * The screening probes as graphs, for training's losses and the online scores alike. A row is one
 * sample. See lyap-probes(7).
 */
#ifndef LYAP_PROBE_FORMULAS_H
#define LYAP_PROBE_FORMULAS_H

#include "graph/graph.h"

#define LYAP_PROBE_LAGS 5            /* slow periods over which the gain margin looks ahead */
#define LYAP_PROBE_DIRECTIONS 5      /* random directions for the Jacobian's spread */
#define LYAP_PROBE_PERTURBATION 0.01 /* sigma of the Lipschitz probe's offset, in scales */
#define LYAP_PROBE_NEGATIVES 128     /* codes drawn from the memory bank */
#define LYAP_PROBE_TEMPERATURE 0.1

struct lyap_probe_formula {
    lyap_node score; /* a column: what an alarm compares with its limit */
    lyap_node loss;  /* 1 x 1: the mean penalty */
};

/*
 * `errors` has an error's size at two or more successive slow periods in each row. `noise_floor`
 * is added to each denominator. The score is the largest ratio: over all lags, or over one period.
 */
struct lyap_probe_formula lyap_probe_gain(struct lyap_graph *graph, lyap_node errors,
                                          double noise_floor, double limit);
struct lyap_probe_formula lyap_probe_peak_gain(struct lyap_graph *graph, lyap_node errors,
                                               double noise_floor, double limit);

/*
 * With J the Jacobian of the closed-loop map over a slow period, in units of the states' scales,
 * pulled[k] is J' v for a fresh Gaussian v: lyap_graph_gradient() of the map with v as its seed.
 * The score is the variance of their lengths.
 */
struct lyap_probe_formula lyap_probe_spread(struct lyap_graph *graph, size_t count,
                                            const lyap_node *pulled, double limit);
/* J' v for one v, at a state and at that state plus `offset`. The score is their slope. */
struct lyap_probe_formula lyap_probe_lipschitz(struct lyap_graph *graph, lyap_node pulled,
                                               lyap_node pulled_nearby, lyap_node offset,
                                               double limit);

/*
 * `direction` is the way to the reference, -z, or the way that the plant moved. The loss is V's
 * slope along it where that is positive; the score is the cosine between the two.
 */
struct lyap_probe_formula lyap_probe_alignment(struct lyap_graph *graph, lyap_node gradient,
                                               lyap_node direction);

/*
 * InfoNCE of the policy's features now and a slow period later, against the rows of `negatives`.
 * The score is the loss over that of a blind guess, log(1 + negatives): 1 is no information.
 */
struct lyap_probe_formula lyap_probe_contrast(struct lyap_graph *graph, lyap_node anchor,
                                              lyap_node positive, lyap_node negatives);

#endif
