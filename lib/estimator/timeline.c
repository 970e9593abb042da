#include "estimator/timeline.h"

#include "base/number.h"
#include "estimator/measurement_update.h"
#include "estimator/time_update.h"

#define LEAST_HISTORY 256
/* Room for periods of half the usual length. */
#define CROWDING 2

/* Context moves slowly, so the filter does not wait for its sensors. */
static const struct lyap_output *latest_sensor(const struct lyap_plant *plant)
{
    const struct lyap_output *latest = NULL;
    for (const struct lyap_output *o = plant->output; o < plant->output + plant->outputs; o++)
        if (o->variable < (long)plant->states && o->delay > (latest ? latest->delay : 0))
            latest = o;
    return latest;
}

int lyap_timeline_plan(struct lyap_kalman *kalman, const struct lyap_config *config,
                       struct lyap_pool **pool, struct lyap_error *error)
{
    const struct lyap_plant *plant = kalman->plant;
    const struct lyap_output *latest = latest_sensor(plant);
    double own = latest ? latest->delay : 0, most_lead = 0;
    struct lyap_place place = latest ? latest->place : lyap_config_place(config, "sensors.delay");
    kalman->delay = (config->sensor_delay + own) * config->fast_hz;
    if (kalman->delay > LYAP_MAX_DELAY_TICKS + LYAP_ON_TIME)
        return lyap_fail_at(error, place,
                            "a delay of %g s is more than %d ticks; lower clock.fast_hz",
                            config->sensor_delay + own, LYAP_MAX_DELAY_TICKS);
    kalman->lead = lyap_pool_doubles(pool, plant->outputs);
    for (size_t o = 0; o < plant->outputs; o++) {
        double lead = (own - plant->output[o].delay) * config->fast_hz;
        kalman->lead[o] = lyap_max(lead, 0);
        kalman->context_delay = lyap_max(kalman->context_delay, -lead);
        most_lead = lyap_max(most_lead, lead);
    }
    if (most_lead * (double)plant->outputs > LYAP_MAX_QUEUED)
        return lyap_fail_at(error, place,
                            "beside %zu outputs, one may be at most %.0f ticks later than another; "
                            "lower clock.fast_hz",
                            plant->outputs, floor(LYAP_MAX_QUEUED / (double)plant->outputs));
    kalman->is_timed = config->clock_mode == LYAP_CLOCK_FRAME ||
                       (config->clock_mode == LYAP_CLOCK_LOCKSTEP && config->lockstep_t);
    kalman->queue_slots = most_lead > 0 ? CROWDING * ((size_t)most_lead + 2) : 0;
    for (kalman->history = LEAST_HISTORY; (double)kalman->history < CROWDING * kalman->delay;)
        kalman->history *= 2;
    return 0;
}

void lyap_timeline_pass(struct lyap_estimator *estimator, int64_t now, uint64_t periods,
                        double stretch)
{
    for (uint64_t k = 1; k <= periods && k <= estimator->kalman->history; k++)
        *lyap_stretch_at(estimator, now - (int64_t)k) = stretch / (double)periods;
}

struct lyap_instant lyap_instant_before(const struct lyap_estimator *estimator, int64_t now,
                                        double lag)
{
    int64_t most = (int64_t)estimator->kalman->history - 2, back = 0;
    double length = 1;
    if (!estimator->kalman->is_timed) {
        lag = lyap_min(lag, (double)most);
        back = (int64_t)ceil(lag - LYAP_ON_TIME);
        return (struct lyap_instant){now - back, (double)back - lag};
    }
    while (lag > LYAP_ON_TIME && back < most) {
        length = 1 + *lyap_stretch_at(estimator, now - ++back);
        lag -= length;
    }
    return (struct lyap_instant){now - back, lyap_max(-lag / length, 0)};
}

void lyap_timeline_take(struct lyap_estimator *estimator, struct lyap_instant at, const double *y)
{
    struct lyap_estimator_head *head = estimator->head;
    lyap_time_update_linearise(estimator, estimator->filtered.mean, head->filtered_at);
    lyap_time_update_span(estimator, estimator->filtered, head->filtered_at, at.period);
    if (at.period > head->filtered_at)
        head->filtered_at = at.period;
    /* Jitter can date a newer sample before an older one. */
    double fraction = at.fraction + (double)(at.period - head->filtered_at);
    if (head->unheard)
        lyap_measurement_adopt(estimator, y);
    lyap_measurement_update(estimator, fabs(fraction) > LYAP_ON_TIME ? fraction : 0, y);
}
