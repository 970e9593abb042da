#include "transport/instance.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "transport/address.h"
#include "transport/local.h"

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A daemon that keeps a caller waiting is asked this often whether it is alive. */
#define PING_INTERVAL_MS 1000
#define PING_PATIENCE_MS 3000

char *lyap_instance_file(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? real : lyap_format("%s", path);
}

char *lyap_instance_channel(const struct lyap_config *config, const char *listen,
                            struct lyap_error *error)
{
    const char *shm = config->shm_name;
    if (shm)
        return lyap_format("shm-%s", shm + (shm[0] == '/'));
    union lyap_sockaddr address;
    if (lyap_address_parse(listen, true, &address, error))
        return NULL;
    char *name = lyap_format("udp-%s", lyap_address_text(&address).text), *to = name;
    for (const char *c = name; *c; c++)
        if (*c != '[' && *c != ']')
            *to++ = (char)(*c == ':' ? '-' : *c);
    *to = '\0';
    return name;
}

/* Applies the test to a path in the folder, which it frees. */
static bool test_path(bool (*test)(const char *), char *folder, const char *name,
                      const char *suffix)
{
    char *path = lyap_format("%s/%s%s", folder, name, suffix);
    bool passes = test(path);
    free(path);
    free(folder);
    return passes;
}

static bool exists(const char *path)
{
    return !access(path, F_OK);
}

static bool has_run(const char *name)
{
    char *folder;
    for (int rank = 0; (folder = lyap_client_folder(rank)); rank++)
        if (test_path(exists, folder, name, LYAP_CONTROL_SUFFIX))
            return true;
    return test_path(exists, lyap_state_folder(), name, "");
}

char *lyap_instance_name(const struct lyap_config *config, const char *listen, bool name_is_taken,
                         struct lyap_error *error)
{
    if (config->name && lyap_name_check(config->name, error)) {
        lyap_fail_at(error, lyap_config_place(config, "name"), "%s", error->text);
        return NULL;
    }
    char *channel = lyap_instance_channel(config, listen, error);
    if (!channel || !config->name)
        return channel;
    char *name = lyap_format("%s@%s", config->name, channel);
    if (!name_is_taken && !has_run(name))
        name[strlen(config->name)] = '\0';
    free(channel);
    return name;
}

/* A frozen daemon's queue of callers fills, and then refuses with EAGAIN. */
static bool is_served(const char *path)
{
    int fd = lyap_local_connect(path);
    if (fd < 0)
        return errno == EAGAIN;
    close(fd);
    return true;
}

bool lyap_instance_is_running(const char *name)
{
    return test_path(is_served, lyap_runtime_folder(), name, LYAP_CONTROL_SUFFIX);
}

static void add_running(json_t *names, const char *folder)
{
    char *pattern = lyap_format("%s/*%s", folder, LYAP_CONTROL_SUFFIX);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!is_served(found.gl_pathv[i]))
            continue;
        const char *file = strrchr(found.gl_pathv[i], '/') + 1;
        json_array_append_new(names,
                              json_stringn(file, strlen(file) - strlen(LYAP_CONTROL_SUFFIX)));
    }
    globfree(&found);
    free(pattern);
}

json_t *lyap_instance_list(void)
{
    json_t *names = json_array();
    char *folder;
    for (int rank = 0; (folder = lyap_client_folder(rank)); rank++) {
        add_running(names, folder);
        free(folder);
    }
    return names;
}

static int fail_frozen(const char *name, pid_t process, struct lyap_error *error)
{
    char number[32] = "PID";
    if (process)
        snprintf(number, sizeof number, "%ld", (long)process);
    return lyap_fail(error,
                     "lyapd '%s' does not answer, and seems frozen. Stop the machine by its own "
                     "emergency stop, then run 'kill -9 %s'; the next start is latched",
                     name, number);
}

static int reach(const char *name, struct lyap_error *error)
{
    int fd = -1, cause = 0;
    char *folder;
    for (int rank = 0; fd < 0 && (folder = lyap_client_folder(rank)); rank++) {
        char *path = lyap_format("%s/%s%s", folder, name, LYAP_CONTROL_SUFFIX);
        fd = lyap_local_connect(path);
        if (fd < 0 && errno != ENOENT && errno != ECONNREFUSED)
            cause = errno;
        free(path);
        free(folder);
    }
    if (fd >= 0)
        return fd;
    if (cause == EAGAIN)
        return fail_frozen(name, 0, error);
    if (!cause)
        return lyap_fail(error, "no lyapd named '%s' is running", name);
    return lyap_fail(error, "cannot reach lyapd '%s': %s%s", name, strerror(cause),
                     cause == EACCES ? "; only its own user and group may" : "");
}

static bool send_request(int fd, const struct lyap_request *request)
{
    struct lyap_writer writer = LYAP_GROWING_WRITER;
    lyap_write_open(&writer, NULL, '{');
    lyap_write_text(&writer, "command", request->command);
    lyap_write_open(&writer, "operands", '[');
    for (size_t i = 0; i < request->operand_count; i++)
        lyap_write_text(&writer, NULL, request->operands[i]);
    lyap_write_close(&writer, ']');
    if (request->over != 0)
        lyap_write_real(&writer, "over", request->over);
    if (request->rate != 0)
        lyap_write_real(&writer, "rate", request->rate);
    if (request->has_addressee) {
        lyap_write_open(&writer, "meant", '{');
        lyap_write_text(&writer, "channel", request->channel);
        lyap_write_text(&writer, "file", request->file.hex);
        lyap_write_text(&writer, "plant", request->plant.hex);
        lyap_write_close(&writer, '}');
    }
    size_t size = lyap_write_end(&writer);
    bool is_sent = send(fd, writer.start, size, MSG_NOSIGNAL) > 0;
    free(writer.start);
    return is_sent;
}

static bool is_readable(int fd, int milliseconds)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds) > 0;
}

static json_t *read_answer(int fd)
{
    char *bytes = lyap_alloc(1, LYAP_CONTROL_ROOM);
    ssize_t size = recv(fd, bytes, LYAP_CONTROL_ROOM, 0);
    json_t *answer = size > 0 ? json_loadb(bytes, (size_t)size, 0, NULL) : NULL;
    free(bytes);
    return answer;
}

/* Whether both its main thread and its control loop still run. */
static bool is_alive(const char *name)
{
    int fd = reach(name, &(struct lyap_error){""});
    if (fd < 0)
        return false;
    const struct lyap_request ping = {.command = "ping"};
    bool is_heard = !send_request(fd, &ping) || is_readable(fd, PING_PATIENCE_MS);
    json_t *answer = read_answer(fd);
    bool is_stalled = json_is_true(json_object_get(answer, "stalled"));
    json_decref(answer);
    close(fd);
    return is_heard && !is_stalled;
}

static json_t *converse(int fd, const char *name, const struct lyap_request *request,
                        double timeout, struct lyap_error *error)
{
    int64_t deadline = lyap_clock_now() + (int64_t)(timeout * LYAP_NS_PER_SECOND);
    bool is_sent = send_request(fd, request);
    while (is_sent && !is_readable(fd, PING_INTERVAL_MS) && lyap_clock_now() < deadline)
        if (!is_alive(name) && !is_readable(fd, 0)) {
            fail_frozen(name, lyap_local_process(fd), error);
            return NULL;
        }
    json_t *answer = read_answer(fd);
    if (!answer)
        lyap_fail(error, "lyapd '%s' did not answer", name);
    return answer;
}

json_t *lyap_instance_ask(const char *name, const struct lyap_request *request, double timeout,
                          struct lyap_error *error)
{
    int fd = reach(name, error);
    json_t *answer = fd < 0 ? NULL : converse(fd, name, request, timeout, error);
    if (fd >= 0)
        close(fd);
    const char *refusal = lyap_json_text(answer, "error");
    if (!refusal)
        return answer;
    lyap_fail(error, "%s", refusal);
    json_decref(answer);
    return NULL;
}
