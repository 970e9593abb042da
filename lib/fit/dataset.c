/* Telling the kinds of log apart, and cutting one into experiments. */
#include "fit/readers.h"

#include "base/memory.h"
#include "plant/curves.h"
#include "recording/recording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* After a pause of this many periods, nobody knows what the inputs did. */
#define LONGEST_PAUSE 32
#define FEWEST_ROWS 10

static int read_any(struct lyap_dataset *dataset, const struct lyap_csv_layout *options,
                    struct lyap_error *error)
{
    struct stat status;
    bool exists = !stat(dataset->path, &status);
    if (exists && S_ISDIR(status.st_mode))
        return lyap_read_recorded_log(dataset, error);
    /* A pipe can be read only once. */
    if (!exists || !S_ISREG(status.st_mode))
        return lyap_read_csv_log(dataset, options, error);
    if ((size_t)status.st_size > LYAP_DATASET_MAX_BYTES)
        return lyap_fail(error, "%s: larger than the limit of 1 GiB", dataset->path);
    FILE *file = lyap_file_open(dataset->path, error);
    if (!file)
        return -1;
    char start[64] = "";
    uint32_t kind = 0;
    if (fread(start, 1, sizeof start - 1, file) >= sizeof kind)
        memcpy(&kind, start, sizeof kind);
    fclose(file);
    if (kind == LYAP_CHUNK_HEAD)
        return lyap_read_recorded_log(dataset, error);
    return strstr(start, "{\"type\"") ? lyap_read_telemetry_log(dataset, error)
                                      : lyap_read_csv_log(dataset, options, error);
}

static int compare_intervals(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double median_interval(const struct lyap_dataset *dataset)
{
    double *interval = lyap_doubles(dataset->rows + 1);
    size_t count = 0;
    for (size_t k = 1; k < dataset->rows; k++) {
        const double *row = dataset->value + k * dataset->width;
        interval[count] = *row - *(row - dataset->width);
        count += interval[count] > 0;
    }
    qsort(interval, count, sizeof *interval, compare_intervals);
    double median = count ? interval[count / 2] : 0;
    free(interval);
    return median;
}

/* An input with no value keeps its last one. False while some input has had none. */
static bool hold_inputs(const struct lyap_dataset *dataset, double *row, bool has_earlier)
{
    bool known = true;
    for (size_t j = 1; j <= dataset->plant->inputs; j++) {
        if (isnan(row[j]) && has_earlier)
            row[j] = *(row + j - dataset->width);
        known &= !isnan(row[j]);
    }
    return known;
}

/* Moves each late sensor's readings to the rows at which they were taken. */
static void undo_delays(struct lyap_dataset *dataset, size_t first, size_t end)
{
    const struct lyap_plant *plant = dataset->plant;
    for (size_t o = 0; o < plant->outputs; o++) {
        size_t late = lyap_rows_late(&plant->output[o], dataset->period);
        double *y = dataset->value + 1 + plant->inputs + o;
        for (size_t k = first; late && k < end; k++)
            y[k * dataset->width] = late < end - k ? y[(k + late) * dataset->width] : NAN;
    }
}

static void add_experiment(struct lyap_dataset *dataset, size_t first, size_t end)
{
    size_t start = first;
    undo_delays(dataset, first, end);
    for (size_t k = first; k < end; k++)
        if (!hold_inputs(dataset, dataset->value + k * dataset->width, k > first))
            start = k + 1;
    if (end - start >= FEWEST_ROWS)
        LYAP_APPEND(dataset->experiment, dataset->count,
                    (struct lyap_experiment){dataset->value + start * dataset->width, end - start,
                                             dataset->width, 0, dataset->period});
}

static void cut(struct lyap_dataset *dataset)
{
    size_t first = 0, passed = 0;
    for (size_t k = 1; k < dataset->rows; k++) {
        const double *row = dataset->value + k * dataset->width;
        double interval = *row - *(row - dataset->width);
        while (passed < dataset->breaks && dataset->break_row[passed] < k)
            passed++;
        if ((passed < dataset->breaks && dataset->break_row[passed] == k) ||
            !(interval >= 0 && interval <= LONGEST_PAUSE * dataset->period)) {
            add_experiment(dataset, first, k);
            first = k;
        }
    }
    add_experiment(dataset, first, dataset->rows);
}

size_t lyap_dataset_samples(const struct lyap_dataset *dataset, size_t output)
{
    size_t samples = 0;
    for (size_t e = 0; e < dataset->count; e++)
        for (long k = 0; k < (long)dataset->experiment[e].rows; k++)
            samples += !isnan(lyap_row_outputs(
                dataset->plant, lyap_experiment_row(&dataset->experiment[e], k))[output]);
    return samples;
}

int lyap_dataset_load(struct lyap_dataset *dataset, const char *path,
                      const struct lyap_plant *plant, const struct lyap_csv_layout *options,
                      struct lyap_error *error)
{
    *dataset = (struct lyap_dataset){path, plant, .width = 1 + plant->inputs + plant->outputs};
    if (read_any(dataset, options, error))
        return -1;
    for (size_t k = 0; k < dataset->rows; k++) {
        double *inputs = dataset->value + k * dataset->width + 1;
        lyap_drives_of(plant, inputs, inputs);
    }
    dataset->period = median_interval(dataset);
    if (dataset->period > 0)
        cut(dataset);
    if (!dataset->count)
        return lyap_fail(
            error, "%s: holds no %d rows on end in which time passes and every input is known",
            path, FEWEST_ROWS);
    if (!(dataset->period >= 1e-7 && dataset->period <= 86400))
        return lyap_fail(error, "%s: its rows are %g s apart; times are in seconds", path,
                         dataset->period);
    for (size_t o = 0; o < plant->outputs; o++)
        if (lyap_dataset_samples(dataset, o))
            return 0;
    return lyap_fail(error, "%s: holds no sample of any output", path);
}

void lyap_dataset_clear(struct lyap_dataset *dataset)
{
    free(dataset->value);
    free(dataset->break_row);
    free(dataset->experiment);
    *dataset = (struct lyap_dataset){0};
}
