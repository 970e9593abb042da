#include "transport/shm.h"

#include "base/clock.h"
#include "base/memory.h"
#include "transport/local.h"
#include "transport/mailbox.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FOLDERS 2
#define MILLISECOND INT64_C(1000000)
#define RECONNECT_NS (10 * MILLISECOND) /* between attempts to be admitted */
#define QUIET_NS (50 * MILLISECOND)     /* after which we ask whether the server is still there */
#define FIRST_ANSWER_NS (500 * MILLISECOND)

struct client {
    struct lyap_channel channel;
    char *path[FOLDERS];
    int connection;             /* or -1 */
    struct lyap_region *region; /* once admitted */
    uint64_t session;
    int64_t next_check_ns;
    struct lyap_mailboxes mailboxes;
};

static void disconnect(struct client *client)
{
    if (client->region)
        munmap(client->region, sizeof *client->region);
    if (client->connection >= 0)
        close(client->connection);
    client->region = NULL;
    client->connection = -1;
}

/* Returns errno where a server is there but shuts us out, else 0. */
static int try_connect(struct client *client)
{
    int denial = 0;
    for (int i = 0; i < FOLDERS && client->path[i] && client->connection < 0; i++) {
        client->connection = lyap_local_connect(client->path[i]);
        if (client->connection < 0 && (errno == EACCES || errno == ENAMETOOLONG))
            denial = errno;
    }
    return client->connection < 0 ? denial : 0;
}

/* The connection brings one admission; after that, or in its place, only its end. */
static void read_connection(struct client *client)
{
    struct lyap_admission admission = {0};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header = {.msg_iov = &(struct iovec){&admission, sizeof admission},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    ssize_t size = recvmsg(client->connection, &header, MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return;
    void *region = MAP_FAILED;
    if (size > 0 && CMSG_FIRSTHDR(&header)) {
        int memory;
        memcpy(&memory, CMSG_DATA((struct cmsghdr *)control), sizeof memory);
        if (admission.version == LYAP_REGION_VERSION && !client->region)
            region = mmap(NULL, sizeof *client->region, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_POPULATE, memory, 0);
        close(memory);
    }
    if (region == MAP_FAILED) {
        disconnect(client);
        return;
    }
    client->region = region;
    client->session = admission.session;
    lyap_mailboxes_open(&client->mailboxes, &client->region->to_client, &client->region->to_server);
}

/* Whether we are admitted. While messages keep coming this makes no system call. */
static bool ensure_admitted(struct client *client)
{
    if (client->region && client->region->session != client->session)
        disconnect(client);
    int64_t now = lyap_clock_now();
    bool due = now >= client->next_check_ns;
    if (client->connection >= 0 && (due || !client->region))
        read_connection(client);
    else if (due)
        try_connect(client);
    if (due)
        client->next_check_ns = now + RECONNECT_NS;
    return client->region;
}

static void await_admission(struct client *client, int64_t deadline_ns)
{
    int64_t left = deadline_ns - lyap_clock_now();
    if (left > 0)
        ppoll(&(struct pollfd){.fd = client->connection, .events = POLLIN}, 1,
              &(struct timespec){0, left}, NULL);
}

static void client_wait(struct lyap_channel *channel, int64_t deadline_ns)
{
    struct client *client = (struct client *)channel;
    bool admitted = ensure_admitted(client);
    int64_t until = lyap_earlier(deadline_ns, client->next_check_ns);
    if (admitted)
        lyap_mailboxes_wait(&client->mailboxes, until);
    else
        await_admission(client, until);
}

static bool client_receive(struct lyap_channel *channel, struct lyap_datagram *datagram)
{
    struct client *client = (struct client *)channel;
    /* Messages first: a server's last one is its safe command. */
    for (int i = 0; client->region && i < LYAP_MAILBOX_SLOTS; i++) {
        if (!lyap_mailboxes_receive(&client->mailboxes, datagram))
            break;
        if (datagram->sender.session == client->session) {
            client->next_check_ns = lyap_clock_now() + QUIET_NS;
            return true;
        }
    }
    ensure_admitted(client);
    return false;
}

static bool client_send(struct lyap_channel *channel, const void *bytes, size_t size,
                        const struct lyap_peer *to)
{
    (void)to;
    struct client *client = (struct client *)channel;
    return ensure_admitted(client) &&
           lyap_mailboxes_send(&client->mailboxes, bytes, size, client->session);
}

static void client_close(struct lyap_channel *channel)
{
    struct client *client = (struct client *)channel;
    disconnect(client);
    for (int i = 0; i < FOLDERS; i++)
        free(client->path[i]);
    free(client);
}

struct lyap_channel *lyap_shm_connect(const char *name, struct lyap_error *error)
{
    const char *file = lyap_shm_name(name, error);
    char *folder;
    if (!file)
        return NULL;
    struct client *client = lyap_alloc(1, sizeof *client);
    client->channel =
        (struct lyap_channel){client_wait, client_receive, client_send, NULL, client_close, 0};
    client->connection = -1;
    for (int i = 0; i < FOLDERS && (folder = lyap_client_folder(i)); i++) {
        client->path[i] = lyap_format("%s/%s" LYAP_SHM_SUFFIX, folder, file);
        free(folder);
    }
    int denial = try_connect(client);
    if (denial) {
        lyap_fail(error, "shared memory '%s': %s; it is for lyapd's user and group", name,
                  strerror(denial));
        client_close(&client->channel);
        return NULL;
    }
    if (client->connection >= 0)
        await_admission(client, lyap_clock_now() + FIRST_ANSWER_NS);
    return &client->channel;
}
