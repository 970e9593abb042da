#include "math/kernels.h"

#include "math/vector.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

static const struct lyap_vector_kernels *active = &lyap_vector_baseline;
static const char *active_name = "baseline";

static bool activate(const struct lyap_vector_kernels *kernels, const char *name)
{
    active = kernels;
    active_name = name;
    return true;
}

bool lyap_vector_select(const char *name)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!strcmp(name, "avx512") && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return activate(&lyap_vector_avx512, "avx512");
    if (!strcmp(name, "avx2") && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return activate(&lyap_vector_avx2, "avx2");
#endif
    return !strcmp(name, "baseline") && activate(&lyap_vector_baseline, "baseline");
}

__attribute__((constructor)) static void choose_target(void)
{
    const char *wanted = getenv("LYAP_VECTOR");
    if (!(wanted && lyap_vector_select(wanted)) && !lyap_vector_select("avx512"))
        lyap_vector_select("avx2");
}

const char *lyap_vector_target(void)
{
    return active_name;
}

void lyap_flush_subnormals(void)
{
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#elif defined(__aarch64__)
    const uint64_t flush_to_zero = UINT64_C(1) << 24;
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | flush_to_zero));
#endif
}

void lyap_block_matmul(const struct lyap_block_matmul *product)
{
    active->block_matmul(product);
}

double lyap_dot(size_t count, const double *a, const double *b)
{
    return active->dot(count, a, b);
}

void lyap_axpy(size_t count, double factor, const double *x, double *y)
{
    active->axpy(count, factor, x, y);
}

void lyap_matvec(size_t rows, size_t columns, const double *a, const double *x, double *y)
{
    active->matvec(rows, columns, a, x, y);
}

void lyap_matvec_transposed_add(size_t rows, size_t columns, const double *a, const double *x,
                                double *y)
{
    active->matvec_transposed_add(rows, columns, a, x, y);
}

void lyap_sparse_transposed_add(size_t rows, size_t columns, const double *a, const double *x,
                                double *y)
{
    for (size_t first = 0, end = 0; first < rows; first = ++end) {
        while (end < rows && x[end] != 0)
            end++;
        if (end > first)
            active->matvec_transposed_add(end - first, columns, a + first * columns, x + first, y);
    }
}

size_t lyap_strips_size(size_t rows, size_t columns, const double *a)
{
    for (size_t k = 0; k < rows * columns; k++)
        if (fabs(a[k]) > FLT_MAX || (float)a[k] != a[k])
            return 0;
    return (columns + LYAP_STRIP - 1) / LYAP_STRIP * rows * LYAP_STRIP + LYAP_STRIPS_AHEAD;
}

void lyap_strips_pack(size_t rows, size_t columns, const double *a, float *strips)
{
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            strips[(j / LYAP_STRIP * rows + i) * LYAP_STRIP + j % LYAP_STRIP] =
                (float)a[i * columns + j];
}

void lyap_strips_product(size_t rows, size_t columns, const float *strips, const double *x,
                         double *y)
{
    active->strips_product(rows, columns, strips, x, y);
}

void lyap_symmetric_add(size_t size, const double *tiles, const double *x, double *y)
{
    active->symmetric_add(size, tiles, x, y);
}

void lyap_rectify(enum lyap_rectifier rectifier, size_t count, const double *x, double *value,
                  double *derivative, double *second_derivative)
{
    active->rectify(rectifier, count, x, value, derivative, second_derivative);
}

void lyap_layer_apply(const struct lyap_layer *layer, float *out)
{
    active->layer_apply(layer, out);
}

void lyap_run_tangents(size_t count, const struct lyap_tangent_step *step, const double *registers,
                       double *tangents)
{
    active->run_tangents(count, step, registers, tangents);
}

const struct lyap_lane_kernels *lyap_lane_kernels(void)
{
    return active->lanes;
}
