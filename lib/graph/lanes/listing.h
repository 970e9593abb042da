/* A list of steps for the lane kernels, which is written an entry at a time. */
#ifndef LYAP_GRAPH_LANES_LISTING_H
#define LYAP_GRAPH_LANES_LISTING_H

#include "graph/lanes/lanes.h"

/* Where an entry lies. */
struct lyap_spot {
    uint32_t array, at; /* in floats */
};

/* A shared entry that is a copy of one of the shared inputs' entries. */
struct lyap_echo {
    uint32_t to, from;
};

/*
 * Array LYAP_SHARED is `shared`: a zero, the shared inputs, then constants and panels. The other
 * inputs and the outputs follow it. Each later array is written and read within a run.
 */
struct lyap_listing {
    const struct lyap_lane_kernels *kernels;
    struct lyap_lane_step *steps;
    float *shared;
    struct lyap_echo *echoes;
    size_t *array_size; /* in entries */
    size_t step_count, shared_count, shared_inputs, echo_count, array_count, first_temporary;
    double flops;
};

/* Compiles a graph; lowering.c has the method. */
struct lyap_listing lyap_lower(const struct lyap_graph *graph, const struct lyap_lane_ports *ports);
void lyap_listing_close(struct lyap_listing *listing);

uint32_t lyap_listing_array(struct lyap_listing *listing, size_t count);
/* Where a result's entry k goes: an output's own spot, or the next of a temporary, which grows. */
struct lyap_spot lyap_listing_spot(struct lyap_listing *listing, uint32_t array, size_t k);
struct lyap_spot lyap_listing_share(struct lyap_listing *listing, float value);
bool lyap_listing_is_constant(const struct lyap_listing *listing, struct lyap_spot spot);

void lyap_listing_step(struct lyap_listing *listing, struct lyap_lane_step step);
/* The step for one entry of a result. It joins the last step where their strides allow. */
void lyap_listing_entry(struct lyap_listing *listing, struct lyap_lane_step step);
void lyap_listing_copy(struct lyap_listing *listing, struct lyap_spot from, struct lyap_spot to);

/* Of a row-major matrix of spots. Copies them side by side, unless their strides are even. */
struct lyap_lane_matrix lyap_listing_matrix(struct lyap_listing *listing,
                                            const struct lyap_spot *spots, size_t rows,
                                            size_t columns, bool may_share);
/* Copies shared entries into the order in which a product reads them. */
struct lyap_lane_matrix lyap_listing_panels(struct lyap_listing *listing,
                                            const struct lyap_spot *spots, size_t rows,
                                            size_t columns);

static inline struct lyap_spot lyap_spot_in(uint32_t array, size_t entry)
{
    return (struct lyap_spot){array, (uint32_t)(entry * LYAP_LANES)};
}

static inline bool lyap_spot_is_zero(struct lyap_spot spot)
{
    return spot.array == LYAP_SHARED && spot.at == 0;
}

static inline struct lyap_lane_matrix lyap_lane_matrix_at(struct lyap_spot spot)
{
    return (struct lyap_lane_matrix){.array = spot.array, .at = spot.at};
}

#endif
