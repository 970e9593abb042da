#include "base/histogram.h"

#define STEPS (1 << LYAP_HISTOGRAM_STEP_BITS)

void lyap_histogram_add(struct lyap_histogram *histogram, int64_t value)
{
    uint64_t size = value > 0 ? (uint64_t)value : 0;
    int shift = 63 - __builtin_clzll(size | STEPS) - LYAP_HISTOGRAM_STEP_BITS;
    histogram->bin[(uint64_t)shift * STEPS + (size >> shift)]++;
    histogram->count++;
    if (value > histogram->max)
        histogram->max = value;
}

static int64_t bin_middle(int bin)
{
    int shift = bin < 2 * STEPS ? 0 : bin / STEPS - 1;
    return ((int64_t)(bin - shift * STEPS) << shift) + (INT64_C(1) << shift) / 2;
}

int64_t lyap_histogram_quantile(const struct lyap_histogram *histogram, double share)
{
    uint64_t seen = 0;
    for (int bin = 0; bin < LYAP_HISTOGRAM_BINS && share < 1; bin++) {
        seen += histogram->bin[bin];
        if ((double)seen > share * (double)histogram->count)
            return bin_middle(bin) < histogram->max ? bin_middle(bin) : histogram->max;
    }
    return histogram->max;
}
