#include "graph/lanes/lanes.h"

#include "base/memory.h"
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

struct lodging {
    size_t at, last_step;
};

struct temporary_allocator {
    struct lodging *lodging; /* by array */
    size_t *vacated, vacancies, size;
};

/* Prefers the room vacated last, which is still in the cache, unless it is far too large. */
static size_t find_room(struct temporary_allocator *planner, size_t *sizes, size_t array)
{
    for (size_t k = planner->vacancies; k-- > 0;) {
        size_t last = planner->vacated[k];
        if (sizes[last] < sizes[array] || sizes[last] > 2 * sizes[array])
            continue;
        memmove(planner->vacated + k, planner->vacated + k + 1,
                (--planner->vacancies - k) * sizeof last);
        sizes[array] = sizes[last];
        return planner->lodging[last].at;
    }
    planner->size += sizes[array];
    return planner->size - sizes[array];
}

static void lodge_step(struct temporary_allocator *planner, struct lyap_listing *listing, size_t k)
{
    struct lyap_lane_matrix *views[] = VIEWS(&listing->steps[k]);
    for (size_t j = 0; j < LYAP_COUNT(views); j++) {
        size_t array = views[j]->array;
        struct lodging *lodging = &planner->lodging[array];
        if (array < listing->first_temporary)
            continue;
        if (lodging->at == NOWHERE)
            lodging->at = find_room(planner, listing->array_size, array);
        if (lodging->last_step == k) {
            lodging->last_step = NOWHERE;
            planner->vacated[planner->vacancies++] = array;
        }
        views[j]->array = (uint32_t)listing->first_temporary;
        views[j]->at += (uint32_t)(lodging->at * LYAP_LANES);
    }
}

/* Lets temporaries whose lives do not overlap share memory. Returns the entries that they need. */
static size_t lodge_temporaries(struct lyap_listing *listing)
{
    struct temporary_allocator planner = {
        .lodging = lyap_alloc(listing->array_count, sizeof *planner.lodging),
        .vacated = lyap_alloc(listing->array_count, sizeof(size_t))};
    for (size_t k = 0; k < listing->step_count; k++) {
        const struct lyap_lane_matrix *views[] = VIEWS(&listing->steps[k]);
        for (size_t j = 0; j < LYAP_COUNT(views); j++)
            planner.lodging[views[j]->array] = (struct lodging){NOWHERE, k};
    }
    for (size_t k = 0; k < listing->step_count; k++)
        lodge_step(&planner, listing, k);
    free(planner.lodging);
    free(planner.vacated);
    return planner.size;
}

struct lyap_lanes *lyap_lanes_new(const struct lyap_graph *graph,
                                  const struct lyap_lane_ports *ports)
{
    struct lyap_lanes *lanes = lyap_alloc(1, sizeof *lanes);
    struct lyap_listing *listing = &lanes->listing;
    *listing = lyap_lower(graph, ports);
    lanes->arrays = lyap_alloc(listing->first_temporary + 1, sizeof *lanes->arrays);
    lanes->arrays[LYAP_SHARED] = listing->shared;
    lanes->arrays[listing->first_temporary] = lyap_lane_entries(lodge_temporaries(listing));
    return lanes;
}

void lyap_lanes_free(struct lyap_lanes *lanes)
{
    free(lanes->arrays[lanes->listing.first_temporary]);
    free(lanes->arrays);
    lyap_listing_close(&lanes->listing);
    free(lanes);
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
    for (size_t k = 0; k < listing->echo_count; k++)
        listing->shared[listing->echoes[k].to] = listing->shared[listing->echoes[k].from];
}

void lyap_lanes_run(struct lyap_lanes *lanes, float *const *arrays)
{
    const struct lyap_listing *listing = &lanes->listing;
    const struct lyap_lane_step *step = listing->steps, *end = step + listing->step_count;
    memcpy(lanes->arrays + 1, arrays, (listing->first_temporary - 1) * sizeof *arrays);
    for (; step < end; step++)
        step->kernel(step, lanes->arrays);
}

float *lyap_lane_entries(size_t count)
{
    return lyap_alloc(count * LYAP_LANES, sizeof(float));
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
