/* Vector kernels: one source, compiled for each target and chosen at start-up. Real-time safe. */
#ifndef LYAP_MATH_KERNELS_H
#define LYAP_MATH_KERNELS_H

#include <stdbool.h>
#include <stddef.h>

/* Matrices are row-major and dense. No argument needs alignment or padding. */
double lyap_dot(size_t count, const double *a, const double *b);
/* The same in line, for vectors so short that a call would be their cost. */
static inline double lyap_short_dot(size_t count, const double *a, const double *b)
{
    double sum = 0;
    for (size_t j = 0; j < count; j++)
        sum += a[j] * b[j];
    return sum;
}
/* y += factor x */
void lyap_axpy(size_t count, double factor, const double *x, double *y);
/* y = A x */
void lyap_matvec(size_t rows, size_t columns, const double *a, const double *x, double *y);
/* y += A' x */
void lyap_matvec_transposed_add(size_t rows, size_t columns, const double *a, const double *x,
                                double *y);
/* The same, for an x that may be mostly zeros: their rows of A are not read. */
void lyap_sparse_transposed_add(size_t rows, size_t columns, const double *a, const double *x,
                                double *y);

/*
 * A matrix whose entries are all exact in single precision, as a network's weights are, in half the
 * memory: strips of LYAP_STRIP columns, a row after another, with the last strip padded by zeros.
 */
#define LYAP_STRIP ((size_t)32)
/* The floats that it takes, with room to fetch ahead; 0 if an entry is not exact. */
size_t lyap_strips_size(size_t rows, size_t columns, const double *a);
/* `strips` starts as zeros. */
void lyap_strips_pack(size_t rows, size_t columns, const double *a, float *strips);
/* y = A' x, summed in double precision and in the order of the rows. */
void lyap_strips_product(size_t rows, size_t columns, const float *strips, const double *x,
                         double *y);

/* C = A B, with A rows x inner and B inner x columns. Each may be a block of a wider matrix. */
struct lyap_block_matmul {
    size_t rows, inner, columns;
    const double *a;
    size_t a_stride; /* from row to row, as stored */
    const double *b;
    size_t b_stride;
    double *c; /* overlaps neither */
    size_t c_stride;
    bool transposed; /* `a` holds A', inner x rows */
    bool add;        /* C += A B */
    bool lower;      /* only the lower triangle is wanted; the rest of C is left undefined */
};

/* Blocked for the registers, so for sides of up to about 200. Sums run in the order of B's rows. */
void lyap_block_matmul(const struct lyap_block_matmul *product);

/*
 * A symmetric matrix in half the memory: the tiles on and above the diagonal, a row of tiles after
 * another. Each is row-major, and those on the diagonal hold half of their entries' values.
 */
#define LYAP_TILE ((size_t)8)
/* y += A x, where `size` is a multiple of LYAP_TILE. */
void lyap_symmetric_add(size_t size, const double *tiles, const double *x, double *y);

/* Convex, non-decreasing, with a slope below 1 and a continuous second derivative. */
enum lyap_rectifier {
    LYAP_SOFTPLUS, /* log(1 + exp x) */
    LYAP_RAMP      /* x^3 / (1 + x)^2 above zero, and exactly 0 below */
};

/* The rectifier and its first two derivatives at each x. `count` is a multiple of 8, and no two
 * arrays overlap. */
void lyap_rectify(enum lyap_rectifier rectifier, size_t count, const double *x, double *value,
                  double *derivative, double *second_derivative);

/* Rows of single-precision results are padded to a multiple of this. */
#define LYAP_FLOAT_LANES 16

/* A B, where A has `inner` columns and rows `stride` apart, and B is as wide as the result. */
struct lyap_product {
    size_t inner, stride;
    const float *a, *b;
};

/* A layer of a network: two products, summed, plus a row of biases, perhaps through tanh. */
struct lyap_layer {
    size_t rows, columns;
    struct lyap_product term[2]; /* an unused one is all zeros */
    const float *bias;           /* or NULL */
    bool with_tanh;
};

/* `out` overlaps no operand. tanh is good to 4e-7. */
void lyap_layer_apply(const struct lyap_layer *layer, float *out);

/* "avx512", "avx2" or "baseline": the best that the CPU has, unless LYAP_VECTOR names a lesser. */
const char *lyap_vector_target(void);
/* Changes the target while no other thread computes. False if the CPU lacks it. */
bool lyap_vector_select(const char *name);

/* Flushes subnormal numbers to zero in the calling thread. Every thread that steps calls it. */
void lyap_flush_subnormals(void);

#endif
