#include "transport/link.h"

#include "base/memory.h"
#include "transport/shm.h"
#include "transport/udp.h"
#include "wire/json.h"
#include "wire/packed.h"

#include <stdio.h>
#include <stdlib.h>

/* Above the ports that Linux hands out by itself. */
#define FIRST_STEADY_PORT 61000
#define STEADY_PORTS 4000

static int prepare(struct lyap_link *link, const struct lyap_endpoint *endpoint, size_t values,
                   bool is_server, struct lyap_error *error)
{
    *link = (struct lyap_link){.encoding = lyap_packed(),
                               .is_shared_memory = endpoint->shm,
                               .is_authenticated = endpoint->key && !endpoint->shm,
                               .room = lyap_message_room(values)};
    link->outgoing = lyap_alloc(1, link->room + LYAP_AUTH_SIZE);
    if (!endpoint->shm && !endpoint->udp)
        return lyap_fail(error, "neither a UDP address nor a shared-memory channel is named");
    if (!endpoint->shm && (is_server || endpoint->json))
        link->json = lyap_json_new(link->room);
    return link->is_authenticated ? lyap_auth_open(&link->auth, endpoint->key, is_server, error)
                                  : 0;
}

int lyap_link_addresses(const struct lyap_endpoint *endpoint, const char *allowed,
                        union lyap_sockaddr *address, union lyap_sockaddr *peer,
                        struct lyap_error *error)
{
    if (lyap_address_parse(endpoint->udp, true, address, error) ||
        (allowed && lyap_address_parse(allowed, false, peer, error)))
        return -1;
    if (!lyap_address_is_loopback(address) && !endpoint->key && !allowed)
        return lyap_fail(error,
                         "anyone who reaches %s could drive the machine: set udp.key or, for a "
                         "sender that cannot sign, name it as the peer",
                         endpoint->udp);
    return 0;
}

int lyap_link_reply_target(const struct lyap_endpoint *endpoint, union lyap_sockaddr *target,
                           struct lyap_error *error)
{
    union lyap_sockaddr own;
    if (lyap_address_parse(endpoint->udp, true, &own, error) ||
        lyap_address_parse_target(endpoint->reply, target, error))
        return -1;
    union lyap_sockaddr nearest = lyap_address_complete(target, &own);
    bool is_local = lyap_address_is_loopback(&own);
    if (nearest.any.sa_family != own.any.sa_family ||
        (is_local && !lyap_address_is_loopback(&nearest)))
        return lyap_fail(error, "replies cannot reach %s from %s", endpoint->reply, endpoint->udp);
    if ((is_local || target->any.sa_family) && lyap_address_matches(&nearest, &own))
        return lyap_fail(error, "replies to %s would come back to lyapd, which listens on %s",
                         endpoint->reply, endpoint->udp);
    return 0;
}

int lyap_link_listen(struct lyap_link *link, const struct lyap_endpoint *endpoint,
                     const char *allowed, size_t values, struct lyap_error *error)
{
    if (prepare(link, endpoint, values, true, error))
        return -1;
    if (endpoint->shm) {
        snprintf(link->name, sizeof link->name, "shm://%s", endpoint->shm);
        return (link->channel = lyap_shm_listen(endpoint->shm, error)) ? 0 : -1;
    }
    union lyap_sockaddr address;
    link->is_restricted = allowed;
    link->is_redirected = endpoint->reply;
    if (lyap_link_addresses(endpoint, allowed, &address, &link->allowed, error) ||
        (endpoint->reply && lyap_link_reply_target(endpoint, &link->reply, error)))
        return -1;
    link->channel = lyap_udp_listen(&address, link->room + LYAP_AUTH_SIZE, error);
    snprintf(link->name, sizeof link->name, "udp://%s", lyap_address_text(&address).text);
    return link->channel ? 0 : -1;
}

static struct lyap_channel *connect_udp(const struct lyap_endpoint *endpoint, bool is_steady,
                                        size_t room, struct lyap_error *error)
{
    union lyap_sockaddr server, own;
    if (lyap_address_parse(endpoint->udp, true, &server, error) ||
        (endpoint->reply && lyap_address_parse_target(endpoint->reply, &own, error)))
        return NULL;
    if (endpoint->reply)
        return lyap_udp_connect(&server, &own, room, error);
    unsigned port = FIRST_STEADY_PORT + lyap_address_port(&server) % STEADY_PORTS;
    own = (union lyap_sockaddr){.v6.sin6_port = htons((uint16_t)port)};
    struct lyap_channel *steady = is_steady ? lyap_udp_connect(&server, &own, room, error) : NULL;
    return steady ? steady : lyap_udp_connect(&server, NULL, room, error);
}

int lyap_link_connect(struct lyap_link *link, const struct lyap_endpoint *endpoint, bool is_steady,
                      struct lyap_error *error)
{
    if (prepare(link, endpoint, LYAP_MAX_FRAME_VALUES, false, error))
        return -1;
    link->channel = endpoint->shm
                        ? lyap_shm_connect(endpoint->shm, error)
                        : connect_udp(endpoint, is_steady, link->room + LYAP_AUTH_SIZE, error);
    if (link->json)
        link->encoding = link->json;
    return link->channel ? 0 : -1;
}

void lyap_link_close(struct lyap_link *link)
{
    if (link->channel)
        link->channel->close(link->channel);
    free(link->json);
    free(link->bare);
    free(link->outgoing);
    *link = (struct lyap_link){0};
}

bool lyap_link_is_peer(const struct lyap_link *link, const struct lyap_peer *peer)
{
    return link->has_peer &&
           (link->is_shared_memory ? peer->session == link->peer.session
                                   : lyap_address_matches(&link->peer.address, &peer->address));
}

/* The kernel drops strangers, but not those that were queued before the socket connected. */
static bool is_stranger(const struct lyap_link *link, const struct lyap_peer *peer)
{
    if (link->is_held || (link->is_reserved && !link->is_shared_memory))
        return !lyap_link_is_peer(link, peer);
    return link->is_restricted && !lyap_address_matches(&link->allowed, &peer->address);
}

/* All that a server says to that sender goes to the reply target, if there is one. */
static bool send_to(struct lyap_link *link, const void *bytes, size_t size, struct lyap_peer sender)
{
    if (link->is_redirected)
        sender.address = lyap_address_complete(&link->reply, &sender.address);
    return link->channel->send(link->channel, bytes, size, &sender);
}

static enum lyap_arrival_kind authenticate(struct lyap_link *link, struct lyap_datagram *datagram)
{
    enum lyap_auth_result result = lyap_auth_verify(&link->auth, datagram->bytes, &datagram->size);
    if (result != LYAP_AUTH_OFFER)
        return result == LYAP_AUTH_VALID ? LYAP_ARRIVED_MESSAGE : LYAP_ARRIVED_STRANGER;
    if (link->auth.is_server)
        send_to(link, datagram->bytes, datagram->size, datagram->sender);
    return LYAP_ARRIVED_OFFER;
}

enum lyap_arrival_kind lyap_link_receive(struct lyap_link *link, struct lyap_message_buffer *buffer,
                                         struct lyap_arrival *arrival)
{
    struct lyap_datagram *datagram = &arrival->datagram;
    if (!link->channel->receive(link->channel, datagram))
        return LYAP_ARRIVED_NOTHING;
    if (is_stranger(link, &datagram->sender))
        return LYAP_ARRIVED_STRANGER;
    enum lyap_arrival_kind kind =
        link->is_authenticated ? authenticate(link, datagram) : LYAP_ARRIVED_MESSAGE;
    if (kind != LYAP_ARRIVED_MESSAGE)
        return kind;
    bool packed = !link->json || (datagram->size && *(char *)datagram->bytes == LYAP_PACKED_MARK);
    struct lyap_encoding *encoding = link->bare ? link->bare : packed ? lyap_packed() : link->json;
    buffer->unknown[0] = '\0';
    arrival->encoding = encoding;
    arrival->fault = datagram->truncated
                         ? "it is too long"
                         : encoding->read(encoding, datagram->bytes, datagram->size, buffer);
    return arrival->fault ? LYAP_ARRIVED_MALFORMED : LYAP_ARRIVED_MESSAGE;
}

bool lyap_link_send(struct lyap_link *link, const struct lyap_message *message)
{
    size_t size = link->encoding->write(link->encoding, message, link->outgoing, link->room);
    if (!size)
        return false;
    if (link->is_authenticated)
        size = lyap_auth_sign(&link->auth, link->outgoing, size);
    if (link->has_peer && (!link->is_held || link->is_redirected))
        return send_to(link, link->outgoing, size, link->peer);
    return link->channel->send(link->channel, link->outgoing, size, NULL);
}

bool lyap_link_answer(struct lyap_link *link, const struct lyap_arrival *arrival,
                      const struct lyap_message *message)
{
    size_t size = arrival->encoding->write(arrival->encoding, message, link->outgoing, link->room);
    return size && send_to(link, link->outgoing, size, arrival->datagram.sender);
}

bool lyap_link_accept(struct lyap_link *link, const struct lyap_arrival *arrival, int64_t now_ns)
{
    bool is_new = !lyap_link_is_peer(link, &arrival->datagram.sender);
    link->encoding = arrival->encoding;
    link->heard_ns = link->held_ns = now_ns;
    link->peer = arrival->datagram.sender;
    link->has_peer = true;
    lyap_link_hold(link, now_ns);
    return is_new;
}

void lyap_link_hold(struct lyap_link *link, int64_t now_ns)
{
    if (link->is_held)
        return;
    link->is_held = true;
    link->held_ns = now_ns;
    link->channel->hold(link->channel, &link->peer);
}

void lyap_link_reserve(struct lyap_link *link, bool is_reserved)
{
    link->is_reserved = is_reserved;
    if (link->is_shared_memory)
        lyap_shm_reserve(link->channel, is_reserved ? link->peer.session : 0);
}

void lyap_link_release(struct lyap_link *link, int64_t since_ns)
{
    if (!link->is_held || link->held_ns > since_ns)
        return;
    link->is_held = false;
    link->channel->hold(link->channel, NULL);
}
