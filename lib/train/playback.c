#include "train/playback.h"

#include <math.h>

/* The store is larger than the caches, so frames are asked for this many steps early. */
#define STEPS_AHEAD 2

void lyap_playback_load(struct lyap_playback *playback, size_t lane,
                        const struct lyap_trajectory *trajectory,
                        const struct lyap_trajectory *partner, double angle, size_t first_frame)
{
    for (size_t to = lane; to < (lane ? lane + 1 : LYAP_LANES); to++)
        for (size_t k = 0; k < 2; k++) {
            playback->trajectory[k][to] = k ? partner : trajectory;
            playback->frame[k][to] = first_frame % playback->trajectory[k][to]->frames;
            playback->share[k][to] = to == lane ? (float)(k ? sin(angle) : cos(angle)) : 0;
        }
}

/* Writes two terms: one of the two rows of the present frames. */
static void select_rows(const struct lyap_playback *playback, size_t row,
                        struct lyap_lane_rows *terms)
{
    for (size_t k = 0; k < 2; k++)
        for (size_t lane = 0; lane < LYAP_LANES; lane++) {
            size_t at = (2 * playback->frame[k][lane] + row) * playback->width;
            terms[k].row[lane] = playback->trajectory[k][lane]->noise + at;
            terms[k].share[lane] = playback->share[k][lane];
        }
}

static void play(const struct lyap_playback *playback, size_t count,
                 const struct lyap_lane_rows *terms, float *entries)
{
    size_t ahead = STEPS_AHEAD * playback->stride * 2 * playback->width;
    lyap_lane_kernels()->add_rows(playback->width, count, terms, ahead, entries);
}

void lyap_playback_add_errors(const struct lyap_playback *playback, float *entries)
{
    struct lyap_lane_rows terms[2];
    select_rows(playback, 0, terms);
    play(playback, 2, terms, entries);
}

void lyap_playback_disturb(struct lyap_playback *playback, float *states)
{
    struct lyap_lane_rows terms[4];
    for (size_t done = 0; done < playback->stride; done++) {
        select_rows(playback, 1, terms + 2 * done);
        for (size_t k = 0; k < 2; k++)
            for (size_t lane = 0; lane < LYAP_LANES; lane++)
                if (++playback->frame[k][lane] == playback->trajectory[k][lane]->frames)
                    playback->frame[k][lane] = 0;
    }
    play(playback, 2 * playback->stride, terms, states);
}
