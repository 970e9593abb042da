#include "lyapd/reload_checks.h"

#include "base/random.h"
#include "certificate/envelope.h"
#include "config/option.h"
#include "plant/constraints.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A better value of a parameter may move a computed output by this share of it. */
#define CALIBRATION_SHARE 0.05
#define WRAP_ROUNDING 1e-4 /* as between 6.283 and 2*pi */
#define TRIAL_POINTS 64

/* The keys that shape threads, channels and files, and the beginnings of such keys. */
static bool is_fixed(const char *key)
{
    static const char *const fixed[] = {"name",        "clock.",     "udp.",      "shm.",
                                        "realtime.",   "telemetry.", "recorder.", "policy.listen",
                                        "policy.peer", "policy.shm"};
    for (size_t i = 0; i < LYAP_COUNT(fixed); i++)
        if (!strncmp(key, fixed[i], strlen(fixed[i])))
            return true;
    return false;
}

static bool is_same(const struct lyap_option *option, const void *a, const void *b)
{
    if (option->type == LYAP_TYPE_TEXT || option->type == LYAP_TYPE_PATH) {
        const char *first = *(const char *const *)a, *second = *(const char *const *)b;
        return first && second ? !strcmp(first, second) : first == second;
    }
    size_t size = option->type == LYAP_TYPE_REAL      ? sizeof(double)
                  : option->type == LYAP_TYPE_INTEGER ? sizeof(long)
                  : option->type == LYAP_TYPE_CHOICE  ? sizeof(int)
                                                      : sizeof(bool);
    return !memcmp(a, b, size);
}

static int check_settings(const struct lyap_config *old, const struct lyap_config *fresh,
                          struct lyap_error *error)
{
    for (size_t i = 0; i < LYAP_OPTION_COUNT; i++) {
        const struct lyap_option *option = &lyap_options[i];
        if (is_fixed(option->key) && !is_same(option, (const char *)old + option->offset,
                                              (const char *)fresh + option->offset))
            return lyap_fail_at(error, lyap_config_place(fresh, option->key),
                                "changing %s needs a restart", option->key);
    }
    return 0;
}

static int check_plant(const struct lyap_plant *old, const struct lyap_plant *fresh,
                       struct lyap_error *error)
{
    bool fits = lyap_plant_same_variables(old, fresh) && old->outputs == fresh->outputs &&
                old->setpoints == fresh->setpoints;
    for (size_t i = 0; fits && i < old->outputs; i++)
        fits = !strcmp(old->output[i].name, fresh->output[i].name);
    for (size_t i = 0; fits && i < old->setpoints; i++)
        fits = old->setpoint_state[i] == fresh->setpoint_state[i];
    return fits ? 0
                : lyap_fail(error,
                            "%s: other states, context, parameters with a tolerance, inputs, "
                            "outputs or setpoints need a restart",
                            fresh->path);
}

/* Naming a unit where there was none changes nothing. */
static bool is_same_unit(const char *old, const char *fresh)
{
    return !old[0] || !fresh[0] || !strcmp(old, fresh);
}

static int check_units(const struct lyap_plant *old, const struct lyap_plant *fresh,
                       struct lyap_error *error)
{
    for (size_t i = 0; i < lyap_plant_point_size(old); i++) {
        const struct lyap_variable *variable = &fresh->variable[i];
        if (!is_same_unit(old->variable[i].unit, variable->unit))
            return lyap_fail_at(error, variable->place, "another unit for %s needs a restart",
                                variable->name);
    }
    return 0;
}

static int fail_output(const struct lyap_plant *fresh, size_t output, const char *what,
                       struct lyap_error *error)
{
    return lyap_fail_at(error, fresh->output[output].place,
                        "another %s for the output %s needs a restart: the bridge's readings "
                        "would be misread",
                        what, fresh->output[output].name);
}

static int check_sensors(const struct lyap_plant *old, const struct lyap_plant *fresh,
                         struct lyap_error *error)
{
    for (size_t i = 0; i < old->outputs; i++) {
        const struct lyap_output *was = &old->output[i], *is = &fresh->output[i];
        if (was->variable != is->variable)
            return fail_output(fresh, i, "value", error);
        if (fabs(was->wrap - is->wrap) > WRAP_ROUNDING * was->wrap)
            return fail_output(fresh, i, "wrap", error);
        if (!is_same_unit(was->unit, is->unit))
            return fail_output(fresh, i, "unit", error);
    }
    return 0;
}

/* Returns the first output that reads otherwise at the point, or their count. */
static size_t first_misread(const struct lyap_plant *const plants[2], const double *point)
{
    double y[2][LYAP_MAX_OUTPUTS];
    for (size_t k = 0; k < 2; k++) {
        double *work = lyap_doubles(lyap_plant_work_size(plants[k]));
        lyap_plant_measure(plants[k], work, point, y[k]);
        free(work);
    }
    for (size_t i = 0; i < plants[0]->outputs; i++) {
        double allowed = CALIBRATION_SHARE * fabs(y[0][i]) + plants[0]->output[i].noise;
        if (isfinite(y[0][i]) && !(fabs(y[1][i] - y[0][i]) <= allowed))
            return i;
    }
    return plants[0]->outputs;
}

/* Outputs are compared as functions, so that it does not matter how they are written. */
static int check_readings(const struct lyap_plant *old, const struct lyap_plant *fresh,
                          const double *estimate, struct lyap_error *error)
{
    const struct lyap_plant *const plants[] = {old, fresh};
    const double *nominal = lyap_plant_nominal(old);
    size_t size = lyap_plant_order(old), misread = first_misread(plants, nominal);
    double *point = lyap_doubles(lyap_plant_point_size(old));
    struct lyap_random random = lyap_random_seed(0, 0);
    for (int trial = 0; trial < TRIAL_POINTS && misread == old->outputs; trial++) {
        for (size_t i = 0; i < size; i++) {
            const struct lyap_variable *v = &old->variable[i];
            point[i] =
                lyap_random_uniform(&random, isfinite(v->min) ? v->min : nominal[i] - v->scale,
                                    isfinite(v->max) ? v->max : nominal[i] + v->scale);
        }
        if (!trial && estimate)
            memcpy(point, estimate, size * sizeof *point);
        misread = first_misread(plants, point);
    }
    free(point);
    return misread < old->outputs ? fail_output(fresh, misread, "value", error) : 0;
}

static double excess(double min, double max, double value)
{
    return fmax(fmax(min - value, value - max), 0);
}

/* What leaves the value further out than the old file did, or NULL. */
static const char *violated_bound(const struct lyap_variable *old,
                                  const struct lyap_variable *fresh, bool is_state, double value)
{
    if (is_state && excess(fresh->limit_min, fresh->limit_max, value) >
                        excess(old->limit_min, old->limit_max, value))
        return "these limits";
    bool is_out = excess(fresh->min, fresh->max, value) > excess(old->min, old->max, value);
    return is_out ? "this range" : NULL;
}

static int check_ranges(const struct lyap_plant *old, const struct lyap_plant *fresh,
                        const double *estimate, struct lyap_error *error)
{
    for (size_t i = 0; i < lyap_plant_order(fresh); i++) {
        const struct lyap_variable *variable = &fresh->variable[i];
        const char *what =
            violated_bound(&old->variable[i], variable, i < fresh->states, estimate[i]);
        if (what)
            return lyap_fail_at(error, variable->place, "%s is now %g, outside %s", variable->name,
                                estimate[i], what);
    }
    return 0;
}

static int check_setpoint(const struct lyap_plant *old, const struct lyap_plant *fresh,
                          const double *setpoint, struct lyap_error *error)
{
    for (size_t i = 0; i < fresh->setpoints; i++) {
        size_t state = fresh->setpoint_state[i];
        const struct lyap_variable *variable = &fresh->variable[state];
        const char *what = violated_bound(&old->variable[state], variable, true, setpoint[i]);
        if (what)
            return lyap_fail_at(error, variable->place, "%s is set to %g, outside %s",
                                variable->name, setpoint[i], what);
    }
    return 0;
}

/* Each constraint's margin at these states and context. To free(). */
static double *margins_at(const struct lyap_plant *plant, const double *variables)
{
    double *margin = lyap_doubles(lyap_plant_constraints(plant)->count);
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    memcpy(point, variables, lyap_plant_order(plant) * sizeof *point);
    lyap_constraint_margins(plant, work, point, margin);
    free(point), free(work);
    return margin;
}

/* Refuses a constraint that is broken there, unless its old namesake was broken by as much. */
static int check_constraints(const struct lyap_plant *old, const struct lyap_plant *fresh,
                             const double *variables, const char *what, struct lyap_error *error)
{
    const struct lyap_constraints *were = lyap_plant_constraints(old),
                                  *are = lyap_plant_constraints(fresh);
    double *before = margins_at(old, variables), *after = margins_at(fresh, variables);
    int status = 0;
    for (size_t k = 0; k < are->expressions && !status; k++) {
        const struct lyap_constraint *constraint = &are->constraint[k];
        double allowed = 0;
        for (size_t o = 0; o < were->expressions && after[k] < 0; o++)
            if (!strcmp(were->constraint[o].name, constraint->name))
                allowed = fmin(before[o], 0);
        if (!(after[k] >= allowed))
            status = lyap_fail_at(error, constraint->place, "%s breaks the constraint %s, by %g",
                                  what, constraint->name, -after[k]);
    }
    free(before), free(after);
    return status;
}

static int check_goal(const struct lyap_plant *old, const struct lyap_plant *fresh,
                      const struct latest *latest, struct lyap_error *error)
{
    double *point = lyap_doubles(lyap_plant_point_size(old));
    double *work = lyap_doubles(lyap_plant_work_size(old));
    const double *known = latest->tick.estimate ? latest->tick.estimate : lyap_plant_nominal(old);
    int status =
        lyap_reference_point(old, work, LYAP_CONTEXT(old, known), latest->setpoint, point, NULL)
            ? check_constraints(old, fresh, point, "the setpoint in force", error)
            : 0;
    free(point), free(work);
    return status;
}

/* Decay is affine in the inputs, so each has its best value at one of its limits. */
static struct lyap_answer best_answer(const struct lyap_controller *controller,
                                      const struct latest *latest)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    double *point = lyap_doubles(lyap_plant_point_size(plant)), *u = LYAP_INPUTS(plant, point);
    memcpy(point, latest->tick.estimate, lyap_plant_order(plant) * sizeof *point);
    struct lyap_query *query = lyap_query_new(controller);
    struct lyap_answer low = {0}, high = {0};
    for (size_t i = 0; i < plant->inputs; i++) {
        u[i] = input[i].min + latest->constants.load[i];
        lyap_query_certificate(query, point, latest->tick.setpoint, &low);
        u[i] = input[i].max + latest->constants.load[i];
        lyap_query_certificate(query, point, latest->tick.setpoint, &high);
        if (low.decay < high.decay)
            u[i] = input[i].min + latest->constants.load[i];
    }
    lyap_query_free(query);
    free(point);
    return (struct lyap_answer){.V = low.V,
                                .decay = low.decay < high.decay ? low.decay : high.decay};
}

/* Whether a command could keep V under an envelope that began at the present V. */
static bool can_keep_envelope(const struct lyap_controller *controller, const struct latest *latest)
{
    struct lyap_answer best = best_answer(controller, latest);
    double alpha = controller->config->alpha,
           least = LYAP_INNER_FLOOR * controller->tolerance / alpha;
    double inner = fmax(best.V, least), rate = best.decay - alpha * best.V;
    return rate <= alpha * (least - inner) + controller->approach * (inner - best.V);
}

/* Where the old files do no better, new ones may be the remedy. */
static bool loses_envelope(const struct latest *latest, const struct lyap_controller *fresh)
{
    const struct lyap_record *record = &latest->tick.record;
    bool had_one = !isnan(record->envelope);
    int decay = fresh->config->decay;
    if (!record->certified || decay == LYAP_DECAY_NEVER ||
        (decay == LYAP_DECAY_CAPTURED && !had_one))
        return false;
    return (!had_one || can_keep_envelope(latest->loaded->setup.controller, latest)) &&
           !can_keep_envelope(fresh, latest);
}

int reload_check(const struct latest *latest, const struct loaded_controller *fresh,
                 struct lyap_error *error)
{
    const struct lyap_setup *old = &latest->loaded->setup;
    const struct lyap_tick *tick = &latest->tick;
    const struct lyap_plant *plant = fresh->setup.plant;
    if (check_settings(old->config, fresh->setup.config, error) ||
        check_plant(old->plant, plant, error) || check_units(old->plant, plant, error) ||
        check_sensors(old->plant, plant, error) ||
        check_readings(old->plant, plant, tick->estimate, error))
        return -1;
    if (latest->has_given_setpoint && (check_setpoint(old->plant, plant, latest->setpoint, error) ||
                                       check_goal(old->plant, plant, latest, error)))
        return -1;
    if (!tick->estimate)
        return 0;
    if (check_ranges(old->plant, plant, tick->estimate, error) ||
        check_constraints(old->plant, plant, tick->estimate, "the present state", error))
        return -1;
    if (loses_envelope(latest, fresh->setup.controller))
        return lyap_fail(error,
                         "%s: at the present state no command within the limits would keep "
                         "the error inside the new tube",
                         fresh->setup.config->path);
    return 0;
}
