/* Reading a log line by line in constant memory, and following it as it grows and rotates. */
#ifndef LYAP_TELEMETRY_READER_H
#define LYAP_TELEMETRY_READER_H

#include "base/error.h"
#include "telemetry/scan.h"

#include <lyap/step.h>

#define LYAP_TELEMETRY_SCHEMA 1

struct lyap_line {
    struct lyap_span text; /* lasts until the next line is read */
    struct lyap_span type;
    struct lyap_place place;
    bool is_past; /* when following: written a good while before the log was opened */
};

struct lyap_reader;

/* "-" is standard input. When following, the end of a file is waited at, with stdout flushed. */
struct lyap_reader *lyap_reader_open(const char *path, bool follow, struct lyap_error *error);
void lyap_reader_close(struct lyap_reader *reader);

/*
 * 1 for a line, 0 at the end, -1 for an error: a file that is no log, or of a later schema. Blank
 * lines are skipped. So is all that is not a whole record, with a warning on stderr for each
 * stretch of it. The text of a line is strict JSON.
 */
int lyap_reader_next(struct lyap_reader *reader, struct lyap_line *line, struct lyap_error *error);
/* How many such stretches there have been. */
size_t lyap_reader_damages(const struct lyap_reader *reader);
/* The same warning, for a line whose values the caller found wrong. */
void lyap_reader_warn(const struct lyap_line *line);
/* LYAP_VERDICTS if it names none. */
enum lyap_verdict lyap_span_verdict(struct lyap_span value);

#endif
