/* The ways from one thread or process to another. */
#include "suites.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/ring.h"
#include "base/triple.h"
#include "transport/mailbox.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VALUES 20000
#define WORDS 64
#define PAUSE_US 20

struct ways {
    struct lyap_ring *ring;
    struct lyap_triple triple;
    struct lyap_region region;
    struct lyap_mailboxes writer, reader;
};

static void fill(uint64_t *word, uint64_t value)
{
    for (size_t i = 0; i < WORDS; i++)
        word[i] = value;
}

static uint64_t value_in(const uint64_t *word)
{
    for (size_t i = 1; i < WORDS; i++)
        if (word[i] != word[0])
            ck_abort_msg("a value was torn");
    return word[0];
}

static void *write_all_ways(void *argument)
{
    struct ways *ways = argument;
    for (uint64_t value = 1, message[WORDS], *slot; value <= VALUES; value++) {
        fill(lyap_triple_draft(&ways->triple), value);
        lyap_triple_publish(&ways->triple);
        fill(message, value);
        lyap_mailboxes_send(&ways->writer, message, sizeof message, 1);
        while (!(slot = lyap_ring_claim(ways->ring)))
            usleep(PAUSE_US);
        fill(slot, value);
        lyap_ring_push(ways->ring);
    }
    return NULL;
}

static struct ways *open_ways(void)
{
    struct ways *ways = lyap_alloc(1, sizeof *ways);
    ways->ring = lyap_ring_new(500, WORDS * sizeof(uint64_t));
    lyap_triple_open(&ways->triple, WORDS * sizeof(uint64_t));
    lyap_mailboxes_open(&ways->writer, &ways->region.to_client, &ways->region.to_server);
    lyap_mailboxes_open(&ways->reader, &ways->region.to_server, &ways->region.to_client);
    return ways;
}

static void close_ways(struct ways *ways)
{
    lyap_triple_close(&ways->triple);
    free(ways->ring);
    free(ways);
}

START_TEST(values_arrive_whole_and_in_order)
{
    struct ways *ways = open_ways();
    pthread_t writer;
    ck_assert(!pthread_create(&writer, NULL, write_all_ways, ways));
    uint64_t latest = 0, message = 0, *slot;
    for (uint64_t value = 1; value <= VALUES; value++) {
        while (!(slot = lyap_ring_peek(ways->ring)))
            usleep(PAUSE_US);
        bool in_order = value_in(slot) == value;
        lyap_ring_pop(ways->ring);
        lyap_triple_update(&ways->triple);
        uint64_t newer = value_in(lyap_triple_latest(&ways->triple));
        in_order &= newer >= latest && newer >= value;
        latest = newer;
        for (struct lyap_datagram got; lyap_mailboxes_receive(&ways->reader, &got);) {
            in_order &= value_in(got.bytes) > message;
            message = value_in(got.bytes);
        }
        if (!in_order)
            ck_abort_msg("out of order at %lu", (unsigned long)value);
    }
    pthread_join(writer, NULL);
    ck_assert_uint_eq(message, VALUES);
    close_ways(ways);
}
END_TEST

START_TEST(scribbled_memory_yields_a_few_bounded_messages)
{
    struct ways *ways = open_ways();
    struct lyap_random random = lyap_random_seed(3, 0);
    struct lyap_mailbox *box = &ways->region.to_server;
    for (int round = 0; round < 200; round++) {
        box->sent = (uint32_t)lyap_random_bits(&random);
        for (size_t i = 0; i < LYAP_MAILBOX_SLOTS; i++) {
            box->slot[i].size = lyap_random_bits(&random) >> round % 64;
            box->slot[i].sent_ns = lyap_random_bits(&random);
        }
        int count = 0;
        for (struct lyap_datagram got; lyap_mailboxes_receive(&ways->reader, &got); count++)
            ck_assert(got.size <= sizeof ways->reader.word && got.arrived_ns > 0);
        ck_assert_int_lt(count, LYAP_MAILBOX_SLOTS);
    }
    close_ways(ways);
}
END_TEST

SUITE(channels)
{
    tcase_add_test(tests, values_arrive_whole_and_in_order);
    tcase_add_test(tests, scribbled_memory_yields_a_few_bounded_messages);
}
