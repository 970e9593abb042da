#include "lyapd/realtime.h"

#include "math/kernels.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define STACK_SIZE (256 << 10) /* it is locked, and the default of 8 MiB is the usual limit */

int realtime_start(pthread_t *thread, void *(*run)(void *), void *argument, long priority, long cpu,
                   struct lyap_error *error)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (priority) {
        pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
        pthread_attr_setschedpolicy(&attributes, SCHED_FIFO);
        pthread_attr_setschedparam(&attributes, &(struct sched_param){(int)priority});
    }
    if (cpu >= 0) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET((size_t)cpu, &set);
        pthread_attr_setaffinity_np(&attributes, sizeof set, &set);
    }
    int cause = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    if (cause == EPERM)
        return lyap_fail(error,
                         "no right to SCHED_FIFO at priority %ld: run lyapd.service, or give this "
                         "process CAP_SYS_NICE, or raise 'ulimit -r' to %ld",
                         priority, priority);
    if (cause == EINVAL && cpu >= 0)
        return lyap_fail(error, "realtime.cpu: this process may not run on CPU %ld", cpu);
    return cause ? lyap_fail(error, "cannot start a thread: %s", strerror(cause)) : 0;
}

bool realtime_is_fifo(pthread_t thread)
{
    int policy;
    return !pthread_getschedparam(thread, &policy, &(struct sched_param){0}) &&
           policy == SCHED_FIFO;
}

int realtime_lock(struct lyap_error *error)
{
    malloc_trim(0);
    if (!mlockall(MCL_CURRENT))
        return 0;
    return lyap_fail(error,
                     "cannot lock memory (%s): run lyapd.service, or give this process "
                     "CAP_IPC_LOCK, or raise 'ulimit -l' to unlimited",
                     strerror(errno));
}

void realtime_enter(const char *name)
{
    lyap_flush_subnormals();
    prctl(PR_SET_TIMERSLACK, 1); /* matters only without SCHED_FIFO */
    prctl(PR_SET_NAME, name);
}
