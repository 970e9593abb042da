/*
 * Best-first branch and bound. The piece with the lowest floor goes first, so that floor is proved
 * at any time and low counterexamples turn up early. Jobs in a round share nothing, so runs repeat.
 */
#include "verify/prover.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "linalg/dense.h"
#include "verify/equilibrium_enclosure.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_RAYS 512
#define MOST_PIECES ((size_t)1 << 23) /* in the queue: 1.7 GB */
/* Branch and bound loses nothing, so it is the default for this many states and contexts. */
#define FEW_DIMENSIONS 6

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

int lyap_theorem_init(struct lyap_theorem *theorem, const struct lyap_controller *controller,
                      struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    *theorem = (struct lyap_theorem){plant, controller->model, controller->config->alpha,
                                     .tolerance = controller->tolerance};
    memcpy(theorem->setpoint, controller->setpoint, sizeof theorem->setpoint);
    if (controller->config->decay == LYAP_DECAY_NEVER)
        return lyap_fail_at(error, lyap_config_place(controller->config, "certificate.decay"),
                            "a proof is of V's decay, and certificate.decay is never; lyapctl "
                            "check tries the constraints");
    for (size_t j = 0; j < plant->contexts; j++) {
        const struct lyap_variable *context = LYAP_CONTEXT(plant, plant->variable) + j;
        theorem->context[j] = (struct lyap_interval){context->min, context->max};
        if (context->unranged)
            return lyap_fail_at(error, context->place, "a proof needs a range for '%s'",
                                context->name);
    }
    return 0;
}

const char *lyap_method_name(enum lyap_method method)
{
    static const char *const names[LYAP_METHODS] = {"linear", "interval", "matrix"};
    return names[method];
}

enum lyap_method lyap_default_method(const struct lyap_plant *plant)
{
    bool large = lyap_plant_order(plant) > FEW_DIMENSIONS;
    return large && plant->linear_in_state ? LYAP_METHOD_MATRIX : LYAP_METHOD_LINEAR;
}

enum lyap_method lyap_other_method(const struct lyap_plant *plant, enum lyap_method method)
{
    if (lyap_plant_order(plant) > LYAP_BOX_DIMENSIONS)
        return LYAP_METHOD_MATRIX;
    return method == LYAP_METHOD_LINEAR ? LYAP_METHOD_INTERVAL : LYAP_METHOD_LINEAR;
}

static int check_method(const struct lyap_theorem *theorem, enum lyap_method method,
                        struct lyap_error *error)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_place place = {.file = plant->path};
    if (theorem->subject == LYAP_SUBJECT_POLICY && lyap_model_memory_size(theorem->model))
        return lyap_fail(error, "the policy has memory, so its command is no function of the "
                                "state, and cannot be proved. Without --policy, the proof covers "
                                "the filter round any policy");
    if (method != LYAP_METHOD_MATRIX && lyap_plant_order(plant) > LYAP_BOX_DIMENSIONS)
        return lyap_fail_at(
            error, place, "branch and bound takes at most %d states and context values, not %zu%s",
            LYAP_BOX_DIMENSIONS, lyap_plant_order(plant),
            plant->parameters ? "; each parameter with a tolerance counts" : "");
    if (plant->contexts > LYAP_BOX_DIMENSIONS)
        return lyap_fail_at(
            error, place,
            "a proof takes at most %d context values and parameters with a tolerance, not %zu",
            LYAP_BOX_DIMENSIONS, plant->contexts);
    if (method == LYAP_METHOD_MATRIX && !plant->linear_in_state)
        return lyap_fail_at(error, place,
                            "the matrix method needs rates that are linear in the state");
    if (method == LYAP_METHOD_MATRIX && theorem->subject == LYAP_SUBJECT_POLICY)
        return lyap_fail(error, "the matrix method cannot bound a policy; branch and bound can");
    if (!lyap_equilibrium_is_determined(theorem))
        return lyap_fail_at(error, place,
                            "the equilibrium moves with context%s, so a proof needs as many states "
                            "with a setpoint as there are inputs",
                            plant->parameters ? " or a parameter" : "");
    return 0;
}

/* Random rays, half of them at corners of the contexts, give the search a level to start from. */
static int falsify_random_rays(const struct lyap_theorem *theorem, double level,
                               struct lyap_counterexample *lowest, struct lyap_error *error)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_pool *pool = NULL;
    struct lyap_falsifier *falsifier = lyap_falsifier_new(&pool, theorem);
    struct lyap_random random = lyap_random_seed(1, 0);
    double context[LYAP_MAX_CONTEXTS], direction[LYAP_MAX_STATES];
    int status = 0;
    for (int ray = 0; ray < FIRST_RAYS && !status; ray++) {
        for (size_t j = 0; j < plant->contexts; j++) {
            struct lyap_interval range = theorem->context[j];
            context[j] = lyap_random_uniform(&random, range.lo, range.hi);
            if (ray % 2)
                context[j] = context[j] < lyap_interval_middle(range) ? range.lo : range.hi;
        }
        for (size_t i = 0; i < plant->states; i++)
            direction[i] = plant->variable[i].scale * lyap_random_normal(&random);
        if (lyap_falsifier_move(falsifier, context))
            lyap_falsify_ray(falsifier, direction, level, lowest);
        else
            status = lyap_fail_at(error, (struct lyap_place){.file = plant->path},
                                  "at some contexts in range, no equilibrium holds the setpoint");
    }
    lyap_pool_free(pool);
    return status;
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
    while (jobs < pool->prover->round && queue->count && queue->heap->floor <= finding->sought) {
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
        double under_counterexample = (1 - pool->prover->gap) * finding->counterexample.V;
        finding->sought = fmin(finding->sought, fmax(under_counterexample, least));
        bool finished = !queue.count || queue.heap->floor > finding->sought;
        finding->level = finished ? finding->sought : fmax(lyap_round_down(queue.heap->floor), 0);
        finding->seconds = (double)(lyap_clock_now() - start) / LYAP_NS_PER_SECOND;
        if (finished || finding->counterexample.V <= least || finding->sought < least)
            break;
        finding->timed_out = finding->seconds > search->seconds || queue.count > MOST_PIECES;
        if (finding->timed_out)
            break;
        if (search->progress)
            search->progress(finding);
        run_round(pool, search->workers, &queue, finding);
    }
    free(queue.heap);
}

static void run_prover(const struct lyap_theorem *theorem, struct lyap_search search, double least,
                       int64_t start, struct lyap_finding *finding)
{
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

int lyap_verify(const struct lyap_theorem *theorem, const struct lyap_search *search,
                struct lyap_finding *finding, struct lyap_error *error)
{
    int64_t start = lyap_clock_now();
    double unit = theorem->tolerance / theorem->alpha, least = LYAP_LEAST_LEVEL * unit;
    if (check_method(theorem, search->method, error))
        return -1;
    if (search->level != 0 && !(search->level >= least))
        return lyap_fail(error, "a level under %g, which is %d tolerance / alpha, is no proof",
                         least, LYAP_LEAST_LEVEL);
    least = fmax(least, search->level);
    *finding =
        (struct lyap_finding){.sought = search->level > 0 ? least : LYAP_GREATEST_LEVEL * unit,
                              .counterexample.V = INFINITY};
    if (falsify_random_rays(theorem, finding->sought, &finding->counterexample, error))
        return -1;
    run_prover(theorem, *search, least, start, finding);
    finding->outcome = finding->counterexample.V <= least ? LYAP_REFUTED
                       : finding->level >= least          ? LYAP_PROVED
                                                          : LYAP_UNDECIDED;
    return 0;
}
