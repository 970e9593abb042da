/* lyapctl probe: the screening probes beside the exact quantities that they stand in for. */
#include "design/setup.h"
#include "lyapctl/command.h"
#include "verify/screening.h"

#include <math.h>
#include <stdlib.h>

#define MOST_STATES 100000
#define GREATEST_SEED 1e15

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    double states = 20, seed = 1;
    const struct lyapctl_option options[] = {
        {"states", 'n', "N", "random states to try on each copy of the model (20)",
         .number = &states},
        {"seed", 0, "N", "of those states (1)", .number = &seed},
        {0},
    };
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (states < 1 || states > MOST_STATES || states != floor(states))
        lyapctl_misuse(command, "--states is a whole number from 1 to %d", MOST_STATES);
    if (seed < 0 || seed > GREATEST_SEED || seed != floor(seed))
        lyapctl_misuse(command, "--seed is a whole number from 0 to %g", GREATEST_SEED);
    struct lyap_setup setup;
    struct lyap_error error;
    struct lyap_screen screen[LYAP_PROBES];
    if (lyap_setup_open(&setup, arguments.config, arguments.overrides, arguments.override_count,
                        &error))
        return lyapctl_fail(&error);
    int status =
        lyap_screening_run(setup.controller, (size_t)states, (uint64_t)seed, screen, &error);
    lyap_setup_close(&setup);
    if (status)
        return lyapctl_fail(&error);
    lyap_screening_print(screen, stdout);
    return EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "probe", .summary = "Rate the screening probes against exact quantities",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
