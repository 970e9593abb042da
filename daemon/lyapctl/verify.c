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
static int ask_again(struct verify_request *request, const struct lyap_theorem *theorem,
                     bool is_designed, struct lyap_error *error)
{
    const struct lyap_proof *proof = &request->stored;
    struct lyap_premises premises = lyap_premises_of(theorem->plant, theorem->model, theorem->alpha,
                                                     theorem->tolerance, theorem->setpoint);
    /* A design's hash takes in the release that made it. V's scale, which must match, does not. */
    if (proof->version == 1 && is_designed)
        premises.model = proof->premises.model;
    if (lyap_proof_match(proof, request->recheck, &premises, error))
        return -1;
    request->policy = proof->policy;
    request->search.level = proof->level;
    request->search.method = lyap_other_method(theorem->plant, method_called(proof->method));
    return 0;
}

static int verify(const struct lyap_setup *setup, struct verify_request *request,
                  struct lyap_error *error)
{
    struct lyap_theorem theorem;
    struct lyap_finding finding;
    struct lyap_proof proof;
    struct lyap_search *search = &request->search;
    search->method = request->policy ? LYAP_METHOD_LINEAR : lyap_default_method(setup->plant);
    if (lyap_theorem_init(&theorem, setup->controller, error) ||
        (request->recheck && ask_again(request, &theorem, !setup->config->model, error)))
        return -1;
    theorem.subject = request->policy ? LYAP_SUBJECT_POLICY : LYAP_SUBJECT_ANY;
    if (request->method)
        search->method = method_called(request->method);
    if (lyap_verify(&theorem, search, &finding, error))
        return -1;
    lyap_finding_print(&theorem, search->method, &finding, stdout);
    if (request->counterexample && isfinite(finding.counterexample.V) &&
        lyap_counterexample_append(setup->plant, &finding.counterexample, request->counterexample,
                                   error))
        return -1;
    if (finding.outcome != LYAP_PROVED)
        return finding.outcome == LYAP_REFUTED ? EXIT_REFUTED : EXIT_UNDECIDED;
    if (lyap_controller_check_provable(setup->controller, error))
        printf("\nWarning: %s, so no tick of this controller will be proved.\n", error->text);
    if (request->recheck)
        return EXIT_SUCCESS;
    if (lyap_proof_make(&proof, setup->config, &theorem, search, finding.level, error))
        return -1;
    lyap_ageing_print(&proof, stdout);
    return request->output ? lyap_proof_save(&proof, request->output, error) : EXIT_SUCCESS;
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
        {"seconds", 0, "N", "the time allowed (60)", .number = &request.search.seconds,
         .allowed = "[0, inf)"},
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
