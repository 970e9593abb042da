/* Plants as textbooks and other tools write them, on machines that differ from their models. */
#include "loop/rig.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORCE "inputs: {u: {min: -10, max: 10}}\n"
#define SAMPLED FORCE "A: [1 0.005; 0 1]\nB: [1.25e-5; 0.005]\n"
#define SPRING                                                                                     \
    FORCE "states: {x: {rate: v, setpoint: 0.5}, v: {rate: a}}\nlet: {a: u - 4*x - 0.4*v}\n"
#define ACCELEROMETER SPRING "outputs: {x: {noise: 0.002}, a: {noise: 0.02}}"
#define ATTITUDE                                                                                   \
    "inputs: {tau: {size: 3, min: -1, max: 1}}\n"                                                  \
    "states:\n"                                                                                    \
    "  w: {size: 3, rate: tau}\n"                                                                  \
    "  x: {rate: '(s*w[0] + y*w[2] - z*w[1])/2', setpoint: 0, scale: 0.3}\n"                       \
    "  y: {rate: '(s*w[1] + z*w[0] - x*w[2])/2', setpoint: 0, scale: 0.3}\n"                       \
    "  z: {rate: '(s*w[2] + x*w[1] - y*w[0])/2', setpoint: 0, scale: 0.3}\n"

static const struct {
    const char *plant, *settings, *scenario;
    double scale, sigma;
} loops[] = {
    {SAMPLED "dt: 0.005\nC: [[1, 0]]\nD: [[0]]", "", "duration: 10, start: {'x[0]': 0.5}", 1,
     0.001},
    {ACCELEROMETER, "", "duration: 10, start: {x: 0}, load: {u: 0.5}", 1, 0.002},
    {ACCELEROMETER, "sensors.delay=0.007",
     "duration: 10, start: {x: 0}, actuators: {noise: {u: 0.03}}", 1, 0.002},
    {FORCE "A: [[0, 1], [-4, -0.4]]\nB: [0, 1]\nC: [[1, 0], [-4, -0.4]]\nD: [0, 1]", "",
     "duration: 10, start: {'x[0]': 0.5}", 1, 0.001},
    {ATTITUDE "let: {s: sqrt(1 - x^2 - y^2 - z^2)}", "", "duration: 25, start: {x: 0.3, y: -0.2}",
     0.3, 0.0003},
};

START_TEST(each_form_meets_the_targets_with_a_fifth_of_gain_error)
{
    struct rig rig = rig_open_plant(loops[_i / 2].plant, loops[_i / 2].settings);
    const struct lyap_plant *plant = rig.setup.plant;
    rig_run(&rig, "{%s, gain: {%s: %g}, sensors: {noise: declared}}", loops[_i / 2].scenario,
            LYAP_INPUTS(plant, plant->variable)->group, _i % 2 ? 0.8 : 1.2);
    rig_expect_targets(&rig, loops[_i / 2].scale, loops[_i / 2].sigma);
    ck_assert_double_lt(rig.score.dropped, 0.5);
    rig_close(&rig);
}
END_TEST

static struct lyap_plant *parse(const char *text)
{
    struct lyap_error error;
    struct lyap_plant *plant = lyap_plant_parse("plant.yaml", text, strlen(text), &error);
    ck_assert_msg(plant, "%s", error.text);
    return plant;
}

/*
 * An oscillator that turns by up to 3 radians in a sample, beside a mode that all but dies in one.
 */
START_TEST(sampled_matrices_give_back_their_machine)
{
    double w = (double[]){0.01, 4, 30}[_i], c = cos(w / 10), s = sin(w / 10), fast = exp(-12);
    char *text = lyap_format(
        FORCE "dt: 0.1\nA: [[%.17g, %.17g, 0], [%.17g, %.17g, 0], [0, 0, %.17g]]\n"
              "B: [%.17g, %.17g, %.17g]",
        c, s / w, -s * w, c, fast, 2 * pow(sin(w / 20) / w, 2), s / w, (1 - fast) / 120);
    struct lyap_plant *plant = parse(text);
    double *work = lyap_doubles(lyap_plant_work_size(plant)), rates[3];
    lyap_plant_rates(plant, work, (double[]){1, 2, 3, 5}, rates);
    ck_assert_double_eq_tol(rates[0], 2, 1e-8);
    ck_assert_double_eq_tol(rates[1], 5 - w * w, 1e-7);
    ck_assert_double_eq_tol(rates[2], 5 - 360, 1e-7);
    free(work), free(text);
    lyap_plant_free(plant);
}
END_TEST

START_TEST(only_matrices_like_a_step_look_sampled)
{
    static const char *const text[] = {SAMPLED, SAMPLED "dt: 0", SAMPLED "dt: 0.005",
                                       FORCE "A: [[0, 1], [9.8, 0]]\nB: [0, 1]",
                                       FORCE "A: 3\nB: 1"};
    struct lyap_plant *plant = parse(text[_i]);
    ck_assert(plant->looks_sampled == !_i);
    lyap_plant_free(plant);
}
END_TEST

static const char *const refused[][2] = {
    {FORCE "dt: 0.1\nA: [[0.9, 1], [0, 0]]\nB: [0, 1]", "sensors.delay"},
    {FORCE "dt: 0.1\nA: -0.5\nB: 1", "0 or negative"},
    {FORCE "dt: -1\nA: 0.5\nB: 1", "plant.yaml:2"},
    {SPRING "dt: 0.1", "clock.fast_hz"},
    {FORCE "parameters: {a: {value: 0.9, tolerance: 1%}}\ndt: 0.1\nA: [[a]]\nB: 1", "'rate'"},
    {FORCE "A: [[1, 0], [0, 0.9]]\nB: [0.1, 0]", "look sampled"},
    {SAMPLED "dt: 0.005\nC: [[1, 0]]\nD: [[1, 2]]", "needs 1 rows of 1"},
    {SPRING "D: 1", "'C'"},
    {ATTITUDE "  s: {rate: '-(x*w[0] + y*w[1] + z*w[2])/2', initial: 1}", "under 'let' as sqrt("},
    {ATTITUDE "  s: {rate: '-(x*w[0] + y*w[1] + z*w[2])/2'}",
     "x, y, z and s look like a unit quaternion"},
};

START_TEST(a_refusal_gives_its_cause_or_remedy)
{
    struct lyap_error error = rig_refusal(refused[_i][0]);
    ck_assert_msg(strstr(error.text, refused[_i][1]), "%s", error.text);
}
END_TEST

SUITE(forms)
{
    tcase_add_loop_test(tests, each_form_meets_the_targets_with_a_fifth_of_gain_error, 0,
                        2 * LYAP_COUNT(loops));
    tcase_add_loop_test(tests, sampled_matrices_give_back_their_machine, 0, 3);
    tcase_add_loop_test(tests, only_matrices_like_a_step_look_sampled, 0, 5);
    tcase_add_loop_test(tests, a_refusal_gives_its_cause_or_remedy, 0, LYAP_COUNT(refused));
}
