#include "transport/shm.h"

#include "base/memory.h"
#include "transport/local.h"
#include "transport/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct server {
    struct lyap_channel channel;
    struct lyap_region *region;
    _Atomic uint64_t held, reserved; /* each a session, or 0 */
    struct lyap_mailboxes mailboxes;
    /* The admitting thread's. The client sees us gone when its connection closes. */
    struct lyap_listener listener;
    int memory, connection;
    uint64_t admitted;
};

static void server_wait(struct lyap_channel *channel, int64_t deadline_ns)
{
    lyap_mailboxes_wait(&((struct server *)channel)->mailboxes, deadline_ns);
}

static bool server_receive(struct lyap_channel *channel, struct lyap_datagram *datagram)
{
    return lyap_mailboxes_receive(&((struct server *)channel)->mailboxes, datagram);
}

static bool server_send(struct lyap_channel *channel, const void *bytes, size_t size,
                        const struct lyap_peer *to)
{
    struct server *server = (struct server *)channel;
    return lyap_mailboxes_send(&server->mailboxes, bytes, size, to ? to->session : server->held);
}

static void server_hold(struct lyap_channel *channel, const struct lyap_peer *peer)
{
    ((struct server *)channel)->held = peer ? peer->session : 0;
}

static void server_close(struct lyap_channel *channel)
{
    struct server *server = (struct server *)channel;
    lyap_listener_close(&server->listener);
    if (server->region != MAP_FAILED)
        munmap(server->region, sizeof *server->region);
    if (server->connection >= 0)
        close(server->connection);
    if (server->memory >= 0)
        close(server->memory);
    free(server);
}

const char *lyap_shm_name(const char *name, struct lyap_error *error)
{
    name += name[0] == '/'; /* as shm_open's names are written */
    return lyap_name_check(name, error) ? NULL : name;
}

static int make_region(struct server *server, struct lyap_error *error)
{
    int fd = server->memory = memfd_create("lyapd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && !ftruncate(fd, sizeof *server->region))
        server->region = mmap(NULL, sizeof *server->region, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_POPULATE, fd, 0);
    if (server->region == MAP_FAILED ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return lyap_fail(error, "cannot make shared memory: %s", strerror(errno));
    lyap_mailboxes_open(&server->mailboxes, &server->region->to_server, &server->region->to_client);
    return 0;
}

struct lyap_channel *lyap_shm_listen(const char *name, struct lyap_error *error)
{
    struct server *server = lyap_alloc(1, sizeof *server);
    server->channel = (struct lyap_channel){server_wait, server_receive, server_send,
                                            server_hold, server_close,   0};
    server->region = MAP_FAILED;
    server->memory = server->connection = -1;
    if (!make_region(server, error) && (name = lyap_shm_name(name, error)) &&
        !lyap_listener_open(&server->listener, name, LYAP_SHM_SUFFIX, error))
        return &server->channel;
    server_close(&server->channel);
    return NULL;
}

int lyap_shm_listener(const struct lyap_channel *server)
{
    return ((const struct server *)server)->listener.socket;
}

static void send_admission(const struct server *server)
{
    struct lyap_admission admission = {LYAP_REGION_VERSION, server->admitted};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){&admission, sizeof admission},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    memcpy(CMSG_DATA(rights), &server->memory, sizeof(int));
    sendmsg(server->connection, &header, MSG_NOSIGNAL);
}

void lyap_shm_reserve(struct lyap_channel *server, uint64_t session)
{
    ((struct server *)server)->reserved = session;
}

static bool has_client(const struct server *server)
{
    return server->connection >= 0 && !poll(&(struct pollfd){.fd = server->connection}, 1, 0);
}

pid_t lyap_shm_admit(struct lyap_channel *channel)
{
    struct server *server = (struct server *)channel;
    int newcomer = accept4(server->listener.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (newcomer < 0)
        return 0;
    bool is_taken = has_client(server);
    if (server->held || (is_taken && server->reserved == server->admitted)) {
        pid_t process = is_taken ? lyap_local_process(newcomer) : 0;
        close(newcomer);
        return process;
    }
    if (server->connection >= 0)
        close(server->connection);
    server->connection = newcomer;
    server->region->session = ++server->admitted;
    send_admission(server);
    return 0;
}
