/*
 * Kernels that work on LYAP_LANES samples at once, in single precision. An entry of a matrix is
 * either one float that all samples share, or a float for each, side by side. So no shape leaves
 * part of a vector idle, and a slice or a transpose is only a matter of strides.
 */
#ifndef LYAP_MATH_LANE_KERNELS_H
#define LYAP_MATH_LANE_KERNELS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LYAP_LANES ((size_t)16)
/* The array that holds the shared entries. */
#define LYAP_SHARED 0

/* Entry (i, j) starts at arrays[array][at + i down + j across]. */
struct lyap_lane_matrix {
    uint32_t array, at;
    int32_t down, across;
};

struct lyap_lane_step;
typedef void lyap_lane_kernel(const struct lyap_lane_step *step, float *const *arrays);

/* `out` is not shared. It overlaps no operand, but may be the same as one that is only added. */
struct lyap_lane_step {
    lyap_lane_kernel *kernel;
    uint32_t rows, inner, columns, op;
    struct lyap_lane_matrix a, b, c, out;
};

/* The upper half of a float: all its range with 8 bits of precision, which is enough for noise. */
typedef uint16_t lyap_bfloat16;

static inline lyap_bfloat16 lyap_to_bfloat16(double value)
{
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return (lyap_bfloat16)((bits + 0x8000) >> 16);
}

/* A row for each lane, to be taken so many times. */
struct lyap_lane_rows {
    const lyap_bfloat16 *row[LYAP_LANES];
    float share[LYAP_LANES];
};

struct lyap_lane_kernels {
    /* Entry by entry, along one row. tanh is good to 4e-7. */
    lyap_lane_kernel *copy, *add, *subtract, *multiply, *divide, *tanh;
    /* Entry j of the row `out` is the sum of the `inner` entries in row j of a. */
    lyap_lane_kernel *total;
    /* out = c + a b, where a is not shared. A shared b is read in the order of lyap_panel(). */
    lyap_lane_kernel *product;
    size_t widest_panel;
    /*
     * entries += the sum of some terms. `count` is a multiple of LYAP_LANES. Each row's next
     * `count` are fetched from `ahead` further on, for a later call.
     */
    void (*add_rows)(size_t count, size_t terms, const struct lyap_lane_rows *term, size_t ahead,
                     float *entries);
};

/* Those of the target in use; see lyap_vector_target(). */
const struct lyap_lane_kernels *lyap_lane_kernels(void);

/* A shared b is cut into panels of nearly equal width, each row-major. This is the next one's. */
static inline size_t lyap_panel(size_t columns_left, size_t widest)
{
    uint32_t left = (uint32_t)columns_left, panels = (left - 1) / (uint32_t)widest + 1;
    return (left - 1) / panels + 1;
}

#endif
