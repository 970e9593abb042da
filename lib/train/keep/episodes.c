#include "train/keep/episodes.h"

#include "base/parallel.h"
#include "design/linear.h"
#include "estimator/kalman.h"
#include "plant/setpoints.h"
#include "sim/episode.h"
#include "supervisor/symptom.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* A state with no range is lost at so many scales. */
#define FREE_SCALES 3
/* Each start is half as far out as the last, so many times over. */
#define START_SIZES 7
/*
 * No machine is zeroed perfectly, and a policy that barely holds a state comes to rest far away for
 * it. So each sensor is off by up to so many sigmas, beyond its declared bias.
 */
#define OFFSET_SIGMAS 2
/* The last ticks before a loss, over so many time constants, are what the filter is to prevent. */
#define FALLING_TIMES 2

struct batch_run {
    const struct lyap_keep_batch *batch;
    struct lyap_scenario *scenario;
    struct lyap_kept_episode *episodes;
    const double *offset; /* the greatest, of each sensor */
};

struct episode_sampler {
    const struct lyap_keep_batch *batch;
    struct lyap_kept_episode *episode;
    struct lyap_random random;
    const double *reference;
    double due;         /* the tick of the next sample */
    double anchored_at; /* seconds */
};

static double free_room(const struct lyap_variable *state)
{
    return isfinite(fmin(state->max, state->limit_max) - fmax(state->min, state->limit_min))
               ? INFINITY
               : FREE_SCALES * state->scale;
}

static double room_at(const struct lyap_variable *state, double x)
{
    return fmin(fmin(state->max, state->limit_max) - x, x - fmax(state->min, state->limit_min));
}

double lyap_keep_room(const struct lyap_plant *plant, size_t state, double value)
{
    const struct lyap_variable *own = &plant->variable[state];
    double room = room_at(own, value);
    return room > 0 ? fmin(room, free_room(own)) : own->scale;
}

static void watch_for_loss(struct episode_sampler *watch, const struct lyap_sim_sample *sample)
{
    const struct lyap_plant *plant = watch->batch->problem->plant;
    struct lyap_kept_episode *episode = watch->episode;
    for (size_t i = 0; i < plant->states; i++) {
        double x = sample->point[i], error = lyap_short_way(plant, i, x - watch->reference[i]);
        if (!(room_at(&plant->variable[i], x) >= 0 &&
              fabs(error) <= free_room(&plant->variable[i]))) {
            episode->lost_at = sample->time;
            episode->lost_state = i;
        }
    }
    if (sample->record->latch && isnan(episode->lost_at)) {
        episode->lost_at = sample->time;
        episode->stop = sample->record->latch;
    }
}

/* One from each equal part of the episode, so that no period of the policy's is missed. */
static void take_sample(struct episode_sampler *watch, const struct lyap_sim_sample *sample,
                        const struct lyap_state *state)
{
    const struct lyap_controller *controller = watch->batch->controller;
    struct lyap_kept_episode *episode = watch->episode;
    size_t n = controller->plant->states;
    double *errors = episode->errors + 2 * n * episode->samples;
    double part = (double)watch->batch->ticks / (LYAP_KEPT_SAMPLES - 1);
    lyap_state_errors(controller, state, errors, errors + n);
    if (episode->samples == 0)
        watch->anchored_at = sample->time;
    episode->seconds[episode->samples] = sample->time - watch->anchored_at;
    watch->due = part * ((double)episode->samples++ + lyap_random_uniform(&watch->random, 0, 1));
}

static void watch_tick(void *user, const struct lyap_sim_sample *sample,
                       const struct lyap_state *state)
{
    struct episode_sampler *watch = user;
    struct lyap_kept_episode *episode = watch->episode;
    const struct lyap_record *record = sample->record;
    const struct lyap_symptom *symptom = lyap_symptom_of(&record->symptoms, record->reason);
    double share = 100 / (double)watch->batch->ticks;
    bool fell_back = record->verdict == LYAP_FALLBACK;
    episode->fell_back += share * fell_back;
    episode->braked += share * (record->barrier && !fell_back);
    if (fell_back && symptom)
        episode->fallback = *symptom;
    if (isnan(episode->lost_at))
        watch_for_loss(watch, sample);
    if (isnan(episode->lost_at) && record->enable && !fell_back &&
        episode->samples < LYAP_KEPT_SAMPLES && (double)sample->tick >= watch->due)
        take_sample(watch, sample, state);
}

static void draw_start(const struct lyap_problem *problem, struct lyap_random *random,
                       size_t number, double *endpoints)
{
    double *work = lyap_doubles(lyap_plant_work_size(problem->plant));
    const double *reference = endpoints + problem->point;
    lyap_problem_draw_episode(problem, random, work, endpoints);
    for (size_t i = 0; i < problem->states; i++)
        endpoints[i] =
            reference[i] + ldexp(endpoints[i] - reference[i], -(int)(number % START_SIZES));
    free(work);
}

/* Whether some other state's rate is a multiple of this one alone. */
static bool is_velocity(const struct lyap_plant *plant, const double *system, size_t state)
{
    size_t width = plant->states + plant->inputs;
    for (size_t row = 0; row < plant->states; row++) {
        size_t terms = 0;
        for (size_t j = 0; j < width; j++)
            terms += system[row * width + j] != 0;
        if (terms == 1 && row != state && system[row * width + state] != 0)
            return true;
    }
    return false;
}

/* An offset of a velocity is no other zero, but a contradiction, so only a declared one is drawn.
 */
static double *greatest_offsets(const struct lyap_problem *problem, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = problem->plant;
    double *system = lyap_linear_system(plant, lyap_plant_nominal(plant));
    double *most = lyap_pool_doubles(pool, plant->outputs);
    for (size_t o = 0; o < plant->outputs; o++) {
        const struct lyap_output *output = &plant->output[o];
        bool has_zero = !problem->config->exact && (size_t)output->variable < plant->states &&
                        !is_velocity(plant, system, (size_t)output->variable);
        most[o] = output->bias + (has_zero ? OFFSET_SIGMAS * output->noise : 0);
    }
    free(system);
    return most;
}

/* The sensors are to free(). */
static struct lyap_scenario draw_machine(const struct batch_run *run, struct lyap_random *random,
                                         size_t number)
{
    const struct lyap_config *config = run->batch->problem->config;
    const struct lyap_plant *plant = run->batch->problem->plant;
    struct lyap_scenario scenario = *run->scenario;
    double noisy = run->batch->quiet ? 0 : config->train_noisy;
    scenario.noise_level = floor((double)(number + 1) * noisy) - floor((double)number * noisy);
    scenario.sensor = lyap_alloc(plant->outputs, sizeof *scenario.sensor);
    for (size_t o = 0; o < plant->outputs; o++) {
        scenario.sensor[o] = run->scenario->sensor[o];
        scenario.sensor[o].bias = lyap_random_uniform(random, -run->offset[o], run->offset[o]);
    }
    for (size_t j = 0; j < plant->inputs; j++)
        if (!LYAP_INPUTS(plant, plant->variable)[j].has_noise)
            scenario.actuator[j].noise *= LYAP_USUAL_NOISE;
    return scenario;
}

static void run_episode(void *shared, size_t index, size_t worker)
{
    (void)worker;
    const struct batch_run *run = shared;
    const struct lyap_keep_batch *batch = run->batch;
    const struct lyap_problem *problem = batch->problem;
    size_t number = batch->first + index;
    double *endpoints = lyap_doubles(2 * problem->point);
    struct lyap_kept_episode *episode = &run->episodes[index];
    struct episode_sampler watch = {batch, episode,
                                    lyap_problem_random(problem, LYAP_STREAM_EXPERIENCE, number),
                                    .reference = endpoints + problem->point};
    draw_start(problem, &watch.random, number, endpoints);
    struct lyap_scenario scenario = draw_machine(run, &watch.random, number);
    memcpy(episode->context, LYAP_CONTEXT(problem->plant, endpoints),
           problem->contexts * sizeof(double));
    struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
        &scenario, batch->controller, number, endpoints, .watch = watch_tick, .user = &watch});
    episode->altered = score.altered;
    episode->certified = score.certified;
    episode->falsely = isnan(score.falsely) ? 0 : score.falsely;
    double falling = episode->lost_at - FALLING_TIMES * batch->controller->loop_time;
    while (episode->samples > 0 && episode->seconds[episode->samples - 1] > falling)
        episode->samples--;
    free(scenario.sensor), free(endpoints);
}

struct lyap_kept_episode *lyap_keep_run(const struct lyap_keep_batch *batch,
                                        struct lyap_pool **pool)
{
    const struct lyap_config *config = batch->controller->config;
    const struct lyap_plant *plant = batch->problem->plant;
    struct lyap_error error;
    char *text = lyap_format(
        "{sensors: {noise: declared}, actuators: {noise: declared}, tolerances: %s, proposal: %s}",
        config->exact ? "ignore" : "uniform", batch->proposal ? batch->proposal : "silent");
    struct batch_run run = {batch, lyap_scenario_parse("training", text, config, plant, &error),
                            lyap_pool_alloc(pool, batch->count, sizeof *run.episodes),
                            greatest_offsets(batch->problem, pool)};
    assert(run.scenario); /* the problem's own scenarios have been accepted */
    run.scenario->ticks = batch->ticks;
    run.scenario->seed = (uint64_t)config->train_seed;
    for (size_t k = 0; k < batch->count; k++) {
        run.episodes[k].lost_at = NAN;
        run.episodes[k].errors = lyap_pool_doubles(pool, 2 * LYAP_KEPT_SAMPLES * plant->states);
    }
    lyap_parallel(batch->count, batch->threads, run_episode, &run);
    lyap_scenario_free(run.scenario);
    free(text);
    return run.episodes;
}
