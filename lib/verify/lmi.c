#include "verify/lmi.h"

#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <string.h>

/* A radius under this share of the system's norm is counted with the rounding. */
#define NEGLIGIBLE 1e-13
/* t, for each share of V's root that the system's doubt can move the state in a step. */
#define TRADE 16.0

/* Linear functions of z, with their greatest values where z' P z = 1. */
struct functionals {
    size_t count;
    size_t units; /* so many of the first rows are those of the identity */
    double *row, *reach;
};

struct lyap_lmi {
    size_t states, inputs;
    const struct lyap_hessian_form *form;
    double *system, *radius; /* the radius has only the rows that vary */
    size_t varying, *varying_state;
    double system_norm, radius_norm, neglected;
    double *factor; /* of P */
    double *closed, *shared, *corner, *matrix, *whitened, *weighted, *weights;
    struct functionals channel, channel_rate, argument, costate;
};

struct lyap_lmi *lyap_lmi_new(struct lyap_pool **pool, size_t states, size_t inputs)
{
    struct lyap_lmi *lmi = lyap_pool_alloc(pool, 1, sizeof *lmi);
    size_t most = 2 * states + inputs; /* channels, or arguments of a rate */
    double **matrices[] = {&lmi->system,   &lmi->radius, &lmi->factor, &lmi->closed,
                           &lmi->shared,   &lmi->corner, &lmi->matrix, &lmi->whitened,
                           &lmi->weighted, &lmi->weights};
    struct functionals *sets[] = {&lmi->channel, &lmi->channel_rate, &lmi->argument, &lmi->costate};
    lmi->states = states;
    lmi->inputs = inputs;
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(pool, most * (states + inputs));
    for (size_t k = 0; k < LYAP_COUNT(sets); k++) {
        sets[k]->row = lyap_pool_doubles(pool, most * states);
        sets[k]->reach = lyap_pool_doubles(pool, most);
    }
    lmi->varying_state = lyap_pool_alloc(pool, states, sizeof(size_t));
    for (size_t i = 0; i < states; i++)
        lmi->argument.row[i * states + i] = 1;
    lmi->argument.units = states;
    return lmi;
}

static bool factorise(size_t n, double *a)
{
    return lyap_dense_cholesky(n, a) && isfinite(lyap_norm(n * n, a));
}

/* reach[k] = sqrt(row[k] (U' U)^-1 row[k]'), for the Cholesky factor U */
static void measure(struct lyap_lmi *lmi, const double *factor, size_t count, const double *row,
                    double *reach)
{
    size_t n = lmi->states;
    memcpy(lmi->whitened, row, count * n * sizeof *row);
    lyap_trsm("RUN", count, n, factor, lmi->whitened);
    for (size_t k = 0; k < count; k++)
        reach[k] = lyap_norm(n, lmi->whitened + k * n) + LYAP_UNDERFLOW;
}

static void take(struct lyap_lmi *lmi, struct functionals *set, size_t count)
{
    set->count = count;
    measure(lmi, lmi->factor, count, set->row, set->reach);
}

static void split_system(struct lyap_lmi *lmi, const struct lyap_interval *system)
{
    size_t n = lmi->states, width = n + lmi->inputs;
    for (size_t at = 0; at < n * width; at++)
        lmi->system[at] = lyap_interval_middle(system[at]);
    lmi->system_norm = lyap_norm(n * width, lmi->system);
    lmi->varying = 0;
    lmi->neglected = 0;
    for (size_t i = 0; i < n; i++) {
        double *radius = lmi->radius + lmi->varying * width;
        for (size_t j = 0; j < width; j++)
            radius[j] = lyap_interval_radius(system[i * width + j]);
        double size = lyap_norm(width, radius);
        if (size > NEGLIGIBLE * lmi->system_norm)
            lmi->varying_state[lmi->varying++] = i;
        else
            lmi->neglected = hypot(lmi->neglected, size);
    }
    lmi->radius_norm = lyap_norm(lmi->varying * width, lmi->radius);
}

const double *lyap_lmi_pose(struct lyap_lmi *lmi, const struct lyap_hessian_form *form,
                            const struct lyap_interval *system)
{
    size_t n = lmi->states;
    lmi->form = form;
    split_system(lmi, system);
    memcpy(lmi->factor, form->p, n * n * sizeof *form->p);
    if (!isfinite(lmi->system_norm + lmi->radius_norm) || !factorise(n, lmi->factor))
        return NULL;
    memcpy(lmi->channel.row, form->basis, form->channels * n * sizeof *form->basis);
    take(lmi, &lmi->channel, form->channels);
    take(lmi, &lmi->argument, n);
    return lmi->system;
}

/* Adds the sum of weight[k] (row[k] . z)^2 to the upper triangle. Returns the trace added. */
static double add_squares(struct lyap_lmi *lmi, const struct functionals *set, const double *weight,
                          double *matrix)
{
    size_t n = lmi->states, dense = set->count - set->units;
    double trace = 0;
    for (size_t k = 0; k < set->units; k++) {
        matrix[k * n + k] += weight[k];
        trace += weight[k];
    }
    memset(lmi->weighted, 0, dense * n * sizeof(double));
    for (size_t k = set->units; k < set->count; k++)
        lyap_axpy(n, sqrt(weight[k]), set->row + k * n, lmi->weighted + (k - set->units) * n);
    lyap_syrk(n, dense, lmi->weighted, matrix);
    return trace + lyap_dot(dense * n, lmi->weighted, lmi->weighted);
}

/*
 * Adds a form that is at least factor times the sum of radius[a][b] |left[a] . z| |right[b] . z|,
 * by 2 |x y| <= t x^2 + y^2 / t with t the ratio of their reaches. Returns its trace.
 */
static double add_products(struct lyap_lmi *lmi, double factor, const struct functionals *left,
                           const double *radius, const struct functionals *right, double *matrix)
{
    double weight[2 * LYAP_MAX_STATES + LYAP_MAX_INPUTS];
    if (!left->count || !right->count)
        return 0;
    lyap_matvec(left->count, right->count, radius, right->reach, weight);
    for (size_t a = 0; a < left->count; a++)
        weight[a] *= factor / 2 / left->reach[a];
    double trace = add_squares(lmi, left, weight, matrix);
    memset(weight, 0, right->count * sizeof *weight);
    lyap_matvec_transposed_add(left->count, right->count, radius, left->reach, weight);
    for (size_t b = 0; b < right->count; b++)
        weight[b] *= factor / 2 / right->reach[b];
    return trace + add_squares(lmi, right, weight, matrix);
}

static void take_corner(struct lyap_lmi *lmi, unsigned corner)
{
    size_t square = lmi->states * lmi->states;
    memcpy(lmi->corner, lmi->form->p, square * sizeof(double));
    for (size_t j = 0; j < lmi->form->coordinates; j++)
        lyap_axpy(square, corner >> j & 1 ? 1 : -1, lmi->form->slope + j * square, lmi->corner);
}

/*
 * Whether lmi->matrix is positive definite, though it be off by `error` in norm, and by the
 * rounding of sums of norm `size`. The factorisation's own error is at most (n + 1) eps times the
 * trace, and that of a solve with the factor twice as much; the shift covers both.
 */
static bool is_positive(struct lyap_lmi *lmi, double size, double error)
{
    size_t n = lmi->states;
    for (size_t i = 0; i < n; i++)
        size += fabs(lmi->matrix[i * n + i]);
    double terms = (double)(n + lmi->form->channels + lmi->inputs + LYAP_MAX_CONTEXTS);
    for (size_t i = 0; i < n; i++)
        lmi->matrix[i * n + i] -= 8 * terms * DBL_EPSILON * size + 2 * error;
    return factorise(n, lmi->matrix);
}

/* Sets the closed loop, and the bound on what the form's radius adds to the decay. */
static double bound_shared_terms(struct lyap_lmi *lmi, const double *gain, double alpha)
{
    const struct lyap_hessian_form *form = lmi->form;
    size_t n = lmi->states, m = lmi->inputs, width = n + m, channels = form->channels;
    for (size_t i = 0; i < n; i++) {
        memcpy(lmi->closed + i * n, lmi->system + i * width, n * sizeof(double));
        lyap_matvec_transposed_add(m, n, gain, lmi->system + i * width + n, lmi->closed + i * n);
    }
    memcpy(lmi->argument.row + n * n, gain, m * n * sizeof *gain);
    measure(lmi, lmi->factor, m, gain, lmi->argument.reach + n);
    lmi->argument.count = width;
    lyap_matmul(channels, n, n, form->basis, lmi->closed, lmi->channel_rate.row);
    take(lmi, &lmi->channel_rate, channels);
    memset(lmi->weights, 0, channels * width * sizeof(double));
    for (size_t a = 0; a < channels; a++) {
        for (size_t v = 0; v < lmi->varying; v++) {
            double through = 0;
            for (size_t b = 0; b < channels; b++)
                through += form->radius[a * channels + b] *
                           fabs(form->basis[b * n + lmi->varying_state[v]]);
            lyap_axpy(width, through, lmi->radius + v * width, lmi->weights + a * width);
        }
    }
    memset(lmi->shared, 0, n * n * sizeof(double));
    double trace =
        add_products(lmi, alpha, &lmi->channel, form->radius, &lmi->channel, lmi->shared);
    trace += add_products(lmi, 2, &lmi->channel, form->radius, &lmi->channel_rate, lmi->shared);
    return trace + add_products(lmi, 2, &lmi->channel, lmi->weights, &lmi->argument, lmi->shared);
}

/* The square root of the most that the form's diagonal can be. */
static double form_root(const struct lyap_lmi *lmi, size_t state)
{
    const struct lyap_hessian_form *form = lmi->form;
    size_t n = lmi->states;
    double entry = form->p[state * (n + 1)];
    for (size_t j = 0; j < form->coordinates; j++)
        entry += fabs(form->slope[j * n * n + state * (n + 1)]);
    for (size_t a = 0; a < form->channels; a++)
        for (size_t b = 0; b < form->channels; b++)
            entry += form->radius[a * form->channels + b] *
                     fabs(form->basis[a * n + state] * form->basis[b * n + state]);
    return sqrt(entry);
}

/*
 * The held step adds period |c + e|^2 in V's norm, where c is the closed loop's motion and e the
 * system's doubt. That is at most period ((1 + t) |c|^2 + (1 + 1/t) |e|^2) for any t > 0. This adds
 * the part of e and of the form's radius, and gives the factor of |c|^2.
 */
static double bound_held_terms(struct lyap_lmi *lmi, double period, double *trace)
{
    size_t width = lmi->states + lmi->inputs;
    double weight[LYAP_MAX_STATES + LYAP_MAX_INPUTS] = {0};
    for (size_t v = 0; v < lmi->varying; v++)
        lyap_axpy(width, form_root(lmi, lmi->varying_state[v]), lmi->radius + v * width, weight);
    double doubt = lyap_dot(width, weight, lmi->argument.reach);
    double factor = period * (1 + TRADE * period * doubt);
    for (size_t b = 0; b < width; b++)
        weight[b] *= (period * doubt + 1 / TRADE) / lmi->argument.reach[b];
    *trace += add_squares(lmi, &lmi->argument, weight, lmi->shared);
    *trace += add_products(lmi, factor, &lmi->channel_rate, lmi->form->radius, &lmi->channel_rate,
                           lmi->shared);
    return factor;
}

bool lyap_lmi_decays(struct lyap_lmi *lmi, const double *gain, double alpha, double period)
{
    size_t n = lmi->states;
    double shared_trace = bound_shared_terms(lmi, gain, alpha);
    double held = period > 0 ? bound_held_terms(lmi, period, &shared_trace) : 0;
    double closing = 1 + lyap_norm(lmi->inputs * n, gain);
    double amplification = 2 * lmi->form->size * closing *
                           (1 + held * closing * (lmi->system_norm + lmi->radius_norm));
    double size = amplification * (lmi->system_norm + lmi->radius_norm + alpha) + shared_trace;
    for (unsigned corner = 0; corner < 1U << lmi->form->coordinates; corner++) {
        take_corner(lmi, corner);
        double *matrix = lmi->matrix;
        lyap_gemm("NN", n, n, n, 1, lmi->corner, lmi->closed, 0, matrix);
        if (held > 0) /* half of it, since the transpose is added next */
            lyap_gemm("TN", n, n, n, held / 2, lmi->closed,
                      memcpy(lmi->weighted, matrix, n * n * sizeof *matrix), 1, matrix);
        for (size_t i = 0; i < n; i++)
            for (size_t j = i; j < n; j++)
                matrix[i * n + j] +=
                    matrix[j * n + i] + alpha * lmi->corner[i * n + j] + lmi->shared[i * n + j];
        for (size_t v = 0; v < lmi->varying; v++)
            memcpy(lmi->costate.row + v * n, lmi->corner + lmi->varying_state[v] * n,
                   n * sizeof(double));
        take(lmi, &lmi->costate, lmi->varying);
        double trace = add_products(lmi, 2, &lmi->costate, lmi->radius, &lmi->argument, matrix);
        for (size_t at = 0; at < n * n; at++)
            matrix[at] = -matrix[at];
        if (!is_positive(lmi, size + trace, amplification * lmi->neglected))
            return false;
    }
    return true;
}

double lyap_lmi_level(struct lyap_lmi *lmi, size_t count, const double *rows, const double *limit)
{
    size_t n = lmi->states;
    double level = INFINITY, reach[LYAP_MAX_STATES + LYAP_MAX_INPUTS];
    memset(lmi->shared, 0, n * n * sizeof(double));
    double trace =
        add_products(lmi, 1, &lmi->channel, lmi->form->radius, &lmi->channel, lmi->shared);
    for (unsigned corner = 0; corner < 1U << lmi->form->coordinates; corner++) {
        take_corner(lmi, corner);
        for (size_t at = 0; at < n * n; at++)
            lmi->matrix[at] = lmi->corner[at] - lmi->shared[at];
        if (!is_positive(lmi, lmi->form->size + trace, 0))
            return 0;
        measure(lmi, lmi->matrix, count, rows, reach);
        for (size_t k = 0; k < count; k++) {
            if (!(limit[k] > 0) || !isfinite(reach[k]))
                return 0;
            level = fmin(level, (limit[k] / reach[k]) * (limit[k] / reach[k]));
        }
    }
    return level * (1 - 8 * (double)n * DBL_EPSILON);
}
