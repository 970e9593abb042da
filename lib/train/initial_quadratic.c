#include "train/initial_quadratic.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <math.h>
#include <stdlib.h>

/* No direction of the basis is shorter than this share of the longest, or it could never grow. */
#define LEAST_EIGENVALUE 1e-4
/* The diagonal starts as this share of the design's, and the dense part, if any, as this. */
#define DIAGONAL_SHARE 1e-2
#define DENSE_SHARE 0.25

static double *mean_matrix(const struct lyap_problem *problem, double *node_matrix)
{
    size_t n = problem->states, nodes = lyap_grid_nodes(problem->grid);
    double *mean = lyap_doubles(n * n);
    for (size_t node = 0; node < nodes; node++) {
        lyap_model_node_matrix(problem->base->model, node, node_matrix);
        lyap_axpy(n * n, 1 / (double)nodes, node_matrix, mean);
    }
    return mean;
}

/*
 * The leading eigenvectors of the mean P, in units that give a sized state the say of one plain
 * state. Also writes the dual basis, for which basis . dual' = I.
 */
static void find_basis(const struct lyap_problem *problem, const double *mean,
                       struct lyap_initial_quadratic *initial, double *dual)
{
    size_t n = problem->states;
    double *unit = lyap_doubles(n), *values = lyap_doubles(n), *vectors = lyap_doubles(n * n);
    for (size_t i = 0; i < n; i++)
        unit[i] = problem->plant->variable[i].scale;
    for (size_t k = 0; k < n * n; k++)
        vectors[k] = mean[k] * unit[k / n] * unit[k % n];
    lyap_dense_symmetric_eigen(n, vectors, values);
    for (size_t r = 0; r < initial->rank; r++) {
        double length = sqrt(fmax(values[n - 1 - r], LEAST_EIGENVALUE * values[n - 1]));
        const double *vector = vectors + (n - 1 - r) * n;
        for (size_t i = 0; i < n; i++) {
            initial->basis[r * n + i] = vector[i] * length / unit[i];
            dual[r * n + i] = vector[i] / length * unit[i];
        }
    }
    free(vectors);
    free(values);
    free(unit);
}

/* L L' is the part of `p` that the basis spans, and a little more, so that L can move. */
static void find_factor(size_t n, size_t rank, const double *p, const double *dual, double *factor)
{
    double *product = lyap_doubles(n);
    for (size_t r = 0; r < rank; r++) {
        lyap_matvec(n, n, p, dual + r * n, product);
        lyap_matvec(rank, n, dual, product, factor + r * rank);
        factor[r * rank + r] += DIAGONAL_SHARE;
    }
    lyap_cholesky(rank, factor);
    for (size_t k = 0; k < rank * rank; k++)
        factor[k] = k % rank > k / rank ? 0 : factor[k];
    free(product);
}

struct lyap_initial_quadratic lyap_initial_quadratic_open(const struct lyap_problem *problem,
                                                          struct lyap_pool **pool)
{
    size_t n = problem->states, nodes = lyap_grid_nodes(problem->grid);
    size_t rank = n < (size_t)problem->config->train_rank ? n : (size_t)problem->config->train_rank;
    struct lyap_initial_quadratic initial = {rank, NULL, lyap_pool_doubles(pool, n),
                                             lyap_pool_doubles(pool, rank * n),
                                             lyap_pool_doubles(pool, nodes * rank * rank)};
    double *node_matrix = lyap_doubles(n * n), *dual = lyap_doubles(rank * n);
    double *mean = mean_matrix(problem, node_matrix);
    find_basis(problem, mean, &initial, dual);
    for (size_t node = 0; node < nodes; node++) {
        lyap_model_node_matrix(problem->base->model, node, node_matrix);
        find_factor(n, rank, node_matrix, dual, initial.factor + node * rank * rank);
    }
    for (size_t i = 0; i < n; i++) {
        double spanned = 0;
        for (size_t r = 0; r < rank; r++)
            spanned += initial.basis[r * n + i] * initial.basis[r * n + i];
        initial.diagonal[i] = fmax(mean[i * n + i] - spanned, DIAGONAL_SHARE * mean[i * n + i]);
    }
    if (rank < n && problem->config->train_dense) {
        initial.dense = lyap_pool_doubles(pool, n * n);
        lyap_axpy(n * n, DENSE_SHARE, mean, initial.dense);
    }
    free(mean);
    free(dual);
    free(node_matrix);
    return initial;
}
