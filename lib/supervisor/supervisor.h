/*
 * The supervisor: a pure state machine from what is wrong at this tick to what the loop does. It
 * steadies alarms, switches to the fallback, and holds the latch, which stops the loop until
 * resumed.
 */
#ifndef LYAP_SUPERVISOR_SUPERVISOR_H
#define LYAP_SUPERVISOR_SUPERVISOR_H

#include "config/config.h"

#include <lyap/step.h>

/* A set of reasons. */
#define LYAP_BIT(reason) (UINT32_C(1) << (reason))

enum lyap_action {
    LYAP_ACTION_CONTINUE,
    LYAP_ACTION_FALLBACK,
    LYAP_ACTION_STOP
};

/* Times are in periods of the fast loop. */
struct lyap_rule {
    enum lyap_action action;
    bool is_default; /* the controller file names neither its action nor its time */
    int64_t after;   /* how long the reason must have been in force before the action */
    int64_t hold;    /* how long it stays in force after its cause has gone */
};

struct lyap_rules {
    struct lyap_rule rule[LYAP_REASONS];
};

/* All zeros is the start. */
struct lyap_supervisor {
    int64_t since[LYAP_REASONS], until[LYAP_REASONS]; /* of the reasons in force */
    uint32_t in_force;
    uint32_t fallback; /* the reasons that have put the fallback in control */
    enum lyap_reason latch;
    bool shutting_down;
};

struct lyap_findings {
    int64_t now;
    uint32_t causes;
    uint32_t minor;   /* causes that are not grave enough for their action at this tick */
    uint32_t excused; /* and those whose time does not even run */
    uint32_t urgent;  /* causes that are so sure that their action does not wait */
};

/* The seconds that stand for one in the default times, given the closed loop's time constant. */
double lyap_patience(double loop_time);
int lyap_rules_read(struct lyap_rules *rules, const struct lyap_config *config, double patience,
                    struct lyap_error *error);

void lyap_supervisor_command(struct lyap_supervisor *supervisor, enum lyap_command command,
                             enum lyap_reason stop_reason);
/* May be called again in one tick, as more becomes known. */
void lyap_supervisor_observe(struct lyap_supervisor *supervisor, const struct lyap_rules *rules,
                             struct lyap_findings findings);
/* Why the safe command must go out, or none. */
enum lyap_reason lyap_supervisor_veto(const struct lyap_supervisor *supervisor, uint32_t causes);
/* Fills in verdict, reason, latch, alarms, enable and certified, and may clear audit. */
void lyap_supervisor_judge(const struct lyap_supervisor *supervisor, uint32_t causes,
                           bool fell_back, bool changed, struct lyap_record *record);

#endif
