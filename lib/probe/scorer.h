/* A probe's formula, compiled for one sample. For one thread. */
#ifndef LYAP_PROBE_SCORER_H
#define LYAP_PROBE_SCORER_H

#include "graph/program.h"
#include "probe/formulas.h"
#include "probe/probes.h"

struct lyap_scorer {
    struct lyap_program *program;
    double *work;
};

/*
 * What each takes: the gains, LYAP_PROBE_LAGS + 1 errors; spread, LYAP_PROBE_DIRECTIONS pulled
 * rows; Lipschitz, those, the nearby ones and the offset; the alignments, a gradient and a
 * direction; contrast, anchor, positive and `negatives` rows of features.
 */
struct lyap_scorer lyap_scorer_open(const struct lyap_controller *controller, enum lyap_probe probe,
                                    size_t negatives);
void lyap_scorer_close(struct lyap_scorer *scorer);
/* Real-time safe. Arguments that the probe does not take are NULL. */
double lyap_scorer_run(const struct lyap_scorer *scorer, const double *first, const double *second,
                       const double *third);

/* The size of an error, as the square root of V, under which motion is taken for noise. */
double lyap_probe_noise_floor(const struct lyap_controller *controller);

#endif
