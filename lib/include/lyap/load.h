/* Loading a controller file, for programs that embed the step. See liblyap(3). */
#ifndef LYAP_LOAD_H
#define LYAP_LOAD_H

#include <lyap/error.h>
#include <lyap/step.h>

/*
 * `overrides` are "key=value", as given to --set. Where the file names no model, this runs
 * `lyapctl design` as a child: the one beside the program if there is one, else the installed one.
 */
struct lyap_controller *lyap_controller_load(const char *path, const char *const *overrides,
                                             size_t count, struct lyap_error *error);
void lyap_controller_unload(struct lyap_controller *controller);

struct lyap_shape {
    size_t states, contexts, inputs, outputs, setpoints;
    double period;       /* seconds between calls of lyap_step() */
    unsigned slow_ticks; /* such calls between snapshots */
};

struct lyap_shape lyap_controller_shape(const struct lyap_controller *controller);

#endif
