/*
 * The floors that lyapd is measured against.
 *
 * bench-probe echo udp|shm      prints its channel, then sends each datagram straight back
 * bench-probe ping udp|json|shm CONTROLLER SCENARIO SECONDS DAEMON ECHO
 *                               plays the scenario for lyapd, and half a period after each frame
 *                               sends the same bytes to the echo; prints both round trips in ns
 * bench-probe sgemm             prints one core's Gflop/s
 */
#include "base/clock.h"
#include "base/memory.h"
#include "design/setup.h"
#include "sim/machine.h"
#include "transport/link.h"
#include "transport/shm.h"

#include <cblas.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define PATIENCE_NS (5 * LYAP_NS_PER_SECOND)
#define SGEMM_SIZE 1024
#define SGEMM_ROUNDS 20

static struct lyap_error error = {"see the head of probe.c for usage"};

static void require(bool holds)
{
    if (holds)
        return;
    fprintf(stderr, "bench-probe: %s\n", error.text);
    exit(EXIT_FAILURE);
}

static void echo_udp(void)
{
    static char bytes[1 << 16];
    union lyap_sockaddr address;
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    require(!lyap_address_parse("127.0.0.1:0", true, &address, &error));
    lyap_fail(&error, "cannot listen");
    require(link >= 0 && !bind(link, &address.any, lyap_address_size(&address)) &&
            !getsockname(link, &address.any, &(socklen_t){sizeof address}));
    printf("%s\n", lyap_address_text(&address).text);
    fflush(stdout);
    for (;;) {
        socklen_t length = sizeof address;
        ssize_t size = recvfrom(link, bytes, sizeof bytes, 0, &address.any, &length);
        require(size >= 0 && sendto(link, bytes, (size_t)size, 0, &address.any, length) == size);
    }
}

static void echo_shm(void)
{
    struct lyap_channel *channel = lyap_shm_listen("echo", &error);
    require(channel);
    puts("echo");
    fflush(stdout);
    poll(&(struct pollfd){.fd = lyap_shm_listener(channel), .events = POLLIN}, 1, -1);
    lyap_shm_admit(channel);
    for (;;) {
        struct lyap_datagram datagram;
        while (channel->receive(channel, &datagram))
            channel->send(channel, datagram.bytes, datagram.size, &datagram.sender);
        channel->wait(channel, lyap_clock_now() + LYAP_NS_PER_SECOND / 50);
    }
}

/* From sending bytes to having the answer's, so that the client's own encoding is left out. */
static int64_t round_trip(struct lyap_channel *channel, const void *bytes, size_t size,
                          struct lyap_datagram *answer, int64_t patience)
{
    while (channel->receive(channel, answer))
        continue;
    int64_t began = lyap_clock_now();
    channel->send(channel, bytes, size, NULL);
    do
        channel->wait(channel, began + patience);
    while (!channel->receive(channel, answer) &&
           (answer->size = 0, lyap_clock_now() < began + patience));
    return lyap_clock_now() - began;
}

struct pinger {
    struct lyap_link daemon, echo;
    struct lyap_message_buffer buffer;
    size_t size; /* of the frame in daemon.outgoing */
};

static void write_frame(struct pinger *pinger, const struct lyap_machine *machine)
{
    struct lyap_link *link = &pinger->daemon;
    struct lyap_input input;
    lyap_machine_sense(machine, &input);
    const struct lyap_message frame = {
        LYAP_FRAME, .frame = {input.seq, input.y, .outputs = machine->scenario->plant->outputs}};
    pinger->size = link->encoding->write(link->encoding, &frame, link->outgoing, link->room);
}

static void play(struct pinger *pinger, struct lyap_machine *machine, uint64_t ticks)
{
    struct lyap_link *daemon = &pinger->daemon;
    const struct lyap_reply *reply = &pinger->buffer.message.reply;
    int64_t period = llround(machine->scenario->period * LYAP_NS_PER_SECOND);
    struct lyap_datagram answer = {0};
    write_frame(pinger, machine);
    lyap_fail(&error, "no answer");
    for (int64_t end = lyap_clock_now() + PATIENCE_NS; !answer.size;
         require(lyap_clock_now() < end))
        round_trip(pinger->echo.channel, daemon->outgoing, pinger->size, &answer, period);
    for (int64_t due = lyap_clock_now(); machine->tick < ticks; due += period) {
        write_frame(pinger, machine);
        lyap_clock_sleep_until(due);
        int64_t ours = round_trip(daemon->channel, daemon->outgoing, pinger->size, &answer, period);
        pinger->buffer.message.kind = LYAP_REPLY;
        bool heard = answer.size && !daemon->encoding->read(daemon->encoding, answer.bytes,
                                                            answer.size, &pinger->buffer);
        lyap_machine_step(machine, reply->u);
        lyap_clock_sleep_until(due + period / 2);
        int64_t bare =
            round_trip(pinger->echo.channel, daemon->outgoing, pinger->size, &answer, period);
        printf("%lld %lld %d\n", (long long)ours, (long long)bare, heard && reply->enable);
    }
}

static void ping(char **argument)
{
    static struct pinger pinger;
    static char printed[1 << 22]; /* so that no write disturbs the run */
    bool shared = !strcmp(argument[0], "shm");
    struct lyap_setup setup;
    require(!lyap_setup_open(&setup, argument[1], NULL, 0, &error));
    struct lyap_scenario *scenario =
        lyap_scenario_load(argument[2], setup.config, setup.plant, &error);
    require(scenario);
    for (int k = 0; k < 2; k++) {
        const struct lyap_endpoint endpoint = {.udp = argument[4 + k],
                                               .shm = shared ? argument[4 + k] : NULL,
                                               .json = !strcmp(argument[0], "json")};
        require(!lyap_link_connect(k ? &pinger.echo : &pinger.daemon, &endpoint, false, &error));
    }
    setvbuf(stdout, printed, _IOFBF, sizeof printed);
    scenario->ticks = (uint64_t)(strtod(argument[3], NULL) / scenario->period);
    play(&pinger, lyap_machine_new(scenario, 0, NULL), scenario->ticks);
}

static void sgemm(void)
{
    const int n = SGEMM_SIZE;
    const size_t count = (size_t)n * n;
    float *a = lyap_alloc(2 * count, sizeof *a);
    double best = INFINITY;
    openblas_set_num_threads(1);
    for (size_t i = 0; i < count; i++)
        a[i] = (float)(i % 7);
    for (int round = 0; round < SGEMM_ROUNDS; round++) {
        int64_t began = lyap_clock_now();
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, a, n, 0, a + count,
                    n);
        best = fmin(best, (double)(lyap_clock_now() - began));
    }
    printf("%g\n", 2.0 * n * n * n / best);
    free(a);
}

int main(int argc, char **argv)
{
    if (argc == 3 && !strcmp(argv[1], "echo"))
        (strcmp(argv[2], "shm") ? echo_udp : echo_shm)();
    else if (argc == 8 && !strcmp(argv[1], "ping"))
        ping(argv + 2);
    else if (argc == 2 && !strcmp(argv[1], "sgemm"))
        sgemm();
    else
        require(false);
    return EXIT_SUCCESS;
}
