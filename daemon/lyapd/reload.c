#include "lyapd/daemon.h"

#include "base/clock.h"
#include "lyapd/realtime.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#define STACK_SIZE (512 << 10)
#define PATIENCE_SECONDS 1

static void load_job(void *owner, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    struct daemon *daemon = owner;
    struct reload *reload = &daemon->reload;
    reload->fresh = loaded_controller_new(&daemon->origin, &reload->error);
    if (reload->fresh && daemon->is_locked && realtime_lock(&reload->error)) {
        loaded_controller_free(reload->fresh);
        reload->fresh = NULL;
    }
    reload->is_loaded = true;
    shared_wake(&daemon->shared);
}

void reload_begin(struct daemon *daemon, struct caller *caller)
{
    struct reload *reload = &daemon->reload;
    if (reload->caller) {
        control_tell(daemon, caller, "error", "another reload is under way");
        return;
    }
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, lyap_clock_now() / 1000);
    if (!reload->worker)
        reload->worker = lyap_worker_start("lyap-reload", STACK_SIZE, 0);
    reload->caller = caller;
    lyap_worker_add(reload->worker, load_job, daemon, NULL, 0);
}

static void finish(struct daemon *daemon, const char *key, const char *text)
{
    struct reload *reload = &daemon->reload;
    sd_notify(0, "READY=1");
    control_tell(daemon, reload->caller, key, text);
    reload->caller = NULL;
    reload->fresh = reload->old = NULL;
}

static void judge(struct daemon *daemon)
{
    struct reload *reload = &daemon->reload;
    if (reload->fresh && !reload_check(daemon, reload->fresh, &reload->error)) {
        reload->old = daemon->loaded;
        daemon->shared.wanted = reload->fresh;
        return;
    }
    loaded_controller_free(reload->fresh);
    lyap_fail(&reload->error, "%s; the old files stay in control", reload->error.text);
    journal_event(daemon, (struct event){"reload_refused", .caller = reload->caller},
                  "reload refused: %s", reload->error.text);
    finish(daemon, "error", reload->error.text);
}

void reload_switch(struct daemon *daemon)
{
    daemon->loaded = daemon->reload.fresh;
    keeper_give_setup(daemon);
    journal_event(daemon,
                  (struct event){"reload", .caller = daemon->reload.caller, .has_metadata = true},
                  "reloaded %s", daemon->origin.path);
    alarms_tell_proof(daemon);
    journal_start(daemon);
}

void reload_tend(struct daemon *daemon)
{
    struct reload *reload = &daemon->reload;
    struct shared *shared = &daemon->shared;
    if (!daemon->is_ending && atomic_exchange(&reload->is_loaded, false))
        judge(daemon);
    /* The slow thread follows only after the fast one. */
    if (!reload->old || shared->slow_loaded != reload->fresh)
        return;
    if (daemon->loaded == reload->old && !lyap_ring_count(shared->entries))
        reload_switch(daemon);
    if (daemon->loaded == reload->old)
        return;
    loaded_controller_free(reload->old);
    const struct lyap_setup *setup = &daemon->loaded->setup;
    struct lyap_error text;
    lyap_fail(&text, "reloaded %s, with the model %s (%.12s)", daemon->origin.path,
              setup->config->model ? setup->config->model : "designed for it",
              lyap_model_hash(setup->model).hex);
    finish(daemon, "message", text.text);
}

bool reload_close(struct daemon *daemon)
{
    struct reload *reload = &daemon->reload;
    if (reload->worker && !lyap_worker_finish(reload->worker, PATIENCE_SECONDS))
        return false;
    loaded_controller_free(reload->fresh == daemon->loaded ? reload->old : reload->fresh);
    return true;
}
