/* Principal components of how P changes with the context, which is mostly of low rank. */
#include "design/design.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <stdlib.h>

/* Directions in which no node's P differs from the mean by this share of it are left out. */
#define TOLERANCE 1e-5

/* Overwrites each difference D with inverse(L) D inverse(L'). Returns the sum of their squares. */
static double *whiten(size_t n, size_t nodes, const double *l, double *differences)
{
    double *squares = lyap_doubles(n * n);
    for (double *d = differences; d < differences + nodes * n * n; d += n * n) {
        lyap_trsm("LLN", n, n, l, d);
        lyap_trsm("RLT", n, n, l, d);
        lyap_gemm("NN", n, n, n, 1, d, d, 1, squares);
    }
    return squares;
}

/* Overwrites the squares with their eigenvectors as rows; the last `rank` of them matter. */
static size_t principal_rows(size_t n, size_t nodes, double *squares)
{
    double *values = lyap_doubles(n);
    size_t rank = 0;
    if (nodes > 1)
        lyap_dense_symmetric_eigen(n, squares, values);
    while (rank < n && values[n - 1 - rank] > TOLERANCE * TOLERANCE)
        rank++;
    free(values);
    return rank;
}

void lyap_design_compress(struct lyap_weights *weights, size_t states, size_t nodes,
                          const double *p)
{
    size_t n = states;
    double *mean = lyap_weights_add(weights, n, n, "quadratic.base");
    double *differences = lyap_dense_copy(nodes * n * n, p);
    lyap_dense_serial();
    for (size_t node = 0; node < nodes; node++)
        lyap_axpy(n * n, 1 / (double)nodes, p + node * n * n, mean);
    for (size_t node = 0; node < nodes; node++)
        lyap_axpy(n * n, -1, mean, differences + node * n * n);
    double *l = lyap_dense_copy(n * n, mean);
    lyap_cholesky(n, l);
    double *vectors = whiten(n, nodes > 1 ? nodes : 0, l, differences);
    size_t r = principal_rows(n, nodes, vectors);
    const double *rows = vectors + (n - r) * n;

    lyap_gemm("NT", r, n, n, 1, rows, l, 0, lyap_weights_add(weights, r, n, "quadratic.basis"));
    double *core = lyap_weights_add(weights, nodes, r * r, "quadratic.core");
    for (size_t node = 0; node < nodes; node++) {
        double *half = lyap_dense_product("NN", r, n, n, rows, differences + node * n * n);
        lyap_gemm("NT", r, n, r, 1, half, rows, 0, core + node * r * r);
        free(half);
    }
    free(differences), free(l), free(vectors);
}
