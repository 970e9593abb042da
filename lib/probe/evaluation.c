#include "probe/evaluation.h"

#include "base/memory.h"
#include "base/number.h"
#include "reference/reference.h"

#include <string.h>

#define BANK_REACH 100 /* in ultimate bounds */

struct lyap_sight lyap_sight_open(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_sight sight = {.controller = controller};
    double **points[] = {&sight.equilibrium, &sight.point, &sight.z, &sight.gradient,
                         &sight.plain_z};
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] =
            lyap_pool_doubles(&sight.pool, plant->states + plant->contexts + plant->inputs);
    sight.view = lyap_pool_doubles(&sight.pool, lyap_model_view_size(controller->model));
    sight.model_work = lyap_pool_doubles(&sight.pool, lyap_model_work_size(controller->model));
    sight.plant_work = lyap_pool_doubles(&sight.pool, lyap_plant_work_size(plant));
    if (controller->config->policy_kind == LYAP_POLICY_MODEL)
        sight.feature_count = lyap_model_feature_count(controller->model);
    return sight;
}

void lyap_sight_close(struct lyap_sight *sight)
{
    lyap_pool_free(sight->pool);
}

bool lyap_sight_place(struct lyap_sight *sight, const double *context, const double *setpoint)
{
    const struct lyap_plant *plant = sight->controller->plant;
    if (!lyap_reference_point(plant, sight->plant_work, context, setpoint, sight->equilibrium,
                              NULL))
        return false;
    memcpy(sight->point, sight->equilibrium,
           (plant->states + plant->contexts + plant->inputs) * sizeof(double));
    lyap_model_view(sight->controller->model, context, sight->view);
    return true;
}

void lyap_sight_look(struct lyap_sight *sight, const double *states)
{
    const struct lyap_plant *plant = sight->controller->plant;
    for (size_t i = 0; i < plant->states; i++) {
        sight->point[i] = states[i];
        sight->plain_z[i] = states[i] - sight->equilibrium[i];
    }
    double V = lyap_certificate_value(sight->controller->model, sight->view, sight->model_work,
                                      sight->plain_z, sight->gradient);
    sight->error = sqrt(fabs(V));
    for (size_t i = 0; i < plant->states; i++) {
        sight->z[i] = sight->plain_z[i] / plant->variable[i].scale;
        sight->gradient[i] *= plant->variable[i].scale;
    }
}

void lyap_sight_rescale(struct lyap_sight *sight, double error)
{
    for (size_t i = 0; i < sight->controller->plant->states; i++)
        sight->point[i] = sight->equilibrium[i] + sight->plain_z[i] * error / sight->error;
    lyap_sight_look(sight, sight->point);
}

void lyap_sight_act(struct lyap_sight *sight, double *features)
{
    const struct lyap_controller *controller = sight->controller;
    const struct lyap_plant *plant = controller->plant;
    size_t first = plant->states + plant->contexts;
    bool learned = controller->config->policy_kind == LYAP_POLICY_MODEL;
    double u[LYAP_MAX_INPUTS];
    struct lyap_policy_query query = {sight->plain_z, sight->point, sight->equilibrium,
                                      sight->point + first};
    if (learned)
        lyap_model_policy(controller->model, sight->view, sight->model_work, &query, u, features);
    else
        lyap_model_lqr(controller->model, sight->view, sight->plain_z, u);
    for (size_t k = 0, at = first; k < plant->inputs; k++, at++)
        sight->point[at] = lyap_clamp(u[k] + (learned ? 0 : sight->equilibrium[at]),
                                      plant->variable[at].min, plant->variable[at].max);
}

bool lyap_sight_draw(struct lyap_sight *sight, struct lyap_random *random, double low, double high)
{
    const struct lyap_controller *controller = sight->controller;
    const struct lyap_plant *plant = controller->plant;
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < plant->contexts; j++) {
        const struct lyap_variable *variable = &plant->variable[plant->states + j];
        context[j] = isfinite(variable->max - variable->min)
                         ? lyap_random_uniform(random, variable->min, variable->max)
                         : variable->initial;
    }
    if (!lyap_sight_place(sight, context, controller->setpoint))
        return false;
    /* A sized state gets the share of one plain state, or it would drown them. */
    for (size_t i = 0; i < plant->states; i++)
        sight->point[i] += lyap_random_normal(random) * plant->variable[i].scale /
                           sqrt((double)plant->variable[i].size);
    lyap_sight_look(sight, sight->point);
    double error = exp(lyap_random_uniform(random, log(low), log(high))) *
                   sqrt(controller->tolerance / controller->config->alpha);
    lyap_sight_rescale(sight, error);
    return true;
}

void lyap_sight_fill_bank(struct lyap_sight *sight, struct lyap_random *random, size_t count,
                          double *bank)
{
    for (size_t k = 0; k < count; k++)
        if (lyap_sight_draw(sight, random, 1, BANK_REACH))
            lyap_sight_act(sight, bank + k * sight->feature_count);
}
