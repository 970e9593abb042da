#include "verify/coordinates.h"

#include "design/linear.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <stdlib.h>
#include <string.h>

#define M LYAP_MAX_INPUTS
#define RANK_FLOOR 1e-9
#define GREATEST_SHARE 0.75 /* of the decay that the inputs cannot help, given up as margin */
#define HALVINGS 6          /* of the step in the search for the best trade */
#define FIRST_STEP 8        /* in powers of two */

struct lyap_coordinates lyap_coordinates_open(struct lyap_pool **pool, size_t states, size_t inputs)
{
    struct lyap_coordinates coords = {states, .inputs = inputs};
    double **matrices[] = {&coords.axes,     &coords.inverse, &coords.decay, &coords.held,
                           &coords.feedback, &coords.gain,    &coords.worst};
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(pool, states * (states + inputs));
    return coords;
}

/* From the axes T: their inverse, and the decay condition's matrix T' (P A + A' P + alpha P) T. */
static void express(struct lyap_coordinates *coords, const double *p, const double *system,
                    double alpha)
{
    size_t n = coords->states;
    double *a = lyap_dense_block(n, n, system, n + coords->inputs), *q = coords->decay;
    lyap_gemm("TN", n, n, n, 1, coords->axes, p, 0, coords->inverse);
    double *rates = lyap_dense_product("NN", n, n, n, coords->inverse, a);
    lyap_gemm("NN", n, n, n, 1, rates, coords->axes, 0, q);
    free(a), free(rates);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            q[i * n + j] = q[j * n + i] = q[i * n + j] + q[j * n + i] + (i == j ? alpha : 0);
    if (coords->has_held)
        lyap_dense_add_congruent(n, 1, coords->axes, coords->held, q);
}

/* With P = L L' and L' B headroom = O S W', the axes are L'^-1 O. */
static bool align_with_inputs(struct lyap_coordinates *coords, const double *p,
                              const double *system, size_t most)
{
    size_t n = coords->states, m = coords->inputs;
    double *factor = lyap_dense_copy(n * n, p), *b = lyap_dense_block(n, m, system + n, n + m);
    double size[M], w[M * M];
    bool found = lyap_cholesky(n, factor);
    for (size_t at = 0; at < n * m; at++)
        b[at] *= coords->headroom[at % m];
    double *whitened = lyap_dense_product("TN", n, n, m, factor, b);
    found = found && lyap_dense_svd(n, m, whitened, coords->axes, size, w);
    if (found)
        lyap_trsm("LLT", n, n, factor, coords->axes);
    free(factor), free(b), free(whitened);
    coords->moved = 0;
    for (size_t i = 0; found && i < most && i < n && size[i] > RANK_FLOOR * size[0];
         i++, coords->moved++)
        for (size_t k = 0; k < m; k++)
            coords->command[k * M + i] = coords->headroom[k] * w[i * m + k] / size[i];
    return found;
}

bool lyap_coordinates_fit(struct lyap_coordinates *coords, const double *p, const double *system,
                          double alpha, size_t most)
{
    if (!align_with_inputs(coords, p, system, most))
        return false;
    express(coords, p, system, alpha);
    size_t n = coords->states, moved = coords->moved, others = n - moved;
    if (others < 2)
        return true;
    double *block = lyap_dense_block(others, others, coords->decay + moved * (n + 1), n);
    double *axes = lyap_dense_block(n, others, coords->axes + moved, n), *values = lyap_doubles(n);
    bool found = lyap_dense_symmetric_eigen(others, block, values);
    for (size_t i = 0; i < n; i++)
        lyap_matvec(others, others, block, axes + i * others, coords->axes + i * n + moved);
    free(block), free(axes), free(values);
    express(coords, p, system, alpha);
    return found;
}

struct margins {
    double moved, unmoved;
};

/*
 * Feedback J (moved x states) adds J + J' to the decay. Its last columns cancel a part of the
 * coupling, which `trade` sets, and its first ones the Schur complement that is then left. For one
 * input, the best trade gives the shortest J that there is.
 */
static void design_feedback(const struct lyap_coordinates *coords, struct margins margin,
                            double trade)
{
    size_t n = coords->states, moved = coords->moved, top = 0;
    const double *q = coords->decay;
    double *feedback = coords->feedback, *worst = coords->worst, schur[M * M], values[M],
           vectors[M * M];
    for (size_t i = 0; i < moved; i++)
        for (size_t j = 0; j < moved; j++)
            schur[i * moved + j] = q[i * n + j] + (i == j ? margin.moved : 0);
    for (size_t k = moved; k < n; k++) {
        double room = -q[k * n + k] - margin.unmoved, cancelled = 1 / (1 + trade * room);
        for (size_t i = 0; i < moved; i++) {
            feedback[i * n + k] = -cancelled * q[i * n + k];
            for (size_t j = 0; j < moved; j++)
                schur[i * moved + j] +=
                    q[i * n + k] * q[j * n + k] * (1 - cancelled) * (1 - cancelled) / room;
        }
    }
    lyap_symmetric_eigen(moved, schur, values, vectors);
    for (size_t i = 0; i < moved; i++) {
        top = values[i] > values[top] ? i : top;
        for (size_t j = 0; j < moved; j++) {
            feedback[i * n + j] = 0;
            for (size_t e = 0; e < moved; e++)
                feedback[i * n + j] -=
                    fmax(values[e], 0) / 2 * vectors[e * moved + i] * vectors[e * moved + j];
        }
    }
    for (size_t k = 0; k < n; k++) {
        worst[k] = k < moved ? vectors[top * moved + k] : 0;
        for (size_t i = 0; k >= moved && i < moved; i++)
            worst[k] += vectors[top * moved + i] * (q[i * n + k] + feedback[i * n + k]) /
                        (-q[k * n + k] - margin.unmoved);
    }
}

/* The greatest share of a headroom that the gain on s takes at |s| = 1, squared. */
static double share_taken(const struct lyap_coordinates *coords)
{
    size_t n = coords->states;
    double greatest = 0;
    for (size_t k = 0; k < coords->inputs; k++) {
        const double *row = coords->gain + k * n;
        greatest = fmax(greatest, lyap_dot(n, row, row) / lyap_square(coords->headroom[k]));
    }
    return greatest;
}

/* Turns the feedback into a gain on s, and returns that share. */
static double to_commands(const struct lyap_coordinates *coords)
{
    size_t n = coords->states;
    memset(coords->gain, 0, coords->inputs * n * sizeof(double));
    for (size_t k = 0; k < coords->inputs; k++)
        lyap_matvec_transposed_add(coords->moved, n, coords->feedback, coords->command + k * M,
                                   coords->gain + k * n);
    return share_taken(coords);
}

double lyap_coordinates_level(const struct lyap_coordinates *coords, const double *gain)
{
    lyap_matmul(coords->inputs, coords->states, coords->states, gain, coords->axes, coords->gain);
    return 1 / share_taken(coords);
}

double lyap_coordinates_gain(const struct lyap_coordinates *coords, double caution, double *gain,
                             double *worst)
{
    size_t n = coords->states;
    const double *q = coords->decay;
    double slowest = n > coords->moved ? -q[n * n - 1] : INFINITY, size = 0;
    if (!(slowest > 0)) {
        for (size_t i = 0; i < n; i++)
            worst[i] = coords->axes[i * n + n - 1];
        return 0;
    }
    for (size_t i = 0; i < coords->moved; i++)
        size = fmax(size, sqrt(lyap_dot(n, q + i * n, q + i * n)));
    struct margins margin = {caution * size, fmin(caution, GREATEST_SHARE) * slowest};
    double least = INFINITY, best = 1 / (size + LYAP_UNDERFLOW);
    for (int halving = 0; halving < HALVINGS; halving++) {
        double centre = best, factor = exp2(ldexp(FIRST_STEP, -halving));
        const double trades[] = {centre, centre * factor, centre / factor};
        for (size_t k = halving > 0; k < LYAP_COUNT(trades); k++) {
            design_feedback(coords, margin, trades[k]);
            double share = to_commands(coords);
            if (share < least) {
                least = share;
                best = trades[k];
            }
        }
    }
    design_feedback(coords, margin, best);
    to_commands(coords);
    lyap_matmul(coords->inputs, n, n, coords->gain, coords->inverse, gain);
    lyap_matvec(n, n, coords->axes, coords->worst, worst);
    return 1 / least;
}

/* Fitted to the linearisation at the middle context. Where that fails, they are z itself. */
static struct lyap_coordinates fit_to_middle(struct lyap_pool **pool,
                                             const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    size_t n = plant->states, m = plant->inputs;
    struct lyap_coordinates coords = lyap_coordinates_open(pool, n, m);
    double *work = lyap_pool_doubles(pool, lyap_plant_work_size(plant)), context[LYAP_MAX_CONTEXTS];
    double *point = lyap_pool_doubles(pool, lyap_plant_point_size(plant));
    lyap_theorem_middle(theorem, context);
    for (size_t k = 0; k < m; k++)
        coords.headroom[k] = input[k].max - input[k].min;
    lyap_theorem_equilibrium(theorem, work, context, point, NULL);
    double *system = lyap_linear_system(plant, point), *p = lyap_pool_doubles(pool, n * n);
    const double *scheduled =
        theorem->subject == LYAP_SUBJECT_FIXED ? theorem->fixed_context : context;
    lyap_linear_model(plant, theorem->model, scheduled, p, coords.gain);
    if (!lyap_coordinates_fit(&coords, p, system, theorem->premises.alpha, m))
        for (size_t at = 0; at < n * n; at++)
            coords.axes[at] = coords.inverse[at] = at % (n + 1) == 0;
    free(system);
    return coords;
}

void lyap_search_axes(const struct lyap_theorem *theorem, double level, double *axes)
{
    size_t n = theorem->plant->states;
    struct lyap_pool *pool = NULL;
    struct lyap_coordinates coords = fit_to_middle(&pool, theorem);
    for (size_t j = 0; j < n; j++) {
        double half = 0; /* twice what is needed, which covers the inverse's rounding */
        for (size_t i = 0; i < n; i++)
            half += 2 * fabs(coords.inverse[j * n + i]) * lyap_region_extent(theorem, i, level);
        for (size_t i = 0; i < n; i++)
            axes[i * n + j] = half * coords.axes[i * n + j];
    }
    lyap_pool_free(pool);
}
