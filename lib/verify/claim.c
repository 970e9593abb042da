#include "verify/claim.h"

#include "certificate/conditions.h"
#include "model/network.h"
#include "plant/constraints.h"

struct claim_builder {
    const struct lyap_theorem *theorem;
    struct lyap_graph *graph;
    struct lyap_network network;
    lyap_node z, equilibrium;
    lyap_node context; /* that V follows */
    lyap_node held;    /* the part of a point after its states */
};

static lyap_node append(struct lyap_graph *graph, lyap_node row, lyap_node more)
{
    return row == LYAP_NO_NODE ? more : lyap_graph_concat(graph, row, more);
}

static lyap_node saturate(const struct claim_builder *builder, lyap_node u)
{
    struct lyap_graph *graph = builder->graph;
    size_t m = builder->theorem->plant->inputs;
    double low[LYAP_MAX_INPUTS], high[LYAP_MAX_INPUTS];
    for (size_t j = 0; j < m; j++) {
        low[j] = builder->theorem->command[j].lo;
        high[j] = builder->theorem->command[j].hi;
    }
    u = lyap_graph_binary(graph, LYAP_OP_MAX, u, lyap_graph_constant(graph, 1, m, low));
    return lyap_graph_binary(graph, LYAP_OP_MIN, u, lyap_graph_constant(graph, 1, m, high));
}

/* `point` ends with the claim's third input. */
static lyap_node command_of(struct claim_builder *builder, lyap_node point, lyap_node given)
{
    const struct lyap_plant *plant = builder->theorem->plant;
    struct lyap_graph *graph = builder->graph;
    if (builder->theorem->subject == LYAP_SUBJECT_ANY)
        return given;
    if (builder->theorem->subject == LYAP_SUBJECT_POLICY) {
        struct lyap_policy_nodes query = {builder->z, point, builder->equilibrium, given, NULL};
        return saturate(builder, lyap_network_policy(&builder->network, &query, NULL));
    }
    lyap_node holding =
        lyap_graph_columns(graph, builder->equilibrium, lyap_plant_order(plant), plant->inputs);
    lyap_node offset = lyap_network_lqr(&builder->network, builder->z, builder->context);
    return saturate(builder, lyap_graph_add(graph, holding, offset));
}

/* It ends with a margin that is always kept, so that it is never empty. */
static lyap_node margins_at(const struct claim_builder *builder, lyap_node x, lyap_node z)
{
    const struct lyap_plant *plant = builder->theorem->plant;
    const struct lyap_constraints *all = lyap_plant_constraints(plant);
    struct lyap_graph *graph = builder->graph;
    lyap_node point = lyap_graph_concat(graph, x, builder->held), row = LYAP_NO_NODE;
    lyap_node one = lyap_graph_scalar(graph, 1);
    for (size_t k = 0; k < all->count; k++)
        row = append(graph, row,
                     !builder->theorem->is_version_1 || k >= all->hard
                         ? lyap_constraint_graph(plant, graph, point, k)
                         : one);
    /* Past half a turn the tick would measure the error the other way round. */
    for (size_t i = 0; i < plant->states && !builder->theorem->is_version_1; i++)
        for (int side = -1; side <= 1 && plant->variable[i].period > 0; side += 2) {
            lyap_node error = lyap_graph_scale(graph, lyap_graph_columns(graph, z, i, 1), side);
            row = append(graph, row, lyap_graph_shift(graph, error, plant->variable[i].period / 2));
        }
    return append(graph, row, one);
}

static lyap_node slope_along(struct lyap_graph *graph, lyap_node value, lyap_node at,
                             lyap_node move)
{
    return lyap_graph_row_dot(graph, lyap_graph_derivative(graph, value, LYAP_NO_NODE, at), move);
}

/* From V's rise over the step, without the model's scale. In V's units. */
static lyap_node held_condition(const struct claim_builder *builder, lyap_node V, lyap_node rise)
{
    const struct lyap_theorem *theorem = builder->theorem;
    struct lyap_graph *graph = builder->graph;
    rise =
        lyap_graph_scale(graph, rise, lyap_model_scale(theorem->model) / lyap_theorem_due(theorem));
    return lyap_graph_shift(graph, lyap_graph_add(graph, rise, V), -theorem->floor);
}

/*
 * A difference of two enclosures of V would drown what one tick takes off. So the quadratic's rise
 * is its slope half way, which is exact, and the ICNN's is at most its slope at the end, since it
 * is convex.
 */
static void build_held_step(struct claim_builder *builder, lyap_node V, lyap_node move,
                            lyap_node *exact, lyap_node *bound)
{
    struct lyap_graph *graph = builder->graph;
    struct lyap_network *network = &builder->network;
    lyap_node half_way = lyap_graph_add(graph, builder->z, lyap_graph_scale(graph, move, 0.5));
    lyap_node end = lyap_graph_add(graph, builder->z, move);
    lyap_node rise = slope_along(graph, lyap_network_quadratic(network, half_way, builder->context),
                                 half_way, move);
    lyap_node after = lyap_network_icnn(network, end, builder->context);
    if (after == LYAP_NO_NODE) {
        *exact = *bound = held_condition(builder, V, rise);
        return;
    }
    lyap_node before = lyap_network_icnn(network, builder->z, builder->context);
    *exact = held_condition(builder, V,
                            lyap_graph_add(graph, rise, lyap_graph_sub(graph, after, before)));
    *bound = held_condition(builder, V,
                            lyap_graph_add(graph, rise, slope_along(graph, after, end, move)));
}

static lyap_node decay_condition(const struct claim_builder *builder, lyap_node V, lyap_node point)
{
    const struct lyap_theorem *theorem = builder->theorem;
    struct lyap_graph *graph = builder->graph;
    lyap_node rates = lyap_graph_columns(
        graph, lyap_plant_graph_rates(theorem->plant, graph, point), 0, theorem->plant->states);
    lyap_node decay =
        lyap_decay_graph(graph, theorem->premises.alpha, V,
                         lyap_graph_derivative(graph, V, LYAP_NO_NODE, builder->z), rates);
    return lyap_graph_shift(graph, lyap_graph_scale(graph, decay, 1 / theorem->premises.alpha),
                            -theorem->floor);
}

static void build_outputs(struct claim_builder *builder, lyap_node x, lyap_node *output)
{
    const struct lyap_theorem *theorem = builder->theorem;
    struct lyap_graph *graph = builder->graph;
    lyap_node point = lyap_graph_concat(graph, x, builder->held);
    lyap_node V = output[LYAP_CLAIM_V] =
        lyap_graph_scale(graph, lyap_network_clf(&builder->network, builder->z, builder->context),
                         lyap_model_scale(theorem->model));
    lyap_node anywhere =
        lyap_graph_add(graph, builder->z,
                       lyap_graph_columns(graph, builder->equilibrium, 0, theorem->plant->states));
    lyap_node kept = output[LYAP_CLAIM_MARGINS] = margins_at(builder, anywhere, builder->z);
    lyap_node met = lyap_graph_scalar(graph, -1), held = output[LYAP_CLAIM_HELD_BOUND] = met;
    lyap_node decay = theorem->premises.pointwise ? decay_condition(builder, V, point) : met;
    if (theorem->stepper) {
        lyap_node next = lyap_stepper_graph(theorem->stepper, graph, point);
        lyap_node move = lyap_graph_sub(graph, next, x);
        kept = margins_at(builder, next, lyap_graph_add(graph, builder->z, move));
        build_held_step(builder, V, move, &held, &output[LYAP_CLAIM_HELD_BOUND]);
    } else {
        output[LYAP_CLAIM_MARGINS] = lyap_graph_shift(graph, lyap_graph_zeros_like(graph, kept), 1);
    }
    output[LYAP_CLAIM_CONDITIONS] = lyap_graph_concat(
        graph, lyap_graph_concat(graph, lyap_graph_scale(graph, kept, -1), decay), held);
}

struct lyap_claim_graph lyap_claim_graph_build(const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    size_t n = plant->states, contexts = plant->contexts;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node z = lyap_graph_input(graph, 1, n);
    lyap_node equilibrium = lyap_graph_input(graph, 1, lyap_plant_point_size(plant));
    lyap_node given = lyap_graph_input(graph, 1, plant->inputs);
    lyap_node x = lyap_graph_input(graph, 1, n);
    lyap_node context =
        contexts ? lyap_graph_columns(graph, equilibrium, n, contexts) : LYAP_NO_NODE;
    struct claim_builder builder = {
        theorem, graph,       lyap_network_open(graph, plant, lyap_model_weights(theorem->model)),
        z,       equilibrium, .context = context};
    builder.network.whole_ramps = true;
    if (contexts && theorem->subject == LYAP_SUBJECT_FIXED)
        builder.context = lyap_graph_constant(graph, 1, contexts, theorem->fixed_context);
    lyap_node point = lyap_graph_concat(graph, x, append(graph, context, given));
    builder.held = append(graph, context, command_of(&builder, point, given));
    struct lyap_claim_graph claim = {graph, .input = {z, equilibrium, x, given}};
    build_outputs(&builder, x, claim.output);
    claim.cuts = lyap_graph_width(graph, claim.output[LYAP_CLAIM_MARGINS]);
    lyap_network_close(&builder.network);
    return claim;
}
