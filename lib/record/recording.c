#include "record/recording.h"

#include "base/memory.h"
#include "math/kernels.h"

#include <sodium.h>
#include <string.h>

#define READ_STEP (1 << 20) /* so that a false size costs no more memory than the file has */

struct chunk_header {
    uint32_t kind, size;
    unsigned char checksum[crypto_shorthash_BYTES];
};

/* Then u, and as many of applied, proposal, setpoint and y as are present. */
struct stored_tick {
    uint64_t tick, seq;
    int64_t t_ns, age_ns;
    double V, decay, drift;
    uint32_t missed;
    uint8_t command, stop_reason, verdict, reason, latch;
    uint8_t has_y, has_applied, has_proposal, has_setpoint, has_snapshot, restarted, drive_off;
    uint8_t enable, certified, audit, unused[5];
};

static void checksum(uint32_t kind, const void *bytes, size_t size, unsigned char *sum)
{
    unsigned char key[crypto_shorthash_KEYBYTES] = {0};
    memcpy(key, &kind, sizeof kind);
    crypto_shorthash(sum, bytes, size, key);
}

static char *extend(struct lyap_chunks *chunks, size_t size)
{
    if (chunks->size + size >= chunks->room) {
        chunks->room += chunks->room / 2 + size + 1;
        chunks->bytes = lyap_resize(chunks->bytes, chunks->room, 1);
    }
    chunks->size += size;
    return chunks->bytes + chunks->size - size;
}

static void put(struct lyap_chunks *chunks, const void *bytes, size_t size)
{
    if (size)
        memcpy(extend(chunks, size), bytes, size);
}

static size_t begin_chunk(struct lyap_chunks *chunks)
{
    extend(chunks, sizeof(struct chunk_header));
    return chunks->size;
}

static void end_chunk(struct lyap_chunks *chunks, enum lyap_chunk_kind kind, size_t start)
{
    struct chunk_header header = {.kind = kind, .size = (uint32_t)(chunks->size - start)};
    checksum(kind, chunks->bytes + start, header.size, header.checksum);
    memcpy(chunks->bytes + start - sizeof header, &header, sizeof header);
}

void lyap_chunks_add(struct lyap_chunks *chunks, enum lyap_chunk_kind kind, const void *bytes,
                     size_t size)
{
    size_t start = begin_chunk(chunks);
    put(chunks, bytes, size);
    end_chunk(chunks, kind, start);
}

void lyap_chunks_add_setup(struct lyap_chunks *chunks, const struct lyap_origin *origin,
                           const struct lyap_shelf *shelf)
{
    struct lyap_recording_head head = {LYAP_RECORDING_VERSION, PACKAGE_VERSION, ""};
    snprintf(head.vector, sizeof head.vector, "%s", lyap_vector_target());
    lyap_chunks_add(chunks, LYAP_CHUNK_HEAD, &head, sizeof head);
    for (const struct lyap_shelved *file = shelf->first; file; file = file->next) {
        size_t start = begin_chunk(chunks);
        put(chunks, file->path, strlen(file->path) + 1);
        put(chunks, file->bytes, file->size);
        end_chunk(chunks, LYAP_CHUNK_FILE, start);
    }
    size_t start = begin_chunk(chunks);
    put(chunks, origin->path, strlen(origin->path) + 1);
    for (size_t i = 0; i < origin->count; i++)
        put(chunks, origin->overrides[i], strlen(origin->overrides[i]) + 1);
    end_chunk(chunks, LYAP_CHUNK_ORIGIN, start);
}

/* The sizes in bytes of the arrays that follow a stored tick. */
struct tail {
    size_t u, applied, proposal, setpoint, y;
};

static struct tail tail_of(const struct stored_tick *stored, const struct lyap_plant *plant)
{
    size_t inputs = plant->inputs * sizeof(double);
    return (struct tail){inputs, stored->has_applied ? inputs : 0,
                         stored->has_proposal ? inputs : 0,
                         stored->has_setpoint ? plant->setpoints * sizeof(double) : 0,
                         stored->has_y ? plant->outputs * sizeof(double) : 0};
}

void lyap_chunks_add_tick(struct lyap_chunks *chunks, const struct lyap_plant *plant,
                          const struct lyap_tick *tick)
{
    const struct lyap_input *input = &tick->input;
    const struct lyap_record *record = &tick->record;
    struct stored_tick stored = {.tick = record->tick,
                                 .seq = input->seq,
                                 .t_ns = tick->t_ns,
                                 .age_ns = input->age_ns,
                                 .V = record->V,
                                 .decay = record->decay,
                                 .drift = record->drift,
                                 .missed = input->missed,
                                 .command = (uint8_t)input->command,
                                 .stop_reason = (uint8_t)input->stop_reason,
                                 .verdict = (uint8_t)record->verdict,
                                 .reason = (uint8_t)record->reason,
                                 .latch = (uint8_t)record->latch,
                                 .has_y = input->y != NULL,
                                 .has_applied = input->has_applied,
                                 .has_proposal = input->has_proposal,
                                 .has_setpoint = input->has_setpoint,
                                 .has_snapshot = tick->has_snapshot,
                                 .restarted = input->restarted,
                                 .drive_off = input->drive_off,
                                 .enable = record->enable,
                                 .certified = record->certified,
                                 .audit = record->audit};
    struct tail tail = tail_of(&stored, plant);
    size_t start = begin_chunk(chunks);
    put(chunks, &stored, sizeof stored);
    put(chunks, record->u, tail.u);
    put(chunks, input->applied, tail.applied);
    put(chunks, input->proposal, tail.proposal);
    put(chunks, input->setpoint, tail.setpoint);
    put(chunks, input->y, tail.y);
    end_chunk(chunks, LYAP_CHUNK_TICK, start);
}

static const char *get(const char *at, void *bytes, size_t size)
{
    memcpy(bytes, at, size);
    return at + size;
}

static void unpack(const struct stored_tick *stored, const double *y, struct lyap_tick *tick)
{
    tick->t_ns = stored->t_ns;
    tick->has_snapshot = stored->has_snapshot;
    tick->input = (struct lyap_input){.y = stored->has_y ? y : NULL,
                                      .seq = stored->seq,
                                      .age_ns = stored->age_ns,
                                      .missed = stored->missed,
                                      .restarted = stored->restarted,
                                      .drive_off = stored->drive_off,
                                      .has_applied = stored->has_applied,
                                      .has_proposal = stored->has_proposal,
                                      .has_setpoint = stored->has_setpoint,
                                      .command = stored->command,
                                      .stop_reason = stored->stop_reason};
    tick->record = (struct lyap_record){.tick = stored->tick,
                                        .V = stored->V,
                                        .decay = stored->decay,
                                        .drift = stored->drift,
                                        .verdict = stored->verdict,
                                        .reason = stored->reason,
                                        .latch = stored->latch,
                                        .enable = stored->enable,
                                        .certified = stored->certified,
                                        .audit = stored->audit};
}

bool lyap_chunk_tick(const struct lyap_chunks *payload, const struct lyap_plant *plant, double *y,
                     struct lyap_tick *tick)
{
    struct stored_tick stored;
    if (payload->size < sizeof stored)
        return false;
    const char *at = get(payload->bytes, &stored, sizeof stored);
    struct tail tail = tail_of(&stored, plant);
    size_t size = sizeof stored + tail.u + tail.applied + tail.proposal + tail.setpoint + tail.y;
    if (payload->size != size || stored.verdict >= LYAP_VERDICTS || stored.reason >= LYAP_REASONS ||
        stored.latch >= LYAP_REASONS || stored.stop_reason >= LYAP_REASONS)
        return false;
    unpack(&stored, y, tick);
    at = get(at, tick->record.u, tail.u);
    at = get(at, tick->input.applied, tail.applied);
    at = get(at, tick->input.proposal, tail.proposal);
    at = get(at, tick->input.setpoint, tail.setpoint);
    get(at, y, tail.y);
    return true;
}

enum lyap_chunk_result lyap_chunk_read(FILE *file, uint32_t *kind, struct lyap_chunks *payload)
{
    struct chunk_header header = {0};
    size_t got = fread(&header, 1, sizeof header, file);
    *kind = header.kind;
    if (got < sizeof header)
        return got ? LYAP_CHUNK_CUT_SHORT : LYAP_CHUNK_END;
    payload->size = 0;
    do {
        size_t left = header.size - payload->size, step = left < READ_STEP ? left : READ_STEP;
        if (fread(extend(payload, step), 1, step, file) < step)
            return LYAP_CHUNK_CUT_SHORT;
    } while (payload->size < header.size);
    payload->bytes[payload->size] = '\0';
    unsigned char sum[sizeof header.checksum];
    checksum(header.kind, payload->bytes, payload->size, sum);
    return memcmp(sum, header.checksum, sizeof sum) != 0 ? LYAP_CHUNK_DAMAGED : LYAP_CHUNK_READ;
}
