/* Whether a controller's ticks may be called proved, and up to which level of V. */
#include "base/bundle.h"
#include "controller/tick.h"
#include "model/proof.h"
#include "plant/constraints.h"

#include <math.h>

/* A proof takes every command within the limits to be available at every tick. */
static const char *input_gap(const struct lyap_input_limits *limits, size_t j)
{
    double low = limits->box.low[j], high = limits->box.high[j];
    if (limits->step[j] < high - low)
        return "protection.slew";
    return limits->rms[j] < fmax(fabs(low), fabs(high)) ? "protection.rms" : NULL;
}

static const char *gap_of(const struct lyap_controller *controller, size_t index)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_variable *variable = &plant->variable[index];
    size_t first_input = lyap_plant_order(plant);
    if (variable->disturbance > 0)
        return "the disturbance";
    return index >= first_input ? input_gap(&controller->plan->filter.limits, index - first_input)
                                : NULL;
}

int lyap_controller_check_provable(const struct lyap_controller *controller,
                                   struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_constraints *constraints = lyap_plant_constraints(plant);
    if (constraints->hard)
        return lyap_fail(error, "the proof does not cover the constraint %s",
                         constraints->constraint[0].name);
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        const char *gap = gap_of(controller, v);
        if (gap)
            return lyap_fail(error, "the proof does not cover %s of '%s'", gap,
                             plant->variable[v].name);
    }
    return 0;
}

static int run_unproved(struct lyap_controller *controller, const struct lyap_error *cause)
{
    lyap_fail(&controller->proof_notice, "running unproved: %s", cause->text);
    return 0;
}

/* A recording must open, whatever the release that made it thought of its proof. */
static int refuse(struct lyap_controller *controller, const struct lyap_error *cause)
{
    const struct lyap_bundle *bundle = lyap_bundle_in_use();
    return bundle && bundle->is_closed ? run_unproved(controller, cause) : -1;
}

int lyap_controller_read_proof(struct lyap_controller *controller, struct lyap_error *error)
{
    const char *path = controller->config->proof;
    struct lyap_proof proof;
    if (!path)
        return 0;
    if (lyap_proof_load(&proof, path, error))
        return refuse(controller, error);
    struct lyap_premises premises =
        lyap_premises_of(controller->plant, controller->model, controller->config->alpha,
                         controller->tolerance, controller->setpoint);
    /* What holds of V within the tolerance holds of any smaller multiple, on the same region. */
    double scale = premises.scale;
    if (proof.version == 1)
        premises.scale = fmax(
            scale, lyap_proof_1_scale(controller->config, controller->plant, controller->model));
    /* Version 1 cannot tell a user's change from that of a default, which an upgrade brings. */
    if (lyap_proof_match(&proof, path, &premises, error))
        return proof.version == 1 ? run_unproved(controller, error) : refuse(controller, error);
    if (!lyap_proof_is_checked(&proof)) {
        lyap_fail(error, "%s: this proof has no checksum: run lyapctl verify again", path);
        return run_unproved(controller, error);
    }
    if (lyap_controller_check_provable(controller, error))
        return run_unproved(controller, error);
    controller->proved_level = proof.level * (scale / premises.scale);
    return 0;
}
