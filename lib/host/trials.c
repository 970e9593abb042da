/* What only trying can tell: a process's rights, and how late it wakes. */
#include "host/checkup.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define LOCKED_MEGABYTES 64 /* more than lyapd takes with the reference actuator */
#define LATE_SHARE 0.1      /* of the period */
#define LONGEST_SLEEP 0.1   /* seconds: by then a processor is as idle as it gets */
#define AS_SERVICE "lyapd.service has this right. By hand, run as root, or put in limits.conf: "

static void try_cpu(struct lyap_checkup *checkup, long cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set))
        lyap_remedy(lyap_remark(checkup, "cpu", "this process may not run on CPU %ld", cpu),
                    LYAP_GRADE_PROBLEM, "choose another realtime.cpu");
}

static void try_scheduling(struct lyap_checkup *checkup, long priority)
{
    bool is_fifo = !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){(int)priority});
    struct lyap_remark *remark =
        lyap_remark(checkup, "scheduling", "SCHED_FIFO at priority %ld: %s", priority,
                    is_fifo ? "allowed" : strerror(errno));
    if (!is_fifo)
        lyap_remedy(remark, LYAP_GRADE_PROBLEM, AS_SERVICE "USER - rtprio %ld", priority);
}

static void try_locking(struct lyap_checkup *checkup)
{
    size_t size = (size_t)LOCKED_MEGABYTES << 20;
    void *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    struct lyap_remark *remark =
        lyap_remark(checkup, "memory", "locking %d MiB: %s", LOCKED_MEGABYTES,
                    memory == MAP_FAILED ? "refused" : "allowed");
    if (memory == MAP_FAILED)
        lyap_remedy(remark, LYAP_GRADE_PROBLEM, AS_SERVICE "USER - memlock unlimited");
    else
        munmap(memory, size);
}

static void time_wake_ups(double period, double seconds, struct lyap_histogram *lateness)
{
    int64_t step = (int64_t)(fmin(period, LONGEST_SLEEP) * LYAP_NS_PER_SECOND),
            now = lyap_clock_now();
    int64_t due = now, end = now + (int64_t)(seconds * LYAP_NS_PER_SECOND);
    prctl(PR_SET_TIMERSLACK, 1);
    do {
        due += step * (1 + (now - due) / step); /* a stall counts once */
        lyap_clock_sleep_until(due);
        now = lyap_clock_now();
        lyap_histogram_add(lateness, now - due);
    } while (now < end);
}

void lyap_checkup_wake_ups(struct lyap_checkup *checkup, const struct lyap_needs *needs,
                           const struct lyap_histogram *lateness)
{
    double period = needs->period * 1e6, worst = (double)lateness->max / 1e3;
    double p99 = (double)lyap_histogram_quantile(lateness, 0.99) / 1e3;
    struct lyap_remark *remark = lyap_remark(
        checkup, "wake-ups",
        "late by median %.0f us, p99 %.0f us, worst %.0f us, in %" PRIu64 " ticks of %.0f us",
        (double)lyap_histogram_quantile(lateness, 0.5) / 1e3, p99, worst, lateness->count,
        fmin(period, LONGEST_SLEEP * 1e6));
    if (worst >= period)
        lyap_remedy(remark, LYAP_GRADE_PROBLEM,
                    "a tick would be missed: follow the remedies above, avoid virtual machines, or "
                    "lower clock.fast_hz");
    else if (p99 > LATE_SHARE * period)
        lyap_remedy(remark, LYAP_GRADE_ADVICE,
                    "follow the remedies above, or add %.2g to sensors.delay", p99 * 1e-6);
}

void lyap_checkup_trials(struct lyap_checkup *checkup, const struct lyap_needs *needs,
                         double seconds)
{
    struct lyap_histogram *lateness = lyap_alloc(1, sizeof *lateness);
    try_locking(checkup);
    if (needs->cpu >= 0)
        try_cpu(checkup, needs->cpu);
    try_scheduling(checkup, needs->priority);
    time_wake_ups(needs->period, seconds, lateness);
    lyap_checkup_wake_ups(checkup, needs, lateness);
    free(lateness);
}
