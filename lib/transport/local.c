#include "transport/local.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SERVICE_RUNTIME "/run/lyapd"
#define SERVICE_STATE "/var/lib/lyapd"
#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define SOCKET_MODE 0660
#define BACKLOG 16
#define LONGEST_NAME 64

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

char *lyap_runtime_folder(void)
{
    if (setting("LYAP_RUNTIME_DIR"))
        return lyap_format("%s", setting("LYAP_RUNTIME_DIR"));
    if (!geteuid())
        return lyap_format(SERVICE_RUNTIME);
    if (setting("XDG_RUNTIME_DIR"))
        return lyap_format("%s/lyapd", setting("XDG_RUNTIME_DIR"));
    return lyap_format("/tmp/lyapd-%u", (unsigned)geteuid());
}

char *lyap_state_folder(void)
{
    if (setting("LYAP_STATE_DIR"))
        return lyap_format("%s", setting("LYAP_STATE_DIR"));
    if (!geteuid())
        return lyap_format(SERVICE_STATE);
    if (setting("XDG_STATE_HOME"))
        return lyap_format("%s/lyapd", setting("XDG_STATE_HOME"));
    if (setting("HOME") && !access(setting("HOME"), W_OK))
        return lyap_format("%s/.local/state/lyapd", setting("HOME"));
    return lyap_format("/var/tmp/lyapd-%u", (unsigned)geteuid());
}

char *lyap_client_folder(int rank)
{
    if (rank == 0)
        return lyap_runtime_folder();
    bool has_second = geteuid() && !setting("LYAP_RUNTIME_DIR");
    return rank == 1 && has_second ? lyap_format(SERVICE_RUNTIME) : NULL;
}

int lyap_folder_make(const char *path, struct lyap_error *error)
{
    char *parent = lyap_format("%s", path);
    for (char *slash = parent; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(parent, LYAP_FOLDER_MODE);
    }
    free(parent);
    struct stat status;
    if ((mkdir(path, LYAP_FOLDER_MODE) && errno != EEXIST) || stat(path, &status))
        return lyap_fail(error, "%s: cannot make this folder: %s", path, strerror(errno));
    if (status.st_mode & S_IWOTH || (geteuid() && status.st_uid && status.st_uid != geteuid()))
        return lyap_fail(error, "%s: other users could change this folder", path);
    return 0;
}

int lyap_name_check(const char *name, struct lyap_error *error)
{
    bool safe = name[0] && name[0] != '.' && strlen(name) <= LONGEST_NAME;
    for (const char *c = name; *c; c++)
        safe = safe && (isalnum((unsigned char)*c) || strchr("._-", *c));
    return safe ? 0
                : lyap_fail(error, "'%s' is not a name: use up to %d letters, digits and . _ -",
                            name, LONGEST_NAME);
}

static int open_socket(const char *path, bool serving)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    const struct sockaddr *any = (struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (fd < 0)
        return -1;
    /* Nobody can connect before listen(), by when the mode is right. */
    if (serving
            ? !bind(fd, any, sizeof address) && !chmod(path, SOCKET_MODE) && !listen(fd, BACKLOG)
            : !connect(fd, any, sizeof address))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int lyap_local_connect(const char *path)
{
    return open_socket(path, false);
}

pid_t lyap_local_process(int connection)
{
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

int lyap_listener_open(struct lyap_listener *listener, const char *name, const char *suffix,
                       struct lyap_error *error)
{
    char *folder = lyap_runtime_folder();
    char *path =
        lyap_folder_make(folder, error) ? NULL : lyap_format("%s/%s%s", folder, name, suffix);
    free(folder);
    if (!path)
        return EINVAL;
    char *lock_path = lyap_format("%s.lock", path);
    int lock = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR), fd = -1;
    if (lock >= 0 && !flock(lock, LOCK_EX | LOCK_NB)) {
        unlink(path); /* left by a crash */
        fd = open_socket(path, true);
    }
    int cause = errno;
    free(lock_path);
    if (fd >= 0) {
        *listener = (struct lyap_listener){fd, lock, path};
        return 0;
    }
    if (lock >= 0)
        close(lock);
    lyap_fail(error, "%s: %s", path,
              cause == EWOULDBLOCK ? "another lyapd is using this name" : strerror(cause));
    free(path);
    return cause;
}

void lyap_listener_close(struct lyap_listener *listener)
{
    if (!listener->path)
        return;
    unlink(listener->path);
    close(listener->socket);
    close(listener->lock);
    free(listener->path);
    listener->path = NULL;
}
