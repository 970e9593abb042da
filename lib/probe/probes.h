/* The screening probes, online: one call each slow period. See lyap-probes(7). */
#ifndef LYAP_PROBE_PROBES_H
#define LYAP_PROBE_PROBES_H

#include "controller/controller.h"

enum lyap_probe {
    LYAP_PROBE_GAIN,
    LYAP_PROBE_PEAK_GAIN,
    LYAP_PROBE_SPREAD,
    LYAP_PROBE_LIPSCHITZ,
    LYAP_PROBE_ALIGNMENT,
    LYAP_PROBE_MOTION,
    LYAP_PROBE_CONTRAST,
    LYAP_PROBES
};

/* Flat, so it may go through a ring. */
struct lyap_probe_report {
    double score[LYAP_PROBES]; /* the latest; NaN while a probe has nothing to score */
    uint32_t fresh;            /* bit p: score p was found by this call */
    uint32_t alarms;           /* bit p: probe p is in alarm, steadied so that edges make events */
};

/* The key in telemetry, such as "peak_gain". */
const char *lyap_probe_name(enum lyap_probe probe);
/* Whether it runs at all when probes are enabled. */
bool lyap_probe_applies(const struct lyap_controller *controller, enum lyap_probe probe);
/* The score above which a probe counts towards an alarm. */
double lyap_probe_limit(const struct lyap_config *config, enum lyap_probe probe);

/* Borrows the controller, and belongs to one thread at a time. */
struct lyap_probes;
struct lyap_probes *lyap_probes_new(const struct lyap_controller *controller);
void lyap_probes_free(struct lyap_probes *probes);
/* For offline study: keeps to the probes in a mask, and lifts the cap on one call's work. */
void lyap_probes_select(struct lyap_probes *probes, uint32_t mask);

/* Writes each state's estimated error from the point that the last tick aimed at, if any. */
void lyap_probes_read_error(const struct lyap_controller *controller,
                            const struct lyap_state *state, double *error);
/*
 * Real-time safe, seeded, and capped in work. `error` is that, taken with `outlook`. It is NULL
 * while there is no estimate or the drive is not enabled, and the probes then start afresh.
 */
void lyap_probes_step(struct lyap_probes *probes, const struct lyap_outlook *outlook,
                      const double *error, struct lyap_probe_report *report);

#endif
