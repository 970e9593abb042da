/* A log for lyapctl fit, as CSV or telemetry. What is read must be fit to step through. */
#include "fuzz/fuzz.h"

#include "base/bundle.h"
#include "base/memory.h"
#include "fit/dataset.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_rows(const struct lyap_plant *plant, const struct lyap_experiment *experiment)
{
    long cursor = 0;
    for (long k = 1; k < (long)experiment->rows; k++) {
        const double *row = lyap_experiment_row(experiment, k);
        double before = *lyap_experiment_row(experiment, k - 1), mean[LYAP_MAX_INPUTS];
        assert(*row >= before && lyap_usable(plant->inputs, row + 1));
        for (size_t o = 0; o < plant->outputs; o++)
            assert(!isinf(lyap_row_outputs(plant, row)[o]));
        if (*row > before)
            lyap_experiment_inputs(experiment, plant->inputs, &cursor, before, *row, mean, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct lyap_plant *plant = fuzz_motor()->plant;
    int file = memfd_create("log", 0);
    char *path = lyap_format("/proc/self/fd/%d", file);
    assert(write(file, data, size) == (ssize_t)size);
    struct lyap_dataset dataset;
    struct lyap_error error = {""};
    lyap_bundle_use(NULL);
    if (lyap_dataset_load(&dataset, path, plant, &(struct lyap_csv_layout){0}, &error))
        fuzz_check_error(&error);
    for (size_t e = 0; e < dataset.count; e++)
        check_rows(plant, &dataset.experiment[e]);
    lyap_dataset_clear(&dataset);
    free(path);
    close(file);
    return 0;
}
