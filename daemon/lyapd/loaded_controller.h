/* A loaded controller with all the memory that its steps need: what a reload replaces. */
#ifndef LYAPD_LOADED_CONTROLLER_H
#define LYAPD_LOADED_CONTROLLER_H

#include "base/memory.h"
#include "base/triple.h"
#include "recording/recording.h"
#include "telemetry/lines.h"

struct published_snapshot {
    bool is_built;
    struct lyap_outlook outlook;
    _Alignas(LYAP_CACHE_LINE) char snapshot[];
};

struct loaded_controller {
    struct lyap_setup setup;
    /* The fast thread's. */
    struct lyap_state *state;
    struct lyap_state *spare; /* for warm-up steps, or NULL */
    /* From the slow thread to the fast one: struct published_snapshot. */
    struct lyap_triple snapshots;
    /* From the fast thread to the main one; NULL with no recorder. */
    struct lyap_state *checkpoint;
    atomic_bool checkpoint_is_full;
    /* The slow thread's; NULL where probes are off. */
    struct lyap_probes *probes;
    /* The main thread's. */
    struct lyap_shadow shadow;
    struct lyap_log_metadata metadata;
    struct lyap_chunks files; /* until the recorder has it */
};

/* Reads the files, which may take seconds. */
struct loaded_controller *loaded_controller_new(const struct lyap_origin *origin,
                                                struct lyap_error *error);
void loaded_controller_free(struct loaded_controller *loaded);

#endif
