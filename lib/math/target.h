/* For sources that are compiled once for each target, whose flags set the width of a vector. */
#ifndef LYAP_MATH_TARGET_H
#define LYAP_MATH_TARGET_H

#include <stdint.h>

#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX2__)
#define BYTES 32
#else
#define BYTES 16
#endif

#if defined(LYAP_TARGET_AVX512)
#define FOR_TARGET(name) name##_avx512
#elif defined(LYAP_TARGET_AVX2)
#define FOR_TARGET(name) name##_avx2
#else
#define FOR_TARGET(name) name##_baseline
#endif

#define FLOATS (BYTES / sizeof(float))

/* Called with constant counts, so that loops unroll and arrays of vectors become registers. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)

typedef float floats __attribute__((vector_size(BYTES), aligned(sizeof(float)), may_alias));
typedef int32_t float_mask __attribute__((vector_size(BYTES)));

/* A minimax rational function on [-8, 8]. NaN fails the comparison, and so stays NaN. */
INLINE floats tanh_floats(floats x)
{
    const floats edge = (floats){0} + 8;
    float_mask sign = (float_mask)x & INT32_MIN, beyond = (floats)((float_mask)x ^ sign) > edge;
    x = (floats)((beyond & (sign | (float_mask)edge)) | (~beyond & (float_mask)x));
    floats s = x * x;
    floats top = 0.134468008F + s * (0.00357431985F + s * (2.19392314e-5F + s * 1.52926105e-8F));
    floats under = 0.467801301F + s * (0.0261748287F + s * (3.41572926e-4F + s * 8.54775525e-7F));
    return x * (1 + s * top) / (1 + s * under);
}

#endif
