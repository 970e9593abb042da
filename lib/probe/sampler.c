#include "probe/sampler.h"

#include "base/memory.h"
#include "base/number.h"
#include "reference/reference.h"

#include <string.h>

#define BANK_REACH 100 /* in ultimate bounds */

struct lyap_sampler lyap_sampler_open(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_sampler sampler = {.controller = controller};
    double **points[] = {&sampler.equilibrium, &sampler.point, &sampler.z, &sampler.gradient,
                         &sampler.plain_z};
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] = lyap_pool_doubles(&sampler.pool, lyap_plant_point_size(plant));
    sampler.view = lyap_pool_doubles(&sampler.pool, lyap_model_schedule_size(controller->model));
    sampler.model_work = lyap_pool_doubles(&sampler.pool, lyap_model_work_size(controller->model));
    sampler.plant_work = lyap_pool_doubles(&sampler.pool, lyap_plant_work_size(plant));
    if (controller->config->policy_kind == LYAP_POLICY_MODEL)
        sampler.feature_count = lyap_model_feature_count(controller->model);
    return sampler;
}

void lyap_sampler_close(struct lyap_sampler *sampler)
{
    lyap_pool_free(sampler->pool);
}

bool lyap_sampler_set_reference(struct lyap_sampler *sampler, const double *context,
                                const double *setpoint)
{
    const struct lyap_plant *plant = sampler->controller->plant;
    if (!lyap_reference_point(plant, sampler->plant_work, context, setpoint, sampler->equilibrium,
                              NULL))
        return false;
    memcpy(sampler->point, sampler->equilibrium, (lyap_plant_point_size(plant)) * sizeof(double));
    lyap_model_schedule(sampler->controller->model, context, sampler->view);
    return true;
}

void lyap_sampler_set_states(struct lyap_sampler *sampler, const double *states)
{
    const struct lyap_plant *plant = sampler->controller->plant;
    for (size_t i = 0; i < plant->states; i++) {
        sampler->point[i] = states[i];
        sampler->plain_z[i] = states[i] - sampler->equilibrium[i];
    }
    double V = lyap_clf_value(sampler->controller->model, sampler->view, sampler->model_work,
                              sampler->plain_z, sampler->gradient);
    sampler->error = sqrt(fabs(V));
    for (size_t i = 0; i < plant->states; i++) {
        sampler->z[i] = sampler->plain_z[i] / plant->variable[i].scale;
        sampler->gradient[i] *= plant->variable[i].scale;
    }
}

void lyap_sampler_rescale(struct lyap_sampler *sampler, double error)
{
    for (size_t i = 0; i < sampler->controller->plant->states; i++)
        sampler->point[i] = sampler->equilibrium[i] + sampler->plain_z[i] * error / sampler->error;
    lyap_sampler_set_states(sampler, sampler->point);
}

void lyap_sampler_run_policy(struct lyap_sampler *sampler, double *features)
{
    const struct lyap_controller *controller = sampler->controller;
    const struct lyap_plant *plant = controller->plant;
    size_t first = lyap_plant_order(plant);
    bool learned = controller->config->policy_kind == LYAP_POLICY_MODEL;
    double u[LYAP_MAX_INPUTS];
    struct lyap_policy_query query = {sampler->plain_z, sampler->point, sampler->equilibrium,
                                      sampler->point + first};
    if (learned)
        lyap_model_policy(controller->model, sampler->view, sampler->model_work, &query, u,
                          features);
    else
        lyap_model_lqr(controller->model, sampler->view, sampler->plain_z, u);
    for (size_t k = 0, at = first; k < plant->inputs; k++, at++)
        sampler->point[at] = lyap_clamp(u[k] + (learned ? 0 : sampler->equilibrium[at]),
                                        plant->variable[at].min, plant->variable[at].max);
}

bool lyap_sampler_draw(struct lyap_sampler *sampler, struct lyap_random *random, double low,
                       double high)
{
    const struct lyap_controller *controller = sampler->controller;
    const struct lyap_plant *plant = controller->plant;
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < plant->contexts; j++) {
        const struct lyap_variable *variable = &plant->variable[plant->states + j];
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
