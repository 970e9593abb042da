#include "recording/recorder.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/worker.h"
#include "recording/segments.h"
#include "telemetry/disk.h"
#include "transport/local.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define CHECKPOINTS_A_WINDOW 6
#define BATCH_SIZE (32 << 10)
#define QUEUE_SIZE (4 << 20)
#define STACK_SIZE (128 << 10)
#define PATIENCE_SECONDS 5
#define KEEPING (-1)

struct lyap_recorder {
    struct lyap_worker *worker;
    struct lyap_segment_store store; /* the worker's, but for its settings */
    struct lyap_chunks batch;
    bool is_lossless, has_new_setup;
    bool is_running; /* every tick since the last checkpoint is in */
    uint64_t next_tick;
    int64_t checkpoint_ns;
    struct lyap_outlook outlook; /* the last that was stored */
    bool has_outlook;
    char *kept_path;
    bool is_keeping;
    atomic_int kept; /* KEEPING, 0 or an errno */
    atomic_int write_error;
};

enum lyap_recorder_mode lyap_recorder_mode(const struct lyap_config *config)
{
    if (config->recorder_mode != LYAP_RECORDER_AUTO)
        return config->recorder_mode;
    return config->clock_mode == LYAP_CLOCK_LOCKSTEP ? LYAP_RECORDER_OFF : LYAP_RECORDER_ALARMS;
}

static void note(struct lyap_recorder *recorder, int cause)
{
    if (cause)
        recorder->write_error = cause;
}

static void setup_job(void *owner, const void *bytes, size_t size)
{
    note(owner, lyap_segments_setup(&((struct lyap_recorder *)owner)->store, bytes, size));
}

static void append_job(void *owner, const void *bytes, size_t size)
{
    note(owner, lyap_segments_append(&((struct lyap_recorder *)owner)->store, bytes, size));
}

static void cut_job(void *owner, const void *t_ns, size_t size)
{
    (void)size;
    struct lyap_recorder *recorder = owner;
    recorder->write_error = lyap_segments_cut(&recorder->store, *(const int64_t *)t_ns);
}

static void keep_job(void *owner, const void *path, size_t size)
{
    (void)size;
    struct lyap_recorder *recorder = owner;
    /* A continuous recording has it all already, once the jobs before this one are done. */
    recorder->kept = recorder->store.is_continuous ? recorder->write_error
                                                   : lyap_segments_keep(&recorder->store, path);
}

struct lyap_recorder *lyap_recorder_open(const struct lyap_config *config, const char *name,
                                         const char *folder, struct lyap_error *error)
{
    /* The runtime folder is in memory: it outlives a kill, and wears out no flash. */
    char *runtime = lyap_runtime_folder(), *live = lyap_format("%s/%s.recorder", runtime, name);
    char *kept = lyap_format("%s/recordings", folder);
    free(runtime);
    if (lyap_folder_make(live, error) || lyap_folder_make(kept, error)) {
        free(live);
        free(kept);
        return NULL;
    }
    struct lyap_recorder *recorder = lyap_alloc(1, sizeof *recorder);
    recorder->is_lossless = config->clock_mode == LYAP_CLOCK_LOCKSTEP;
    recorder->store = (struct lyap_segment_store){
        .live = live,
        .kept = kept,
        .is_continuous = config->recorder_mode == LYAP_RECORDER_CONTINUOUS,
        .window_ns = (int64_t)(config->recorder_seconds * LYAP_NS_PER_SECOND),
        .max_bytes = config->recorder_megabytes * LYAP_MEGABYTE,
        .file = -1};
    recorder->kept = lyap_segments_recover(&recorder->store, &recorder->kept_path);
    recorder->is_keeping = recorder->kept != ENODATA;
    recorder->worker = lyap_worker_start("lyap-recorder", STACK_SIZE, QUEUE_SIZE);
    return recorder;
}

void lyap_recorder_close(struct lyap_recorder *recorder)
{
    if (!recorder)
        return;
    lyap_recorder_flush(recorder);
    if (!lyap_worker_finish(recorder->worker, PATIENCE_SECONDS))
        return;
    lyap_segments_close(&recorder->store);
    free(recorder->batch.bytes);
    free(recorder->kept_path);
    free(recorder);
}

bool lyap_recorder_is_full(struct lyap_recorder *recorder)
{
    return lyap_worker_is_full(recorder->worker);
}

static bool must_drop(struct lyap_recorder *recorder)
{
    return !recorder->is_lossless && lyap_recorder_is_full(recorder);
}

void lyap_recorder_flush(struct lyap_recorder *recorder)
{
    struct lyap_chunks *batch = &recorder->batch;
    if (batch->size && must_drop(recorder))
        recorder->is_running = false;
    else if (batch->size)
        lyap_worker_add(recorder->worker, append_job, recorder, batch->bytes, batch->size);
    batch->size = 0;
}

void lyap_recorder_setup(struct lyap_recorder *recorder, const struct lyap_chunks *setup)
{
    lyap_recorder_flush(recorder);
    recorder->is_running = false;
    recorder->has_new_setup = true;
    lyap_worker_add(recorder->worker, setup_job, recorder, setup->bytes, setup->size);
}

void lyap_recorder_checkpoint(struct lyap_recorder *recorder,
                              const struct lyap_controller *controller,
                              const struct lyap_state *state, uint64_t next_tick, int64_t t_ns)
{
    lyap_recorder_flush(recorder);
    /* The checkpoint after a reload queues behind its setup, which alone may fill the queue. */
    if (must_drop(recorder) && !recorder->has_new_setup)
        return;
    recorder->has_new_setup = false;
    struct lyap_chunks chunk = {0};
    lyap_chunks_add_checkpoint(&chunk, controller, state);
    lyap_worker_add(recorder->worker, cut_job, recorder, &t_ns, sizeof t_ns);
    lyap_worker_add(recorder->worker, append_job, recorder, chunk.bytes, chunk.size);
    free(chunk.bytes);
    recorder->is_running = true;
    recorder->has_outlook = false;
    recorder->next_tick = next_tick;
    recorder->checkpoint_ns = t_ns;
}

void lyap_recorder_tick(struct lyap_recorder *recorder, const struct lyap_plant *plant,
                        const struct lyap_tick *tick)
{
    if (tick->record.tick != recorder->next_tick)
        recorder->is_running = false;
    if (!recorder->is_running)
        return;
    recorder->next_tick++;
    if (tick->has_snapshot &&
        (!recorder->has_outlook || tick->outlook.tick != recorder->outlook.tick)) {
        recorder->outlook = tick->outlook;
        recorder->has_outlook = true;
        lyap_chunks_add_outlook(&recorder->batch, plant, &tick->outlook);
    }
    lyap_chunks_add_tick(&recorder->batch, plant, tick);
    if (recorder->batch.size > BATCH_SIZE)
        lyap_recorder_flush(recorder);
}

bool lyap_recorder_needs_checkpoint(const struct lyap_recorder *recorder, int64_t t_ns)
{
    const struct lyap_segment_store *store = &recorder->store;
    int64_t interval = store->window_ns / (store->is_continuous ? 1 : CHECKPOINTS_A_WINDOW);
    return !recorder->is_running || t_ns - recorder->checkpoint_ns >= interval;
}

int lyap_recorder_write_error(const struct lyap_recorder *recorder)
{
    return recorder->write_error;
}

bool lyap_recorder_keep(struct lyap_recorder *recorder, const char *label)
{
    if (recorder->is_keeping)
        return false;
    lyap_recorder_flush(recorder);
    free(recorder->kept_path);
    char *path = recorder->store.is_continuous ? lyap_format("%s", recorder->store.kept)
                                               : lyap_segments_name(&recorder->store, label);
    recorder->kept_path = path;
    recorder->is_keeping = true;
    recorder->kept = KEEPING;
    lyap_worker_add(recorder->worker, keep_job, recorder, path, strlen(path) + 1);
    return true;
}

const char *lyap_recorder_collect(struct lyap_recorder *recorder, int *cause)
{
    *cause = recorder->kept;
    if (!recorder->is_keeping || *cause == KEEPING)
        return NULL;
    recorder->is_keeping = false;
    return recorder->kept_path;
}
