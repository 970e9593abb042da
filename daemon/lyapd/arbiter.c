#include "lyapd/arbiter.h"

#include "base/clock.h"

#include <string.h>

/* So many frames tell a bridge from stray datagrams, if they are no further apart than this. */
#define STEADY_FRAMES 3
#define STEADY_NS (LYAP_NS_PER_SECOND / 4)

static bool has_bridge(const struct arbiter *arbiter)
{
    return arbiter->shared->mode == LYAP_CLOCK_LOCKSTEP ? arbiter->link->has_peer
                                                        : arbiter->frames == STEADY_FRAMES;
}

/* A sender with the key, or with access to the shared memory, has shown its right to drive. */
static bool needs_resume(const struct arbiter *arbiter)
{
    return arbiter->shared->mode != LYAP_CLOCK_LOCKSTEP && has_bridge(arbiter) &&
           !arbiter->link->is_authenticated && !arbiter->link->is_shared_memory;
}

static void tell_stranger(struct arbiter *arbiter, const struct lyap_peer *sender)
{
    for (size_t i = 0; i < arbiter->told_count; i++)
        if (lyap_address_matches(&arbiter->told[i].address, &sender->address))
            return;
    if (arbiter->told_count == MAX_STRANGERS_TOLD)
        return;
    arbiter->told[arbiter->told_count++] = *sender;
    shared_notify(arbiter->shared, ENTRY_STRANGER, &(struct notice){.sender = *sender});
}

void arbiter_note_stranger(struct arbiter *arbiter, const struct lyap_peer *sender, int64_t now_ns)
{
    if (!needs_resume(arbiter))
        return;
    tell_stranger(arbiter, sender);
    /* Now that it has been named, the kernel drops it again, or a flood would bury the bridge. */
    if (!arbiter->is_vacant)
        lyap_link_hold(arbiter->link, now_ns);
}

static enum arbiter_verdict judge_newcomer(struct arbiter *arbiter, const struct lyap_peer *sender,
                                           const struct lyap_frame *frame, int64_t now_ns)
{
    struct newcomer *newcomer = &arbiter->newcomer;
    int64_t gap = now_ns - newcomer->heard_ns;
    if (!newcomer->frames || !lyap_address_matches(&newcomer->sender.address, &sender->address)) {
        if (newcomer->frames && gap <= arbiter->timeout_ns) {
            tell_stranger(arbiter, sender);
            return ARBITER_REFUSED;
        }
        *newcomer = (struct newcomer){.sender = *sender};
    }
    if (!newcomer->frames || (gap > STEADY_NS && gap > arbiter->timeout_ns))
        newcomer->frames = 1;
    else if (frame->seq != newcomer->seq && newcomer->frames <= STEADY_FRAMES)
        newcomer->frames++;
    bool is_established = newcomer->frames == STEADY_FRAMES && frame->seq != newcomer->seq;
    newcomer->seq = frame->seq;
    newcomer->heard_ns = now_ns;
    newcomer->has_setpoint |= frame->setpoint != NULL;
    if (frame->setpoint)
        memcpy(newcomer->setpoint, frame->setpoint, frame->setpoints * sizeof(double));
    if (arbiter->is_latched && is_established)
        shared_notify(arbiter->shared, ENTRY_NEWCOMER, &(struct notice){.sender = *sender});
    return arbiter->is_latched || newcomer->frames < STEADY_FRAMES ? ARBITER_WAITING
                                                                   : ARBITER_SUCCESSOR;
}

enum arbiter_verdict arbiter_judge(struct arbiter *arbiter, const struct lyap_arrival *arrival,
                                   const struct lyap_frame *frame, int64_t now_ns)
{
    const struct lyap_peer *sender = &arrival->datagram.sender;
    enum arbiter_verdict verdict = ARBITER_BRIDGE;
    if (arbiter->link->has_peer && !lyap_link_is_peer(arbiter->link, sender))
        verdict = needs_resume(arbiter) ? judge_newcomer(arbiter, sender, frame, now_ns)
                  : has_bridge(arbiter) ? ARBITER_SUCCESSOR
                                        : ARBITER_AFTER_STRAY;
    if (verdict == ARBITER_WAITING || verdict == ARBITER_REFUSED)
        return verdict;
    if (verdict == ARBITER_AFTER_STRAY)
        arbiter->frames = 0;
    arbiter->frames += arbiter->frames < STEADY_FRAMES;
    arbiter->newcomer.has_setpoint &= verdict == ARBITER_SUCCESSOR;
    arbiter->newcomer.frames = 0;
    arbiter->told_count = 0;
    arbiter->is_vacant = false;
    lyap_link_accept(arbiter->link, arrival, now_ns);
    return verdict;
}

void arbiter_watch(struct arbiter *arbiter, const struct lyap_tick *tick, int64_t now_ns)
{
    struct lyap_link *link = arbiter->link;
    int64_t since_ns = now_ns - arbiter->timeout_ns;
    arbiter->is_latched = tick->record.latch;
    if (link->heard_ns <= since_ns)
        arbiter->is_vacant |= arbiter->is_latched || tick->input.command == LYAP_COMMAND_RESUME;
    lyap_link_reserve(link, arbiter->shared->mode != LYAP_CLOCK_LOCKSTEP && has_bridge(arbiter) &&
                                !link->is_authenticated && !arbiter->is_vacant);
    lyap_link_release(link, arbiter->is_vacant ? now_ns : since_ns);
}
