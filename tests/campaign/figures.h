/* The figures of a bench's last episodes, and the targets that they must meet. */
#ifndef LYAP_TESTS_CAMPAIGN_FIGURES_H
#define LYAP_TESTS_CAMPAIGN_FIGURES_H

#include "campaign/bench.h"

#define LEAST_SETTLED 99 /* percent */
#define MOST_FALSE 1
#define MOST_BOUND 1.001
#define FIGURES_HEADINGS " Cert %  Settled %  False %  Settles s  Offset/sigma  Bound/allowed"

/* Over all episodes, diverged ones too. NaN if one lacks the measure. */
double mean_of(const struct bench *bench, enum lyap_measure measure);
/* Why an episode ended badly, or NULL. */
const char *first_failure(struct bench *bench);

/* The promise at a steady setpoint. Offset and bound are the worst, over what is allowed. */
struct figures {
    double certified, settled, falsely, settling_time, offset, bound;
    bool met;
};

/* Prints them under FIGURES_HEADINGS, with the targets that they miss, and ends the line. */
struct figures report_figures(struct bench *bench, FILE *out);

#endif
