#include "verify/check/local.h"

#include "base/memory.h"

#include <stdlib.h>

int lyap_local_open(struct lyap_local_loop *local, const struct lyap_controller *controller,
                    const double *context, struct lyap_error *error)
{
    size_t n = controller->plant->states, m = controller->plant->inputs;
    int status =
        lyap_linear_open(&local->linear, controller->plant, context, controller->setpoint, error);
    const double *scale = local->linear.scale;
    local->p = lyap_doubles(n * n);
    local->k = lyap_doubles(m * n);
    lyap_linear_model(controller->plant, controller->model, context, local->p, local->k);
    for (size_t at = 0; at < n * n; at++)
        local->p[at] *= scale[at / n] * scale[at % n];
    for (size_t at = 0; at < m * n; at++)
        local->k[at] *= -scale[at % n] / scale[n + at / n];
    return status;
}

void lyap_local_close(struct lyap_local_loop *local)
{
    lyap_linear_close(&local->linear);
    free(local->p), free(local->k);
}

struct lyap_grid lyap_local_contexts(const struct lyap_controller *controller)
{
    struct lyap_grid grid = *lyap_model_grid(controller->model);
    for (size_t j = 0; j < grid.axes; j++) {
        const struct lyap_variable *v =
            LYAP_CONTEXT(controller->plant, controller->plant->variable) + j;
        if (isfinite(v->max - v->min))
            grid.axis[j].min = v->min, grid.axis[j].max = v->max;
    }
    return grid;
}
