#include "lyapd/seat.h"

#include "base/clock.h"

#include <string.h>

/* So many frames tell a bridge from stray datagrams, if they are no further apart than this. */
#define STEADY_FRAMES 3
#define STEADY_NS (LYAP_NS_PER_SECOND / 4)

static bool has_bridge(const struct seat *seat)
{
    return seat->core->mode == LYAP_CLOCK_LOCKSTEP ? seat->link->has_peer
                                                   : seat->frames == STEADY_FRAMES;
}

/* A sender with the key, or with access to the shared memory, has shown its right to drive. */
static bool needs_resume(const struct seat *seat)
{
    return seat->core->mode != LYAP_CLOCK_LOCKSTEP && has_bridge(seat) && !seat->link->is_sealed &&
           !seat->link->is_shared_memory;
}

static void tell_stranger(struct seat *seat, const struct lyap_party *party)
{
    for (size_t i = 0; i < seat->told_count; i++)
        if (lyap_address_matches(&seat->told[i].address, &party->address))
            return;
    if (seat->told_count == MAX_STRANGERS_TOLD)
        return;
    seat->told[seat->told_count++] = *party;
    core_notify(seat->core, ENTRY_STRANGER, &(struct notice){.party = *party});
}

void seat_note_stranger(struct seat *seat, const struct lyap_party *party, int64_t now_ns)
{
    if (!needs_resume(seat))
        return;
    tell_stranger(seat, party);
    /* Now that it has been named, the kernel drops it again, or a flood would bury the bridge. */
    if (!seat->is_vacant)
        lyap_link_hold(seat->link, now_ns);
}

static enum seat_verdict judge_newcomer(struct seat *seat, const struct lyap_party *party,
                                        const struct lyap_frame *frame, int64_t now_ns)
{
    struct newcomer *newcomer = &seat->newcomer;
    int64_t gap = now_ns - newcomer->heard_ns;
    if (!newcomer->frames || !lyap_address_matches(&newcomer->party.address, &party->address)) {
        if (newcomer->frames && gap <= seat->timeout_ns) {
            tell_stranger(seat, party);
            return SEAT_REFUSED;
        }
        *newcomer = (struct newcomer){.party = *party};
    }
    if (!newcomer->frames || (gap > STEADY_NS && gap > seat->timeout_ns))
        newcomer->frames = 1;
    else if (frame->seq != newcomer->seq && newcomer->frames <= STEADY_FRAMES)
        newcomer->frames++;
    bool is_news = newcomer->frames == STEADY_FRAMES && frame->seq != newcomer->seq;
    newcomer->seq = frame->seq;
    newcomer->heard_ns = now_ns;
    newcomer->has_setpoint |= frame->setpoint != NULL;
    if (frame->setpoint)
        memcpy(newcomer->setpoint, frame->setpoint, frame->setpoints * sizeof(double));
    if (seat->is_latched && is_news)
        core_notify(seat->core, ENTRY_NEWCOMER, &(struct notice){.party = *party});
    return seat->is_latched || newcomer->frames < STEADY_FRAMES ? SEAT_WAITING : SEAT_SUCCESSOR;
}

enum seat_verdict seat_judge(struct seat *seat, const struct lyap_arrival *arrival,
                             const struct lyap_frame *frame, int64_t now_ns)
{
    const struct lyap_party *party = &arrival->datagram.sender;
    enum seat_verdict verdict = SEAT_BRIDGE;
    if (seat->link->has_peer && !lyap_link_is_peer(seat->link, party))
        verdict = needs_resume(seat) ? judge_newcomer(seat, party, frame, now_ns)
                  : has_bridge(seat) ? SEAT_SUCCESSOR
                                     : SEAT_AFTER_STRAY;
    if (verdict == SEAT_WAITING || verdict == SEAT_REFUSED)
        return verdict;
    if (verdict == SEAT_AFTER_STRAY)
        seat->frames = 0;
    seat->frames += seat->frames < STEADY_FRAMES;
    seat->newcomer.has_setpoint &= verdict == SEAT_SUCCESSOR;
    seat->newcomer.frames = 0;
    seat->told_count = 0;
    seat->is_vacant = false;
    lyap_link_accept(seat->link, arrival, now_ns);
    return verdict;
}

void seat_watch(struct seat *seat, const struct lyap_tick *tick, int64_t now_ns)
{
    struct lyap_link *link = seat->link;
    int64_t since_ns = now_ns - seat->timeout_ns;
    seat->is_latched = tick->record.latch;
    if (link->heard_ns <= since_ns)
        seat->is_vacant |= seat->is_latched || tick->input.command == LYAP_COMMAND_RESUME;
    lyap_link_reserve(link, seat->core->mode != LYAP_CLOCK_LOCKSTEP && has_bridge(seat) &&
                                !link->is_sealed && !seat->is_vacant);
    lyap_link_release(link, seat->is_vacant ? now_ns : since_ns);
}
