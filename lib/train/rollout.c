/*
 * The policy's loss, by backpropagation through time over closed-loop rollouts. The policy sees the
 * state plus a recorded estimation error, and the plant gets the recorded disturbance, so the
 * estimator need not be differentiated. A row of the carry holds the states less their offset, the
 * policy's last command, and the objective's tally.
 */
#include "train/loss.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "train/bptt.h"
#include "train/decay_loss.h"
#include "train/offsets.h"
#include "train/playback.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* Steps of each rollout at which the decay condition is checked. */
#define CHECKED_STEPS 24
/* One rollout in so many starts from a state that the real loop has visited. */
#define VISITED_ONE_IN 4
/* A trajectory also serves contexts within this share of each range from its own. */
#define CONTEXT_REACH 0.15
/* Costs far below the batch's mean count less than in proportion. */
#define COST_FLOOR 0.25

struct rollout {
    struct lyap_loss term;
    size_t width, input_width; /* the first is the carry's */
    size_t ticks;              /* in a step */
    struct lyap_bptt *bptt;
    struct lyap_decay_loss decay;
    struct lyap_playback playback;
    size_t *checked; /* how often each step is checked */
    float gain_error[LYAP_MAX_INPUTS][LYAP_LANES];
    float *carries, *inputs, *adjoints;
    double *last_rows, *seeds, *bptt_gradient;
};

static double step_seconds(const struct rollout *rollout)
{
    return (double)rollout->ticks * rollout->term.batch->problem->base->period;
}

static struct lyap_episode_nodes episode_nodes(const struct rollout *rollout,
                                               struct lyap_graph *graph, size_t rows,
                                               lyap_node *carry)
{
    const struct lyap_problem *problem = rollout->term.batch->problem;
    size_t before = problem->states + problem->inputs;
    *carry = lyap_graph_input(graph, rows, rollout->width);
    struct lyap_episode_nodes episode = {.graph = graph};
    episode.endpoints = lyap_graph_input(graph, rows, 2 * problem->point);
    episode.tally = lyap_graph_columns(graph, *carry, before, rollout->width - before);
    lyap_node offset = lyap_problem_endpoints(problem, graph, episode.endpoints).offset;
    episode.states =
        lyap_graph_add(graph, offset, lyap_graph_columns(graph, *carry, 0, problem->states));
    return episode;
}

/*
 * A step spans several ticks, during which the real command moves on. So the step applies the
 * command as extrapolated to its middle. `started` is 0 at the first step, which has no past.
 */
static lyap_node mean_command(const struct rollout *rollout, struct lyap_graph *graph,
                              lyap_node command, lyap_node last, lyap_node started)
{
    double ticks = (double)rollout->ticks;
    lyap_node lead = lyap_graph_scale(graph, started, (ticks - 1) / (2 * ticks));
    lead = lyap_graph_mul(graph, lead, lyap_graph_sub(graph, command, last));
    return lyap_plant_graph_saturate(rollout->term.batch->problem->plant, graph,
                                     lyap_graph_add(graph, command, lead));
}

/* A gain's error acts on the feedback alone: its steady part is a load, which the estimator finds.
 */
static lyap_node with_gain_errors(struct lyap_graph *graph, lyap_node command, lyap_node holding,
                                  lyap_node errors)
{
    return lyap_graph_add(graph, command,
                          lyap_graph_mul(graph, errors, lyap_graph_sub(graph, command, holding)));
}

static struct lyap_bptt *compile_step(struct rollout *rollout)
{
    const struct lyap_problem *problem = rollout->term.batch->problem;
    size_t n = problem->states;
    struct lyap_learner learner = lyap_learner_open(rollout->term.batch->parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_bptt_step step = {.weights = learner.weights};
    struct lyap_episode_nodes episode = episode_nodes(rollout, graph, 1, &step.carry);
    struct lyap_endpoint_nodes endpoints =
        lyap_problem_endpoints(problem, graph, episode.endpoints);
    step.fixed = episode.endpoints;
    step.input = lyap_graph_input(graph, 1, rollout->input_width);

    lyap_node seen =
        lyap_graph_add(graph, episode.states, lyap_graph_columns(graph, step.input, 0, n));
    lyap_node last = lyap_graph_columns(graph, step.carry, n, problem->inputs);
    lyap_node started = lyap_graph_columns(graph, step.input, rollout->input_width - 1, 1);
    lyap_node command = lyap_learner_next_command(&learner, &endpoints, seen, last, started);
    lyap_node applied = mean_command(rollout, graph, command, last, started);
    struct lyap_stepper *stepper = lyap_problem_stepper(problem, rollout->term.batch->stride);
    lyap_node drive = with_gain_errors(
        graph, applied, endpoints.u_ref,
        lyap_graph_columns(graph, step.input, lyap_noise_width(problem), problem->inputs));
    lyap_node next = lyap_stepper_graph(
        stepper, graph, lyap_problem_point(graph, episode.states, endpoints.context, drive));
    lyap_node tally =
        lyap_objective_tally(problem->objective, &episode, applied, step_seconds(rollout));
    next = lyap_graph_sub(graph, next, endpoints.offset);
    step.next = lyap_graph_concat(graph, next, lyap_graph_concat(graph, command, tally));
    if (problem->has_offsets)
        step.next = lyap_separate_offsets(graph, step.fixed, step.next);

    struct lyap_bptt *bptt = lyap_bptt_new(&rollout->term.pool, graph, &step);
    lyap_stepper_free(stepper);
    lyap_learner_close(&learner);
    return bptt;
}

/* The loss is the logarithm of each cost, so that small moves and large ones count alike. */
static struct lyap_function compile_terminal(struct rollout *rollout)
{
    const struct lyap_batch *batch = rollout->term.batch;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node carry, outputs[2];
    struct lyap_episode_nodes episode = episode_nodes(rollout, graph, batch->rows, &carry);
    double seconds = step_seconds(rollout) * (double)batch->steps;
    lyap_node cost = lyap_objective_cost(batch->problem->objective, &episode, seconds);
    lyap_node typical = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_SQRT, cost));
    typical =
        lyap_graph_unary(graph, LYAP_OP_DETACH, lyap_graph_unary(graph, LYAP_OP_SQUARE, typical));
    lyap_node loss = lyap_graph_add(graph, cost, lyap_graph_scale(graph, typical, COST_FLOOR));
    loss = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_LOG, loss));
    outputs[0] = lyap_graph_derivative(graph, lyap_graph_scale(graph, loss, batch->share),
                                       LYAP_NO_NODE, carry);
    outputs[1] = lyap_graph_mean(graph, cost);
    struct lyap_function terminal = lyap_function_open(
        &rollout->term.pool, graph, 2, (lyap_node[]){carry, episode.endpoints}, 2, outputs);
    lyap_graph_free(graph);
    return terminal;
}

static float *carry_at(const struct rollout *rollout, size_t step)
{
    return rollout->carries + step * rollout->width * LYAP_LANES;
}

static float *input_at(const struct rollout *rollout, size_t step)
{
    return rollout->inputs + step * rollout->input_width * LYAP_LANES;
}

static void draw_start(struct rollout *rollout, struct lyap_random *random, size_t row)
{
    const struct lyap_problem *problem = rollout->term.batch->problem;
    const struct lyap_experience *experience = rollout->term.batch->experience;
    double context[LYAP_MAX_CONTEXTS];
    bool visited = row % VISITED_ONE_IN == VISITED_ONE_IN - 1;
    const struct lyap_trajectory *trajectory = lyap_experience_draw(experience, random);
    const struct lyap_trajectory *partner = lyap_experience_partner(experience, random, trajectory);
    double angle = partner == trajectory ? 0 : lyap_random_uniform(random, 0, 2 * M_PI);
    size_t first = 0;
    lyap_problem_draw_context(problem, random, trajectory->context,
                              visited || trajectory->initial ? 0 : CONTEXT_REACH, context);
    double *endpoints = lyap_loss_draw(&rollout->term, random, context, row);
    if (visited) {
        first = lyap_random_bits(random) % (experience->frames - problem->horizon_frames + 1);
        const float *states = lyap_trajectory_sample(problem, trajectory, first);
        for (size_t i = 0; i < problem->states; i++)
            endpoints[i] = lyap_problem_offset(problem, endpoints, i) + states[i];
    }
    for (size_t j = 0; j < problem->inputs; j++) {
        double stated = LYAP_INPUTS(problem->plant, problem->plant->variable)[j].tolerance;
        if (stated > 0)
            rollout->gain_error[j][row] = (float)lyap_random_uniform(random, -stated, stated);
    }
    lyap_playback_load(&rollout->playback, row, trajectory, partner, angle, first);
    for (size_t i = 0; i < problem->states; i++)
        carry_at(rollout, 0)[i * LYAP_LANES + row] =
            (float)(endpoints[i] - lyap_problem_offset(problem, endpoints, i));
}

/* One step from each of CHECKED_STEPS equal parts of the horizon. */
static void choose_checked(struct rollout *rollout, struct lyap_random *random)
{
    size_t steps = rollout->term.batch->steps;
    assert(steps > 0);
    memset(rollout->checked, 0, steps * sizeof *rollout->checked);
    for (size_t k = 0; k < CHECKED_STEPS; k++)
        rollout->checked[(k * steps + lyap_random_bits(random) % steps) / CHECKED_STEPS]++;
}

/* A step's input: the errors of estimate and gains, and `started`. The disturbance is added after.
 */
static void step_forward(struct rollout *rollout, size_t step)
{
    size_t width = lyap_noise_width(rollout->term.batch->problem);
    float *input = memset(input_at(rollout, step), 0, width * LYAP_LANES * sizeof *input);
    lyap_playback_add_errors(&rollout->playback, input);
    memcpy(input + width * LYAP_LANES, rollout->gain_error,
           rollout->term.batch->problem->inputs * sizeof *rollout->gain_error);
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        input[(rollout->input_width - 1) * LYAP_LANES + lane] = step > 0;
    lyap_bptt_forward(rollout->bptt, carry_at(rollout, step), input, carry_at(rollout, step + 1));
    lyap_playback_disturb(&rollout->playback, carry_at(rollout, step + 1));
}

static void add_entries(size_t count, const float *more, float *entries)
{
#pragma omp simd
    for (size_t k = 0; k < count * LYAP_LANES; k++)
        entries[k] += more[k];
}

static float *adjoint_at(const struct rollout *rollout, size_t step)
{
    return rollout->adjoints + step % 2 * rollout->width * LYAP_LANES;
}

/* A step's command lies in the next carry, after the states. */
static void step_back(struct rollout *rollout, size_t step)
{
    const struct lyap_problem *problem = rollout->term.batch->problem;
    size_t n = problem->states, m = problem->inputs, command = n * LYAP_LANES;
    const float *gradient = NULL;
    if (rollout->checked[step]) {
        float *tick = rollout->decay.tick;
        memcpy(tick, carry_at(rollout, step), command * sizeof *tick);
        memcpy(tick + command, carry_at(rollout, step + 1) + command,
               m * LYAP_LANES * sizeof *tick);
        gradient = lyap_decay_loss_add(&rollout->decay, rollout->checked[step]);
        add_entries(m, gradient + command, adjoint_at(rollout, step + 1) + command);
    }
    lyap_bptt_backward(rollout->bptt, carry_at(rollout, step), input_at(rollout, step),
                       adjoint_at(rollout, step + 1), adjoint_at(rollout, step));
    if (gradient)
        add_entries(n, gradient, adjoint_at(rollout, step));
}

/* Returns the mean cost, and leaves its gradient as the last carry's adjoint. */
static double end_episodes(struct rollout *rollout)
{
    size_t rows = rollout->term.batch->rows, last = rollout->term.batch->steps,
           width = rollout->width;
    double cost, *carries = rollout->last_rows;
    for (size_t row = 0; row < rows; row++) {
        double *carry = carries + row * width;
        lyap_lane_read(carry_at(rollout, last), row, width, carry);
        /* One that has overflowed gives no gradient, and must not spoil the others' mean. */
        if (!isfinite(lyap_dot(width, carry, carry)))
            lyap_lane_read(carry_at(rollout, 0), row, width, carry);
    }
    lyap_function_run(&rollout->term.function, (const double *[]){carries, rollout->term.endpoints},
                      (double *[]){rollout->seeds, &cost});
    for (size_t row = 0; row < rows; row++)
        lyap_lane_write(adjoint_at(rollout, last), row, width, rollout->seeds + row * width);
    return cost;
}

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct rollout *rollout = (struct rollout *)term;
    const struct lyap_batch *batch = term->batch;
    for (size_t row = 0; row < batch->rows; row++)
        draw_start(rollout, random, row);
    lyap_bptt_begin(rollout->bptt, batch->parameters->values, batch->rows, term->endpoints);
    for (size_t step = 0; step < batch->steps; step++)
        step_forward(rollout, step);
    term->stats.cost += batch->share * end_episodes(rollout);

    choose_checked(rollout, random);
    lyap_decay_loss_begin(&rollout->decay, rollout->term.endpoints);
    for (size_t step = batch->steps; step-- > 0;)
        step_back(rollout, step);
    term->stats.decaying += batch->share * lyap_decay_loss_end(&rollout->decay, term->gradient);
    lyap_bptt_end(rollout->bptt, rollout->bptt_gradient);
    lyap_axpy(batch->parameters->count, 1, rollout->bptt_gradient, term->gradient);
}

static float *entries(struct rollout *rollout, size_t count)
{
    return lyap_pool_alloc(&rollout->term.pool, count * LYAP_LANES, sizeof(float));
}

struct lyap_loss *lyap_rollout_loss(const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    size_t rows = batch->rows;
    size_t width = problem->states + problem->inputs + lyap_objective_tallies(problem->objective);
    struct rollout *rollout =
        lyap_loss_new(sizeof *rollout, rows, (struct lyap_loss){run, .batch = batch});
    rollout->width = width;
    rollout->ticks = batch->stride * problem->frame_ticks;
    rollout->input_width = lyap_noise_width(problem) + problem->inputs + 1;
    rollout->playback =
        (struct lyap_playback){.width = lyap_noise_width(problem), .stride = batch->stride};
    rollout->bptt = compile_step(rollout);
    rollout->term.function = compile_terminal(rollout);
    rollout->decay = lyap_decay_loss_open(batch, CHECKED_STEPS, &rollout->term.pool);
    rollout->checked = lyap_pool_alloc(&rollout->term.pool, batch->steps, sizeof *rollout->checked);
    /* The last disturbance adds its padding past the end of its carry. */
    rollout->carries = entries(rollout, (batch->steps + 1) * width + LYAP_LANES);
    rollout->inputs = entries(rollout, batch->steps * rollout->input_width);
    rollout->adjoints = entries(rollout, 2 * width);
    rollout->last_rows = lyap_pool_doubles(&rollout->term.pool, rows * width);
    rollout->seeds = lyap_pool_doubles(&rollout->term.pool, rows * width);
    rollout->bptt_gradient = lyap_pool_doubles(&rollout->term.pool, batch->parameters->count);
    return &rollout->term;
}
