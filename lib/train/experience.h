/*
 * The replay buffer, filled by dataset aggregation: each round adds trajectories of the present
 * controller through lyap_step(). They hold the visited states, estimation errors and disturbances.
 */
#ifndef LYAP_TRAIN_EXPERIENCE_H
#define LYAP_TRAIN_EXPERIENCE_H

#include "math/lane_kernels.h"
#include "train/problem.h"

/* A frame covers `frame_ticks` ticks. */
struct lyap_trajectory {
    double context[LYAP_MAX_CONTEXTS];
    size_t frames;       /* fewer than the others' where the episode ended early */
    bool noisy, initial; /* the second: at the plant file's initial context */
    float *samples;
    lyap_bfloat16 *noise;
};

struct lyap_experience {
    const struct lyap_problem *problem;
    struct lyap_trajectory *trajectory;
    size_t count, capacity; /* beyond that, the oldest are replaced */
    size_t frames;          /* of a whole trajectory: more than the horizon's */
    size_t collected;
    const struct lyap_controller *controller; /* while it collects */
};

struct lyap_experience lyap_experience_open(const struct lyap_problem *problem);
void lyap_experience_close(struct lyap_experience *experience);

/* Adds train.episodes more, on `threads` threads. */
int lyap_experience_collect(struct lyap_experience *experience,
                            const struct lyap_controller *controller, size_t threads,
                            struct lyap_error *error);
/* A trajectory with at least one frame; lyap_experience_collect() makes sure that there is one. */
const struct lyap_trajectory *lyap_experience_draw(const struct lyap_experience *experience,
                                                   struct lyap_random *random);
/* Of a few trajectories that are as noisy as `trajectory`, the nearest in context; or itself. */
const struct lyap_trajectory *lyap_experience_partner(const struct lyap_experience *experience,
                                                      struct lyap_random *random,
                                                      const struct lyap_trajectory *trajectory);

/* The true states less their offset, then the proposal. A short trajectory repeats. */
const float *lyap_trajectory_sample(const struct lyap_problem *problem,
                                    const struct lyap_trajectory *trajectory, size_t frame);
/*
 * A frame of `noise` is two rows of this width, padded with zeros: the estimate less the true
 * states, and what the states did during the frame that the model would not have.
 */
size_t lyap_noise_width(const struct lyap_problem *problem);

#endif
