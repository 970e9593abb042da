#include "lyapctl/command.h"

#include "base/json_writer.h"
#include "base/memory.h"
#include "math/kernels.h"
#include "sim/timing.h"

#include <stdlib.h>

#define SECONDS_ALLOWED "[0, 86400]"

static const struct {
    const char *name;
    double share;
} columns[] = {{"min", 0},    {"median", 0.5},  {"p90", 0.9},
               {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}};

static double microseconds(const struct lyap_histogram *histogram, size_t column)
{
    double share = columns[column].share;
    return (double)(share < 1 ? lyap_histogram_quantile(histogram, share) : histogram->max) / 1e3;
}

static double share_of(const struct lyap_timing *timing, uint64_t steps)
{
    return (double)steps / (double)timing->step.count;
}

static void write_shares(struct lyap_writer *writer, const struct lyap_timing *timing)
{
    for (enum lyap_verdict verdict = 0; verdict < LYAP_VERDICTS; verdict++)
        lyap_write_real(writer, lyap_verdict_name(verdict),
                        share_of(timing, timing->verdicts[verdict]));
    lyap_write_real(writer, "constrained", share_of(timing, timing->constrained));
}

/* `steps` is NULL for a row of slow steps. */
static void print_row(const char *name, const struct lyap_histogram *histogram,
                      const struct lyap_timing *steps, bool json)
{
    if (json) {
        char line[1024];
        struct lyap_writer writer = lyap_write_begin(line, sizeof line);
        lyap_write_text(&writer, "run", name);
        lyap_write_text(&writer, "vector", lyap_vector_target());
        lyap_write_whole(&writer, "count", histogram->count);
        for (size_t k = 0; k < LYAP_COUNT(columns); k++)
            lyap_write_real(&writer, columns[k].name, microseconds(histogram, k));
        if (steps && histogram->count)
            write_shares(&writer, steps);
        fwrite(line, 1, lyap_write_end(&writer), stdout);
        return;
    }
    printf("%-16s %9llu", name, (unsigned long long)histogram->count);
    for (size_t k = 0; k < LYAP_COUNT(columns); k++)
        printf(" %8.1f", microseconds(histogram, k));
    putchar('\n');
}

static void print_table(const struct lyap_controller *controller, const struct lyap_timing *hot,
                        const struct lyap_timing *paced, bool json)
{
    if (!json) {
        printf("Latency in microseconds, on %s kernels; paced at %g Hz.\n\n%-16s %9s",
               lyap_vector_target(), 1 / fmin(controller->period, LYAP_LONGEST_PACE), "", "count");
        for (size_t k = 0; k < LYAP_COUNT(columns); k++)
            printf(" %8s", columns[k].name);
        putchar('\n');
    }
    print_row("step, hot", &hot->step, hot, json);
    print_row("step, paced", &paced->step, paced, json);
    print_row("slow step, hot", &hot->slow, NULL, json);
    print_row("slow step, paced", &paced->slow, NULL, json);
    if (json)
        return;
    printf("\nVerdicts of the hot steps:");
    for (enum lyap_verdict verdict = 0; verdict < LYAP_VERDICTS; verdict++)
        if (hot->verdicts[verdict])
            printf(" %s %.1f %%", lyap_verdict_name(verdict),
                   100 * share_of(hot, hot->verdicts[verdict]));
    putchar('\n');
    if (hot->constrained)
        printf("A constraint shaped the command in %.1f %% of them.\n",
               100 * share_of(hot, hot->constrained));
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyap_timing_plan hot = {.seconds = 1}, paced = {.seconds = 5, .paced = true};
    bool json = false;
    const struct lyapctl_option options[] = {
        {"scenario", 's', "FILE", "take the frames from this scenario", .text = &hot.scenario},
        {"hot", 0, "SECONDS", "of steps one after another (1)", .number = &hot.seconds,
         .allowed = SECONDS_ALLOWED},
        {"paced", 0, "SECONDS", "of steps at clock.fast_hz (5)", .number = &paced.seconds,
         .allowed = SECONDS_ALLOWED},
        {"json", 0, NULL, "print each row as a JSON line", .flag = &json},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    paced.scenario = hot.scenario;
    struct lyap_setup setup = lyapctl_load_setup(&arguments);
    struct lyap_error error;
    struct lyap_timing *timing = lyap_alloc(2, sizeof *timing);
    int status = lyap_time_steps(setup.controller, &hot, &timing[0], &error) ||
                 lyap_time_steps(setup.controller, &paced, &timing[1], &error);
    if (!status)
        print_table(setup.controller, &timing[0], &timing[1], json);
    free(timing);
    lyap_setup_close(&setup);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "bench", .summary = "Print the step's latency distribution, hot and paced",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
