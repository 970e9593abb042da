#include "lyapd/daemon.h"

#include "base/clock.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SAVE_NS (60 * LYAP_NS_PER_SECOND) /* the most of the context's drift that a crash loses */
#define STACK_SIZE (128 << 10)
#define PATIENCE_SECONDS 5
#define AFTERMATH_SHARE 0.05 /* of a recording's window lies after its alarm */
#define REST_SHARE 0.5       /* of a window passes between two, so each alarm is in one */

static int open_recorder(struct daemon *daemon, struct lyap_error *error)
{
    const struct lyap_config *config = daemon->loaded->setup.config;
    if (lyap_recorder_mode(config) == LYAP_RECORDER_OFF)
        return 0;
    /* The runtime folder is in memory: it outlives a kill, and wears out no flash. */
    char *runtime = lyap_runtime_folder();
    char *live = lyap_format("%s/%s.recorder", runtime, daemon->name);
    char *kept = lyap_format("%s/recordings", daemon->folder);
    if (!lyap_folder_make(live, error) && !lyap_folder_make(kept, error))
        daemon->keeper.recorder = lyap_recorder_open(config, live, kept);
    free(kept);
    free(live);
    free(runtime);
    keeper_give_setup(daemon);
    return daemon->keeper.recorder ? 0 : -1;
}

void keeper_give_setup(struct daemon *daemon)
{
    struct lyap_chunks *setup = &daemon->loaded->files;
    if (daemon->keeper.recorder)
        lyap_recorder_setup(daemon->keeper.recorder, setup);
    free(setup->bytes);
    *setup = (struct lyap_chunks){0};
}

int keeper_open(struct daemon *daemon, struct lyap_error *error)
{
    struct keeper *keeper = &daemon->keeper;
    struct loaded_controller *loaded = daemon->loaded;
    if (daemon->shared.mode != LYAP_CLOCK_LOCKSTEP) {
        if (lyap_folder_make(daemon->folder, error))
            return -1;
        keeper->state_file_path = lyap_format("%s/" STATE_FILE_FILE, daemon->folder);
        keeper->saved = state_file_read(keeper->state_file_path, loaded->setup.plant);
        keeper->predecessor = inheritance_take(&daemon->identity, daemon->folder,
                                               loaded->setup.plant, &keeper->saved);
        keeper->worker = lyap_worker_start("lyap-state", STACK_SIZE, 0);
    }
    if (keeper->saved.has_context)
        lyap_state_recall_context(loaded->setup.controller, loaded->state, keeper->saved.context);
    daemon->shared.latch = keeper->saved.latch;
    if (keeper->saved.latch)
        commands_order(daemon, &(struct operator_request){.command = LYAP_COMMAND_STOP,
                                                          .stop_reason = keeper->saved.latch});
    return open_recorder(daemon, error);
}

static int save_now(struct daemon *daemon, bool is_running, struct lyap_error *error)
{
    const struct keeper *keeper = &daemon->keeper;
    char text[STATE_FILE_ROOM];
    size_t size = state_file_text(text, &keeper->saved, daemon->loaded->setup.plant, is_running);
    return keeper->state_file_path ? lyap_file_replace(keeper->state_file_path, text, size, error)
                                   : 0;
}

int keeper_begin(struct daemon *daemon, struct lyap_error *error)
{
    const struct lyap_plant *plant = daemon->loaded->setup.plant;
    if (!daemon->keeper.state_file_path)
        return 0;
    if (inheritance_spare_namesake(&daemon->identity, daemon->folder, plant, error) ||
        inheritance_claim(&daemon->identity, daemon->folder, error) ||
        save_now(daemon, true, error))
        return -1;
    inheritance_settle(&daemon->identity, daemon->folder, plant);
    return 0;
}

static void save_job(void *owner, const void *text, size_t size)
{
    struct keeper *keeper = owner;
    struct lyap_error error;
    keeper->write_error = lyap_file_replace(keeper->state_file_path, text, size, &error) ? EIO : 0;
}

static void update_state_file(struct daemon *daemon)
{
    const struct lyap_tick *tick = &daemon->news.tick;
    const struct lyap_shape *shape = &daemon->shared.shape;
    struct state_file *saved = &daemon->keeper.saved;
    saved->latch = daemon->shared.latch;
    if (!tick->estimate || tick->record.alarms & (1U << LYAP_REASON_NUMERIC))
        return;
    memcpy(saved->context, tick->estimate + shape->states, shape->contexts * sizeof(double));
    saved->has_context = true;
}

static void tend_state_file(struct daemon *daemon)
{
    struct keeper *keeper = &daemon->keeper;
    bool is_news = keeper->saved.latch != (enum lyap_reason)daemon->shared.latch;
    bool is_due = daemon->news.tick.estimate && clerk_time(daemon) - keeper->saved_ns > SAVE_NS;
    update_state_file(daemon);
    if (!keeper->worker || !(is_news || (is_due && !lyap_worker_is_full(keeper->worker))))
        return;
    char text[STATE_FILE_ROOM];
    size_t size = state_file_text(text, &keeper->saved, daemon->loaded->setup.plant, true);
    lyap_worker_add(keeper->worker, save_job, keeper, text, size);
    keeper->saved_ns = clerk_time(daemon);
}

static int64_t share_of_window(const struct daemon *daemon, double share)
{
    return llround(share * daemon->loaded->setup.config->recorder_seconds * LYAP_NS_PER_SECOND);
}

void keeper_alarm(struct daemon *daemon, const char *label)
{
    struct keeper *keeper = &daemon->keeper;
    if (keeper->label || lyap_recorder_mode(daemon->loaded->setup.config) != LYAP_RECORDER_ALARMS)
        return;
    int64_t due = clerk_time(daemon) + share_of_window(daemon, AFTERMATH_SHARE);
    keeper->label = label;
    keeper->due_ns = due > keeper->rested_ns ? due : keeper->rested_ns;
}

void keeper_ask(struct daemon *daemon, struct caller *caller)
{
    struct keeper *keeper = &daemon->keeper;
    if (!keeper->recorder)
        control_tell(daemon, caller, "error", "the flight recorder is off; see recorder.mode");
    else if (keeper->asker)
        control_tell(daemon, caller, "error", "another request for a recording is waiting");
    else
        keeper->asker = caller;
}

static void collect_recording(struct daemon *daemon)
{
    struct keeper *keeper = &daemon->keeper;
    int cause;
    const char *path = lyap_recorder_collect(keeper->recorder, &cause);
    if (!path)
        return;
    struct lyap_error failure;
    lyap_fail(&failure, "%s: cannot keep the recording: %s", path, strerror(cause));
    struct event event = {cause ? "warning" : "recording", "path", path, .caller = keeper->served};
    if (cause)
        journal_event(daemon, event, "%s", failure.text);
    else
        journal_event(daemon, event, "kept %s", path);
    if (keeper->served)
        control_tell(daemon, keeper->served, cause ? "error" : "message",
                     cause ? failure.text : path);
    keeper->served = NULL;
}

static void tend_recorder(struct daemon *daemon)
{
    struct keeper *keeper = &daemon->keeper;
    int64_t t_ns = clerk_time(daemon);
    collect_recording(daemon);
    if (keeper->asker && lyap_recorder_keep(keeper->recorder, "request")) {
        keeper->served = keeper->asker;
        keeper->asker = NULL;
    }
    if (keeper->label && (t_ns >= keeper->due_ns || daemon->is_ending) &&
        lyap_recorder_keep(keeper->recorder, keeper->label)) {
        keeper->label = NULL;
        keeper->rested_ns = t_ns + share_of_window(daemon, REST_SHARE);
    }
    lyap_recorder_flush(keeper->recorder);
    if (lyap_recorder_needs_checkpoint(keeper->recorder, daemon->news.tick.t_ns))
        daemon->shared.wants_checkpoint = true;
}

void keeper_tend(struct daemon *daemon)
{
    tend_state_file(daemon);
    if (daemon->keeper.recorder)
        tend_recorder(daemon);
}

bool keeper_end(struct daemon *daemon)
{
    struct keeper *keeper = &daemon->keeper;
    struct lyap_error error = {"the disk does not answer"};
    keeper_tend(daemon);
    bool is_idle = !keeper->worker || lyap_worker_finish(keeper->worker, PATIENCE_SECONDS);
    keeper->worker = NULL;
    if (is_idle && !save_now(daemon, false, &error))
        return true;
    journal_event(daemon, (struct event){"warning", .is_vital = true},
                  "the next run will take this one for a crash: %s", error.text);
    return is_idle;
}

void keeper_close(struct keeper *keeper)
{
    lyap_recorder_close(keeper->recorder);
    if (keeper->worker)
        lyap_worker_finish(keeper->worker, PATIENCE_SECONDS);
    free(keeper->predecessor);
    free(keeper->state_file_path);
}
