/* All that one tick hands to the next, by name. Checkpoints and reloads both go by this list. */
#ifndef LYAP_CONTROLLER_FIELDS_H
#define LYAP_CONTROLLER_FIELDS_H

#include "base/field.h"

#include <lyap/step.h>

/* Each group rests on those before it. */
enum lyap_state_group {
    LYAP_GROUP_RUN,         /* outlives the estimate */
    LYAP_GROUP_ESTIMATE,    /* without it, the estimator starts afresh at the next frame */
    LYAP_GROUP_CERTIFICATE, /* holds for one model alone; without it, the next tick makes it anew */
    LYAP_GROUPS
};

/* Both are real-time safe. The fields point into the state. */
void lyap_state_fields(const struct lyap_controller *controller, const struct lyap_state *state,
                       struct lyap_fields *fields);

/*
 * Gives a new state the values of the groups before `end`. A field that `from` lacks keeps its
 * default. So does one that does not fit, and with it all that rests on it: the estimate, or the
 * certificate alone. False, with the state of no use, if a flag, time or index is unsound; the step
 * checks its numbers itself.
 */
bool lyap_state_take(const struct lyap_controller *controller, struct lyap_state *state,
                     const struct lyap_fields *from, enum lyap_state_group end);

#endif
