/* One type of a log's lines as a table: a row of headings, and then a row for each line. */
#ifndef LYAP_TELEMETRY_EXPORT_H
#define LYAP_TELEMETRY_EXPORT_H

#include "telemetry/reader.h"

#include <lyap/log.h>

/* Where the cells go, in order. */
struct lyap_cell_sink {
    /* With the log's own digits. A flag is 0 or 1, and a missing value is empty. */
    void (*number)(struct lyap_cell_sink *sink, struct lyap_span digits);
    void (*text)(struct lyap_cell_sink *sink, const char *text);
    /* False if it wants no more. */
    bool (*end_row)(struct lyap_cell_sink *sink);
};

/* The logs are read one after another. */
int lyap_export(struct lyap_reader *const *readers, size_t count,
                const struct lyap_log_selection *selection, struct lyap_cell_sink *sink,
                struct lyap_error *error);

#endif
