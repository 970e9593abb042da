#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

struct parallel_loop {
    void (*job)(void *shared, size_t index, size_t worker);
    void *shared;
    size_t count;
    atomic_size_t next_index, next_worker;
};

size_t lyap_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (size_t)CPU_COUNT(&cores);
}

static void *drain(void *argument)
{
    struct parallel_loop *queue = argument;
    size_t worker = queue->next_worker++;
    for (size_t index = queue->next_index++; index < queue->count; index = queue->next_index++)
        queue->job(queue->shared, index, worker);
    return NULL;
}

void lyap_parallel(size_t count, size_t workers,
                   void (*job)(void *shared, size_t index, size_t worker), void *shared)
{
    struct parallel_loop queue = {.job = job, .shared = shared, .count = count};
    if (!workers)
        workers = lyap_core_count();
    pthread_t *threads = lyap_alloc(workers, sizeof *threads);
    size_t started = 0;
    while (started + 1 < workers && started + 1 < count &&
           !pthread_create(&threads[started], NULL, drain, &queue))
        started++;
    drain(&queue);
    while (started)
        pthread_join(threads[--started], NULL);
    free(threads);
}
