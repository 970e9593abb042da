/* Both steps in one thread, the slow one after every slow period: lockstep's schedule. */
#ifndef LYAP_CONTROLLER_LOOP_H
#define LYAP_CONTROLLER_LOOP_H

#include "controller/controller.h"

struct lyap_loop {
    const struct lyap_controller *controller;
    struct lyap_state *state;
    struct lyap_snapshot *snapshot;
};

struct lyap_loop lyap_loop_open(const struct lyap_controller *controller);
void lyap_loop_close(struct lyap_loop *loop);
/* True if the slow step ran too. */
bool lyap_loop_tick(struct lyap_loop *loop, const struct lyap_input *input,
                    struct lyap_record *record);

#endif
