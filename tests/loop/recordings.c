/*
 * Recordings outlive the release that wrote them. The samples are checked against what that release
 * did, never against what the step computes now. A released sample stays.
 */
#include "loop/rig.h"

#include "base/memory.h"
#include "controller/fields.h"
#include "controller/tick.h"
#include "recording/format2.h"
#include "recording/replay.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GEARMOTOR "tests/recordings/format-2.lyrec"
#define ROD "tests/stored/0.1.0/rod.lyrec"
#define ROD_LOG "tests/stored/0.1.0/telemetry.jsonl"

static json_t *ticks_in(const char *path)
{
    FILE *file = fopen(path, "re");
    json_t *ticks = json_array();
    for (json_t *line; (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(line))
        if (!strcmp(json_string_value(json_object_get(line, "type")), "tick"))
            json_array_append(ticks, line);
    fclose(file);
    return ticks;
}

/* An array's element, or the value itself. */
static double number_in(json_t *tick, const char *key, size_t index)
{
    json_t *value = json_object_get(tick, key);
    return json_number_value(json_is_array(value) ? json_array_get(value, index) : value);
}

static json_t *replayed_ticks(const char *path, struct lyap_replay_result *result)
{
    const char *log = scratch_file("replayed.jsonl", NULL);
    struct lyap_replay_options options = {.log = fopen(log, "we")};
    struct lyap_error error;
    ck_assert_msg(!lyap_replay(1, (char *const *)&path, &options, result, &error), "%s",
                  error.text);
    fclose(options.log);
    return ticks_in(log);
}

/* A copy with sound checksums, in which each chunk of a kind has `size` bytes at `offset`. */
static const char *changed(const char *path, uint32_t wanted, long offset, const void *bytes,
                           size_t size)
{
    FILE *file = fopen(path, "rbe");
    struct lyap_chunks payload = {0}, copy = {0};
    for (uint32_t kind; file && lyap_chunk_read(file, &kind, &payload) == LYAP_CHUNK_READ;) {
        char *chunk = memcpy(lyap_alloc(1, payload.size + size), payload.bytes, payload.size);
        if (kind == wanted)
            memcpy(chunk + (offset < 0 ? payload.size : (size_t)offset), bytes, size);
        lyap_chunks_add(&copy, kind, chunk,
                        payload.size + (kind == wanted && offset < 0 ? size : 0));
        free(chunk);
    }
    path = scratch_file("changed.lyrec", NULL);
    ck_assert(file && !fclose(file) &&
              !lyap_file_replace(path, copy.bytes, copy.size, &(struct lyap_error){""}));
    free(payload.bytes);
    free(copy.bytes);
    return path;
}

#define APPENDED (-1)

START_TEST(the_gearmotors_sample_opens_whole)
{
    struct lyap_replay_result result;
    json_t *ticks = replayed_ticks(source_path(GEARMOTOR), &result), *tick;
    ck_assert(result.first_tick == 79 && result.ticks == 102 && !result.gaps);
    ck_assert(!result.is_exact && !result.own_differences);
    ck_assert_str_eq(result.other_release, "0.1.0");
    double effort = 0, energy = 0;
    size_t k, projected = 0;
    json_array_foreach (ticks, k, tick) {
        effort += fabs(number_in(tick, "u", 0));
        energy += number_in(tick, "V", 0);
        projected += !strcmp(json_string_value(json_object_get(tick, "verdict")), "projected");
        ck_assert(json_is_true(json_object_get(tick, "certified")));
    }
    ck_assert_double_eq_tol(effort, 404.9134231744, 1e-8);
    ck_assert_double_eq_tol(energy, 0.1532331144167, 1e-10);
    ck_assert_uint_eq(projected, 52);
    json_decref(ticks);
}
END_TEST

/* The daemon's log lacks tick 0, which came before the first frame. */
static void expect_what_happened(json_t *replayed)
{
    static const char *const keys[] = {"t",     "seq",    "tick", "u",     "enable", "verdict",
                                       "audit", "reason", "V",    "decay", "drift",  "certified"};
    json_t *logged = ticks_in(source_path(ROD_LOG)), *tick;
    ck_assert_uint_eq(json_array_size(replayed), json_array_size(logged) + 1);
    size_t k;
    json_array_foreach (logged, k, tick)
        for (size_t i = 0; i < LYAP_COUNT(keys); i++)
            ck_assert_msg(json_equal(json_object_get(tick, keys[i]),
                                     json_object_get(json_array_get(replayed, k + 1), keys[i])),
                          "%s differs at tick %zu", keys[i], k + 1);
    json_decref(logged);
}

START_TEST(a_run_with_a_reload_and_a_latch_opens_whole)
{
    struct lyap_replay_result result;
    json_t *ticks = replayed_ticks(source_path(ROD), &result);
    ck_assert(result.ticks == 87 && result.setups == 2 && !result.gaps && !result.cut_short);
    expect_what_happened(ticks);
    json_decref(ticks);
}
END_TEST

/* A limit that the recording release did not have stands for a step that now decides otherwise. */
START_TEST(other_commands_are_shown_and_do_not_reach_the_estimate)
{
    static const char limit[] = "protection.slew.force=1";
    struct lyap_replay_result result;
    json_t *plain = replayed_ticks(source_path(ROD), &result);
    json_t *slowed = replayed_ticks(
        changed(source_path(ROD), LYAP_CHUNK_ORIGIN, APPENDED, limit, sizeof limit), &result);
    ck_assert(result.differences > 10 && !result.own_differences);
    ck_assert_msg(strstr(result.first_difference.text, "tick 1: force was -5, and is now -0.02"),
                  "%s", result.first_difference.text);
    ck_assert(result.largest > 4.9 && !strcmp(result.largest_input, "force"));
    expect_what_happened(slowed);
    for (size_t k = 1; k < 20; k++)
        ck_assert_double_eq_tol(number_in(json_array_get(slowed, k), "x", 1),
                                number_in(json_array_get(plain, k), "x", 1), 1e-9);
    json_decref(plain);
    json_decref(slowed);
}
END_TEST

static const struct lyap_field *field_in(const struct lyap_fields *fields, const char *name)
{
    const struct lyap_field *field = lyap_fields_find(fields, name, &(size_t){0});
    ck_assert_msg(field, "no %s", name);
    return field;
}

static const double *reals_in(const struct lyap_fields *fields, const char *name)
{
    return field_in(fields, name)->at;
}

/* Against the line that the same run logged for the tick before the checkpoint. */
static void expect_estimate(const struct lyap_fields *stored, json_t *tick)
{
    ck_assert_uint_eq(field_in(stored, "snapshot.energy")->count, (size_t)3 * 3);
    ck_assert_uint_eq(field_in(stored, "filtered.covariance")->count, (size_t)5 * 5);
    for (size_t i = 0; i < 3; i++)
        ck_assert_double_eq(reals_in(stored, "predicted.mean")[i], number_in(tick, "x", i));
    ck_assert_double_eq(*reals_in(stored, "envelope.bound"), number_in(tick, "envelope", 0));
    ck_assert_double_eq(*reals_in(stored, "mismatch.score"), number_in(tick, "mismatch", 0));
    ck_assert_double_eq_tol(*reals_in(stored, "filtered.context"), 40, 0.2);
    ck_assert_uint_eq(lyap_field_get(field_in(stored, "sensor.heard"), 3),
                      lyap_field_get(field_in(stored, "frame_at"), 0));
}

static void expect_run(const struct lyap_controller *controller, struct lyap_state *state,
                       json_t *tick)
{
    struct lyap_tick_parts work;
    lyap_tick_bind(&work, controller, state);
    ck_assert(state->seq == (uint64_t)number_in(tick, "seq", 0) && state->epoch == 1);
    ck_assert_int_eq(state->supervisor.latch, state->tick > 56 ? LYAP_REASON_SILENCE : 0);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_double_eq(state->sent[i], number_in(tick, "u", i));
        ck_assert_double_eq(lyap_command_at(&work.estimator, state->now)[i], state->sent[i]);
        ck_assert_double_eq(state->held[i], number_in(tick, "setpoint", i));
    }
}

START_TEST(format_2_checkpoints_hold_what_their_run_logged)
{
    struct rig rig = rig_open(source_path("tests/stored/rod.yaml"), "");
    json_t *logged = ticks_in(source_path(ROD_LOG));
    FILE *file = fopen(source_path(ROD), "rbe");
    struct lyap_chunks payload = {0};
    size_t estimates = 0, latches = 0;
    for (uint32_t kind; lyap_chunk_read(file, &kind, &payload) == LYAP_CHUNK_READ;) {
        struct lyap_fields stored;
        if (kind != LYAP_CHUNK_STATE)
            continue;
        struct lyap_state *state = lyap_state_new(rig.setup.controller);
        ck_assert(lyap_format2_fields(kind, &payload, rig.setup.plant, &stored) &&
                  lyap_state_take(rig.setup.controller, state, &stored, LYAP_GROUPS));
        json_t *tick = state->tick > 1 ? json_array_get(logged, state->tick - 2) : NULL;
        if (tick)
            expect_run(rig.setup.controller, state, tick);
        bool has_estimate = lyap_field_get(field_in(&stored, "envelope.started"), 0);
        if (has_estimate)
            expect_estimate(&stored, tick);
        estimates += has_estimate;
        latches += state->supervisor.latch != LYAP_REASON_NONE;
        free(state);
    }
    ck_assert(!fclose(file) && estimates && latches);
    free(payload.bytes);
    json_decref(logged);
    rig_close(&rig);
}
END_TEST

/* Its three states and its wear take as many cache lines as the states alone would. */
START_TEST(the_size_of_a_format_2_core_is_found)
{
    struct rig rig = rig_open(source_path("tests/stored/0.1.0/conf/gearmotor.yaml"), "");
    FILE *file = fopen(source_path(GEARMOTOR), "rbe");
    struct lyap_chunks payload = {0};
    struct lyap_fields stored;
    for (uint32_t kind = 0; kind != LYAP_CHUNK_STATE;)
        ck_assert(lyap_chunk_read(file, &kind, &payload) == LYAP_CHUNK_READ);
    ck_assert(lyap_format2_fields(LYAP_CHUNK_STATE, &payload, rig.setup.plant, &stored));
    ck_assert_uint_eq(field_in(&stored, "filtered.covariance")->count, (size_t)4 * 4);
    ck_assert_uint_eq(lyap_field_get(field_in(&stored, "tick"), 0), 79);
    fclose(file);
    free(payload.bytes);
    rig_close(&rig);
}
END_TEST

static void expect_refusal(const char *path, const char *cause)
{
    struct lyap_replay_result result;
    struct lyap_error error;
    ck_assert(
        lyap_replay(1, (char *const *)&path, &(struct lyap_replay_options){0}, &result, &error));
    ck_assert_msg(strstr(error.text, cause), "%s", error.text);
}

START_TEST(what_cannot_be_replayed_is_refused_by_name)
{
    const char *path = source_path(GEARMOTOR);
    expect_refusal(changed(path, LYAP_CHUNK_HEAD, 0, &(uint64_t){99}, 8), "format 99; ");
    expect_refusal(changed(path, LYAP_CHUNK_HEAD, 0, &(uint64_t){1}, 8), "format 1; ");
    expect_refusal(changed(path, LYAP_CHUNK_HEAD, 0, &(uint64_t){3}, 8), "no lyapd wrote");
    expect_refusal(changed(path, LYAP_CHUNK_STATE, APPENDED, "1234567", 8), "no lyapd wrote");
    expect_refusal(changed(path, LYAP_CHUNK_STATE, 40, "\2", 1), "no lyapd wrote");
    expect_refusal(changed(path, LYAP_CHUNK_TICK, 63, "\310", 1), "no lyapd wrote");
    expect_refusal(changed(path, LYAP_CHUNK_TICK, APPENDED, "", 1), "wrong size");
}
END_TEST

/* Writes a checkpoint and the tick, and reads the tick back. Returns the size of its row. */
static size_t store_tick(const struct rig *rig, const struct lyap_tick *tick,
                         struct lyap_tick *again, double *y)
{
    struct lyap_state *state = lyap_state_new(rig->setup.controller);
    struct lyap_chunks chunks = {0}, schema = {0}, row = {0};
    lyap_chunks_add_checkpoint(&chunks, rig->setup.controller, state);
    lyap_chunks_add_tick(&chunks, rig->setup.plant, tick);
    FILE *file = fmemopen(chunks.bytes, chunks.size, "r");
    uint32_t kind = 0;
    while (kind != LYAP_CHUNK_TICK_SCHEMA)
        ck_assert(lyap_chunk_read(file, &kind, &schema) == LYAP_CHUNK_READ);
    ck_assert(lyap_chunk_read(file, &kind, &row) == LYAP_CHUNK_READ && !fclose(file));
    struct lyap_fields stored;
    struct lyap_span names = {schema.bytes, schema.size};
    for (size_t size = 0; size < row.size; size++)
        ck_assert(!lyap_row_read(names, (struct lyap_span){row.bytes, size}, &stored));
    ck_assert(lyap_row_read(names, (struct lyap_span){row.bytes, row.size}, &stored) &&
              lyap_tick_take(again, y, rig->setup.plant, &stored));
    free(state);
    free(chunks.bytes);
    free(schema.bytes);
    free(row.bytes);
    return row.size;
}

START_TEST(a_tick_keeps_its_whole_input_in_a_short_row)
{
    static const double sent[] = {1, NAN, 3, 4};
    static const struct lyap_tick idle, full = {.input = {.y = sent,
                                                          .seq = UINT64_MAX,
                                                          .age_ns = -5,
                                                          .missed = UINT32_MAX,
                                                          .restarted = true,
                                                          .new_sender = true,
                                                          .drive_off = true,
                                                          .has_applied = true,
                                                          .has_proposal = true,
                                                          .has_setpoint = true,
                                                          .has_setpoint_rate = true,
                                                          .has_setpoint_acceleration = true,
                                                          .applied = {1, 2},
                                                          .proposal = {3, INFINITY},
                                                          .setpoint = {5, 6},
                                                          .setpoint_rate = {7, 8},
                                                          .setpoint_acceleration = {9, 10},
                                                          .command = LYAP_COMMAND_STOP,
                                                          .stop_reason = LYAP_REASON_CRASH}};
    static struct lyap_tick again;
    struct rig rig = rig_open(source_path("tests/stored/rod.yaml"), "");
    double y[LYAP_COUNT(sent)];
    ck_assert_uint_le(store_tick(&rig, &idle, &again, y), 128);
    ck_assert_mem_eq(&again.input, &idle.input, sizeof idle.input);
    store_tick(&rig, &full, &again, y);
    ck_assert_mem_eq(again.input.y, sent, sizeof sent);
    again.input.y = sent;
    ck_assert_mem_eq(&again.input, &full.input, sizeof full.input);
    rig_close(&rig);
}
END_TEST

SUITE(recordings)
{
    tcase_add_test(tests, the_gearmotors_sample_opens_whole);
    tcase_add_test(tests, a_run_with_a_reload_and_a_latch_opens_whole);
    tcase_add_test(tests, other_commands_are_shown_and_do_not_reach_the_estimate);
    tcase_add_test(tests, format_2_checkpoints_hold_what_their_run_logged);
    tcase_add_test(tests, the_size_of_a_format_2_core_is_found);
    tcase_add_test(tests, what_cannot_be_replayed_is_refused_by_name);
    tcase_add_test(tests, a_tick_keeps_its_whole_input_in_a_short_row);
}
