/* Signals over any length of time in constant memory. It keeps extremes, so no spike is lost. */
#ifndef LYAP_REPORT_TIMELINE_H
#define LYAP_REPORT_TIMELINE_H

#include "base/memory.h"
#include "report/plot.h"

#include <lyap/step.h>

#define LYAP_TIMELINE_BINS 1024
#define LYAP_SHOWN 8 /* of each kind of variable */

enum lyap_signal {
    LYAP_SIGNAL_STATE,
    LYAP_SIGNAL_SETPOINT = LYAP_SIGNAL_STATE + LYAP_SHOWN,
    LYAP_SIGNAL_ERROR = LYAP_SIGNAL_SETPOINT + LYAP_SHOWN,
    LYAP_SIGNAL_TUBE = LYAP_SIGNAL_ERROR + LYAP_SHOWN, /* with both signs */
    LYAP_SIGNAL_COMMAND = LYAP_SIGNAL_TUBE + LYAP_SHOWN,
    LYAP_SIGNAL_PROPOSAL = LYAP_SIGNAL_COMMAND + LYAP_SHOWN,
    LYAP_SIGNAL_RMS = LYAP_SIGNAL_PROPOSAL + LYAP_SHOWN,
    LYAP_SIGNAL_CONTEXT = LYAP_SIGNAL_RMS + LYAP_SHOWN,
    LYAP_SIGNAL_PACE = LYAP_SIGNAL_CONTEXT + LYAP_SHOWN,
    LYAP_SIGNAL_LOAD = LYAP_SIGNAL_PACE + LYAP_SHOWN,
    LYAP_SIGNAL_GAIN_ERROR = LYAP_SIGNAL_LOAD + LYAP_SHOWN,
    LYAP_SIGNAL_V = LYAP_SIGNAL_GAIN_ERROR + LYAP_SHOWN,
    LYAP_SIGNAL_LIFE, /* in hours, as is the next */
    LYAP_SIGNAL_LEAST_LIFE,
    LYAP_SIGNAL_ENVELOPE,
    LYAP_SIGNAL_DECAY,
    LYAP_SIGNAL_AUDIT,
    LYAP_SIGNAL_MISMATCH,
    LYAP_SIGNAL_LATE,
    LYAP_SIGNAL_COMPUTE,
    LYAP_SIGNALS
};

/* The verdicts, and then these. */
enum {
    LYAP_LANE_UNCERTIFIED = LYAP_VERDICTS,
    LYAP_LANE_UNAUDITED,
    LYAP_LANES_SHOWN
};

struct lyap_bin {
    uint64_t ticks, lane[LYAP_LANES_SHOWN];
    double low[LYAP_SIGNALS], high[LYAP_SIGNALS];
};

struct lyap_timeline {
    double origin, width; /* seconds: of the first bin; of each, which doubles as need be */
    double tolerance;
    size_t used;
    struct lyap_bin bin[LYAP_TIMELINE_BINS];
    struct lyap_pool *pool; /* for the series and labels made of it */
};

struct lyap_timeline *lyap_timeline_new(double period);
void lyap_timeline_free(struct lyap_timeline *timeline);
/* The bin of a finite time. The first call sets the origin. */
struct lyap_bin *lyap_timeline_at(struct lyap_timeline *timeline, double seconds);
/* All of its bins as one. */
struct lyap_bin lyap_timeline_total(const struct lyap_timeline *timeline);
/* Ignores NaN. */
void lyap_bin_add(struct lyap_bin *bin, size_t signal, double value);
void lyap_bin_count(struct lyap_bin *bin, enum lyap_verdict verdict, bool certified, bool audited);

/* An empty plot over this time, in a fitting unit. */
struct lyap_plot lyap_timeline_plot(struct lyap_timeline *timeline, const char *title,
                                    const char *y_label);
/* A band between each bin's extremes; any other stroke follows the greatest values. */
void lyap_timeline_draw(struct lyap_timeline *timeline, struct lyap_plot *plot, size_t signal,
                        const char *label, enum lyap_stroke stroke, enum lyap_colour colour);
/* A dashed line at one height. */
void lyap_timeline_level(struct lyap_timeline *timeline, struct lyap_plot *plot, double level,
                         const char *label);

/* Three plots: V under its envelope, the verdicts, and the audit. */
void lyap_timeline_certificate(struct lyap_timeline *timeline, struct lyap_plot plots[3]);

#endif
