/*
 * Rollouts under gradients. The policy sees the state plus a tape's estimation error, and the
 * plant gets the tape's disturbance, so the feedback path is in the loop without being a graph.
 * A row of the carry is the states, the policy's last command, and the objective's tally.
 */
#include "train/job.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "train/recurrence.h"
#include "train/violation.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Steps of each rollout at which the decay condition is judged. */
#define JUDGED_STEPS 24
/* One rollout in so many starts from a state that the real loop has visited. */
#define VISITED_ONE_IN 4
/* A tape also serves contexts within this share of each range from its own. */
#define CONTEXT_REACH 0.15
/* Costs far below the batch's mean count less than in proportion. */
#define COST_FLOOR 0.25

/* Two tapes in a random blend of the same strength: the network cannot learn them by heart. */
struct playback {
    const struct lyap_tape *tape[2];
    float share[2];
    size_t first; /* frame */
};

struct rollout {
    struct lyap_job job;
    const struct lyap_lesson *lesson;
    const struct lyap_problem *problem;
    size_t width; /* of the carry */
    struct lyap_recurrence *recurrence;
    struct lyap_function ending;
    struct lyap_violation violation;
    struct playback *playback;
    size_t judged[JUDGED_STEPS];
    double *origins, *carries, *tape, *adjoint, *work, *gradient;
    struct lyap_pool *pool;
};

static double step_seconds(const struct rollout *rollout)
{
    const struct lyap_problem *problem = rollout->problem;
    return (double)(rollout->lesson->stride * problem->grain) * problem->base->period;
}

static struct lyap_episode_nodes episode_nodes(const struct rollout *rollout,
                                               struct lyap_graph *graph, lyap_node *carry)
{
    const struct lyap_problem *problem = rollout->problem;
    size_t rows = rollout->lesson->rows, before = problem->states + problem->inputs;
    *carry = lyap_graph_input(graph, rows, rollout->width);
    struct lyap_episode_nodes episode = {.graph = graph};
    episode.origin = lyap_graph_input(graph, rows, 2 * problem->point);
    episode.tally = lyap_graph_columns(graph, *carry, before, rollout->width - before);
    episode.states = lyap_graph_columns(graph, *carry, 0, problem->states);
    return episode;
}

/*
 * A step spans several ticks, during which the real command moves on. So the step applies the
 * command as extrapolated to its middle. `going` is 0 at the first step, which has no past.
 */
static lyap_node mean_command(const struct rollout *rollout, struct lyap_graph *graph,
                              lyap_node command, lyap_node last, lyap_node going)
{
    double ticks = (double)(rollout->lesson->stride * rollout->problem->grain);
    lyap_node lead = lyap_graph_scale(graph, going, (ticks - 1) / (2 * ticks));
    lead = lyap_graph_mul(graph, lead, lyap_graph_sub(graph, command, last));
    return lyap_problem_saturate(rollout->problem, graph, lyap_graph_add(graph, command, lead));
}

static struct lyap_recurrence *compile_step(const struct rollout *rollout)
{
    const struct lyap_problem *problem = rollout->problem;
    size_t n = problem->states;
    struct lyap_learner learner = lyap_learner_open(rollout->lesson->parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_recurrent_step step = {.weights = learner.weights};
    struct lyap_episode_nodes episode = episode_nodes(rollout, graph, &step.carry);
    struct lyap_origin_nodes origin = lyap_problem_origin(problem, graph, episode.origin);
    step.fixed = episode.origin;
    step.tape = lyap_graph_input(graph, rollout->lesson->rows, 2 * n + 1);

    lyap_node seen =
        lyap_graph_add(graph, episode.states, lyap_graph_columns(graph, step.tape, 0, n));
    lyap_node command = lyap_learner_policy(&learner, &origin, seen, NULL);
    lyap_node last = lyap_graph_columns(graph, step.carry, n, problem->inputs);
    lyap_node applied =
        mean_command(rollout, graph, command, last, lyap_graph_columns(graph, step.tape, 2 * n, 1));
    struct lyap_stepper *stepper = lyap_stepper_new(problem->plant, step_seconds(rollout));
    lyap_node next = lyap_stepper_graph(
        stepper, graph, lyap_problem_point(graph, episode.states, origin.context, applied));
    next = lyap_graph_add(graph, next, lyap_graph_columns(graph, step.tape, n, n));
    lyap_node tally =
        lyap_objective_tally(problem->objective, &episode, applied, step_seconds(rollout));
    step.next = lyap_graph_concat(graph, next, lyap_graph_concat(graph, command, tally));

    struct lyap_recurrence *recurrence = lyap_recurrence_new(graph, &step);
    lyap_stepper_free(stepper);
    lyap_learner_close(&learner);
    return recurrence;
}

/* The loss is the logarithm of each cost, so that small moves and large ones count alike. */
static struct lyap_function compile_ending(const struct rollout *rollout)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node carry, outputs[2];
    struct lyap_episode_nodes episode = episode_nodes(rollout, graph, &carry);
    lyap_node cost = lyap_objective_cost(rollout->problem->objective, &episode,
                                         step_seconds(rollout) * (double)rollout->lesson->steps);
    lyap_node typical = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_SQRT, cost));
    typical =
        lyap_graph_unary(graph, LYAP_OP_DETACH, lyap_graph_unary(graph, LYAP_OP_SQUARE, typical));
    lyap_node loss = lyap_graph_add(graph, cost, lyap_graph_scale(graph, typical, COST_FLOOR));
    loss = lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_LOG, loss));
    outputs[0] = lyap_graph_derivative(graph, lyap_graph_scale(graph, loss, rollout->lesson->share),
                                       LYAP_NO_NODE, carry);
    outputs[1] = lyap_graph_mean(graph, cost);
    struct lyap_function ending =
        lyap_function_open(graph, 2, (lyap_node[]){carry, episode.origin}, 2, outputs);
    lyap_graph_free(graph);
    return ending;
}

static double *carry_at(const struct rollout *rollout, size_t step, size_t row)
{
    return rollout->carries + (step * rollout->lesson->rows + row) * rollout->width;
}

static double *tape_at(const struct rollout *rollout, size_t step, size_t row)
{
    return rollout->tape +
           (step * rollout->lesson->rows + row) * (2 * rollout->problem->states + 1);
}

static void draw_start(struct rollout *rollout, struct lyap_random *random, size_t row)
{
    const struct lyap_problem *problem = rollout->problem;
    const struct lyap_experience *experience = rollout->lesson->experience;
    struct playback *playback = &rollout->playback[row];
    double context[LYAP_MAX_CONTEXTS], *origin = rollout->origins + row * 2 * problem->point;
    bool visited = row % VISITED_ONE_IN == VISITED_ONE_IN - 1;
    const struct lyap_tape *tape = lyap_experience_draw(experience, random);
    const struct lyap_tape *partner = lyap_experience_partner(experience, random, tape);
    double angle = partner == tape ? 0 : lyap_random_uniform(random, 0, 2 * M_PI);
    *playback = (struct playback){{tape, partner}, {(float)cos(angle), (float)sin(angle)}, 0};
    lyap_problem_draw_context(problem, random, tape->context,
                              visited || tape->initial ? 0 : CONTEXT_REACH, context);
    lyap_problem_draw_origin(problem, random, rollout->work, context, origin);
    if (visited) {
        playback->first = lyap_random_bits(random) % (experience->frames - problem->grains + 1);
        struct lyap_frame frame = lyap_tape_frame(problem, tape, playback->first);
        for (size_t i = 0; i < problem->states; i++)
            origin[i] = frame.states[i];
    }
    memcpy(carry_at(rollout, 0, row), origin, problem->states * sizeof *origin);
}

/* A row of the step's tape is the estimation error, the disturbance, and `going`. */
static void play_tapes(struct rollout *rollout, size_t step)
{
    const struct lyap_lesson *lesson = rollout->lesson;
    size_t n = rollout->problem->states;
    for (size_t row = 0; row < lesson->rows; row++) {
        const struct playback *playback = &rollout->playback[row];
        size_t at = playback->first + step * lesson->stride;
        double *tape = memset(tape_at(rollout, step, row), 0, 2 * n * sizeof *tape);
        for (size_t k = 0; k < 2; k++) {
            struct lyap_frame first = lyap_tape_frame(rollout->problem, playback->tape[k], at);
            struct lyap_frame second = lyap_tape_frame(rollout->problem, playback->tape[k], at + 1);
            float share = playback->share[k], both = lesson->stride > 1 ? 1 : 0;
#pragma omp simd
            for (size_t i = 0; i < n; i++) {
                tape[i] += share * first.error[i];
                tape[n + i] += share * (first.disturbance[i] + both * second.disturbance[i]);
            }
        }
        tape[2 * n] = step > 0;
    }
}

/* One step from each of JUDGED_STEPS equal parts of the horizon. */
static void choose_judged(struct rollout *rollout, struct lyap_random *random)
{
    const struct lyap_problem *problem = rollout->problem;
    const struct lyap_lesson *lesson = rollout->lesson;
    struct lyap_violation *violation = &rollout->violation;
    size_t n = problem->states, m = problem->inputs, origin = 2 * problem->point;
    assert(lesson->steps > 0);
    for (size_t k = 0, at = 0; k < JUDGED_STEPS; k++) {
        size_t step = (k * lesson->steps + lyap_random_bits(random) % lesson->steps) / JUDGED_STEPS;
        rollout->judged[k] = step;
        memcpy(violation->origin + at * origin, rollout->origins,
               lesson->rows * origin * sizeof(double));
        for (size_t row = 0; row < lesson->rows; row++, at++) {
            memcpy(violation->states + at * n, carry_at(rollout, step, row), n * sizeof(double));
            memcpy(violation->command + at * m, carry_at(rollout, step + 1, row) + n,
                   m * sizeof(double));
        }
    }
}

/* Adds the slopes of the judged steps that lie in one carry: its states, and the last command. */
static void add_judgement(struct rollout *rollout, size_t step)
{
    const struct lyap_violation *violation = &rollout->violation;
    size_t n = rollout->problem->states, m = rollout->problem->inputs, rows = rollout->lesson->rows;
    for (size_t k = 0; k < JUDGED_STEPS; k++) {
        for (size_t row = 0; row < rows && rollout->judged[k] == step; row++)
            lyap_axpy(n, 1, violation->states_slope + (k * rows + row) * n,
                      rollout->adjoint + row * rollout->width);
        for (size_t row = 0; row < rows && rollout->judged[k] + 1 == step; row++)
            lyap_axpy(m, 1, violation->command_slope + (k * rows + row) * m,
                      rollout->adjoint + row * rollout->width + n);
    }
}

static void run_rollout(struct lyap_job *job, struct lyap_random *random, double *gradient,
                        struct lyap_findings *findings)
{
    struct rollout *rollout = (struct rollout *)job;
    const struct lyap_lesson *lesson = rollout->lesson;
    const struct lyap_parameters *parameters = lesson->parameters;
    for (size_t row = 0; row < lesson->rows; row++)
        draw_start(rollout, random, row);
    lyap_recurrence_begin(rollout->recurrence, parameters->values, rollout->origins);
    for (size_t step = 0; step < lesson->steps; step++) {
        play_tapes(rollout, step);
        lyap_recurrence_forward(rollout->recurrence, carry_at(rollout, step, 0),
                                tape_at(rollout, step, 0), carry_at(rollout, step + 1, 0));
    }

    double cost;
    lyap_function_run(&rollout->ending,
                      (const double *[]){carry_at(rollout, lesson->steps, 0), rollout->origins},
                      (double *[]){rollout->adjoint, &cost});
    choose_judged(rollout, random);
    findings->cost += lesson->share * cost;
    findings->decaying +=
        lesson->share * lyap_violation_run(&rollout->violation, parameters->values, gradient);

    for (size_t step = lesson->steps; step-- > 0;) {
        add_judgement(rollout, step + 1);
        lyap_recurrence_backward(rollout->recurrence, carry_at(rollout, step, 0),
                                 tape_at(rollout, step, 0), rollout->adjoint);
    }
    lyap_recurrence_end(rollout->recurrence, rollout->gradient);
    lyap_axpy(parameters->count, 1, rollout->gradient, gradient);
}

static void free_rollout(struct lyap_job *job)
{
    struct rollout *rollout = (struct rollout *)job;
    lyap_recurrence_free(rollout->recurrence);
    lyap_function_close(&rollout->ending);
    lyap_violation_close(&rollout->violation);
    lyap_pool_free(rollout->pool);
    free(rollout);
}

static double *doubles(struct rollout *rollout, size_t count)
{
    return lyap_pool_alloc(&rollout->pool, count, sizeof(double));
}

struct lyap_job *lyap_rollout_job(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->parameters->problem;
    size_t rows = lesson->rows;
    size_t width = problem->states + problem->inputs + lyap_objective_tallies(problem->objective);
    struct rollout *rollout = lyap_alloc(1, sizeof *rollout);
    *rollout = (struct rollout){
        .job = {run_rollout, free_rollout}, .lesson = lesson, .problem = problem, .width = width};
    rollout->recurrence = compile_step(rollout);
    rollout->ending = compile_ending(rollout);
    rollout->violation = lyap_violation_open(lesson, JUDGED_STEPS * rows);
    rollout->playback = lyap_pool_alloc(&rollout->pool, rows, sizeof *rollout->playback);
    rollout->origins = doubles(rollout, rows * 2 * problem->point);
    rollout->carries = doubles(rollout, (lesson->steps + 1) * rows * width);
    rollout->tape = doubles(rollout, lesson->steps * rows * (2 * problem->states + 1));
    rollout->adjoint = doubles(rollout, rows * width);
    rollout->work = doubles(rollout, lyap_plant_work_size(problem->plant));
    rollout->gradient = doubles(rollout, lesson->parameters->count);
    return &rollout->job;
}
