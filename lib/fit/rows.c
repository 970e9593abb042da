/* Adding rows to a dataset, and reading the inputs between them. */
#include "fit/readers.h"

#include "base/memory.h"
#include "base/number.h"

/* Times that differ by this share of the period are the same but for rounding. */
#define SAME_TIME 1e-6

double *lyap_dataset_add_row(struct lyap_dataset *dataset, double time, struct lyap_error *error)
{
    if (dataset->rows >= LYAP_DATASET_MAX_VALUES / dataset->width) {
        lyap_fail(error, "%s: over %zu rows; cut it to the part in which the machine moves",
                  dataset->path, dataset->rows);
        return NULL;
    }
    dataset->value = lyap_grow(dataset->value, dataset->rows, dataset->width * sizeof(double));
    double *row = dataset->value + dataset->rows++ * dataset->width;
    for (size_t k = 0; k < dataset->width; k++)
        row[k] = k ? NAN : time;
    return row;
}

void lyap_dataset_break(struct lyap_dataset *dataset)
{
    if (!dataset->breaks || dataset->break_row[dataset->breaks - 1] != dataset->rows)
        LYAP_APPEND(dataset->break_row, dataset->breaks, dataset->rows);
}

void lyap_experiment_inputs(const struct lyap_experiment *experiment, size_t inputs, long *cursor,
                            double from, double to, double *mean, double *slope)
{
    long oldest = -(long)experiment->history, last = (long)experiment->rows - 1;
    double rounding = SAME_TIME * experiment->period;
    while (*cursor > oldest && *lyap_experiment_row(experiment, *cursor) >= from - rounding)
        --*cursor;
    while (*cursor < last && *lyap_experiment_row(experiment, *cursor + 1) < from - rounding)
        ++*cursor;
    const double *before = lyap_experiment_row(experiment, *cursor), *held = before;
    for (size_t j = 0; j < inputs; j++)
        mean[j] = before[1 + j];
    for (long k = *cursor + 1; k <= last && held[experiment->width] < to - rounding; k++) {
        const double *row = lyap_experiment_row(experiment, k);
        double share = lyap_min((to - row[0]) / (to - from), 1);
        for (size_t j = 0; j < inputs; j++)
            mean[j] += share * (row[1 + j] - held[1 + j]);
        held = row;
    }
    for (size_t j = 0; slope && j < inputs; j++)
        slope[j] = (before[1 + j] - held[1 + j]) / (to - from);
}
