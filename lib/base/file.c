#include "base/file.h"

#include "base/bundle.h"
#include "base/memory.h"

#include <errno.h>
#include <sodium.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct reservation {
    struct reservation *next;
    dev_t device;
    ino_t inode;
    char name[];
};

static struct reservation *reservations;

/* Only a regular file has anything to lose. */
static void reserve(const struct stat *file, const char *name)
{
    if (!S_ISREG(file->st_mode))
        return;
    size_t size = strlen(name) + 1;
    struct reservation *added = lyap_alloc(1, sizeof *added + size);
    added->next = reservations;
    added->device = file->st_dev;
    added->inode = file->st_ino;
    memcpy(added->name, name, size);
    reservations = added;
}

void lyap_file_reserve(const char *path)
{
    struct stat file;
    if (!stat(path, &file))
        reserve(&file, path);
}

void lyap_file_reserve_stdout(void)
{
    struct stat file;
    if (!fstat(STDOUT_FILENO, &file))
        reserve(&file, "standard output");
}

static int admit(const struct stat *file, const char *path, struct lyap_error *error)
{
    for (const struct reservation *output = reservations; output; output = output->next)
        if (output->device == file->st_dev && output->inode == file->st_ino)
            return lyap_fail(error,
                             "%s: this input is also the output (%s), and would be lost; "
                             "name another output",
                             path, output->name);
    return 0;
}

int lyap_file_admit(int descriptor, const char *path, struct lyap_error *error)
{
    struct stat file;
    if (descriptor < 0 || fstat(descriptor, &file))
        return lyap_fail(error, "%s: %s", path, strerror(errno));
    return admit(&file, path, error);
}

int lyap_file_admit_path(const char *path, struct lyap_error *error)
{
    struct stat file;
    return stat(path, &file) ? 0 : admit(&file, path, error);
}

FILE *lyap_file_open(const char *path, struct lyap_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!lyap_file_admit(file ? fileno(file) : -1, path, error))
        return file;
    if (file)
        fclose(file);
    return NULL;
}

static char *read_disk(const char *path, size_t limit, size_t *size, struct lyap_error *error)
{
    FILE *file = lyap_file_open(path, error);
    if (!file)
        return NULL;
    char *bytes = NULL;
    size_t used = 0, room = 0;
    while (used == room && used <= limit) {
        room = 2 * room + BUFSIZ;
        bytes = lyap_resize(bytes, room + 1, 1);
        used += fread(bytes + used, 1, room - used, file);
    }
    int status = 0;
    if (ferror(file))
        status = lyap_fail(error, "%s: %s", path, strerror(errno));
    else if (used > limit)
        status = lyap_fail(error, "%s: larger than the limit of %zu bytes", path, limit);
    fclose(file);
    if (status) {
        free(bytes);
        return NULL;
    }
    bytes[used] = '\0';
    *size = used;
    return bytes;
}

char *lyap_file_read(const char *path, size_t limit, size_t *size, struct lyap_error *error)
{
    struct lyap_bundle *bundle = lyap_bundle_in_use();
    const struct lyap_bundled_file *copy = bundle ? lyap_bundle_find(bundle, path) : NULL;
    if (copy && copy->size <= limit) {
        *size = copy->size;
        return memcpy(lyap_resize(NULL, copy->size + 1, 1), copy->bytes, copy->size + 1);
    }
    if (bundle && bundle->is_closed) {
        lyap_fail(error, "%s: not among the stored files", path);
        return NULL;
    }
    char *bytes = read_disk(path, limit, size, error);
    if (bytes && bundle)
        lyap_bundle_add(bundle, path, bytes, *size);
    return bytes;
}

static int replace(const char *path, const void *bytes, size_t size, struct lyap_error *error)
{
    char *draft = lyap_format("%s.%ld.part", path, (long)getpid());
    FILE *file = fopen(draft, "wbe");
    bool whole =
        file && fwrite(bytes, 1, size, file) == size && !fflush(file) && !fsync(fileno(file));
    if (file && fclose(file))
        whole = false;
    int status = 0;
    if (!whole || rename(draft, path)) {
        status = lyap_fail(error, "%s: cannot write: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    return status;
}

/* A rename would put a plain file in the place of a link, or of a device such as /dev/null. */
int lyap_file_replace(const char *path, const void *bytes, size_t size, struct lyap_error *error)
{
    struct stat old;
    if (!stat(path, &old) && !S_ISREG(old.st_mode))
        return lyap_fail(error, "%s: cannot write: not a regular file", path);
    char *target = realpath(path, NULL);
    int status = replace(target ? target : path, bytes, size, error);
    free(target);
    return status;
}

char *lyap_path_beside(const char *file, const char *path)
{
    const char *slash = strrchr(file, '/');
    if (path[0] == '/' || !slash)
        return lyap_format("%s", path);
    return lyap_format("%.*s/%s", (int)(slash - file), file, path);
}

struct lyap_hash lyap_hash_bytes(const void *bytes, size_t size)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    struct lyap_hash hash;
    crypto_hash_sha256(digest, bytes, size);
    sodium_bin2hex(hash.hex, sizeof hash.hex, digest, sizeof digest);
    return hash;
}
