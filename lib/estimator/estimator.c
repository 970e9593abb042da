#include "estimator/estimator.h"

#include "base/flat.h"
#include "base/number.h"
#include "base/symptoms.h"
#include "estimator/coasting.h"
#include "estimator/covariance.h"
#include "estimator/measurement_update.h"
#include "estimator/model_check.h"
#include "estimator/queue.h"
#include "estimator/stall.h"
#include "estimator/time_update.h"
#include "estimator/timeline.h"
#include "plant/curves.h"

#include <string.h>
#include <sys/param.h>

/* A first guess is at least this uncertain, as a share of the range: a machine ages when off. */
#define RECALLED_SIGMA 0.05
/* As shares of an input's range: how far a drive may overshoot a limit, and a small command. */
#define APPLIED_SLACK 0.25
#define SMALL_COMMAND 0.01

size_t lyap_estimator_bind(struct lyap_estimator *estimator, const struct lyap_kalman *kalman,
                           double *memory)
{
    const struct lyap_plant *plant = kalman->plant;
    size_t size = kalman->size, square = kalman->full_size * kalman->full_size;
    struct lyap_flat flat = {memory, 0};
    estimator->kalman = kalman;
    estimator->linearised = estimator->at_linearisation = false;
    estimator->waiting = 0;
    estimator->head = lyap_flat_objects(&flat, 1, sizeof *estimator->head);
    estimator->sensor = lyap_flat_objects(&flat, plant->outputs, sizeof *estimator->sensor);
    estimator->health = lyap_flat_objects(&flat, plant->outputs, sizeof *estimator->health);
    estimator->filtered.mean = lyap_flat_doubles(&flat, size);
    estimator->filtered.covariance = lyap_flat_doubles(&flat, square);
    estimator->predicted.mean = lyap_flat_doubles(&flat, size);
    estimator->predicted.covariance = lyap_flat_doubles(&flat, square);
    estimator->variance = lyap_flat_doubles(&flat, size);
    estimator->motion = lyap_flat_doubles(&flat, size);
    estimator->history = lyap_flat_doubles(&flat, kalman->history * plant->inputs);
    estimator->stretch = lyap_flat_doubles(&flat, kalman->is_timed ? kalman->history : 0);
    estimator->queue = lyap_flat_doubles(&flat, lyap_queue_size(kalman));
    estimator->stall = lyap_flat_doubles(&flat, lyap_stall_size(kalman));
    estimator->reference = lyap_flat_doubles(&flat, lyap_plant_point_size(plant));
    estimator->pressed = lyap_flat_doubles(&flat, size - kalman->first_load);
    estimator->corrected = lyap_flat_doubles(&flat, plant->states);
    estimator->explained = lyap_flat_doubles(&flat, plant->states);
    estimator->allowed = lyap_flat_doubles(&flat, plant->states);
    estimator->moved = lyap_flat_doubles(&flat, plant->states);
    estimator->plant_work = lyap_flat_doubles(&flat, lyap_plant_work_size(plant));
    estimator->transition = lyap_flat_doubles(&flat, kalman->full_size * kalman->full_states);
    estimator->sources =
        lyap_flat_doubles(&flat, (plant->inputs + plant->contexts) * kalman->full_states);
    estimator->own_noise = lyap_flat_doubles(&flat, kalman->full_size);
    estimator->product = lyap_flat_doubles(
        &flat, MAX(lyap_covariance_work_size(kalman), lyap_stall_work_size(kalman)));
    estimator->response = lyap_flat_doubles(&flat, plant->inputs * plant->states);
    estimator->point = lyap_flat_doubles(&flat, size);
    estimator->next = lyap_flat_doubles(&flat, size);
    estimator->kept_step = lyap_flat_doubles(
        &flat, kalman->delay < 1 ? 0 : 1 + lyap_plant_point_size(plant) + plant->states);
    estimator->correction = lyap_flat_doubles(&flat, size);
    estimator->column = lyap_flat_doubles(&flat, size);
    estimator->diagonal_noise = lyap_flat_doubles(&flat, size);
    estimator->gradient = lyap_flat_doubles(&flat, size);
    estimator->expected = lyap_flat_doubles(&flat, 2 * plant->outputs);
    return flat.used;
}

void lyap_estimator_command(struct lyap_estimator *estimator, int64_t time, const double *u)
{
    lyap_drives_of(estimator->kalman->plant, u, lyap_command_at(estimator, time));
}

static void forget_commands(struct lyap_estimator *estimator)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    for (size_t k = 0; k < estimator->kalman->history * plant->inputs; k++)
        estimator->history[k] = input[k % plant->inputs].initial;
}

static double first_guess(const struct lyap_kalman *kalman, size_t v)
{
    const struct lyap_plant *plant = kalman->plant;
    if (v < plant->states && !plant->variable[v].has_initial)
        return lyap_plant_nominal(plant)[v];
    return v < kalman->first_load ? plant->variable[v].initial : 0;
}

/* Context, and a constant disturbance, belong to the machine and not to one run. */
static bool outlasts_run(const struct lyap_kalman *kalman, size_t v)
{
    return v < kalman->first_load ? v >= kalman->plant->states
                                  : lyap_disturbance_at(kalman, v)->is_constant;
}

void lyap_estimator_init(struct lyap_estimator *estimator)
{
    estimator->head->has_run = false;
    memset(estimator->head->inside, 0, sizeof estimator->head->inside);
    memset(estimator->head->kept_variance, 0, sizeof estimator->head->kept_variance);
    for (size_t v = 0; v < estimator->kalman->size; v++)
        estimator->filtered.mean[v] = first_guess(estimator->kalman, v);
    forget_commands(estimator);
}

void lyap_estimator_restart(struct lyap_estimator *estimator, bool new_run)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    double *mean = estimator->filtered.mean;
    estimator->head->running = false;
    lyap_coasting_release(estimator, estimator->filtered);
    estimator->head->held = false;
    for (size_t v = 0; v < estimator->kalman->size; v++)
        if (!(fabs(mean[v]) <= LYAP_MAX_MAGNITUDE) ||
            (new_run && !outlasts_run(estimator->kalman, v)))
            mean[v] = first_guess(estimator->kalman, v);
    if (!new_run)
        return;
    forget_commands(estimator);
    memset(estimator->health, 0, plant->outputs * sizeof *estimator->health);
    estimator->head->distrusts_applied = false;
}

void lyap_estimator_abandon(struct lyap_estimator *estimator)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    lyap_estimator_restart(estimator, false);
    for (size_t v = 0; v < lyap_plant_order(plant); v++) {
        double *mean = &estimator->filtered.mean[v];
        *mean = v < plant->states ? lyap_plant_nominal(plant)[v]
                                  : lyap_variable_clamp(&plant->variable[v], *mean);
    }
}

static double prior_sigma(const struct lyap_estimator *estimator, size_t v)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    if (v >= kalman->first_load) {
        double kept =
            outlasts_run(kalman, v) ? estimator->head->kept_variance[v - kalman->first_load] : 0;
        return kept > 0 ? sqrt(kept) : lyap_disturbance_at(kalman, v)->spread;
    }
    const struct lyap_variable *variable = &kalman->plant->variable[v];
    if (v >= kalman->plant->states && estimator->head->has_run &&
        !lyap_is_parameter(kalman->plant, v))
        return lyap_min(variable->spread, RECALLED_SIGMA * lyap_variable_span(variable));
    return variable->spread;
}

static void start(struct lyap_estimator *estimator, int64_t now, int64_t sampled_at)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    size_t full_size = kalman->full_size;
    memset(estimator->filtered.covariance, 0, full_size * full_size * sizeof(double));
    memset(estimator->motion, 0, kalman->size * sizeof(double));
    memset(estimator->pressed, 0, (kalman->size - kalman->first_load) * sizeof(double));
    for (size_t v = 0; v < kalman->size; v++) {
        double variance = lyap_square(prior_sigma(estimator, v));
        bool in_tail = kalman->slot[v] == LYAP_DIAGONAL;
        estimator->variance[v] = in_tail ? variance : 0;
        if (!in_tail)
            estimator->filtered.covariance[kalman->slot[v] * (full_size + 1)] = variance;
    }
    for (size_t o = 0; o < kalman->plant->outputs; o++)
        estimator->sensor[o] = (struct lyap_innovations){.heard = now};
    struct lyap_estimator_head *head = estimator->head;
    head->running = head->has_run = true;
    head->unheard = kalman->plant->outputs;
    head->filtered_at = head->excited_until = sampled_at;
    for (size_t j = 0; j < kalman->plant->contexts; j++)
        head->peak_rate[j] = head->trend[j] = head->correction[j] = 0;
    lyap_model_check_clear(estimator);
    lyap_queue_clear(estimator);
}

static bool nearly_equal(size_t count, const double *a, const double *b)
{
    for (size_t j = 0; j < count; j++)
        if (fabs(a[j] - b[j]) > 1e-6 * fabs(b[j]))
            return false;
    return true;
}

/*
 * A field in the wrong unit is within the limits whenever the command is small. So once it has been
 * far beyond them, it counts again only after it has echoed a command that is not small.
 */
static bool trusts(struct lyap_estimator *estimator, const double *applied, const double *sent)
{
    const struct lyap_plant *plant = estimator->kalman->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    bool echoes = true, is_telling = false;
    for (size_t j = 0; j < plant->inputs; j++) {
        double span = input[j].max - input[j].min, slack = APPLIED_SLACK * span;
        if (!(applied[j] >= input[j].min - slack && applied[j] <= input[j].max + slack)) {
            lyap_note(&estimator->record->symptoms, LYAP_CAUSE_APPLIED, j, applied[j], input[j].min,
                      input[j].max);
            estimator->head->distrusts_applied = true;
            return false;
        }
        echoes &= fabs(applied[j] - sent[j]) <= SMALL_COMMAND * span;
        is_telling |= fabs(sent[j]) > 2 * SMALL_COMMAND * span;
    }
    estimator->head->distrusts_applied &= !(echoes && is_telling);
    return !estimator->head->distrusts_applied;
}

void lyap_estimator_applied(struct lyap_estimator *estimator, int64_t now, double age,
                            const double *applied, const double *otherwise)
{
    int64_t time = now - 1 - (int64_t)lyap_min(age, (double)estimator->kalman->history / 2);
    double drives[LYAP_MAX_INPUTS];
    if (applied)
        lyap_drives_of(estimator->kalman->plant, applied, drives);
    if (!applied || !trusts(estimator, drives, lyap_command_at(estimator, time))) {
        if (!(applied = otherwise))
            return;
        lyap_drives_of(estimator->kalman->plant, applied, drives);
    }
    /* Between two clocks, an echo of a neighbouring command tells of timing, not of a change. */
    for (int64_t t = time - 1; age > 0 && t <= time + 1 && t < now; t++)
        if (nearly_equal(estimator->kalman->plant->inputs, drives, lyap_command_at(estimator, t)))
            return;
    lyap_estimator_command(estimator, time, applied);
}

void lyap_estimator_sample(struct lyap_estimator *estimator, int64_t now, double age,
                           const double *y)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    struct lyap_estimator_head *head = estimator->head;
    struct lyap_instant at = lyap_instant_before(estimator, now, kalman->delay + age);
    if (!head->running) {
        start(estimator, now, at.period);
        lyap_measurement_adopt(estimator, y);
    }
    if (kalman->queue_slots)
        lyap_queue_take(estimator, now, age, y);
    else
        lyap_timeline_take(estimator, at, y);

    for (size_t o = 0; o < kalman->plant->outputs; o++)
        estimator->sensor[o].heard = isnan(y[o]) ? estimator->sensor[o].heard : now;
    memcpy(estimator->predicted.mean, estimator->filtered.mean, kalman->size * sizeof(double));
    memcpy(estimator->predicted.covariance, estimator->filtered.covariance,
           kalman->full_size * kalman->full_size * sizeof(double));
    head->predicted_at = head->filtered_at;
    estimator->linearised = true;
}

void lyap_estimator_predict(struct lyap_estimator *estimator, int64_t now)
{
    struct lyap_estimator_head *head = estimator->head;
    if (!estimator->linearised)
        lyap_time_update_linearise(estimator, estimator->predicted.mean, head->predicted_at);
    if (now - head->predicted_at >= (int64_t)estimator->kalman->history) {
        head->running = false;
    } else {
        int64_t from = head->predicted_at;
        if (estimator->kalman->queue_slots)
            from = lyap_queue_predict(estimator, from, now);
        lyap_time_update_span(estimator, estimator->predicted, from, now);
    }
    head->predicted_at = now;
    /* The next command is the drive's, and must not count on a hand that is about to let go. */
    lyap_coasting_release(estimator, estimator->predicted);
}
