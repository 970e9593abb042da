/*
 * A falsifier as a loss (counterexample-guided training). Random samples miss the few directions in
 * which no command makes V decay, so particles seek them by projected gradient ascent, one step an
 * iteration, while V is trained against what they find. It proves nothing. Each particle stays on a
 * level set of V, at most the lowest that holds train.region at every context.
 */
#include "train/loss.h"

#include "base/memory.h"
#include "base/number.h"
#include "math/kernels.h"

#include <float.h>
#include <string.h>

#define PARTICLES 96
#define PINNED 16        /* of them, held on the user's counterexamples if there are any */
#define LIFETIME 60      /* iterations */
#define CORNERS 32       /* at least; of the region's box, to find its level */
#define SOFTNESS 32      /* the power in the soft maximum over those */
#define LARGEST_TURN 0.5 /* radians along the level in one step */
#define FASTER 1.3
#define SLOWER 0.6
#define LOWEST_LEVEL 1e-2
#define MARGIN_WIDTH 0.1
/*
 * Times train.decay_weight, in the first round and the last. A counterexample must cost much in the
 * end, but its rare, steep gradients would drown the others while P has far to go.
 */
#define FIRST_WEIGHT 0.01
#define LAST_WEIGHT 1.0

enum falsifier_output {
    GRADIENT,
    PLACED, /* the errors, put on their levels */
    VALUE,  /* V there */
    RATIO,  /* decay / V under the best command */
    LGV,    /* its slope in each input: L_g V / V */
    ASCENT, /* its slope in z, then that of each input's slope */
    OUTPUTS = ASCENT + 1 + LYAP_MAX_INPUTS
};

struct particle {
    size_t node, age;
    bool placed;
    double step_size; /* seconds: the angle for each unit of gradient; it adapts */
    double last_ratio;
};

struct falsifier {
    struct lyap_loss term;
    struct particle particle[PARTICLES];
    double level[PARTICLES]; /* as a share of the region's; 0 pins a state where it is */
    double *z, *command, *move, *direction;
    double *output[OUTPUTS];
    size_t corners; /* their endpoints follow those of the particles */
    bool started;
};

static lyap_node region_level(struct lyap_learner *learner, lyap_node corner_endpoints)
{
    struct lyap_graph *graph = learner->graph;
    struct lyap_endpoint_nodes corner =
        lyap_problem_endpoints(learner->problem, graph, corner_endpoints);
    lyap_node V = lyap_learner_clf(learner, lyap_graph_sub(graph, corner.start, corner.x_ref),
                                   corner.context);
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
                                     lyap_learner_clf(learner, z, context));
    ratio = lyap_graph_add(graph, ratio, lyap_graph_sub(graph, lyap_graph_scalar(graph, 1), moves));
    return lyap_graph_mul(graph, z, lyap_graph_unary(graph, LYAP_OP_SQRT, ratio));
}

/*
 * The worst state often lies where an input has L_g V = 0, on a ridge of the ratio. There the
 * right gradient is that under the ascent's own command, so the best one only lends its value.
 */
static void compile(struct falsifier *search)
{
    const struct lyap_problem *problem = search->term.batch->problem;
    struct lyap_learner learner = lyap_learner_open(search->term.batch->parameters);
    struct lyap_graph *graph = learner.graph;
    lyap_node z = lyap_graph_input(graph, PARTICLES, problem->states);
    lyap_node command = lyap_graph_input(graph, PARTICLES, problem->inputs);
    lyap_node share = lyap_graph_input(graph, PARTICLES, 1), out[OUTPUTS];
    lyap_node rows = lyap_graph_input(graph, PARTICLES, 2 * problem->point);
    lyap_node corners = lyap_graph_input(graph, search->corners, 2 * problem->point);
    struct lyap_endpoint_nodes endpoints = lyap_problem_endpoints(problem, graph, rows);

    out[PLACED] =
        put_on_level(&learner, z, endpoints.context, share, region_level(&learner, corners));
    struct lyap_decay_nodes nodes = lyap_learner_decay(&learner, &endpoints, out[PLACED], command);
    lyap_node ratio = lyap_graph_shift(graph, nodes.decay, -problem->base->tolerance);
    ratio = lyap_graph_div(graph, ratio, nodes.V);
    out[VALUE] = nodes.V;
    out[LGV] = lyap_graph_derivative(graph, ratio, LYAP_NO_NODE, command);
    out[ASCENT] = lyap_graph_derivative(graph, ratio, LYAP_NO_NODE, z);
    for (size_t j = 0; j < problem->inputs; j++)
        out[ASCENT + 1 + j] = lyap_graph_derivative(
            graph, lyap_graph_columns(graph, out[LGV], j, 1), LYAP_NO_NODE, z);
    lyap_node decrease = lyap_problem_best_decrease(problem, graph, out[LGV], command);
    out[RATIO] = lyap_graph_add(graph, ratio, lyap_graph_unary(graph, LYAP_OP_DETACH, decrease));

    double margin = problem->config->train_margin;
    lyap_node loss = lyap_graph_scale(graph, lyap_graph_shift(graph, out[RATIO], margin),
                                      1 / (MARGIN_WIDTH * margin));
    loss = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_SOFTPLUS, loss));
    double weight = FIRST_WEIGHT * pow(LAST_WEIGHT / FIRST_WEIGHT, search->term.batch->done);
    loss = lyap_graph_scale(graph, loss, weight * problem->config->train_decay_weight);
    out[GRADIENT] = lyap_graph_derivative(graph, loss, LYAP_NO_NODE, learner.weights);
    lyap_node inputs[] = {learner.weights, z, command, share, rows, corners};
    search->term.function = lyap_function_open(&search->term.pool, graph, LYAP_COUNT(inputs),
                                               inputs, ASCENT + 1 + problem->inputs, out);
    lyap_learner_close(&learner);
}

static void draw_corners(struct falsifier *search, struct lyap_random *random)
{
    const struct lyap_problem *problem = search->term.batch->problem;
    for (size_t k = 0; k < search->corners; k++) {
        double context[LYAP_MAX_CONTEXTS];
        lyap_grid_context(problem->grid, k % lyap_grid_nodes(problem->grid), context);
        double *endpoints = lyap_loss_draw(&search->term, random, context, PARTICLES + k);
        for (size_t i = 0; i < problem->states; i++)
            endpoints[i] = endpoints[problem->point + i] +
                           (lyap_random_bits(random) & 1 ? 1 : -1) * problem->region[i];
    }
}

/* Half a cell of the grid's coarsest axis. */
static double cell_reach(const struct lyap_grid *grid)
{
    double reach = 0;
    for (size_t k = 0; k < grid->axes + grid->parameters; k++)
        reach = lyap_max(reach, 0.5 / lyap_max((double)grid->axis[k].nodes - 1, 1));
    return reach;
}

static void restart(struct falsifier *search, struct lyap_random *random, size_t k)
{
    const struct lyap_problem *problem = search->term.batch->problem;
    size_t n = problem->states, node = lyap_random_bits(random) % lyap_grid_nodes(problem->grid);
    double centre[LYAP_MAX_CONTEXTS], context[LYAP_MAX_CONTEXTS];
    double *z = search->z + k * n;
    const double *pin = NULL;
    if (k < PINNED && problem->counterexample_count > 0)
        pin = problem->counterexamples +
              lyap_random_bits(random) % problem->counterexample_count * problem->point;
    lyap_grid_context(problem->grid, node, centre);
    lyap_problem_draw_context(problem, random, pin ? LYAP_CONTEXT(problem->plant, pin) : centre,
                              pin ? 0 : cell_reach(problem->grid), context);
    const double *reference = lyap_loss_draw(&search->term, random, context, k) + problem->point;
    for (size_t i = 0; i < n; i++) {
        const struct lyap_variable *state = &problem->plant->variable[i];
        z[i] = pin ? pin[i] - reference[i]
                   : lyap_random_normal(random) * state->scale / sqrt((double)state->size);
    }
    /* Just off the equilibrium, where decay / V has no value. */
    z[0] += 1e-9 * problem->plant->variable[0].scale;
    memcpy(search->command + k * problem->inputs, LYAP_INPUTS(problem->plant, reference),
           problem->inputs * sizeof *reference);
    /* With linear rates and a quadratic V the outermost level is the worst; else any may be. */
    double level = k % 4 == 3 ? pow(LOWEST_LEVEL, lyap_random_uniform(random, 0, 1)) : 1;
    search->level[k] = pin ? 0 : level;
    search->particle[k] =
        (struct particle){.node = node, .age = search->started ? 0 : k % LIFETIME};
}

/*
 * A proximal step: the command is chosen along with the move, so that an input's L_g V ends
 * at 0 unless the command is at a limit. That walks along a ridge instead of across it.
 */
static void proximal_step(struct falsifier *search, size_t k, double step)
{
    const struct lyap_problem *problem = search->term.batch->problem;
    const struct lyap_variable *input = LYAP_INPUTS(problem->plant, problem->plant->variable);
    size_t n = problem->states, m = problem->inputs;
    double *move = search->move, *direction = search->direction, *command = search->command + k * m;
    for (size_t j = 0; j < m; j++) {
        const double *slope = search->output[ASCENT + 1 + j] + k * n;
        lyap_inverse_solve(search->term.batch->inverse, search->particle[k].node, slope, direction);
        double LgV = search->output[LGV][k * m + j] + step * lyap_dot(n, slope, move);
        double wanted = command[j] - LgV / (step * lyap_dot(n, slope, direction) + DBL_MIN);
        wanted = lyap_clamp(wanted, input[j].min, input[j].max);
        lyap_axpy(n, wanted - command[j], direction, move);
        command[j] = wanted;
    }
}

static void ascend(struct falsifier *search, size_t k)
{
    struct particle *particle = &search->particle[k];
    size_t n = search->term.batch->problem->states;
    double *z = memcpy(search->z + k * n, search->output[PLACED] + k * n, n * sizeof *z);
    double ratio = search->output[RATIO][k], V = search->output[VALUE][k], *move = search->move;
    const double *slope = search->output[ASCENT] + k * n;
    if (!particle->placed) {
        particle->placed = true;
        return;
    }
    lyap_inverse_solve(search->term.batch->inverse, particle->node, slope, move);
    double fastest = LARGEST_TURN / sqrt(V * lyap_dot(n, slope, move) + DBL_MIN);
    double step_size = particle->step_size * (ratio >= particle->last_ratio ? FASTER : SLOWER);
    particle->step_size = step_size > 0 ? lyap_min(step_size, fastest) : fastest;
    particle->last_ratio = ratio;
    proximal_step(search, k, particle->step_size * V);
    if (search->level[k] > 0)
        lyap_axpy(n, particle->step_size * V, move, z);
}

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct falsifier *search = (struct falsifier *)term;
    if (!search->started)
        draw_corners(search, random);
    for (size_t k = 0; k < PARTICLES; k++)
        if (!search->started || ++search->particle[k].age >= LIFETIME ||
            !isfinite(search->output[RATIO][k]))
            restart(search, random, k);
    search->started = true;
    const double *corners = term->endpoints + 2 * term->batch->problem->point * PARTICLES;
    const double *inputs[] = {term->batch->parameters->values,
                              search->z,
                              search->command,
                              search->level,
                              term->endpoints,
                              corners};
    lyap_function_run(&term->function, inputs, search->output);
    for (size_t k = 0; k < PARTICLES; k++) {
        term->stats.worst = fmax(term->stats.worst, search->output[RATIO][k]);
        ascend(search, k);
    }
}

struct lyap_loss *lyap_falsifier_loss(const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    if (problem->config->train_growth > 0 && !problem->config->train_region.count &&
        !problem->counterexample_count)
        return NULL;
    size_t nodes = lyap_grid_nodes(problem->grid), n = problem->states, m = problem->inputs;
    size_t corners = (CORNERS + nodes - 1) / nodes * nodes;
    struct falsifier *search =
        lyap_loss_new(sizeof *search, PARTICLES + corners, (struct lyap_loss){run, .batch = batch});
    search->corners = corners;
    search->z = lyap_pool_doubles(&search->term.pool, PARTICLES * n);
    search->command = lyap_pool_doubles(&search->term.pool, PARTICLES * m);
    search->move = lyap_pool_doubles(&search->term.pool, n);
    search->direction = lyap_pool_doubles(&search->term.pool, n);
    for (size_t k = PLACED; k <= ASCENT + m; k++)
        search->output[k] = lyap_pool_doubles(&search->term.pool, PARTICLES * (n + m));
    search->output[GRADIENT] = search->term.gradient;
    compile(search);
    return &search->term;
}
