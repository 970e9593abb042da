#include "lyapctl/command.h"

#include "base/clock.h"
#include "fit/findings.h"
#include "fit/plant_text.h"
#include "linalg/dense.h"
#include "math/kernels.h"

#include <unistd.h>

#define EXIT_ALARM 3
#define MAX_DOUBLINGS 6
/* Progress is redrawn on a terminal, and elsewhere is a line now and then. */
#define REDRAW_NS (LYAP_NS_PER_SECOND / 10)
#define LINE_NS (5 * LYAP_NS_PER_SECOND)

struct fit_job {
    struct lyapctl_arguments arguments;
    const char *output, *validation, *results;
    struct lyap_csv_layout csv;
    bool only_scores, is_alarmed;
    struct lyap_config *config;
    struct lyap_plant *plant;
    size_t count;
    struct lyap_dataset *dataset;
    struct lyap_fit_request request;
    struct lyap_fit fit;
    char *plant_text; /* the fitted file's */
    json_t *findings;
    int64_t shown_at;
};

static void show_progress(void *user, const char *stage, size_t iteration, double gain)
{
    struct fit_job *job = user;
    bool terminal = isatty(STDERR_FILENO);
    if (lyap_clock_now() < job->shown_at + (terminal ? REDRAW_NS : LINE_NS))
        return;
    job->shown_at = lyap_clock_now();
    fprintf(stderr, "%s%s, iteration %zu: the log-likelihood rose by %.3g%s",
            terminal ? "\033[K" : "", stage, iteration, gain, terminal ? "\r" : "\n");
}

static int load(struct fit_job *job, struct lyap_error *error)
{
    size_t operands = job->arguments.operand_count;
    job->config = lyapctl_load_config(&job->arguments, error);
    job->plant = job->config ? lyap_plant_load(job->config->plant, error) : NULL;
    if (!job->plant)
        return -1;
    job->dataset = lyap_alloc(operands + 1, sizeof *job->dataset);
    while (job->count < operands + (job->validation != NULL)) {
        const char *path =
            job->count < operands ? job->arguments.operands[job->count] : job->validation;
        if (lyap_dataset_load(&job->dataset[job->count++], path, job->plant, &job->csv, error))
            return -1;
    }
    job->request.plant = job->plant;
    job->request.count = operands;
    job->request.dataset = job->dataset;
    job->request.delay = job->config->sensor_delay;

    job->request.progress = (struct lyap_fit_progress){show_progress, job};
    lyap_fit_as_declared(job->plant, job->config->sensor_delay, &job->fit);
    return 0;
}

static int find_alarms(const struct fit_job *job, size_t k, struct lyap_log_alarms *alarms,
                       struct lyap_error *error)
{
    const struct lyap_trial_controller trial = {
        {job->arguments.config, job->arguments.overrides, job->arguments.override_count},
        job->config,
        job->output,
        job->plant_text,
        job->fit.delay.value};
    return lyap_log_alarms_find(alarms, &job->dataset[k], &trial, error);
}

static bool is_contradicted(const struct fit_job *job)
{
    struct lyap_log_alarms alarms;
    struct lyap_error unused;
    for (size_t k = 0; k < job->request.count; k++)
        if (!find_alarms(job, k, &alarms, &unused) && alarms.contradicts)
            return true;
    return false;
}

static int draft(struct fit_job *job, struct lyap_error *error)
{
    free(job->plant_text);
    job->plant_text = lyap_fitted_plant_text(job->plant, &job->fit, job->output, error);
    return job->plant_text ? 0 : -1;
}

/* The disturbances that are written are twice what the daemon's own estimator needs on the logs. */
static int fit_and_write(struct fit_job *job, struct lyap_error *error)
{
    if (lyap_fit(&job->request, &job->fit, error))
        return -1;
    lyap_findings_add_fit(job->findings, &job->request, &job->fit);
    for (size_t doublings = 0, passes = 0; doublings <= MAX_DOUBLINGS; doublings++) {
        if (draft(job, error))
            return -1;
        passes = is_contradicted(job) ? 0 : passes + 1;
        if (passes == 2)
            break;
        lyap_allowances_double(&job->fit.allowances, job->plant);
    }
    return lyap_file_replace(job->output, job->plant_text, strlen(job->plant_text), error);
}

static int score(struct fit_job *job, size_t k, struct lyap_error *error)
{
    const struct lyap_dataset *dataset = &job->dataset[k];
    struct lyap_log_score score;
    int status = lyap_score_log(&score, dataset, &job->fit, &job->request.progress, error);
    if (!status)
        lyap_findings_add_score(job->findings, dataset, !job->only_scores && k < job->request.count,
                                &score);
    free(score.output);
    struct lyap_log_alarms alarms;
    struct lyap_error cause;
    if (status)
        return -1;
    if (find_alarms(job, k, &alarms, &cause)) {
        lyap_findings_add_note(job->findings,
                               "%s: not tried for alarms, as lyapd would not start: %s",
                               dataset->path, cause.text);
        job->is_alarmed = true;
    } else {
        lyap_findings_add_alarms(job->findings, dataset, &alarms);
        job->is_alarmed |= alarms.alarmed > 0;
    }
    return 0;
}

static int save_results(const struct fit_job *job, struct lyap_error *error)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t k = 0; k < json_array_size(job->findings); k++) {
        json_dumpf(json_array_get(job->findings, k), out, JSON_COMPACT | JSON_REAL_PRECISION(12));
        fputc('\n', out);
    }
    fclose(out);
    int status = lyap_file_replace(job->results, text, size, error);
    free(text);
    return status;
}

static int work(struct fit_job *job, struct lyap_error *error)
{
    lyap_dense_serial();
    lyap_flush_subnormals();
    int status = load(job, error) || (!job->only_scores && fit_and_write(job, error));
    for (size_t k = 0; !status && k < job->count; k++)
        status = score(job, k, error);
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    if (status)
        return -1;
    lyap_findings_print(job->findings, stdout);
    if (job->output) {
        fputs("Wrote ", stdout);
        lyap_put_printable(job->output, stdout);
        putchar('\n');
    }
    return job->results ? save_results(job, error) : 0;
}

static void parse(struct fit_job *job, const struct lyapctl_command *command, int argc, char **argv)
{
    const struct lyapctl_option options[] = {
        {"output", 'o', "FILE", "the plant file to write", .text = &job->output, .writes = true},
        {"validate", 0, "LOG", "also score the fit on this log", .text = &job->validation},
        {"score", 0, NULL, "fit nothing: score the plant as it is", .flag = &job->only_scores},
        {"simulation", 0, NULL, "seek the least error in a free run",
         .flag = &job->request.for_simulation},
        {"keep-delay", 0, NULL, "take the declared delay as exact",
         .flag = &job->request.keeps_delay},
        {"columns", 0, "NAME=HEADING,...", "CSV columns of other names", .text = &job->csv.columns},
        {"period", 0, "SECONDS", "between CSV rows that have no time", .number = &job->csv.period,
         .allowed = "[1e-7, 86400]"},
        {"results", 'r', "FILE", "save the findings, for 'lyapctl report'", .text = &job->results,
         .writes = true},
        {0}};
    job->arguments = lyapctl_parse(command, options, argc, argv);
    if (!job->arguments.operand_count)
        lyapctl_misuse(command, "name a CSV file, a telemetry log or a recording");
    if (job->only_scores && (job->output || job->request.for_simulation))
        lyapctl_misuse(command, "--score fits nothing, so it takes neither -o nor --simulation");
    if (!job->only_scores && !job->output)
        lyapctl_misuse(command, "name the plant file to write with -o, or give --score");
    if (job->output && job->results && !strcmp(job->output, job->results))
        lyapctl_misuse(command, "-o and --results need a file each");
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct fit_job job = {.shown_at = lyap_clock_now()};
    parse(&job, command, argc, argv);
    job.findings = json_array();
    struct lyap_error error;
    int status = work(&job, &error)                  ? lyapctl_fail(&error)
                 : job.only_scores && job.is_alarmed ? EXIT_ALARM
                                                     : EXIT_SUCCESS;
    json_decref(job.findings);
    for (size_t k = 0; k < job.count; k++)
        lyap_dataset_clear(&job.dataset[k]);
    free(job.dataset);
    free(job.plant_text);
    lyap_plant_free(job.plant);
    lyap_config_free(job.config);
    return status;
}

LYAPCTL_COMMAND(.name = "fit", .summary = "Fit a plant's parameters to logs, or score it on them",
                .operands = "LOG...", .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
