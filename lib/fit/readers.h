/* The reader of each kind of log, and how they fill a dataset. Private to this folder. */
#ifndef LYAP_FIT_READERS_H
#define LYAP_FIT_READERS_H

#include "fit/dataset.h"

int lyap_read_csv_log(struct lyap_dataset *dataset, const struct lyap_csv_layout *options,
                      struct lyap_error *error);
int lyap_read_telemetry_log(struct lyap_dataset *dataset, struct lyap_error *error);
int lyap_read_recorded_log(struct lyap_dataset *dataset, struct lyap_error *error);

/* A new last row, whose inputs and outputs are NaN. NULL past the limit of size. */
double *lyap_dataset_add_row(struct lyap_dataset *dataset, double time, struct lyap_error *error);
/* The next row starts another experiment. */
void lyap_dataset_break(struct lyap_dataset *dataset);

#endif
