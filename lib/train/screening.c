/*
 * The five probes as losses, by the formulas and limits of the online ones. The world model is
 * the plant under its saturated policy for one slow period, here in a few longer steps.
 */
#include "train/job.h"

#include "base/memory.h"
#include "probe/compiled.h"
#include "train/function.h"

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

struct screening {
    struct lyap_job job;
    struct lyap_function function;
    double *origin, *noise;
    double *bank; /* the policy's features at earlier starts */
    size_t feature_count, calls;
    double loss;
};

struct builder {
    struct lyap_learner learner;
    struct lyap_graph *graph;
    const struct lyap_problem *problem;
    struct lyap_stepper *stepper;
    size_t steps;
    struct lyap_origin_nodes origin;
    lyap_node scales, noise, z; /* z is the start's error, in units of the scales */
};

static lyap_node states_at(struct builder *builder, lyap_node z)
{
    return lyap_graph_add(builder->graph, lyap_graph_mul(builder->graph, z, builder->scales),
                          builder->origin.rest_states);
}

static lyap_node world(struct builder *builder, lyap_node z)
{
    struct lyap_graph *graph = builder->graph;
    lyap_node states = states_at(builder, z);
    for (size_t k = 0; k < builder->steps; k++) {
        lyap_node command = lyap_learner_policy(&builder->learner, &builder->origin, states, NULL);
        command = lyap_problem_saturate(builder->problem, graph, command);
        states =
            lyap_stepper_graph(builder->stepper, graph,
                               lyap_problem_point(graph, states, builder->origin.context, command));
    }
    return lyap_graph_div(graph, lyap_graph_sub(graph, states, builder->origin.rest_states),
                          builder->scales);
}

static lyap_node energy(struct builder *builder, lyap_node z)
{
    return lyap_learner_certificate(&builder->learner,
                                    lyap_graph_mul(builder->graph, z, builder->scales),
                                    builder->origin.context);
}

static lyap_node noise(struct builder *builder, size_t k)
{
    size_t n = builder->problem->states;
    return lyap_graph_columns(builder->graph, builder->noise, k * n, n);
}

/* J' v at z, with the k-th noise for v. */
static lyap_node pulled(struct builder *builder, lyap_node z, size_t k)
{
    lyap_node along = lyap_graph_mul(builder->graph, world(builder, z), noise(builder, k));
    return lyap_graph_derivative(builder->graph, along, LYAP_NO_NODE, z);
}

static lyap_node gain_loss(struct builder *builder)
{
    struct lyap_graph *graph = builder->graph;
    const struct lyap_config *config = builder->problem->config;
    double noise_floor = lyap_probe_noise_floor(builder->problem->base);
    lyap_node z = builder->z, errors = LYAP_NO_NODE;
    for (size_t lag = 0; lag <= LYAP_PROBE_LAGS; lag++, z = world(builder, z)) {
        lyap_node square = lyap_graph_hinge(graph, energy(builder, z));
        lyap_node error =
            lyap_graph_unary(graph, LYAP_OP_SQRT,
                             lyap_graph_shift(graph, square, 1e-12 * noise_floor * noise_floor));
        errors = lag ? lyap_graph_concat(graph, errors, error) : error;
    }
    lyap_node loss = lyap_probe_gain(graph, errors, noise_floor, config->probe_gain).loss;
    return lyap_graph_add(
        graph, loss, lyap_probe_peak_gain(graph, errors, noise_floor, config->probe_gain).loss);
}

static lyap_node spread_loss(struct builder *builder)
{
    lyap_node pulls[LYAP_PROBE_DIRECTIONS];
    for (size_t k = 0; k < LYAP_PROBE_DIRECTIONS; k++)
        pulls[k] = pulled(builder, builder->z, k);
    return lyap_probe_spread(builder->graph, LYAP_PROBE_DIRECTIONS, pulls,
                             builder->problem->config->probe_spread)
        .loss;
}

static lyap_node lipschitz_loss(struct builder *builder)
{
    lyap_node offset =
        lyap_graph_scale(builder->graph, noise(builder, OFFSET), LYAP_PROBE_PERTURBATION);
    lyap_node here = pulled(builder, builder->z, 0);
    lyap_node nearby = pulled(builder, lyap_graph_add(builder->graph, builder->z, offset), 0);
    return lyap_probe_lipschitz(builder->graph, here, nearby, offset,
                                builder->problem->config->probe_lipschitz)
        .loss;
}

/* The way to the goal, along which a convex V always falls, and the way that the plant moves. */
static lyap_node alignment_loss(struct builder *builder)
{
    struct lyap_graph *graph = builder->graph;
    lyap_node slope, to_goal = lyap_graph_scale(graph, builder->z, -1);
    slope = lyap_graph_derivative(graph, energy(builder, builder->z), LYAP_NO_NODE, builder->z);
    lyap_node moved = lyap_graph_sub(graph, world(builder, builder->z), builder->z);
    lyap_node loss = lyap_probe_alignment(graph, slope, to_goal).loss;
    return lyap_graph_add(graph, loss, lyap_probe_alignment(graph, slope, moved).loss);
}

static lyap_node features_at(struct builder *builder, lyap_node z)
{
    lyap_node features;
    lyap_learner_policy(&builder->learner, &builder->origin, states_at(builder, z), &features);
    return features;
}

static struct builder open_builder(const struct lyap_lesson *lesson, lyap_node *origins)
{
    const struct lyap_problem *problem = lesson->problem;
    size_t n = problem->states, ticks = problem->base->slow_ticks;
    size_t steps = (ticks - 1) / (size_t)problem->config->train_stride + 1;
    struct builder builder = {.learner = lyap_learner_open(lesson->parameters),
                              .problem = problem,
                              .steps = steps < MOST_STEPS ? steps : MOST_STEPS};
    struct lyap_graph *graph = builder.graph = builder.learner.graph;
    builder.stepper = lyap_stepper_new(problem->plant, problem->base->period * (double)ticks /
                                                           (double)builder.steps);
    *origins = lyap_graph_input(graph, ROWS, 2 * problem->point);
    builder.origin = lyap_problem_origin(problem, graph, *origins);
    builder.noise = lyap_graph_input(graph, ROWS, NOISES * n);
    builder.scales = lyap_graph_columns(
        graph, lyap_network_tensor(&builder.learner.network, "fixed.scale"), 0, n);
    builder.z = lyap_graph_sub(graph, builder.origin.start, builder.origin.rest_states);
    builder.z = lyap_graph_div(graph, builder.z, builder.scales);
    return builder;
}

static void compile_screening(struct screening *screening, const double *weight)
{
    lyap_node (*const losses[])(struct builder *) = {gain_loss, spread_loss, lipschitz_loss,
                                                     alignment_loss};
    lyap_node origins, outputs[3];
    struct builder builder = open_builder(screening->job.lesson, &origins);
    struct lyap_graph *graph = builder.graph;
    lyap_node features = outputs[2] = features_at(&builder, builder.z);
    screening->feature_count = lyap_graph_width(graph, features);
    lyap_node bank = lyap_graph_input(graph, LYAP_PROBE_NEGATIVES, screening->feature_count);

    lyap_node total = lyap_graph_scalar(graph, 0);
    for (enum lyap_trained_probe probe = 0; probe < LYAP_TRAINED_PROBES; probe++) {
        if (weight[probe] == 0)
            continue;
        lyap_node loss =
            probe != LYAP_TRAINED_CONTRAST
                ? losses[probe](&builder)
                : lyap_probe_contrast(graph, features,
                                      features_at(&builder, world(&builder, builder.z)), bank)
                      .loss;
        /* The logarithm keeps one wild sample, as at the edge of saturation, from ruling a step. */
        loss = lyap_graph_unary(graph, LYAP_OP_LOG, lyap_graph_shift(graph, loss, 1));
        total = lyap_graph_add(graph, total, lyap_graph_scale(graph, loss, weight[probe]));
    }
    outputs[1] = total;
    outputs[0] = lyap_graph_derivative(graph, lyap_graph_scale(graph, total, CADENCE), LYAP_NO_NODE,
                                       builder.learner.weights);
    screening->function = lyap_function_open(
        graph, 4, (lyap_node[]){builder.learner.weights, origins, builder.noise, bank}, 3, outputs);
    lyap_stepper_free(builder.stepper);
    lyap_learner_close(&builder.learner);
}

/* States that the real loop visited early in an episode, while it still moved. */
static void draw_rows(struct screening *screening, struct lyap_random *random)
{
    const struct lyap_lesson *lesson = screening->job.lesson;
    const struct lyap_problem *problem = lesson->problem;
    for (size_t row = 0; row < ROWS; row++) {
        const struct lyap_noise_tape *tape = lyap_experience_draw(lesson->experience, random);
        const float *states =
            lyap_noise_tape_visit(problem, tape, lyap_random_bits(random) % (problem->grains / 4));
        double *origin = screening->origin + row * 2 * problem->point;
        lyap_problem_draw_origin(problem, random, screening->job.plant_work, tape->context, origin);
        for (size_t i = 0; i < problem->states; i++)
            origin[i] = states[i];
    }
    for (size_t k = 0; k < problem->states * ROWS * NOISES; k++)
        screening->noise[k] = lyap_random_normal(random);
}

static void run_screening(struct lyap_job *job, struct lyap_random *random)
{
    struct screening *screening = (struct screening *)job;
    const struct lyap_parameters *parameters = screening->job.lesson->parameters;
    size_t call = screening->calls++, slot = call / CADENCE % (LYAP_PROBE_NEGATIVES / ROWS);
    memset(job->gradient, 0, parameters->count * sizeof(double));
    if (call % CADENCE == 0) {
        draw_rows(screening, random);
        lyap_function_run(&screening->function,
                          (const double *[]){parameters->values, screening->origin,
                                             screening->noise, screening->bank},
                          (double *[]){job->gradient, &screening->loss,
                                       screening->bank + slot * ROWS * screening->feature_count});
    }
    job->stats.probes += screening->loss;
}

static void close_screening(struct lyap_job *job)
{
    lyap_function_close(&((struct screening *)job)->function);
}

struct lyap_job *lyap_screening_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->problem;
    double total = 0;
    for (enum lyap_trained_probe probe = 0; probe < LYAP_TRAINED_PROBES; probe++)
        total += problem->probe_weight[probe];
    if (total == 0)
        return NULL;
    struct screening *screening = lyap_job_new(
        sizeof *screening, (struct lyap_job){run_screening, close_screening, .lesson = lesson});
    compile_screening(screening, problem->probe_weight);
    screening->origin = lyap_pool_doubles(&screening->job.pool, 2 * problem->point * ROWS);
    screening->noise = lyap_pool_doubles(&screening->job.pool, problem->states * ROWS * NOISES);
    screening->bank =
        lyap_pool_doubles(&screening->job.pool, LYAP_PROBE_NEGATIVES * screening->feature_count);
    return &screening->job;
}
