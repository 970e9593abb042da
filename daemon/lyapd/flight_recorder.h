/* Feeds the flight recorder, and has it keep a recording after an alarm or on request. */
#ifndef LYAPD_FLIGHT_RECORDER_H
#define LYAPD_FLIGHT_RECORDER_H

#include "lyapd/telemetry.h"

struct flight_recorder;

struct flight_recorder *flight_recorder_open(const struct identity *identity, struct shared *shared,
                                             const struct latest *latest,
                                             struct telemetry *telemetry, struct lyap_error *error);
void flight_recorder_close(struct flight_recorder *flight);

/* Hands over the files of the loaded controller. */
void flight_recorder_give_setup(struct flight_recorder *flight);
/* A tick or a checkpoint. */
/* The entry's tick, or NULL for its checkpoint. */
void flight_recorder_add(struct flight_recorder *flight, const struct ring_entry *entry,
                         const struct lyap_tick *tick);
bool flight_recorder_is_full(const struct flight_recorder *flight);
void flight_recorder_trigger(struct flight_recorder *flight, const char *label);
/* Unless this fails, the caller is answered when the recording is kept. */
int flight_recorder_request(struct flight_recorder *flight, struct caller *caller,
                            struct lyap_error *error);
void flight_recorder_poll(struct flight_recorder *flight);

#endif
