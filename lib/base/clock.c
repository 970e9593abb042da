#include "base/clock.h"

#include <time.h>

int64_t lyap_clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * LYAP_NS_PER_SECOND + now.tv_nsec;
}

void lyap_clock_sleep_until(int64_t deadline_ns)
{
    struct timespec deadline = {deadline_ns / LYAP_NS_PER_SECOND, deadline_ns % LYAP_NS_PER_SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
}
