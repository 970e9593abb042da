/*
 * Differentiation through many repeats of one step, for LYAP_LANES samples at once. The step is
 * compiled once, whatever the horizon, and runs in single precision. What depends on the weights
 * alone, or on what is fixed alone, is computed once for all steps, in double precision.
 */
#ifndef LYAP_TRAIN_BPTT_H
#define LYAP_TRAIN_BPTT_H

#include "graph/lanes/lanes.h"

/* next = step(carry, tape, weights, fixed), for one sample. All but `next` are INPUT nodes. */
struct lyap_recurrent_step {
    lyap_node weights, fixed, carry, tape, next;
};

struct lyap_recurrence;

/* Adds nodes to the graph, which may be freed afterwards. */
struct lyap_recurrence *lyap_recurrence_new(struct lyap_graph *graph,
                                            const struct lyap_recurrent_step *step);
void lyap_recurrence_free(struct lyap_recurrence *recurrence);

/*
 * Starts a pass of up to LYAP_LANES samples, with a row of `fixed` for each; other lanes do not
 * count. The weights must stay as they are until its end. Arrays of floats are lanes.h's.
 */
void lyap_recurrence_begin(struct lyap_recurrence *recurrence, const double *weights,
                           size_t samples, const double *fixed);
void lyap_recurrence_forward(struct lyap_recurrence *recurrence, float *carry, float *tape,
                             float *next);
/* From the last step to the first: from the adjoint of a step's result, that of its carry. */
void lyap_recurrence_backward(struct lyap_recurrence *recurrence, float *carry, float *tape,
                              float *next_adjoint, float *adjoint);
/* Writes the gradient in the weights. */
void lyap_recurrence_end(struct lyap_recurrence *recurrence, double *gradient);

#endif
