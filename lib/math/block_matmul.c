/* The product of small matrices, for one target. A tile of the result stays in registers. */
#include "math/target_doubles.h"
#include "math/vector.h"

/* Twelve sums, three vectors of B and an entry of A fill the sixteen registers of AVX2. */
#define ROWS 4
#define VECTORS 3

/* The last vector ends at `width`, and may overlap the one before: both get the same sums. */
INLINE void tile(size_t rows, size_t vectors, const struct lyap_block_matmul *product, size_t row,
                 size_t column, size_t width)
{
    const size_t down = product->transposed ? 1 : product->a_stride, stride = product->c_stride;
    const size_t along = product->transposed ? product->a_stride : 1;
    const double *a = product->a + row * down, *b = product->b + column;
    double *c = product->c + row * stride + column;
    doubles sum[ROWS * VECTORS];
    size_t at[VECTORS];
    UNROLLED (size_t v = 0; v < vectors; v++)
        at[v] = v + 1 < vectors ? v * DOUBLES : width - DOUBLES;
    UNROLLED (size_t n = 0; n < rows * vectors; n++)
        sum[n] = product->add ? load(c + n / vectors * stride + at[n % vectors]) : (doubles){0};
    for (size_t k = product->inner; k--; a += along, b += product->b_stride)
        UNROLLED (size_t n = 0; n < rows * vectors; n++)
            sum[n] += a[n / vectors * down] * load(b + at[n % vectors]);
    UNROLLED (size_t n = 0; n < rows * vectors; n++)
        store(c + n / vectors * stride + at[n % vectors], sum[n]);
}

INLINE void strip(size_t vectors, const struct lyap_block_matmul *product, size_t column,
                  size_t width)
{
    size_t row = product->lower ? column : 0;
    for (; row + ROWS <= product->rows; row += ROWS)
        tile(ROWS, vectors, product, row, column, width);
    for (; row + 2 <= product->rows; row += 2)
        tile(2, vectors, product, row, column, width);
    if (row < product->rows)
        tile(1, vectors, product, row, column, width);
}

static void narrow(const struct lyap_block_matmul *product)
{
    const size_t down = product->transposed ? 1 : product->a_stride;
    const size_t along = product->transposed ? product->a_stride : 1;
    for (size_t i = 0; i < product->rows; i++)
        for (size_t j = 0; j < product->columns; j++) {
            double *c = product->c + i * product->c_stride + j, sum = product->add ? *c : 0;
            for (size_t k = 0; k < product->inner; k++)
                sum += product->a[i * down + k * along] * product->b[k * product->b_stride + j];
            *c = sum;
        }
}

void FOR_TARGET(lyap_block_matmul)(const struct lyap_block_matmul *product)
{
    if (product->columns < DOUBLES) {
        narrow(product);
        return;
    }
    for (size_t column = 0, width; column < product->columns; column += width) {
        width = product->columns - column;
        if (width > VECTORS * DOUBLES)
            width = (width <= (VECTORS + 1) * DOUBLES ? VECTORS - 1 : VECTORS) * DOUBLES;
        UNROLLED (size_t vectors = 1; vectors <= VECTORS; vectors++)
            if (vectors == (width + DOUBLES - 1) / DOUBLES)
                strip(vectors, product, column, width);
    }
}
