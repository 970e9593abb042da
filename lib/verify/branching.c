/*
 * Best-first branch and bound. The piece with the lowest floor goes first, so that floor is proved
 * at any time and low counterexamples turn up early. Jobs in a round share nothing, so runs repeat.
 */
#include "verify/prover.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "linalg/dense.h"

#include <stdlib.h>

#define AHEAD 1.5
#define MOST_PIECES ((size_t)1 << 22) /* in the queue: 1 GB */

struct piece_heap {
    struct lyap_piece *heap;
    size_t count;
};

struct prover_pool {
    const struct lyap_prover *prover;
    void **worker;
    struct lyap_proof_job *job;
    double least; /* the lowest level that counts as a proof */
};

static void push(struct piece_heap *queue, const struct lyap_piece *piece)
{
    queue->heap = lyap_grow(queue->heap, queue->count, sizeof *queue->heap);
    size_t at = queue->count++;
    for (; at > 0 && queue->heap[(at - 1) / 2].floor > piece->floor; at = (at - 1) / 2)
        queue->heap[at] = queue->heap[(at - 1) / 2];
    queue->heap[at] = *piece;
}

static struct lyap_piece pop(struct piece_heap *queue)
{
    struct lyap_piece *heap = queue->heap, lowest = heap[0], last = heap[--queue->count];
    size_t at = 0;
    for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
        if (child + 1 < queue->count && heap[child + 1].floor < heap[child].floor)
            child++;
        if (heap[child].floor >= last.floor)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return lowest;
}

static void run_job(void *shared, size_t index, size_t worker)
{
    struct prover_pool *pool = shared;
    pool->prover->work(pool->worker[worker], &pool->job[index]);
}

static void run_round(struct prover_pool *pool, size_t workers, struct piece_heap *queue,
                      struct lyap_finding *finding)
{
    size_t jobs = 0;
    /* Pieces far above the lowest may never be needed. */
    double highest = fmin(finding->sought, fmax(pool->least, AHEAD * queue->heap->floor));
    while (jobs < pool->prover->round && queue->count && queue->heap->floor <= highest) {
        struct lyap_proof_job *job = &pool->job[jobs++];
        job->piece[0] = pop(queue);
        job->count = 1;
        job->examined = 0;
        job->sought = finding->sought;
        job->least = pool->least;
        job->counterexample.V = finding->counterexample.V;
    }
    lyap_parallel(jobs, workers, run_job, pool);
    for (const struct lyap_proof_job *job = pool->job; job < pool->job + jobs; job++) {
        for (size_t k = 0; k < job->count; k++)
            push(queue, &job->piece[k]);
        finding->pieces += job->examined;
        finding->sought = fmin(finding->sought, job->sought);
        if (job->counterexample.V < finding->counterexample.V)
            finding->counterexample = job->counterexample;
    }
}

static void search_pieces(struct prover_pool *pool, const struct lyap_search *search, int64_t start,
                          struct lyap_finding *finding)
{
    double least = pool->least;
    struct piece_heap queue = {0};
    struct lyap_piece whole = {0};
    for (size_t j = 0; j < LYAP_BOX_DIMENSIONS; j++)
        whole.half[j] = 1;
    push(&queue, &whole);
    for (;;) {
        finding->sought = fmin(
            finding->sought, lyap_level_under(&finding->counterexample, pool->prover->gap, least));
        bool finished = !queue.count || queue.heap->floor > finding->sought;
        finding->level = finished ? finding->sought : fmax(lyap_round_down(queue.heap->floor), 0);
        finding->seconds = (double)(lyap_clock_now() - start) / LYAP_NS_PER_SECOND;
        if (finished || finding->counterexample.V <= least || finding->sought < least)
            break;
        finding->timed_out = finding->seconds > search->seconds ||
                             (search->pieces && finding->pieces >= search->pieces) ||
                             queue.count > MOST_PIECES;
        if (finding->timed_out)
            break;
        if (search->progress)
            search->progress(finding);
        run_round(pool, search->workers, &queue, finding);
    }
    free(queue.heap);
}

void lyap_branch_and_bound(const struct lyap_theorem *theorem, const struct lyap_search *given,
                           double least, int64_t start, struct lyap_finding *finding)
{
    struct lyap_search search = *given;
    struct prover_pool pool = {.prover = search.method == LYAP_METHOD_MATRIX ? &lyap_lmi_prover
                                                                             : &lyap_box_prover,
                               .least = least};
    lyap_dense_serial();
    if (!search.workers)
        search.workers = lyap_core_count();
    struct lyap_pool **memory = lyap_alloc(search.workers, sizeof(struct lyap_pool *));
    pool.worker = lyap_alloc(search.workers, sizeof *pool.worker);
    pool.job = lyap_alloc(pool.prover->round, sizeof *pool.job);
    finding->sought = fmin(finding->sought, fmax(finding->counterexample.V, least));
    for (size_t w = 0; w < search.workers; w++)
        pool.worker[w] = pool.prover->open(&memory[w], theorem, search.method, finding->sought);
    search_pieces(&pool, &search, start, finding);
    for (size_t w = 0; w < search.workers; w++)
        lyap_pool_free(memory[w]);
    free(memory);
    free(pool.worker);
    free(pool.job);
}
