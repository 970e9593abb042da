/* The four messages of lyap-frames(7), and the table of what an encoding does with them. */
#ifndef LYAP_WIRE_MESSAGE_H
#define LYAP_WIRE_MESSAGE_H

#include <lyap/bridge.h>

#define LYAP_MAX_VALUES LYAP_MAX_OUTPUTS /* in a frame's y, or an estimate's x */
#define LYAP_MAX_FRAME_VALUES (LYAP_MAX_OUTPUTS + 5 * LYAP_MAX_INPUTS) /* in all its lists */
#define LYAP_FIELD_NAME_ROOM 48

enum lyap_message_kind {
    LYAP_FRAME = 1,
    LYAP_REPLY,
    LYAP_ESTIMATE,
    LYAP_PROPOSAL
};

/* A policy process's answer to the estimate of a tick. With no values it only subscribes. */
struct lyap_proposal {
    uint64_t tick;
    const double *u;
    size_t inputs;
};

struct lyap_message {
    enum lyap_message_kind kind;
    union {
        struct lyap_frame frame;
        struct lyap_reply reply;
        struct lyap_estimate estimate;
        struct lyap_proposal proposal;
    };
};

/* A message that was read, with the memory to which it points. */
struct lyap_message_buffer {
    struct lyap_message message;
    char unknown[LYAP_FIELD_NAME_ROOM]; /* a field that this reader has not met before, or "" */
    double command[LYAP_MAX_INPUTS], applied[LYAP_MAX_INPUTS], setpoint[LYAP_MAX_INPUTS];
    double setpoint_rate[LYAP_MAX_INPUTS], setpoint_acceleration[LYAP_MAX_INPUTS];
    double values[LYAP_MAX_VALUES];
};

/* Both calls are real-time safe, and for one thread at a time. */
struct lyap_encoding {
    /* NULL, or why the bytes are no message of the kind that the buffer names: static text. */
    const char *(*read)(struct lyap_encoding *encoding, const void *bytes, size_t size,
                        struct lyap_message_buffer *buffer);
    /* The size, or 0 if the message does not fit. */
    size_t (*write)(struct lyap_encoding *encoding, const struct lyap_message *message, void *bytes,
                    size_t room);
};

/* Enough for any message with so many values, however generously its numbers are spelt. */
static inline size_t lyap_message_room(size_t values)
{
    return 4096 + 40 * values;
}

#endif
