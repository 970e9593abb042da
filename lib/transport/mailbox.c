#include "transport/mailbox.h"

#include "base/clock.h"

#include <linux/futex.h>
#include <linux/posix_types.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define MAX_RETRIES 3

/* With these orders, a reader that sees any word of a newer message also sees `sent` move on. */
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_release)
#define LOAD(place) atomic_load_explicit(place, memory_order_acquire)

/* The kernel's own layout of a time, which is not libc's where that has widened time_t. */
#ifdef SYS_futex
#define FUTEX_CALL SYS_futex
typedef __kernel_long_t futex_time;
#else
#define FUTEX_CALL SYS_futex_time64
typedef int64_t futex_time;
#endif

void lyap_mailboxes_open(struct lyap_mailboxes *mailboxes, struct lyap_mailbox *in,
                         struct lyap_mailbox *out)
{
    mailboxes->in = in;
    mailboxes->out = out;
    mailboxes->received = LOAD(&in->sent);
    mailboxes->sent = LOAD(&out->sent);
    mailboxes->emptied_ns = lyap_clock_now();
}

void lyap_mailboxes_wait(struct lyap_mailboxes *mailboxes, int64_t deadline_ns)
{
    futex_time deadline[] = {(futex_time)(deadline_ns / LYAP_NS_PER_SECOND),
                             (futex_time)(deadline_ns % LYAP_NS_PER_SECOND)};
    if (LOAD(&mailboxes->in->sent) == mailboxes->received)
        syscall(FUTEX_CALL, &mailboxes->in->sent, FUTEX_WAIT_BITSET, mailboxes->received, deadline,
                NULL, FUTEX_BITSET_MATCH_ANY);
}

bool lyap_mailboxes_send(struct lyap_mailboxes *mailboxes, const void *bytes, size_t size,
                         uint64_t session)
{
    struct lyap_mailbox_slot *slot = &mailboxes->out->slot[mailboxes->sent % LYAP_MAILBOX_SLOTS];
    if (size > sizeof slot->word || size % WORD)
        return false;
    for (size_t i = 0; i < size / WORD; i++) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + i * WORD, WORD);
        STORE(&slot->word[i], word);
    }
    STORE(&slot->size, size);
    STORE(&slot->session, session);
    STORE(&slot->sent_ns, (uint64_t)lyap_clock_now());
    STORE(&mailboxes->out->sent, ++mailboxes->sent);
    syscall(FUTEX_CALL, &mailboxes->out->sent, FUTEX_WAKE, INT32_MAX);
    return true;
}

static void copy_slot(struct lyap_mailboxes *mailboxes, int64_t now_ns,
                      struct lyap_datagram *datagram)
{
    const struct lyap_mailbox_slot *slot =
        &mailboxes->in->slot[mailboxes->received % LYAP_MAILBOX_SLOTS];
    uint64_t size = LOAD(&slot->size);
    int64_t sent_ns = (int64_t)LOAD(&slot->sent_ns);
    bool fits = size <= sizeof mailboxes->word && size % WORD == 0;
    *datagram = (struct lyap_datagram){.bytes = mailboxes->word,
                                       .size = fits ? (size_t)size : 0,
                                       .truncated = !fits,
                                       .sender.session = LOAD(&slot->session),
                                       .arrived_ns = sent_ns > now_ns ? now_ns
                                                     : sent_ns < mailboxes->emptied_ns
                                                         ? mailboxes->emptied_ns
                                                         : sent_ns};
    for (size_t i = 0; i < datagram->size / WORD; i++)
        mailboxes->word[i] = LOAD(&slot->word[i]);
}

bool lyap_mailboxes_receive(struct lyap_mailboxes *mailboxes, struct lyap_datagram *datagram)
{
    int64_t now_ns = lyap_clock_now();
    for (int attempt = 0; attempt < MAX_RETRIES; attempt++) {
        uint32_t sent = LOAD(&mailboxes->in->sent);
        if (sent == mailboxes->received) {
            mailboxes->emptied_ns = now_ns;
            return false;
        }
        /* The oldest slot is the one that is being written. */
        if (sent - mailboxes->received >= LYAP_MAILBOX_SLOTS)
            mailboxes->received = sent - (LYAP_MAILBOX_SLOTS - 1);
        copy_slot(mailboxes, now_ns, datagram);
        if (LOAD(&mailboxes->in->sent) - mailboxes->received++ < LYAP_MAILBOX_SLOTS)
            return true;
    }
    return false;
}
