/*
 * Rollouts under gradients. The policy sees the state plus a tape's estimation error, and the
 * plant gets the tape's disturbance, so the feedback path is in the loop without being a graph.
 * A row of the carry is the states less their datum, the policy's last command, and the
 * objective's tally.
 */
#include "train/job.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "train/bptt.h"
#include "train/function.h"
#include "train/offsets.h"
#include "train/playback.h"
#include "train/violation.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* Steps of each rollout at which the decay condition is judged. */
#define JUDGED_STEPS 24
/* One rollout in so many starts from a state that the real loop has visited. */
#define VISITED_ONE_IN 4
/* A tape also serves contexts within this share of each range from its own. */
#define CONTEXT_REACH 0.15
/* Costs far below the batch's mean count less than in proportion. */
#define COST_FLOOR 0.25

struct rollout {
    struct lyap_job job;
    size_t width, tape_width; /* the first is the carry's */
    struct lyap_bptt *bptt;
    struct lyap_function ending;
    struct lyap_violation *violation;
    struct lyap_playback playback;
    size_t *judged; /* how often each step is */
    float *carries, *tape, *adjoints;
    double *origins, *last_rows, *slope_rows, *bptt_gradient;
};

static double step_seconds(const struct rollout *rollout)
{
    const struct lyap_problem *problem = rollout->job.lesson->problem;
    return (double)(rollout->job.lesson->stride * problem->grain) * problem->base->period;
}

static struct lyap_episode_nodes episode_nodes(const struct rollout *rollout,
                                               struct lyap_graph *graph, size_t rows,
                                               lyap_node *carry)
{
    const struct lyap_problem *problem = rollout->job.lesson->problem;
    size_t before = problem->states + problem->inputs;
    *carry = lyap_graph_input(graph, rows, rollout->width);
    struct lyap_episode_nodes episode = {.graph = graph};
    episode.origin = lyap_graph_input(graph, rows, 2 * problem->point);
    episode.tally = lyap_graph_columns(graph, *carry, before, rollout->width - before);
    lyap_node datum = lyap_problem_origin(problem, graph, episode.origin).datum;
    episode.states =
        lyap_graph_add(graph, datum, lyap_graph_columns(graph, *carry, 0, problem->states));
    return episode;
}

/*
 * A step spans several ticks, during which the real command moves on. So the step applies the
 * command as extrapolated to its middle. `going` is 0 at the first step, which has no past.
 */
static lyap_node mean_command(const struct rollout *rollout, struct lyap_graph *graph,
                              lyap_node command, lyap_node last, lyap_node going)
{
    double ticks = (double)(rollout->job.lesson->stride * rollout->job.lesson->problem->grain);
    lyap_node lead = lyap_graph_scale(graph, going, (ticks - 1) / (2 * ticks));
    lead = lyap_graph_mul(graph, lead, lyap_graph_sub(graph, command, last));
    return lyap_problem_saturate(rollout->job.lesson->problem, graph,
                                 lyap_graph_add(graph, command, lead));
}

static struct lyap_bptt *compile_step(const struct rollout *rollout)
{
    const struct lyap_problem *problem = rollout->job.lesson->problem;
    size_t n = problem->states;
    struct lyap_learner learner = lyap_learner_open(rollout->job.lesson->parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_bptt_step step = {.weights = learner.weights};
    struct lyap_episode_nodes episode = episode_nodes(rollout, graph, 1, &step.carry);
    struct lyap_origin_nodes origin = lyap_problem_origin(problem, graph, episode.origin);
    step.fixed = episode.origin;
    step.input = lyap_graph_input(graph, 1, rollout->tape_width);

    lyap_node seen =
        lyap_graph_add(graph, episode.states, lyap_graph_columns(graph, step.input, 0, n));
    lyap_node last = lyap_graph_columns(graph, step.carry, n, problem->inputs);
    lyap_node going = lyap_graph_columns(graph, step.input, rollout->tape_width - 1, 1);
    lyap_node command = lyap_learner_next_command(&learner, &origin, seen, last, going);
    lyap_node applied = mean_command(rollout, graph, command, last, going);
    struct lyap_stepper *stepper = lyap_stepper_new(problem->plant, step_seconds(rollout));
    lyap_node next = lyap_stepper_graph(
        stepper, graph, lyap_problem_point(graph, episode.states, origin.context, applied));
    lyap_node tally =
        lyap_objective_tally(problem->objective, &episode, applied, step_seconds(rollout));
    next = lyap_graph_sub(graph, next, origin.datum);
    step.next = lyap_graph_concat(graph, next, lyap_graph_concat(graph, command, tally));
    if (problem->has_offsets)
        step.next = lyap_separate_offsets(graph, step.fixed, step.next);

    struct lyap_bptt *bptt = lyap_bptt_new(graph, &step);
    lyap_stepper_free(stepper);
    lyap_learner_close(&learner);
    return bptt;
}

/* The loss is the logarithm of each cost, so that small moves and large ones count alike. */
static struct lyap_function compile_ending(const struct rollout *rollout)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node carry, outputs[2];
    struct lyap_episode_nodes episode =
        episode_nodes(rollout, graph, rollout->job.lesson->rows, &carry);
    lyap_node cost =
        lyap_objective_cost(rollout->job.lesson->problem->objective, &episode,
                            step_seconds(rollout) * (double)rollout->job.lesson->steps);
    lyap_node typical = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_SQRT, cost));
    typical =
        lyap_graph_unary(graph, LYAP_OP_DETACH, lyap_graph_unary(graph, LYAP_OP_SQUARE, typical));
    lyap_node loss = lyap_graph_add(graph, cost, lyap_graph_scale(graph, typical, COST_FLOOR));
    loss = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_LOG, loss));
    outputs[0] = lyap_graph_derivative(
        graph, lyap_graph_scale(graph, loss, rollout->job.lesson->share), LYAP_NO_NODE, carry);
    outputs[1] = lyap_graph_mean(graph, cost);
    struct lyap_function ending =
        lyap_function_open(graph, 2, (lyap_node[]){carry, episode.origin}, 2, outputs);
    lyap_graph_free(graph);
    return ending;
}

static float *carry_at(const struct rollout *rollout, size_t step)
{
    return rollout->carries + step * rollout->width * LYAP_LANES;
}

static float *tape_at(const struct rollout *rollout, size_t step)
{
    return rollout->tape + step * rollout->tape_width * LYAP_LANES;
}

static void draw_start(struct rollout *rollout, struct lyap_random *random, size_t row)
{
    const struct lyap_problem *problem = rollout->job.lesson->problem;
    const struct lyap_experience *experience = rollout->job.lesson->experience;
    double context[LYAP_MAX_CONTEXTS], *origin = rollout->origins + row * 2 * problem->point;
    bool visited = row % VISITED_ONE_IN == VISITED_ONE_IN - 1;
    const struct lyap_noise_tape *tape = lyap_experience_draw(experience, random);
    const struct lyap_noise_tape *partner = lyap_experience_partner(experience, random, tape);
    double angle = partner == tape ? 0 : lyap_random_uniform(random, 0, 2 * M_PI);
    size_t first = 0;
    lyap_problem_draw_context(problem, random, tape->context,
                              visited || tape->initial ? 0 : CONTEXT_REACH, context);
    lyap_problem_draw_origin(problem, random, rollout->job.plant_work, context, origin);
    if (visited) {
        first = lyap_random_bits(random) % (experience->frames - problem->grains + 1);
        const float *states = lyap_noise_tape_visit(problem, tape, first);
        for (size_t i = 0; i < problem->states; i++)
            origin[i] = lyap_problem_datum(problem, origin, i) + states[i];
    }
    lyap_playback_load(&rollout->playback, row, tape, partner, angle, first);
    for (size_t i = 0; i < problem->states; i++)
        carry_at(rollout, 0)[i * LYAP_LANES + row] =
            (float)(origin[i] - lyap_problem_datum(problem, origin, i));
}

/* One step from each of JUDGED_STEPS equal parts of the horizon. */
static void choose_judged(struct rollout *rollout, struct lyap_random *random)
{
    size_t steps = rollout->job.lesson->steps;
    assert(steps > 0);
    memset(rollout->judged, 0, steps * sizeof *rollout->judged);
    for (size_t k = 0; k < JUDGED_STEPS; k++)
        rollout->judged[(k * steps + lyap_random_bits(random) % steps) / JUDGED_STEPS]++;
}

/* The step's tape is the estimation error and `going`. The disturbance needs no gradient. */
static void step_forward(struct rollout *rollout, size_t step)
{
    size_t width = lyap_noise_width(rollout->job.lesson->problem);
    float *tape = memset(tape_at(rollout, step), 0, width * LYAP_LANES * sizeof *tape);
    lyap_playback_add_errors(&rollout->playback, tape);
    for (size_t lane = 0; lane < LYAP_LANES; lane++)
        tape[width * LYAP_LANES + lane] = step > 0;
    lyap_bptt_forward(rollout->bptt, carry_at(rollout, step), tape, carry_at(rollout, step + 1));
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
    size_t n = rollout->job.lesson->problem->states, command = n * LYAP_LANES;
    const float *slope = NULL;
    if (rollout->judged[step]) {
        slope = lyap_violation_judge(rollout->violation, carry_at(rollout, step),
                                     carry_at(rollout, step + 1) + command, rollout->judged[step]);
        add_entries(rollout->job.lesson->problem->inputs, slope + command,
                    adjoint_at(rollout, step + 1) + command);
    }
    lyap_bptt_backward(rollout->bptt, carry_at(rollout, step), tape_at(rollout, step),
                       adjoint_at(rollout, step + 1), adjoint_at(rollout, step));
    if (slope)
        add_entries(n, slope, adjoint_at(rollout, step));
}

/* Returns the mean cost, and leaves its slope as the last carry's adjoint. */
static double end_episodes(struct rollout *rollout)
{
    size_t rows = rollout->job.lesson->rows, last = rollout->job.lesson->steps,
           width = rollout->width;
    double cost, *carries = rollout->last_rows;
    for (size_t row = 0; row < rows; row++)
        lyap_lane_read(carry_at(rollout, last), row, width, carries + row * width);
    lyap_function_run(&rollout->ending, (const double *[]){carries, rollout->origins},
                      (double *[]){rollout->slope_rows, &cost});
    for (size_t row = 0; row < rows; row++)
        lyap_lane_write(adjoint_at(rollout, last), row, width, rollout->slope_rows + row * width);
    return cost;
}

static void run_rollout(struct lyap_job *job, struct lyap_random *random)
{
    struct rollout *rollout = (struct rollout *)job;
    const struct lyap_lesson *lesson = rollout->job.lesson;
    const struct lyap_parameters *parameters = lesson->parameters;
    for (size_t row = 0; row < lesson->rows; row++)
        draw_start(rollout, random, row);
    lyap_bptt_begin(rollout->bptt, parameters->values, lesson->rows, rollout->origins);
    for (size_t step = 0; step < lesson->steps; step++)
        step_forward(rollout, step);
    job->stats.cost += lesson->share * end_episodes(rollout);

    choose_judged(rollout, random);
    lyap_violation_begin(rollout->violation, rollout->origins);
    for (size_t step = lesson->steps; step-- > 0;)
        step_back(rollout, step);
    job->stats.decaying += lesson->share * lyap_violation_end(rollout->violation, job->gradient);
    lyap_bptt_end(rollout->bptt, rollout->bptt_gradient);
    lyap_axpy(parameters->count, 1, rollout->bptt_gradient, job->gradient);
}

static void close_rollout(struct lyap_job *job)
{
    struct rollout *rollout = (struct rollout *)job;
    lyap_bptt_free(rollout->bptt);
    lyap_violation_free(rollout->violation);
    lyap_function_close(&rollout->ending);
}

static float *entries(struct rollout *rollout, size_t count)
{
    return lyap_pool_alloc(&rollout->job.pool, count * LYAP_LANES, sizeof(float));
}

struct lyap_job *lyap_rollout_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->problem;
    size_t rows = lesson->rows;
    size_t width = problem->states + problem->inputs + lyap_objective_tallies(problem->objective);
    struct rollout *rollout = lyap_job_new(
        sizeof *rollout, (struct lyap_job){run_rollout, close_rollout, .lesson = lesson});
    rollout->width = width;
    rollout->tape_width = lyap_noise_width(problem) + 1;
    rollout->playback =
        (struct lyap_playback){.width = lyap_noise_width(problem), .stride = lesson->stride};
    rollout->bptt = compile_step(rollout);
    rollout->ending = compile_ending(rollout);
    rollout->violation = lyap_violation_new(lesson, JUDGED_STEPS);
    rollout->judged = lyap_pool_alloc(&rollout->job.pool, lesson->steps, sizeof *rollout->judged);
    rollout->origins = lyap_pool_doubles(&rollout->job.pool, rows * 2 * problem->point);
    /* The last disturbance adds its padding past the end of its carry. */
    rollout->carries = entries(rollout, (lesson->steps + 1) * width + LYAP_LANES);
    rollout->tape = entries(rollout, lesson->steps * rollout->tape_width);
    rollout->adjoints = entries(rollout, 2 * width);
    rollout->last_rows = lyap_pool_doubles(&rollout->job.pool, rows * width);
    rollout->slope_rows = lyap_pool_doubles(&rollout->job.pool, rows * width);
    rollout->bptt_gradient = lyap_pool_doubles(&rollout->job.pool, lesson->parameters->count);
    return &rollout->job;
}
