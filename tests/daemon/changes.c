/* Setpoints, reloads, crashes, and replaying them. */
#include "daemon/rig.h"

#include "recording/recording.h"
#include "recording/replay.h"

#include <pthread.h>
#include <stdatomic.h>

static void configure(const char *more)
{
    char *text = lyap_format("%s%s", rig_config, more);
    rig_files();
    scratch_file("controller.yaml", text);
    free(text);
}

static void change_plant(const char *from, const char *to)
{
    const char *at = strstr(rig_plant, from);
    ck_assert(at);
    char *text = lyap_format("%.*s%s%s", (int)(at - rig_plant), rig_plant, to, at + strlen(from));
    scratch_file("plant.yaml", text);
    free(text);
}

static struct lyap_replay_result replay(const char *path, const char *other_model)
{
    struct lyap_replay_result result;
    struct lyap_error error;
    if (lyap_replay(1, (char *const *)&path,
                    &(struct lyap_replay_options){.other_model = other_model}, &result, &error))
        ck_abort_msg("%s", error.text);
    return result;
}

static struct lyap_replay_result replay_exactly(const char *path)
{
    struct lyap_replay_result result = replay(path, NULL);
    ck_assert_msg(!result.differences, "%s", result.first_difference.text);
    ck_assert(result.is_exact && !result.gaps);
    return result;
}

START_TEST(a_setpoint_is_followed_or_refused)
{
    struct rig rig = {0};
    rig_start(&rig, NULL);
    rig_steps(&rig, 1);
    AWAIT(value_at(rig_status(&rig), "last")); /* a reply leaves before its tick is told */
    ck_assert(strstr(rig_order(&rig, "set", "p=30"), "unreachable"));
    ck_assert(strstr(rig_order(&rig, "set", "T=1"), "these do: p"));
    ck_assert(rig_order(&rig, "set", "p=0,5") && rig_order(&rig, "dance", NULL));
    ck_assert_pstr_eq(rig_order(&rig, "set", "p=0.5"), NULL);
    rig_steps(&rig, 2000);
    ck_assert_double_eq_tol(rig.y[0], 0.5, 0.01);
    rig_end(&rig);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "set")), 1);
}
END_TEST

START_TEST(a_context_out_of_range_latches_and_is_recorded)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("recorder.mode=alarms", "recorder.seconds=1"));
    rig_steps(&rig, 200);
    for (int i = 0; i < 12; i++) {
        rig_steps(&rig, 40);
        rig_status(&rig); /* the main thread keeps up, as it would in real time */
        rig_status(&rig);
    }
    rig.y[2] = 120;
    UNTIL(rig.reply.reason == LYAP_REASON_CONTEXT_RANGE, rig_steps(&rig, 1));
    uint64_t alarmed = rig.reply.tick;
    UNTIL(!rig.reply.enable, rig_steps(&rig, 1));
    rig.y[2] = 20;
    rig_steps(&rig, 20);
    ck_assert(!rig.reply.enable && rig.reply.reason == LYAP_REASON_CONTEXT_RANGE);
    AWAIT(strstr(text_of(rig.log), "\"recording\""));
    rig_end(&rig);
    struct lyap_replay_result result =
        replay_exactly(text_at(events_in(rig.log, "recording"), "0.path"));
    ck_assert(result.first_tick > 0 && result.first_tick + 150 < alarmed);
    ck_assert(result.last_tick > alarmed);
}
END_TEST

START_TEST(a_bad_reload_leaves_the_old_files_in_control)
{
    struct rig rig = {.y = {3, 0, 20}};
    rig_start(&rig, WITH("certificate.alpha=0.5"));
    rig_steps(&rig, 30);
    ck_assert(rig.reply.certified);
    scratch_file("junk", "no model");
    const char *const cases[][2] = {{"certificate: {alpah: 1}\n", "controller.yaml:7"},
                                    {"model: junk\n", "junk"},
                                    {"name: other\n", "needs a restart"}};
    for (size_t i = 0; i < LYAP_COUNT(cases); i++) {
        configure(cases[i][0]);
        const char *refusal = rig_order(&rig, "reload", NULL);
        ck_assert_msg(refusal && strstr(refusal, cases[i][1]), "%s", refusal);
    }
    configure("");
    change_plant("[-4, 4]", "[-2, 2]");
    ck_assert(strstr(rig_order(&rig, "reload", NULL), "p is now"));
    change_plant("u - p - v", "u + 9*p - v");
    ck_assert(strstr(rig_order(&rig, "reload", NULL), "present state"));
    ck_assert_int_eq(rig_notified(&rig, "READY=1"), 5);
    rig_steps(&rig, 1);
    ck_assert(rig.reply.certified && !rig_count(&rig, "reloads"));
    rig_end(&rig);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "reload_refused")), 5);
}
END_TEST

static const char *reload_with(struct rig *rig, const char *constraint)
{
    char *text = lyap_format("%sconstraints: {wall: %s}\n", rig_plant, constraint);
    scratch_file("plant.yaml", text);
    free(text);
    return rig_order(rig, "reload", NULL);
}

START_TEST(a_reload_cannot_bring_a_constraint_that_is_broken)
{
    struct rig rig = {.y = {1, 0, 20}};
    rig_start(&rig, NULL);
    rig_steps(&rig, 10);
    AWAIT(value_at(rig_status(&rig), "last"));
    ck_assert(strstr(reload_with(&rig, "p <= 0.5"), "present state breaks the constraint wall"));
    ck_assert_pstr_eq(rig_order(&rig, "set", "p=-1"), NULL);
    rig_steps(&rig, 2);
    ck_assert(strstr(reload_with(&rig, "p >= -0.5"), "in force breaks the constraint wall"));
    ck_assert_pstr_eq(reload_with(&rig, "p >= -1.5"), NULL);
    rig_steps(&rig, 10);
    ck_assert(strstr(rig_order(&rig, "set", "p=-1.6"), "unreachable"));
    rig_end(&rig);
}
END_TEST

static void write_outputs(const char *parameters, const char *outputs)
{
    char *text =
        lyap_format("parameters: {%s}\n%soutputs:\n%s  T: {}\n", parameters, rig_plant, outputs);
    scratch_file("plant.yaml", text);
    free(text);
}

START_TEST(a_reload_cannot_change_what_a_measurement_means)
{
    const char usual[] = "  p: {}\n  v: {}\n  w: {value: k*v + p, unit: V}\n";
    const char *const cases[][3] = {
        {"k: 2", "  p: {}\n  v: {}\n  w: {value: (k*v + p)*180/pi}\n", "value for the output w"},
        {"k: 2", "  p: {}\n  v: {}\n  w: {value: k*v + p + 0.1}\n", "value for the output w"},
        {"k: 2", "  p: {}\n  v: {}\n  w: {value: k*v + abs(p)}\n", "value for the output w"},
        {"k: 2", "  p: {value: v}\n  v: {value: p}\n  w: {value: k*v + p}\n", "output p"},
        {"k: -2", usual, "value for the output w"},
        {"k: 2", "  p: {wrap: 6.28}\n  v: {}\n  w: {value: k*v + p}\n", "wrap"},
        {"k: 2", "  p: {}\n  v: {}\n  w: {value: k*v + p, unit: mV}\n", "unit"},
        {"k: 2", "  p: {noise: 0.02}\n  v: {unit: m/s}\n  w: {value: p + v + v}\n", NULL},
        {"k: 2.001", usual, NULL}};
    struct rig rig = {0};
    rig_files();
    write_outputs("k: 2", usual);
    rig_start(&rig, NULL);
    for (size_t i = 0; i < LYAP_COUNT(cases); i++) {
        write_outputs(cases[i][0], cases[i][1]);
        const char *refusal = rig_order(&rig, "reload", NULL), *cause = cases[i][2];
        ck_assert_msg(cause ? refusal && strstr(refusal, cause) && strstr(refusal, "plant.yaml:")
                            : !refusal,
                      "case %zu: %s", i, refusal ? refusal : "accepted");
        rig_notified(&rig, "");
    }
    rig_end(&rig);
}
END_TEST

START_TEST(a_reload_cannot_shut_out_the_state_or_the_setpoint)
{
    struct rig rig = {.y = {1, 0, 20}};
    rig_start(&rig, NULL);
    ck_assert_pstr_eq(rig_order(&rig, "set", "p=2"), NULL);
    if (_i)
        ck_assert_pstr_eq(rig_order(&rig, "stop", NULL), NULL);
    rig_steps(&rig, 3);
    AWAIT(number_at(rig_status(&rig), "last.seq") == 2);
    change_plant("unit: m,", "unit: m, limits: [1.5, 3], setpoint: 2,");
    ck_assert(strstr(rig_order(&rig, "reload", NULL), "p is now"));
    change_plant("unit: m,", "unit: m, limits: [-1.5, 1.5],");
    ck_assert(strstr(rig_order(&rig, "reload", NULL), "p is set to 2, outside these limits"));
    change_plant("unit: m,", "unit: mm,");
    ck_assert(strstr(rig_order(&rig, "reload", NULL), "another unit for p"));
    change_plant("unit: m,", "unit: m, limits: [-3, 3],");
    ck_assert_pstr_eq(rig_order(&rig, "reload", NULL), NULL);
    rig_end(&rig);
}
END_TEST

START_TEST(a_set_value_outlasts_a_reload_and_the_files_own_does_not)
{
    struct rig rig = {0};
    rig_start(&rig, NULL);
    const char *const files[] = {"setpoint: {p: 0.25}\n", "setpoint: {p: -1}\n"};
    for (size_t i = 0; i < LYAP_COUNT(files); i++) {
        if (i)
            ck_assert_pstr_eq(rig_order(&rig, "set", "p=0.5"), NULL);
        rig_steps(&rig, 1);
        configure(files[i]);
        ck_assert_pstr_eq(rig_order(&rig, "reload", NULL), NULL);
        rig_steps(&rig, 2000);
        ck_assert_double_eq_tol(rig.y[0], i ? 0.5 : 0.25, 0.01);
    }
    rig_end(&rig);
}
END_TEST

START_TEST(a_shadow_is_logged_never_applied_and_can_take_over)
{
    rig_design("eager", "weights.p=2");
    struct rig rig = {0}, undisturbed = {.log = scratch_file("undisturbed", NULL)};
    rig_start(&undisturbed, NULL);
    rig_steps(&undisturbed, 100);
    rig_end(&undisturbed);
    rig_start(&rig, WITH("name=axis", "recorder.mode=continuous"));
    const char *const stages[] = {"policy: {shadow: eager}\n",
                                  "model: eager\npolicy: {kind: lqr}\n"};
    rig_steps(&rig, 50);
    for (size_t i = 0; i < LYAP_COUNT(stages); i++) {
        configure(stages[i]);
        ck_assert_pstr_eq(rig_order(&rig, "reload", NULL), NULL);
        rig_steps(&rig, 50);
    }
    rig_end(&rig);
    json_t *ticks = lines_in(rig.log, "tick");
    ck_assert(!value_at(ticks, "49.shadow") && !value_at(ticks, "100.shadow"));
    ck_assert_double_eq_tol(number_at(ticks, "99.u.0"), undisturbed.reply.u[0], 1e-6);
    double shadow = number_at(ticks, "99.shadow.0"),
           apart = fabs(shadow - number_at(ticks, "99.u.0"));
    ck_assert(apart > 0.1 && fabs(number_at(ticks, "100.proposal.0") - shadow) < apart / 4);

    const char *folder = scratch_file("state/axis/recordings", NULL);
    unlink(scratch_file("plant.yaml", NULL)); /* a recording stands alone */
    ck_assert(replay_exactly(folder).ticks == 151);
    struct lyap_replay_result other = replay(folder, scratch_file("eager", NULL));
    ck_assert(other.other_largest > 0.1 && other.other_largest_tick < 100);
}
END_TEST

struct reloader {
    struct rig *rig;
    long total;
    atomic_long done;
};

static void *reload_often(void *argument)
{
    struct reloader *reloader = argument;
    for (; reloader->done < reloader->total; reloader->done++) {
        configure(reloader->done % 2 ? "model: model\n"
                                     : "model: model\ncertificate: {alpha: 0.4}\n");
        ck_assert_pstr_eq(rig_order(reloader->rig, "reload", NULL), NULL);
        rig_notified(reloader->rig, "");
    }
    return NULL;
}

/* Under a sanitizer, a leak also fails the daemon's exit. */
START_TEST(reloads_under_load_lose_no_tick)
{
    rig_design("model", NULL);
    configure("model: model\n");
    struct rig rig = {0};
    rig_start(&rig, WITH("clock.mode=timer", "sensors.timeout=1", "name=axis", "policy.kind=lqr",
                         "recorder.mode=continuous"));
    rig_steps(&rig, 1);
    struct reloader reloader = {&rig, .total = 20};
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, reload_often, &reloader));
    while (reloader.done < reloader.total) {
        rig_steps(&rig, 1);
        ck_assert(rig.reply.enable);
    }
    pthread_join(thread, NULL);
    rig_end(&rig);
    json_t *counters = value_at(lines_in(rig.log, "stop"), "0.counters");
    ck_assert(number_at(counters, "reloads") == (double)reloader.total);
    ck_assert(number_at(counters, "ticks") == (double)json_array_size(lines_in(rig.log, "tick")));
    ck_assert(replay_exactly(scratch_file("state/axis/recordings", NULL)).setups >=
              (uint64_t)reloader.total);
}
END_TEST

static uint64_t last_recorded(const char *folder)
{
    struct lyap_replay_result result;
    return lyap_replay(1, (char *const *)&folder, &(struct lyap_replay_options){0}, &result,
                       &(struct lyap_error){""})
               ? 0
               : result.last_tick;
}

START_TEST(a_kill_latches_and_leaves_a_recording)
{
    const char *const *settings = WITH("clock.mode=timer", "name=axis");
    struct rig rig = {0};
    rig_start(&rig, settings);
    rig_steps(&rig, 25);
    uint64_t lived = rig.reply.tick;
    AWAIT(last_recorded(scratch_file("run/axis.recorder", NULL)) >= lived);
    rig_stop(&rig, SIGKILL);
    rig.log = scratch_file("second", NULL);
    rig_start(&rig, settings);
    rig_connect(&rig, NULL);
    rig_steps(&rig, 1);
    ck_assert(!rig.reply.enable && rig.reply.reason == LYAP_REASON_CRASH);
    ck_assert_pstr_eq(rig_order(&rig, "record", NULL), NULL);
    rig_end(&rig);
    json_t *kept = events_in(rig.log, "recording");
    ck_assert(strstr(text_at(kept, "0.path"), "crash"));
    ck_assert(replay_exactly(text_at(kept, "0.path")).last_tick >= lived);
    replay_exactly(text_at(kept, "1.path"));
}
END_TEST

static const char *record_steps(struct rig *rig, int steps)
{
    rig_start(rig, WITH("recorder.mode=alarms"));
    rig_steps(rig, steps);
    ck_assert_pstr_eq(rig_order(rig, "record", NULL), NULL);
    rig_end(rig);
    return text_at(events_in(rig->log, "recording"), "0.path");
}

/* A copy with sound checksums, but one chunk of a kind changed, and the very last byte cut off. */
static const char *falsified(const char *path, uint32_t wanted, uint64_t number,
                             void (*change)(struct lyap_chunks *payload))
{
    FILE *file = fopen(path, "rbe");
    struct lyap_chunks payload = {0}, copy = {0};
    uint64_t seen = 0;
    for (uint32_t kind; file && lyap_chunk_read(file, &kind, &payload) == LYAP_CHUNK_READ;) {
        if (kind == wanted && seen++ == number)
            change(&payload);
        lyap_chunks_add(&copy, kind, payload.bytes, payload.size);
    }
    ck_assert(file && !fclose(file));
    path = scratch_file("falsified", NULL);
    ck_assert(!lyap_file_replace(path, copy.bytes, copy.size - 1, &(struct lyap_error){""}));
    free(payload.bytes);
    free(copy.bytes);
    return path;
}

static void change_a_measurement(struct lyap_chunks *tick)
{
    tick->bytes[tick->size - 2 * sizeof(double) - 3] ^= 1;
}

static void scribble(struct lyap_chunks *payload)
{
    memset(payload->bytes, 0x22, payload->size);
}

static void expect_refusal(const char *path, const char *cause)
{
    struct lyap_replay_result result;
    struct lyap_error error;
    ck_assert(
        lyap_replay(1, (char *const *)&path, &(struct lyap_replay_options){0}, &result, &error));
    ck_assert_msg(strstr(error.text, cause), "%s", error.text);
}

START_TEST(rehearsals_leave_no_trace)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("clock.mode=frame", "name=axis", "recorder.mode=continuous"));
    for (int64_t due = lyap_clock_now(); rig.seq < 40; rig_steps(&rig, 1))
        lyap_clock_sleep_until(due += (int64_t)(PERIOD * LYAP_NS_PER_SECOND));
    rig_end(&rig);
    ck_assert(replay_exactly(scratch_file("state/axis/recordings", NULL)).ticks > 40);
}
END_TEST

START_TEST(replay_finds_the_first_difference_and_refuses_damage)
{
    struct rig rig = {0};
    const char *path = record_steps(&rig, 60);
    struct lyap_replay_result result =
        replay(falsified(path, LYAP_CHUNK_TICK, 41, change_a_measurement), NULL);
    ck_assert_msg(result.cut_short && strstr(result.first_difference.text, "tick 41: "), "%s",
                  result.first_difference.text);
    FILE *file = fopen(path, "r+e");
    ck_assert(file && !fseek(file, -9, SEEK_END) && fputc('!', file) && !fclose(file));
    expect_refusal(path, "damaged");
    expect_refusal(rig.log, "not a lyapd recording");
}
END_TEST

/* Sound checksums do not make a checkpoint's flags and times safe to step. */
START_TEST(replay_refuses_a_checkpoint_that_no_run_wrote)
{
    const char *path = record_steps(&(struct rig){0}, 3);
    expect_refusal(falsified(path, LYAP_CHUNK_STATE, 0, scribble), "no lyapd wrote");
}
END_TEST

START_TEST(context_with_no_sensor_survives_a_restart)
{
    rig_files();
    scratch_file("plant.yaml", "inputs: {u: {min: -5, max: 5}}\n"
                               "states: {p: {rate: v}, v: {rate: u - p - v}}\n"
                               "context:\n"
                               "  T: {range: [0, 100], rate: 0}\n"
                               "  W: {range: [0, 100], initial: 1, rate: 1}\n"
                               "outputs: [p, v, T]\n");
    struct rig rig = {0};
    double worn = 1;
    for (int run = 0; run < 2; run++) {
        rig_start(&rig, WITH("clock.mode=frame", "sensors.timeout=1", "name=axis"));
        rig_steps(&rig, 200);
        AWAIT(number_at(rig_status(&rig), "last.seq") == (double)rig.reply.seq);
        double now = number_at(rig_status(&rig), "last.context.1");
        ck_assert_double_gt(now, worn + 0.9);
        worn = now;
        rig_end(&rig);
    }
}
END_TEST

/* Where a machine wears unseen, the error of its gain is a constant. At rest nothing shows it. */
START_TEST(a_gain_error_survives_a_restart_of_the_same_plant)
{
    const char *const *settings = WITH("clock.mode=frame", "sensors.timeout=1", "name=axis");
    const char plant[] =
        "inputs: {u: {min: -5, max: 5}}\n"
        "states: {p: {noise: 0.001, rate: v}, v: {noise: 0.001, rate: u - p - (1 + %s)*v}}\n"
        "context:\n"
        "  T: {range: [0, 100], rate: 0}\n"
        "  %s: {range: [0, 1], initial: 0, spread: 0.001, rate: 0}\n"
        "outputs: [p, v, T]\n";
    double gain[3];
    rig_files();
    for (size_t run = 0; run < LYAP_COUNT(gain); run++) {
        char *text = lyap_format(plant, run < 2 ? "W" : "X", run < 2 ? "W" : "X");
        struct rig rig = {.y = {run ? 0 : 1, 0, 20}};
        scratch_file("plant.yaml", text);
        rig_start(&rig, settings);
        for (int i = 0; i < 400; i++) {
            rig_steps(&rig, 1);
            rig.y[1] -= 0.15 * PERIOD * rig.reply.u[0];
        }
        AWAIT(!isnan(number_at(rig_status(&rig), "last.gain_error.0")));
        rig_end(&rig);
        gain[run] = number_at(last_of(lines_in(rig.log, "slow")), "gain_error.0");
        free(text);
    }
    ck_assert_double_eq_tol(gain[0], -0.15, 0.05);
    ck_assert_double_eq_tol(gain[1], -0.15, 0.05);
    ck_assert_double_eq_tol(gain[2], 0, 0.01);
}
END_TEST

SUITE(changes)
{
    tcase_add_test(tests, a_setpoint_is_followed_or_refused);
    tcase_add_test(tests, a_context_out_of_range_latches_and_is_recorded);
    tcase_add_test(tests, a_bad_reload_leaves_the_old_files_in_control);
    tcase_add_test(tests, a_reload_cannot_bring_a_constraint_that_is_broken);
    tcase_add_test(tests, a_reload_cannot_change_what_a_measurement_means);
    tcase_add_loop_test(tests, a_reload_cannot_shut_out_the_state_or_the_setpoint, 0, 2);
    tcase_add_test(tests, a_set_value_outlasts_a_reload_and_the_files_own_does_not);
    tcase_add_test(tests, a_shadow_is_logged_never_applied_and_can_take_over);
    tcase_add_test(tests, reloads_under_load_lose_no_tick);
    tcase_add_test(tests, a_kill_latches_and_leaves_a_recording);
    tcase_add_test(tests, rehearsals_leave_no_trace);
    tcase_add_test(tests, replay_finds_the_first_difference_and_refuses_damage);
    tcase_add_test(tests, replay_refuses_a_checkpoint_that_no_run_wrote);
    tcase_add_test(tests, context_with_no_sensor_survives_a_restart);
    tcase_add_test(tests, a_gain_error_survives_a_restart_of_the_same_plant);
}
