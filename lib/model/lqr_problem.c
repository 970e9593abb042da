#include "model/lqr_problem.h"

#include <math.h>
#include <string.h>

#define PREFIX "regulator."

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
