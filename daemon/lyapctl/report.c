#include "lyapctl/command.h"

#include "base/file.h"
#include "report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool ends_with(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcmp(dot, ending);
}

static int save(const struct lyap_report *report, const char *path, struct lyap_error *error)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    int status = lyap_report_write(report, out, error);
    fclose(out);
    if (!status)
        status = lyap_file_replace(path, text, size, error);
    free(text);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyap_report report = {.to = INFINITY};
    const char *output = "report.html";
    const struct lyapctl_option options[] = {
        {"output", 'o', "FILE", "a .html page (report.html), a .svg figure, or -", .text = &output,
         .writes = true},
        {"from", 0, "SECONDS", "show a log from this time", .number = &report.from},
        {"to", 0, "SECONDS", "and up to this one", .number = &report.to},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    bool to_stdout = !strcmp(output, "-");
    report.paths = arguments.operands;
    report.count = arguments.operand_count;
    report.figure = ends_with(output, ".svg");
    if (!report.count)
        lyapctl_misuse(command,
                       "name a telemetry log, a proof, or the output of 'eval -o' or 'fit -r'");
    if (!to_stdout && !report.figure && !ends_with(output, ".html"))
        lyapctl_misuse(command, "the output's name must end in .html or .svg");
    struct lyap_error error;
    if (to_stdout ? lyap_report_write(&report, stdout, &error) : save(&report, output, &error))
        return lyapctl_fail(&error);
    if (!to_stdout) {
        fputs("Wrote ", stdout);
        lyap_put_printable(output, stdout);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "report",
                .summary = "Draw an evaluation, a log, a fit or a proof as a web page",
                .operands = "FILE...", .config_use = LYAPCTL_NO_CONFIG, .run = run)
