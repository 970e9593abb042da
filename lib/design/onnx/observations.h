/* What a network is shown: the `import` options' observations, scaled, and with their history. */
#ifndef LYAP_DESIGN_ONNX_OBSERVATIONS_H
#define LYAP_DESIGN_ONNX_OBSERVATIONS_H

#include "model/imported.h"

struct lyap_observations {
    const struct lyap_config *config;
    struct lyap_named_list list;
    size_t *first;      /* each one's first column in a frame, then the frame's width */
    size_t *length;     /* of each one's history, the present included */
    size_t *first_past; /* where each one's earlier values begin, the newest first */
    size_t width, past; /* numbers in a frame, and from earlier ones */
};

/* Notes them in `weights`, which hold the actions' scaling. The network takes `room` numbers. */
int lyap_observations_read(struct lyap_observations *observations, const struct lyap_config *config,
                           const struct lyap_plant *plant, size_t room,
                           struct lyap_weights *weights, struct lyap_pool **pool,
                           struct lyap_error *error);
/* Applies import.mean and import.std to a frame. */
int lyap_observations_scale(const struct lyap_observations *observations, struct lyap_graph *graph,
                            lyap_node *frame, struct lyap_error *error);
/* Returns the frame and `past` in the network's order, and moves `past` on by a step. */
lyap_node lyap_observations_stack(const struct lyap_observations *observations,
                                  struct lyap_graph *graph, lyap_node frame, lyap_node steps,
                                  lyap_node *past);

#endif
