#include "verify/falsifier.h"

#include "certificate/conditions.h"
#include "graph/program.h"
#include "model/network.h"
#include "reference/reference.h"

#include <string.h>

#define BISECTIONS 24
#define REACH_STEPS 60
#define REACH_PRECISION 1e-9

struct lyap_falsifier {
    const struct lyap_theorem *theorem;
    struct lyap_program *program;
    double *work, *plant_work, *equilibrium, *z;
};

struct lyap_claim_graph lyap_claim_graph_build(const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    size_t n = plant->states, contexts = plant->contexts, m = plant->inputs;
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_network network =
        lyap_network_open(graph, plant, lyap_model_weights(theorem->model));
    lyap_node z = lyap_graph_input(graph, 1, n),
              equilibrium = lyap_graph_input(graph, 1, lyap_plant_point_size(plant));
    lyap_node command = lyap_graph_input(graph, 1, m);
    lyap_node x = lyap_graph_add(graph, z, lyap_graph_columns(graph, equilibrium, 0, n));
    lyap_node with_context = x, context = LYAP_NO_NODE;
    if (contexts) {
        context = lyap_graph_columns(graph, equilibrium, n, contexts);
        with_context = lyap_graph_concat(graph, x, context);
        if (theorem->subject == LYAP_SUBJECT_FIXED)
            context = lyap_graph_constant(graph, 1, contexts, theorem->fixed_context);
    }
    lyap_node u = command;
    if (theorem->subject == LYAP_SUBJECT_POLICY) {
        struct lyap_policy_nodes query = {z, lyap_graph_concat(graph, with_context, command),
                                          equilibrium, command, NULL};
        u = lyap_plant_graph_saturate(plant, graph, lyap_network_policy(&network, &query, NULL));
    } else if (theorem->subject == LYAP_SUBJECT_FIXED) {
        lyap_node holding = lyap_graph_columns(graph, equilibrium, lyap_plant_order(plant), m);
        u = lyap_plant_graph_saturate(
            plant, graph, lyap_graph_add(graph, holding, lyap_network_lqr(&network, z, context)));
    }
    lyap_node V = lyap_graph_scale(graph, lyap_network_clf(&network, z, context),
                                   lyap_model_scale(theorem->model));
    lyap_node rates =
        lyap_plant_graph_rates(plant, graph, lyap_graph_concat(graph, with_context, u));
    lyap_node decay =
        lyap_decay_graph(graph, theorem->alpha, V, lyap_graph_derivative(graph, V, LYAP_NO_NODE, z),
                         lyap_graph_columns(graph, rates, 0, n));
    lyap_node lg_v = lyap_graph_derivative(graph, theorem->subject == LYAP_SUBJECT_ANY ? decay : V,
                                           LYAP_NO_NODE, command);
    lyap_network_close(&network);
    return (struct lyap_claim_graph){graph, {z, equilibrium, command}, {V, decay, x, lg_v}};
}

struct lyap_falsifier *lyap_falsifier_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_falsifier *falsifier = lyap_pool_alloc(pool, 1, sizeof *falsifier);
    struct lyap_claim_graph claim = lyap_claim_graph_build(theorem);
    falsifier->theorem = theorem;
    falsifier->program = lyap_program_in(pool, claim.graph, LYAP_CLAIM_INPUTS, claim.input,
                                         LYAP_CLAIM_OUTPUTS, claim.output);
    lyap_graph_free(claim.graph);
    falsifier->work = lyap_pool_doubles(pool, lyap_program_work_size(falsifier->program));
    falsifier->plant_work = lyap_pool_doubles(pool, lyap_plant_work_size(plant));
    falsifier->equilibrium = lyap_pool_doubles(pool, lyap_plant_point_size(plant));
    falsifier->z = lyap_pool_doubles(pool, plant->states);
    return falsifier;
}

bool lyap_falsifier_move(struct lyap_falsifier *falsifier, const double *context)
{
    return lyap_reference_point(falsifier->theorem->plant, falsifier->plant_work, context,
                                falsifier->theorem->setpoint, falsifier->equilibrium, NULL);
}

/* Whether the claim fails at a multiple of `direction`. `found` is filled in either way. */
static bool fails_at(struct lyap_falsifier *falsifier, const double *direction, double multiple,
                     struct lyap_counterexample *found)
{
    const struct lyap_plant *plant = falsifier->theorem->plant;
    size_t n = plant->states;
    const double *holding = LYAP_INPUTS(plant, falsifier->equilibrium);
    double lg_v[LYAP_MAX_INPUTS], *z = falsifier->z;
    for (size_t i = 0; i < n; i++)
        z[i] = multiple * direction[i];
    lyap_program_run(falsifier->program, falsifier->work,
                     (const double *[]){z, falsifier->equilibrium, holding},
                     (double *[]){&found->V, &found->decay, found->x, lg_v});
    memcpy(LYAP_CONTEXT(plant, found->x), LYAP_CONTEXT(plant, falsifier->equilibrium),
           plant->contexts * sizeof(double));
    for (size_t k = 0; k < plant->inputs; k++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + k;
        found->decay += lg_v[k] * ((lg_v[k] > 0 ? input->min : input->max) - holding[k]);
    }
    found->outside = -1;
    for (size_t i = 0; i < n; i++)
        if (found->x[i] < plant->variable[i].min || found->x[i] > plant->variable[i].max)
            found->outside = (long)i;
    return found->outside >= 0 || !(found->decay <= falsifier->theorem->tolerance);
}

/* V grows along a ray about as a square does, so this converges in a step or a few. */
double lyap_falsifier_reach(struct lyap_falsifier *falsifier, const double *direction, double level)
{
    struct lyap_counterexample found;
    double multiple = 1;
    for (int step = 0; step < REACH_STEPS; step++) {
        fails_at(falsifier, direction, multiple, &found);
        if (!(found.V > 0) || fabs(found.V / level - 1) < REACH_PRECISION)
            break;
        multiple *= sqrt(level / found.V);
    }
    return multiple;
}

void lyap_falsify_point(struct lyap_falsifier *falsifier, const double *z,
                        struct lyap_counterexample *lowest)
{
    struct lyap_counterexample found;
    double holds = 0, fails = 1, multiple = 1;
    for (int step = 0; step < BISECTIONS && holds < 1; step++) {
        if (fails_at(falsifier, z, multiple, &found)) {
            fails = multiple;
            if (found.V < lowest->V)
                *lowest = found;
        } else {
            holds = multiple;
        }
        multiple = (holds + fails) / 2;
    }
}

void lyap_falsify_ray(struct lyap_falsifier *falsifier, const double *direction, double level,
                      struct lyap_counterexample *lowest)
{
    double z[LYAP_MAX_STATES];
    double multiple = lyap_falsifier_reach(falsifier, direction, fmin(level, lowest->V));
    for (size_t i = 0; i < falsifier->theorem->plant->states; i++)
        z[i] = multiple * direction[i];
    lyap_falsify_point(falsifier, z, lowest);
}
