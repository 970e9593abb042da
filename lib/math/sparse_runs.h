/*
 * A sparse matrix as it is quickest to multiply. Most entries of a field's matrices lie in unbroken
 * lines, along a diagonal, a row or a column, and each such stroke is one vector operation.
 */
#ifndef LYAP_MATH_SPARSE_RUNS_H
#define LYAP_MATH_SPARSE_RUNS_H

#include <stdbool.h>

struct lyap_sparse;
struct lyap_strokes;

/* Copies the entries. */
struct lyap_strokes *lyap_strokes_new(const struct lyap_sparse *matrix);
void lyap_strokes_free(struct lyap_strokes *strokes);

/* y += M x, or M' x. Real-time safe. */
void lyap_strokes_add(const struct lyap_strokes *strokes, bool transposed, const double *x,
                      double *y);

#endif
