#include "base/worker.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct queued_job {
    struct queued_job *next;
    lyap_job *job; /* NULL ends the thread */
    void *owner;
    size_t size;
    max_align_t bytes[];
};

struct lyap_worker {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t news;
    struct queued_job *first, **end;
    size_t waiting, room;
};

static struct queued_job *take(struct lyap_worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (!worker->first)
        pthread_cond_wait(&worker->news, &worker->lock);
    struct queued_job *item = worker->first;
    worker->first = item->next;
    if (!worker->first)
        worker->end = &worker->first;
    worker->waiting -= sizeof *item + item->size;
    pthread_mutex_unlock(&worker->lock);
    return item;
}

static void *work(void *worker)
{
    struct queued_job *item;
    while ((item = take(worker))->job) {
        item->job(item->owner, item->bytes, item->size);
        free(item);
    }
    free(item);
    return NULL;
}

struct lyap_worker *lyap_worker_start(const char *name, size_t stack_size, size_t room)
{
    struct lyap_worker *worker = lyap_alloc(1, sizeof *worker);
    worker->end = &worker->first;
    worker->room = room;
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->news, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    int cause = pthread_create(&worker->thread, &attributes, work, worker);
    if (cause) {
        fprintf(stderr, "cannot start a thread: %s\n", strerror(cause));
        abort();
    }
    pthread_attr_destroy(&attributes);
    pthread_setname_np(worker->thread, name);
    return worker;
}

void lyap_worker_add(struct lyap_worker *worker, lyap_job *job, void *owner, const void *bytes,
                     size_t size)
{
    struct queued_job *item = lyap_resize(NULL, 1, sizeof *item + size);
    *item = (struct queued_job){.job = job, .owner = owner, .size = size};
    if (size)
        memcpy(item->bytes, bytes, size);
    pthread_mutex_lock(&worker->lock);
    *worker->end = item;
    worker->end = &item->next;
    worker->waiting += sizeof *item + size;
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->news);
}

static size_t waiting(struct lyap_worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    size_t bytes = worker->waiting;
    pthread_mutex_unlock(&worker->lock);
    return bytes;
}

bool lyap_worker_is_full(struct lyap_worker *worker)
{
    return waiting(worker) > worker->room;
}

bool lyap_worker_finish(struct lyap_worker *worker, int seconds)
{
    lyap_worker_add(worker, NULL, NULL, NULL, 0);
    for (size_t before = SIZE_MAX, left; (left = waiting(worker)) < before; before = left) {
        struct timespec deadline;
        timespec_get(&deadline, TIME_UTC);
        deadline.tv_sec += seconds;
        if (!pthread_timedjoin_np(worker->thread, NULL, &deadline)) {
            free(worker);
            return true;
        }
    }
    return false;
}
