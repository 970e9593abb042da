/* lyapctl probe: the screening probes beside the exact quantities that they stand in for. */
#include "lyapctl/command.h"
#include "verify/screening.h"

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    double states = 20, seed = 1;
    const struct lyapctl_option options[] = {
        {"states", 'n', "N", "random states to try on each copy of the model (20)",
         .number = &states, .allowed = "[1, 100000]", .whole = true},
        {"seed", 0, "N", "of those states (1)", .number = &seed, .allowed = "[0, 1e15]",
         .whole = true},
        {0},
    };
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    struct lyap_setup setup = lyapctl_load_setup(&arguments);
    struct lyap_error error;
    struct lyap_screen screen[LYAP_PROBES];
    int status =
        lyap_screening_run(setup.controller, (size_t)states, (uint64_t)seed, screen, &error);
    lyap_setup_close(&setup);
    if (!status)
        lyap_screening_print(screen, stdout);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "probe", .summary = "Rate the screening probes against exact quantities",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
