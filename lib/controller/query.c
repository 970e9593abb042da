#include "controller/query.h"

#include "base/number.h"
#include "certificate/conditions.h"
#include "certificate/evaluation.h"
#include "controller/tick.h"
#include "plant/curves.h"

#include <stdlib.h>
#include <string.h>

struct lyap_query {
    const struct lyap_controller *controller;
    struct lyap_evaluator *evaluator;
    bool has_previous, is_held;
    double previous[LYAP_MAX_INPUTS], held[LYAP_MAX_INPUTS];
    uint64_t held_since; /* a tick */
    double *point;       /* of the last question */
    double *memory;      /* the policy's */
    double rates[];
};

struct lyap_query *lyap_query_new(const struct lyap_controller *controller)
{
    size_t order = lyap_plant_order(controller->plant);
    struct lyap_query *query = lyap_alloc(
        1, sizeof *query + (order + lyap_model_memory_size(controller->model)) * sizeof(double));
    query->memory = query->rates + order;
    query->controller = controller;
    query->point = lyap_doubles(lyap_plant_point_size(controller->plant));
    query->evaluator =
        lyap_evaluator_new(controller->plant, controller->model, controller->redesign);
    return query;
}

void lyap_query_free(struct lyap_query *query)
{
    if (!query)
        return;
    free(query->evaluator);
    free(query->point);
    free(query);
}

static struct lyap_evaluation *place(struct lyap_query *query, const double *point,
                                     const double *setpoint)
{
    const struct lyap_plant *plant = query->controller->plant;
    const struct lyap_reference *last = query->evaluator->at.reference;
    const double *context = LYAP_CONTEXT(plant, point);
    if (!setpoint)
        setpoint = query->controller->setpoint;
    if (!last || memcmp(last->context, context, plant->contexts * sizeof *context) != 0 ||
        memcmp(last->setpoint, setpoint, plant->setpoints * sizeof *setpoint) != 0)
        lyap_evaluator_move(query->evaluator, context, setpoint, true);
    return &query->evaluator->at;
}

void lyap_query_certificate(struct lyap_query *query, const double *point, const double *setpoint,
                            struct lyap_answer *answer)
{
    const struct lyap_plant *plant = query->controller->plant;
    struct lyap_evaluation *at = place(query, point, setpoint);
    lyap_evaluate_unblended(at, point);
    lyap_plant_rates(plant, query->evaluator->plant_work, point, query->rates);
    *answer = (struct lyap_answer){
        .V = at->V,
        .decay = lyap_decay(query->controller->config->alpha, at->V, plant->states, at->gradient,
                            query->rates),
        .drift = lyap_drift(plant->contexts, at->grad_c, LYAP_CONTEXT(plant, query->rates)),
        .z = at->z,
        .grad_z = at->gradient};
    memcpy(answer->grad_c, at->grad_c, sizeof answer->grad_c);
}

static void keep_previous(struct lyap_query *query, const double *command)
{
    const struct lyap_plant *plant = query->controller->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    query->has_previous = command && lyap_usable(plant->inputs, command);
    for (size_t j = 0; j < plant->inputs && query->has_previous; j++)
        query->previous[j] = lyap_clamp(command[j], input[j].min, input[j].max);
    lyap_drives_of(plant, query->previous, query->previous);
}

void lyap_query_set_previous(struct lyap_query *query, const double *command)
{
    keep_previous(query, command);
    memset(query->memory, 0, lyap_model_memory_size(query->controller->model) * sizeof(double));
    query->is_held = false;
}

void lyap_query_policy(struct lyap_query *query, enum lyap_policy_kind kind, const double *point,
                       const double *setpoint, double *command, double *features)
{
    struct lyap_evaluation *at = place(query, point, setpoint);
    lyap_evaluate_error(at, point);
    if (kind != LYAP_POLICY_MODEL || !lyap_model_has_policy(at->model)) {
        lyap_evaluate_lqr(at, command);
        lyap_commands_of(at->plant, command, command);
        return;
    }
    lyap_evaluate_policy(at, at->work, point, query->has_previous ? query->previous : NULL,
                         query->memory, command, features);
    lyap_commands_of(at->plant, command, command);
    keep_previous(query, command);
    if (!query->has_previous)
        lyap_query_set_previous(query, NULL);
}

void lyap_query_paced(struct lyap_query *query, enum lyap_policy_kind kind, uint64_t tick,
                      const double *point, const double *setpoint, double *command)
{
    int64_t period = kind == LYAP_POLICY_MODEL ? query->controller->plan->policy_period : 0;
    if (!query->is_held || tick - query->held_since >= (uint64_t)period) {
        lyap_query_policy(query, kind, point, setpoint, query->held, NULL);
        query->is_held = true;
        query->held_since = tick;
    }
    memcpy(command, query->held, query->controller->plant->inputs * sizeof *command);
}

static int check_numbers(const char *name, const double *values, size_t count,
                         struct lyap_error *error)
{
    for (size_t i = 0; values && i < count; i++)
        if (!lyap_usable(1, &values[i]))
            return lyap_fail(error, "%s[%zu] is not a number within %g", name, i,
                             LYAP_MAX_MAGNITUDE);
    return 0;
}

static int check_question(const struct lyap_plant *plant, const struct lyap_question *question,
                          struct lyap_error *error)
{
    size_t order = lyap_plant_order(plant);
    if (question->size != order && question->size != order - plant->parameters)
        return lyap_fail(
            error, "\"x\" must be an array of %zu number%s: %s", order, order == 1 ? "" : "s",
            plant->parameters
                ? "the states, the context, then all or none of the parameters with a tolerance"
                : "the states, then the context");
    return check_numbers("x", question->x, question->size, error) ||
           check_numbers("u", question->u, plant->inputs, error) ||
           check_numbers("setpoint", question->setpoint, plant->setpoints, error);
}

int lyap_query_ask(struct lyap_query *query, const struct lyap_question *question,
                   struct lyap_answer *answer, double *policy, struct lyap_error *error)
{
    const struct lyap_plant *plant = query->controller->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    double *drives = LYAP_INPUTS(plant, query->point);
    if (check_question(plant, question, error))
        return -1;
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        query->point[v] = v < question->size ? question->x[v] : plant->variable[v].initial;
    if (!question->follows)
        lyap_query_set_previous(query, question->u);
    if (question->u)
        lyap_drives_of(plant, question->u, drives);
    lyap_query_policy(query, query->controller->config->policy_kind, query->point,
                      question->setpoint, policy, NULL);
    if (!question->u) {
        for (size_t j = 0; j < plant->inputs; j++)
            drives[j] = lyap_clamp(policy[j], input[j].min, input[j].max);
        lyap_drives_of(plant, drives, drives);
    }
    lyap_query_certificate(query, query->point, question->setpoint, answer);
    return 0;
}
