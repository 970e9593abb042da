#include "train/violation.h"

#include "base/memory.h"
#include "train/bptt.h"
#include "train/offsets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The loss rises over this share of the tolerance, and of the margin. */
#define TOLERANCE_BLUR 0.15
#define MARGIN_BLUR 0.25
/* At the start. It fades, and leaves the last word to the count. */
#define LOOSENESS_WEIGHT 0.2

/* What judging one tick gives. */
enum {
    LOSS,
    BROKEN,
    VERDICT
};

struct lyap_violation {
    const struct lyap_lesson *lesson;
    struct lyap_bptt *bptt;
    float *tick, *slope;   /* states, then command */
    double weight, broken; /* one tick's share of the mean, and the share so far */
};

/* Its logarithm makes it nearer to a count of the ticks than to a sum of their excesses. */
static lyap_node soft_count(const struct lyap_learner *learner, lyap_node excess, lyap_node V)
{
    struct lyap_graph *graph = learner->graph;
    const struct lyap_problem *problem = learner->problem;
    lyap_node margin = lyap_graph_scale(graph, V, problem->config->train_margin);
    lyap_node blur = lyap_graph_shift(graph, lyap_graph_scale(graph, margin, MARGIN_BLUR),
                                      TOLERANCE_BLUR * problem->base->tolerance);
    blur = lyap_graph_unary(graph, LYAP_OP_DETACH, blur);
    lyap_node ratio = lyap_graph_div(graph, lyap_graph_add(graph, excess, margin), blur);
    ratio = lyap_graph_shift(graph, lyap_graph_unary(graph, LYAP_OP_SOFTPLUS, ratio), 1);
    return lyap_graph_unary(graph, LYAP_OP_LOG, ratio);
}

/* The count is blind to a V far larger than its bound needs, under which all noise breaks it. */
static lyap_node looseness(const struct lyap_learner *learner, lyap_node V)
{
    struct lyap_graph *graph = learner->graph;
    const struct lyap_problem *problem = learner->problem;
    V = lyap_graph_shift(graph, V, problem->base->tolerance / problem->config->alpha);
    return lyap_graph_unary(graph, LYAP_OP_LOG, V);
}

/* A recurrence whose ticks do not depend on one another, and which has no use for a tape. */
static struct lyap_bptt *compile_tick(const struct lyap_lesson *lesson)
{
    const struct lyap_problem *problem = lesson->problem;
    struct lyap_learner learner = lyap_learner_open(lesson->parameters);
    struct lyap_graph *graph = learner.graph;
    struct lyap_bptt_step step = {.weights = learner.weights};
    step.fixed = lyap_graph_input(graph, 1, 2 * problem->point);
    step.carry = lyap_graph_input(graph, 1, problem->states + problem->inputs);
    step.input = lyap_graph_input(graph, 1, 1);
    struct lyap_origin_nodes origin = lyap_problem_origin(problem, graph, step.fixed);
    lyap_node command = lyap_graph_columns(graph, step.carry, problem->states, problem->inputs);
    lyap_node z = lyap_graph_columns(graph, step.carry, 0, problem->states);
    z = lyap_graph_sub(graph, lyap_graph_add(graph, z, origin.datum), origin.rest_states);
    struct lyap_decay_nodes nodes =
        lyap_learner_decay(&learner, &origin, z, lyap_problem_saturate(problem, graph, command));
    lyap_node excess = lyap_graph_shift(graph, nodes.decay, -problem->base->tolerance);
    lyap_node still = lyap_graph_unary(graph, LYAP_OP_DETACH, z);
    lyap_node loss = looseness(&learner, lyap_learner_certificate(&learner, still, origin.context));
    loss = lyap_graph_scale(graph, loss, LOOSENESS_WEIGHT * pow(1 - lesson->done, 2));
    loss = lyap_graph_add(graph, loss, soft_count(&learner, excess, nodes.V));
    loss = lyap_graph_scale(graph, loss, lesson->share * problem->config->train_decay_weight);
    step.next = lyap_graph_concat(graph, loss, lyap_graph_unary(graph, LYAP_OP_STEP, excess));
    if (problem->has_offsets)
        step.next = lyap_separate_offsets(graph, step.fixed, step.next);
    struct lyap_bptt *bptt = lyap_bptt_new(graph, &step);
    lyap_learner_close(&learner);
    return bptt;
}

struct lyap_violation *lyap_violation_new(const struct lyap_lesson *lesson, size_t ticks)
{
    const struct lyap_problem *problem = lesson->problem;
    struct lyap_violation *violation = lyap_alloc(1, sizeof *violation);
    size_t width = problem->states + problem->inputs;
    *violation = (struct lyap_violation){lesson, compile_tick(lesson), lyap_lane_entries(width),
                                         lyap_lane_entries(width),
                                         .weight = 1 / (double)(lesson->rows * ticks)};
    return violation;
}

void lyap_violation_free(struct lyap_violation *violation)
{
    lyap_bptt_free(violation->bptt);
    free(violation->tick);
    free(violation->slope);
    free(violation);
}

void lyap_violation_begin(struct lyap_violation *violation, const double *origins)
{
    const struct lyap_lesson *lesson = violation->lesson;
    violation->broken = 0;
    lyap_bptt_begin(violation->bptt, lesson->parameters->values, lesson->rows, origins);
}

const float *lyap_violation_judge(struct lyap_violation *violation, const float *states,
                                  const float *command, size_t times)
{
    const struct lyap_problem *problem = violation->lesson->problem;
    size_t before = problem->states * LYAP_LANES;
    double weight = violation->weight * (double)times;
    float verdict[VERDICT][LYAP_LANES], seed[VERDICT][LYAP_LANES] = {0};
    memcpy(violation->tick, states, before * sizeof *states);
    memcpy(violation->tick + before, command, problem->inputs * LYAP_LANES * sizeof *command);
    lyap_bptt_forward(violation->bptt, violation->tick, NULL, (float *)verdict);
    for (size_t row = 0; row < violation->lesson->rows; row++) {
        violation->broken += weight * verdict[BROKEN][row];
        seed[LOSS][row] = (float)weight;
    }
    lyap_bptt_backward(violation->bptt, violation->tick, NULL, (float *)seed, violation->slope);
    return violation->slope;
}

double lyap_violation_end(struct lyap_violation *violation, double *gradient)
{
    lyap_bptt_end(violation->bptt, gradient);
    return 1 - violation->broken;
}
