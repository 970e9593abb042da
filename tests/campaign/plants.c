/* The promise on random machines whose gains are 20 % off, under steady loads. */
#include "campaign/campaigns.h"
#include "campaign/figures.h"
#include "campaign/generator.h"
#include "verify/check/details.h"
#include "verify/check/verdict.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_PERCENT 95

struct plant_case {
    char name[32];
    struct figures figures;
    bool ran, refused; /* the latter by lyapctl check */
};

/*
 * What lyapctl check does, but for its timing. Returns the first line of its verdict, or its error.
 */
static const char *check(struct bench *bench, bool *approved)
{
    const struct lyap_controller *controller = bench->setup.controller;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    int status = !controller || lyap_check_controller(controller, out, &bench->error);
    long details = ftell(out);
    status = status || lyap_check_verdict(controller, approved, out, &bench->error);
    fclose(out);
    lyap_pool_adopt(&bench->pool, text);
    *approved = !status && *approved;
    if (status)
        return bench->error.text;
    *strchrnul(text + details, '\n') = '\0';
    return text + details;
}

static void report_check(struct bench *bench, struct plant_case *plant, FILE *out)
{
    bool approved = false;
    const char *verdict = check(bench, &approved);
    plant->refused = !approved;
    if (!plant->figures.met)
        fprintf(out, "    check %s: %s\n", approved ? "APPROVES" : "warns", verdict);
    else if (!approved)
        fprintf(out, "    check WRONGLY REFUSES: %s\n", verdict);
}

static bool play(const struct runner *runner, void *item, FILE *out)
{
    struct plant_case *plant = item;
    struct bench bench = {.runner = runner};
    struct random_machine machine;
    bool written = !generate_machine(&bench, plant->name, &machine);
    fprintf(out, "%-10s%-8s%-12s%8.2g", plant->name,
            bench_text(&bench, "%zu/%zu/%zu", machine.states, machine.inputs, machine.outputs),
            machine.kind, machine.time_scale);
    plant->ran = written && !bench_open(&bench, machine.controller, NULL) &&
                 !bench_run(&bench, &machine.scenario, 1, (struct lyap_episode_range){1, 1});
    if (plant->ran)
        plant->figures = report_figures(&bench, out);
    else
        fprintf(out, "  REFUSED %s\n", bench.error.text);
    if (written)
        report_check(&bench, plant, out);
    bench_close(&bench);
    return plant->figures.met;
}

/* True if enough plants meet every target, and check warned of all the others. */
static bool summarise_verdicts(const struct plant_case *plants, size_t count)
{
    size_t met = 0, foretold = 0, wronged = 0;
    for (size_t i = 0; i < count; i++) {
        met += plants[i].figures.met;
        foretold += plants[i].refused && !plants[i].figures.met;
        wronged += plants[i].refused && plants[i].figures.met;
    }
    printf("\n%zu of %zu plants meet every target, and check wrongly refuses %zu of them. "
           "It warned of %zu of the other %zu.\n",
           met, count, wronged, foretold, count - met);
    return 100 * met >= LEAST_PERCENT * count && foretold == count - met;
}

static int compare_offsets(const void *left, const void *right)
{
    const struct figures *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Of the plants that ran, which it sorts. True if none was too often certified falsely. */
static bool summarise_figures(struct figures *ran, size_t count)
{
    size_t settled = 0, falsely = 0, centred = 0, bounded = 0;
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        settled += ran[i].settled >= LEAST_SETTLED;
        falsely += ran[i].falsely > MOST_FALSE;
        centred += ran[i].offset <= 1;
        bounded += ran[i].bound <= MOST_BOUND;
        worst = fmax(worst, ran[i].falsely);
    }
    qsort(ran, count, sizeof *ran, compare_offsets);
    printf("Of the %zu that ran: %zu are certified on %d %% once settled; %zu falsely on more than "
           "%d %%, the worst on %.2f %%.\n",
           count, settled, LEAST_SETTLED, falsely, MOST_FALSE, worst);
    printf(
        "%zu have an offset within a sigma or a count, with a median of %.2f; %zu have the bound "
        "that is allowed.\n",
        centred, (ran[(count - 1) / 2].offset + ran[count / 2].offset) / 2, bounded);
    return !falsely;
}

bool run_plants(const struct runner *runner)
{
    struct plant_case *plants = lyap_alloc(runner->count, sizeof *plants);
    struct figures *ran = lyap_alloc(runner->count, sizeof *ran);
    size_t count = 0, runs = 0;
    for (size_t i = 0; i < runner->count; i++) {
        snprintf(plants[count].name, sizeof plants->name, "plant-%zu", i);
        count += runner_wants(runner, plants[count].name);
    }
    printf("%-10s%-8s%-12s%8s%s\n", "Plant", "x/u/y", "Kind", "Scale s", FIGURES_HEADINGS);
    runner_each(runner, plants, count, sizeof *plants, play);
    for (size_t i = 0; i < count; i++)
        if (plants[i].ran)
            ran[runs++] = plants[i].figures;
    bool met = summarise_verdicts(plants, count);
    met &= runs && summarise_figures(ran, runs);
    free(plants), free(ran);
    return met;
}
