/*
 * The format of flight recordings: a run of chunks, each with its kind, size and checksum. Files
 * joined end to end are a recording too. See lyap-telemetry(7).
 */
#ifndef LYAP_RECORD_RECORDING_H
#define LYAP_RECORD_RECORDING_H

#include "record/assembly.h"
#include "record/tick.h"

#include <stdio.h>

#define LYAP_RECORDING_SUFFIX ".lyrec"
#define LYAP_RECORDING_VERSION 2

enum lyap_chunk_kind {
    LYAP_CHUNK_HEAD = 0x4345524c, /* "LREC"; a struct lyap_recording_head */
    LYAP_CHUNK_FILE = 1,          /* a path, a NUL, the bytes */
    LYAP_CHUNK_ORIGIN,            /* the controller file's path and each override, NULs after all */
    LYAP_CHUNK_STATE,             /* a checkpoint of the state before the next tick */
    LYAP_CHUNK_OUTLOOK,           /* from which the next ticks' snapshot was built */
    LYAP_CHUNK_TICK
};

struct lyap_recording_head {
    uint64_t version;
    char release[24], vector[16];
};

/* All zeros is empty. Release `bytes` with free(). */
struct lyap_chunks {
    char *bytes;
    size_t size, room;
};

void lyap_chunks_add(struct lyap_chunks *chunks, enum lyap_chunk_kind kind, const void *bytes,
                     size_t size);
/* The head, the shelf's files and the origin: all that a replay needs to load the controller. */
void lyap_chunks_add_setup(struct lyap_chunks *chunks, const struct lyap_origin *origin,
                           const struct lyap_shelf *shelf);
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
/* Fills in the input, which points into `y`, and the main fields of the record. */
bool lyap_chunk_tick(const struct lyap_chunks *payload, const struct lyap_plant *plant, double *y,
                     struct lyap_tick *tick);

#endif
