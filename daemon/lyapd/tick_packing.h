/* A tick for the ring, without the parts of its arrays that the plant does not use. */
#ifndef LYAPD_TICK_PACKING_H
#define LYAPD_TICK_PACKING_H

#include "telemetry/tick.h"

#define MAX_TICK_SPANS 16

struct tick_packing {
    size_t size; /* of a packed tick, in bytes */
    size_t count;
    struct {
        size_t offset, size;
    } span[MAX_TICK_SPANS];
};

struct tick_packing tick_packing_of(const struct lyap_plant *plant);
void tick_pack(const struct tick_packing *packing, const struct lyap_tick *tick, void *bytes);
/* Leaves the unused parts as they were. */
void tick_unpack(const struct tick_packing *packing, const void *bytes, struct lyap_tick *tick);

#endif
