/* One end of a way to pass datagrams. All but closing is real-time safe, and for one thread. */
#ifndef LYAP_TRANSPORT_CHANNEL_H
#define LYAP_TRANSPORT_CHANNEL_H

#include "transport/address.h"

#include <stddef.h>
#include <stdint.h>

/* Who is at the other end: an address, or the number under which shared memory admitted them. */
struct lyap_peer {
    union lyap_sockaddr address;
    union lyap_sockaddr local; /* ours that they sent to, where we listen on all; else zeros */
    uint64_t session;
};

struct lyap_datagram {
    void *bytes; /* the channel's, and the caller's to change until the next call */
    size_t size;
    bool truncated;
    struct lyap_peer sender;
    int64_t arrived_ns; /* on our monotonic clock */
};

struct lyap_channel {
    /* Returns once there may be something to receive, and by the deadline at the latest. */
    void (*wait)(struct lyap_channel *channel, int64_t deadline_ns);
    /* The oldest datagram, without waiting. Call until it is false before waiting again. */
    bool (*receive)(struct lyap_channel *channel, struct lyap_datagram *datagram);
    /* Never waits. `to` is NULL for a client, and for the peer that a server holds. */
    bool (*send)(struct lyap_channel *channel, const void *bytes, size_t size,
                 const struct lyap_peer *to);
    /* A server shuts out all but this peer; NULL opens it to all again. */
    void (*hold)(struct lyap_channel *channel, const struct lyap_peer *peer);
    void (*close)(struct lyap_channel *channel);
    uint64_t bounces; /* datagrams that found nobody listening */
};

#endif
