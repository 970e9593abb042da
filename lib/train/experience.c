#include "train/experience.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "plant/curves.h"
#include "sim/episode.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STORE_BYTES ((size_t)256 << 20)
/* Trajectories outlast the horizon by this share, so that a rollout can start partway along. */
#define SPARE_SHARE 0.2
/* Every machine is new once, and that context is often a corner, where few draws would fall. */
#define INITIAL_ONE_IN 7
#define PARTNER_DRAWS 16

struct trajectory_recorder {
    const struct lyap_problem *problem;
    const struct lyap_controller *controller;
    struct lyap_trajectory *trajectory;
    const double *endpoints;
    double *work, *expected, *disturbed; /* the last: so far in this frame */
    lyap_bfloat16 *disturbance;          /* being filled, or NULL */
    bool ended;
};

static size_t sample_size(const struct lyap_problem *problem)
{
    return problem->states + problem->inputs;
}

size_t lyap_noise_width(const struct lyap_problem *problem)
{
    return (problem->states + LYAP_LANES - 1) / LYAP_LANES * LYAP_LANES;
}

static void free_trajectory(struct lyap_trajectory *trajectory)
{
    free(trajectory->samples);
    free(trajectory->noise);
}

struct lyap_experience lyap_experience_open(const struct lyap_problem *problem)
{
    const struct lyap_config *config = problem->config;
    size_t frames =
        problem->horizon_frames + (size_t)(SPARE_SHARE * (double)problem->horizon_frames);
    size_t frame_bytes = sample_size(problem) * sizeof(float) +
                         2 * lyap_noise_width(problem) * sizeof(lyap_bfloat16);
    size_t fitting = STORE_BYTES / (frames * frame_bytes);
    size_t capacity = (size_t)(config->train_episodes * config->train_rounds);
    capacity = capacity < fitting ? capacity : fitting + 1;
    struct lyap_trajectory *store = lyap_alloc(capacity, sizeof *store);
    return (struct lyap_experience){problem, store, .capacity = capacity, .frames = frames};
}

void lyap_experience_close(struct lyap_experience *experience)
{
    for (size_t k = 0; k < experience->count; k++)
        free_trajectory(&experience->trajectory[k]);
    free(experience->trajectory);
}

const float *lyap_trajectory_sample(const struct lyap_problem *problem,
                                    const struct lyap_trajectory *trajectory, size_t frame)
{
    return trajectory->samples + frame % trajectory->frames * sample_size(problem);
}

const struct lyap_trajectory *lyap_experience_draw(const struct lyap_experience *experience,
                                                   struct lyap_random *random)
{
    size_t k = lyap_random_bits(random) % experience->count;
    while (experience->trajectory[k].frames == 0)
        k = (k + 1) % experience->count;
    return &experience->trajectory[k];
}

const struct lyap_trajectory *lyap_experience_partner(const struct lyap_experience *experience,
                                                      struct lyap_random *random,
                                                      const struct lyap_trajectory *trajectory)
{
    const struct lyap_grid *grid = experience->problem->grid;
    const struct lyap_trajectory *nearest = trajectory;
    double least = INFINITY;
    for (int k = 0; k < PARTNER_DRAWS; k++) {
        const struct lyap_trajectory *other = lyap_experience_draw(experience, random);
        double distance = 0;
        for (size_t j = 0; j < grid->axes + grid->parameters; j++)
            distance += fabs(other->context[j] - trajectory->context[j]) /
                        (grid->axis[j].max - grid->axis[j].min + DBL_MIN);
        if (other != trajectory && other->noisy == trajectory->noisy && distance < least) {
            nearest = other;
            least = distance;
        }
    }
    return nearest;
}

static void start_frame(struct trajectory_recorder *recorder, const struct lyap_sim_sample *sample,
                        const double *estimate)
{
    const struct lyap_problem *problem = recorder->problem;
    size_t n = problem->states, frame = recorder->trajectory->frames++,
           width = lyap_noise_width(problem);
    float *stored = recorder->trajectory->samples + frame * sample_size(problem);
    lyap_bfloat16 *error = recorder->trajectory->noise + frame * 2 * width;
    for (size_t i = 0; i < n; i++) {
        stored[i] =
            (float)(sample->point[i] - lyap_problem_offset(problem, recorder->endpoints, i));
        error[i] = lyap_to_bfloat16(estimate[i] - sample->point[i]);
        recorder->disturbed[i] = 0;
    }
    double drives[LYAP_MAX_INPUTS];
    const struct lyap_record *record = sample->record;
    for (size_t j = 0; j < problem->inputs; j++)
        drives[j] = isfinite(record->proposal[j]) ? record->proposal[j] : record->u[j];
    lyap_drives_of(problem->plant, drives, drives);
    for (size_t j = 0; j < problem->inputs; j++)
        stored[n + j] = (float)drives[j];
    recorder->disturbance = error + width;
}

/* A trajectory holds only ticks under control: it starts with the first, and ends with the last. */
static void record_tick(void *user, const struct lyap_sim_sample *sample,
                        const struct lyap_state *state)
{
    struct trajectory_recorder *recorder = user;
    const struct lyap_problem *problem = recorder->problem;
    const double *estimate = lyap_state_estimate(recorder->controller, state);
    size_t n = problem->states;
    bool controlled = estimate && sample->record->enable;
    recorder->ended |= recorder->disturbance && !controlled;
    if (recorder->ended || !controlled)
        return;
    for (size_t i = 0; i < n && recorder->disturbance; i++) {
        recorder->disturbed[i] += sample->point[i] - recorder->expected[i];
        recorder->disturbance[i] = lyap_to_bfloat16(recorder->disturbed[i]);
    }
    if (sample->tick % problem->frame_ticks == 0)
        start_frame(recorder, sample, estimate);
    lyap_stepper_advance(recorder->controller->stepper, recorder->work, sample->point,
                         recorder->expected);
}

static void record_episode(void *shared, size_t index, size_t worker)
{
    (void)worker;
    const struct lyap_experience *experience = shared;
    const struct lyap_problem *problem = experience->problem;
    size_t number = experience->collected + index;
    struct lyap_pool *pool = NULL;
    double *endpoints = lyap_pool_doubles(&pool, 2 * problem->point);
    struct lyap_trajectory *trajectory = &experience->trajectory[number % experience->capacity];
    struct trajectory_recorder recorder = {
        .problem = problem,
        .controller = experience->controller,
        .trajectory = trajectory,
        .endpoints = endpoints,
        .work = lyap_pool_doubles(&pool, lyap_plant_work_size(problem->plant)),
        .expected = lyap_pool_doubles(&pool, problem->states),
        .disturbed = lyap_pool_doubles(&pool, problem->states)};
    struct lyap_random random = lyap_problem_random(problem, LYAP_STREAM_EXPERIENCE, number);
    bool initial = number % INITIAL_ONE_IN == INITIAL_ONE_IN - 1;
    double context[LYAP_MAX_CONTEXTS];
    for (size_t k = 0; k < problem->contexts; k++)
        context[k] = LYAP_CONTEXT(problem->plant, problem->plant->variable)[k].initial;
    if (initial)
        lyap_problem_draw_endpoints(problem, &random, recorder.work, context, endpoints);
    else
        lyap_problem_draw_episode(problem, &random, recorder.work, endpoints);

    size_t frames = experience->frames;
    double share = problem->config->train_noisy;
    free_trajectory(trajectory);
    *trajectory = (struct lyap_trajectory){
        .noisy = floor((double)(number + 1) * share) > floor((double)number * share),
        .initial = initial,
        .samples = lyap_alloc(frames * sample_size(problem), sizeof(float)),
        .noise = lyap_alloc(frames * 2 * lyap_noise_width(problem), sizeof(lyap_bfloat16))};
    memcpy(trajectory->context, LYAP_CONTEXT(problem->plant, endpoints),
           problem->contexts * sizeof(double));
    struct lyap_scenario scenario = trajectory->noisy ? *problem->noisy : *problem->quiet;
    scenario.ticks = frames * problem->frame_ticks;
    lyap_episode_run(&(struct lyap_episode){&scenario, experience->controller, number, endpoints,
                                            .watch = record_tick, .user = &recorder});
    lyap_pool_free(pool);
}

int lyap_experience_collect(struct lyap_experience *experience,
                            const struct lyap_controller *controller, size_t threads,
                            struct lyap_error *error)
{
    size_t count = (size_t)experience->problem->config->train_episodes;
    count = count < experience->capacity ? count : experience->capacity;
    experience->controller = controller;
    lyap_parallel(count, threads, record_episode, experience);
    experience->collected += count;
    experience->count =
        experience->collected < experience->capacity ? experience->collected : experience->capacity;
    for (size_t k = 0; k < experience->count; k++)
        if (experience->trajectory[k].frames > 0)
            return 0;
    return lyap_fail(error, "the loop took control in no training episode; lyapctl check and "
                            "lyapctl eval show why");
}
