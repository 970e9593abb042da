/* An arena allocator for jansson, so that threads which may not allocate can parse JSON. */
#ifndef LYAP_WIRE_ARENA_H
#define LYAP_WIRE_ARENA_H

#include <jansson.h>
#include <stddef.h>

struct lyap_arena {
    char *bytes; /* lyap_arena_size() of them */
    size_t longest, used;
};

/* What the worst text of `longest` bytes needs. Call at set-up: it also hooks into jansson. */
size_t lyap_arena_size(size_t longest);

/*
 * NULL for bad JSON, duplicate keys, a text that is too long, or more than 32 arrays and objects.
 * The value lasts until the arena's next parse, and must not be changed or released.
 */
json_t *lyap_arena_parse(struct lyap_arena *arena, const char *text, size_t size);

#endif
