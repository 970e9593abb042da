/* Setpoints on outputs that are expressions of the states. */
#include "loop/rig.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORCE "inputs: {u: {min: -10, max: 10}}\n"
#define LAGS FORCE "states: {x1: {rate: u - x1}, x2: {rate: 0.5*u - 3*x2 + 0.2*sin(x1)}}\n"
#define SUM LAGS "outputs: {y: {value: x1 + x2, setpoint: 1.5, noise: 0.002}}\n"

static const char *const loops[][2] = {
    {SUM, "start: {x1: 0, y: 0}, load: {u: 0.3}"},
    {LAGS "outputs: {x2: {}, y: {value: x1*x1/4 + tanh(x1) - 2*x2, setpoint: 1.5, noise: 0.002}}",
     "events: [{at: 5, setpoint: {y: 1.8}}]"},
    {FORCE
     "A: [[-1, 0], [0, -3]]\nB: [1, 1]\nC: [[1, 1]]\noutputs: {y: {setpoint: 1, noise: 0.002}}",
     "start: {y: 0}"},
    {"inputs: {a: {min: -9, max: 9}, u: {min: -9, max: 9}}\n"
     "states: {p: {rate: a - p}, q: {rate: u - 2*q}}\n"
     "outputs: {y: {value: p + q, setpoint: 1, noise: 0.002}, z: {value: p - q, setpoint: 0.5}}",
     "start: {y: 0, z: 0}"},
    {FORCE "states: {x: {rate: v}, v: {rate: u}}\noutputs: {x: {setpoint: 1, noise: 0.002}}",
     "start: {x: 0.5}"},
};

START_TEST(each_meets_the_targets_with_a_fifth_of_gain_error)
{
    struct rig rig = rig_open_plant(loops[_i / 2][0], "");
    rig_run(&rig, "{duration: 20, %s, gain: {u: %g}, sensors: {noise: declared}}", loops[_i / 2][1],
            _i % 2 ? 0.8 : 1.2);
    rig_expect_targets(&rig, 1, 0.002);
    rig_close(&rig);
}
END_TEST

/* The machine here is the test's own, in the file's coordinates, and its second lag is off. */
START_TEST(the_sum_itself_keeps_its_tube)
{
    struct rig rig = rig_open_plant(SUM, "setpoint.y=2 certificate.bound.y=0.05");
    struct lyap_state *state = lyap_state_new(rig.setup.controller);
    struct lyap_record record;
    double x1 = 0, x2 = 0, y = 0;
    size_t certified = 0;
    for (int k = 0; k < 3000; k++) {
        y = x1 + x2;
        lyap_step(rig.setup.controller, NULL, state, &(struct lyap_input){.y = &y}, &record);
        ck_assert(!record.certified || fabs(y - 2) <= record.tube[0]);
        certified += record.certified;
        x2 += 0.005 * (0.5 * record.u[0] - 2.6 * x2 + 0.2 * sin(x1));
        x1 += 0.005 * (record.u[0] - x1);
    }
    ck_assert(certified > 2900 && record.tube[0] < 1.25 * 0.05 && fabs(y - 2) < 0.002);
    free(state);
    rig_close(&rig);
}
END_TEST

START_TEST(the_new_coordinates_move_as_the_old_do)
{
    struct rig rig = rig_open_plant(LAGS "outputs: {x2: {}, y: {value: 2*x2 + x1/(2 + cos(x1)) + "
                                         "sqrt(1 + x1^2)*exp(x1/9), setpoint: 2}}",
                                    "");
    const struct lyap_plant *plant = rig.setup.plant;
    double *work = lyap_doubles(lyap_plant_work_size(plant)), rates[2], y[2], h[3], step = 1e-6;
    for (int k = 0; k < 3; k++) {
        double x1 = 0.7 + (k - 1) * step * (4 - 0.7),
               x2 = 0.3 + (k - 1) * step * (2 - 0.9 + 0.2 * sin(0.7));
        h[k] = 2 * x2 + x1 / (2 + cos(x1)) + sqrt(1 + x1 * x1) * exp(x1 / 9);
    }
    lyap_plant_rates(plant, work, (double[]){0.7, h[1], 4}, rates);
    lyap_plant_measure(plant, work, (double[]){0.7, h[1], 4}, y);
    ck_assert_double_eq_tol(rates[1], (h[2] - h[0]) / (2 * step), 1e-7);
    ck_assert(fabs(y[0] - 0.3) < 1e-12 && y[1] == h[1]);
    free(work);
    rig_close(&rig);
}
END_TEST

START_TEST(formulas_and_constraints_keep_the_replaced_state)
{
    struct rig rig = rig_open_plant(LAGS "outputs: {x1: {}, y: {value: x1 + x2, setpoint: 1.5}}\n"
                                         "constraints: {low: x2 <= 0.6}",
                                    "policy.kind=external certificate.decay=never");
    rig_run(&rig, "{duration: 3, start: {x1: 0.2, y: 0.5}, proposal: {u: 10*x2 + y_setpoint}}");
    ck_assert_double_eq_tol(rig.tick[0].record.proposal[0], 4.5, 1e-9);
    double most = 0;
    for (size_t k = 0; k < rig.ticks; k++)
        most = fmax(most, rig.tick[k].x[1] - rig.tick[k].x[0]);
    ck_assert_msg(most > 0.5 && most <= 0.6, "%g", most);
    struct lyap_error error;
    ck_assert(
        !lyap_scenario_parse("s", "start: {x2: 1}", rig.setup.config, rig.setup.plant, &error));
    ck_assert_msg(strstr(error.text, "stands in for x2"), "%s", error.text);
    rig_close(&rig);
}
END_TEST

static const char *const refused[][2] = {
    {LAGS "outputs: {y: {value: x1*x2, setpoint: 1}}", "be linear in some state"},
    {FORCE "states: {x1: {rate: u - x1, limits: [-4, 4]}, x2: {rate: u - 3*x2, range: [-2, 2]}}\n"
           "outputs: {y: {value: x1 + x2, setpoint: 1}}",
     "no setpoint, range or limits"},
    {LAGS "outputs: {y: {value: x1 + u, setpoint: 1}}", "hold no input"},
    {LAGS "outputs: {y: {value: x1 + abs(x2), setpoint: 1}}", "the rate of 'abs(x2)'"},
    {LAGS "outputs: {x1: {value: x1 + x2, setpoint: 1}}", "a name of its own"},
    {LAGS "outputs: {y: {value: x1 + x2, range: [0, 1]}}", "with a setpoint"},
    {LAGS "outputs: {y: {value: x1 + x2, setpoint: 2, range: [0, 1]}}", "outside [0, 1]"},
    {LAGS "outputs: {x1: {setpoint: 1}, y: {value: x1 + x2, setpoint: 1}}",
     "more setpoints than inputs"},
};

START_TEST(a_refusal_gives_its_cause)
{
    struct lyap_error error = rig_refusal(refused[_i][0]);
    ck_assert_msg(strstr(error.text, refused[_i][1]) && strstr(error.text, "plant.yaml:3:"), "%s",
                  error.text);
}
END_TEST

SUITE(output_setpoints)
{
    tcase_add_loop_test(tests, each_meets_the_targets_with_a_fifth_of_gain_error, 0,
                        2 * LYAP_COUNT(loops));
    tcase_add_test(tests, the_sum_itself_keeps_its_tube);
    tcase_add_test(tests, the_new_coordinates_move_as_the_old_do);
    tcase_add_test(tests, formulas_and_constraints_keep_the_replaced_state);
    tcase_add_loop_test(tests, a_refusal_gives_its_cause, 0, LYAP_COUNT(refused));
}
