#include "base/bundle.h"

#include "base/memory.h"

#include <string.h>

static _Thread_local struct lyap_bundle *in_use;

void lyap_bundle_use(struct lyap_bundle *bundle)
{
    in_use = bundle;
}

struct lyap_bundle *lyap_bundle_in_use(void)
{
    return in_use;
}

const struct lyap_bundled_file *lyap_bundle_add(struct lyap_bundle *bundle, const char *path,
                                                const void *bytes, size_t size)
{
    size_t path_size = strlen(path) + 1;
    struct lyap_bundled_file *file =
        lyap_pool_alloc(&bundle->pool, 1, sizeof *file + size + 1 + path_size);
    file->next = bundle->first;
    file->path = memcpy(file->bytes + size + 1, path, path_size);
    file->size = size;
    memcpy(file->bytes, bytes, size);
    return bundle->first = file;
}

const struct lyap_bundled_file *lyap_bundle_find(const struct lyap_bundle *bundle, const char *path)
{
    const struct lyap_bundled_file *file = bundle->first;
    while (file && strcmp(file->path, path) != 0)
        file = file->next;
    return file;
}

void lyap_bundle_clear(struct lyap_bundle *bundle)
{
    lyap_pool_free(bundle->pool);
    *bundle = (struct lyap_bundle){.is_closed = bundle->is_closed};
}
