#include "verify/falsifier.h"

#include "base/memory.h"
#include "certificate/conditions.h"
#include "graph/program.h"
#include "model/network.h"
#include "reference/reference.h"

#include <stdlib.h>
#include <string.h>

#define BISECTIONS 24
#define REACH_STEPS 60
#define REACH_PRECISION 1e-9

struct lyap_hunter {
    const struct lyap_theorem *theorem;
    struct lyap_program *program;
    double *work, *plant_work, *rest, *z;
    struct lyap_pool *pool;
};

static lyap_node saturated(struct lyap_graph *graph, const struct lyap_plant *plant, lyap_node u)
{
    double min[LYAP_MAX_INPUTS], max[LYAP_MAX_INPUTS];
    for (size_t k = 0; k < plant->inputs; k++) {
        min[k] = LYAP_INPUTS(plant, plant->variable)[k].min;
        max[k] = LYAP_INPUTS(plant, plant->variable)[k].max;
    }
    u = lyap_graph_binary(graph, LYAP_OP_MAX, u, lyap_graph_constant(graph, 1, plant->inputs, min));
    return lyap_graph_binary(graph, LYAP_OP_MIN, u,
                             lyap_graph_constant(graph, 1, plant->inputs, max));
}

struct lyap_condition lyap_condition_build(const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    size_t n = plant->states, contexts = plant->contexts, m = plant->inputs;
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_network network =
        lyap_network_open(graph, plant, lyap_model_weights(theorem->model));
    lyap_node z = lyap_graph_input(graph, 1, n),
              rest = lyap_graph_input(graph, 1, lyap_plant_point_size(plant));
    lyap_node command = lyap_graph_input(graph, 1, m);
    lyap_node x = lyap_graph_add(graph, z, lyap_graph_columns(graph, rest, 0, n));
    lyap_node with_context = x, context = LYAP_NO_NODE;
    if (contexts) {
        context = lyap_graph_columns(graph, rest, n, contexts);
        with_context = lyap_graph_concat(graph, x, context);
        if (theorem->subject == LYAP_SUBJECT_FIXED)
            context = lyap_graph_constant(graph, 1, contexts, theorem->fixed_context);
    }
    lyap_node u = command;
    if (theorem->subject == LYAP_SUBJECT_POLICY) {
        struct lyap_policy_nodes query = {z, lyap_graph_concat(graph, with_context, command), rest,
                                          command};
        u = saturated(graph, plant, lyap_network_policy(&network, &query, NULL));
    } else if (theorem->subject == LYAP_SUBJECT_FIXED) {
        lyap_node holding = lyap_graph_columns(graph, rest, lyap_plant_order(plant), m);
        u = saturated(graph, plant,
                      lyap_graph_add(graph, holding, lyap_network_lqr(&network, z, context)));
    }
    lyap_node V = lyap_graph_scale(graph, lyap_network_clf(&network, z, context),
                                   lyap_model_scale(theorem->model));
    lyap_node rates =
        lyap_plant_graph_rates(plant, graph, lyap_graph_concat(graph, with_context, u));
    lyap_node decay =
        lyap_decay_graph(graph, theorem->alpha, V, lyap_graph_derivative(graph, V, LYAP_NO_NODE, z),
                         lyap_graph_columns(graph, rates, 0, n));
    lyap_node lever = lyap_graph_derivative(graph, theorem->subject == LYAP_SUBJECT_ANY ? decay : V,
                                            LYAP_NO_NODE, command);
    lyap_network_close(&network);
    return (struct lyap_condition){graph, {z, rest, command}, {V, decay, x, lever}};
}

struct lyap_hunter *lyap_hunter_new(const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_hunter *hunter = lyap_alloc(1, sizeof *hunter);
    struct lyap_condition condition = lyap_condition_build(theorem);
    hunter->theorem = theorem;
    hunter->program = lyap_program_new(condition.graph, LYAP_CONDITION_INPUTS, condition.input,
                                       LYAP_CONDITION_OUTPUTS, condition.output);
    lyap_graph_free(condition.graph);
    hunter->work = lyap_pool_doubles(&hunter->pool, lyap_program_work_size(hunter->program));
    hunter->plant_work = lyap_pool_doubles(&hunter->pool, lyap_plant_work_size(plant));
    hunter->rest = lyap_pool_doubles(&hunter->pool, lyap_plant_point_size(plant));
    hunter->z = lyap_pool_doubles(&hunter->pool, plant->states);
    return hunter;
}

void lyap_hunter_free(struct lyap_hunter *hunter)
{
    lyap_program_free(hunter->program);
    lyap_pool_free(hunter->pool);
    free(hunter);
}

bool lyap_hunter_move(struct lyap_hunter *hunter, const double *context)
{
    return lyap_reference_point(hunter->theorem->plant, hunter->plant_work, context,
                                hunter->theorem->setpoint, hunter->rest, NULL);
}

/* Whether the claim fails at a multiple of `direction`. `found` is filled in either way. */
static bool fails_at(struct lyap_hunter *hunter, const double *direction, double multiple,
                     struct lyap_witness *found)
{
    const struct lyap_plant *plant = hunter->theorem->plant;
    size_t n = plant->states;
    const double *holding = LYAP_INPUTS(plant, hunter->rest);
    double lever[LYAP_MAX_INPUTS], *z = hunter->z;
    for (size_t i = 0; i < n; i++)
        z[i] = multiple * direction[i];
    lyap_program_run(hunter->program, hunter->work, (const double *[]){z, hunter->rest, holding},
                     (double *[]){&found->V, &found->decay, found->x, lever});
    memcpy(LYAP_CONTEXT(plant, found->x), LYAP_CONTEXT(plant, hunter->rest),
           plant->contexts * sizeof(double));
    for (size_t k = 0; k < plant->inputs; k++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + k;
        found->decay += lever[k] * ((lever[k] > 0 ? input->min : input->max) - holding[k]);
    }
    found->outside = -1;
    for (size_t i = 0; i < n; i++)
        if (found->x[i] < plant->variable[i].min || found->x[i] > plant->variable[i].max)
            found->outside = (long)i;
    return found->outside >= 0 || !(found->decay <= hunter->theorem->tolerance);
}

/* V grows along a ray about as a square does, so this converges in a step or a few. */
double lyap_hunter_reach(struct lyap_hunter *hunter, const double *direction, double level)
{
    struct lyap_witness found;
    double multiple = 1;
    for (int step = 0; step < REACH_STEPS; step++) {
        fails_at(hunter, direction, multiple, &found);
        if (!(found.V > 0) || fabs(found.V / level - 1) < REACH_PRECISION)
            break;
        multiple *= sqrt(level / found.V);
    }
    return multiple;
}

void lyap_hunter_descend(struct lyap_hunter *hunter, const double *z, struct lyap_witness *lowest)
{
    struct lyap_witness found;
    double holds = 0, fails = 1, multiple = 1;
    for (int step = 0; step < BISECTIONS && holds < 1; step++) {
        if (fails_at(hunter, z, multiple, &found)) {
            fails = multiple;
            if (found.V < lowest->V)
                *lowest = found;
        } else {
            holds = multiple;
        }
        multiple = (holds + fails) / 2;
    }
}

void lyap_hunter_shoot(struct lyap_hunter *hunter, const double *direction, double level,
                       struct lyap_witness *lowest)
{
    double z[LYAP_MAX_STATES];
    double multiple = lyap_hunter_reach(hunter, direction, fmin(level, lowest->V));
    for (size_t i = 0; i < hunter->theorem->plant->states; i++)
        z[i] = multiple * direction[i];
    lyap_hunter_descend(hunter, z, lowest);
}
