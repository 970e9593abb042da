/* Each quick way to multiply, against the sum as it is written. */
#include "math/solve.h"
#include "math/sparse.h"
#include "unit/plant_support.h"

#define ROWS ((size_t)70)
#define COLUMNS ((size_t)75)
#define STRIDE ((size_t)80)
#define BATCH ((size_t)5)

static double *draw(uint64_t seed, size_t count, double share)
{
    struct lyap_random random = lyap_random_seed(11, seed);
    double *values = lyap_doubles(count);
    for (size_t k = 0; k < count; k++)
        if (lyap_random_uniform(&random, 0, 1) < share)
            values[k] = lyap_random_normal(&random);
    return values;
}

static void add_plainly(const double *matrix, bool transposed, const double *x, double *y)
{
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < COLUMNS; j++)
            y[transposed ? j : i] += matrix[i * COLUMNS + j] * x[transposed ? i : j];
}

/*
 * Diagonals, one of them broken, a long and a short row and a column, crossing, over stray entries.
 */
static double *lined_matrix(double stray)
{
    double *matrix = draw(1, ROWS * COLUMNS, stray), *lines = draw(2, ROWS * COLUMNS, 1);
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < COLUMNS; j++)
            if (i == j || i == j + 3 || (j == i + 9 && i != 30) || i == 20 || (i == 50 && j < 15) ||
                j == COLUMNS - 1)
                matrix[i * COLUMNS + j] = lines[i * COLUMNS + j];
    free(lines);
    return matrix;
}

static const double shares[] = {0, 0.05, 0.9};

START_TEST(sparse_products_are_the_plain_sums)
{
    double *dense = lined_matrix(shares[_i % 3]), *x = draw(3, BATCH * STRIDE, shares[_i / 3]);
    double got[BATCH * STRIDE] = {0}, wanted[BATCH * STRIDE] = {0};
    struct lyap_sparse matrix = lyap_sparse_from_dense(ROWS, COLUMNS, dense);
    ck_assert_int_eq(lyap_sparse_is_full(&matrix), _i % 3 == 2);
    lyap_sparse_apply(&matrix, x, got);
    add_plainly(dense, false, x, wanted);
    assert_close(STRIDE, got, wanted, 1e-13);
    lyap_sparse_add_batch(&matrix, BATCH, STRIDE, x, got);
    for (size_t k = 0; k < BATCH; k++)
        add_plainly(dense, true, x + k * STRIDE, wanted + k * STRIDE);
    assert_close(BATCH * STRIDE, got, wanted, 1e-13);
    lyap_sparse_clear(&matrix);
    free(dense), free(x);
}

START_TEST(a_product_of_many_tiles_is_the_plain_sum)
{
    const size_t rows = 67;
    double *a = draw(4, rows * ROWS, 1), *b = draw(5, ROWS * COLUMNS, 1),
           *c = draw(6, rows * COLUMNS, 1);
    lyap_matmul(rows, ROWS, COLUMNS, a, b, c);
    for (size_t i = 0; i < rows; i++) {
        double wanted[COLUMNS] = {0};
        add_plainly(b, true, a + i * ROWS, wanted);
        assert_close(COLUMNS, c + i * COLUMNS, wanted, 1e-13);
    }
    free(a), free(b), free(c);
}

SUITE(products)
{
    tcase_add_loop_test(tests, sparse_products_are_the_plain_sums, 0, 9);
    tcase_add_test(tests, a_product_of_many_tiles_is_the_plain_sum);
}
