#include "verify/check/trial.h"

#include "base/parallel.h"
#include "design/steps.h"
#include "reference/reference.h"
#include "sim/episode.h"
#include "supervisor/symptom.h"
#include "verify/check/local.h"

#include <stdlib.h>

#define STEP 0.25
#define MOST_HALVINGS 3
/* The envelope has settled once it has fallen by this much more than the first V over the level. */
#define SETTLING_ROOM 16
/* A settled loop is watched for this many of its time constants, and for no fewer ticks. */
#define WATCHED_TIMES 30
#define WATCHED_TICKS 1000
/* An episode's ticks, and those times the states. They keep a check to a second or a few. */
#define MOST_TICKS 20000
#define MOST_WORK 5e5
/* A longer tick changes little while it undoes no more than this share of an error. */
#define FINE_TICK 0.1
#define CAUSES 64 /* the bits of lyap_symptoms.causes */
/* Its first four episodes draw the first input's gain high and low, under each sign of the load. */
#define SEED 7

/* The controller as a plan changes it. */
struct variant {
    const struct lyap_trial_plan *plan;
    struct lyap_config config;
    struct lyap_model *model;
    struct lyap_controller *controller;
    struct lyap_scenario *scenario[2]; /* by the sign of the load */
    size_t first;
    struct lyap_trial_result *result;
};

struct tally {
    const struct lyap_plant *plant;
    uint64_t saturated, count[2][CAUSES]; /* before it has settled, and after */
    struct lyap_symptom last[2][CAUSES];
};

static void first_context(const struct lyap_plant *plant, double *context)
{
    for (size_t j = 0; j < plant->contexts; j++)
        context[j] = LYAP_CONTEXT(plant, plant->variable)[j].initial;
}

/* The equilibrium a step away, or as much of that step as the limits allow. To free(). */
static double *start_of(const struct lyap_controller *controller, double step)
{
    const struct lyap_plant *plant = controller->plant;
    double *point = lyap_doubles(lyap_plant_point_size(plant));
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    double context[LYAP_MAX_CONTEXTS], from[LYAP_MAX_INPUTS];
    first_context(plant, context);
    for (int halving = 0; halving <= MOST_HALVINGS; halving++) {
        double share = halving < MOST_HALVINGS ? ldexp(step, -halving) : 0;
        for (size_t s = 0; s < plant->setpoints; s++)
            from[s] =
                controller->setpoint[s] + share * plant->variable[plant->setpoint_state[s]].scale;
        if (lyap_reference_point(plant, work, context, from, point, NULL))
            break;
    }
    free(work);
    return point;
}

static double time_to_settle(const struct lyap_controller *controller, double step)
{
    struct lyap_query *query = lyap_query_new(controller);
    double alpha = controller->config->alpha, V = controller->tolerance / alpha, level = V;
    for (int side = -1; side <= 1; side += 2) {
        struct lyap_answer answer;
        double *start = start_of(controller, side * step);
        lyap_query_certificate(query, start, NULL, &answer);
        V = fmax(V, answer.V);
        free(start);
    }
    lyap_query_free(query);
    return log(SETTLING_ROOM * V / level) / alpha;
}

/* To fit its ticks, an episode gives up first their fineness, then its step, then its length. */
static void plan_time(struct lyap_trial_plan *plan, double crossover)
{
    const struct lyap_controller *controller = plan->controller;
    double ticks = fmin(MOST_TICKS, MOST_WORK / (double)controller->plant->states);
    double settling = time_to_settle(controller, STEP),
           watch = WATCHED_TIMES * controller->loop_time;
    double coarsest = lyap_model_has_policy(controller->model)
                          ? 0
                          : FINE_TICK / fmax(crossover, 1 / controller->loop_time);
    plan->period = fmax(controller->period, fmin((settling + watch) / ticks, coarsest));
    plan->step = settling < (ticks - WATCHED_TICKS) * plan->period ? STEP : 0;
    plan->seconds =
        fmin(settling + fmax(watch, WATCHED_TICKS * plan->period), ticks * plan->period);
}

/* The load that takes some state to a hard limit in one tick, before any controller can answer. */
static double overwhelming_load(const struct lyap_linear *linear, size_t input)
{
    double load = INFINITY;
    for (size_t i = 0; i < linear->states; i++) {
        const struct lyap_variable *state = &linear->plant->variable[i];
        double room =
            fmin(state->limit_max - linear->point[i], linear->point[i] - state->limit_min);
        double response = linear->held_b[i * linear->inputs + input] * linear->scale[i] /
                          linear->scale[linear->states + input];
        load = room > 0 ? fmin(load, room / fabs(response)) : load;
    }
    return load;
}

int lyap_trial_plan(struct lyap_trial_plan *plan, const struct lyap_controller *controller,
                    struct lyap_error *error)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_config *config = controller->config;
    double context[LYAP_MAX_CONTEXTS];
    struct lyap_local_loop local;
    *plan = (struct lyap_trial_plan){controller, .has_tolerances = !config->exact,
                                     .has_load = !config->exact, .widening = 1};
    first_context(plant, context);
    int status = lyap_local_open(&local, controller, context, error);
    if (!status) {
        lyap_linear_sample(&local.linear, controller->period);
        double crossover = lyap_lqr_crossover(&(struct lyap_lqr){&local.linear, .k = local.k});
        plan->lag =
            crossover * (fmax(controller->period, lyap_plant_sample_period(controller->plant)) +
                         config->sensor_delay + lyap_plant_sample_delay(plant));
        plan_time(plan, crossover);
    }
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        double held = LYAP_INPUTS(plant, local.linear.point)[j];
        plan->load[j] = LYAP_TRIAL_LOAD * fmax(fmin(input->max - held, held - input->min), 0);
        if (input->disturbance > 0)
            plan->load[j] = fmin(plan->load[j], input->disturbance / 2);
        else if (!status)
            plan->load[j] =
                fmin(plan->load[j], LYAP_TRIAL_LOAD * overwhelming_load(&local.linear, j));
    }
    lyap_local_close(&local);
    return status;
}

static void write_start(const struct lyap_trial_plan *plan, FILE *out)
{
    const struct lyap_plant *plant = plan->controller->plant;
    double *above = start_of(plan->controller, plan->step),
           *below = start_of(plan->controller, -plan->step);
    fputs("start:\n", out);
    for (size_t i = 0; i < plant->states; i++)
        fprintf(out, "  \"%s\": {each: [%.17g, %.17g, %.17g, %.17g]}\n", plant->variable[i].name,
                above[i], above[i], below[i], below[i]);
    free(above), free(below);
}

static struct lyap_scenario *open_scenario(const struct variant *variant, double side,
                                           struct lyap_error *error)
{
    const struct lyap_trial_plan *plan = variant->plan;
    const struct lyap_plant *plant = plan->controller->plant;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "seed: %d\nduration: %.17g\nsensors: {noise: declared}\ntolerances: %s\nload: {",
            SEED, plan->seconds, plan->has_tolerances ? "extreme" : "ignore");
    for (size_t j = 0; j < plant->inputs && plan->has_load; j++)
        fprintf(out, "%s\"%s\": %.17g", j ? ", " : "", LYAP_INPUTS(plant, plant->variable)[j].name,
                side * plan->load[j]);
    fputs("}\n", out);
    write_start(plan, out);
    fclose(out);
    struct lyap_scenario *scenario =
        lyap_scenario_parse("the check's scenario", text, &variant->config, plant, error);
    free(text);
    return scenario;
}

/* An external policy is not here to be run, so its fallback is. */
static struct lyap_config change_settings(const struct lyap_trial_plan *plan)
{
    const struct lyap_controller *controller = plan->controller;
    struct lyap_config config = *controller->config;
    if (config.policy_kind == LYAP_POLICY_EXTERNAL)
        config.policy_kind = LYAP_POLICY_LQR;
    if (plan->is_unprotected)
        config.slew_limit.count = config.rms_limit.count = 0;
    if (plan->period > controller->period) {
        config.fast_hz = 1 / plan->period;
        config.slow_hz = fmin(config.slow_hz, config.fast_hz);
        config.sensor_timeout *= plan->period / controller->period;
    }
    config.bound = (struct lyap_named_list){
        controller->bounded, lyap_alloc(controller->bounded, sizeof(struct lyap_named))};
    for (size_t k = 0; k < controller->bounded; k++) {
        size_t i = controller->bounded_state[k];
        config.bound.entry[k] =
            (struct lyap_named){.name = controller->plant->variable[i].name,
                                .value = plan->widening * lyap_controller_bound(controller, i)};
    }
    return config;
}

static int open_variant(struct variant *variant, struct lyap_error *error)
{
    const struct lyap_controller *given = variant->plan->controller;
    variant->config = change_settings(variant->plan);
    variant->model =
        lyap_model_new("the model", lyap_model_weights(given->model), given->plant, error);
    if (!variant->model || lyap_model_fit_bound(variant->model, &variant->config, error))
        return -1;
    variant->controller =
        lyap_controller_new(&variant->config, given->plant, variant->model, error);
    variant->scenario[0] = variant->controller ? open_scenario(variant, 1, error) : NULL;
    variant->scenario[1] = variant->scenario[0] ? open_scenario(variant, -1, error) : NULL;
    return variant->scenario[1] ? 0 : -1;
}

static void close_variant(struct variant *variant)
{
    lyap_scenario_free(variant->scenario[0]);
    lyap_scenario_free(variant->scenario[1]);
    lyap_controller_free(variant->controller);
    lyap_model_free(variant->model);
    free(variant->config.bound.entry);
}

static void count_tick(void *user, const struct lyap_sim_sample *sample,
                       const struct lyap_state *state)
{
    struct tally *tally = user;
    const struct lyap_record *record = sample->record;
    bool saturated = false;
    (void)state;
    for (size_t j = 0; j < tally->plant->inputs && record->enable; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(tally->plant, tally->plant->variable) + j;
        saturated |= record->u[j] <= input->min || record->u[j] >= input->max;
    }
    tally->saturated += saturated;
    const struct lyap_symptom *symptom = lyap_symptom_of(&record->symptoms, record->reason);
    if (!record->certified && symptom) {
        tally->count[sample->settled][symptom->cause]++;
        tally->last[sample->settled][symptom->cause] = *symptom;
    }
}

static void run_episode(void *shared, size_t index, size_t worker)
{
    const struct variant *variant = shared;
    size_t number = variant->first + index, chief = 0;
    struct tally tally = {.plant = variant->controller->plant};
    (void)worker;
    struct lyap_score score =
        lyap_episode_run(&(struct lyap_episode){variant->scenario[number % 2], variant->controller,
                                                number, .watch = count_tick, .user = &tally});
    bool settled = !isnan(score.settled);
    for (size_t cause = 0; cause < CAUSES; cause++)
        chief = tally.count[settled][cause] > tally.count[settled][chief] ? cause : chief;
    variant->result[index] = (struct lyap_trial_result){
        score, settled ? score.settled : score.certified,
        (double)tally.saturated / (double)(score.ticks - score.verdicts[LYAP_SAFE] + 1),
        score.latch ? score.latch_symptom : tally.last[settled][chief]};
}

int lyap_trial_run(const struct lyap_trial_plan *plan, size_t first, size_t count,
                   struct lyap_trial_result *result, struct lyap_error *error)
{
    struct variant variant = {plan, .first = first, .result = result};
    int status = open_variant(&variant, error);
    if (!status)
        lyap_parallel(count, 0, run_episode, &variant);
    close_variant(&variant);
    return status;
}
