/*
 * With e the estimate's error, true decay = decay + s . e + e' decay_matrix e to second order. At k
 * sigmas that difference is at worst k times the sigma of s . e, plus k^2 times the greatest
 * eigenvalue of (decay_matrix covariance), plus the other eigenvalues. The margin adds bounds on
 * what is not random: the snapshot's and the sample's age, declared disturbances, motion that the
 * model has missed, and jumps in the rates.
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

static size_t sensitivity_size(const struct lyap_filter_work *work)
{
    return work->estimator->kalman->size + work->plant->contexts;
}

/* Adds what comes of V's own slopes moving, in decay = grad V . rates + alpha V. */
static void add_certificate_part(struct lyap_filter_work *work, const double *rates, double alpha,
                                 double *s)
{
    const struct lyap_plant *plant = work->plant;
    size_t states = plant->states;
    double *through_z = work->by_state, *through_schedule = s + work->estimator->kalman->size;

    lyap_clf_hessian_product(work->filter->model, work->now->schedule, work->now->work, rates,
                             through_z);
    lyap_axpy(states, alpha, work->now->gradient, through_z);
    lyap_axpy(states, 1, through_z, s);
    for (size_t j = 0; j < plant->contexts; j++) {
        through_schedule[j] = lyap_dot(states, work->now->gradient_c + j * states, rates) +
                              alpha * work->now->grad_c_at_z[j];
        s[states + j] +=
            through_schedule[j] -
            lyap_dot(states, through_z, lyap_reference_jacobian(work->now->reference, plant, j));
    }
}

/* The traces of (matrix covariance) and of its square, over the full block's states. */
static struct lyap_moments traces(const struct lyap_filter_work *work, const double *matrix)
{
    const struct lyap_kalman *kalman = work->estimator->kalman;
    const double *covariance = work->estimator->predicted.covariance;
    size_t full = kalman->full_states;
    double *product = work->product;
    struct lyap_moments trace = {0, 0};
    for (size_t r = 0; r < full; r++)
        lyap_matvec(full, full, matrix, covariance + r * kalman->full_size, product + r * full);
    for (size_t r = 0; r < full; r++) {
        trace.mean += product[r * (full + 1)];
        for (size_t c = 0; c < full; c++)
            trace.variance += product[r * full + c] * product[c * full + r];
    }
    return trace;
}

static double unmodelled(struct lyap_filter_work *work)
{
    size_t states = work->plant->states;
    const double *disturbance = work->filter->disturbance;
    double *missed = work->by_state;
    double seen = 0, declared = 0;
    lyap_model_check_rates(work->estimator, missed);
    for (size_t i = 0; i < states; i++)
        seen += fabs(work->now->gradient[i] * missed[i]);
    for (size_t i = 0; disturbance && i < states; i++)
        declared += fabs(work->now->gradient[i]) * disturbance[i];
    return lyap_max(seen, declared);
}

/* An estimate near a jump, such as dry friction has at rest, may be on its wrong side. */
static double jump(struct lyap_filter_work *work)
{
    double *reach = work->by_state;
    if (!work->plant->has_jumps)
        return 0;
    for (size_t v = 0; v < work->estimator->kalman->size; v++)
        reach[v] = work->filter->sigmas * sqrt(lyap_predicted_variance(work->estimator, v));
    return lyap_plant_jump(work->plant, work->plant_work, work->point, reach, work->now->gradient);
}

struct lyap_margin lyap_margin_open(struct lyap_filter_work *work, const double *u)
{
    struct lyap_margin margin = {.work = work};
    memcpy(margin.origin, u, work->plant->inputs * sizeof *u);
    struct lyap_moments decay_matrix = traces(work, work->expansion.decay_matrix);
    double greatest = sqrt(lyap_max(decay_matrix.variance, 0));
    margin.curved = lyap_square(BOTH_SIDES * greatest);
    margin.fixed =
        lyap_max(decay_matrix.mean, 0) +
        lyap_max(lyap_square(work->filter->sigmas) - 1, 0) * greatest + unmodelled(work) +
        FLOOR *
            (work->filter->conditions.tolerance + work->filter->conditions.alpha * work->now->V);
    lyap_plant_linearise(work->plant, work->plant_work, work->point);
    lyap_decay_slope(work->plant, work->plant_work, work->now->gradient, work->sensitivity);
    add_certificate_part(work, work->rates, work->filter->conditions.alpha, work->sensitivity);
    margin.fixed += jump(work);
    return margin;
}

/* Linearises with one input so far from the origin, and finds the terms' part of s there. */
static void find_terms_part(const struct lyap_margin *margin, size_t input, double change,
                            double *s)
{
    struct lyap_filter_work *work = margin->work;
    const struct lyap_plant *plant = work->plant;
    double *point = work->other_point, *u = LYAP_INPUTS(plant, point);
    memcpy(point, work->estimator->predicted.mean, work->estimator->kalman->size * sizeof *point);
    lyap_axpy(plant->inputs, 1, margin->origin, u);
    u[input] += change;
    lyap_plant_linearise(plant, work->plant_work, point);
    lyap_plant_terms_adjoint(plant, work->plant_work, work->now->gradient, s);
}

/* The plant's linear part gives the same s under any command, so its matrix is not read. */
void lyap_margin_slope(struct lyap_margin *margin)
{
    struct lyap_filter_work *work = margin->work;
    const struct lyap_plant *plant = work->plant;
    const double *half_range = work->filter->limits.half_range;
    double *column = work->other_point, *at_origin = work->at_origin;
    find_terms_part(margin, 0, 0, at_origin);
    for (size_t j = 0; j < plant->inputs; j++) {
        double *slope = work->sensitivity + (1 + j) * sensitivity_size(work);
        find_terms_part(margin, j, half_range[j], slope);
        for (size_t v = 0; v < work->estimator->kalman->size; v++)
            slope[v] = (slope[v] - at_origin[v]) / half_range[j];
        lyap_plant_column(plant, work->plant_work, lyap_plant_order(plant) + j, column);
        add_certificate_part(work, column, 0, slope);
    }
    margin->sloped = true;
}

static double variance_along(const struct lyap_filter_work *work, const double *s)
{
    const struct lyap_estimator *estimator = work->estimator;
    const struct lyap_kalman *kalman = estimator->kalman;
#pragma omp simd
    for (size_t v = 0; v < kalman->size; v++)
        work->weighted[v] = s[v] * (estimator->variance[v] + kalman->quantisation_variance[v]);
    double variance = lyap_dot(kalman->size, work->weighted, s);
    for (size_t c = 0; c < kalman->full_size; c++)
        work->weighted[c] = s[kalman->full[c]];
    lyap_matvec(kalman->full_size, kalman->full_size, estimator->predicted.covariance,
                work->weighted, work->product);
    return variance + lyap_max(lyap_dot(kalman->full_size, work->weighted, work->product), 0);
}

double lyap_margin_at(const struct lyap_margin *margin, const double *u)
{
    const struct lyap_filter_work *work = margin->work;
    const struct lyap_plant *plant = work->plant;
    const struct lyap_estimator *estimator = work->estimator;
    size_t size = sensitivity_size(work);
    double *s = work->combined;
    memcpy(s, work->sensitivity, size * sizeof *s);
    for (size_t j = 0; margin->sloped && j < plant->inputs; j++)
        lyap_axpy(size, u[j] - margin->origin[j], work->sensitivity + (1 + j) * size, s);

    double aged = 0;
    for (size_t j = 0; j < plant->contexts; j++) {
        size_t v = plant->states + j;
        double behind = estimator->predicted.mean[v] - work->expansion.context[j];
        aged += fabs(s[estimator->kalman->size + j] * behind) +
                fabs(s[v]) * lyap_context_lag(estimator, j);
    }
    double linear = lyap_square(work->filter->sigmas) * variance_along(work, s);
    return margin->fixed + CONTEXT_SAFETY * aged + sqrt(linear + margin->curved);
}

const double *lyap_margin_decay_slope(const struct lyap_margin *margin)
{
    const struct lyap_plant *plant = margin->work->plant;
    return margin->work->sensitivity + lyap_plant_order(plant);
}

double lyap_margin_of_size(const struct lyap_filter_work *work)
{
    double full = lyap_max(traces(work, work->expansion.V_matrix).mean, 0);
    double tail = lyap_dot(work->plant->states, work->filter->weight, work->estimator->variance);
    return SIZE_SIGMAS * sqrt(full + tail);
}
