/*
 * Backpropagation through time (BPTT), for LYAP_LANES samples at once. The step is compiled once,
 * whatever the horizon, and runs in single precision. What depends on the weights alone, or on what
 * is fixed alone, is hoisted out and computed once, in double precision.
 */
#ifndef LYAP_TRAIN_BPTT_H
#define LYAP_TRAIN_BPTT_H

#include "graph/lanes/lanes.h"

/* next = step(carry, input, weights, fixed), for one sample. All but `next` are INPUT nodes. */
struct lyap_bptt_step {
    lyap_node weights, fixed, carry, input, next;
};

struct lyap_bptt;

/* Adds nodes to the graph, which may be freed afterwards. */
struct lyap_bptt *lyap_bptt_new(struct lyap_pool **pool, struct lyap_graph *graph,
                                const struct lyap_bptt_step *step);

/*
 * Starts a pass of up to LYAP_LANES samples, with a row of `fixed` for each; other lanes do not
 * count. The weights must stay as they are until its end. Arrays of floats are lanes.h's.
 */
void lyap_bptt_begin(struct lyap_bptt *bptt, const double *weights, size_t samples,
                     const double *fixed);
void lyap_bptt_forward(struct lyap_bptt *bptt, float *carry, float *input, float *next);
/* From the last step to the first: from the adjoint of a step's result, that of its carry. */
void lyap_bptt_backward(struct lyap_bptt *bptt, float *carry, float *input, float *next_adjoint,
                        float *adjoint);
/* Writes the gradient in the weights, less samples that overflowed. It is NaN if most of them did.
 */
void lyap_bptt_end(struct lyap_bptt *bptt, double *gradient);

#endif
