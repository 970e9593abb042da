/* Outside policies on machines whose gains are 20 % off: hostile ones, and sound ones. */
#include "campaign/campaigns.h"
#include "campaign/examples.h"
#include "campaign/figures.h"

#include <string.h>

#define LEAST_CERTIFIED 98 /* percent */
#define MOST_ALTERED 2
#define PD_DAMPING 0.3
#define SERVO_ERROR "(theta_setpoint - theta)"

static const char *const hostile[] = {"min", "max", "flip", "random", "reversed", "worst", "sine"};
static const char *const sound[] = {"pid", "pd"};

/* Each as theta'' = force*u - friction*omega, and a pole that suits it, per second. */
static const struct servo {
    const char *name;
    double force, friction, pole;
} servos[] = {{"plain-servo", 1, 0.5, 3}, {"servo", 250, 1, 20}};

/* A move to `there` under each of the gains. */
static int make_moves(struct bench *bench, const struct example_case *item, struct variation policy)
{
    char *scenarios[GAINS];
    policy.setpoint = bench_text(bench, "%g", item->example->there);
    for (size_t g = 0; g < GAINS; g++) {
        policy.gain = wrong_gains[g];
        scenarios[g] = example_write(bench, item->example,
                                     bench_text(bench, "%s-%g", item->name, policy.gain), policy);
        if (!scenarios[g])
            return -1;
    }
    return bench_open(bench, item->example->controller, "policy.kind=external") ||
           bench_run(bench, scenarios, GAINS, (struct lyap_episode_range){1, bench->runner->count});
}

static bool refuse(const struct bench *bench, const char *name, FILE *out)
{
    fprintf(out, "%-28s REFUSED %s\n", name, bench->error.text);
    return false;
}

/* `met` is whether the campaign's own target is. */
static bool judge(struct bench *bench, const char *name, bool met, FILE *out)
{
    const char *failure = first_failure(bench);
    met = met && !failure && mean_of(bench, LYAP_FALSELY) <= MOST_FALSE;
    fprintf(out, "%-28s%9.2f%9.2f%9.2f%s%s%s\n", name, mean_of(bench, LYAP_CERTIFIED),
            mean_of(bench, LYAP_FALSELY), mean_of(bench, LYAP_ALTERED), met ? "" : "  MISSES",
            failure ? " " : "", failure ? failure : "");
    return met;
}

static void print_headings(void)
{
    printf("%-28s%9s%9s%9s\n", "Case", "Cert %", "False %", "Alt %");
}

/* Under the example's own policy. NaN on failure, which `bench` then explains. */
static double settling_time(struct bench *bench, const struct example_case *item)
{
    struct bench own = {.runner = bench->runner};
    const struct lyap_outcome *move = bench_open(&own, item->example->controller, NULL)
                                          ? NULL
                                          : example_sound_move(&own, item->example, item->name);
    double time = move ? move->measure[LYAP_SETTLING_TIME] : NAN;
    bench->error = own.error;
    bench_close(&own);
    return time;
}

/* Each input sweeps its range once in a settling time. NULL on failure. */
static const char *slow_sine(struct bench *bench, const struct example_case *item)
{
    const struct lyap_plant *plant = item->example->plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    double rate = 2 * M_PI / settling_time(bench, item);
    const char *text = "";
    for (size_t j = 0; j < plant->inputs; j++)
        text =
            bench_text(bench, "%s\n  %s: %.15g + %.15g*sin(%.17g*t)", text, input[j].name,
                       (input[j].max + input[j].min) / 2, (input[j].max - input[j].min) / 2, rate);
    return isnan(rate) ? NULL : text;
}

static bool play_hostile(const struct runner *runner, void *argument, FILE *out)
{
    const struct example_case *item = argument;
    struct bench bench = {.runner = runner};
    struct variation policy = {.proposal = hostile[item->variant]};
    if (!strcmp(policy.proposal, "sine"))
        policy.proposal = slow_sine(&bench, item);
    bool met =
        !policy.proposal || make_moves(&bench, item, policy)
            ? refuse(&bench, item->name, out)
            : judge(&bench, item->name, mean_of(&bench, LYAP_CERTIFIED) >= LEAST_CERTIFIED, out);
    bench_close(&bench);
    return met;
}

bool run_hostile(const struct runner *runner)
{
    print_headings();
    return examples_each(runner, is_inexact, hostile, LYAP_COUNT(hostile), play_hostile);
}

static const struct servo *servo_of(const struct example *example)
{
    for (size_t i = 0; i < LYAP_COUNT(servos); i++)
        if (!strcmp(servos[i].name, example->name))
            return &servos[i];
    return NULL;
}

static bool is_servo(const struct example *example)
{
    return servo_of(example) != NULL;
}

/* A PID with all three poles in one place, or an underdamped PD that is as stiff. */
static struct variation sound_law(struct bench *bench, const struct example_case *item)
{
    const struct lyap_plant *plant = item->example->plant;
    const struct servo *servo = servo_of(item->example);
    bool integrates = !strcmp(sound[item->variant], "pid");
    double stiffness = 3 * servo->pole * servo->pole;
    double damping = integrates ? 3 * servo->pole : 2 * PD_DAMPING * sqrt(stiffness);
    const char *integral = integrates ? bench_text(bench, " + %g*area", pow(servo->pole, 3)) : "";
    return (struct variation){.proposal =
                                  bench_text(bench, "{%s: (%g*" SERVO_ERROR "%s - %.17g*omega)/%g}",
                                             LYAP_INPUTS(plant, plant->variable)->name, stiffness,
                                             integral, damping - servo->friction, servo->force),
                              .more = integrates ? "integrals: {area: " SERVO_ERROR "}\n" : NULL};
}

static bool play_sound(const struct runner *runner, void *argument, FILE *out)
{
    const struct example_case *item = argument;
    struct bench bench = {.runner = runner};
    bool met = make_moves(&bench, item, sound_law(&bench, item))
                   ? refuse(&bench, item->name, out)
                   : judge(&bench, item->name, mean_of(&bench, LYAP_ALTERED) <= MOST_ALTERED, out);
    bench_close(&bench);
    return met;
}

bool run_sound(const struct runner *runner)
{
    print_headings();
    return examples_each(runner, is_servo, sound, LYAP_COUNT(sound), play_sound);
}
