/* One state that climbs towards the worst of the region, inside the cut or along a face of it. */
#ifndef LYAP_TRAIN_GROWTH_PARTICLE_H
#define LYAP_TRAIN_GROWTH_PARTICLE_H

#include "train/growth_sampler.h"
#include "train/saddle_step.h"

struct lyap_particle {
    double x[LYAP_SADDLE_SIZE]; /* the error, then the share of the face's condition */
    double last_x[LYAP_SADDLE_SIZE], last_move[LYAP_SADDLE_SIZE];
    double share, step_size, last_value; /* as of struct lyap_saddle_step */
    size_t lane, age, face;              /* the last is the state that is held at an end */
    int side;                            /* which end; 0 for none */
    bool alive, went_back;
};

struct lyap_particle lyap_particle_draw(const struct lyap_growth *region,
                                        const struct lyap_growth_sampler *sampler,
                                        struct lyap_random *random, size_t lane);
/* Brings it inside the cut, which moves with the context. */
void lyap_particle_confine(const struct lyap_growth *region, struct lyap_particle *particle);
/*
 * Moves it on from the saddle at its place, whose metric is found here. The step's value is cut
 * down to what the step before it bears out.
 */
void lyap_particle_climb(const struct lyap_growth *region, struct lyap_particle *particle,
                         struct lyap_random *random, struct lyap_saddle *saddle,
                         struct lyap_saddle_step *step);

#endif
