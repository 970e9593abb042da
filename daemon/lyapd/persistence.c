#include "lyapd/persistence.h"

#include "base/clock.h"
#include "base/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SAVE_NS (60 * LYAP_NS_PER_SECOND) /* the most of the context's drift that a crash loses */
#define STACK_SIZE (128 << 10)
#define PATIENCE_SECONDS 5

struct persistence {
    const struct identity *identity;
    const struct latest *latest;
    struct telemetry *telemetry;
    struct lyap_worker *worker; /* NULL in lockstep, which has no state file */
    atomic_int write_error;
    int told_error;
    struct state_file saved;
    int64_t saved_ns;
    char *predecessor; /* the instance whose latch this one has taken on, or NULL */
};

struct persistence *persistence_open(const struct identity *identity, struct shared *shared,
                                     const struct latest *latest, struct telemetry *telemetry,
                                     struct lyap_error *error)
{
    if (shared->mode != LYAP_CLOCK_LOCKSTEP && lyap_folder_make(identity->folder, error))
        return NULL;
    struct persistence *persistence = lyap_alloc(1, sizeof *persistence);
    *persistence = (struct persistence){identity, latest, .telemetry = telemetry};
    if (shared->mode == LYAP_CLOCK_LOCKSTEP)
        return persistence;
    const struct lyap_setup *setup = &latest->loaded->setup;
    struct state_file *saved = &persistence->saved;
    *saved = state_file_read(identity->folder, setup->plant);
    saved->is_running = true;
    persistence->predecessor = identity_inherit_latch(identity, setup->plant, saved);
    persistence->worker = lyap_worker_start("lyap-state", STACK_SIZE, 0);
    if (saved->has_context)
        lyap_state_recall_context(setup->controller, latest->loaded->state, saved->context);
    lyap_state_recall_constants(setup->controller, latest->loaded->state, &saved->constants);
    shared->latch = saved->latch;
    if (saved->latch)
        shared_submit(shared,
                      &(struct operator_request){LYAP_COMMAND_STOP, .stop_reason = saved->latch});
    return persistence;
}

int persistence_begin(struct persistence *persistence, struct lyap_error *error)
{
    if (!persistence->worker)
        return 0;
    return identity_claim_folder(persistence->identity, persistence->latest->loaded->setup.plant,
                                 &persistence->saved, error);
}

const struct lyap_life_memory *persistence_life(const struct persistence *persistence)
{
    return &persistence->saved.life;
}

void persistence_warn_of_inherited_latch(const struct persistence *persistence)
{
    if (persistence->predecessor)
        telemetry_event(persistence->telemetry, WARNING,
                        "this machine was stopped as '%s', and stays so", persistence->predecessor);
}

static void save_job(void *owner, const void *saved, size_t size)
{
    (void)size;
    struct persistence *persistence = owner;
    struct lyap_error error;
    persistence->write_error =
        state_file_write(persistence->identity->folder, saved, &error) ? EIO : 0;
}

void persistence_poll(struct persistence *persistence)
{
    const struct latest *latest = persistence->latest;
    const struct lyap_tick *tick = &latest->tick;
    struct state_file *saved = &persistence->saved;
    if (!persistence->worker)
        return;
    telemetry_write_error(persistence->telemetry, "state file", persistence->write_error,
                          &persistence->told_error);
    enum lyap_reason before = saved->latch;
    saved->latch = latest->shared->latch;
    if (tick->estimate && !(tick->record.alarms & 1U << LYAP_REASON_NUMERIC)) {
        memcpy(saved->context, LYAP_CONTEXT(latest->loaded->setup.plant, tick->estimate),
               saved->contexts * sizeof(double));
        saved->has_context = true;
        if (latest->has_constants)
            saved->constants = latest->constants;
    }
    if (latest->life)
        saved->life = *lyap_life_memory(latest->life);
    bool is_due = tick->estimate && latest_time(latest) - persistence->saved_ns > SAVE_NS;
    if (saved->latch != before || (is_due && !lyap_worker_is_full(persistence->worker))) {
        lyap_worker_add(persistence->worker, save_job, persistence, saved, sizeof *saved);
        persistence->saved_ns = latest_time(latest);
    }
}

bool persistence_end(struct persistence *persistence)
{
    if (!persistence->worker)
        return true;
    struct lyap_error error = {"the disk does not answer"};
    bool is_idle = lyap_worker_finish(persistence->worker, PATIENCE_SECONDS);
    persistence->worker = NULL;
    persistence->saved.is_running = false;
    if (!is_idle || state_file_write(persistence->identity->folder, &persistence->saved, &error))
        telemetry_event(persistence->telemetry, (struct event){"warning", .is_vital = true},
                        "the next run will take this one for a crash: %s", error.text);
    return is_idle;
}

void persistence_close(struct persistence *persistence)
{
    if (!persistence)
        return;
    if (persistence->worker)
        lyap_worker_finish(persistence->worker, PATIENCE_SECONDS);
    free(persistence->predecessor);
    free(persistence);
}
