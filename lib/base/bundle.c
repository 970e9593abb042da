#include "base/bundle.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local struct lyap_shelf *in_use;

void lyap_shelf_use(struct lyap_shelf *shelf)
{
    in_use = shelf;
}

struct lyap_shelf *lyap_shelf_in_use(void)
{
    return in_use;
}

const struct lyap_shelved *lyap_shelf_add(struct lyap_shelf *shelf, const char *path,
                                          const void *bytes, size_t size)
{
    size_t path_size = strlen(path) + 1;
    struct lyap_shelved *file = lyap_alloc(1, sizeof *file + size + 1 + path_size);
    file->next = shelf->first;
    file->path = memcpy(file->bytes + size + 1, path, path_size);
    file->size = size;
    memcpy(file->bytes, bytes, size);
    return shelf->first = file;
}

const struct lyap_shelved *lyap_shelf_find(const struct lyap_shelf *shelf, const char *path)
{
    const struct lyap_shelved *file = shelf->first;
    while (file && strcmp(file->path, path) != 0)
        file = file->next;
    return file;
}

void lyap_shelf_clear(struct lyap_shelf *shelf)
{
    while (shelf->first) {
        struct lyap_shelved *next = shelf->first->next;
        free(shelf->first);
        shelf->first = next;
    }
}
