#include "recording/replay.h"

#include "base/memory.h"
#include "controller/fields.h"
#include "controller/intake.h"
#include "math/kernels.h"
#include "recording/format2.h"
#include "recording/recording.h"
#include "telemetry/disk.h"
#include "telemetry/lines.h"
#include "telemetry/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OVERRIDES 256
#define LINE_ROOM (1 << 18)
#define OLDEST_VERSION 2
#define MISPLACED "a chunk is out of place, or of the wrong size"
#define UNSOUND "holds what no lyapd wrote, or what only a later release knows"

struct replay {
    const struct lyap_replay_options *options;
    struct lyap_replay_result *result;
    struct lyap_chunks payload, outlook_schema, tick_schema;
    struct lyap_fields stored; /* the payload's */
    struct lyap_bundle bundle;
    struct lyap_setup setup;
    struct lyap_shadow other;
    struct lyap_log_metadata metadata;
    struct lyap_state *state;
    struct lyap_snapshot *snapshot;
    struct lyap_tick tick;
    uint64_t version;      /* of the last head; 0 before the first */
    bool is_own, is_exact; /* by that head: this release, and this vector target too */
    bool has_state, has_snapshot;
    double y[LYAP_MAX_OUTPUTS];
    char line[LINE_ROOM];
};

static void unload(struct replay *replay)
{
    free(replay->state);
    free(replay->snapshot);
    replay->state = NULL;
    replay->snapshot = NULL;
    lyap_shadow_close(&replay->other);
    lyap_setup_close(&replay->setup);
}

static int take_head(struct replay *replay, struct lyap_error *error)
{
    struct lyap_recording_head head = {0};
    size_t size = replay->payload.size;
    memcpy(&head, replay->payload.bytes, size < sizeof head ? size : sizeof head);
    if (head.version < OLDEST_VERSION || head.version > LYAP_RECORDING_VERSION ||
        size != sizeof head)
        return lyap_fail(error, "recording format %" PRIu64 "; this lyapctl reads formats %d to %d",
                         head.version, OLDEST_VERSION, LYAP_RECORDING_VERSION);
    struct lyap_replay_result *result = replay->result;
    replay->version = head.version;
    replay->is_own = strncmp(head.release, PACKAGE_VERSION, sizeof head.release) == 0;
    replay->is_exact =
        replay->is_own && strncmp(head.vector, lyap_vector_target(), sizeof head.vector) == 0;
    result->is_exact &= replay->is_exact;
    if (!replay->is_own) {
        snprintf(result->other_release, sizeof result->other_release, "%.*s",
                 (int)sizeof head.release - 1, head.release);
        lyap_make_printable(result->other_release);
    }
    lyap_bundle_clear(&replay->bundle);
    replay->outlook_schema.size = replay->tick_schema.size = 0;
    replay->has_state = false;
    return 0;
}

static int take_file(struct replay *replay, struct lyap_error *error)
{
    const struct lyap_chunks *payload = &replay->payload;
    size_t path_size = strlen(payload->bytes) + 1;
    if (path_size > payload->size)
        return lyap_fail(error, MISPLACED);
    lyap_bundle_add(&replay->bundle, payload->bytes, payload->bytes + path_size,
                    payload->size - path_size);
    return 0;
}

static void log_line(struct replay *replay, const char *type, const double *other)
{
    if (!replay->options->log)
        return;
    struct lyap_writer writer = lyap_write_begin(replay->line, sizeof replay->line);
    lyap_write_type(&writer, type, replay->tick.t_ns);
    if (!strcmp(type, "start")) {
        lyap_write_whole(&writer, "schema", LYAP_TELEMETRY_SCHEMA);
        lyap_write_text(&writer, "name", "replay");
        lyap_write_metadata(&writer, &replay->metadata);
    } else {
        lyap_write_tick(&writer, &replay->metadata, &replay->tick, other);
    }
    fwrite(replay->line, 1, lyap_write_end(&writer), replay->options->log);
}

static int take_origin(struct replay *replay, struct lyap_error *error)
{
    const char *overrides[MAX_OVERRIDES], *at = replay->payload.bytes;
    struct lyap_origin origin = {at, overrides, 0};
    const char *end = at + replay->payload.size;
    while ((at += strlen(at) + 1) < end && origin.count < MAX_OVERRIDES)
        overrides[origin.count++] = at;
    unload(replay);
    replay->has_state = false;
    if (lyap_setup_load_bundled(&replay->setup, &origin, &replay->bundle, error))
        return -1;
    lyap_bundle_clear(&replay->bundle);
    const struct lyap_controller *controller = replay->setup.controller;
    const char *other = replay->options->other_model;
    if (other && lyap_shadow_open(&replay->other, controller, other, error))
        return -1;
    replay->state = lyap_state_new(controller);
    replay->snapshot = lyap_snapshot_new(controller);
    replay->metadata = lyap_log_metadata_of(controller, NULL);
    memcpy(replay->tick.setpoint, controller->setpoint, sizeof controller->setpoint);
    if (!replay->result->setups++)
        log_line(replay, "start", NULL);
    return 0;
}

/* Keeps the payload, and leaves the schema's old memory for the next one. */
static int take_schema(struct replay *replay, struct lyap_chunks *schema)
{
    struct lyap_chunks spare = *schema;
    *schema = replay->payload;
    replay->payload = spare;
    return 0;
}

static bool read_fields(struct replay *replay, enum lyap_chunk_kind kind)
{
    const struct lyap_chunks *payload = &replay->payload;
    if (replay->version == 2)
        return lyap_format2_fields(kind, payload, replay->setup.plant, &replay->stored);
    if (kind == LYAP_CHUNK_STATE)
        return lyap_chunk_state(payload, &replay->stored);
    const struct lyap_chunks *schema =
        kind == LYAP_CHUNK_TICK ? &replay->tick_schema : &replay->outlook_schema;
    return lyap_row_read((struct lyap_span){schema->bytes, schema->size},
                         (struct lyap_span){payload->bytes, payload->size}, &replay->stored);
}

static int take_state(struct replay *replay, struct lyap_error *error)
{
    const struct lyap_controller *controller = replay->setup.controller;
    if (!replay->state)
        return lyap_fail(error, MISPLACED);
    free(replay->state);
    replay->state = lyap_state_new(controller);
    if (!read_fields(replay, LYAP_CHUNK_STATE) ||
        !lyap_state_take(controller, replay->state, &replay->stored, LYAP_GROUPS))
        return lyap_fail(error, "a checkpoint " UNSOUND);
    replay->has_state = true;
    replay->has_snapshot = false;
    return 0;
}

static int take_outlook(struct replay *replay, struct lyap_error *error)
{
    struct lyap_outlook *outlook = &replay->tick.outlook;
    *outlook = (struct lyap_outlook){0};
    if (!replay->has_state || !read_fields(replay, LYAP_CHUNK_OUTLOOK) ||
        !lyap_outlook_take(outlook, replay->setup.plant, &replay->stored))
        return lyap_fail(error, MISPLACED);
    lyap_snapshot_build(replay->setup.controller, outlook, replay->snapshot);
    replay->has_snapshot = true;
    return 0;
}

static bool same_bits(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static const char *or_none(enum lyap_reason reason)
{
    return reason ? lyap_reason_name(reason) : "none";
}

static int compare_tubes(const struct lyap_plant *plant, const struct lyap_record *then,
                         const struct lyap_record *now, struct lyap_error *difference)
{
    for (size_t i = 0; i < plant->setpoints; i++)
        if (!same_bits(then->tube[i], now->tube[i]))
            return lyap_fail(difference, "the tube of %s was %.17g, and is now %.17g",
                             plant->variable[plant->setpoint_state[i]].name, then->tube[i],
                             now->tube[i]);
    return 0;
}

/* Describes the first way in which the records differ, if any. */
static int compare(struct replay *replay, const struct lyap_record *then,
                   const struct lyap_record *now, struct lyap_error *difference)
{
    const struct lyap_plant *plant = replay->setup.plant;
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    bool is_exact = replay->is_exact;
    for (size_t i = 0; i < plant->inputs; i++) {
        double distance = fabs(now->u[i] - then->u[i]);
        if (!(distance <= (is_exact ? 0 : LYAP_REPLAY_ROUNDING * (input[i].max - input[i].min))))
            return lyap_fail(difference, "%s was %.17g, and is now %.17g", input[i].name,
                             then->u[i], now->u[i]);
    }
    /* Rounding decides whether a proposal on the boundary counts as moved. */
    bool on_boundary =
        !is_exact && then->verdict <= LYAP_PROJECTED && now->verdict <= LYAP_PROJECTED;
    if (then->verdict != now->verdict && !on_boundary)
        return lyap_fail(difference, "the verdict was %s, and is now %s",
                         lyap_verdict_name(then->verdict), lyap_verdict_name(now->verdict));
    if (then->reason != now->reason)
        return lyap_fail(difference, "the reason was %s, and is now %s", or_none(then->reason),
                         or_none(now->reason));
    if (then->certified != now->certified || then->audit != now->audit ||
        then->enable != now->enable || then->latch != now->latch || then->tick != now->tick)
        return lyap_fail(difference, "certified, audit, enable, the latch or the count differs");
    if (is_exact && !(same_bits(then->V, now->V) && same_bits(then->decay, now->decay) &&
                      same_bits(then->drift, now->drift)))
        return lyap_fail(difference, "V, decay or drift differs; V was %.17g, and is now %.17g",
                         then->V, now->V);
    return is_exact ? compare_tubes(plant, then, now, difference) : 0;
}

static void count_tick(struct replay *replay, const struct lyap_record *then,
                       const struct lyap_record *now)
{
    const struct lyap_plant *plant = replay->setup.plant;
    struct lyap_replay_result *result = replay->result;
    struct lyap_error difference;
    if (compare(replay, then, now, &difference)) {
        result->own_differences += replay->is_own;
        if (!result->differences++)
            lyap_fail(&result->first_difference, "tick %" PRIu64 ": %s", then->tick,
                      difference.text);
    }
    for (size_t i = 0; i < plant->inputs; i++)
        if (fabs(now->u[i] - then->u[i]) > result->largest) {
            result->largest = fabs(now->u[i] - then->u[i]);
            result->largest_tick = then->tick;
            snprintf(result->largest_input, sizeof result->largest_input, "%s",
                     LYAP_INPUTS(plant, plant->variable)[i].name);
        }
    if (!result->ticks++)
        result->first_tick = then->tick;
    else
        result->gaps += then->tick != result->last_tick + 1;
    result->last_tick = then->tick;
}

static const double *ask_other(struct replay *replay)
{
    const struct lyap_record *record = &replay->tick.record;
    const double *other = lyap_shadow_ask(&replay->other, &replay->tick);
    struct lyap_replay_result *result = replay->result;
    for (size_t i = 0; other && i < replay->setup.plant->inputs; i++) {
        double distance = fabs(other[i] - record->proposal[i]);
        if (!isfinite(distance))
            continue;
        result->compared++;
        result->other_squares += distance * distance;
        if (distance > result->other_largest) {
            result->other_largest = distance;
            result->other_largest_tick = record->tick;
        }
    }
    return other;
}

static int take_tick(struct replay *replay, struct lyap_error *error)
{
    const struct lyap_controller *controller = replay->setup.controller;
    const struct lyap_plant *plant = replay->setup.plant;
    struct lyap_tick *tick = &replay->tick;
    tick->input = (struct lyap_input){0};
    if (!replay->has_state || !read_fields(replay, LYAP_CHUNK_TICK))
        return lyap_fail(error, MISPLACED);
    if (!lyap_tick_take(tick, replay->y, plant, &replay->stored))
        return lyap_fail(error, "a tick " UNSOUND);
    if (tick->has_snapshot && !replay->has_snapshot)
        return lyap_fail(error, MISPLACED);
    struct lyap_record now;
    lyap_step(controller, tick->has_snapshot ? replay->snapshot : NULL, replay->state, &tick->input,
              &now);
    /* What really happened, filled out with the figures that are not stored. */
    tick->record = now;
    lyap_tick_take(tick, replay->y, plant, &replay->stored);
    count_tick(replay, &tick->record, &now);
    /* The next measurements answer the recorded command, whatever this release would send. */
    if (lyap_usable(plant->inputs, tick->record.u))
        lyap_state_overrule(controller, replay->state, tick->record.u, tick->record.enable);
    struct lyap_outlook outlook;
    if (lyap_state_outlook(controller, replay->state, &outlook))
        memcpy(tick->setpoint, outlook.setpoint,
               controller->plant->setpoints * sizeof *tick->setpoint);
    tick->estimate = lyap_state_estimate(controller, replay->state);
    log_line(replay, "tick", ask_other(replay));
    const struct lyap_replay_options *options = replay->options;
    return options->visit ? options->visit(options->user, controller, tick, error) : 0;
}

static int take(struct replay *replay, uint32_t kind, struct lyap_error *error)
{
    switch (kind) {
    case LYAP_CHUNK_HEAD:
        return take_head(replay, error);
    case LYAP_CHUNK_FILE:
        return take_file(replay, error);
    case LYAP_CHUNK_ORIGIN:
        return take_origin(replay, error);
    case LYAP_CHUNK_STATE:
        return take_state(replay, error);
    case LYAP_CHUNK_OUTLOOK:
        return take_outlook(replay, error);
    case LYAP_CHUNK_TICK:
        return take_tick(replay, error);
    case LYAP_CHUNK_OUTLOOK_SCHEMA:
        return take_schema(replay, &replay->outlook_schema);
    case LYAP_CHUNK_TICK_SCHEMA:
        return take_schema(replay, &replay->tick_schema);
    default:
        return lyap_fail(error, "a chunk of unknown kind");
    }
}

static int play(struct replay *replay, FILE *file, struct lyap_error *error)
{
    for (;;) {
        uint32_t kind;
        enum lyap_chunk_result read = lyap_chunk_read(file, &kind, &replay->payload);
        if (ferror(file))
            return lyap_fail(error, "%s",
                             errno == EISDIR ? "this folder holds no recording" : strerror(errno));
        if (!replay->version && kind != LYAP_CHUNK_HEAD)
            return lyap_fail(error, "not a lyapd recording");
        if (read == LYAP_CHUNK_DAMAGED)
            return lyap_fail(error, "damaged before byte %ld, after %" PRIu64 " ticks", ftell(file),
                             replay->result->ticks);
        replay->result->cut_short |= read == LYAP_CHUNK_CUT_SHORT;
        if (read != LYAP_CHUNK_READ)
            return 0;
        if (take(replay, kind, error))
            return -1;
    }
}

static int play_file(struct replay *replay, const char *path, struct lyap_error *error)
{
    FILE *file = lyap_file_open(path, error);
    if (!file)
        return -1;
    int status = play(replay, file, error);
    fclose(file);
    return status ? lyap_fail(error, "%s: %s", path, error->text) : 0;
}

int lyap_replay(size_t count, char *const *paths, const struct lyap_replay_options *options,
                struct lyap_replay_result *result, struct lyap_error *error)
{
    struct replay *replay = lyap_alloc(1, sizeof *replay);
    *result = (struct lyap_replay_result){.is_exact = true};
    replay->options = options;
    replay->result = result;
    replay->bundle.is_closed = true;
    replay->tick.is_replayed = true;
    lyap_flush_subnormals();
    int status = 0;
    for (size_t i = 0; !status && i < count; i++) {
        struct lyap_folder folder = lyap_folder_list(paths[i], LYAP_RECORDING_SUFFIX);
        for (size_t j = 0; !status && j < (folder.count ? folder.count : 1); j++)
            status = play_file(replay, folder.count ? folder.path[j] : paths[i], error);
        lyap_folder_free(&folder);
    }
    unload(replay);
    lyap_bundle_clear(&replay->bundle);
    free(replay->payload.bytes);
    free(replay->outlook_schema.bytes);
    free(replay->tick_schema.bytes);
    free(replay);
    return status || result->ticks ? status : lyap_fail(error, "the recording holds no ticks");
}
