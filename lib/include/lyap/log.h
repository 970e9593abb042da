/* Reading lyapd's logs into columns, which are those of lyapctl export. See lyap-telemetry(7). */
#ifndef LYAP_LOG_H
#define LYAP_LOG_H

#include <lyap/error.h>

#include <stddef.h>

struct lyap_log_selection {
    const char *type; /* of the lines: "tick", "slow", "event" or "summary" */
    double from, to;  /* seconds on each run's own clock; they may be infinite */
};

struct lyap_log_column {
    const char *name;
    double *numbers;    /* a flag is 0 or 1; NaN where a row has no number */
    const char **texts; /* NULL where a row has no text, and itself NULL if no row has */
};

struct lyap_log_table {
    size_t rows, columns;
    struct lyap_log_column *column;
    size_t damages; /* stretches of broken lines, which were skipped and named on standard error */
};

/* Reads the files one after another, so a rotated log's oldest comes first. */
struct lyap_log_table *lyap_log_table_read(const char *const *paths, size_t count,
                                           const struct lyap_log_selection *selection,
                                           struct lyap_error *error);
void lyap_log_table_free(struct lyap_log_table *table);

#endif
