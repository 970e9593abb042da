/* Fails if a wait on an empty mailbox ends before its deadline. Built for 32 bits by time64.sh. */
#include "base/clock.h"
#include "transport/mailbox.h"

int main(void)
{
    static struct lyap_region region;
    static struct lyap_mailboxes post;
    lyap_mailboxes_open(&post, &region.to_server, &region.to_client);
    /* Late in a second, since a misread deadline keeps its seconds and loses the rest. */
    int64_t deadline = (lyap_clock_now() / LYAP_NS_PER_SECOND + 1) * LYAP_NS_PER_SECOND - 1;
    lyap_mailboxes_wait(&post, deadline);
    return lyap_clock_now() < deadline;
}
