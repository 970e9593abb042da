/* The fast and the slow step in one thread, as lyapd runs them in lockstep. See liblyap(3). */
#ifndef LYAP_LOOP_H
#define LYAP_LOOP_H

#include <lyap/step.h>

struct lyap_loop {
    const struct lyap_controller *controller;
    struct lyap_state *state;
    struct lyap_snapshot *snapshot;
};

/* Borrows the controller. Only this allocates. */
struct lyap_loop lyap_loop_open(const struct lyap_controller *controller);
void lyap_loop_close(struct lyap_loop *loop);
/* One tick, and after the last of each slow period the slow step. True if that ran too. */
bool lyap_loop_tick(struct lyap_loop *loop, const struct lyap_input *input,
                    struct lyap_record *record);

/*
 * Gives this thread lyapd's arithmetic, which rounds to nearest and flushes subnormal numbers to
 * zero. Returns the mode that it had, for lyap_arithmetic_leave().
 */
uint64_t lyap_arithmetic_enter(void);
void lyap_arithmetic_leave(uint64_t former);

#endif
