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
#include "filter/margin.h"

#include "base/number.h"
#include "estimator/model_check.h"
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

static size_t sensitivity_size(const struct lyap_tick_work *tick)
{
    return tick->estimator.filter->size + tick->controller->plant->contexts;
}

/* Adds what comes of V's own slopes moving, in decay = grad V . rates + alpha V. */
static void add_certificate_part(struct lyap_tick_work *tick, const double *rates, double alpha,
                                 double *s)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_plant *plant = controller->plant;
    size_t states = plant->states;
    double *through_z = tick->scratch[0], *through_view = s + tick->estimator.filter->size;

    lyap_clf_hessian_product(controller->model, tick->view, tick->model_work, rates, through_z);
    lyap_axpy(states, alpha, tick->gradient, through_z);
    lyap_axpy(states, 1, through_z, s);
    for (size_t j = 0; j < plant->contexts; j++) {
        through_view[j] =
            lyap_dot(states, tick->gradient_slopes + j * states, rates) + alpha * tick->slope_c[j];
        s[states + j] += through_view[j] -
                         lyap_dot(states, through_z, lyap_reference_jacobian(tick->goal, plant, j));
    }
}

/* The traces of (matrix covariance) and of its square, over the core states. */
static struct lyap_moments traces(const struct lyap_tick_work *tick, size_t offset)
{
    const struct lyap_kalman *filter = tick->estimator.filter;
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

static double unmodelled(struct lyap_tick_work *tick)
{
    size_t states = tick->controller->plant->states;
    const double *disturbance = tick->controller->guard->disturbance;
    double *missed = tick->scratch[0];
    double seen = 0, declared = 0;
    lyap_model_check_rates(&tick->estimator, missed);
    for (size_t i = 0; i < states; i++)
        seen += fabs(tick->gradient[i] * missed[i]);
    for (size_t i = 0; disturbance && i < states; i++)
        declared += fabs(tick->gradient[i]) * disturbance[i];
    return lyap_max(seen, declared);
}

/* An estimate near a jump, such as dry friction has at rest, may be on its wrong side. */
static double jump(struct lyap_tick_work *tick)
{
    const struct lyap_controller *controller = tick->controller;
    double *reach = tick->scratch[0];
    if (!controller->plant->has_jumps)
        return 0;
    for (size_t v = 0; v < tick->estimator.filter->size; v++)
        reach[v] = controller->guard->sigmas * sqrt(lyap_estimator_variance(&tick->estimator, v));
    return lyap_plant_jump(controller->plant, tick->plant_work, tick->point, reach, tick->gradient);
}

struct lyap_margin lyap_margin_open(struct lyap_tick_work *tick, const double *u)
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
    lyap_plant_linearise(controller->plant, tick->plant_work, tick->point);
    lyap_plant_adjoint(controller->plant, tick->plant_work, tick->gradient, tick->sensitivity);
    add_certificate_part(tick, tick->rates, controller->config->alpha, tick->sensitivity);
    margin.fixed += jump(tick);
    return margin;
}

/* Linearises with one input so far from the origin, and finds the terms' part of s there. */
static void find_terms_part(const struct lyap_margin *margin, size_t input, double change,
                            double *s)
{
    struct lyap_tick_work *tick = margin->tick;
    const struct lyap_plant *plant = tick->controller->plant;
    double *point = tick->scratch[1], *u = LYAP_INPUTS(plant, point);
    memcpy(point, tick->estimator.predicted.mean, tick->estimator.filter->size * sizeof *point);
    lyap_axpy(plant->inputs, 1, margin->origin, u);
    u[input] += change;
    lyap_plant_linearise(plant, tick->plant_work, point);
    lyap_plant_terms_adjoint(plant, tick->plant_work, tick->gradient, s);
}

/* The plant's linear part gives the same s under any command, so its matrix is not read. */
void lyap_margin_slope(struct lyap_margin *margin)
{
    struct lyap_tick_work *tick = margin->tick;
    const struct lyap_plant *plant = tick->controller->plant;
    const double *half_range = tick->controller->guard->limits.half_range;
    double *column = tick->scratch[1], *at_origin = tick->scratch[2];
    find_terms_part(margin, 0, 0, at_origin);
    for (size_t j = 0; j < plant->inputs; j++) {
        double *slope = tick->sensitivity + (1 + j) * sensitivity_size(tick);
        find_terms_part(margin, j, half_range[j], slope);
        for (size_t v = 0; v < tick->estimator.filter->size; v++)
            slope[v] = (slope[v] - at_origin[v]) / half_range[j];
        lyap_plant_column(plant, tick->plant_work, lyap_plant_order(plant) + j, column);
        add_certificate_part(tick, column, 0, slope);
    }
    margin->sloped = true;
}

static double variance_along(const struct lyap_estimator *estimator, const double *s)
{
    const struct lyap_kalman *filter = estimator->filter;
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
    const struct lyap_tick_work *tick = margin->tick;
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
    return margin->tick->sensitivity + lyap_plant_order(plant);
}

double lyap_margin_of_size(const struct lyap_tick_work *tick)
{
    const struct lyap_guard *guard = tick->controller->guard;
    double core = lyap_max(traces(tick, guard->snapshot.energy).mean, 0);
    double tail =
        lyap_dot(tick->controller->plant->states, guard->weight, tick->estimator.variance);
    return SIZE_SIGMAS * sqrt(core + tail);
}
