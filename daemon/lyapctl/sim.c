#include "lyapctl/command.h"

#include "base/memory.h"
#include "config/text.h"
#include "lyapctl/sim_display.h"
#include "sim/campaign.h"
#include "sim/episode.h"
#include "sim/results_table.h"
#include "transport/client.h"
#include "transport/endpoint.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

struct sim_job {
    struct lyap_campaign campaign;
    struct lyap_live live;
    struct lyap_results results;
    struct lyap_tracer tracer;
    struct sim_progress progress;
    enum lyap_format format;
    const char *output; /* or NULL */
    double seconds;     /* 0 for the scenario's */
    bool json, quiet, alone;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
    interrupted = number;
}

static bool watch(void *user, const struct lyap_sim_sample *sample,
                  const struct lyap_scorer *scorer)
{
    struct sim_job *job = user;
    lyap_trace_watch(&job->tracer, sample, NULL);
    if (!job->quiet)
        sim_progress_show(&job->progress, job->live.scenario, sample, scorer);
    return !interrupted;
}

/* A report draws only the first episode, so only that one keeps its trace. */
static void keep_outcome(struct sim_job *job, const char *controller, uint64_t episode,
                         const struct lyap_score *score, const struct lyap_trace *trace)
{
    struct lyap_hash digest;
    struct lyap_group like = lyap_campaign_label(&job->campaign, job->live.scenario,
                                                 job->live.controller, controller, &digest);
    struct lyap_group *group = lyap_results_group(&job->results, &like);
    struct lyap_outcome *outcome = lyap_group_add(group, episode);
    lyap_outcome_fill(outcome, job->live.scenario, score);
    if (group->count == 1) {
        outcome->trace = lyap_pool_alloc(&job->results.pool, 1, sizeof *trace);
        *outcome->trace = *trace;
    }
}

/* The same machine, start and noise, under the policy and nothing else. */
static void play_alone(struct sim_job *job, uint64_t episode, struct lyap_trace *trace)
{
    struct lyap_tracer tracer = {trace, job->live.scenario, job->live.controller};
    trace->count = 0;
    struct lyap_score score =
        lyap_episode_run(&(struct lyap_episode){.scenario = job->live.scenario,
                                                .controller = job->live.controller,
                                                .number = episode,
                                                .bare = true,
                                                .watch = lyap_trace_watch,
                                                .user = &tracer});
    keep_outcome(job, "bare", episode, &score, trace);
}

static int play_episodes(struct sim_job *job, struct lyap_error *error)
{
    struct lyap_trace *guarded = lyap_pool_alloc(&job->results.pool, 2, sizeof *guarded);
    struct lyap_trace *alone = guarded + 1;
    int status = 0;
    job->tracer = (struct lyap_tracer){guarded, job->live.scenario, job->live.controller};
    job->progress.alone = job->alone ? alone : NULL;
    for (uint64_t i = 0; i < job->campaign.range.count && !status && !interrupted; i++) {
        uint64_t episode = job->campaign.range.first + i;
        struct lyap_score score;
        if (job->alone)
            play_alone(job, episode, alone);
        guarded->count = 0;
        status = lyap_live_run(&job->live, episode, &score, error);
        keep_outcome(job, "certified", episode, &score, guarded);
    }
    sim_progress_end(&job->progress);
    return status;
}

static int show_results(struct sim_job *job, struct lyap_error *error)
{
    if (lyap_results_summarise(&job->results, error))
        return -1;
    if (job->format == LYAP_FORMAT_TABLE)
        sim_print_summary(&job->results, &job->live);
    else
        lyap_results_print(&job->results, job->format, true, stdout);
    if (interrupted && job->alone)
        fputs("The run through lyapd was cut short, but the run alone was not.\n", stderr);
    return job->output ? lyap_results_save(&job->results, job->output, error) : 0;
}

static int play(struct sim_job *job, struct lyap_error *error)
{
    struct lyap_endpoint endpoint = lyap_bridge_endpoint(job->campaign.setup->config);
    endpoint.json = job->json;
    job->live.client =
        (job->live.lockstep ? lyap_client_open : lyap_client_open_steady)(&endpoint, error);
    if (!job->live.client)
        return -1;
    int status = play_episodes(job, error);
    lyap_client_close(job->live.client);
    if (status)
        return lyap_fail(error, "%s: %s; %s", endpoint.shm ? endpoint.shm : endpoint.udp,
                         error->text,
                         job->campaign.setup->config->udp_bare && !endpoint.shm
                             ? "sim sends no bare numbers, so start lyapd with --set udp.bare=no"
                             : "does it run with the same controller file and --set?");
    return job->results.count ? show_results(job, error) : 0;
}

/* The policy that runs alone must be the one that lyapd guards. */
static int check_alone(const struct sim_job *job, struct lyap_error *error)
{
    const struct lyap_scenario *scenario = job->live.scenario;
    bool external = job->campaign.setup->config->policy_kind == LYAP_POLICY_EXTERNAL;
    if (!job->alone || external == scenario->proposes)
        return 0;
    return lyap_fail(error, "%s: %s", scenario->path,
                     external ? "has no 'proposal', so --alone has no policy to run"
                              : "its proposals need --set policy.kind=external");
}

static int simulate(struct sim_job *job, const char *path, struct lyap_error *error)
{
    const struct lyap_setup *setup = job->campaign.setup;
    struct lyap_scenario *scenario = lyap_scenario_load(path, setup->config, setup->plant, error);
    if (!scenario)
        return -1;
    lyap_scenario_fit(scenario, setup->controller);
    if (job->seconds > 0)
        scenario->ticks = (uint64_t)ceil(job->seconds * setup->config->fast_hz);
    job->live.scenario = scenario;
    job->live.controller = setup->controller;
    job->live.lockstep = setup->config->clock_mode == LYAP_CLOCK_LOCKSTEP;
    int status = check_alone(job, error) || play(job, error);
    lyap_results_clear(&job->results);
    lyap_scenario_free(scenario);
    return status;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct sim_job job = {.live = {.patience = 10, .watch = watch, .user = &job},
                          .progress.terminal = isatty(STDERR_FILENO)};
    const char *episodes = "0", *format_name = "table";
    const struct lyapctl_option options[] = {
        {"episodes", 'e', "FIRST-LAST", "run these, one after another (0)", .text = &episodes},
        {"duration", 0, "SECONDS", "of each, in place of the scenario's", .number = &job.seconds,
         .allowed = "[0, 1e8]"},
        {"alone", 0, NULL, "also show what the policy does without lyapd", .flag = &job.alone},
        {"output", 'o', "FILE", "also save the episodes, for report", .text = &job.output,
         .writes = true},
        {"json", 0, NULL, "send JSON frames in place of packed ones", .flag = &job.json},
        {"wait", 0, "SECONDS", "for lyapd to answer (10)", .number = &job.live.patience,
         .allowed = "(0, 1e6]"},
        {"format", 'f', "FORMAT", "table, or csv or json as eval --each", .text = &format_name},
        {"quiet", 'q', NULL, "show no progress", .flag = &job.quiet},
        {0}};
    /* A row of progress leaves in one write, so that lyapd's messages cannot land inside it. */
    setvbuf(stderr, NULL, _IOLBF, 0);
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
