/*
 * The loss that enlarges the region which lyapctl verify can prove. Along random rays it finds the
 * first state that is out of range or cannot decay. The lowest V among those is the region's level,
 * and the loss is minus the mean log radius of what lies under it at every context. Random rays
 * suit a few states; in many, they miss what the swarm and the verifier find.
 */
#include "train/job.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "train/function.h"

#include <math.h>
#include <string.h>

#define DIRECTIONS 64
#define AGES 4 /* contexts for each: both ends of the ranges, and random ones */
#define RAYS ((size_t)DIRECTIONS * AGES)
#define BISECTIONS 12
#define FARTHEST 1e5     /* in ultimate bounds */
#define SHARPNESS 100    /* of the soft minima, whose terms are logarithms */
#define LEAST_SLOPE 1e-3 /* of a ray's excess, for its Newton step */

struct growth {
    struct lyap_job job;
    struct lyap_function test, slope;
    double *direction, *origin, *factor;
    double reach[RAYS], edge[RAYS], log_V[RAYS], excess[RAYS]; /* the first two as log radii */
};

struct rays {
    struct lyap_learner learner;
    struct lyap_origin_nodes origin;
    lyap_node input[5]; /* weights, directions, origins, reach, edge */
};

static struct rays open_rays(const struct growth *growth)
{
    struct rays rays = {.learner = lyap_learner_open(growth->job.lesson->parameters)};
    size_t widths[] = {growth->job.lesson->problem->states, 2 * growth->job.lesson->problem->point,
                       1, 1};
    rays.input[0] = rays.learner.weights;
    for (size_t k = 0; k < LYAP_COUNT(widths); k++)
        rays.input[k + 1] = lyap_graph_input(rays.learner.graph, RAYS, widths[k]);
    rays.origin =
        lyap_problem_origin(growth->job.lesson->problem, rays.learner.graph, rays.input[2]);
    return rays;
}

static lyap_node along(struct rays *rays, lyap_node log_radius)
{
    struct lyap_graph *graph = rays->learner.graph;
    return lyap_graph_mul(graph, rays->input[1], lyap_graph_unary(graph, LYAP_OP_EXP, log_radius));
}

static lyap_node log_V(struct rays *rays, lyap_node log_radius)
{
    lyap_node V =
        lyap_learner_certificate(&rays->learner, along(rays, log_radius), rays->origin.context);
    return lyap_graph_unary(rays->learner.graph, LYAP_OP_LOG, V);
}

/* Positive where a state is out of range, or no command decays V with train.margin to spare. */
static lyap_node excess_at(struct rays *rays, lyap_node log_radius)
{
    const struct lyap_problem *problem = rays->learner.problem;
    struct lyap_graph *graph = rays->learner.graph;
    lyap_node z = along(rays, log_radius), rest = rays->origin.rest_command;
    struct lyap_decay_nodes nodes = lyap_learner_decay(&rays->learner, &rays->origin, z, rest);
    lyap_node authority = lyap_graph_derivative(graph, nodes.decay, LYAP_NO_NODE, rest);
    lyap_node decay =
        lyap_graph_add(graph, nodes.decay, lyap_problem_best_gain(problem, graph, authority, rest));
    lyap_node excess =
        lyap_graph_div(graph, lyap_graph_shift(graph, decay, -problem->base->tolerance), nodes.V);
    excess = lyap_graph_scale(graph, lyap_graph_shift(graph, excess, problem->config->train_margin),
                              1 / problem->config->alpha);
    lyap_node x = lyap_graph_add(graph, z, rays->origin.rest_states);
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

static void compile(struct growth *growth)
{
    struct rays rays = open_rays(growth);
    struct lyap_graph *graph = rays.learner.graph;
    lyap_node reach = rays.input[3], edge = rays.input[4], excess = excess_at(&rays, reach);
    growth->test =
        lyap_function_open(graph, 4, rays.input, 2, (lyap_node[]){log_V(&rays, reach), excess});

    /* A Newton step of no length gives the reach its derivative in the weights. */
    lyap_node slope = lyap_graph_binary(graph, LYAP_OP_MAX,
                                        lyap_graph_derivative(graph, excess, LYAP_NO_NODE, reach),
                                        lyap_graph_scalar(graph, LEAST_SLOPE));
    lyap_node change =
        lyap_graph_sub(graph, excess, lyap_graph_unary(graph, LYAP_OP_DETACH, excess));
    reach = lyap_graph_sub(
        graph, reach,
        lyap_graph_div(graph, change, lyap_graph_unary(graph, LYAP_OP_DETACH, slope)));
    lyap_node level = soft_minimum(graph, lyap_graph_reshape(graph, log_V(&rays, reach), 1, RAYS));
    lyap_node radius = lyap_graph_add(
        graph, edge,
        lyap_graph_scale(graph, lyap_graph_sub(graph, level, log_V(&rays, edge)), 0.5));
    radius = soft_minimum(graph, lyap_graph_reshape(graph, radius, DIRECTIONS, AGES));
    lyap_node loss = lyap_graph_scale(graph, lyap_graph_mean(graph, radius),
                                      -growth->job.lesson->problem->config->train_growth);
    lyap_node gradient = lyap_graph_derivative(graph, loss, LYAP_NO_NODE, rays.input[0]);
    growth->slope = lyap_function_open(graph, 5, rays.input, 1, &gradient);
    lyap_learner_close(&rays.learner);
}

/* Evenly spread over a level set of the quadratic, so that the mean log radius follows the volume.
 */
static void draw_rays(struct growth *growth, struct lyap_random *random)
{
    const struct lyap_problem *problem = growth->job.lesson->problem;
    size_t n = problem->states;
    double normal[LYAP_MAX_STATES] = {0}, context[LYAP_MAX_CONTEXTS];
    for (size_t i = 0; i < n; i++) {
        normal[i] = 1;
        lyap_metric_solve(growth->job.lesson->metric, lyap_grid_nodes(problem->grid) / 2, normal,
                          growth->factor + i * n);
        normal[i] = 0;
    }
    lyap_cholesky(n, growth->factor);
    for (size_t ray = 0; ray < RAYS; ray++) {
        for (size_t i = 0; ray % AGES == 0 && i < n; i++)
            normal[i] = lyap_random_normal(random);
        double length =
            sqrt(lyap_dot(n, normal, normal) * problem->config->alpha / problem->base->tolerance);
        for (size_t i = 0; i < n; i++)
            growth->direction[ray * n + i] =
                lyap_dot(i + 1, growth->factor + i * n, normal) / length;
        lyap_problem_draw_context(problem, random, NULL, 0.5, context);
        if (ray % AGES < 2)
            lyap_grid_context(problem->grid, ray % AGES * (lyap_grid_nodes(problem->grid) - 1),
                              context);
        lyap_problem_draw_origin(problem, random, growth->job.plant_work, context,
                                 growth->origin + ray * 2 * problem->point);
    }
}

static void run(struct lyap_job *job, struct lyap_random *random)
{
    struct growth *growth = (struct growth *)job;
    const double *inputs[] = {growth->job.lesson->parameters->values, growth->direction,
                              growth->origin, growth->reach, growth->edge};
    double step = log(FARTHEST) / 2, level = INFINITY;
    draw_rays(growth, random);
    memset(growth->reach, 0, sizeof growth->reach);
    memset(growth->excess, 0, sizeof growth->excess);
    for (int k = 0; k < BISECTIONS; k++) {
        for (size_t ray = 0; ray < RAYS; ray++)
            growth->reach[ray] += growth->excess[ray] <= 0 ? step : -step;
        lyap_function_run(&growth->test, inputs, (double *[]){growth->log_V, growth->excess});
        step /= 2;
    }
    for (size_t ray = 0; ray < RAYS; ray++)
        level = fmin(level, growth->log_V[ray]);
    for (size_t ray = 0; ray < RAYS; ray++)
        growth->edge[ray] = growth->reach[ray] + (level - growth->log_V[ray]) / 2;
    lyap_function_run(&growth->slope, inputs, &job->gradient);
}

static void close_growth(struct lyap_job *job)
{
    struct growth *growth = (struct growth *)job;
    lyap_function_close(&growth->test);
    lyap_function_close(&growth->slope);
}

struct lyap_job *lyap_growth_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->problem;
    if (problem->config->train_growth == 0)
        return NULL;
    struct growth *growth =
        lyap_job_new(sizeof *growth, (struct lyap_job){run, close_growth, .lesson = lesson});
    growth->direction = lyap_pool_doubles(&growth->job.pool, RAYS * problem->states);
    growth->origin = lyap_pool_doubles(&growth->job.pool, 2 * problem->point * RAYS);
    growth->factor = lyap_pool_doubles(&growth->job.pool, problem->states * problem->states);
    growth->job.plant_work =
        lyap_pool_doubles(&growth->job.pool, lyap_plant_work_size(problem->plant));
    compile(growth);
    return &growth->job;
}
