/* The flag `proved` in closed loop: no policy leads out of the region, and its premises are
 * watched. */
#include "unit/proofs.h"

#include "base/memory.h"
#include "loop/rig.h"

#include <stdlib.h>

#define CART(v, more)                                                                              \
    "{inputs: {u: {min: -2, max: 2}}, states: {x: {range: [-50, 50], rate: v, noise: 0.002},"      \
    " v: {rate: u, noise: 0.002, " v "}}" more "}"
#define HOSTILE                                                                                    \
    "certificate.alpha=0.05 policy.kind=external protection.chatter=false weights.x=0.002 "        \
    "weights.v=1 weights.u=1"
#define PENDULUM(u)                                                                                \
    "{inputs: {u: {min: -20, max: 20" u "}}, states: {x: {range: [-3, 3], rate: v},"               \
    " v: {range: [-9, 9], rate: 10*sin(x) + u}}}"

/* With a proof file of the greatest level. */
static struct rig open_proved(const char *plant, const char *settings)
{
    struct rig rig = rig_open_plant(plant, settings);
    struct lyap_theorem theorem = theorem_of(&rig.setup);
    struct lyap_proof proof = {.premises = theorem.premises,
                               .level = greatest_level(&rig.setup, LYAP_METHOD_LINEAR)};
    struct lyap_error error;
    const char *path = scratch_file("proof", NULL);
    ck_assert_msg(!lyap_proof_save(&proof, path, &error), "%s", error.text);
    rig_close(&rig);
    char *all = lyap_format("%s proof=%s", settings, path);
    rig = rig_open_plant(plant, all);
    free(all);
    return rig;
}

static double share_proved(const struct rig *rig, double from, double to)
{
    size_t first = (size_t)(from * RIG_HZ), end = (size_t)(to * RIG_HZ), proved = 0;
    ck_assert_uint_le(end, rig->ticks);
    for (size_t k = first; k < end; k++)
        proved += rig->tick[k].record.proved;
    return (double)proved / (double)(end - first);
}

static double top_speed(const struct rig *rig)
{
    double top = 0;
    for (size_t k = 0; k < rig->ticks; k++)
        top = fmax(top, fabs(rig->tick[k].x[1]));
    return top;
}

/* Under the published method nothing else keeps a range, as the run with no proof shows. */
START_TEST(no_policy_leaves_through_the_cut)
{
    static const char *const policies[] = {"max", "min", "random", "flip"};
    const char *plant = CART("range: [-1, 1]", "");
    const char *settings = _i % 2 ? HOSTILE : HOSTILE " certificate.approach=0.05";
    struct rig rig = open_proved(plant, settings);
    rig_run(&rig, "{duration: 6, start: {x: -30, v: 0.98}, proposal: %s}", policies[_i / 2]);
    ck_assert_double_eq(share_proved(&rig, 0, 6), 1);
    ck_assert_double_le(top_speed(&rig), 1);
    ck_assert_double_gt(top_speed(&rig), _i < 2 ? 0.95 : 0);
    rig_close(&rig);
    if (_i > 0)
        return;
    rig = rig_open_plant(plant, settings);
    rig_run(&rig, "{duration: 6, start: {x: -30, v: 0.98}, proposal: max}");
    ck_assert_double_gt(top_speed(&rig), 1);
    rig_close(&rig);
}
END_TEST

START_TEST(noise_does_not_carry_the_machine_across_the_cut)
{
    struct rig rig = open_proved(CART("range: [-1, 1]", ""), HOSTILE " certificate.approach=0.05");
    rig_run(&rig, "{duration: 6, start: {x: -30, v: 0.98}, proposal: max, sensors: {noise: {x: "
                  "0.002, v: 0.002}}}");
    ck_assert_double_gt(share_proved(&rig, 0, 6), 0.98);
    ck_assert_double_le(top_speed(&rig), 1);
    rig_close(&rig);
}
END_TEST

START_TEST(a_controller_with_constraints_is_proved)
{
    struct rig rig = open_proved(_i ? CART("limits: [-1, 1]", "")
                                    : CART("scale: 1", ", constraints: {slow: v^2 <= 1}"),
                                 HOSTILE);
    rig_run(&rig, "{duration: 6, start: {x: -30, v: 0.98}, proposal: max}");
    ck_assert_double_eq(share_proved(&rig, 0.1, 6), 1);
    ck_assert_double_le(top_speed(&rig), 1);
    ck_assert_double_gt(top_speed(&rig), 0.8);
    rig_close(&rig);
}
END_TEST

/* Elsewhere the tick solves V anew for the setpoint, but in the range it must keep the proved one.
 */
START_TEST(a_range_of_setpoints_is_proved_with_the_stored_V)
{
    struct rig rig =
        open_proved(PENDULUM(""), GENTLE " verify.setpoint.min.x=-0.5 verify.setpoint.max.x=1");
    rig_run(&rig, "{duration: 4, events: [{at: 0.5, setpoint: {x: 0.5}}, {at: 1.5, setpoint: {x: "
                  "1}}, {at: 3, setpoint: {x: 1.01}}]}");
    ck_assert_double_eq(share_proved(&rig, 0, 3), 1);
    ck_assert_double_eq(share_proved(&rig, 3, 4), 0);
    struct lyap_theorem theorem = theorem_of(&rig.setup);
    struct lyap_pool *pool = NULL;
    struct lyap_rays *rays = lyap_rays_new(&pool, &theorem);
    const struct rig_tick *tick = &rig.tick[2 * RIG_HZ];
    ck_assert(lyap_rays_move(rays, (double[]){1}));
    double V = lyap_rays_value(rays, (double[]){tick->estimate[0] - 1, tick->estimate[1]}, 1);
    ck_assert_double_eq_tol(tick->record.V, V, 1e-9 * V);
    lyap_pool_free(pool);
    rig_close(&rig);
}
END_TEST

START_TEST(a_load_ends_the_proof_unless_the_file_allows_for_it)
{
    struct rig rig = open_proved(_i ? PENDULUM(", disturbance: 3") : PENDULUM(""), GENTLE);
    rig_run(&rig, "{duration: 6, events: [{at: 1, load: {u: 2}}]}");
    ck_assert_double_eq(share_proved(&rig, 0, 1), 1);
    ck_assert_double_eq(share_proved(&rig, 4, 6), _i);
    rig_close(&rig);
}
END_TEST

SUITE(proved)
{
    tcase_add_loop_test(tests, no_policy_leaves_through_the_cut, 0, 8);
    tcase_add_test(tests, noise_does_not_carry_the_machine_across_the_cut);
    tcase_add_loop_test(tests, a_controller_with_constraints_is_proved, 0, 2);
    tcase_add_test(tests, a_range_of_setpoints_is_proved_with_the_stored_V);
    tcase_add_loop_test(tests, a_load_ends_the_proof_unless_the_file_allows_for_it, 0, 2);
}
