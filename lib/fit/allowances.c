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

struct tally {
    const struct lyap_fit_problem *problem;
    struct lyap_allowances *allowances;
    double squares[LYAP_MAX_OUTPUTS], samples[LYAP_MAX_OUTPUTS];
    double correction[LYAP_FIT_MAX_STATES], response[LYAP_MAX_INPUTS];
    size_t rows;
    double since;
};

static void close_window(const struct tally *tally, double seconds)
{
    const struct lyap_fit_problem *problem = tally->problem;
    struct lyap_allowances *allowances = tally->allowances;
    for (size_t j = 0; j < problem->plant->inputs; j++)
        if (tally->response[j] != 0)
            allowances->load[j] =
                fmax(allowances->load[j],
                     fabs(tally->correction[problem->driven[j]] / tally->response[j]));
    for (size_t i = 0; i < problem->plant->states && seconds > 0; i++)
        allowances->rate[i] = fmax(allowances->rate[i], fabs(tally->correction[i]) / seconds);
}

static void take(void *user, const struct lyap_prediction *prediction)
{
    struct tally *tally = user;
    const struct lyap_fit_problem *problem = tally->problem;
    for (size_t o = 0; o < problem->plant->outputs; o++)
        if (!isnan(prediction->error[o])) {
            tally->squares[o] += lyap_square(prediction->error[o]);
            tally->samples[o]++;
        }
    for (size_t i = 0; i < problem->plant->states; i++)
        tally->correction[i] += prediction->correction[i];
    for (size_t j = 0; j < problem->plant->inputs; j++)
        tally->response[j] += prediction->response[j];
    bool is_first = prediction->row == problem->experiment[prediction->experiment].first;
    bool is_full = ++tally->rows >= FEWEST_ROWS && tally->rows >= problem->rows / WINDOWS;
    if (is_full && !is_first)
        close_window(tally, *prediction->row - tally->since);
    if (is_full || is_first) {
        memset(tally->correction, 0, sizeof tally->correction);
        memset(tally->response, 0, sizeof tally->response);
        tally->rows = 0;
        tally->since = *prediction->row;
    }
}

void lyap_allowances_find(struct lyap_allowances *allowances, struct lyap_fit_problem *problem,
                          const bool *is_evident)
{
    const struct lyap_plant *plant = problem->plant;
    struct tally *tally = lyap_alloc(1, sizeof *tally);
    double unit[LYAP_MAX_INPUTS];
    lyap_fit_input_noise_units(problem, unit);
    tally->problem = problem;
    tally->allowances = memset(allowances, 0, sizeof *allowances);
    lyap_fit_predict(problem,
                     &(struct lyap_fit_pass){problem->value, .visit = take, .user = tally});
    for (size_t o = 0; o < plant->outputs; o++) {
        /* The daemon has no noise on each state to take a share of the prediction errors. */
        double sigma = sqrt(tally->squares[o] / tally->samples[o]);
        allowances->sensor_noise[o] =
            sigma > 0 ? sigma * (1 + STANDARD_ERRORS / sqrt(2 * tally->samples[o])) : NAN;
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

    free(tally);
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
