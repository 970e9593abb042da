#include "recording/recording.h"

#include "base/memory.h"
#include "controller/fields.h"
#include "math/kernels.h"

#include <sodium.h>
#include <string.h>

#define READ_STEP (1 << 20) /* so that a false size costs no more memory than the file has */

struct chunk_header {
    uint32_t kind, size;
    unsigned char checksum[crypto_shorthash_BYTES];
};

static void checksum(uint32_t kind, const void *bytes, size_t size, unsigned char *sum)
{
    unsigned char key[crypto_shorthash_KEYBYTES] = {0};
    memcpy(key, &kind, sizeof kind);
    crypto_shorthash(sum, bytes, size, key);
}

static size_t begin_chunk(struct lyap_chunks *chunks)
{
    lyap_chunks_extend(chunks, sizeof(struct chunk_header));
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
    lyap_chunks_put(chunks, bytes, size);
    end_chunk(chunks, kind, start);
}

void lyap_chunks_add_setup(struct lyap_chunks *chunks, const struct lyap_origin *origin,
                           const struct lyap_bundle *bundle)
{
    struct lyap_recording_head head = {LYAP_RECORDING_VERSION, PACKAGE_VERSION, ""};
    snprintf(head.vector, sizeof head.vector, "%s", lyap_vector_target());
    lyap_chunks_add(chunks, LYAP_CHUNK_HEAD, &head, sizeof head);
    for (const struct lyap_bundled_file *file = bundle->first; file; file = file->next) {
        size_t start = begin_chunk(chunks);
        lyap_chunks_put(chunks, file->path, strlen(file->path) + 1);
        lyap_chunks_put(chunks, file->bytes, file->size);
        end_chunk(chunks, LYAP_CHUNK_FILE, start);
    }
    size_t start = begin_chunk(chunks);
    lyap_chunks_put(chunks, origin->path, strlen(origin->path) + 1);
    for (size_t i = 0; i < origin->count; i++)
        lyap_chunks_put(chunks, origin->overrides[i], strlen(origin->overrides[i]) + 1);
    end_chunk(chunks, LYAP_CHUNK_ORIGIN, start);
}

static void list_outlook(const struct lyap_outlook *outlook, const struct lyap_plant *plant,
                         struct lyap_fields *fields)
{
    const struct lyap_field table[] = {
        {LYAP_ONE("tick", WHOLE, outlook->tick)},
        {LYAP_ONE("epoch", WHOLE, outlook->epoch)},
        {LYAP_MANY("context", REAL, outlook->context, plant->contexts)},
        {LYAP_MANY("context_rate", REAL, outlook->context_rate, plant->contexts)},
        {LYAP_MANY("setpoint", REAL, outlook->setpoint, plant->setpoints)},
        {LYAP_ONE("moves", FLAG, outlook->moves)},
        {LYAP_MANY("gain_setpoint", REAL, outlook->gain_setpoint, plant->setpoints)},
    };
    fields->count = 0;
    lyap_fields_add(fields, table, LYAP_COUNT(table), 0);
}

/* A new member of the input needs a line here. One that is absent from a recording is zero. */
static void list_tick(const struct lyap_tick *tick, const double *y, bool *has_y,
                      const struct lyap_plant *plant, struct lyap_fields *fields)
{
    struct lyap_input *input = (struct lyap_input *)&tick->input;
    const struct lyap_record *record = &tick->record;
    size_t inputs = plant->inputs;
    const struct lyap_field table[] = {
        {LYAP_ONE("tick", WHOLE, record->tick)},
        {LYAP_ONE("t_ns", WHOLE, tick->t_ns)},
        {LYAP_ONE("has_snapshot", FLAG, tick->has_snapshot)},
        {LYAP_ONE("V", REAL, record->V)},
        {LYAP_ONE("decay", REAL, record->decay)},
        {LYAP_ONE("drift", REAL, record->drift)},
        {LYAP_ONE("verdict", CODE, record->verdict), .below = LYAP_VERDICTS},
        {LYAP_ONE("reason", CODE, record->reason), .below = LYAP_REASONS},
        {LYAP_ONE("latch", CODE, record->latch), .below = LYAP_REASONS},
        {LYAP_ONE("enable", FLAG, record->enable)},
        {LYAP_ONE("certified", FLAG, record->certified)},
        {LYAP_ONE("audit", FLAG, record->audit)},
        {LYAP_ONE("input.seq", WHOLE, input->seq)},
        {LYAP_ONE("input.age_ns", WHOLE, input->age_ns)},
        {LYAP_ONE("input.stretch_ns", WHOLE, input->stretch_ns)},
        {LYAP_ONE("input.missed", WHOLE, input->missed)},
        {LYAP_ONE("input.restarted", FLAG, input->restarted)},
        {LYAP_ONE("input.new_sender", FLAG, input->new_sender)},
        {LYAP_ONE("input.drive_off", FLAG, input->drive_off)},
        {LYAP_ONE("input.command", CODE, input->command)},
        {LYAP_ONE("input.stop_reason", CODE, input->stop_reason), .below = LYAP_REASONS},
        {LYAP_MANY("u", REAL, record->u, inputs)},
        {LYAP_MANY("tube", REAL, record->tube, plant->setpoints)},
        {LYAP_MANY("input.applied", REAL, input->applied, inputs), .present = &input->has_applied},
        {LYAP_MANY("input.proposal", REAL, input->proposal, inputs),
         .present = &input->has_proposal},
        {LYAP_MANY("input.setpoint", REAL, input->setpoint, plant->setpoints),
         .present = &input->has_setpoint},
        {LYAP_MANY("input.setpoint_rate", REAL, input->setpoint_rate, plant->setpoints),
         .present = &input->has_setpoint_rate},
        {LYAP_MANY("input.setpoint_acceleration", REAL, input->setpoint_acceleration,
                   plant->setpoints),
         .present = &input->has_setpoint_acceleration},
        {LYAP_MANY("input.y", REAL, y, plant->outputs), .present = has_y},
    };
    fields->count = 0;
    lyap_fields_add(fields, table, LYAP_COUNT(table), 0);
}

/* For a tick that is only read. `has_y` must last as long as the list. */
static void list_given_tick(const struct lyap_tick *tick, bool *has_y,
                            const struct lyap_plant *plant, struct lyap_fields *fields)
{
    static const double no_frame;
    *has_y = tick->input.y;
    list_tick(tick, *has_y ? tick->input.y : &no_frame, has_y, plant, fields);
}

enum chunk_parts {
    SCHEMA = 1,
    ROW = 2
};

static void add_fields(struct lyap_chunks *chunks, enum lyap_chunk_kind kind, unsigned parts,
                       const struct lyap_fields *fields)
{
    size_t start = begin_chunk(chunks);
    if (parts & SCHEMA)
        lyap_schema_write(fields, chunks);
    if (parts & ROW)
        lyap_row_write(fields, chunks);
    end_chunk(chunks, kind, start);
}

void lyap_chunks_add_checkpoint(struct lyap_chunks *chunks,
                                const struct lyap_controller *controller,
                                const struct lyap_state *state)
{
    struct lyap_fields fields;
    const struct lyap_tick blank = {0};
    bool has_y;
    lyap_state_fields(controller, state, &fields);
    add_fields(chunks, LYAP_CHUNK_STATE, SCHEMA | ROW, &fields);
    list_outlook(&blank.outlook, controller->plant, &fields);
    add_fields(chunks, LYAP_CHUNK_OUTLOOK_SCHEMA, SCHEMA, &fields);
    list_given_tick(&blank, &has_y, controller->plant, &fields);
    add_fields(chunks, LYAP_CHUNK_TICK_SCHEMA, SCHEMA, &fields);
}

void lyap_chunks_add_outlook(struct lyap_chunks *chunks, const struct lyap_plant *plant,
                             const struct lyap_outlook *outlook)
{
    struct lyap_fields fields;
    list_outlook(outlook, plant, &fields);
    add_fields(chunks, LYAP_CHUNK_OUTLOOK, ROW, &fields);
}

void lyap_chunks_add_tick(struct lyap_chunks *chunks, const struct lyap_plant *plant,
                          const struct lyap_tick *tick)
{
    struct lyap_fields fields;
    bool has_y;
    list_given_tick(tick, &has_y, plant, &fields);
    add_fields(chunks, LYAP_CHUNK_TICK, ROW, &fields);
}

bool lyap_chunk_state(const struct lyap_chunks *payload, struct lyap_fields *fields)
{
    size_t size = lyap_schema_measure((struct lyap_span){payload->bytes, payload->size});
    return lyap_row_read((struct lyap_span){payload->bytes, size},
                         (struct lyap_span){payload->bytes + size, payload->size - size}, fields);
}

bool lyap_outlook_take(struct lyap_outlook *outlook, const struct lyap_plant *plant,
                       const struct lyap_fields *stored)
{
    struct lyap_fields fields;
    list_outlook(outlook, plant, &fields);
    return lyap_fields_take(&fields, stored);
}

bool lyap_tick_take(struct lyap_tick *tick, double *y, const struct lyap_plant *plant,
                    const struct lyap_fields *stored)
{
    struct lyap_fields fields;
    bool has_y = false;
    list_tick(tick, y, &has_y, plant, &fields);
    bool fits = lyap_fields_take(&fields, stored);
    tick->input.y = has_y ? y : NULL;
    return fits;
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
        if (fread(lyap_chunks_extend(payload, step), 1, step, file) < step)
            return LYAP_CHUNK_CUT_SHORT;
    } while (payload->size < header.size);
    payload->bytes[payload->size] = '\0';
    unsigned char sum[sizeof header.checksum];
    checksum(header.kind, payload->bytes, payload->size, sum);
    return memcmp(sum, header.checksum, sizeof sum) != 0 ? LYAP_CHUNK_DAMAGED : LYAP_CHUNK_READ;
}
