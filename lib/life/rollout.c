#include "life/rollout.h"

#include "base/memory.h"
#include "base/number.h"
#include "life/reservoir.h"
#include "math/kernels.h"
#include "plant/curves.h"
#include "reference/reference.h"

#include <lyap/loop.h>
#include <string.h>
#include <sys/param.h>

#define STRETCHES 6
#define MOST_TICKS 4096 /* in a stretch */

struct recorded_stretch {
    double rates[LYAP_MAX_DECLARED_CONTEXTS]; /* the mean */
    double *start, *setpoints;                /* a point; a row for each tick */
};

struct lyap_rollouts {
    const struct lyap_controller *controller;
    struct lyap_pool *pool;
    size_t ticks, lag; /* of a stretch; of the sensors */
    struct lyap_reservoir reservoir;
    struct recorded_stretch kept[STRETCHES], taping;
    size_t taped;
    /* The survey under way, and where it has come to. */
    struct lyap_survey survey;
    struct recorded_stretch played[STRETCHES];
    double share[STRETCHES];
    size_t stretches, age, stretch, tick;
    struct lyap_loop loop;
    double *work, *point, *rest, *y, *readings; /* a ring of lag + 1 frames */
};

static size_t lag_of(const struct lyap_controller *controller, size_t output)
{
    double delay = controller->config->sensor_delay + controller->plant->output[output].delay;
    return (size_t)lyap_min(round(delay / controller->period), MOST_TICKS);
}

static struct recorded_stretch new_stretch(struct lyap_rollouts *rollouts)
{
    const struct lyap_plant *plant = rollouts->controller->plant;
    return (struct recorded_stretch){
        .start = lyap_pool_doubles(&rollouts->pool, lyap_plant_point_size(plant)),
        .setpoints = lyap_pool_doubles(&rollouts->pool, rollouts->ticks * plant->setpoints)};
}

struct lyap_rollouts *lyap_rollouts_new(const struct lyap_controller *controller, double seconds)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_pool *pool = NULL;
    struct lyap_rollouts *rollouts = lyap_pool_alloc(&pool, 1, sizeof *rollouts);
    rollouts->controller = controller;
    rollouts->ticks = (size_t)lyap_min(ceil(seconds / controller->period), MOST_TICKS);
    for (size_t o = 0; o < plant->outputs; o++)
        rollouts->lag = MAX(rollouts->lag, lag_of(controller, o));
    rollouts->y = lyap_pool_doubles(&pool, plant->outputs);
    rollouts->reservoir = lyap_reservoir_open(STRETCHES, lyap_plant_declared_contexts(plant));
    rollouts->work = lyap_pool_doubles(&pool, lyap_plant_work_size(plant));
    rollouts->point = lyap_pool_doubles(&pool, lyap_plant_point_size(plant));
    rollouts->rest = lyap_pool_doubles(&pool, lyap_plant_point_size(plant));
    rollouts->readings = lyap_pool_doubles(&pool, (rollouts->lag + 1) * plant->outputs);
    rollouts->pool = pool;
    rollouts->taping = new_stretch(rollouts);
    for (size_t i = 0; i < STRETCHES; i++) {
        rollouts->kept[i] = new_stretch(rollouts);
        rollouts->played[i] = new_stretch(rollouts);
    }
    return rollouts;
}

void lyap_rollouts_free(struct lyap_rollouts *rollouts)
{
    if (!rollouts)
        return;
    lyap_loop_close(&rollouts->loop);
    lyap_pool_free(rollouts->pool);
}

static void copy_stretch(const struct lyap_rollouts *rollouts, struct recorded_stretch *to,
                         const struct recorded_stretch *from)
{
    const struct lyap_plant *plant = rollouts->controller->plant;
    memcpy(to->rates, from->rates, sizeof to->rates);
    memcpy(to->start, from->start, lyap_plant_point_size(plant) * sizeof(double));
    memcpy(to->setpoints, from->setpoints, rollouts->ticks * plant->setpoints * sizeof(double));
}

void lyap_rollouts_record(struct lyap_rollouts *rollouts, const double *point,
                          const double *setpoint, const double *rates, double memory)
{
    const struct lyap_plant *plant = rollouts->controller->plant;
    struct recorded_stretch *taping = &rollouts->taping;
    double ticks = (double)rollouts->ticks;
    if (!rollouts->taped) {
        memcpy(taping->start, point, lyap_plant_point_size(plant) * sizeof *point);
        memset(taping->rates, 0, sizeof taping->rates);
    }
    memcpy(taping->setpoints + rollouts->taped * plant->setpoints, setpoint,
           plant->setpoints * sizeof *setpoint);
    lyap_axpy(lyap_plant_declared_contexts(plant), 1 / ticks, rates, taping->rates);
    if (++rollouts->taped < rollouts->ticks)
        return;
    rollouts->taped = 0;
    long slot = lyap_reservoir_offer(&rollouts->reservoir, taping->rates,
                                     ticks * rollouts->controller->period, memory);
    if (slot >= 0)
        copy_stretch(rollouts, &rollouts->kept[slot], taping);
}

void lyap_rollouts_begin(struct lyap_rollouts *rollouts, const struct lyap_survey *plan)
{
    rollouts->survey = (struct lyap_survey){plan->ages, .wear = plan->wear};
    memcpy(rollouts->survey.context, plan->context, sizeof plan->context);
    rollouts->stretches = rollouts->reservoir.count;
    rollouts->age = rollouts->stretch = rollouts->tick = 0;
    lyap_reservoir_shares(&rollouts->reservoir, rollouts->share);
    for (size_t i = 0; i < rollouts->stretches; i++) {
        copy_stretch(rollouts, &rollouts->played[i], &rollouts->kept[i]);
        lyap_axpy(rollouts->reservoir.contexts, rollouts->share[i], rollouts->kept[i].rates,
                  rollouts->survey.recorded);
    }
}

static bool are_busy(const struct lyap_rollouts *rollouts)
{
    return rollouts->age < rollouts->survey.ages;
}

/* The machine starts as far from its equilibrium as it really was. */
static void start_stretch(struct lyap_rollouts *rollouts)
{
    const struct lyap_plant *plant = rollouts->controller->plant;
    const struct recorded_stretch *stretch = &rollouts->played[rollouts->stretch];
    const double *context = rollouts->survey.context[rollouts->age];
    lyap_reference_point(plant, rollouts->work, LYAP_CONTEXT(plant, stretch->start),
                         stretch->setpoints, rollouts->rest, NULL);
    lyap_reference_point(plant, rollouts->work, context, stretch->setpoints, rollouts->point, NULL);
    for (size_t i = 0; i < plant->states; i++)
        rollouts->point[i] += stretch->start[i] - rollouts->rest[i];
    for (size_t k = 0; k <= rollouts->lag; k++)
        lyap_plant_measure(plant, rollouts->work, rollouts->point,
                           rollouts->readings + k * plant->outputs);
    lyap_loop_close(&rollouts->loop);
    rollouts->loop = lyap_loop_open(rollouts->controller);
    lyap_state_recall_context(rollouts->controller, rollouts->loop.state, context);
}

/* False if the loop has stopped, or the model is not defined. */
static bool simulate_tick(struct lyap_rollouts *rollouts)
{
    const struct lyap_controller *controller = rollouts->controller;
    const struct lyap_plant *plant = controller->plant;
    size_t tick = rollouts->tick, frames = rollouts->lag + 1;
    double *point = rollouts->point, rates[LYAP_MAX_CONTEXTS];
    lyap_plant_measure(plant, rollouts->work, point, rollouts->y);
    for (size_t o = 0; o < plant->outputs; o++)
        rollouts->readings[(tick + lag_of(controller, o)) % frames * plant->outputs + o] =
            rollouts->y[o];
    struct lyap_input input = {.y = rollouts->readings + tick % frames * plant->outputs,
                               .seq = tick,
                               .has_setpoint = true};
    memcpy(input.setpoint, rollouts->played[rollouts->stretch].setpoints + tick * plant->setpoints,
           plant->setpoints * sizeof(double));
    struct lyap_record record;
    lyap_loop_tick(&rollouts->loop, &input, &record);
    lyap_drives_of(plant, record.u, LYAP_INPUTS(plant, point));
    lyap_plant_context_rates(plant, rollouts->work, point, rates);
    lyap_stepper_advance(controller->stepper, rollouts->work, point, point);
    lyap_axpy(plant->contexts, controller->period, rates, LYAP_CONTEXT(plant, point));
    lyap_axpy(lyap_plant_declared_contexts(plant),
              rollouts->share[rollouts->stretch] / (double)rollouts->ticks, rates,
              rollouts->survey.rates[rollouts->age]);
    return !record.latch && lyap_usable(plant->contexts, rates);
}

bool lyap_rollouts_work(struct lyap_rollouts *rollouts, size_t ticks, struct lyap_survey *survey)
{
    if (!are_busy(rollouts))
        return false;
    while (ticks-- && are_busy(rollouts)) {
        if (!rollouts->tick)
            start_stretch(rollouts);
        if (!simulate_tick(rollouts))
            rollouts->survey.ages = rollouts->age;
        rollouts->tick = (rollouts->tick + 1) % rollouts->ticks;
        rollouts->stretch = (rollouts->stretch + !rollouts->tick) % rollouts->stretches;
        rollouts->age += !rollouts->tick && !rollouts->stretch;
    }
    if (are_busy(rollouts))
        return false;
    *survey = rollouts->survey;
    return true;
}
