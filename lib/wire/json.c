#include "wire/json.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/printable.h"
#include "config/text.h"
#include "wire/arena.h"
#include "wire/number.h"

#include <math.h>
#include <string.h>

#define MAX_UNKNOWN_FIELDS 16
#define EXACT_INTEGERS 9007199254740992.0 /* 2^53 */
/* Stands for NaN and Infinity: a number that the step refuses. */
#define UNUSABLE "1e99"

struct json_encoding {
    struct lyap_encoding encoding;
    struct lyap_arena arena;
    char *copy, *repaired;
    size_t unknown_count;
    char unknown[MAX_UNKNOWN_FIELDS][LYAP_FIELD_NAME_ROOM];
    _Alignas(LYAP_CACHE_LINE) char memory[];
};

void lyap_reply_fill(struct lyap_reply *reply, const struct lyap_record *record, size_t inputs,
                     size_t setpoints)
{
    reply->seq = record->seq;
    reply->tick = record->tick;
    reply->valid_for = record->valid_for;
    reply->V = record->V;
    reply->decay = record->decay;
    reply->drift = record->drift;
    reply->verdict = record->verdict;
    reply->reason = record->reason;
    reply->enable = record->enable;
    reply->certified = record->certified;
    reply->audit = record->audit;
    reply->inputs = inputs;
    reply->setpoints = setpoints;
    memcpy(reply->u, record->u, inputs * sizeof *reply->u);
    memcpy(reply->tube, record->tube, setpoints * sizeof *reply->tube);
}

void lyap_write_reply(struct lyap_writer *writer, const struct lyap_reply *reply)
{
    lyap_write_whole(writer, "seq", reply->seq);
    lyap_write_whole(writer, "tick", reply->tick);
    lyap_write_reals(writer, "u", reply->u, reply->inputs);
    lyap_write_flag(writer, "enable", reply->enable);
    lyap_write_real(writer, "valid_for", reply->valid_for);
    lyap_write_text(writer, "verdict", lyap_verdict_name(reply->verdict));
    lyap_write_flag(writer, "certified", reply->certified);
    lyap_write_flag(writer, "audit", reply->audit);
    lyap_write_text(writer, "reason", lyap_reason_name(reply->reason));
    lyap_write_real(writer, "V", reply->V);
    lyap_write_real(writer, "decay", reply->decay);
    lyap_write_real(writer, "drift", reply->drift);
    lyap_write_reals(writer, "tube",
                     reply->setpoints && !isnan(reply->tube[0]) ? reply->tube : NULL,
                     reply->setpoints);
}

static void write_frame(struct lyap_writer *writer, const struct lyap_frame *frame)
{
    lyap_write_whole(writer, "seq", frame->seq);
    lyap_write_reals(writer, "y", frame->y, frame->outputs);
    if (frame->has_t)
        lyap_write_real(writer, "t", frame->t);
    if (frame->proposal)
        lyap_write_reals(writer, "proposal", frame->proposal, frame->inputs);
    if (frame->applied)
        lyap_write_reals(writer, "applied", frame->applied, frame->inputs);
    if (frame->setpoint)
        lyap_write_reals(writer, "setpoint", frame->setpoint, frame->setpoints);
    if (frame->setpoint_rate)
        lyap_write_reals(writer, "setpoint_rate", frame->setpoint_rate, frame->setpoints);
    if (frame->setpoint_acceleration)
        lyap_write_reals(writer, "setpoint_acceleration", frame->setpoint_acceleration,
                         frame->setpoints);
    if (frame->drive_off)
        lyap_write_flag(writer, "enabled", false);
}

static size_t write_json(struct lyap_encoding *encoding, const struct lyap_message *message,
                         void *bytes, size_t room)
{
    (void)encoding;
    struct lyap_writer writer = lyap_write_begin(bytes, room);
    if (message->kind == LYAP_FRAME) {
        write_frame(&writer, &message->frame);
    } else if (message->kind == LYAP_REPLY) {
        lyap_write_reply(&writer, &message->reply);
    } else if (message->kind == LYAP_ESTIMATE) {
        const struct lyap_estimate *estimate = &message->estimate;
        lyap_write_whole(&writer, "tick", estimate->tick);
        lyap_write_reals(&writer, "x", estimate->x, estimate->size);
        lyap_write_reals(&writer, "u", estimate->u, estimate->inputs);
        lyap_write_reals(&writer, "setpoint", estimate->setpoint, estimate->setpoints);
    } else if (message->proposal.inputs) {
        lyap_write_whole(&writer, "tick", message->proposal.tick);
        lyap_write_reals(&writer, "proposal", message->proposal.u, message->proposal.inputs);
    }
    return lyap_write_end(&writer);
}

/* A null field is an absent one. */
static json_t *field(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static bool read_whole(const json_t *value, uint64_t *whole)
{
    double real = lyap_real_or_nan(value);
    if (!(real >= 0))
        return false;
    if (json_is_real(value) && (real != floor(real) || real > EXACT_INTEGERS))
        return false;
    *whole = json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)real;
    return true;
}

/* The count; 0 for no value, or -1. A lone number is a list of one, as MATLAB writes it. */
static long read_reals(const json_t *list, double *values, size_t room)
{
    if (!json_is_array(list)) {
        values[0] = lyap_real_or_nan(list);
        return !list ? 0 : json_is_number(list) ? 1 : -1;
    }
    size_t count = json_array_size(list);
    if (count > room)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const json_t *value = json_array_get(list, i);
        if (!json_is_number(value) && !json_is_null(value))
            return -1;
        values[i] = lyap_real_or_nan(value);
    }
    return (long)count;
}

static const char *read_rates(const json_t *object, struct lyap_message_buffer *buffer)
{
    struct lyap_frame *frame = &buffer->message.frame;
    long rates = read_reals(field(object, "setpoint_rate"), buffer->setpoint_rate, LYAP_MAX_INPUTS);
    long accelerations = read_reals(field(object, "setpoint_acceleration"),
                                    buffer->setpoint_acceleration, LYAP_MAX_INPUTS);
    long setpoints = (long)frame->setpoints;
    if ((rates && rates != setpoints) || (accelerations && accelerations != setpoints))
        return "setpoint_rate or setpoint_acceleration is not a number for each of the frame's "
               "setpoints";
    frame->setpoint_rate = rates ? buffer->setpoint_rate : NULL;
    frame->setpoint_acceleration = accelerations ? buffer->setpoint_acceleration : NULL;
    return NULL;
}

/* `scanned` values of y are in the buffer already. */
static const char *read_frame(const json_t *object, long scanned,
                              struct lyap_message_buffer *buffer)
{
    long outputs =
        scanned ? scanned : read_reals(field(object, "y"), buffer->values, LYAP_MAX_VALUES);
    long proposed = read_reals(field(object, "proposal"), buffer->command, LYAP_MAX_INPUTS);
    long applied = read_reals(field(object, "applied"), buffer->applied, LYAP_MAX_INPUTS);
    long setpoints = read_reals(field(object, "setpoint"), buffer->setpoint, LYAP_MAX_INPUTS);
    const json_t *t = field(object, "t"), *enabled = field(object, "enabled");
    if (outputs <= 0)
        return "y is missing, or not a list of numbers";
    if (proposed < 0 || applied < 0 || (proposed && applied && proposed != applied))
        return "proposal or applied is not a number for each input";
    if (setpoints < 0 || (t && !json_is_number(t)) ||
        (enabled && !json_is_boolean(enabled) && !json_is_number(enabled)))
        return "setpoint, t or enabled has the wrong type";
    struct lyap_frame *frame = &buffer->message.frame;
    *frame =
        (struct lyap_frame){.y = buffer->values,
                            .proposal = proposed ? buffer->command : NULL,
                            .applied = applied ? buffer->applied : NULL,
                            .setpoint = setpoints ? buffer->setpoint : NULL,
                            .outputs = (size_t)outputs,
                            .inputs = (size_t)(proposed ? proposed : applied),
                            .setpoints = (size_t)setpoints,
                            .t = json_number_value(t),
                            .has_t = t,
                            .wants_tube = true,
                            .drive_off = json_is_false(enabled) || lyap_real_or_nan(enabled) == 0};
    if (!read_whole(field(object, "seq"), &frame->seq))
        return "seq is missing, or not a whole number from 0 up";
    return read_rates(object, buffer);
}

static const char *read_reply(const json_t *object, struct lyap_reply *reply)
{
    *reply = (struct lyap_reply){.valid_for = lyap_real_or_nan(field(object, "valid_for")),
                                 .V = lyap_real_or_nan(field(object, "V")),
                                 .decay = lyap_real_or_nan(field(object, "decay")),
                                 .drift = lyap_real_or_nan(field(object, "drift")),
                                 .enable = json_is_true(field(object, "enable")),
                                 .certified = json_is_true(field(object, "certified")),
                                 .audit = json_is_true(field(object, "audit"))};
    while (reply->verdict < LYAP_VERDICTS &&
           !lyap_json_says(object, "verdict", lyap_verdict_name(reply->verdict)))
        reply->verdict++;
    for (enum lyap_reason r = LYAP_REASON_NONE + 1; r < LYAP_REASONS; r++)
        if (lyap_json_says(object, "reason", lyap_reason_name(r)))
            reply->reason = r;
    long inputs = read_reals(field(object, "u"), reply->u, LYAP_MAX_INPUTS);
    reply->inputs = (size_t)inputs;
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        reply->tube[i] = NAN;
    long setpoints = read_reals(field(object, "tube"), reply->tube, LYAP_MAX_INPUTS);
    reply->setpoints = (size_t)setpoints;
    bool whole = inputs > 0 && setpoints >= 0 && reply->verdict < LYAP_VERDICTS &&
                 read_whole(field(object, "seq"), &reply->seq) &&
                 read_whole(field(object, "tick"), &reply->tick);
    return whole ? NULL : "it is not a reply";
}

static const char *read_estimate(const json_t *object, struct lyap_message_buffer *buffer)
{
    long size = read_reals(field(object, "x"), buffer->values, LYAP_MAX_VALUES);
    long inputs = read_reals(field(object, "u"), buffer->command, LYAP_MAX_INPUTS);
    long setpoints = read_reals(field(object, "setpoint"), buffer->setpoint, LYAP_MAX_INPUTS);
    struct lyap_estimate *estimate = &buffer->message.estimate;
    *estimate = (struct lyap_estimate){.x = buffer->values,
                                       .u = buffer->command,
                                       .setpoint = buffer->setpoint,
                                       .size = (size_t)size,
                                       .inputs = (size_t)inputs,
                                       .setpoints = (size_t)setpoints};
    bool whole = size > 0 && inputs > 0 && setpoints >= 0 &&
                 read_whole(field(object, "tick"), &estimate->tick);
    return whole ? NULL : "it is not an estimate";
}

static const char *read_proposal(const json_t *object, struct lyap_message_buffer *buffer)
{
    long inputs = read_reals(field(object, "proposal"), buffer->command, LYAP_MAX_INPUTS);
    struct lyap_proposal *proposal = &buffer->message.proposal;
    *proposal = (struct lyap_proposal){.u = buffer->command, .inputs = (size_t)inputs};
    if (inputs < 0)
        return "proposal is not a number for each input";
    if (inputs && !read_whole(field(object, "tick"), &proposal->tick))
        return "tick is missing, or not a whole number";
    return NULL;
}

static bool is_familiar(const struct json_encoding *json, const char *key)
{
    static const char *const known[] = {"seq",
                                        "y",
                                        "proposal",
                                        "setpoint",
                                        "t",
                                        "applied",
                                        "enabled",
                                        "setpoint_rate",
                                        "setpoint_acceleration"};
    for (size_t i = 0; i < LYAP_COUNT(known); i++)
        if (!strcmp(key, known[i]))
            return true;
    for (size_t i = 0; i < json->unknown_count; i++)
        if (!strncmp(key, json->unknown[i], LYAP_FIELD_NAME_ROOM - 1))
            return true;
    return json->unknown_count == MAX_UNKNOWN_FIELDS;
}

static void find_unknown(struct json_encoding *json, json_t *object,
                         struct lyap_message_buffer *buffer)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        if (is_familiar(json, key))
            continue;
        char *name = json->unknown[json->unknown_count++];
        memcpy(name, key, strnlen(key, LYAP_FIELD_NAME_ROOM - 1));
        lyap_make_printable(memcpy(buffer->unknown, name, LYAP_FIELD_NAME_ROOM));
        return;
    }
}

/* The word's length if the text begins with it; else 0. */
static size_t word_at(const char *text, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - text) >= length && !memcmp(text, word, length) ? length : 0;
}

/*
 * Python writes NaN and Infinity, which are not JSON, and jansson refuses 1e999. A policy that
 * fails in this way must not take its frame's measurements with it, so inside the proposal they are
 * read as an unusable number.
 */
static json_t *parse_repaired(struct json_encoding *json, const char *text, size_t size)
{
    const char *end = text + size, *at = memmem(text, size, "\"proposal\"", strlen("\"proposal\""));
    if (!at)
        return NULL;
    at += strlen("\"proposal\"");
    const char *last = at; /* the next key, or the object's end */
    while (last < end && *last != '"' && *last != '}')
        last++;
    if (last == end)
        return NULL;
    char *to = mempcpy(json->repaired, text, (size_t)(at - text));
    while (at < last) {
        size_t word = word_at(at, last, "NaN") + word_at(at, last, "Infinity");
        const char *after = at + (word ? word : 1);
        bool is_unusable = word || (*at >= '0' && *at <= '9' &&
                                    lyap_text_decimal(at, &after) > LYAP_MAX_MAGNITUDE);
        to = is_unusable ? mempcpy(to, UNUSABLE, strlen(UNUSABLE))
                         : mempcpy(to, at, (size_t)(after - at));
        at = after;
    }
    to = mempcpy(to, last, (size_t)(end - last));
    return lyap_arena_parse(&json->arena, json->repaired, (size_t)(to - json->repaired));
}

static const char *read_json(struct lyap_encoding *encoding, const void *bytes, size_t size,
                             struct lyap_message_buffer *buffer)
{
    struct json_encoding *json = (struct json_encoding *)encoding;
    const char *text = bytes;
    if (size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3))
        text += 3, size -= 3;
    while (size && !text[size - 1]) /* C programs send the terminator too */
        size--;
    if (size > json->arena.longest)
        return "it is too long";
    long scanned = 0;
    if (buffer->message.kind == LYAP_FRAME) {
        memcpy(json->copy, text, size);
        json->copy[size] = '\0';
        scanned = lyap_scan_list(json->copy, &size, "\"y\"", buffer->values, LYAP_MAX_VALUES);
        text = json->copy;
    }
    json_t *object = lyap_arena_parse(&json->arena, text, size);
    if (!object)
        object = parse_repaired(json, text, size);
    if (!json_is_object(object))
        return "it is not one object of strict JSON";
    if (buffer->message.kind == LYAP_REPLY)
        return read_reply(object, &buffer->message.reply);
    if (buffer->message.kind == LYAP_ESTIMATE)
        return read_estimate(object, buffer);
    if (buffer->message.kind == LYAP_PROPOSAL)
        return read_proposal(object, buffer);
    find_unknown(json, object, buffer);
    return read_frame(object, scanned, buffer);
}

struct lyap_encoding *lyap_json_new(size_t longest)
{
    size_t arena_size = lyap_arena_size(longest);
    struct json_encoding *json =
        lyap_alloc(1, sizeof *json + arena_size + 3 * longest + LYAP_SCAN_PADDING);
    json->encoding = (struct lyap_encoding){read_json, write_json};
    json->arena = (struct lyap_arena){.bytes = json->memory, .longest = longest};
    json->repaired = json->memory + arena_size;
    json->copy = json->repaired + 2 * longest;
    return &json->encoding;
}
