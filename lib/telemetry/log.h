/* Whole lines to a file or pipe, by a thread of its own. No call but closing waits for it. */
#ifndef LYAP_TELEMETRY_LOG_H
#define LYAP_TELEMETRY_LOG_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lyap_log_options {
    const char *path; /* NULL to write to `file` */
    int file;
    double max_bytes; /* at which the path becomes PATH.1; 0 for no limit */
    long keep;        /* so many of those, or of past days */
    bool is_daily;    /* the path is a folder, with a file for each day */
    bool is_lossless; /* the caller holds back while the log is full; else lines are dropped */
};

struct lyap_log;

struct lyap_log *lyap_log_open(const struct lyap_log_options *options, struct lyap_error *error);
/* Gives up on a reader that stays stuck for some seconds. */
void lyap_log_close(struct lyap_log *log);

/* From here to lyap_log_write_error(), a NULL log is one that is switched off. */

/* The line that opens this run in the log, and every later file. */
void lyap_log_set_header(struct lyap_log *log, const char *line, size_t size);
/* Lines gather until a flush. */
void lyap_log_add(struct lyap_log *log, const char *line, size_t size);
void lyap_log_flush(struct lyap_log *log);
void lyap_log_reopen(struct lyap_log *log);
/* The errno of the latest write, or 0 if it succeeded. */
int lyap_log_write_error(const struct lyap_log *log);

bool lyap_log_is_full(struct lyap_log *log);
uint64_t lyap_log_lost(const struct lyap_log *log);

#endif
