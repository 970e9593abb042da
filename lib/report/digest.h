/* What a report keeps of a telemetry log, in constant memory. */
#ifndef LYAP_REPORT_DIGEST_H
#define LYAP_REPORT_DIGEST_H

#include "base/histogram.h"
#include "report/timeline.h"
#include "telemetry/reader.h"

#define LYAP_DIGEST_EVENTS 200

struct lyap_label {
    char name[64], unit[32];
    double bound;
};

struct lyap_labels {
    size_t count;
    struct lyap_label at[LYAP_SHOWN];
};

struct lyap_logged_event {
    double time;
    char utc[40], event[32], message[256];
};

/* Set `from` and `to`; the rest starts as zeros. Runs follow each other on one time axis. */
struct lyap_digest {
    double from, to; /* seconds; what lies outside is skipped */
    struct lyap_timeline *timeline;
    struct lyap_labels states, setpoints, tubes, inputs, contexts;
    char *start, *counters, *life; /* the latest of each, as JSON */
    double offset, latest;         /* where this run begins on the axis; the last time seen */
    uint64_t runs, reasons[LYAP_REASONS];
    struct lyap_histogram late, compute;
    size_t damages; /* stretches of the files that were skipped */
    uint64_t events;
    struct lyap_logged_event
        note[LYAP_DIGEST_EVENTS]; /* the first half, and a ring of the latest */
};

int lyap_digest_take(struct lyap_digest *digest, const struct lyap_line *line,
                     struct lyap_error *error);
/* Where the event with this number is or was kept. */
size_t lyap_digest_slot(uint64_t event);
void lyap_digest_clear(struct lyap_digest *digest);

/* Both need a tick to have been taken. */
void lyap_digest_page(struct lyap_digest *digest, FILE *out);
void lyap_digest_figure(struct lyap_digest *digest, FILE *out);

#endif
