#include "design/linear.h"

#include "base/memory.h"
#include "linalg/dense.h"
#include "math/riccati.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>

/* At an equilibrium, no state moves by more than this share of its scale in a second. */
#define STILL 1e-6
#define FASTEST_RATE 1e6
#define SLOWEST_RATE 1e-9
#define BISECTIONS 15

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

struct lyap_error lyap_context_text(const struct lyap_plant *plant, const double *context)
{
    struct lyap_error where = {""};
    for (size_t j = 0; j < plant->contexts; j++)
        lyap_fail(&where, "%s%s %s = %.4g", where.text, j ? "," : " at",
                  LYAP_CONTEXT(plant, plant->variable)[j].name, context[j]);
    return where;
}

double *lyap_linear_system(const struct lyap_plant *plant, const double *point)
{
    size_t n = plant->states, width = n + plant->inputs;
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *system = lyap_doubles(n * width), *column = lyap_doubles(lyap_plant_order(plant));
    lyap_plant_linearise(plant, work, point);
    for (size_t j = 0; j < width; j++) {
        lyap_plant_column(plant, work, j < n ? j : j + plant->contexts, column);
        for (size_t i = 0; i < n; i++)
            system[i * width + j] = column[i];
    }
    free(work), free(column);
    return system;
}

void lyap_linear_model(const struct lyap_plant *plant, const struct lyap_model *model,
                       const double *context, double *p, double *gain)
{
    size_t n = plant->states;
    double *schedule = lyap_doubles(lyap_model_schedule_size(model));
    double *work = lyap_doubles(lyap_model_work_size(model)), *z = lyap_doubles(n);
    lyap_model_schedule(model, context, schedule);
    lyap_model_local(plant, model, schedule, work, z, p, gain);
    for (size_t i = 0; i < plant->inputs * n; i++)
        gain[i] = -gain[i];
    free(schedule), free(work), free(z);
}

/* Takes ownership of `point`. */
static struct lyap_linear linearise(const struct lyap_plant *plant, double *point)
{
    size_t n = plant->states, m = plant->inputs;
    double *system = lyap_linear_system(plant, point), *scale = lyap_doubles(n + m);
    for (size_t i = 0; i < n + m; i++)
        scale[i] = lyap_linear_unit(plant, i);
    for (size_t at = 0; at < n * (n + m); at++)
        system[at] = lyap_linear_slope(system[at] * scale[at % (n + m)] / scale[at / (n + m)]);
    struct lyap_linear linear = {plant,
                                 n,
                                 m,
                                 point,
                                 scale,
                                 .a = lyap_dense_block(n, n, system, n + m),
                                 .b = lyap_dense_block(n, m, system + n, n + m)};
    free(system);
    return linear;
}

static bool is_equilibrium(const struct lyap_linear *linear, double *work)
{
    size_t n = linear->states;
    double *rates = lyap_doubles(lyap_plant_order(linear->plant));
    double allowed = STILL * fmax(1, lyap_dense_norm(n, n, linear->a));
    bool still = true;
    lyap_plant_rates(linear->plant, work, linear->point, rates);
    for (size_t i = 0; i < n; i++)
        still = still && fabs(rates[i]) <= allowed * linear->scale[i];
    free(rates);
    return still;
}

int lyap_linear_open(struct lyap_linear *linear, const struct lyap_plant *plant,
                     const double *context, const double *setpoint, struct lyap_error *error)
{
    size_t n = plant->states;
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    bool reachable = lyap_reference_point(plant, work, context, setpoint, point, NULL);
    *linear = linearise(plant, point);
    linear->reachable = reachable;
    const char *problem = NULL;
    if (!linear->reachable && !is_equilibrium(linear, work))
        problem = "no equilibrium holds the setpoint";
    else if (!isfinite(lyap_dense_norm(n, n, linear->a) +
                       lyap_dense_norm(n, plant->inputs, linear->b)))
        problem = "a rate has no finite slope at the equilibrium";
    free(work);
    if (!problem)
        return 0;
    return lyap_fail(error, "%s: %s%s", plant->path, problem,
                     lyap_context_text(plant, context).text);
}

void lyap_linear_sample(struct lyap_linear *linear, double period)
{
    if (linear->period == period)
        return;
    size_t n = linear->states, m = linear->inputs, size = n + m;
    double *step = lyap_doubles(size * size);
    struct lyap_scratch scratch = lyap_dense_scratch(n, m);
    lyap_regulator_sample(scratch,
                          &(struct lyap_regulator){n, m, linear->a, linear->b, .period = period},
                          step, NULL);
    free(linear->held_a), free(linear->held_b);
    linear->period = period;
    linear->held_a = lyap_dense_block(n, n, step, size);
    linear->held_b = lyap_dense_block(n, m, step + n, size);
    free(step), free(scratch.next);
}

void lyap_linear_close(struct lyap_linear *linear)
{
    free(linear->point), free(linear->scale), free(linear->a), free(linear->b);
    free(linear->held_a), free(linear->held_b);
}

/* For the matrix forms of the decay and held-step conditions: -dV/dt, and -V one period on. */
struct linear_loop {
    size_t states;
    double period, *falling, *next;
    const double *p;
};

static struct linear_loop close_loop(const struct lyap_linear *linear, const double *p,
                                     const double *k)
{
    size_t n = linear->states, m = linear->inputs;
    struct linear_loop loop = {n, linear->period, lyap_doubles(n * n), lyap_doubles(n * n), p};
    double *a = lyap_dense_copy(n * n, linear->a), *held = lyap_dense_copy(n * n, linear->held_a);
    lyap_gemm("NN", n, m, n, -1, linear->b, k, 1, a);
    lyap_gemm("NN", n, n, n, 1, p, a, 0, loop.falling);
    lyap_dense_symmetrise(n, -1, loop.falling);
    lyap_gemm("NN", n, m, n, -1, linear->held_b, k, 1, held);
    lyap_dense_add_congruent(n, -1, held, p, loop.next);
    free(a), free(held);
    return loop;
}

static bool decays(const struct linear_loop *loop, bool held, double rate)
{
    return lyap_dense_is_positive(loop->states, held ? loop->next : loop->falling,
                                  held ? exp(-rate * loop->period) : -rate, loop->p);
}

bool lyap_linear_decays(const struct lyap_linear *linear, const double *p, const double *k,
                        double rate)
{
    struct linear_loop loop = close_loop(linear, p, k);
    bool both = decays(&loop, false, rate) && decays(&loop, true, rate);
    free(loop.falling), free(loop.next);
    return both;
}

bool lyap_linear_held_decays(const struct lyap_linear *linear, const double *p, const double *k,
                             double rate)
{
    struct linear_loop loop = close_loop(linear, p, k);
    bool held = decays(&loop, true, rate);
    free(loop.falling), free(loop.next);
    return held;
}

static double greatest_rate(const struct linear_loop *loop, bool held)
{
    double low = SLOWEST_RATE, high = FASTEST_RATE;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = sqrt(low * high);
        *(decays(loop, held, middle) ? &low : &high) = middle;
    }
    return low > SLOWEST_RATE ? low : 0;
}

struct lyap_decay_rates lyap_linear_decay(const struct lyap_linear *linear, const double *p,
                                          const double *k)
{
    struct linear_loop loop = close_loop(linear, p, k);
    struct lyap_decay_rates decay = {greatest_rate(&loop, false), greatest_rate(&loop, true)};
    free(loop.falling), free(loop.next);
    return decay;
}

int lyap_design_continuous_lqr(const struct lyap_plant *plant, const double *point,
                               const double *weights, double *gain, struct lyap_error *error)
{
    size_t n = plant->states, m = plant->inputs;
    double *q = lyap_doubles(n * n), *r = lyap_doubles(m * m), *p = lyap_doubles(n * n);
    struct lyap_linear linear =
        linearise(plant, lyap_dense_copy(lyap_plant_point_size(plant), point));
    for (size_t i = 0; i < n; i++)
        q[i * n + i] = weights[i] * pow(linear.scale[i], 2);
    for (size_t i = 0; i < m; i++)
        r[i * m + i] = LYAP_INPUTS(plant, weights)[i] * pow(linear.scale[n + i], 2);
    struct lyap_scratch scratch = lyap_dense_scratch(n, m);
    bool solved = lyap_riccati(
        scratch, &(struct lyap_regulator){n, m, linear.a, linear.b, q, r, 0, 0}, p, gain);
    for (size_t i = 0; i < m * n; i++)
        gain[i] *= linear.scale[n + i / n] / linear.scale[i % n];
    lyap_linear_close(&linear);
    free(q), free(r), free(p), free(scratch.next);
    return solved ? 0 : lyap_fail(error, "no LQR with these weights stabilises %s", plant->path);
}
