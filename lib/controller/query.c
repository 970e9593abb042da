#include "controller/query.h"

#include "base/number.h"
#include "controller/intake.h"
#include "controller/snapshot.h"
#include "math/kernels.h"

#include <string.h>

struct lyap_query {
    const struct lyap_controller *controller;
    struct lyap_pool *pool;
    struct lyap_reference *goal;
    bool placed; /* the goal and the view are set */
    bool has_previous;
    double previous[LYAP_MAX_INPUTS];
    double *view, *model_work, *plant_work, *z, *gradient, *rates;
};

struct lyap_query *lyap_query_new(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_pool *pool = NULL;
    struct lyap_query *query = lyap_pool_alloc(&pool, 1, sizeof *query);
    query->controller = controller;
    query->goal = lyap_pool_alloc(&pool, 1, lyap_reference_size(plant));
    query->view = lyap_pool_doubles(&pool, lyap_model_schedule_size(controller->model));
    query->model_work = lyap_pool_doubles(&pool, lyap_model_work_size(controller->model));
    query->plant_work = lyap_pool_doubles(&pool, lyap_plant_work_size(plant));
    query->z = lyap_pool_doubles(&pool, plant->states);
    query->gradient = lyap_pool_doubles(&pool, plant->states);
    query->rates = lyap_pool_doubles(&pool, lyap_plant_order(plant));
    query->pool = pool;
    return query;
}

void lyap_query_free(struct lyap_query *query)
{
    if (query)
        lyap_pool_free(query->pool);
}

static void place(struct lyap_query *query, const double *point, const double *setpoint)
{
    const struct lyap_plant *plant = query->controller->plant;
    const double *context = LYAP_CONTEXT(plant, point);
    if (!setpoint)
        setpoint = query->controller->setpoint;
    if (!query->placed ||
        memcmp(query->goal->context, context, plant->contexts * sizeof *context) != 0 ||
        memcmp(query->goal->setpoint, setpoint, plant->setpoints * sizeof *setpoint) != 0) {
        lyap_model_schedule_unblended(query->controller->model, context, query->view);
        lyap_reference_solve(query->goal, plant, query->plant_work, context, setpoint);
        query->placed = true;
    }
    for (size_t i = 0; i < plant->states; i++)
        query->z[i] = point[i] - query->goal->point[i];
}

void lyap_query_certificate(struct lyap_query *query, const double *point, const double *setpoint,
                            struct lyap_answer *answer)
{
    const struct lyap_controller *controller = query->controller;
    const struct lyap_plant *plant = controller->plant;
    place(query, point, setpoint);
    *answer = (struct lyap_answer){.z = query->z, .grad_z = query->gradient};
    answer->V = lyap_clf_unblended(controller->model, LYAP_CONTEXT(plant, point), query->view,
                                   query->model_work, query->z, query->gradient, answer->grad_c);
    for (size_t j = 0; j < plant->contexts; j++)
        answer->grad_c[j] -= lyap_dot(plant->states, query->gradient,
                                      lyap_reference_jacobian(query->goal, plant, j));
    lyap_plant_rates(plant, query->plant_work, point, query->rates);
    answer->decay = lyap_dot(plant->states, query->gradient, query->rates) +
                    controller->config->alpha * answer->V;
    answer->drift = lyap_dot(plant->contexts, answer->grad_c, LYAP_CONTEXT(plant, query->rates));
}

void lyap_query_set_previous(struct lyap_query *query, const double *command)
{
    const struct lyap_plant *plant = query->controller->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    query->has_previous = command && lyap_usable(plant->inputs, command);
    for (size_t j = 0; j < plant->inputs && query->has_previous; j++)
        query->previous[j] = lyap_clamp(command[j], input[j].min, input[j].max);
}

void lyap_query_policy(struct lyap_query *query, enum lyap_policy_kind kind, const double *point,
                       const double *setpoint, double *command, double *features)
{
    const struct lyap_model *model = query->controller->model;
    const struct lyap_plant *plant = query->controller->plant;
    size_t first_input = lyap_plant_order(plant);
    place(query, point, setpoint);
    if (kind == LYAP_POLICY_MODEL && lyap_model_has_policy(model)) {
        struct lyap_policy_query question = {query->z, point, query->goal->point,
                                             query->has_previous ? query->previous : NULL};
        lyap_model_policy(model, query->view, query->model_work, &question, command, features);
        lyap_query_set_previous(query, command);
        return;
    }
    lyap_model_lqr(model, query->view, query->z, command);
    lyap_axpy(plant->inputs, 1, query->goal->point + first_input, command);
}
