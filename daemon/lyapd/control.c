#include "lyapd/control.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_CALLERS 32
#define ASKING_NS (2 * LYAP_NS_PER_SECOND) /* for which a connection may stay silent */
#define LONGEST_REQUEST 4096

struct caller {
    ev_io watcher;           /* first, so that its callback finds the caller */
    struct control *control; /* NULL while this place is free */
    bool has_asked;
    int64_t since_ns;
    struct ucred credentials;
    uint64_t awaited; /* the count of requests after which it is answered, or 0 */
    enum lyap_command command;
};

struct control {
    ev_io listener; /* likewise first */
    struct shared *shared;
    control_handler *handler;
    void *owner;
    struct caller caller[MAX_CALLERS];
};

static void hang_up(struct caller *caller)
{
    ev_io_stop(caller->control->shared->loop, &caller->watcher);
    close(caller->watcher.fd);
    *caller = (struct caller){0};
}

const struct ucred *control_credentials(const struct caller *caller)
{
    return &caller->credentials;
}

bool control_is_abandoned(const struct caller *caller)
{
    return poll(&(struct pollfd){.fd = caller->watcher.fd}, 1, 0) > 0;
}

struct lyap_writer control_begin_answer(void)
{
    struct lyap_writer answer = LYAP_GROWING_WRITER;
    lyap_write_open(&answer, NULL, '{');
    return answer;
}

void control_answer(struct caller *caller, struct lyap_writer *answer)
{
    size_t size = lyap_write_end(answer);
    send(caller->watcher.fd, answer->start, size, MSG_NOSIGNAL);
    free(answer->start);
    hang_up(caller);
}

void control_tell(struct caller *caller, const char *key, const char *text)
{
    struct lyap_writer answer = control_begin_answer();
    lyap_write_text(&answer, key, text);
    control_answer(caller, &answer);
}

static void on_request(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct caller *caller = (struct caller *)watcher;
    struct control *control = caller->control;
    char bytes[LONGEST_REQUEST];
    ssize_t size = recv(watcher->fd, bytes, sizeof bytes, 0);
    if (size <= 0) {
        if (!size || errno != EAGAIN)
            hang_up(caller);
        return;
    }
    ev_io_stop(loop, watcher);
    caller->has_asked = true;
    json_t *request = json_loadb(bytes, (size_t)size, JSON_REJECT_DUPLICATES, NULL);
    control->handler(control->owner, caller, request);
    json_decref(request);
    shared_wake(control->shared);
}

/* With every place taken, the longest silent caller gives way, so that a stop gets through. */
static struct caller *find_place(struct control *control)
{
    struct caller *oldest = NULL;
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        struct caller *caller = &control->caller[i];
        if (!caller->control)
            return caller;
        if (!caller->has_asked && (!oldest || caller->since_ns < oldest->since_ns))
            oldest = caller;
    }
    if (oldest)
        hang_up(oldest);
    return oldest;
}

static void on_call(struct ev_loop *loop, ev_io *listener, int events)
{
    (void)events;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct control *control = (struct control *)listener;
    struct caller *caller = find_place(control);
    if (!caller || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &caller->credentials,
                              &(socklen_t){sizeof caller->credentials})) {
        close(fd);
        return;
    }
    caller->control = control;
    caller->since_ns = lyap_clock_now();
    ev_io_init(&caller->watcher, on_request, fd, EV_READ);
    ev_io_start(loop, &caller->watcher);
}

struct control *control_new(struct shared *shared, int socket, control_handler *handler,
                            void *owner)
{
    struct control *control = lyap_alloc(1, sizeof *control);
    *control = (struct control){.shared = shared, .handler = handler, .owner = owner};
    ev_io_init(&control->listener, on_call, socket, EV_READ);
    ev_io_start(shared->loop, &control->listener);
    return control;
}

void control_await(struct caller *caller, enum lyap_command command)
{
    caller->command = command;
    caller->awaited = caller->control->shared->requests_given;
    if (caller->control->shared->mode == LYAP_CLOCK_LOCKSTEP)
        control_tell(caller, "message", "it takes effect with the next frame");
}

static void confirm(struct caller *caller, enum lyap_reason latch)
{
    struct lyap_error text;
    if (caller->command == LYAP_COMMAND_RESUME && latch) {
        lyap_fail(&text, "stopped again at once: %s", lyap_reason_name(latch));
        control_tell(caller, "error", text.text);
        return;
    }
    bool is_later = caller->control->shared->has_long_ticks;
    control_tell(caller, "message",
                 caller->command == LYAP_COMMAND_STOP ? "stopped until 'lyapctl resume'"
                 : caller->command == LYAP_COMMAND_RESUME
                     ? (is_later ? "resumed, from the next frame" : "resumed")
                     : (is_later ? "set, from the next tick" : "set"));
}

void control_poll(struct control *control)
{
    int64_t now = lyap_clock_now();
    for (struct caller *caller = control->caller; caller < control->caller + MAX_CALLERS; caller++)
        if (caller->control && !caller->has_asked && now - caller->since_ns > ASKING_NS)
            hang_up(caller);
        else if (caller->control && caller->awaited &&
                 caller->awaited <= control->shared->requests_done)
            confirm(caller, control->shared->latch);
}

void control_free(struct control *control)
{
    for (size_t i = 0; control && i < MAX_CALLERS; i++)
        if (control->caller[i].control)
            hang_up(&control->caller[i]);
    free(control);
}
