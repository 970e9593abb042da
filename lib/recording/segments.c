#include "recording/segments.h"

#include "base/memory.h"
#include "recording/recording.h"
#include "telemetry/disk.h"
#include "telemetry/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTINUOUS_FILES 8 /* share the space, so that the oldest eighth goes at a time */
#define COPY_STEP (1 << 30)
#define WAITING_SUFFIX ".waiting"

static char *path_of(const struct lyap_segment_store *store, const struct lyap_segment *segment)
{
    return lyap_format("%s/%012" PRIu64 "%s", store->live, segment->number, LYAP_RECORDING_SUFFIX);
}

char *lyap_segments_name(const struct lyap_segment_store *store, const char *label)
{
    struct lyap_utc utc = lyap_utc_now();
    for (char *colon; (colon = strchr(utc.text, ':'));)
        *colon = '-';
    return lyap_format("%s/%s-%s%s", store->kept, utc.text, label, LYAP_RECORDING_SUFFIX);
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, LYAP_FILE_MODE);
}

static int copy_into(int file, const char *path)
{
    int source = open(path, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return errno;
    ssize_t copied;
    while ((copied = sendfile(file, source, NULL, COPY_STEP)) > 0)
        ;
    int cause = copied ? errno : 0;
    close(source);
    return cause;
}

static void end_file(struct lyap_segment_store *store)
{
    if (store->file >= 0)
        close(store->file);
    store->file = -1;
    store->file_size = 0;
}

/* The new segment's file, or -1. */
static int add_segment(struct lyap_segment_store *store, bool is_setup, int64_t t_ns)
{
    struct lyap_segment segment = {.is_setup = is_setup, .number = store->numbers++, .t_ns = t_ns};
    store->segment = lyap_resize(store->segment, store->count + 1, sizeof segment);
    store->segment[store->count++] = segment;
    char *path = path_of(store, &segment);
    int file = create(path);
    free(path);
    return file;
}

static void drop_segment(struct lyap_segment_store *store, size_t index)
{
    char *path = path_of(store, &store->segment[index]);
    unlink(path);
    free(path);
    store->count--;
    memmove(&store->segment[index], &store->segment[index + 1],
            (store->count - index) * sizeof *store->segment);
}

/* The first segment is always a setup, and stays for as long as the ticks after it. */
static void drop_expired(struct lyap_segment_store *store, int64_t now_ns)
{
    while (store->count > 1) {
        if (store->segment[1].is_setup) {
            drop_segment(store, 0);
            continue;
        }
        double bytes = 0;
        size_t next = 0; /* the second segment of ticks */
        for (size_t i = 0; i < store->count; i++) {
            bytes += (double)store->segment[i].size;
            next = !next && i > 1 && !store->segment[i].is_setup ? i : next;
        }
        bool is_needed = !next || store->segment[next].t_ns > now_ns - store->window_ns;
        if (!next || (is_needed && bytes <= store->max_bytes))
            return;
        drop_segment(store, 1);
    }
}

int lyap_segments_append(struct lyap_segment_store *store, const void *chunks, size_t size)
{
    if (store->file < 0)
        return 0;
    if (lyap_write_all(store->file, chunks, size) == size) {
        store->file_size += size;
        if (!store->is_continuous)
            store->segment[store->count - 1].size = store->file_size;
        return 0;
    }
    int cause = errno;
    if (ftruncate(store->file, (off_t)store->file_size))
        cause = errno;
    end_file(store);
    return cause;
}

int lyap_segments_setup(struct lyap_segment_store *store, const void *chunks, size_t size)
{
    if (!store->is_continuous)
        end_file(store);
    int file = add_segment(store, true, 0);
    store->has_setup = file >= 0 && lyap_write_all(file, chunks, size) == size;
    int cause = errno;
    if (file >= 0)
        close(file);
    if (!store->has_setup) {
        drop_segment(store, store->count - 1);
        end_file(store);
        return cause;
    }
    store->segment[store->count - 1].size = size;
    return lyap_segments_append(store, chunks, size);
}

static int begin_continuous_file(struct lyap_segment_store *store)
{
    end_file(store);
    lyap_folder_prune(store->kept, LYAP_RECORDING_SUFFIX, SIZE_MAX,
                      store->max_bytes * (CONTINUOUS_FILES - 1) / CONTINUOUS_FILES);
    const struct lyap_segment *setup = &store->segment[store->count - 1];
    char *path = lyap_segments_name(store, "continuous"), *setup_path = path_of(store, setup);
    store->file = create(path);
    store->file_size = setup->size;
    int cause = store->file < 0 ? errno : copy_into(store->file, setup_path);
    if (cause) {
        end_file(store);
        unlink(path);
    }
    free(setup_path);
    free(path);
    return cause;
}

int lyap_segments_cut(struct lyap_segment_store *store, int64_t t_ns)
{
    if (!store->has_setup)
        return ENODATA;
    int cause = 0;
    if (!store->is_continuous) {
        end_file(store);
        store->file = add_segment(store, false, t_ns);
        cause = store->file < 0 ? errno : 0;
        if (cause)
            drop_segment(store, store->count - 1);
    } else if (store->file < 0 || (double)store->file_size > store->max_bytes / CONTINUOUS_FILES) {
        cause = begin_continuous_file(store);
    }
    drop_expired(store, t_ns);
    return cause;
}

static int join(const struct lyap_folder *segments, const char *path)
{
    char *draft = lyap_format("%s.part", path);
    int file = create(draft), cause = file < 0 ? errno : 0;
    for (size_t i = 0; !cause && i < segments->count; i++)
        cause = copy_into(file, segments->path[i]);
    if (!cause && (fsync(file) || rename(draft, path)))
        cause = errno;
    if (file >= 0)
        close(file);
    unlink(draft);
    free(draft);
    return cause;
}

static int keep_folder(const struct lyap_segment_store *store, const char *folder, const char *path)
{
    struct lyap_folder segments = lyap_folder_list(folder, LYAP_RECORDING_SUFFIX);
    int cause = segments.count < 2 ? ENODATA : join(&segments, path);
    lyap_folder_free(&segments);
    lyap_folder_prune(store->kept, LYAP_RECORDING_SUFFIX, SIZE_MAX, store->max_bytes);
    return cause;
}

int lyap_segments_keep(const struct lyap_segment_store *store, const char *path)
{
    return keep_folder(store, store->live, path);
}

static void remove_segments(const char *folder)
{
    struct lyap_folder segments = lyap_folder_list(folder, LYAP_RECORDING_SUFFIX);
    for (size_t i = 0; i < segments.count; i++)
        unlink(segments.path[i]);
    lyap_folder_free(&segments);
}

/* Into a folder within the live one, named after their recording. That copies nothing. */
static char *set_aside(const struct lyap_segment_store *store, const char *recording)
{
    struct lyap_folder segments = lyap_folder_list(store->live, LYAP_RECORDING_SUFFIX);
    char *folder = lyap_format("%s%s%s", store->live, strrchr(recording, '/'), WAITING_SUFFIX);
    int status = mkdir(folder, S_IRWXU | S_IRGRP | S_IXGRP);
    for (size_t i = 0; !status && i < segments.count; i++) {
        char *moved = lyap_format("%s%s", folder, strrchr(segments.path[i], '/'));
        status = rename(segments.path[i], moved);
        free(moved);
    }
    lyap_folder_free(&segments);
    return folder;
}

static int keep_waiting(const struct lyap_segment_store *store, const char *folder, char **path)
{
    const char *name = strrchr(folder, '/');
    char *target =
        lyap_format("%s%.*s", store->kept, (int)(strlen(name) - strlen(WAITING_SUFFIX)), name);
    int cause = keep_folder(store, folder, target);
    free(*path);
    *path = lyap_format("%s", cause ? folder : target);
    if (!cause) {
        remove_segments(folder);
        rmdir(folder);
    }
    free(target);
    return cause;
}

int lyap_segments_recover(struct lyap_segment_store *store, char **path)
{
    int outcome = ENODATA;
    *path = NULL;
    struct lyap_folder waiting = lyap_folder_list(store->live, WAITING_SUFFIX);
    for (size_t i = 0; i < waiting.count; i++)
        outcome = keep_waiting(store, waiting.path[i], path);
    lyap_folder_free(&waiting);
    char *recording = lyap_segments_name(store, "crash");
    int cause = lyap_segments_keep(store, recording);
    if (cause != ENODATA) {
        outcome = cause;
        free(*path);
        *path = cause ? set_aside(store, recording) : lyap_format("%s", recording);
    }
    free(recording);
    remove_segments(store->live);
    return outcome;
}

void lyap_segments_close(struct lyap_segment_store *store)
{
    end_file(store);
    remove_segments(store->live);
    rmdir(store->live);
    free(store->segment);
    free(store->live);
    free(store->kept);
}
