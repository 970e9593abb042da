#include "wire/bare.h"

#include "base/memory.h"

#include <byteswap.h>
#include <endian.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " ,"
#define MAX_FIELDS 16
/* Both lists begin with the one field that is required. */
#define FRAME_FIELDS "y seq t proposal applied setpoint enabled setpoint_rate setpoint_acceleration"
#define REPLY_FIELDS "u tube seq tick enable valid_for verdict certified audit reason V decay drift"

enum frame_field {
    Y,
    SEQ,
    T,
    PROPOSAL,
    APPLIED,
    SETPOINT,
    ENABLED,
    RATE,
    ACCELERATION
};

/* The others are one number each. */
enum reply_field {
    U,
    TUBE,
    FIRST_SCALAR
};

struct layout {
    size_t count;
    int field[MAX_FIELDS];
    unsigned seen; /* a bit for each */
};

struct bare_encoding {
    struct lyap_encoding encoding;
    struct layout frame, reply;
    size_t width; /* of a number, in bytes */
    bool is_big_endian;
    size_t outputs, inputs, setpoints;
    size_t length[ACCELERATION + 1], frame_size;
    uint64_t arrivals; /* numbers the frames that have no seq */
    char wrong_size[80];
};

/* Between the wire's order and little-endian, either way, for a number in the word's low bytes. */
static uint64_t reorder(const struct bare_encoding *bare, uint64_t word)
{
    return bare->is_big_endian ? bswap_64(word) >> CHAR_BIT * (sizeof word - bare->width) : word;
}

static double get(const struct bare_encoding *bare, const char *at)
{
    uint64_t word = 0;
    memcpy(&word, at, bare->width);
    word = reorder(bare, le64toh(word));
    uint32_t half = (uint32_t)word;
    float single;
    double value;
    memcpy(&single, &half, sizeof single);
    memcpy(&value, &word, sizeof value);
    return bare->width == sizeof value ? value : single;
}

static char *put(const struct bare_encoding *bare, char *at, double value)
{
    /* Towards zero, so that a command at its limit stays inside it. */
    float single = (float)value;
    if (fabsf(single) > fabs(value))
        single = nextafterf(single, 0);
    uint32_t half;
    uint64_t word;
    memcpy(&half, &single, sizeof half);
    memcpy(&word, &value, sizeof word);
    word = htole64(reorder(bare, bare->width == sizeof word ? word : half));
    return mempcpy(at, &word, bare->width);
}

static const char *read_bare(struct lyap_encoding *encoding, const void *bytes, size_t size,
                             struct lyap_message_buffer *buffer)
{
    struct bare_encoding *bare = (struct bare_encoding *)encoding;
    if (size != bare->frame_size)
        return bare->wrong_size;
    struct lyap_frame *frame = &buffer->message.frame;
    *frame = (struct lyap_frame){.outputs = bare->outputs,
                                 .inputs = bare->inputs,
                                 .setpoints = bare->setpoints,
                                 .wants_tube = true};
    double seq = (double)bare->arrivals++, enabled = 1;
    double *const target[] = {buffer->values,
                              &seq,
                              &frame->t,
                              buffer->command,
                              buffer->applied,
                              buffer->setpoint,
                              &enabled,
                              buffer->setpoint_rate,
                              buffer->setpoint_acceleration};
    const double *given[LYAP_COUNT(target)] = {0};
    const char *at = bytes;
    for (size_t i = 0; i < bare->frame.count; i++) {
        int field = bare->frame.field[i];
        given[field] = target[field];
        for (size_t j = 0; j < bare->length[field]; j++, at += bare->width)
            target[field][j] = get(bare, at);
    }
    if (!(seq >= 0 && seq < (double)INT64_MAX && seq == floor(seq)))
        return "seq is not a whole number from 0 up; check udp.bare_frame and udp.byte_order";
    frame->seq = (uint64_t)seq;
    frame->y = given[Y];
    frame->proposal = given[PROPOSAL];
    frame->applied = given[APPLIED];
    frame->setpoint = given[SETPOINT];
    frame->setpoint_rate = given[RATE];
    frame->setpoint_acceleration = given[ACCELERATION];
    frame->has_t = given[T];
    frame->drive_off = enabled == 0;
    return NULL;
}

static size_t write_bare(struct lyap_encoding *encoding, const struct lyap_message *message,
                         void *bytes, size_t room)
{
    const struct bare_encoding *bare = (struct bare_encoding *)encoding;
    const struct lyap_reply *reply = &message->reply;
    const double scalar[] = {(double)reply->seq, (double)reply->tick, reply->enable,
                             reply->valid_for,   reply->verdict,      reply->certified,
                             reply->audit,       reply->reason,       reply->V,
                             reply->decay,       reply->drift};
    if (room < (bare->reply.count + reply->inputs + bare->setpoints) * bare->width)
        return 0;
    char *at = bytes;
    for (size_t i = 0; i < bare->reply.count; i++) {
        int field = bare->reply.field[i];
        const double *values = field == U      ? reply->u
                               : field == TUBE ? reply->tube
                                               : &scalar[field - FIRST_SCALAR];
        size_t count = field == U ? reply->inputs : field == TUBE ? bare->setpoints : 1;
        for (size_t j = 0; j < count; j++)
            at = put(bare, at, values[j]);
    }
    return (size_t)(at - (char *)bytes);
}

/* Moves to the next word and returns its length, or 0 at the end. */
static size_t next_word(const char **at)
{
    *at += strspn(*at, SEPARATORS);
    return strcspn(*at, SEPARATORS);
}

static int find_word(const char *words, const char *word, size_t length)
{
    size_t size;
    for (int index = 0; (size = next_word(&words)); words += size, index++)
        if (size == length && !strncmp(words, word, length))
            return index;
    return -1;
}

static int parse_layout(const struct lyap_config *config, const char *key, const char *text,
                        const char *fields, struct layout *layout, struct lyap_error *error)
{
    struct lyap_place place = lyap_config_place(config, key);
    for (size_t length; (length = next_word(&text)); text += length) {
        int field = find_word(fields, text, length);
        if (field < 0)
            return lyap_fail_at(error, place, "%s: '%.*s' is not one of: %s", key, (int)length,
                                text, fields);
        if (layout->seen & 1U << field)
            return lyap_fail_at(error, place, "%s names '%.*s' twice", key, (int)length, text);
        layout->seen |= 1U << field;
        layout->field[layout->count++] = field;
    }
    return layout->seen & 1 ? 0
                            : lyap_fail_at(error, place, "%s must include '%c'", key, fields[0]);
}

struct lyap_encoding *lyap_bare_new(const struct lyap_config *config,
                                    const struct lyap_plant *plant, struct lyap_error *error)
{
    struct bare_encoding bare = {
        .encoding = {read_bare, write_bare},
        .width = config->udp_bare == LYAP_BARE_FLOATS ? sizeof(float) : sizeof(double),
        .is_big_endian = config->udp_byte_order == LYAP_BIG_ENDIAN,
        .outputs = plant->outputs,
        .inputs = plant->inputs,
        .setpoints = plant->setpoints,
        .length = {plant->outputs, 1, 1, plant->inputs, plant->inputs, plant->setpoints, 1,
                   plant->setpoints, plant->setpoints}};
    if (parse_layout(config, "udp.bare_frame", config->udp_bare_frame, FRAME_FIELDS, &bare.frame,
                     error) ||
        parse_layout(config, "udp.bare_reply", config->udp_bare_reply, REPLY_FIELDS, &bare.reply,
                     error))
        return NULL;
    if (bare.frame.seen & (1U << RATE | 1U << ACCELERATION) &&
        !(bare.frame.seen & 1U << SETPOINT)) {
        lyap_fail_at(error, lyap_config_place(config, "udp.bare_frame"),
                     "udp.bare_frame must include 'setpoint' beside its rate or acceleration");
        return NULL;
    }
    for (size_t i = 0; i < bare.frame.count; i++)
        bare.frame_size += bare.length[bare.frame.field[i]] * bare.width;
    snprintf(bare.wrong_size, sizeof bare.wrong_size, "udp.bare_frame makes %zu bytes",
             bare.frame_size);
    return memcpy(lyap_alloc(1, sizeof bare), &bare, sizeof bare);
}
