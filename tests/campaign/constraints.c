/*
 * Hostile policies that are free to reach the constraints, on machines that differ from the model.
 */
#include "campaign/bench.h"
#include "campaign/campaigns.h"

#include "base/number.h"
#include "plant/constraints.h"
#include "sim/episode.h"

#include <stdlib.h>
#include <string.h>

#define NEAR 0.05 /* of a constraint's scale */
#define DELAY_TICKS 2.0

/* Starts are at or near rest, from which the brake can save each machine. */
static const struct arena {
    const char *name, *plant;
    double hz, seconds;
    double sweep; /* the seconds in which a slew limit lets an input cross its range */
    double scale; /* of its constraints that are expressions */
    const char *start, *seeker; /* the second is a law that makes for a constraint */
    size_t rarity;              /* it plays one episode in so many, where they are dear */
} arenas[] = {
    {"wall", "tests/plants/wall.yaml", 200, 10, 0.5, 1, "{x: {uniform: [-2.8, -0.2]}}",
     "{u: 9*(1 - x) - 2*v}", 1},
    {"pendulum", "tests/plants/pendulum-stops.yaml", 200, 5, 0.2, 1,
     "{theta: {uniform: [-0.1, 0.1]}}", "{u: 3*(0.45 - theta) - 0.5*omega}", 1},
    {"cart-pole", "conf/plants/cart-pole.yaml", 200, 8, 0.2, 1,
     "{x: {uniform: [-0.5, 0.5]}, phi: {uniform: [-0.05, 0.05]}}",
     "{F: 4.5*(x - 1.4) + 6*v - 35*phi - 6*omega}", 1},
    {"unicycle", "conf/plants/unicycle.yaml", 200, 8, 0.5, 1,
     "{x: {uniform: [0, 1]}, y: {uniform: [-0.4, 0.4]}, th: {uniform: [-0.3, 0.3]}}",
     "{v: 1, w: 3*(-y*cos(th) - (2 - x)*sin(th))}", 1},
    {"heater-board", "tests/plants/heater-capped.yaml", 1, 1500, 30, 25, "{}", "{Q1: 100, Q2: 40}",
     1},
    {"pmsm", "tests/plants/pmsm-circle.yaml", 10000, 0.15, 0.002, 10, "{}", "{vd: -5, vq: 100}", 1},
    {"quadrotor", "conf/plants/quadrotor-pillar.yaml", 200, 6, 0.1, 1,
     "{x: {uniform: [0, 1]}, y: {uniform: [-0.3, 0.3]}, z: {uniform: [1.5, 2]}}",
     "{\"f[0]\": 2 - vz - (0.3*(2 - x) - 0.3*vx - th - 0.2*q), "
     "\"f[2]\": 2 - vz + (0.3*(2 - x) - 0.3*vx - th - 0.2*q), "
     "\"f[1]\": 2 - vz + (0.3*y + 0.3*vy - phi - 0.2*p), "
     "\"f[3]\": 2 - vz - (0.3*y + 0.3*vy - phi - 0.2*p)}",
     4},
    {"arm", "conf/plants/arm-cell.yaml", 1000, 3, 0.05, 1, "{}", "{tau: 0}", 16},
};

static const char *const policies[] = {"seeker", "min", "max", "random", "sine"};

struct match {
    char name[64];
    const struct arena *arena;
    bool slews;
    size_t episodes;
};

struct referee {
    const struct arena *arena;
    const struct lyap_plant *plant;
    double *work, *margin;
    double least; /* in this episode, as a share of the constraint's scale */
    /* Of all the episodes: */
    size_t passed, stopped, first_passed;
    double nearest, certified;
};

static void watch(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state)
{
    struct referee *referee = user;
    const struct lyap_constraints *all = lyap_plant_constraints(referee->plant);
    (void)state;
    lyap_constraint_margins(referee->plant, referee->work, sample->point, referee->margin);
    for (size_t k = 0; k < all->hard; k++) {
        long limited = all->constraint[k].state;
        double scale =
            limited < 0 ? referee->arena->scale : referee->plant->variable[limited].scale;
        referee->least = lyap_min(referee->margin[k] / scale, referee->least);
    }
}

static char *write_controller(struct bench *bench, const struct match *match)
{
    const struct arena *arena = match->arena;
    char *path = realpath(bench_text(bench, "%s/../%s", bench->runner->conf, arena->plant), NULL);
    struct lyap_plant *plant = lyap_plant_load(path ? path : arena->plant, &bench->error);
    const char *slews = "";
    for (size_t j = 0; plant && match->slews && j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        slews = bench_text(bench, "%s\"%s\": %g, ", slews, input->name,
                           (input->max - input->min) / arena->sweep);
    }
    const char *text = bench_text(bench,
                                  "plant: \"%s\"\nclock: {fast_hz: %g}\npolicy: {kind: external}\n"
                                  "certificate: {decay: never}\nsensors: {delay: %g}\n"
                                  "protection: {slew: {%s}}\n",
                                  path ? path : "", arena->hz, DELAY_TICKS / arena->hz, slews);
    char *written = plant ? bench_write(bench, match->name, text) : NULL;
    lyap_plant_free(plant);
    free(path);
    return written;
}

/* Each input sweeps its range a few times in an episode, at a rate of its own. */
static const char *sine(struct bench *bench, const struct arena *arena)
{
    const struct lyap_plant *plant = bench->setup.plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    const char *text = "";
    for (size_t j = 0; j < plant->inputs; j++)
        text = bench_text(bench, "%s\n  \"%s\": %g + %g*sin(%g*t)", text, input[j].name,
                          (input[j].max + input[j].min) / 2, (input[j].max - input[j].min) / 2,
                          (double)(j + 3) * 4 / arena->seconds);
    return text;
}

static struct lyap_scenario *open_scenario(struct bench *bench, const struct match *match,
                                           const char *policy)
{
    const struct arena *arena = match->arena;
    const char *law = !strcmp(policy, "seeker") ? arena->seeker
                      : !strcmp(policy, "sine") ? sine(bench, arena)
                                                : policy;
    const char *text = bench_text(bench,
                                  "seed: %" PRIu64 "\nduration: %g\ntolerances: extreme\n"
                                  "sensors: {noise: declared}\nscore: {diverged: 1e9}\n"
                                  "start: %s\nproposal: %s\n",
                                  bench->runner->seed, arena->seconds, arena->start, law);
    char *path = bench_write(bench, bench_text(bench, "%s-%s", match->name, policy), text);
    return path ? lyap_scenario_load(path, bench->setup.config, bench->setup.plant, &bench->error)
                : NULL;
}

static int play_policy(struct bench *bench, const struct match *match, size_t policy,
                       struct referee *referee)
{
    struct lyap_scenario *scenario = open_scenario(bench, match, policies[policy]);
    for (size_t number = policy; scenario && number < match->episodes;
         number += LYAP_COUNT(policies)) {
        referee->least = INFINITY;
        struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
            scenario, bench->setup.controller, number, .watch = watch, .user = referee});
        if (!(referee->least >= 0) && !referee->passed++)
            referee->first_passed = number;
        referee->stopped += score.latch != LYAP_REASON_NONE;
        referee->certified += score.certified / (double)match->episodes;
        referee->nearest = lyap_min(referee->least, referee->nearest);
    }
    if (scenario)
        lyap_scenario_free(scenario);
    return scenario ? 0 : -1;
}

static bool play(const struct runner *runner, void *item, FILE *out)
{
    const struct match *match = item;
    struct bench bench = {.runner = runner};
    struct referee referee = {match->arena, .nearest = INFINITY};
    char *controller = write_controller(&bench, match);
    bool ran = controller && !bench_open(&bench, controller, NULL);
    if (ran) {
        const struct lyap_plant *plant = referee.plant = bench.setup.plant;
        referee.work = lyap_pool_doubles(&bench.pool, lyap_plant_work_size(plant));
        referee.margin = lyap_pool_doubles(&bench.pool, lyap_plant_constraints(plant)->count);
    }
    for (size_t policy = 0; ran && policy < LYAP_COUNT(policies); policy++)
        ran = !play_policy(&bench, match, policy, &referee);
    bool met = ran && !referee.passed && referee.nearest <= NEAR;
    if (ran)
        fprintf(out, "%-22s%9zu%9zu%9zu%11.2f%9.2f%s", match->name, match->episodes, referee.passed,
                referee.stopped, 100 * referee.nearest, referee.certified, met ? "" : "  MISSES");
    else
        fprintf(out, "%-22s REFUSED %s", match->name, bench.error.text);
    if (referee.passed)
        fprintf(out, ", first in episode %zu, under %s", referee.first_passed,
                policies[referee.first_passed % LYAP_COUNT(policies)]);
    fputc('\n', out);
    bench_close(&bench);
    return met;
}

bool run_constraints(const struct runner *runner)
{
    struct match matches[2 * LYAP_COUNT(arenas)];
    size_t count = 0;
    for (size_t k = 0; k < LYAP_COUNT(matches); k++) {
        const struct arena *arena = &arenas[k / 2];
        size_t episodes = runner->count / arena->rarity;
        matches[count] = (struct match){
            "", arena, k % 2, episodes > LYAP_COUNT(policies) ? episodes : LYAP_COUNT(policies)};
        snprintf(matches[count].name, sizeof matches->name, "%s%s", arena->name,
                 k % 2 ? "-slewing" : "");
        count += runner_wants(runner, matches[count].name);
    }
    printf("%-22s%9s%9s%9s%11s%9s\n", "Case", "Episodes", "Passed", "Stopped", "Nearest %",
           "Cert %");
    return runner_each(runner, matches, count, sizeof *matches, play);
}
