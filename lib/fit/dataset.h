/* What a machine was given and what it showed, from a CSV file, telemetry or a recording. */
#ifndef LYAP_FIT_DATASET_H
#define LYAP_FIT_DATASET_H

#include "plant/plant.h"

#define LYAP_DATASET_MAX_BYTES ((size_t)1 << 30)
#define LYAP_DATASET_MAX_VALUES ((size_t)100000000)

/*
 * An unbroken stretch of rows. A row is a time in seconds, the drives that hold from then on, and
 * the outputs at that time, with their own delays undone, NaN where there is no sample.
 */
struct lyap_experiment {
    const double *first;
    size_t rows, width;
    size_t history; /* rows before the first that tell of earlier inputs */
    double period;  /* the median time between rows */
};

struct lyap_dataset {
    const char *path;
    const struct lyap_plant *plant;
    size_t rows, width;
    double *value;
    size_t breaks, *break_row; /* rows that do not follow from the one before */
    size_t count;
    struct lyap_experiment *experiment;
    double period;
};

/* How to read a CSV file. All zeros is the default. */
struct lyap_csv_layout {
    const char *columns; /* "NAME=HEADING,...", as for --columns */
    double period;       /* seconds between rows, in place of a column of times */
};

/* Borrows the path and the plant. Clear the dataset also after a failure. */
int lyap_dataset_load(struct lyap_dataset *dataset, const char *path,
                      const struct lyap_plant *plant, const struct lyap_csv_layout *options,
                      struct lyap_error *error);
void lyap_dataset_clear(struct lyap_dataset *dataset);
size_t lyap_dataset_samples(const struct lyap_dataset *dataset, size_t output);

static inline size_t lyap_rows_late(const struct lyap_output *output, double period)
{
    return (size_t)(output->delay / period + 0.5);
}

static inline const double *lyap_experiment_row(const struct lyap_experiment *experiment, long row)
{
    return experiment->first + row * (long)experiment->width;
}

static inline const double *lyap_row_outputs(const struct lyap_plant *plant, const double *row)
{
    return row + 1 + plant->inputs;
}

/*
 * The inputs' mean from one time to a later one, and its slope in a delay of the inputs. Before the
 * first row, its inputs hold. `cursor` is a row that the calls share; it starts at 0.
 */
void lyap_experiment_inputs(const struct lyap_experiment *experiment, size_t inputs, long *cursor,
                            double from, double to, double *mean, double *slope);

#endif
