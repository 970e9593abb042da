#include "sim/sensors.h"

#include "base/memory.h"

#include <math.h>

#define WHOLE_TICK 1e-9 /* a delay this near a whole number of ticks is one */

struct lyap_sensors lyap_sensors_open(const struct lyap_scenario *scenario,
                                      struct lyap_random random, struct lyap_pool **pool)
{
    size_t outputs = scenario->truth->outputs;
    struct lyap_sensors sensors = {.scenario = scenario,
                                   .own_lag = lyap_pool_alloc(pool, outputs, sizeof(uint64_t)),
                                   .phase = lyap_pool_doubles(pool, outputs),
                                   .exact = lyap_pool_doubles(pool, outputs),
                                   .bias = lyap_pool_doubles(pool, outputs),
                                   .stuck = lyap_pool_alloc(pool, outputs, sizeof(bool)),
                                   .dead = lyap_pool_alloc(pool, outputs, sizeof(bool)),
                                   .reading = lyap_pool_doubles(pool, outputs),
                                   .noise = lyap_pool_doubles(pool, outputs),
                                   .random = random};
    for (size_t i = 0; i < outputs; i++) {
        double ticks = (scenario->delay + scenario->truth->output[i].delay) / scenario->period;
        double lag = ceil(ticks - WHOLE_TICK);
        sensors.own_lag[i] = (uint64_t)lag;
        sensors.phase[i] = lag - ticks > WHOLE_TICK ? lag - ticks : 0;
        sensors.lag = sensors.own_lag[i] > sensors.lag ? sensors.own_lag[i] : sensors.lag;
    }
    sensors.queue = lyap_pool_doubles(pool, ((size_t)sensors.lag + 1) * outputs);
    return sensors;
}

double lyap_sensors_next_phase(const struct lyap_sensors *sensors, double share)
{
    double next = INFINITY;
    for (size_t i = 0; i < sensors->scenario->truth->outputs; i++)
        next = sensors->phase[i] > share && sensors->phase[i] < next ? sensors->phase[i] : next;
    return next;
}

double *lyap_sensors_frame(const struct lyap_sensors *sensors, uint64_t age)
{
    return sensors->queue + age % (sensors->lag + 1) * sensors->scenario->truth->outputs;
}

/* A Gauss-Markov process of unit variance, which is stationary from its first sample. */
static double next_noise(struct lyap_sensors *sensors, size_t output, uint64_t age)
{
    double correlation = sensors->scenario->sensor[output].correlation;
    double kept = age && correlation > 0 ? exp(-sensors->scenario->period / correlation) : 0;
    sensors->noise[output] = kept * sensors->noise[output] +
                             sqrt(1 - kept * kept) * lyap_random_normal(&sensors->random);
    return sensors->noise[output];
}

static double distort(struct lyap_sensors *sensors, size_t output, double value, uint64_t age)
{
    const struct lyap_sensor *sensor = &sensors->scenario->sensor[output];
    double seconds = ((double)age + sensors->phase[output]) * sensors->scenario->period;
    value += sensor->drift * seconds;
    double sigma = sensor->noise * sensors->scenario->noise_level;
    if (sigma > 0)
        value += sigma * next_noise(sensors, output, age);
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

void lyap_sensors_sample(struct lyap_sensors *sensors, const struct lyap_plant *plant, double *work,
                         const double *point, uint64_t age, double phase)
{
    const struct lyap_scenario *scenario = sensors->scenario;
    lyap_plant_measure(plant, work, point, sensors->exact);
    for (size_t i = 0; i < plant->outputs; i++) {
        if (sensors->phase[i] != phase)
            continue;
        const struct lyap_sensor *sensor = &scenario->sensor[i];
        double value = distort(sensors, i, sensors->exact[i] + sensors->bias[i], age);
        bool delivered = !sensors->dead[i] && is_due(sensor, age, scenario->period);
        if (!age || (delivered && !sensors->stuck[i]))
            sensors->reading[i] = value;
        if (age + sensors->own_lag[i] >= sensors->lag)
            lyap_sensors_frame(sensors, age + sensors->own_lag[i] - sensors->lag)[i] =
                delivered ? sensors->reading[i] : NAN;
    }
}
