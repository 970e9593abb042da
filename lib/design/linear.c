#include "design/linear.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "linalg/riccati.h"
#include "model/model.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* At rest, no state moves by more than this share of its scale in a second. */
#define REST 1e-6
/* A slope below this, in balanced units, is what rounding left of 0, as in cos(pi/2). */
#define ROUNDING 1e-14
#define FASTEST_RATE 1e6
#define SLOWEST_RATE 1e-6
#define BISECTIONS 14

int lyap_linear_setpoint(const struct lyap_config *config, const struct lyap_plant *plant,
                         double *setpoint, struct lyap_error *error)
{
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    for (size_t k = 0; k < plant->setpoints; k++)
        point[plant->setpoint_state[k]] = plant->setpoint_default[k];
    int status = lyap_plant_assign(plant, &config->setpoint, point, error);
    for (size_t k = 0; k < plant->setpoints; k++)
        setpoint[k] = point[plant->setpoint_state[k]];
    free(point);
    return status;
}

char *lyap_context_text(const struct lyap_plant *plant, const double *context)
{
    char *text = lyap_format("%s", "");
    for (size_t j = 0; j < plant->contexts; j++) {
        char *longer = lyap_format("%s%s %s = %.4g", text, j ? "," : " at",
                                   plant->variable[plant->states + j].name, context[j]);
        free(text);
        text = longer;
    }
    return text;
}

double lyap_linear_unit(const struct lyap_plant *plant, size_t index)
{
    return index < plant->states ? lyap_plant_balanced_unit(plant, index)
                                 : lyap_model_unit(plant, index);
}

double lyap_linear_slope(double slope)
{
    return fabs(slope) < ROUNDING ? 0 : slope;
}

static void allocate(struct lyap_linear *linear, const struct lyap_plant *plant)
{
    size_t n = plant->states, m = plant->inputs;
    *linear = (struct lyap_linear){.plant = plant,
                                   .states = n,
                                   .inputs = m,
                                   .point = lyap_doubles(n + plant->contexts + m),
                                   .scale = lyap_doubles(n + m),
                                   .a = lyap_doubles(n * n),
                                   .b = lyap_doubles(n * m)};
    for (size_t i = 0; i < n + m; i++)
        linear->scale[i] = lyap_linear_unit(plant, i);
}

static void linearise(struct lyap_linear *linear, double *work)
{
    const struct lyap_plant *plant = linear->plant;
    size_t n = linear->states, m = linear->inputs;
    double *column = lyap_doubles(n + plant->contexts);
    lyap_plant_linearise(plant, work, linear->point);
    for (size_t j = 0; j < n + m; j++) {
        lyap_plant_column(plant, work, j < n ? j : j + plant->contexts, column);
        for (size_t i = 0; i < n; i++)
            *(j < n ? &linear->a[i * n + j] : &linear->b[i * m + j - n]) =
                lyap_linear_slope(column[i] * linear->scale[j] / linear->scale[i]);
    }
    free(column);
}

static bool is_at_rest(const struct lyap_linear *linear, double *work)
{
    size_t n = linear->states;
    double *rates = lyap_doubles(n + linear->plant->contexts);
    double allowed = REST * fmax(1, lyap_dense_norm(n, n, linear->a));
    bool rests = true;
    lyap_plant_rates(linear->plant, work, linear->point, rates);
    for (size_t i = 0; i < n; i++)
        rests = rests && fabs(rates[i]) <= allowed * linear->scale[i];
    free(rates);
    return rests;
}

int lyap_linear_open(struct lyap_linear *linear, const struct lyap_plant *plant,
                     const double *context, const double *setpoint, struct lyap_error *error)
{
    size_t n = plant->states;
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    allocate(linear, plant);
    linear->reachable = lyap_reference_point(plant, work, context, setpoint, linear->point, NULL);
    linearise(linear, work);
    const char *problem = NULL;
    if (!linear->reachable && !is_at_rest(linear, work))
        problem = "no equilibrium holds the setpoint";
    else if (!isfinite(lyap_dense_norm(n, n, linear->a) +
                       lyap_dense_norm(n, plant->inputs, linear->b)))
        problem = "a rate has no finite slope at the equilibrium";
    free(work);
    if (!problem)
        return 0;
    char *where = lyap_context_text(plant, context);
    lyap_fail(error, "%s: %s%s", plant->path, problem, where);
    free(where);
    return -1;
}

void lyap_linear_sample(struct lyap_linear *linear, double period)
{
    if (linear->period == period)
        return;
    size_t n = linear->states, m = linear->inputs, size = n + m;
    double *step = lyap_doubles(size * size);
    lyap_regulator_sample(&(struct lyap_regulator){n, m, linear->a, linear->b, .period = period},
                          step, NULL);
    free(linear->held_a), free(linear->held_b);
    linear->period = period;
    linear->held_a = lyap_dense_block(n, n, step, size);
    linear->held_b = lyap_dense_block(n, m, step + n, size);
    free(step);
}

void lyap_linear_close(struct lyap_linear *linear)
{
    free(linear->point), free(linear->scale), free(linear->a), free(linear->b);
    free(linear->held_a), free(linear->held_b);
}

/* The matrices of -dV/dt, and of -V one period on. */
struct closed_loop {
    size_t states;
    double period, *falling, *next;
    const double *p;
};

static struct closed_loop close_loop(const struct lyap_linear *linear, const double *p,
                                     const double *k)
{
    size_t n = linear->states, m = linear->inputs;
    struct closed_loop loop = {n, linear->period, lyap_doubles(n * n), lyap_doubles(n * n), p};
    double *a = lyap_dense_copy(n * n, linear->a), *held = lyap_dense_copy(n * n, linear->held_a);
    lyap_gemm("NN", n, m, n, -1, linear->b, k, 1, a);
    lyap_gemm("NN", n, n, n, 1, p, a, 0, loop.falling);
    lyap_dense_symmetrise(n, -1, loop.falling);
    lyap_gemm("NN", n, m, n, -1, linear->held_b, k, 1, held);
    lyap_dense_add_congruent(n, -1, held, p, loop.next);
    free(a), free(held);
    return loop;
}

static bool decays(const struct closed_loop *loop, bool held, double rate)
{
    return lyap_dense_is_positive(loop->states, held ? loop->next : loop->falling,
                                  held ? exp(-rate * loop->period) : -rate, loop->p);
}

bool lyap_linear_decays(const struct lyap_linear *linear, const double *p, const double *k,
                        double rate)
{
    struct closed_loop loop = close_loop(linear, p, k);
    bool both = decays(&loop, false, rate) && decays(&loop, true, rate);
    free(loop.falling), free(loop.next);
    return both;
}

static double greatest_rate(const struct closed_loop *loop, bool held)
{
    double low = SLOWEST_RATE, high = FASTEST_RATE;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = sqrt(low * high);
        *(decays(loop, held, middle) ? &low : &high) = middle;
    }
    return low > SLOWEST_RATE ? low : 0;
}

struct lyap_decay lyap_linear_decay(const struct lyap_linear *linear, const double *p,
                                    const double *k)
{
    struct closed_loop loop = close_loop(linear, p, k);
    struct lyap_decay decay = {greatest_rate(&loop, false), greatest_rate(&loop, true)};
    free(loop.falling), free(loop.next);
    return decay;
}

int lyap_design_continuous_lqr(const struct lyap_plant *plant, const double *point,
                               const double *weights, double *gain, struct lyap_error *error)
{
    size_t n = plant->states, m = plant->inputs;
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *q = lyap_doubles(n * n), *r = lyap_doubles(m * m), *p = lyap_doubles(n * n);
    struct lyap_linear linear;
    allocate(&linear, plant);
    memcpy(linear.point, point, (n + plant->contexts + m) * sizeof *point);
    linearise(&linear, work);
    for (size_t i = 0; i < n; i++)
        q[i * n + i] = weights[i] * pow(linear.scale[i], 2);
    for (size_t i = 0; i < m; i++)
        r[i * m + i] = weights[n + plant->contexts + i] * pow(linear.scale[n + i], 2);
    bool solved =
        lyap_riccati(&(struct lyap_regulator){n, m, linear.a, linear.b, q, r, 0, 0}, p, gain);
    for (size_t i = 0; i < m * n; i++)
        gain[i] *= linear.scale[n + i / n] / linear.scale[i % n];
    lyap_linear_close(&linear);
    free(work), free(q), free(r), free(p);
    return solved ? 0 : lyap_fail(error, "no LQR with these weights stabilises %s", plant->path);
}
