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

struct slot {
    struct iovec vector;
    union lyap_address sender;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
};

struct udp {
    struct lyap_channel channel;
    int socket;
    int count, next;    /* of the batch */
    int64_t read_ns;    /* when it was read */
    int64_t wall_ns;    /* the same instant on the kernel's stamps' clock */
    int64_t emptied_ns; /* nothing in the queue is older */
    struct mmsghdr header[BATCH];
    struct slot slot[BATCH];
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

/* The kernel stamps on the wall clock, which can step: believe only what can be true. */
static int64_t arrival(const struct udp *udp, const struct msghdr *header)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (!control)
        return udp->read_ns;
    struct timespec stamp;
    memcpy(&stamp, CMSG_DATA(control), sizeof stamp);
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
    const struct mmsghdr *header = &udp->header[udp->next];
    const struct slot *slot = &udp->slot[udp->next++];
    *datagram = (struct lyap_datagram){.bytes = slot->vector.iov_base,
                                       .size = header->msg_len,
                                       .truncated = header->msg_hdr.msg_flags & MSG_TRUNC,
                                       .sender.address = slot->sender,
                                       .arrived_ns = arrival(udp, &header->msg_hdr)};
    return true;
}

static bool udp_send(struct lyap_channel *channel, const void *bytes, size_t size,
                     const struct lyap_party *to)
{
    struct udp *udp = (struct udp *)channel;
    const struct sockaddr *address = to ? &to->address.any : NULL;
    socklen_t length = to ? lyap_address_size(&to->address) : 0;
    if (sendto(udp->socket, bytes, size, MSG_DONTWAIT, address, length) >= 0)
        return true;
    if (errno != ECONNREFUSED)
        return false;
    channel->bounces++; /* that was about an earlier datagram; this one has not left */
    return sendto(udp->socket, bytes, size, MSG_DONTWAIT, address, length) >= 0;
}

/* Should connecting fail, sends fail and are counted until silence frees the socket. */
static void udp_hold(struct lyap_channel *channel, const struct lyap_party *party)
{
    const union lyap_address nobody = {.any.sa_family = AF_UNSPEC};
    const union lyap_address *address = party ? &party->address : &nobody;
    if (connect(((struct udp *)channel)->socket, &address->any, lyap_address_size(address)))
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
        struct slot *slot = &udp->slot[i];
        slot->vector = (struct iovec){udp->bytes + i * room, room};
        udp->header[i].msg_hdr = (struct msghdr){.msg_name = &slot->sender,
                                                 .msg_iov = &slot->vector,
                                                 .msg_iovlen = 1,
                                                 .msg_control = slot->control};
    }
    return &udp->channel;
}

static int open_socket(const union lyap_address *address, bool listening, struct lyap_error *error)
{
    int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), on = 1;
    socklen_t size = lyap_address_size(address);
    struct timeval timeout = {.tv_usec = READ_TIMEOUT_US};
    bool is_ready = fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (is_ready && listening && !setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on) &&
        !bind(fd, &address->any, size))
        return fd;
    if (is_ready && !listening && !connect(fd, &address->any, size))
        return fd;
    const char *cause = strerror(errno);
    lyap_fail(error, "cannot %s %s: %s", listening ? "listen on" : "reach",
              lyap_address_text(address).text, cause);
    if (fd >= 0)
        close(fd);
    return -1;
}

struct lyap_channel *lyap_udp_listen(union lyap_address *address, size_t room,
                                     struct lyap_error *error)
{
    int fd = open_socket(address, true, error);
    if (fd >= 0 && !lyap_address_port(address)) {
        /* Linux takes back a port of its own choosing when the socket disconnects: ask by name. */
        getsockname(fd, &address->any, &(socklen_t){sizeof *address});
        close(fd);
        fd = open_socket(address, true, error);
    }
    return fd < 0 ? NULL : channel_on(fd, room);
}

struct lyap_channel *lyap_udp_connect(const union lyap_address *address, size_t room,
                                      struct lyap_error *error)
{
    int fd = open_socket(address, false, error);
    return fd < 0 ? NULL : channel_on(fd, room);
}
