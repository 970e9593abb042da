/* Training with nothing given but the plant and the tick. */
#include "base/number.h"
#include "campaign/bench.h"
#include "campaign/campaigns.h"
#include "train/train.h"

#include <stdlib.h>
#include <time.h>

#define SHIPPED(name) name, "conf/plants/" name ".yaml"
#define TESTED(name) name, "tests/plants/" name ".yaml"

static const struct trained_plant {
    const char *name, *path; /* from the top of the source tree */
    double hz;
} plants[] = {
    {SHIPPED("actuator"), 200},
    {SHIPPED("arm"), 1000},
    {SHIPPED("arm-cell"), 1000},
    {SHIPPED("biased-servo"), 200},
    {SHIPPED("cart-pole"), 200},
    {SHIPPED("dc-motor"), 200},
    {SHIPPED("four-tanks"), 1},
    {SHIPPED("gearmotor"), 200},
    {SHIPPED("grid"), 200},
    {SHIPPED("heater-board"), 1},
    {SHIPPED("hover"), 200},
    {SHIPPED("plain-servo"), 200},
    {SHIPPED("pmsm"), 10000},
    {SHIPPED("quadrotor"), 200},
    {SHIPPED("quadrotor-pillar"), 200},
    {SHIPPED("reactor"), 1},
    {SHIPPED("servo"), 200},
    {"starter", "conf/starter/plant.yaml", 200},
    {SHIPPED("swing-up"), 200},
    {SHIPPED("three-sensors"), 200},
    {SHIPPED("torque-pendulum"), 200},
    {SHIPPED("turret"), 200},
    {TESTED("chemostat"), 1.0 / 60},
    {TESTED("crane"), 50},
    {TESTED("maglev"), 2000},
    {TESTED("path-strong"), 200},
    {TESTED("path-weak"), 200},
    {TESTED("pendulum-strong"), 200},
    {TESTED("pendulum-weak"), 200},
    {TESTED("planar-quadrotor"), 200},
    {TESTED("pump"), 5},
    {TESTED("pvtol"), 200},
};

struct training_case {
    const struct trained_plant *plant;
    uint64_t seed;
};

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int train(struct bench *bench, const struct training_case *item,
                 struct lyap_training_result *result)
{
    const struct runner *runner = bench->runner;
    char *conf = lyap_pool_adopt(&bench->pool, realpath(runner->conf, NULL));
    char *name = bench_text(bench, "%s-%" PRIu64, item->plant->name, item->seed);
    char *path = bench_write(
        bench, name,
        bench_text(bench, "plant: %s/../%s\nclock: {fast_hz: %.17g}\ntrain: {seed: %" PRIu64 "}\n",
                   conf, item->plant->path, item->plant->hz, item->seed));
    struct lyap_config *config =
        path ? lyap_config_load(path, runner->settings, runner->setting_count, &bench->error)
             : NULL;
    struct lyap_plant *plant = config ? lyap_plant_load(config->plant, &bench->error) : NULL;
    struct lyap_training training = {
        .config = config,
        .plant = plant,
        .output = bench_text(bench, "%s/%s.safetensors", runner->folder, name),
        .threads = 1};
    int status = plant ? lyap_train(&training, result, &bench->error) : -1;
    lyap_plant_free(plant);
    lyap_config_free(config);
    return status;
}

static bool play(const struct runner *runner, void *argument, FILE *out)
{
    const struct training_case *item = argument;
    struct bench bench = {.runner = runner};
    struct lyap_training_result result;
    double started = thread_seconds();
    bool met = train(&bench, item, &result) == 0;
    fprintf(out, "%-17s%5" PRIu64 "%7.0f", item->plant->name, item->seed,
            thread_seconds() - started);
    if (met)
        fprintf(out, "%8.3f%7.3f%10zu%7zu%12.0f%8.1f%8.1f%8.1f%11.1f\n", result.reach.errors,
                result.reach.steps, result.retreats, result.round, 100 * result.share,
                result.before.certified, result.trained.certified,
                100 * (1 - result.trained.cost / result.before.cost),
                isfinite(result.plain_cost) ? 100 * (1 - result.trained.cost / result.plain_cost)
                                            : NAN);
    else
        fprintf(out, " FAILED %s\n", bench.error.text);
    bench_close(&bench);
    return met && result.trained.cost <= result.before.cost;
}

bool run_training(const struct runner *runner)
{
    struct training_case *wanted = lyap_alloc(runner->count * LYAP_COUNT(plants), sizeof *wanted);
    size_t count = 0;
    for (size_t k = 0; k < runner->count; k++)
        for (size_t p = 0; p < LYAP_COUNT(plants); p++)
            if (runner_wants(runner, plants[p].name))
                wanted[count++] = (struct training_case){&plants[p], runner->seed + k};
    printf("%-17s%5s%7s%8s%7s%10s%7s%12s%8s%8s%8s%11s\n", "Plant", "Seed", "CPU s", "Errors",
           "Steps", "Retreats", "Round", "Operator %", "LQR %", "Cert %", "Gain %", "On plain %");
    bool met = runner_each(runner, wanted, count, sizeof *wanted, play);
    free(wanted);
    return met;
}
