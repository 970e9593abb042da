#include "lyapctl/command.h"

#include "base/clock.h"
#include "config/text.h"
#include "sim/campaign.h"
#include "sim/live.h"
#include "sim/results_table.h"
#include "transport/client.h"
#include "transport/endpoint.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#define TERMINAL_REFRESH (LYAP_NS_PER_SECOND / 10)

struct sim_job {
    struct lyap_campaign campaign;
    struct lyap_live live;
    enum lyap_format format;
    double seconds; /* 0 for the scenario's */
    bool json, quiet, terminal;
    int64_t next_line;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = number;
}

static bool show_progress(void *user, const struct lyap_sim_sample *sample,
                          const struct lyap_scorer *scorer)
{
    struct sim_job *job = user;
    const struct lyap_plant *plant = job->live.scenario->plant;
    const struct lyap_variable *state = &plant->variable[job->live.scenario->scored];
    int64_t now = lyap_clock_now();
    if (job->quiet || now < job->next_line)
        return !interrupted;
    job->next_line = now + (job->terminal ? TERMINAL_REFRESH : LYAP_NS_PER_SECOND);
    fprintf(stderr, "%6.1f s  %s %+8.4f %s  u %+7.2f  V %8.2e  %-10s %6.2f %% certified%s",
            sample->time, state->name, sample->point[job->live.scenario->scored], state->unit,
            *LYAP_INPUTS(plant, sample->point), sample->V,
            sample->record ? lyap_verdict_name(sample->record->verdict) : "no reply",
            lyap_shown_share(lyap_scorer_score(scorer).certified),
            job->terminal ? "\033[K\r" : "\n");
    return !interrupted;
}

static void print_summary(const struct lyap_group *group, const struct lyap_live *live)
{
    const struct lyap_histogram *trip = &live->round_trip;
    const double *mean = group->mean;
    printf("Scenario     %s, %zu episode%s, %zu diverged\n", group->scenario, group->count,
           group->count == 1 ? "" : "s", group->diverged);
    if (group->diverged < group->count) {
        printf("RMSE         %.4g %s\n", mean[LYAP_RMSE], group->unit);
        printf("Overshoot    %.4g %s\n", mean[LYAP_OVERSHOOT], group->unit);
        printf("Effort       %.4g\n", mean[LYAP_EFFORT]);
        printf("Certified    %.2f %% of ticks, ", lyap_shown_share(mean[LYAP_CERTIFIED]));
        if (isnan(group->bound))
            puts("for the constraints alone");
        else
            printf("with a bound of %.3g %s on %s\n", group->bound, group->unit, group->state);
        if (!isnan(mean[LYAP_SETTLED]))
            printf("Settled      after %.3g s; then %.2f %% certified, with an offset of %.3g %s\n",
                   mean[LYAP_SETTLING_TIME], lyap_shown_share(mean[LYAP_SETTLED]),
                   mean[LYAP_OFFSET], group->unit);
        if (!isnan(mean[LYAP_FALSELY]))
            printf("Outside      its tube on %.2f %% of the certified ticks\n",
                   lyap_shown_share(mean[LYAP_FALSELY]));
        printf("True state   met the condition on %.2f %%, and the audit on %.2f %%\n",
               lyap_shown_share(mean[LYAP_TRULY]), lyap_shown_share(mean[LYAP_FULLY]));
        printf("Projected    %.2f %%\n", lyap_shown_share(mean[LYAP_CHANGED]));
    }
    printf("Round trip   median %.0f us, p99 %.0f us, worst %.0f us\n",
           (double)lyap_histogram_quantile(trip, 0.5) / 1e3,
           (double)lyap_histogram_quantile(trip, 0.99) / 1e3, (double)trip->max / 1e3);
    printf("Unanswered   %" PRIu64 " tick%s; the simulator itself ran late on %" PRIu64 "\n",
           live->unanswered, live->unanswered == 1 ? "" : "s", live->overruns);
    if (live->stopped_for)
        printf(
            "Stopped      lyapd sends the safe command (%s); see 'lyapctl status' and 'resume'\n",
            lyap_reason_name(live->stopped_for));
}

static int play(struct sim_job *job, struct lyap_error *error)
{
    struct lyap_results results = {0};
    struct lyap_hash digest;
    struct lyap_group like = lyap_campaign_label(&job->campaign, job->live.scenario,
                                                 job->live.controller, "certified", &digest);
    struct lyap_group *group = lyap_results_group(&results, &like);
    int status = 0;
    for (uint64_t i = 0; i < job->campaign.range.count && !status && !interrupted; i++) {
        struct lyap_score score;
        status = lyap_live_run(&job->live, job->campaign.range.first + i, &score, error);
        lyap_outcome_fill(lyap_group_add(group, job->campaign.range.first + i), job->live.scenario,
                          &score);
    }
    fputs(job->terminal && !job->quiet ? "\033[K" : "", stderr);
    status = status || lyap_results_summarise(&results, error);
    if (!status && job->format == LYAP_FORMAT_TABLE)
        print_summary(group, &job->live);
    else if (!status)
        lyap_results_print(&results, job->format, true, stdout);
    lyap_results_clear(&results);
    return status;
}

static int simulate(struct sim_job *job, const char *path, struct lyap_error *error)
{
    const struct lyap_setup *setup = job->campaign.setup;
    struct lyap_endpoint endpoint = lyap_bridge_endpoint(setup->config);
    struct lyap_scenario *scenario = lyap_scenario_load(path, setup->config, setup->plant, error);
    if (!scenario)
        return -1;
    lyap_scenario_fit(scenario, setup->controller);
    if (job->seconds > 0)
        scenario->ticks = (uint64_t)ceil(job->seconds * setup->config->fast_hz);
    endpoint.json = job->json;
    job->live.scenario = scenario;
    job->live.controller = setup->controller;
    job->live.lockstep = setup->config->clock_mode == LYAP_CLOCK_LOCKSTEP;
    job->live.client =
        (job->live.lockstep ? lyap_client_open : lyap_client_open_steady)(&endpoint, error);
    int status = job->live.client ? play(job, error) : -1;
    if (status && job->live.client)
        lyap_fail(error, "%s: %s; does it run with the same controller file and --set?",
                  endpoint.shm ? endpoint.shm : endpoint.udp, error->text);
    if (job->live.client)
        lyap_client_close(job->live.client);
    lyap_scenario_free(scenario);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct sim_job job = {.live = {.patience = 10, .watch = show_progress, .user = &job},
                          .terminal = isatty(STDERR_FILENO)};
    const char *episodes = "0", *format_name = "table";
    const struct lyapctl_option options[] = {
        {"episodes", 'e', "FIRST-LAST", "run these, one after another (0)", .text = &episodes},
        {"duration", 0, "SECONDS", "of each, in place of the scenario's", .number = &job.seconds,
         .allowed = "[0, 1e8]"},
        {"json", 0, NULL, "send JSON frames in place of packed ones", .flag = &job.json},
        {"wait", 0, "SECONDS", "for lyapd to answer (10)", .number = &job.live.patience,
         .allowed = "(0, 1e6]"},
        {"format", 'f', "FORMAT", "table, or csv or json as eval --each", .text = &format_name},
        {"quiet", 'q', NULL, "show no progress", .flag = &job.quiet},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    struct lyap_error error;
    int format = lyap_text_choice(format_name, LYAP_FORMAT_WORDS, "format", &error);
    if (format < 0 || lyap_episode_range_read(episodes, &job.campaign.range, &error))
        lyapctl_misuse(command, "%s", error.text);
    if (arguments.operand_count != 1)
        lyapctl_misuse(command, "name one scenario file");

    struct lyap_setup setup = lyapctl_load_setup(&arguments);
    job.format = format;
    job.campaign.setup = &setup;
    job.campaign.overrides = arguments.overrides;
    job.campaign.override_count = arguments.override_count;
    /* The first Ctrl-C ends the episode and prints its summary; a second ends the program. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESETHAND}, NULL);
    int status = simulate(&job, arguments.operands[0], &error);
    lyap_setup_close(&setup);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "sim", .summary = "Be the machine for a running lyapd",
                .operands = "SCENARIO", .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
