#include "train/growing_icnn.h"

#include "train/growth.h"

#include <math.h>
#include <string.h>

/* Each tensor moves so many times faster than train.rate. */
#define INPUT_RATE 2
#define BIAS_RATE 2
#define LOG_RATE 3         /* of the weights that must stay positive */
#define FIRST_SHARE 3      /* of the quadratic part, at the ends of the ranges */
#define FARTHEST_WALL 0.25 /* at first; about a share of the ranges */

static bool is(const struct lyap_tensor *tensor, const char *kind)
{
    return strncmp(tensor->name, "icnn.", strlen("icnn.")) == 0 &&
           strcmp(strrchr(tensor->name, '.') + 1, kind) == 0;
}

void lyap_growing_icnn_start(struct lyap_weights *model, struct lyap_random *random)
{
    for (const struct lyap_tensor *tensor = model->tensor; tensor < model->tensor + model->tensors;
         tensor++) {
        size_t count = tensor->rows * tensor->columns;
        if (is(tensor, "hidden") || is(tensor, "bias"))
            memset(tensor->values, 0, count * sizeof *tensor->values);
        for (size_t k = count - tensor->columns; is(tensor, "bias") && k < count; k++)
            tensor->values[k] = -lyap_random_uniform(random, 0, FARTHEST_WALL);
    }
}

/* The mean of the design's V, with one state at a time at its reach. */
static double quadratic_size(const struct lyap_problem *problem)
{
    size_t n = problem->states;
    double p[LYAP_GROWN_STATES * LYAP_GROWN_STATES], log_size = 0;
    lyap_model_node_matrix(problem->base->model, lyap_grid_nodes(problem->grid) / 2, p);
    for (size_t i = 0; i < n; i++)
        log_size += (log(p[i * n + i]) + 2 * log(lyap_growth_reach(problem, i))) / (double)n;
    return exp(log_size);
}

static lyap_node input_units(const struct lyap_problem *problem, struct lyap_graph *graph,
                             const struct lyap_weights *model)
{
    const struct lyap_tensor *states = lyap_weights_find(model, "icnn.fixed.states");
    const double *scale = lyap_weights_find(model, "fixed.scale")->values;
    double unit[LYAP_GROWN_STATES];
    for (size_t k = 0; k < states->columns; k++) {
        size_t state = (size_t)states->values[k];
        unit[k] = INPUT_RATE * scale[state] / lyap_growth_reach(problem, state);
    }
    return lyap_graph_constant(graph, states->columns, 1, unit);
}

/* The last row is the constant one. It is lowered so far that no context makes a bias positive. */
static lyap_node negative_bias(struct lyap_graph *graph, lyap_node learned)
{
    size_t rows = lyap_graph_rows(graph, learned), width = lyap_graph_width(graph, learned);
    double last[LYAP_MAX_CONTEXTS + 1] = {0};
    last[rows - 1] = 1;
    lyap_node most = lyap_graph_sum(graph, lyap_graph_unary(graph, LYAP_OP_ABS, learned), 1, width);
    lyap_node drop = lyap_graph_add(graph, learned, most);
    return lyap_graph_sub(graph, learned,
                          lyap_graph_mul(graph, drop, lyap_graph_constant(graph, rows, 1, last)));
}

lyap_node lyap_growing_icnn_tensor(const struct lyap_problem *problem, struct lyap_graph *graph,
                                   const struct lyap_weights *model,
                                   const struct lyap_tensor *tensor, lyap_node learned)
{
    if (is(tensor, "input"))
        return lyap_graph_mul(graph, learned, input_units(problem, graph, model));
    if (is(tensor, "bias"))
        return negative_bias(graph, lyap_graph_scale(graph, learned, BIAS_RATE));
    if (!is(tensor, "hidden"))
        return learned;
    bool last = strcmp(tensor->name, "icnn.out.hidden") == 0;
    double unit = (last ? FIRST_SHARE * quadratic_size(problem) : 1) / (double)tensor->rows;
    learned = lyap_graph_unary(graph, LYAP_OP_EXP, lyap_graph_scale(graph, learned, LOG_RATE));
    return lyap_graph_scale(graph, learned, unit);
}
