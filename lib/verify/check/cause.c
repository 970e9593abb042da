#include "verify/check/cause.h"

#define MOST_DOUBLINGS 5
/* In percent. A bound that is offered must not pass by the luck of one seed. */
#define AMPLY_CERTIFIED 99.8
/* Of the ticks: an input that is at its limit for more has nothing left to hold the tube with. */
#define SATURATED 0.25
/* In radians. The default design keeps under this wherever the tick allows. */
#define LAGGING 0.6

struct inquiry {
    const struct lyap_trial_plan *plan;
    size_t episode;
    const struct lyap_trial_result *result;
    int status;
    struct lyap_error *error;
};

bool lyap_trial_is_lost(const struct lyap_trial_result *result)
{
    return result->score.diverged || result->score.latch;
}

bool lyap_trial_passes(const struct lyap_trial_result *result)
{
    return !lyap_trial_is_lost(result) && result->share >= LYAP_LEAST_CERTIFIED &&
           result->score.falsely <= LYAP_MOST_FALSELY;
}

static bool passes(struct inquiry *inquiry, const struct lyap_trial_plan *plan, size_t first,
                   size_t count)
{
    struct lyap_trial_result result[LYAP_TRIAL_EPISODES];
    if (!inquiry->status)
        inquiry->status = lyap_trial_run(plan, first, count, result, inquiry->error);
    bool all = !inquiry->status;
    for (size_t k = 0; k < count && all; k++)
        all = lyap_trial_passes(&result[k]) &&
              (plan->widening == 1 || result[k].share >= AMPLY_CERTIFIED);
    return all;
}

static double find_widening(struct inquiry *inquiry)
{
    struct lyap_trial_plan plan = *inquiry->plan;
    for (int doubling = 0; doubling < MOST_DOUBLINGS; doubling++) {
        plan.widening *= 2;
        if (passes(inquiry, &plan, inquiry->episode, 1) &&
            passes(inquiry, &plan, 0, LYAP_TRIAL_EPISODES))
            return plan.widening;
    }
    return 0;
}

static bool passes_with(struct inquiry *inquiry, bool has_load, bool has_tolerances)
{
    struct lyap_trial_plan plan = *inquiry->plan;
    plan.has_load = has_load, plan.has_tolerances = has_tolerances;
    return inquiry->plan->has_load && passes(inquiry, &plan, inquiry->episode, 1);
}

static bool passes_unprotected(struct inquiry *inquiry)
{
    struct lyap_trial_plan plan = *inquiry->plan;
    const struct lyap_config *config = plan.controller->config;
    plan.is_unprotected = true;
    return config->slew_limit.count + config->rms_limit.count &&
           passes(inquiry, &plan, inquiry->episode, 1);
}

static bool is_sensed(const struct lyap_plant *plant, size_t state)
{
    bool sensed = false;
    for (size_t o = 0; o < plant->outputs; o++)
        sensed |= plant->output[o].variable == (long)state;
    return sensed;
}

/* The estimate's own error does not fit in a tube, or is greater than the estimator knows. */
static bool blame_sensors(const struct inquiry *inquiry, struct lyap_shortfall *found)
{
    const struct lyap_controller *controller = inquiry->plan->controller;
    const struct lyap_trial_result *result = inquiry->result;
    bool is_unsure = result->symptom.cause == LYAP_CAUSE_UNSURE;
    for (size_t k = 0; k < controller->bounded; k++) {
        size_t i = controller->bounded_state[k];
        const char *name = controller->plant->variable[i].name;
        if (is_unsure ? result->symptom.index != i : !(result->score.falsely > LYAP_MOST_FALSELY))
            continue;
        if (!is_sensed(controller->plant, i)) {
            lyap_fail(&found->limit, "the estimate of %s, which no sensor reads directly", name);
            lyap_fail(&found->change, "add an output or fit better sensors, widen "
                                      "certificate.bound, or set estimator.exact");
            return true;
        }
        if (lyap_controller_bound(controller, i) < lyap_model_noise_bound(controller->plant, i)) {
            lyap_fail(&found->limit, "the noise and bias of the sensor of %s, against its bound",
                      name);
            lyap_fail(&found->change, "widen certificate.bound, or fit a better sensor");
            return true;
        }
    }
    return false;
}

static void blame(struct inquiry *inquiry, struct lyap_shortfall *found)
{
    const char *limit = "noise in the estimate, against the bound";
    const char *change = "widen certificate.bound, raise clock.fast_hz, or fit better sensors";
    enum lyap_reason reason = lyap_cause_reason(inquiry->result->symptom.cause);
    if (reason == LYAP_REASON_CONTEXT_RANGE) {
        limit = "context that leaves its range within the run";
        change = "widen that range in the plant file, or mend its rate or initial value";
    } else if (passes_unprotected(inquiry)) {
        limit = "protection.slew or protection.rms, which hold the inputs back";
        change = "raise those limits, or give the inputs greater weights";
    } else if (inquiry->plan->lag > LAGGING) {
        limit = "the tick, the sensors' period and the delay, which are too long for this loop";
        change = "shorten the longest of them, or lower certificate.alpha";
    } else if (inquiry->result->saturated > SATURATED) {
        limit = "saturation: the inputs are too weak for this pace, setpoint or load";
        change = "lower certificate.alpha, or move the setpoint to where the inputs have more room";
    } else if (reason == LYAP_REASON_MODEL && !lyap_trial_is_lost(inquiry->result)) {
        limit = "what the plant file allows for loads and errors of the model";
        change = "declare a greater disturbance or tolerance in the plant file";
    } else if (passes_with(inquiry, false, true)) {
        limit = "a steady load, with any friction and delay that keep it from showing in time";
        change = "widen certificate.bound, add a sensor, or shorten sensors.delay";
    } else if (passes_with(inquiry, false, false)) {
        limit = "the tolerances: the loop holds only a machine that is nearer to its model";
        change =
            "widen certificate.bound, or measure the inputs' gains and declare their tolerance";
    } else if (found->widening == 0) {
        limit = "the design, which fails on the model itself at any bound";
        change = "leave certificate.alpha and weights unset, raise clock.fast_hz, or train a model";
    }
    lyap_fail(&found->limit, "%s", limit);
    lyap_fail(&found->change, "%s", change);
}

int lyap_shortfall_find(struct lyap_shortfall *shortfall, const struct lyap_trial_plan *plan,
                        size_t episode, const struct lyap_trial_result *result,
                        struct lyap_error *error)
{
    struct inquiry inquiry = {plan, episode, result, 0, error};
    shortfall->widening = find_widening(&inquiry);
    if (!blame_sensors(&inquiry, shortfall))
        blame(&inquiry, shortfall);
    return inquiry.status;
}
