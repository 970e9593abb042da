/*
 * The loss that enlarges the provable region of attraction (train.growth). Bisection along random
 * rays finds the first state that is out of range or cannot decay. The lowest V among those is the
 * level, and the loss is minus the mean log radius of that level set at every context. Random rays
 * suit a few states; in many, they miss what the falsifier and the verifier find.
 */
#include "train/loss.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <math.h>
#include <string.h>

#define DIRECTIONS 64
#define AGES 4 /* contexts for each: both ends of the ranges, and random ones */
#define RAYS ((size_t)DIRECTIONS * AGES)
#define BISECTIONS 12
#define FARTHEST 1e5     /* in ultimate bounds */
#define SHARPNESS 100    /* of the soft minima, whose terms are logarithms */
#define LEAST_SLOPE 1e-3 /* of a ray's excess, for its Newton step */

struct volume {
    struct lyap_loss term;
    struct lyap_function test; /* for the bisection */
    double *direction, *factor;
    double limit[RAYS], edge[RAYS], log_V[RAYS], excess[RAYS]; /* the first two as log radii */
};

struct rays {
    struct lyap_learner learner;
    struct lyap_endpoint_nodes endpoints;
    lyap_node direction, rows, limit, edge; /* the inputs; `rows` holds the endpoints */
};

static struct rays open_rays(const struct volume *volume)
{
    struct rays rays = {.learner = lyap_learner_open(volume->term.batch->parameters)};
    const struct lyap_problem *problem = rays.learner.problem;
    struct lyap_graph *graph = rays.learner.graph;
    rays.direction = lyap_graph_input(graph, RAYS, problem->states);
    rays.rows = lyap_graph_input(graph, RAYS, 2 * problem->point);
    rays.limit = lyap_graph_input(graph, RAYS, 1);
    rays.edge = lyap_graph_input(graph, RAYS, 1);
    rays.endpoints = lyap_problem_endpoints(problem, graph, rays.rows);
    return rays;
}

static lyap_node along(struct rays *rays, lyap_node log_radius)
{
    struct lyap_graph *graph = rays->learner.graph;
    return lyap_graph_mul(graph, rays->direction, lyap_graph_unary(graph, LYAP_OP_EXP, log_radius));
}

static lyap_node log_V(struct rays *rays, lyap_node log_radius)
{
    lyap_node V =
        lyap_learner_clf(&rays->learner, along(rays, log_radius), rays->endpoints.context);
    return lyap_graph_unary(rays->learner.graph, LYAP_OP_LOG, V);
}

/* Positive where a state is out of range, or no command decays V with train.margin to spare. */
static lyap_node excess_at(struct rays *rays, lyap_node log_radius)
{
    const struct lyap_problem *problem = rays->learner.problem;
    struct lyap_graph *graph = rays->learner.graph;
    lyap_node z = along(rays, log_radius), u_ref = rays->endpoints.u_ref;
    struct lyap_decay_nodes nodes = lyap_learner_decay(&rays->learner, &rays->endpoints, z, u_ref);
    lyap_node LgV = lyap_graph_derivative(graph, nodes.decay, LYAP_NO_NODE, u_ref);
    lyap_node decay =
        lyap_graph_add(graph, nodes.decay, lyap_problem_best_decrease(problem, graph, LgV, u_ref));
    lyap_node excess =
        lyap_graph_div(graph, lyap_graph_shift(graph, decay, -problem->base->tolerance), nodes.V);
    excess = lyap_graph_scale(graph, lyap_graph_shift(graph, excess, problem->config->train_margin),
                              1 / problem->config->alpha);
    lyap_node x = lyap_graph_add(graph, z, rays->endpoints.x_ref);
    for (size_t k = 0; k < 2 * problem->states; k++) {
        const struct lyap_variable *state = &problem->plant->variable[k / 2];
        double end = k % 2 ? state->max : state->min;
        if (isinf(end))
            continue;
        lyap_node beyond = lyap_graph_shift(graph, lyap_graph_columns(graph, x, k / 2, 1), -end);
        excess =
            lyap_graph_binary(graph, LYAP_OP_MAX, excess,
                              lyap_graph_scale(graph, beyond, (k % 2 ? 1 : -1) / state->scale));
    }
    return excess;
}

/* Of each row. Shifting by the plain minimum keeps the exponentials in range. */
static lyap_node soft_minimum(struct lyap_graph *graph, lyap_node a)
{
    size_t rows = lyap_graph_rows(graph, a);
    lyap_node least = a;
    for (size_t half = lyap_graph_width(graph, a) / 2; half; half /= 2)
        least = lyap_graph_binary(graph, LYAP_OP_MIN, lyap_graph_columns(graph, least, 0, half),
                                  lyap_graph_columns(graph, least, half, half));
    lyap_node share = lyap_graph_unary(
        graph, LYAP_OP_EXP, lyap_graph_scale(graph, lyap_graph_sub(graph, least, a), SHARPNESS));
    share = lyap_graph_div(graph, share, lyap_graph_sum(graph, share, rows, 1));
    return lyap_graph_row_dot(graph, lyap_graph_unary(graph, LYAP_OP_DETACH, share), a);
}

static void compile(struct volume *volume)
{
    struct rays rays = open_rays(volume);
    struct lyap_graph *graph = rays.learner.graph;
    lyap_node limit = rays.limit, edge = rays.edge, excess = excess_at(&rays, limit);
    lyap_node inputs[] = {rays.learner.weights, rays.direction, rays.rows, limit, edge};
    volume->test = lyap_function_open(&volume->term.pool, graph, 4, inputs, 2,
                                      (lyap_node[]){log_V(&rays, limit), excess});

    /* A Newton step of no length gives the limit its derivative in the weights. */
    lyap_node slope = lyap_graph_binary(graph, LYAP_OP_MAX,
                                        lyap_graph_derivative(graph, excess, LYAP_NO_NODE, limit),
                                        lyap_graph_scalar(graph, LEAST_SLOPE));
    lyap_node change =
        lyap_graph_sub(graph, excess, lyap_graph_unary(graph, LYAP_OP_DETACH, excess));
    limit = lyap_graph_sub(
        graph, limit,
        lyap_graph_div(graph, change, lyap_graph_unary(graph, LYAP_OP_DETACH, slope)));
    lyap_node level = soft_minimum(graph, lyap_graph_reshape(graph, log_V(&rays, limit), 1, RAYS));
    lyap_node radius = lyap_graph_add(
        graph, edge,
        lyap_graph_scale(graph, lyap_graph_sub(graph, level, log_V(&rays, edge)), 0.5));
    radius = soft_minimum(graph, lyap_graph_reshape(graph, radius, DIRECTIONS, AGES));
    lyap_node loss = lyap_graph_scale(graph, lyap_graph_mean(graph, radius),
                                      -volume->term.batch->problem->config->train_growth);
    lyap_node gradient = lyap_graph_derivative(graph, loss, LYAP_NO_NODE, rays.learner.weights);
    volume->term.function = lyap_function_open(&volume->term.pool, graph, 5, inputs, 1, &gradient);
    lyap_learner_close(&rays.learner);
}

/* Spread evenly over a level set of the quadratic, so the mean log radius follows the volume. */
static void draw_rays(struct volume *volume, struct lyap_random *random)
{
    const struct lyap_problem *problem = volume->term.batch->problem;
    size_t n = problem->states;
    double normal[LYAP_MAX_STATES] = {0}, context[LYAP_MAX_CONTEXTS];
    for (size_t i = 0; i < n; i++) {
        normal[i] = 1;
        lyap_inverse_solve(volume->term.batch->inverse, lyap_grid_nodes(problem->grid) / 2, normal,
                           volume->factor + i * n);
        normal[i] = 0;
    }
    lyap_cholesky(n, volume->factor);
    for (size_t ray = 0; ray < RAYS; ray++) {
        for (size_t i = 0; ray % AGES == 0 && i < n; i++)
            normal[i] = lyap_random_normal(random);
        double length =
            sqrt(lyap_dot(n, normal, normal) * problem->config->alpha / problem->base->tolerance);
        for (size_t i = 0; i < n; i++)
            volume->direction[ray * n + i] =
                lyap_dot(i + 1, volume->factor + i * n, normal) / length;
        lyap_problem_draw_context(problem, random, NULL, 0.5, context);
        if (ray % AGES < 2)
            lyap_grid_context(problem->grid, ray % AGES * (lyap_grid_nodes(problem->grid) - 1),
                              context);
        lyap_loss_draw(&volume->term, random, context, ray);
    }
}

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct volume *volume = (struct volume *)term;
    const double *inputs[] = {volume->term.batch->parameters->values, volume->direction,
                              volume->term.endpoints, volume->limit, volume->edge};
    double step = log(FARTHEST) / 2, level = INFINITY;
    draw_rays(volume, random);
    memset(volume->limit, 0, sizeof volume->limit);
    memset(volume->excess, 0, sizeof volume->excess);
    for (int k = 0; k < BISECTIONS; k++) {
        for (size_t ray = 0; ray < RAYS; ray++)
            volume->limit[ray] += volume->excess[ray] <= 0 ? step : -step;
        lyap_function_run(&volume->test, inputs, (double *[]){volume->log_V, volume->excess});
        step /= 2;
    }
    for (size_t ray = 0; ray < RAYS; ray++)
        level = fmin(level, volume->log_V[ray]);
    for (size_t ray = 0; ray < RAYS; ray++)
        volume->edge[ray] = volume->limit[ray] + (level - volume->log_V[ray]) / 2;
    lyap_function_run(&volume->term.function, inputs, &term->gradient);
}

struct lyap_loss *lyap_region_volume_loss(const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    if (problem->config->train_growth == 0)
        return NULL;
    struct volume *volume =
        lyap_loss_new(sizeof *volume, RAYS, (struct lyap_loss){run, .batch = batch});
    volume->direction = lyap_pool_doubles(&volume->term.pool, RAYS * problem->states);
    volume->factor = lyap_pool_doubles(&volume->term.pool, problem->states * problem->states);
    compile(volume);
    return &volume->term;
}
