/*
 * The parameters after each finished round, and the optimiser's memory after the last. Trajectories
 * are not stored: they are recorded again from those parameters, so a resumed run ends bit for bit
 * as an unbroken one.
 */
#ifndef LYAP_TRAIN_CHECKPOINT_H
#define LYAP_TRAIN_CHECKPOINT_H

#include "train/parameters.h"

struct lyap_checkpoint {
    char *path;
    char *settings; /* the effective options that shape the result, as YAML */
    size_t rounds, count, memory_size;
    double *memory, *retreats; /* the optimiser's; how many rounds have been run again */
    struct lyap_weights *store;
};

/* Takes up the file beside `output` if the same training wrote it, and else starts empty. */
struct lyap_checkpoint lyap_checkpoint_open(const char *output,
                                            const struct lyap_parameters *parameters,
                                            size_t memory_size);
void lyap_checkpoint_close(struct lyap_checkpoint *checkpoint);

/* The parameters at the end of a round below `rounds`. */
const double *lyap_checkpoint_values(const struct lyap_checkpoint *checkpoint, size_t round);
/* Adds a round, and replaces the file atomically. */
int lyap_checkpoint_add(struct lyap_checkpoint *checkpoint, const double *values,
                        struct lyap_error *error);

#endif
