/* Fits to logs of a pendulum whose truth is known, simulated here with no code of the library. */
#include "suites.h"

#include "base/number.h"
#include "base/random.h"
#include "fit/fit.h"
#include "fit/plant_text.h"
#include "fit/readers.h"
#include "fit/score.h"

#include <stdlib.h>
#include <string.h>

#define PERIOD 0.02
#define SUBSTEPS 20
#define FITS 100

struct pendulum {
    double gravity; /* above 0, it stands upright under feedback */
    double friction, delay;
    double colour;            /* of the sensor's noise: its correlation from row to row */
    double push, push_colour; /* the sigma of a force that is not logged */
    double jitter, loss;      /* shares of the period, and of the readings */
    size_t rows;
};

enum {
    GRAVITY,
    DAMPING,
    GAIN,
    FRICTION
};
#define TRUE_DAMPING 0.8
#define TRUE_GAIN 3.0
#define SENSOR_NOISE 0.005

static struct lyap_plant *parse(char *text)
{
    struct lyap_error error;
    struct lyap_plant *plant = lyap_plant_load(scratch_file("plant.yaml", text), &error);
    ck_assert_msg(plant, "%s", error.text);
    free(text);
    return plant;
}

/* Each guess is 40 % off. */
static struct lyap_plant *guessed(const struct pendulum *truth)
{
    return parse(
        lyap_format("parameters:\n  g: {value: %g, tolerance: 80%%}\n"
                    "  b: {value: 1.12, tolerance: 80%%}\n  K: {value: 1.8, tolerance: 80%%}\n"
                    "  F: {value: %g, tolerance: %g}\n"
                    "inputs: {u: {min: -10, max: 10}}\n"
                    "states: {x: {rate: v}, v: {rate: g*sin(x) - b*v + K*u %s}}\noutputs: [x]\n",
                    1.4 * truth->gravity, 0.6 * truth->friction, 0.5 * truth->friction,
                    truth->friction > 0 ? "- F*sign(v)" : ""));
}

static void move(const struct pendulum *truth, double *x, double *v, double u, double h)
{
    double force = truth->gravity * sin(*x + *v * h / 2) + TRUE_GAIN * u;
    double free_speed = (*v * (1 - TRUE_DAMPING * h / 2) + force * h);
    double speed = lyap_sign(free_speed) * fmax(fabs(free_speed) - truth->friction * h, 0) /
                   (1 + TRUE_DAMPING * h / 2);
    *x += (*v + speed) / 2 * h;
    *v = speed;
}

static double coloured(struct lyap_random *random, double last, double colour)
{
    return colour * last + sqrt(1 - colour * colour) * lyap_random_normal(random);
}

/* The delay is in whole substeps, and only without jitter. */
static struct lyap_dataset record(const struct lyap_plant *plant, const struct pendulum *truth,
                                  uint64_t seed)
{
    struct lyap_dataset log = {"log", plant, .width = 3, .period = PERIOD};
    struct lyap_random random = lyap_random_seed(seed, 0);
    struct lyap_error error;
    double t = 0, x = 0.1, v = -0.3, noise = lyap_random_normal(&random), push = 0, level = 0,
           last = x;
    long lag = lround(truth->delay / PERIOD * SUBSTEPS);
    for (size_t k = 0; k < truth->rows; k++) {
        double *row = lyap_dataset_add_row(&log, t, &error);
        double y = x + SENSOR_NOISE * (noise = coloured(&random, noise, truth->colour));
        double span = PERIOD * (1 + truth->jitter * lyap_random_uniform(&random, -1, 1));
        level = k % 15 ? level : lyap_random_uniform(&random, -1, 1);
        row[1] = level - (truth->gravity > 0 ? 8 * y + 1.2 * (y - last) / PERIOD : 0);
        row[2] = lyap_random_uniform(&random, 0, 1) < truth->loss ? NAN : y;
        push = coloured(&random, push, truth->push_colour);
        for (long s = 0; s < SUBSTEPS; s++) {
            long sent = (long)k * SUBSTEPS + s - lag;
            double u = sent < 0 ? 0.5 : log.value[sent / SUBSTEPS * 3 + 1];
            move(truth, &x, &v, u + truth->push * push, span / SUBSTEPS);
        }
        last = y, t += span;
    }
    LYAP_APPEND(log.experiment, log.count,
                (struct lyap_experiment){log.value, log.rows, 3, 0, PERIOD});
    return log;
}

static struct lyap_fit fit_to(struct lyap_fit_request request, const struct pendulum *truth,
                              uint64_t seed)
{
    struct lyap_dataset log = record(request.plant, truth, seed);
    struct lyap_fit fit;
    struct lyap_error error;
    request.count = 1, request.dataset = &log;
    ck_assert_msg(!lyap_fit(&request, &fit, &error), "%s", error.text);
    lyap_dataset_clear(&log);
    return fit;
}

static double true_value(const struct pendulum *truth, size_t k)
{
    return (double[]){truth->gravity, TRUE_DAMPING, TRUE_GAIN, truth->friction}[k];
}

static bool holds(const struct lyap_fit *fit, const struct pendulum *truth, size_t count)
{
    bool inside = true;
    for (size_t k = 0; k < count; k++)
        inside &=
            fabs(fit->parameter[k].value - true_value(truth, k)) <= fit->parameter[k].tolerance;
    return inside;
}

/* The suite runs the first; LYAP_ALL_FITS=1 runs all, and prints their figures. */
static const struct pendulum campaigns[] = {
    {4, .push = 0.1, .colour = 0.7, .rows = 300},
    {-4, .rows = 600},
    {-4, .colour = 0.9, .rows = 600},
    {4, .push = 0.1, .rows = 600},
    {4, .push = 0.05, .push_colour = 0.9, .rows = 600},
    {-4, .push = 0.05, .jitter = 0.4, .loss = 0.2, .rows = 600},
    {-4, .friction = 0.5, .rows = 600},
    {-4, .delay = 0.065, .push = 0.05, .rows = 600}};

START_TEST(intervals_hold_the_truth_and_are_not_too_wide)
{
    const struct pendulum *truth = &campaigns[_i];
    struct lyap_plant *plant = guessed(truth);
    size_t held = 0, count = plant->parameters;
    double squares[4] = {0}, widths[4] = {0}, worst = 0;
    for (uint64_t seed = 1; seed <= FITS; seed++) {
        struct lyap_fit fit = fit_to((struct lyap_fit_request){.plant = plant}, truth, seed);
        held += holds(&fit, truth, count);
        for (size_t k = 0; k < count; k++) {
            squares[k] += lyap_square(fit.parameter[k].value - true_value(truth, k)) / FITS;
            widths[k] += fit.parameter[k].tolerance / FITS;
        }
    }
    /* Joint 99.5 % intervals of three or four normal estimates are this many sigmas wide. */
    for (size_t k = 0; k < count; k++)
        worst = fmax(worst, widths[k] / ((count == 3 ? 3.14 : 3.23) * sqrt(squares[k])));
    if (getenv("LYAP_ALL_FITS"))
        fprintf(stderr, "campaign %d: %zu of %d hold the truth; %.2f times the width needed\n", _i,
                held, FITS, worst);
    ck_assert_uint_ge(held, 95);
    ck_assert_double_le(worst, 2);
    lyap_plant_free(plant);
}
END_TEST

static const struct pendulum awkward[] = {
    {-4, .friction = 1, .rows = 1000},
    {4, .push = 0.05, .jitter = 0.4, .loss = 0.3, .rows = 1000},
    {-4, .delay = 0.007, .rows = 1000},
    {-4, .delay = 1.25, .push = 0.02, .rows = 1000}};

START_TEST(awkward_logs_give_the_truth)
{
    const struct pendulum *truth = &awkward[_i];
    struct lyap_plant *plant = guessed(truth);
    struct lyap_fit fit = fit_to((struct lyap_fit_request){.plant = plant}, truth, 7);
    ck_assert(holds(&fit, truth, plant->parameters) && !fit.is_unfinished);
    ck_assert_double_le(fit.parameter[GAIN].tolerance, 0.1 * TRUE_GAIN);
    ck_assert_double_le(fabs(fit.delay.value - truth->delay), fit.delay.tolerance);
    ck_assert_double_le(fit.delay.tolerance, PERIOD);
    ck_assert_double_ge(fit.allowances.sensor_noise[0], SENSOR_NOISE);
    ck_assert_double_le(fit.allowances.sensor_noise[0], 1.3 * SENSOR_NOISE);
    for (size_t k = 0; k < plant->parameters; k++)
        ck_assert(!fit.parameter[k].confounded);
    lyap_plant_free(plant);
}
END_TEST

/* Under its wrong guesses, this motor's speed is best predicted by its last reading alone. */
START_TEST(a_sensors_noise_is_not_taken_for_the_machines)
{
    struct lyap_plant *plant = parse(lyap_format(
        "parameters:\n  R: {value: 1.5, tolerance: 60%%}\n  L: {value: 0.005, tolerance: 70%%}\n"
        "  K: {value: 0.07, tolerance: 50%%}\n  J: {value: 1e-4, tolerance: 70%%}\n"
        "  b: {value: 1e-4, tolerance: 2e-4}\ninputs: {V: {min: -12, max: 12}}\nstates:\n"
        "  w: {scale: 100, rate: (K*i - b*w)/J}\n  i: {scale: 3, rate: (V - R*i - K*w)/L}\n"));
    struct lyap_dataset log = {"log", plant, .width = 4, .period = 0.002};
    struct lyap_random random = lyap_random_seed(_i, 0);
    struct lyap_error error;
    double w = 0, i = 0, volts = 0, h = log.period / 100;
    for (size_t k = 0; k < 600; k++) {
        double *row = lyap_dataset_add_row(&log, (double)k * log.period, &error);
        row[1] = volts = k % 60 ? volts : lyap_random_uniform(&random, -10, 10);
        row[2] = w + 0.3 * lyap_random_normal(&random);
        row[3] = i + 0.02 * lyap_random_normal(&random);
        for (int s = 0; s < 100; s++) {
            i += h * (volts - 2.2 * i - 0.05 * w) / 0.008;
            w += h * (0.05 * i - 2e-4 * w) / 1.5e-4;
        }
    }
    LYAP_APPEND(log.experiment, log.count,
                (struct lyap_experiment){log.value, log.rows, 4, 0, log.period});
    struct lyap_fit fit;
    struct lyap_fit_request request = {.plant = plant, .count = 1, .dataset = &log};
    ck_assert_msg(!lyap_fit(&request, &fit, &error), "%s", error.text);
    ck_assert_double_eq_tol(fit.allowances.sensor_noise[0], 0.32, 0.04);
    ck_assert(isnan(fit.allowances.rate[0]));
    lyap_dataset_clear(&log);
    lyap_plant_free(plant);
}
END_TEST

START_TEST(what_a_log_cannot_tell_apart_is_named)
{
    struct lyap_plant *plant = parse(lyap_format(
        "parameters:\n  g: {value: -5, tolerance: 50%%}\n  motor: {value: 2, tolerance: 50%%}\n"
        "  gear: {value: 2, tolerance: 50%%}\n  stop: {value: 7, tolerance: 1}\n"
        "inputs: {u: {min: -10, max: 10}}\noutputs: [x]\n"
        "states: {x: {rate: v}, v: {rate: 'g*sin(x) - 0.8*v + motor*gear*u - stop*max(x - 3, "
        "0)'}}\n"));
    struct lyap_fit fit = fit_to((struct lyap_fit_request){.plant = plant}, &campaigns[1], 1);
    const struct lyap_fit_interval *p = fit.parameter;
    ck_assert(!p[0].confounded && p[1].confounded && p[1].confounded == p[2].confounded);
    ck_assert(p[3].confounded && p[3].confounded != p[1].confounded);
    ck_assert_double_eq_tol(p[1].value * p[2].value, TRUE_GAIN, 0.05);
    ck_assert_double_eq_tol(p[3].value, 7, 1e-6);
    ck_assert_double_eq_tol(p[3].tolerance, 1, 1e-6);
    lyap_plant_free(plant);
}
END_TEST

static double free_error(const struct lyap_plant *plant, const struct lyap_fit *fit,
                         const struct pendulum *truth, uint64_t seed)
{
    struct lyap_dataset log = record(plant, truth, seed);
    struct lyap_log_score score;
    struct lyap_error error;
    ck_assert(!lyap_score_log(&score, &log, fit, NULL, &error));
    double rms = score.output->free_error;
    free(score.output);
    lyap_dataset_clear(&log);
    return rms;
}

START_TEST(a_free_run_is_scored_and_may_be_sought)
{
    const struct pendulum *truth = &campaigns[1], rubbing = {-4, .friction = 0.7, .rows = 600};
    struct lyap_plant *plant = guessed(truth);
    struct lyap_fit fit = fit_to((struct lyap_fit_request){.plant = plant}, truth, 1), guess;
    lyap_fit_as_declared(plant, 0, &guess);
    ck_assert_double_eq_tol(free_error(plant, &fit, truth, 2), SENSOR_NOISE, 0.15 * SENSOR_NOISE);
    ck_assert_double_ge(free_error(plant, &guess, truth, 2), 10 * SENSOR_NOISE);
    /* The model lacks the friction, so the best predictor is not the best simulator. */
    fit = fit_to((struct lyap_fit_request){.plant = plant}, &rubbing, 1);
    struct lyap_fit best =
        fit_to((struct lyap_fit_request){.plant = plant, .for_simulation = true}, &rubbing, 1);
    ck_assert_double_le(free_error(plant, &best, &rubbing, 1),
                        0.99 * free_error(plant, &fit, &rubbing, 1));
    lyap_plant_free(plant);
}
END_TEST

#define INPUT "inputs: {u: {min: -1, max: 1}}\n"
#define UNSURE "parameters: {k: {value: 2, tolerance: 50%}}\n"
static const char *const shapes[] = {
    UNSURE INPUT "states: {x: {rate: u - k*x, noise: 0.1}}\ncontext: {T: {range: [0, 1]}}\n",
    UNSURE INPUT "A: [[0, 1], [-k, -1]]\nB: b.csv\n",
    UNSURE INPUT "A: [[0, 1], [-k, -1]]\nB: [0, 1]\nC: [[1, 0], [1, 1]]\n",
    UNSURE INPUT "states: {x: {size: 2, rate: u - k*(i + 1)*x}}\noutputs: ['x[1]']\n",
    ("parameters: {k: {value: [2, 3], tolerance: 1}}\ninputs: {u: {size: 2, min: -1, max: 1}}\n"
     "states: {x: {size: 2, unit: 'a: \"b\"', rate: 'u - k[i]*x'}}\noutputs: {all: sum(x), x: }\n"),
    "base: base.yaml\nparameters: {k: {tolerance: 1}}\n"};

START_TEST(the_written_file_loads_from_another_folder)
{
    struct lyap_error error;
    scratch_file("b.csv", "0\n1\n");
    scratch_file("base.yaml",
                 "parameters: {k: 2}\n" INPUT "states: {x: {rate: u - k*x}}\noutputs: {y: 2*x}\n");
    struct lyap_plant *plant = parse(lyap_format("%s", shapes[_i]));
    struct lyap_fit fit = {
        .parameter = {{2.5, .tolerance = 0.25}, {3.5, .tolerance = 0.5}},
        .allowances = {{0.01, 0.02, 0.03}, {0.04, 0.05}, {0.06, 0.07}, {NAN, NAN}}};
    const char *path = scratch_file("../fitted.yaml", NULL);
    char *text = lyap_fitted_plant_text(plant, &fit, path, &error);
    struct lyap_plant *fitted = lyap_plant_parse(path, text, strlen(text), &error);
    ck_assert_msg(fitted, "%s\n%s", text, error.text);
    ck_assert(lyap_plant_same_variables(plant, fitted) && fitted->outputs == plant->outputs);
    ck_assert_str_eq(fitted->variable->unit, plant->variable->unit);
    for (size_t k = 0; k < plant->parameters; k++)
        ck_assert(lyap_fit_parameter(fitted, k)->initial == fit.parameter[k].value &&
                  lyap_fit_parameter(fitted, k)->tolerance == fit.parameter[k].tolerance);
    for (size_t o = 0; o < plant->outputs; o++)
        ck_assert(!strcmp(fitted->output[o].name, plant->output[o].name) &&
                  fitted->output[o].noise == fit.allowances.sensor_noise[o]);
    for (size_t j = 0; j < plant->inputs; j++)
        ck_assert(LYAP_INPUTS(fitted, fitted->variable)[j].disturbance == fit.allowances.load[j]);
    free(text);
    lyap_plant_free(fitted);
    lyap_plant_free(plant);
}
END_TEST

SUITE(fitting)
{
    tcase_add_loop_test(tests, intervals_hold_the_truth_and_are_not_too_wide, 0,
                        getenv("LYAP_ALL_FITS") ? (int)LYAP_COUNT(campaigns) : 1);
    tcase_add_loop_test(tests, awkward_logs_give_the_truth, 0, LYAP_COUNT(awkward));
    tcase_add_loop_test(tests, a_sensors_noise_is_not_taken_for_the_machines, 0, 3);
    tcase_add_test(tests, what_a_log_cannot_tell_apart_is_named);
    tcase_add_test(tests, a_free_run_is_scored_and_may_be_sought);
    tcase_add_loop_test(tests, the_written_file_loads_from_another_folder, 0, LYAP_COUNT(shapes));
}
