#include "math/sparse_runs.h"

#include "base/memory.h"
#include "math/sparse.h"

#include <stdlib.h>

/* A row this long is quicker as a whole than as a part of so many diagonals. */
#define LONG_ROW 64
#define ABSENT ((size_t)-1)

enum {
    ROW,
    COLUMN
};

struct stroke {
    uint32_t start[2], length;
    bool advances[2]; /* from one entry to the next */
};

struct lone_entry {
    uint32_t place[2];
    double value;
};

struct lyap_strokes {
    size_t strokes, lone_entries;
    struct stroke *stroke;
    double *value; /* of one stroke after another */
    struct lone_entry *lone_entry;
};

struct tracer {
    const struct lyap_sparse *matrix;
    struct lyap_strokes *out;
    bool *taken;
    size_t values;
};

/* The entry so many places along a stroke's line, unless another stroke has it. */
static size_t entry_along(const struct tracer *tracer, const struct stroke *stroke, long places)
{
    const struct lyap_sparse *matrix = tracer->matrix;
    size_t row = (size_t)(stroke->start[ROW] + places * stroke->advances[ROW]);
    size_t column = (size_t)(stroke->start[COLUMN] + places * stroke->advances[COLUMN]);
    if (row >= matrix->rows)
        return ABSENT;
    for (size_t low = matrix->start[row], high = matrix->start[row + 1]; low < high;) {
        size_t middle = (low + high) / 2;
        if (matrix->index[middle] == column)
            return tracer->taken[middle] ? ABSENT : middle;
        if (matrix->index[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return ABSENT;
}

static void try_stroke(struct tracer *tracer, struct stroke stroke, size_t shortest)
{
    if (entry_along(tracer, &stroke, -1) != ABSENT)
        return;
    while (entry_along(tracer, &stroke, stroke.length) != ABSENT)
        stroke.length++;
    if (stroke.length < shortest)
        return;
    tracer->out->stroke[tracer->out->strokes++] = stroke;
    for (long k = 0; k < stroke.length; k++) {
        size_t entry = entry_along(tracer, &stroke, k);
        tracer->out->value[tracer->values++] = tracer->matrix->value[entry];
        tracer->taken[entry] = true;
    }
}

static void trace(struct tracer *tracer, bool down, bool across, size_t shortest)
{
    const struct lyap_sparse *matrix = tracer->matrix;
    for (uint32_t row = 0; row < matrix->rows; row++)
        for (size_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
            if (!tracer->taken[k])
                try_stroke(tracer, (struct stroke){{row, matrix->index[k]}, 0, {down, across}},
                           shortest);
}

struct lyap_strokes *lyap_strokes_new(const struct lyap_sparse *matrix)
{
    struct lyap_strokes *out = lyap_alloc(1, sizeof *out);
    struct tracer tracer = {matrix, out, lyap_alloc(matrix->count, sizeof(bool)), 0};
    out->stroke = lyap_alloc(matrix->count / LYAP_SHORTEST_RUN, sizeof *out->stroke);
    out->value = lyap_doubles(matrix->count);
    trace(&tracer, false, true, LONG_ROW);
    trace(&tracer, true, true, LYAP_SHORTEST_RUN);
    trace(&tracer, false, true, LYAP_SHORTEST_RUN);
    trace(&tracer, true, false, LYAP_SHORTEST_RUN);
    out->lone_entry = lyap_alloc(matrix->count - tracer.values, sizeof *out->lone_entry);
    for (uint32_t row = 0; row < matrix->rows; row++)
        for (size_t k = matrix->start[row]; k < matrix->start[row + 1]; k++)
            if (!tracer.taken[k])
                out->lone_entry[out->lone_entries++] =
                    (struct lone_entry){{row, matrix->index[k]}, matrix->value[k]};
    free(tracer.taken);
    return out;
}

void lyap_strokes_free(struct lyap_strokes *strokes)
{
    if (!strokes)
        return;
    free(strokes->stroke), free(strokes->value), free(strokes->lone_entry);
    free(strokes);
}

static void add_products(size_t count, const double *a, const double *b, double *sum)
{
#pragma omp simd
    for (size_t k = 0; k < count; k++)
        sum[k] += a[k] * b[k];
}

void lyap_strokes_add(const struct lyap_strokes *strokes, bool transposed, const double *x,
                      double *y)
{
    const size_t in = transposed ? ROW : COLUMN, out = transposed ? COLUMN : ROW;
    const double *value = strokes->value;
    for (size_t k = 0; k < strokes->strokes; value += strokes->stroke[k++].length) {
        const struct stroke *stroke = &strokes->stroke[k];
        const double *from = x + stroke->start[in];
        double *to = y + stroke->start[out];
        if (!stroke->advances[out])
            *to += lyap_dot(stroke->length, value, from);
        else if (!stroke->advances[in])
            lyap_axpy(stroke->length, *from, value, to);
        else
            add_products(stroke->length, value, from, to);
    }
    for (size_t k = 0; k < strokes->lone_entries; k++) {
        const struct lone_entry *entry = &strokes->lone_entry[k];
        y[entry->place[out]] += entry->value * x[entry->place[in]];
    }
}
