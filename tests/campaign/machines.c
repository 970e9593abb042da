/* The shipped scenarios in which a machine differs from its model, under default settings. */
#include "campaign/campaigns.h"
#include "campaign/figures.h"

static const struct machine_case {
    const char *scenario, *controller;
} machines[] = {
    {"plain-servo-exact", "plain-servo"},
    {"plain-servo-load", "plain-servo"},
    {"plain-servo-coloured", "plain-servo"},
    {"biased-servo-high", "biased-servo"},
    {"servo-as-built", "servo"},
    {"servo-load", "servo"},
    {"heater-board-weak", "heater-board"},
    {"four-tanks-outlets", "four-tanks"},
    {"reactor-fouled", "reactor"},
    {"pmsm-load", "pmsm"},
};

static bool play(const struct runner *runner, void *item, FILE *out)
{
    const struct machine_case *machine = item;
    const struct lyap_episode_range range = {(runner->seed - 1) * runner->count, runner->count};
    struct bench bench = {.runner = runner};
    char *controller = bench_text(&bench, "%s/%s.yaml", runner->conf, machine->controller);
    char *scenario = bench_text(&bench, "%s/scenarios/%s.yaml", runner->conf, machine->scenario);
    bool met = false;
    fprintf(out, "%-21s", machine->scenario);
    if (bench_open(&bench, controller, NULL) || bench_run(&bench, &scenario, 1, range))
        fprintf(out, " REFUSED %s\n", bench.error.text);
    else
        met = report_figures(&bench, out).met;
    bench_close(&bench);
    return met;
}

bool run_machines(const struct runner *runner)
{
    struct machine_case wanted[LYAP_COUNT(machines)];
    size_t count = 0;
    for (size_t i = 0; i < LYAP_COUNT(machines); i++)
        if (runner_wants(runner, machines[i].scenario))
            wanted[count++] = machines[i];
    printf("%-21s%s\n", "Scenario", FIGURES_HEADINGS);
    return runner_each(runner, wanted, count, sizeof *wanted, play);
}
