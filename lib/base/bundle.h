/* A file bundle: copies of the files that a thread reads, to answer the same reads later. */
#ifndef LYAP_BASE_BUNDLE_H
#define LYAP_BASE_BUNDLE_H

#include <stdbool.h>
#include <stddef.h>

struct lyap_bundled_file {
    struct lyap_bundled_file *next;
    const char *path;
    size_t size;
    char bytes[]; /* and a NUL */
};

/* All zeros is empty. */
struct lyap_bundle {
    struct lyap_bundled_file *first;
    bool is_closed; /* a file that is not here does not exist */
    struct lyap_pool *pool;
};

/* From now on this thread's lyap_file_read() looks here first, and puts here what it reads. */
void lyap_bundle_use(struct lyap_bundle *bundle);
/* NULL for none. */
struct lyap_bundle *lyap_bundle_in_use(void);

const struct lyap_bundled_file *lyap_bundle_add(struct lyap_bundle *bundle, const char *path,
                                                const void *bytes, size_t size);
const struct lyap_bundled_file *lyap_bundle_find(const struct lyap_bundle *bundle,
                                                 const char *path);
void lyap_bundle_clear(struct lyap_bundle *bundle);

#endif
