/* No single fault of a sensor drives the machine, and no sound machine is taken for faulty. */
#include "base/memory.h"
#include "base/random.h"
#include "loop/rig.h"
#include "supervisor/symptom.h"

#include <lyap/loop.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FAULT_TICK (2UL * RIG_HZ)
#define SOON (3UL * RIG_HZ / 10)
#define ANGLE 0
#define TEMPERATURE 1
/* The arm at rest at half a radian. Each %s is a part of the scenario. */
#define HOLDING "{duration: 4, start: {angle: 0.5}, setpoint: {angle: 0.5}, %s, %s}"
#define NOISY "sensors: {noise: declared}"

static const char *const sensors[] = {NOISY, "seed: 1", "sensors: {resolution: {angle: 0.0015}}"};

static struct rig open_arm(const char *changes, const char *settings)
{
    char *text = lyap_format("states: {angle: {limits: [-2, 2]}}\n%s", changes);
    struct rig rig =
        rig_open_changed("conf/starter/controller.yaml", "conf/starter/plant.yaml", text, settings);
    free(text);
    return rig;
}

/* From FAULT_TICK, each `every` ticks for `ticks`, one reading is replaced; by noise if NaN. */
static struct {
    size_t output;
    double value;
    uint64_t ticks, every;
} fault;

static void corrupt(uint64_t tick, struct lyap_input *input)
{
    static double y[LYAP_MAX_OUTPUTS];
    if (tick - FAULT_TICK >= fault.ticks || (tick - FAULT_TICK) % fault.every)
        return;
    struct lyap_random random = lyap_random_seed(fault.ticks, tick);
    memcpy(y, input->y, 2 * sizeof *y);
    y[fault.output] = isnan(fault.value) ? lyap_random_uniform(&random, -3, 3) : fault.value;
    input->y = y;
}

static void plan_fault(struct rig *rig, size_t output, double value, uint64_t ticks, uint64_t every)
{
    fault.output = output, fault.value = value, fault.ticks = ticks, fault.every = every;
    rig->edit = corrupt;
}

static double furthest(const struct rig *rig, double from, size_t first, size_t end)
{
    double distance = 0;
    for (size_t k = first; k < end; k++)
        distance = fmax(distance, fabs(rig->tick[k].x[0] - from));
    return distance;
}

static size_t dropped(const struct rig *rig)
{
    size_t count = 0;
    for (size_t k = 0; k < rig->ticks; k++)
        count += rig->tick[k].record.dropped;
    return count;
}

static void check_text(const struct rig *rig, const struct lyap_symptom *symptom, const char *part)
{
    char text[LYAP_SYMPTOM_ROOM];
    ck_assert_ptr_nonnull(symptom);
    lyap_symptom_text(rig->setup.controller, symptom, text, sizeof text);
    ck_assert_msg(strstr(text, part), "'%s' lacks '%s'", text, part);
}

/* Returns the tick of the latch. */
static size_t check_stop(const struct rig *rig, size_t from, size_t within, const char *part)
{
    size_t at = (size_t)lround(rig->score.latch_time / rig->setup.controller->period);
    ck_assert_int_eq(rig->score.latch, LYAP_REASON_SENSOR);
    ck_assert_msg(at >= from && at <= from + within, "latched at tick %zu", at);
    ck_assert_uint_eq(rig_count(rig, LYAP_SAFE), rig->ticks - at);
    check_text(rig, &rig->score.latch_symptom, part);
    return at;
}

START_TEST(a_sensor_that_stays_wrong_stops_the_arm_before_it_moves)
{
    static const double values[] = {65535, -1e9, 2.5, NAN};
    struct rig rig = open_arm("", "");
    plan_fault(&rig, ANGLE, values[_i / 3], 1000, 1);
    rig_run(&rig, HOLDING, sensors[_i % 3], "name: wrong");
    size_t at = check_stop(&rig, FAULT_TICK, SOON, "sensor angle");
    /* To a sensor that shows no noise, one steady value in range looks like a knock at first. */
    bool looks_real = values[_i / 3] == 2.5 && _i % 3;
    ck_assert_double_lt(furthest(&rig, 0.5, 0, at), looks_real ? 0.2 : 0.01);
    rig_close(&rig);
}

START_TEST(a_sensor_that_is_wrong_from_the_start_never_drives)
{
    struct rig rig = open_arm("", "");
    rig_run(&rig, HOLDING, NOISY, "bias: {angle: 65535}");
    ck_assert_uint_eq(rig_count(&rig, LYAP_SAFE), rig.ticks);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_SENSOR);
    ck_assert_double_le(rig.score.latch_time, 0.3);
    rig_close(&rig);
}

START_TEST(a_sensor_that_is_wrong_half_of_the_time_is_wrong)
{
    struct rig rig = open_arm("", "");
    plan_fault(&rig, ANGLE, 1.5, 1000, _i ? 10 : 2);
    rig_run(&rig, HOLDING, NOISY, "name: flickering");
    if (_i)
        ck_assert_uint_eq(rig_count(&rig, LYAP_PASSED), rig.ticks);
    else
        check_stop(&rig, FAULT_TICK, SOON, "sensor angle");
    rig_close(&rig);
}

START_TEST(a_frozen_angle_latches_before_the_end_stop)
{
    struct rig rig = open_arm("", "");
    /* In the second half, the sensor freezes just as the move begins. */
    rig_run(&rig,
            "{duration: 4, start: {angle: 0.5}, setpoint: {angle: 0.5}, %s, events: [{at: %g, "
            "stuck: [angle]}, {at: 2, setpoint: {angle: -1.5}}]}",
            sensors[_i % 3], _i < 3 ? 1.99 : 2.05);
    check_stop(&rig, FAULT_TICK - 2, SOON, "sensor angle");
    ck_assert_double_lt(furthest(&rig, 0, 0, rig.ticks), 2);
    rig_close(&rig);
}

START_TEST(a_sensor_that_freezes_early_in_a_move_latches)
{
    struct rig rig = open_arm("", "");
    for (size_t k = 2; k < 30; k += 3) {
        rig_run(
            &rig,
            "{duration: 3, %s, events: [{at: %g, stuck: [angle]}, {at: 2, setpoint: {angle: 1}}]}",
            sensors[_i], (double)(FAULT_TICK + k) / RIG_HZ);
        check_stop(&rig, FAULT_TICK + k, SOON, "sensor angle");
    }
    rig_close(&rig);
}

START_TEST(a_stuck_reading_that_keeps_its_noise_latches)
{
    struct rig rig = open_arm("", "");
    rig_run(
        &rig, HOLDING, NOISY,
        _i ? "events: [{at: 1.9, parameters: {J: 1e9}, kick: {speed: -speed}}, {at: 2, setpoint: "
             "{angle: -1.5}}]"
           : "events: [{at: 1.9, bias: {angle: 0.5 - angle}}, {at: 2, setpoint: {angle: -1.5}}]");
    check_stop(&rig, FAULT_TICK, SOON, "stalled");
    /* Once stopped, it coasts: no constraint is kept on a sensor that lies. */
    ck_assert_double_lt(furthest(&rig, 0, 0, rig_first_alarm(&rig, LYAP_REASON_SENSOR, 0)), 2);
    rig_close(&rig);
}

START_TEST(a_noisy_sensor_that_dies_to_zero_is_frozen)
{
    struct rig rig = open_arm("", "");
    plan_fault(&rig, ANGLE, 0, 1000, 1);
    rig_run(&rig, "{duration: 3, " NOISY "}");
    check_stop(&rig, FAULT_TICK, SOON, "is frozen");
    rig_close(&rig);
}

START_TEST(a_jump_of_thousands_of_scales_is_no_knock)
{
    struct rig rig = rig_open_plant("{inputs: {u: {min: -10, max: 10}}, states: {x: {rate: v}, v: "
                                    "{rate: u - v}}, outputs: [x]}",
                                    "");
    rig_run(&rig, "{duration: 3, " NOISY ", events: [{at: 2, bias: {x: 65535}}]}");
    size_t at = check_stop(&rig, FAULT_TICK, SOON, "sensor x");
    ck_assert_double_lt(furthest(&rig, 0, 0, at), 0.01);
    rig_close(&rig);
}

START_TEST(round_off_is_not_noise)
{
    struct rig rig = open_arm("", "");
    struct lyap_loop loop = lyap_loop_open(rig.setup.controller);
    struct lyap_random random = lyap_random_seed(1, 0);
    struct lyap_record record;
    for (int k = 0; k < 400; k++) {
        double y[] = {k < 200 ? 1e-13 * lyap_random_normal(&random) : 1e-13, 25};
        lyap_loop_tick(&loop, &(struct lyap_input){.y = y}, &record);
    }
    ck_assert(record.enable);
    lyap_loop_close(&loop);
    rig_close(&rig);
}

START_TEST(a_stalled_shaft_latches_unless_the_watch_is_off)
{
    struct rig rig =
        open_arm("", _i ? "protection.frozen=false supervisor.action.growth=continue" : "");
    plan_fault(&rig, ANGLE, 0.5, 1000, 1);
    rig_run(&rig, HOLDING, "parameters: {J: 1e9}", "events: [{at: 2.5, setpoint: {angle: -1.5}}]");
    if (_i)
        ck_assert_uint_eq(rig_count(&rig, LYAP_SAFE), 0);
    else
        check_stop(&rig, 5UL * RIG_HZ / 2, SOON, "stalled");
    rig_close(&rig);
}

START_TEST(a_noisy_angle_that_freezes_under_a_load_is_caught_at_rest)
{
    struct rig rig = open_arm("inputs: {current: {disturbance: 2}}", "");
    plan_fault(&rig, ANGLE, 0.501, 1000, 1);
    rig_run(&rig, HOLDING, NOISY, "load: {current: -1}");
    size_t at = check_stop(&rig, FAULT_TICK, SOON, "sensor angle is frozen");
    ck_assert_double_lt(furthest(&rig, 0.5, FAULT_TICK, at), 0.01);
    rig_close(&rig);
}

static const struct {
    size_t output;
    double value;
    const char *plant;
} spikes[] = {{TEMPERATURE, 16777215, ""},
              {TEMPERATURE, 85, ""},
              {TEMPERATURE, 85, "outputs: {angle: {}, T: {noise: 0.5, period: 0.5}}"},
              {ANGLE, 1.5, ""},
              {ANGLE, 1.5, "outputs: {angle: {period: 0.05}, T: {noise: 0.5}}"},
              {ANGLE, 1.5, "outputs: {height: {value: sin(angle)}, T: {noise: 0.5}}"}};

/* The spike does just what a missing sample does. */
START_TEST(one_wild_sample_is_dropped_and_counted)
{
    struct rig rig = open_arm(spikes[_i].plant, "sensors.delay=0");
    plan_fault(&rig, spikes[_i].output, spikes[_i].value, 1, 1);
    rig_run(&rig, HOLDING, NOISY, "name: spike");
    struct lyap_record after = rig.tick[FAULT_TICK + 1].record;
    ck_assert_uint_eq(dropped(&rig), 1);
    check_text(&rig, lyap_symptom_of(&rig.tick[FAULT_TICK].record.symptoms, LYAP_REASON_NONE),
               rig.setup.plant->output[spikes[_i].output].name);
    for (size_t k = FAULT_TICK; k < rig.ticks; k++)
        ck_assert_int_le(rig.tick[k].record.verdict, LYAP_PROJECTED);
    rig.edit = NULL;
    rig_run(&rig,
            "{duration: 4, start: {angle: 0.5}, setpoint: {angle: 0.5}, " NOISY
            ", events: [{at: 2, until: 2.005, dead: [%s]}]}",
            rig.setup.plant->output[spikes[_i].output].name);
    ck_assert_double_eq(after.u[0], rig.tick[FAULT_TICK + 1].record.u[0]);
    rig_close(&rig);
}

START_TEST(a_real_knock_is_believed)
{
    static const char *const knocks[] = {"kick: {angle: 1}", "kick: {speed: 5}", "kick: {T: 30}",
                                         "until: 2.05, load: {current: 20}"};
    struct rig rig = open_arm("", "");
    char *event = lyap_format("events: [{at: 2, %s}]", knocks[_i / 3]);
    rig_run(&rig, HOLDING, sensors[_i % 3], event);
    free(event);
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_NONE);
    ck_assert_uint_le(dropped(&rig), 6);
    const struct rig_tick *soon = &rig.tick[FAULT_TICK + RIG_HZ / 8];
    ck_assert_double_eq_tol(soon->estimate[0], soon->x[0], 0.02);
    ck_assert_double_eq_tol(soon->estimate[1], soon->x[1], 1);
    ck_assert_double_eq_tol(soon->estimated_context, soon->context, 2);
    ck_assert_double_lt(fabs(rig.score.last_error), 0.01);
    rig_close(&rig);
}

static void report_milliamperes(uint64_t tick, struct lyap_input *input)
{
    input->applied[0] *= tick < 3UL * RIG_HZ ? 1000 : 1;
}

START_TEST(applied_in_the_wrong_unit_is_refused_by_name)
{
    static const char scenario[] = "{duration: 4, start: {angle: 0.5}, " NOISY ", events: [{at: "
                                   "3.2, setpoint: {angle: 0.2}}, {at: 3.7, setpoint: {angle: "
                                   "1}}], actuators: {saturation: {current: 4}}}";
    struct rig rig = open_arm("", "");
    rig.edit = report_milliamperes;
    rig_run(&rig, "%s", scenario);
    check_text(&rig, lyap_symptom_of(&rig.tick[2].record.symptoms, LYAP_REASON_NONE), "applied");
    ck_assert_uint_eq(rig_count(&rig, LYAP_SAFE), 0);
    ck_assert_double_lt(fabs(rig.tick[3UL * RIG_HZ].x[0]), 0.01);
    /* Once the unit is right the field counts again, so the drive's saturation is no surprise. */
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_MODEL, 0), rig.ticks);
    rig_close(&rig);
}

START_TEST(a_held_arm_is_handed_over_without_a_bump)
{
    struct rig rig = open_arm("", "");
    rig_run(
        &rig,
        "{duration: 3, start: {angle: 0.4, T: 25}, setpoint: {angle: 0.4}, %s, events: [{until: "
        "%g, drive_off: true, parameters: {weight: 0}}]}",
        sensors[_i % 3], _i < 3 ? 2 : 0.3);
    size_t first = rig_count(&rig, LYAP_SAFE);
    for (size_t k = first; k < rig.ticks; k++)
        ck_assert_double_eq_tol(rig.tick[k].record.u[0], 0.8 * sin(0.4) / 0.5,
                                k == first ? 0.1 : 0.25);
    ck_assert_double_lt(furthest(&rig, 0.4, 0, rig.ticks), 0.005);
    rig_close(&rig);
}

#define TANK                                                                                       \
    "inputs: {u: {min: 0, max: 1}}\nstates: {h: {%s setpoint: 1, noise: 0.001, rate: 0.5*u - "     \
    "0.3*sqrt(h)}}"

static struct rig open_tank(const char *range, const char *settings)
{
    char *text = lyap_format(TANK, range);
    struct rig rig = rig_open_plant(text, settings);
    free(text);
    return rig;
}

START_TEST(an_empty_tank_fills)
{
    struct rig rig = open_tank("range: [0, 2],", "");
    /* It begins empty, or drains while the drive is off. */
    rig_run(&rig,
            "{duration: 25, start: {h: %g}, " NOISY ", events: [{until: %d, drive_off: true}]}",
            _i ? 0.5 : 0, _i ? 8 : 1);
    ck_assert(!rig.score.diverged && !(rig.score.alarms & RIG_BIT(LYAP_REASON_NUMERIC)));
    ck_assert_double_lt(rig.tick[(_i ? 8UL : 1UL) * RIG_HZ].x[0], 1e-4);
    ck_assert_double_lt(fabs(rig.score.last_error), 0.02);
    rig_close(&rig);
}

START_TEST(a_model_that_stays_undefined_latches_with_its_cause)
{
    struct rig rig = open_tank("", _i ? "clock.fast_hz=1 certificate.alpha=0.05" : "");
    struct lyap_loop loop = lyap_loop_open(rig.setup.controller);
    struct lyap_record record = {0};
    for (int k = 0; k < (_i ? 5 : 2 * RIG_HZ) && !record.latch; k++)
        lyap_loop_tick(&loop, &(struct lyap_input){.y = &(double){-0.002}}, &record);
    ck_assert_int_eq(record.latch, LYAP_REASON_NUMERIC);
    check_text(&rig, lyap_symptom_of(&record.symptoms, record.latch), "h at -0.002");
    lyap_loop_close(&loop);
    rig_close(&rig);
}

START_TEST(noise_does_not_throw_hidden_levels_out_of_the_model)
{
    static const double y[][2] = {{12.45, 12.7}, {12.35, 12.7}, {12.4, 12.7}};
    char *plant =
        lyap_format("plant=%s clock.fast_hz=1 certificate.alpha=0.01 protection.frozen=false",
                    source_path("conf/plants/four-tanks.yaml"));
    struct rig rig = rig_open(scratch_file("controller.yaml", "{}"), plant);
    struct lyap_loop loop = lyap_loop_open(rig.setup.controller);
    struct lyap_record record;
    for (int k = 0; k < 600; k++) {
        lyap_loop_tick(&loop, &(struct lyap_input){.y = y[k < 2 ? k : 2]}, &record);
        ck_assert_msg(record.enable, "%s at tick %d", lyap_reason_name(record.reason), k);
    }
    /* These readings ignore the command, so any steady one is explained by a load. */
    ck_assert(isfinite(record.V) && !(record.alarms & RIG_BIT(LYAP_REASON_NUMERIC)));
    lyap_loop_close(&loop);
    rig_close(&rig);
    free(plant);
}

START_TEST(wear_with_no_sensor_leaves_its_range)
{
    char *plant = lyap_format("plant=%s clock.fast_hz=10 certificate.alpha=0.05",
                              source_path("tests/plants/pump.yaml"));
    struct rig rig = rig_open(scratch_file("controller.yaml", "{}"), plant);
    rig_run(&rig, "{duration: 4000, start: {A: 11}, parameters: {wA: 0.05}, " NOISY "}");
    size_t left = 0;
    while (left < rig.ticks && rig.tick[left].context >= 9.5)
        left++;
    ck_assert_int_eq(rig.score.latch, LYAP_REASON_CONTEXT_RANGE);
    check_text(&rig, &rig.score.latch_symptom, "A is 9.4");
    ck_assert_double_ge(rig.score.latch_time, (double)left / 10);
    ck_assert_double_le(rig.score.latch_time, (double)left / 10 + 100);
    rig_close(&rig);
    free(plant);
}

static const struct {
    const char *controller, *input, *scenario;
} machines[] = {
    {"starter/controller", "current", "setpoint: {angle: sign(sin(t))}"},
    {"gearmotor", "v", "setpoint: {theta: sign(sin(t))}, start: {W: {uniform: [0, 1]}}"},
    {"cart-pole", "F", "setpoint: {x: 0.4*sign(sin(t))}"},
    {"grid", "battery", "start: {omega: {uniform: [0.5, 3]}}"},
    {"dc-motor", "u", "setpoint: {theta: 0.3*sign(sin(t))}"},
    {"torque-pendulum", "u", "setpoint: {theta: 0.1*sign(sin(t))}"},
    {"three-sensors", "u", "setpoint: {theta: 0.3*sign(sin(t))}, start: {W: {uniform: [0, 0.79]}}"},
};

START_TEST(a_machine_that_is_a_fifth_off_runs_on)
{
    char *path = lyap_format("conf/%s.yaml", machines[_i].controller);
    struct rig rig = rig_open(source_path(path), "policy.kind=lqr");
    for (rig.episode = 0; rig.episode < 8; rig.episode++) {
        rig_run(&rig, "{duration: 12, gain: {%s: %g}, %s, %s}", machines[_i].input,
                rig.episode % 2 ? 1.2 : 0.8, rig.episode % 4 < 2 ? NOISY : "seed: 2",
                machines[_i].scenario);
        ck_assert_msg(!rig.score.latch, "episode %d stops for %s", (int)rig.episode,
                      lyap_reason_name(rig.score.latch));
        ck_assert_double_le(rig.score.dropped, 0.5);
    }
    rig_close(&rig);
    free(path);
}

static const struct {
    const char *controller, *scenario;
} shipped[] = {
    {"actuator", "scenarios/a"},
    {"actuator", "scenarios/b"},
    {"actuator", "scenarios/c"},
    {"actuator", "scenarios/fresh"},
    {"actuator", "scenarios/day"},
    {"three-sensors", "scenarios/day"},
    {"cart-pole", "scenarios/cart-pole-release"},
    {"cart-pole", "scenarios/cart-pole-runaway"},
    {"gearmotor", "scenarios/gearmotor-steps"},
    {"gearmotor", "scenarios/gearmotor-reversed"},
    {"grid", "scenarios/grid-dispatch"},
    {"grid", "scenarios/grid-fault"},
    {"starter/controller", "starter/scenario"},
};

START_TEST(a_shipped_scenario_neither_stops_nor_drops_readings)
{
    char *controller = lyap_format("conf/%s.yaml", shipped[_i].controller);
    char *path = lyap_format("conf/%s.yaml", shipped[_i].scenario);
    struct rig rig =
        rig_open(source_path(controller), strstr(path, "runaway") ? "policy.kind=external" : "");
    struct lyap_error error;
    struct lyap_scenario *scenario =
        lyap_scenario_load(source_path(path), rig.setup.config, rig.setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    scenario->ticks = scenario->ticks < 70UL * RIG_HZ ? scenario->ticks : 70UL * RIG_HZ;
    for (uint64_t episode = 0; episode < scenario->episodes && episode < 3; episode++) {
        struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
            .scenario = scenario, .controller = rig.setup.controller, .number = episode});
        ck_assert_int_eq(score.latch, LYAP_REASON_NONE);
        ck_assert_double_le(score.dropped, 0.01);
    }
    lyap_scenario_free(scenario);
    rig_close(&rig);
    free(controller), free(path);
}

START_TEST(each_symptom_reads_whole_and_says_what_to_try)
{
    struct rig rig = open_arm("", "");
    for (enum lyap_cause cause = 1; cause < LYAP_CAUSES; cause++) {
        char text[LYAP_SYMPTOM_ROOM], cut[8];
        struct lyap_symptom symptom = {cause, 0, -1.2345e-100, -1.2345e-100, -1.2345e-100};
        lyap_symptom_text(rig.setup.controller, &symptom, text, sizeof text);
        ck_assert_msg(strstr(text, ". ") && !strchr(text, '$'), "%s", text);
        ck_assert_uint_lt(strlen(text), sizeof text - 100);
        lyap_symptom_text(rig.setup.controller, &symptom, cut, sizeof cut);
        ck_assert(strlen(cut) == sizeof cut - 1 && !strncmp(cut, text, sizeof cut - 1));
    }
    rig_close(&rig);
}

SUITE(faults)
{
    tcase_add_loop_test(tests, a_sensor_that_stays_wrong_stops_the_arm_before_it_moves, 0, 12);
    tcase_add_test(tests, a_sensor_that_is_wrong_from_the_start_never_drives);
    tcase_add_loop_test(tests, a_sensor_that_is_wrong_half_of_the_time_is_wrong, 0, 2);
    tcase_add_loop_test(tests, a_frozen_angle_latches_before_the_end_stop, 0, 6);
    tcase_add_loop_test(tests, a_stalled_shaft_latches_unless_the_watch_is_off, 0, 2);
    tcase_add_test(tests, a_noisy_angle_that_freezes_under_a_load_is_caught_at_rest);
    tcase_add_loop_test(tests, one_wild_sample_is_dropped_and_counted, 0, LYAP_COUNT(spikes));
    tcase_add_loop_test(tests, a_real_knock_is_believed, 0, 12);
    tcase_add_test(tests, applied_in_the_wrong_unit_is_refused_by_name);
    tcase_add_loop_test(tests, a_held_arm_is_handed_over_without_a_bump, 0, 6);
    tcase_add_loop_test(tests, an_empty_tank_fills, 0, 2);
    tcase_add_loop_test(tests, a_model_that_stays_undefined_latches_with_its_cause, 0, 2);
    tcase_add_test(tests, noise_does_not_throw_hidden_levels_out_of_the_model);
    tcase_add_test(tests, wear_with_no_sensor_leaves_its_range);
    tcase_add_loop_test(tests, a_machine_that_is_a_fifth_off_runs_on, 0, LYAP_COUNT(machines));
    tcase_add_loop_test(tests, a_shipped_scenario_neither_stops_nor_drops_readings, 0,
                        LYAP_COUNT(shipped));
    tcase_add_test(tests, each_symptom_reads_whole_and_says_what_to_try);
    tcase_add_loop_test(tests, a_sensor_that_freezes_early_in_a_move_latches, 0, 3);
    tcase_add_loop_test(tests, a_stuck_reading_that_keeps_its_noise_latches, 0, 2);
    tcase_add_test(tests, a_noisy_sensor_that_dies_to_zero_is_frozen);
    tcase_add_test(tests, a_jump_of_thousands_of_scales_is_no_knock);
    tcase_add_test(tests, round_off_is_not_noise);
}
