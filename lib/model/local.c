#include "model/local.h"

#include <math.h>
#include <string.h>

/* A slope below this, in balanced units, is what rounding left of 0, as in cos(pi/2). */
#define ROUNDING 1e-14
#define PREFIX "regulator."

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

void lyap_lqr_problem_store(const struct lyap_lqr_problem *problem, const struct lyap_plant *plant,
                            struct lyap_weights *weights)
{
    size_t n = plant->states, size = n + plant->inputs;
    memcpy(lyap_weights_add(weights, 1, size, PREFIX "weights"), problem->weight,
           size * sizeof(double));
    memcpy(lyap_weights_add(weights, 1, n, PREFIX "states"), problem->states, n * sizeof(double));
    double *times = lyap_weights_add(weights, 1, 2, PREFIX "times");
    times[0] = problem->rate;
    times[1] = problem->period;
}

int lyap_lqr_problem_read(struct lyap_lqr_problem *problem, const struct lyap_plant *plant,
                          const struct lyap_weights *weights, struct lyap_error *error)
{
    size_t n = plant->states, size = n + plant->inputs;
    *problem = (struct lyap_lqr_problem){0};
    if (!lyap_weights_find(weights, PREFIX "weights"))
        return 0;
    const struct lyap_tensor *weight = lyap_weights_need(weights, error, 1, size, PREFIX "weights");
    const struct lyap_tensor *states = lyap_weights_need(weights, error, 1, n, PREFIX "states");
    const struct lyap_tensor *times = lyap_weights_need(weights, error, 1, 2, PREFIX "times");
    if (!weight || !states || !times)
        return -1;
    for (size_t i = 0; i < size; i++)
        if (!(weight->values[i] > 0))
            return lyap_fail(error, PREFIX "weights holds a weight that is not positive");
    if (times->values[0] < 0 || !isnormal(times->values[1]) || times->values[1] < 0)
        return lyap_fail(error, PREFIX "times holds a negative rate, or no positive period");
    *problem = (struct lyap_lqr_problem){weight->values, states->values, times->values[0],
                                         times->values[1]};
    return 0;
}

void lyap_lqr_problem_remove(struct lyap_weights *weights)
{
    lyap_weights_remove(weights, PREFIX);
}
