#include "lyapctl/command.h"

#include "base/memory.h"
#include "train/assess.h"
#include "train/keep/keep.h"
#include "train/train.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define REDRAW_SECONDS 0.25

struct display {
    const struct lyap_config *config;
    bool terminal;
    double drawn_at;
};

/* A line for each round and, on a terminal, one that is redrawn in between. */
static bool show_progress(void *user, const struct lyap_progress *progress)
{
    struct display *display = user;
    const struct lyap_loss_stats *stats = &progress->stats;
    if (progress->notice) {
        fprintf(stderr, "%s%s\n", display->terminal ? "\r\033[K" : "", progress->notice);
        return true;
    }
    if (!progress->round_ended &&
        (!display->terminal || progress->seconds < display->drawn_at + REDRAW_SECONDS))
        return true;
    display->drawn_at = progress->seconds;
    fprintf(stderr, "%s%5zu/%zu", display->terminal ? "\r\033[K" : "", progress->iteration,
            progress->iterations);
    if (display->config->train_policy == LYAP_TRAIN_LEARN)
        fprintf(stderr, "  cost %-8.4g", stats->cost);
    fprintf(stderr, "  decaying %5.1f %%  region %+6.2f/s  %4.0f s left%s", 100 * stats->decaying,
            stats->worst, progress->seconds_left, progress->round_ended ? "\n" : "");
    return true;
}

static void say_what_was_gained(const struct lyap_training_result *result, long rounds)
{
    if (result->round == 0)
        puts("no gain: nothing that was learned beat the LQR, so the model is the LQR's design");
    else if (result->share == 0)
        puts("no gain in cost: the policy stays the LQR, and only the certificate is learned");
    else
        printf("the learned policy costs %.1f %% less than the LQR\n",
               100 * (1 - result->trained.cost / result->before.cost));
    double beyond = 100 * (1 - result->trained.cost / result->plain_cost);
    if (result->share > 0 && isfinite(result->plain_cost))
        printf("and %.1f %% %s than the textbook LQR for this cost, which need not keep alpha\n",
               fabs(beyond), beyond >= 0 ? "less" : "more");
    if (result->share > 0 && (result->share < 1 || result->round < (size_t)rounds))
        printf("kept the weights of round %zu, with %.0f %% of what their operator adds\n",
               result->round, 100 * result->share);
}

static int train(struct lyap_training *training, struct lyap_error *error)
{
    struct display display = {training->config, isatty(STDERR_FILENO), 0};
    struct lyap_training_result result;
    training->report = show_progress;
    training->user = &display;
    if (lyap_train(training, &result, error))
        return -1;
    double seconds = (double)clock() / CLOCKS_PER_SEC;
    if (result.resumed_rounds)
        printf("resumed after round %zu\n", result.resumed_rounds);
    printf("checked on %zu fresh episodes: none diverged, %.2f %% certified (%.2f %% before), "
           "cost %.4g (%.4g before)\n",
           result.episodes, result.trained.certified, result.before.certified, result.trained.cost,
           result.before.cost);
    if (training->config->train_policy == LYAP_TRAIN_LEARN)
        say_what_was_gained(&result, training->config->train_rounds);
    fputs("wrote ", stdout);
    lyap_put_printable(training->output, stdout);
    printf(" after %.0f s of processor time, at %.1f Gflop/s in matrix products\n", seconds,
           result.flops / seconds / 1e9);
    return 0;
}

static int keep(const struct lyap_training *training, struct lyap_error *error)
{
    if (lyap_keep(training, stdout, error))
        return -1;
    fputs("wrote ", stdout);
    lyap_put_printable(training->output, stdout);
    putchar('\n');
    return 0;
}

static int assess(const struct lyapctl_arguments *arguments, const char *scenario, size_t threads)
{
    struct lyap_setup setup = lyapctl_load_setup(arguments);
    struct lyap_error error;
    int status = lyap_assess(&setup, scenario, threads, stdout, &error);
    lyap_setup_close(&setup);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

/* Training writes one of two files. The controller file may name them, and is read by then. */
static int reserve_models(const char *output, const char *controller, struct lyap_error *error)
{
    char *rejected = lyap_format("%s.rejected", output);
    lyap_file_reserve(output);
    lyap_file_reserve(rejected);
    free(rejected);
    return lyap_file_admit_path(controller, error);
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    const char *output = NULL, *scenario = NULL;
    double threads = 0;
    const struct lyapctl_option options[] = {
        {"output", 'o', "FILE", "where the model goes; the controller file's model by default",
         .text = &output, .writes = true},
        {"threads", 'j', "N", "threads to use; one a core by default", .number = &threads,
         .allowed = "[0, 1024]", .whole = true},
        {"assess", 0, "SCENARIO", "do not train: compare the model's cost with a tuned LQR's",
         .text = &scenario},
        {0}};
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (scenario)
        return assess(&arguments, scenario, (size_t)threads);

    struct lyap_error error;
    struct lyap_config *config = lyapctl_load_config(&arguments, &error);
    if (!config)
        return lyapctl_fail(&error);
    struct lyap_training training = {
        .config = config, .output = output ? output : config->model, .threads = (size_t)threads};
    if (!training.output)
        lyapctl_misuse(command, "name the model to write, with --output or the file's 'model'");
    struct lyap_plant *plant = reserve_models(training.output, config->path, &error)
                                   ? NULL
                                   : lyap_plant_load(config->plant, &error);
    training.plant = plant;
    int status = !plant                      ? -1
                 : lyap_keep_applies(config) ? keep(&training, &error)
                                             : train(&training, &error);
    lyap_plant_free(plant);
    lyap_config_free(config);
    return status ? lyapctl_fail(&error) : EXIT_SUCCESS;
}

LYAPCTL_COMMAND(.name = "train", .summary = "Learn a policy and its certificate",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
