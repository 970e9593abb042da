#include "probe/compiled.h"

#include <math.h>

#define NO_LIMIT 0 /* it shapes only the loss, and the score is what is compiled */

struct probe_graph {
    struct lyap_graph *graph;
    lyap_node input[3];
    size_t inputs;
};

static lyap_node take(struct probe_graph *builder, size_t rows, size_t columns)
{
    return builder->input[builder->inputs++] = lyap_graph_input(builder->graph, rows, columns);
}

static lyap_node spread(struct probe_graph *builder, size_t states)
{
    lyap_node all = take(builder, 1, LYAP_PROBE_DIRECTIONS * states), pulled[LYAP_PROBE_DIRECTIONS];
    for (size_t k = 0; k < LYAP_PROBE_DIRECTIONS; k++)
        pulled[k] = lyap_graph_columns(builder->graph, all, k * states, states);
    return lyap_probe_spread(builder->graph, LYAP_PROBE_DIRECTIONS, pulled, NO_LIMIT).score;
}

static lyap_node build(struct probe_graph *builder, const struct lyap_controller *controller,
                       enum lyap_probe probe, size_t negatives)
{
    struct lyap_graph *graph = builder->graph;
    size_t states = controller->plant->states,
           features = lyap_model_feature_count(controller->model);
    double noise = lyap_probe_noise_floor(controller);
    lyap_node first, second;
    switch (probe) {
    case LYAP_PROBE_GAIN:
        return lyap_probe_gain(graph, take(builder, 1, LYAP_PROBE_LAGS + 1), noise, NO_LIMIT).score;
    case LYAP_PROBE_PEAK_GAIN:
        return lyap_probe_peak_gain(graph, take(builder, 1, LYAP_PROBE_LAGS + 1), noise, NO_LIMIT)
            .score;
    case LYAP_PROBE_SPREAD:
        return spread(builder, states);
    case LYAP_PROBE_LIPSCHITZ:
        first = take(builder, LYAP_PROBE_DIRECTIONS, states);
        second = take(builder, LYAP_PROBE_DIRECTIONS, states);
        return lyap_graph_mean(
            graph,
            lyap_probe_lipschitz(graph, first, second, take(builder, 1, states), NO_LIMIT).score);
    case LYAP_PROBE_CONTRAST:
        first = take(builder, 1, features);
        second = take(builder, 1, features);
        return lyap_probe_contrast(graph, first, second, take(builder, negatives, features)).score;
    default:
        first = take(builder, 1, states);
        return lyap_probe_alignment(graph, first, take(builder, 1, states)).score;
    }
}

struct lyap_compiled_probe lyap_compiled_probe_open(struct lyap_pool **pool,
                                                    const struct lyap_controller *controller,
                                                    enum lyap_probe probe, size_t negatives)
{
    struct probe_graph builder = {.graph = lyap_graph_new()};
    lyap_node score = build(&builder, controller, probe, negatives);
    struct lyap_program *program =
        lyap_program_in(pool, builder.graph, builder.inputs, builder.input, 1, &score);
    lyap_graph_free(builder.graph);
    return (struct lyap_compiled_probe){program,
                                        lyap_pool_doubles(pool, lyap_program_work_size(program))};
}

double lyap_compiled_probe_run(const struct lyap_compiled_probe *compiled, const double *first,
                               const double *second, const double *third)
{
    double score;
    lyap_program_run(compiled->program, compiled->work, (const double *[]){first, second, third},
                     (double *[]){&score});
    return score;
}

double lyap_probe_noise_floor(const struct lyap_controller *controller)
{
    return controller->config->probe_floor *
           sqrt(controller->tolerance / controller->config->alpha);
}
