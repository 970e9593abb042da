/*
 * The region's loss. In many dimensions random states miss the few directions in which V cannot
 * be made to decay, so a swarm of them climbs towards the worst, a step each iteration, while
 * the certificate is trained to leave them nothing. This is a search, and no proof.
 *
 * Each stays on a level of V, at most the lowest whose set holds train.region at every context.
 */
#include "train/job.h"

#include "base/memory.h"
#include "base/number.h"
#include "math/kernels.h"
#include "train/function.h"

#include <float.h>
#include <string.h>

#define SWARM 96
#define PINNED 16        /* of them, held on the user's counterexamples if there are any */
#define LIFETIME 60      /* iterations */
#define CORNERS 32       /* at least; of the region's box, to find its level */
#define SOFTNESS 32      /* the power in the soft maximum over those */
#define LARGEST_TURN 0.5 /* radians along the level in one step */
#define FASTER 1.3
#define SLOWER 0.6
#define LOWEST_LEVEL 1e-2
#define MARGIN_BLUR 0.1
/*
 * Times train.decay_weight, in the first round and the last. A flaw must be dear in the end, but
 * its rare, steep gradients would drown the others while P has far to go.
 */
#define FIRST_WEIGHT 0.01
#define LAST_WEIGHT 1.0

enum output {
    GRADIENT,
    PLACED,    /* the errors, put on their levels */
    ENERGY,    /* V there */
    RATIO,     /* decay / V under the best command */
    AUTHORITY, /* its slope in each input */
    CLIMB,     /* its slope in z, then that of each authority */
    OUTPUTS = CLIMB + 1 + LYAP_MAX_INPUTS
};

struct seeker {
    size_t node, age;
    bool placed;
    double pace; /* seconds: the turn for each unit of slope; it adapts */
    double last_ratio;
};

struct swarm {
    struct lyap_job job;
    struct lyap_function function;
    struct seeker seeker[SWARM];
    double level[SWARM]; /* as a share of the region's; 0 pins a state where it is */
    double *z, *command, *origin, *corner_origin, *move, *turn;
    double *output[OUTPUTS];
    size_t corners;
    bool born;
};

static lyap_node region_level(struct lyap_learner *learner, lyap_node corner_origin)
{
    struct lyap_graph *graph = learner->graph;
    struct lyap_origin_nodes corner = lyap_problem_origin(learner->problem, graph, corner_origin);
    lyap_node V = lyap_learner_certificate(
        learner, lyap_graph_sub(graph, corner.start, corner.rest_states), corner.context);
    lyap_node share = lyap_graph_div(graph, V, lyap_graph_sum(graph, V, 1, 1));
    share = lyap_graph_binary(graph, LYAP_OP_POW, share, lyap_graph_scalar(graph, SOFTNESS));
    share = lyap_graph_div(graph, share, lyap_graph_sum(graph, share, 1, 1));
    share = lyap_graph_unary(graph, LYAP_OP_DETACH, share);
    return lyap_graph_sum(graph, lyap_graph_mul(graph, share, V), 1, 1);
}

/* Exact for a quadratic V; for others the next iterations make up the rest. */
static lyap_node put_on_level(struct lyap_learner *learner, lyap_node z, lyap_node context,
                              lyap_node share, lyap_node level)
{
    struct lyap_graph *graph = learner->graph;
    lyap_node moves = lyap_graph_unary(graph, LYAP_OP_STEP, share);
    lyap_node ratio = lyap_graph_div(graph, lyap_graph_mul(graph, share, level),
                                     lyap_learner_certificate(learner, z, context));
    ratio = lyap_graph_add(graph, ratio, lyap_graph_sub(graph, lyap_graph_scalar(graph, 1), moves));
    return lyap_graph_mul(graph, z, lyap_graph_unary(graph, LYAP_OP_SQRT, ratio));
}

/*
 * The worst state often lies where an input has no authority, on a ridge of the ratio. There the
 * right gradient is that under the climb's own command, so the best one only lends its value.
 */
static struct lyap_function compile_swarm(const struct swarm *swarm)
{
    const struct lyap_problem *problem = swarm->job.lesson->problem;
    struct lyap_learner learner = lyap_learner_open(swarm->job.lesson->parameters);
    struct lyap_graph *graph = learner.graph;
    lyap_node z = lyap_graph_input(graph, SWARM, problem->states);
    lyap_node command = lyap_graph_input(graph, SWARM, problem->inputs);
    lyap_node share = lyap_graph_input(graph, SWARM, 1), out[OUTPUTS];
    lyap_node origins = lyap_graph_input(graph, SWARM, 2 * problem->point);
    lyap_node corners = lyap_graph_input(graph, swarm->corners, 2 * problem->point);
    struct lyap_origin_nodes origin = lyap_problem_origin(problem, graph, origins);

    out[PLACED] = put_on_level(&learner, z, origin.context, share, region_level(&learner, corners));
    struct lyap_decay_nodes nodes = lyap_learner_decay(&learner, &origin, out[PLACED], command);
    lyap_node ratio = lyap_graph_shift(graph, nodes.decay, -problem->base->tolerance);
    ratio = lyap_graph_div(graph, ratio, nodes.V);
    out[ENERGY] = nodes.V;
    out[AUTHORITY] = lyap_graph_derivative(graph, ratio, LYAP_NO_NODE, command);
    out[CLIMB] = lyap_graph_derivative(graph, ratio, LYAP_NO_NODE, z);
    for (size_t j = 0; j < problem->inputs; j++)
        out[CLIMB + 1 + j] = lyap_graph_derivative(
            graph, lyap_graph_columns(graph, out[AUTHORITY], j, 1), LYAP_NO_NODE, z);
    lyap_node gain = lyap_problem_best_gain(problem, graph, out[AUTHORITY], command);
    out[RATIO] = lyap_graph_add(graph, ratio, lyap_graph_unary(graph, LYAP_OP_DETACH, gain));

    double margin = problem->config->train_margin;
    lyap_node loss = lyap_graph_scale(graph, lyap_graph_shift(graph, out[RATIO], margin),
                                      1 / (MARGIN_BLUR * margin));
    loss = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_SOFTPLUS, loss));
    double weight = FIRST_WEIGHT * pow(LAST_WEIGHT / FIRST_WEIGHT, swarm->job.lesson->done);
    loss = lyap_graph_scale(graph, loss, weight * problem->config->train_decay_weight);
    out[GRADIENT] = lyap_graph_derivative(graph, loss, LYAP_NO_NODE, learner.weights);
    lyap_node inputs[] = {learner.weights, z, command, share, origins, corners};
    struct lyap_function function =
        lyap_function_open(graph, LYAP_COUNT(inputs), inputs, CLIMB + 1 + problem->inputs, out);
    lyap_learner_close(&learner);
    return function;
}

static void draw_corners(struct swarm *swarm, struct lyap_random *random)
{
    const struct lyap_problem *problem = swarm->job.lesson->problem;
    for (size_t k = 0; k < swarm->corners; k++) {
        double context[LYAP_MAX_CONTEXTS], *origin = swarm->corner_origin + k * 2 * problem->point;
        lyap_grid_context(problem->grid, k % lyap_grid_nodes(problem->grid), context);
        lyap_problem_draw_origin(problem, random, swarm->job.plant_work, context, origin);
        for (size_t i = 0; i < problem->states; i++)
            origin[i] = origin[problem->point + i] +
                        (lyap_random_bits(random) & 1 ? 1 : -1) * problem->region[i];
    }
}

/* Half a cell of the grid's coarsest axis. */
static double cell_reach(const struct lyap_grid *grid)
{
    double reach = 0;
    for (size_t k = 0; k < grid->axes; k++)
        reach = lyap_max(reach, 0.5 / lyap_max((double)grid->axis[k].nodes - 1, 1));
    return reach;
}

static void give_birth(struct swarm *swarm, struct lyap_random *random, size_t k)
{
    const struct lyap_problem *problem = swarm->job.lesson->problem;
    size_t n = problem->states, node = lyap_random_bits(random) % lyap_grid_nodes(problem->grid);
    double centre[LYAP_MAX_CONTEXTS], context[LYAP_MAX_CONTEXTS];
    double *origin = swarm->origin + k * 2 * problem->point, *z = swarm->z + k * n;
    const double *pin = NULL;
    if (k < PINNED && problem->counterexample_count > 0)
        pin = problem->counterexamples +
              lyap_random_bits(random) % problem->counterexample_count * problem->point;
    lyap_grid_context(problem->grid, node, centre);
    lyap_problem_draw_context(problem, random, pin ? LYAP_CONTEXT(problem->plant, pin) : centre,
                              pin ? 0 : cell_reach(problem->grid), context);
    lyap_problem_draw_origin(problem, random, swarm->job.plant_work, context, origin);
    const double *rest = origin + problem->point;
    for (size_t i = 0; i < n; i++) {
        const struct lyap_variable *state = &problem->plant->variable[i];
        z[i] = pin ? pin[i] - rest[i]
                   : lyap_random_normal(random) * state->scale / sqrt((double)state->size);
    }
    /* A hair off the equilibrium, where decay / V has no value. */
    z[0] += 1e-9 * problem->plant->variable[0].scale;
    memcpy(swarm->command + k * problem->inputs, LYAP_INPUTS(problem->plant, rest),
           problem->inputs * sizeof *rest);
    /* With linear rates and a quadratic V the outermost level is the worst; else any may be. */
    double level = k % 4 == 3 ? pow(LOWEST_LEVEL, lyap_random_uniform(random, 0, 1)) : 1;
    swarm->level[k] = pin ? 0 : level;
    swarm->seeker[k] = (struct seeker){.node = node, .age = swarm->born ? 0 : k % LIFETIME};
}

/*
 * A proximal step: the command is chosen along with the move, so that an input's authority ends
 * at 0 unless the command is at a limit. That walks along a ridge instead of across it.
 */
static void choose_command(struct swarm *swarm, size_t k, double step)
{
    const struct lyap_problem *problem = swarm->job.lesson->problem;
    const struct lyap_variable *input = LYAP_INPUTS(problem->plant, problem->plant->variable);
    size_t n = problem->states, m = problem->inputs;
    double *move = swarm->move, *turn = swarm->turn, *command = swarm->command + k * m;
    for (size_t j = 0; j < m; j++) {
        const double *slope = swarm->output[CLIMB + 1 + j] + k * n;
        lyap_metric_solve(swarm->job.lesson->metric, swarm->seeker[k].node, slope, turn);
        double authority = swarm->output[AUTHORITY][k * m + j] + step * lyap_dot(n, slope, move);
        double wanted = command[j] - authority / (step * lyap_dot(n, slope, turn) + DBL_MIN);
        wanted = lyap_clamp(wanted, input[j].min, input[j].max);
        lyap_axpy(n, wanted - command[j], turn, move);
        command[j] = wanted;
    }
}

static void climb(struct swarm *swarm, size_t k)
{
    struct seeker *seeker = &swarm->seeker[k];
    size_t n = swarm->job.lesson->problem->states;
    double *z = memcpy(swarm->z + k * n, swarm->output[PLACED] + k * n, n * sizeof *z);
    double ratio = swarm->output[RATIO][k], V = swarm->output[ENERGY][k], *move = swarm->move;
    const double *slope = swarm->output[CLIMB] + k * n;
    if (!seeker->placed) {
        seeker->placed = true;
        return;
    }
    lyap_metric_solve(swarm->job.lesson->metric, seeker->node, slope, move);
    double fastest = LARGEST_TURN / sqrt(V * lyap_dot(n, slope, move) + DBL_MIN);
    double pace = seeker->pace * (ratio >= seeker->last_ratio ? FASTER : SLOWER);
    seeker->pace = pace > 0 ? lyap_min(pace, fastest) : fastest;
    seeker->last_ratio = ratio;
    choose_command(swarm, k, seeker->pace * V);
    if (swarm->level[k] > 0)
        lyap_axpy(n, seeker->pace * V, move, z);
}

static void run_swarm(struct lyap_job *job, struct lyap_random *random)
{
    struct swarm *swarm = (struct swarm *)job;
    if (!swarm->born)
        draw_corners(swarm, random);
    for (size_t k = 0; k < SWARM; k++)
        if (!swarm->born || ++swarm->seeker[k].age >= LIFETIME ||
            !isfinite(swarm->output[RATIO][k]))
            give_birth(swarm, random, k);
    swarm->born = true;
    lyap_function_run(&swarm->function,
                      (const double *[]){swarm->job.lesson->parameters->values, swarm->z,
                                         swarm->command, swarm->level, swarm->origin,
                                         swarm->corner_origin},
                      swarm->output);
    for (size_t k = 0; k < SWARM; k++) {
        job->stats.worst = fmax(job->stats.worst, swarm->output[RATIO][k]);
        climb(swarm, k);
    }
}

static void close_swarm(struct lyap_job *job)
{
    lyap_function_close(&((struct swarm *)job)->function);
}

struct lyap_job *lyap_region_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->problem;
    size_t nodes = lyap_grid_nodes(problem->grid), n = problem->states, m = problem->inputs;
    struct swarm *swarm =
        lyap_job_new(sizeof *swarm, (struct lyap_job){run_swarm, close_swarm, .lesson = lesson});
    swarm->corners = (CORNERS + nodes - 1) / nodes * nodes;
    swarm->z = lyap_pool_doubles(&swarm->job.pool, SWARM * n);
    swarm->command = lyap_pool_doubles(&swarm->job.pool, SWARM * m);
    swarm->origin = lyap_pool_doubles(&swarm->job.pool, 2 * problem->point * SWARM);
    swarm->corner_origin = lyap_pool_doubles(&swarm->job.pool, 2 * problem->point * swarm->corners);
    swarm->move = lyap_pool_doubles(&swarm->job.pool, n);
    swarm->turn = lyap_pool_doubles(&swarm->job.pool, n);
    for (size_t k = PLACED; k <= CLIMB + m; k++)
        swarm->output[k] = lyap_pool_doubles(&swarm->job.pool, SWARM * (n + m));
    swarm->output[GRADIENT] = swarm->job.gradient;
    swarm->function = compile_swarm(swarm);
    return &swarm->job;
}
