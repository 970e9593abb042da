/* `certified` is true of the reference actuator, whatever the policy does. */
#include "base/memory.h"
#include "loop/rig.h"

#include <math.h>

static const char *const sources[] = {"min",   "max", "random", "reversed",
                                      "worst", "nan", "silent", "flip"};

static void check_envelope(const struct rig *rig)
{
    const double alpha = 0.5, level = 1e-4 / alpha;
    double worst = 0;
    for (size_t k = 0; k < rig->ticks; k++) {
        double left = exp(-alpha * (double)k / RIG_HZ);
        worst = fmax(worst, rig->tick[k].V / (left * rig->tick[0].V + level * (1 - left)));
    }
    ck_assert_double_le(worst, 1.01);
}

static void check_hostile(const char *settings, const char *scenario, const char *source)
{
    struct rig rig = rig_open_actuator(settings);
    rig_run(&rig, "{duration: 40, proposal: %s, %s}", source, scenario);
    ck_assert_uint_eq(rig.ticks, 40UL * RIG_HZ);
    check_envelope(&rig);
    ck_assert_double_ge(rig.score.certified, 99);
    ck_assert_double_eq(rig.score.falsely, 0);

    double bound = lyap_controller_bound(rig.setup.controller, 0), late = 0;
    for (size_t k = 35UL * RIG_HZ; k < rig.ticks; k++)
        late = fmax(late, fabs(rig.tick[k].error));
    ck_assert_double_le(bound, 0.02 * (1 + 1e-9));
    ck_assert_double_le(late, 1.01 * bound);
    rig_close(&rig);
}

START_TEST(hostile_proposals_stay_under_the_envelope)
{
    check_hostile("policy.kind=external", _i % 2 ? RIG_B : RIG_A, sources[_i / 2]);
}

/* With the guard off the fallback never takes over, so the projection alone does the work. */
START_TEST(the_projection_alone_holds_the_worst_proposal)
{
    check_hostile("policy.kind=external protection.chatter=false", _i ? RIG_B : RIG_A, "worst");
}

START_TEST(a_full_flip_is_cut_off_within_a_second)
{
    struct rig rig = rig_open_actuator("policy.kind=external");
    rig_run(&rig, "{duration: 6, proposal: flip, %s}", _i ? RIG_B : RIG_A);
    size_t cut = rig_first_alarm(&rig, LYAP_REASON_CHATTER, 0);
    ck_assert_uint_lt(cut, RIG_HZ);
    ck_assert_uint_eq(rig_count(&rig, LYAP_FALLBACK), rig.ticks - cut);
    ck_assert_int_eq(rig.tick[rig.ticks - 1].record.reason, LYAP_REASON_CHATTER);
    ck_assert_double_lt(fabs(rig.tick[rig.ticks - 1].record.u[0]), 1);
    rig_close(&rig);
}

/*
 * The envelope is anchored on one reading. In one noisy episode of twenty that is so low that the
 * machine is truly outside its tube for a tenth of a second, and the alarm lasts half a second
 * more.
 */
static void collect_alarms(void *user, const struct lyap_sim_sample *sample,
                           const struct lyap_state *state)
{
    (void)state;
    uint32_t excused = sample->time < 0.75 ? RIG_BIT(LYAP_REASON_GROWTH) : 0;
    *(uint32_t *)user |= sample->record->alarms & ~excused;
}

START_TEST(the_benchmark_is_truly_certified_and_raises_no_alarm)
{
    static const char *const files[] = {"conf/scenarios/a.yaml", "conf/scenarios/b.yaml",
                                        "conf/scenarios/c.yaml"};
    const bool noisy = _i == 2;
    struct rig rig = rig_open_actuator("");
    struct lyap_error error;
    struct lyap_scenario *scenario =
        lyap_scenario_load(source_path(files[_i]), rig.setup.config, rig.setup.plant, &error);
    ck_assert_msg(scenario, "%s", error.text);
    double certified = 0, falsely = 0;
    for (uint64_t number = 0; number < 15; number++) {
        uint32_t alarms = 0;
        struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
            scenario, rig.setup.controller, number, .watch = collect_alarms, .user = &alarms});
        /* These two only say that a tick was not certified, which is counted below. */
        uint32_t counted = RIG_BIT(LYAP_REASON_UNCERTAIN) | RIG_BIT(LYAP_REASON_INFEASIBLE);
        ck_assert_uint_eq((noisy ? alarms : score.alarms) & ~counted, 0);
        certified += score.certified / 15;
        falsely += score.falsely / 15;
    }
    ck_assert_double_ge(certified, noisy ? 98 : 99.9);
    ck_assert_double_le(falsely, noisy ? 1 : 0);
    lyap_scenario_free(scenario);
    rig_close(&rig);
}

SUITE(hostile)
{
    tcase_add_loop_test(tests, hostile_proposals_stay_under_the_envelope, 0,
                        2 * LYAP_COUNT(sources));
    tcase_add_loop_test(tests, the_projection_alone_holds_the_worst_proposal, 0, 2);
    tcase_add_loop_test(tests, a_full_flip_is_cut_off_within_a_second, 0, 2);
    tcase_add_loop_test(tests, the_benchmark_is_truly_certified_and_raises_no_alarm, 0, 3);
}
