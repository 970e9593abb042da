/*
 * With e the estimate's error, true decay = decay + s . e + e' bend e to second order. At k sigmas
 * that difference is at worst k times the sigma of s . e, plus k^2 times the greatest eigenvalue of
 * (bend covariance), plus the other eigenvalues. The margin adds bounds on what is not random: the
 * snapshot's and the sample's age, declared disturbances, motion that the model has missed, and
 * jumps in the rates.
 *
 * The sensitivity is one array, all of it affine in the command: s for each variable of a point,
 * then d decay / d context through V alone.
 */
#include "guard/margin.h"

#include "base/number.h"
#include "guard/mismatch.h"
#include "math/kernels.h"

#include <string.h>

/* Where s is zero, errors of both signs do harm: that adds about this to k^2. */
#define BOTH_SIDES 1.2
/* Covers the curvature that first-order terms in the context leave out. */
#define CONTEXT_SAFETY 1.5
/* Covers rounding and the integrator's error, as a share of tolerance + alpha V. */
#define FLOOR 1e-4
/* V's own error has this many sigmas in the check against the envelope. */
#define SIZE_SIGMAS 5.0

static size_t sensitivity_size(const struct lyap_tick *tick)
{
    return tick->estimator.filter->size + tick->controller->plant->contexts;
}

static void find_sensitivity(struct lyap_tick *tick, const double *point, const double *rates,
                             double *s)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_plant *plant = controller->plant;
    size_t states = plant->states;
    double alpha = controller->config->alpha;
    double *through_z = tick->scratch[0], *through_view = s + tick->estimator.filter->size;

    lyap_plant_linearise(plant, tick->plant_work, point);
    lyap_plant_adjoint(plant, tick->plant_work, tick->gradient, s);
    lyap_certificate_curvature(controller->model, tick->view, tick->model_work, rates, through_z);
    lyap_axpy(states, alpha, tick->gradient, through_z);
    lyap_axpy(states, 1, through_z, s);
    for (size_t j = 0; j < plant->contexts; j++) {
        through_view[j] =
            lyap_dot(states, tick->gradient_slopes + j * states, rates) + alpha * tick->slope_c[j];
        s[states + j] +=
            through_view[j] - lyap_dot(states, through_z, lyap_goal_slope(tick->goal, plant, j));
    }
}

/* The traces of (matrix covariance) and of its square, over the core states. */
static struct lyap_moments traces(const struct lyap_tick *tick, size_t offset)
{
    const struct lyap_filter *filter = tick->estimator.filter;
    const double *matrix = tick->snapshot->memory + offset;
    const double *covariance = tick->estimator.predicted.covariance;
    size_t core = filter->core_states;
    double *product = tick->scratch[0];
    struct lyap_moments trace = {0, 0};
    for (size_t r = 0; r < core; r++)
        lyap_matvec(core, core, matrix, covariance + r * filter->core_size, product + r * core);
    for (size_t r = 0; r < core; r++) {
        trace.mean += product[r * (core + 1)];
        for (size_t c = 0; c < core; c++)
            trace.variance += product[r * core + c] * product[c * core + r];
    }
    return trace;
}

static double unmodelled(struct lyap_tick *tick)
{
    size_t states = tick->controller->plant->states;
    const double *disturbance = tick->controller->guard->disturbance;
    double *missed = tick->scratch[0];
    double seen = 0, declared = 0;
    lyap_mismatch_rates(&tick->estimator, missed);
    for (size_t i = 0; i < states; i++)
        seen += fabs(tick->gradient[i] * missed[i]);
    for (size_t i = 0; disturbance && i < states; i++)
        declared += fabs(tick->gradient[i]) * disturbance[i];
    return lyap_max(seen, declared);
}

/* An estimate near a jump, such as dry friction has at rest, may be on its wrong side. */
static double jump(struct lyap_tick *tick)
{
    const struct lyap_controller *controller = tick->controller;
    double *reach = tick->scratch[0];
    if (!controller->plant->has_jumps)
        return 0;
    for (size_t v = 0; v < tick->estimator.filter->size; v++)
        reach[v] = controller->guard->sigmas * sqrt(lyap_estimator_variance(&tick->estimator, v));
    return lyap_plant_jump(controller->plant, tick->plant_work, tick->point, reach, tick->gradient);
}

struct lyap_margin lyap_margin_open(struct lyap_tick *tick, const double *u)
{
    const struct lyap_controller *controller = tick->controller;
    struct lyap_margin margin = {.tick = tick};
    memcpy(margin.origin, u, controller->plant->inputs * sizeof *u);
    struct lyap_moments bend = traces(tick, controller->guard->snapshot.bend);
    double greatest = sqrt(lyap_max(bend.variance, 0));
    margin.curved = lyap_square(BOTH_SIDES * greatest);
    margin.fixed = lyap_max(bend.mean, 0) +
                   lyap_max(lyap_square(controller->guard->sigmas) - 1, 0) * greatest +
                   unmodelled(tick) +
                   FLOOR * (controller->tolerance + controller->config->alpha * tick->V);
    find_sensitivity(tick, tick->point, tick->rates, tick->sensitivity);
    margin.fixed += jump(tick);
    return margin;
}

void lyap_margin_slope(struct lyap_margin *margin)
{
    struct lyap_tick *tick = margin->tick;
    const struct lyap_plant *plant = tick->controller->plant;
    const double *half_range = tick->controller->guard->limits.half_range;
    size_t size = sensitivity_size(tick), first_input = plant->states + plant->contexts;
    double *point = tick->scratch[1], *rates = tick->scratch[2];
    for (size_t j = 0; j < plant->inputs; j++) {
        double *slope = tick->sensitivity + (1 + j) * size;
        memcpy(point, tick->estimator.predicted.mean, tick->estimator.filter->size * sizeof *point);
        lyap_axpy(plant->inputs, 1, margin->origin, point + first_input);
        point[first_input + j] += half_range[j];
        lyap_plant_rates(plant, tick->plant_work, point, rates);
        find_sensitivity(tick, point, rates, slope);
        for (size_t k = 0; k < size; k++)
            slope[k] = (slope[k] - tick->sensitivity[k]) / half_range[j];
    }
    margin->sloped = true;
}

static double variance_along(const struct lyap_estimator *estimator, const double *s)
{
    const struct lyap_filter *filter = estimator->filter;
#pragma omp simd
    for (size_t v = 0; v < filter->size; v++)
        estimator->column[v] = s[v] * (estimator->variance[v] + filter->grain[v]);
    double variance = lyap_dot(filter->size, estimator->column, s);
    for (size_t c = 0; c < filter->core_size; c++)
        estimator->column[c] = s[filter->core[c]];
    lyap_matvec(filter->core_size, filter->core_size, estimator->predicted.covariance,
                estimator->column, estimator->gradient);
    return variance +
           lyap_max(lyap_dot(filter->core_size, estimator->column, estimator->gradient), 0);
}

double lyap_margin_at(const struct lyap_margin *margin, const double *u)
{
    const struct lyap_tick *tick = margin->tick;
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_estimator *estimator = &tick->estimator;
    size_t size = sensitivity_size(tick);
    double *s = tick->scratch[0];
    memcpy(s, tick->sensitivity, size * sizeof *s);
    for (size_t j = 0; margin->sloped && j < plant->inputs; j++)
        lyap_axpy(size, u[j] - margin->origin[j], tick->sensitivity + (1 + j) * size, s);

    double aged = 0;
    for (size_t j = 0; j < plant->contexts; j++) {
        size_t v = plant->states + j;
        double behind = estimator->predicted.mean[v] - tick->snapshot->context[j];
        aged += fabs(s[estimator->filter->size + j] * behind) +
                fabs(s[v]) * lyap_estimator_reach(estimator, j);
    }
    double linear = lyap_square(tick->controller->guard->sigmas) * variance_along(estimator, s);
    return margin->fixed + CONTEXT_SAFETY * aged + sqrt(linear + margin->curved);
}

const double *lyap_margin_decay_slope(const struct lyap_margin *margin)
{
    const struct lyap_plant *plant = margin->tick->controller->plant;
    return margin->tick->sensitivity + plant->states + plant->contexts;
}

double lyap_margin_of_size(const struct lyap_tick *tick)
{
    const struct lyap_guard *guard = tick->controller->guard;
    double core = lyap_max(traces(tick, guard->snapshot.energy).mean, 0);
    double tail =
        lyap_dot(tick->controller->plant->states, guard->weight, tick->estimator.variance);
    return SIZE_SIGMAS * sqrt(core + tail);
}
