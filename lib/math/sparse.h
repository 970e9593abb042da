/* Sparse matrices in compressed rows (CSR). Dense stretches use the vector kernels. */
#ifndef LYAP_MATH_SPARSE_H
#define LYAP_MATH_SPARSE_H

#include "math/kernels.h"

#include <stdint.h>

/* An unbroken run of this many entries repays the call to a kernel. */
#define LYAP_SHORTEST_RUN 12

/* Row r is entries start[r] to start[r + 1], in order of column. */
struct lyap_sparse {
    size_t rows, columns, count;
    uint32_t *start, *index;
    double *value;
    struct lyap_sparse_runs *runs; /* once it is finished, unless it is full */
};

/* sparse_runs.c. The first copies the entries; the last is y += M x, or M' x. */
struct lyap_sparse_runs *lyap_sparse_runs_new(const struct lyap_sparse *matrix);
void lyap_sparse_runs_free(struct lyap_sparse_runs *runs);
void lyap_sparse_runs_add(const struct lyap_sparse_runs *runs, bool transposed, const double *x,
                          double *y);

/* Building: open, put each row's entries in order and end the row, then finish. */
struct lyap_sparse lyap_sparse_open(size_t columns);
void lyap_sparse_put(struct lyap_sparse *matrix, size_t column, double value);
void lyap_sparse_end_row(struct lyap_sparse *matrix);
/* Fills in the zeros of a matrix that has so few that dense products are quicker. */
void lyap_sparse_finish(struct lyap_sparse *matrix);
/* The same with no filling, for an x in which a NaN must spoil only the rows that use it. */
void lyap_sparse_finish_unfilled(struct lyap_sparse *matrix);
void lyap_sparse_clear(struct lyap_sparse *matrix);

struct lyap_sparse lyap_sparse_from_dense(size_t rows, size_t columns, const double *dense);
struct lyap_sparse lyap_sparse_transpose(const struct lyap_sparse *matrix);

/* Products are real-time safe. Rows are often so short that a call would be their cost. */
static inline bool lyap_sparse_is_run(const struct lyap_sparse *matrix, size_t first, size_t end)
{
    return end - first >= LYAP_SHORTEST_RUN &&
           matrix->index[end - 1] - matrix->index[first] == end - first - 1;
}

static inline double lyap_sparse_row_dot(const struct lyap_sparse *matrix, size_t row,
                                         const double *x)
{
    size_t first = matrix->start[row], end = matrix->start[row + 1];
    if (lyap_sparse_is_run(matrix, first, end))
        return lyap_dot(end - first, matrix->value + first, x + matrix->index[first]);
    double sum = 0;
    for (size_t k = first; k < end; k++)
        sum += matrix->value[k] * x[matrix->index[k]];
    return sum;
}

/* y += factor (the row) */
static inline void lyap_sparse_row_add(const struct lyap_sparse *matrix, size_t row, double factor,
                                       double *y)
{
    size_t first = matrix->start[row], end = matrix->start[row + 1];
    if (lyap_sparse_is_run(matrix, first, end)) {
        lyap_axpy(end - first, factor, matrix->value + first, y + matrix->index[first]);
        return;
    }
    for (size_t k = first; k < end; k++)
        y[matrix->index[k]] += factor * matrix->value[k];
}

/* Whether its products are dense ones. */
bool lyap_sparse_is_full(const struct lyap_sparse *matrix);
/* These need a finished matrix. y = M x */
void lyap_sparse_apply(const struct lyap_sparse *matrix, const double *x, double *y);
/* y += M x, for one that is unfilled */
static inline void lyap_sparse_apply_add(const struct lyap_sparse *matrix, const double *x,
                                         double *y)
{
    lyap_sparse_runs_add(matrix->runs, false, x, y);
}
/* y += M' x */
void lyap_sparse_add_rows(const struct lyap_sparse *matrix, const double *x, double *y);
/* The same for any matrix, skipping the rows where x is 0. */
void lyap_sparse_add_nonzero_rows(const struct lyap_sparse *matrix, const double *x, double *y);
/* The same for `count` pairs of x and y, each `stride` after the last, and perhaps mostly zeros. */
void lyap_sparse_add_batch(const struct lyap_sparse *matrix, size_t count, size_t stride,
                           const double *x, double *y);

/* Row-major, to free(). */
double *lyap_sparse_to_dense(const struct lyap_sparse *matrix);

#endif
