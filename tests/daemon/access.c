/* Who may drive, advise and command. */
#include "daemon/rig.h"

#include "transport/local.h"
#include "transport/mailbox.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define FLOOD_RATE 100000
#define FLOOD_BATCH 100

struct flood {
    int socket;
    long total;
    atomic_long sent;
};

/* Every other datagram is a good frame, which would take over if it were heard. */
static void *pour(void *argument)
{
    struct flood *flood = argument;
    const char frame[] = "{\"seq\": 99999999, \"y\": [3, 0, 20]}";
    for (int64_t start = lyap_clock_now(); flood->sent < flood->total;) {
        for (int i = 0; i < FLOOD_BATCH; i++)
            while (send(flood->socket, frame, sizeof frame - 1 - (size_t)(i % 2 * 9), 0) < 0)
                ; /* the kernel's refusal of the one before */
        flood->sent += FLOOD_BATCH;
        lyap_clock_sleep_until(start + flood->sent * (LYAP_NS_PER_SECOND / FLOOD_RATE));
    }
    return NULL;
}

START_TEST(a_flood_from_a_second_sender_costs_no_reply)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("clock.mode=frame", "sensors.timeout=1"));
    rig_steps(&rig, 1);
    const char *seconds = getenv("LYAP_FLOOD_SECONDS");
    struct flood flood = {.socket = rig_socket(&rig),
                          .total = lround(FLOOD_RATE * (seconds ? strtod(seconds, NULL) : 0.1))};
    pthread_t thread;
    int64_t start = lyap_clock_now();
    ck_assert(!pthread_create(&thread, NULL, pour, &flood));
    while (flood.sent < flood.total) {
        struct lyap_frame frame = rig_frame(&rig);
        ck_assert(lyap_send_frame(rig.client, &frame));
        ck_assert(lyap_receive_reply(rig.client, &rig.reply, PATIENCE));
        ck_assert(rig.reply.seq == frame.seq && rig.reply.enable);
        rig_move(rig.y, rig.reply.u[0]);
        lyap_clock_sleep_until(start + (int64_t)((double)rig.seq * PERIOD * LYAP_NS_PER_SECOND));
    }
    pthread_join(thread, NULL);
    double taken = (double)(lyap_clock_now() - start) * 1e-9;
    ck_assert(!seconds || (double)flood.total / taken > 0.99 * FLOOD_RATE);
    if (seconds)
        printf("%ld datagrams in %.2f s; each of %lu frames had its reply\n", flood.total, taken,
               (unsigned long)rig.seq);
    rig_end(&rig);
    json_t *counters = value_at(lines_in(rig.log, "stop"), "0.counters");
    ck_assert(number_at(counters, "frames") == (double)rig.seq);
    ck_assert(!number_at(counters, "strangers") && !number_at(counters, "malformed"));
}
END_TEST

START_TEST(a_second_bridge_gets_in_only_after_silence)
{
    struct lyap_endpoint endpoint = {.shm = _i ? "bridge" : NULL};
    struct rig first = {0};
    rig_start(&first, WITH(_i ? "shm.name=bridge" : "name=udp", "sensors.timeout=0.4"));
    rig_connect(&first, &endpoint);
    rig_steps(&first, 1);
    struct rig second = first;
    second.client = NULL;
    rig_connect(&second, &endpoint);
    struct lyap_frame frame = rig_frame(&second);
    for (int i = 0; i < 5; i++) {
        int64_t before = lyap_clock_now();
        rig_steps(&first, 1);
        ck_assert(!lyap_exchange(second.client, &frame, &second.reply, 0.01) ||
                  lyap_clock_now() - before > 0.4 * LYAP_NS_PER_SECOND);
    }
    rig_exchange(&second, &frame);
    lyap_client_close(second.client);
    rig_end(&first);
    ck_assert(json_array_size(events_in(first.log, "restart")));
}
END_TEST

START_TEST(beyond_loopback_needs_a_key_or_a_peer)
{
    struct rig rig = {0};
    ck_assert(strstr(rig_refusal(&rig, WITH("udp.listen=0.0.0.0:0")), "udp.key"));
    ck_assert(strstr(rig_refusal(&rig, WITH("udp.listen=5927")), "address:port"));
    const char *key = scratch_file("key", "a key of at least thirty-two bytes");
    chmod(key, S_IRUSR);
    char *setting = _i ? lyap_format("udp.key=%s", key) : lyap_format("udp.peer=127.0.0.2");
    rig_start(&rig, WITH(setting));
    rig_connect(&rig, NULL);
    struct lyap_frame frame = rig_frame(&rig);
    lyap_send_frame(rig.client, &frame);
    AWAIT(rig_count(&rig, "strangers") == 1);
    ck_assert_int_eq(rig_count(&rig, "frames"), 0);
    rig_end(&rig);
    rig_start(&rig, WITH("udp.peer=127.0.0.1"));
    rig_steps(&rig, 1);
    rig_end(&rig);
    free(setting);
}
END_TEST

START_TEST(instances_share_nothing_and_only_their_group_reaches_them)
{
    struct rig a = {0}, b = {.log = scratch_file("other", NULL)};
    rig_start(&a, WITH("clock.mode=timer", "name=axis", "shm.name=a"));
    rig_start(&b, WITH("clock.mode=timer", "name=axis"));
    ck_assert(strstr(rig_refusal(&(struct rig){0}, WITH("shm.name=a")), "another lyapd"));
    ck_assert_pstr_eq(rig_order(&a, "stop", NULL), NULL);
    ck_assert_str_eq(text_at(rig_status(&a), "latch"), "operator");
    ck_assert_str_eq(text_at(rig_status(&b), "latch"), "");
    ck_assert_str_ne(text_at(rig_status(&a), "folder"), text_at(rig_status(&b), "folder"));
    const char *const private[] = {"run", "run/axis.sock", "run/a.shm", "state/axis"};
    for (size_t i = 0; i < LYAP_COUNT(private); i++) {
        struct stat status;
        ck_assert(!stat(scratch_file(private[i], NULL), &status) && !(status.st_mode & S_IRWXO));
    }
    rig_end(&a);
    rig_end(&b);
}
END_TEST

/* Comes in as a client does, and returns the memory's file. */
static int borrow_memory(const char *socket_path)
{
    int connection = lyap_local_connect(socket_path), memory;
    struct lyap_admission admission;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)];
    struct msghdr header = {.msg_iov = &(struct iovec){&admission, sizeof admission},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    AWAIT(recvmsg(connection, &header, 0) > 0);
    memcpy(&memory, CMSG_DATA((struct cmsghdr *)control), sizeof memory);
    close(connection);
    return memory;
}

START_TEST(a_client_that_ruins_the_shared_memory_harms_nothing)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("clock.mode=timer", "shm.name=bridge"));
    int memory = borrow_memory(scratch_file("run/bridge.shm", NULL));
    ck_assert(ftruncate(memory, 0));
    static unsigned char junk[sizeof(struct lyap_region)];
    for (int round = 1; round <= 3; round++) {
        long before = rig_count(&rig, "malformed");
        memset(junk, round * 0x55, sizeof junk);
        ck_assert(pwrite(memory, junk, sizeof junk, 0) == sizeof junk);
        AWAIT(rig_count(&rig, "malformed") > before);
    }
    rig_connect(&rig, &(struct lyap_endpoint){.shm = "bridge"});
    UNTIL(rig.reply.certified, rig_steps(&rig, 1));
    rig_end(&rig);
}
END_TEST

struct advice {
    struct lyap_client *client;
    double proposal;
};

/* One turn of a policy process, then one tick. */
static void advise(struct rig *rig, struct advice *advice)
{
    struct lyap_estimate estimate;
    if (lyap_receive_estimate(advice->client, &estimate, 0.001)) {
        ck_assert(estimate.size == 3 && estimate.inputs == 1 && fabs(estimate.x[2] - 20) < 0.01);
        advice->proposal = -2 * estimate.x[0] - 2 * estimate.x[1];
        lyap_send_proposal(advice->client, &estimate, &advice->proposal);
    }
    rig_steps(rig, 1);
}

START_TEST(a_policy_process_may_hang_crash_and_restart)
{
    struct rig rig = {0};
    rig_start(&rig, WITH("clock.mode=frame", "sensors.timeout=1", "policy.kind=external",
                         _i == 2 ? "policy.shm=policy" : "policy.listen=127.0.0.1:0"));
    const char *address = text_at(rig_status(&rig), "policy_listen") + strlen("udp://");
    struct lyap_endpoint endpoint = {address, _i == 2 ? address : NULL, .json = _i == 1};
    rig_steps(&rig, 2);
    for (int life = 0; life < 2; life++) {
        ck_assert(rig.reply.verdict == LYAP_FALLBACK &&
                  rig.reply.reason == LYAP_REASON_NO_PROPOSAL);
        struct advice advice = {lyap_client_open(&endpoint, &(struct lyap_error){""}), NAN};
        UNTIL(rig.reply.verdict == LYAP_PASSED && rig.reply.u[0] == advice.proposal,
              advise(&rig, &advice));
        struct lyap_estimate stale;
        ck_assert(lyap_receive_estimate(advice.client, &stale, PATIENCE));
        rig_steps(&rig, 15);
        lyap_send_proposal(advice.client, &stale, &advice.proposal);
        lyap_client_close(advice.client);
        rig_steps(&rig, 1);
    }
    ck_assert(rig.reply.verdict == LYAP_FALLBACK && rig.reply.enable);
    rig_end(&rig);
    ck_assert(number_at(lines_in(rig.log, "stop"), "0.counters.late_proposals") >= 2);
    ck_assert_uint_eq(json_array_size(events_in(rig.log, "policy")), 2);
}
END_TEST

SUITE(access)
{
    tcase_add_test(tests, a_flood_from_a_second_sender_costs_no_reply);
    tcase_add_loop_test(tests, a_second_bridge_gets_in_only_after_silence, 0, 2);
    tcase_add_loop_test(tests, beyond_loopback_needs_a_key_or_a_peer, 0, 2);
    tcase_add_test(tests, instances_share_nothing_and_only_their_group_reaches_them);
    tcase_add_test(tests, a_client_that_ruins_the_shared_memory_harms_nothing);
    tcase_add_loop_test(tests, a_policy_process_may_hang_crash_and_restart, 0, 3);
}
