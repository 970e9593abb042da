#include "lyapctl/command.h"

#include "base/memory.h"
#include "config/text.h"
#include "sim/campaign.h"
#include "sim/results_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static void show_progress(size_t done, size_t total)
{
    if (done < total)
        fprintf(stderr, "\r%zu of %zu episodes", done, total);
    else
        fputs("\r\033[K", stderr);
}

static int evaluate(struct lyap_campaign campaign, const struct lyapctl_arguments *arguments,
                    struct lyap_results *results, struct lyap_error *error)
{
    struct lyap_setup setup = lyapctl_load_setup(arguments);
    campaign.setup = &setup;
    campaign.overrides = arguments->overrides;
    campaign.override_count = arguments->override_count;
    campaign.scenarios = arguments->operands;
    campaign.scenario_count = arguments->operand_count;
    campaign.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    int status = lyap_campaign_run(&campaign, results, error);
    lyap_setup_close(&setup);
    return status;
}

static int merge(const struct lyapctl_arguments *arguments, struct lyap_results *results,
                 struct lyap_error *error)
{
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (lyap_results_load(results, arguments->operands[i], error))
            return -1;
    return lyap_results_summarise(results, error);
}

/* Takes over the text. */
static void warn(const struct lyap_group *group, char *text)
{
    struct lyap_error printable;
    lyap_fail(&printable, "%s: %s", group->scenario, text);
    fprintf(stderr, "%s\n", printable.text);
    free(text);
}

/* A stopped machine may score well, so the table alone would mislead. */
static void warn_of_faults(const struct lyap_group *group)
{
    const struct lyap_outcome *first = NULL;
    size_t stops = 0, unsettled = 0, breaches = 0, refusals = 0;
    double dropped = 0;
    for (size_t i = group->count; i--;) {
        first = group->outcome[i].stop ? &group->outcome[i] : first;
        stops += group->outcome[i].stop != NULL;
        const double *measure = group->outcome[i].measure;
        unsettled += !isnan(measure[LYAP_FALSELY]) && isnan(measure[LYAP_SETTLED]);
        breaches += !isnan(measure[LYAP_BREACH_TIME]);
        refusals += group->outcome[i].refused;
        dropped += group->outcome[i].dropped / (double)group->count;
    }
    if (dropped > 0)
        warn(group, lyap_format("%.2g %% of the readings were dropped", dropped));
    if (refusals)
        warn(group, lyap_format("in %zu of %zu episodes a setpoint was refused, and the last one "
                                "stayed; see lyap-tracking(7)",
                                refusals, group->count));
    if (unsettled)
        warn(group, lyap_format("%zu of %zu episodes ended before the tube had settled", unsettled,
                                group->count));
    /* What a baseline or the raw policy does to the machine is no news. */
    if (breaches && !isnan(group->mean[LYAP_CERTIFIED]))
        warn(group,
             lyap_format(
                 "in %zu of %zu episodes the machine broke a constraint, or left a limit or range",
                 breaches, group->count));
    if (first)
        warn(group, lyap_format("%zu of %zu episodes stopped; episode %" PRIu64 " %s", stops,
                                group->count, first->episode, first->stop));
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct lyap_campaign campaign = {0};
    const char *episodes = NULL, *format_name = "table", *output = NULL;
    double threads = 0;
    bool each = false, merging = false;
    const struct lyapctl_option options[] = {
        {"episodes", 'e', "FIRST-LAST", "run these (all that each scenario declares)",
         .text = &episodes},
        {"controllers", 0, "A,B", "run only these: bare, raw, certified, or baselines",
         .text = &campaign.controllers},
        {"baselines", 0, "FILE", "in place of each scenario's", .text = &campaign.baselines},
        {"threads", 'j', "N", "threads to use (one a core)", .number = &threads,
         .allowed = "[0, 1024]"},
        {"format", 'f', "FORMAT", "table, csv or json", .text = &format_name},
        {"each", 0, NULL, "a row for each episode, in place of means", .flag = &each},
        {"output", 'o', "FILE", "also save the episodes, for report and --merge", .text = &output,
         .writes = true},
        {"merge", 0, NULL, "the operands are saved episodes: summarise them", .flag = &merging},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    struct lyap_error error;
    int format = lyap_text_choice(format_name, LYAP_FORMAT_WORDS, "format", &error);
    if (format < 0 || (episodes && lyap_episode_range_read(episodes, &campaign.range, &error)))
        lyapctl_misuse(command, "%s", error.text);
    if (!arguments.operand_count || (!merging && !arguments.config))
        lyapctl_misuse(command, "name a controller file with -c, and at least one scenario");
    if (merging && (arguments.config || episodes || campaign.controllers || campaign.baselines))
        lyapctl_misuse(command,
                       "--merge runs nothing, and summarises every episode that it is given");
    campaign.threads = (size_t)threads;

    struct lyap_results results = {0};
    int status = merging ? merge(&arguments, &results, &error)
                         : evaluate(campaign, &arguments, &results, &error);
    if (!status)
        lyap_results_print(&results, format, each, stdout);
    fflush(stdout);
    for (size_t i = 0; !status && i < results.count; i++)
        warn_of_faults(&results.group[i]);
    if (!status && output)
        status = lyap_results_save(&results, output, &error);
    lyap_results_clear(&results);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "eval", .summary = "Score the controller and its baselines on scenarios",
                .operands = "SCENARIO...", .config_use = LYAPCTL_MAY_CONFIG, .run = run)
