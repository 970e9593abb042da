/* Keeps the forecast of remaining life current, on the main thread, and warns of the end. */
#ifndef LYAPD_LIFE_WATCH_H
#define LYAPD_LIFE_WATCH_H

#include "lyapd/telemetry.h"

/* For the controller now loaded, from what is known of the machine, which may be NULL. */
void life_watch_begin(struct latest *latest, const struct lyap_life_memory *memory);
/* After a reload. */
void life_watch_follow(struct latest *latest);
/* After latest_update(). */
void life_watch_take(struct latest *latest, struct telemetry *telemetry);

#endif
