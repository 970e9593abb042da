/* Random initial weights for the networks. Each replaces the one that was there. */
#ifndef LYAP_MODEL_INITIALISE_H
#define LYAP_MODEL_INITIALISE_H

#include "base/random.h"
#include "math/kernels.h"
#include "model/weights.h"
#include "plant/plant.h"

struct lyap_icnn_shape {
    size_t states;       /* how many it acts on */
    const size_t *state; /* which; NULL for the first ones */
    size_t layers, width;
    bool skips; /* the states feed every layer, not only the first */
    enum lyap_rectifier rectifier;
    double output; /* the size of the last weights, and so of g */
};

struct lyap_operator_shape {
    size_t cells;       /* a larger sized state is pooled to this many; 0 for no pooling */
    bool context_nodes; /* the context enters as nodes, not as features of every node */
    size_t layers, channels, kernel_width, head_width;
    size_t readouts; /* gains for each input; they start on the means of the first named states */
    double output;   /* the size of the last weights; with 0 the policy is the LQR */
};

void lyap_icnn_initialise(struct lyap_weights *weights, const struct lyap_plant *plant,
                          const struct lyap_icnn_shape *shape, struct lyap_random *random);
void lyap_operator_initialise(struct lyap_weights *weights, const struct lyap_plant *plant,
                              const struct lyap_operator_shape *shape, struct lyap_random *random);

#endif
