#include "telemetry/disk.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

size_t lyap_write_all(int file, const void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t written = write(file, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            break;
    }
    return done;
}

struct lyap_folder lyap_folder_list(const char *folder, const char *suffix)
{
    struct lyap_folder listing = {0};
    struct dirent **entry;
    int count = scandir(folder, &entry, NULL, alphasort);
    if (count < 0)
        return listing;
    listing.path = lyap_alloc((size_t)count, sizeof *listing.path);
    for (int i = 0; i < count; i++) {
        const char *name = entry[i]->d_name;
        size_t length = strlen(name);
        if (name[0] != '.' && length > strlen(suffix) &&
            !strcmp(name + length - strlen(suffix), suffix))
            listing.path[listing.count++] = lyap_format("%s/%s", folder, name);
        free(entry[i]);
    }
    free(entry);
    return listing;
}

void lyap_folder_free(struct lyap_folder *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->path[i]);
    free(listing->path);
    *listing = (struct lyap_folder){0};
}

void lyap_folder_prune(const char *folder, const char *suffix, size_t max_count, double max_bytes)
{
    struct lyap_folder listing = lyap_folder_list(folder, suffix);
    double bytes = 0;
    for (size_t newer = 0; newer < listing.count; newer++) {
        const char *path = listing.path[listing.count - 1 - newer];
        struct stat status;
        bytes += stat(path, &status) ? 0 : (double)status.st_size;
        if (newer && (newer >= max_count || bytes > max_bytes))
            unlink(path);
    }
    lyap_folder_free(&listing);
}
