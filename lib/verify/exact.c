#include "verify/exact.h"

#include "base/memory.h"
#include "base/number.h"
#include "math/kernels.h"
#include "probe/closed_loop.h"
#include "probe/compiled.h"

#include <complex.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

#define FREQUENCIES 200
#define DECADES 5 /* below the Nyquist frequency */
#define POWER_STEPS 10
#define DIFFERENCE_STEP 1e-6
#define LONGEST_REACH 2

struct lyap_exact {
    struct lyap_sampler *sampler;
    size_t states, inputs;
    struct lyap_closed_loop *whole, *single;
    double *identity, *square, *turn, *vector[4], *b, *gain;
    double complex *band, *response;
    lapack_int *pivot;
    struct lyap_pool *pool;
};

struct lyap_exact *lyap_exact_new(struct lyap_sampler *sampler)
{
    size_t n = sampler->controller->plant->states, m = sampler->controller->plant->inputs;
    struct lyap_exact *exact = lyap_alloc(1, sizeof *exact);
    *exact = (struct lyap_exact){sampler, n, m, lyap_closed_loop_new(sampler->controller, n),
                                 .single = lyap_closed_loop_new(sampler->controller, 1)};
    double **matrices[] = {&exact->identity, &exact->square, &exact->turn, &exact->b, &exact->gain};
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(&exact->pool, n * (n + m));
    for (size_t k = 0; k < LYAP_COUNT(exact->vector); k++)
        exact->vector[k] = lyap_pool_doubles(&exact->pool, n + LYAP_MAX_CONTEXTS);
    exact->band = lyap_pool_alloc(&exact->pool, n * (n + 2), sizeof *exact->band);
    exact->response = lyap_pool_alloc(&exact->pool, n * m, sizeof *exact->response);
    exact->pivot = lyap_pool_alloc(&exact->pool, n, sizeof *exact->pivot);
    for (size_t i = 0; i < n; i++)
        exact->identity[i * n + i] = 1;
    return exact;
}

void lyap_exact_free(struct lyap_exact *exact)
{
    lyap_closed_loop_free(exact->whole);
    lyap_closed_loop_free(exact->single);
    lyap_pool_free(exact->pool);
    free(exact);
}

static const double *pull_back(const struct lyap_exact *exact, struct lyap_closed_loop *world,
                               const double *z, const double *directions)
{
    double budget = INFINITY;
    lyap_closed_loop_begin(world, exact->sampler->equilibrium, z, directions);
    return lyap_closed_loop_advance(world, &budget);
}

static double spectral_radius(struct lyap_exact *exact, const double *matrix)
{
    int n = (int)exact->states;
    double *real = exact->vector[0], *imaginary = exact->vector[1], radius = 0;
    memcpy(exact->turn, matrix, exact->states * exact->states * sizeof *matrix);
    if (LAPACKE_dgeev(LAPACK_COL_MAJOR, 'N', 'N', n, exact->turn, n, real, imaginary, NULL, 1, NULL,
                      1))
        return INFINITY;
    for (int i = 0; i < n; i++)
        radius = fmax(radius, hypot(real[i], imaginary[i]));
    return radius;
}

double lyap_exact_spectral_radius(struct lyap_exact *exact)
{
    return spectral_radius(exact,
                           pull_back(exact, exact->whole, exact->sampler->z, exact->identity));
}

/* Column by column: one tick's A + B K in `square`, and B. The gain K has a row for each input. */
static void linearise(struct lyap_exact *exact)
{
    struct lyap_sampler *sampler = exact->sampler;
    const struct lyap_controller *controller = sampler->controller;
    size_t n = exact->states, m = exact->inputs;
    lyap_sampler_rescale(sampler, lyap_probe_noise_floor(controller));
    pull_back(exact, exact->single, sampler->z, exact->identity);
    memcpy(exact->gain, lyap_closed_loop_gain(exact->single), m * n * sizeof(double));
    lyap_plant_linearise(controller->plant, sampler->plant_work, sampler->point);
    for (size_t k = 0; k < m; k++)
        lyap_stepper_column(controller->stepper, sampler->plant_work,
                            n + controller->plant->contexts + k, exact->b + k * n);
    for (size_t j = 0; j < n; j++) {
        lyap_stepper_column(controller->stepper, sampler->plant_work, j, exact->square + j * n);
        for (size_t k = 0; k < m; k++)
            lyap_axpy(n, exact->gain[k * n + j], exact->b + k * n, exact->square + j * n);
    }
}

/* The greatest singular value of I + K (z I - A - B K)^-1 B, with A + B K in Hessenberg form. */
static double sensitivity(struct lyap_exact *exact, double complex z)
{
    int n = (int)exact->states, m = (int)exact->inputs;
    double complex s[LYAP_MAX_INPUTS * LYAP_MAX_INPUTS];
    double values[LYAP_MAX_INPUTS], spare[LYAP_MAX_INPUTS];
    for (int j = 0; j < n; j++)
        for (int i = 0; i <= j + 1 && i < n; i++)
            exact->band[j * (n + 2) + n + i - j] = (i == j ? z : 0) - exact->square[j * n + i];
    for (int at = 0; at < n * m; at++)
        exact->response[at] = exact->b[at];
    if (LAPACKE_zgbsv_work(LAPACK_COL_MAJOR, n, 1, n - 1, m, exact->band, n + 2, exact->pivot,
                           exact->response, n))
        return INFINITY;
    for (int k = 0; k < m; k++) {
        for (int j = 0; j < m; j++) {
            s[k * m + j] = j == k;
            for (int i = 0; i < n; i++)
                s[k * m + j] += exact->gain[j * n + i] * exact->response[k * n + i];
        }
    }
    return LAPACKE_zgesvd(LAPACK_COL_MAJOR, 'N', 'N', m, m, s, m, values, NULL, 1, NULL, 1, spare)
               ? INFINITY
               : values[0];
}

double lyap_exact_sensitivity_peak(struct lyap_exact *exact)
{
    int n = (int)exact->states, m = (int)exact->inputs;
    double *reflectors = exact->vector[0], peak = 0;
    linearise(exact);
    if (!(spectral_radius(exact, exact->square) < 1))
        return INFINITY;
    LAPACKE_dgehrd(LAPACK_COL_MAJOR, n, 1, n, exact->square, n, reflectors);
    LAPACKE_dormhr(LAPACK_COL_MAJOR, 'L', 'T', n, m, 1, n, exact->square, n, reflectors, exact->b,
                   n);
    LAPACKE_dormhr(LAPACK_COL_MAJOR, 'L', 'T', n, m, 1, n, exact->square, n, reflectors,
                   exact->gain, n);
    for (int k = 0; k < FREQUENCIES; k++)
        peak = fmax(
            peak, sensitivity(exact, cexp(I * M_PI * pow(10, -(double)DECADES * k / FREQUENCIES))));
    return peak;
}

double lyap_exact_hessian_norm(struct lyap_exact *exact, struct lyap_random *random)
{
    size_t n = exact->states;
    double *output = exact->vector[0], *direction = exact->vector[1], *here = exact->vector[2],
           *z = exact->vector[3];
    for (size_t i = 0; i < n; i++) {
        output[i] = lyap_random_normal(random);
        direction[i] = lyap_random_normal(random);
    }
    memcpy(here, pull_back(exact, exact->single, exact->sampler->z, output), n * sizeof *here);
    double length = sqrt(lyap_dot(n, direction, direction));
    for (int step = 0; step < POWER_STEPS && length > 0; step++) {
        memcpy(z, exact->sampler->z, n * sizeof *z);
        lyap_axpy(n, DIFFERENCE_STEP / length, direction, z);
        const double *there = pull_back(exact, exact->single, z, output);
        for (size_t i = 0; i < n; i++)
            direction[i] = (there[i] - here[i]) / DIFFERENCE_STEP;
        length = sqrt(lyap_dot(n, direction, direction));
    }
    return length;
}

void lyap_exact_advance(struct lyap_exact *exact)
{
    struct lyap_sampler *sampler = exact->sampler;
    for (unsigned tick = 0; tick < sampler->controller->slow_ticks; tick++) {
        lyap_sampler_run_policy(sampler, NULL);
        lyap_stepper_advance(sampler->controller->stepper, sampler->plant_work, sampler->point,
                             sampler->point);
        lyap_sampler_set_states(sampler, sampler->point);
    }
}

double lyap_exact_reach_time(struct lyap_exact *exact)
{
    const struct lyap_controller *controller = exact->sampler->controller;
    double goal = lyap_probe_noise_floor(controller), share = 0;
    double allowed = 2 * log(exact->sampler->error / goal) / controller->config->alpha;
    for (unsigned periods = 1; !(exact->sampler->error <= goal) && share < LONGEST_REACH;
         periods++) {
        lyap_exact_advance(exact);
        share = periods * controller->period * controller->slow_ticks / allowed;
    }
    return lyap_min(share, LONGEST_REACH);
}
