/* Allocation at set-up. Sizes are limited where input is read, so running out is fatal. */
#ifndef LYAP_BASE_MEMORY_H
#define LYAP_BASE_MEMORY_H

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>

#define LYAP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LYAP_CACHE_LINE 64

/* Zeroed and aligned to a cache line. Release with free(). */
void *lyap_alloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
double *lyap_doubles(size_t count) __attribute__((returns_nonnull, malloc));
/* Like realloc: neither zeroed nor aligned. */
void *lyap_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Makes room for one more in an array of `length`, which has grown by this alone. */
void *lyap_grow(void *array, size_t length, size_t size) __attribute__((returns_nonnull));
#define LYAP_APPEND(array, length, ...)                                                            \
    ((array) = lyap_grow(array, length, sizeof *(array)), (array)[(length)++] = (__VA_ARGS__))
char *lyap_format(const char *format, ...) LYAP_PRINTF(1, 2) __attribute__((returns_nonnull));
char *lyap_vformat(const char *format, va_list args) LYAP_PRINTF(1, 0)
    __attribute__((returns_nonnull));

/* Lays out a flat block of doubles: returns the offset of `count` more, on a cache line. */
size_t lyap_reserve(size_t *total, size_t count);

/* Memory that is released all at once, with all that was made in it. NULL is an empty pool. */
struct lyap_pool;
void *lyap_pool_alloc(struct lyap_pool **pool, size_t count, size_t size)
    __attribute__((returns_nonnull));
double *lyap_pool_doubles(struct lyap_pool **pool, size_t count) __attribute__((returns_nonnull));
char *lyap_pool_text(struct lyap_pool **pool, const char *text) __attribute__((returns_nonnull));
/* Returns `memory`, which the pool will free(). */
void *lyap_pool_adopt(struct lyap_pool **pool, void *memory);
void lyap_pool_free(struct lyap_pool *pool);

#endif
