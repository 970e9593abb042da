#include "controller/designer.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PREFIX "lyapctl: "

/* Beside this program in a build tree, or in ../bin wherever the installation has been put. */
static char *find_lyapctl(void)
{
    char self[PATH_MAX] = "";
    const char *const places[] = {"lyapctl", "../bin/lyapctl"};
    bool is_known = readlink("/proc/self/exe", self, sizeof self - 1) > 0;
    for (size_t i = 0; is_known && i < LYAP_COUNT(places); i++) {
        char *path = lyap_path_beside(self, places[i]);
        if (!access(path, X_OK))
            return path;
        free(path);
    }
    return lyap_format(LYAP_BINDIR "/lyapctl");
}

static int spawn(pid_t *child, const char **argv, int output, int messages)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, messages, STDERR_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawn(child, argv[0], &files, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

static int run(const struct lyap_origin *origin, int output, int messages, struct lyap_error *error)
{
    char *program = find_lyapctl();
    const char *fixed[] = {program, "design", "-o", "-", "-c", origin->path};
    const char **argv = lyap_alloc(LYAP_COUNT(fixed) + 2 * origin->count + 1, sizeof *argv);
    const char **next = mempcpy(argv, fixed, sizeof fixed);
    for (size_t i = 0; i < origin->count; i++) {
        *next++ = "--set";
        *next++ = origin->overrides[i];
    }
    pid_t child;
    int status = 0, cause = spawn(&child, argv, output, messages);
    while (!cause && waitpid(child, &status, 0) < 0)
        cause = errno == EINTR ? 0 : errno;
    char said[sizeof error->text] = "";
    if (cause) {
        lyap_fail(error, "%s: cannot run it to design a model: %s", program, strerror(cause));
    } else if (status && pread(messages, said, sizeof said - 1, 0) > 0) {
        size_t skipped = strncmp(said, PREFIX, strlen(PREFIX)) ? 0 : strlen(PREFIX);
        lyap_fail(error, "%.*s", (int)strcspn(said + skipped, "\n"), said + skipped);
    } else if (status) {
        lyap_fail(error, "%s design ended with wait status %d", program, status);
    }
    free(argv);
    free(program);
    return cause || status ? -1 : 0;
}

static int shelve(int output, struct lyap_bundle *bundle, struct lyap_error *error)
{
    size_t size = (size_t)lseek(output, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, output, 0);
    if (bytes == MAP_FAILED)
        return lyap_fail(error, "cannot read the designed model: %s", strerror(errno));
    lyap_bundle_add(bundle, LYAP_DESIGNED_MODEL, bytes, size);
    return munmap(bytes, size);
}

int lyap_design_in_child(const struct lyap_origin *origin, struct lyap_bundle *bundle,
                         struct lyap_error *error)
{
    /* Files in memory, not pipes: neither side can be left waiting for the other. */
    int output = memfd_create("model", MFD_CLOEXEC), messages = memfd_create("errors", MFD_CLOEXEC);
    int status = output < 0 || messages < 0
                     ? lyap_fail(error, "cannot design a model: %s", strerror(errno))
                     : run(origin, output, messages, error) || shelve(output, bundle, error);
    if (output >= 0)
        close(output);
    if (messages >= 0)
        close(messages);
    return status ? -1 : 0;
}
