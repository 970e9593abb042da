/* Bridges that send from one socket and receive on another, as Simulink's and PLECS's blocks do. */
#include "daemon/rig.h"

#include "transport/address.h"
#include "transport/endpoint.h"

#include <sys/stat.h>

/* A receive block. */
struct inbox {
    int socket;
    char *port, *address; /* as settings for udp.reply */
};

static struct inbox open_inbox(const char *host)
{
    static struct lyap_pool *texts;
    union lyap_sockaddr address;
    char text[80];
    struct inbox inbox = {.socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    ck_assert(!lyap_address_parse(host, false, &address, &(struct lyap_error){""}));
    ck_assert(!bind(inbox.socket, &address.any, lyap_address_size(&address)));
    ck_assert(!getsockname(inbox.socket, &address.any, &(socklen_t){sizeof address}));
    snprintf(text, sizeof text, "udp.reply=%u", lyap_address_port(&address));
    inbox.port = lyap_pool_text(&texts, text);
    snprintf(text, sizeof text, "udp.reply=%s", lyap_address_text(&address).text);
    inbox.address = lyap_pool_text(&texts, text);
    return inbox;
}

static bool is_empty(int socket)
{
    return recv(socket, &(char){0}, 1, MSG_DONTWAIT) < 0;
}

static json_t *exchange(int outbox, int inbox, int seq)
{
    char text[1024];
    send(outbox, text, (size_t)sprintf(text, "{\"seq\": %d, \"y\": [0, 0, 20]}", seq), 0);
    json_t *reply;
    do
        reply = keep(json_loadb(text, rig_receive(inbox, text, sizeof text), 0, NULL));
    while (number_at(reply, "seq") != seq);
    return reply;
}

static bool enables(json_t *reply)
{
    return json_is_true(json_object_get(reply, "enable"));
}

/* 1.5, -2.25, 20 and 7 in big-endian, spelt out so that no code of ours has a say. */
static const uint8_t big_doubles[4][8] = {{0x3f, 0xf8}, {0xc0, 0x02}, {0x40, 0x34}, {0x40, 0x1c}};
static const uint8_t big_floats[4][4] = {{0x3f, 0xc0}, {0xc0, 0x10}, {0x41, 0xa0}, {0x40, 0xe0}};

START_TEST(separate_blocks_work_in_each_width_and_byte_order)
{
    struct rig rig = {0};
    bool is_big = _i % 2;
    size_t width = _i / 2 ? sizeof(float) : sizeof(double);
    struct inbox inbox = open_inbox("127.0.0.1");
    rig_start(&rig, WITH(inbox.port, _i / 2 ? "udp.bare=floats" : "udp.bare=doubles",
                         is_big ? "udp.byte_order=big" : "udp.byte_order=little",
                         "udp.bare_frame=y seq", "udp.bare_reply=seq u"));
    const uint8_t *big = _i / 2 ? (const void *)big_floats : big_doubles;
    uint8_t frame[sizeof big_doubles], reply[sizeof frame];
    for (size_t i = 0; i < 4 * width; i++)
        frame[i] = big[is_big ? i : i ^ (width - 1)];
    int outbox = rig_socket(&rig);
    send(outbox, frame, 4 * width, 0);
    ck_assert_uint_eq(rig_receive(inbox.socket, reply, sizeof reply), 2 * width);
    ck_assert_mem_eq(reply, frame + 3 * width, width);
    rig_end(&rig);
    ck_assert(is_empty(outbox));
    json_t *ticks = lines_in(rig.log, "tick");
    ck_assert(fabs(number_at(ticks, "0.x.0") - 1.5) < 0.1 &&
              fabs(number_at(ticks, "0.x.1") + 2.25) < 0.1);
}
END_TEST

START_TEST(replies_go_to_another_host_through_a_reload_and_to_the_end)
{
    struct rig rig = {0};
    struct inbox inbox = open_inbox("127.0.0.2");
    rig_start(&rig, WITH(inbox.address, "clock.mode=frame"));
    int outbox = rig_socket(&rig), seq = 0;
    UNTIL(enables(exchange(outbox, inbox.socket, seq)), seq++);
    ck_assert_pstr_eq(rig_order(&rig, "reload", NULL), NULL);
    UNTIL(enables(exchange(outbox, inbox.socket, ++seq)), (void)0);
    rig_end(&rig);
    char last[1024] = "";
    UNTIL(strstr(last, "\"shutdown\""), rig_receive(inbox.socket, last, sizeof last - 1));
    ck_assert(is_empty(outbox));
}
END_TEST

START_TEST(a_reload_cannot_move_the_replies)
{
    struct rig rig = {0};
    rig_start(&rig, NULL);
    scratch_file("controller.yaml", "plant: plant.yaml\nclock: {mode: lockstep}\n"
                                    "udp: {listen: '127.0.0.1:0', reply: 5928}\n");
    ck_assert(strstr(rig_order(&rig, "reload", NULL), "udp.reply"));
    rig_steps(&rig, 1);
    rig_end(&rig);
}
END_TEST

/* Each run of a model sends from a new port, and receives on the same one. */
START_TEST(a_model_that_runs_again_gets_the_safe_command_until_it_is_resumed)
{
    struct rig rig = {0};
    struct inbox inbox = open_inbox("127.0.0.1");
    rig_start(&rig, WITH(inbox.port, "clock.mode=frame", "supervisor.action.silence=stop"));
    int first = rig_socket(&rig), second = rig_socket(&rig), seq = 0;
    while (seq < 4)
        exchange(first, inbox.socket, seq++);
    AWAIT(text_at(rig_status(&rig), "latch")[0]);
    for (seq = 1000; seq < 1005; seq++)
        ck_assert(!enables(exchange(second, inbox.socket, seq)));
    UNTIL(enables(exchange(second, inbox.socket, seq++)), rig_order(&rig, "resume", NULL));
    rig_end(&rig);
    ck_assert(is_empty(first) && is_empty(second));
}
END_TEST

START_TEST(the_client_takes_its_replies_there_with_or_without_a_key)
{
    struct rig rig = {0};
    struct inbox inbox = open_inbox("127.0.0.2");
    const char *key = scratch_file("key", "a key of at least thirty-two bytes");
    chmod(key, S_IRUSR);
    char *setting = lyap_format("udp.key=%s", _i ? key : "");
    rig_start(&rig, WITH(inbox.address, setting));
    struct lyap_endpoint endpoint = {
        .udp = rig.address, .key = _i ? key : NULL, .reply = strchr(inbox.address, '=') + 1};
    struct lyap_error error;
    ck_assert(!lyap_client_open(&endpoint, &error) && strstr(error.text, "cannot take replies"));

    /* The reply, or the offer of a session, does not go back to a client on another port. */
    struct lyap_frame frame = rig_frame(&rig);
    rig_connect(&rig, &(struct lyap_endpoint){.key = endpoint.key});
    lyap_send_frame(rig.client, &frame);
    rig_receive(inbox.socket, &(char){0}, 1);

    close(inbox.socket);
    rig_connect(&rig, &endpoint);
    rig_steps(&rig, 3);
    ck_assert(rig.reply.enable);
    rig_end(&rig);
    free(setting);
}
END_TEST

static const char *const mistakes[][2] = {{"udp.reply=70000", "not a port or address:port"},
                                          {"udp.reply=127.0.0.1", "not a port or address:port"},
                                          {"udp.reply=0", "port 0"},
                                          {"udp.reply=0.0.0.0:5928", "give the port alone"},
                                          {"udp.reply=[::1]:5928", "cannot reach"},
                                          {"udp.reply=192.0.2.1:5928", "cannot reach"},
                                          {"udp.reply=5927", "would come back"},
                                          {"udp.reply=127.0.0.1:5927", "would come back"},
                                          {"udp.byte_order=big", "needs udp.bare"}};

START_TEST(replies_that_could_not_arrive_are_refused)
{
    struct lyap_error error = {""};
    struct lyap_config *config =
        lyap_config_parse("c.yaml", "plant: p", 8, mistakes[_i], 1, &error);
    ck_assert(config && lyap_frames_check(config, NULL, &error));
    ck_assert_msg(strstr(error.text, mistakes[_i][1]), "%s", error.text);
    lyap_config_free(config);
}
END_TEST

SUITE(replies)
{
    tcase_add_loop_test(tests, separate_blocks_work_in_each_width_and_byte_order, 0, 4);
    tcase_add_test(tests, replies_go_to_another_host_through_a_reload_and_to_the_end);
    tcase_add_test(tests, a_reload_cannot_move_the_replies);
    tcase_add_test(tests, a_model_that_runs_again_gets_the_safe_command_until_it_is_resumed);
    tcase_add_loop_test(tests, the_client_takes_its_replies_there_with_or_without_a_key, 0, 2);
    tcase_add_loop_test(tests, replies_that_could_not_arrive_are_refused, 0, LYAP_COUNT(mistakes));
}
