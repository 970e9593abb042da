#include "graph/operation.h"

#include "graph/smooth.h"
#include "math/kernels.h"

/* ThreadSanitizer is not ready when the loader chooses among clones. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define SIMD __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define SIMD
#endif
#define LIBM

#define EACH(k, count) _Pragma("omp simd") for (size_t k = 0; (k) < (count); (k)++)

#define KERNEL(name)                                                                               \
    static void name(const struct lyap_kernel_shapes *shapes __attribute__((unused)),              \
                     const double *a, const double *b __attribute__((unused)), double *out)

/* An element-wise operation as `runs` loops of `length`, in which each operand moves or stays. */
struct broadcast_loops {
    size_t runs, length, a_skip, b_skip;
    bool a_moves, b_moves;
};

LYAP_INLINE struct broadcast_loops loops_of(const struct lyap_kernel_shapes *shapes, int operands)
{
    size_t count = shapes->rows * shapes->columns;
    if (operands == 1)
        return (struct broadcast_loops){1, count, 0, 0, true, false};
    size_t a_count = shapes->a_rows * shapes->a_columns,
           b_count = shapes->b_rows * shapes->b_columns;
    if ((a_count == count || a_count == 1) && (b_count == count || b_count == 1))
        return (struct broadcast_loops){1, count, 0, 0, a_count == count, b_count == count};
    return (struct broadcast_loops){shapes->rows,
                                    shapes->columns,
                                    shapes->a_rows > 1 ? shapes->a_columns : 0,
                                    shapes->b_rows > 1 ? shapes->b_columns : 0,
                                    shapes->a_columns == shapes->columns,
                                    shapes->b_columns == shapes->columns};
}

#define KERNELS(name, function, operands, simd, value, ...)                                        \
    LYAP_INLINE double value_##name(double x, double y __attribute__((unused)))                    \
    {                                                                                              \
        return value;                                                                              \
    }                                                                                              \
    KERNEL(single_##name)                                                                          \
    {                                                                                              \
        *out = value_##name(*a, *b);                                                               \
    }                                                                                              \
    simd KERNEL(kernel_##name)                                                                     \
    {                                                                                              \
        struct broadcast_loops loops = loops_of(shapes, operands);                                 \
        for (size_t run = 0; run < loops.runs; run++) {                                            \
            double a_first = *a, b_first = *b;                                                     \
            if (!loops.a_moves) {                                                                  \
                EACH(k, loops.length) out[k] = value_##name(a_first, b[k]);                        \
            } else if (!loops.b_moves) {                                                           \
                EACH(k, loops.length) out[k] = value_##name(a[k], b_first);                        \
            } else {                                                                               \
                EACH(k, loops.length) out[k] = value_##name(a[k], b[k]);                           \
            }                                                                                      \
            a += loops.a_skip;                                                                     \
            b += loops.b_skip;                                                                     \
            out += loops.length;                                                                   \
        }                                                                                          \
    }
LYAP_ELEMENTWISE_OPERATIONS(KERNELS)

static void clear(const struct lyap_kernel_shapes *shapes, double *out)
{
    memset(out, 0, shapes->rows * shapes->columns * sizeof *out);
}

static void plain_matmul(bool transpose_a, bool transpose_b, size_t rows, size_t inner,
                         size_t columns, const double *a, const double *b, double *c)
{
    if (columns == 1 && !transpose_a) {
        lyap_matvec(rows, inner, a, b, c);
        return;
    }
    memset(c, 0, rows * columns * sizeof *c);
    for (size_t i = 0; i < rows; i++, c += columns) {
        if (!transpose_a && transpose_b)
            lyap_matvec(columns, inner, b, a + i * inner, c);
        else if (!transpose_a)
            lyap_matvec_transposed_add(inner, columns, b, a + i * inner, c);
        else if (!transpose_b)
            for (size_t k = 0; k < inner; k++)
                lyap_axpy(columns, a[k * rows + i], b + k * columns, c);
        else
            for (size_t j = 0; j < columns; j++)
                for (size_t k = 0; k < inner; k++)
                    c[j] += a[k * rows + i] * b[j * inner + k];
    }
}

KERNEL(kernel_MATMUL)
{
    size_t inner = shapes->transpose_a ? shapes->a_rows : shapes->a_columns;
    if (shapes->strips) {
        lyap_strips_product(inner, shapes->columns, shapes->strips, a, out);
        return;
    }
    lyap_matmul_function *matmul = shapes->matmul ? shapes->matmul : plain_matmul;
    matmul(shapes->transpose_a, shapes->transpose_b, shapes->rows, inner, shapes->columns, a, b,
           out);
}

/* Eight running sums in a fixed order: as fast as a reduction, and alike on every target. */
LYAP_INLINE double total_of(size_t count, const double *a)
{
    enum {
        LANES = 8
    };
    double total = 0;
    size_t k = 0;
    if (count >= LANES) {
        double lanes[LANES] = {0};
        for (; k + LANES <= count; k += LANES) {
            EACH(lane, LANES) lanes[lane] += a[k + lane];
        }
        total = ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
                ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
    }
    for (; k < count; k++)
        total += a[k];
    return total;
}

SIMD KERNEL(kernel_SUM)
{
    size_t width = shapes->a_columns;
    if (shapes->columns == 1) {
        size_t length = shapes->rows == 1 ? shapes->a_rows * width : width;
        for (size_t i = 0; i < shapes->rows; i++)
            out[i] = total_of(length, a + i * length);
        return;
    }
    clear(shapes, out);
    for (size_t i = 0; i < shapes->a_rows; i++, a += width) {
        EACH(k, width) out[k] += a[k];
    }
}

SIMD KERNEL(kernel_BROADCAST)
{
    size_t width = shapes->columns, skip = shapes->a_rows > 1 ? shapes->a_columns : 0;
    for (size_t i = 0; i < shapes->rows; i++, a += skip, out += width) {
        double first = *a;
        if (shapes->a_columns == 1) {
            EACH(k, width) out[k] = first;
        } else {
            EACH(k, width) out[k] = a[k];
        }
    }
}

KERNEL(kernel_RESHAPE)
{
    memcpy(out, a, shapes->rows * shapes->columns * sizeof *out);
}

KERNEL(kernel_TRANSPOSE)
{
    for (size_t i = 0; i < shapes->rows; i++)
        for (size_t j = 0; j < shapes->columns; j++)
            out[i * shapes->columns + j] = a[j * shapes->rows + i];
}

/* The length of the stretch of an index, from k on, in which each entry is the last plus `rise`. */
LYAP_INLINE size_t stretch(const size_t *index, size_t count, size_t k, size_t rise)
{
    size_t end = k + 1;
    while (end < count && index[end] == index[end - 1] + rise)
        end++;
    return end - k;
}

/* Both go stretch by stretch, so that slices, repeats and pooling are vector loops. */
SIMD KERNEL(kernel_GATHER)
{
    size_t width = shapes->columns;
    for (size_t k = 0, length; k < width; k += length) {
        size_t same = shapes->consecutive ? 1 : stretch(shapes->index, width, k, 0);
        length = shapes->consecutive ? width
                 : same > 1          ? same
                                     : stretch(shapes->index, width, k, 1);
        const double *from = a + shapes->index[k];
        double *to = out + k;
        for (size_t i = 0; i < shapes->rows; i++, from += shapes->a_columns, to += width) {
            double first = *from;
            if (length == 1) {
                *to = first;
            } else if (same > 1) {
                EACH(j, length) to[j] = first;
            } else {
                EACH(j, length) to[j] = from[j];
            }
        }
    }
}

SIMD KERNEL(kernel_SCATTER)
{
    size_t width = shapes->a_columns;
    clear(shapes, out);
    for (size_t k = 0, length; k < width; k += length) {
        size_t same = shapes->consecutive ? 1 : stretch(shapes->index, width, k, 0);
        length = shapes->consecutive ? width
                 : same > 1          ? same
                                     : stretch(shapes->index, width, k, 1);
        const double *from = a + k;
        double *to = out + shapes->index[k];
        for (size_t i = 0; i < shapes->rows; i++, from += width, to += shapes->columns) {
            if (length == same) {
                *to += total_of(length, from);
            } else {
                EACH(j, length) to[j] += from[j];
            }
        }
    }
}

SIMD KERNEL(kernel_CONCAT)
{
    size_t left = shapes->a_columns, right = shapes->b_columns;
    size_t a_skip = shapes->a_rows > 1 ? left : 0, b_skip = shapes->b_rows > 1 ? right : 0;
    for (size_t i = 0; i < shapes->rows; i++, a += a_skip, b += b_skip, out += left + right) {
        EACH(k, left) out[k] = a[k];
        EACH(k, right) out[left + k] = b[k];
    }
}

#define ELEMENTWISE_ROW(name, function, operands, ...)                                             \
    [LYAP_OP_##name] = {#name, operands, kernel_##name, single_##name},
#define LAYOUT_ROW(name, operands) [LYAP_OP_##name] = {#name, operands, kernel_##name, NULL},

/* clang-format off */
static const struct lyap_operation operations[LYAP_OPS] = {
    [LYAP_OP_INPUT] = {"INPUT", 0, NULL, NULL},
    [LYAP_OP_CONSTANT] = {"CONSTANT", 0, NULL, NULL},
    LYAP_ELEMENTWISE_OPERATIONS(ELEMENTWISE_ROW)
    LAYOUT_ROW(MATMUL, 2)
    LAYOUT_ROW(SUM, 1)
    LAYOUT_ROW(BROADCAST, 1)
    LAYOUT_ROW(RESHAPE, 1)
    LAYOUT_ROW(TRANSPOSE, 1)
    LAYOUT_ROW(GATHER, 1)
    LAYOUT_ROW(SCATTER, 1)
    LAYOUT_ROW(CONCAT, 2)
};
/* clang-format on */

const struct lyap_operation *lyap_operation(enum lyap_op op)
{
    return &operations[op];
}
