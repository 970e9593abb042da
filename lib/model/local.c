#include "model/local.h"

#include <math.h>
#include <string.h>

/* A slope below this, in balanced units, is what rounding left of 0, as in cos(pi/2). */
#define ROUNDING 1e-14

double lyap_linear_unit(const struct lyap_plant *plant, size_t index)
{
    return index < plant->states ? lyap_plant_balanced_unit(plant, index)
                                 : lyap_model_unit(plant, index);
}

double lyap_linear_slope(double slope)
{
    return fabs(slope) < ROUNDING ? 0 : slope;
}

void lyap_model_local(const struct lyap_plant *plant, const struct lyap_model *model,
                      const double *schedule, double *work, double *z, double *p, double *k)
{
    size_t n = plant->states;
    lyap_clf_value(model, schedule, work, memset(z, 0, n * sizeof *z), p);
    for (size_t i = 0; i < n; i++) {
        double command[LYAP_MAX_INPUTS];
        z[i] = 0.5; /* P is half of the Hessian */
        lyap_clf_hessian_product(model, schedule, work, z, p + i * n);
        lyap_model_lqr(model, schedule, z, command);
        z[i] = 0;
        for (size_t j = 0; j < plant->inputs; j++)
            k[j * n + i] = -2 * command[j];
    }
}
