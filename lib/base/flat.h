/* Carving arrays out of a block that holds no pointers. With a NULL base it only adds up sizes. */
#ifndef LYAP_BASE_FLAT_H
#define LYAP_BASE_FLAT_H

#include "base/memory.h"

struct lyap_flat {
    double *base;
    size_t used; /* doubles */
};

static inline double *lyap_flat_doubles(struct lyap_flat *flat, size_t count)
{
    const size_t line = LYAP_CACHE_LINE / sizeof(double);
    size_t offset = flat->used;
    flat->used += (count + line - 1) / line * line;
    return flat->base ? flat->base + offset : NULL;
}

static inline void *lyap_flat_objects(struct lyap_flat *flat, size_t count, size_t size)
{
    return lyap_flat_doubles(flat, (count * size + sizeof(double) - 1) / sizeof(double));
}

#endif
