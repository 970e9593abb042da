#include "lyapd/engine.h"

#include "recording/recorder.h"

#include <stdlib.h>

static int check_policy_channel(const struct lyap_config *config, struct lyap_error *error)
{
    const char *key = config->policy_shm ? "policy.shm" : "policy.listen";
    if (config->policy_listen || config->policy_shm)
        if (config->policy_kind != LYAP_POLICY_EXTERNAL &&
            !lyap_config_given(config, "policy.kind"))
            return lyap_fail_at(error, lyap_config_place(config, key),
                                "%s needs policy.kind: external", key);
    return 0;
}

static int equip(struct engine *engine, struct lyap_error *error)
{
    const struct lyap_config *config = engine->setup.config;
    const struct lyap_controller *controller = engine->setup.controller;
    if (check_policy_channel(config, error))
        return -1;
    if (config->policy_shadow &&
        lyap_shadow_open(&engine->shadow, controller, config->policy_shadow, error))
        return -1;
    engine->state = lyap_state_new(controller);
    if (config->clock_mode == LYAP_CLOCK_FRAME && config->realtime_rehearse)
        engine->spare = lyap_state_new(controller);
    lyap_triple_open(&engine->snapshots,
                     sizeof(struct published_snapshot) + lyap_snapshot_size(controller));
    if (config->probes_enabled)
        engine->probes = lyap_probes_new(controller);
    engine->subject = lyap_subject_of(controller, engine->shadow.model);
    return 0;
}

struct engine *engine_load(const struct lyap_origin *origin, struct lyap_error *error)
{
    struct engine *engine = lyap_alloc(1, sizeof *engine);
    struct lyap_bundle bundle = {0};
    if (lyap_setup_load_bundled(&engine->setup, origin, &bundle, error) || equip(engine, error)) {
        engine_free(engine);
        engine = NULL;
    } else if (lyap_recorder_mode(engine->setup.config) != LYAP_RECORDER_OFF) {
        engine->checkpoint = lyap_state_new(engine->setup.controller);
        lyap_chunks_add_setup(&engine->files, origin, &bundle);
    }
    lyap_bundle_clear(&bundle);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    free(engine->files.bytes);
    free(engine->checkpoint);
    free(engine->spare);
    free(engine->state);
    lyap_triple_close(&engine->snapshots);
    if (engine->probes)
        lyap_probes_free(engine->probes);
    lyap_shadow_close(&engine->shadow);
    lyap_setup_close(&engine->setup);
    free(engine);
}
