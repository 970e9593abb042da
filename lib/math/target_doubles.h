/* Vectors of doubles, as wide as the target's. */
#ifndef LYAP_MATH_TARGET_DOUBLES_H
#define LYAP_MATH_TARGET_DOUBLES_H

#include "math/target.h"

#define DOUBLES (BYTES / sizeof(double))

typedef double doubles __attribute__((vector_size(BYTES), aligned(sizeof(double)), may_alias));
typedef int64_t mask __attribute__((vector_size(BYTES)));
typedef uint64_t words __attribute__((vector_size(BYTES)));

INLINE doubles load(const double *from)
{
    return *(const doubles *)from;
}

/* GCC would convert half a vector at a time. */
INLINE doubles load_widened(const float *from)
{
#if defined(__AVX512F__)
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return (doubles){from[0], from[1]};
#endif
}

INLINE void store(double *to, doubles value)
{
    *(doubles *)to = value;
}

INLINE doubles choose(mask condition, doubles yes, doubles no)
{
    return (doubles)((condition & (mask)yes) | (~condition & (mask)no));
}

#endif
