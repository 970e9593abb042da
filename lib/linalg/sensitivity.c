#include "linalg/sensitivity.h"

#include "base/memory.h"
#include "linalg/dense.h"

#include <complex.h>
#include <lapacke.h>
#include <lyap/step.h>
#include <math.h>

#define FREQUENCIES 200
#define DECADES 5 /* below the Nyquist frequency */

/* With A + B K in Hessenberg form, each frequency takes only a banded solve. */
struct hessenberg_loop {
    int states, inputs;
    const double *closed, *b, *gain;
    double complex *band, *response;
    lapack_int *pivot;
};

static double sensitivity_at(const struct hessenberg_loop *loop, double complex z)
{
    int n = loop->states, m = loop->inputs;
    double complex s[LYAP_MAX_INPUTS * LYAP_MAX_INPUTS];
    double values[LYAP_MAX_INPUTS], spare[LYAP_MAX_INPUTS];
    for (int j = 0; j < n; j++)
        for (int i = 0; i <= j + 1 && i < n; i++)
            loop->band[j * (n + 2) + n + i - j] = (i == j ? z : 0) - loop->closed[j * n + i];
    for (int at = 0; at < n * m; at++)
        loop->response[at] = loop->b[at];
    if (LAPACKE_zgbsv_work(LAPACK_COL_MAJOR, n, 1, n - 1, m, loop->band, n + 2, loop->pivot,
                           loop->response, n))
        return INFINITY;
    for (int k = 0; k < m; k++) {
        for (int j = 0; j < m; j++) {
            s[k * m + j] = j == k;
            for (int i = 0; i < n; i++)
                s[k * m + j] += loop->gain[j * n + i] * loop->response[k * n + i];
        }
    }
    if (LAPACKE_zgesvd(LAPACK_COL_MAJOR, 'N', 'N', m, m, s, m, values, NULL, 1, NULL, 1, spare))
        return INFINITY;
    return values[0];
}

double lyap_sensitivity_peak(size_t states, size_t inputs, double *closed, double *b, double *gain)
{
    if (!(lyap_dense_spectral_radius(states, closed) < 1))
        return INFINITY;
    int n = (int)states, m = (int)inputs;
    struct lyap_pool *pool = NULL;
    struct hessenberg_loop loop = {n, m, closed, b, .gain = gain};
    loop.band = lyap_pool_alloc(&pool, states * (states + 2), sizeof *loop.band);
    loop.response = lyap_pool_alloc(&pool, states * inputs, sizeof *loop.response);
    loop.pivot = lyap_pool_alloc(&pool, states, sizeof *loop.pivot);
    double *reflectors = lyap_pool_doubles(&pool, states), peak = 0;
    LAPACKE_dgehrd(LAPACK_COL_MAJOR, n, 1, n, closed, n, reflectors);
    LAPACKE_dormhr(LAPACK_COL_MAJOR, 'L', 'T', n, m, 1, n, closed, n, reflectors, b, n);
    LAPACKE_dormhr(LAPACK_COL_MAJOR, 'L', 'T', n, m, 1, n, closed, n, reflectors, gain, n);
    for (int k = 0; k < FREQUENCIES; k++) {
        double angle = M_PI * pow(10, -(double)DECADES * k / FREQUENCIES);
        peak = fmax(peak, sensitivity_at(&loop, cexp(I * angle)));
    }
    lyap_pool_free(pool);
    return peak;
}
