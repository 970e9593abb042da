#include "telemetry/log.h"

#include "base/memory.h"
#include "base/worker.h"
#include "telemetry/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define BATCH_SIZE (32 << 10)
#define QUEUE_SIZE (1 << 20) /* ten seconds of the reference's telemetry */
#define STACK_SIZE (128 << 10)
#define PATIENCE_SECONDS 2
#define SECONDS_A_DAY 86400

struct lyap_log {
    struct lyap_worker *worker;
    struct lyap_log_options options;
    _Atomic uint64_t lost;
    atomic_int write_error;
    size_t gathered;
    char batch[BATCH_SIZE];
    /* The worker's. */
    char *folder, *path;
    int file;
    time_t day;
    char *header;
    size_t header_size;
    bool needs_header;
};

static uint64_t count_lines(const char *bytes, size_t size)
{
    uint64_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] == '\n';
    return count;
}

static void close_file(struct lyap_log *log)
{
    if (!log->path || log->file < 0)
        return;
    close(log->file);
    log->file = -1;
}

/* A crash may have cut the last line short; ours must not join it. */
static void finish_line(const struct lyap_log *log)
{
    struct stat status;
    if (fstat(log->file, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return;
    int reading = open(log->path, O_RDONLY | O_CLOEXEC);
    char last;
    if (reading < 0)
        return;
    if (pread(reading, &last, 1, status.st_size - 1) == 1 && last != '\n')
        lyap_write_all(log->file, "\n", 1);
    close(reading);
}

static void turn_day(struct lyap_log *log)
{
    time_t now = time(NULL);
    if (!log->folder || (log->path && now / SECONDS_A_DAY == log->day))
        return;
    char date[sizeof "2000-01-01"] = "";
    strftime(date, sizeof date, "%F", gmtime_r(&now, &(struct tm){0}));
    close_file(log);
    free(log->path);
    log->path = lyap_format("%s/%s.jsonl", log->folder, date);
    log->day = now / SECONDS_A_DAY;
}

static bool open_file(struct lyap_log *log)
{
    turn_day(log);
    if (log->file >= 0)
        return true;
    /* Without O_NONBLOCK, opening a named pipe would wait for its reader. */
    log->file =
        open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, LYAP_FILE_MODE);
    if (log->file < 0)
        return false;
    finish_line(log);
    /* By count and not by date, so that a wall clock gone wrong cannot erase the past. */
    if (log->folder)
        lyap_folder_prune(log->folder, ".jsonl", (size_t)log->options.keep + 1, INFINITY);
    return true;
}

static void rotate_if_due(struct lyap_log *log, size_t coming)
{
    struct stat status;
    if (!log->options.max_bytes || !log->path || lstat(log->path, &status) ||
        !S_ISREG(status.st_mode) || (size_t)status.st_size <= log->header_size ||
        (double)status.st_size + (double)coming <= log->options.max_bytes)
        return;
    for (long age = log->options.keep; age > 0; age--) {
        char *from = lyap_format("%s.%ld", log->path, age - 1);
        char *to = lyap_format("%s.%ld", log->path, age);
        rename(age > 1 ? from : log->path, to);
        free(from);
        free(to);
    }
    close_file(log);
}

/* Returns the size of the whole lines that went out; if that is not all, errno says why. */
static size_t put_lines(struct lyap_log *log, const char *bytes, size_t size)
{
    struct stat status;
    if (fstat(log->file, &status))
        return 0;
    size_t done = 0;
    while (done < size) {
        /* A pipe takes up to PIPE_BUF bytes whole or not at all, even if we exit meanwhile. */
        size_t part = size - done;
        if (!S_ISREG(status.st_mode) && part > PIPE_BUF) {
            const char *end = memrchr(bytes + done, '\n', PIPE_BUF);
            part = end ? (size_t)(end + 1 - (bytes + done)) : PIPE_BUF;
        }
        size_t written = lyap_write_all(log->file, bytes + done, part);
        done += written;
        if (written < part)
            break;
    }
    int cause = errno;
    const char *end = memrchr(bytes, '\n', done);
    size_t whole = end ? (size_t)(end + 1 - bytes) : 0;
    if (whole < done && !ftruncate(log->file, status.st_size + (off_t)whole))
        lseek(log->file, 0, SEEK_END);
    errno = cause;
    return whole;
}

static bool put_header(struct lyap_log *log)
{
    struct stat status;
    if (!fstat(log->file, &status) && S_ISREG(status.st_mode) && !status.st_size)
        log->needs_header = true;
    if (log->header && log->needs_header)
        log->needs_header = put_lines(log, log->header, log->header_size) < log->header_size;
    return !log->header || !log->needs_header;
}

static void write_job(void *owner, const void *bytes, size_t size)
{
    struct lyap_log *log = owner;
    rotate_if_due(log, size);
    bool is_ready = open_file(log) && put_header(log);
    size_t done = is_ready && size ? put_lines(log, bytes, size) : 0;
    log->write_error = is_ready && done == size ? 0 : errno;
    log->lost += count_lines((const char *)bytes + done, size - done);
    if (log->write_error == EPIPE)
        log->needs_header = true; /* for the next reader */
}

static void header_job(void *owner, const void *bytes, size_t size)
{
    struct lyap_log *log = owner;
    log->header = memcpy(lyap_resize(log->header, size, 1), bytes, size);
    log->header_size = size;
    write_job(log, "", 0);
}

static void reopen_job(void *owner, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    close_file(owner);
    write_job(owner, "", 0);
}

static void release(struct lyap_log *log)
{
    close_file(log);
    free(log->folder);
    free(log->path);
    free(log->header);
    free(log);
}

struct lyap_log *lyap_log_open(const struct lyap_log_options *options, struct lyap_error *error)
{
    struct lyap_log *log = lyap_alloc(1, sizeof *log);
    log->options = *options;
    log->needs_header = true;
    log->file = options->path ? -1 : options->file;
    if (options->path)
        *(options->is_daily ? &log->folder : &log->path) = lyap_format("%s", options->path);
    if (!open_file(log) && errno != ENXIO) {
        lyap_fail(error, "%s: cannot write: %s", log->path, strerror(errno));
        release(log);
        return NULL;
    }
    log->worker = lyap_worker_start("lyap-log", STACK_SIZE, QUEUE_SIZE);
    return log;
}

static void hand_over(struct lyap_log *log, const char *bytes, size_t size, bool may_drop)
{
    if (size && may_drop && lyap_worker_is_full(log->worker))
        log->lost += count_lines(bytes, size);
    else if (size)
        lyap_worker_add(log->worker, write_job, log, bytes, size);
}

void lyap_log_flush(struct lyap_log *log)
{
    if (!log)
        return;
    hand_over(log, log->batch, log->gathered, !log->options.is_lossless);
    log->gathered = 0;
}

void lyap_log_close(struct lyap_log *log)
{
    if (!log)
        return;
    hand_over(log, log->batch, log->gathered, false);
    if (lyap_worker_finish(log->worker, PATIENCE_SECONDS))
        release(log);
}

void lyap_log_add(struct lyap_log *log, const char *line, size_t size)
{
    if (!log)
        return;
    if (log->gathered + size > sizeof log->batch)
        lyap_log_flush(log);
    if (size > sizeof log->batch) {
        hand_over(log, line, size, !log->options.is_lossless);
        return;
    }
    memcpy(log->batch + log->gathered, line, size);
    log->gathered += size;
}

void lyap_log_set_header(struct lyap_log *log, const char *line, size_t size)
{
    lyap_log_flush(log);
    if (log)
        lyap_worker_add(log->worker, header_job, log, line, size);
}

void lyap_log_reopen(struct lyap_log *log)
{
    lyap_log_flush(log);
    if (log)
        lyap_worker_add(log->worker, reopen_job, log, NULL, 0);
}

bool lyap_log_is_full(struct lyap_log *log)
{
    return lyap_worker_is_full(log->worker);
}

uint64_t lyap_log_lost(const struct lyap_log *log)
{
    return log->lost;
}

int lyap_log_write_error(const struct lyap_log *log)
{
    return log ? log->write_error : 0;
}
