#include "lyapd/alarms.h"

#include "base/clock.h"
#include "lyapd/frame_rate.h"
#include "supervisor/symptom.h"

#define BIT(number) (UINT32_C(1) << (number))
/* These are states of the daemon, or have events of their own. */
#define QUIET_REASONS                                                                              \
    (BIT(LYAP_REASON_WAITING) | BIT(LYAP_REASON_SHUTDOWN) | BIT(LYAP_REASON_OPERATOR) |            \
     BIT(LYAP_REASON_CRASH))
/* These may come of frames that are counted at the wrong rate. */
#define RATE_REASONS                                                                               \
    (BIT(LYAP_REASON_MODEL) | BIT(LYAP_REASON_GROWTH) | BIT(LYAP_REASON_UNCERTAIN) |               \
     BIT(LYAP_REASON_SENSOR))
/* Between events about dropped readings, or about one refused field. The counters have them all. */
#define REMINDER_NS (60 * LYAP_NS_PER_SECOND)
#define CAUSE_ROOM (LYAP_SYMPTOM_ROOM + 160)

struct alarms {
    const struct latest *latest;
    struct telemetry *telemetry;
    struct flight_recorder *flight;
    uint32_t active, active_probes; /* a bit for each reason, and for each probe */
    enum lyap_reason latch;
    char cause[LYAP_REASONS][CAUSE_ROOM], latch_cause[CAUSE_ROOM];
    int64_t quiet_until_ns[LYAP_CAUSES];
    struct frame_rate rate;
};

struct alarms *alarms_new(const struct latest *latest, struct telemetry *telemetry,
                          struct flight_recorder *flight)
{
    struct alarms *alarms = lyap_alloc(1, sizeof *alarms);
    *alarms = (struct alarms){latest, telemetry, .flight = flight};
    return alarms;
}

static void explain(const struct alarms *alarms, const struct lyap_record *record,
                    enum lyap_reason reason, char *text)
{
    const struct lyap_symptom *symptom = lyap_symptom_of(&record->symptoms, reason);
    const struct lyap_setup *setup = &alarms->latest->loaded->setup;
    size_t used = BIT(reason) & RATE_REASONS
                      ? frame_rate_tell(&alarms->rate, setup->config->fast_hz, text, CAUSE_ROOM)
                      : 0;
    if (symptom)
        lyap_symptom_text(setup->controller, symptom, text + used, CAUSE_ROOM - used);
    else
        snprintf(text, LYAP_SYMPTOM_ROOM, "%s",
                 reason == LYAP_REASON_OPERATOR ? "'lyapctl stop' was given"
                 : reason == LYAP_REASON_CRASH
                     ? "the last run did not end in order. Check the machine"
                     : "an earlier event has the cause; see 'lyapctl tail --only events'");
}

static void tell_alarms(struct alarms *alarms, const struct lyap_record *record)
{
    uint32_t active = record->alarms & ~QUIET_REASONS;
    for (uint32_t changed = active ^ alarms->active; changed; changed &= changed - 1) {
        enum lyap_reason reason = (enum lyap_reason)__builtin_ctz(changed);
        const char *name = lyap_reason_name(reason);
        if (!(active & BIT(reason))) {
            telemetry_event(alarms->telemetry, (struct event){"clear", "reason", .value = name},
                            "no longer: %s", name);
            continue;
        }
        explain(alarms, record, reason, alarms->cause[reason]);
        telemetry_event(alarms->telemetry, (struct event){"alarm", "reason", .value = name},
                        "alarm: %s: %s", name, alarms->cause[reason]);
        flight_recorder_trigger(alarms->flight, name);
    }
    alarms->active = active;
}

static void tell_latch(struct alarms *alarms, const struct lyap_tick *tick)
{
    enum lyap_reason latch = tick->record.latch, before = alarms->latch;
    if (latch == before)
        return;
    alarms->latch = latch;
    const char *name = lyap_reason_name(latch ? latch : before);
    struct event event = {latch ? "latch" : "unlatch", "reason", name, .is_vital = true};
    if (!latch) {
        telemetry_event(alarms->telemetry, event, "no longer stopped for: %s", name);
        return;
    }
    explain(alarms, &tick->record, latch, alarms->latch_cause);
    telemetry_event(alarms->telemetry, event, "stopped until 'lyapctl resume': %s: %s", name,
                    alarms->latch_cause);
    if (tick->sent)
        flight_recorder_trigger(alarms->flight, name);
}

void alarms_take_symptom(struct alarms *alarms, const struct lyap_symptom *symptom)
{
    const struct lyap_controller *controller = alarms->latest->loaded->setup.controller;
    int64_t *quiet_until = &alarms->quiet_until_ns[symptom->cause],
            now = latest_time(alarms->latest);
    if (lyap_cause_reason(symptom->cause) || now < *quiet_until)
        return;
    *quiet_until = now + REMINDER_NS;
    struct event event = {"refused", "field",
                          .value = symptom->cause == LYAP_CAUSE_APPLIED           ? "applied"
                                   : symptom->cause == LYAP_CAUSE_ABSURD_SETPOINT ? "setpoint"
                                                                                  : "y"};
    if (symptom->cause == LYAP_CAUSE_OUTLIER)
        event = (struct event){"dropped", "sensor",
                               .value = controller->plant->output[symptom->index].name};
    char text[LYAP_SYMPTOM_ROOM];
    telemetry_event(alarms->telemetry, event, "%s",
                    lyap_symptom_text(controller, symptom, text, sizeof text));
}

void alarms_take_tick(struct alarms *alarms, const struct lyap_tick *tick)
{
    frame_rate_take(&alarms->rate, tick);
    for (size_t k = 0; k < tick->record.symptoms.count; k++)
        alarms_take_symptom(alarms, &tick->record.symptoms.symptom[k]);
    if (tick->input.command != LYAP_COMMAND_SHUTDOWN)
        tell_alarms(alarms, &tick->record);
    tell_latch(alarms, tick);
}

void alarms_take_probes(struct alarms *alarms, const struct lyap_slow_period *period)
{
    uint32_t active = period->has_probes ? period->probes.alarms : 0;
    for (uint32_t changed = active ^ alarms->active_probes; changed; changed &= changed - 1) {
        enum lyap_probe probe = (enum lyap_probe)__builtin_ctz(changed);
        const char *name = lyap_probe_name(probe);
        if (!(active & BIT(probe))) {
            telemetry_event(alarms->telemetry,
                            (struct event){"probe_clear", "probe", .value = name},
                            "screening probe %s is back under its limit", name);
            continue;
        }
        telemetry_event(alarms->telemetry, (struct event){"probe", "probe", .value = name},
                        "screening probe %s is over its limit: %.3g, where %.3g is allowed. Study "
                        "the policy with 'lyapctl probe'",
                        name, period->probes.score[probe],
                        lyap_probe_limit(alarms->latest->loaded->setup.config, probe));
        flight_recorder_trigger(alarms->flight, name);
    }
    alarms->active_probes = active;
}

void alarms_write(const struct alarms *alarms, struct lyap_writer *writer)
{
    lyap_write_open(writer, "alarms", '[');
    for (enum lyap_reason reason = 0; reason < LYAP_REASONS; reason++)
        if (alarms->active & 1U << reason)
            lyap_write_text(writer, NULL, lyap_reason_name(reason));
    lyap_write_close(writer, ']');
    lyap_write_open(writer, "causes", '{');
    for (enum lyap_reason reason = 0; reason < LYAP_REASONS; reason++)
        if (reason && reason == alarms->latch)
            lyap_write_text(writer, lyap_reason_name(reason), alarms->latch_cause);
        else if (alarms->active & 1U << reason)
            lyap_write_text(writer, lyap_reason_name(reason), alarms->cause[reason]);
    lyap_write_close(writer, '}');
    lyap_write_probe_alarms(writer, "probe_alarms", alarms->active_probes);
}
