#include "lyapd/tick_packing.h"

#include "base/memory.h"

#include <string.h>

#define ARRAY(member, used)                                                                        \
    {                                                                                              \
        offsetof(struct lyap_tick, member), sizeof((struct lyap_tick *)0)->member, used            \
    }

/* Whatever is not listed here is copied whole. */
struct tick_packing tick_packing_of(const struct lyap_plant *plant)
{
    const struct {
        size_t offset, size, used;
    } array[] = {
        ARRAY(input.applied, plant->inputs),
        ARRAY(input.proposal, plant->inputs),
        ARRAY(input.setpoint, plant->setpoints),
        ARRAY(input.setpoint_rate, plant->setpoints),
        ARRAY(input.setpoint_acceleration, plant->setpoints),
        ARRAY(record.u, plant->inputs),
        ARRAY(record.proposal, plant->inputs),
        ARRAY(record.tube, plant->setpoints),
        ARRAY(outlook.context, plant->contexts),
        ARRAY(outlook.context_rate, plant->contexts),
        ARRAY(outlook.setpoint, plant->setpoints),
        ARRAY(outlook.gain_setpoint, plant->setpoints),
        ARRAY(setpoint, plant->setpoints),
    };
    _Static_assert(LYAP_COUNT(array) < MAX_TICK_SPANS, "each array may split a span");
    bool is_spare[sizeof(struct lyap_tick)] = {0};
    for (size_t k = 0; k < LYAP_COUNT(array); k++)
        for (size_t at = array[k].used * sizeof(double); at < array[k].size; at++)
            is_spare[array[k].offset + at] = true;
    struct tick_packing packing = {0};
    for (size_t at = 0; at < sizeof is_spare; at++) {
        if (is_spare[at])
            continue;
        if (!at || is_spare[at - 1])
            packing.span[packing.count++].offset = at;
        packing.span[packing.count - 1].size++;
        packing.size++;
    }
    return packing;
}

void tick_pack(const struct tick_packing *packing, const struct lyap_tick *tick, void *bytes)
{
    for (size_t k = 0; k < packing->count; k++)
        bytes = mempcpy(bytes, (const char *)tick + packing->span[k].offset, packing->span[k].size);
}

void tick_unpack(const struct tick_packing *packing, const void *bytes, struct lyap_tick *tick)
{
    const char *at = bytes;
    for (size_t k = 0; k < packing->count; at += packing->span[k++].size)
        memcpy((char *)tick + packing->span[k].offset, at, packing->span[k].size);
}
