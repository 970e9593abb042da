#include "verify/coordinates.h"

#include "design/linear.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "reference/reference.h"

#include <stdlib.h>
#include <string.h>

#define M LYAP_MAX_INPUTS
#define RANK_FLOOR 1e-9
#define GREATEST_SHARE 0.75 /* of the decay that the inputs cannot help, given up as margin */
#define HALVINGS 6          /* of the step in the search for the best trade */
#define FIRST_STEP 8        /* in powers of two */

struct lyap_chart lyap_chart_open(struct lyap_pool **pool, size_t states, size_t inputs)
{
    struct lyap_chart chart = {states, .inputs = inputs};
    double **matrices[] = {&chart.axes,     &chart.inverse, &chart.decay,
                           &chart.feedback, &chart.gain,    &chart.worst};
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        *matrices[k] = lyap_pool_doubles(pool, states * (states + inputs));
    return chart;
}

/* From the axes T: their inverse, and the decay condition's matrix T' (P A + A' P + alpha P) T. */
static void express(struct lyap_chart *chart, const double *p, const double *system, double alpha)
{
    size_t n = chart->states;
    double *a = lyap_dense_block(n, n, system, n + chart->inputs), *q = chart->decay;
    lyap_gemm("TN", n, n, n, 1, chart->axes, p, 0, chart->inverse);
    double *rates = lyap_dense_product("NN", n, n, n, chart->inverse, a);
    lyap_gemm("NN", n, n, n, 1, rates, chart->axes, 0, q);
    free(a), free(rates);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            q[i * n + j] = q[j * n + i] = q[i * n + j] + q[j * n + i] + (i == j ? alpha : 0);
}

/* With P = L L' and L' B headroom = O S W', the axes are L'^-1 O. */
static bool align_with_inputs(struct lyap_chart *chart, const double *p, const double *system,
                              size_t most)
{
    size_t n = chart->states, m = chart->inputs;
    double *factor = lyap_dense_copy(n * n, p), *b = lyap_dense_block(n, m, system + n, n + m);
    double size[M], w[M * M];
    bool found = lyap_cholesky(n, factor);
    for (size_t at = 0; at < n * m; at++)
        b[at] *= chart->headroom[at % m];
    double *whitened = lyap_dense_product("TN", n, n, m, factor, b);
    found = found && lyap_dense_svd(n, m, whitened, chart->axes, size, w);
    if (found)
        lyap_trsm("LLT", n, n, factor, chart->axes);
    free(factor), free(b), free(whitened);
    chart->moved = 0;
    for (size_t i = 0; found && i < most && i < n && size[i] > RANK_FLOOR * size[0];
         i++, chart->moved++)
        for (size_t k = 0; k < m; k++)
            chart->command[k * M + i] = chart->headroom[k] * w[i * m + k] / size[i];
    return found;
}

bool lyap_chart_fit(struct lyap_chart *chart, const double *p, const double *system, double alpha,
                    size_t most)
{
    if (!align_with_inputs(chart, p, system, most))
        return false;
    express(chart, p, system, alpha);
    size_t n = chart->states, moved = chart->moved, others = n - moved;
    if (others < 2)
        return true;
    double *block = lyap_dense_block(others, others, chart->decay + moved * (n + 1), n);
    double *axes = lyap_dense_block(n, others, chart->axes + moved, n), *values = lyap_doubles(n);
    bool found = lyap_dense_symmetric_eigen(others, block, values);
    for (size_t i = 0; i < n; i++)
        lyap_matvec(others, others, block, axes + i * others, chart->axes + i * n + moved);
    free(block), free(axes), free(values);
    express(chart, p, system, alpha);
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
static void design_feedback(const struct lyap_chart *chart, struct margins margin, double trade)
{
    size_t n = chart->states, moved = chart->moved, top = 0;
    const double *q = chart->decay;
    double *feedback = chart->feedback, *worst = chart->worst, schur[M * M], values[M],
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

/* Turns the feedback into a gain on s. Returns the greatest share of a headroom that |s| = 1 takes,
 * squared. */
static double to_commands(const struct lyap_chart *chart)
{
    size_t n = chart->states;
    double greatest = 0;
    memset(chart->gain, 0, chart->inputs * n * sizeof(double));
    for (size_t k = 0; k < chart->inputs; k++) {
        double *row = chart->gain + k * n;
        lyap_matvec_transposed_add(chart->moved, n, chart->feedback, chart->command + k * M, row);
        greatest = fmax(greatest, lyap_dot(n, row, row) / lyap_square(chart->headroom[k]));
    }
    return greatest;
}

double lyap_chart_gain(const struct lyap_chart *chart, double caution, double *gain, double *worst)
{
    size_t n = chart->states;
    const double *q = chart->decay;
    double slowest = n > chart->moved ? -q[n * n - 1] : INFINITY, size = 0;
    if (!(slowest > 0)) {
        for (size_t i = 0; i < n; i++)
            worst[i] = chart->axes[i * n + n - 1];
        return 0;
    }
    for (size_t i = 0; i < chart->moved; i++)
        size = fmax(size, sqrt(lyap_dot(n, q + i * n, q + i * n)));
    struct margins margin = {caution * size, fmin(caution, GREATEST_SHARE) * slowest};
    double least = INFINITY, best = 1 / (size + LYAP_UNDERFLOW);
    for (int halving = 0; halving < HALVINGS; halving++) {
        double centre = best, factor = exp2(ldexp(FIRST_STEP, -halving));
        const double trades[] = {centre, centre * factor, centre / factor};
        for (size_t k = halving > 0; k < LYAP_COUNT(trades); k++) {
            design_feedback(chart, margin, trades[k]);
            double share = to_commands(chart);
            if (share < least) {
                least = share;
                best = trades[k];
            }
        }
    }
    design_feedback(chart, margin, best);
    to_commands(chart);
    lyap_matmul(chart->inputs, n, n, chart->gain, chart->inverse, gain);
    lyap_matvec(n, n, chart->axes, chart->worst, worst);
    return 1 / least;
}

/* Fitted to the linearisation at the middle context. Where that fails, they are z itself. */
static struct lyap_chart fit_to_middle(struct lyap_pool **pool, const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    size_t n = plant->states, m = plant->inputs;
    struct lyap_chart chart = lyap_chart_open(pool, n, m);
    double *work = lyap_pool_doubles(pool, lyap_plant_work_size(plant)), context[LYAP_MAX_CONTEXTS];
    double *point = lyap_pool_doubles(pool, lyap_plant_point_size(plant));
    for (size_t j = 0; j < plant->contexts; j++)
        context[j] = lyap_interval_middle(theorem->context[j]);
    for (size_t k = 0; k < m; k++)
        chart.headroom[k] = input[k].max - input[k].min;
    lyap_reference_point(plant, work, context, theorem->setpoint, point, NULL);
    double *system = lyap_linear_system(plant, point), *p = lyap_pool_doubles(pool, n * n);
    const double *scheduled =
        theorem->subject == LYAP_SUBJECT_FIXED ? theorem->fixed_context : context;
    lyap_linear_model(plant, theorem->model, scheduled, p, chart.gain);
    if (!lyap_chart_fit(&chart, p, system, theorem->alpha, m))
        for (size_t at = 0; at < n * n; at++)
            chart.axes[at] = chart.inverse[at] = at % (n + 1) == 0;
    free(system);
    return chart;
}

void lyap_search_axes(const struct lyap_theorem *theorem, double level, double *axes)
{
    size_t n = theorem->plant->states;
    struct lyap_pool *pool = NULL;
    struct lyap_chart chart = fit_to_middle(&pool, theorem);
    for (size_t j = 0; j < n; j++) {
        double half = 0; /* twice what is needed, which covers the inverse's rounding */
        for (size_t i = 0; i < n; i++)
            half +=
                2 * fabs(chart.inverse[j * n + i]) * lyap_model_extent(theorem->model, i, level);
        for (size_t i = 0; i < n; i++)
            axes[i * n + j] = half * chart.axes[i * n + j];
    }
    lyap_pool_free(pool);
}
