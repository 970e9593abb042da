#include "fit/score.h"

#include "base/number.h"

#include <stdlib.h>
#include <string.h>

/* The predictor is tuned on so many rows at the opening of each experiment. */
#define OPENING_ROWS 3000

struct scorer {
    const struct lyap_fit_problem *problem;
    struct lyap_log_score *score;
    double *offset; /* by experiment: from its own times to the score's */
};

static void mark(struct lyap_output_score *output, enum lyap_trace_kind kind, size_t bin,
                 double value)
{
    output->low[kind][bin] = fmin(output->low[kind][bin], value);
    output->high[kind][bin] = fmax(output->high[kind][bin], value);
}

static void take(void *user, const struct lyap_prediction *prediction)
{
    const struct scorer *scorer = user;
    const struct lyap_plant *plant = scorer->problem->plant;
    double time = *prediction->row + scorer->offset[prediction->experiment];
    double bins = (double)scorer->score->bins;
    size_t bin = (size_t)lyap_clamp(time / scorer->score->seconds * bins, 0, bins - 1);
    for (size_t o = 0; o < plant->outputs; o++) {
        struct lyap_output_score *output = &scorer->score->output[o];
        double error = prediction->error[o], y = lyap_row_outputs(plant, prediction->row)[o];
        if (isnan(error))
            continue;
        if (scorer->problem->is_simulation) {
            output->free_error += error * error;
            mark(output, LYAP_TRACE_SIMULATED, bin, y - error);
            mark(output, LYAP_TRACE_FREE_ERROR, bin, error);
            continue;
        }
        output->samples++;
        output->step_error += error * error;
        if (fabs(error) > fabs(output->worst_error))
            output->worst_error = error, output->worst_time = *prediction->row;
        mark(output, LYAP_TRACE_MEASURED, bin, y);
        mark(output, LYAP_TRACE_STEP_ERROR, bin, error);
    }
}

static double deviation(const struct lyap_dataset *dataset, size_t output)
{
    double count = 0, mean = 0, squares = 0;
    for (size_t k = 0; k < dataset->rows; k++) {
        double y = lyap_row_outputs(dataset->plant, dataset->value + k * dataset->width)[output];
        if (isnan(y))
            continue;
        double change = y - mean;
        mean += change / ++count;
        squares += change * (y - mean);
    }
    return sqrt(squares / count);
}

static void lay_out(struct scorer *scorer, const struct lyap_dataset *dataset)
{
    struct lyap_log_score *score = scorer->score;
    for (size_t e = 0; e < dataset->count; e++) {
        const struct lyap_experiment *experiment = &dataset->experiment[e];
        scorer->offset[e] = score->seconds - *experiment->first;
        score->seconds = scorer->offset[e] +
                         *lyap_experiment_row(experiment, (long)experiment->rows - 1) +
                         experiment->period;
    }
    for (size_t o = 0; o < dataset->plant->outputs; o++)
        for (size_t kind = 0; kind < LYAP_TRACE_KINDS; kind++)
            for (size_t bin = 0; bin < LYAP_TRACE_BINS; bin++)
                score->output[o].low[kind][bin] = score->output[o].high[kind][bin] = NAN;
}

/* Two samples of the sparsest output to a bin, so that uneven sampling leaves few gaps. */
static size_t count_bins(const struct lyap_dataset *dataset)
{
    size_t bins = LYAP_TRACE_BINS;
    for (size_t o = 0; o < dataset->plant->outputs; o++) {
        size_t samples = lyap_dataset_samples(dataset, o);
        bins = samples >= 20 && samples / 2 < bins ? samples / 2 : bins;
    }
    return bins;
}

static void run(struct lyap_fit_problem *problem, const struct lyap_dataset *dataset,
                struct lyap_log_score *score, const struct lyap_fit_progress *progress)
{
    struct scorer scorer = {problem, score, lyap_pool_doubles(&problem->pool, dataset->count)};
    struct lyap_fit_pass pass = {problem->value, .visit = take, .user = &scorer};
    lay_out(&scorer, dataset);
    bool predicts = isfinite(lyap_fit_predict(problem, &pass));
    lyap_fit_run_free(problem, progress);
    bool runs = isfinite(lyap_fit_predict(problem, &pass));
    for (size_t o = 0; o < dataset->plant->outputs; o++) {
        struct lyap_output_score *output = &score->output[o];
        output->deviation = deviation(dataset, o);
        output->step_error =
            predicts ? sqrt(output->step_error / (double)output->samples) : INFINITY;
        output->free_error = runs ? sqrt(output->free_error / (double)output->samples) : INFINITY;
    }
}

int lyap_score_log(struct lyap_log_score *score, const struct lyap_dataset *dataset,
                   const struct lyap_fit *fit, const struct lyap_fit_progress *progress,
                   struct lyap_error *error)
{
    const struct lyap_plant *plant = dataset->plant;
    *score = (struct lyap_log_score){0, count_bins(dataset),
                                     lyap_alloc(plant->outputs, sizeof *score->output)};
    struct lyap_experiment *opening = lyap_alloc(dataset->count, sizeof *opening);
    memcpy(opening, dataset->experiment, dataset->count * sizeof *opening);
    struct lyap_fit_problem problem;
    int status = lyap_fit_problem_open(&problem, plant, opening, dataset->count, error);
    if (!status) {
        for (size_t k = 0; k < plant->parameters; k++)
            problem.value[k] = fit->parameter[k].value;
        problem.value[problem.delay] = fit->delay.value;
        problem.refinement = fit->refinement;
        lyap_fit_problem_fix(&problem, 0, problem.first_noise, true);
        for (size_t e = 0; e < dataset->count; e++)
            opening[e].rows = opening[e].rows < OPENING_ROWS ? opening[e].rows : OPENING_ROWS;
        lyap_fit_optimise(&problem, "score", progress);
        problem.experiment = dataset->experiment;
        run(&problem, dataset, score, progress);
    }
    lyap_fit_problem_close(&problem);
    free(opening);
    return status;
}
