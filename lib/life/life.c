#include "life/life.h"

#include "base/number.h"
#include "life/rollout.h"
#include "plant/curves.h"

#include <stdlib.h>
#include <string.h>

/* The shortest stretch that says anything of the duty: in time constants of the loop, and ticks. */
#define GLANCE_LOOP_TIMES 10
#define GLANCE_TICKS 20
/* In such stretches: how long a run is watched before a survey; the most smoothing of wear. */
#define WATCH 6
#define MOST_SMOOTHING 20
/* Short of that, wear is smoothed over this share of a block. */
#define SMOOTHING 0.25
/* There is a forecast for each block, but with no more ticks than this between them. */
#define MOST_TICKS 20000
/* Ticks of rollouts for each second of running, which is about 1 % of a core; and in one go. */
#define ROLLOUT_RATE 1000
#define MOST_ROLLOUT_TICKS 2000
/* Surveys grow rarer, until they are so many of the work's memories apart. */
#define SURVEY_MEMORIES 3
/* By default the warning comes with this share of a whole life left. */
#define WARNING_SHARE 0.25
/* It is taken back once the forecast is so many times what raises it. */
#define RECOVERED 2

struct lyap_life {
    const struct lyap_controller *controller;
    struct lyap_ageing ageing;
    struct lyap_life_memory memory;
    struct lyap_duty *duty;
    double watched, due_at; /* seconds of running, in this run */
    bool follows;           /* the last tick counted, and `point` is its own */
    bool is_short;
    struct lyap_rollouts *rollouts; /* NULL for an external policy, which cannot be asked */
    struct lyap_survey survey;
    double survey_at, rollout_ticks;
    bool is_informed;    /* this run has seen enough of the work, and has its first survey */
    bool keeps_recalled; /* until then, an earlier run's forecast is the better one */
    double *work, *point;
};

struct lyap_life *lyap_life_new(const struct lyap_controller *controller,
                                const struct lyap_life_memory *memory)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_ageing ageing =
        lyap_ageing_of(plant, lyap_max(GLANCE_LOOP_TIMES * controller->loop_time,
                                       GLANCE_TICKS * controller->period));
    if (!memchr(ageing.moves, true, ageing.contexts))
        return NULL;
    struct lyap_life *life = lyap_alloc(1, sizeof *life);
    life->controller = controller;
    life->ageing = ageing;
    life->duty = lyap_duty_new(plant);
    if (controller->config->policy_kind != LYAP_POLICY_EXTERNAL)
        life->rollouts = lyap_rollouts_new(controller, ageing.glance);
    life->due_at = ageing.glance;
    life->survey_at = WATCH * ageing.glance;
    life->work = lyap_doubles(lyap_plant_work_size(plant));
    life->point = lyap_doubles(lyap_plant_point_size(plant));
    if (memory && lyap_wear_history_fits(&memory->history, &ageing)) {
        life->memory = *memory;
        life->keeps_recalled = !isnan(memory->forecast.expected);
        return life;
    }
    struct lyap_life_forecast *forecast = &life->memory.forecast;
    lyap_wear_history_begin(&life->memory.history, &ageing);
    forecast->expected = forecast->least = forecast->most = NAN;
    for (size_t j = 0; j < ageing.contexts; j++)
        forecast->pace[j] = NAN;
    return life;
}

void lyap_life_free(struct lyap_life *life)
{
    if (!life)
        return;
    lyap_rollouts_free(life->rollouts);
    free(life->duty), free(life->work), free(life->point);
    free(life);
}

/* A machine may have been worn before its history began: by its present rates, for how long? */
static double whole_life(const struct lyap_life *life, const struct lyap_rate_model *model,
                         const double *context)
{
    const struct lyap_plant *plant = life->controller->plant;
    const struct lyap_variable *variable = LYAP_CONTEXT(plant, plant->variable);
    double rates[LYAP_MAX_DECLARED_CONTEXTS], spent = INFINITY;
    lyap_rate_model_rates(model, context, 0, rates);
    for (size_t j = 0; j < life->ageing.contexts; j++) {
        int direction = life->ageing.direction[j];
        double when_new = direction > 0 ? variable[j].min : variable[j].max;
        if (direction * rates[j] > 0 && !variable[j].unranged)
            spent = lyap_min(spent, (context[j] - when_new) / rates[j]);
    }
    return life->memory.forecast.expected +
           lyap_max(life->memory.history.age, isfinite(spent) ? spent : 0);
}

static void judge(struct lyap_life *life, const struct lyap_rate_model *model,
                  const double *context)
{
    double warning = life->controller->config->life_warning;
    if (!(warning > 0))
        warning = WARNING_SHARE * whole_life(life, model, context);
    life->is_short = life->memory.forecast.expected < (life->is_short ? RECOVERED : 1) * warning;
}

static void start_survey(struct lyap_life *life, const struct lyap_context_path *path)
{
    const struct lyap_wear_history *history = &life->memory.history;
    if (life->watched < life->survey_at)
        return;
    struct lyap_survey plan = lyap_survey_plan(&life->ageing, history, path);
    if (!life->rollouts || !plan.ages) {
        life->is_informed = true;
        return;
    }
    lyap_rollouts_begin(life->rollouts, &plan);
    life->survey_at = INFINITY;
}

static void go_on_surveying(struct lyap_life *life)
{
    if (!life->rollouts)
        return;
    life->rollout_ticks += lyap_min(ROLLOUT_RATE * life->controller->period, MOST_ROLLOUT_TICKS);
    size_t ticks = (size_t)life->rollout_ticks;
    life->rollout_ticks -= (double)ticks;
    if (!lyap_rollouts_work(life->rollouts, ticks, &life->survey))
        return;
    life->is_informed = true;
    life->due_at = life->watched;
    life->survey_at =
        life->watched +
        lyap_max(lyap_min(life->watched, SURVEY_MEMORIES * lyap_wear_memory(&life->memory.history)),
                 WATCH * life->ageing.glance);
}

static void renew(struct lyap_life *life, const double *setpoint,
                  const struct lyap_constants *constants)
{
    const struct lyap_plant *plant = life->controller->plant;
    const struct lyap_wear_history *history = &life->memory.history;
    struct lyap_life_forecast forecast = {0};
    struct lyap_present present = {.constants = *constants};
    memcpy(present.setpoint, setpoint, plant->setpoints * sizeof *setpoint);
    memcpy(present.context, LYAP_CONTEXT(plant, life->point), plant->contexts * sizeof(double));
    for (size_t j = 0; j < life->ageing.contexts; j++)
        if (life->ageing.direction[j])
            present.context[j] = history->level[j];
    struct lyap_pool *pool = NULL;
    struct lyap_rate_model model =
        lyap_rate_model_fit(plant, &life->ageing, history, &life->survey,
                            lyap_workload_new(life->duty, plant, &pool), present.context);
    struct lyap_context_path *path = lyap_pool_alloc(&pool, 1, sizeof *path);
    lyap_forecast_run(&forecast, plant, &model, &present, path);
    for (size_t j = 0; j < life->ageing.contexts; j++)
        forecast.pace[j] = life->ageing.direction[j] ? model.law[j].pace.mean : NAN;
    start_survey(life, path);
    if (life->is_informed || !life->keeps_recalled)
        life->memory.forecast = forecast;
    if (life->is_informed)
        judge(life, &model, present.context);
    lyap_pool_free(pool);
    double longest = lyap_min(lyap_min(history->block_seconds, life->watched),
                              MOST_TICKS * life->controller->period);
    life->due_at = life->watched + lyap_max(longest, life->ageing.glance);
}

/* False if the plant is not defined there. */
static bool learn(struct lyap_life *life, const double *u, const double *estimate,
                  const double *setpoint)
{
    const struct lyap_plant *plant = life->controller->plant;
    struct lyap_wear_history *history = &life->memory.history;
    struct lyap_wear_block tick = {.seconds = life->controller->period};
    const double *now = LYAP_CONTEXT(plant, estimate), *before = LYAP_CONTEXT(plant, life->point);
    double rates[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < life->ageing.contexts; j++) {
        tick.mean[LYAP_WEAR_LEVEL][j] = now[j];
        tick.mean[LYAP_WEAR_OBSERVED][j] = (now[j] - before[j]) / tick.seconds;
    }
    memcpy(life->point, estimate, lyap_plant_order(plant) * sizeof *estimate);
    memcpy(LYAP_INPUTS(plant, life->point), u, plant->inputs * sizeof *u);
    lyap_plant_context_rates(plant, life->work, life->point, rates);
    if (!lyap_usable(plant->contexts, now) || !lyap_usable(life->ageing.contexts, rates))
        return false;
    memcpy(tick.mean[LYAP_WEAR_DECLARED], rates, life->ageing.contexts * sizeof *rates);
    /* A new estimate moves as it converges, which is no motion of the machine. */
    if (!life->follows || life->watched < life->ageing.glance)
        memcpy(tick.mean[LYAP_WEAR_OBSERVED], rates, life->ageing.contexts * sizeof *rates);
    lyap_wear_history_add(
        history, &life->ageing, &tick, life->memory.forecast.pace,
        lyap_min(SMOOTHING * history->block_seconds, MOST_SMOOTHING * life->ageing.glance));
    lyap_duty_add(life->duty, plant, life->point, setpoint, rates, tick.seconds,
                  lyap_wear_memory(history));
    if (life->rollouts)
        lyap_rollouts_record(life->rollouts, life->point, setpoint, rates,
                             lyap_wear_memory(history));
    return true;
}

static void count_down(double *seconds, double passed)
{
    *seconds = *seconds < passed ? 0 : *seconds - passed;
}

bool lyap_life_take(struct lyap_life *life, const struct lyap_record *record,
                    const double *estimate, const double *setpoint,
                    const struct lyap_constants *constants)
{
    double period = life->controller->period;
    double drives[LYAP_MAX_INPUTS];
    lyap_drives_of(life->controller->plant, record->u, drives);
    life->follows = estimate && record->enable && learn(life, drives, estimate, setpoint);
    if (!life->follows)
        return false;
    life->watched += period;
    count_down(&life->memory.forecast.expected, period);
    count_down(&life->memory.forecast.least, period);
    count_down(&life->memory.forecast.most, period);
    go_on_surveying(life);
    if (life->watched < life->due_at)
        return false;
    renew(life, setpoint, constants);
    return true;
}

const struct lyap_life_memory *lyap_life_memory(const struct lyap_life *life)
{
    return &life->memory;
}

bool lyap_life_is_short(const struct lyap_life *life)
{
    return life->is_short;
}
