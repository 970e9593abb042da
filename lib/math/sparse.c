#include "math/sparse.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <stdlib.h>
#include <string.h>

/* How many dense entries cost as much as one indexed entry. */
#define DENSE_ADVANTAGE 4

struct lyap_sparse lyap_sparse_open(size_t columns)
{
    return (struct lyap_sparse){.columns = columns, .start = lyap_alloc(1, sizeof(uint32_t))};
}

void lyap_sparse_put(struct lyap_sparse *matrix, size_t column, double value)
{
    if (value == 0)
        return;
    matrix->index = lyap_grow(matrix->index, matrix->count, sizeof *matrix->index);
    matrix->value = lyap_grow(matrix->value, matrix->count, sizeof *matrix->value);
    matrix->index[matrix->count] = (uint32_t)column;
    matrix->value[matrix->count++] = value;
}

void lyap_sparse_end_row(struct lyap_sparse *matrix)
{
    matrix->start = lyap_grow(matrix->start, ++matrix->rows, sizeof *matrix->start);
    matrix->start[matrix->rows] = (uint32_t)matrix->count;
}

bool lyap_sparse_is_full(const struct lyap_sparse *matrix)
{
    return matrix->count && matrix->count == matrix->rows * matrix->columns &&
           matrix->columns >= LYAP_SHORTEST_RUN;
}

double *lyap_sparse_to_dense(const struct lyap_sparse *matrix)
{
    double *dense = lyap_doubles(matrix->rows * matrix->columns);
    for (size_t row = 0; row < matrix->rows; row++)
        lyap_sparse_row_add(matrix, row, 1, dense + row * matrix->columns);
    return dense;
}

void lyap_sparse_finish_unfilled(struct lyap_sparse *matrix)
{
    matrix->runs = lyap_sparse_runs_new(matrix);
}

void lyap_sparse_finish(struct lyap_sparse *matrix)
{
    size_t size = matrix->rows * matrix->columns;
    if (matrix->columns < LYAP_SHORTEST_RUN || matrix->count * DENSE_ADVANTAGE <= size) {
        lyap_sparse_finish_unfilled(matrix);
        return;
    }
    double *dense = lyap_sparse_to_dense(matrix);
    free(matrix->value);
    matrix->value = dense;
    matrix->count = size;
    matrix->index = lyap_resize(matrix->index, size, sizeof *matrix->index);
    for (size_t row = 0; row <= matrix->rows; row++)
        matrix->start[row] = (uint32_t)(row * matrix->columns);
    for (size_t k = 0; k < size; k++)
        matrix->index[k] = (uint32_t)(k % matrix->columns);
}

void lyap_sparse_clear(struct lyap_sparse *matrix)
{
    lyap_sparse_runs_free(matrix->runs);
    free(matrix->start);
    free(matrix->index);
    free(matrix->value);
    *matrix = (struct lyap_sparse){0};
}

struct lyap_sparse lyap_sparse_from_dense(size_t rows, size_t columns, const double *dense)
{
    struct lyap_sparse matrix = lyap_sparse_open(columns);
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++)
            lyap_sparse_put(&matrix, column, dense[row * columns + column]);
        lyap_sparse_end_row(&matrix);
    }
    lyap_sparse_finish(&matrix);
    return matrix;
}

struct lyap_sparse lyap_sparse_transpose(const struct lyap_sparse *matrix)
{
    struct lyap_sparse result = {.rows = matrix->columns,
                                 .columns = matrix->rows,
                                 .count = matrix->count,
                                 .start = lyap_alloc(matrix->columns + 2, sizeof *result.start),
                                 .index = lyap_alloc(matrix->count, sizeof *result.index),
                                 .value = lyap_doubles(matrix->count)};
    /* Counted two places on, so that filling moves each start to where it belongs. */
    for (size_t k = 0; k < matrix->count; k++)
        result.start[matrix->index[k] + 2]++;
    for (size_t row = 0; row < result.rows; row++)
        result.start[row + 2] += result.start[row + 1];
    for (size_t row = 0; row < matrix->rows; row++)
        for (size_t k = matrix->start[row]; k < matrix->start[row + 1]; k++) {
            uint32_t to = result.start[matrix->index[k] + 1]++;
            result.index[to] = (uint32_t)row;
            result.value[to] = matrix->value[k];
        }
    return result;
}

void lyap_sparse_apply(const struct lyap_sparse *matrix, const double *x, double *y)
{
    if (lyap_sparse_is_full(matrix)) {
        lyap_matvec(matrix->rows, matrix->columns, matrix->value, x, y);
        return;
    }
    memset(y, 0, matrix->rows * sizeof *y);
    lyap_sparse_apply_add(matrix, x, y);
}

void lyap_sparse_add_rows(const struct lyap_sparse *matrix, const double *x, double *y)
{
    if (lyap_sparse_is_full(matrix))
        lyap_matvec_transposed_add(matrix->rows, matrix->columns, matrix->value, x, y);
    else
        lyap_sparse_runs_add(matrix->runs, true, x, y);
}

static size_t count_nonzeros(size_t count, const double *x)
{
    double nonzeros = 0;
#pragma omp simd reduction(+ : nonzeros)
    for (size_t k = 0; k < count; k++)
        nonzeros += x[k] != 0 ? 1.0 : 0.0;
    return (size_t)nonzeros;
}

void lyap_sparse_add_nonzero_rows(const struct lyap_sparse *matrix, const double *x, double *y)
{
    for (size_t row = 0; row < matrix->rows; row++)
        if (x[row] != 0)
            lyap_sparse_row_add(matrix, row, x[row], y);
}

void lyap_sparse_add_batch(const struct lyap_sparse *matrix, size_t count, size_t stride,
                           const double *x, double *y)
{
    size_t rows_read = 0; /* not worth counting in a short matrix */
    for (size_t k = 0; k < count && matrix->rows >= LYAP_SHORTEST_RUN; k++)
        rows_read += count_nonzeros(matrix->rows, x + k * stride);
    if (rows_read > 2 * matrix->rows && lyap_sparse_is_full(matrix)) {
        lyap_matmul_add(count, matrix->rows, matrix->columns, x, stride, matrix->value, y, stride);
        return;
    }
    for (size_t at = 0; at < count * stride; at += stride)
        if (2 * rows_read > count * matrix->rows)
            lyap_sparse_add_rows(matrix, x + at, y + at);
        else
            lyap_sparse_add_nonzero_rows(matrix, x + at, y + at);
}
