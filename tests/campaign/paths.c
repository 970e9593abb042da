#include "campaign/paths.h"

#include "base/number.h"
#include "linalg/dense.h"

#include <string.h>

#define START_SECONDS 1.0
#define SLOW_HZ 50
#define ROUNDING 1e-4

struct follower {
    const struct path *path;
    const struct lyap_controller *controller;
    struct path_run run;
    struct lyap_plant *gauge; /* the plant, with the position as its outputs */
    double *work, *point, *rates, *column;
    double sent[LYAP_MAX_INPUTS];
    struct path_result *result;
    size_t ticks;
};

/* On the model, and the readings of a robot's positions and then its velocities. */
static void compute_torque(struct follower *f, const struct lyap_machine *machine,
                           struct lyap_input *input)
{
    const struct lyap_plant *plant = f->gauge;
    size_t joints = plant->inputs;
    double turned[LYAP_MAX_INPUTS * LYAP_MAX_INPUTS], stiffness = f->path->stiffness;
    memset(f->point, 0, lyap_plant_point_size(plant) * sizeof *f->point);
    memcpy(f->point, input->y, 2 * joints * sizeof *f->point);
    lyap_plant_rates(plant, f->work, f->point, f->rates);
    lyap_plant_linearise(plant, f->work, f->point);
    for (size_t j = 0; j < joints; j++) {
        lyap_plant_column(plant, f->work, lyap_plant_order(plant) + j, f->column);
        memcpy(turned + j * joints, f->column + joints, joints * sizeof *turned);
        input->proposal[j] =
            machine->setpoint_acceleration[j] + stiffness * (machine->setpoint[j] - input->y[j]) +
            2 * sqrt(stiffness) * (machine->setpoint_rate[j] - input->y[joints + j]) -
            f->rates[joints + j];
    }
    input->has_proposal = lyap_dense_divide(1, joints, input->proposal, turned);
}

static void edit(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    struct follower *f = user;
    enum path_stream stream = f->run.stream;
    uint64_t every = stream == SLOW ? (uint64_t)round(1 / (SLOW_HZ * f->controller->period)) : 1;
    if (f->path->stiffness > 0 && !f->run.source)
        compute_torque(f, machine, input);
    if (stream == WITH_RATES)
        return;
    input->has_setpoint_rate = input->has_setpoint_acceleration = false;
    for (size_t s = 0; s < f->gauge->setpoints; s++) {
        double value = input->setpoint[s];
        if (machine->tick % every == 0)
            f->sent[s] = stream == ROUNDED ? ROUNDING * round(value / ROUNDING) : value;
        input->setpoint[s] = f->sent[s];
    }
}

static void watch(void *user, const struct lyap_sim_sample *sample, const struct lyap_state *state)
{
    struct follower *f = user;
    const struct lyap_plant *plant = f->gauge;
    double widest = 0;
    bool inside = true;
    (void)state;
    if (sample->time < START_SECONDS)
        return;
    memcpy(f->point, sample->point, lyap_plant_point_size(plant) * sizeof *f->point);
    for (size_t s = 0; s < plant->setpoints; s++) {
        size_t i = plant->setpoint_state[s];
        double bound = lyap_controller_bound(f->controller, i);
        double error = fabs(f->point[i] - sample->setpoint[s]),
               tube = sample->record ? sample->record->tube[s] : NAN;
        f->result->worst = fmax(f->result->worst, error / bound);
        widest = fmax(widest, tube / bound);
        inside &= error <= tube;
        f->point[i] = sample->setpoint[s];
    }
    lyap_plant_measure(plant, f->work, f->point, f->column);
    lyap_plant_measure(plant, f->work, sample->point, f->rates);
    for (size_t o = 0; o < plant->outputs; o++)
        f->result->error += lyap_square(f->rates[o] - f->column[o]);
    f->result->tube += widest;
    f->result->inside += 100 * inside;
    f->ticks++;
}

static void play(struct follower *f, struct lyap_scenario *scenario, uint64_t episode,
                 struct lyap_pool **pool)
{
    size_t size = lyap_plant_point_size(f->gauge) + f->gauge->outputs;
    struct path_result *result = f->result;
    f->work = lyap_pool_doubles(pool, lyap_plant_work_size(f->gauge));
    f->point = lyap_pool_doubles(pool, size);
    f->rates = lyap_pool_doubles(pool, size);
    f->column = lyap_pool_doubles(pool, size);
    if (f->run.source) {
        scenario->event[0].source = f->run.source;
        scenario->proposes = true;
        scenario->tolerances = LYAP_TOLERANCES_EXTREME;
    }
    *result = (struct path_result){0};
    result->score = lyap_episode_run(&(struct lyap_episode){scenario, f->controller, episode,
                                                            .bare = f->run.alone, .edit = edit,
                                                            .watch = watch, .user = f});
    result->error = sqrt(result->error / (double)f->ticks);
    result->inside /= (double)f->ticks;
    result->tube /= (double)f->ticks;
}

int path_follow(struct bench *bench, const struct path *path, struct path_run run, uint64_t episode,
                struct path_result *result)
{
    const struct lyap_setup *setup = &bench->setup;
    const char *text =
        bench_text(bench, "base: %s\noutputs: %s\n", basename(setup->plant->path), path->position);
    struct follower follower = {path, setup->controller, run, .result = result};
    follower.gauge = lyap_plant_parse(bench_text(bench, "%s.gauge", setup->plant->path), text,
                                      strlen(text), &bench->error);
    if (!follower.gauge)
        return -1;
    struct lyap_scenario *scenario =
        lyap_scenario_load(bench_text(bench, "%s/../%s", bench->runner->conf, path->scenario),
                           setup->config, setup->plant, &bench->error);
    if (scenario)
        play(&follower, scenario, episode, &bench->pool);
    lyap_plant_free(follower.gauge);
    lyap_scenario_free(scenario);
    return scenario ? 0 : -1;
}
