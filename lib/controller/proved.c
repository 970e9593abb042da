#include "controller/proved.h"

#include "base/bundle.h"
#include "controller/tick.h"
#include "filter/region_search.h"
#include "model/proof.h"
#include "plant/constraints.h"

#include <math.h>

/* An estimate gainsays a premise once it is outside it by this many of its own sigmas. */
#define SIGMAS 3.0

static double doubt_of(const struct lyap_estimator *estimator, size_t variable)
{
    return SIGMAS * sqrt(lyap_predicted_variance(estimator, variable));
}

/* The part of a disturbance's estimate that its own error does not explain. */
static double sure_part(const struct lyap_estimator *estimator, size_t variable)
{
    double mean = estimator->predicted.mean[variable], doubt = doubt_of(estimator, variable);
    return mean - lyap_clamp(mean, -doubt, doubt);
}

/* Whether input j may still act with all that the proof counts on, under its gain and load. */
static bool has_authority(const struct lyap_estimator *estimator, size_t j)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_variable *input = LYAP_INPUTS(kalman->plant, kalman->plant->variable) + j;
    struct lyap_interval needed = lyap_assured_input(kalman->plant, j);
    double load = sure_part(estimator, kalman->first_load + j);
    double gain =
        kalman->first_rate > kalman->first_gain ? sure_part(estimator, kalman->first_gain + j) : 0;
    return input->min + load + gain * (input->min - kalman->pivot[j]) <= needed.lo &&
           input->max + load + gain * (input->max - kalman->pivot[j]) >= needed.hi;
}

static bool fits_the_file(const struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_plant *plant = kalman->plant;
    const double *mean = estimator->predicted.mean;
    bool fits = true;
    for (size_t v = lyap_plant_order(plant) - plant->parameters; v < lyap_plant_order(plant); v++)
        fits &= fabs(mean[v] - lyap_variable_clamp(&plant->variable[v], mean[v])) <=
                doubt_of(estimator, v);
    for (size_t j = 0; j < plant->inputs; j++)
        fits &= has_authority(estimator, j);
    for (size_t v = kalman->first_rate; v < kalman->size; v++)
        fits &= sure_part(estimator, v) == 0;
    return fits;
}

/* A proof is of the stored V, about an equilibrium at rest, at the declared contexts. */
static bool is_covered(const struct lyap_tick_parts *tick)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_coverage *coverage = &controller->plan->coverage;
    bool covered =
        tick->state->envelope.anchored && !tick->evaluation.rate && !tick->snapshot->redesigned;
    for (size_t s = 0; s < controller->plant->setpoints; s++) {
        double offset = tick->evaluation.reference->setpoint[s] - controller->setpoint[s];
        covered &= -offset <= coverage->below[s] && offset <= coverage->above[s];
    }
    return covered && !(tick->record->symptoms.causes & LYAP_CAUSE_BIT(LYAP_CAUSE_CONTEXT_RANGE));
}

bool lyap_enter_region(struct lyap_tick_parts *tick)
{
    const struct lyap_plan *plan = tick->controller->plan;
    tick->filter.region = lyap_region_at(tick->controller->proved_level, plan->kalman.level);
    if (is_covered(tick) && lyap_region_holds_estimate(&tick->filter))
        return !plan->coverage.states_inputs || fits_the_file(&tick->estimator);
    tick->filter.region.level = 0;
    return false;
}

/* A proof takes every command within the limits to be available at every tick. */
static const char *input_gap(const struct lyap_input_limits *limits, size_t j)
{
    double low = limits->box.low[j], high = limits->box.high[j];
    if (limits->step[j] < high - low)
        return "protection.slew";
    return limits->rms[j] < fmax(fabs(low), fabs(high)) ? "protection.rms" : NULL;
}

static int fail_for(const char *gap, const char *name, struct lyap_error *error)
{
    return lyap_fail(error, "the proof does not cover %s of '%s'", gap, name);
}

int lyap_controller_check_provable(const struct lyap_controller *controller,
                                   struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    for (size_t i = 0; i < lyap_plant_order(plant); i++)
        if (plant->variable[i].disturbance > 0)
            return fail_for("the disturbance", plant->variable[i].name, error);
    for (size_t j = 0; j < plant->inputs; j++) {
        const char *gap = input_gap(&controller->plan->filter.limits, j);
        if (gap)
            return fail_for(gap, LYAP_INPUTS(plant, plant->variable)[j].name, error);
    }
    return 0;
}

/* Version 1 knew neither constraints nor loads. */
static int check_version_1(const struct lyap_plant *plant, struct lyap_error *error)
{
    const struct lyap_constraints *constraints = lyap_plant_constraints(plant);
    if (constraints->hard)
        return lyap_fail(error, "the proof does not cover the constraint %s",
                         constraints->constraint[0].name);
    for (size_t v = lyap_plant_order(plant); v < lyap_plant_point_size(plant); v++)
        if (plant->variable[v].disturbance > 0)
            return fail_for("the disturbance", plant->variable[v].name, error);
    return 0;
}

struct lyap_premises lyap_controller_premises(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_premises premises = {plant->hash,
                                     lyap_model_hash(controller->model),
                                     controller->config->alpha,
                                     controller->tolerance,
                                     lyap_model_scale(controller->model),
                                     controller->period,
                                     controller->plan->filter.conditions.pointwise,
                                     .setpoints = plant->setpoints};
    for (size_t s = 0; s < plant->setpoints; s++)
        premises.setpoint[s] = premises.least[s] = premises.most[s] = controller->setpoint[s];
    return premises;
}

static void cover(struct lyap_controller *controller, const struct lyap_premises *premises)
{
    struct lyap_coverage *coverage = &controller->plan->coverage;
    coverage->states_inputs = true;
    for (size_t s = 0; s < premises->setpoints; s++) {
        coverage->below[s] = controller->setpoint[s] - premises->least[s];
        coverage->above[s] = premises->most[s] - controller->setpoint[s];
    }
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
    struct lyap_premises premises = lyap_controller_premises(controller);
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
    if (lyap_controller_check_provable(controller, error) ||
        (proof.version == 1 && check_version_1(controller->plant, error)))
        return run_unproved(controller, error);
    if (proof.version > 1)
        cover(controller, &proof.premises);
    controller->proved_level = proof.level * (scale / premises.scale);
    return 0;
}
