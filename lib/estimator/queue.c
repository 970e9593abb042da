#include "estimator/queue.h"

#include "base/number.h"
#include "estimator/output.h"
#include "estimator/reading.h"
#include "estimator/time_update.h"
#include "estimator/timeline.h"

#include <string.h>
#include <sys/param.h>

/* As in validation.c, a surprise is believed once so many readings in a row have shown it. */
#define CONFIRMED 3

/* The readings of one period, NaN for none, and how far into it each was taken. */
struct slot {
    double *y, *fraction;
};

/* After the slots: a row of outputs and a mean, as scratch. */
size_t lyap_queue_size(const struct lyap_kalman *kalman)
{
    size_t slots = kalman->queue_slots;
    return slots ? (2 * slots + 1) * kalman->plant->outputs + kalman->size : 0;
}

static double *scratch(const struct lyap_estimator *estimator)
{
    return estimator->queue +
           2 * estimator->kalman->queue_slots * estimator->kalman->plant->outputs;
}

static struct slot slot_at(const struct lyap_estimator *estimator, int64_t time)
{
    int64_t slots = (int64_t)estimator->kalman->queue_slots;
    size_t outputs = estimator->kalman->plant->outputs;
    double *y = estimator->queue + 2 * outputs * (size_t)((time % slots + slots) % slots);
    return (struct slot){y, y + outputs};
}

void lyap_queue_clear(struct lyap_estimator *estimator)
{
    for (double *at = estimator->queue; at < scratch(estimator); at++)
        *at = NAN;
}

/* Filters a period's readings, those of each instant together. False if it had none. */
static bool drain(struct lyap_estimator *estimator, int64_t time)
{
    size_t outputs = estimator->kalman->plant->outputs;
    struct slot slot = slot_at(estimator, time);
    double *y = scratch(estimator);
    for (size_t round = 0; round < outputs; round++) {
        double first = INFINITY;
        for (size_t o = 0; o < outputs; o++)
            first = isnan(slot.y[o]) ? first : fmin(first, slot.fraction[o]);
        if (isinf(first))
            return round > 0;
        for (size_t o = 0; o < outputs; o++) {
            bool is_due = slot.fraction[o] <= first + LYAP_ON_TIME;
            y[o] = is_due ? slot.y[o] : NAN;
            slot.y[o] = is_due ? NAN : slot.y[o];
        }
        lyap_timeline_take(estimator, (struct lyap_instant){time, first}, y);
    }
    return true;
}

void lyap_queue_take(struct lyap_estimator *estimator, int64_t now, double age, const double *y)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    struct lyap_instant oldest = lyap_instant_before(estimator, now, kalman->delay + age);
    int64_t from = estimator->head->filtered_at, slots = (int64_t)kalman->queue_slots;
    int64_t turn = MAX(oldest.period, from);
    for (int64_t time = from + 1; time < MIN(turn, from + slots); time++)
        drain(estimator, time);
    for (size_t o = 0; o < kalman->plant->outputs; o++) {
        if (isnan(y[o]))
            continue;
        /* The first reading is all that is known of the time before it, too. */
        double lead = estimator->sensor[o].ever_heard ? kalman->lead[o] : 0;
        struct lyap_instant at = lyap_instant_before(estimator, now, kalman->delay - lead + age);
        int64_t time = MAX(at.period, turn);
        if (time >= turn + slots)
            continue;
        slot_at(estimator, time).y[o] = y[o];
        slot_at(estimator, time).fraction[o] = at.fraction + (double)(at.period - time);
    }
    if (!drain(estimator, turn))
        lyap_timeline_take(estimator, oldest, slot_at(estimator, turn).y);
}

/* Gains and context stay as filtered, since nothing here keeps them within their bounds. */
static bool follows(const struct lyap_kalman *kalman, size_t slot)
{
    size_t v = kalman->full[slot];
    return v < kalman->plant->states || (v >= kalman->first_load && !lyap_is_gain(kalman, v));
}

/* The predicted covariance with the output at hand goes to `column`. Returns its variance. */
static double find_link(struct lyap_estimator *estimator)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t size = kalman->full_size;
    double variance = 0;
    for (size_t r = 0; r < size; r++) {
        estimator->column[r] = 0;
        for (size_t c = 0; c < size; c++)
            estimator->column[r] += estimator->predicted.covariance[r * size + c] *
                                    estimator->gradient[kalman->full[c]];
        variance += estimator->column[r] * estimator->gradient[kalman->full[r]];
    }
    return lyap_max(variance, 0);
}

static void update(struct lyap_estimator *estimator, struct lyap_gain gain)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const double *link = estimator->column;
    size_t size = kalman->full_size;
    for (size_t r = 0; r < size; r++) {
        if (follows(kalman, r))
            estimator->predicted.mean[kalman->full[r]] += gain.mean * link[r];
        for (size_t c = 0; c < size; c++)
            if (follows(kalman, r) || follows(kalman, c))
                estimator->predicted.covariance[r * size + c] -=
                    gain.variance * (link[r] * link[c]);
    }
}

/* By a reading from `back` of a period before the predicted mean, under that period's command. */
static void correct(struct lyap_estimator *estimator, size_t o, double y, double back, int64_t time)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    const struct lyap_output *output = &kalman->plant->output[o];
    double *surprises = &scratch(estimator)[o],
           *motion = scratch(estimator) + kalman->plant->outputs;
    size_t slot = output->variable < 0 ? LYAP_DIAGONAL : kalman->slot[output->variable];
    if ((output->variable >= 0 && slot == LYAP_DIAGONAL) || !lyap_is_plausible(kalman, o, y) ||
        estimator->health[o].fault)
        return;
    lyap_outputs_expect(estimator, estimator->predicted.mean, motion, -back, time);
    lyap_output_gradient(estimator, o);
    double pace = estimator->expected[o] - estimator->expected[kalman->plant->outputs + o];
    struct lyap_reading reading = lyap_read_output(kalman, o, y, estimator->expected[o], 0, pace);
    lyap_widen_reading(&reading, estimator->output_noise);
    double prior = find_link(estimator);
    *surprises = lyap_is_in_gate(&reading, prior) ? 0 : *surprises + 1;
    if (*surprises > 0 && (*surprises < CONFIRMED || slot == LYAP_DIAGONAL))
        return;
    if (*surprises > 0) {
        estimator->predicted.covariance[slot * (kalman->full_size + 1)] +=
            lyap_square(reading.outside);
        prior = find_link(estimator);
    }
    double noise = lyap_clamp(lyap_innovations_noise(&estimator->sensor[o]), kalman->least_noise[o],
                              reading.usual);
    update(estimator, lyap_weigh_reading(&reading, prior + noise));
}

int64_t lyap_queue_predict(struct lyap_estimator *estimator, int64_t from, int64_t to)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t outputs = kalman->plant->outputs;
    double *motion = scratch(estimator) + outputs, *mean = estimator->predicted.mean;
    int64_t end = MIN(to, estimator->head->filtered_at + (int64_t)kalman->queue_slots - 1);
    memset(scratch(estimator), 0, outputs * sizeof(double));
    for (int64_t time = from; time < end; time++) {
        struct slot during = slot_at(estimator, time), after = slot_at(estimator, time + 1);
        memcpy(motion, mean, kalman->size * sizeof *mean);
        lyap_time_update_span(estimator, estimator->predicted, time, time + 1);
        for (size_t v = 0; v < kalman->size; v++)
            motion[v] = mean[v] - motion[v];
        for (size_t o = 0; o < outputs; o++) {
            if (!isnan(during.y[o]) && during.fraction[o] > LYAP_ON_TIME)
                correct(estimator, o, during.y[o], 1 - during.fraction[o], time);
            if (!isnan(after.y[o]) && after.fraction[o] <= LYAP_ON_TIME)
                correct(estimator, o, after.y[o], 0, time);
        }
    }
    return MAX(from, end);
}
