#include <lyap/describe.h>

#include "base/memory.h"
#include "controller/controller.h"
#include "plant/constraints.h"

#include <stdlib.h>
#include <string.h>

static struct lyap_description describe_variable(const struct lyap_plant *plant, size_t v)
{
    const struct lyap_variable *variable = &plant->variable[v];
    struct lyap_description description = {
        .name = variable->name,
        .unit = variable->unit,
        .low = variable->unranged ? -INFINITY : variable->min,
        .high = variable->unranged ? INFINITY : variable->max,
        .scale = variable->scale,
        .usual = v < lyap_plant_order(plant) ? lyap_plant_nominal(plant)[v] : variable->safe};
    if (v < plant->states) {
        description.low = fmax(description.low, variable->limit_min);
        description.high = fmin(description.high, variable->limit_max);
    }
    return description;
}

static struct lyap_description describe_output(const struct lyap_plant *plant, size_t o)
{
    const struct lyap_output *output = &plant->output[o];
    struct lyap_description description = {NULL, "", -INFINITY, INFINITY, NAN, NAN};
    if (output->variable >= 0)
        description = describe_variable(plant, (size_t)output->variable);
    description.name = output->name;
    description.unit = output->unit[0] ? output->unit : description.unit;
    return description;
}

bool lyap_controller_describe(const struct lyap_controller *controller, enum lyap_list list,
                              size_t index, struct lyap_description *description)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_constraints *constraints = lyap_plant_constraints(plant);
    const size_t length[LYAP_LISTS] = {plant->states,  plant->contexts,  plant->inputs,
                                       plant->outputs, plant->setpoints, constraints->count};
    const size_t first[] = {0, plant->states, lyap_plant_order(plant)};
    if (list >= LYAP_LISTS || index >= length[list])
        return false;
    if (list == LYAP_LIST_CONSTRAINTS) {
        const char *name = constraints->constraint[index].name;
        *description = (struct lyap_description){name, "", 0, INFINITY, NAN, NAN};
    } else if (list == LYAP_LIST_SETPOINTS) {
        *description = describe_variable(plant, plant->setpoint_state[index]);
        description->usual = controller->setpoint[index];
    } else if (list == LYAP_LIST_OUTPUTS) {
        *description = describe_output(plant, index);
    } else {
        *description = describe_variable(plant, first[list] + index);
    }
    return true;
}

const char *lyap_controller_policy(const struct lyap_controller *controller)
{
    static const char *const names[] = {"model", "lqr", "external"};
    return names[controller->config->policy_kind];
}

char *lyap_controller_digest(const struct lyap_controller *controller, char text[LYAP_DIGEST_ROOM])
{
    char *parts = lyap_format("%s %s %s", controller->config->hash.hex, controller->plant->hash.hex,
                              lyap_model_hash(controller->model).hex);
    struct lyap_hash hash = lyap_hash_bytes(parts, strlen(parts));
    free(parts);
    return memcpy(text, hash.hex, LYAP_DIGEST_ROOM);
}
