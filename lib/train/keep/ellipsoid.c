#include "train/keep/ellipsoid.h"

#include "base/number.h"
#include "certificate/envelope.h"
#include "design/tuning.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "train/keep/barrier_loss.h"
#include "train/keep/lbfgs.h"
#include "train/keep/regulator.h"

#include <stdlib.h>
#include <string.h>

/* Weights beside the logarithm of the bound. One per cent of the ticks counts as a factor of e. */
#define ALTERED_WEIGHT 100.0
#define LIMIT_WEIGHT 1000.0
/*
 * These choose among sets with nearly the same bound: a small one, held briskly and cheaply. They
 * are light, since a thin set leaves neither the policy nor the filter any room.
 */
#define SIZE_WEIGHT 0.1
#define DECAY_WEIGHT 0.05
#define EFFORT_WEIGHT 0.02
/* The shares of a state's room that the inner envelope may take, and of an input's on the level. */
#define STATE_SHARE 0.8
#define INPUT_SHARE 0.8
/* Evaluations of the loss. A large plant gets as many as this work allows, in nodes x states^3. */
#define MOST_EVALUATIONS 300
#define LEAST_EVALUATIONS 30
#define MOST_WORK 2e8

/*
 * The parameters are an LQR's weights, which all nodes share. Q = F F', where F is `spread` times
 * a unit lower triangle times a diagonal. The triangle's rows come first, with the logarithms of
 * that diagonal in place of its ones. The logarithms of R follow.
 */
struct ellipsoid_fit {
    const struct lyap_ellipsoid_task *task;
    size_t states, inputs, nodes;
    struct lyap_conditions conditions;
    struct lyap_tuned_lqr *lqr;
    double *unit;   /* the balanced ones: of the states, then of the inputs */
    double *spread; /* one over each state's typical error, in those */
    double *reach;  /* the most that the inner envelope may take of each state */
    double *factor, *q, *in_q;
    double *p, *in_p; /* for each node, in the plant's own units */
    double *inverse;  /* of each node's P, in balanced units */
    double *least;    /* likewise for the design, at the default bound, over the number of states */
    double *blend, *in_blend;
    double *extent;
    double cost;    /* as in the result */
    size_t *widest; /* the node of each extent */
};

static size_t triangle(size_t rows)
{
    return rows * (rows + 1) / 2;
}

/* A power of -1 takes P to the plant's own units, and a gradient in P from them. */
static void convert(const struct ellipsoid_fit *fit, double power, double factor, double *matrix)
{
    for (size_t i = 0; i < fit->states; i++)
        for (size_t j = 0; j < fit->states; j++) {
            double unit = fit->unit[i] * fit->unit[j];
            matrix[i * fit->states + j] *= power < 0 ? factor / unit : factor * unit;
        }
}

static void form_weights(struct ellipsoid_fit *fit, const double *x, double *r)
{
    size_t n = fit->states;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            fit->factor[i * n + j] =
                fit->spread[i] * (i == j ? 1 : x[triangle(i) + j]) * exp(x[triangle(j) + j]);
    lyap_gemm("NT", n, n, n, 1, fit->factor, fit->factor, 0, fit->q);
    for (size_t j = 0; j < fit->inputs; j++)
        r[j] = exp(x[triangle(n) + j]);
}

/* Returns the loss of a small Q, which is the least that V falls by. */
static double chain_weights(const struct ellipsoid_fit *fit, const double *x, const double *in_r,
                            double *gradient)
{
    size_t n = fit->states;
    double *in_factor = lyap_dense_product("NN", n, n, n, fit->in_q, fit->factor), loss = 0;
    for (size_t j = 0; j < n; j++) {
        size_t own = triangle(j) + j;
        loss -= DECAY_WEIGHT * x[own] / (double)n;
        gradient[own] = -DECAY_WEIGHT / (double)n;
        for (size_t i = j; i < n; i++) {
            gradient[own] += 2 * in_factor[i * n + j] * fit->factor[i * n + j];
            if (i > j)
                gradient[triangle(i) + j] = 2 * in_factor[i * n + j] * fit->spread[i] * exp(x[own]);
        }
    }
    for (size_t j = 0; j < fit->inputs; j++)
        gradient[triangle(n) + j] = in_r[j] * exp(x[triangle(n) + j]);
    free(in_factor);
    return loss;
}

/* Returns the logarithm of the level set's mean radius, or NaN. */
static double solve_node(struct ellipsoid_fit *fit, size_t node, const double *r)
{
    size_t n = fit->states;
    struct lyap_tuned_lqr *lqr = &fit->lqr[node];
    double *inverse = fit->inverse + node * n * n, size = 0;
    if (!lyap_tuned_lqr_solve(lqr, fit->q, r) ||
        !lyap_dense_cholesky(n, memcpy(inverse, lqr->p, n * n * sizeof *inverse)))
        return NAN;
    for (size_t i = 0; i < n; i++)
        size -= log(inverse[i * n + i]) / (double)n;
    lyap_dense_invert_definite(n, memcpy(inverse, lqr->p, n * n * sizeof *inverse));
    convert(fit, -1, 1, memcpy(fit->p + node * n * n, lqr->p, n * n * sizeof *inverse));
    for (size_t i = 0; i < n; i++) {
        double extent = sqrt(inverse[i * n + i]) * fit->unit[i];
        if (node == 0 || extent > fit->extent[i])
            fit->extent[i] = extent, fit->widest[i] = node;
    }
    return size;
}

/* Writes `in_p`. */
static double altered_loss(struct ellipsoid_fit *fit)
{
    const struct lyap_ellipsoid_task *task = fit->task;
    const struct lyap_grid *grid = lyap_model_grid(task->controller->model);
    size_t entries = fit->states * fit->states;
    double weight = ALTERED_WEIGHT / (double)(task->episode_count * LYAP_KEPT_SAMPLES), count = 0;
    memset(fit->in_p, 0, fit->nodes * entries * sizeof(double));
    for (size_t k = 0; k < task->episode_count; k++) {
        const struct lyap_kept_episode *episode = &task->episodes[k];
        struct lyap_blend blend;
        double share[LYAP_MAX_GRID_NODES];
        if (episode->samples == 0)
            continue;
        lyap_grid_locate(grid, episode->context, &blend);
        lyap_grid_mix(grid, &blend, LYAP_NO_AXIS, entries, fit->p, fit->blend);
        count += lyap_barrier_loss(&fit->conditions, episode, fit->states, fit->reach, fit->blend,
                                   fit->in_blend);
        lyap_grid_shares(grid, &blend, LYAP_NO_AXIS, share);
        for (size_t node = 0; node < fit->nodes; node++)
            lyap_axpy(entries, weight * share[node], fit->in_blend, fit->in_p + node * entries);
    }
    for (size_t node = 0; node < fit->nodes; node++)
        convert(fit, -1, 1, fit->in_p + node * entries);
    return weight * count;
}

/* The most of a row times z on the level set is the root of `square`, and `at` is P^-1 row. */
static void add_reach_slope(const struct ellipsoid_fit *fit, size_t node, const double *at,
                            double square, double in_logarithm)
{
    size_t n = fit->states;
    lyap_gemm("NN", n, 1, n, -in_logarithm / (2 * square), at, at, 1, fit->in_p + node * n * n);
}

/* `weight` times the logarithm of a state's extent, and a penalty on `excess`, which moves with it.
 */
static double extent_loss(const struct ellipsoid_fit *fit, size_t state, double weight,
                          double excess)
{
    size_t n = fit->states, node = fit->widest[state];
    const double *row = fit->inverse + (node * n + state) * n;
    add_reach_slope(fit, node, row, row[state], weight + 2 * LIMIT_WEIGHT * excess);
    return weight * log(fit->extent[state]) + LIMIT_WEIGHT * excess * excess;
}

static double bounds_loss(const struct ellipsoid_fit *fit)
{
    const struct lyap_ellipsoid_task *task = fit->task;
    size_t tightest = 0, bounded = 0;
    double loss = 0;
    for (size_t i = 0; i < fit->states; i++)
        bounded += isfinite(task->bound[i]) != 0;
    for (size_t i = 0; i < fit->states; i++) {
        double most = fit->reach[i] / LYAP_INNER_SHARE, weight = 0;
        if (isfinite(task->bound[i])) {
            most = task->is_binding ? task->bound[i] : fmax(most, task->bound[i]);
            weight = 1 / (double)bounded;
        }
        loss += extent_loss(fit, i, weight, fmax(log(fit->extent[i] / most), 0));
        if (fit->extent[i] / task->bound[i] > fit->extent[tightest] / task->bound[tightest])
            tightest = i;
    }
    double shortfall = fmin(log(fit->extent[tightest] / task->bound[tightest]), 0);
    return loss + extent_loss(fit, tightest, 0, shortfall);
}

/*
 * The episodes say nothing of directions that the policy leaves at rest, but a hostile one will
 * not. So the level set must be about as wide as the design's, in every direction.
 */
static double thinness_loss(const struct ellipsoid_fit *fit, size_t node)
{
    size_t entries = fit->states * fit->states;
    const double *least = fit->least + node * entries;
    double trace = lyap_dot(entries, fit->lqr[node].p, least);
    double excess = fmax(log(trace) / 2, 0);
    lyap_axpy(entries, LIMIT_WEIGHT * excess / trace, least, fit->in_p + node * entries);
    return LIMIT_WEIGHT * excess * excess;
}

/* For what the gain asks of each input on the level set. Writes the gradient in K. */
static double effort_loss(const struct ellipsoid_fit *fit, size_t node, double *in_k)
{
    const struct lyap_plant *plant = fit->task->controller->plant;
    size_t n = fit->states;
    double loss = 0, weight = EFFORT_WEIGHT / (double)(fit->nodes * fit->inputs);
    for (size_t j = 0; j < fit->inputs; j++) {
        const double *gain = fit->lqr[node].k + j * n;
        double held = LYAP_INPUTS(plant, fit->task->linear[node].point)[j], *at = in_k + j * n;
        double room = lyap_keep_room(plant, lyap_plant_order(plant) + j, held) / fit->unit[n + j];
        lyap_matvec(n, n, fit->inverse + node * n * n, gain, at);
        double square = lyap_dot(n, gain, at) + 1e-12;
        double used = log(sqrt(square) / (INPUT_SHARE * room)), excess = fmax(used, 0);
        double slope = weight + 2 * LIMIT_WEIGHT * excess;
        loss += weight * used + LIMIT_WEIGHT * excess * excess;
        add_reach_slope(fit, node, at, square, slope);
        for (size_t i = 0; i < n; i++)
            at[i] *= slope / square;
    }
    return loss;
}

static double evaluate(void *user, const double *x, double *gradient)
{
    struct ellipsoid_fit *fit = user;
    size_t n = fit->states;
    double r[LYAP_MAX_INPUTS], in_r[LYAP_MAX_INPUTS] = {0}, loss = 0;
    form_weights(fit, x, r);
    for (size_t node = 0; node < fit->nodes; node++)
        loss += SIZE_WEIGHT * solve_node(fit, node, r) / (double)fit->nodes;
    if (!isfinite(loss))
        return INFINITY;
    fit->cost = altered_loss(fit);
    fit->cost += bounds_loss(fit);
    loss += fit->cost;
    double *in_k = lyap_doubles(fit->inputs * n);
    memset(fit->in_q, 0, n * n * sizeof(double));
    for (size_t node = 0; node < fit->nodes; node++) {
        double *in_p = fit->in_p + node * n * n;
        lyap_axpy(n * n, -SIZE_WEIGHT / 2 / (double)(n * fit->nodes), fit->inverse + node * n * n,
                  in_p);
        loss += thinness_loss(fit, node);
        loss += effort_loss(fit, node, in_k);
        lyap_tuned_lqr_adjoint(&fit->lqr[node], in_p, in_k, fit->in_q, in_r);
    }
    free(in_k);
    return loss + chain_weights(fit, x, in_r, gradient);
}

/* With that, weights of order 1 give a level set of about the errors' size. */
static void find_spread(struct ellipsoid_fit *fit)
{
    const struct lyap_ellipsoid_task *task = fit->task;
    size_t n = fit->states;
    double ticks = task->controller->loop_time / task->controller->period;
    for (size_t i = 0; i < n; i++) {
        size_t count = 1;
        double sum = lyap_square(lyap_model_default_bound(task->controller->plant, i));
        for (size_t k = 0; k < task->episode_count; k++)
            for (size_t row = 0; row < task->episodes[k].samples; row++, count++)
                sum += lyap_square(task->episodes[k].errors[2 * row * n + i]);
        fit->spread[i] = 0.1 * fit->unit[i] / sqrt(sum / (double)count * ticks * (double)n);
    }
}

static void find_reach(struct ellipsoid_fit *fit)
{
    const struct lyap_ellipsoid_task *task = fit->task;
    for (size_t i = 0; i < fit->states; i++) {
        double room = INFINITY;
        for (size_t node = 0; node < fit->nodes; node++)
            room =
                fmin(room, lyap_keep_room(task->controller->plant, i, task->linear[node].point[i]));
        fit->reach[i] = STATE_SHARE * room;
    }
}

static void find_least(struct ellipsoid_fit *fit)
{
    const struct lyap_controller *base = fit->task->controller;
    size_t n = fit->states;
    double level = base->tolerance / base->config->alpha, widening = 1;
    for (size_t s = 0; s < base->plant->setpoints; s++) {
        size_t i = base->plant->setpoint_state[s];
        widening = fmax(widening, lyap_model_extent(base->model, i, level) /
                                      lyap_model_default_bound(base->plant, i));
    }
    for (size_t node = 0; node < fit->nodes; node++) {
        double *least = fit->least + node * n * n;
        lyap_model_node_matrix(base->model, node, least);
        convert(fit, 1, widening * widening * (double)n / level, least);
        lyap_dense_invert_definite(n, least);
    }
}

static bool open_fit(struct ellipsoid_fit *fit, const struct lyap_ellipsoid_task *task,
                     struct lyap_pool **pool)
{
    const struct lyap_controller *controller = task->controller;
    size_t n = task->linear->states, nodes = lyap_grid_nodes(lyap_model_grid(controller->model));
    *fit = (struct ellipsoid_fit){
        .task = task,
        .states = n,
        .inputs = task->linear->inputs,
        .nodes = nodes,
        .conditions = {.alpha = task->alpha,
                       .shrink = exp(-task->alpha * controller->period),
                       .approach = exp(-controller->approach * controller->period)},
        .lqr = lyap_pool_alloc(pool, nodes, sizeof *fit->lqr),
        .unit = task->linear->scale,
        .spread = lyap_pool_doubles(pool, n),
        .reach = lyap_pool_doubles(pool, n),
        .extent = lyap_pool_doubles(pool, n),
        .widest = lyap_pool_alloc(pool, n, sizeof *fit->widest)};
    double **squares[] = {&fit->factor, &fit->q, &fit->in_q, &fit->blend, &fit->in_blend};
    double **tables[] = {&fit->p, &fit->in_p, &fit->inverse, &fit->least};
    for (size_t k = 0; k < LYAP_COUNT(squares); k++)
        *squares[k] = lyap_pool_doubles(pool, n * n);
    for (size_t k = 0; k < LYAP_COUNT(tables); k++)
        *tables[k] = lyap_pool_doubles(pool, nodes * n * n);
    find_spread(fit);
    find_reach(fit);
    find_least(fit);
    bool stabilisable = true;
    for (size_t node = 0; node < nodes && stabilisable; node++)
        stabilisable = lyap_tuned_lqr_open(&fit->lqr[node], &task->linear[node],
                                           task->alpha / LYAP_ALPHA_SHARE, pool);
    return stabilisable;
}

struct lyap_ellipsoid lyap_ellipsoid_fit(const struct lyap_ellipsoid_task *task,

                                         struct lyap_pool **pool)
{
    struct ellipsoid_fit fit;
    if (!open_fit(&fit, task, pool))
        return (struct lyap_ellipsoid){.cost = INFINITY};
    size_t n = fit.states, m = fit.inputs, size = triangle(n) + m;
    struct lyap_ellipsoid result = {.alpha = task->alpha,
                                    .p = fit.p,
                                    .k = lyap_pool_doubles(pool, fit.nodes * m * n),
                                    .extent = fit.extent};
    double affordable = MOST_WORK / (double)(fit.nodes * n * n * n);
    double loss = lyap_lbfgs(&(struct lyap_minimand){size, evaluate, &fit},
                             (size_t)lyap_clamp(affordable, LEAST_EVALUATIONS, MOST_EVALUATIONS),
                             lyap_pool_doubles(pool, size));
    result.cost = isfinite(loss) ? fit.cost : INFINITY;
    for (size_t node = 0; node < fit.nodes; node++)
        for (size_t j = 0; j < m; j++)
            for (size_t i = 0; i < n; i++)
                result.k[(node * m + j) * n + i] =
                    fit.lqr[node].k[j * n + i] * fit.unit[n + j] / fit.unit[i];
    return result;
}
