/* A report of saved episodes, a telemetry log, a fit or a proof, whichever the files hold. */
#ifndef LYAP_REPORT_REPORT_H
#define LYAP_REPORT_REPORT_H

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

struct lyap_report {
    char *const *paths; /* read one after another; "-" is standard input */
    size_t count;
    double from, to; /* the part of a log to show, in seconds */
    bool figure;     /* one SVG figure, in place of the HTML page */
};

/* Writes nothing on failure. */
int lyap_report_write(const struct lyap_report *report, FILE *out, struct lyap_error *error);

#endif
