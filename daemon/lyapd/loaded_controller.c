#include "lyapd/loaded_controller.h"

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

static int allocate(struct loaded_controller *loaded, struct lyap_error *error)
{
    const struct lyap_config *config = loaded->setup.config;
    const struct lyap_controller *controller = loaded->setup.controller;
    if (check_policy_channel(config, error))
        return -1;
    if (config->policy_shadow &&
        lyap_shadow_open(&loaded->shadow, controller, config->policy_shadow, error))
        return -1;
    loaded->state = lyap_state_new(controller);
    if (config->clock_mode == LYAP_CLOCK_FRAME && config->realtime_rehearse)
        loaded->spare = lyap_state_new(controller);
    lyap_triple_open(&loaded->snapshots,
                     sizeof(struct published_snapshot) + lyap_snapshot_size(controller));
    if (config->probes_enabled)
        loaded->probes = lyap_probes_new(controller);
    loaded->metadata = lyap_log_metadata_of(controller, loaded->shadow.model);
    return 0;
}

struct loaded_controller *loaded_controller_new(const struct lyap_origin *origin,
                                                struct lyap_error *error)
{
    struct loaded_controller *loaded = lyap_alloc(1, sizeof *loaded);
    struct lyap_bundle bundle = {0};
    if (lyap_setup_load_bundled(&loaded->setup, origin, &bundle, error) ||
        allocate(loaded, error)) {
        loaded_controller_free(loaded);
        loaded = NULL;
    } else if (lyap_recorder_mode(loaded->setup.config) != LYAP_RECORDER_OFF) {
        loaded->checkpoint = lyap_state_new(loaded->setup.controller);
        lyap_chunks_add_setup(&loaded->files, origin, &bundle);
    }
    lyap_bundle_clear(&bundle);
    return loaded;
}

void loaded_controller_free(struct loaded_controller *loaded)
{
    if (!loaded)
        return;
    free(loaded->files.bytes);
    free(loaded->checkpoint);
    free(loaded->spare);
    free(loaded->state);
    lyap_triple_close(&loaded->snapshots);
    lyap_probes_free(loaded->probes);
    lyap_shadow_close(&loaded->shadow);
    lyap_setup_close(&loaded->setup);
    free(loaded);
}
