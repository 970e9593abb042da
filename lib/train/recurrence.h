/*
 * Differentiation through many repeats of one step. The step is compiled once, whatever the
 * horizon, and all in it that does not change from step to step is computed once for all steps.
 */
#ifndef LYAP_TRAIN_RECURRENCE_H
#define LYAP_TRAIN_RECURRENCE_H

#include "graph/graph.h"

/* next = step(carry, tape, weights, fixed). All but `next` are INPUT nodes. */
struct lyap_recurrent_step {
    lyap_node weights, fixed, carry, tape, next;
};

struct lyap_recurrence;

/* Adds nodes to the graph, which may be freed afterwards. */
struct lyap_recurrence *lyap_recurrence_new(struct lyap_graph *graph,
                                            const struct lyap_recurrent_step *step);
void lyap_recurrence_free(struct lyap_recurrence *recurrence);

/* Starts a pass. Both arrays must stay as they are until its end. */
void lyap_recurrence_begin(struct lyap_recurrence *recurrence, const double *weights,
                           const double *fixed);
void lyap_recurrence_forward(struct lyap_recurrence *recurrence, const double *carry,
                             const double *tape, double *next);
/* From the last step to the first: turns the adjoint of a step's result into that of its carry. */
void lyap_recurrence_backward(struct lyap_recurrence *recurrence, const double *carry,
                              const double *tape, double *adjoint);
/* Writes the gradient in the weights. */
void lyap_recurrence_end(struct lyap_recurrence *recurrence, double *gradient);

#endif
