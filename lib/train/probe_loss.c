/*
 * The five probes as losses, by the formulas and limits of the online ones. The closed-loop map is
 * the plant under its saturated policy for one slow period, here in a few longer steps.
 */
#include "train/loss.h"

#include "base/memory.h"
#include "probe/compiled.h"

#include <string.h>

#define ROWS 4
#define MOST_STEPS 5 /* in a slow period */
/* The probes run on one iteration in so many, with that many times their weight. */
#define CADENCE 4

/* Rows of Gaussian noise, ROWS of each. */
enum {
    OFFSET = LYAP_PROBE_DIRECTIONS,
    NOISES
};

struct probe_loss {
    struct lyap_loss term;
    double *noise;
    double *bank; /* the policy's features at earlier starts */
    size_t feature_count, calls;
    double loss;
};

struct probe_builder {
    struct lyap_learner learner;
    struct lyap_graph *graph;
    const struct lyap_problem *problem;
    struct lyap_stepper *stepper;
    size_t steps;
    struct lyap_endpoint_nodes endpoints;
    lyap_node scales, noise, z; /* z is the start's error, in units of the scales */
};

static lyap_node states_at(struct probe_builder *builder, lyap_node z)
{
    return lyap_graph_add(builder->graph, lyap_graph_mul(builder->graph, z, builder->scales),
                          builder->endpoints.x_ref);
}

static lyap_node closed_loop(struct probe_builder *builder, lyap_node z)
{
    struct lyap_graph *graph = builder->graph;
    lyap_node states = states_at(builder, z);
    for (size_t k = 0; k < builder->steps; k++) {
        lyap_node command =
            lyap_learner_policy(&builder->learner, &builder->endpoints, states, NULL);
        command = lyap_plant_graph_saturate(builder->problem->plant, graph, command);
        states = lyap_stepper_graph(
            builder->stepper, graph,
            lyap_problem_point(graph, states, builder->endpoints.context, command));
    }
    return lyap_graph_div(graph, lyap_graph_sub(graph, states, builder->endpoints.x_ref),
                          builder->scales);
}

static lyap_node clf(struct probe_builder *builder, lyap_node z)
{
    return lyap_learner_clf(&builder->learner, lyap_graph_mul(builder->graph, z, builder->scales),
                            builder->endpoints.context);
}

static lyap_node noise(struct probe_builder *builder, size_t k)
{
    size_t n = builder->problem->states;
    return lyap_graph_columns(builder->graph, builder->noise, k * n, n);
}

/* J' v at z, with the k-th noise for v. */
static lyap_node pulled(struct probe_builder *builder, lyap_node z, size_t k)
{
    lyap_node along = lyap_graph_mul(builder->graph, closed_loop(builder, z), noise(builder, k));
    return lyap_graph_derivative(builder->graph, along, LYAP_NO_NODE, z);
}

static lyap_node gain_loss(struct probe_builder *builder)
{
    struct lyap_graph *graph = builder->graph;
    const struct lyap_config *config = builder->problem->config;
    double noise_floor = lyap_probe_noise_floor(builder->problem->base);
    lyap_node z = builder->z, errors = LYAP_NO_NODE;
    for (size_t lag = 0; lag <= LYAP_PROBE_LAGS; lag++, z = closed_loop(builder, z)) {
        lyap_node square = lyap_graph_hinge(graph, clf(builder, z));
        lyap_node error =
            lyap_graph_unary(graph, LYAP_OP_SQRT,
                             lyap_graph_shift(graph, square, 1e-12 * noise_floor * noise_floor));
        errors = lag ? lyap_graph_concat(graph, errors, error) : error;
    }
    lyap_node loss = lyap_probe_gain(graph, errors, noise_floor, config->probe_gain).loss;
    return lyap_graph_add(
        graph, loss, lyap_probe_peak_gain(graph, errors, noise_floor, config->probe_gain).loss);
}

static lyap_node spread_loss(struct probe_builder *builder)
{
    lyap_node pulls[LYAP_PROBE_DIRECTIONS];
    for (size_t k = 0; k < LYAP_PROBE_DIRECTIONS; k++)
        pulls[k] = pulled(builder, builder->z, k);
    return lyap_probe_spread(builder->graph, LYAP_PROBE_DIRECTIONS, pulls,
                             builder->problem->config->probe_spread)
        .loss;
}

static lyap_node lipschitz_loss(struct probe_builder *builder)
{
    lyap_node offset =
        lyap_graph_scale(builder->graph, noise(builder, OFFSET), LYAP_PROBE_PERTURBATION);
    lyap_node here = pulled(builder, builder->z, 0);
    lyap_node nearby = pulled(builder, lyap_graph_add(builder->graph, builder->z, offset), 0);
    return lyap_probe_lipschitz(builder->graph, here, nearby, offset,
                                builder->problem->config->probe_lipschitz)
        .loss;
}

/* Along the way to the reference, on which a convex V always falls, and the plant's own way. */
static lyap_node alignment_loss(struct probe_builder *builder)
{
    struct lyap_graph *graph = builder->graph;
    lyap_node gradient, to_reference = lyap_graph_scale(graph, builder->z, -1);
    gradient = lyap_graph_derivative(graph, clf(builder, builder->z), LYAP_NO_NODE, builder->z);
    lyap_node moved = lyap_graph_sub(graph, closed_loop(builder, builder->z), builder->z);
    lyap_node loss = lyap_probe_alignment(graph, gradient, to_reference).loss;
    return lyap_graph_add(graph, loss, lyap_probe_alignment(graph, gradient, moved).loss);
}

static lyap_node features_at(struct probe_builder *builder, lyap_node z)
{
    lyap_node features;
    lyap_learner_policy(&builder->learner, &builder->endpoints, states_at(builder, z), &features);
    return features;
}

static struct probe_builder open_builder(const struct lyap_batch *batch, lyap_node *rows)
{
    const struct lyap_problem *problem = batch->problem;
    size_t n = problem->states, ticks = problem->base->slow_ticks;
    size_t steps = (ticks - 1) / (size_t)problem->config->train_stride + 1;
    struct probe_builder builder = {.learner = lyap_learner_open(batch->parameters),
                                    .problem = problem,
                                    .steps = steps < MOST_STEPS ? steps : MOST_STEPS};
    struct lyap_graph *graph = builder.graph = builder.learner.graph;
    builder.stepper = lyap_stepper_new(problem->plant, problem->base->period * (double)ticks /
                                                           (double)builder.steps);
    *rows = lyap_graph_input(graph, ROWS, 2 * problem->point);
    builder.endpoints = lyap_problem_endpoints(problem, graph, *rows);
    builder.noise = lyap_graph_input(graph, ROWS, NOISES * n);
    builder.scales = lyap_graph_columns(
        graph, lyap_network_tensor(&builder.learner.network, "fixed.scale"), 0, n);
    builder.z = lyap_graph_sub(graph, builder.endpoints.start, builder.endpoints.x_ref);
    builder.z = lyap_graph_div(graph, builder.z, builder.scales);
    return builder;
}

static void compile(struct probe_loss *probes, const double *weight)
{
    lyap_node (*const losses[])(struct probe_builder *) = {gain_loss, spread_loss, lipschitz_loss,
                                                           alignment_loss};
    lyap_node rows, outputs[3];
    struct probe_builder builder = open_builder(probes->term.batch, &rows);
    struct lyap_graph *graph = builder.graph;
    lyap_node features = outputs[2] = features_at(&builder, builder.z);
    probes->feature_count = lyap_graph_width(graph, features);
    lyap_node bank = lyap_graph_input(graph, LYAP_PROBE_NEGATIVES, probes->feature_count);

    lyap_node total = lyap_graph_scalar(graph, 0);
    for (enum lyap_trained_probe probe = 0; probe < LYAP_TRAINED_PROBES; probe++) {
        if (weight[probe] == 0)
            continue;
        lyap_node loss =
            probe != LYAP_TRAINED_CONTRAST
                ? losses[probe](&builder)
                : lyap_probe_contrast(graph, features,
                                      features_at(&builder, closed_loop(&builder, builder.z)), bank)
                      .loss;
        /* The logarithm keeps one wild sample, as at the edge of saturation, from ruling a step. */
        loss = lyap_graph_unary(graph, LYAP_OP_LOG, lyap_graph_shift(graph, loss, 1));
        total = lyap_graph_add(graph, total, lyap_graph_scale(graph, loss, weight[probe]));
    }
    outputs[1] = total;
    outputs[0] = lyap_graph_derivative(graph, lyap_graph_scale(graph, total, CADENCE), LYAP_NO_NODE,
                                       builder.learner.weights);
    probes->term.function = lyap_function_open(
        &probes->term.pool, graph, 4,
        (lyap_node[]){builder.learner.weights, rows, builder.noise, bank}, 3, outputs);
    lyap_stepper_free(builder.stepper);
    lyap_learner_close(&builder.learner);
}

/* States that the real loop visited early in an episode, while it still moved. */
static void draw_rows(struct probe_loss *probes, struct lyap_random *random)
{
    const struct lyap_batch *batch = probes->term.batch;
    const struct lyap_problem *problem = batch->problem;
    for (size_t row = 0; row < ROWS; row++) {
        const struct lyap_trajectory *trajectory = lyap_experience_draw(batch->experience, random);
        const float *states = lyap_trajectory_sample(
            problem, trajectory, lyap_random_bits(random) % (problem->horizon_frames / 4));
        double *endpoints = lyap_loss_draw(&probes->term, random, trajectory->context, row);
        for (size_t i = 0; i < problem->states; i++)
            endpoints[i] = lyap_problem_offset(problem, endpoints, i) + states[i];
    }
    for (size_t k = 0; k < problem->states * ROWS * NOISES; k++)
        probes->noise[k] = lyap_random_normal(random);
}

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct probe_loss *probes = (struct probe_loss *)term;
    const struct lyap_parameters *parameters = probes->term.batch->parameters;
    size_t call = probes->calls++, slot = call / CADENCE % (LYAP_PROBE_NEGATIVES / ROWS);
    memset(term->gradient, 0, parameters->count * sizeof(double));
    if (call % CADENCE == 0) {
        draw_rows(probes, random);
        lyap_function_run(&probes->term.function,
                          (const double *[]){parameters->values, probes->term.endpoints,
                                             probes->noise, probes->bank},
                          (double *[]){term->gradient, &probes->loss,
                                       probes->bank + slot * ROWS * probes->feature_count});
    }
    term->stats.probes += probes->loss;
}

struct lyap_loss *lyap_probe_loss(const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    double total = 0;
    for (enum lyap_trained_probe probe = 0; probe < LYAP_TRAINED_PROBES; probe++)
        total += problem->probe_weight[probe];
    if (total == 0)
        return NULL;
    struct probe_loss *probes =
        lyap_loss_new(sizeof *probes, ROWS, (struct lyap_loss){run, .batch = batch});
    compile(probes, problem->probe_weight);
    probes->noise = lyap_pool_doubles(&probes->term.pool, problem->states * ROWS * NOISES);
    probes->bank =
        lyap_pool_doubles(&probes->term.pool, LYAP_PROBE_NEGATIVES * probes->feature_count);
    return &probes->term;
}
