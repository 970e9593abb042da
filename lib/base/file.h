/* Whole files: reading, replacing, hashing. Never for a real-time thread. */
#ifndef LYAP_BASE_FILE_H
#define LYAP_BASE_FILE_H

#include "base/error.h"

#include <stddef.h>

/* SHA-256 in hexadecimal, as sha256sum prints it. */
struct lyap_hash {
    char hex[65];
};

/* The bytes and a NUL after them, to free(); NULL if unreadable or over `limit` bytes. */
char *lyap_file_read(const char *path, size_t limit, size_t *size, struct lyap_error *error);
/* After a crash the path holds the old bytes or the new, never a part. */
int lyap_file_replace(const char *path, const void *bytes, size_t size, struct lyap_error *error);
/* `path` as written inside `file`, to free(). */
char *lyap_path_beside(const char *file, const char *path);
struct lyap_hash lyap_hash_bytes(const void *bytes, size_t size);

#endif
