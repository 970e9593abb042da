/* A datagram, as each kind of message in each encoding. A frame that fits goes on into the step. */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "wire/authentication.h"
#include "wire/bare.h"
#include "wire/json.h"
#include "wire/packed.h"

#include <stdlib.h>
#include <string.h>

#define ROOM 8192
#define TRANSCODE_ONE_IN 16

static struct lyap_encoding *json, *bare[4]; /* each width in each byte order */
static struct lyap_message_buffer buffer, again;

static void prepare(void)
{
    if (json)
        return;
    struct lyap_config config = *fuzz_motor()->config;
    struct lyap_error error;
    config.udp_bare_frame = "seq t y proposal applied setpoint enabled setpoint_rate";
    json = lyap_json_new(ROOM);
    for (size_t i = 0; i < LYAP_COUNT(bare); i++) {
        config.udp_bare = i / 2 ? LYAP_BARE_FLOATS : LYAP_BARE_DOUBLES;
        config.udp_byte_order = i % 2 ? LYAP_BIG_ENDIAN : LYAP_LITTLE_ENDIAN;
        bare[i] = lyap_bare_new(&config, fuzz_motor()->plant, &error);
        assert(bare[i]);
    }
}

static bool reads(struct lyap_encoding *encoding, enum lyap_message_kind kind, const void *bytes,
                  size_t size, struct lyap_message_buffer *into)
{
    into->message.kind = kind;
    return !encoding->read(encoding, bytes, size, into);
}

/* What the packed encoding writes, it reads, and writes again the same. */
static void check_round_trip(void)
{
    static char first[ROOM], second[ROOM];
    struct lyap_encoding *packed = lyap_packed();
    size_t size = packed->write(packed, &buffer.message, first, ROOM);
    if (!size)
        return;
    bool is_read = reads(packed, buffer.message.kind, first, size, &again);
    assert(is_read && packed->write(packed, &again.message, second, ROOM) == size);
    assert(!memcmp(first, second, size));
}

static bool take(double *into, const double *values, size_t count)
{
    return values && memcpy(into, values, count * sizeof *values);
}

static void step(const struct lyap_frame *frame)
{
    const struct lyap_controller *controller = fuzz_motor()->controller;
    if (frame->outputs != controller->plant->outputs)
        return;
    struct lyap_input input = {.y = frame->y, .seq = frame->seq, .drive_off = frame->drive_off};
    input.has_proposal = take(input.proposal, frame->proposal, frame->inputs);
    input.has_applied = take(input.applied, frame->applied, frame->inputs);
    input.has_setpoint = take(input.setpoint, frame->setpoint, frame->setpoints);
    input.has_setpoint_rate = take(input.setpoint_rate, frame->setpoint_rate, frame->setpoints);
    input.has_setpoint_acceleration =
        take(input.setpoint_acceleration, frame->setpoint_acceleration, frame->setpoints);
    fuzz_drive(controller, &input);
}

static void check_forgery(const uint8_t *data, size_t size)
{
    struct lyap_auth auth = {.key = "a key that no input knows", .is_server = true};
    void *copy = memcpy(lyap_alloc(size, 1), data, size);
    assert(lyap_auth_verify(&auth, copy, &size) == LYAP_AUTH_INVALID);
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char text[ROOM];
    prepare();
    struct lyap_encoding *encoding = size && data[0] == LYAP_PACKED_MARK ? lyap_packed() : json;
    for (int kind = LYAP_FRAME; kind <= LYAP_PROPOSAL; kind++) {
        if (!reads(encoding, kind, data, size, &buffer))
            continue;
        check_round_trip();
        json->write(json, &buffer.message, text, ROOM);
        if (kind == LYAP_FRAME)
            step(&buffer.message.frame);
    }
    for (size_t i = 0; i < LYAP_COUNT(bare); i++)
        if (reads(bare[i], LYAP_FRAME, data, size, &buffer))
            step(&buffer.message.frame);
    check_forgery(data, size);
    return 0;
}

/* The seeds are JSON: now and then one becomes its packed twin. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    prepare();
    for (int kind = LYAP_FRAME; seed % TRANSCODE_ONE_IN == 0 && kind <= LYAP_PROPOSAL; kind++)
        if (reads(json, kind, data, size, &buffer))
            return lyap_packed()->write(lyap_packed(), &buffer.message, data, room);
    return LLVMFuzzerMutate(data, size, room);
}
