#include "wire/arena.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

/* jansson recurses, and real-time stacks are small. */
#define MAX_CONTAINERS 32
#define CONTAINER_SIZE 256
/*
 * The densest text is "0,0,0": two bytes make a 24-byte value and, over all of an array's
 * doublings, four 8-byte slots. jansson does not survive every failed allocation, so none may fail.
 */
#define SIZE_PER_BYTE 32
#define ALIGNMENT 8

static _Thread_local struct lyap_arena *active;
static json_malloc_t outer_malloc;
static json_free_t outer_free;

static size_t size_for(size_t longest)
{
    return SIZE_PER_BYTE * longest + (size_t)MAX_CONTAINERS * CONTAINER_SIZE;
}

static void *arena_malloc(size_t size)
{
    struct lyap_arena *arena = active;
    if (!arena)
        return outer_malloc(size);
    void *memory = arena->bytes + arena->used;
    arena->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    assert(arena->used <= size_for(arena->longest));
    return memory;
}

static void arena_free(void *memory)
{
    if (!active)
        outer_free(memory);
}

static void hook_jansson(void)
{
    json_object_seed(0); /* or the first parse would open /dev/urandom */
    json_get_alloc_funcs(&outer_malloc, &outer_free);
    json_set_alloc_funcs(arena_malloc, arena_free);
}

size_t lyap_arena_size(size_t longest)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hook_jansson);
    return size_for(longest);
}

static size_t count_of(char wanted, const char *text, size_t size)
{
    size_t count = 0;
    for (const char *at = text; (at = memchr(at, wanted, (size_t)(text + size - at))); at++)
        count++;
    return count;
}

json_t *lyap_arena_parse(struct lyap_arena *arena, const char *text, size_t size)
{
    if (size > arena->longest ||
        count_of('[', text, size) + count_of('{', text, size) > MAX_CONTAINERS)
        return NULL;
    arena->used = 0;
    active = arena;
    json_t *value = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL);
    active = NULL;
    return value;
}
