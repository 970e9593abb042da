#include "verify/exact.h"

#include "base/number.h"
#include "linalg/dense.h"
#include "linalg/sensitivity.h"
#include "math/kernels.h"
#include "probe/closed_loop.h"
#include "probe/compiled.h"

#include <stdlib.h>
#include <string.h>

#define POWER_STEPS 10
#define DIFFERENCE_STEP 1e-6
#define LONGEST_REACH 2

struct lyap_exact {
    struct lyap_sampler *sampler;
    size_t states, inputs;
    struct lyap_closed_loop *whole, *single;
    double *identity;
};

struct lyap_exact *lyap_exact_new(struct lyap_pool **pool, struct lyap_sampler *sampler)
{
    size_t n = sampler->controller->plant->states, m = sampler->controller->plant->inputs;
    struct lyap_exact *exact = lyap_pool_alloc(pool, 1, sizeof *exact);
    *exact = (struct lyap_exact){sampler, n, m, lyap_closed_loop_new(pool, sampler->controller, n),
                                 .single = lyap_closed_loop_new(pool, sampler->controller, 1)};
    exact->identity = lyap_pool_adopt(pool, lyap_dense_identity(n));
    return exact;
}

static const double *pull_back(const struct lyap_exact *exact, struct lyap_closed_loop *loop,
                               const double *z, const double *directions)
{
    double budget = INFINITY;
    lyap_closed_loop_begin(loop, exact->sampler->equilibrium, z, directions);
    return lyap_closed_loop_advance(loop, &budget);
}

double lyap_exact_spectral_radius(struct lyap_exact *exact)
{
    return lyap_dense_spectral_radius(
        exact->states, pull_back(exact, exact->whole, exact->sampler->z, exact->identity));
}

/* One tick's A + B K and B are built column by column. The gain K has a row for each input. */
double lyap_exact_sensitivity_peak(struct lyap_exact *exact)
{
    struct lyap_sampler *sampler = exact->sampler;
    const struct lyap_controller *controller = sampler->controller;
    size_t n = exact->states, m = exact->inputs;
    lyap_sampler_rescale(sampler, lyap_probe_noise_floor(controller));
    pull_back(exact, exact->single, sampler->z, exact->identity);
    double *gain = lyap_dense_copy(m * n, lyap_closed_loop_gain(exact->single));
    double *closed = lyap_doubles(n * n), *b = lyap_doubles(m * n);
    lyap_plant_linearise(controller->plant, sampler->plant_work, sampler->point);
    for (size_t k = 0; k < m; k++)
        lyap_stepper_column(controller->stepper, sampler->plant_work,
                            lyap_plant_order(controller->plant) + k, b + k * n);
    for (size_t j = 0; j < n; j++) {
        lyap_stepper_column(controller->stepper, sampler->plant_work, j, closed + j * n);
        for (size_t k = 0; k < m; k++)
            lyap_axpy(n, gain[k * n + j], b + k * n, closed + j * n);
    }
    double peak = lyap_sensitivity_peak(n, m, closed, b, gain);
    free(gain), free(closed), free(b);
    return peak;
}

double lyap_exact_hessian_norm(struct lyap_exact *exact, struct lyap_random *random)
{
    size_t n = exact->states;
    double output[LYAP_MAX_STATES], direction[LYAP_MAX_STATES], here[LYAP_MAX_STATES],
        z[LYAP_MAX_STATES];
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
