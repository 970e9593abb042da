/* lyapd's own kernels and solver, without the estimator, the tube and the held step. */
#include "contest.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "math/qp.h"

#include <string.h>

struct ours {
    struct rival rival;
    const struct lyap_setup *setup;
    double *schedule, *model_work, *plant_work, *point, *equilibrium, *rates, *push, *qp_work;
};

static void answer_ours(struct rival *rival, const double *z, double *answer)
{
    const struct ours *ours = (struct ours *)rival;
    const struct lyap_model *model = ours->setup->model;
    const struct lyap_plant *plant = ours->setup->plant;
    const struct lyap_config *config = ours->setup->config;
    const size_t n = plant->states, input = n + plant->contexts;
    double *grad_z = answer + ANSWER_GRADIENTS, *grad_c = grad_z + n, *u = ours->point + input;

    memcpy(ours->point, z, n * sizeof *z);
    const struct lyap_policy_query query = {
        .z = z, .point = ours->point, .equilibrium = ours->equilibrium, .previous = u};
    lyap_model_policy(model, ours->schedule, ours->model_work, &query, &answer[ANSWER_PROPOSAL],
                      NULL);
    answer[ANSWER_V] = lyap_clf_value(model, ours->schedule, ours->model_work, z, grad_z);
    for (size_t j = 0; j < plant->contexts; j++)
        grad_c[j] = lyap_clf_context_gradient(model, ours->schedule, ours->model_work, j);

    *u = 0;
    lyap_plant_rates(plant, ours->plant_work, ours->point, ours->rates);
    double idle = lyap_dot(n, grad_z, ours->rates) + config->alpha * answer[ANSWER_V];
    const double slope = lyap_dot(n, grad_z, ours->push);
    const struct lyap_qp_row decay = {.limit = config->tolerance - idle};
    const struct lyap_variable *limits = &plant->variable[input];
    const struct lyap_qp problem = {1,
                                    &answer[ANSWER_PROPOSAL],
                                    &limits->min,
                                    &limits->max,
                                    &limits->max,
                                    &slope,
                                    &decay,
                                    1,
                                    ours->qp_work};
    struct lyap_qp_solution nearest;
    lyap_qp_solve(&problem, NULL, &nearest);
    *u = answer[ANSWER_COMMAND] = nearest.u[0];
    lyap_plant_context_rates(plant, ours->plant_work, ours->point, ours->rates);
    answer[ANSWER_AUDIT] = idle + slope * *u + lyap_dot(plant->contexts, grad_c, ours->rates);
}

struct rival *open_ours(const struct lyap_setup *setup, const double *context)
{
    const struct lyap_plant *plant = setup->plant;
    size_t input = lyap_plant_order(plant);
    struct ours *ours = lyap_alloc(1, sizeof *ours);
    *ours = (struct ours){{answer_ours},
                          setup,
                          .schedule = lyap_doubles(lyap_model_schedule_size(setup->model)),
                          .model_work = lyap_doubles(lyap_model_work_size(setup->model)),
                          .plant_work = lyap_doubles(lyap_plant_work_size(plant)),
                          .point = lyap_doubles(input + 1),
                          .equilibrium = lyap_doubles(input + 1),
                          .rates = lyap_doubles(input),
                          .push = lyap_doubles(input),
                          .qp_work = lyap_doubles(lyap_qp_work_size(1, 1))};
    memcpy(LYAP_CONTEXT(plant, ours->point), context, plant->contexts * sizeof *context);
    lyap_model_schedule(setup->model, context, ours->schedule);
    lyap_plant_linearise(plant, ours->plant_work, ours->point);
    lyap_plant_column(plant, ours->plant_work, input, ours->push);
    return &ours->rival;
}
