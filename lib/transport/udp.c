#include "transport/udp.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* One call that comes back short tells, at no extra cost, that the queue is empty. */
#define BATCH 4
/* Waiting in the read saves a call, but its time-out is only as fine as the kernel's tick. */
#define READ_TIMEOUT_US 8000
#define COARSE_NS (LYAP_NS_PER_SECOND / 50)

#define ORIGIN_ROOM CMSG_SPACE(sizeof(struct in6_pktinfo))

struct udp_slot {
    struct iovec vector;
    union lyap_sockaddr sender;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec)) + ORIGIN_ROOM];
};

struct udp {
    struct lyap_channel channel;
    int socket;
    bool is_early;
    bool is_held_loosely; /* the socket could not be connected to `held` */
    struct lyap_peer held;
    int count, next;    /* of the batch */
    int64_t read_ns;    /* when it was read */
    int64_t wall_ns;    /* the same instant on the kernel's stamps' clock */
    int64_t emptied_ns; /* nothing in the queue is older */
    struct mmsghdr header[BATCH];
    struct udp_slot slot[BATCH];
    char bytes[];
};

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * LYAP_NS_PER_SECOND + time.tv_nsec;
}

static void read_batch(struct udp *udp, int flags)
{
    for (int i = 0; i < BATCH; i++) {
        udp->header[i].msg_hdr.msg_namelen = sizeof udp->slot[i].sender;
        udp->header[i].msg_hdr.msg_controllen = sizeof udp->slot[i].control;
    }
    int count = recvmmsg(udp->socket, udp->header, BATCH, flags, NULL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
        udp->channel.bounces++; /* an error from an earlier send stands ahead of the queue */
        count = recvmmsg(udp->socket, udp->header, BATCH, MSG_DONTWAIT, NULL);
    }
    udp->count = count < 0 ? 0 : count;
    udp->next = 0;
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    udp->wall_ns = nanoseconds(wall);
    udp->read_ns = lyap_clock_now();
}

static void udp_wait(struct lyap_channel *channel, int64_t deadline_ns)
{
    struct udp *udp = (struct udp *)channel;
    int64_t left = deadline_ns - lyap_clock_now();
    struct timespec timeout = {left / LYAP_NS_PER_SECOND, left % LYAP_NS_PER_SECOND};
    if (left <= 0 || udp->next < udp->count)
        return;
    if (left > COARSE_NS)
        read_batch(udp, MSG_WAITFORONE);
    else
        ppoll(&(struct pollfd){.fd = udp->socket, .events = POLLIN}, 1, &timeout, NULL);
}

/* Copies out what the kernel attached to a datagram under that name, if anything. */
static bool find_control(struct msghdr *header, int level, int type, void *data, size_t size)
{
    for (struct cmsghdr *item = CMSG_FIRSTHDR(header); item; item = CMSG_NXTHDR(header, item))
        if (item->cmsg_level == level && item->cmsg_type == type)
            return memcpy(data, CMSG_DATA(item), size);
    return false;
}

static union lyap_sockaddr destination(struct msghdr *header)
{
    struct in_pktinfo v4;
    struct in6_pktinfo v6;
    union lyap_sockaddr local = {.v6 = {0}};
    if (find_control(header, IPPROTO_IP, IP_PKTINFO, &v4, sizeof v4))
        local.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = v4.ipi_spec_dst};
    else if (find_control(header, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof v6))
        local.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_addr = v6.ipi6_addr};
    return local;
}

/* The kernel stamps on the wall clock, which can step: believe only what can be true. */
static int64_t arrival(const struct udp *udp, struct msghdr *header)
{
    struct timespec stamp;
    if (!find_control(header, SOL_SOCKET, SCM_TIMESTAMPNS, &stamp, sizeof stamp))
        return udp->read_ns;
    int64_t arrived = udp->read_ns - (udp->wall_ns - nanoseconds(stamp));
    return arrived > udp->read_ns      ? udp->read_ns
           : arrived < udp->emptied_ns ? udp->emptied_ns
                                       : arrived;
}

static bool udp_receive(struct lyap_channel *channel, struct lyap_datagram *datagram)
{
    struct udp *udp = (struct udp *)channel;
    if (udp->next == udp->count && udp->count % BATCH == 0)
        read_batch(udp, MSG_DONTWAIT);
    if (udp->next == udp->count) {
        udp->next = udp->count = 0;
        udp->emptied_ns = udp->read_ns;
        return false;
    }
    struct mmsghdr *header = &udp->header[udp->next];
    const struct udp_slot *slot = &udp->slot[udp->next++];
    *datagram = (struct lyap_datagram){.bytes = slot->vector.iov_base,
                                       .size = header->msg_len,
                                       .truncated = header->msg_hdr.msg_flags & MSG_TRUNC,
                                       .sender.address = slot->sender,
                                       .sender.local = destination(&header->msg_hdr),
                                       .arrived_ns = arrival(udp, &header->msg_hdr)};
    return true;
}

/* Has the datagram leave from that address of ours. The header has ORIGIN_ROOM for it. */
static void set_origin(struct msghdr *header, const union lyap_sockaddr *local)
{
    bool is_v4 = local->any.sa_family == AF_INET;
    struct in_pktinfo v4 = {.ipi_spec_dst = local->v4.sin_addr};
    struct in6_pktinfo v6 = {.ipi6_addr = local->v6.sin6_addr};
    size_t size = is_v4 ? sizeof v4 : sizeof v6;
    struct cmsghdr *item = header->msg_control;
    item->cmsg_level = is_v4 ? IPPROTO_IP : IPPROTO_IPV6;
    item->cmsg_type = is_v4 ? IP_PKTINFO : IPV6_PKTINFO;
    item->cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(item), is_v4 ? (void *)&v4 : &v6, size);
    header->msg_controllen = CMSG_SPACE(size);
}

static bool transmit(int socket, const void *bytes, size_t size, const struct lyap_peer *to)
{
    if (!to)
        return send(socket, bytes, size, MSG_DONTWAIT) >= 0;
    _Alignas(struct cmsghdr) char control[ORIGIN_ROOM] = {0};
    struct msghdr header = {.msg_name = (void *)&to->address,
                            .msg_namelen = lyap_address_size(&to->address),
                            .msg_iov = &(struct iovec){(void *)bytes, size},
                            .msg_iovlen = 1,
                            .msg_control = control};
    if (to->local.any.sa_family)
        set_origin(&header, &to->local);
    return sendmsg(socket, &header, MSG_DONTWAIT) >= 0;
}

static bool udp_send(struct lyap_channel *channel, const void *bytes, size_t size,
                     const struct lyap_peer *to)
{
    struct udp *udp = (struct udp *)channel;
    if (!to && udp->is_held_loosely)
        to = &udp->held;
    if (transmit(udp->socket, bytes, size, to))
        return true;
    if (errno != ECONNREFUSED)
        return false;
    channel->bounces++; /* that was about an earlier datagram; this one has not left */
    return transmit(udp->socket, bytes, size, to);
}

/* Connecting ties a socket that listens on all addresses to the one that the route prefers. */
static bool connect_to(int socket, const struct lyap_peer *peer)
{
    union lyap_sockaddr own = {.v6 = {0}};
    if (connect(socket, &peer->address.any, lyap_address_size(&peer->address)))
        return false;
    return !peer->local.any.sa_family ||
           (!getsockname(socket, &own.any, &(socklen_t){sizeof own}) &&
            lyap_address_matches(&peer->local, &own));
}

static void udp_hold(struct lyap_channel *channel, const struct lyap_peer *peer)
{
    struct udp *udp = (struct udp *)channel;
    const struct sockaddr nobody = {.sa_family = AF_UNSPEC};
    udp->is_held_loosely = peer && !connect_to(udp->socket, peer);
    if (peer)
        udp->held = *peer;
    if ((!peer || udp->is_held_loosely) && connect(udp->socket, &nobody, sizeof nobody))
        channel->bounces++;
}

static void udp_close(struct lyap_channel *channel)
{
    close(((struct udp *)channel)->socket);
    free(channel);
}

static struct lyap_channel *channel_on(int socket, size_t room)
{
    struct udp *udp = lyap_alloc(1, sizeof *udp + BATCH * room);
    udp->channel = (struct lyap_channel){udp_wait, udp_receive, udp_send, udp_hold, udp_close, 0};
    udp->socket = socket;
    udp->emptied_ns = lyap_clock_now();
    for (size_t i = 0; i < BATCH; i++) {
        struct udp_slot *slot = &udp->slot[i];
        slot->vector = (struct iovec){udp->bytes + i * room, room};
        udp->header[i].msg_hdr = (struct msghdr){.msg_name = &slot->sender,
                                                 .msg_iov = &slot->vector,
                                                 .msg_iovlen = 1,
                                                 .msg_control = slot->control};
    }
    return &udp->channel;
}

static bool turn_on(int socket, int level, int option)
{
    return !setsockopt(socket, level, option, &(int){1}, sizeof(int));
}

static int open_socket(const union lyap_sockaddr *address)
{
    int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct timeval timeout = {.tv_usec = READ_TIMEOUT_US};
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    return fd;
}

static struct lyap_channel *give_up(int socket, const char *deed,
                                    const union lyap_sockaddr *address, struct lyap_error *error)
{
    const char *cause = strerror(errno);
    lyap_fail(error, "cannot %s %s: %s", deed, lyap_address_text(address).text, cause);
    if (socket >= 0)
        close(socket);
    return NULL;
}

static bool ask_for_destinations(int socket, const union lyap_sockaddr *address)
{
    if (!lyap_address_is_any(address))
        return true;
    return address->any.sa_family == AF_INET ? turn_on(socket, IPPROTO_IP, IP_PKTINFO)
                                             : turn_on(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO);
}

static struct lyap_channel *listen_at(union lyap_sockaddr *address, size_t room,
                                      struct lyap_error *error)
{
    int fd = open_socket(address);
    socklen_t size = lyap_address_size(address);
    if (fd < 0 || !turn_on(fd, SOL_SOCKET, SO_TIMESTAMPNS) || !ask_for_destinations(fd, address))
        return give_up(fd, "listen on", address, error);
    bool is_early = bind(fd, &address->any, size);
    if (is_early && (errno != EADDRNOTAVAIL || !turn_on(fd, IPPROTO_IP, IP_FREEBIND) ||
                     bind(fd, &address->any, size)))
        return give_up(fd, "listen on", address, error);
    getsockname(fd, &address->any, &size);
    struct lyap_channel *channel = channel_on(fd, room);
    ((struct udp *)channel)->is_early = is_early;
    return channel;
}

struct lyap_channel *lyap_udp_listen(union lyap_sockaddr *address, size_t room,
                                     struct lyap_error *error)
{
    bool has_port = lyap_address_port(address);
    struct lyap_channel *channel = listen_at(address, room, error);
    if (!channel || has_port)
        return channel;
    /* Linux takes back a port of its own choosing when the socket disconnects: ask by name. */
    udp_close(channel);
    return listen_at(address, room, error);
}

bool lyap_udp_is_early(const struct lyap_channel *server)
{
    return ((const struct udp *)server)->is_early;
}

struct lyap_channel *lyap_udp_connect(const union lyap_sockaddr *address,
                                      const union lyap_sockaddr *own, size_t room,
                                      struct lyap_error *error)
{
    int fd = open_socket(address);
    if (fd >= 0 && own) {
        union lyap_sockaddr any = {.v6 = {.sin6_family = address->any.sa_family}};
        union lyap_sockaddr local = lyap_address_complete(own, &any);
        if (bind(fd, &local.any, lyap_address_size(&local)))
            return give_up(fd, "take replies at", &local, error);
    }
    if (fd < 0 || connect(fd, &address->any, lyap_address_size(address)))
        return give_up(fd, "reach", address, error);
    return channel_on(fd, room);
}
