/* What stands behind a struct lyap_model. Private to this folder. */
#ifndef LYAP_MODEL_PARTS_H
#define LYAP_MODEL_PARTS_H

#include "graph/program.h"
#include "model/icnn.h"
#include "model/model.h"
#include "model/operator.h"
#include "model/quadratic.h"

/* Offsets into a schedule or into the work. */
struct lyap_model_offsets {
    size_t unit, gain, quadratic, icnn, policy, total;
};

struct lyap_model {
    size_t states, inputs;
    double scale;
    struct lyap_model_offsets schedule, work;
    struct lyap_quadratic quadratic;
    struct lyap_icnn *icnn;
    struct lyap_operator *operator_net;
    struct lyap_program *imported;
    const double *origin; /* the imported policy's command for an action of 0 */
    const double *gain;
    const struct lyap_plant *plant;
    struct lyap_weights *weights;
    struct lyap_grid grid;
    struct lyap_hash hash;
};

static inline void lyap_model_apply_scale(const struct lyap_model *model, size_t count,
                                          double *values)
{
    const double scale = model->scale;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        values[i] *= scale;
}

#endif
