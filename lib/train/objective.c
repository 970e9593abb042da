#include "train/objective.h"

#include "design/design.h"

#include <stdlib.h>

/* Keeps the slope of a root mean square finite at zero. */
#define LEAST_SQUARE 1e-24

enum cost_measure {
    ERROR,
    EFFORT,
    OVERSHOOT
};

struct cost_term {
    enum cost_measure measure;
    bool is_limit;
    size_t first, count; /* the variables */
    const char *text;    /* the weight or limit; NULL for the LQR's weights */
    struct lyap_place place;
};

struct lyap_objective {
    const struct lyap_config *config;
    const struct lyap_plant *plant;
    struct cost_term *terms;
    size_t count;
    double *lqr_weights; /* a point */
    bool tuned;          /* those are the design's, and are the whole cost */
};

static int check_term(const struct lyap_plant *plant, const struct cost_term *term,
                      const char *name, struct lyap_error *error)
{
    if (term->measure == EFFORT && term->first < lyap_plant_order(plant))
        return lyap_fail_at(error, term->place, "effort belongs to an input, and '%s' is none",
                            name);
    if (term->measure != EFFORT && term->first >= plant->states)
        return lyap_fail_at(error, term->place,
                            "error and overshoot belong to a state, and '%s' is none", name);
    if (term->measure == OVERSHOOT && term->count > 1)
        return lyap_fail_at(error, term->place, "overshoot needs a single state, such as '%s[0]'",
                            name);
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node value = lyap_plant_graph_formula(
        plant, graph, lyap_graph_input(graph, 1, lyap_plant_point_size(plant)), NULL, 0, term->text,
        term->place, error);
    const double *constant = value == LYAP_NO_NODE ? NULL : lyap_graph_at(graph, value).values;
    bool negative = constant && !(*constant >= 0);
    lyap_graph_free(graph);
    if (negative)
        return lyap_fail_at(error, term->place, "a weight or limit cannot be negative");
    return value == LYAP_NO_NODE ? -1 : 0;
}

static int add_terms(struct lyap_objective *objective, const struct lyap_named_list *list,
                     enum cost_measure measure, bool is_limit, struct lyap_error *error)
{
    for (size_t k = 0; k < list->count; k++) {
        const struct lyap_named *entry = &list->entry[k];
        struct cost_term term = {measure, is_limit, 0, 0, entry->text, entry->place};
        if (lyap_plant_find(objective->plant, entry->name, entry->place, &term.first, &term.count,
                            error) ||
            check_term(objective->plant, &term, entry->name, error))
            return -1;
        LYAP_APPEND(objective->terms, objective->count, term);
    }
    return 0;
}

struct lyap_objective *lyap_objective_new(struct lyap_pool **pool, const struct lyap_config *config,
                                          const struct lyap_plant *plant, struct lyap_error *error)
{
    struct lyap_objective *objective = lyap_pool_alloc(pool, 1, sizeof *objective);
    *objective = (struct lyap_objective){
        config, plant, NULL, 0, lyap_pool_doubles(pool, lyap_plant_point_size(plant)), false};
    if (lyap_design_weights(config, plant, objective->lqr_weights, error) ||
        add_terms(objective, &config->train_error_weight, ERROR, false, error) ||
        add_terms(objective, &config->train_effort_weight, EFFORT, false, error) ||
        add_terms(objective, &config->train_overshoot_weight, OVERSHOOT, false, error) ||
        add_terms(objective, &config->train_error_limit, ERROR, true, error) ||
        add_terms(objective, &config->train_effort_limit, EFFORT, true, error) ||
        add_terms(objective, &config->train_overshoot_limit, OVERSHOOT, true, error)) {
        free(objective->terms);
        return NULL;
    }
    if (!config->weights.count && !config->train_error_weight.count &&
        !config->train_effort_weight.count)
        objective->tuned = lyap_design_solved_weights(config, plant, objective->lqr_weights) &&
                           objective->count == 0;
    if (config->train_error_weight.count == 0)
        LYAP_APPEND(objective->terms, objective->count,
                    (struct cost_term){.measure = ERROR, .count = plant->states});
    if (config->train_effort_weight.count == 0)
        LYAP_APPEND(objective->terms, objective->count,
                    (struct cost_term){.measure = EFFORT,
                                       .first = lyap_plant_order(plant),
                                       .count = plant->inputs});
    lyap_pool_adopt(pool, objective->terms);
    return objective;
}

const double *lyap_objective_tuned_weights(const struct lyap_objective *objective)
{
    return objective->tuned ? objective->lqr_weights : NULL;
}

size_t lyap_objective_tallies(const struct lyap_objective *objective)
{
    return objective->count;
}

/* How far a term's variables, taken from states or command, are from the equilibrium. */
static lyap_node offset_of(const struct lyap_objective *objective, const struct cost_term *term,
                           const struct lyap_episode_nodes *episode, lyap_node values)
{
    const struct lyap_plant *plant = objective->plant;
    size_t before = term->measure == EFFORT ? lyap_plant_order(plant) : 0;
    lyap_node now = lyap_graph_columns(episode->graph, values, term->first - before, term->count);
    lyap_node reference =
        lyap_graph_columns(episode->graph, episode->endpoints,
                           lyap_plant_point_size(plant) + term->first, term->count);
    return lyap_graph_sub(episode->graph, now, reference);
}

static lyap_node squares_of(const struct lyap_objective *objective, const struct cost_term *term,
                            const struct lyap_episode_nodes *episode, lyap_node values)
{
    struct lyap_graph *graph = episode->graph;
    lyap_node squares =
        lyap_graph_unary(graph, LYAP_OP_SQUARE, offset_of(objective, term, episode, values));
    if (!term->text)
        squares = lyap_graph_mul(
            graph, squares,
            lyap_graph_constant(graph, 1, term->count, objective->lqr_weights + term->first));
    return lyap_graph_sum(graph, squares, lyap_graph_rows(graph, squares), 1);
}

lyap_node lyap_objective_tally(const struct lyap_objective *objective,
                               const struct lyap_episode_nodes *episode, lyap_node command,
                               double seconds)
{
    struct lyap_graph *graph = episode->graph;
    lyap_node tally = LYAP_NO_NODE;
    for (size_t k = 0; k < objective->count; k++) {
        const struct cost_term *term = &objective->terms[k];
        lyap_node value = lyap_graph_columns(graph, episode->tally, k, 1);
        if (term->measure == OVERSHOOT) {
            lyap_node start = offset_of(objective, term, episode, episode->endpoints);
            lyap_node far_side =
                lyap_graph_unary(graph, LYAP_OP_SIGN, lyap_graph_scale(graph, start, -1));
            lyap_node error = offset_of(objective, term, episode, episode->states);
            value = lyap_graph_binary(graph, LYAP_OP_MAX, lyap_graph_mul(graph, error, far_side),
                                      value);
        } else {
            lyap_node squares = squares_of(objective, term, episode,
                                           term->measure == EFFORT ? command : episode->states);
            value = lyap_graph_add(graph, value, lyap_graph_scale(graph, squares, seconds));
        }
        tally = k == 0 ? value : lyap_graph_concat(graph, tally, value);
    }
    return tally;
}

static lyap_node amount_of(const struct lyap_objective *objective, const struct cost_term *term,
                           const struct lyap_episode_nodes *episode)
{
    struct lyap_graph *graph = episode->graph;
    struct lyap_error checked_before;
    if (!term->text)
        return lyap_graph_scalar(graph, 1);
    lyap_node start =
        lyap_graph_columns(graph, episode->endpoints, 0, lyap_plant_point_size(objective->plant));
    return lyap_graph_hinge(graph,
                            lyap_plant_graph_formula(objective->plant, graph, start, NULL, 0,
                                                     term->text, term->place, &checked_before));
}

/* By how much a limit is passed: as a share of the limit, or for overshoot of the state's scale. */
static lyap_node excess_of(const struct lyap_objective *objective, const struct cost_term *term,
                           struct lyap_graph *graph, lyap_node value, lyap_node limit,
                           double seconds)
{
    if (term->measure == ERROR) {
        value = lyap_graph_shift(graph, lyap_graph_scale(graph, value, 1 / seconds), LEAST_SQUARE);
        value = lyap_graph_unary(graph, LYAP_OP_SQRT, value);
    }
    lyap_node unit = term->measure == OVERSHOOT
                         ? lyap_graph_scalar(graph, objective->plant->variable[term->first].scale)
                         : lyap_graph_shift(graph, limit, LEAST_SQUARE);
    return lyap_graph_div(graph, lyap_graph_hinge(graph, lyap_graph_sub(graph, value, limit)),
                          unit);
}

lyap_node lyap_objective_cost(const struct lyap_objective *objective,
                              const struct lyap_episode_nodes *episode, double seconds)
{
    struct lyap_graph *graph = episode->graph;
    lyap_node cost = lyap_graph_scalar(graph, 0), excess = cost;
    for (size_t k = 0; k < objective->count; k++) {
        const struct cost_term *term = &objective->terms[k];
        lyap_node value = lyap_graph_columns(graph, episode->tally, k, 1);
        lyap_node amount = amount_of(objective, term, episode);
        if (term->is_limit) {
            value = excess_of(objective, term, graph, value, amount, seconds);
            excess = lyap_graph_add(graph, excess, value);
            continue;
        }
        if (term->measure == ERROR) {
            /* The last error is held, so that no policy gives up at the end. */
            lyap_node last = squares_of(objective, term, episode, episode->states);
            last = lyap_graph_scale(graph, last, objective->config->train_hold);
            value = lyap_graph_add(graph, value, last);
        }
        cost = lyap_graph_add(graph, cost, lyap_graph_mul(graph, value, amount));
    }
    excess = lyap_graph_scale(graph, excess, objective->config->train_penalty);
    return lyap_graph_mul(graph, cost, lyap_graph_shift(graph, excess, 1));
}
