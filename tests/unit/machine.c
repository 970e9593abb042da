#include "suites.h"

#include "base/memory.h"
#include "sim/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TICK 0.005

static const char lag[] = "parameters: {a: 1}\n"
                          "inputs: {u: {min: -2, max: 2}}\n"
                          "states:\n"
                          "  x: {rate: u - a*x}\n"
                          "  v: {rate: -v}\n"
                          "context:\n"
                          "  heat: {range: [0, 100], initial: 0, rate: u^2}\n";

static struct lyap_error error;
static struct lyap_config *config;
static struct lyap_plant *plant;
static struct lyap_scenario *scenario;
static struct lyap_machine *machine;

static const char uncertain[] =
    "parameters: {a: {value: 2, tolerance: 10%}}\n"
    "inputs: {u: {min: -2, max: 2, tolerance: 5%}, heat: {min: 10, max: 20, safe: 10}}\n"
    "states: {x: {rate: u - a*x}, v: {rate: heat - v}}\n"
    "outputs: {x: {bias: 0.3}}\n";

static const char *model = lag;

static void read_scenario(const char *text)
{
    config = lyap_config_parse("c.yaml", "plant: p", strlen("plant: p"), NULL, 0, &error);
    plant = lyap_plant_load(scratch_file("lag.yaml", model), &error);
    ck_assert_msg(plant, "%s", error.text);
    scenario = lyap_scenario_parse("s.yaml", text, config, plant, &error);
}

static void start_episode(uint64_t episode)
{
    lyap_machine_free(machine);
    machine = lyap_machine_new(scenario, episode, NULL);
}

static void start(const char *text)
{
    read_scenario(text);
    ck_assert_msg(scenario, "%s", error.text);
    start_episode(0);
}

static void finish(void)
{
    lyap_machine_free(machine);
    lyap_scenario_free(scenario);
    lyap_plant_free(plant);
    lyap_config_free(config);
    machine = NULL;
    model = lag;
}

static void hold(double command, int ticks)
{
    while (ticks--)
        lyap_machine_step(machine, &command);
}

static struct lyap_input sensed(void)
{
    struct lyap_input input;
    lyap_machine_sense(machine, &input);
    return input;
}

/* x after 1 s under a command of 1, with e standing for 1 - exp(-1) and h for 1 - exp(-1/2). */
static const struct {
    const char *text;
    double e, h, constant;
} responses[] = {
    {"{}", 1, 0, 0},
    {"parameters: {a: 40000}", 0, 0, 1 / 40000.0},
    {"gain: {u: -0.5}", -0.5, 0, 0},
    {"{gain: {u: 2}, events: [{gain: {u: 3}}]}", 6, 0, 0},
    {"load: {u: 2*a}", 3, 0, 0},
    {"disturbance: {x: -3}", -2, 0, 0},
    {"actuators: {saturation: {u: 0.25}}", 0.25, 0, 0},
    {"actuators: {deadband: {u: 1.5}}", 0, 0, 0},
    {"events: [{until: 0.5, drive_off: true}]", 0, 1, 0},
    {"events: [{at: 0.5, load: {u: 1}}]", 1, 1, 0},
    {"events: [{at: 0.5, kick: {x: 1}}]", 1, -1, 1},
    {"events: [{at: 0.5, parameters: {a: 0}}]", 0, 1, 0.5},
};

START_TEST(motion_matches_the_exact_solution)
{
    start(responses[_i].text);
    hold(1, 200);
    ck_assert_double_eq_tol(machine->point[0],
                            responses[_i].e * (1 - exp(-1)) + responses[_i].h * (1 - exp(-0.5)) +
                                responses[_i].constant,
                            1e-9);
}
END_TEST

START_TEST(a_command_acts_from_its_arrival)
{
    start("{}");
    lyap_machine_run(machine, 0.25);
    hold(5, 1);
    ck_assert_double_eq_tol(machine->point[0], 2 * (1 - exp(-0.75 * TICK)), 1e-12);
    ck_assert_double_eq_tol(machine->point[2], 4 * 0.75 * TICK, 1e-12);
    ck_assert_double_eq(sensed().applied[0], 2);
}
END_TEST

START_TEST(context_moves_in_steps_when_asked)
{
    start("integration: {context_period: 0.1}");
    hold(1, 19);
    ck_assert_double_eq(machine->point[2], 0);
    hold(1, 1);
    ck_assert_double_eq_tol(machine->point[2], 0.1, 1e-12);
}
END_TEST

START_TEST(readings_are_as_old_as_the_delay)
{
    start(_i ? "{start: {x: 1}, sensors: {delay: 0.012}}"
             : "{start: {x: 1}, sensors: {delay: 0.01}}");
    for (int tick = 0; tick < 10; tick++, hold(0, 1))
        ck_assert_double_eq_tol(sensed().y[0], machine->point[0] * exp(_i ? 0.012 : 0.01), 1e-11);
}
END_TEST

/* The reading at tick 100 of a state that stays at 0.37. */
static const struct {
    const char *text;
    double reading;
} readings[] = {
    {"sensors: {deadband: {x: 0.4}}", 0},
    {"sensors: {resolution: {x: 0.25}}", 0.25},
    {"sensors: {wrap: {x: 0.5}}", -0.13},
    {"sensors: {drift: {x: 2}}", 1.37},
    {"sensors: {period: {x: 0.05}}", 0.37},
    {"sensors: {period: {x: 0.015}}", NAN},
    {"bias: {x: 2*t}", 1.37},
    {"sensors: {bias: {x: -0.07}}", 0.3},
    {"dead: x", NAN},
    {"events: [{at: 0.2, stuck: [x, v]}, {at: 0.3, kick: {x: 5}}]", 0.37},
};

START_TEST(sensors_distort_as_declared)
{
    char text[256];
    snprintf(text, sizeof text, "start: {x: 0.37}\n%s", readings[_i].text);
    start(text);
    hold(0.37, 100);
    if (isnan(readings[_i].reading))
        ck_assert_double_nan(sensed().y[0]);
    else
        ck_assert_double_eq_tol(sensed().y[0], readings[_i].reading, 1e-9);
}
END_TEST

START_TEST(noise_and_loss_have_their_declared_size)
{
    const int ticks = 20000;
    double sensor = 0, actuator = 0, lost = 0;
    start("{sensors: {noise: {v: 0.5}}, actuators: {noise: {u: 2}}, link: {loss: 0.1}}");
    for (int tick = 0; tick < ticks; tick++, hold(0, 1)) {
        const double *y = sensed().y;
        lost += !y;
        sensor += y ? y[1] * y[1] : 0;
        actuator += machine->noise[0] * machine->noise[0];
    }
    ck_assert_double_eq_tol(lost / ticks, 0.1, 0.01);
    ck_assert_double_eq_tol(sqrt(sensor / (ticks - lost)), 0.5, 0.015);
    ck_assert_double_eq_tol(sqrt(actuator / ticks), 2, 0.05);
    ck_assert_double_eq(machine->point[2], 0);
}
END_TEST

START_TEST(coloured_noise_keeps_its_sigma)
{
    const int ticks = 40000;
    double square = 0, product = 0, before = 0;
    start("sensors: {noise: {v: 0.5}, correlation: {v: 0.02}}");
    for (int tick = 0; tick < ticks; tick++, hold(0, 1)) {
        double y = sensed().y[1];
        square += y * y;
        product += y * before;
        before = y;
    }
    ck_assert_double_eq_tol(sqrt(square / ticks), 0.5, 0.015);
    ck_assert_double_eq_tol(product / square, exp(-TICK / 0.02), 0.015);
}
END_TEST

START_TEST(machines_are_drawn_within_their_tolerances)
{
    const int episodes = 300;
    double mean[4] = {0}, size[4] = {0};
    model = uncertain;
    start(_i ? "{tolerances: extreme, start: {x: 0, v: 0}}"
             : "{tolerances: uniform, start: {x: 0, v: 0}}");
    for (int episode = 0; episode < episodes; episode++) {
        start_episode((uint64_t)episode);
        const double *rates = lyap_machine_rates(machine, (double[]){1, 15});
        const double share[] = {(machine->point[2] - 2) / 0.2, (rates[0] - 1) / 0.05,
                                (rates[1] - 15) / (0.2 * 5), sensed().y[0] / 0.3};
        for (size_t k = 0; k < LYAP_COUNT(share); k++) {
            ck_assert_double_le(fabs(share[k]), 1 + 1e-9);
            mean[k] += share[k] / episodes;
            size[k] += fabs(share[k]) / episodes;
        }
    }
    for (size_t k = 0; k < LYAP_COUNT(mean); k++) {
        ck_assert_double_eq_tol(mean[k], 0, 0.2);
        ck_assert_double_eq_tol(size[k], _i ? 1 : 0.5, 0.06);
    }
}
END_TEST

START_TEST(given_values_replace_drawn_ones)
{
    model = uncertain;
    start("{tolerances: uniform, start: {x: 0, a: 3}, sensors: {bias: declared}}");
    ck_assert_double_eq(machine->point[2], 3);
    ck_assert_double_eq(sensed().y[0], 0.3);
}
END_TEST

START_TEST(a_parameter_with_a_tolerance_can_be_changed)
{
    model = uncertain;
    start("{parameters: {a: 4}, start: {x: 1}, events: [{at: 0.5, parameters: {a: 1}}]}");
    for (int tick = 0; tick < 200; tick++)
        lyap_machine_step(machine, NULL);
    ck_assert_double_eq_tol(machine->point[0], exp(-2.5), 1e-8);
}
END_TEST

static void read_truth(const char *truth)
{
    char *text = lyap_format("{plant: '%s', start: {v: 3}}", scratch_file("truth.yaml", truth));
    read_scenario(text);
    free(text);
}

START_TEST(the_true_plant_may_have_more_states)
{
    read_truth(
        "inputs: {u: {min: -2, max: 2}}\n"
        "states: {force: {rate: u - force}, v: {rate: -v}, x: {setpoint: 0, rate: force - x}}\n"
        "context: {heat: {range: [0, 100], initial: 0, rate: u^2}}\n"
        "outputs: [x, v, heat]\n");
    ck_assert_msg(scenario, "%s", error.text);
    start_episode(0);
    ck_assert_double_eq(machine->start[1], 3);
    hold(1, 200);
    const double exact[] = {1 - 2 * exp(-1), 3 * exp(-1), 1}, rates[] = {exp(-1), -3 * exp(-1), 1};
    for (size_t i = 0; i < LYAP_COUNT(exact); i++) {
        ck_assert_double_eq_tol(sensed().y[i], exact[i], 1e-9);
        ck_assert_double_eq_tol(lyap_machine_point(machine)[i], exact[i], 1e-9);
        ck_assert_double_eq_tol(lyap_machine_measured(machine).point[i], exact[i], 1e-9);
        ck_assert_double_eq_tol(lyap_machine_rates(machine, (double[]){1})[i], rates[i], 1e-9);
    }
    ck_assert_double_eq(sensed().applied[0], 1);
}
END_TEST

START_TEST(the_true_plant_must_have_what_the_model_has)
{
    read_truth(_i ? "{inputs: {u: {min: -2, max: 2}}, states: {x: {rate: u}}}"
                  : "{base: lag.yaml, states: {w: {rate: -w}}, outputs: [x, w, heat]}");
    ck_assert_ptr_null(scenario);
    ck_assert_msg(strstr(error.text, _i ? "lacks 'v'" : "inputs, outputs and setpoints"), "%s",
                  error.text);
}
END_TEST

START_TEST(gaps_and_setpoints_keep_their_times)
{
    start("events: [{at: 0.1, until: 0.2, gap: true}, {at: 0.3, until: 0.4, setpoint: {x: t}}]");
    for (uint64_t tick = 0; tick < 100; tick++, hold(0, 1)) {
        struct lyap_input input = sensed();
        ck_assert(!input.y == (tick >= 20 && tick < 40));
        ck_assert(!input.y || (input.seq == tick && input.has_setpoint == (tick >= 60)));
        ck_assert_double_eq(input.setpoint[0], tick >= 60 && tick < 80 ? (double)tick * TICK : 0);
    }
}
END_TEST

static const char pair[] = "parameters: {a: {value: 2, tolerance: 10%}}\n"
                           "inputs: {u: {size: 2, min: -9, max: 9}}\n"
                           "states: {q: {size: 2, setpoint: true, rate: 'u[i] - a*q[i]'}}\n";

/* The first setpoint at t = 0.5. A rate of NaN is left out of the frame. */
static const struct {
    const char *text;
    double value, rate, acceleration;
} motions[] = {
    {"setpoint: {q: 3}", 3, 0, 0},
    {"setpoint: {'q[1]': t}", 0, 0, 0},
    {"setpoint: {'q[1]': 7*t, 'q[0]': a*t^3}", 0.25, 1.5, 6},
    {"setpoint: {q: 'min(4*t, 1) + sign(t)'}", 2, 0, 0},
    {"setpoint: {q: exp(2*t - 1)*cos(pi*t)}", 0, -M_PI, -4 * M_PI},
    {"{setpoint: {q: t^2}, events: [{at: 0.1, setpoint: {q: t*q_setpoint}}]}", 0.125, 0.75, 3},
    {"{setpoint: {q: t}, events: [{until: 0.1, setpoint: {q: 5*t}}]}", 0.5, 1, 0},
    {"{setpoint: {q: t}, setpoint_rates: false}", 0.5, NAN, NAN},
    {"setpoint: {q: 'sqrt(max(t - 0.499999999999999, 0))'}", 0, NAN, NAN},
    {"setpoint: {'q[0]': 't + q[1]', 'q[1]': '-q[1]'}", 0.5, NAN, NAN},
};

START_TEST(frames_give_the_setpoints_derivatives)
{
    model = pair;
    start(motions[_i].text);
    for (int tick = 0; tick < 100; tick++)
        lyap_machine_step(machine, NULL);
    struct lyap_input input = sensed();
    bool is_known = !isnan(motions[_i].rate);
    ck_assert_double_eq_tol(input.setpoint[0], motions[_i].value, 1e-7);
    ck_assert(input.has_setpoint_rate == is_known && input.has_setpoint_acceleration == is_known);
    ck_assert(!is_known || fabs(input.setpoint_rate[0] - motions[_i].rate) < 1e-9);
    ck_assert(!is_known || fabs(input.setpoint_acceleration[0] - motions[_i].acceleration) < 1e-9);
}
END_TEST

START_TEST(starts_follow_the_episode)
{
    start("start: {x: {spread: [1, 4], count: 3, sign: alternate}, heat: {each: [7, 8]},\n"
          "        v: {uniform: [1, 2], sign: random}}");
    const double spread[] = {1.5, -2.5, 3.5};
    double first = machine->start[1];
    int negative = 0;
    ck_assert_uint_eq(scenario->episodes, 3);
    for (uint64_t episode = 60; episode--;) {
        start_episode(episode);
        ck_assert_double_eq(machine->start[0], spread[episode % 3]);
        ck_assert_double_eq(machine->start[2], (double)(7 + episode % 2));
        ck_assert_double_eq_tol(fabs(machine->start[1]), 1.5, 0.5);
        ck_assert((machine->start[1] == first) == !episode);
        negative += machine->start[1] < 0;
    }
    ck_assert(negative > 15 && negative < 45);
}
END_TEST

static const struct {
    const char *text, *message;
} mistakes[] = {
    {"duraton: 3", "s.yaml:1:1: unknown key 'duraton'; did you mean 'duration'?"},
    {"start:\n  heta: 3", "s.yaml:2:3: the plant has no state or context value 'heta'; did you"},
    {"start: {x: [1, 2]}", "s.yaml:1:12: x: a bare list is ambiguous"},
    {"start: {x: {spread: [1, 2]}}", "'spread' and 'count' go together"},
    {"start: {x: {uniform: [2, 1]}}", "the lower end must come first"},
    {"sensors: {noise: {x: -1}}", "s.yaml:1:22: x: -1 is outside [0, inf)"},
    {"sensors: {noise: 0.1}", "s.yaml:1:18: noise: expected 'key: value' pairs"},
    {"events: [{at: 2, until: 1}]", "s.yaml:1:25: until: must be at least a tick after"},
    {"sensors:\n  noise:", "noise: has no value"},
    {"events: {at: 2}", "expected a list"},
    {"load: {x: 1}", "s.yaml:1:8: the plant has no input 'x'"},
    {"load:\n  u: 2*heet", "s.yaml:2:8:"},
    {"proposal: wrost", "did you mean 'worst'?"},
    {"{proposal: max, integrals: {area: x}}", "needs a law"},
    {"tolerances: extrem", "did you mean 'extreme'?"},
    {"parameters: {b: 1}", "s.yaml:1:14:"},
    {"score: {state: heat}", "must name a single state"},
    {"", "s.yaml:1:1: the file is empty"},
};

START_TEST(mistakes_name_place_and_cause)
{
    read_scenario(mistakes[_i].text);
    ck_assert_ptr_null(scenario);
    ck_assert_msg(strstr(error.text, mistakes[_i].message), "%s", error.text);
}
END_TEST

SUITE(machine)
{
    tcase_add_checked_fixture(tests, NULL, finish);
    tcase_add_loop_test(tests, motion_matches_the_exact_solution, 0, LYAP_COUNT(responses));
    tcase_add_test(tests, a_command_acts_from_its_arrival);
    tcase_add_test(tests, context_moves_in_steps_when_asked);
    tcase_add_loop_test(tests, readings_are_as_old_as_the_delay, 0, 2);
    tcase_add_loop_test(tests, sensors_distort_as_declared, 0, LYAP_COUNT(readings));
    tcase_add_test(tests, noise_and_loss_have_their_declared_size);
    tcase_add_test(tests, coloured_noise_keeps_its_sigma);
    tcase_add_loop_test(tests, machines_are_drawn_within_their_tolerances, 0, 2);
    tcase_add_test(tests, given_values_replace_drawn_ones);
    tcase_add_test(tests, a_parameter_with_a_tolerance_can_be_changed);
    tcase_add_test(tests, the_true_plant_may_have_more_states);
    tcase_add_loop_test(tests, the_true_plant_must_have_what_the_model_has, 0, 2);
    tcase_add_test(tests, gaps_and_setpoints_keep_their_times);
    tcase_add_loop_test(tests, frames_give_the_setpoints_derivatives, 0, LYAP_COUNT(motions));
    tcase_add_test(tests, starts_follow_the_episode);
    tcase_add_loop_test(tests, mistakes_name_place_and_cause, 0, LYAP_COUNT(mistakes));
}
