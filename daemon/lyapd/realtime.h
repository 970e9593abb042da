/* Real-time scheduling and locked memory. Each error names the cause and the remedy. */
#ifndef LYAPD_REALTIME_H
#define LYAPD_REALTIME_H

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>

/* Priority 0 is ordinary scheduling, and CPU -1 is any. */
int realtime_start(pthread_t *thread, void *(*run)(void *), void *argument, long priority, long cpu,
                   struct lyap_error *error);
bool realtime_is_fifo(pthread_t thread);

/* Locks what is mapped now. What is mapped later, for logs, is not, and so cannot fail for it. */
int realtime_lock(struct lyap_error *error);

/* A control thread calls this first. */
void realtime_enter(const char *name);

#endif
