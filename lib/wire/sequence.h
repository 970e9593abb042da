/* Telling from a frame's number whether it is new, late, repeated, or from a restarted plant. */
#ifndef LYAP_WIRE_SEQUENCE_H
#define LYAP_WIRE_SEQUENCE_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is before the first frame. */
struct lyap_sequence {
    bool begun;
    uint64_t first, newest; /* of the plant's present run */
};

enum lyap_order {
    LYAP_ORDER_FIRST, /* of a run */
    LYAP_ORDER_NEWER,
    LYAP_ORDER_REPEATED,
    LYAP_ORDER_LATE
};

/* Takes the number in. `skipped` is how many lie between it and the newest before it. */
enum lyap_order lyap_sequence_take(struct lyap_sequence *sequence, uint64_t seq, bool after_silence,
                                   uint64_t *skipped);

#endif
