/* A wait-free ring buffer with one producer and one consumer: an every-value channel. */
#ifndef LYAP_BASE_RING_H
#define LYAP_BASE_RING_H

#include <stddef.h>

struct lyap_ring;

/* Release with free(). */
struct lyap_ring *lyap_ring_new(size_t slots, size_t slot_size);

/* The writer fills the slot that it claims, NULL if the ring is full, and then pushes it. */
void *lyap_ring_claim(struct lyap_ring *ring);
void lyap_ring_push(struct lyap_ring *ring);
/* The reader uses the oldest slot, NULL if there is none, and then pops it. */
void *lyap_ring_peek(struct lyap_ring *ring);
void lyap_ring_pop(struct lyap_ring *ring);
/* How many slots are pushed and not popped. */
size_t lyap_ring_count(const struct lyap_ring *ring);

#endif
