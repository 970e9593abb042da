/* The Adam optimiser, with gradients clipped to a few times their usual length. */
#ifndef LYAP_TRAIN_ADAM_H
#define LYAP_TRAIN_ADAM_H

#include <stdbool.h>
#include <stddef.h>

/* Doubles in the optimiser's memory, which starts as zeros and is flat. */
size_t lyap_adam_size(size_t count);
/* False, with nothing changed, for a gradient that is not finite. */
bool lyap_adam_step(double *memory, size_t count, double rate, const double *gradient,
                    double *values);

#endif
