/* A log-linear histogram of durations, good to about 1.6 %. All zeros is empty. */
#ifndef LYAP_BASE_HISTOGRAM_H
#define LYAP_BASE_HISTOGRAM_H

#include <stdint.h>

#define LYAP_HISTOGRAM_STEP_BITS 5
#define LYAP_HISTOGRAM_BINS (64 << LYAP_HISTOGRAM_STEP_BITS)

struct lyap_histogram {
    uint64_t count;
    int64_t max;
    uint64_t bin[LYAP_HISTOGRAM_BINS];
};

/* Negative values count as 0. */
void lyap_histogram_add(struct lyap_histogram *histogram, int64_t value);
/* The value below which `share` (0 to 1) of the samples lie; 0 if there are none. */
int64_t lyap_histogram_quantile(const struct lyap_histogram *histogram, double share);

#endif
