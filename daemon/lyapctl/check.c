#include "lyapctl/command.h"

#include "base/memory.h"
#include "probe/probes.h"
#include "sim/timing.h"
#include "verify/check.h"

#include <math.h>
#include <stdlib.h>

#define TIMING_SECONDS 0.25
/* Past this share of its period, a step leaves too little for the transport and for stalls. */
#define TIGHT 0.5

static void print_fit(const char *what, double nanoseconds, double period)
{
    double share = nanoseconds * 1e-9 / period;
    printf("#   %-30s %7.0f us of %.0f us%s\n", what, nanoseconds * 1e-3, period * 1e6,
           share > 1       ? ", which it CANNOT FIT"
           : share > TIGHT ? ", which is tight"
                           : "");
}

/* A busy machine must not fail a good file, so the verdict is printed and never returned. */
static int print_timing(const struct lyap_controller *controller, struct lyap_error *error)
{
    struct lyap_timing *timing = lyap_alloc(1, sizeof *timing);
    const struct lyap_timing_plan plan = {.seconds = TIMING_SECONDS, .paced = true};
    double filtering = 0;
    int status = lyap_time_steps(controller, &plan, timing, error) ||
                 lyap_time_projection(controller, &filtering, error);
    if (!status) {
        double step = (double)lyap_histogram_quantile(&timing->step, 0.5);
        puts("#\n# Median times on this machine:");
        print_fit("a step", step, controller->period);
        print_fit("a step that repairs a proposal", step + filtering, controller->period);
    }
    if (!status && timing->slow.count)
        print_fit("a slow step", (double)lyap_histogram_quantile(&timing->slow, 0.5),
                  controller->period * controller->slow_ticks);
    free(timing);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyapctl_arguments arguments = lyapctl_parse(command, NULL, argc, argv);
    struct lyap_setup setup = lyapctl_load_setup(&arguments);
    struct lyap_error error;
    /* A limit that is printed is given when it loads again, which would turn the probe on. */
    if (!lyap_probe_applies(setup.controller, LYAP_PROBE_LIPSCHITZ))
        setup.config->probe_lipschitz = NAN;
    lyap_config_print(setup.config, stdout);
    putchar('\n');
    int status = lyap_check_controller(setup.controller, stdout, &error) ||
                 print_timing(setup.controller, &error);
    lyap_setup_close(&setup);
    fflush(stdout);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "check",
                .summary = "Validate a controller, and print its settings and what it promises",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
