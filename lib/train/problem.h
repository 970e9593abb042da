/* What is to be trained: the plant, the objective, and where episodes start. */
#ifndef LYAP_TRAIN_PROBLEM_H
#define LYAP_TRAIN_PROBLEM_H

#include "base/random.h"
#include "controller/controller.h"
#include "sim/scenario.h"
#include "train/objective.h"

/* In the order of train.policy's words. */
enum lyap_train_policy {
    LYAP_TRAIN_LEARN,
    LYAP_TRAIN_KEEP
};

/* The keys of train.probes. */
enum lyap_trained_probe {
    LYAP_TRAINED_GAIN,
    LYAP_TRAINED_SPREAD,
    LYAP_TRAINED_LIPSCHITZ,
    LYAP_TRAINED_ALIGNMENT,
    LYAP_TRAINED_CONTRAST,
    LYAP_TRAINED_PROBES
};

/* Default starts, as shares of their full size. Both are 0 where the user gives the starts. */
struct lyap_reach {
    double errors; /* in all states at once */
    double steps;  /* from rest at another setpoint */
};

#define LYAP_MOST_CHECKS 256

struct lyap_problem {
    struct lyap_config *config; /* a copy of the user's, with the defaults that follow the plant */
    const struct lyap_plant *plant;
    const struct lyap_controller *base; /* with the designed model, or the one that is kept */
    const struct lyap_grid *grid;
    struct lyap_objective *objective;
    size_t states, contexts, inputs, point; /* `point` is the sum of the three */
    bool learns_policy;
    bool has_offsets;                       /* some state rests away from zero */
    size_t frame_ticks;                     /* ticks in a frame, the finest step of training */
    size_t horizon_frames;                  /* frames in the horizon */
    size_t cadence;                         /* iterations for each batch of rollouts */
    size_t checks;                          /* episodes in the final check */
    double *start_min, *start_max, *region; /* sizes of each state's error */
    struct lyap_reach reach;
    double *bound;           /* for each state; infinite where there is none */
    double *counterexamples; /* points */
    size_t counterexample_count;
    double probe_weight[LYAP_TRAINED_PROBES];
    /* With the declared delay, dead-bands and resolution; and its tolerances, or its noise. */
    struct lyap_scenario *quiet, *noisy;
    struct lyap_pool *pool;
};

/* Borrows the controller. On failure nothing is left to close. */
int lyap_problem_open(struct lyap_problem *problem, const struct lyap_controller *base,
                      struct lyap_error *error);
void lyap_problem_close(struct lyap_problem *problem);

/* For a step of so many frames. One of several is a rough step, which the last rounds make up for.
 */
struct lyap_stepper *lyap_problem_stepper(const struct lyap_problem *problem, size_t frames);

enum lyap_training_stream {
    LYAP_STREAM_WEIGHTS,
    LYAP_STREAM_EXPERIENCE,
    LYAP_STREAM_LOSS,
    LYAP_STREAM_VALIDATION,
    LYAP_STREAM_HELD_OUT,
    LYAP_STREAM_TRIALS,
    LYAP_TRAINING_STREAMS
};

/* From train.seed: unrelated for each use and number, so no result depends on threads. */
struct lyap_random lyap_problem_random(const struct lyap_problem *problem,
                                       enum lyap_training_stream use, uint64_t number);
/* A context within `reach` of `centre`, as a share of each range; NULL is the middle. */
void lyap_problem_draw_context(const struct lyap_problem *problem, struct lyap_random *random,
                               const double *centre, double reach, double *context);
/* Endpoints are two points at one context: a start, and its reference. `work` is the plant's. */
void lyap_problem_draw_endpoints(const struct lyap_problem *problem, struct lyap_random *random,
                                 double *work, const double *context, double *endpoints);

/* The same anywhere in the context's range, but far enough in for an episode to stay in it. */
void lyap_problem_draw_episode(const struct lyap_problem *problem, struct lyap_random *random,
                               double *work, double *endpoints);

/*
 * What single precision measures a state from: its equilibrium, so that a position of 1000 m
 * keeps its micrometres. A plant without offsets is spared the sums, and gets 0.
 */
double lyap_problem_offset(const struct lyap_problem *problem, const double *endpoints,
                           size_t state);

/* The parts of a batch of endpoints. `context` is LYAP_NO_NODE for a plant that has none. */
struct lyap_endpoint_nodes {
    lyap_node start, context, reference, x_ref, u_ref, offset;
};
struct lyap_endpoint_nodes lyap_problem_endpoints(const struct lyap_problem *problem,
                                                  struct lyap_graph *graph, lyap_node endpoints);
lyap_node lyap_problem_point(struct lyap_graph *graph, lyap_node states, lyap_node context,
                             lyap_node command);
/* What the best command would take off a decay that has the slopes L_g V at `command`. */
lyap_node lyap_problem_best_decrease(const struct lyap_problem *problem, struct lyap_graph *graph,
                                     lyap_node LgV, lyap_node command);

#endif
