/* Copies of the files that a thread reads, so that the same reads can be answered again later. */
#ifndef LYAP_BASE_BUNDLE_H
#define LYAP_BASE_BUNDLE_H

#include <stdbool.h>
#include <stddef.h>

struct lyap_shelved {
    struct lyap_shelved *next;
    const char *path;
    size_t size;
    char bytes[]; /* and a NUL */
};

/* All zeros is empty. */
struct lyap_shelf {
    struct lyap_shelved *first;
    bool is_closed; /* a file that is not here does not exist */
};

/* From now on this thread's lyap_file_read() looks here first, and puts here what it reads. */
void lyap_shelf_use(struct lyap_shelf *shelf);
/* NULL for none. */
struct lyap_shelf *lyap_shelf_in_use(void);

const struct lyap_shelved *lyap_shelf_add(struct lyap_shelf *shelf, const char *path,
                                          const void *bytes, size_t size);
const struct lyap_shelved *lyap_shelf_find(const struct lyap_shelf *shelf, const char *path);
void lyap_shelf_clear(struct lyap_shelf *shelf);

#endif
