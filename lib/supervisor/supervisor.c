#include "supervisor/supervisor.h"

#include "base/memory.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

enum effect {
    NOTED,       /* the tick may still be certified */
    UNCERTIFIED, /* while the cause lasts */
    DISTRUSTED,  /* uncertified for as long as the reason is in force */
    VETO,        /* the safe command goes out while the cause lasts */
    LONG_VETO    /* and for as long as the reason is in force */
};

/* Holds for supervisor.recovery. */
#define RECOVERY (-1)
/*
 * No default time is shorter: in so many ticks the estimator starts afresh and meets a fault again.
 */
#define LEAST_TICKS 4
/* The reasons whose times follow the closed loop, and not the clock. */
#define OF_THE_LOOP                                                                                \
    (LYAP_BIT(LYAP_REASON_GROWTH) | LYAP_BIT(LYAP_REASON_MODEL) |                                  \
     LYAP_BIT(LYAP_REASON_UNCERTAIN) | LYAP_BIT(LYAP_REASON_CHATTER))
/* Loops with a time constant from 1 / SWIFT to 1 second get the table's times as they are. */
#define SWIFT 24.0

/* Gravest first. */
static const enum lyap_reason by_rank[LYAP_REASONS - 1] = {
    LYAP_REASON_OPERATOR,   LYAP_REASON_CRASH,          LYAP_REASON_SHUTDOWN,
    LYAP_REASON_WAITING,    LYAP_REASON_SILENCE,        LYAP_REASON_SENSOR,
    LYAP_REASON_DRIVE_OFF,  LYAP_REASON_NUMERIC,        LYAP_REASON_CONTEXT_RANGE,
    LYAP_REASON_GROWTH,     LYAP_REASON_MODEL,          LYAP_REASON_STATE_RANGE,
    LYAP_REASON_SETPOINT,   LYAP_REASON_STALE_SNAPSHOT, LYAP_REASON_STALE_STATE,
    LYAP_REASON_BARRIER,    LYAP_REASON_INFEASIBLE,     LYAP_REASON_UNCERTAIN,
    LYAP_REASON_CHATTER,    LYAP_REASON_OVERLOAD,       LYAP_REASON_BAD_PROPOSAL,
    LYAP_REASON_NO_PROPOSAL};

static const struct {
    const char *name;
    enum effect effect;
    bool fixed; /* users cannot change its action */
    enum lyap_action action;
    double after, hold; /* seconds */
} reasons[LYAP_REASONS] = {
    [LYAP_REASON_OPERATOR] = {"operator", VETO, true, LYAP_ACTION_STOP, 0, 0},
    [LYAP_REASON_CRASH] = {"crash", VETO, true, LYAP_ACTION_STOP, 0, 0},
    [LYAP_REASON_SHUTDOWN] = {"shutdown", VETO, true, LYAP_ACTION_CONTINUE, 0, 0},
    [LYAP_REASON_WAITING] = {"waiting", VETO, true, LYAP_ACTION_CONTINUE, 0, 0},
    [LYAP_REASON_SILENCE] = {"silence", VETO, false, LYAP_ACTION_STOP, 1, 0},
    [LYAP_REASON_SENSOR] = {"sensor", LONG_VETO, false, LYAP_ACTION_STOP, 1, RECOVERY},
    [LYAP_REASON_DRIVE_OFF] = {"drive_off", VETO, false, LYAP_ACTION_CONTINUE, 0, 0},
    [LYAP_REASON_NUMERIC] = {"numeric", LONG_VETO, false, LYAP_ACTION_STOP, 1, RECOVERY},
    [LYAP_REASON_CONTEXT_RANGE] = {"context_range", UNCERTIFIED, false, LYAP_ACTION_STOP, 0.15,
                                   RECOVERY},
    [LYAP_REASON_GROWTH] = {"growth", UNCERTIFIED, false, LYAP_ACTION_STOP, 0.5, 0.5},
    [LYAP_REASON_MODEL] = {"model", DISTRUSTED, false, LYAP_ACTION_STOP, 2, 1},
    [LYAP_REASON_STATE_RANGE] = {"state_range", UNCERTIFIED, false, LYAP_ACTION_FALLBACK, 0,
                                 RECOVERY},
    [LYAP_REASON_SETPOINT] = {"setpoint", UNCERTIFIED, false, LYAP_ACTION_CONTINUE, 0, 0},
    [LYAP_REASON_STALE_SNAPSHOT] = {"stale_snapshot", UNCERTIFIED, false, LYAP_ACTION_CONTINUE, 0,
                                    RECOVERY},
    [LYAP_REASON_STALE_STATE] = {"stale_state", UNCERTIFIED, false, LYAP_ACTION_CONTINUE, 0,
                                 RECOVERY},
    [LYAP_REASON_BARRIER] = {"barrier", UNCERTIFIED, false, LYAP_ACTION_CONTINUE, 0, RECOVERY},
    [LYAP_REASON_INFEASIBLE] = {"infeasible", UNCERTIFIED, false, LYAP_ACTION_CONTINUE, 0,
                                RECOVERY},
    /* Noise brings it back at random, and its events must not crowd out the graver ones. */
    [LYAP_REASON_UNCERTAIN] = {"uncertain", UNCERTIFIED, false, LYAP_ACTION_CONTINUE, 0, 10},
    [LYAP_REASON_CHATTER] = {"chatter", NOTED, false, LYAP_ACTION_FALLBACK, 0, 2},
    [LYAP_REASON_OVERLOAD] = {"overload", NOTED, false, LYAP_ACTION_CONTINUE, 0, RECOVERY},
    [LYAP_REASON_BAD_PROPOSAL] = {"bad_proposal", NOTED, false, LYAP_ACTION_FALLBACK, 0, RECOVERY},
    [LYAP_REASON_NO_PROPOSAL] = {"no_proposal", NOTED, false, LYAP_ACTION_FALLBACK, 0, RECOVERY},
};

const char *lyap_reason_name(enum lyap_reason reason)
{
    return reason < LYAP_REASONS ? reasons[reason].name : NULL;
}

const char *lyap_verdict_name(enum lyap_verdict verdict)
{
    static const char *const names[LYAP_VERDICTS] = {"passed", "projected", "fallback",
                                                     "infeasible", "safe"};
    return verdict < LYAP_VERDICTS ? names[verdict] : NULL;
}

static struct lyap_rule *find_rule(struct lyap_rules *rules, const struct lyap_named *entry,
                                   struct lyap_error *error)
{
    char known[400] = "";
    size_t length = 0;
    for (int r = 1; r < LYAP_REASONS; r++) {
        if (reasons[r].fixed)
            continue;
        if (strcmp(entry->name, reasons[r].name) == 0)
            return &rules->rule[r];
        length += (size_t)snprintf(known + length, sizeof known - length, " %s", reasons[r].name);
    }
    lyap_fail_at(error, entry->place, "'%s' is not one of the reasons:%s", entry->name, known);
    return NULL;
}

static int read_action(struct lyap_rule *rule, const struct lyap_named *entry,
                       struct lyap_error *error)
{
    static const char *const words[] = {"continue", "fallback", "stop"};
    for (size_t a = 0; a < LYAP_COUNT(words); a++)
        if (strcmp(entry->text, words[a]) == 0) {
            rule->action = (enum lyap_action)a;
            rule->is_default = false;
            return 0;
        }
    return lyap_fail_at(error, entry->place, "'%s' is not continue, fallback or stop", entry->text);
}

double lyap_patience(double loop_time)
{
    return lyap_max(loop_time, lyap_min(SWIFT * loop_time, 1));
}

static int64_t default_ticks(double seconds, const struct lyap_config *config)
{
    return seconds > 0 ? llround(lyap_max(seconds * config->fast_hz, LEAST_TICKS)) : 0;
}

int lyap_rules_read(struct lyap_rules *rules, const struct lyap_config *config, double patience,
                    struct lyap_error *error)
{
    int64_t recovery = lyap_config_given(config, "supervisor.recovery")
                           ? llround(config->recovery * config->fast_hz)
                           : default_ticks(config->recovery, config);
    for (int r = 0; r < LYAP_REASONS; r++) {
        double unit = OF_THE_LOOP & LYAP_BIT(r) ? patience : 1;
        rules->rule[r] = (struct lyap_rule){
            .action = reasons[r].action,
            .is_default = true,
            .after = default_ticks(reasons[r].after * unit, config),
            .hold = reasons[r].hold == RECOVERY ? recovery
                                                : default_ticks(reasons[r].hold * unit, config)};
    }
    if (rules->rule[LYAP_REASON_NUMERIC].hold < LEAST_TICKS)
        rules->rule[LYAP_REASON_NUMERIC].hold = LEAST_TICKS;
    for (size_t i = 0; i < config->actions.count; i++) {
        struct lyap_rule *rule = find_rule(rules, &config->actions.entry[i], error);
        if (!rule || read_action(rule, &config->actions.entry[i], error))
            return -1;
    }
    for (size_t i = 0; i < config->durations.count; i++) {
        struct lyap_rule *rule = find_rule(rules, &config->durations.entry[i], error);
        if (!rule)
            return -1;
        rule->is_default = false;
        rule->after = llround(config->durations.entry[i].value * config->fast_hz);
    }
    /* Silence is timed from the last frame, but becomes a cause only at the timeout. */
    struct lyap_rule *silence = &rules->rule[LYAP_REASON_SILENCE];
    int64_t timeout = llround(config->sensor_timeout * config->fast_hz);
    if (silence->is_default && silence->after < 2 * timeout)
        silence->after = 2 * timeout;
    silence->after -= timeout;
    if (config->clock_mode == LYAP_CLOCK_LOCKSTEP)
        silence->action = LYAP_ACTION_CONTINUE;
    return 0;
}

void lyap_supervisor_command(struct lyap_supervisor *supervisor, enum lyap_command command,
                             enum lyap_reason stop_reason)
{
    if (command == LYAP_COMMAND_STOP && !supervisor->latch)
        supervisor->latch = lyap_reason_name(stop_reason) ? stop_reason : LYAP_REASON_OPERATOR;
    else if (command == LYAP_COMMAND_RESUME && supervisor->latch)
        *supervisor = (struct lyap_supervisor){.shutting_down = supervisor->shutting_down};
    else if (command == LYAP_COMMAND_SHUTDOWN)
        supervisor->shutting_down = true;
}

static enum lyap_reason gravest(uint32_t set)
{
    for (size_t rank = 0; set && rank < LYAP_COUNT(by_rank); rank++)
        if (set & LYAP_BIT(by_rank[rank]))
            return by_rank[rank];
    return LYAP_REASON_NONE;
}

static uint32_t with_effect(uint32_t set, enum effect effect)
{
    uint32_t found = 0;
    for (; set; set &= set - 1)
        if (reasons[__builtin_ctz(set)].effect == effect)
            found |= set & -set;
    return found;
}

void lyap_supervisor_observe(struct lyap_supervisor *supervisor, const struct lyap_rules *rules,
                             struct lyap_findings findings)
{
    enum lyap_reason r;
    for (uint32_t set = findings.causes | supervisor->in_force; (r = gravest(set));
         set &= ~LYAP_BIT(r)) {
        const struct lyap_rule *rule = &rules->rule[r];
        if (!(findings.causes & LYAP_BIT(r))) {
            if (findings.now > supervisor->until[r]) {
                supervisor->in_force &= ~LYAP_BIT(r);
                supervisor->fallback &= ~LYAP_BIT(r);
            }
            continue;
        }
        if (!(supervisor->in_force & ~findings.excused & LYAP_BIT(r)))
            supervisor->since[r] = findings.now;
        supervisor->in_force |= LYAP_BIT(r);
        supervisor->until[r] = findings.now + rule->hold;
        bool is_due =
            findings.now - supervisor->since[r] >= rule->after || findings.urgent & LYAP_BIT(r);
        if (!is_due || (findings.minor | findings.excused) & LYAP_BIT(r))
            continue;
        if (rule->action == LYAP_ACTION_FALLBACK)
            supervisor->fallback |= LYAP_BIT(r);
        else if (rule->action == LYAP_ACTION_STOP && !supervisor->latch)
            supervisor->latch = r;
    }
}

enum lyap_reason lyap_supervisor_veto(const struct lyap_supervisor *supervisor, uint32_t causes)
{
    if (supervisor->shutting_down)
        return LYAP_REASON_SHUTDOWN;
    if (supervisor->latch)
        return supervisor->latch;
    return gravest(with_effect(causes, VETO) | with_effect(supervisor->in_force, LONG_VETO));
}

void lyap_supervisor_judge(const struct lyap_supervisor *supervisor, uint32_t causes,
                           bool fell_back, bool changed, struct lyap_record *record)
{
    const uint32_t unmet = LYAP_BIT(LYAP_REASON_INFEASIBLE) | LYAP_BIT(LYAP_REASON_BARRIER);
    const uint32_t unusable =
        LYAP_BIT(LYAP_REASON_BAD_PROPOSAL) | LYAP_BIT(LYAP_REASON_NO_PROPOSAL);
    uint32_t doubts =
        with_effect(causes, UNCERTIFIED) | with_effect(supervisor->in_force, DISTRUSTED);
    enum lyap_reason veto = lyap_supervisor_veto(supervisor, causes);

    record->latch = supervisor->latch;
    record->alarms = supervisor->in_force;
    record->enable = !veto;
    record->audit &= !with_effect(supervisor->in_force, DISTRUSTED);
    record->certified = !veto && !doubts;
    if (veto)
        record->verdict = LYAP_SAFE;
    else if (causes & unmet)
        record->verdict = LYAP_INFEASIBLE;
    else if (fell_back)
        record->verdict = LYAP_FALLBACK;
    else
        record->verdict = changed ? LYAP_PROJECTED : LYAP_PASSED;

    if (veto)
        record->reason = veto;
    else if (doubts)
        record->reason = gravest(doubts);
    else
        record->reason = gravest(fell_back ? supervisor->fallback | (causes & unusable) : 0);
}
