#include "filter/coarse_step.h"

#include "base/number.h"
#include "math/kernels.h"

#include <stdlib.h>
#include <string.h>

/* A rollout has as many steps as hold this many entries of the Jacobian, within these ends. */
#define AFFORDED 20000.0
#define LEAST_STEPS 24
#define MOST_STEPS 256

void lyap_coarse_step_open(struct lyap_coarse_step *step, const struct lyap_kalman *kalman,
                           size_t periods)
{
    size_t n = kalman->plant->states, rates = kalman->size - kalman->first_rate;
    double seconds = (double)periods * kalman->period;
    size_t entries = n * (n + kalman->plant->inputs) * lyap_stepper_substeps(kalman->stepper);
    *step = (struct lyap_coarse_step){
        .kalman = kalman,
        .stepper = lyap_stepper_new_coarse(kalman->stepper, seconds),
        .periods = periods,
        .seconds = seconds,
        .most_steps = (size_t)lyap_clamp(AFFORDED / (double)entries, LEAST_STEPS, MOST_STEPS),
        .forced = lyap_doubles((rates + 1) * n)};
    double *carried = step->forced + rates * n;
    for (size_t at = 0; at < rates * n; at += n)
        for (size_t k = 0; k < periods; k++) {
            lyap_matvec(n, n, kalman->step, step->forced + at, carried);
            lyap_axpy(n, 1, kalman->forced + at, carried);
            memcpy(step->forced + at, carried, n * sizeof *carried);
        }
}

void lyap_coarse_step_close(struct lyap_coarse_step *step)
{
    lyap_stepper_free(step->stepper);
    free(step->forced);
    *step = (struct lyap_coarse_step){0};
}

void lyap_coarse_step_advance(const struct lyap_coarse_step *step, double *plant_work,
                              const double *mean, const double *point, double *next)
{
    const struct lyap_kalman *kalman = step->kalman;
    lyap_stepper_advance(step->stepper, plant_work, point, next);
    if (mean && kalman->size > kalman->first_rate)
        lyap_matvec_transposed_add(kalman->size - kalman->first_rate, kalman->plant->states,
                                   step->forced, mean + kalman->first_rate, next);
}
