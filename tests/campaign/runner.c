#include "campaign/runner.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/parallel.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct case_queue {
    const struct runner *runner;
    case_player *play;
    char *items;
    size_t count, size;
    pthread_mutex_t lock; /* of the rest */
    char **text;          /* of each case that has ended */
    size_t printed, met;
};

bool runner_wants(const struct runner *runner, const char *name)
{
    return !regexec(&runner->only, name, 0, NULL, 0);
}

struct lyap_random runner_random(const struct runner *runner, const char *name)
{
    struct lyap_hash hash = lyap_hash_bytes(name, strlen(name));
    hash.hex[2 * sizeof(uint64_t)] = '\0';
    return lyap_random_seed(runner->seed, strtoull(hash.hex, NULL, 16));
}

static void play_case(void *shared, size_t index, size_t worker)
{
    struct case_queue *queue = shared;
    char *text;
    size_t size;
    (void)worker;
    FILE *out = open_memstream(&text, &size);
    bool met = queue->play(queue->runner, queue->items + index * queue->size, out);
    fclose(out);
    pthread_mutex_lock(&queue->lock);
    queue->met += met;
    queue->text[index] = text;
    for (; queue->printed < queue->count && queue->text[queue->printed]; queue->printed++) {
        fputs(queue->text[queue->printed], stdout);
        free(queue->text[queue->printed]);
    }
    fflush(stdout);
    pthread_mutex_unlock(&queue->lock);
}

bool runner_each(const struct runner *runner, void *items, size_t count, size_t size,
                 case_player *play)
{
    struct case_queue queue = {runner,
                               play,
                               items,
                               count,
                               size,
                               PTHREAD_MUTEX_INITIALIZER,
                               .text = lyap_alloc(count, sizeof *queue.text)};
    lyap_parallel(count, runner->jobs, play_case, &queue);
    free(queue.text);
    return count && queue.met == count;
}
