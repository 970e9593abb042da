/* A machine that is only 20 % off is never stopped. */
#include "campaign/campaigns.h"
#include "campaign/examples.h"
#include "campaign/figures.h"

#define REST 3 /* settling times between moves */

static int move_to_and_fro(struct bench *bench, const struct example_case *item)
{
    const struct example *example = item->example;
    const struct lyap_outcome *sound = example_sound_move(bench, example, item->name);
    if (!sound)
        return -1;
    const struct variation moves = {
        .setpoint = bench_text(bench, "%g + (%g)*step(sin(%.17g*t))", example->here,
                               example->there - example->here,
                               M_PI / (REST * sound->measure[LYAP_SETTLING_TIME])),
        .gain = wrong_gains[item->variant],
        .more = bench_text(bench, "duration: %zu\n", 60 * bench->runner->count)};
    char *scenario = example_write(bench, example, item->name, moves);
    return scenario ? bench_run(bench, &scenario, 1, (struct lyap_episode_range){1, 1}) : -1;
}

static bool play(const struct runner *runner, void *argument, FILE *out)
{
    const struct example_case *item = argument;
    struct bench bench = {.runner = runner};
    bool met = false;
    if (bench_open(&bench, item->example->controller, NULL) || move_to_and_fro(&bench, item)) {
        fprintf(out, "%-22s REFUSED %s\n", item->name, bench.error.text);
    } else {
        const char *failure = first_failure(&bench);
        met = !failure;
        fprintf(out, "%-22s%9.2f%9.2f  %s\n", item->name, mean_of(&bench, LYAP_CERTIFIED),
                mean_of(&bench, LYAP_FALSELY), met ? "never stopped" : failure);
    }
    bench_close(&bench);
    return met;
}

bool run_endurance(const struct runner *runner)
{
    char text[GAINS][16];
    const char *names[GAINS];
    for (size_t g = 0; g < GAINS; g++) {
        snprintf(text[g], sizeof text[g], "%g", wrong_gains[g]);
        names[g] = text[g];
    }
    printf("%-22s%9s%9s\n", "Case", "Cert %", "False %");
    return examples_each(runner, is_inexact, names, GAINS, play);
}
