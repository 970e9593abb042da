/* A thread that does jobs in order, so that whoever hands them over never waits for a disk. */
#ifndef LYAP_BASE_WORKER_H
#define LYAP_BASE_WORKER_H

#include <stdbool.h>
#include <stddef.h>

/* `bytes` is the worker's copy of what was handed over, aligned as malloc aligns. */
typedef void lyap_job(void *owner, const void *bytes, size_t size);

struct lyap_worker;

/* `room` is how many bytes may wait before the worker counts as full. */
struct lyap_worker *lyap_worker_start(const char *name, size_t stack_size, size_t room);
/* Always accepted: a caller that can drop work asks lyap_worker_is_full() first. */
void lyap_worker_add(struct lyap_worker *worker, lyap_job *job, void *owner, const void *bytes,
                     size_t size);
bool lyap_worker_is_full(struct lyap_worker *worker);
/* Ends it after its last job. False if one is stuck for `seconds`: then its owners must stay. */
bool lyap_worker_finish(struct lyap_worker *worker, int seconds);

#endif
