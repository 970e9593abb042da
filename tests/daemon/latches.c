/* A latch stays with its machine, and a crash's recording with its user. */
#include "daemon/rig.h"

#include "recording/replay.h"

#define TIMED "clock.mode=frame"

static void configure(const char *file, const char *more)
{
    char *text = lyap_format("%s%s", rig_config, more);
    rig_files();
    scratch_file(file, text);
    free(text);
}

static void stop_and_end(struct rig *rig, const char *const *settings)
{
    rig_start(rig, settings);
    ck_assert_pstr_eq(rig_order(rig, "stop", NULL), NULL);
    rig_end(rig);
}

/* The latch that a run starts with. It ends with none. */
static const char *start_and_resume(struct rig *rig, const char *const *settings)
{
    rig_start(rig, settings);
    const char *latch = text_at(rig_status(rig), "latch");
    ck_assert_pstr_eq(rig_order(rig, "resume", NULL), NULL);
    rig_end(rig);
    return latch;
}

START_TEST(a_latch_outlasts_every_change_of_name)
{
    const char *const names[] = {"name=", "name=axis", "name=shoulder", "name="};
    struct rig rig = {0};
    for (size_t i = 0; i + 1 < LYAP_COUNT(names); i++) {
        stop_and_end(&rig, WITH(TIMED, "shm.name=bridge", names[i]));
        const char *const *renamed = WITH(TIMED, "shm.name=bridge", names[i + 1]);
        ck_assert_str_eq(start_and_resume(&rig, renamed), "operator");
        ck_assert_str_eq(start_and_resume(&rig, renamed), "");
    }
}
END_TEST

START_TEST(a_state_folder_that_names_no_machine_is_known_by_its_channel)
{
    struct rig rig = {0};
    stop_and_end(&rig, WITH(TIMED, "shm.name=bridge"));
    ck_assert(!unlink(scratch_file("state/shm-bridge/machine.json", NULL)));
    ck_assert_str_eq(start_and_resume(&rig, WITH(TIMED, "shm.name=other", "name=b")), "");
    ck_assert_str_eq(start_and_resume(&rig, WITH(TIMED, "shm.name=bridge", "name=a")), "operator");
}
END_TEST

START_TEST(a_latch_outlasts_an_edit_of_the_channel)
{
    struct rig rig = {0};
    configure("controller.yaml", "shm.name: before\n");
    stop_and_end(&rig, WITH(TIMED));
    configure("controller.yaml", "shm.name: after\n");
    ck_assert_str_eq(start_and_resume(&rig, WITH(TIMED)), "operator");
}
END_TEST

START_TEST(resuming_a_namesake_releases_only_that)
{
    configure("a.yaml", "name: axis\nshm.name: a\n");
    configure("b.yaml", "name: axis\nshm.name: b\n");
    struct rig a = {.config = scratch_file("a.yaml", NULL)};
    struct rig b = {.config = scratch_file("b.yaml", NULL)};
    stop_and_end(&a, WITH(TIMED));
    start_and_resume(&b, WITH(TIMED));
    ck_assert_str_eq(start_and_resume(&b, WITH(TIMED)), "");
    ck_assert_str_eq(start_and_resume(&a, WITH(TIMED)), "operator");
    ck_assert_str_eq(start_and_resume(&a, WITH(TIMED)), "");
}
END_TEST

static uint64_t last_tick_in(const char *path)
{
    struct lyap_replay_result result;
    return lyap_replay(1, (char *const *)&path, &(struct lyap_replay_options){0}, &result,
                       &(struct lyap_error){""})
               ? 0
               : result.last_tick;
}

/* With no room at all the start fails; with a little, it runs and records anew. */
START_TEST(a_crash_recording_outlasts_a_start_on_a_full_disk)
{
    const char *const *settings = WITH(TIMED, "name=axis");
    struct rig rig = {0};
    rig_start(&rig, settings);
    rig_steps(&rig, 25);
    uint64_t lived = rig.reply.tick;
    AWAIT(last_tick_in(scratch_file("run/axis.recorder", NULL)) >= lived);
    rig_stop(&rig, SIGKILL);
    rig.log = scratch_file("cramped", NULL);
    rig.file_limit = _i ? 2000 : 1;
    if (_i)
        rig_start(&rig, settings);
    else
        rig_refusal(&rig, settings);
    rig_end(&rig);
    rig = (struct rig){.log = scratch_file("roomy", NULL)};
    ck_assert_str_eq(start_and_resume(&rig, settings), "crash");
    const char *kept = text_at(events_in(rig.log, "recording"), "0.path");
    ck_assert(strstr(kept, "/recordings/") && strstr(kept, "crash"));
    ck_assert_uint_ge(last_tick_in(kept), lived);
    ck_assert(access(scratch_file("run/axis.recorder", NULL), F_OK));
}
END_TEST

START_TEST(a_stop_fails_on_a_stalled_loop_and_says_what_to_do)
{
    struct rig rig = {0};
    rig_start(&rig, WITH(TIMED));
    kill(rig.pid, SIGUSR2);
    const char *refusal;
    AWAIT(refusal = rig_order(&rig, "stop", NULL));
    char *advice = lyap_format("kill -9 %ld", (long)rig.pid);
    ck_assert_msg(strstr(refusal, advice), "%s", refusal);
    ck_assert(strstr(rig_order(&rig, "resume", NULL), "frozen"));
    rig_stop(&rig, SIGKILL);
    free(advice);
}
END_TEST

SUITE(latches)
{
    tcase_add_test(tests, a_latch_outlasts_every_change_of_name);
    tcase_add_test(tests, a_state_folder_that_names_no_machine_is_known_by_its_channel);
    tcase_add_test(tests, a_latch_outlasts_an_edit_of_the_channel);
    tcase_add_test(tests, resuming_a_namesake_releases_only_that);
    tcase_add_loop_test(tests, a_crash_recording_outlasts_a_start_on_a_full_disk, 0, 2);
    tcase_add_test(tests, a_stop_fails_on_a_stalled_loop_and_says_what_to_do);
}
