#include "wire/sequence.h"

#include "base/memory.h"

/* No network reorders a frame by more than this; and a counter's wrap is seen across it. */
#define WINDOW 64

/* to - from, where a counter of one of the usual widths may have wrapped in between. */
static int64_t distance(uint64_t from, uint64_t to)
{
    static const int widths[] = {16, 24, 31, 32, 53, 63};
    for (size_t i = 0; i < LYAP_COUNT(widths); i++) {
        uint64_t span = UINT64_C(1) << widths[i];
        if (from >= span || to >= span)
            continue;
        if (from > to && span - from + to <= WINDOW)
            return (int64_t)(span - from + to);
        if (to > from && span - to + from <= WINDOW)
            return -(int64_t)(span - to + from);
    }
    return (int64_t)(to - from);
}

enum lyap_order lyap_sequence_take(struct lyap_sequence *sequence, uint64_t seq, bool after_silence,
                                   uint64_t *skipped)
{
    int64_t ahead = distance(sequence->newest, seq);
    *skipped = 0;
    if (sequence->begun && ahead == 0)
        return LYAP_ORDER_REPEATED;
    if (sequence->begun && ahead > 0) {
        *skipped = (uint64_t)ahead - 1;
        sequence->newest = seq;
        return LYAP_ORDER_NEWER;
    }
    /* Only a restart gives again the number that began this run, or one from before it. */
    bool in_this_run = distance(sequence->first, seq) > 0 ||
                       sequence->newest - sequence->first > UINT16_MAX - 2 * WINDOW;
    if (sequence->begun && ahead >= -WINDOW && in_this_run && !after_silence)
        return LYAP_ORDER_LATE;
    *sequence = (struct lyap_sequence){.begun = true, .first = seq, .newest = seq};
    return LYAP_ORDER_FIRST;
}
