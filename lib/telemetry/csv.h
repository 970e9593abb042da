/* One type of a log's lines as CSV, with each number's own digits. */
#ifndef LYAP_TELEMETRY_CSV_H
#define LYAP_TELEMETRY_CSV_H

#include "telemetry/reader.h"

#include <lyap/log.h>
#include <stdio.h>

int lyap_csv_export(struct lyap_reader *reader, const struct lyap_log_selection *selection,
                    FILE *out, struct lyap_error *error);
/* One cell. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void lyap_csv_text(const char *text, FILE *out);

#endif
