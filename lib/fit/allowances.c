#include "fit/allowances.h"

#include "base/number.h"
#include "fit/predictor.h"

#include <stdlib.h>
#include <string.h>

/* A disturbance is the greatest that the filter's corrections imply over a window of the logs. */
#define WINDOWS 10
#define FEWEST_ROWS 10
/* No input is taken as having a smaller load than this share of its range. */
#define LEAST_LOAD 0.005
/* Declared noise is a ceiling, so it is written this many standard errors above its estimate. */
#define STANDARD_ERRORS 3.0
/* No drive is taken as quieter than this share of its range. */
#define QUIETEST_DRIVE 1e-3

struct residual_sums {
    const struct lyap_fit_problem *problem;
    struct lyap_allowances *allowances;
    double squares[LYAP_MAX_OUTPUTS], samples[LYAP_MAX_OUTPUTS];
    double correction[LYAP_FIT_MAX_STATES], response[LYAP_MAX_INPUTS];
    size_t rows;
    double since;
};

static void close_window(const struct residual_sums *sums, double seconds)
{
    const struct lyap_fit_problem *problem = sums->problem;
    struct lyap_allowances *allowances = sums->allowances;
    for (size_t j = 0; j < problem->plant->inputs; j++)
        if (sums->response[j] != 0)
            allowances->load[j] =
                fmax(allowances->load[j],
                     fabs(sums->correction[problem->driven[j]] / sums->response[j]));
    for (size_t i = 0; i < problem->plant->states && seconds > 0; i++)
        allowances->rate[i] = fmax(allowances->rate[i], fabs(sums->correction[i]) / seconds);
}

static void take(void *user, const struct lyap_prediction *prediction)
{
    struct residual_sums *sums = user;
    const struct lyap_fit_problem *problem = sums->problem;
    for (size_t o = 0; o < problem->plant->outputs; o++)
        if (!isnan(prediction->error[o])) {
            sums->squares[o] += lyap_square(prediction->error[o]);
            sums->samples[o]++;
        }
    for (size_t i = 0; i < problem->plant->states; i++)
        sums->correction[i] += prediction->correction[i];
    for (size_t j = 0; j < problem->plant->inputs; j++)
        sums->response[j] += prediction->response[j];
    bool is_first = prediction->row == problem->experiment[prediction->experiment].first;
    bool is_full = ++sums->rows >= FEWEST_ROWS && sums->rows >= problem->rows / WINDOWS;
    if (is_full && !is_first)
        close_window(sums, *prediction->row - sums->since);
    if (is_full || is_first) {
        memset(sums->correction, 0, sizeof sums->correction);
        memset(sums->response, 0, sizeof sums->response);
        sums->rows = 0;
        sums->since = *prediction->row;
    }
}

void lyap_allowances_find(struct lyap_allowances *allowances, struct lyap_fit_problem *problem,
                          const bool *is_evident)
{
    const struct lyap_plant *plant = problem->plant;
    struct residual_sums *sums = lyap_alloc(1, sizeof *sums);
    double unit[LYAP_MAX_INPUTS];
    lyap_fit_input_noise_units(problem, unit);
    sums->problem = problem;
    sums->allowances = memset(allowances, 0, sizeof *allowances);
    lyap_fit_predict(problem, &(struct lyap_fit_pass){problem->value, .visit = take, .user = sums});
    for (size_t o = 0; o < plant->outputs; o++) {
        /* The daemon has no noise on each state to take a share of the prediction errors. */
        double sigma = sqrt(sums->squares[o] / sums->samples[o]);
        allowances->sensor_noise[o] =
            sigma > 0 ? sigma * (1 + STANDARD_ERRORS / sqrt(2 * sums->samples[o])) : NAN;
    }
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        double sigma = unit[j] * problem->value[LYAP_INPUTS(plant, problem->process_noise)[j]];
        allowances->input_noise[j] =
            lyap_clamp(sigma, QUIETEST_DRIVE * (input->max - input->min), input->max - input->min);
        allowances->load[j] = lyap_clamp(
            allowances->load[j], LEAST_LOAD * (input->max - input->min), input->max - input->min);
    }
    for (size_t i = 0; i < plant->states; i++)
        if (!problem->process_noise[i] || !is_evident[problem->process_noise[i]])
            allowances->rate[i] = NAN;

    free(sums);
}

void lyap_allowances_double(struct lyap_allowances *allowances, const struct lyap_plant *plant)
{
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        allowances->load[j] = lyap_min(2 * allowances->load[j], input->max - input->min);
    }
    for (size_t i = 0; i < plant->states; i++)
        allowances->rate[i] *= 2;
}
