/* The kernels of a tick, for one target. */
#include "math/vector.h"

#include "math/target_doubles.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Sums in flight that hide a multiply-add's latency, and still fit every target's registers. */
#define CHAINS 8

INLINE double total(doubles sum)
{
    typedef double pair __attribute__((vector_size(16)));
    pair part[BYTES / sizeof(pair)];
    memcpy(part, &sum, sizeof part);
    UNROLLED (size_t half = BYTES / sizeof(pair) / 2; half; half /= 2)
        UNROLLED (size_t i = 0; i < half; i++)
            part[i] += part[i + half];
    return part[0][0] + part[0][1];
}

/* All ones in the last `count` lanes. */
INLINE mask last_lanes(size_t count)
{
    static const int64_t lanes[16] = {0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};
    mask result;
    memcpy(&result, lanes + 8 - DOUBLES + count, sizeof result);
    return result;
}

/* A row's tail is read as its last whole vector, less the lanes that were summed already. */
INLINE void dot_rows(size_t rows, size_t columns, const double *a, const double *x, double *y)
{
    doubles sum[CHAINS] = {0};
    size_t j = 0;
    for (; j + DOUBLES <= columns; j += DOUBLES)
        UNROLLED (size_t i = 0; i < rows; i++)
            sum[i] += load(a + i * columns + j) * load(x + j);
    if (j < columns) {
        size_t last = columns - DOUBLES;
        mask fresh = last_lanes(columns - j);
        UNROLLED (size_t i = 0; i < rows; i++)
            sum[i] += (doubles)(fresh & (mask)(load(a + i * columns + last) * load(x + last)));
    }
    UNROLLED (size_t i = 0; i < rows; i++)
        y[i] = total(sum[i]);
}

static double dot(size_t count, const double *a, const double *b)
{
    doubles sum[4] = {0};
    size_t j = 0;
    if (count < DOUBLES)
        return lyap_short_dot(count, a, b);
    for (; j + 4 * DOUBLES <= count; j += 4 * DOUBLES)
        UNROLLED (size_t k = 0; k < 4; k++)
            sum[k] += load(a + j + k * DOUBLES) * load(b + j + k * DOUBLES);
    for (; j + DOUBLES <= count; j += DOUBLES)
        sum[0] += load(a + j) * load(b + j);
    doubles tail = load(a + count - DOUBLES) * load(b + count - DOUBLES);
    sum[1] += (doubles)(last_lanes(count - j) & (mask)tail);
    return total((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

static void matvec(size_t rows, size_t columns, const double *a, const double *x, double *y)
{
    size_t i = 0;
    for (; columns >= DOUBLES && i + CHAINS <= rows; i += CHAINS)
        dot_rows(CHAINS, columns, a + i * columns, x, y + i);
    for (; i < rows; i++)
        y[i] = dot(columns, a + i * columns, x);
}

static void axpy(size_t count, double factor, const double *x, double *y)
{
    size_t j = 0;
    for (; j + DOUBLES <= count; j += DOUBLES)
        store(y + j, load(y + j) + factor * load(x + j));
    for (; j < count; j++)
        y[j] += factor * x[j];
}

/* The last vector ends at `width`, and may overlap the one before: both get the same sums. */
INLINE void add_strip(size_t vectors, size_t width, size_t rows, size_t stride, const double *a,
                      const double *x, double *y)
{
    doubles sum[CHAINS];
    size_t at[CHAINS];
    UNROLLED (size_t k = 0; k < vectors; k++) {
        at[k] = k + 1 < vectors ? k * DOUBLES : width - DOUBLES;
        sum[k] = load(y + at[k]);
    }
    for (size_t i = 0; i < rows; i++)
        UNROLLED (size_t k = 0; k < vectors; k++)
            sum[k] += x[i] * load(a + i * stride + at[k]);
    UNROLLED (size_t k = 0; k < vectors; k++)
        store(y + at[k], sum[k]);
}

static void matvec_transposed_add(size_t rows, size_t columns, const double *a, const double *x,
                                  double *y)
{
    if (columns < DOUBLES) {
        for (size_t j = 0; j < columns; j++) {
            double sum = y[j];
            for (size_t i = 0; i < rows; i++)
                sum += x[i] * a[i * columns + j];
            y[j] = sum;
        }
        return;
    }
    for (size_t j = 0, width; j < columns; j += width) {
        width = columns - j;
        if (width > CHAINS * DOUBLES)
            width = (width < (CHAINS + 2) * DOUBLES ? CHAINS / 2 : CHAINS) * DOUBLES;
        UNROLLED (size_t vectors = 1; vectors <= CHAINS; vectors++)
            if (vectors == (width + DOUBLES - 1) / DOUBLES)
                add_strip(vectors, width, rows, columns, a + j, x, y + j);
    }
}

/* A large network's speed is that of the memory, which one unbroken stream keeps busiest. */
static void strips_product(size_t rows, size_t columns, const float *strips, const double *x,
                           double *y)
{
    for (size_t j = 0; j < columns; j += LYAP_STRIP) {
        doubles sum[LYAP_STRIP / DOUBLES] = {0};
        for (size_t i = 0; i < rows; i++, strips += LYAP_STRIP) {
            UNROLLED (size_t k = 0; k < LYAP_STRIP; k += LYAP_FLOAT_LANES)
                __builtin_prefetch(strips + LYAP_STRIPS_AHEAD + k);
            UNROLLED (size_t k = 0; k < LYAP_STRIP / DOUBLES; k++)
                sum[k] += x[i] * load_widened(strips + k * DOUBLES);
        }
        double tail[LYAP_STRIP], *to = j + LYAP_STRIP <= columns ? y + j : tail;
        UNROLLED (size_t k = 0; k < LYAP_STRIP / DOUBLES; k++)
            store(to + k * DOUBLES, sum[k]);
        if (to == tail)
            memcpy(y + j, tail, (columns - j) * sizeof *y);
    }
}

/* Each entry is read once, for its own row and for its mirror image's. */
static void symmetric_add(size_t size, const double *restrict tiles, const double *restrict x,
                          double *restrict y)
{
    for (size_t row = 0; row < size; row += LYAP_TILE) {
        doubles sum[LYAP_TILE] = {0};
        for (size_t column = row; column < size; column += LYAP_TILE) {
            UNROLLED (size_t j = 0; j < LYAP_TILE; j += DOUBLES) {
                doubles across = load(x + column + j), mirrored = load(y + column + j);
                UNROLLED (size_t i = 0; i < LYAP_TILE; i++) {
                    doubles entries = load(tiles + i * LYAP_TILE + j);
                    sum[i] += entries * across;
                    mirrored += entries * x[row + i];
                }
                store(y + column + j, mirrored);
            }
            tiles += LYAP_TILE * LYAP_TILE;
        }
        UNROLLED (size_t i = 0; i < LYAP_TILE; i++)
            y[row + i] += total(sum[i]);
    }
}

/* The sum of coefficient[n] x^n over an even count. Two chains have half the latency of one. */
INLINE doubles polynomial(size_t count, const double *coefficient, doubles x)
{
    doubles square = x * x, even = (doubles){0} + coefficient[count - 2];
    doubles odd = (doubles){0} + coefficient[count - 1];
    UNROLLED (size_t n = count - 2; n; n -= 2) {
        even = even * square + coefficient[n - 2];
        odd = odd * square + coefficient[n - 1];
    }
    return even + odd * x;
}

/* exp(-x) for x >= 0, as 2^k times Taylor's series on what is left. */
INLINE doubles exp_of_minus(doubles x)
{
    static const double series[] = {1. / 2,       1. / 6,        1. / 24,        1. / 120,
                                    1. / 720,     1. / 5040,     1. / 40320,     1. / 362880,
                                    1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};
    const double rounder = 0x1.8p52 + 1023, log2_high = 0x1.62e42fee00000p-1;
    const double log2_low = 0x1.a39ef35793c76p-33, deepest = 700;
    x = choose(x > deepest, (doubles){0} + deepest, x);
    doubles shifted = rounder - x * M_LOG2E, k = shifted - rounder;
    doubles left = (-x - k * log2_high) - k * log2_low;
    return (1 + (left + left * left * polynomial(12, series, left))) *
           (doubles)((words)shifted << 52);
}

/* log(1 + e) for e in [0, 1], as 2 atanh(e / (2 + e)); beyond sqrt(2), of half of 1 + e. */
INLINE doubles log_one_plus(doubles e)
{
    static const double series[] = {2,       2. / 3,  2. / 5,  2. / 7,  2. / 9,
                                    2. / 11, 2. / 13, 2. / 15, 2. / 17, 2. / 19};
    doubles halved = choose(e > M_SQRT2 - 1, (doubles){0} + 1, (doubles){0});
    doubles s = (e - halved) / (e + (2 + halved));
    return halved * M_LN2 + s * polynomial(10, series, s * s);
}

/* In two short loops, so that the processor overlaps the long chains of several vectors. */
static void softplus(size_t count, const double *x, double *value, double *derivative,
                     double *second_derivative)
{
    for (size_t j = 0; j < count; j += DOUBLES)
        store(value + j, exp_of_minus((doubles)((mask)load(x + j) & INT64_MAX)));
    for (size_t j = 0; j < count; j += DOUBLES) {
        doubles at = load(x + j), e = load(value + j), share = 1 / (1 + e);
        mask negative = at < 0;
        store(value + j, choose(negative, (doubles){0}, at) + log_one_plus(e));
        store(derivative + j, choose(negative, e * share, share));
        store(second_derivative + j, e * share * share);
    }
}

static void rectify(enum lyap_rectifier rectifier, size_t count, const double *x, double *value,
                    double *derivative, double *second_derivative)
{
    if (rectifier == LYAP_SOFTPLUS) {
        softplus(count, x, value, derivative, second_derivative);
        return;
    }
    for (size_t j = 0; j < count; j += DOUBLES) {
        doubles at = load(x + j), above = choose(at < 0, (doubles){0}, at);
        doubles inverse = 1 / (1 + above), ratio = above * inverse;
        store(value + j, above * ratio * ratio);
        store(derivative + j, ratio * ratio * (1 + 2 * inverse));
        store(second_derivative + j, 6 * ratio * inverse * inverse * inverse);
    }
}

INLINE void add_outer(size_t rows, size_t vectors, const struct lyap_product *term, size_t row,
                      size_t k, size_t b_offset, floats *sum)
{
    const float *a = term->a + row * term->stride + k;
    const floats *b = (const floats *)(term->b + b_offset);
    UNROLLED (size_t n = 0; n < rows * vectors; n++)
        sum[n] += a[n / vectors * term->stride] * b[n % vectors];
}

/*
 * A tile of the result stays in registers through both products, the bias and tanh. A small tile
 * has too few sums to hide their latency, so it splits each of them `ways` ways.
 */
INLINE void layer_tile(size_t rows, size_t vectors, size_t ways, const struct lyap_layer *layer,
                       size_t row, size_t column, float *out)
{
    const size_t columns = layer->columns, count = rows * vectors;
    floats sum[CHAINS + 2] = {0};
    UNROLLED (size_t n = 0; n < count; n++)
        if (layer->bias)
            sum[n] = ((const floats *)(layer->bias + column))[n % vectors];
    for (const struct lyap_product *term = layer->term; term < layer->term + 2; term++) {
        size_t k = 0;
        for (; k + ways <= term->inner; k += ways)
            UNROLLED (size_t way = 0; way < ways; way++)
                add_outer(rows, vectors, term, row, k + way, (k + way) * columns + column,
                          sum + way * count);
        for (; ways > 1 && k < term->inner; k++)
            add_outer(rows, vectors, term, row, k, k * columns + column, sum);
    }
    UNROLLED (size_t n = count; n < ways * count; n++)
        sum[n % count] += sum[n];
    if (layer->with_tanh) {
        UNROLLED (size_t n = 0; n < rows * vectors; n++)
            sum[n] = tanh_floats(sum[n]);
    }
    UNROLLED (size_t n = 0; n < rows * vectors; n++)
        ((floats *)(out + (row + n / vectors) * columns + column))[n % vectors] = sum[n];
}

INLINE void layer_strip(size_t vectors, const struct lyap_layer *layer, size_t column, float *out)
{
    size_t row = 0;
    for (; row + 5 <= layer->rows && row + 8 != layer->rows; row += 5)
        layer_tile(5, vectors, 2 / vectors, layer, row, column, out);
    for (; row + 4 <= layer->rows; row += 4)
        layer_tile(4, vectors, 2 / vectors, layer, row, column, out);
    for (; row + 2 <= layer->rows; row += 2)
        layer_tile(2, vectors, 2, layer, row, column, out);
    if (row < layer->rows)
        layer_tile(1, vectors, 4, layer, row, column, out);
}

static void layer_apply(const struct lyap_layer *layer, float *out)
{
    size_t column = 0;
    for (; column + 2 * FLOATS <= layer->columns; column += 2 * FLOATS)
        layer_strip(2, layer, column, out);
    if (FLOATS == LYAP_FLOAT_LANES && column < layer->columns)
        layer_strip(1, layer, column, out);
}

const struct lyap_vector_kernels FOR_TARGET(lyap_vector) = {
    FOR_TARGET(lyap_block_matmul),
    dot,
    axpy,
    matvec,
    matvec_transposed_add,
    strips_product,
    symmetric_add,
    rectify,
    layer_apply,
    &FOR_TARGET(lyap_lane_kernels),
    FOR_TARGET(lyap_run_tangents),
};
