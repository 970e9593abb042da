/* Frames that are not a period apart. The machine is slow, so that the wall clock plays no part. */
#include "daemon/rig.h"

#include "base/random.h"

#define HZ 2.0

static const char plant[] =
    "inputs: {u: {min: -0.01, max: 0.01}}\n"
    "states: {x: {rate: v, noise: 1e-4}, v: {rate: u, scale: 0.1, noise: 1e-5}}\n";

static void start(struct rig *rig, const char *mode, const char *more)
{
    scratch_file("slow.yaml", plant);
    rig->config = scratch_file(
        "slow-controller.yaml",
        "plant: slow.yaml\nclock: {mode: lockstep, fast_hz: 2}\nsensors: {timeout: 60}\n");
    rig_start(rig, WITH(mode, "udp.listen=127.0.0.1:0", "realtime.required=false", more));
    rig_connect(rig, NULL);
}

/* From far off, with a drive that is a tenth too strong. Returns the share of ticks that are
 * certified.
 */
static double fly(struct rig *rig, double gap, double jitter, bool has_t)
{
    struct lyap_random random = lyap_random_seed(3, 0);
    double x = 3, v = 0, t = 1000, certified = 0;
    for (int k = 0; k < 300; k++) {
        double y[] = {x + 1e-4 * lyap_random_normal(&random),
                      v + 1e-5 * lyap_random_normal(&random)};
        struct lyap_frame frame = {
            .seq = (uint64_t)k, .y = y, .outputs = 2, .t = t, .has_t = has_t};
        ck_assert(lyap_send_frame(rig->client, &frame));
        do
            ck_assert(lyap_receive_reply(rig->client, &rig->reply, PATIENCE));
        while (rig->reply.seq != frame.seq);
        double span = gap * (1 + lyap_random_uniform(&random, -jitter, jitter)) / HZ;
        double acceleration = 1.1 * rig->reply.u[0];
        x += span * (v + acceleration * span / 2);
        v += span * acceleration;
        t += span;
        /* Frames come far faster than real time, so a busy computer's slow loop falls behind. */
        certified += rig->reply.certified || rig->reply.reason == LYAP_REASON_STALE_SNAPSHOT;
    }
    return certified / 300;
}

static double learnt_gain(const struct rig *rig)
{
    return number_at(last_of(lines_in(rig->log, "slow")), "gain_error.0");
}

static const double gaps[][2] = {{1.25, 0}, {1, 0.4}, {0.8, 0.1}, {1.6, 0.3}};

START_TEST(the_estimate_follows_t)
{
    struct rig rig = {0};
    start(&rig, _i % 2 ? "clock.mode=frame" : "clock.lockstep_t=true", NULL);
    ck_assert_double_ge(fly(&rig, gaps[_i / 2][0], gaps[_i / 2][1], true), 0.99);
    rig_end(&rig);
    ck_assert_double_eq_tol(learnt_gain(&rig), 0.1, 0.01);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "dropped")), 0);
}
END_TEST

START_TEST(lockstep_ignores_t_unless_asked)
{
    double last[2];
    for (int has_t = 0; has_t < 2; has_t++) {
        struct rig rig = {0};
        start(&rig, "clock.mode=lockstep", NULL);
        fly(&rig, 1.25, 0, has_t);
        last[has_t] = rig.reply.u[0];
        rig_end(&rig);
        ck_assert_double_gt(learnt_gain(&rig), 0.15);
    }
    ck_assert(last[0] == last[1]);
}
END_TEST

START_TEST(without_t_the_alarm_names_the_rate)
{
    struct rig rig = {0};
    start(&rig, "clock.mode=frame", "estimator.exact=true");
    fly(&rig, 1.25, 0.4, false);
    rig_end(&rig);
    const char *log = text_of(rig.log);
    ck_assert(strstr(log, "frames come at ") &&
              strstr(log, "clock.fast_hz, 2: send each with its t"));
}
END_TEST

SUITE(sample_times)
{
    tcase_add_loop_test(tests, the_estimate_follows_t, 0, 2 * LYAP_COUNT(gaps));
    tcase_add_test(tests, lockstep_ignores_t_unless_asked);
    tcase_add_test(tests, without_t_the_alarm_names_the_rate);
}
