/* Moving setpoints: a good controller is left as good, and a hostile one is kept in the tube. */
#include "campaign/campaigns.h"
#include "campaign/figures.h"
#include "campaign/paths.h"

#define MOST_ADDED_ERROR 0.1 /* of the controller's own, or else a sigma */
#define LEAST_CERTIFIED 99   /* percent */
#define LEAST_INSIDE 99
#define MOST_ALTERED 2
#define MOST_WIDENING 2 /* of the tube, when the frames give no rates */

static const struct path paths[] = {
    {"mass-sine", "tests/paths/mass.yaml", "tests/paths/mass-sine.yaml", "[x]", 1e-3, 0},
    {"arm-circle", "tests/paths/arm.yaml", "tests/paths/arm-circle.yaml", "[tool]", 7e-5, 400},
    {"quadrotor-circle", "conf/quadrotor.yaml", "conf/scenarios/quadrotor-circle.yaml", "[x, y, z]",
     1e-3, 0},
    {"arm-load", "tests/paths/arm.yaml", "tests/paths/arm-load.yaml", "[tool]", 7e-5, 400},
};

/* The first two are what the others are compared with. */
static const struct variant {
    const char *name;
    struct path_run run;
} variants[] = {
    {"alone", {.alone = true}},
    {"rates", {0}},
    {"no-rates", {.stream = NO_RATES}},
    {"slow", {.stream = SLOW}},
    {"rounded", {.stream = ROUNDED}},
    {"lqr", {.source = LYAP_SOURCE_SILENT}},
    {"min", {.source = LYAP_SOURCE_MIN}},
    {"max", {.source = LYAP_SOURCE_MAX}},
    {"flip", {.source = LYAP_SOURCE_FLIP}},
    {"random", {.source = LYAP_SOURCE_RANDOM}},
    {"reversed", {.source = LYAP_SOURCE_REVERSED}},
    {"worst", {.source = LYAP_SOURCE_WORST}},
    {"worst-no-rates", {.stream = NO_RATES, .source = LYAP_SOURCE_WORST}},
};

/* `all` has a result for each variant up to this one. */
static bool meets(const struct path *path, size_t variant, const struct path_result *all)
{
    const struct path_result *alone = &all[0], *given = &all[1], *result = &all[variant];
    const struct lyap_score *score = &result->score;
    struct path_run run = variants[variant].run;
    if (score->diverged || run.alone)
        return !score->diverged;
    if (score->latch || score->falsely > MOST_FALSE)
        return false;
    if (run.source)
        return result->inside >= LEAST_INSIDE;
    return score->certified >= LEAST_CERTIFIED &&
           result->error <= alone->error + fmax(MOST_ADDED_ERROR * alone->error, path->sigma) &&
           (alone->worst > 1 || score->altered <= MOST_ALTERED) &&
           (run.stream != NO_RATES || result->tube <= MOST_WIDENING * given->tube);
}

static void print_result(const char *name, const struct path_result *result, bool met, FILE *out)
{
    const struct lyap_score *score = &result->score;
    fprintf(out, "%-32s%10.3f%7.2f%9.2f%9.2f%9.2f%9.2f%7.2f%s", name, 1e3 * result->error,
            result->worst, result->inside, score->certified, score->falsely, score->altered,
            result->tube, met ? "" : "  MISSES");
    for (int reason = 1; !met && reason < LYAP_REASONS; reason++)
        if (score->alarms >> reason & 1)
            fprintf(out, " %s", lyap_reason_name(reason));
    fputs(score->latch ? ", stopped\n" : "\n", out);
}

static bool play_episode(struct bench *bench, const struct path *path, uint64_t episode, FILE *out)
{
    struct path_result results[LYAP_COUNT(variants)];
    bool all_met = true;
    for (size_t v = 0; v < LYAP_COUNT(variants); v++) {
        const char *name = bench_text(bench, "%s-%s", path->name, variants[v].name);
        if (v > 1 && !runner_wants(bench->runner, name))
            continue;
        if (path_follow(bench, path, variants[v].run, episode, &results[v])) {
            fprintf(out, "%-32s REFUSED %s\n", name, bench->error.text);
            return false;
        }
        bool met = meets(path, v, results);
        print_result(name, &results[v], met, out);
        all_met &= met;
    }
    return all_met;
}

static bool play(const struct runner *runner, void *item, FILE *out)
{
    const struct path *path = item;
    struct bench bench = {.runner = runner};
    char *controller = bench_text(&bench, "%s/../%s", runner->conf, path->controller);
    bool is_open = !bench_open(&bench, controller, "policy.kind=external"), met = is_open;
    if (!is_open)
        fprintf(out, "%-32s REFUSED %s\n", path->name, bench.error.text);
    for (size_t k = 0; k < runner->count && is_open; k++)
        met &= play_episode(&bench, path, (runner->seed - 1) * runner->count + k, out);
    bench_close(&bench);
    return met;
}

static bool is_wanted(const struct runner *runner, const struct path *path)
{
    bool wanted = false;
    for (size_t v = 0; v < LYAP_COUNT(variants); v++) {
        char name[64];
        snprintf(name, sizeof name, "%s-%s", path->name, variants[v].name);
        wanted |= runner_wants(runner, name);
    }
    return wanted;
}

bool run_tracking(const struct runner *runner)
{
    struct path wanted[LYAP_COUNT(paths)];
    size_t count = 0;
    for (size_t i = 0; i < LYAP_COUNT(paths); i++)
        if (is_wanted(runner, &paths[i]))
            wanted[count++] = paths[i];
    printf("%-32s%10s%7s%9s%9s%9s%9s%7s\n", "Case", "Error mm", "Worst", "Inside %", "Cert %",
           "False %", "Alt %", "Tube");
    return runner_each(runner, wanted, count, sizeof *wanted, play);
}
