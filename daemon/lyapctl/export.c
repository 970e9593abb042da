#include "lyapctl/operate.h"

#include "telemetry/csv.h"

#include <math.h>

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyap_log_selection csv = {.type = "tick", .from = -INFINITY, .to = INFINITY};
    const struct lyapctl_option options[] = {
        {"type", 't', "TYPE", "tick (the default), slow, event or summary", .text = &csv.type},
        {"from", 0, "SECONDS", "leave out what came before", .number = &csv.from},
        {"to", 0, "SECONDS", "leave out what came after", .number = &csv.to},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    struct lyap_error error;
    struct lyap_reader *reader = lyapctl_open_log(command, &arguments, false);
    int status = lyap_csv_export(reader, &csv, stdout, &error);
    lyap_reader_close(reader);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "export", .summary = "Write a log as CSV to standard output",
                .operands = "[LOG]", .config_use = LYAPCTL_FINDS_INSTANCE, .run = run)
