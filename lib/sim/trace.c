#include "sim/trace.h"

#include <math.h>

const char *const lyap_channel_names[LYAP_TRACE_CHANNELS] = {
    "t",     "error", "u",         "proposal", "V",         "envelope",
    "decay", "audit", "tolerance", "verdict",  "certified", "tube"};

uint64_t lyap_trace_stride(const struct lyap_scenario *scenario)
{
    return (scenario->ticks - 1) / LYAP_TRACE_POINTS + 1;
}

void lyap_trace_watch(void *user, const struct lyap_sim_sample *sample,
                      const struct lyap_state *state)
{
    struct lyap_tracer *tracer = user;
    const struct lyap_plant *plant = tracer->scenario->plant;
    const struct lyap_record *record = sample->record;
    (void)state;
    if (sample->tick % lyap_trace_stride(tracer->scenario))
        return;
    double tube = NAN;
    for (size_t s = 0; record && s < plant->setpoints; s++)
        if (plant->setpoint_state[s] == tracer->scenario->scored)
            tube = record->tube[s];
    const double value[LYAP_TRACE_CHANNELS] = {sample->time,
                                               sample->error,
                                               LYAP_INPUTS(plant, sample->point)[0],
                                               record ? record->proposal[0] : NAN,
                                               sample->V,
                                               record ? record->envelope : NAN,
                                               sample->decay,
                                               sample->decay + sample->drift,
                                               tracer->controller->tolerance,
                                               record ? (double)record->verdict : NAN,
                                               record && record->certified,
                                               tube};
    for (size_t i = 0; i < LYAP_TRACE_CHANNELS; i++)
        tracer->trace->value[i][tracer->trace->count] = value[i];
    tracer->trace->count++;
}
