#include "lyapd/daemon.h"

#include "base/clock.h"
#include "transport/instance.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASKING_NS (2 * LYAP_NS_PER_SECOND) /* for which a connection may stay silent */
#define LONGEST_REQUEST 4096

static void hang_up(struct daemon *daemon, struct caller *caller)
{
    ev_io_stop(daemon->loop, &caller->watcher);
    close(caller->watcher.fd);
    *caller = (struct caller){0};
}

bool control_is_abandoned(const struct caller *caller)
{
    return poll(&(struct pollfd){.fd = caller->watcher.fd}, 1, 0) > 0;
}

struct lyap_writer control_begin_answer(struct daemon *daemon)
{
    return lyap_write_begin(daemon->journal.line, daemon->journal.room);
}

void control_answer(struct daemon *daemon, struct caller *caller, struct lyap_writer *answer)
{
    send(caller->watcher.fd, answer->start, lyap_write_end(answer), MSG_NOSIGNAL);
    hang_up(daemon, caller);
}

void control_tell(struct daemon *daemon, struct caller *caller, const char *key, const char *text)
{
    struct lyap_writer answer = control_begin_answer(daemon);
    lyap_write_text(&answer, key, text);
    control_answer(daemon, caller, &answer);
}

static void on_request(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct daemon *daemon = ev_userdata(loop);
    struct caller *caller = watcher->data;
    char bytes[LONGEST_REQUEST];
    ssize_t size = recv(watcher->fd, bytes, sizeof bytes, 0);
    if (size <= 0) {
        if (!size || errno != EAGAIN)
            hang_up(daemon, caller);
        return;
    }
    ev_io_stop(loop, watcher);
    caller->has_asked = true;
    json_t *request = json_loadb(bytes, (size_t)size, JSON_REJECT_DUPLICATES, NULL);
    clerk_drain(daemon);
    commands_serve(daemon, caller, request);
    json_decref(request);
    shared_wake(&daemon->shared);
}

/* With every place taken, the longest silent caller gives way, so that a stop gets through. */
static struct caller *find_place(struct daemon *daemon)
{
    struct caller *oldest = NULL;
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        struct caller *caller = &daemon->control.caller[i];
        if (!caller->is_open)
            return caller;
        if (!caller->has_asked && (!oldest || caller->since_ns < oldest->since_ns))
            oldest = caller;
    }
    if (oldest)
        hang_up(daemon, oldest);
    return oldest;
}

static void on_call(struct ev_loop *loop, ev_io *door, int events)
{
    (void)events;
    int fd = accept4(door->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct caller *caller = find_place(ev_userdata(loop));
    if (!caller || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &caller->credentials,
                              &(socklen_t){sizeof caller->credentials})) {
        close(fd);
        return;
    }
    caller->is_open = true;
    caller->since_ns = lyap_clock_now();
    ev_io_init(&caller->watcher, on_request, fd, EV_READ);
    caller->watcher.data = caller;
    ev_io_start(loop, &caller->watcher);
}

/* Returns 0 or an errno. */
static int claim(struct daemon *daemon, const char *folder, bool name_is_taken,
                 struct lyap_error *error)
{
    const char *listen = daemon->fast.receiver.link.name + strlen("udp://");
    free(daemon->name);
    daemon->name = lyap_instance_name(daemon->loaded->setup.config, listen, name_is_taken, error);
    if (!daemon->name)
        return EINVAL;
    char *path = lyap_format("%s/%s%s", folder, daemon->name, LYAP_CONTROL_SUFFIX);
    int cause = lyap_listener_open(&daemon->control.listener, path, error) ? errno : 0;
    free(path);
    return cause;
}

int control_open(struct daemon *daemon, struct lyap_error *error)
{
    char *runtime = lyap_runtime_folder();
    int cause = lyap_folder_make(runtime, error) ? EINVAL : claim(daemon, runtime, false, error);
    if (cause == EWOULDBLOCK)
        cause = claim(daemon, runtime, true, error);
    free(runtime);
    if (cause)
        return -1;
    if (identity_open(&daemon->identity, &daemon->origin, daemon->loaded->setup.config,
                      daemon->fast.receiver.link.name + strlen("udp://"), error))
        return -1;
    char *state = lyap_state_folder();
    daemon->folder = lyap_format("%s/%s", state, daemon->name);
    free(state);
    ev_io_init(&daemon->control.door, on_call, daemon->control.listener.socket, EV_READ);
    ev_io_start(daemon->loop, &daemon->control.door);
    return 0;
}

void control_tend(struct daemon *daemon)
{
    int64_t now = lyap_clock_now();
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        struct caller *caller = &daemon->control.caller[i];
        if (caller->is_open && !caller->has_asked && now - caller->since_ns > ASKING_NS)
            hang_up(daemon, caller);
        else if (caller->awaited && caller->awaited <= daemon->shared.requests_done)
            commands_confirm(daemon, caller);
    }
}

void control_close(struct daemon *daemon)
{
    for (size_t i = 0; i < MAX_CALLERS; i++)
        if (daemon->control.caller[i].is_open)
            hang_up(daemon, &daemon->control.caller[i]);
    lyap_listener_close(&daemon->control.listener);
}
