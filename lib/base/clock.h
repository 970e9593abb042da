/* Monotonic time in integer nanoseconds. */
#ifndef LYAP_BASE_CLOCK_H
#define LYAP_BASE_CLOCK_H

#include <stdint.h>

#define LYAP_NS_PER_SECOND INT64_C(1000000000)

int64_t lyap_clock_now(void);
/* Sleeps to an absolute deadline; a signal may end it early. */
void lyap_clock_sleep_until(int64_t deadline_ns);

static inline int64_t lyap_earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

#endif
