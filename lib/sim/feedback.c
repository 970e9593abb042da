#include "sim/feedback.h"

#include "base/memory.h"

#include <math.h>

#define WHOLE_TICK 1e-9 /* a delay this near a whole number of ticks is one */

struct lyap_feedback lyap_feedback_open(const struct lyap_scenario *scenario,
                                        struct lyap_random random, struct lyap_pool **pool)
{
    size_t outputs = scenario->truth->outputs;
    double ticks = scenario->delay / scenario->period, lag = ceil(ticks - WHOLE_TICK);
    return (struct lyap_feedback){.scenario = scenario,
                                  .lag = (uint64_t)lag,
                                  .phase = lag - ticks > WHOLE_TICK ? lag - ticks : 0,
                                  .bias = lyap_pool_doubles(pool, outputs),
                                  .stuck = lyap_pool_alloc(pool, outputs, sizeof(bool)),
                                  .dead = lyap_pool_alloc(pool, outputs, sizeof(bool)),
                                  .reading = lyap_pool_doubles(pool, outputs),
                                  .queue = lyap_pool_doubles(pool, ((size_t)lag + 1) * outputs),
                                  .random = random};
}

double *lyap_feedback_frame(const struct lyap_feedback *feedback, uint64_t age)
{
    return feedback->queue + age % (feedback->lag + 1) * feedback->scenario->truth->outputs;
}

static double distort(struct lyap_feedback *feedback, const struct lyap_sensor *sensor,
                      double value, double seconds)
{
    value += sensor->drift * seconds;
    double sigma = sensor->noise * feedback->scenario->noise_level;
    if (sigma > 0)
        value += sigma * lyap_random_normal(&feedback->random);
    if (fabs(value) < sensor->deadband)
        value = 0;
    if (sensor->wrap > 0)
        value = remainder(value, sensor->wrap);
    if (sensor->resolution > 0)
        value = sensor->resolution * round(value / sensor->resolution);
    return value;
}

static bool is_due(const struct lyap_sensor *sensor, uint64_t age, double period)
{
    return sensor->period <= period || age % (uint64_t)round(sensor->period / period) == 0;
}

void lyap_feedback_sample(struct lyap_feedback *feedback, const struct lyap_plant *plant,
                          double *work, const double *point, uint64_t age)
{
    const struct lyap_scenario *scenario = feedback->scenario;
    double *y = lyap_feedback_frame(feedback, age);
    double seconds = ((double)age + feedback->phase) * scenario->period;
    lyap_plant_measure(plant, work, point, y);
    for (size_t i = 0; i < plant->outputs; i++) {
        const struct lyap_sensor *sensor = &scenario->sensor[i];
        double value = distort(feedback, sensor, y[i] + feedback->bias[i], seconds);
        bool delivered = !feedback->dead[i] && is_due(sensor, age, scenario->period);
        if (!age || (delivered && !feedback->stuck[i]))
            feedback->reading[i] = value;
        y[i] = delivered ? feedback->reading[i] : NAN;
    }
}
