#include "wire/packed.h"

#include <endian.h>
#include <math.h>
#include <string.h>

#define PACKED_VERSION 1
#define EACH_TUBE 256

enum frame_flag {
    HAS_T = 1,
    HAS_PROPOSAL = 2,
    HAS_APPLIED = 4,
    HAS_SETPOINT = 8,
    DRIVE_OFF = 16,
    WANTS_TUBE = 32,
    HAS_RATE = 64,
    HAS_ACCELERATION = 128
};

enum reply_flag {
    ENABLE = 1,
    CERTIFIED = 2,
    AUDIT = 4
};

/* A reply has its verdict in `setpoints`; and in `values` its reason, below the tube's length. */
struct packed_header {
    uint8_t mark, version, kind, flags, inputs, setpoints;
    uint16_t values;
    uint64_t number;
};

_Static_assert(sizeof(struct packed_header) == 16, "the header has no padding");

/* Reading and writing run on past the end without touching memory, and are judged by `used`. */
struct cursor {
    bool is_reading;
    char *bytes;
    size_t used, size;
};

static void copy_words(void *to, const void *from, size_t count)
{
    for (size_t at = 0; at < count * sizeof(uint64_t); at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)from + at, sizeof word);
        word = htole64(word);
        memcpy((char *)to + at, &word, sizeof word);
    }
}

/* Between the datagram and the words, in the cursor's direction. NULL words are absent. */
static void transfer(struct cursor *cursor, const void *words, size_t count)
{
    size_t at = cursor->used;
    cursor->used += words ? count * sizeof(uint64_t) : 0;
    if (!words || cursor->used > cursor->size)
        return;
    if (cursor->is_reading)
        copy_words((void *)words, cursor->bytes + at, count);
    else
        copy_words(cursor->bytes + at, words, count);
}

/* The layout of what follows the header, for reading and writing alike. */
static void transfer_body(struct cursor *cursor, const struct lyap_message *message)
{
    const struct lyap_frame *frame = &message->frame;
    const struct lyap_reply *reply = &message->reply;
    const struct lyap_estimate *estimate = &message->estimate;
    if (message->kind == LYAP_FRAME) {
        transfer(cursor, frame->y, frame->outputs);
        transfer(cursor, frame->has_t ? &frame->t : NULL, 1);
        transfer(cursor, frame->proposal, frame->inputs);
        transfer(cursor, frame->applied, frame->inputs);
        transfer(cursor, frame->setpoint, frame->setpoints);
        transfer(cursor, frame->setpoint_rate, frame->setpoints);
        transfer(cursor, frame->setpoint_acceleration, frame->setpoints);
    } else if (message->kind == LYAP_REPLY) {
        transfer(cursor, &reply->tick, 1);
        transfer(cursor, &reply->valid_for, 1);
        transfer(cursor, &reply->V, 1);
        transfer(cursor, &reply->decay, 1);
        transfer(cursor, &reply->drift, 1);
        transfer(cursor, reply->u, reply->inputs);
        transfer(cursor, reply->tube, reply->setpoints);
    } else if (message->kind == LYAP_ESTIMATE) {
        transfer(cursor, estimate->x, estimate->size);
        transfer(cursor, estimate->u, estimate->inputs);
        transfer(cursor, estimate->setpoint, estimate->setpoints);
    } else {
        transfer(cursor, message->proposal.u, message->proposal.inputs);
    }
}

static struct packed_header make_header(const struct lyap_message *message, uint64_t number,
                                        int flags, size_t inputs, size_t setpoints, size_t values)
{
    return (struct packed_header){
        LYAP_PACKED_MARK, PACKED_VERSION,     (uint8_t)message->kind,    (uint8_t)flags,
        (uint8_t)inputs,  (uint8_t)setpoints, htole16((uint16_t)values), htole64(number)};
}

static struct packed_header header_of(const struct lyap_message *message)
{
    const struct lyap_frame *frame = &message->frame;
    const struct lyap_reply *reply = &message->reply;
    const struct lyap_estimate *estimate = &message->estimate;
    if (message->kind == LYAP_FRAME) {
        int flags = (frame->has_t ? HAS_T : 0) | (frame->proposal ? HAS_PROPOSAL : 0) |
                    (frame->applied ? HAS_APPLIED : 0) | (frame->setpoint ? HAS_SETPOINT : 0) |
                    (frame->drive_off ? DRIVE_OFF : 0) | (frame->wants_tube ? WANTS_TUBE : 0) |
                    (frame->setpoint_rate ? HAS_RATE : 0) |
                    (frame->setpoint_acceleration ? HAS_ACCELERATION : 0);
        return make_header(message, frame->seq, flags, frame->inputs, frame->setpoints,
                           frame->outputs);
    }
    if (message->kind == LYAP_REPLY) {
        int flags = (reply->enable ? ENABLE : 0) | (reply->certified ? CERTIFIED : 0) |
                    (reply->audit ? AUDIT : 0);
        return make_header(message, reply->seq, flags, reply->inputs, reply->verdict,
                           reply->reason + reply->setpoints * EACH_TUBE);
    }
    if (message->kind == LYAP_ESTIMATE)
        return make_header(message, estimate->tick, 0, estimate->inputs, estimate->setpoints,
                           estimate->size);
    return make_header(message, message->proposal.tick, 0, message->proposal.inputs, 0, 0);
}

static const char *begin_reply(struct packed_header header, struct lyap_reply *reply)
{
    if (header.setpoints >= LYAP_VERDICTS || header.values % EACH_TUBE >= LYAP_REASONS)
        return "its verdict or reason is unknown";
    *reply = (struct lyap_reply){.seq = header.number,
                                 .inputs = header.inputs,
                                 .verdict = header.setpoints,
                                 .reason = header.values % EACH_TUBE,
                                 .enable = header.flags & ENABLE,
                                 .certified = header.flags & CERTIFIED,
                                 .audit = header.flags & AUDIT,
                                 .setpoints = header.values / EACH_TUBE};
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        reply->tube[i] = NAN;
    return reply->setpoints > LYAP_MAX_INPUTS ? "its header counts too many values" : NULL;
}

/* Fills in what the header says, and points the message at the buffer's arrays. */
static const char *apply_header(struct packed_header header, struct lyap_message_buffer *buffer)
{
    struct lyap_message *message = &buffer->message;
    if (header.kind == LYAP_FRAME) {
        message->frame = (struct lyap_frame){
            .seq = header.number,
            .y = buffer->values,
            .proposal = header.flags & HAS_PROPOSAL ? buffer->command : NULL,
            .applied = header.flags & HAS_APPLIED ? buffer->applied : NULL,
            .setpoint = header.flags & HAS_SETPOINT ? buffer->setpoint : NULL,
            .outputs = header.values,
            .inputs = header.inputs,
            .setpoints = header.setpoints,
            .has_t = header.flags & HAS_T,
            .drive_off = header.flags & DRIVE_OFF,
            .wants_tube = header.flags & WANTS_TUBE,
            .setpoint_rate = header.flags & HAS_RATE ? buffer->setpoint_rate : NULL,
            .setpoint_acceleration =
                header.flags & HAS_ACCELERATION ? buffer->setpoint_acceleration : NULL};
        return NULL;
    }
    if (header.kind == LYAP_REPLY)
        return begin_reply(header, &message->reply);
    if (header.kind == LYAP_ESTIMATE) {
        message->estimate = (struct lyap_estimate){.tick = header.number,
                                                   .x = buffer->values,
                                                   .u = buffer->command,
                                                   .setpoint = buffer->setpoint,
                                                   .size = header.values,
                                                   .inputs = header.inputs,
                                                   .setpoints = header.setpoints};
    } else {
        message->proposal = (struct lyap_proposal){header.number, buffer->command, header.inputs};
    }
    return NULL;
}

static size_t write_packed(struct lyap_encoding *encoding, const struct lyap_message *message,
                           void *bytes, size_t room)
{
    (void)encoding;
    struct cursor cursor = {.bytes = bytes, .used = sizeof(struct packed_header), .size = room};
    transfer_body(&cursor, message);
    if (cursor.used > room)
        return 0;
    struct packed_header header = header_of(message);
    memcpy(bytes, &header, sizeof header);
    return cursor.used;
}

static const char *read_packed(struct lyap_encoding *encoding, const void *bytes, size_t size,
                               struct lyap_message_buffer *buffer)
{
    (void)encoding;
    struct packed_header header;
    if (size < sizeof header)
        return "it is shorter than a packed header";
    memcpy(&header, bytes, sizeof header);
    header.values = le16toh(header.values);
    header.number = le64toh(header.number);
    if (header.mark != LYAP_PACKED_MARK || header.version != PACKED_VERSION)
        return "it is not of version 1 of the packed encoding";
    if (header.kind != buffer->message.kind)
        return "it is another kind of message";
    if (header.inputs > LYAP_MAX_INPUTS || header.setpoints > LYAP_MAX_INPUTS ||
        (header.kind != LYAP_REPLY && header.values > LYAP_MAX_VALUES))
        return "its header counts too many values";
    const char *fault = apply_header(header, buffer);
    if (fault)
        return fault;
    struct cursor cursor = {.is_reading = true, (char *)bytes, sizeof header, size};
    transfer_body(&cursor, &buffer->message);
    return cursor.used != size ? "its length is not what its header says" : NULL;
}

struct lyap_encoding *lyap_packed(void)
{
    static struct lyap_encoding packed = {read_packed, write_packed};
    return &packed;
}
