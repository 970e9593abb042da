/* Whether the backup keeps a plant's constraints, in seeded episodes under hostile policies. */
#ifndef LYAP_VERIFY_CHECK_BACKUP_H
#define LYAP_VERIFY_CHECK_BACKUP_H

#include "sim/score.h"

#include <stdio.h>

struct lyap_backup_trial {
    const struct lyap_controller *controller;
    double seconds; /* of an episode */
    /* Of the episode that came nearest to a constraint, for the margin that it has at rest: */
    const char *policy;
    size_t constraint;
    double margin, share;
    enum lyap_reason latch; /* of any episode */
};

/* The plant has hard constraints. */
int lyap_backup_try(struct lyap_backup_trial *trial, const struct lyap_controller *controller,
                    struct lyap_error *error);
bool lyap_backup_holds(const struct lyap_backup_trial *trial);
/* Lines of the verdict. */
void lyap_backup_print(const struct lyap_backup_trial *trial, FILE *out);

#endif
