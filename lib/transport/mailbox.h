/*
 * Datagrams in shared memory: each way, a ring of the last few, read as under a sequence lock.
 * Neither side waits, and nothing that the other writes can make a call stray or repeat.
 * See lyap-frames(7).
 */
#ifndef LYAP_TRANSPORT_MAILBOX_H
#define LYAP_TRANSPORT_MAILBOX_H

#include "transport/channel.h"

#include <stdatomic.h>

#define LYAP_REGION_VERSION 1
#define LYAP_MAILBOX_SLOTS 8
#define LYAP_SLOT_WORDS 1085

struct lyap_mailbox_slot {
    _Atomic uint64_t size, session, sent_ns;
    _Atomic uint64_t word[LYAP_SLOT_WORDS];
};

struct lyap_mailbox {
    _Alignas(64) _Atomic uint32_t sent; /* counts messages; also the futex */
    _Alignas(64) struct lyap_mailbox_slot slot[LYAP_MAILBOX_SLOTS];
};

struct lyap_region {
    _Atomic uint64_t session; /* of the one client that may write */
    struct lyap_mailbox to_server, to_client;
};

/* What the server sends along with the region's file descriptor. */
struct lyap_admission {
    uint64_t version, session;
};

/* One side's own record of the two mailboxes. */
struct lyap_mailboxes {
    struct lyap_mailbox *in, *out;
    uint32_t received, sent;
    int64_t emptied_ns; /* nothing unread is older */
    uint64_t word[LYAP_SLOT_WORDS];
};

void lyap_mailboxes_open(struct lyap_mailboxes *mailboxes, struct lyap_mailbox *in,
                         struct lyap_mailbox *out);
void lyap_mailboxes_wait(struct lyap_mailboxes *mailboxes, int64_t deadline_ns);
bool lyap_mailboxes_receive(struct lyap_mailboxes *mailboxes, struct lyap_datagram *datagram);
bool lyap_mailboxes_send(struct lyap_mailboxes *mailboxes, const void *bytes, size_t size,
                         uint64_t session);

#endif
