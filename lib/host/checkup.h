/* Whether this computer can keep a control loop's time, and what to change if not. */
#ifndef LYAP_HOST_CHECKUP_H
#define LYAP_HOST_CHECKUP_H

#include "base/error.h"
#include "base/histogram.h"

#include <stdbool.h>
#include <stdio.h>

#define LYAP_MAX_REMARKS 16

/* What the loop asks of the computer. */
struct lyap_needs {
    double period; /* seconds */
    long priority;
    long cpu; /* -1 for any */
};

enum lyap_grade {
    LYAP_GRADE_OK,
    LYAP_GRADE_ADVICE, /* lyapd runs, and could keep better time */
    LYAP_GRADE_PROBLEM /* lyapd would refuse to start, or miss ticks */
};

struct lyap_remark {
    const char *subject;
    enum lyap_grade grade;
    char found[160];
    char remedy[240]; /* "" where all is well */
};

/* All zeros is empty. */
struct lyap_checkup {
    size_t count;
    struct lyap_remark remark[LYAP_MAX_REMARKS];
};

/* Reads the kernel's settings from /proc and /sys under `root`, which is "" for this computer. */
void lyap_checkup_settings(struct lyap_checkup *checkup, const struct lyap_needs *needs,
                           const char *root);
/* Tries the rights that lyapd needs, and times wake-ups. The calling thread keeps what it got. */
void lyap_checkup_trials(struct lyap_checkup *checkup, const struct lyap_needs *needs,
                         double seconds);
/* `lateness` is in nanoseconds. */
void lyap_checkup_wake_ups(struct lyap_checkup *checkup, const struct lyap_needs *needs,
                           const struct lyap_histogram *lateness);

enum lyap_grade lyap_checkup_worst(const struct lyap_checkup *checkup);
void lyap_checkup_print(const struct lyap_checkup *checkup, bool as_json, FILE *out);

/* Between the checkup's own files: a finding that is well until it is given a remedy. */
struct lyap_remark *lyap_remark(struct lyap_checkup *checkup, const char *subject,
                                const char *format, ...) LYAP_PRINTF(3, 4);
void lyap_remedy(struct lyap_remark *remark, enum lyap_grade grade, const char *format, ...)
    LYAP_PRINTF(3, 4);

#endif
