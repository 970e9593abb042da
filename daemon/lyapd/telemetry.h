/* The daemon's output: the telemetry log, the history, the console and the plot stream. */
#ifndef LYAPD_TELEMETRY_H
#define LYAPD_TELEMETRY_H

#include "lyapd/control.h"
#include "lyapd/identity.h"
#include "lyapd/latest.h"

struct telemetry;

struct event {
    const char *name;
    const char *key, *value;     /* a further field, if any */
    const struct caller *caller; /* who asked for it, if anyone */
    bool is_vital;               /* never dropped for its rate; nor is one with a caller */
    bool has_metadata;
};

#define WARNING ((struct event){.name = "warning"})

struct telemetry *telemetry_open(const struct identity *identity, struct shared *shared,
                                 const struct latest *latest, struct lyap_error *error);
void telemetry_close(struct telemetry *telemetry);

/* Writes `start`, or after a reload changes the one with which later files will begin. */
void telemetry_start(struct telemetry *telemetry);
void telemetry_stop(struct telemetry *telemetry, int signal);
void telemetry_tick(struct telemetry *telemetry, const struct lyap_tick *tick);
void telemetry_slow(struct telemetry *telemetry, struct slow_entry *entry);
void telemetry_event(struct telemetry *telemetry, struct event event, const char *format, ...)
    LYAP_PRINTF(3, 4);
/* A warning, unless its text is empty. */
void telemetry_warn_if(struct telemetry *telemetry, const struct lyap_error *warning);
void telemetry_warn_of_plot(struct telemetry *telemetry);
/* Warns when writing begins to fail, and when it works again. `told` keeps the last errno. */
void telemetry_write_error(struct telemetry *telemetry, const char *what, int cause, int *told);

/* Reports failing logs, and tries again for a plot stream that had no route. */
void telemetry_poll(struct telemetry *telemetry);
void telemetry_flush(struct telemetry *telemetry);
void telemetry_reopen(struct telemetry *telemetry);
bool telemetry_is_full(const struct telemetry *telemetry);

/* For a status: the log's path and the fields of `start`; and the counters. */
void telemetry_describe(const struct telemetry *telemetry, struct lyap_writer *writer);
void telemetry_write_counters(struct telemetry *telemetry, struct lyap_writer *writer);

#endif
