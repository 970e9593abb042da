#include "loop/rig.h"

#include "base/memory.h"
#include "supervisor/symptom.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct rig rig_open(const char *controller_path, const char *settings)
{
    const char *overrides[16];
    char *words = lyap_format("%s", settings), *rest = NULL;
    size_t count = 0;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        ck_assert_uint_lt(count, LYAP_COUNT(overrides));
        overrides[count++] = word;
    }
    struct rig rig = {0};
    struct lyap_error error;
    int failed = lyap_setup_open(&rig.setup, controller_path, overrides, count, &error);
    free(words);
    ck_assert_msg(!failed, "%s", error.text);
    return rig;
}

struct rig rig_open_actuator(const char *settings)
{
    return rig_open(source_path("conf/actuator.yaml"), settings);
}

struct rig rig_open_plant(const char *plant_text, const char *settings)
{
    scratch_file("plant.yaml", plant_text);
    return rig_open(scratch_file("controller.yaml", "plant: plant.yaml\n"), settings);
}

struct rig rig_open_changed(const char *controller, const char *base, const char *changes,
                            const char *settings)
{
    char *path = realpath(source_path(base), NULL);
    char *text = lyap_format("base: %s\n%s", path, changes);
    free(path);
    char *all = lyap_format("plant=%s %s", scratch_file("changed.yaml", text), settings);
    struct rig rig = rig_open(source_path(controller), all);
    free(all);
    free(text);
    return rig;
}

struct lyap_error rig_refusal(const char *plant_text)
{
    struct lyap_setup setup;
    struct lyap_error error;
    scratch_file("plant.yaml", plant_text);
    ck_assert(
        lyap_setup_open(&setup, scratch_file("c.yaml", "plant: plant.yaml"), NULL, 0, &error));
    return error;
}

void rig_close(struct rig *rig)
{
    free(rig->tick);
    lyap_setup_close(&rig->setup);
}

static void edit(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    const struct rig *rig = user;
    if (rig->edit)
        rig->edit(machine->tick, input);
}

/* In every test: each alarm and latch comes with its cause. */
static void check_symptoms(const struct lyap_record *record, const struct lyap_record *before)
{
    uint32_t fresh =
        (record->alarms & ~before->alarms) | (before->latch ? 0 : RIG_BIT(record->latch));
    for (enum lyap_reason r = LYAP_REASON_SILENCE; r < LYAP_REASONS; r++)
        if (fresh & RIG_BIT(r) && !lyap_symptom_of(&record->symptoms, r))
            ck_abort_msg("%s has no symptom", lyap_reason_name(r));
}

static void keep(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state)
{
    struct rig *rig = user;
    const double *estimate = lyap_state_estimate(rig->setup.controller, state);
    check_symptoms(sample->record,
                   rig->ticks ? &rig->tick[rig->ticks - 1].record : &(struct lyap_record){0});
    struct rig_tick *tick = &rig->tick[rig->ticks++];
    *tick = (struct rig_tick){.record = *sample->record,
                              .V = sample->V,
                              .decay = sample->decay,
                              .drift = sample->drift,
                              .error = sample->error};
    for (size_t i = 0; i < LYAP_COUNT(tick->x) && i < rig->setup.plant->states; i++) {
        tick->x[i] = sample->point[i];
        tick->estimate[i] = estimate ? estimate[i] : NAN;
    }
    size_t states = rig->setup.plant->states;
    tick->context = sample->point[states];
    tick->estimated_context = estimate ? estimate[states] : NAN;
}

void rig_run(struct rig *rig, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    ck_assert_int_lt(length, sizeof text);

    struct lyap_error error;
    struct lyap_scenario *scenario =
        lyap_scenario_parse("scenario", text, rig->setup.config, rig->setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    free(rig->tick);
    rig->tick = lyap_alloc(scenario->ticks, sizeof *rig->tick);
    rig->ticks = 0;
    rig->score = lyap_episode_run(&(struct lyap_episode){.scenario = scenario,
                                                         .controller = rig->setup.controller,
                                                         .number = rig->episode,
                                                         .edit = edit,
                                                         .watch = keep,
                                                         .user = rig});
    lyap_scenario_free(scenario);
}

void rig_expect_targets(const struct rig *rig, double scale, double sigma)
{
    const struct lyap_score *score = &rig->score;
    double bound =
        lyap_controller_bound(rig->setup.controller, rig->setup.plant->setpoint_state[0]);
    ck_assert_msg(!score->latch && !score->diverged && score->settled >= 99 &&
                      score->falsely <= 1 && fabs(score->offset[0]) <= sigma &&
                      bound <= 1.01 * fmax(0.02 * scale, 10 * sigma),
                  "settled %g %%, false %g %%, offset %g sigmas, bound %g, latch %d",
                  score->settled, score->falsely, score->offset[0] / sigma, bound, score->latch);
}

size_t rig_first_alarm(const struct rig *rig, enum lyap_reason reason, size_t from)
{
    while (from < rig->ticks && !(rig->tick[from].record.alarms & RIG_BIT(reason)))
        from++;
    return from;
}

size_t rig_count(const struct rig *rig, enum lyap_verdict verdict)
{
    size_t count = 0;
    for (size_t k = 0; k < rig->ticks; k++)
        count += rig->tick[k].record.verdict == verdict;
    return count;
}
