/* Remaining life, from estimates that follow a known law, against closed forms. */
#include "life/life.h"

#include "life/rollout.h"
#include "loop/rig.h"
#include "telemetry/life_lines.h"

#include <math.h>

#define PERIOD 0.1
#define SETTINGS "clock.fast_hz=10 clock.slow_hz=1 "
/* Holding x takes u = x / (1 - W), and T settles at heat u^2. */
#define PLANT(heat, wear)                                                                          \
    "inputs: {u: {min: -4, max: 4}}\n"                                                             \
    "states: {x: {rate: (1 - W)*u - x}}\n"                                                         \
    "context:\n"                                                                                   \
    "  T: {range: [-1, 100], initial: 0, rate: " heat "*u^2 - T}\n"                                \
    "  W: {range: [0, 0.6], initial: 0, rate: " wear "}\n"                                         \
    "outputs: [x, T]\n"

struct ageing_rig {
    struct rig rig;
    struct lyap_life *life;
    double heat, x, W;
    struct lyap_constants constants;
};

static struct ageing_rig open_ageing(const char *plant, const char *settings, double heat, double x)
{
    struct ageing_rig machine = {rig_open_plant(plant, settings), .heat = heat, .x = x};
    machine.life = lyap_life_new(machine.rig.setup.controller, NULL);
    return machine;
}

static void close_ageing(struct ageing_rig *machine)
{
    lyap_life_free(machine->life);
    rig_close(&machine->rig);
}

static struct lyap_life_forecast age(struct ageing_rig *machine, double seconds, double rate)
{
    for (long tick = 0; tick < lround(seconds / PERIOD); tick++) {
        struct lyap_record record = {.u = {machine->x / (1 - machine->W)}, .enable = true};
        double estimate[] = {machine->x, machine->heat * record.u[0] * record.u[0], machine->W};
        lyap_life_take(machine->life, &record, estimate, &machine->x, &machine->constants);
        machine->W += PERIOD * rate;
    }
    return lyap_life_memory(machine->life)->forecast;
}

static const struct {
    const char *plant;
    double heat, x, load, last_W;
    enum lyap_life_end end;
    size_t context;
} ends[] = {
    {PLANT("1", "1e-4"), 1, 1, 0, 0.6, LYAP_END_RANGE, 1},
    {PLANT("36", "1e-4"), 36, 1, 0, 0.4, LYAP_END_RANGE, 0},
    {PLANT("1", "1e-4"), 1, 2, 0, 0.5, LYAP_END_SETPOINT, 0},
    {PLANT("1", "1e-4"), 1, 1.8, -1, 0.4, LYAP_END_SETPOINT, 0},
};

START_TEST(each_end_is_found)
{
    struct ageing_rig machine =
        open_ageing(ends[_i].plant, SETTINGS "policy.kind=external", ends[_i].heat, ends[_i].x);
    machine.constants.load[0] = ends[_i].load;
    struct lyap_life_forecast forecast = age(&machine, 1000, 2e-4);
    double left = (ends[_i].last_W - machine.W) / 2e-4;
    ck_assert_int_eq(forecast.end, ends[_i].end);
    ck_assert_uint_eq(forecast.context, ends[_i].context);
    ck_assert_double_eq_tol(forecast.pace[1], 2, 0.02);
    ck_assert_double_nan(forecast.pace[0]);
    ck_assert_double_eq_tol(forecast.expected, left, 0.02 * left);
    ck_assert(forecast.least < left && forecast.least > 0.8 * left && forecast.most > left);
    ck_assert(!lyap_life_is_short(machine.life));
    age(&machine, 0.7 * left, 2e-4);
    ck_assert(lyap_life_is_short(machine.life));
    close_ageing(&machine);
}

START_TEST(a_machine_that_does_not_wear_has_no_end)
{
    struct ageing_rig machine = open_ageing(PLANT("1", "1e-4*u^2"), SETTINGS, 1, 0);
    ck_assert_double_nan(age(&machine, 1, 0).expected);
    struct lyap_life_forecast idle = age(&machine, 100, 0);
    ck_assert(isinf(idle.expected) && isinf(idle.least) && idle.end == LYAP_END_NONE);
    machine.x = 1;
    ck_assert_double_gt(age(&machine, 2000, 0).least, 5 * 0.6 / 1e-4);
    close_ageing(&machine);

    machine = open_ageing("inputs: {u: {min: -4, max: 4}}\nstates: {x: {rate: u - c*x}}\n"
                          "context: {c: {range: [1, 2]}}\n",
                          SETTINGS, 0, 0);
    ck_assert_ptr_null(machine.life);
    close_ageing(&machine);
}

START_TEST(a_first_estimate_that_converges_is_not_heating)
{
    struct ageing_rig machine =
        open_ageing("inputs: {u: {min: -4, max: 4}}\nstates: {x: {rate: u - x}}\n"
                    "context: {T: {range: [-20, 100], initial: 0, rate: -T/3000}}\n",
                    SETTINGS, 0, 0);
    struct lyap_record record = {.enable = true};
    int forecasts = 0;
    for (int tick = 1; tick < 1000; tick++) {
        double estimate[] = {0, -5 * pow(0.5, tick)};
        if (!lyap_life_take(machine.life, &record, estimate, &machine.x, &machine.constants))
            continue;
        ck_assert(isinf(lyap_life_memory(machine.life)->forecast.expected));
        forecasts++;
    }
    ck_assert_int_gt(forecasts, 0);
    close_ageing(&machine);
}

START_TEST(a_repair_gives_life_back_and_a_new_pace_is_followed)
{
    struct ageing_rig machine = open_ageing(PLANT("1", "1e-4"), SETTINGS "life.warning=900", 1, 1);
    age(&machine, 1000, 3e-4);
    ck_assert(!lyap_life_is_short(machine.life));
    age(&machine, 200, 3e-4);
    ck_assert(lyap_life_is_short(machine.life));
    machine.W = 0;
    ck_assert_double_eq_tol(age(&machine, 100, 3e-4).expected, 1900, 190);
    ck_assert_double_eq_tol(age(&machine, 900, 3e-4).pace[1], 3, 0.1);
    ck_assert_double_eq_tol(age(&machine, 2500, 1e-4).pace[1], 1, 0.1);
    close_ageing(&machine);
}

START_TEST(what_was_learnt_lasts_while_the_declared_rate_does)
{
    struct ageing_rig first = open_ageing(PLANT("1", "1e-4"), SETTINGS, 1, 1);
    double left = age(&first, 1000, 3e-4).expected;
    for (int is_edited = 0; is_edited < 2; is_edited++) {
        struct ageing_rig next = open_ageing(
            is_edited ? PLANT("1", "3e-4") : "# the same\n" PLANT("1", "0.0001"), SETTINGS, 1, 1);
        lyap_life_free(next.life);
        next.life = lyap_life_new(next.rig.setup.controller, lyap_life_memory(first.life));
        next.W = first.W;
        double at_once = age(&next, 1, 3e-4).expected;
        ck_assert(is_edited ? isnan(at_once) : fabs(at_once - (left - 1)) < 1e-6);
        struct lyap_life_forecast later = age(&next, 199, 3e-4);
        ck_assert_double_eq_tol(later.pace[1], is_edited ? 1 : 3, 0.05);
        ck_assert_double_eq_tol(later.expected, 800, 20);
        close_ageing(&next);
    }
    close_ageing(&first);
}

/* The last age is outside the range of W, where the loop stops. */
START_TEST(rollouts_find_the_effort_at_each_age)
{
    struct rig rig = rig_open_plant("inputs: {u: {min: -9, max: 9}}\n"
                                    "states: {x: {rate: (1 - W)*u - x}}\n"
                                    "context: {W: {range: [0, 0.6], rate: 1e-6*u^2}}\n",
                                    SETTINGS);
    struct lyap_rollouts *rollouts = lyap_rollouts_new(rig.setup.controller, 20);
    for (int tick = 0; tick < 1000; tick++)
        lyap_rollouts_record(rollouts, (double[]){2, 0, 2}, (double[]){2}, (double[]){4e-6}, 100);
    struct lyap_survey survey = {.ages = 4, .context = {{0.1}, {0.3}, {0.5}, {0.7}}};
    lyap_rollouts_begin(rollouts, &survey);
    ck_assert(!lyap_rollouts_work(rollouts, 100, &survey));
    ck_assert(lyap_rollouts_work(rollouts, 10000, &survey));
    ck_assert_uint_eq(survey.ages, 3);
    ck_assert_double_eq_tol(survey.recorded[0], 4e-6, 1e-12);
    for (size_t a = 0; a < survey.ages; a++)
        ck_assert_double_eq_tol(survey.rates[a][0] * pow(1 - survey.context[a][0], 2), 4e-6, 1e-7);
    const double values[] = {1, 3, 7};
    ck_assert_double_eq_tol(lyap_survey_interpolate(&survey, values, (double[]){0.45}), 6, 1e-9);
    ck_assert_double_eq_tol(lyap_survey_interpolate(&survey, values, (double[]){0.9}), 7, 1e-9);
    lyap_rollouts_free(rollouts);
    rig_close(&rig);
}

START_TEST(durations_are_in_a_fitting_unit)
{
    ck_assert_str_eq(lyap_duration_text(90).text, "90 s");
    ck_assert_str_eq(lyap_life_text(3.5 * 86400, 40 * 3600, "context_range", "W").text,
                     "about 3.5 days, and at least 40 h, until W leaves its range");
    ck_assert_str_eq(lyap_life_text(NAN, NAN, NULL, NULL).text, "no end in sight");
}

SUITE(life)
{
    tcase_add_loop_test(tests, each_end_is_found, 0, LYAP_COUNT(ends));
    tcase_add_test(tests, a_machine_that_does_not_wear_has_no_end);
    tcase_add_test(tests, a_first_estimate_that_converges_is_not_heating);
    tcase_add_test(tests, a_repair_gives_life_back_and_a_new_pace_is_followed);
    tcase_add_test(tests, what_was_learnt_lasts_while_the_declared_rate_does);
    tcase_add_test(tests, rollouts_find_the_effort_at_each_age);
    tcase_add_test(tests, durations_are_in_a_fitting_unit);
}
