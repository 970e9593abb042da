#include "lyapd/life_watch.h"

#include "telemetry/life_lines.h"

void life_watch_begin(struct latest *latest, const struct lyap_life_memory *memory)
{
    struct lyap_life *old = latest->life; /* which may hold `memory` */
    latest->life = lyap_life_new(latest->loaded->setup.controller, memory);
    lyap_life_free(old);
}

void life_watch_follow(struct latest *latest)
{
    life_watch_begin(latest, latest->life ? lyap_life_memory(latest->life) : NULL);
}

static void tell(const struct latest *latest, struct telemetry *telemetry)
{
    const struct lyap_controller *controller = latest->loaded->setup.controller;
    const struct lyap_life_forecast *forecast = &lyap_life_memory(latest->life)->forecast;
    const char *end = lyap_life_end_name(forecast->end);
    struct lyap_life_text left = lyap_life_text(forecast->expected, forecast->least, end,
                                                lyap_life_variable(controller->plant, forecast));
    if (lyap_life_is_short(latest->life))
        telemetry_event(telemetry, (struct event){"life", "reason", end, .is_vital = true},
                        "life is short: %s%s. Plan maintenance, or lighten the work", left.text,
                        controller->proved_level > 0 ? ", where the proof ends too" : "");
    else
        telemetry_event(telemetry, (struct event){.name = "life_clear"},
                        "life is no longer short: %s", left.text);
}

void life_watch_take(struct latest *latest, struct telemetry *telemetry)
{
    const struct lyap_tick *tick = &latest->tick;
    if (!latest->life || tick->is_interim)
        return;
    /* In lockstep another bridge is another simulated machine. */
    if (tick->input.new_sender && latest->shared->mode == LYAP_CLOCK_LOCKSTEP)
        life_watch_begin(latest, NULL);
    bool was_short = lyap_life_is_short(latest->life);
    lyap_life_take(latest->life, &tick->record, tick->estimate, tick->setpoint, &latest->constants);
    if (lyap_life_is_short(latest->life) != was_short)
        tell(latest, telemetry);
}
