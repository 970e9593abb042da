/* A search's result, for people and for training. */
#ifndef LYAP_VERIFY_SUMMARY_H
#define LYAP_VERIFY_SUMMARY_H

#include "verify/ageing.h"
#include "verify/sampling.h"

void lyap_finding_print(const struct lyap_theorem *theorem, enum lyap_method method,
                        const struct lyap_finding *finding, FILE *out);
void lyap_volume_print(const struct lyap_theorem *theorem, struct lyap_volume volume, FILE *out);
void lyap_sampling_print(const struct lyap_theorem *theorem, uint64_t count,
                         const struct lyap_sampling *sampling, FILE *out);
void lyap_ageing_print(const struct lyap_proof *proof, FILE *out);
/* Adds a line {"x": [states..., context...]}, which lyapctl query and train both read. */
int lyap_counterexample_append(const struct lyap_theorem *theorem,
                               const struct lyap_counterexample *counterexample, const char *path,
                               struct lyap_error *error);

#endif
