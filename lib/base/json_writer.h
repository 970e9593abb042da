/* The JSON writer. It is real-time safe when it writes into the caller's memory. */
#ifndef LYAP_BASE_JSON_WRITER_H
#define LYAP_BASE_JSON_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct lyap_writer {
    char *start, *at, *end;
    bool overflowed, grows;
    bool wrote_null; /* in place of a number that is not finite */
};

/* Begins a line's object. */
struct lyap_writer lyap_write_begin(void *bytes, size_t room);
/* Ends the object and the line. Returns its size, or 0 if it did not fit. */
size_t lyap_write_end(struct lyap_writer *writer);

/* An empty writer whose memory grows, from `start`, to free(). Not for real-time threads. */
#define LYAP_GROWING_WRITER ((struct lyap_writer){.grows = true})
/* Prints what a growing writer holds as one line, and releases its memory. */
void lyap_write_print(struct lyap_writer *writer, FILE *out);

/* The key is NULL inside an array and at the top. `bracket` is one of {}[]. */
void lyap_write_open(struct lyap_writer *writer, const char *key, char bracket);
void lyap_write_close(struct lyap_writer *writer, char bracket);
/* What is not finite, and NULL, become null. */
void lyap_write_real(struct lyap_writer *writer, const char *key, double value);
void lyap_write_reals(struct lyap_writer *writer, const char *key, const double *values,
                      size_t count);
void lyap_write_text(struct lyap_writer *writer, const char *key, const char *text);
void lyap_write_whole(struct lyap_writer *writer, const char *key, uint64_t value);
void lyap_write_flag(struct lyap_writer *writer, const char *key, bool value);

#endif
