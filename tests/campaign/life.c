/* Whole lives of machines whose unmeasured wear is faster or slower than declared. */
#include "life/life.h"

#include "campaign/bench.h"
#include "campaign/campaigns.h"
#include "math/kernels.h"
#include "reference/reference.h"
#include "sim/machine.h"

#include <lyap/loop.h>
#include <stdlib.h>

#define MOST_ERROR 0.15 /* of the forecast at half life */
#define LEAST_HELD 0.9  /* the share of runs whose interval holds the truth */
/* As shares of the life that is left: the warning must come in this window. */
#define LATEST_WARNING 0.1
#define EARLIEST_WARNING 0.5

#define PUMP_START "start: {A: {uniform: [12.4, 12.75]}}\n"
#define ACTUATOR_START "start: {theta: 0, T: 25, W: {uniform: [0, 0.2]}}\n"

static const struct ageing_machine {
    const char *name;
    const char *controller; /* a shipped one; NULL for the pump */
    const char *wear, *scenario;
} machines[] = {
    {"pump", NULL, "A", PUMP_START},
    /* So much flow that it cannot be held to the end of the range. */
    {"pump-hard", NULL, "A", PUMP_START "setpoint: {Q: 0.125}\n"},
    {"actuator", "three-sensors", "W", ACTUATOR_START "setpoint: {theta: 0.5*sign(sin(t))}\n"},
    {"actuator-sine", "three-sensors", "W", ACTUATOR_START "setpoint: {theta: 0.6*sin(3*t)}\n"},
};

static const struct {
    const char *name;
    double pace;
} paces[] = {{"fast", 3}, {"slow", 1.0 / 3}};

struct life_case {
    char name[64];
    const struct ageing_machine *machine;
    double pace;
};

struct dated_forecast {
    double time;
    struct lyap_life_forecast forecast;
};

struct lifetime {
    double end, warned_at; /* seconds */
    bool has_model_alarm;
    enum lyap_reason latch;
    struct dated_forecast *made;
    size_t count;
};

/* On the truth alone: its context is out of range, or has no equilibrium at the setpoint. */
static bool has_ended(struct lyap_machine *machine, double *work, double *point)
{
    const struct lyap_plant *plant = machine->scenario->truth;
    for (size_t v = plant->states; v < lyap_plant_order(plant); v++)
        if (machine->point[v] < plant->variable[v].min ||
            machine->point[v] > plant->variable[v].max)
            return true;
    return !lyap_reference_point(plant, work, LYAP_CONTEXT(plant, machine->point),
                                 machine->setpoint, point, NULL);
}

static void tick(struct lyap_machine *machine, struct lyap_loop *loop, struct lyap_life *life,
                 struct lifetime *lifetime)
{
    const struct lyap_controller *controller = loop->controller;
    struct lyap_input input;
    struct lyap_record record;
    struct lyap_constants constants;
    lyap_machine_sense(machine, &input);
    lyap_loop_tick(loop, &input, &record);
    lyap_state_constants(controller, loop->state, &constants);
    lifetime->end += controller->period;
    if (lyap_life_take(life, &record, lyap_state_estimate(controller, loop->state),
                       machine->setpoint, &constants))
        LYAP_APPEND(lifetime->made, lifetime->count,
                    ((struct dated_forecast){lifetime->end, lyap_life_memory(life)->forecast}));
    if (lyap_life_is_short(life) && isnan(lifetime->warned_at))
        lifetime->warned_at = lifetime->end;
    lifetime->has_model_alarm |= record.alarms & 1U << LYAP_REASON_MODEL;
    lifetime->latch = record.latch;
    lyap_machine_step(machine, record.u);
}

static struct lifetime live(const struct lyap_controller *controller,
                            const struct lyap_scenario *scenario, uint64_t episode)
{
    struct lifetime lifetime = {.warned_at = NAN};
    struct lyap_machine *machine = lyap_machine_new(scenario, episode, NULL);
    struct lyap_loop loop = lyap_loop_open(controller);
    struct lyap_life *life = lyap_life_new(controller, NULL);
    double *work = lyap_doubles(lyap_plant_work_size(scenario->truth));
    double *point = lyap_doubles(lyap_plant_point_size(scenario->truth));
    lyap_flush_subnormals();
    while (machine->tick < scenario->ticks && !lifetime.latch &&
           (machine->tick % controller->slow_ticks || !has_ended(machine, work, point)))
        tick(machine, &loop, life, &lifetime);
    free(point), free(work);
    lyap_life_free(life);
    lyap_loop_close(&loop);
    lyap_machine_free(machine);
    return lifetime;
}

/* Forecasts are shares of the true life that is left. */
struct life_score {
    double life, error, worst_error, least, most, held;
    double earliest_warning, latest_warning;
    const char *trouble;
};

static void add_run(struct life_score *score, const struct lifetime *lifetime, double runs)
{
    struct dated_forecast half = {0, {.expected = INFINITY}};
    for (size_t i = 0; i < lifetime->count && lifetime->made[i].time <= lifetime->end / 2; i++)
        half = lifetime->made[i];
    double left = lifetime->end - half.time, error = half.forecast.expected / left - 1;
    double warning = isnan(lifetime->warned_at) ? 0 : 1 - lifetime->warned_at / lifetime->end;
    score->life += lifetime->end / runs;
    score->error += error / runs;
    score->worst_error = fmax(score->worst_error, fabs(error));
    score->least += half.forecast.least / left / runs;
    score->most += half.forecast.most / left / runs;
    score->held += half.forecast.least <= left && left <= half.forecast.most;
    score->earliest_warning = fmax(score->earliest_warning, warning);
    score->latest_warning = fmin(score->latest_warning, warning);
    if (lifetime->has_model_alarm)
        score->trouble = lyap_reason_name(LYAP_REASON_MODEL);
    /* A stop for a range is the end itself, as the estimator sees it. */
    if (lifetime->latch && lifetime->latch != LYAP_REASON_CONTEXT_RANGE)
        score->trouble = lyap_reason_name(lifetime->latch);
}

static bool report(const struct life_score *score, size_t runs, FILE *out)
{
    bool met = score->worst_error <= MOST_ERROR && score->held >= LEAST_HELD * (double)runs &&
               score->latest_warning >= LATEST_WARNING &&
               score->earliest_warning <= EARLIEST_WARNING && !score->trouble;
    fprintf(out, "%8.0f%9.1f%9.1f%7.0f to %3.0f%4.0f of %-3zu%5.0f to %2.0f  %s%s%s\n", score->life,
            100 * score->error, 100 * score->worst_error, 100 * score->least, 100 * score->most,
            score->held, runs, 100 * score->latest_warning, 100 * score->earliest_warning,
            met ? "met" : "MISSED", score->trouble ? ": " : "",
            score->trouble ? score->trouble : "");
    return met;
}

static struct lyap_scenario *open_case(struct bench *bench, const struct life_case *item)
{
    const struct ageing_machine *machine = item->machine;
    char *conf = lyap_pool_adopt(&bench->pool, realpath(bench->runner->conf, NULL));
    char *controller = machine->controller
                           ? bench_text(bench, "%s/%s.yaml", conf, machine->controller)
                           : bench_write(bench, item->name,
                                         bench_text(bench,
                                                    "plant: %s/../tests/plants/pump.yaml\n"
                                                    "clock: {fast_hz: 5, slow_hz: 0.5}\n",
                                                    conf));
    if (!controller || bench_open(bench, controller, NULL))
        return NULL;
    char *path =
        bench_write(bench, bench_text(bench, "%s-scenario", item->name),
                    bench_text(bench,
                               "duration: 2e5\nseed: %" PRIu64 "\npace: {%s: %.17g}\n"
                               "sensors: {noise: declared}\n"
                               "actuators: {noise: declared}\n%s",
                               bench->runner->seed, machine->wear, item->pace, machine->scenario));
    return path ? lyap_scenario_load(path, bench->setup.config, bench->setup.plant, &bench->error)
                : NULL;
}

static bool play(const struct runner *runner, void *argument, FILE *out)
{
    const struct life_case *item = argument;
    struct bench bench = {.runner = runner};
    struct life_score score = {.latest_warning = 1};
    struct lyap_scenario *scenario = open_case(&bench, item);
    fprintf(out, "%-19s", item->name);
    for (size_t run = 0; scenario && run < runner->count; run++) {
        struct lifetime lifetime = live(bench.setup.controller, scenario, run + 1);
        add_run(&score, &lifetime, (double)runner->count);
        free(lifetime.made);
    }
    if (!scenario)
        fprintf(out, " REFUSED %s\n", bench.error.text);
    bool met = scenario && report(&score, runner->count, out);
    lyap_scenario_free(scenario);
    bench_close(&bench);
    return met;
}

bool run_life(const struct runner *runner)
{
    struct life_case wanted[LYAP_COUNT(machines) * LYAP_COUNT(paces)];
    size_t count = 0;
    for (size_t m = 0; m < LYAP_COUNT(machines); m++)
        for (size_t p = 0; p < LYAP_COUNT(paces); p++) {
            struct life_case *item = &wanted[count];
            *item = (struct life_case){.machine = &machines[m], .pace = paces[p].pace};
            snprintf(item->name, sizeof item->name, "%s-%s", machines[m].name, paces[p].name);
            count += runner_wants(runner, item->name);
        }
    printf("%-19s%8s%9s%9s%14s%11s%11s\n", "Case", "Life s", "Error %", "Worst %", "Interval %",
           "Held  ", "Warned %");
    return runner_each(runner, wanted, count, sizeof *wanted, play);
}
