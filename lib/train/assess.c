#include "train/assess.h"

#include "base/json_writer.h"
#include "base/memory.h"
#include "design/design.h"
#include "train/candidate.h"

#include <math.h>
#include <stdlib.h>

#define TUNING_EPISODES 64
/* A weight is multiplied or divided by this, and by its roots in the later sweeps. */
#define FIRST_FACTOR 2
#define SWEEPS 3
#define MOST_MOVES 6  /* of one weight in one sweep */
#define NO_HASTE 0.01 /* of alpha: so little that the design's rate is hardly shifted */

struct tuning {
    const struct lyap_setup *setup;
    struct lyap_validation validation;
    struct lyap_named_list weights; /* one for each named state and input */
    struct lyap_validation_result best;
};

static struct lyap_validation_result try_weights(const struct lyap_validation *validation,
                                                 struct lyap_named_list weights, double haste)
{
    const struct lyap_plant *plant = validation->problem->plant;
    struct lyap_validation_result result = {.cost = INFINITY};
    struct lyap_config config = *validation->problem->config;
    struct lyap_error unusable;
    config.weights = weights;
    config.alpha *= haste;
    struct lyap_weights *design = lyap_design(&config, plant, &unusable);
    struct lyap_candidate *candidate =
        design ? lyap_candidate_new(&config, plant, design, true, &unusable) : NULL;
    if (candidate)
        result = lyap_validation_run(validation, candidate->controller, NULL);
    lyap_candidate_free(candidate);
    lyap_weights_free(design);
    return result;
}

double lyap_assess_plain_lqr(const struct lyap_validation *validation)
{
    const struct lyap_plant *plant = validation->problem->plant;
    const double *tuned = lyap_objective_tuned_weights(validation->problem->objective);
    if (!tuned)
        return INFINITY;
    struct lyap_named_list weights = {0};
    for (size_t i = 0; i < lyap_plant_point_size(plant); i++)
        if (i < plant->states || i >= lyap_plant_order(plant))
            LYAP_APPEND(weights.entry, weights.count,
                        (struct lyap_named){.name = plant->variable[i].name, .value = tuned[i]});
    struct lyap_validation_result result = try_weights(validation, weights, NO_HASTE);
    free(weights.entry);
    return result.lost ? INFINITY : result.cost;
}

static bool improve(struct tuning *tuning, size_t k, double factor)
{
    double *weight = &tuning->weights.entry[k].value, before = *weight;
    *weight *= factor;
    struct lyap_validation_result result = try_weights(&tuning->validation, tuning->weights, 1);
    bool better = result.diverged <= tuning->best.diverged && result.cost < tuning->best.cost;
    *weight = better ? *weight : before;
    tuning->best = better ? result : tuning->best;
    return better;
}

/* Scaling all weights together changes nothing, so the last input's stays. */
static void tune(struct tuning *tuning)
{
    tuning->best = try_weights(&tuning->validation, tuning->weights, 1);
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        double factor = pow(FIRST_FACTOR, ldexp(1, -sweep));
        for (size_t k = 0; k + 1 < tuning->weights.count; k++) {
            if (tuning->weights.entry[k].value == 0)
                continue;
            int moves = 0;
            while (moves < MOST_MOVES && improve(tuning, k, factor))
                moves++;
            for (int down = moves ? MOST_MOVES : 0;
                 down < MOST_MOVES && improve(tuning, k, 1 / factor);)
                down++;
        }
    }
}

static int list_weights(struct tuning *tuning, struct lyap_error *error)
{
    const struct lyap_plant *plant = tuning->setup->plant;
    size_t size = tuning->validation.problem->point;
    double *weights = lyap_doubles(size);
    int status = lyap_design_weights(tuning->setup->config, plant, weights, error);
    tuning->weights.entry = lyap_alloc(size, sizeof *tuning->weights.entry);
    for (size_t i = 0; i < size; i += plant->variable[i].size)
        if (i < plant->states || i >= lyap_plant_order(plant))
            tuning->weights.entry[tuning->weights.count++] =
                (struct lyap_named){.name = plant->variable[i].group, .value = weights[i]};
    free(weights);
    return status;
}

static void compare(struct tuning *tuning, FILE *out)
{
    size_t episodes = (size_t)tuning->validation.scenario->episodes;
    tuning->validation.episodes = episodes < TUNING_EPISODES ? episodes : TUNING_EPISODES;
    tune(tuning);
    tuning->validation.episodes = episodes;
    struct lyap_validation_result lqr = try_weights(&tuning->validation, tuning->weights, 1);
    struct lyap_validation_result own =
        lyap_validation_run(&tuning->validation, tuning->setup->controller, NULL);

    struct lyap_writer writer = LYAP_GROWING_WRITER;
    lyap_write_open(&writer, NULL, '{');
    lyap_write_whole(&writer, "episodes", episodes);
    lyap_write_real(&writer, "cost", own.cost);
    lyap_write_whole(&writer, "diverged", own.diverged);
    lyap_write_real(&writer, "lqr_cost", lqr.cost);
    lyap_write_whole(&writer, "lqr_diverged", lqr.diverged);
    lyap_write_open(&writer, "lqr_weights", '{');
    for (size_t k = 0; k < tuning->weights.count; k++)
        lyap_write_real(&writer, tuning->weights.entry[k].name, tuning->weights.entry[k].value);
    lyap_write_close(&writer, '}');
    lyap_write_close(&writer, '}');
    lyap_write_print(&writer, out);
}

int lyap_assess(const struct lyap_setup *setup, const char *scenario_path, size_t threads,
                FILE *out, struct lyap_error *error)
{
    struct lyap_problem problem;
    if (lyap_problem_open(&problem, setup->controller, error))
        return -1;
    struct lyap_scenario *scenario =
        lyap_scenario_load(scenario_path, setup->config, setup->plant, error);
    struct tuning tuning = {
        .setup = setup,
        .validation = {.problem = &problem, .scenario = scenario, .threads = threads}};
    int status = scenario ? list_weights(&tuning, error) : -1;
    if (status == 0)
        compare(&tuning, out);
    free(tuning.weights.entry);
    lyap_scenario_free(scenario);
    lyap_problem_close(&problem);
    return status;
}
