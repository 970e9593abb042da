#include "campaign/examples.h"

#include "base/number.h"
#include "campaign/figures.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

const double wrong_gains[GAINS] = {0.8, 1.2};

struct example examples[] = {
    {"actuator", .here = 0.3, .there = -0.3},
    {"arm", .here = 0.2, .there = -0.2},
    {"biased-servo", .here = 0.3, .there = -0.3},
    {"cart-pole", .here = 0.2, .there = -0.2},
    {"dc-motor", .here = 0.2, .there = -0.1},
    {"four-tanks", .here = 12.4, .there = 14},
    {"gearmotor", .here = 0.5, .there = -0.5,
     .proposal = "{v: 30*(theta_setpoint - theta) - 1.5*omega}"},
    {"grid", .here = 0.42, .there = 0.37},
    {"heater-board", .here = 40, .there = 45},
    {"hover", .here = 0.3, .there = -0.3},
    {"plain-servo", .here = 0.3, .there = -0.3},
    {"pmsm", .here = 100, .there = 150},
    {"quadrotor", .here = 0.3, .there = -0.3},
    {"reactor", .here = 350, .there = 347},
    {"servo", .here = 0.5, .there = -0.5},
    {"starter", .here = 0.5, .there = -0.5},
    {"three-sensors", .here = 0.3, .there = -0.3},
    {"torque-pendulum", .here = 0.1, .there = -0.1},
    {"turret", .here = 0.5, .there = -0.5},
    {0},
};

/* These are about constraints or capture, and are judged by the suite and campaign of that name. */
static const char *const judged_apart[] = {"arm-cell.yaml", "quadrotor-pillar.yaml",
                                           "swing-up.yaml", "unicycle.yaml"};

static int load_example(struct example *example, const char *conf, struct lyap_error *error)
{
    example->controller =
        lyap_format("%s/%s.yaml", conf,
                    strcmp(example->name, "starter") ? example->name : "starter/controller");
    struct lyap_config *config = lyap_config_load(example->controller, NULL, 0, error);
    if (!config)
        return -1;
    example->exact = config->exact;
    example->plant = lyap_plant_load(config->plant, error);
    lyap_config_free(config);
    if (!example->plant)
        return -1;
    example->state = example->plant->variable[example->plant->setpoint_state[0]].name;
    return 0;
}

static bool is_listed(const char *path)
{
    for (const struct example *example = examples; example->name; example++)
        if (!strcmp(basename(example->controller), basename(path)))
            return true;
    for (size_t k = 0; k < LYAP_COUNT(judged_apart); k++)
        if (!strcmp(judged_apart[k], basename(path)))
            return true;
    return false;
}

int examples_load(const char *conf, struct lyap_error *error)
{
    for (struct example *example = examples; example->name; example++)
        if (load_example(example, conf, error))
            return -1;
    char *pattern = lyap_format("%s/*.yaml", conf);
    glob_t found = {0};
    int status = 0;
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !status; i++)
        if (!is_listed(found.gl_pathv[i]))
            status = lyap_fail(error, "%s lacks the example %s", __FILE__, found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
    return status;
}

void examples_free(void)
{
    for (struct example *example = examples; example->name; example++) {
        lyap_plant_free(example->plant);
        free(example->controller);
    }
}

bool is_inexact(const struct example *example)
{
    return !example->exact;
}

bool examples_each(const struct runner *runner, bool (*suits)(const struct example *),
                   const char *const *variants, size_t count, case_player *play)
{
    struct example_case *cases = NULL;
    size_t wanted = 0;
    for (const struct example *example = examples; example->name; example++) {
        for (size_t v = 0; v < count && suits(example); v++) {
            struct example_case item = {.example = example, .variant = v};
            snprintf(item.name, sizeof item.name, "%s-%s", example->name, variants[v]);
            if (runner_wants(runner, item.name))
                LYAP_APPEND(cases, wanted, item);
        }
    }
    bool met = runner_each(runner, cases, wanted, sizeof *cases, play);
    free(cases);
    return met;
}

/* An input whose range lacks 0 is exact at its nearest limit. */
static void print_gain_error(const struct lyap_plant *plant, double gain, FILE *out)
{
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    fputs("gain:\n", out);
    for (size_t j = 0; j < plant->inputs; j++)
        fprintf(out, "  %s: %g\n", input[j].name, gain);
    fputs("load:\n", out);
    for (size_t j = 0; j < plant->inputs; j++)
        fprintf(out, "  %s: %.15g\n", input[j].name,
                (1 - gain) * lyap_clamp(0, input[j].min, input[j].max));
}

char *example_write(struct bench *bench, const struct example *example, const char *name,
                    struct variation variation)
{
    const char *here = bench_text(bench, "%g", example->here);
    const char *proposal = variation.proposal ? variation.proposal : example->proposal;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fprintf(out, "# For lyapctl eval -c %s%s\n", example->controller,
            proposal ? " --set policy.kind=external" : "");
    fprintf(out, "seed: %" PRIu64 "\nsensors: {noise: declared}\n",
            variation.seed ? variation.seed : bench->runner->seed);
    fprintf(out, "start:\n  %s: %s\nsetpoint:\n  %s: %s\n", example->state, here, example->state,
            variation.setpoint ? variation.setpoint : here);
    if (proposal)
        fprintf(out, "proposal: %s\n", proposal);
    if (variation.gain > 0)
        print_gain_error(example->plant, variation.gain, out);
    fputs(variation.more ? variation.more : "", out);
    fclose(out);
    return bench_write(bench, name, lyap_pool_adopt(&bench->pool, text));
}

const struct lyap_outcome *example_sound_move(struct bench *bench, const struct example *example,
                                              const char *name)
{
    const struct variation move = {.setpoint = bench_text(bench, "%g", example->there)};
    char *scenario = example_write(bench, example, bench_text(bench, "%s-sound", name), move);
    if (!scenario || bench_run(bench, &scenario, 1, (struct lyap_episode_range){0, 1}))
        return NULL;
    const struct lyap_outcome *outcome = bench->results.group->outcome;
    const char *failure = first_failure(bench);
    if (!failure &&
        !(outcome->measure[LYAP_SETTLING_TIME] > 0 && isnan(outcome->measure[LYAP_BREACH_TIME])))
        failure = "it leaves its limits or does not settle";
    if (failure)
        lyap_fail(&bench->error, "with no fault, %s", failure);
    return failure ? NULL : outcome;
}
