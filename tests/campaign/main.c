/*
 * Runs one campaign, and exits with 1 if it misses its target. LYAP_SOURCE names the source tree.
 */
#include "campaign/campaigns.h"
#include "campaign/examples.h"
#include "linalg/dense.h"

#include <errno.h>
#include <ftw.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define EXIT_USAGE 2

static const struct named_campaign {
    const char *name;
    bool (*run)(const struct runner *runner);
    size_t count; /* by default */
    const char *summary;
} campaigns[] = {
    {"machines", run_machines, 5, "the shipped inexact machines; COUNT episodes of each"},
    {"plants", run_plants, 200, "COUNT random plants"},
    {"hostile", run_hostile, 3, "each hostile policy on each example; COUNT episodes at each gain"},
    {"sound", run_sound, 5,
     "a PID and an underdamped PD on the servos; COUNT episodes at each gain"},
    {"tracking", run_tracking, 1,
     "moving setpoints under good and hostile policies; COUNT episodes"},
    {"constraints", run_constraints, 800,
     "hostile policies at the constraints; COUNT episodes of most cases"},
    {"faults", run_faults, 3, "each sensor fault in each sensor of each example, COUNT times"},
    {"endurance", run_endurance, 1440,
     "each example moves to and fro at each gain, for COUNT simulated minutes"},
    {"life", run_life, 10,
     "COUNT whole lives of each machine that wears faster or slower than declared"},
    {"training", run_training, 3, "default training of each plant, from COUNT seeds"},
};

static _Noreturn void exit_with_usage(int status)
{
    FILE *out = status ? stderr : stdout;
    fputs("Usage: scripts/campaign NAME [SEED] [COUNT] [OPTION]...\n"
          "  --only REGEX     the cases with such a name\n"
          "  --keep FOLDER    leave the cases' files here\n"
          "  --set KEY=VALUE  in place of a default setting\n"
          "  -j, --jobs N     threads; one a core by default\n\n",
          out);
    for (size_t i = 0; i < LYAP_COUNT(campaigns); i++)
        fprintf(out, "%-10s %s (%zu)\n", campaigns[i].name, campaigns[i].summary,
                campaigns[i].count);
    exit(status);
}

static _Noreturn void reject(const char *word, const char *cause)
{
    fprintf(stderr, "campaign: '%s': %s\n", word, cause);
    exit(EXIT_USAGE);
}

static size_t read_number(const char *text)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    if (*end || number < 1 || number > INT32_MAX)
        reject(text, "not a whole number from 1 to 2147483647");
    return (size_t)number;
}

static void read_options(struct runner *runner, int argc, char **argv)
{
    static const struct option options[] = {
        {"only", required_argument, NULL, 'o'}, {"keep", required_argument, NULL, 'k'},
        {"set", required_argument, NULL, 's'},  {"jobs", required_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},       {0}};
    const char *only = "";
    for (int letter; (letter = getopt_long(argc, argv, "hj:", options, NULL)) != -1;) {
        if (letter == 'o')
            only = optarg;
        else if (letter == 'k')
            runner->folder = optarg;
        else if (letter == 's')
            LYAP_APPEND(runner->settings, runner->setting_count, optarg);
        else if (letter == 'j')
            runner->jobs = read_number(optarg);
        else
            exit_with_usage(letter == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
    }
    if (regcomp(&runner->only, only, REG_EXTENDED | REG_NOSUB))
        reject(only, "not an extended regular expression");
}

static const struct named_campaign *read_operands(struct runner *runner, int count, char **word)
{
    if (count < 1 || count > 3)
        exit_with_usage(EXIT_USAGE);
    for (size_t i = 0; i < LYAP_COUNT(campaigns); i++) {
        if (strcmp(campaigns[i].name, word[0]) != 0)
            continue;
        runner->seed = count > 1 ? read_number(word[1]) : 1;
        runner->count = count > 2 ? read_number(word[2]) : campaigns[i].count;
        return &campaigns[i];
    }
    reject(word[0], "no such campaign; --help lists them");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static bool run_and_keep(const struct named_campaign *campaign, const struct runner *runner)
{
    if (mkdir(runner->folder, 0777) && errno != EEXIST)
        reject(runner->folder, strerror(errno));
    return campaign->run(runner);
}

static bool run_in_scratch(const struct named_campaign *campaign, struct runner *runner)
{
    const char *temporary = getenv("TMPDIR");
    char *scratch = lyap_format("%s/campaign-XXXXXX", temporary ? temporary : P_tmpdir);
    if (!mkdtemp(scratch))
        reject(scratch, strerror(errno));
    runner->folder = scratch;
    bool met = campaign->run(runner);
    nftw(scratch, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    free(scratch);
    return met;
}

int main(int argc, char **argv)
{
    static struct runner runner;
    struct lyap_error error;
    read_options(&runner, argc, argv);
    const struct named_campaign *campaign = read_operands(&runner, argc - optind, argv + optind);
    const char *source = getenv("LYAP_SOURCE");
    char *conf = lyap_format("%s/conf", source ? source : ".");
    runner.conf = conf;
    if (examples_load(conf, &error))
        reject(conf, error.text);
    lyap_dense_serial();
    bool met = runner.folder ? run_and_keep(campaign, &runner) : run_in_scratch(campaign, &runner);
    examples_free();
    regfree(&runner.only);
    free(runner.settings), free(conf);
    return met ? EXIT_SUCCESS : EXIT_FAILURE;
}
