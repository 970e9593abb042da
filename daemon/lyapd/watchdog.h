/* Watches the control threads' heartbeats, and pings systemd's watchdog while they go on. */
#ifndef LYAPD_WATCHDOG_H
#define LYAPD_WATCHDOG_H

#include "lyapd/shared.h"

struct watchdog;

/* Release with free(), after the loop has ended. */
struct watchdog *watchdog_start(const struct shared *shared);
/* Whether the fast thread has stood still for seconds. */
bool watchdog_sees_stall(const struct watchdog *watchdog);

#endif
