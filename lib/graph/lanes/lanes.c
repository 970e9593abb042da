#include "graph/lanes/lanes.h"

#include "graph/lanes/listing.h"

#include <stdlib.h>
#include <string.h>

#define VIEWS(step)                                                                                \
    {                                                                                              \
        &(step)->out, &(step)->a, &(step)->b, &(step)->c                                           \
    }
#define NOWHERE SIZE_MAX

/* All temporaries become one array, the last. */
struct lyap_lanes {
    struct lyap_listing listing;
    float **arrays;
};

struct placement {
    size_t at, last_step;
};

struct temporary_allocator {
    struct placement *placement; /* by array */
    size_t *freed, freed_count, size;
};

/* Prefers the room freed last, which is still in the cache, unless it is far too large. */
static size_t find_room(struct temporary_allocator *allocator, size_t *sizes, size_t array)
{
    for (size_t k = allocator->freed_count; k-- > 0;) {
        size_t last = allocator->freed[k];
        if (sizes[last] < sizes[array] || sizes[last] > 2 * sizes[array])
            continue;
        memmove(allocator->freed + k, allocator->freed + k + 1,
                (--allocator->freed_count - k) * sizeof last);
        sizes[array] = sizes[last];
        return allocator->placement[last].at;
    }
    allocator->size += sizes[array];
    return allocator->size - sizes[array];
}

static void place_step(struct temporary_allocator *allocator, struct lyap_listing *listing,
                       size_t k)
{
    struct lyap_lane_matrix *views[] = VIEWS(&listing->steps[k]);
    for (size_t j = 0; j < LYAP_COUNT(views); j++) {
        size_t array = views[j]->array;
        struct placement *placement = &allocator->placement[array];
        if (array < listing->first_temporary)
            continue;
        if (placement->at == NOWHERE)
            placement->at = find_room(allocator, listing->array_size, array);
        if (placement->last_step == k) {
            placement->last_step = NOWHERE;
            allocator->freed[allocator->freed_count++] = array;
        }
        views[j]->array = (uint32_t)listing->first_temporary;
        views[j]->at += (uint32_t)(placement->at * LYAP_LANES);
    }
}

/* Lets temporaries whose lives do not overlap share memory. Returns the entries that they need. */
static size_t place_temporaries(struct lyap_listing *listing)
{
    struct temporary_allocator allocator = {
        .placement = lyap_alloc(listing->array_count, sizeof *allocator.placement),
        .freed = lyap_alloc(listing->array_count, sizeof(size_t))};
    for (size_t k = 0; k < listing->step_count; k++) {
        const struct lyap_lane_matrix *views[] = VIEWS(&listing->steps[k]);
        for (size_t j = 0; j < LYAP_COUNT(views); j++)
            allocator.placement[views[j]->array] = (struct placement){NOWHERE, k};
    }
    for (size_t k = 0; k < listing->step_count; k++)
        place_step(&allocator, listing, k);
    free(allocator.placement);
    free(allocator.freed);
    return allocator.size;
}

struct lyap_lanes *lyap_lanes_new(struct lyap_pool **pool, const struct lyap_graph *graph,
                                  const struct lyap_lane_ports *ports)
{
    struct lyap_lanes *lanes = lyap_pool_alloc(pool, 1, sizeof *lanes);
    struct lyap_listing *listing = &lanes->listing;
    *listing = lyap_lower(graph, ports);
    lanes->arrays = lyap_pool_alloc(pool, listing->first_temporary + 1, sizeof *lanes->arrays);
    lanes->arrays[LYAP_SHARED] = lyap_pool_adopt(pool, listing->shared);
    lanes->arrays[listing->first_temporary] =
        lyap_pool_alloc(pool, place_temporaries(listing) * LYAP_LANES, sizeof(float));
    lyap_pool_adopt(pool, listing->steps);
    lyap_pool_adopt(pool, listing->copies);
    free(listing->array_size);
    return lanes;
}

double lyap_lanes_flops(const struct lyap_lanes *lanes)
{
    return lanes->listing.flops;
}

void lyap_lanes_share(struct lyap_lanes *lanes, const double *values)
{
    const struct lyap_listing *listing = &lanes->listing;
    for (size_t k = 0; k < listing->shared_inputs; k++)
        listing->shared[1 + k] = (float)values[k];
    for (size_t k = 0; k < listing->copy_count; k++)
        listing->shared[listing->copies[k].to] = listing->shared[listing->copies[k].from];
}

void lyap_lanes_run(struct lyap_lanes *lanes, float *const *arrays)
{
    const struct lyap_listing *listing = &lanes->listing;
    const struct lyap_lane_step *step = listing->steps, *end = step + listing->step_count;
    memcpy(lanes->arrays + 1, arrays, (listing->first_temporary - 1) * sizeof *arrays);
    for (; step < end; step++)
        step->kernel(step, lanes->arrays);
}

void lyap_lane_write(float *entries, size_t lane, size_t count, const double *row)
{
    for (size_t k = 0; k < count; k++)
        entries[k * LYAP_LANES + lane] = (float)row[k];
}

void lyap_lane_read(const float *entries, size_t lane, size_t count, double *row)
{
    for (size_t k = 0; k < count; k++)
        row[k] = entries[k * LYAP_LANES + lane];
}
