/* The `summary` line of lyap-telemetry(7), which stands for many ticks. */
#ifndef LYAP_TELEMETRY_SUMMARY_H
#define LYAP_TELEMETRY_SUMMARY_H

#include "base/json_writer.h"
#include "telemetry/tick.h"

/* All zeros is empty. */
struct lyap_summary {
    struct lyap_counters counters;
    double u_squares[LYAP_MAX_INPUTS], V_max, context[LYAP_MAX_CONTEXTS];
    double error_max[LYAP_MAX_INPUTS], tube_max[LYAP_MAX_INPUTS];
    int64_t late_ns, compute_ns;
};

void lyap_summary_add(struct lyap_summary *summary, const struct lyap_plant *plant,
                      const struct lyap_tick *tick);
void lyap_write_summary(struct lyap_writer *writer, const struct lyap_plant *plant,
                        const struct lyap_summary *summary);

#endif
