/*
 * A reload: a worker loads the files, the main thread checks them against the running ones, and the
 * control threads switch between two ticks.
 */
#ifndef LYAPD_RELOAD_H
#define LYAPD_RELOAD_H

#include "lyapd/flight_recorder.h"

struct reload;

struct reload *reload_new(const struct lyap_origin *origin, struct shared *shared,
                          struct latest *latest, struct telemetry *telemetry,
                          struct flight_recorder *flight);
/* False if a load is still running, so that nothing may be freed. */
bool reload_free(struct reload *reload);

/* Unless this fails, the caller is answered when the reload is over. */
int reload_begin(struct reload *reload, struct caller *caller, struct lyap_error *error);
/* The ring's entries from here on are the new controller's. */
void reload_switch(struct reload *reload);
void reload_poll(struct reload *reload);

#endif
