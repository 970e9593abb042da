/* The JSON encoding: one object a datagram. */
#ifndef LYAP_WIRE_JSON_H
#define LYAP_WIRE_JSON_H

#include "base/json_writer.h"
#include "wire/message.h"

/* Reads texts of up to `longest` bytes. Release with free(). */
struct lyap_encoding *lyap_json_new(size_t longest);

/* A reply's fields, which a tick's log line has too. */
void lyap_write_reply(struct lyap_writer *writer, const struct lyap_reply *reply);
void lyap_reply_fill(struct lyap_reply *reply, const struct lyap_record *record, size_t inputs,
                     size_t setpoints);

#endif
