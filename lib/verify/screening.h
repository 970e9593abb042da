/* How well each probe screens: its verdicts beside the exact ones, on sound and damaged loops. */
#ifndef LYAP_VERIFY_SCREENING_H
#define LYAP_VERIFY_SCREENING_H

#include "probe/probes.h"

/* One probe, or the quantity that it stands in for. */
struct lyap_screen_side {
    double limit;
    double worst;   /* on the model as it is; NaN if there was nothing to judge */
    double seconds; /* of processor time, over all `runs` */
    size_t runs;
};

struct lyap_screen {
    struct lyap_screen_side probe, exact;
    size_t cases[2][2]; /* [the exact quantity is over its limit][the probe is] */
};

/* Tries `states` random states on the model, and on each of several damaged copies of it. */
int lyap_screening_run(const struct lyap_controller *controller, size_t states, uint64_t seed,
                       struct lyap_screen screen[LYAP_PROBES], struct lyap_error *error);
void lyap_screening_print(const struct lyap_screen screen[LYAP_PROBES], FILE *out);

#endif
