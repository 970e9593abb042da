#include "estimator/frozen.h"

#include "base/number.h"

/* The shares of reversals and repeats are taken over about this many readings. */
#define MEMORY 32.0
/* White noise reverses a reading's bend on three readings in four, and smooth motion on none. */
#define NOISY_REVERSALS 0.3
/* In declared sigmas: greater bends are motion, and smaller ones the round-off of a simulator. */
#define GREATEST_NOISE 12.0
#define LEAST_NOISE 1e-4
/* The chance of so many repeats by a sound sensor, and the least chance taken for a single one. */
#define FALSE_ALARM 1e-12
#define LEAST_CHANCE 0.03
/* A reading is under way after so many changes in a row, the last of some counts and no slower. */
#define MOVING 6
#define MOVING_COUNTS 3.5
#define NO_SLOWER 0.8

static bool is_at_edge(const struct lyap_plant *plant, size_t output, double y)
{
    long v = plant->output[output].variable;
    return v >= 0 && !plant->variable[v].unranged &&
           (y <= plant->variable[v].min || y >= plant->variable[v].max);
}

static inline void take_change(struct lyap_health *health, const struct lyap_output *output,
                               double change)
{
    double size = fabs(change);
    if (health->repeats) {
        double kept = pow(1 - 1 / MEMORY, health->repeats);
        health->reversing *= kept;
        health->repeating = 1 - (1 - health->repeating) * kept;
    }
    health->repeating *= 1 - 1 / MEMORY;
    double bend = change - health->change;
    if (fabs(bend) <= GREATEST_NOISE * output->noise) {
        /* An encoder that dithers between two counts is not noisy: it may come to rest on one. */
        bool reversed = (bend * health->bend < 0) & (fabs(bend) > 2.5 * health->quantum) &
                        (fabs(bend) > LEAST_NOISE * output->noise);
        health->reversing += (reversed - health->reversing) * (1 / MEMORY);
    }
    health->bend = bend;
    health->changes = health->repeats ? 1 : health->changes + (health->changes < MOVING);
    health->under_way = (health->changes >= MOVING) & (size > MOVING_COUNTS * health->quantum) &
                        (size > NO_SLOWER * fabs(health->change));
    health->change = change;
    health->repeats = 0;
}

void lyap_frozen_compare(struct lyap_estimator *estimator, const double *y)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    for (size_t o = 0; o < plant->outputs; o++) {
        struct lyap_health *health = &estimator->health[o];
        if (isnan(y[o]))
            continue;
        if (health->has_reading && y[o] == health->reading)
            health->repeats += health->repeats < UINT32_MAX;
        else if (health->has_reading)
            take_change(health, &plant->output[o], y[o] - health->reading);
        health->has_reading = true;
        health->reading = y[o];
    }
}

bool lyap_repeat_is_stale(const struct lyap_estimator *estimator, size_t output)
{
    const struct lyap_health *health = &estimator->health[output];
    return estimator->kalman->watches_frozen && !lyap_estimator_coasts(estimator) &&
           health->repeats && (health->under_way || health->reversing > NOISY_REVERSALS);
}

/* A sound sensor may be clipped at the end of its range, and a speed may end at zero. */
bool lyap_stopped_dead(const struct lyap_estimator *estimator, size_t output)
{
    const struct lyap_health *health = &estimator->health[output];
    return health->stillness && health->under_way && health->reading != 0 &&
           !is_at_edge(estimator->kalman->plant, output, health->reading);
}

static bool has_lost_its_noise(const struct lyap_estimator *estimator, size_t output)
{
    const struct lyap_health *health = &estimator->health[output];
    const struct lyap_plant *plant = estimator->kalman->plant;
    bool in_deadband = health->reading == 0 && plant->output[output].deadband > 0;
    if (health->reversing < NOISY_REVERSALS || in_deadband ||
        is_at_edge(plant, output, health->reading))
        return false;
    /* Readings repeat most in the middle of a count, and never twice as often as on average. */
    double chance = lyap_clamp(2 * health->repeating, LEAST_CHANCE, 0.9);
    double sigma = sqrt(estimator->sensor[output].roughness);
    chance = lyap_max(chance, lyap_min(erf(health->quantum / sigma / 2), 0.9));
    return pow(chance, health->stillness) < FALSE_ALARM;
}

void lyap_frozen_judge(struct lyap_estimator *estimator, const double *y)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    int64_t now = estimator->head->filtered_at;
    /* Many drives stop reading their sensors while they are off. */
    bool is_watching = kalman->watches_frozen && !lyap_estimator_coasts(estimator);
    for (size_t o = 0; o < kalman->plant->outputs; o++) {
        struct lyap_health *health = &estimator->health[o];
        if (isnan(y[o]))
            continue;
        if (!health->repeats || !is_watching) {
            health->stillness = 0;
            health->under_way &= is_watching;
            health->changed_at = now;
            continue;
        }
        health->stillness += health->stillness < UINT32_MAX;
        if (now - health->changed_at >= kalman->confirmation[o] &&
            has_lost_its_noise(estimator, o)) {
            health->fault = LYAP_FAULT_NO_NOISE;
            health->high = health->stillness + 1.0;
        }
    }
}
