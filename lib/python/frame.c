/* The lists of a frame, from the arguments that stepping and sending share. */
#include "python/binding.h"

int binding_frame_read(struct binding_numbers *lists, PyObject *const *arguments, size_t rows,
                       struct binding_widths *widths)
{
    const struct {
        const char *name;
        size_t *width, most;
    } list[BINDING_LISTS] = {{"y", &widths->outputs, LYAP_MAX_OUTPUTS},
                             {"proposal", &widths->inputs, LYAP_MAX_INPUTS},
                             {"setpoint", &widths->setpoints, LYAP_MAX_INPUTS},
                             {"setpoint_rate", &widths->setpoints, LYAP_MAX_INPUTS},
                             {"setpoint_acceleration", &widths->setpoints, LYAP_MAX_INPUTS},
                             {"applied", &widths->inputs, LYAP_MAX_INPUTS}};
    for (size_t i = 0; i < BINDING_LISTS; i++) {
        if (binding_numbers_read(&lists[i], arguments[i], list[i].name, rows, *list[i].width))
            return -1;
        if (lists[i].width > list[i].most) {
            PyErr_Format(binding_error, "%s may have up to %zu values", list[i].name, list[i].most);
            return -1;
        }
        if (lists[i].values)
            *list[i].width = lists[i].width;
    }
    if (lists[BINDING_SETPOINT].values ||
        !(lists[BINDING_SETPOINT_RATE].values || lists[BINDING_SETPOINT_ACCELERATION].values))
        return 0;
    PyErr_SetString(binding_error,
                    "setpoint_rate and setpoint_acceleration need a setpoint in the same frame");
    return -1;
}
