/*
 * What one tick hands to the next, without a state's scratch memory, whose layout changes with
 * every kernel. This is a stored format: see tests/loop/recordings.c before changing what it
 * covers.
 */
#ifndef LYAP_RECORD_CHECKPOINT_H
#define LYAP_RECORD_CHECKPOINT_H

#include <lyap/step.h>

/* Returns `*size` bytes, to free(). */
void *lyap_checkpoint_pack(const struct lyap_controller *controller, const struct lyap_state *state,
                           size_t *size);
/* False if the size is not this controller's. The state is unchecked: ask lyap_state_is_sound(). */
bool lyap_checkpoint_unpack(const struct lyap_controller *controller, const void *bytes,
                            size_t size, struct lyap_state *state);

#endif
