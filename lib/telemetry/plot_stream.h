/* A tick as PlotJuggler takes it: named numbers, and none that is not finite. */
#ifndef LYAP_TELEMETRY_PLOT_STREAM_H
#define LYAP_TELEMETRY_PLOT_STREAM_H

#include "telemetry/lines.h"

/* `shadow` may be NULL. */
void lyap_write_plot(struct lyap_writer *writer, const struct lyap_log_metadata *metadata,
                     const struct lyap_tick *tick, const double *shadow);

#endif
