/* The stages of a fit: a rough one on the liveliest stretch, the whole one, and finer steps. */
#include "fit/fit.h"

#include "base/number.h"

#include <stdlib.h>
#include <string.h>

#define STRETCH_ROWS 3000
/* Delays are tried up to this share of the stretch, each this much longer than the last. */
#define LONGEST_DELAY 0.125
#define DELAY_RATIO 1.2
/* In log-likelihood: less than this is the same optimum again. */
#define WORTHWHILE_FALL 1.0
/* Steps are halved while that moves some parameter by over this share of its tolerance. */
#define STEP_ERROR 0.25
#define MAX_REFINEMENT 16
/* A tolerance leaves this share of the value between a divisor and 0. */
#define DIVISOR_ROOM 0.05
#define FINEST_TOLERANCE 1e-7

static double liveliness(const struct lyap_plant *plant, const struct lyap_experiment *stretch)
{
    double sum = 0;
    for (size_t j = 0; j < plant->inputs; j++) {
        double mean = 0, squares = 0;
        for (long k = 0; k < (long)stretch->rows; k++) {
            double u = lyap_experiment_row(stretch, k)[1 + j] /
                       LYAP_INPUTS(plant, plant->variable)[j].scale;
            mean += u, squares += u * u;
        }
        sum += log(1e-6 + squares - mean * mean / (double)stretch->rows);
    }
    return sum;
}

static struct lyap_experiment liveliest(const struct lyap_fit_problem *problem)
{
    struct lyap_experiment best = *problem->experiment;
    double most = -INFINITY;
    for (size_t e = 0; e < problem->experiments; e++) {
        const struct lyap_experiment *whole = &problem->experiment[e];
        struct lyap_experiment stretch = *whole;
        stretch.rows = whole->rows < STRETCH_ROWS ? whole->rows : STRETCH_ROWS;
        for (; stretch.history + stretch.rows <= whole->rows; stretch.history += STRETCH_ROWS / 2) {
            stretch.first = lyap_experiment_row(whole, (long)stretch.history);
            double life = liveliness(problem->plant, &stretch);
            if (life > most)
                most = life, best = stretch;
        }
    }
    return best;
}

/* The cost has a valley for each delay at which the inputs look alike, so the deepest is sought. */
static double scan_delays(struct lyap_fit_problem *problem)
{
    double period = problem->experiment->period, *delay = &problem->value[problem->delay];
    lyap_fit_problem_fix(problem, problem->delay, problem->shared, true);
    double best = *delay, least = lyap_fit_look_ahead(problem, NULL);
    for (size_t rows = 0; (double)rows <= LONGEST_DELAY * (double)problem->rows;
         rows = (size_t)(DELAY_RATIO * (double)rows) + 1) {
        *delay = (double)rows * period;
        double cost = lyap_fit_look_ahead(problem, NULL);
        if (cost < least)
            least = cost, best = *delay;
    }
    lyap_fit_problem_fix(problem, problem->delay, problem->shared, false);
    return *delay = best;
}

/* At a whole number of periods the cost has a kink in the delay, which can stall the others. */
static enum lyap_fit_outcome settle(struct lyap_fit_problem *problem, const char *stage,
                                    const struct lyap_fit_request *request)
{
    if (!request->keeps_delay &&
        lyap_fit_optimise(problem, stage, &request->progress) == LYAP_FIT_OVERFLOWED)
        return LYAP_FIT_OVERFLOWED;
    problem->unknown[problem->delay].is_fixed = true;
    enum lyap_fit_outcome outcome = lyap_fit_optimise(problem, stage, &request->progress);
    problem->unknown[problem->delay].is_fixed = request->keeps_delay;
    return outcome;
}

static double cost_of(struct lyap_fit_problem *problem)
{
    return lyap_fit_predict(problem, &(struct lyap_fit_pass){.value = problem->value});
}

/* A wrong delay leads the parameters astray, so the scan and its fit start from the file's. */
static void try_other_delays(struct lyap_fit_problem *rough, const struct lyap_fit_request *request)
{
    double *kept = lyap_pool_doubles(&rough->pool, rough->count), cost = cost_of(rough);
    memcpy(kept, rough->value, rough->count * sizeof *kept);
    for (size_t k = 0; k < rough->plant->parameters; k++)
        rough->value[k] = rough->unknown[k].guess;
    if (fabs(scan_delays(rough) - kept[rough->delay]) < rough->experiment->period ||
        settle(rough, "delay", request) == LYAP_FIT_OVERFLOWED || !(cost_of(rough) < cost))
        memcpy(rough->value, kept, rough->count * sizeof *kept);
}

/* Under wrong guesses a sensor's noise may sink to 0, and has no slope there to bring it back. */
static void try_fresh_noises(struct lyap_fit_problem *problem,
                             const struct lyap_fit_request *request)
{
    double *kept = lyap_pool_doubles(&problem->pool, problem->count), cost = cost_of(problem);
    memcpy(kept, problem->value, problem->count * sizeof *kept);
    for (size_t k = problem->first_noise; k < problem->shared; k++)
        problem->value[k] = problem->unknown[k].guess;
    lyap_fit_problem_fix(problem, 0, problem->first_noise, true);
    lyap_fit_optimise(problem, "noise", &request->progress);
    lyap_fit_problem_fix(problem, 0, problem->first_noise, false);
    problem->unknown[problem->delay].is_fixed = request->keeps_delay;
    if (!(cost_of(problem) < cost - WORTHWHILE_FALL))
        memcpy(problem->value, kept, problem->count * sizeof *kept);
}

static void start_roughly(struct lyap_fit_problem *problem, const struct lyap_fit_request *request)
{
    struct lyap_experiment stretch = liveliest(problem);
    struct lyap_fit_problem rough;
    struct lyap_error unused;
    if (!lyap_fit_problem_open(&rough, problem->plant, &stretch, 1, &unused)) {
        memcpy(rough.unknown, problem->unknown, problem->shared * sizeof *rough.unknown);
        memcpy(rough.value, problem->value, problem->shared * sizeof *rough.value);
        bool found = settle(&rough, "start", request) != LYAP_FIT_OVERFLOWED;
        if (found && !request->keeps_delay)
            try_other_delays(&rough, request);
        bool is_all = rough.rows == problem->rows;
        if (found && is_all)
            try_fresh_noises(&rough, request);
        if (found)
            memcpy(problem->value, rough.value,
                   (is_all ? problem->count : problem->first_noise) * sizeof *rough.value);
    }
    lyap_fit_problem_close(&rough);
}

/* Halves the steps of the integration, if that would change the fit. */
static bool refine(struct lyap_fit_problem *problem, const struct lyap_fit_interval *interval)
{
    double *before = lyap_doubles(2 * problem->count), *after = before + problem->count;
    lyap_fit_look_ahead(problem, before);
    problem->refinement *= 2;
    lyap_fit_look_ahead(problem, after);
    bool matters = false;
    for (size_t k = 0; k < problem->plant->parameters; k++) {
        double unit = problem->unknown[k].is_logarithmic ? fabs(problem->value[k]) : 1;
        matters |= unit * fabs(after[k] - before[k]) > STEP_ERROR * interval[k].tolerance;
    }
    problem->refinement /= matters ? 1 : 2;
    free(before);
    return matters;
}

static enum lyap_fit_outcome find_most_probable(struct lyap_fit_problem *problem,
                                                const struct lyap_fit_request *request,
                                                struct lyap_fit_interval *interval,
                                                bool *is_evident)
{
    start_roughly(problem, request);
    enum lyap_fit_outcome outcome;
    do {
        outcome = settle(problem, problem->refinement > 1 ? "finer steps" : "fit", request);
        if (outcome != LYAP_FIT_OVERFLOWED)
            lyap_fit_intervals(problem, interval, is_evident);
    } while (outcome == LYAP_FIT_CONVERGED && problem->refinement < MAX_REFINEMENT &&
             refine(problem, interval));
    return outcome;
}

enum lyap_fit_outcome lyap_fit_run_free(struct lyap_fit_problem *problem,
                                        const struct lyap_fit_progress *progress)
{
    const struct lyap_plant *plant = problem->plant;
    problem->is_simulation = true;
    lyap_fit_problem_fix(problem, 0, problem->shared, true);
    for (size_t o = 0; o < plant->outputs; o++)
        problem->unknown[problem->sensor_noise[o]].is_fixed = false;
    for (size_t k = problem->shared; k < problem->count; k++) {
        size_t v = (k - problem->shared) % problem->size;
        bool is_read = lyap_fit_sensor_of(plant, v) >= 0, is_given = plant->variable[v].spread == 0;
        problem->unknown[k].is_fixed = is_read || is_given;
        if (is_given && !is_read)
            problem->value[k] = problem->unknown[k].guess;
    }
    return lyap_fit_optimise(problem, "free run", progress);
}

/* Its errors are far from independent, so each interval is stretched to hold the probable one. */
static enum lyap_fit_outcome find_best_simulation(struct lyap_fit_problem *problem,
                                                  const struct lyap_fit_request *request,
                                                  struct lyap_fit_interval *interval)
{
    double *probable = lyap_pool_doubles(&problem->pool, problem->count);
    memcpy(probable, problem->value, problem->count * sizeof *probable);
    enum lyap_fit_outcome outcome = lyap_fit_run_free(problem, &request->progress);
    lyap_fit_problem_fix(problem, 0, problem->delay, false);
    if (outcome != LYAP_FIT_OVERFLOWED)
        outcome = lyap_fit_optimise(problem, "simulation", &request->progress);
    for (size_t k = 0; k < problem->delay; k++) {
        interval[k].tolerance += fabs(problem->value[k] - interval[k].value);
        interval[k].value = problem->value[k];
    }
    problem->is_simulation = false;
    lyap_fit_problem_fix(problem, 0, problem->first_noise, true);
    lyap_fit_problem_fix(problem, problem->first_noise, problem->count, false);
    memcpy(problem->value + problem->first_noise, probable + problem->first_noise,
           (problem->count - problem->first_noise) * sizeof *probable);
    return outcome ? outcome : lyap_fit_optimise(problem, "noise", &request->progress);
}

static bool is_divisor(const struct lyap_fit_problem *problem, size_t parameter)
{
    const struct lyap_plant *plant = problem->plant;
    double *point = problem->transition.probe, *work = problem->transition.work, sum = 0;
    double *values = lyap_doubles(lyap_plant_order(plant) + plant->outputs);
    memcpy(point, lyap_plant_nominal(plant), lyap_plant_point_size(plant) * sizeof *point);
    point[problem->size + parameter] = 0;
    lyap_plant_rates(plant, work, point, values);
    lyap_plant_measure(plant, work, point, values + lyap_plant_order(plant));
    for (size_t k = 0; k < lyap_plant_order(plant) + plant->outputs; k++)
        sum += values[k];
    free(values);
    return !isfinite(sum);
}

/* Where the logs tell less than the file did, the file's range stands. */
static struct lyap_fit_interval writable(const struct lyap_fit_problem *problem, size_t k,
                                         struct lyap_fit_interval interval)
{
    const struct lyap_variable *declared = lyap_fit_parameter(problem->plant, k);
    double covering = declared->tolerance + fabs(interval.value - declared->initial);
    interval.tolerance =
        fmax(fmin(interval.tolerance, covering), FINEST_TOLERANCE * fabs(interval.value));
    if (is_divisor(problem, k))
        interval.tolerance = fmin(interval.tolerance, (1 - DIVISOR_ROOM) * fabs(interval.value));
    return interval;
}

static int solve(struct lyap_fit_problem *problem, const struct lyap_fit_request *request,
                 struct lyap_fit *fit, struct lyap_error *error)
{
    struct lyap_fit_interval interval[LYAP_MAX_CONTEXTS + 1];
    bool *is_evident = lyap_pool_alloc(&problem->pool, problem->shared, sizeof *is_evident);
    problem->value[problem->delay] = problem->unknown[problem->delay].guess = request->delay;
    problem->unknown[problem->delay].is_fixed = request->keeps_delay;
    enum lyap_fit_outcome outcome = find_most_probable(problem, request, interval, is_evident);
    if (outcome == LYAP_FIT_OVERFLOWED)
        return lyap_fail(error,
                         "%s: the equations are not finite along the logs; check the logs' "
                         "units, and give a range to what stands under a root or a logarithm",
                         problem->plant->path);
    /* A delay that the logs cannot tell from the declared one is not worth a change of files. */
    struct lyap_fit_interval *delay = &interval[problem->delay];
    if (fabs(delay->value - request->delay) <= delay->tolerance) {
        delay->tolerance += fabs(delay->value - request->delay);
        delay->value = problem->value[problem->delay] = request->delay;
    }
    if (request->for_simulation)
        outcome = find_best_simulation(problem, request, interval);
    if (outcome == LYAP_FIT_OVERFLOWED)
        return lyap_fail(error, "a free run of this plant diverges, so it has no best simulation");
    for (size_t k = 0; k < problem->delay; k++)
        fit->parameter[k] = writable(problem, k, interval[k]);
    fit->delay = interval[problem->delay];
    fit->refinement = problem->refinement;
    fit->is_unfinished = outcome == LYAP_FIT_UNFINISHED;
    lyap_allowances_find(&fit->allowances, problem, is_evident);
    return 0;
}

int lyap_fit(const struct lyap_fit_request *request, struct lyap_fit *fit, struct lyap_error *error)
{
    struct lyap_experiment *experiment = NULL;
    size_t count = 0;
    for (const struct lyap_dataset *d = request->dataset; d < request->dataset + request->count;
         d++)
        for (size_t e = 0; e < d->count; e++)
            LYAP_APPEND(experiment, count, d->experiment[e]);
    struct lyap_fit_problem problem;
    bool failed = lyap_fit_problem_open(&problem, request->plant, experiment, count, error) ||
                  solve(&problem, request, fit, error);
    lyap_fit_problem_close(&problem);
    free(experiment);
    return -failed;
}

void lyap_fit_as_declared(const struct lyap_plant *plant, double delay, struct lyap_fit *fit)
{
    *fit = (struct lyap_fit){.delay.value = delay, .refinement = 1};
    for (size_t k = 0; k < plant->parameters; k++) {
        const struct lyap_variable *declared = lyap_fit_parameter(plant, k);
        fit->parameter[k] =
            (struct lyap_fit_interval){declared->initial, .tolerance = declared->tolerance};
    }
}
