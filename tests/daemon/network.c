/* Hosts with several addresses, or none yet. Each test has a network of its own, where it may. */
#include "daemon/rig.h"

#include "transport/udp.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#define LATE_HOST "192.0.2.1"

static void configure_interface(unsigned long request, struct ifreq interface)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert(!ioctl(fd, request, &interface));
    close(fd);
}

/* With loopback alone. False where the system allows none. */
static bool enter_own_network(void)
{
    if (unshare(CLONE_NEWNET)) {
        fputs("skipped: this needs the right to make a network namespace\n", stderr);
        return false;
    }
    configure_interface(SIOCSIFFLAGS, (struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP});
    return true;
}

static void bring_up_late_host(void)
{
    struct ifreq interface = {.ifr_name = "lo:1"};
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = inet_addr(LATE_HOST)};
    memcpy(&interface.ifr_addr, &address, sizeof address);
    configure_interface(SIOCSIFADDR, interface);
}

/* The client's socket is connected, so it hears only replies from the address that it sent to. */
START_TEST(frames_to_any_address_of_the_host_are_answered_from_it)
{
    struct rig rig = {0};
    enter_own_network();
    if (_i >= 2 && access("/proc/net/if_inet6", F_OK))
        return;
    rig_start(&rig, WITH(_i < 2 ? "udp.listen=0.0.0.0:0" : "udp.listen=[::]:0",
                         "udp.peer=127.0.0.1", "clock.mode=frame", "sensors.timeout=1"));
    char *address = lyap_format("127.0.0.%d%s", 1 + _i % 2, strrchr(rig.address, ':'));
    rig_connect(&rig, &(struct lyap_endpoint){.udp = address});
    for (int i = 0; i < 40; i++) {
        struct lyap_frame frame = rig_frame(&rig);
        ck_assert(lyap_send_frame(rig.client, &frame));
        UNTIL(rig.reply.enable && rig.reply.seq == frame.seq,
              lyap_receive_reply(rig.client, &rig.reply, 1));
        rig_move(rig.y, rig.reply.u[0]);
    }
    rig_end(&rig);
    free(address);
}
END_TEST

START_TEST(an_address_that_is_not_up_yet_is_waited_for)
{
    struct rig rig = {0};
    if (!enter_own_network())
        return;
    rig_start(&rig, WITH("udp.listen=" LATE_HOST ":5927", "udp.peer=" LATE_HOST));
    bring_up_late_host();
    rig_steps(&rig, 5);
    ck_assert(rig.reply.enable);
    rig_end(&rig);
    ck_assert(strstr(text_at(events_in(rig.log, "warning"), "0.message"), "waiting for it"));
}
END_TEST

START_TEST(a_plot_stream_with_no_route_only_warns_and_begins_later)
{
    struct rig rig = {0};
    ck_assert(strstr(rig_refusal(&rig, WITH("telemetry.stream=9870")), "address:port"));
    if (!enter_own_network())
        return;
    rig_start(&rig, WITH("telemetry.stream=" LATE_HOST ":9870"));
    rig_steps(&rig, 5);
    bring_up_late_host();
    union lyap_sockaddr address;
    struct lyap_error error;
    struct lyap_datagram got;
    ck_assert(!lyap_address_parse(LATE_HOST ":9870", true, &address, &error));
    struct lyap_channel *plot = lyap_udp_listen(&address, 4096, &error);
    UNTIL(plot->receive(plot, &got), rig_steps(&rig, 1));
    plot->close(plot);
    rig_end(&rig);
    ck_assert(strstr(text_at(events_in(rig.log, "warning"), "0.message"), "telemetry.stream"));
}
END_TEST

SUITE(network)
{
    tcase_add_loop_test(tests, frames_to_any_address_of_the_host_are_answered_from_it, 0, 4);
    tcase_add_test(tests, an_address_that_is_not_up_yet_is_waited_for);
    tcase_add_test(tests, a_plot_stream_with_no_route_only_warns_and_begins_later);
}
