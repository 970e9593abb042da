/* A probe's formula, compiled for one sample. For one thread. */
#ifndef LYAP_PROBE_COMPILED_H
#define LYAP_PROBE_COMPILED_H

#include "graph/program.h"
#include "probe/formulas.h"
#include "probe/probes.h"

struct lyap_compiled_probe {
    struct lyap_program *program;
    double *work;
};

/*
 * What each takes: the gains, LYAP_PROBE_LAGS + 1 errors; spread, LYAP_PROBE_DIRECTIONS pulled
 * rows; Lipschitz, those, the nearby ones and the offset; the alignments, a gradient and a
 * direction; contrast, anchor, positive and `negatives` rows of features.
 */
struct lyap_compiled_probe lyap_compiled_probe_open(struct lyap_pool **pool,
                                                    const struct lyap_controller *controller,
                                                    enum lyap_probe probe, size_t negatives);
/* Real-time safe. Arguments that the probe does not take are NULL. */
double lyap_compiled_probe_run(const struct lyap_compiled_probe *compiled, const double *first,
                               const double *second, const double *third);

/* The size of an error, as the square root of V, under which motion is taken for noise. */
double lyap_probe_noise_floor(const struct lyap_controller *controller);

#endif
