/* A list of steps for the lane kernels, which is written an entry at a time. */
#ifndef LYAP_GRAPH_LANES_LISTING_H
#define LYAP_GRAPH_LANES_LISTING_H

#include "graph/lanes/lanes.h"

/* Where an entry lies. */
struct lyap_address {
    uint32_t array, at; /* in floats */
};

/* A shared entry that is a copy of one of the shared inputs' entries. */
struct lyap_shared_copy {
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
    struct lyap_shared_copy *copies;
    size_t *array_size; /* in entries */
    size_t step_count, shared_count, shared_inputs, copy_count, array_count, first_temporary;
    double flops;
};

/* Compiles a graph; lowering.c has the method. */
struct lyap_listing lyap_lower(const struct lyap_graph *graph, const struct lyap_lane_ports *ports);

uint32_t lyap_listing_array(struct lyap_listing *listing, size_t count);
/*
 * Where a result's entry k goes: an output's own address, or the next of a temporary, which grows.
 */
struct lyap_address lyap_listing_address(struct lyap_listing *listing, uint32_t array, size_t k);
struct lyap_address lyap_listing_share(struct lyap_listing *listing, float value);
bool lyap_listing_is_constant(const struct lyap_listing *listing, struct lyap_address address);

void lyap_listing_step(struct lyap_listing *listing, struct lyap_lane_step step);
/* The step for one entry of a result. It joins the last step where their strides allow. */
void lyap_listing_entry(struct lyap_listing *listing, struct lyap_lane_step step);
void lyap_listing_copy(struct lyap_listing *listing, struct lyap_address from,
                       struct lyap_address to);

/* Of a row-major matrix of addresses. Copies them side by side, unless their strides are even. */
struct lyap_lane_matrix lyap_listing_matrix(struct lyap_listing *listing,
                                            const struct lyap_address *addresses, size_t rows,
                                            size_t columns, bool may_share);
/* Copies shared entries into the order in which a product reads them. */
struct lyap_lane_matrix lyap_listing_panels(struct lyap_listing *listing,
                                            const struct lyap_address *addresses, size_t rows,
                                            size_t columns);

static inline struct lyap_address lyap_address_in(uint32_t array, size_t entry)
{
    return (struct lyap_address){array, (uint32_t)(entry * LYAP_LANES)};
}

static inline bool lyap_address_is_zero(struct lyap_address address)
{
    return address.array == LYAP_SHARED && address.at == 0;
}

static inline struct lyap_lane_matrix lyap_lane_matrix_at(struct lyap_address address)
{
    return (struct lyap_lane_matrix){.array = address.array, .at = address.at};
}

#endif
