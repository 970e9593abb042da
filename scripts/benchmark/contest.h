/* Rivals at one job: from a point, the policy, the certificate, the projection and the audit. */
#ifndef LYAP_BENCHMARK_CONTEST_H
#define LYAP_BENCHMARK_CONTEST_H

#include "design/setup.h"

/* An answer holds these, then grad_z V, then grad_c V. The plant has one input. */
enum {
    ANSWER_PROPOSAL,
    ANSWER_COMMAND,
    ANSWER_V,
    ANSWER_AUDIT, /* decay + drift, at the command */
    ANSWER_GRADIENTS
};

/* Each works at the one context that it was opened for. Nothing is freed before the exit. */
struct rival {
    void (*answer)(struct rival *rival, const double *z, double *answer);
};

struct rival *open_ours(const struct lyap_setup *setup, const double *context);
/* `arrays` are those of bench_formulas.py, which this repeats in C. */
struct rival *open_plain(const struct lyap_weights *arrays);
struct rival *open_onnxruntime(const char *path, size_t states, size_t answer_size);

#endif
