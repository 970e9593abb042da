#include "lyapd/flight_recorder.h"

#include "base/clock.h"
#include "recording/recorder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define POST_TRIGGER_SHARE 0.05 /* of a recording's window lies after its alarm */
#define HOLDOFF_SHARE 0.5       /* of a window passes between two, so each alarm is in one */

struct flight_recorder {
    struct shared *shared;
    const struct latest *latest;
    struct telemetry *telemetry;
    struct lyap_recorder *recorder; /* NULL if it is off */
    int told_error;
    const char *label; /* of the recording that is due, or NULL */
    int64_t due_ns, holdoff_ns;
    struct caller *waiting, *served; /* waiting for the next recording, and for this one */
};

struct flight_recorder *flight_recorder_open(const struct identity *identity, struct shared *shared,
                                             const struct latest *latest,
                                             struct telemetry *telemetry, struct lyap_error *error)
{
    const struct lyap_config *config = latest->loaded->setup.config;
    struct lyap_recorder *recorder = NULL;
    if (lyap_recorder_mode(config) != LYAP_RECORDER_OFF &&
        !(recorder = lyap_recorder_open(config, identity->name, identity->folder, error)))
        return NULL;
    struct flight_recorder *flight = lyap_alloc(1, sizeof *flight);
    *flight = (struct flight_recorder){shared, latest, telemetry, .recorder = recorder};
    flight_recorder_give_setup(flight);
    return flight;
}

void flight_recorder_close(struct flight_recorder *flight)
{
    if (flight)
        lyap_recorder_close(flight->recorder);
    free(flight);
}

void flight_recorder_give_setup(struct flight_recorder *flight)
{
    struct lyap_chunks *setup = &flight->latest->loaded->files;
    if (flight->recorder)
        lyap_recorder_setup(flight->recorder, setup);
    free(setup->bytes);
    *setup = (struct lyap_chunks){0};
}

void flight_recorder_add(struct flight_recorder *flight, const struct ring_entry *entry,
                         const struct lyap_tick *tick)
{
    struct loaded_controller *loaded = entry->loaded;
    if (!tick) {
        lyap_recorder_checkpoint(flight->recorder, loaded->setup.controller, loaded->checkpoint,
                                 entry->next_tick, flight->latest->tick.t_ns);
        loaded->checkpoint_is_full = false;
    } else if (flight->recorder && !tick->is_interim) {
        lyap_recorder_tick(flight->recorder, loaded->setup.plant, tick);
    }
}

bool flight_recorder_is_full(const struct flight_recorder *flight)
{
    return flight->recorder && lyap_recorder_is_full(flight->recorder);
}

/* The time after that share of a recording's window from now. */
static int64_t time_after(const struct latest *latest, double share)
{
    double seconds = share * latest->loaded->setup.config->recorder_seconds;
    return latest_time(latest) + llround(seconds * LYAP_NS_PER_SECOND);
}

void flight_recorder_trigger(struct flight_recorder *flight, const char *label)
{
    if (flight->label ||
        lyap_recorder_mode(flight->latest->loaded->setup.config) != LYAP_RECORDER_ALARMS)
        return;
    int64_t due = time_after(flight->latest, POST_TRIGGER_SHARE);
    flight->label = label;
    flight->due_ns = due > flight->holdoff_ns ? due : flight->holdoff_ns;
}

int flight_recorder_request(struct flight_recorder *flight, struct caller *caller,
                            struct lyap_error *error)
{
    if (!flight->recorder)
        return lyap_fail(error, "the flight recorder is off; see recorder.mode");
    if (flight->waiting)
        return lyap_fail(error, "another request for a recording is waiting");
    flight->waiting = caller;
    return 0;
}

static void collect_recording(struct flight_recorder *flight)
{
    int cause;
    const char *path = lyap_recorder_collect(flight->recorder, &cause);
    if (!path)
        return;
    struct lyap_error failure;
    lyap_fail(&failure, "%s: cannot keep the recording: %s", path, strerror(cause));
    struct event event = {cause ? "warning" : "recording", "path", path, .caller = flight->served};
    if (cause)
        telemetry_event(flight->telemetry, event, "%s", failure.text);
    else
        telemetry_event(flight->telemetry, event, "kept %s", path);
    if (flight->served)
        control_tell(flight->served, cause ? "error" : "message", cause ? failure.text : path);
    flight->served = NULL;
}

void flight_recorder_poll(struct flight_recorder *flight)
{
    struct lyap_recorder *recorder = flight->recorder;
    if (!recorder)
        return;
    telemetry_write_error(flight->telemetry, "flight recorder", lyap_recorder_write_error(recorder),
                          &flight->told_error);
    collect_recording(flight);
    if (flight->waiting && lyap_recorder_keep(recorder, "request")) {
        flight->served = flight->waiting;
        flight->waiting = NULL;
    }
    bool is_due = latest_time(flight->latest) >= flight->due_ns || flight->shared->fast_must_end;
    if (flight->label && is_due && lyap_recorder_keep(recorder, flight->label)) {
        flight->label = NULL;
        flight->holdoff_ns = time_after(flight->latest, HOLDOFF_SHARE);
    }
    lyap_recorder_flush(recorder);
    if (lyap_recorder_needs_checkpoint(recorder, flight->latest->tick.t_ns))
        flight->shared->wants_checkpoint = true;
}
