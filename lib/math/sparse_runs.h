/*
 * A sparse matrix stored for fast products. Most entries of a discretised field's matrices lie in
 * unbroken runs along a diagonal, a row or a column, and each run is one vector operation.
 */
#ifndef LYAP_MATH_SPARSE_RUNS_H
#define LYAP_MATH_SPARSE_RUNS_H

#include <stdbool.h>

struct lyap_sparse;
struct lyap_sparse_runs;

/* Copies the entries. */
struct lyap_sparse_runs *lyap_sparse_runs_new(const struct lyap_sparse *matrix);
void lyap_sparse_runs_free(struct lyap_sparse_runs *runs);

/* y += M x, or M' x. Real-time safe. */
void lyap_sparse_runs_add(const struct lyap_sparse_runs *runs, bool transposed, const double *x,
                          double *y);

#endif
