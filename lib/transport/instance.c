#include "transport/instance.h"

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

static char *channel_name(const struct lyap_config *config, const char *listen,
                          struct lyap_error *error)
{
    const char *shm = config->shm_name;
    if (shm)
        return lyap_format("shm-%s", shm + (shm[0] == '/'));
    union lyap_address address;
    if (lyap_address_parse(listen, true, &address, error))
        return NULL;
    char *name = lyap_format("udp-%s", lyap_address_text(&address).text), *to = name;
    for (const char *c = name; *c; c++)
        if (*c != '[' && *c != ']')
            *to++ = (char)(*c == ':' ? '-' : *c);
    *to = '\0';
    return name;
}

/* Frees the folder. */
static bool exists(char *folder, const char *name, const char *suffix)
{
    char *path = lyap_format("%s/%s%s", folder, name, suffix);
    bool found = !access(path, F_OK);
    free(path);
    free(folder);
    return found;
}

static bool has_run(const char *name)
{
    char *folder;
    for (int rank = 0; (folder = lyap_client_folder(rank)); rank++)
        if (exists(folder, name, LYAP_CONTROL_SUFFIX))
            return true;
    return exists(lyap_state_folder(), name, "");
}

char *lyap_instance_name(const struct lyap_config *config, const char *listen, bool name_is_taken,
                         struct lyap_error *error)
{
    if (config->name && lyap_name_check(config->name, error)) {
        lyap_fail_at(error, lyap_config_place(config, "name"), "%s", error->text);
        return NULL;
    }
    char *channel = channel_name(config, listen, error);
    if (!channel || !config->name)
        return channel;
    char *name = lyap_format("%s@%s", config->name, channel);
    if (!name_is_taken && !has_run(name))
        name[strlen(config->name)] = '\0';
    free(channel);
    return name;
}

static void add_running(json_t *names, const char *folder)
{
    char *pattern = lyap_format("%s/*%s", folder, LYAP_CONTROL_SUFFIX);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int fd = lyap_local_connect(found.gl_pathv[i]);
        if (fd < 0)
            continue;
        close(fd);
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
    if (!cause)
        return lyap_fail(error, "no lyapd named '%s' is running", name);
    return lyap_fail(error, "cannot reach lyapd '%s': %s%s", name, strerror(cause),
                     cause == EACCES ? "; only its own user and group may" : "");
}

static json_t *converse(int fd, const json_t *request, double timeout)
{
    char *bytes = lyap_alloc(1, LYAP_CONTROL_ROOM);
    size_t length = json_dumpb(request, bytes, LYAP_CONTROL_ROOM, JSON_COMPACT);
    ssize_t size = -1;
    if (length && length <= LYAP_CONTROL_ROOM && send(fd, bytes, length, MSG_NOSIGNAL) > 0 &&
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)(timeout * 1000)) > 0)
        size = recv(fd, bytes, LYAP_CONTROL_ROOM, 0);
    json_t *answer = size > 0 ? json_loadb(bytes, (size_t)size, 0, NULL) : NULL;
    free(bytes);
    return answer;
}

json_t *lyap_instance_ask(const char *name, json_t *request, double timeout,
                          struct lyap_error *error)
{
    int fd = reach(name, error);
    json_t *answer = fd < 0 ? NULL : converse(fd, request, timeout);
    json_decref(request);
    if (fd < 0)
        return NULL;
    close(fd);
    const char *refusal = json_string_value(json_object_get(answer, "error"));
    if (answer && !refusal)
        return answer;
    if (refusal)
        lyap_fail(error, "%s", refusal);
    else
        lyap_fail(error, "lyapd '%s' did not answer", name);
    json_decref(answer);
    return NULL;
}
