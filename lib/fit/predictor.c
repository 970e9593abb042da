#include "fit/predictor.h"

#include "base/number.h"
#include "math/kernels.h"

#include <string.h>

/* Slopes are by the shared unknowns, and then by this experiment's starting states. */
struct predictor {
    struct lyap_fit_problem *problem;
    const struct lyap_fit_pass *pass;
    const struct lyap_plant *plant;
    const struct lyap_experiment *experiment;
    size_t n, slopes, noises; /* the last two are 0 where they are not wanted */
    long cursor;
    double *point, *held; /* `held` has the parameters that the gain is for */
    double *covariance;   /* followed by its slope in each noise */
    double *tangent;      /* a row for each slope, of the states' */
    double *next, *jacobian, *differences, *product;
    double *gradient, *cross, *gain, *cross_slope, *y;
    double *error_slope, *variance_slope;
    double *error, *correction, *response;
    struct lyap_fit_slopes sum;
    double noise_unit[LYAP_MAX_INPUTS];
    double cost;
};

/* C = A B for a square B, with A's rows and columns so far apart. BLAS is slow at these sizes. */
static void multiply(size_t rows, size_t n, const double *a, size_t row_step, size_t column_step,
                     const double *b, double *restrict c)
{
    for (size_t r = 0; r < rows; r++, a += row_step, c += n) {
        for (size_t i = 0; i < n; i++)
            c[i] = a[0] * b[i];
        for (size_t k = 1; k < n; k++)
#pragma omp simd
            for (size_t i = 0; i < n; i++)
                c[i] += a[k * column_step] * b[k * n + i];
    }
}

static void add_outer(size_t n, double factor, const double *a, const double *b, double *matrix)
{
    for (size_t r = 0; r < n; r++)
        for (size_t i = 0; i < n; i++)
            matrix[r * n + i] += factor * a[r] * b[i];
}

static double *covariance_slope(const struct predictor *p, size_t noise)
{
    return p->covariance + (1 + noise - p->problem->first_noise) * p->n * p->n;
}

static double unit_of(const struct predictor *p, size_t unknown)
{
    return p->problem->unknown[unknown].is_logarithmic ? p->pass->value[unknown] : 1;
}

static const double *held_point(const struct predictor *p)
{
    memcpy(p->held, p->point, lyap_plant_point_size(p->plant) * sizeof *p->held);
    memcpy(p->held + p->n, p->problem->value, p->plant->parameters * sizeof *p->held);
    return p->held;
}

/* `unknown` is the share of the span whose inputs, for the delay, are from before the log. */
static void propagate_covariance(const struct predictor *p, double span, double unknown)
{
    const struct lyap_fit_problem *problem = p->problem;
    size_t n = p->n;
    double periods = span / p->experiment->period;
    for (double *m = p->covariance; m <= p->covariance + p->noises * n * n; m += n * n) {
        multiply(n, n, m, n, 1, p->jacobian, p->product);
        multiply(n, n, p->jacobian, 1, n, p->product, m);
    }
    for (size_t v = 0; v < lyap_plant_point_size(p->plant); v++) {
        size_t noise = problem->process_noise[v];
        const double *column = p->jacobian + v * n;
        double variance = noise ? lyap_square(p->pass->value[noise]) : 0;
        if (noise && v < n) {
            p->covariance[v * n + v] += variance * periods;
            if (p->noises)
                covariance_slope(p, noise)[v * n + v] += 2 * variance * periods;
        } else if (noise) {
            variance *= lyap_square(p->noise_unit[v - lyap_plant_order(p->plant)]);
            double doubt = lyap_square(unknown * p->plant->variable[v].scale);
            add_outer(n, (variance + doubt) / periods, column, column, p->covariance);
            if (p->noises)
                add_outer(n, 2 * variance / periods, column, column, covariance_slope(p, noise));
        }
    }
}

static void propagate_tangents(const struct predictor *p, const double *jacobian,
                               const double *input_slope)
{
    size_t n = p->n, order = lyap_plant_order(p->plant);
    multiply(p->slopes, n, p->tangent, n, 1, jacobian, p->product);
    memcpy(p->tangent, p->product, p->slopes * n * sizeof *p->tangent);
    for (size_t k = 0; k < p->plant->parameters; k++)
        for (size_t i = 0; i < n; i++)
            p->tangent[k * n + i] += unit_of(p, k) * jacobian[(n + k) * n + i];
    for (size_t j = 0; j < p->plant->inputs; j++)
        for (size_t i = 0; i < n; i++)
            p->tangent[p->problem->delay * n + i] += input_slope[j] * jacobian[(order + j) * n + i];
}

static void step(struct predictor *p, double from, double span)
{
    struct lyap_fit_problem *problem = p->problem;
    struct lyap_transition *transition = &problem->transition;
    const struct lyap_plant *plant = p->plant;
    double input_slope[LYAP_MAX_INPUTS], sent = from - p->pass->value[problem->delay];
    lyap_experiment_inputs(p->experiment, plant->inputs, &p->cursor, sent, sent + span,
                           LYAP_INPUTS(plant, p->point), input_slope);
    lyap_transition_advance(transition, p->point, span, p->next);
    bool smooth_slopes = p->slopes && !plant->has_jumps;
    if (smooth_slopes || !problem->is_simulation)
        lyap_transition_jacobian(transition, held_point(p), p->next, span, smooth_slopes,
                                 p->jacobian);
    if (p->slopes && plant->has_jumps)
        lyap_transition_differences(transition, p->point, p->next, span, p->differences);
    if (p->slopes)
        propagate_tangents(p, plant->has_jumps ? p->differences : p->jacobian, input_slope);
    double oldest = *lyap_experiment_row(p->experiment, -(long)p->experiment->history);
    if (!problem->is_simulation)
        propagate_covariance(
            p, span, lyap_clamp((oldest + problem->value[problem->delay] - from) / span, 0, 1));
    for (size_t j = 0; j < plant->inputs; j++)
        p->response[j] += p->jacobian[(lyap_plant_order(plant) + j) * p->n + problem->driven[j]];
    memcpy(p->point, p->next, p->n * sizeof *p->point);
}

static void advance(struct predictor *p, double from, double to)
{
    double usual = p->problem->transition.usual;
    size_t steps = to - from > 1e-6 * usual ? (size_t)lyap_max(round((to - from) / usual), 1) : 0;
    for (size_t k = 0; k < steps; k++)
        step(p, from + (to - from) * (double)k / (double)steps, (to - from) / (double)steps);
}

/* Moves each noise's slopes of the states and the covariance through the correction. */
static void correct_noise_slopes(const struct predictor *p, size_t output, double error,
                                 double variance)
{
    size_t n = p->n, first = p->problem->first_noise;
    for (size_t k = first; k < first + p->noises; k++) {
        double *slope = covariance_slope(p, k), *cross = p->cross_slope;
        multiply(1, n, p->gradient, 0, 1, slope, cross);
        double change = lyap_short_dot(n, p->gradient, cross);
        change += k == p->problem->sensor_noise[output] ? 2 * lyap_square(p->pass->value[k]) : 0;
        p->variance_slope[k] = change / variance;
        for (size_t r = 0; r < n; r++) {
            double gain_slope = cross[r] - p->gain[r] * change;
            p->tangent[k * n + r] += gain_slope * error / variance;
            for (size_t i = 0; i < n; i++)
                slope[r * n + i] -= gain_slope * p->gain[i] + p->gain[r] * cross[i];
        }
    }
}

static void correct_slopes(const struct predictor *p, size_t output, double error, double variance)
{
    size_t n = p->n, count = p->slopes;
    double *slope = p->error_slope, *spread = p->variance_slope, weight = 1 / variance;
    for (size_t k = 0; k < count; k++) {
        slope[k] = -lyap_short_dot(n, p->gradient, p->tangent + k * n);
        slope[k] -= k < p->plant->parameters ? unit_of(p, k) * p->gradient[n + k] : 0;
        for (size_t i = 0; i < n; i++)
            p->tangent[k * n + i] += p->gain[i] * slope[k];
    }
    correct_noise_slopes(p, output, error, variance);
    for (size_t k = 0; k < count; k++) {
        p->sum.gradient[k] +=
            error * weight * slope[k] + (1 - error * error * weight) * spread[k] / 2;
#pragma omp simd
        for (size_t j = 0; j <= k; j++)
            p->sum.information[k * count + j] +=
                weight * slope[k] * slope[j] + spread[k] * spread[j] / 2;
    }
}

/* A free run is told the measured context, as it is told the inputs. */
static void adopt_context(const struct predictor *p, size_t variable, double reading)
{
    p->point[variable] = reading;
    for (size_t k = 0; k < p->slopes; k++)
        p->tangent[k * p->n + variable] = 0;
}

static void correct(struct predictor *p, size_t o, double reading)
{
    const struct lyap_output *output = &p->plant->output[o];
    double *work = p->problem->transition.work;
    size_t n = p->n;
    if (output->variable < 0)
        lyap_plant_measure(p->plant, work, p->point, p->y);
    double error = reading - (output->variable < 0 ? p->y[o] : p->point[output->variable]);
    error = p->error[o] = output->wrap > 0 ? remainder(error, output->wrap) : error;
    if (p->problem->is_simulation && output->variable >= (long)p->plant->states) {
        adopt_context(p, (size_t)output->variable, reading);
        return;
    }
    lyap_plant_output_gradient(p->plant, work, held_point(p), o, p->gradient);
    multiply(1, n, p->gradient, 0, 1, p->covariance, p->cross);
    double variance = lyap_max(lyap_short_dot(n, p->gradient, p->cross), 0) +
                      lyap_square(p->pass->value[p->problem->sensor_noise[o]]) +
                      p->problem->least_variance[o];
    for (size_t i = 0; i < n; i++) {
        p->gain[i] = p->cross[i] / variance;
        p->point[i] += p->gain[i] * error;
        p->correction[i] += p->gain[i] * error;
    }
    if (p->slopes)
        correct_slopes(p, o, error, variance);
    add_outer(n, -variance, p->gain, p->gain, p->covariance);
    p->cost += (error * error / variance + log(variance)) / 2;
}

static void take_row(struct predictor *p, size_t experiment, long k)
{
    const struct lyap_plant *plant = p->plant;
    const double *row = lyap_experiment_row(p->experiment, k), *y = lyap_row_outputs(plant, row);
    memset(p->correction, 0, p->n * sizeof(double));
    memset(p->response, 0, plant->inputs * sizeof(double));
    if (k)
        advance(p, *lyap_experiment_row(p->experiment, k - 1), *row);
    for (size_t o = 0; o < plant->outputs; o++) {
        p->error[o] = NAN;
        /* A reading in the dead-band says only that the value is somewhere in there. */
        if (fabs(y[o]) >= plant->output[o].deadband)
            correct(p, o, y[o]);
    }
    if (p->pass->visit)
        p->pass->visit(p->pass->user, &(struct lyap_prediction){experiment, row, p->error,
                                                                p->correction, p->response});
}

static void flush(const struct predictor *p, size_t experiment, struct lyap_fit_slopes *block)
{
    size_t shared = p->problem->shared, count = p->problem->count;
    for (size_t k = 0; k < p->slopes; k++) {
        size_t row = k < shared ? k : k + experiment * p->n;
        block->gradient[row] += p->sum.gradient[k];
        p->sum.gradient[k] = 0;
        for (size_t j = 0; j <= k; j++) {
            size_t column = j < shared ? j : j + experiment * p->n;
            block->information[column * count + row] = block->information[row * count + column] +=
                p->sum.information[k * p->slopes + j];
            p->sum.information[k * p->slopes + j] = 0;
        }
    }
}

static void start(struct predictor *p, size_t experiment)
{
    struct lyap_fit_problem *problem = p->problem;
    size_t n = p->n;
    p->experiment = &problem->experiment[experiment];
    p->cursor = 0;
    lyap_transition_expect(&problem->transition,
                           p->experiment->period / (double)problem->refinement);
    memcpy(p->point, p->pass->value + problem->shared + experiment * n, n * sizeof(double));
    memcpy(p->point + n, p->pass->value, p->plant->parameters * sizeof(double));
    memcpy(LYAP_INPUTS(p->plant, p->point), p->experiment->first + 1,
           p->plant->inputs * sizeof(double));
    memset(p->covariance, 0, (1 + p->noises) * n * n * sizeof(double));
    memset(p->tangent, 0, p->slopes * n * sizeof(double));
    for (size_t i = 0; i < n && p->slopes; i++)
        p->tangent[(problem->shared + i) * n + i] = 1;
}

static void allocate(struct predictor *p, struct lyap_pool **pool)
{
    size_t n = p->n, variables = lyap_plant_point_size(p->plant);
    double **vectors[] = {&p->point,       &p->held,           &p->next,        &p->gradient,
                          &p->cross,       &p->gain,           &p->cross_slope, &p->y,
                          &p->error_slope, &p->variance_slope, &p->error,       &p->correction,
                          &p->response,    &p->sum.gradient};
    double **matrices[] = {&p->tangent, &p->jacobian, &p->differences, &p->product};
    for (size_t k = 0; k < LYAP_COUNT(vectors); k++)
        *vectors[k] = lyap_pool_doubles(pool, variables + p->plant->outputs + p->slopes);
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(pool, (variables + p->slopes) * n);
    p->covariance = lyap_pool_doubles(pool, (1 + p->noises) * n * n);
    p->sum.information = lyap_pool_doubles(pool, p->slopes * p->slopes + 1);
}

double lyap_fit_predict(struct lyap_fit_problem *problem, const struct lyap_fit_pass *pass)
{
    struct lyap_pool *pool = NULL;
    struct predictor p = {problem, pass, problem->plant, .n = problem->size};
    p.slopes = pass->blocks ? problem->shared + p.n : 0;
    p.noises = pass->blocks ? problem->shared - problem->first_noise : 0;
    allocate(&p, &pool);
    lyap_fit_input_noise_units(problem, p.noise_unit);
    uint64_t done = 0;
    for (size_t e = 0; e < problem->experiments; e++) {
        start(&p, e);
        for (size_t k = 0; k < p.experiment->rows && isfinite(p.cost); k++) {
            take_row(&p, e, (long)k);
            uint64_t block = done++ * pass->blocks / problem->rows;
            if (p.slopes &&
                (k + 1 == p.experiment->rows || done * pass->blocks / problem->rows > block))
                flush(&p, e, &pass->slopes[block]);
        }
    }
    lyap_pool_free(pool);
    return isfinite(p.cost) ? p.cost : INFINITY;
}
