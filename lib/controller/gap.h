/* The time between two frames, as the periods that a step has missed and their stretch. */
#ifndef LYAP_CONTROLLER_GAP_H
#define LYAP_CONTROLLER_GAP_H

#include <lyap/step.h>

/* Sets `missed` and `stretch_ns`, if `seconds` is above 0 and at most `most_ns`. */
void lyap_gap_by_time(const struct lyap_controller *controller, double seconds, int64_t most_ns,
                      struct lyap_input *input);

#endif
