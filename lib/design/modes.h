/* Modal analysis of a linearised plant: its frequencies, stabilisability and detectability. */
#ifndef LYAP_DESIGN_MODES_H
#define LYAP_DESIGN_MODES_H

#include "design/linear.h"

/* A design decays at least this many times as fast as alpha. */
#define LYAP_LEAST_RATE_MARGIN 1.02

/* In radians per second; 0 where there is no such mode. */
struct lyap_frequencies {
    double oscillation; /* the slowest */
    double fastest;     /* of any mode */
};

struct lyap_frequencies lyap_modes_frequencies(size_t states, const double *a);

/* Names the mode that keeps V from falling at `alpha`. Returns -1. */
int lyap_modes_refuse_unstabilisable(const struct lyap_linear *linear, double alpha,
                                     struct lyap_error *error);
/* Fails, naming the mode, if one that does not die away is hidden from every output. */
int lyap_modes_check_detectable(const struct lyap_linear *linear, double period,
                                struct lyap_error *error);

#endif
