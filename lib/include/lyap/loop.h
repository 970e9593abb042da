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
 * Sets a frame's `missed` and `stretch_ns` as lockstep does, from the numbers that its `seq`
 * skipped and the seconds since the last frame's `t`, or NaN. Those count only where the clock goes
 * by `t`.
 */
void lyap_lockstep_gap(const struct lyap_controller *controller, uint64_t skipped, double seconds,
                       struct lyap_input *input);

/*
 * Gives this thread lyapd's arithmetic, which rounds to nearest and flushes subnormal numbers to
 * zero. Returns the mode that it had, for lyap_arithmetic_leave().
 */
uint64_t lyap_arithmetic_enter(void);
void lyap_arithmetic_leave(uint64_t former);

#endif
