#include "telemetry/summary.h"

#include "telemetry/lines.h"

#include <math.h>

void lyap_summary_add(struct lyap_summary *summary, const struct lyap_plant *plant,
                      const struct lyap_tick *tick)
{
    bool is_first = !summary->counters.count[LYAP_COUNT_TICKS];
    lyap_count_record(&summary->counters, &tick->record);
    for (size_t i = 0; i < plant->inputs; i++)
        summary->u_squares[i] += tick->record.u[i] * tick->record.u[i];
    summary->V_max = is_first ? tick->record.V : fmax(summary->V_max, tick->record.V);
    for (size_t i = 0; i < plant->setpoints; i++) {
        summary->error_max[i] =
            fmax(is_first ? NAN : summary->error_max[i], fabs(lyap_tick_error(plant, tick, i)));
        summary->tube_max[i] = fmax(is_first ? NAN : summary->tube_max[i], tick->record.tube[i]);
    }
    for (size_t i = 0; i < plant->contexts; i++)
        summary->context[i] = tick->estimate ? LYAP_CONTEXT(plant, tick->estimate)[i] : NAN;
    if (tick->late_ns > summary->late_ns)
        summary->late_ns = tick->late_ns;
    if (tick->compute_ns > summary->compute_ns)
        summary->compute_ns = tick->compute_ns;
}

void lyap_write_summary(struct lyap_writer *writer, const struct lyap_plant *plant,
                        const struct lyap_summary *summary)
{
    const uint64_t *count = summary->counters.count;
    double rms[LYAP_MAX_INPUTS];
    for (size_t i = 0; i < plant->inputs; i++)
        rms[i] = sqrt(summary->u_squares[i] / (double)count[LYAP_COUNT_TICKS]);
    lyap_write_text(writer, "utc", lyap_utc_now().text);
    for (enum lyap_counter i = 0; i <= LYAP_COUNT_AUDITED; i++)
        lyap_write_whole(writer, lyap_counter_name(i), count[i]);
    lyap_write_reals(writer, "u_rms", rms, plant->inputs);
    lyap_write_real(writer, "V_max", summary->V_max);
    lyap_write_reals(writer, "error_max", summary->error_max, plant->setpoints);
    lyap_write_reals(writer, "tube_max", summary->tube_max, plant->setpoints);
    lyap_write_reals(writer, "context", summary->context, plant->contexts);
    lyap_write_real(writer, "late", (double)summary->late_ns);
    lyap_write_real(writer, "compute", (double)summary->compute_ns);
}
