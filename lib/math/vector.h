/* What each target's build of vector.c, block_matmul.c and lane_kernels.c gives to kernels.c. */
#ifndef LYAP_MATH_VECTOR_H
#define LYAP_MATH_VECTOR_H

#include "math/kernels.h"
#include "math/lane_kernels.h"
#include "math/tangent_kernel.h"

/* How far ahead strips are fetched, in floats. That much memory follows the last. */
#define LYAP_STRIPS_AHEAD 1024

struct lyap_vector_kernels {
    __typeof__(lyap_block_matmul) *block_matmul;
    __typeof__(lyap_dot) *dot;
    __typeof__(lyap_axpy) *axpy;
    __typeof__(lyap_matvec) *matvec;
    __typeof__(lyap_matvec_transposed_add) *matvec_transposed_add;
    __typeof__(lyap_strips_product) *strips_product;
    __typeof__(lyap_symmetric_add) *symmetric_add;
    __typeof__(lyap_rectify) *rectify;
    __typeof__(lyap_layer_apply) *layer_apply;
    const struct lyap_lane_kernels *lanes;
    lyap_tangent_kernel *run_tangents;
};

__typeof__(lyap_block_matmul) lyap_block_matmul_baseline, lyap_block_matmul_avx2,
    lyap_block_matmul_avx512;
extern const struct lyap_vector_kernels lyap_vector_baseline, lyap_vector_avx2, lyap_vector_avx512;
extern const struct lyap_lane_kernels lyap_lane_kernels_baseline, lyap_lane_kernels_avx2,
    lyap_lane_kernels_avx512;

#endif
