#include "suites.h"

#include "base/file.h"
#include "base/memory.h"
#include "host/checkup.h"
#include "transport/local.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CPUS "sys/devices/system/cpu/"
#define NOBODY 65534

static struct lyap_checkup checkup;
static struct lyap_needs needs = {.period = 0.005, .priority = 80, .cpu = 5};

static const struct lyap_remark *remark_on(const char *subject)
{
    for (size_t i = 0; i < checkup.count; i++)
        if (!strcmp(checkup.remark[i].subject, subject))
            return &checkup.remark[i];
    ck_abort_msg("nothing on %s", subject);
    return NULL;
}

static void put(const char *name, const char *text)
{
    struct lyap_error error;
    char *folder = lyap_path_beside(scratch_file(name, NULL), "");
    ck_assert(!lyap_folder_make(folder, &error));
    free(folder);
    scratch_file(name, text);
}

static const struct {
    const char *file, *good, *bad, *subject, *remedy;
} settings[] = {
    {"proc/sys/kernel/version", "#1 SMP PREEMPT_RT\n", "#1 SMP PREEMPT_DYNAMIC\n", "kernel",
     "preempt=full"},
    {"proc/sys/kernel/sched_rt_runtime_us", "-1\n", "100000\n", "throttling", "=950000"},
    {CPUS "cpu5/cpufreq/scaling_governor", "performance\n", "powersave\n", "governor",
     "-g performance"},
    {CPUS "cpu5/cpuidle/state2/disable", "1\n", "0\n", "idle", "-D 101"},
    {CPUS "isolated", "1,4-7\n", "1-4,6\n", "isolation", "isolated one: 1-4,6"},
    {CPUS "isolated", "5\n", "\n", "isolation", "isolcpus=5"},
    {"sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc\n", "hpet\n", "clock",
     "dmesg"},
};

START_TEST(each_bad_setting_gets_its_remedy)
{
    put("proc/sys/kernel/sched_rt_period_us", "1000000\n");
    put(CPUS "cpu5/cpuidle/state2/latency", "400\n");
    put(CPUS "cpu0/cpufreq/scaling_governor", "powersave\n");
    for (size_t i = 0; i < LYAP_COUNT(settings); i++)
        put(settings[i].file, settings[i].good);
    lyap_checkup_settings(&checkup, &needs, scratch_file("", NULL));
    ck_assert_int_eq(lyap_checkup_worst(&checkup), LYAP_GRADE_OK);

    put(settings[_i].file, settings[_i].bad);
    checkup.count = 0;
    lyap_checkup_settings(&checkup, &needs, scratch_file("", NULL));
    ck_assert_int_eq(lyap_checkup_worst(&checkup), LYAP_GRADE_ADVICE);
    ck_assert_ptr_nonnull(strstr(remark_on(settings[_i].subject)->remedy, settings[_i].remedy));
}
END_TEST

START_TEST(lateness_is_graded_against_the_period)
{
    static const struct {
        int64_t usual, worst;
    } cases[] = {[LYAP_GRADE_OK] = {50000, 4000000},
                 [LYAP_GRADE_ADVICE] = {600000, 4000000},
                 [LYAP_GRADE_PROBLEM] = {50000, 5100000}};
    static struct lyap_histogram lateness;
    for (int i = 0; i < 1000; i++)
        lyap_histogram_add(&lateness, i ? cases[_i].usual : cases[_i].worst);
    lyap_checkup_wake_ups(&checkup, &needs, &lateness);
    ck_assert_int_eq(remark_on("wake-ups")->grade, _i);
}
END_TEST

START_TEST(missing_rights_are_problems)
{
    ck_assert(!setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0}));
    ck_assert(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0}));
    uid_t user = geteuid();
    ck_assert(user || !seteuid(NOBODY));
    needs.cpu = CPU_SETSIZE - 1;
    lyap_checkup_trials(&checkup, &needs, 0.01);
    ck_assert(!seteuid(user));
    ck_assert_ptr_nonnull(strstr(remark_on("scheduling")->remedy, "rtprio 80"));
    ck_assert_ptr_nonnull(strstr(remark_on("memory")->remedy, "memlock"));
    ck_assert_int_eq(remark_on("cpu")->grade, LYAP_GRADE_PROBLEM);
    ck_assert_ptr_nonnull(strstr(remark_on("wake-ups")->found, "ticks of 5000 us"));
}
END_TEST

SUITE(host)
{
    tcase_add_loop_test(tests, each_bad_setting_gets_its_remedy, 0, LYAP_COUNT(settings));
    tcase_add_loop_test(tests, lateness_is_graded_against_the_period, 0, LYAP_GRADE_PROBLEM + 1);
    tcase_add_test(tests, missing_rights_are_problems);
}
