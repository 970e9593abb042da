#include "lyapctl/operate.h"

#include "telemetry/tail.h"

#include <math.h>

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyap_tail_options tail = {.from = -INFINITY, .to = INFINITY};
    bool follow = false;
    const struct lyapctl_option options[] = {
        {"follow", 'f', NULL, "begin near the end, and go on as the log grows", .flag = &follow},
        {"only", 0, "WHAT", "ticks, events, uncertified, a verdict or a reason",
         .text = &tail.only},
        {"from", 0, "SECONDS", "leave out what came before", .number = &tail.from},
        {"to", 0, "SECONDS", "leave out what came after", .number = &tail.to},
        {"summary", 's', NULL, "show only each run's totals", .flag = &tail.totals_only},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    struct lyap_error error;
    struct lyap_reader *reader = lyapctl_open_log(command, &arguments, follow);
    int status = lyap_tail(reader, &tail, stdout, &error);
    lyap_reader_close(reader);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "tail", .summary = "Show a log for people: follow, filter, summarise",
                .operands = "[LOG]", .config_use = LYAPCTL_FINDS_INSTANCE, .run = run)
