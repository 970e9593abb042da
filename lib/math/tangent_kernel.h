/* The chain rule on blocks of directional derivatives, compiled for each vector target. */
#ifndef LYAP_MATH_TANGENT_KERNEL_H
#define LYAP_MATH_TANGENT_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#define LYAP_TANGENT_LANES 8

/* weight registers[partial] (the block that starts at tangents[block]) */
struct lyap_tangent {
    double weight;
    uint32_t partial, block;
};

/* The block at `result` becomes the block at `addend` plus both terms. It may be any of theirs. */
struct lyap_tangent_step {
    struct lyap_tangent term[2];
    uint32_t addend, result;
};

typedef void lyap_tangent_kernel(size_t count, const struct lyap_tangent_step *step,
                                 const double *registers, double *tangents);
/* Real-time safe. The others are what it chooses from. */
lyap_tangent_kernel lyap_run_tangents;
lyap_tangent_kernel lyap_run_tangents_baseline, lyap_run_tangents_avx2, lyap_run_tangents_avx512;

#endif
