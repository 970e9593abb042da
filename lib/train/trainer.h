/* A training in progress: its rounds, and the retreat from one that diverges. */
#ifndef LYAP_TRAIN_TRAINER_H
#define LYAP_TRAIN_TRAINER_H

#include "train/candidate.h"
#include "train/checkpoint.h"
#include "train/train.h"

struct lyap_trainer {
    const struct lyap_training *training;
    const struct lyap_problem *problem;
    struct lyap_parameters *parameters;
    struct lyap_inverse_quadratic *inverse;
    struct lyap_experience experience;
    struct lyap_checkpoint checkpoint;
    struct lyap_validation watch; /* a few held-out episodes, after each round */
    struct lyap_validation_result watched_base;
    struct lyap_progress progress;
    int64_t started;
    double work_done, work_left; /* in steps of rollouts */
};

/* Borrows both. Takes up the checkpoint, if there is one of this training. */
struct lyap_trainer lyap_trainer_open(const struct lyap_training *training,
                                      struct lyap_problem *problem);
void lyap_trainer_close(struct lyap_trainer *trainer);

/* Runs the rounds that are left. The checkpoint then holds the parameters after each. */
int lyap_trainer_run(struct lyap_trainer *trainer, struct lyap_error *error);
/* Goes back to the parameters after a round, with this share of what the operator adds. */
void lyap_trainer_recall(struct lyap_trainer *trainer, size_t round, double share);
/* Of the present parameters. */
struct lyap_candidate *lyap_trainer_candidate(const struct lyap_trainer *trainer,
                                              struct lyap_error *error);
/* Hands the user a line of text. */
void lyap_trainer_notice(struct lyap_trainer *trainer, const char *format, ...) LYAP_PRINTF(2, 3);

#endif
