#include "probe/compiled.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct recipe {
    struct lyap_graph *graph;
    lyap_node input[3];
    size_t inputs;
};

static lyap_node take(struct recipe *recipe, size_t rows, size_t columns)
{
    return recipe->input[recipe->inputs++] = lyap_graph_input(recipe->graph, rows, columns);
}

static lyap_node spread(struct recipe *recipe, size_t states, double limit)
{
    lyap_node all = take(recipe, 1, LYAP_PROBE_DIRECTIONS * states), pulled[LYAP_PROBE_DIRECTIONS];
    for (size_t k = 0; k < LYAP_PROBE_DIRECTIONS; k++)
        pulled[k] = lyap_graph_columns(recipe->graph, all, k * states, states);
    return lyap_probe_spread(recipe->graph, LYAP_PROBE_DIRECTIONS, pulled, limit).score;
}

static lyap_node build(struct recipe *recipe, const struct lyap_controller *controller,
                       enum lyap_probe probe, size_t negatives)
{
    struct lyap_graph *graph = recipe->graph;
    size_t states = controller->plant->states,
           features = lyap_model_feature_count(controller->model);
    double limit = lyap_probe_limit(controller->config, probe),
           noise = lyap_probe_noise_floor(controller);
    lyap_node first, second;
    switch (probe) {
    case LYAP_PROBE_GAIN:
        return lyap_probe_gain(graph, take(recipe, 1, LYAP_PROBE_LAGS + 1), noise, limit).score;
    case LYAP_PROBE_PEAK_GAIN:
        return lyap_probe_peak_gain(graph, take(recipe, 1, LYAP_PROBE_LAGS + 1), noise, limit)
            .score;
    case LYAP_PROBE_SPREAD:
        return spread(recipe, states, limit);
    case LYAP_PROBE_LIPSCHITZ:
        first = take(recipe, LYAP_PROBE_DIRECTIONS, states);
        second = take(recipe, LYAP_PROBE_DIRECTIONS, states);
        return lyap_graph_mean(
            graph,
            lyap_probe_lipschitz(graph, first, second, take(recipe, 1, states), limit).score);
    case LYAP_PROBE_CONTRAST:
        first = take(recipe, 1, features);
        second = take(recipe, 1, features);
        return lyap_probe_contrast(graph, first, second, take(recipe, negatives, features)).score;
    default:
        first = take(recipe, 1, states);
        return lyap_probe_alignment(graph, first, take(recipe, 1, states)).score;
    }
}

struct lyap_compiled_probe lyap_compiled_probe_open(const struct lyap_controller *controller,
                                                    enum lyap_probe probe, size_t negatives)
{
    struct recipe recipe = {.graph = lyap_graph_new()};
    lyap_node score = build(&recipe, controller, probe, negatives);
    struct lyap_program *program =
        lyap_program_new(recipe.graph, recipe.inputs, recipe.input, 1, &score);
    lyap_graph_free(recipe.graph);
    return (struct lyap_compiled_probe){program, lyap_doubles(lyap_program_work_size(program))};
}

void lyap_compiled_probe_close(struct lyap_compiled_probe *scorer)
{
    lyap_program_free(scorer->program);
    free(scorer->work);
}

double lyap_compiled_probe_run(const struct lyap_compiled_probe *scorer, const double *first,
                               const double *second, const double *third)
{
    double score;
    lyap_program_run(scorer->program, scorer->work, (const double *[]){first, second, third},
                     (double *[]){&score});
    return score;
}

double lyap_probe_noise_floor(const struct lyap_controller *controller)
{
    return controller->config->probe_floor *
           sqrt(controller->tolerance / controller->config->alpha);
}
