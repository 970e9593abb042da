/* Opens a problem: reads the keys of `train`, and fills in those that follow the plant. */
#include "train/problem.h"

#include "base/memory.h"
#include "base/number.h"
#include "config/text.h"
#include "reference/reference.h"
#include "train/budget.h"
#include "train/growth.h"
#include "train/starts.h"
#include "train/time_scales.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COUNTEREXAMPLE_FILE_LIMIT ((size_t)64 << 20)
#define QUIET "{tolerances: stated}"
#define NOISY "{sensors: {noise: declared}, actuators: {noise: declared}}"

static int read_region(struct lyap_problem *problem, struct lyap_error *error)
{
    const struct lyap_config *config = problem->config;
    if (config->train_region.count == 0)
        memcpy(problem->region, problem->start_max, problem->states * sizeof(double));
    if (lyap_starts_read_sizes(problem->plant, &config->train_region, problem->region, error))
        return -1;
    for (size_t i = 0; i < problem->states; i++)
        if (problem->region[i] > 0)
            return 0;
    return lyap_fail_at(error, lyap_config_place(config, "train.region"),
                        "train.region needs a size above 0 for some state");
}

static bool read_counterexample(struct lyap_problem *problem, const char *line)
{
    json_t *object = json_loads(line, JSON_REJECT_DUPLICATES, NULL);
    const json_t *x = json_object_get(object, "x");
    size_t count = lyap_plant_order(problem->plant), at = problem->counterexample_count++;
    problem->counterexamples =
        lyap_resize(problem->counterexamples, at + 1, problem->point * sizeof(double));
    double *point =
        memset(problem->counterexamples + at * problem->point, 0, problem->point * sizeof(double));
    size_t given = json_array_size(x);
    bool usable = given == count || given == count - problem->plant->parameters;
    for (size_t k = given; k < count; k++)
        point[k] = problem->plant->variable[k].initial;
    for (size_t k = 0; usable && k < given; k++) {
        point[k] = json_number_value(json_array_get(x, k));
        usable = json_is_number(json_array_get(x, k)) && fabs(point[k]) <= LYAP_MAX_MAGNITUDE;
    }
    json_decref(object);
    return usable;
}

static int read_counterexamples(struct lyap_problem *problem, const char *path,
                                struct lyap_error *error)
{
    size_t size;
    char *text = lyap_file_read(path, COUNTEREXAMPLE_FILE_LIMIT, &size, error), *rest = text;
    int status = text ? 0 : -1;
    if (text && strncmp(text, "\xef\xbb\xbf", 3) == 0)
        rest += 3;
    for (int number = 1; rest && status == 0; number++) {
        const char *line = strsep(&rest, "\n");
        if (line[strspn(line, " \t\r")] && !read_counterexample(problem, line))
            status = lyap_fail_at(error, (struct lyap_place){path, number, 0},
                                  "expected {\"x\": [...]} with %zu numbers: states, then context",
                                  lyap_plant_order(problem->plant));
    }
    free(text);
    return status;
}

static int read_timing(struct lyap_problem *problem, struct lyap_error *error)
{
    const struct lyap_config *config = problem->config;
    problem->frame_ticks =
        (size_t)(config->train_stride % 2 ? config->train_stride : config->train_stride / 2);
    double strides = round(config->train_horizon * config->fast_hz / (double)config->train_stride);
    problem->horizon_frames = (size_t)strides * (size_t)config->train_stride / problem->frame_ticks;
    if (strides < 4 || problem->horizon_frames > LYAP_MOST_FRAMES)
        return lyap_fail_at(error, lyap_config_place(config, "train.horizon"),
                            "train.horizon holds %.0f steps of train.stride ticks, and must hold 4 "
                            "to %d",
                            strides, LYAP_MOST_FRAMES / 2);
    return 0;
}

static int read_probes(struct lyap_problem *problem, struct lyap_error *error)
{
    const struct lyap_named_list *list = &problem->config->train_probes;
    for (size_t k = 0; k < list->count; k++) {
        int probe = lyap_text_choice(list->entry[k].name,
                                     "gain|spread|lipschitz|alignment|contrast", "probe", error);
        if (probe < 0)
            return lyap_fail_at(error, list->entry[k].place, "%s", error->text);
        problem->probe_weight[probe] = list->entry[k].value;
    }
    return 0;
}

static bool has_offsets(const struct lyap_problem *problem)
{
    double context[LYAP_MAX_CONTEXTS], *reference = lyap_doubles(problem->point);
    double *work = lyap_doubles(lyap_plant_work_size(problem->plant));
    bool found = problem->plant->parameters; /* the nodes have them at one value only */
    for (size_t node = 0; node < lyap_grid_nodes(problem->grid) && !found; node++) {
        lyap_grid_context(problem->grid, node, context);
        lyap_reference_point(problem->plant, work, context, problem->base->setpoint, reference,
                             NULL);
        for (size_t i = 0; i < problem->states; i++)
            found |= reference[i] != 0;
    }
    free(work);
    free(reference);
    return found;
}

static int open_scenario(struct lyap_problem *problem, const char *text,
                         struct lyap_scenario **scenario, struct lyap_error *error)
{
    *scenario = lyap_scenario_parse("training", text, problem->config, problem->plant, error);
    if (!*scenario)
        return -1;
    (*scenario)->ticks = problem->horizon_frames * problem->frame_ticks;
    (*scenario)->seed = (uint64_t)problem->config->train_seed;
    return 0;
}

/* The model's grid, with each parameter free to lie anywhere within its tolerance. */
static const struct lyap_grid *widened_grid(struct lyap_problem *problem)
{
    struct lyap_grid *grid = lyap_pool_alloc(&problem->pool, 1, sizeof *grid);
    *grid = *lyap_model_grid(problem->base->model);
    for (size_t j = grid->axes; j < problem->contexts; j++) {
        const struct lyap_variable *parameter = &problem->plant->variable[problem->states + j];
        grid->axis[j] = (struct lyap_axis){parameter->min, parameter->max, 1};
    }
    return grid;
}

int lyap_problem_open(struct lyap_problem *problem, const struct lyap_controller *base,
                      struct lyap_error *error)
{
    struct lyap_pool *pool = NULL;
    struct lyap_config *config = lyap_pool_alloc(&pool, 1, sizeof *config);
    *config = *base->config;
    lyap_time_scales_fill(base, config);
    const struct lyap_plant *plant = base->plant;
    size_t point = lyap_plant_point_size(plant);
    *problem = (struct lyap_problem){.config = config,
                                     .plant = plant,
                                     .base = base,
                                     .states = plant->states,
                                     .contexts = plant->contexts,
                                     .inputs = plant->inputs,
                                     .point = point,
                                     .pool = pool,
                                     .learns_policy = config->train_policy == LYAP_TRAIN_LEARN};
    problem->grid = widened_grid(problem);
    problem->objective = lyap_objective_new(&problem->pool, config, plant, error);
    problem->start_min = lyap_pool_doubles(&problem->pool, point);
    problem->start_max = lyap_pool_doubles(&problem->pool, point);
    problem->region = lyap_pool_doubles(&problem->pool, point);
    problem->bound = lyap_pool_doubles(&problem->pool, point);
    if (!problem->objective || read_timing(problem, error) || lyap_starts_read(problem, error) ||
        read_region(problem, error) || read_probes(problem, error) ||
        open_scenario(problem, QUIET, &problem->quiet, error) ||
        open_scenario(problem, NOISY, &problem->noisy, error) ||
        lyap_model_wanted_bounds(plant, &config->bound, problem->bound, error) ||
        (config->train_counterexamples &&
         read_counterexamples(problem, config->train_counterexamples, error))) {
        lyap_problem_close(problem);
        return -1;
    }
    problem->has_offsets = has_offsets(problem);
    lyap_growth_fill(problem);
    lyap_budget_fill(problem);
    return 0;
}

void lyap_problem_close(struct lyap_problem *problem)
{
    lyap_scenario_free(problem->quiet);
    lyap_scenario_free(problem->noisy);
    lyap_pool_free(problem->pool);
    free(problem->counterexamples);
}
