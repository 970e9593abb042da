/* Makes events of alarms, latches and readings that were set aside, each with its cause. */
#include "lyapd/daemon.h"

#include "base/clock.h"

#include <string.h>

#define BIT(number) (UINT32_C(1) << (number))
/* These are states of the daemon, or have events of their own. */
#define QUIET_REASONS                                                                              \
    (BIT(LYAP_REASON_WAITING) | BIT(LYAP_REASON_SHUTDOWN) | BIT(LYAP_REASON_OPERATOR) |            \
     BIT(LYAP_REASON_CRASH))
/* Between events about dropped readings, or about one refused field. The counters have them all. */
#define REMINDER_NS (60 * LYAP_NS_PER_SECOND)

static void explain(const struct daemon *daemon, const struct lyap_record *record,
                    enum lyap_reason reason, char *text)
{
    const struct lyap_symptom *symptom = lyap_symptom_of(&record->symptoms, reason);
    if (symptom)
        lyap_symptom_text(daemon->loaded->setup.controller, symptom, text, LYAP_SYMPTOM_ROOM);
    else
        snprintf(text, LYAP_SYMPTOM_ROOM, "%s",
                 reason == LYAP_REASON_OPERATOR ? "'lyapctl stop' was given"
                 : reason == LYAP_REASON_CRASH
                     ? "the last run did not end in order. Check the machine"
                     : "an earlier event has the cause; see 'lyapctl tail --only events'");
}

static void tell_alarms(struct daemon *daemon, const struct lyap_record *record)
{
    uint32_t alarms = record->alarms & ~QUIET_REASONS;
    for (uint32_t changed = alarms ^ daemon->news.alarms; changed; changed &= changed - 1) {
        enum lyap_reason reason = (enum lyap_reason)__builtin_ctz(changed);
        const char *name = lyap_reason_name(reason);
        if (!(alarms & BIT(reason))) {
            journal_event(daemon, (struct event){"clear", "reason", .value = name}, "no longer: %s",
                          name);
            continue;
        }
        explain(daemon, record, reason, daemon->news.cause[reason]);
        journal_event(daemon, (struct event){"alarm", "reason", .value = name}, "alarm: %s: %s",
                      name, daemon->news.cause[reason]);
        keeper_alarm(daemon, name);
    }
    daemon->news.alarms = alarms;
}

static void tell_latch(struct daemon *daemon, const struct lyap_tick *tick)
{
    enum lyap_reason latch = tick->record.latch, before = daemon->news.latch;
    if (latch == before)
        return;
    daemon->news.latch = latch;
    const char *name = lyap_reason_name(latch ? latch : before);
    struct event event = {latch ? "latch" : "unlatch", "reason", name, .is_vital = true};
    if (!latch) {
        journal_event(daemon, event, "no longer stopped for: %s", name);
        return;
    }
    explain(daemon, &tick->record, latch, daemon->news.latch_cause);
    journal_event(daemon, event, "stopped until 'lyapctl resume': %s: %s", name,
                  daemon->news.latch_cause);
    if (tick->sent)
        keeper_alarm(daemon, name);
}

void alarms_take_symptom(struct daemon *daemon, const struct lyap_symptom *symptom)
{
    const struct lyap_controller *controller = daemon->loaded->setup.controller;
    int64_t *quiet_until = &daemon->news.quiet_until_ns[symptom->cause], now = clerk_time(daemon);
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
    journal_event(daemon, event, "%s", lyap_symptom_text(controller, symptom, text, sizeof text));
}

void alarms_take_tick(struct daemon *daemon, const struct lyap_tick *tick)
{
    for (size_t k = 0; k < tick->record.symptoms.count; k++)
        alarms_take_symptom(daemon, &tick->record.symptoms.symptom[k]);
    if (tick->input.command != LYAP_COMMAND_SHUTDOWN)
        tell_alarms(daemon, &tick->record);
    tell_latch(daemon, tick);
}

void alarms_take_probes(struct daemon *daemon, const struct lyap_slow_period *period)
{
    uint32_t alarms = period->has_probes ? period->probes.alarms : 0;
    for (uint32_t changed = alarms ^ daemon->news.probe_alarms; changed; changed &= changed - 1) {
        enum lyap_probe probe = (enum lyap_probe)__builtin_ctz(changed);
        const char *name = lyap_probe_name(probe);
        if (!(alarms & BIT(probe))) {
            journal_event(daemon, (struct event){"probe_clear", "probe", .value = name},
                          "screening probe %s is back under its limit", name);
            continue;
        }
        journal_event(daemon, (struct event){"probe", "probe", .value = name},
                      "screening probe %s is over its limit: %.3g, where %.3g is allowed. Study "
                      "the policy with 'lyapctl probe'",
                      name, period->probes.score[probe],
                      lyap_probe_limit(daemon->loaded->setup.config, probe));
        keeper_alarm(daemon, name);
    }
    daemon->news.probe_alarms = alarms;
}

void alarms_tell_proof(struct daemon *daemon)
{
    const char *notice = daemon->loaded->setup.controller->proof_notice.text;
    if (notice[0])
        journal_event(daemon, (struct event){.name = "warning"}, "%s", notice);
}
