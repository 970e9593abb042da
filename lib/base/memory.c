#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct lyap_pool {
    struct lyap_pool *next;
    void *adopted;
    _Alignas(LYAP_CACHE_LINE) char bytes[];
};

static _Noreturn void out_of_memory(void)
{
    fputs("out of memory\n", stderr);
    abort();
}

static size_t byte_count(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)-1 / 2)
        out_of_memory();
    return bytes ? bytes : 1;
}

void *lyap_alloc(size_t count, size_t size)
{
    size_t bytes = byte_count(count, size);
    void *memory;
    if (posix_memalign(&memory, LYAP_CACHE_LINE, bytes))
        out_of_memory();
    return memset(memory, 0, bytes);
}

double *lyap_doubles(size_t count)
{
    return lyap_alloc(count, sizeof(double));
}

void *lyap_resize(void *memory, size_t count, size_t size)
{
    void *resized = realloc(memory, byte_count(count, size));
    if (!resized)
        out_of_memory();
    return resized;
}

/* It doubles whenever its length reaches a power of two. */
void *lyap_grow(void *array, size_t length, size_t size)
{
    return length & (length - 1) ? array : lyap_resize(array, 2 * length + 1, size);
}

char *lyap_vformat(const char *format, va_list args)
{
    char *text;
    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *lyap_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = lyap_vformat(format, args);
    va_end(args);
    return text;
}

size_t lyap_reserve(size_t *total, size_t count)
{
    const size_t line = LYAP_CACHE_LINE / sizeof(double);
    size_t offset = *total;
    *total += (count + line - 1) / line * line;
    return offset;
}

void *lyap_pool_alloc(struct lyap_pool **pool, size_t count, size_t size)
{
    struct lyap_pool *block = lyap_alloc(1, sizeof *block + byte_count(count, size));
    block->next = *pool;
    *pool = block;
    return block->bytes;
}

double *lyap_pool_doubles(struct lyap_pool **pool, size_t count)
{
    return lyap_pool_alloc(pool, count, sizeof(double));
}

char *lyap_pool_text(struct lyap_pool **pool, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(lyap_pool_alloc(pool, size, 1), text, size);
}

void *lyap_pool_adopt(struct lyap_pool **pool, void *memory)
{
    lyap_pool_alloc(pool, 0, 0);
    return (*pool)->adopted = memory;
}

void lyap_pool_free(struct lyap_pool *pool)
{
    while (pool) {
        struct lyap_pool *next = pool->next;
        free(pool->adopted);
        free(pool);
        pool = next;
    }
}
