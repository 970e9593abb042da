/* lyapctl verify: proves a region of attraction. */
#include "design/setup.h"

#include "lyapctl/command.h"
#include "verify/summary.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define EXIT_REFUTED 3
#define EXIT_UNDECIDED 4

struct verify_request {
    const char *method, *output, *recheck, *counterexample;
    bool policy;
    double samples, boxes;
    struct lyap_proof stored; /* to recheck */
    struct lyap_search search;
};

static void show_progress(const struct lyap_finding *finding)
{
    static double shown;
    if (finding->seconds < shown + (isatty(STDERR_FILENO) ? 1 : 5))
        return;
    shown = finding->seconds;
    fprintf(stderr, "%4.0f s: shown for V <= %.4g, of %.4g sought, in %" PRIu64 " pieces\n",
            finding->seconds, finding->level, finding->sought, finding->pieces);
}

static enum lyap_method method_called(const char *name)
{
    enum lyap_method method = 0;
    while (method < LYAP_METHODS && strcmp(name, lyap_method_name(method)) != 0)
        method++;
    return method;
}

/* The stored claim again, by another method where there is one. */
static int ask_again(struct verify_request *request, struct lyap_theorem *theorem, bool is_designed,
                     struct lyap_error *error)
{
    const struct lyap_proof *proof = &request->stored;
    struct lyap_premises premises = theorem->premises;
    /* A design's hash takes in the release that made it. V's scale, which must match, does not. */
    if (proof->version == 1 && is_designed)
        premises.model = proof->premises.model;
    if (lyap_proof_match(proof, request->recheck, &premises, error) ||
        lyap_theorem_restate(theorem, proof, error))
        return -1;
    request->search.level = proof->level;
    request->search.method = lyap_other_method(theorem, method_called(proof->method));
    return 0;
}

static int pose(const struct lyap_setup *setup, struct verify_request *request,
                struct lyap_theorem *theorem, struct lyap_error *error)
{
    if (lyap_theorem_init(theorem, setup->controller, error))
        return -1;
    theorem->subject = request->policy ? LYAP_SUBJECT_POLICY : LYAP_SUBJECT_ANY;
    request->search.method = lyap_default_method(theorem);
    if (request->recheck && ask_again(request, theorem, !setup->config->model, error))
        return -1;
    if (request->method)
        request->search.method = method_called(request->method);
    return 0;
}

static int keep_counterexample(const struct verify_request *request,
                               const struct lyap_theorem *theorem,
                               const struct lyap_counterexample *counterexample,
                               struct lyap_error *error)
{
    if (!request->counterexample || !isfinite(counterexample->V))
        return 0;
    return lyap_counterexample_append(theorem, counterexample, request->counterexample, error);
}

static int sample(const struct lyap_setup *setup, const struct verify_request *request,
                  const struct lyap_theorem *theorem, double level, struct lyap_error *error)
{
    struct lyap_sampling sampling;
    uint64_t count = (uint64_t)request->samples;
    lyap_sample_region(setup->controller, theorem, level, count, &sampling);
    lyap_sampling_print(theorem, count, &sampling, stdout);
    if (keep_counterexample(request, theorem, &sampling.lowest, error))
        return -1;
    return sampling.violations ? EXIT_REFUTED : EXIT_SUCCESS;
}

static int conclude(const struct lyap_setup *setup, const struct verify_request *request,
                    const struct lyap_theorem *theorem, double level, struct lyap_error *error)
{
    struct lyap_proof proof;
    struct lyap_volume volume = lyap_least_volume(theorem, level);
    lyap_volume_print(theorem, volume, stdout);
    int status = request->samples > 0 ? sample(setup, request, theorem, level, error) : 0;
    if (!status && lyap_controller_check_provable(setup->controller, error))
        printf("\nWarning: %s, so no tick of this controller will be proved.\n", error->text);
    if (status || request->recheck)
        return status;
    if (lyap_proof_make(&proof, setup->config, theorem, &request->search, level, error))
        return -1;
    proof.volume = volume.value;
    lyap_ageing_print(&proof, stdout);
    return request->output ? lyap_proof_save(&proof, request->output, error) : EXIT_SUCCESS;
}

static int verify(const struct lyap_setup *setup, struct verify_request *request,
                  struct lyap_error *error)
{
    struct lyap_theorem theorem;
    struct lyap_finding finding;
    if (pose(setup, request, &theorem, error))
        return -1;
    if (request->recheck && request->samples > 0)
        return conclude(setup, request, &theorem, request->stored.level, error);
    if (lyap_verify(&theorem, &request->search, &finding, error))
        return -1;
    lyap_finding_print(&theorem, request->search.method, &finding, stdout);
    if (keep_counterexample(request, &theorem, &finding.counterexample, error))
        return -1;
    if (finding.outcome != LYAP_PROVED)
        return finding.outcome == LYAP_REFUTED ? EXIT_REFUTED : EXIT_UNDECIDED;
    return conclude(setup, request, &theorem, finding.level, error);
}

static void add_override(struct lyapctl_arguments *arguments, const char *setting)
{
    if (arguments->override_count < LYAPCTL_MAX_OVERRIDES)
        arguments->overrides[arguments->override_count++] = setting;
}

static int run(const struct lyapctl_command *command, int argc, char **argv)
{
    struct verify_request request = {.search = {.seconds = 60, .progress = show_progress}};
    const struct lyapctl_option options[] = {
        {"output", 'o', "FILE", "write the proof there", .text = &request.output, .writes = true},
        {"level", 0, "V", "prove this level, not the greatest", .number = &request.search.level},
        {"policy", 0, NULL, "prove that the policy needs no repair", .flag = &request.policy},
        {"method", 0, "NAME", "linear, interval or matrix", .text = &request.method},
        {"recheck", 0, "FILE", "prove a proof file's claim again, another way",
         .text = &request.recheck},
        {"samples", 0, "N", "try so many states of the region on the filter",
         .number = &request.samples, .allowed = "[1, 1e12]"},
        {"seconds", 0, "N", "the time allowed (60)", .number = &request.search.seconds,
         .allowed = "[0, inf)"},
        {"boxes", 0, "N", "stop after so many, for a result that repeats", .number = &request.boxes,
         .allowed = "[1, 1e12]"},
        {"counterexample", 0, "FILE", "append the lowest failing state there",
         .text = &request.counterexample, .writes = true},
        {0},
    };
    struct lyapctl_arguments arguments = lyapctl_parse(command, options, argc, argv);
    if (request.method && method_called(request.method) == LYAP_METHODS)
        lyapctl_misuse(command, "--method is linear, interval or matrix, not '%s'", request.method);
    if (request.recheck && (request.output || request.policy || request.search.level != 0))
        lyapctl_misuse(command, "--recheck does not go with --output, --policy or --level");
    struct lyap_error error;
    request.search.pieces = (uint64_t)request.boxes;
    add_override(&arguments, "proof="); /* the controller's own may be stale or missing */
    if (request.recheck && lyap_proof_load(&request.stored, request.recheck, &error))
        return lyapctl_fail(&error);
    const struct lyap_origin origin = {arguments.config, arguments.overrides,
                                       arguments.override_count};
    struct lyap_setup setup;
    if (request.stored.version != 1)
        setup = lyapctl_load_setup(&arguments);
    else if (lyap_setup_load(&setup, &origin, lyap_setup_proof_1_model, &error))
        return lyapctl_fail(&error);
    int status = verify(&setup, &request, &error);
    lyap_setup_close(&setup);
    return status < 0 ? lyapctl_fail(&error) : status;
}

LYAPCTL_COMMAND(.name = "verify", .summary = "Prove the region in which V can always decay",
                .config_use = LYAPCTL_NEEDS_CONFIG, .run = run)
