#include "base/ring.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <stdint.h>

struct lyap_ring {
    size_t slots, stride;
    _Alignas(LYAP_CACHE_LINE) _Atomic uint64_t pushed;
    _Alignas(LYAP_CACHE_LINE) _Atomic uint64_t popped;
    _Alignas(LYAP_CACHE_LINE) char bytes[];
};

struct lyap_ring *lyap_ring_new(size_t slots, size_t slot_size)
{
    size_t stride = (slot_size + LYAP_CACHE_LINE - 1) / LYAP_CACHE_LINE * LYAP_CACHE_LINE;
    struct lyap_ring *ring = lyap_alloc(1, sizeof *ring + slots * stride);
    ring->slots = slots;
    ring->stride = stride;
    return ring;
}

size_t lyap_ring_count(const struct lyap_ring *ring)
{
    return (size_t)(atomic_load(&ring->pushed) - atomic_load(&ring->popped));
}

static void *slot(struct lyap_ring *ring, uint64_t number)
{
    return ring->bytes + number % ring->slots * ring->stride;
}

void *lyap_ring_claim(struct lyap_ring *ring)
{
    return lyap_ring_count(ring) < ring->slots ? slot(ring, atomic_load(&ring->pushed)) : NULL;
}

void lyap_ring_push(struct lyap_ring *ring)
{
    atomic_fetch_add(&ring->pushed, 1);
}

void *lyap_ring_peek(struct lyap_ring *ring)
{
    return lyap_ring_count(ring) ? slot(ring, atomic_load(&ring->popped)) : NULL;
}

void lyap_ring_pop(struct lyap_ring *ring)
{
    atomic_fetch_add(&ring->popped, 1);
}
