#include "lyapd/reload.h"

#include "base/clock.h"
#include "base/worker.h"
#include "lyapd/life_watch.h"
#include "lyapd/realtime.h"
#include "lyapd/reload_checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#define STACK_SIZE (512 << 10)
#define PATIENCE_SECONDS 1

struct reload {
    const struct lyap_origin *origin;
    struct shared *shared;
    struct latest *latest;
    struct telemetry *telemetry;
    struct flight_recorder *flight;
    struct lyap_worker *worker;
    struct caller *caller; /* NULL while there is no reload */
    atomic_bool is_loaded;
    struct loaded_controller *fresh, *old; /* the second is set once the first is on its way in */
    struct lyap_error error;
};

struct reload *reload_new(const struct lyap_origin *origin, struct shared *shared,
                          struct latest *latest, struct telemetry *telemetry,
                          struct flight_recorder *flight)
{
    struct reload *reload = lyap_alloc(1, sizeof *reload);
    *reload = (struct reload){origin, shared, latest, telemetry, .flight = flight};
    return reload;
}

static void load_job(void *owner, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    struct reload *reload = owner;
    reload->fresh = loaded_controller_new(reload->origin, &reload->error);
    if (reload->fresh && reload->shared->is_locked && realtime_lock(&reload->error)) {
        loaded_controller_free(reload->fresh);
        reload->fresh = NULL;
    }
    reload->is_loaded = true;
    shared_wake(reload->shared);
}

int reload_begin(struct reload *reload, struct caller *caller, struct lyap_error *error)
{
    if (reload->caller)
        return lyap_fail(error, "another reload is under way");
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, lyap_clock_now() / 1000);
    if (!reload->worker)
        reload->worker = lyap_worker_start("lyap-reload", STACK_SIZE, 0);
    reload->caller = caller;
    lyap_worker_add(reload->worker, load_job, reload, NULL, 0);
    return 0;
}

static void finish(struct reload *reload, const char *key, const char *text)
{
    sd_notify(0, "READY=1");
    control_tell(reload->caller, key, text);
    reload->caller = NULL;
    reload->fresh = reload->old = NULL;
}

static void accept_or_refuse(struct reload *reload)
{
    if (reload->fresh && !reload_check(reload->latest, reload->fresh, &reload->error)) {
        reload->old = reload->latest->loaded;
        reload->shared->wanted = reload->fresh;
        return;
    }
    loaded_controller_free(reload->fresh);
    lyap_fail(&reload->error, "%s; the old files stay in control", reload->error.text);
    telemetry_event(reload->telemetry, (struct event){"reload_refused", .caller = reload->caller},
                    "reload refused: %s", reload->error.text);
    finish(reload, "error", reload->error.text);
}

void reload_switch(struct reload *reload)
{
    reload->latest->loaded = reload->fresh;
    life_watch_follow(reload->latest);
    flight_recorder_give_setup(reload->flight);
    telemetry_event(reload->telemetry,
                    (struct event){"reload", .caller = reload->caller, .has_metadata = true},
                    "reloaded %s", reload->origin->path);
    telemetry_warn_if(reload->telemetry, &reload->fresh->setup.controller->proof_notice);
    telemetry_start(reload->telemetry);
}

void reload_poll(struct reload *reload)
{
    struct shared *shared = reload->shared;
    if (!shared->fast_must_end && atomic_exchange(&reload->is_loaded, false))
        accept_or_refuse(reload);
    /* The slow thread follows only after the fast one. */
    if (!reload->old || shared->slow_loaded != reload->fresh)
        return;
    if (reload->latest->loaded == reload->old && !lyap_ring_count(shared->entries))
        reload_switch(reload);
    if (reload->latest->loaded == reload->old)
        return;
    loaded_controller_free(reload->old);
    const struct lyap_setup *setup = &reload->latest->loaded->setup;
    struct lyap_error text;
    lyap_fail(&text, "reloaded %s, with the model %s (%.12s)", reload->origin->path,
              setup->config->model ? setup->config->model : "designed for it",
              lyap_model_hash(setup->model).hex);
    finish(reload, "message", text.text);
}

bool reload_free(struct reload *reload)
{
    if (reload->worker && !lyap_worker_finish(reload->worker, PATIENCE_SECONDS))
        return false;
    loaded_controller_free(reload->fresh == reload->latest->loaded ? reload->old : reload->fresh);
    free(reload);
    return true;
}
