/* Whole files: reading, replacing, hashing. Never for a real-time thread. */
#ifndef LYAP_BASE_FILE_H
#define LYAP_BASE_FILE_H

#include "base/error.h"

#include <stddef.h>
#include <stdio.h>

/* SHA-256 in hexadecimal, as sha256sum prints it. */
struct lyap_hash {
    char hex[65];
};

/*
 * A program reserves the files that it will write, before it reads any or starts a thread. From
 * then on they are refused as inputs, under any name, so it fails before it has done any work.
 */
void lyap_file_reserve(const char *path);
void lyap_file_reserve_stdout(void);
/* Refuses an input that is reserved, or that open() has just failed to open. */
int lyap_file_admit(int descriptor, const char *path, struct lyap_error *error);
/* The same, for an input that was read before the outputs were known. */
int lyap_file_admit_path(const char *path, struct lyap_error *error);
/* An input as a stream; NULL if it is refused. */
FILE *lyap_file_open(const char *path, struct lyap_error *error);

/* The bytes and a NUL after them, to free(); NULL if unreadable or over `limit` bytes. */
char *lyap_file_read(const char *path, size_t limit, size_t *size, struct lyap_error *error);
/* After a crash the path holds the old bytes or the new, never a part. */
int lyap_file_replace(const char *path, const void *bytes, size_t size, struct lyap_error *error);
/* `path` as written inside `file`, to free(). */
char *lyap_path_beside(const char *file, const char *path);
struct lyap_hash lyap_hash_bytes(const void *bytes, size_t size);

#endif
