#include "train/adam.h"

#include "math/kernels.h"

#include <math.h>

#define MEAN_MEMORY 0.9
#define SQUARE_MEMORY 0.99
#define LENGTH_MEMORY 0.95
#define CLIP 3
#define LEAST_SLOPE 1e-10

/* The memory starts with these; the means and the mean squares follow. */
enum {
    STEPS,
    USUAL_LENGTH,
    HEADER
};

size_t lyap_adam_size(size_t count)
{
    return HEADER + 2 * count;
}

bool lyap_adam_step(double *memory, size_t count, double rate, const double *gradient,
                    double *values)
{
    double length = sqrt(lyap_dot(count, gradient, gradient)), usual = memory[USUAL_LENGTH];
    if (!isfinite(length))
        return false;
    double clip = usual > 0 && length > CLIP * usual ? CLIP * usual / length : 1;
    memory[USUAL_LENGTH] =
        usual > 0 ? LENGTH_MEMORY * usual + (1 - LENGTH_MEMORY) * clip * length : length;
    memory[STEPS]++;

    double *mean = memory + HEADER, *square = mean + count;
    double mean_share = 1 - pow(MEAN_MEMORY, memory[STEPS]);
    double square_share = 1 - pow(SQUARE_MEMORY, memory[STEPS]);
    for (size_t k = 0; k < count; k++) {
        double slope = clip * gradient[k];
        mean[k] += (1 - MEAN_MEMORY) * (slope - mean[k]);
        square[k] += (1 - SQUARE_MEMORY) * (slope * slope - square[k]);
        values[k] -= rate * mean[k] / mean_share / (sqrt(square[k] / square_share) + LEAST_SLOPE);
    }
    return true;
}
