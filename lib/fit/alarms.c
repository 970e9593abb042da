#include "fit/alarms.h"

#include "base/bundle.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "design/setup.h"
#include "plant/curves.h"

#include <lyap/loop.h>
#include <stdlib.h>
#include <string.h>

/* A row within this share of a tick is on time. */
#define ON_TIME 0.02
/* A log that is slower than the controller by this much is played at its own rate. */
#define SLOWER 1.5

static const enum lyap_reason counted[] = {LYAP_REASON_SENSOR, LYAP_REASON_NUMERIC,
                                           LYAP_REASON_CONTEXT_RANGE, LYAP_REASON_MODEL,
                                           LYAP_REASON_STATE_RANGE};

struct player {
    struct lyap_loop loop;
    struct lyap_log_alarms *alarms;
    const struct lyap_experiment *experiment;
    long row, cursor;
    double y[LYAP_MAX_OUTPUTS];
};

static void count_alarms(const struct player *player, const struct lyap_record *record, double time)
{
    struct lyap_log_alarms *alarms = player->alarms;
    alarms->ticks++;
    alarms->contradicts |= record->alarms & 1U << LYAP_REASON_MODEL;
    alarms->dropped += record->dropped;
    alarms->mismatch = fmax(alarms->mismatch, record->mismatch);
    for (size_t k = 0; k < LYAP_COUNT(counted); k++) {
        if (!(record->alarms & 1U << counted[k]))
            continue;
        for (size_t s = 0; !alarms->alarmed && s < record->symptoms.count; s++)
            if (lyap_cause_reason(record->symptoms.symptom[s].cause) == counted[k])
                lyap_symptom_text(player->loop.controller, &record->symptoms.symptom[s],
                                  alarms->first_cause.text, sizeof alarms->first_cause.text);
        if (!alarms->alarmed++)
            alarms->first_reason = counted[k], alarms->first_time = time;
        return;
    }
}

/* Each sensor's newest sample since the last tick, with the age of the newest row that had one. */
static struct lyap_input frame_at(struct player *player, double time)
{
    const struct lyap_controller *controller = player->loop.controller;
    const struct lyap_plant *plant = controller->plant;
    struct lyap_input input = {.seq = player->alarms->ticks};
    for (size_t o = 0; o < plant->outputs; o++)
        player->y[o] = NAN;
    for (; player->row < (long)player->experiment->rows; player->row++) {
        const double *row = lyap_experiment_row(player->experiment, player->row);
        double age = time - *row;
        if (age < -ON_TIME * controller->period)
            break;
        for (size_t o = 0; o < plant->outputs; o++) {
            long taken =
                player->row - (long)lyap_rows_late(&plant->output[o], player->experiment->period);
            const double *y = lyap_row_outputs(
                plant, lyap_experiment_row(player->experiment, taken > 0 ? taken : 0));
            if (isnan(y[o]))
                continue;
            player->y[o] = y[o];
            input.y = player->y;
            input.age_ns = llround(lyap_max(age, 0) * LYAP_NS_PER_SECOND);
        }
    }
    return input;
}

static void play(const struct lyap_controller *controller, const struct lyap_experiment *experiment,
                 struct lyap_log_alarms *alarms)
{
    struct player player = {lyap_loop_open(controller), alarms, .experiment = experiment};
    for (size_t tick = 0; player.row < (long)experiment->rows; tick++) {
        double time = *experiment->first + (double)tick * controller->period, u[LYAP_MAX_INPUTS];
        struct lyap_input input = frame_at(&player, time);
        struct lyap_record record;
        lyap_loop_tick(&player.loop, &input, &record);
        count_alarms(&player, &record, time);
        lyap_experiment_inputs(experiment, controller->plant->inputs, &player.cursor, time,
                               time + controller->period, u, NULL);
        lyap_commands_of(controller->plant, u, u);
        lyap_state_overrule(controller, player.loop.state, u, true);
    }
    lyap_loop_close(&player.loop);
}

/* A log need not hold every sample that the daemon would have had. */
static double longest_silence(const struct lyap_dataset *dataset)
{
    double longest = 0;
    for (size_t e = 0; e < dataset->count; e++)
        for (size_t o = 0; o < dataset->plant->outputs; o++) {
            const struct lyap_experiment *experiment = &dataset->experiment[e];
            double last = *experiment->first;
            for (long k = 0; k < (long)experiment->rows; k++) {
                const double *row = lyap_experiment_row(experiment, k);
                longest = lyap_max(longest, *row - last);
                last = isnan(lyap_row_outputs(dataset->plant, row)[o]) ? last : *row;
            }
        }
    return longest;
}

static int open_setup(struct lyap_setup *setup, const struct lyap_trial_controller *trial,
                      char **own, size_t count, struct lyap_error *error)
{
    /* The controller that would stop or fall back is not the one that drove the machine. */
    static const char *const fixed[] = {"model=",
                                        "proof=",
                                        "policy.kind=lqr",
                                        "supervisor.action.growth=continue",
                                        "supervisor.action.model=continue",
                                        "supervisor.action.context_range=continue"};
    const struct lyap_origin *origin = &trial->origin;
    const char **all =
        (const char **)lyap_alloc(origin->count + LYAP_COUNT(fixed) + count, sizeof *all);
    size_t used = 0;
    for (size_t k = 0; k < origin->count; k++)
        all[used++] = origin->overrides[k];
    for (size_t k = 0; k < LYAP_COUNT(fixed); k++)
        all[used++] = fixed[k];
    for (size_t k = 0; k < count; k++)
        if (own[k])
            all[used++] = own[k];
    struct lyap_bundle files = {0};
    if (trial->plant_text)
        lyap_bundle_add(&files, trial->plant_path, trial->plant_text, strlen(trial->plant_text));
    lyap_bundle_use(&files);
    int status = lyap_setup_open(setup, origin->path, all, used, error);
    lyap_bundle_use(NULL);
    lyap_bundle_clear(&files);
    free((void *)all);
    return status;
}

int lyap_log_alarms_find(struct lyap_log_alarms *alarms, const struct lyap_dataset *dataset,
                         const struct lyap_trial_controller *trial, struct lyap_error *error)
{
    const struct lyap_config *config = trial->config;
    for (size_t o = 0; o < dataset->plant->outputs; o++)
        if (!lyap_dataset_samples(dataset, o))
            return lyap_fail(error, "it would wait for a sample of %s",
                             dataset->plant->output[o].name);
    double hz = dataset->period * config->fast_hz > SLOWER ? 1 / dataset->period : config->fast_hz;
    double timeout = longest_silence(dataset) + 2 / hz;
    char *own[] = {trial->plant_text ? lyap_format("plant=%s", trial->plant_path) : NULL,
                   lyap_format("clock.fast_hz=%.17g", hz),
                   lyap_format("clock.slow_hz=%.17g", fmin(config->slow_hz, hz)),
                   lyap_format("sensors.delay=%.17g", trial->delay),
                   timeout > config->sensor_timeout ? lyap_format("sensors.timeout=%.17g", timeout)
                                                    : NULL};
    *alarms = (struct lyap_log_alarms){.hz = hz};
    struct lyap_setup setup;
    int status = open_setup(&setup, trial, own, LYAP_COUNT(own), error);
    for (size_t e = 0; !status && e < dataset->count; e++)
        play(setup.controller, &dataset->experiment[e], alarms);
    if (!status)
        lyap_setup_close(&setup);
    for (size_t k = 0; k < LYAP_COUNT(own); k++)
        free(own[k]);
    return status;
}
