#include "probe/sampler.h"

#include "base/memory.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>

#define BANK_REACH 100 /* in ultimate bounds */

struct lyap_sampler lyap_sampler_open(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_sampler sampler = {.controller = controller};
    sampler.evaluator = lyap_evaluator_new(plant, controller->model, controller->redesign);
    sampler.equilibrium = sampler.evaluator->at.equilibrium;
    sampler.plant_work = sampler.evaluator->plant_work;
    sampler.point = lyap_pool_doubles(&sampler.pool, lyap_plant_point_size(plant));
    sampler.z = lyap_pool_doubles(&sampler.pool, plant->states);
    sampler.gradient = lyap_pool_doubles(&sampler.pool, plant->states);
    if (controller->config->policy_kind == LYAP_POLICY_MODEL)
        sampler.feature_count = lyap_model_feature_count(controller->model);
    return sampler;
}

void lyap_sampler_close(struct lyap_sampler *sampler)
{
    free(sampler->evaluator);
    lyap_pool_free(sampler->pool);
}

bool lyap_sampler_set_reference(struct lyap_sampler *sampler, const double *context,
                                const double *setpoint)
{
    const struct lyap_plant *plant = sampler->controller->plant;
    bool reachable = lyap_evaluator_move(sampler->evaluator, context, setpoint, false);
    memcpy(sampler->point, sampler->equilibrium, lyap_plant_point_size(plant) * sizeof(double));
    return reachable;
}

void lyap_sampler_set_states(struct lyap_sampler *sampler, const double *states)
{
    const struct lyap_plant *plant = sampler->controller->plant;
    struct lyap_evaluation *at = &sampler->evaluator->at;
    sampler->error = sqrt(fabs(lyap_evaluate(at, states)));
    for (size_t i = 0; i < plant->states; i++) {
        sampler->point[i] = states[i];
        sampler->z[i] = at->z[i] / plant->variable[i].scale;
        sampler->gradient[i] = at->gradient[i] * plant->variable[i].scale;
    }
}

void lyap_sampler_rescale(struct lyap_sampler *sampler, double error)
{
    for (size_t i = 0; i < sampler->controller->plant->states; i++)
        sampler->point[i] =
            sampler->equilibrium[i] + sampler->evaluator->at.z[i] * error / sampler->error;
    lyap_sampler_set_states(sampler, sampler->point);
}

void lyap_sampler_run_policy(struct lyap_sampler *sampler, double *features)
{
    const struct lyap_evaluation *at = &sampler->evaluator->at;
    const struct lyap_variable *input = LYAP_INPUTS(at->plant, at->plant->variable);
    double u[LYAP_MAX_INPUTS], *command = LYAP_INPUTS(at->plant, sampler->point);
    if (sampler->controller->config->policy_kind == LYAP_POLICY_MODEL)
        lyap_evaluate_policy(at, at->work, sampler->point, command, NULL, u, features);
    else
        lyap_evaluate_lqr(at, u);
    for (size_t j = 0; j < at->plant->inputs; j++)
        command[j] = lyap_clamp(u[j], input[j].min, input[j].max);
}

bool lyap_sampler_draw(struct lyap_sampler *sampler, struct lyap_random *random, double low,
                       double high)
{
    const struct lyap_controller *controller = sampler->controller;
    const struct lyap_plant *plant = controller->plant;
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < plant->contexts; j++) {
        const struct lyap_variable *variable = LYAP_CONTEXT(plant, plant->variable) + j;
        context[j] = isfinite(variable->max - variable->min)
                         ? lyap_random_uniform(random, variable->min, variable->max)
                         : variable->initial;
    }
    if (!lyap_sampler_set_reference(sampler, context, controller->setpoint))
        return false;
    /* A sized state gets the share of one plain state, or it would drown them. */
    for (size_t i = 0; i < plant->states; i++)
        sampler->point[i] += lyap_random_normal(random) * plant->variable[i].scale /
                             sqrt((double)plant->variable[i].size);
    lyap_sampler_set_states(sampler, sampler->point);
    double error = exp(lyap_random_uniform(random, log(low), log(high))) *
                   sqrt(controller->tolerance / controller->config->alpha);
    lyap_sampler_rescale(sampler, error);
    return true;
}

void lyap_sampler_fill_bank(struct lyap_sampler *sampler, struct lyap_random *random, size_t count,
                            double *bank)
{
    for (size_t k = 0; k < count; k++)
        if (lyap_sampler_draw(sampler, random, 1, BANK_REACH))
            lyap_sampler_run_policy(sampler, bank + k * sampler->feature_count);
}
