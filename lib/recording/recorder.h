/* The flight recorder, for one ordinary thread. Only opening and closing wait for a disk. */
#ifndef LYAP_RECORDING_RECORDER_H
#define LYAP_RECORDING_RECORDER_H

#include "recording/recording.h"

/* The choices of recorder.mode. */
enum lyap_recorder_mode {
    LYAP_RECORDER_AUTO,
    LYAP_RECORDER_OFF,
    LYAP_RECORDER_ALARMS,
    LYAP_RECORDER_CONTINUOUS
};

/* Never auto. */
enum lyap_recorder_mode lyap_recorder_mode(const struct lyap_config *config);

struct lyap_recorder;

/* For an instance and its state folder. What a killed run left is kept, with the label "crash". */
struct lyap_recorder *lyap_recorder_open(const struct lyap_config *config, const char *name,
                                         const char *folder, struct lyap_error *error);
void lyap_recorder_close(struct lyap_recorder *recorder);

/* Ticks are recorded from the first checkpoint after a setup or a gap. */
void lyap_recorder_setup(struct lyap_recorder *recorder, const struct lyap_chunks *setup);
void lyap_recorder_checkpoint(struct lyap_recorder *recorder,
                              const struct lyap_controller *controller,
                              const struct lyap_state *state, uint64_t next_tick, int64_t t_ns);
void lyap_recorder_tick(struct lyap_recorder *recorder, const struct lyap_plant *plant,
                        const struct lyap_tick *tick);
void lyap_recorder_flush(struct lyap_recorder *recorder);
bool lyap_recorder_needs_checkpoint(const struct lyap_recorder *recorder, int64_t t_ns);
/* In lockstep nothing is dropped, and the caller holds back while this is true. */
bool lyap_recorder_is_full(struct lyap_recorder *recorder);
/* The errno of the latest checkpoint or of a write after it, or 0. */
int lyap_recorder_write_error(const struct lyap_recorder *recorder);

/* Starts to keep the recent past in a file of its own. False while the last is not collected. */
bool lyap_recorder_keep(struct lyap_recorder *recorder, const char *label);
/* Once that is done: its path, until the next is asked for, and 0 or an errno. Else NULL. */
const char *lyap_recorder_collect(struct lyap_recorder *recorder, int *cause);

#endif
