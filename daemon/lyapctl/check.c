#include "lyapctl/command.h"

#include "base/memory.h"
#include "design/review.h"
#include "design/setup.h"
#include "sim/timing.h"

#include <stdlib.h>

#define TIMING_SECONDS 0.25
/* Past this share of its period, a step leaves too little for the transport and for stalls. */
#define TIGHT 0.5

static const char *fit(double nanoseconds, double period)
{
    double share = nanoseconds * 1e-9 / period;
    return share > 1 ? ", which it CANNOT FIT" : share > TIGHT ? ", which is tight" : "";
}

/* A busy machine must not fail a good file, so the verdict is printed and never returned. */
static int print_timing(const struct lyap_controller *controller, struct lyap_error *error)
{
    struct lyap_timing *timing = lyap_alloc(1, sizeof *timing);
    const struct lyap_timing_plan plan = {.seconds = TIMING_SECONDS, .paced = true};
    int status = lyap_time_steps(controller, &plan, timing, error);
    double step = (double)lyap_histogram_quantile(&timing->step, 0.5);
    double slow = (double)lyap_histogram_quantile(&timing->slow, 0.5);
    double slow_period = controller->period * controller->slow_ticks;
    if (!status)
        printf("#\n# On this machine a step takes %.0f us of its %.0f us tick%s.\n", step * 1e-3,
               controller->period * 1e6, fit(step, controller->period));
    if (!status && timing->slow.count)
        printf("# A slow step takes %.0f us of its %.0f us%s.\n", slow * 1e-3, slow_period * 1e6,
               fit(slow, slow_period));
    free(timing);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyapctl_arguments arguments = lyapctl_parse(command, NULL, argc, argv);
    struct lyap_setup setup;
    struct lyap_error error;
    if (lyap_setup_open(&setup, arguments.config, arguments.overrides, arguments.override_count,
                        &error))
        return lyapctl_fail(&error);
    lyap_config_print(setup.config, stdout);
    putchar('\n');
    int status =
        lyap_review(setup.controller, stdout, &error) || print_timing(setup.controller, &error);
    lyap_setup_close(&setup);
    fflush(stdout);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "check",
                .summary = "Validate a controller, and print its settings and what it promises",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
