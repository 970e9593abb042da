/*
 * The format of flight recordings: a run of chunks, each with its kind, size and checksum. Files
 * joined end to end are a recording too. See lyap-telemetry(7).
 */
#ifndef LYAP_RECORDING_RECORDING_H
#define LYAP_RECORDING_RECORDING_H

#include "controller/loader.h"
#include "recording/row.h"
#include "telemetry/tick.h"

#include <stdio.h>

#define LYAP_RECORDING_SUFFIX ".lyrec"
#define LYAP_RECORDING_VERSION 3

enum lyap_chunk_kind {
    LYAP_CHUNK_HEAD = 0x4345524c, /* "LREC"; a struct lyap_recording_head */
    LYAP_CHUNK_FILE = 1,          /* a path, a NUL, the bytes */
    LYAP_CHUNK_ORIGIN,            /* the controller file's path and each override, NULs after all */
    LYAP_CHUNK_STATE,             /* a checkpoint before the next tick: a schema and its row */
    LYAP_CHUNK_OUTLOOK,           /* a row, from which the next ticks' snapshot was built */
    LYAP_CHUNK_TICK,              /* a row */
    LYAP_CHUNK_OUTLOOK_SCHEMA,
    LYAP_CHUNK_TICK_SCHEMA
};

struct lyap_recording_head {
    uint64_t version;
    char release[24], vector[16];
};

void lyap_chunks_add(struct lyap_chunks *chunks, enum lyap_chunk_kind kind, const void *bytes,
                     size_t size);
/* The head, the bundle's files and the origin: all that a replay needs to load the controller. */
void lyap_chunks_add_setup(struct lyap_chunks *chunks, const struct lyap_origin *origin,
                           const struct lyap_bundle *bundle);
/* The state, and the schemas of the outlooks and ticks that follow it. */
void lyap_chunks_add_checkpoint(struct lyap_chunks *chunks,
                                const struct lyap_controller *controller,
                                const struct lyap_state *state);
void lyap_chunks_add_outlook(struct lyap_chunks *chunks, const struct lyap_plant *plant,
                             const struct lyap_outlook *outlook);
void lyap_chunks_add_tick(struct lyap_chunks *chunks, const struct lyap_plant *plant,
                          const struct lyap_tick *tick);

enum lyap_chunk_result {
    LYAP_CHUNK_READ,
    LYAP_CHUNK_END,
    LYAP_CHUNK_CUT_SHORT,
    LYAP_CHUNK_DAMAGED
};

/* Replaces what `payload` holds, and puts a NUL after it. */
enum lyap_chunk_result lyap_chunk_read(FILE *file, uint32_t *kind, struct lyap_chunks *payload);
/* The fields of a checkpoint, pointing into it. */
bool lyap_chunk_state(const struct lyap_chunks *payload, struct lyap_fields *fields);

/* Both leave alone what is not stored, and are false for what does not fit the plant. */
bool lyap_outlook_take(struct lyap_outlook *outlook, const struct lyap_plant *plant,
                       const struct lyap_fields *stored);
/* The input, which points into `y`, and the main fields of the record. */
bool lyap_tick_take(struct lyap_tick *tick, double *y, const struct lyap_plant *plant,
                    const struct lyap_fields *stored);

#endif
