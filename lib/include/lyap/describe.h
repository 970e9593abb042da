/* What a loaded controller says of itself and of its plant. See liblyap(3). */
#ifndef LYAP_DESCRIBE_H
#define LYAP_DESCRIBE_H

#include <lyap/step.h>

enum lyap_list {
    LYAP_LIST_STATES,
    LYAP_LIST_CONTEXT, /* ends with the parameters that have a tolerance */
    LYAP_LIST_INPUTS,
    LYAP_LIST_OUTPUTS,
    LYAP_LIST_SETPOINTS,
    LYAP_LIST_CONSTRAINTS, /* the plant's constraints, the states' limits, then their ranges */
    LYAP_LISTS
};

/*
 * The texts last as long as the controller. An output that is no state or context value has NaN
 * for its last two, and a constraint is described by its margin, which is at least 0.
 */
struct lyap_description {
    const char *name, *unit;
    double low, high; /* limits and range together; infinite where there are none */
    double scale;     /* the typical size */
    double usual;     /* an input's safe command, the configured setpoint, or the nominal value */
};

/* False past the end of the list. */
bool lyap_controller_describe(const struct lyap_controller *controller, enum lyap_list list,
                              size_t index, struct lyap_description *description);
/* policy.kind, as the controller file spells it. */
const char *lyap_controller_policy(const struct lyap_controller *controller);

#define LYAP_DIGEST_ROOM 65

/* A hash of the controller file, plant and model, in hexadecimal. It leaves out the overrides. */
char *lyap_controller_digest(const struct lyap_controller *controller, char text[LYAP_DIGEST_ROOM]);

#endif
