/*
 * The loss that keeps V near the equilibrium like the designed one, which suits the LQR and the
 * sensors' noise. With r the ratio of the two, it is the mean of r - log r (Stein's loss), so a
 * direction that is weighed too much costs more than one that is weighed too little.
 */
#include "train/loss.h"

#include "base/number.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "train/growth.h"

#define WEIGHT 0.05 /* times train.growth */
#define POINTS 16
#define MOST_RATIO 10 /* beyond it the slope grows no more */

struct growth_anchor {
    struct lyap_loss term;
    double factor[LYAP_GROWN_STATES * LYAP_GROWN_STATES]; /* Cholesky's, of the designed P */
    double z[POINTS * LYAP_GROWN_STATES];
};

static double bound_level(const struct lyap_problem *problem)
{
    return problem->config->tolerance / problem->config->alpha;
}

static void compile(struct growth_anchor *anchor)
{
    const struct lyap_problem *problem = anchor->term.batch->problem;
    struct lyap_learner learner = lyap_learner_open(anchor->term.batch->parameters);
    struct lyap_graph *graph = learner.graph;
    lyap_node z = lyap_graph_input(graph, POINTS, problem->states);
    lyap_node rows = lyap_graph_input(graph, POINTS, 2 * problem->point);
    lyap_node V =
        lyap_learner_clf(&learner, z, lyap_problem_endpoints(problem, graph, rows).context);
    lyap_node ratio = lyap_graph_scale(graph, V, 1 / bound_level(problem));
    lyap_node slope =
        lyap_graph_binary(graph, LYAP_OP_MIN, ratio, lyap_graph_scalar(graph, MOST_RATIO));
    slope = lyap_graph_scale(graph, lyap_graph_shift(graph, slope, -1),
                             WEIGHT * problem->config->train_growth / POINTS);
    lyap_node gradient = lyap_graph_derivative(graph, lyap_graph_unary(graph, LYAP_OP_LOG, ratio),
                                               slope, learner.weights);
    anchor->term.function = lyap_function_open(
        &anchor->term.pool, graph, 3, (lyap_node[]){learner.weights, z, rows}, 1, &gradient);
    lyap_learner_close(&learner);
}

/* On the designed V's level set for the bound, at a node of the grid. */
static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct growth_anchor *anchor = (struct growth_anchor *)term;
    const struct lyap_problem *problem = term->batch->problem;
    size_t n = problem->states, node = lyap_random_bits(random) % lyap_grid_nodes(problem->grid);
    double context[LYAP_MAX_CONTEXTS];
    lyap_grid_context(problem->grid, node, context);
    lyap_model_node_matrix(problem->base->model, node, anchor->factor);
    lyap_cholesky(n, anchor->factor);
    for (size_t k = 0; k < POINTS; k++) {
        double *z = anchor->z + k * n;
        for (size_t j = 0; j < problem->contexts; j++)
            term->endpoints[2 * k * problem->point + n + j] = context[j];
        for (size_t i = 0; i < n; i++)
            z[i] = lyap_random_normal(random);
        double length = sqrt(bound_level(problem) / lyap_dot(n, z, z));
        for (size_t i = 0; i < n; i++)
            z[i] *= length;
        lyap_trsm("LLT", n, 1, anchor->factor, z);
    }
    lyap_function_run(
        &term->function,
        (const double *[]){term->batch->parameters->values, anchor->z, term->endpoints},
        &term->gradient);
}

struct lyap_loss *lyap_growth_anchor_loss(const struct lyap_batch *batch)
{
    if (batch->problem->config->train_growth == 0)
        return NULL;
    struct growth_anchor *anchor =
        lyap_loss_new(sizeof *anchor, POINTS, (struct lyap_loss){run, .batch = batch});
    compile(anchor);
    return &anchor->term;
}
