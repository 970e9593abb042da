/* Telemetry under rotation, full disks and failing readers. */
#include "daemon/rig.h"

#include "telemetry/disk.h"
#include "transport/local.h"
#include "transport/udp.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static long size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? -1 : (long)status.st_size;
}

/* Returns the number that the next file's first tick must have. */
static double check_consecutive(const char *path, double next)
{
    json_t *ticks = lines_in(path, "tick");
    ck_assert_str_eq(text_at(lines_in(path, NULL), "0.type"), "start");
    ck_assert(json_array_size(ticks));
    next = isnan(next) ? number_at(ticks, "0.tick") : next;
    for (size_t i = 0; i < json_array_size(ticks); i++)
        ck_assert(number_at(json_array_get(ticks, i), "tick") == next++);
    return next;
}

START_TEST(a_renamed_log_is_reopened_on_sighup)
{
    struct rig rig = {0};
    const char *old = scratch_file("old", NULL);
    rig_start(&rig, NULL);
    rig_steps(&rig, 300);
    rig_status(&rig);
    ck_assert(!rename(rig.log, old));
    kill(rig.pid, SIGHUP);
    UNTIL(size_of(rig.log) > 0, rig_steps(&rig, 1));
    rig_steps(&rig, 30);
    rig_end(&rig);
    ck_assert(check_consecutive(rig.log, check_consecutive(old, 0)) == (double)rig.seq + 1);
}
END_TEST

START_TEST(the_log_stays_within_its_bound)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("telemetry.megabytes=0.1", "telemetry.keep=2"));
    rig_steps(&rig, 1500);
    rig_end(&rig);
    const char *files[] = {scratch_file("log.2", NULL), scratch_file("log.1", NULL), rig.log};
    double next = NAN;
    for (size_t i = 0; i < LYAP_COUNT(files); i++) {
        ck_assert_int_le(size_of(files[i]), 100000);
        if (json_array_size(lines_in(files[i], "tick")))
            next = check_consecutive(files[i], next);
    }
    ck_assert(next == 1501 && size_of(scratch_file("log.3", NULL)) < 0);
}
END_TEST

START_TEST(a_full_disk_loses_counted_whole_lines)
{
    struct rig rig = {0};
    struct rlimit limit;
    rig_start(&rig, WITH("clock.mode=frame", "sensors.timeout=1", "recorder.mode=off"));
    rig_steps(&rig, 20);
    ck_assert(!prlimit(rig.pid, RLIMIT_FSIZE, NULL, &limit));
    ck_assert(!prlimit(rig.pid, RLIMIT_FSIZE, &(struct rlimit){30000, limit.rlim_max}, NULL));
    UNTIL(rig_count(&rig, "lost_records") > 20, rig_steps(&rig, 20));
    ck_assert(rig.reply.enable);
    ck_assert(!prlimit(rig.pid, RLIMIT_FSIZE, &limit, NULL));
    UNTIL(size_of(rig.log) > 60000, (rig_steps(&rig, 20), rig_status(&rig)));
    rig_end(&rig);
    json_t *counters = value_at(lines_in(rig.log, "stop"), "0.counters");
    double missing =
        number_at(counters, "ticks") - (double)json_array_size(lines_in(rig.log, "tick"));
    ck_assert(missing > 0 && missing <= number_at(counters, "lost_records"));
}
END_TEST

static bool pipe_brings(int from, const char *text)
{
    static char bytes[1 << 16];
    ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 && memmem(bytes, (size_t)size, text, strlen(text));
}

START_TEST(control_outlives_a_reader_that_stops_and_goes)
{
    int ends[2];
    ck_assert(!pipe2(ends, O_CLOEXEC));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    struct rig rig = {.output = ends[1]};
    rig_start(&rig, WITH("clock.mode=frame", "sensors.timeout=1", "telemetry.path=-"));
    UNTIL(rig_count(&rig, "lost_records"), rig_steps(&rig, 100));
    ck_assert_pstr_eq(rig_order(&rig, "stop", NULL), NULL);
    UNTIL(pipe_brings(ends[0], "\"operator\""), (rig_steps(&rig, 1), usleep(1000)));
    close(ends[0]);
    long lost = rig_count(&rig, "lost_records");
    UNTIL(rig_count(&rig, "lost_records") > lost + 50, rig_steps(&rig, 20));
    rig_end(&rig);
}
END_TEST

START_TEST(the_plot_stream_holds_only_numbers)
{
    union lyap_sockaddr address;
    struct lyap_error error;
    lyap_address_parse("127.0.0.1:0", true, &address, &error);
    struct lyap_channel *plot = lyap_udp_listen(&address, 4096, &error);
    char *setting = lyap_format("telemetry.stream=%s", lyap_address_text(&address).text);
    struct rig rig = {0};
    rig_start(&rig, WITH(setting));
    rig_steps(&rig, 5);
    rig_end(&rig);
    int count = 0;
    for (struct lyap_datagram got; plot->receive(plot, &got); count++) {
        json_t *point = keep(json_loadb(got.bytes, got.size, 0, NULL));
        ck_assert(!memmem(got.bytes, got.size, "null", 4) &&
                  !memmem(got.bytes, got.size, ":\"", 2));
        ck_assert_double_eq_tol(number_at(point, "timestamp"), count * PERIOD, 1e-12);
        ck_assert(count != 4 || number_at(point, "u.u") == rig.reply.u[0]);
    }
    ck_assert_int_eq(count, 6);
    plot->close(plot);
    free(setting);
}
END_TEST

START_TEST(the_history_keeps_events_and_summaries_for_its_days)
{
    rig_files();
    const char *folder = scratch_file("state/axis/history", NULL);
    ck_assert(!lyap_folder_make(folder, &(struct lyap_error){""}));
    scratch_file("state/axis/history/2001-01-01.jsonl", "");
    const char *recent = scratch_file("state/axis/history/2001-01-02.jsonl", "");
    struct rig rig = {0};
    rig_start(&rig, WITH("clock.mode=frame", "name=axis", "telemetry.history_days=1"));
    rig_steps(&rig, 40);
    rig_order(&rig, "stop", NULL);
    rig_end(&rig);
    struct lyap_folder days = lyap_folder_list(folder, ".jsonl");
    ck_assert(days.count == 2 && !strcmp(days.path[0], recent));
    json_t *summaries = lines_in(days.path[1], "summary");
    double ticks = 0;
    for (size_t i = 0; i < json_array_size(summaries); i++)
        ticks += number_at(json_array_get(summaries, i), "ticks");
    ck_assert(ticks == (double)json_array_size(lines_in(rig.log, "tick")));
    ck_assert(number_at(events_in(days.path[1], "stop"), "0.pid") == getpid());
    lyap_folder_free(&days);
}
END_TEST

SUITE(logs)
{
    tcase_add_test(tests, a_renamed_log_is_reopened_on_sighup);
    tcase_add_test(tests, the_log_stays_within_its_bound);
    tcase_add_test(tests, a_full_disk_loses_counted_whole_lines);
    tcase_add_test(tests, control_outlives_a_reader_that_stops_and_goes);
    tcase_add_test(tests, the_plot_stream_holds_only_numbers);
    tcase_add_test(tests, the_history_keeps_events_and_summaries_for_its_days);
}
