/*
 * By Woodbury's identity, (P0 + U S U')^-1 = P0^-1 - R' M R with R = U' P0^-1 and
 * M = (I + S R U)^-1 S, so only P0 is ever inverted at full size.
 */
#include "train/metric.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "train/function.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_RANK 64
/* Nodes within about 1 / this of the tightest share the gauge's gradient. */
#define SOFTNESS 50

struct lyap_metric {
    struct lyap_parameters *parameters;
    size_t states, rank, nodes;
    bool diagonal;
    const double *base, *basis, *core;
    double *inverse, *reach, *gram, *middle, *system; /* P0^-1, R, R U, each node's M, scratch */
    double *need;     /* the factor that each node needs to meet the bound */
    size_t *tightest; /* and the state that needs it */
    double factor;    /* the largest */
    double *witness, *slope, *unit;
    struct lyap_function gauge_slope;
    struct lyap_pool *pool;
};

/* The gradient of the sum of w' P w, with one row w for each grid node. */
static struct lyap_function compile_gauge_slope(const struct lyap_metric *metric)
{
    struct lyap_learner learner = lyap_learner_open(metric->parameters);
    struct lyap_graph *graph = learner.graph;
    size_t rank = metric->rank, left[MOST_RANK * MOST_RANK], right[MOST_RANK * MOST_RANK];
    for (size_t k = 0; k < rank * rank; k++) {
        left[k] = k / rank;
        right[k] = k % rank;
    }
    lyap_node w = lyap_graph_input(graph, metric->nodes, metric->states);
    lyap_node base = lyap_network_tensor(&learner.network, "quadratic.base");
    lyap_node basis = lyap_network_tensor(&learner.network, "quadratic.basis");
    lyap_node y = lyap_graph_matmul(graph, w, false, basis, true);
    lyap_node outer = lyap_graph_gather(graph, y, rank * rank, left);
    outer = lyap_graph_mul(graph, outer, lyap_graph_gather(graph, y, rank * rank, right));
    lyap_node value =
        lyap_graph_row_dot(graph, outer, lyap_network_tensor(&learner.network, "quadratic.core"));
    value =
        lyap_graph_add(graph, value, lyap_graph_row_dot(graph, w, lyap_graph_mul(graph, w, base)));
    value = lyap_graph_add(graph, value, lyap_learner_dense_form(&learner, w));
    lyap_node slope = lyap_graph_derivative(graph, value, LYAP_NO_NODE, learner.weights);
    struct lyap_function function =
        lyap_function_open(graph, 2, (lyap_node[]){learner.weights, w}, 1, &slope);
    lyap_learner_close(&learner);
    return function;
}

struct lyap_metric *lyap_metric_new(struct lyap_parameters *parameters)
{
    const struct lyap_tensor *base = lyap_weights_find(parameters->model, "quadratic.base");
    const struct lyap_tensor *basis = lyap_weights_find(parameters->model, "quadratic.basis");
    const struct lyap_tensor *core = lyap_weights_find(parameters->model, "quadratic.core");
    size_t n = basis->columns, rank = basis->rows, nodes = core->rows;
    struct lyap_metric *metric = lyap_alloc(1, sizeof *metric);
    *metric = (struct lyap_metric){.parameters = parameters,
                                   .states = n,
                                   .rank = rank,
                                   .nodes = nodes,
                                   .diagonal = base->rows == 1,
                                   .base = base->values,
                                   .basis = basis->values,
                                   .core = core->values};
    metric->inverse = lyap_pool_doubles(&metric->pool, base->rows * n);
    metric->reach = lyap_pool_doubles(&metric->pool, rank * n);
    metric->gram = lyap_pool_doubles(&metric->pool, rank * rank);
    metric->system = lyap_pool_doubles(&metric->pool, rank * rank);
    metric->middle = lyap_pool_doubles(&metric->pool, nodes * rank * rank);
    metric->need = lyap_pool_doubles(&metric->pool, nodes);
    metric->tightest = lyap_pool_alloc(&metric->pool, nodes, sizeof *metric->tightest);
    metric->witness = lyap_pool_doubles(&metric->pool, nodes * n);
    metric->slope = lyap_pool_doubles(&metric->pool, parameters->count);
    metric->unit = lyap_pool_doubles(&metric->pool, n);
    metric->gauge_slope = compile_gauge_slope(metric);
    return metric;
}

void lyap_metric_free(struct lyap_metric *metric)
{
    lyap_function_close(&metric->gauge_slope);
    lyap_pool_free(metric->pool);
    free(metric);
}

static bool invert_base(struct lyap_metric *metric)
{
    size_t n = metric->states;
    if (metric->diagonal) {
        for (size_t i = 0; i < n; i++)
            metric->inverse[i] = 1 / metric->base[i];
        return true;
    }
    memcpy(metric->inverse, metric->base, n * n * sizeof(double));
    return lyap_dense_invert_definite(n, metric->inverse);
}

static void solve_base(const struct lyap_metric *metric, const double *vector, double *solution)
{
    if (!metric->diagonal)
        lyap_matvec(metric->states, metric->states, metric->inverse, vector, solution);
    for (size_t i = 0; metric->diagonal && i < metric->states; i++)
        solution[i] = metric->inverse[i] * vector[i];
}

/* M is symmetric, as S is, so the columns that are solved for may be stored as rows. */
static bool find_middle(struct lyap_metric *metric, size_t node)
{
    size_t rank = metric->rank, pivot[MOST_RANK];
    const double *core = metric->core + node * rank * rank;
    double *middle = memcpy(metric->middle + node * rank * rank, core, rank * rank * sizeof *core);
    lyap_matmul(rank, rank, rank, core, metric->gram, metric->system);
    for (size_t r = 0; r < rank; r++)
        metric->system[r * rank + r] += 1;
    if (!lyap_lu(rank, metric->system, pivot))
        return false;
    for (size_t r = 0; r < rank; r++)
        lyap_lu_solve(rank, metric->system, pivot, middle + r * rank);
    return true;
}

static double inverse_entry(const struct lyap_metric *metric, size_t node, size_t state)
{
    size_t n = metric->states, rank = metric->rank;
    double column[MOST_RANK], product[MOST_RANK];
    for (size_t r = 0; r < rank; r++)
        column[r] = metric->reach[r * n + state];
    lyap_matvec(rank, rank, metric->middle + node * rank * rank, column, product);
    return metric->inverse[metric->diagonal ? state : state * n + state] -
           lyap_dot(rank, column, product);
}

static void find_need(struct lyap_metric *metric, size_t node)
{
    const struct lyap_problem *problem = metric->parameters->problem;
    double level = problem->config->tolerance / problem->config->alpha;
    metric->need[node] = 0;
    for (size_t i = 0; i < metric->states; i++) {
        double bound = problem->bound[i];
        double need = isinf(bound) ? 0 : level * inverse_entry(metric, node, i) / (bound * bound);
        if (need > metric->need[node]) {
            metric->need[node] = need;
            metric->tightest[node] = i;
        }
    }
}

bool lyap_metric_update(struct lyap_metric *metric)
{
    size_t n = metric->states, rank = metric->rank;
    lyap_parameters_export(metric->parameters);
    if (!invert_base(metric))
        return false;
    for (size_t r = 0; r < rank; r++) {
        solve_base(metric, metric->basis + r * n, metric->reach + r * n);
        lyap_matvec(rank, n, metric->basis, metric->reach + r * n, metric->gram + r * rank);
    }
    metric->factor = 0;
    for (size_t node = 0; node < metric->nodes; node++) {
        if (!find_middle(metric, node))
            return false;
        find_need(metric, node);
        metric->factor = fmax(metric->factor, metric->need[node]);
    }
    metric->parameters->values[metric->parameters->gauge] = log(metric->factor);
    return isnormal(metric->factor);
}

void lyap_metric_solve(const struct lyap_metric *metric, size_t node, const double *vector,
                       double *solution)
{
    size_t n = metric->states, rank = metric->rank;
    double reached[MOST_RANK], mixed[MOST_RANK];
    solve_base(metric, vector, solution);
    lyap_matvec(rank, n, metric->reach, vector, reached);
    lyap_matvec(rank, rank, metric->middle + node * rank * rank, reached, mixed);
    for (size_t r = 0; r < rank; r++)
        lyap_axpy(n, -mixed[r], metric->reach + r * n, solution);
    for (size_t i = 0; i < n; i++)
        solution[i] /= metric->factor;
}

/* With p the tightest state's column of P^-1, d log(need) = -p' dP p / p[state]. */
void lyap_metric_chain(struct lyap_metric *metric, double *gradient)
{
    const struct lyap_parameters *parameters = metric->parameters;
    size_t n = metric->states;
    double total = 0, *unit = metric->unit;
    for (size_t node = 0; node < metric->nodes; node++) {
        double share = pow(metric->need[node] / metric->factor, SOFTNESS);
        double *witness = metric->witness + node * n;
        size_t state = metric->tightest[node];
        unit[state] = metric->factor;
        lyap_metric_solve(metric, node, unit, witness);
        unit[state] = 0;
        double length = sqrt(share / witness[state]);
        for (size_t i = 0; i < n; i++)
            witness[i] *= length;
        total += share;
    }
    lyap_function_run(&metric->gauge_slope, (const double *[]){parameters->values, metric->witness},
                      &metric->slope);
    lyap_axpy(parameters->count, -gradient[parameters->gauge] / total, metric->slope, gradient);
    gradient[parameters->gauge] = 0;
}
