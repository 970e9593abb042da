#include "verify/lmi.h"

#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <string.h>

/* A radius under this share of the system's norm is counted with the rounding. */
#define NEGLIGIBLE 1e-13

/* Linear functions of z, with their greatest values where z' P z = 1. */
struct functionals {
    size_t count;
    size_t units; /* so many of the first rows are those of the identity */
    double *row, *reach;
};

struct lyap_inequality {
    size_t states, inputs;
    const struct lyap_hessian_form *form;
    double *system, *radius; /* the radius has only the rows that vary */
    size_t varying, *varying_state;
    double system_norm, radius_norm, neglected;
    double *factor; /* of P */
    double *closed, *shared, *corner, *matrix, *whitened, *weighted, *weights;
    struct functionals channel, channel_rate, argument, costate;
};

struct lyap_inequality *lyap_inequality_new(struct lyap_pool **pool, size_t states, size_t inputs)
{
    struct lyap_inequality *self = lyap_pool_alloc(pool, 1, sizeof *self);
    size_t most = 2 * states + inputs; /* channels, or arguments of a rate */
    double **matrices[] = {&self->system,   &self->radius, &self->factor, &self->closed,
                           &self->shared,   &self->corner, &self->matrix, &self->whitened,
                           &self->weighted, &self->weights};
    struct functionals *sets[] = {&self->channel, &self->channel_rate, &self->argument,
                                  &self->costate};
    self->states = states;
    self->inputs = inputs;
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(pool, most * (states + inputs));
    for (size_t k = 0; k < LYAP_COUNT(sets); k++) {
        sets[k]->row = lyap_pool_doubles(pool, most * states);
        sets[k]->reach = lyap_pool_doubles(pool, most);
    }
    self->varying_state = lyap_pool_alloc(pool, states, sizeof(size_t));
    for (size_t i = 0; i < states; i++)
        self->argument.row[i * states + i] = 1;
    self->argument.units = states;
    return self;
}

static bool factorise(size_t n, double *a)
{
    return lyap_dense_cholesky(n, a) && isfinite(lyap_norm(n * n, a));
}

/* reach[k] = sqrt(row[k] (U' U)^-1 row[k]'), for the Cholesky factor U */
static void measure(struct lyap_inequality *self, const double *factor, size_t count,
                    const double *row, double *reach)
{
    size_t n = self->states;
    memcpy(self->whitened, row, count * n * sizeof *row);
    lyap_trsm("RUN", count, n, factor, self->whitened);
    for (size_t k = 0; k < count; k++)
        reach[k] = lyap_norm(n, self->whitened + k * n) + LYAP_UNDERFLOW;
}

static void take(struct lyap_inequality *self, struct functionals *set, size_t count)
{
    set->count = count;
    measure(self, self->factor, count, set->row, set->reach);
}

static void split_system(struct lyap_inequality *self, const struct lyap_interval *system)
{
    size_t n = self->states, width = n + self->inputs;
    for (size_t at = 0; at < n * width; at++)
        self->system[at] = lyap_interval_middle(system[at]);
    self->system_norm = lyap_norm(n * width, self->system);
    self->varying = 0;
    self->neglected = 0;
    for (size_t i = 0; i < n; i++) {
        double *radius = self->radius + self->varying * width;
        for (size_t j = 0; j < width; j++)
            radius[j] = lyap_interval_radius(system[i * width + j]);
        double size = lyap_norm(width, radius);
        if (size > NEGLIGIBLE * self->system_norm)
            self->varying_state[self->varying++] = i;
        else
            self->neglected = hypot(self->neglected, size);
    }
    self->radius_norm = lyap_norm(self->varying * width, self->radius);
}

const double *lyap_inequality_pose(struct lyap_inequality *self,
                                   const struct lyap_hessian_form *form,
                                   const struct lyap_interval *system)
{
    size_t n = self->states;
    self->form = form;
    split_system(self, system);
    memcpy(self->factor, form->p, n * n * sizeof *form->p);
    if (!isfinite(self->system_norm + self->radius_norm) || !factorise(n, self->factor))
        return NULL;
    memcpy(self->channel.row, form->basis, form->channels * n * sizeof *form->basis);
    take(self, &self->channel, form->channels);
    take(self, &self->argument, n);
    return self->system;
}

/* Adds the sum of weight[k] (row[k] . z)^2 to the upper triangle. Returns the trace added. */
static double add_squares(struct lyap_inequality *self, const struct functionals *set,
                          const double *weight, double *matrix)
{
    size_t n = self->states, dense = set->count - set->units;
    double trace = 0;
    for (size_t k = 0; k < set->units; k++) {
        matrix[k * n + k] += weight[k];
        trace += weight[k];
    }
    memset(self->weighted, 0, dense * n * sizeof(double));
    for (size_t k = set->units; k < set->count; k++)
        lyap_axpy(n, sqrt(weight[k]), set->row + k * n, self->weighted + (k - set->units) * n);
    lyap_syrk(n, dense, self->weighted, matrix);
    return trace + lyap_dot(dense * n, self->weighted, self->weighted);
}

/*
 * Adds a form that is at least factor times the sum of radius[a][b] |left[a] . z| |right[b] . z|,
 * by 2 |x y| <= t x^2 + y^2 / t with t the ratio of their reaches. Returns its trace.
 */
static double add_products(struct lyap_inequality *self, double factor,
                           const struct functionals *left, const double *radius,
                           const struct functionals *right, double *matrix)
{
    double weight[2 * LYAP_MAX_STATES + LYAP_MAX_INPUTS];
    if (!left->count || !right->count)
        return 0;
    lyap_matvec(left->count, right->count, radius, right->reach, weight);
    for (size_t a = 0; a < left->count; a++)
        weight[a] *= factor / 2 / left->reach[a];
    double trace = add_squares(self, left, weight, matrix);
    memset(weight, 0, right->count * sizeof *weight);
    lyap_matvec_transposed_add(left->count, right->count, radius, left->reach, weight);
    for (size_t b = 0; b < right->count; b++)
        weight[b] *= factor / 2 / right->reach[b];
    return trace + add_squares(self, right, weight, matrix);
}

static void take_corner(struct lyap_inequality *self, unsigned corner)
{
    size_t square = self->states * self->states;
    memcpy(self->corner, self->form->p, square * sizeof(double));
    for (size_t j = 0; j < self->form->coordinates; j++)
        lyap_axpy(square, corner >> j & 1 ? 1 : -1, self->form->slope + j * square, self->corner);
}

/*
 * Whether self->matrix is positive definite, though it be off by `error` in norm, and by the
 * rounding of sums of norm `size`. The factorisation's own error is at most (n + 1) eps times the
 * trace, and that of a solve with the factor twice as much; the shift covers both.
 */
static bool is_positive(struct lyap_inequality *self, double size, double error)
{
    size_t n = self->states;
    for (size_t i = 0; i < n; i++)
        size += fabs(self->matrix[i * n + i]);
    double terms = (double)(n + self->form->channels + self->inputs + LYAP_MAX_CONTEXTS);
    for (size_t i = 0; i < n; i++)
        self->matrix[i * n + i] -= 8 * terms * DBL_EPSILON * size + 2 * error;
    return factorise(n, self->matrix);
}

/* Sets the closed loop, and the bound on what the form's radius adds to the decay. */
static double bound_shared_terms(struct lyap_inequality *self, const double *gain, double alpha)
{
    const struct lyap_hessian_form *form = self->form;
    size_t n = self->states, m = self->inputs, width = n + m, channels = form->channels;
    for (size_t i = 0; i < n; i++) {
        memcpy(self->closed + i * n, self->system + i * width, n * sizeof(double));
        lyap_matvec_transposed_add(m, n, gain, self->system + i * width + n, self->closed + i * n);
    }
    memcpy(self->argument.row + n * n, gain, m * n * sizeof *gain);
    measure(self, self->factor, m, gain, self->argument.reach + n);
    self->argument.count = width;
    lyap_matmul(channels, n, n, form->basis, self->closed, self->channel_rate.row);
    take(self, &self->channel_rate, channels);
    memset(self->weights, 0, channels * width * sizeof(double));
    for (size_t a = 0; a < channels; a++) {
        for (size_t v = 0; v < self->varying; v++) {
            double through = 0;
            for (size_t b = 0; b < channels; b++)
                through += form->radius[a * channels + b] *
                           fabs(form->basis[b * n + self->varying_state[v]]);
            lyap_axpy(width, through, self->radius + v * width, self->weights + a * width);
        }
    }
    memset(self->shared, 0, n * n * sizeof(double));
    double trace =
        add_products(self, alpha, &self->channel, form->radius, &self->channel, self->shared);
    trace += add_products(self, 2, &self->channel, form->radius, &self->channel_rate, self->shared);
    return trace +
           add_products(self, 2, &self->channel, self->weights, &self->argument, self->shared);
}

bool lyap_inequality_decays(struct lyap_inequality *self, const double *gain, double alpha)
{
    size_t n = self->states;
    double shared_trace = bound_shared_terms(self, gain, alpha);
    double amplification = 2 * self->form->size * (1 + lyap_norm(self->inputs * n, gain));
    double size = amplification * (self->system_norm + self->radius_norm + alpha) + shared_trace;
    for (unsigned corner = 0; corner < 1U << self->form->coordinates; corner++) {
        take_corner(self, corner);
        double *matrix = self->matrix;
        lyap_gemm("NN", n, n, n, 1, self->corner, self->closed, 0, matrix);
        for (size_t i = 0; i < n; i++)
            for (size_t j = i; j < n; j++)
                matrix[i * n + j] +=
                    matrix[j * n + i] + alpha * self->corner[i * n + j] + self->shared[i * n + j];
        for (size_t v = 0; v < self->varying; v++)
            memcpy(self->costate.row + v * n, self->corner + self->varying_state[v] * n,
                   n * sizeof(double));
        take(self, &self->costate, self->varying);
        double trace = add_products(self, 2, &self->costate, self->radius, &self->argument, matrix);
        for (size_t at = 0; at < n * n; at++)
            matrix[at] = -matrix[at];
        if (!is_positive(self, size + trace, amplification * self->neglected))
            return false;
    }
    return true;
}

double lyap_inequality_level(struct lyap_inequality *self, size_t count, const double *rows,
                             const double *limit)
{
    size_t n = self->states;
    double level = INFINITY, reach[LYAP_MAX_STATES + LYAP_MAX_INPUTS];
    memset(self->shared, 0, n * n * sizeof(double));
    double trace =
        add_products(self, 1, &self->channel, self->form->radius, &self->channel, self->shared);
    for (unsigned corner = 0; corner < 1U << self->form->coordinates; corner++) {
        take_corner(self, corner);
        for (size_t at = 0; at < n * n; at++)
            self->matrix[at] = self->corner[at] - self->shared[at];
        if (!is_positive(self, self->form->size + trace, 0))
            return 0;
        measure(self, self->matrix, count, rows, reach);
        for (size_t k = 0; k < count; k++) {
            if (!(limit[k] > 0) || !isfinite(reach[k]))
                return 0;
            level = fmin(level, (limit[k] / reach[k]) * (limit[k] / reach[k]));
        }
    }
    return level * (1 - 8 * (double)n * DBL_EPSILON);
}
