/* Keeps the state file current, so that the latch and what was learnt outlast the run. */
#ifndef LYAPD_PERSISTENCE_H
#define LYAPD_PERSISTENCE_H

#include "lyapd/telemetry.h"

struct persistence;

/* Before the threads start: gives the controller the last run's context, constants and latch. */
struct persistence *persistence_open(const struct identity *identity, struct shared *shared,
                                     const struct latest *latest, struct telemetry *telemetry,
                                     struct lyap_error *error);
/* Marks the run as begun, so that a crash will latch. */
int persistence_begin(struct persistence *persistence, struct lyap_error *error);
/* What earlier runs have learnt of the machine's ageing. */
const struct lyap_life_memory *persistence_life(const struct persistence *persistence);
void persistence_warn_of_inherited_latch(const struct persistence *persistence);
void persistence_poll(struct persistence *persistence);
/* Marks the run as ended in order. False if a write hangs, so that nothing may be freed. */
bool persistence_end(struct persistence *persistence);
void persistence_close(struct persistence *persistence);

#endif
