/*
 * Messages over a channel, in whichever encoding the other side uses, signed if there is a key.
 * A server talks to one peer at a time. But for opening and closing it is real-time safe.
 */
#ifndef LYAP_TRANSPORT_LINK_H
#define LYAP_TRANSPORT_LINK_H

#include "transport/channel.h"
#include "wire/authentication.h"
#include "wire/message.h"

struct lyap_link {
    struct lyap_channel *channel;
    struct lyap_encoding *encoding; /* in which it sends */
    struct lyap_encoding *json, *bare;
    char name[128]; /* a server's: "udp://127.0.0.1:5927" or "shm://axis1" */
    bool is_shared_memory, is_authenticated, is_restricted, is_redirected;
    bool has_peer, is_held, is_reserved;
    struct lyap_peer peer;
    union lyap_sockaddr allowed;
    union lyap_sockaddr reply; /* the target of all that a redirected server sends */
    int64_t heard_ns, held_ns;
    struct lyap_auth auth;
    size_t room;
    char *outgoing;
};

enum lyap_arrival_kind {
    LYAP_ARRIVED_NOTHING,
    LYAP_ARRIVED_MESSAGE,
    LYAP_ARRIVED_MALFORMED,
    LYAP_ARRIVED_STRANGER,
    LYAP_ARRIVED_OFFER /* an authenticated session is being set up: a client should send again */
};

struct lyap_arrival {
    struct lyap_datagram datagram;
    struct lyap_encoding *encoding;
    const char *fault; /* why it is malformed */
};

/* Where a UDP server would listen, and for whom. Refuses to be open to a whole network. */
int lyap_link_addresses(const struct lyap_endpoint *endpoint, const char *allowed,
                        union lyap_sockaddr *address, union lyap_sockaddr *peer,
                        struct lyap_error *error);
/* Where that server would send, by `endpoint->reply`. Refuses what it could not reach. */
int lyap_link_reply_target(const struct lyap_endpoint *endpoint, union lyap_sockaddr *target,
                           struct lyap_error *error);
/* `values` is the most that a message holds. `allowed`, unless NULL, names the only sender. */
int lyap_link_listen(struct lyap_link *link, const struct lyap_endpoint *endpoint,
                     const char *allowed, size_t values, struct lyap_error *error);
/* Without `reply`, a steady client sends from a UDP port that follows from the server's. */
int lyap_link_connect(struct lyap_link *link, const struct lyap_endpoint *endpoint, bool is_steady,
                      struct lyap_error *error);
/* Also safe on zeros, and after a failure to open. Frees `bare`, which the caller may set. */
void lyap_link_close(struct lyap_link *link);

/* Reads one datagram as a message of the kind that the buffer names. Never waits. */
enum lyap_arrival_kind lyap_link_receive(struct lyap_link *link, struct lyap_message_buffer *buffer,
                                         struct lyap_arrival *arrival);
bool lyap_link_send(struct lyap_link *link, const struct lyap_message *message);
/* To whoever sent that, though it is not the peer. For a link that is neither held nor signed. */
bool lyap_link_answer(struct lyap_link *link, const struct lyap_arrival *arrival,
                      const struct lyap_message *message);

bool lyap_link_is_peer(const struct lyap_link *link, const struct lyap_peer *peer);
/* A server found the message good: only its sender is heard from now on. True for a new peer. */
bool lyap_link_accept(struct lyap_link *link, const struct lyap_arrival *arrival, int64_t now_ns);
/* Shuts out all but the peer, as a message from it would. */
void lyap_link_hold(struct lyap_link *link, int64_t now_ns);
/* Keeps the peer's place even while the link is released; in shared memory, until it leaves. */
void lyap_link_reserve(struct lyap_link *link, bool is_reserved);
/* Hears all again if it was last held before then. Messages still go to the peer. */
void lyap_link_release(struct lyap_link *link, int64_t since_ns);

#endif
