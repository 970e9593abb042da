#include "wire/packed.h"

#include <endian.h>
#include <string.h>

#define PACKED_VERSION 1

enum frame_flag {
    HAS_T = 1,
    HAS_PROPOSAL = 2,
    HAS_APPLIED = 4,
    HAS_SETPOINT = 8,
    DRIVE_OFF = 16,
    FRAME_FLAGS = 31
};

enum reply_flag {
    ENABLE = 1,
    CERTIFIED = 2,
    AUDIT = 4
};

/* A reply has its verdict in `setpoints` and its reason in `values`. */
struct header {
    uint8_t mark, version, kind, flags, inputs, setpoints;
    uint16_t values;
    uint64_t number;
};

_Static_assert(sizeof(struct header) == 16, "the header has no padding");

/* Reading and writing run on past the end without touching memory, and are judged by `used`. */
struct cursor {
    const char *from;
    char *to;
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

static void put(struct cursor *cursor, const void *words, size_t count)
{
    size_t at = cursor->used;
    cursor->used += words ? count * sizeof(uint64_t) : 0;
    if (words && cursor->used <= cursor->size)
        copy_words(cursor->to + at, words, count);
}

static const double *get(struct cursor *cursor, void *words, size_t count)
{
    size_t at = cursor->used;
    cursor->used += count * sizeof(uint64_t);
    if (cursor->used <= cursor->size)
        copy_words(words, cursor->from + at, count);
    return words;
}

static struct header put_frame(struct cursor *cursor, const struct lyap_frame *frame)
{
    put(cursor, frame->y, frame->outputs);
    put(cursor, frame->has_t ? &frame->t : NULL, 1);
    put(cursor, frame->proposal, frame->inputs);
    put(cursor, frame->applied, frame->inputs);
    put(cursor, frame->setpoint, frame->setpoints);
    int flags = (frame->has_t ? HAS_T : 0) | (frame->proposal ? HAS_PROPOSAL : 0) |
                (frame->applied ? HAS_APPLIED : 0) | (frame->setpoint ? HAS_SETPOINT : 0) |
                (frame->drive_off ? DRIVE_OFF : 0);
    return (struct header){.flags = (uint8_t)flags,
                           .inputs = (uint8_t)frame->inputs,
                           .setpoints = (uint8_t)frame->setpoints,
                           .values = (uint16_t)frame->outputs,
                           .number = frame->seq};
}

static const char *get_frame(struct cursor *cursor, struct header header,
                             struct lyap_message_buffer *buffer)
{
    struct lyap_frame *frame = &buffer->message.frame;
    *frame = (struct lyap_frame){.seq = header.number,
                                 .outputs = header.values,
                                 .inputs = header.inputs,
                                 .setpoints = header.setpoints,
                                 .has_t = header.flags & HAS_T,
                                 .drive_off = header.flags & DRIVE_OFF};
    frame->y = get(cursor, buffer->values, frame->outputs);
    if (frame->has_t)
        get(cursor, &frame->t, 1);
    if (header.flags & HAS_PROPOSAL)
        frame->proposal = get(cursor, buffer->command, frame->inputs);
    if (header.flags & HAS_APPLIED)
        frame->applied = get(cursor, buffer->applied, frame->inputs);
    if (header.flags & HAS_SETPOINT)
        frame->setpoint = get(cursor, buffer->setpoint, frame->setpoints);
    return header.flags & ~FRAME_FLAGS ? "its header has an unknown flag" : NULL;
}

static struct header put_reply(struct cursor *cursor, const struct lyap_reply *reply)
{
    put(cursor, &reply->tick, 1);
    put(cursor, (double[]){reply->valid_for, reply->V, reply->decay, reply->drift}, 4);
    put(cursor, reply->u, reply->inputs);
    int flags = (reply->enable ? ENABLE : 0) | (reply->certified ? CERTIFIED : 0) |
                (reply->audit ? AUDIT : 0);
    return (struct header){.flags = (uint8_t)flags,
                           .inputs = (uint8_t)reply->inputs,
                           .setpoints = (uint8_t)reply->verdict,
                           .values = (uint16_t)reply->reason,
                           .number = reply->seq};
}

static const char *get_reply(struct cursor *cursor, struct header header, struct lyap_reply *reply)
{
    if (header.setpoints >= LYAP_VERDICTS || header.values >= LYAP_REASONS)
        return "its verdict or reason is unknown";
    *reply = (struct lyap_reply){.seq = header.number,
                                 .inputs = header.inputs,
                                 .verdict = header.setpoints,
                                 .reason = header.values,
                                 .enable = header.flags & ENABLE,
                                 .certified = header.flags & CERTIFIED,
                                 .audit = header.flags & AUDIT};
    get(cursor, &reply->tick, 1);
    get(cursor, &reply->valid_for, 1);
    get(cursor, &reply->V, 1);
    get(cursor, &reply->decay, 1);
    get(cursor, &reply->drift, 1);
    get(cursor, reply->u, reply->inputs);
    return NULL;
}

static struct header put_estimate(struct cursor *cursor, const struct lyap_estimate *estimate)
{
    put(cursor, estimate->x, estimate->size);
    put(cursor, estimate->u, estimate->inputs);
    put(cursor, estimate->setpoint, estimate->setpoints);
    return (struct header){.inputs = (uint8_t)estimate->inputs,
                           .setpoints = (uint8_t)estimate->setpoints,
                           .values = (uint16_t)estimate->size,
                           .number = estimate->tick};
}

static void get_estimate(struct cursor *cursor, struct header header,
                         struct lyap_message_buffer *buffer)
{
    struct lyap_estimate *estimate = &buffer->message.estimate;
    *estimate = (struct lyap_estimate){.tick = header.number,
                                       .size = header.values,
                                       .inputs = header.inputs,
                                       .setpoints = header.setpoints};
    estimate->x = get(cursor, buffer->values, estimate->size);
    estimate->u = get(cursor, buffer->command, estimate->inputs);
    estimate->setpoint = get(cursor, buffer->setpoint, estimate->setpoints);
}

static struct header put_body(struct cursor *cursor, const struct lyap_message *message)
{
    if (message->kind == LYAP_FRAME)
        return put_frame(cursor, &message->frame);
    if (message->kind == LYAP_REPLY)
        return put_reply(cursor, &message->reply);
    if (message->kind == LYAP_ESTIMATE)
        return put_estimate(cursor, &message->estimate);
    put(cursor, message->proposal.u, message->proposal.inputs);
    return (struct header){.inputs = (uint8_t)message->proposal.inputs,
                           .number = message->proposal.tick};
}

static const char *get_body(struct cursor *cursor, struct header header,
                            struct lyap_message_buffer *buffer)
{
    if (header.kind == LYAP_FRAME)
        return get_frame(cursor, header, buffer);
    if (header.kind == LYAP_REPLY)
        return get_reply(cursor, header, &buffer->message.reply);
    if (header.kind == LYAP_ESTIMATE)
        get_estimate(cursor, header, buffer);
    else
        buffer->message.proposal = (struct lyap_proposal){
            header.number, get(cursor, buffer->command, header.inputs), header.inputs};
    return NULL;
}

static size_t write_packed(struct lyap_encoding *encoding, const struct lyap_message *message,
                           void *bytes, size_t room)
{
    (void)encoding;
    struct cursor cursor = {.to = bytes, .used = sizeof(struct header), .size = room};
    struct header header = put_body(&cursor, message);
    if (cursor.used > room)
        return 0;
    header.mark = LYAP_PACKED_MARK;
    header.version = PACKED_VERSION;
    header.kind = (uint8_t)message->kind;
    header.values = htole16(header.values);
    header.number = htole64(header.number);
    memcpy(bytes, &header, sizeof header);
    return cursor.used;
}

static const char *read_packed(struct lyap_encoding *encoding, const void *bytes, size_t size,
                               struct lyap_message_buffer *buffer)
{
    (void)encoding;
    struct header header;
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
        header.values > LYAP_MAX_VALUES)
        return "its header counts too many values";
    struct cursor cursor = {.from = bytes, .used = sizeof header, .size = size};
    const char *fault = get_body(&cursor, header, buffer);
    return !fault && cursor.used != size ? "its length is not what its header says" : fault;
}

struct lyap_encoding *lyap_packed(void)
{
    static struct lyap_encoding packed = {read_packed, write_packed};
    return &packed;
}
