/* A log for people: events, a row for each second or for chosen ticks, and each run's totals. */
#ifndef LYAP_TELEMETRY_TAIL_H
#define LYAP_TELEMETRY_TAIL_H

#include "telemetry/reader.h"

#include <stdio.h>

struct lyap_tail_options {
    double from, to; /* on each run's own clock */
    /* "ticks", "events", "uncertified", a verdict or a reason; NULL for a row a second. */
    const char *only;
    bool totals_only;
};

/* Refuses an `only` that could match nothing. */
int lyap_tail(struct lyap_reader *reader, const struct lyap_tail_options *options, FILE *out,
              struct lyap_error *error);

#endif
