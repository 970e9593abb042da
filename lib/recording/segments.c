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

static char *path_of(const struct lyap_segments *reel, const struct lyap_segments_piece *piece)
{
    return lyap_format("%s/%012" PRIu64 "%s", reel->live, piece->number, LYAP_RECORDING_SUFFIX);
}

char *lyap_segments_name(const struct lyap_segments *reel, const char *label)
{
    struct lyap_utc utc = lyap_utc_now();
    for (char *colon; (colon = strchr(utc.text, ':'));)
        *colon = '-';
    return lyap_format("%s/%s-%s%s", reel->kept, utc.text, label, LYAP_RECORDING_SUFFIX);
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

static void end_file(struct lyap_segments *reel)
{
    if (reel->file >= 0)
        close(reel->file);
    reel->file = -1;
    reel->file_size = 0;
}

/* The new piece's file, or -1. */
static int add_piece(struct lyap_segments *reel, bool is_setup, int64_t t_ns)
{
    struct lyap_segments_piece piece = {
        .is_setup = is_setup, .number = reel->numbers++, .t_ns = t_ns};
    reel->piece = lyap_resize(reel->piece, reel->count + 1, sizeof piece);
    reel->piece[reel->count++] = piece;
    char *path = path_of(reel, &piece);
    int file = create(path);
    free(path);
    return file;
}

static void drop_piece(struct lyap_segments *reel, size_t index)
{
    char *path = path_of(reel, &reel->piece[index]);
    unlink(path);
    free(path);
    reel->count--;
    memmove(&reel->piece[index], &reel->piece[index + 1],
            (reel->count - index) * sizeof *reel->piece);
}

/* The first piece is always a setup, and stays for as long as the ticks after it. */
static void forget(struct lyap_segments *reel, int64_t now_ns)
{
    while (reel->count > 1) {
        if (reel->piece[1].is_setup) {
            drop_piece(reel, 0);
            continue;
        }
        double bytes = 0;
        size_t next = 0; /* the second piece of ticks */
        for (size_t i = 0; i < reel->count; i++) {
            bytes += (double)reel->piece[i].size;
            next = !next && i > 1 && !reel->piece[i].is_setup ? i : next;
        }
        bool is_needed = !next || reel->piece[next].t_ns > now_ns - reel->window_ns;
        if (!next || (is_needed && bytes <= reel->max_bytes))
            return;
        drop_piece(reel, 1);
    }
}

int lyap_segments_append(struct lyap_segments *reel, const void *chunks, size_t size)
{
    if (reel->file < 0)
        return 0;
    if (lyap_write_all(reel->file, chunks, size) == size) {
        reel->file_size += size;
        if (!reel->is_continuous)
            reel->piece[reel->count - 1].size = reel->file_size;
        return 0;
    }
    int cause = errno;
    if (ftruncate(reel->file, (off_t)reel->file_size))
        cause = errno;
    end_file(reel);
    return cause;
}

int lyap_segments_setup(struct lyap_segments *reel, const void *chunks, size_t size)
{
    if (!reel->is_continuous)
        end_file(reel);
    int file = add_piece(reel, true, 0);
    reel->has_setup = file >= 0 && lyap_write_all(file, chunks, size) == size;
    int cause = errno;
    if (file >= 0)
        close(file);
    if (!reel->has_setup) {
        drop_piece(reel, reel->count - 1);
        end_file(reel);
        return cause;
    }
    reel->piece[reel->count - 1].size = size;
    return lyap_segments_append(reel, chunks, size);
}

static int begin_continuous_file(struct lyap_segments *reel)
{
    end_file(reel);
    lyap_folder_prune(reel->kept, LYAP_RECORDING_SUFFIX, SIZE_MAX,
                      reel->max_bytes * (CONTINUOUS_FILES - 1) / CONTINUOUS_FILES);
    const struct lyap_segments_piece *setup = &reel->piece[reel->count - 1];
    char *path = lyap_segments_name(reel, "continuous"), *setup_path = path_of(reel, setup);
    reel->file = create(path);
    reel->file_size = setup->size;
    int cause = reel->file < 0 ? errno : copy_into(reel->file, setup_path);
    if (cause) {
        end_file(reel);
        unlink(path);
    }
    free(setup_path);
    free(path);
    return cause;
}

int lyap_segments_cut(struct lyap_segments *reel, int64_t t_ns)
{
    if (!reel->has_setup)
        return ENODATA;
    int cause = 0;
    if (!reel->is_continuous) {
        end_file(reel);
        reel->file = add_piece(reel, false, t_ns);
        cause = reel->file < 0 ? errno : 0;
        if (cause)
            drop_piece(reel, reel->count - 1);
    } else if (reel->file < 0 || (double)reel->file_size > reel->max_bytes / CONTINUOUS_FILES) {
        cause = begin_continuous_file(reel);
    }
    forget(reel, t_ns);
    return cause;
}

static int join(const struct lyap_folder *pieces, const char *path)
{
    char *draft = lyap_format("%s.part", path);
    int file = create(draft), cause = file < 0 ? errno : 0;
    for (size_t i = 0; !cause && i < pieces->count; i++)
        cause = copy_into(file, pieces->path[i]);
    if (!cause && (fsync(file) || rename(draft, path)))
        cause = errno;
    if (file >= 0)
        close(file);
    unlink(draft);
    free(draft);
    return cause;
}

static int keep_folder(const struct lyap_segments *reel, const char *folder, const char *path)
{
    struct lyap_folder pieces = lyap_folder_list(folder, LYAP_RECORDING_SUFFIX);
    int cause = pieces.count < 2 ? ENODATA : join(&pieces, path);
    lyap_folder_free(&pieces);
    lyap_folder_prune(reel->kept, LYAP_RECORDING_SUFFIX, SIZE_MAX, reel->max_bytes);
    return cause;
}

int lyap_segments_keep(const struct lyap_segments *reel, const char *path)
{
    return keep_folder(reel, reel->live, path);
}

static void remove_pieces(const char *folder)
{
    struct lyap_folder pieces = lyap_folder_list(folder, LYAP_RECORDING_SUFFIX);
    for (size_t i = 0; i < pieces.count; i++)
        unlink(pieces.path[i]);
    lyap_folder_free(&pieces);
}

void lyap_segments_clear(struct lyap_segments *reel)
{
    end_file(reel);
    remove_pieces(reel->live);
    reel->count = 0;
}

/* Into a folder within the live one, named after their recording. That copies nothing. */
static char *set_aside(const struct lyap_segments *reel, const char *recording)
{
    struct lyap_folder pieces = lyap_folder_list(reel->live, LYAP_RECORDING_SUFFIX);
    char *folder = lyap_format("%s%s%s", reel->live, strrchr(recording, '/'), WAITING_SUFFIX);
    int status = mkdir(folder, S_IRWXU | S_IRGRP | S_IXGRP);
    for (size_t i = 0; !status && i < pieces.count; i++) {
        char *moved = lyap_format("%s%s", folder, strrchr(pieces.path[i], '/'));
        status = rename(pieces.path[i], moved);
        free(moved);
    }
    lyap_folder_free(&pieces);
    return folder;
}

static int keep_waiting(const struct lyap_segments *reel, const char *folder, char **path)
{
    const char *name = strrchr(folder, '/');
    char *target =
        lyap_format("%s%.*s", reel->kept, (int)(strlen(name) - strlen(WAITING_SUFFIX)), name);
    int cause = keep_folder(reel, folder, target);
    free(*path);
    *path = lyap_format("%s", cause ? folder : target);
    if (!cause) {
        remove_pieces(folder);
        rmdir(folder);
    }
    free(target);
    return cause;
}

int lyap_segments_rescue(struct lyap_segments *reel, char **path)
{
    int outcome = ENODATA;
    *path = NULL;
    struct lyap_folder waiting = lyap_folder_list(reel->live, WAITING_SUFFIX);
    for (size_t i = 0; i < waiting.count; i++)
        outcome = keep_waiting(reel, waiting.path[i], path);
    lyap_folder_free(&waiting);
    char *recording = lyap_segments_name(reel, "crash");
    int cause = lyap_segments_keep(reel, recording);
    if (cause != ENODATA) {
        outcome = cause;
        free(*path);
        *path = cause ? set_aside(reel, recording) : lyap_format("%s", recording);
    }
    free(recording);
    lyap_segments_clear(reel);
    return outcome;
}

void lyap_segments_close(struct lyap_segments *reel)
{
    lyap_segments_clear(reel);
    rmdir(reel->live);
    free(reel->piece);
    free(reel->live);
    free(reel->kept);
}
