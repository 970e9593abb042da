/*
 * By Woodbury's identity, (P0 + U S U')^-1 = P0^-1 - R' M R with R = U' P0^-1 and
 * M = (I + S R U)^-1 S, so only P0 is ever inverted at full size.
 */
#include "train/inverse_quadratic.h"

#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "train/function.h"

#include <math.h>
#include <string.h>

#define MOST_RANK 64
/* Nodes within about 1 / this of the tightest share the scale's gradient. */
#define SOFTNESS 50

struct lyap_inverse_quadratic {
    struct lyap_parameters *parameters;
    size_t states, rank, nodes;
    bool diagonal;
    const double *base, *basis, *core;
    double *base_inverse, *projection, *gram; /* P0^-1, R, R U */
    double *middle, *system;                  /* M for each node; I + S R U */
    double *need;     /* the factor that each node needs to meet the bound */
    size_t *tightest; /* and the state that needs it */
    double factor;    /* the largest */
    double *direction, *gradient, *unit;
    struct lyap_function scale_gradient;
};

/* The gradient of the sum of w' P w, with one row w for each grid node. */
static void compile_scale_gradient(struct lyap_pool **pool, struct lyap_inverse_quadratic *inverse)
{
    struct lyap_learner learner = lyap_learner_open(inverse->parameters);
    struct lyap_graph *graph = learner.graph;
    size_t rank = inverse->rank, left[MOST_RANK * MOST_RANK], right[MOST_RANK * MOST_RANK];
    for (size_t k = 0; k < rank * rank; k++) {
        left[k] = k / rank;
        right[k] = k % rank;
    }
    lyap_node w = lyap_graph_input(graph, inverse->nodes, inverse->states);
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
    lyap_node gradient = lyap_graph_derivative(graph, value, LYAP_NO_NODE, learner.weights);
    inverse->scale_gradient =
        lyap_function_open(pool, graph, 2, (lyap_node[]){learner.weights, w}, 1, &gradient);
    lyap_learner_close(&learner);
}

struct lyap_inverse_quadratic *lyap_inverse_new(struct lyap_pool **pool,
                                                struct lyap_parameters *parameters)
{
    const struct lyap_tensor *base = lyap_weights_find(parameters->model, "quadratic.base");
    const struct lyap_tensor *basis = lyap_weights_find(parameters->model, "quadratic.basis");
    const struct lyap_tensor *core = lyap_weights_find(parameters->model, "quadratic.core");
    size_t n = basis->columns, rank = basis->rows, nodes = core->rows;
    struct lyap_inverse_quadratic *inverse = lyap_pool_alloc(pool, 1, sizeof *inverse);
    *inverse = (struct lyap_inverse_quadratic){.parameters = parameters,
                                               .states = n,
                                               .rank = rank,
                                               .nodes = nodes,
                                               .diagonal = base->rows == 1,
                                               .base = base->values,
                                               .basis = basis->values,
                                               .core = core->values};
    inverse->base_inverse = lyap_pool_doubles(pool, base->rows * n);
    inverse->projection = lyap_pool_doubles(pool, rank * n);
    inverse->gram = lyap_pool_doubles(pool, rank * rank);
    inverse->system = lyap_pool_doubles(pool, rank * rank);
    inverse->middle = lyap_pool_doubles(pool, nodes * rank * rank);
    inverse->need = lyap_pool_doubles(pool, nodes);
    inverse->tightest = lyap_pool_alloc(pool, nodes, sizeof *inverse->tightest);
    inverse->direction = lyap_pool_doubles(pool, nodes * n);
    inverse->gradient = lyap_pool_doubles(pool, parameters->count);
    inverse->unit = lyap_pool_doubles(pool, n);
    compile_scale_gradient(pool, inverse);
    return inverse;
}

static bool invert_base(struct lyap_inverse_quadratic *inverse)
{
    size_t n = inverse->states;
    if (inverse->diagonal) {
        for (size_t i = 0; i < n; i++)
            inverse->base_inverse[i] = 1 / inverse->base[i];
        return true;
    }
    memcpy(inverse->base_inverse, inverse->base, n * n * sizeof(double));
    return lyap_dense_invert_definite(n, inverse->base_inverse);
}

static void solve_base(const struct lyap_inverse_quadratic *inverse, const double *vector,
                       double *solution)
{
    if (!inverse->diagonal)
        lyap_matvec(inverse->states, inverse->states, inverse->base_inverse, vector, solution);
    for (size_t i = 0; inverse->diagonal && i < inverse->states; i++)
        solution[i] = inverse->base_inverse[i] * vector[i];
}

/* M is symmetric, as S is, so the columns that are solved for may be stored as rows. */
static bool find_middle(struct lyap_inverse_quadratic *inverse, size_t node)
{
    size_t rank = inverse->rank, pivot[MOST_RANK];
    const double *core = inverse->core + node * rank * rank;
    double *middle = memcpy(inverse->middle + node * rank * rank, core, rank * rank * sizeof *core);
    lyap_matmul(rank, rank, rank, core, inverse->gram, inverse->system);
    for (size_t r = 0; r < rank; r++)
        inverse->system[r * rank + r] += 1;
    if (!lyap_lu(rank, inverse->system, pivot))
        return false;
    for (size_t r = 0; r < rank; r++)
        lyap_lu_solve(rank, inverse->system, pivot, middle + r * rank);
    return true;
}

static double inverse_entry(const struct lyap_inverse_quadratic *inverse, size_t node, size_t state)
{
    size_t n = inverse->states, rank = inverse->rank;
    double column[MOST_RANK], product[MOST_RANK];
    for (size_t r = 0; r < rank; r++)
        column[r] = inverse->projection[r * n + state];
    lyap_matvec(rank, rank, inverse->middle + node * rank * rank, column, product);
    return inverse->base_inverse[inverse->diagonal ? state : state * n + state] -
           lyap_dot(rank, column, product);
}

static void find_need(struct lyap_inverse_quadratic *inverse, size_t node)
{
    const struct lyap_problem *problem = inverse->parameters->problem;
    double level = problem->config->tolerance / problem->config->alpha;
    inverse->need[node] = 0;
    for (size_t i = 0; i < inverse->states; i++) {
        double bound = problem->bound[i];
        double need = isinf(bound) ? 0 : level * inverse_entry(inverse, node, i) / (bound * bound);
        if (need > inverse->need[node]) {
            inverse->need[node] = need;
            inverse->tightest[node] = i;
        }
    }
}

bool lyap_inverse_update(struct lyap_inverse_quadratic *inverse)
{
    size_t n = inverse->states, rank = inverse->rank;
    lyap_parameters_export(inverse->parameters);
    if (!invert_base(inverse))
        return false;
    for (size_t r = 0; r < rank; r++) {
        solve_base(inverse, inverse->basis + r * n, inverse->projection + r * n);
        lyap_matvec(rank, n, inverse->basis, inverse->projection + r * n, inverse->gram + r * rank);
    }
    inverse->factor = 0;
    for (size_t node = 0; node < inverse->nodes; node++) {
        if (!find_middle(inverse, node))
            return false;
        find_need(inverse, node);
        inverse->factor = fmax(inverse->factor, inverse->need[node]);
    }
    inverse->parameters->values[inverse->parameters->log_scale] = log(inverse->factor);
    return isnormal(inverse->factor);
}

void lyap_inverse_solve(const struct lyap_inverse_quadratic *inverse, size_t node,
                        const double *vector, double *solution)
{
    size_t n = inverse->states, rank = inverse->rank;
    double projected[MOST_RANK], mixed[MOST_RANK];
    solve_base(inverse, vector, solution);
    lyap_matvec(rank, n, inverse->projection, vector, projected);
    lyap_matvec(rank, rank, inverse->middle + node * rank * rank, projected, mixed);
    for (size_t r = 0; r < rank; r++)
        lyap_axpy(n, -mixed[r], inverse->projection + r * n, solution);
    for (size_t i = 0; i < n; i++)
        solution[i] /= inverse->factor;
}

/* With p the tightest state's column of P^-1, d log(need) = -p' dP p / p[state]. */
void lyap_inverse_chain(struct lyap_inverse_quadratic *inverse, double *gradient)
{
    const struct lyap_parameters *parameters = inverse->parameters;
    size_t n = inverse->states;
    double total = 0, *unit = inverse->unit;
    for (size_t node = 0; node < inverse->nodes; node++) {
        double share = pow(inverse->need[node] / inverse->factor, SOFTNESS);
        double *direction = inverse->direction + node * n;
        size_t state = inverse->tightest[node];
        unit[state] = inverse->factor;
        lyap_inverse_solve(inverse, node, unit, direction);
        unit[state] = 0;
        double length = sqrt(share / direction[state]);
        for (size_t i = 0; i < n; i++)
            direction[i] *= length;
        total += share;
    }
    lyap_function_run(&inverse->scale_gradient,
                      (const double *[]){parameters->values, inverse->direction},
                      &inverse->gradient);
    lyap_axpy(parameters->count, -gradient[parameters->log_scale] / total, inverse->gradient,
              gradient);
    gradient[parameters->log_scale] = 0;
}
