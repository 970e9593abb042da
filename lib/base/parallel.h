/* Spreading independent offline jobs over the cores. */
#ifndef LYAP_BASE_PARALLEL_H
#define LYAP_BASE_PARALLEL_H

#include <stddef.h>

size_t lyap_core_count(void);

/*
 * Calls job(shared, index, worker) for each index below `count`, in no fixed order, on `workers`
 * threads (0 for one a core). `worker` is below that number, and selects scratch memory.
 */
void lyap_parallel(size_t count, size_t workers,
                   void (*job)(void *shared, size_t index, size_t worker), void *shared);

#endif
