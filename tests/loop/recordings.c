/* Checkpoints, and recordings of other releases. */
#include "loop/rig.h"

#include "base/memory.h"
#include "guard/fields.h"
#include "record/recording.h"
#include "record/replay.h"

#include <stdlib.h>
#include <string.h>

#define SAMPLE "tests/recordings/format-2.lyrec"

struct twins {
    const struct lyap_controller *controller;
    struct lyap_state *kept, *restored;
};

static void step_both(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    struct twins *twins = user;
    const struct lyap_controller *controller = twins->controller;
    struct lyap_chunks chunks = {0}, payload = {0};
    struct lyap_fields stored;
    lyap_chunks_add_checkpoint(&chunks, controller, twins->kept);
    FILE *file = fmemopen(chunks.bytes, chunks.size, "r");
    ck_assert(lyap_chunk_read(file, &(uint32_t){0}, &payload) == LYAP_CHUNK_READ && !fclose(file));
    free(twins->restored);
    twins->restored = lyap_state_new(controller);
    ck_assert(lyap_chunk_state(&payload, &stored) &&
              lyap_state_take(controller, twins->restored, &stored, LYAP_GROUPS));
    free(chunks.bytes);
    free(payload.bytes);
    struct lyap_record a, b;
    lyap_step(controller, NULL, twins->kept, input, &a);
    lyap_step(controller, NULL, twins->restored, input, &b);
    const double first[] = {a.u[0], a.V, a.decay, a.drift, a.margin, a.envelope, a.mismatch};
    const double second[] = {b.u[0], b.V, b.decay, b.drift, b.margin, b.envelope, b.mismatch};
    ck_assert_mem_eq(first, second, sizeof first);
    ck_assert_msg(a.verdict == b.verdict && a.alarms == b.alarms && a.audit == b.audit,
                  "tick %d differs", (int)machine->tick);
}

static const struct {
    const char *controller, *settings, *scenario;
} runs[] = {
    {"conf/three-sensors.yaml", "",
     "{duration: 1, " RIG_B ", link: {loss: 0.1}, events: [{at: 0.52, setpoint: {theta: 0.1}}]}"},
    {"conf/gearmotor.yaml", "",
     "{duration: 1, start: {theta: 1, W: 0.5}, sensors: {noise: declared}, proposal: random}"},
    {"conf/cart-pole.yaml", "policy.kind=external",
     "{duration: 1, proposal: max, setpoint: {x: 0.85}, events: [{at: 0.6, until: 0.7, gap: "
     "true}]}"},
};

START_TEST(a_checkpoint_holds_all_that_the_next_tick_needs)
{
    struct rig rig = rig_open(source_path(runs[_i].controller), runs[_i].settings);
    const struct lyap_controller *controller = rig.setup.controller;
    struct twins twins = {controller, lyap_state_new(controller), lyap_state_new(controller)};
    struct lyap_error error;
    struct lyap_scenario *scenario =
        lyap_scenario_parse("test", runs[_i].scenario, rig.setup.config, rig.setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    struct lyap_episode episode = {scenario, controller, .edit = step_both, .user = &twins};
    ck_assert_uint_eq(lyap_episode_run(&episode).ticks, RIG_HZ);
    lyap_scenario_free(scenario);
    free(twins.kept);
    free(twins.restored);
    rig_close(&rig);
}
END_TEST

/* As if release 0.0.1 had written it, in this format, with checkpoints so much shorter. */
static int replay_sample(uint64_t version, size_t shorter, struct lyap_replay_result *result,
                         struct lyap_error *error)
{
    FILE *file = fopen(source_path(SAMPLE), "rbe");
    struct lyap_chunks payload = {0}, copy = {0};
    for (uint32_t kind; file && lyap_chunk_read(file, &kind, &payload) == LYAP_CHUNK_READ;) {
        if (kind == LYAP_CHUNK_HEAD)
            memcpy(payload.bytes, &(struct lyap_recording_head){version, "0.0.1", "baseline"},
                   payload.size);
        lyap_chunks_add(&copy, kind, payload.bytes,
                        payload.size - (kind == LYAP_CHUNK_STATE ? shorter : 0));
    }
    const char *path = scratch_file("older.lyrec", NULL);
    ck_assert(file && !fclose(file) && !lyap_file_replace(path, copy.bytes, copy.size, error));
    free(payload.bytes);
    free(copy.bytes);
    return lyap_replay(1, (char *const *)&path, &(struct lyap_replay_options){0}, result, error);
}

START_TEST(an_earlier_releases_recording_replays_whole)
{
    struct lyap_replay_result result;
    struct lyap_error error;
    ck_assert_msg(!replay_sample(2, 0, &result, &error), "%s", error.text);
    ck_assert(result.first_tick > 0 && result.ticks >= 100 && !result.gaps);
    ck_assert_str_eq(result.other_release, "0.0.1");
}
END_TEST

START_TEST(what_cannot_be_replayed_is_refused_by_name)
{
    struct lyap_replay_result result;
    struct lyap_error error;
    ck_assert(replay_sample(99, 0, &result, &error) && strstr(error.text, "format 99"));
    ck_assert(replay_sample(2, 64, &result, &error) && strstr(error.text, "no lyapd wrote"));
    ck_assert(replay_sample(1, 0, &result, &error) && strstr(error.text, "format 1; "));
}
END_TEST

SUITE(recordings)
{
    tcase_add_loop_test(tests, a_checkpoint_holds_all_that_the_next_tick_needs, 0,
                        LYAP_COUNT(runs));
    tcase_add_test(tests, an_earlier_releases_recording_replays_whole);
    tcase_add_test(tests, what_cannot_be_replayed_is_refused_by_name);
}
