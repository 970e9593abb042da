#include "lyapctl/command.h"

#include "host/checkup.h"

#include <string.h>

#define EXIT_PROBLEM 3

static struct lyap_config *load(const struct lyapctl_arguments *arguments, struct lyap_error *error)
{
    static const char defaults[] = "plant: none";
    if (arguments->config)
        return lyapctl_load_config(arguments, error);
    return lyap_config_parse("the defaults", defaults, strlen(defaults), arguments->overrides,
                             arguments->override_count, error);
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    double seconds = 3;
    bool as_json = false;
    const struct lyapctl_option options[] = {
        {"duration", 0, "SECONDS", "for which to time wake-ups (3)", .number = &seconds,
         .allowed = "(0, 1e6]"},
        {"json", 0, NULL, "print one object a line", .flag = &as_json},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    struct lyap_error error;
    struct lyap_config *config = load(&arguments, &error);
    if (!config)
        return lyapctl_fail(&error);
    const struct lyap_needs needs = {1 / config->fast_hz, config->realtime_priority,
                                     config->realtime_cpu};
    lyap_config_free(config);

    struct lyap_checkup checkup = {0};
    lyap_checkup_settings(&checkup, &needs, "");
    lyap_checkup_trials(&checkup, &needs, seconds);
    lyap_checkup_print(&checkup, as_json, stdout);
    return lyap_checkup_worst(&checkup) == LYAP_GRADE_PROBLEM ? EXIT_PROBLEM : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "doctor", .summary = "Check that this computer can keep the loop's time",
                .config_use = LYAPCTL_MAY_CONFIG, .run = run)
