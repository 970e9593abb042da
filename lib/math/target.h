/* For sources that are compiled once for each target, whose flags set the width of a vector. */
#ifndef LYAP_MATH_TARGET_H
#define LYAP_MATH_TARGET_H

#include <stdint.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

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

/* Within [-edge, edge]. NaN stays NaN, as x86 returns the second operand of a failed comparison. */
INLINE floats clamp_floats(floats x, float edge)
{
    const floats high = (floats){0} + edge;
#if defined(__AVX512F__)
    return _mm512_min_ps(high, _mm512_max_ps(-high, x));
#elif defined(__AVX2__)
    return _mm256_min_ps(high, _mm256_max_ps(-high, x));
#elif defined(__x86_64__)
    return _mm_min_ps(high, _mm_max_ps(-high, x));
#else
    float_mask sign = (float_mask)x & INT32_MIN, beyond = (floats)((float_mask)x ^ sign) > high;
    return (floats)((beyond & (sign | (float_mask)high)) | (~beyond & (float_mask)x));
#endif
}

/* A minimax rational function on [-8, 8]. */
INLINE floats tanh_floats(floats x)
{
    x = clamp_floats(x, 8);
    floats s = x * x;
    floats top = 0.134468008F + s * (0.00357431985F + s * (2.19392314e-5F + s * 1.52926105e-8F));
    floats under = 0.467801301F + s * (0.0261748287F + s * (3.41572926e-4F + s * 8.54775525e-7F));
    return x * (1 + s * top) / (1 + s * under);
}

#endif
