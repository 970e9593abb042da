/*
 * Plays trajectories into the lanes of a rollout. Each lane gets two in a blend of the same
 * strength, so that the network cannot learn them by heart.
 */
#ifndef LYAP_TRAIN_PLAYBACK_H
#define LYAP_TRAIN_PLAYBACK_H

#include "train/experience.h"

struct lyap_playback {
    size_t width, stride; /* the caller sets lyap_noise_width(), and frames in a step: 1 or 2 */
    const struct lyap_trajectory *trajectory[2][LYAP_LANES];
    size_t frame[2][LYAP_LANES];
    float share[2][LYAP_LANES];
};

/* Load lane 0 first: it lends its trajectories, silent, to the lanes that get none. */
void lyap_playback_load(struct lyap_playback *playback, size_t lane,
                        const struct lyap_trajectory *trajectory,
                        const struct lyap_trajectory *partner, double angle, size_t first_frame);

/* Both add to lyap_noise_width() entries. The second ends the step. */
void lyap_playback_add_errors(const struct lyap_playback *playback, float *entries);
void lyap_playback_disturb(struct lyap_playback *playback, float *states);

#endif
