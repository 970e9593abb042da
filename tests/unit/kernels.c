/* Each vector target against plain double-precision loops. */
#include "suites.h"

#include "base/memory.h"
#include "base/random.h"
#include "math/kernels.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char *const targets[] = {"baseline", "avx2", "avx512"};

/* Exactly as long as asked, so that AddressSanitizer sees a read past the end. */
static double *random_doubles(struct lyap_random *random, size_t count)
{
    double *values = lyap_doubles(count);
    for (size_t i = 0; i < count; i++)
        values[i] = lyap_random_normal(random);
    return values;
}

/* Leaves `a` exact in single precision. One more number follows `y`, and must stay 0. */
static double strips_error(size_t rows, size_t columns, double *a, const double *x)
{
    ck_assert(rows * columns == 0 || !lyap_strips_size(rows, columns, a));
    for (size_t k = 0; k < rows * columns; k++)
        a[k] = (float)a[k];
    float *strips = lyap_alloc(lyap_strips_size(rows, columns, a), sizeof *strips);
    lyap_strips_pack(rows, columns, a, strips);
    double *y = lyap_doubles(columns + 1), error = 0;
    lyap_strips_product(rows, columns, strips, x, y);
    for (size_t j = 0; j <= columns; j++) {
        double sum = 0;
        for (size_t i = 0; i < rows && j < columns; i++)
            sum += a[i * columns + j] * x[i];
        error += fabs(y[j] - sum);
    }
    free(strips), free(y);
    return error;
}

static double product_error(struct lyap_random *random, size_t rows, size_t columns)
{
    double *a = random_doubles(random, rows * columns), *x = random_doubles(random, columns);
    double *y = random_doubles(random, rows), *back = lyap_doubles(columns), error = 0;
    lyap_matvec(rows, columns, a, x, y);
    lyap_axpy(columns, 3, x, back);
    lyap_matvec_transposed_add(rows, columns, a, y, back);
    for (size_t i = 0; i < rows; i++) {
        double sum = 0;
        for (size_t j = 0; j < columns; j++)
            sum += a[i * columns + j] * x[j];
        error += fabs(y[i] - sum) + fabs(lyap_dot(columns, a + i * columns, x) - sum);
    }
    for (size_t j = 0; j < columns; j++) {
        double sum = 3 * x[j];
        for (size_t i = 0; i < rows; i++)
            sum += a[i * columns + j] * y[i];
        error += fabs(back[j] - sum);
    }
    error += strips_error(rows, columns, a, y);
    free(a), free(x), free(y), free(back);
    return error;
}

START_TEST(products_of_every_size)
{
    struct lyap_random random = lyap_random_seed(1, 0);
    if (!lyap_vector_select(targets[_i]))
        return;
    ck_assert_str_eq(lyap_vector_target(), targets[_i]);
    for (size_t columns = 0; columns < 150; columns++)
        ck_assert_double_lt(product_error(&random, columns * 7 % 20, columns), 1e-10);
}

#define SIDE ((size_t)41)

/* Small whole numbers, so that every sum is exact. */
static void check_block(struct lyap_random *random, struct lyap_block_matmul product)
{
    static double a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE], before[SIDE * SIDE];
    for (size_t k = 0; k < SIDE * SIDE; k++) {
        a[k] = round(lyap_random_uniform(random, -9, 9));
        b[k] = round(lyap_random_uniform(random, -9, 9));
        c[k] = before[k] = (double)k;
    }
    product.a = a, product.b = b, product.c = c;
    product.a_stride = product.b_stride = product.c_stride = SIDE;
    lyap_block_matmul(&product);
    size_t wrong = 0;
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++) {
            bool inside = i < product.rows && j < product.columns;
            double sum = inside && !product.add ? 0 : before[i * SIDE + j];
            for (size_t k = 0; inside && k < product.inner; k++)
                sum += a[product.transposed ? k * SIDE + i : i * SIDE + k] * b[k * SIDE + j];
            wrong += c[i * SIDE + j] != sum && !(inside && product.lower && j > i);
        }
    ck_assert_uint_eq(wrong, 0);
}

START_TEST(blocks_of_every_shape)
{
    struct lyap_random random = lyap_random_seed(2, 0);
    if (!lyap_vector_select(targets[_i]))
        return;
    for (size_t n = 0; n < 8 * SIDE; n++)
        check_block(&random,
                    (struct lyap_block_matmul){n * 7 % 39, n % 11, n % SIDE, .transposed = n & 1,
                                               .add = n & 2, .lower = n & 4});
}

START_TEST(rectifiers_match_their_formulas)
{
    const double x[16] = {-800, -40, -5, -1, -0.3, -1e-9, 0,    1e-9,
                          0.3,  0.7, 1,  5,  40,   800,   1e12, NAN};
    double value[16], slope[16], second_derivative[16];
    if (!lyap_vector_select(targets[_i]))
        return;
    lyap_rectify(LYAP_SOFTPLUS, 16, x, value, slope, second_derivative);
    for (size_t i = 0; i < 15; i++) {
        double softplus = fmax(x[i], 0) + log1p(exp(-fabs(x[i]))), sigmoid = 1 / (1 + exp(-x[i]));
        ck_assert_double_eq_tol(value[i], softplus, 1e-15 * softplus + 1e-300);
        ck_assert_double_eq_tol(slope[i], sigmoid, 1e-15);
        ck_assert_double_eq_tol(second_derivative[i], sigmoid * (1 - sigmoid), 1e-15);
    }
    ck_assert_double_nan(value[15]);
    lyap_rectify(LYAP_RAMP, 16, x, value, slope, second_derivative);
    for (size_t i = 0; i < 15; i++) {
        double p = fmax(x[i], 0);
        ck_assert_double_eq_tol(value[i], pow(p, 3) / pow(1 + p, 2), 1e-15 * p + DBL_MIN);
        ck_assert_double_eq_tol(slope[i], p * p * (p + 3) / pow(1 + p, 3), 1e-15);
        ck_assert_double_eq_tol(second_derivative[i], 6 * p / pow(1 + p, 4), 1e-15);
    }
    ck_assert_double_nan(value[15]);
}

static double layer_entry(const struct lyap_layer *layer, size_t row, size_t column)
{
    double sum = layer->bias[column];
    for (const struct lyap_product *term = layer->term; term < layer->term + 2; term++)
        for (size_t k = 0; k < term->inner; k++)
            sum += (double)term->a[row * term->stride + k] * term->b[k * layer->columns + column];
    return layer->with_tanh ? tanh(sum) : sum;
}

START_TEST(layers_of_every_shape)
{
    struct lyap_random random = lyap_random_seed(2, 0);
    float data[1024], out[1024];
    if (!lyap_vector_select(targets[_i]))
        return;
    /* Multiples of 1/16 multiply and add exactly, which leaves the error of tanh alone. */
    for (size_t i = 0; i < LYAP_COUNT(data); i++)
        data[i] = (float)round(16 * lyap_random_normal(&random)) / 16;
    for (size_t rows = 1; rows <= 18; rows++) {
        const struct lyap_layer layer = {
            .rows = rows,
            .columns = LYAP_FLOAT_LANES * (1 + rows % 3),
            .term = {{9, 11, data, data + 200}, {rows % 4, 5, data + 700, data + 800}},
            .bias = data + 950,
            .with_tanh = rows % 5 > 0,
        };
        lyap_layer_apply(&layer, out);
        for (size_t i = 0; i < rows * layer.columns; i++) {
            double error = fabs(out[i] - layer_entry(&layer, i / layer.columns, i % layer.columns));
            if (!(error < 4e-7))
                ck_abort_msg("%zu rows: entry %zu is off by %g", rows, i, error);
        }
    }
}

START_TEST(subnormals_are_flushed)
{
    volatile double least = DBL_MIN;
    ck_assert(least / 4 > 0);
    lyap_flush_subnormals();
    ck_assert(least / 4 == 0);
}

SUITE(kernels)
{
    tcase_add_loop_test(tests, products_of_every_size, 0, LYAP_COUNT(targets));
    tcase_add_loop_test(tests, blocks_of_every_shape, 0, LYAP_COUNT(targets));
    tcase_add_loop_test(tests, rectifiers_match_their_formulas, 0, LYAP_COUNT(targets));
    tcase_add_loop_test(tests, layers_of_every_shape, 0, LYAP_COUNT(targets));
    tcase_add_test(tests, subnormals_are_flushed);
}
