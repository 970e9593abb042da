#include "verify/theorem.h"

#include "certificate/region.h"
#include "controller/proved.h"
#include "reference/reference.h"

#include <string.h>

static long setpoint_at(const struct lyap_plant *plant, size_t variable)
{
    for (size_t s = 0; s < plant->setpoints; s++)
        if (plant->setpoint_state[s] == variable)
            return (long)s;
    return -1;
}

/* `side` is -1 for the low ends and 1 for the high ones. */
static int read_ends(const struct lyap_theorem *theorem, const struct lyap_named_list *list,
                     double side, double *end, struct lyap_error *error)
{
    for (const struct lyap_named *entry = list->entry; entry < list->entry + list->count; entry++) {
        size_t first, count, found = 0;
        if (lyap_plant_find(theorem->plant, entry->name, entry->place, &first, &count, error))
            return -1;
        for (size_t v = first; v < first + count; v++) {
            long s = setpoint_at(theorem->plant, v);
            if (s < 0)
                continue;
            if (side * (entry->value - theorem->premises.setpoint[s]) < 0)
                return lyap_fail_at(error, entry->place,
                                    "verify.setpoint must hold the configured setpoint of '%s', %g",
                                    theorem->plant->variable[v].name,
                                    theorem->premises.setpoint[s]);
            end[s] = entry->value;
            found++;
        }
        if (!found)
            return lyap_fail_at(error, entry->place, "'%s' takes no setpoint", entry->name);
    }
    return 0;
}

static int list_coordinates(struct lyap_theorem *theorem, struct lyap_error *error)
{
    const struct lyap_plant *plant = theorem->plant;
    const struct lyap_premises *premises = &theorem->premises;
    for (size_t j = 0; j < plant->contexts; j++) {
        const struct lyap_variable *context = LYAP_CONTEXT(plant, plant->variable) + j;
        theorem->variable[j] = plant->states + j;
        theorem->range[j] = (struct lyap_interval){context->min, context->max};
        if (context->unranged)
            return lyap_fail_at(error, context->place, "a proof needs a range for '%s'",
                                context->name);
    }
    theorem->coordinates = plant->contexts;
    for (size_t s = 0; s < plant->setpoints; s++) {
        if (!(premises->least[s] < premises->most[s]))
            continue;
        if (theorem->coordinates == LYAP_MAX_CONTEXTS)
            return lyap_fail(error, "verify.setpoint gives a range to too many setpoints");
        theorem->variable[theorem->coordinates] = plant->setpoint_state[s];
        theorem->range[theorem->coordinates++] =
            (struct lyap_interval){premises->least[s], premises->most[s]};
    }
    return 0;
}

int lyap_theorem_init(struct lyap_theorem *theorem, const struct lyap_controller *controller,
                      struct lyap_error *error)
{
    const struct lyap_config *config = controller->config;
    const struct lyap_plant *plant = controller->plant;
    *theorem = (struct lyap_theorem){plant, controller->model, controller->stepper,
                                     .premises = lyap_controller_premises(controller)};
    theorem->floor = LYAP_INNER_FLOOR * lyap_theorem_unit(theorem);
    /* The step settles each switch by a quotient that no interval can follow through a stop. */
    if (plant->has_jumps) {
        theorem->stepper = NULL;
        theorem->premises.period = 0;
        theorem->premises.pointwise = true;
    }
    if (config->decay == LYAP_DECAY_NEVER)
        return lyap_fail_at(error, lyap_config_place(config, "certificate.decay"),
                            "a proof is of V's decay, and certificate.decay is never; lyapctl "
                            "check tries the constraints");
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        theorem->command[j] = lyap_assured_input(plant, j);
        if (!(theorem->command[j].lo < theorem->command[j].hi))
            return lyap_fail_at(error, input->place,
                                "the tolerance and disturbance of '%s' leave it no sure effect",
                                input->name);
    }
    if (read_ends(theorem, &config->verify_setpoint_min, -1, theorem->premises.least, error) ||
        read_ends(theorem, &config->verify_setpoint_max, 1, theorem->premises.most, error))
        return -1;
    return list_coordinates(theorem, error);
}

int lyap_theorem_restate(struct lyap_theorem *theorem, const struct lyap_proof *proof,
                         struct lyap_error *error)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_premises *premises = &theorem->premises;
    bool is_old = theorem->is_version_1 = proof->version == 1;
    theorem->subject = proof->policy ? LYAP_SUBJECT_POLICY : LYAP_SUBJECT_ANY;
    premises->pointwise = proof->premises.pointwise || !theorem->stepper;
    for (size_t s = 0; s < plant->setpoints; s++) {
        premises->least[s] = is_old ? premises->setpoint[s] : proof->premises.least[s];
        premises->most[s] = is_old ? premises->setpoint[s] : proof->premises.most[s];
    }
    if (is_old) {
        theorem->stepper = NULL;
        theorem->floor = lyap_theorem_unit(theorem);
    }
    for (size_t j = 0; j < plant->inputs && is_old; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        theorem->command[j] = (struct lyap_interval){input->min, input->max};
    }
    return list_coordinates(theorem, error);
}

double lyap_region_extent(const struct lyap_theorem *theorem, size_t state, double level)
{
    const struct lyap_variable *variable = &theorem->plant->variable[state];
    double extent = lyap_model_extent(theorem->model, state, level);
    if (!theorem->stepper)
        return extent;
    struct lyap_interval room = lyap_state_room(variable);
    return fmin(fmin(extent, room.hi - room.lo),
                variable->period > 0 ? variable->period / 2 : INFINITY);
}

void lyap_theorem_middle(const struct lyap_theorem *theorem, double *operating)
{
    for (size_t j = 0; j < theorem->coordinates; j++) {
        long s = setpoint_at(theorem->plant, theorem->variable[j]);
        operating[j] =
            s < 0 ? lyap_interval_middle(theorem->range[j]) : theorem->premises.setpoint[s];
    }
}

void lyap_theorem_setpoint(const struct lyap_theorem *theorem, const double *operating,
                           double *setpoint)
{
    const struct lyap_plant *plant = theorem->plant;
    memcpy(setpoint, theorem->premises.setpoint, plant->setpoints * sizeof *setpoint);
    for (size_t j = plant->contexts; j < theorem->coordinates; j++)
        setpoint[setpoint_at(plant, theorem->variable[j])] = operating[j];
}

bool lyap_theorem_equilibrium(const struct lyap_theorem *theorem, double *plant_work,
                              const double *operating, double *point, double *jacobian)
{
    double setpoint[LYAP_MAX_INPUTS];
    lyap_theorem_setpoint(theorem, operating, setpoint);
    return lyap_reference_point(theorem->plant, plant_work, operating, setpoint, point, jacobian);
}
