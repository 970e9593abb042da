/* Parameters with a tolerance, estimated in closed loop on a machine where they are 15 % off. */
#include "loop/rig.h"

#include <math.h>

static const struct {
    const char *plant, *settings, *scenario, *name;
    double value;
} machines[] = {
    {"parameters: {J: {value: 0.05, tolerance: 20%}}\n"
     "inputs: {u: {min: -2, max: 2}}\n"
     "states: {theta: {rate: omega}, omega: {rate: (u - 0.02*omega)/J, scale: 5}}\n",
     "",
     "duration: 8, events: [{at: 1, setpoint: {theta: 0.5}}, {at: 3, setpoint: {theta: 0}}, "
     "{at: 5, setpoint: {theta: 0.5}}]",
     "J", 0.05},
    {"parameters: {outlet: {value: 0.02, tolerance: 20%}}\n"
     "inputs: {q: {min: 0, max: 0.05}}\n"
     "states: {h: {rate: q - outlet*sqrt(h), range: [0, 2], setpoint: 1}}\n",
     "clock.fast_hz=10 clock.slow_hz=1",
     "duration: 400, events: [{at: 100, setpoint: {h: 0.3}}, {at: 250, setpoint: {h: 1.5}}]",
     "outlet", 0.02},
};

START_TEST(a_parameter_is_found)
{
    struct rig rig = rig_open_plant(machines[_i / 2].plant, machines[_i / 2].settings);
    double truth = machines[_i / 2].value * (_i % 2 ? 1.15 : 0.85);
    rig_run(&rig,
            "{sensors: {noise: declared}, actuators: {noise: declared}, parameters: {%s: %g}, %s}",
            machines[_i / 2].name, truth, machines[_i / 2].scenario);
    size_t certified = 0;
    for (size_t k = 0; k < rig.ticks; k++)
        certified += rig.tick[k].record.certified;
    const struct rig_tick *last = &rig.tick[rig.ticks - 1];
    ck_assert_double_eq_tol(last->context, truth, 1e-9);
    ck_assert_double_eq_tol(last->estimated_context, truth, 0.03 * truth);
    ck_assert_double_gt((double)certified, 0.9 * (double)rig.ticks);
    ck_assert_uint_eq(rig_first_alarm(&rig, LYAP_REASON_CONTEXT_RANGE, 0), rig.ticks);
    rig_close(&rig);
}

SUITE(parameters)
{
    tcase_add_loop_test(tests, a_parameter_is_found, 0, 2 * LYAP_COUNT(machines));
}
