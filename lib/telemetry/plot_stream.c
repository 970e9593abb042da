#include "telemetry/plot_stream.h"

#include "base/clock.h"

#include <math.h>

static void plot(struct lyap_writer *writer, const char *key, double value)
{
    if (isfinite(value))
        lyap_write_real(writer, key, value);
}

static void plot_group(struct lyap_writer *writer, const char *key,
                       const struct lyap_variable *variable, const double *values, size_t count)
{
    lyap_write_open(writer, key, '{');
    for (size_t i = 0; i < count; i++)
        plot(writer, variable[i].name, values[i]);
    lyap_write_close(writer, '}');
}

static void plot_setpoints(struct lyap_writer *writer, const char *key,
                           const struct lyap_plant *plant, const double *values)
{
    lyap_write_open(writer, key, '{');
    for (size_t i = 0; i < plant->setpoints; i++)
        plot(writer, plant->variable[plant->setpoint_state[i]].name, values[i]);
    lyap_write_close(writer, '}');
}

static void plot_promise(struct lyap_writer *writer, const struct lyap_plant *plant,
                         const struct lyap_tick *tick)
{
    double errors[LYAP_MAX_INPUTS];
    for (size_t i = 0; i < plant->setpoints; i++)
        errors[i] = lyap_tick_error(plant, tick, i);
    plot_setpoints(writer, "setpoint", plant, tick->setpoint);
    plot_setpoints(writer, "error", plant, errors);
    plot_setpoints(writer, "tube", plant, tick->record.tube);
}

void lyap_write_plot(struct lyap_writer *writer, const struct lyap_log_metadata *metadata,
                     const struct lyap_tick *tick, const double *shadow)
{
    const struct lyap_plant *plant = metadata->controller->plant;
    const struct lyap_variable *context = LYAP_CONTEXT(plant, plant->variable);
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    const struct lyap_record *record = &tick->record;
    plot(writer, "timestamp", (double)tick->t_ns / LYAP_NS_PER_SECOND);
    plot_group(writer, "u", input, record->u, plant->inputs);
    plot_group(writer, "proposal", input, record->proposal, plant->inputs);
    if (shadow)
        plot_group(writer, "shadow", input, shadow, plant->inputs);
    if (tick->estimate) {
        lyap_write_open(writer, "x", '{');
        for (size_t i = 0; i < metadata->shown_count; i++)
            plot(writer, plant->variable[metadata->shown[i]].name,
                 tick->estimate[metadata->shown[i]]);
        lyap_write_close(writer, '}');
        plot_group(writer, "context", context, LYAP_CONTEXT(plant, tick->estimate),
                   plant->contexts);
    }
    plot_promise(writer, plant, tick);
    plot(writer, "V", record->V);
    plot(writer, "envelope", record->envelope);
    plot(writer, "decay", record->decay);
    plot(writer, "drift", record->drift);
    plot(writer, "mismatch", record->mismatch);
    plot(writer, "verdict", record->verdict);
    plot(writer, "enable", record->enable);
    plot(writer, "certified", record->certified);
    plot(writer, "audit", record->audit);
    plot(writer, "late", (double)tick->late_ns / LYAP_NS_PER_SECOND);
    plot(writer, "compute", (double)tick->compute_ns / LYAP_NS_PER_SECOND);
}
