#include "lyapctl/command.h"

#include "base/memory.h"
#include "plant/pitfalls.h"
#include "probe/probes.h"
#include "sim/timing.h"
#include "verify/check/details.h"
#include "verify/check/verdict.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define EXIT_NOT_APPROVED 3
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

static void print_settings(const struct lyap_setup *setup)
{
    /* A limit that is printed is given when it loads again, which would turn the probe on. */
    if (!lyap_probe_applies(setup->controller, LYAP_PROBE_LIPSCHITZ))
        setup->config->probe_lipschitz = NAN;
    putchar('\n');
    lyap_config_print(setup->config, stdout);
}

/* The details are found first, since a controller that fails them is not worth simulating. */
static int review(const struct lyap_controller *controller, bool with_details, bool *approved,
                  struct lyap_error *error)
{
    char *details;
    size_t size;
    if (controller->plant->looks_sampled)
        puts("# Warning: " LYAP_LOOKS_SAMPLED ".");
    FILE *out = open_memstream(&details, &size);
    int status = lyap_check_controller(controller, out, error);
    fclose(out);
    status = status || lyap_check_verdict(controller, approved, stdout, error);
    if (!status && with_details)
        printf("#\n%s", details);
    else if (!status && controller->proof_notice.text[0])
        printf("# Warning: %s.\n", controller->proof_notice.text);
    free(details);
    return status || print_timing(controller, error);
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    bool all = !isatty(STDOUT_FILENO), approved = false;
    const struct lyapctl_option options[] = {
        {"all", 'a', NULL, "add the details and settings, as off a terminal", .flag = &all}, {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    struct lyap_setup setup = lyapctl_load_setup(&arguments);
    struct lyap_error error;
    int status = review(setup.controller, all, &approved, &error);
    if (!status && all)
        print_settings(&setup);
    lyap_setup_close(&setup);
    fflush(stdout);
    return status ? lyapctl_fail(&error) : approved ? EXIT_SUCCESS : EXIT_NOT_APPROVED;
}

LYAPCTL_COMMAND(.name = "check", .summary = "Simulate a controller, and say what it can promise",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
