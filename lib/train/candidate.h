/* A candidate: weights in training, made into a controller that lyap_step() can run. */
#ifndef LYAP_TRAIN_CANDIDATE_H
#define LYAP_TRAIN_CANDIDATE_H

#include "controller/controller.h"

struct lyap_candidate {
    struct lyap_config config; /* the user's, with the policy's kind changed */
    struct lyap_model *model;
    struct lyap_controller *controller;
};

/* Checks the weights as it would a file's. With `lqr` the policy is the scheduled LQR. */
struct lyap_candidate *lyap_candidate_new(const struct lyap_config *config,
                                          const struct lyap_plant *plant,
                                          const struct lyap_weights *weights, bool lqr,
                                          struct lyap_error *error);
void lyap_candidate_free(struct lyap_candidate *candidate);

/*
 * Saves it as `output`; or, if it has a flaw, beside that, and fails. Once either is written the
 * checkpoint goes, unless that is NULL.
 */
int lyap_candidate_save(const struct lyap_weights *weights, const char *output,
                        const struct lyap_error *flaw, const char *checkpoint,
                        struct lyap_error *error);

#endif
