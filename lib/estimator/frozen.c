#include "estimator/frozen.h"

#include "base/number.h"
#include "math/kernels.h"

#include <string.h>

/* The shares of reversals and repeats are taken over about this many readings. */
#define MEMORY 32.0
/* White noise reverses on two readings in three; noise of one count a sigma on one in four. */
#define NOISY_REVERSALS 0.3
/* Changes beyond this many declared sigmas are motion, and tell nothing of the noise. */
#define NOISE_SIGMAS 6.0
/* The chance of so many repeats by a sound sensor, and the least chance taken for a single one. */
#define FALSE_ALARM 1e-12
#define LEAST_CHANCE 0.03
/* A reading is under way after so many changes in a row, the last of some counts and no slower. */
#define MOVING 6
#define MOVING_COUNTS 3.5
#define NO_SLOWER 0.8

/* The change of a command, as a share of its range, that friction and loads should not absorb. */
#define PUSH 0.1
/* It must have been due to move the reading by this many sigmas and counts, over a few readings. */
#define RESPONSE 10.0
#define LEAST_READINGS 3

/* At zero or at the end of its range, a sound sensor may be clipped, or in a dead-band. */
static bool may_be_clipped(const struct lyap_plant *plant, size_t output, double y)
{
    long v = plant->output[output].variable;
    return y == 0 || (v >= 0 && !plant->variable[v].unranged &&
                      (y <= plant->variable[v].min || y >= plant->variable[v].max));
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
    if (size <= NOISE_SIGMAS * output->noise) {
        /* An encoder that dithers between two counts is not noisy: it may come to rest on one. */
        bool reversed = (change * health->change < 0) & (size > 1.5 * health->quantum);
        health->reversing += (reversed - health->reversing) * (1 / MEMORY);
    }
    health->changes = health->repeats ? 1 : health->changes + (health->changes < MOVING);
    health->under_way = (health->changes >= MOVING) & (size > MOVING_COUNTS * health->quantum) &
                        (size > NO_SLOWER * fabs(health->change));
    health->change = change;
    health->repeats = 0;
}

void lyap_frozen_compare(struct lyap_estimator *estimator, const double *y)
{
    const struct lyap_plant *plant = estimator->filter->plant;
    for (size_t o = 0; o < plant->outputs; o++) {
        struct lyap_health *health = &estimator->health[o];
        if (isnan(y[o]))
            continue;
        if (!health->has_reading)
            health->repeating = 1;
        else if (y[o] == health->reading)
            health->repeats += health->repeats < UINT32_MAX;
        else
            take_change(health, &plant->output[o], y[o] - health->reading);
        health->has_reading = true;
        health->reading = y[o];
    }
}

bool lyap_repeat_is_stale(const struct lyap_estimator *estimator, size_t output)
{
    const struct lyap_health *health = &estimator->health[output];
    return estimator->filter->watches_frozen && !lyap_estimator_coasts(estimator) &&
           health->repeats && (health->under_way || health->reversing > NOISY_REVERSALS);
}

static bool stopped_dead(const struct lyap_estimator *estimator, size_t output)
{
    const struct lyap_health *health = &estimator->health[output];
    return health->under_way && !may_be_clipped(estimator->filter->plant, output, health->reading);
}

static bool has_lost_its_noise(const struct lyap_estimator *estimator, size_t output)
{
    const struct lyap_health *health = &estimator->health[output];
    const struct lyap_plant *plant = estimator->filter->plant;
    if (health->reversing < NOISY_REVERSALS || may_be_clipped(plant, output, health->reading))
        return false;
    /* Readings repeat most in the middle of a count, and never twice as often as on average. */
    double chance = lyap_clamp(2 * health->repeating, LEAST_CHANCE, 0.9);
    double sigma = sqrt(estimator->sensor[output].roughness);
    chance = lyap_max(chance, lyap_min(erf(health->quantum / sigma / 2), 0.9));
    return pow(chance, health->stillness) < FALSE_ALARM;
}

/* The parts of a sensor's stall test. Both vectors are on the filter's core. */
struct stall {
    double *command;  /* in force when the reading last changed */
    double *response; /* the model's, to the command's change since then */
    double *undone;   /* how far the model would be from the estimate without the readings */
};

size_t lyap_frozen_size(const struct lyap_kalman *filter)
{
    return filter->watched_count * (filter->plant->inputs + 2 * filter->core_size);
}

static struct stall stall_of(const struct lyap_estimator *estimator, size_t watched)
{
    size_t inputs = estimator->filter->plant->inputs, size = estimator->filter->core_size;
    double *at = estimator->stall + watched * (inputs + 2 * size);
    return (struct stall){at, at + inputs, at + inputs + size};
}

static bool is_pushed(const struct lyap_plant *plant, const double *command, const double *before)
{
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    bool pushed = false;
    for (size_t j = 0; j < plant->inputs; j++)
        pushed |= fabs(command[j] - before[j]) >= PUSH * (input[j].max - input[j].min);
    return pushed;
}

static void propagate(struct lyap_estimator *estimator, double *vector)
{
    size_t size = estimator->filter->core_size;
    lyap_matvec(size, size, estimator->transition, vector, estimator->column);
    memcpy(vector, estimator->column, size * sizeof *vector);
}

void lyap_frozen_advance(struct lyap_estimator *estimator, int64_t time)
{
    const struct lyap_kalman *filter = estimator->filter;
    const struct lyap_plant *plant = filter->plant;
    const double *command = lyap_estimator_slot(estimator, time);
    for (size_t w = 0; w < filter->watched_count; w++) {
        struct lyap_health *health = &estimator->health[filter->watched[w]];
        struct stall stall = stall_of(estimator, w);
        if (!health->stillness || !(stopped_dead(estimator, filter->watched[w]) ||
                                    is_pushed(plant, command, stall.command))) {
            health->pushed = 0;
            continue;
        }
        if (!health->pushed++)
            memset(stall.response, 0, 2 * filter->core_size * sizeof(double));
        propagate(estimator, stall.response);
        propagate(estimator, stall.undone);
        for (size_t j = 0; j < plant->inputs; j++)
            for (size_t r = 0; r < filter->core_states; r++)
                stall.response[r] += (command[j] - stall.command[j]) *
                                     estimator->response[j * plant->states + filter->core[r]];
    }
}

/* The change of an output that a change of the core makes. */
static double seen(const struct lyap_estimator *estimator, const double *core)
{
    double change = 0;
    for (size_t c = 0; c < estimator->filter->core_size; c++)
        change += estimator->gradient[estimator->filter->core[c]] * core[c];
    return change;
}

/*
 * The response shows that this reading depends on the inputs that changed. The model's whole motion
 * must agree with it, since the change may only have brought the command to what holds the machine.
 */
static void judge_response(struct lyap_estimator *estimator, size_t watched)
{
    const struct lyap_kalman *filter = estimator->filter;
    size_t o = filter->watched[watched];
    const struct lyap_output *output = &filter->plant->output[o];
    struct lyap_health *health = &estimator->health[o];
    struct stall stall = stall_of(estimator, watched);
    if (health->stillness < LEAST_READINGS || health->pushed < LEAST_READINGS ||
        health->pushed < filter->max_age[o])
        return;
    lyap_output_gradient(estimator, o);
    double miss = estimator->expected[o] - health->reading;
    double motion =
        (output->wrap > 0 ? remainder(miss, output->wrap) : miss) + seen(estimator, stall.undone);
    double response = seen(estimator, stall.response);
    double least = RESPONSE * (output->noise + lyap_max(output->resolution, health->quantum)) +
                   2 * output->deadband + lyap_output_floor(estimator);
    bool is_due = fabs(response) > least && motion / response > 0.5;
    if (fabs(motion) > least && (is_due || stopped_dead(estimator, o))) {
        health->fault = LYAP_FAULT_NO_RESPONSE;
        health->high = health->reading + motion;
    }
}

/* A command near its limit is not holding the machine but driving it, so all of it is a push. */
static void note_command(const struct lyap_plant *plant, const double *command, double *before)
{
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    for (size_t j = 0; j < plant->inputs; j++)
        before[j] = lyap_min(command[j] - input[j].min, input[j].max - command[j]) >
                            PUSH * (input[j].max - input[j].min)
                        ? command[j]
                        : input[j].safe;
}

static void watch_stalls(struct lyap_estimator *estimator, const double *y)
{
    const struct lyap_kalman *filter = estimator->filter;
    for (size_t w = 0; w < filter->watched_count; w++) {
        const struct lyap_health *health = &estimator->health[filter->watched[w]];
        struct stall stall = stall_of(estimator, w);
        if (!health->stillness) {
            note_command(filter->plant, lyap_estimator_slot(estimator, health->changed_at - 1),
                         stall.command);
            continue;
        }
        if (!isnan(y[filter->watched[w]]))
            judge_response(estimator, w);
        for (size_t c = 0; health->pushed && c < filter->core_size; c++)
            stall.undone[c] -= estimator->shift[filter->core[c]];
    }
}

void lyap_frozen_judge(struct lyap_estimator *estimator, const double *y)
{
    const struct lyap_kalman *filter = estimator->filter;
    int64_t now = estimator->head->filtered_at;
    /* Many drives stop reading their sensors while they are off. */
    bool is_watching = filter->watches_frozen && !lyap_estimator_coasts(estimator);
    for (size_t o = 0; o < filter->plant->outputs; o++) {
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
        if (now - health->changed_at >= filter->max_age[o] && has_lost_its_noise(estimator, o)) {
            health->fault = LYAP_FAULT_NO_NOISE;
            health->high = health->stillness + 1.0;
        }
    }
    watch_stalls(estimator, y);
}
