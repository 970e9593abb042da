#include "transport/mailbox.h"

#include "base/clock.h"

#include <linux/futex.h>
#include <linux/posix_types.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define MAX_RETRIES 3

/* With these orders, a reader that sees any word of a newer letter also sees `sent` move on. */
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

void lyap_post_open(struct lyap_post *post, struct lyap_mailbox *in, struct lyap_mailbox *out)
{
    post->in = in;
    post->out = out;
    post->received = LOAD(&in->sent);
    post->sent = LOAD(&out->sent);
    post->emptied_ns = lyap_clock_now();
}

void lyap_post_wait(struct lyap_post *post, int64_t deadline_ns)
{
    futex_time deadline[] = {(futex_time)(deadline_ns / LYAP_NS_PER_SECOND),
                             (futex_time)(deadline_ns % LYAP_NS_PER_SECOND)};
    if (LOAD(&post->in->sent) == post->received)
        syscall(FUTEX_CALL, &post->in->sent, FUTEX_WAIT_BITSET, post->received, deadline, NULL,
                FUTEX_BITSET_MATCH_ANY);
}

bool lyap_post_send(struct lyap_post *post, const void *bytes, size_t size, uint64_t session)
{
    struct lyap_letter *letter = &post->out->letter[post->sent % LYAP_MAILBOX_SLOTS];
    if (size > sizeof letter->word || size % WORD)
        return false;
    for (size_t i = 0; i < size / WORD; i++) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + i * WORD, WORD);
        STORE(&letter->word[i], word);
    }
    STORE(&letter->size, size);
    STORE(&letter->session, session);
    STORE(&letter->sent_ns, (uint64_t)lyap_clock_now());
    STORE(&post->out->sent, ++post->sent);
    syscall(FUTEX_CALL, &post->out->sent, FUTEX_WAKE, INT32_MAX);
    return true;
}

static void copy_letter(struct lyap_post *post, int64_t now_ns, struct lyap_datagram *datagram)
{
    const struct lyap_letter *letter = &post->in->letter[post->received % LYAP_MAILBOX_SLOTS];
    uint64_t size = LOAD(&letter->size);
    int64_t sent_ns = (int64_t)LOAD(&letter->sent_ns);
    bool fits = size <= sizeof post->word && size % WORD == 0;
    *datagram = (struct lyap_datagram){.bytes = post->word,
                                       .size = fits ? (size_t)size : 0,
                                       .truncated = !fits,
                                       .sender.session = LOAD(&letter->session),
                                       .arrived_ns = sent_ns > now_ns             ? now_ns
                                                     : sent_ns < post->emptied_ns ? post->emptied_ns
                                                                                  : sent_ns};
    for (size_t i = 0; i < datagram->size / WORD; i++)
        post->word[i] = LOAD(&letter->word[i]);
}

bool lyap_post_receive(struct lyap_post *post, struct lyap_datagram *datagram)
{
    int64_t now_ns = lyap_clock_now();
    for (int attempt = 0; attempt < MAX_RETRIES; attempt++) {
        uint32_t sent = LOAD(&post->in->sent);
        if (sent == post->received) {
            post->emptied_ns = now_ns;
            return false;
        }
        /* The oldest slot is the one that is being written. */
        if (sent - post->received >= LYAP_MAILBOX_SLOTS)
            post->received = sent - (LYAP_MAILBOX_SLOTS - 1);
        copy_letter(post, now_ns, datagram);
        if (LOAD(&post->in->sent) - post->received++ < LYAP_MAILBOX_SLOTS)
            return true;
    }
    return false;
}
