/*
 * A sparse matrix stored for fast products. Most entries of a discretised field's matrices lie in
 * unbroken runs along a diagonal, a row or a column, and each run is one vector operation.
 */
#include "math/sparse.h"

#include "base/memory.h"

#include <stdlib.h>

/* A row this long is quicker as a whole than as a part of so many diagonals. */
#define LONG_ROW 64
#define ABSENT ((size_t)-1)

enum {
    ROW,
    COLUMN
};

struct sparse_run {
    uint32_t start[2], length;
    bool advances[2]; /* from one entry to the next */
};

struct lone_entry {
    uint32_t place[2];
    double value;
};

struct lyap_sparse_runs {
    size_t count, lone_entries;
    struct sparse_run *run;
    double *value; /* of one run after another */
    struct lone_entry *lone_entry;
};

struct run_finder {
    const struct lyap_sparse *matrix;
    struct lyap_sparse_runs *out;
    bool *taken;
    size_t values;
};

/* The entry so many places along a run's line, unless another run has it. */
static size_t entry_along(const struct run_finder *finder, const struct sparse_run *run,
                          long places)
{
    const struct lyap_sparse *matrix = finder->matrix;
    size_t row = (size_t)(run->start[ROW] + places * run->advances[ROW]);
    size_t column = (size_t)(run->start[COLUMN] + places * run->advances[COLUMN]);
    if (row >= matrix->rows)
        return ABSENT;
    for (size_t low = matrix->start[row], high = matrix->start[row + 1]; low < high;) {
        size_t middle = (low + high) / 2;
        if (matrix->index[middle] == column)
            return finder->taken[middle] ? ABSENT : middle;
        if (matrix->index[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return ABSENT;
}

static void try_run(struct run_finder *finder, struct sparse_run run, size_t shortest)
{
    if (entry_along(finder, &run, -1) != ABSENT)
        return;
    while (entry_along(finder, &run, run.length) != ABSENT)
        run.length++;
    if (run.length < shortest)
        return;
    finder->out->run[finder->out->count++] = run;
    for (long k = 0; k < run.length; k++) {
        size_t entry = entry_along(finder, &run, k);
        finder->out->value[finder->values++] = finder->matrix->value[entry];
        finder->taken[entry] = true;
    }
}

static void find_runs(struct run_finder *finder, bool down, bool across, size_t shortest)
{
    const struct lyap_sparse *matrix = finder->matrix;
    for (uint32_t row = 0; row < matrix->rows; row++)
        for (size_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
            if (!finder->taken[k])
                try_run(finder, (struct sparse_run){{row, matrix->index[k]}, 0, {down, across}},
                        shortest);
}

struct lyap_sparse_runs *lyap_sparse_runs_new(const struct lyap_sparse *matrix)
{
    struct lyap_sparse_runs *out = lyap_alloc(1, sizeof *out);
    struct run_finder finder = {matrix, out, lyap_alloc(matrix->count, sizeof(bool)), 0};
    out->run = lyap_alloc(matrix->count / LYAP_SHORTEST_RUN, sizeof *out->run);
    out->value = lyap_doubles(matrix->count);
    find_runs(&finder, false, true, LONG_ROW);
    find_runs(&finder, true, true, LYAP_SHORTEST_RUN);
    find_runs(&finder, false, true, LYAP_SHORTEST_RUN);
    find_runs(&finder, true, false, LYAP_SHORTEST_RUN);
    out->lone_entry = lyap_alloc(matrix->count - finder.values, sizeof *out->lone_entry);
    for (uint32_t row = 0; row < matrix->rows; row++)
        for (size_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
            if (!finder.taken[k])
                out->lone_entry[out->lone_entries++] =
                    (struct lone_entry){{row, matrix->index[k]}, matrix->value[k]};
    free(finder.taken);
    return out;
}

void lyap_sparse_runs_free(struct lyap_sparse_runs *runs)
{
    if (!runs)
        return;
    free(runs->run), free(runs->value), free(runs->lone_entry);
    free(runs);
}

static void add_products(size_t count, const double *a, const double *b, double *sum)
{
#pragma omp simd
    for (size_t k = 0; k < count; k++)
        sum[k] += a[k] * b[k];
}

void lyap_sparse_runs_add(const struct lyap_sparse_runs *runs, bool transposed, const double *x,
                          double *y)
{
    const size_t in = transposed ? ROW : COLUMN, out = transposed ? COLUMN : ROW;
    const double *value = runs->value;
    for (size_t k = 0; k < runs->count; value += runs->run[k++].length) {
        const struct sparse_run *run = &runs->run[k];
        const double *from = x + run->start[in];
        double *to = y + run->start[out];
        if (!run->advances[out])
            *to += lyap_dot(run->length, value, from);
        else if (!run->advances[in])
            lyap_axpy(run->length, *from, value, to);
        else
            add_products(run->length, value, from, to);
    }
    for (size_t k = 0; k < runs->lone_entries; k++) {
        const struct lone_entry *entry = &runs->lone_entry[k];
        y[entry->place[out]] += entry->value * x[entry->place[in]];
    }
}
