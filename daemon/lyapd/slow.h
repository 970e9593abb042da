/* The slow thread: builds the gain-scheduled snapshots, and runs the probes. */
#ifndef LYAPD_SLOW_H
#define LYAPD_SLOW_H

#include "lyapd/shared.h"

/* For the fast thread, after new work or a reload. In lockstep it does the work itself. */
void slow_call(struct shared *shared);
/* The thread, given a struct shared. */
void *slow_run(void *argument);

#endif
