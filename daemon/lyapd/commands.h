/* What lyapctl may ask of a running daemon: ping, status, stop, resume, set, reload, record. */
#ifndef LYAPD_COMMANDS_H
#define LYAPD_COMMANDS_H

#include "lyapd/alarms.h"
#include "lyapd/reload.h"
#include "lyapd/watchdog.h"

struct commands {
    const struct identity *identity;
    struct shared *shared;
    struct latest *latest;
    struct telemetry *telemetry;
    struct flight_recorder *flight;
    const struct alarms *alarms;
    struct reload *reload;
    const struct watchdog *watchdog;
};

/* Unless this fails, the caller is answered, at once or when the work is done. */
int commands_serve(const struct commands *commands, struct caller *caller, json_t *request,
                   struct lyap_error *error);

#endif
