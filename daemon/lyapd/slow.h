/* The slow thread: snapshots and probes, each time that the fast one calls for them. */
#ifndef LYAPD_SLOW_H
#define LYAPD_SLOW_H

#include "lyapd/shared.h"

/* For the fast thread, after new work or a reload. In lockstep it does the work itself. */
void slow_call(struct shared *shared);
/* The thread, given the shared. */
void *slow_run(void *argument);

#endif
