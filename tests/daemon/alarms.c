/* What an operator is told of a fault. */
#include "daemon/rig.h"

static void send_wrong(struct rig *rig, double position, const double *applied)
{
    struct lyap_frame frame = rig_frame(rig);
    double y[OUTPUTS] = {position, rig->y[1], rig->y[2]};
    frame.y = y;
    frame.applied = applied;
    frame.inputs = 1;
    rig_exchange(rig, &frame);
}

static void check_event(const struct rig *rig, const char *event, const char *key,
                        const char *value, const char *words)
{
    json_t *line = last_of(events_in(rig->log, event));
    ck_assert_str_eq(text_at(line, key), value);
    ck_assert_msg(strstr(text_at(line, "message"), words), "%s", text_at(line, "message"));
}

START_TEST(events_and_status_name_the_sensor_and_the_field)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("supervisor.action.sensor=stop"));
    rig_connect(&rig, NULL);
    rig_steps(&rig, 20);
    send_wrong(&rig, rig.y[0], &(double){5000});
    send_wrong(&rig, 65535, NULL);
    rig_steps(&rig, 20);
    ck_assert(rig.reply.enable);
    AWAIT(rig_count(&rig, "dropped") == 1 && rig_count(&rig, "refused") == 1);
    for (int k = 0; k < 20; k++)
        send_wrong(&rig, 65535, NULL);
    ck_assert(!rig.reply.enable && rig.reply.reason == LYAP_REASON_SENSOR);
    AWAIT(strstr(text_at(rig_status(&rig), "causes.sensor"), "sensor p keeps giving"));
    rig_end(&rig);
    check_event(&rig, "refused", "field", "applied", "5000");
    check_event(&rig, "dropped", "sensor", "p", "65535");
    check_event(&rig, "alarm", "reason", "sensor", "65535");
    check_event(&rig, "latch", "reason", "sensor", "Check its wiring");
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "dropped")), 1);
}
END_TEST

SUITE(alarms)
{
    tcase_add_test(tests, events_and_status_name_the_sensor_and_the_field);
}
