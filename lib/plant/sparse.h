/* Matrices by compressed rows, whose products run on the vector kernels where they are dense. */
#ifndef LYAP_PLANT_SPARSE_H
#define LYAP_PLANT_SPARSE_H

#include "graph/graph.h"

#include <stdint.h>

/* Row r is entries start[r] to start[r + 1], in order of column. */
struct lyap_sparse {
    size_t rows, columns, count;
    uint32_t *start, *index;
    double *value;
};

/* Building: open, put each row's entries in order and end the row, then finish. */
struct lyap_sparse lyap_sparse_open(size_t columns);
void lyap_sparse_put(struct lyap_sparse *matrix, size_t column, double value);
void lyap_sparse_end_row(struct lyap_sparse *matrix);
/* Fills in the zeros of a matrix that has so few that dense products are quicker. */
void lyap_sparse_finish(struct lyap_sparse *matrix);
void lyap_sparse_clear(struct lyap_sparse *matrix);

struct lyap_sparse lyap_sparse_from_dense(size_t rows, size_t columns, const double *dense);
struct lyap_sparse lyap_sparse_transpose(const struct lyap_sparse *matrix);

/* Real-time safe. */
double lyap_sparse_row_dot(const struct lyap_sparse *matrix, size_t row, const double *x);
/* y += factor (the row) */
void lyap_sparse_row_add(const struct lyap_sparse *matrix, size_t row, double factor, double *y);
/* y = M x */
void lyap_sparse_apply(const struct lyap_sparse *matrix, const double *x, double *y);
/* y += M' x */
void lyap_sparse_add_rows(const struct lyap_sparse *matrix, const double *x, double *y);

/* M x for each row x of the node. */
lyap_node lyap_sparse_graph(const struct lyap_sparse *matrix, struct lyap_graph *graph,
                            lyap_node x);

#endif
