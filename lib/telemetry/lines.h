/* The fields of the lines of lyap-telemetry(7). */
#ifndef LYAP_TELEMETRY_LINES_H
#define LYAP_TELEMETRY_LINES_H

#include "base/json_writer.h"
#include "telemetry/shadow.h"

#define LYAP_MAX_SHOWN 8

/* A controller as its lines describe it. */
struct lyap_log_metadata {
    const struct lyap_controller *controller;
    const struct lyap_model *shadow; /* or NULL */
    size_t shown_count, shown[LYAP_MAX_SHOWN];
    double bound[LYAP_MAX_SHOWN]; /* NaN for a state that is not promised */
    double final_tube[LYAP_MAX_INPUTS];
};

struct lyap_log_metadata lyap_log_metadata_of(const struct lyap_controller *controller,
                                              const struct lyap_model *shadow);

struct lyap_utc {
    char text[sizeof "2000-01-01T00:00:00.000Z"];
};
struct lyap_utc lyap_utc_now(void);

const char *lyap_counter_name(enum lyap_counter counter);

void lyap_write_type(struct lyap_writer *writer, const char *type, int64_t t_ns);
/* Settings, files and names: what `start` has, and what a reload may change. */
void lyap_write_metadata(struct lyap_writer *writer, const struct lyap_log_metadata *metadata);
void lyap_write_counters(struct lyap_writer *writer, const struct lyap_counters *counters);
/* Whether each of the tick's tubes has come down to near its bound. */
bool lyap_is_settled(const struct lyap_log_metadata *metadata, const struct lyap_record *record);
/* `shadow` may be NULL. */
void lyap_write_tick(struct lyap_writer *writer, const struct lyap_log_metadata *metadata,
                     const struct lyap_tick *tick, const double *shadow);
void lyap_write_probe_alarms(struct lyap_writer *writer, const char *key, uint32_t alarms);
/* Null for what is not estimated. */
void lyap_write_constants(struct lyap_writer *writer, const struct lyap_plant *plant,
                          const struct lyap_constants *constants);
void lyap_write_slow(struct lyap_writer *writer, const struct lyap_plant *plant,
                     const struct lyap_slow_period *period, const double *y);

#endif
