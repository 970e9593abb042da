/* The kernel's settings that bear on timing. */
#include "host/checkup.h"

#include "base/file.h"
#include "base/memory.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define CPUS "/sys/devices/system/cpu"
#define SETTING_ROOM 4096
#define SLOW_IDLE_SHARE 0.02 /* of the period: an idle state that takes longer to leave is slow */

struct survey {
    struct lyap_checkup *checkup;
    const struct lyap_needs *needs;
    const char *root;
};

/* A file's first line; "" if the kernel has no such file. */
struct setting {
    char text[SETTING_ROOM];
};

static struct setting read_setting(const char *prefix, const char *rest)
{
    struct setting setting = {""};
    struct lyap_error error;
    size_t size;
    char *path = lyap_format("%s%s", prefix, rest);
    char *text = lyap_file_read(path, SETTING_ROOM - 1, &size, &error);
    if (text)
        memcpy(setting.text, text, strcspn(text, "\n"));
    free(text);
    free(path);
    return setting;
}

static long read_number(const char *prefix, const char *rest)
{
    struct setting setting = read_setting(prefix, rest);
    return strtol(setting.text, NULL, 10);
}

/* Those under the loop's own CPU or, where it may use any, under all. */
static glob_t cpu_paths(const struct survey *survey, const char *rest)
{
    long cpu = survey->needs->cpu;
    char *pattern = cpu < 0 ? lyap_format("%s" CPUS "/cpu[0-9]*/%s", survey->root, rest)
                            : lyap_format("%s" CPUS "/cpu%ld/%s", survey->root, cpu, rest);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    free(pattern);
    return found;
}

static void check_kernel(const struct survey *survey)
{
    struct setting version = read_setting(survey->root, "/proc/sys/kernel/version");
    struct setting release = read_setting(survey->root, "/proc/sys/kernel/osrelease");
    bool is_real_time = strstr(version.text, "PREEMPT_RT");
    struct lyap_remark *remark = lyap_remark(survey->checkup, "kernel", "%s, %s PREEMPT_RT",
                                             release.text, is_real_time ? "with" : "without");
    if (!is_real_time)
        lyap_remedy(remark, LYAP_GRADE_ADVICE,
                    "for a bounded worst case, boot a real-time kernel: linux-image-rt-*%s",
                    strstr(version.text, "PREEMPT_DYNAMIC") ? "; or at least with preempt=full"
                                                            : "");
}

static void check_throttling(const struct survey *survey)
{
    long runtime = read_number(survey->root, "/proc/sys/kernel/sched_rt_runtime_us");
    long period = read_number(survey->root, "/proc/sys/kernel/sched_rt_period_us");
    double share = runtime < 0 || period <= 0 ? 1 : (double)runtime / (double)period;
    struct lyap_remark *remark = lyap_remark(
        survey->checkup, "throttling", "real-time threads may use %.0f %% of a CPU", 100 * share);
    if (share < 0.5)
        lyap_remedy(remark, LYAP_GRADE_ADVICE, "sysctl kernel.sched_rt_runtime_us=%ld",
                    period / 20 * 19);
}

static void check_governor(const struct survey *survey)
{
    glob_t paths = cpu_paths(survey, "cpufreq/scaling_governor");
    struct setting worst = {"none: this kernel does not set the CPU's speed"};
    bool scales = false;
    for (size_t i = 0; i < paths.gl_pathc && !scales; i++) {
        worst = read_setting(paths.gl_pathv[i], "");
        scales = strcmp(worst.text, "performance") != 0;
    }
    globfree(&paths);
    struct lyap_remark *remark = lyap_remark(survey->checkup, "governor", "%s", worst.text);
    if (scales)
        lyap_remedy(remark, LYAP_GRADE_ADVICE,
                    "a CPU that mostly sleeps runs slowly: cpupower frequency-set -g performance");
}

static void check_idle_states(const struct survey *survey)
{
    glob_t states = cpu_paths(survey, "cpuidle/state*");
    long slowest = 0, allowed = (long)(SLOW_IDLE_SHARE * survey->needs->period * 1e6);
    for (size_t i = 0; i < states.gl_pathc; i++) {
        long latency = read_number(states.gl_pathv[i], "/latency");
        if (latency > slowest && !read_number(states.gl_pathv[i], "/disable"))
            slowest = latency;
    }
    globfree(&states);
    struct lyap_remark *remark =
        slowest ? lyap_remark(survey->checkup, "idle", "the deepest state takes %ld us to leave",
                              slowest)
                : lyap_remark(survey->checkup, "idle", "this kernel uses no deep state");
    if (slowest > allowed)
        lyap_remedy(remark, LYAP_GRADE_ADVICE, "cpupower idle-set -D %ld", allowed + 1);
}

static void check_clock_source(const struct survey *survey)
{
    struct setting source = read_setting(
        survey->root, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    const char *name = source.text[0] ? source.text : "unknown";
    struct lyap_remark *remark = lyap_remark(survey->checkup, "clock", "%s", name);
    if (!strcmp(name, "hpet") || !strcmp(name, "acpi_pm") || !strcmp(name, "jiffies"))
        lyap_remedy(remark, LYAP_GRADE_ADVICE,
                    "it is slow or coarse; 'dmesg | grep clocksource' says why it was chosen");
}

/* A list is such as "1,4-7". */
static bool is_listed(const char *list, long cpu)
{
    for (char *end; *list; list = end + (*end != '\0')) {
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (cpu >= first && cpu <= last)
            return true;
    }
    return false;
}

static void check_isolation(const struct survey *survey)
{
    struct setting isolated = read_setting(survey->root, CPUS "/isolated");
    long cpu = survey->needs->cpu;
    bool is_isolated = is_listed(isolated.text, cpu);
    struct lyap_remark *remark =
        cpu < 0 ? lyap_remark(survey->checkup, "isolation", "the loop may run on any shared CPU")
                : lyap_remark(survey->checkup, "isolation", "CPU %ld is %s", cpu,
                              is_isolated ? "isolated" : "shared");
    if (!is_isolated && isolated.text[0])
        lyap_remedy(remark, LYAP_GRADE_ADVICE, "set realtime.cpu to an isolated one: %s",
                    isolated.text);
    else if (!is_isolated && cpu >= 0)
        lyap_remedy(remark, LYAP_GRADE_ADVICE, "to keep other work off it, boot with isolcpus=%ld",
                    cpu);
}

void lyap_checkup_settings(struct lyap_checkup *checkup, const struct lyap_needs *needs,
                           const char *root)
{
    const struct survey survey = {checkup, needs, root};
    check_kernel(&survey);
    check_throttling(&survey);
    check_governor(&survey);
    check_idle_states(&survey);
    check_clock_source(&survey);
    check_isolation(&survey);
}
