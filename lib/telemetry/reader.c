#include "telemetry/reader.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_LINE (1 << 20)
#define RECENT_BYTES (1 << 20)
#define FOLLOW_NS (LYAP_NS_PER_SECOND / 10)

struct lyap_reader {
    char *path;
    int file, line;
    bool follow, has_lines;
    off_t offset, recent;          /* of the next line; of the first that is not past */
    size_t first, end;             /* of the bytes that are read and not yet used */
    int damage_first, damage_last; /* the lines that are skipped and not yet reported; 0 for none */
    size_t damages;
    char bytes[LONGEST_LINE + 1]; /* and a NUL */
};

struct lyap_reader *lyap_reader_open(const char *path, bool follow, struct lyap_error *error)
{
    bool is_stdin = !strcmp(path, "-");
    int file = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    path = is_stdin ? "standard input" : path;
    if (lyap_file_admit(file, path, error)) {
        if (file >= 0)
            close(file);
        return NULL;
    }
    struct lyap_reader *reader = lyap_alloc(1, sizeof *reader);
    reader->path = lyap_format("%s", path);
    reader->file = file;
    reader->follow = follow && !is_stdin && !fstat(file, &status) && S_ISREG(status.st_mode);
    reader->recent = reader->follow ? status.st_size - RECENT_BYTES : 0;
    return reader;
}

void lyap_reader_close(struct lyap_reader *reader)
{
    close(reader->file);
    free(reader->path);
    free(reader);
}

static void note_damage(struct lyap_reader *reader, int line)
{
    if (!reader->damage_first)
        reader->damage_first = line;
    reader->damage_last = line;
}

static void report_damage(struct lyap_reader *reader)
{
    if (!reader->damage_first)
        return;
    struct lyap_error warning;
    struct lyap_place place = {reader->path, reader->damage_first, 0};
    if (reader->damage_last > reader->damage_first)
        lyap_fail_at(&warning, place, "skipping broken lines, up to line %d", reader->damage_last);
    else
        lyap_fail_at(&warning, place, "skipping a broken line");
    fprintf(stderr, "%s\n", warning.text);
    reader->damage_first = 0;
    reader->damages++;
}

size_t lyap_reader_damages(const struct lyap_reader *reader)
{
    return reader->damages;
}

/* At the end of the file: waits a moment, and moves on if the path has become another file. */
static void await_more(struct lyap_reader *reader)
{
    lyap_clock_sleep_until(lyap_clock_now() + FOLLOW_NS);
    struct stat named, opened;
    off_t at = lseek(reader->file, 0, SEEK_CUR);
    if (stat(reader->path, &named) || fstat(reader->file, &opened) || opened.st_size > at ||
        (named.st_ino == opened.st_ino && opened.st_size == at))
        return;
    int file = open(reader->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    close(reader->file);
    reader->file = file;
    reader->line = 0;
    reader->end = 0;
    reader->recent = 0;
}

/* 1 if there are more bytes, 0 at the end, or -1. */
static int fill(struct lyap_reader *reader, struct lyap_error *error)
{
    reader->end -= reader->first;
    memmove(reader->bytes, reader->bytes + reader->first, reader->end);
    reader->first = 0;
    if (reader->end == LONGEST_LINE) {
        reader->offset += LONGEST_LINE;
        reader->end = 0;
        note_damage(reader, reader->line + (reader->line < INT_MAX));
    }
    for (;; await_more(reader)) {
        fflush(stdout);
        ssize_t size = read(reader->file, reader->bytes + reader->end, LONGEST_LINE - reader->end);
        if (size < 0)
            return lyap_fail(error, "%s: %s", reader->path, strerror(errno));
        reader->end += (size_t)size;
        /* Nobody waits for a file that has shown nothing but what is no log. */
        if (size || !reader->follow || (reader->damage_first && !reader->has_lines))
            return size > 0;
    }
}

/* The next line, trimmed, with a NUL after it. */
static int next_text(struct lyap_reader *reader, struct lyap_span *text, struct lyap_error *error)
{
    const char *newline;
    int status = 1;
    while (!(newline = memchr(reader->bytes + reader->first, '\n', reader->end - reader->first)) &&
           (status = fill(reader, error)) > 0)
        ;
    if (status < 0 || reader->first == reader->end)
        return status;
    char *at = reader->bytes + reader->first;
    size_t size = newline ? (size_t)(newline + 1 - at) : reader->end - reader->first;
    reader->first += size;
    reader->offset += (off_t)size;
    reader->line += reader->line < INT_MAX;
    /* A power cut leaves zeros, and the next run may append a sound line straight after them. */
    char *zero = memrchr(at, '\0', size);
    if (zero) {
        note_damage(reader, reader->line);
        size -= (size_t)(zero + 1 - at);
        at = zero + 1;
    }
    if (size >= 3 && !memcmp(at, "\xef\xbb\xbf", 3))
        at += 3, size -= 3;
    while (size && isspace((unsigned char)at[size - 1]))
        size--;
    at[size] = '\0';
    *text = (struct lyap_span){at, size};
    return 1;
}

void lyap_reader_warn(const struct lyap_line *line)
{
    struct lyap_error warning;
    lyap_fail_at(&warning, line->place, "skipping a broken line");
    fprintf(stderr, "%s\n", warning.text);
}

int lyap_reader_next(struct lyap_reader *reader, struct lyap_line *line, struct lyap_error *error)
{
    int status;
    while ((status = next_text(reader, &line->text, error)) > 0) {
        if (!line->text.size)
            continue;
        line->place = (struct lyap_place){reader->path, reader->line, 0};
        line->is_past = reader->offset < reader->recent;
        if (lyap_is_json_object(line->text) &&
            (line->type = lyap_scan_find(line->text, "type")).size)
            break;
        note_damage(reader, reader->line);
    }
    if (!status && !reader->has_lines && (reader->line || reader->damage_first))
        return lyap_fail(error, "%s:1: not a lyapd log", reader->path);
    report_damage(reader);
    if (status <= 0)
        return status;
    reader->has_lines = true;
    if (lyap_span_is(line->type, "start") &&
        lyap_span_number(lyap_scan_find(line->text, "schema")) > LYAP_TELEMETRY_SCHEMA)
        return lyap_fail_at(error, line->place, "this log is from a later version of lyapd");
    return 1;
}

enum lyap_verdict lyap_span_verdict(struct lyap_span value)
{
    enum lyap_verdict verdict = 0;
    while (verdict < LYAP_VERDICTS && !lyap_span_is(value, lyap_verdict_name(verdict)))
        verdict++;
    return verdict;
}
