#include "report/digest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_HZ 200
#define HOUR 3600
#define HALF_EVENTS (LYAP_DIGEST_EVENTS / 2)

/* A tick's fields, in the log's order. */
enum {
    TIME,
    COMMAND,
    VERDICT,
    CERTIFIED,
    AUDIT,
    REASON,
    VALUE,
    DECAY,
    DRIFT,
    TUBE,
    PROPOSAL,
    STATE,
    SETPOINT,
    ERROR,
    ENVELOPE,
    MISMATCH,
    TIMING,
    FIELDS
};

static const char *const tick_keys[FIELDS] = {
    "t",    "u",        "verdict", "certified", "audit", "reason",   "V",        "decay", "drift",
    "tube", "proposal", "x",       "setpoint",  "error", "envelope", "mismatch", "timing"};

static void keep_text(char **kept, struct lyap_span text)
{
    if (!text.size)
        return;
    free(*kept);
    *kept = lyap_format("%.*s", (int)text.size, text.at);
}

/* An array of names, or of objects with a name. */
static struct lyap_labels read_labels(struct lyap_span array)
{
    struct lyap_labels labels = {0};
    struct lyap_span item;
    while (labels.count < LYAP_SHOWN && lyap_scan_next(&array, NULL, &item)) {
        struct lyap_label *label = &labels.at[labels.count++];
        bool named = item.size && *item.at == '{';
        lyap_span_text(named ? lyap_scan_find(item, "name") : item, label->name,
                       sizeof label->name);
        if (named)
            lyap_span_text(lyap_scan_find(item, "unit"), label->unit, sizeof label->unit);
        label->bound = named ? lyap_span_number(lyap_scan_find(item, "bound")) : NAN;
    }
    return labels;
}

static bool same_names(const struct lyap_labels *a, const struct lyap_labels *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (strcmp(a->at[i].name, b->at[i].name) != 0)
            return false;
    return a->count == b->count;
}

/* A rotated file repeats the `start` of its run. */
static bool is_new_run(const struct lyap_digest *digest, struct lyap_span start)
{
    char before[64] = "", now[64];
    if (digest->start)
        lyap_span_text(lyap_scan_find(lyap_span_of(digest->start), "run"), before, sizeof before);
    return !digest->start ||
           strcmp(lyap_span_text(lyap_scan_find(start, "run"), now, sizeof now), before) != 0;
}

/* Where runs or reloads differ in their bounds, only the loosest holds for every tick shown. */
static void adopt_bounds(const struct lyap_digest *digest, struct lyap_labels *kept,
                         struct lyap_span list)
{
    struct lyap_labels labels = read_labels(list);
    for (size_t i = 0; digest->timeline->used && i < kept->count; i++)
        labels.at[i].bound = fmax(labels.at[i].bound, kept->at[i].bound);
    *kept = labels;
}

static void adopt_states(struct lyap_digest *digest, struct lyap_span metadata)
{
    adopt_bounds(digest, &digest->states, lyap_scan_find(metadata, "states"));
    adopt_bounds(digest, &digest->tubes, lyap_scan_find(metadata, "tubes"));
}

static int take_start(struct lyap_digest *digest, const struct lyap_line *line,
                      struct lyap_error *error)
{
    struct lyap_labels states = read_labels(lyap_scan_find(line->text, "states"));
    double hertz = lyap_span_number(lyap_scan_find(line->text, "fast_hz"));
    if (digest->latest > digest->to)
        return 0;
    if (digest->start && digest->timeline->used && !same_names(&states, &digest->states))
        return lyap_fail_at(error, line->place,
                            "a run of another plant starts here, after %g s; choose one with "
                            "--from or --to",
                            digest->latest);
    if (is_new_run(digest, line->text)) {
        digest->offset = digest->latest;
        digest->runs = digest->timeline->used ? digest->runs + 1 : 1;
    }
    if (!digest->timeline->used && hertz >= 1e-6 && hertz <= 1e6)
        digest->timeline->width = 1 / hertz;
    digest->timeline->tolerance = lyap_span_number(lyap_scan_find(line->text, "tolerance"));
    adopt_states(digest, line->text);
    digest->setpoints = read_labels(lyap_scan_find(line->text, "setpoints"));
    digest->inputs = read_labels(lyap_scan_find(line->text, "inputs"));
    digest->contexts = read_labels(lyap_scan_find(line->text, "context"));
    keep_text(&digest->start, line->text);
    return 0;
}

/* On the report's axis; NaN for a line outside the window. */
static double time_of(struct lyap_digest *digest, struct lyap_span t)
{
    double time = digest->offset + lyap_span_number(t);
    if (!(time >= 0 && time < LYAP_MAX_MAGNITUDE))
        return NAN;
    digest->latest = fmax(digest->latest, time);
    return time >= digest->from && time <= digest->to ? time : NAN;
}

static void add_array(struct lyap_bin *bin, size_t first, struct lyap_span array)
{
    struct lyap_span item;
    for (size_t i = 0; i < LYAP_SHOWN && lyap_scan_next(&array, NULL, &item); i++)
        lyap_bin_add(bin, first + i, lyap_span_number(item));
}

/* Sizes, as a band about zero. */
static void add_sizes(struct lyap_bin *bin, size_t first, struct lyap_span array)
{
    struct lyap_span item;
    for (size_t i = 0; i < LYAP_SHOWN && lyap_scan_next(&array, NULL, &item); i++) {
        double size = lyap_span_number(item);
        lyap_bin_add(bin, first + i, size);
        lyap_bin_add(bin, first + i, -size);
    }
}

static void add_timing(struct lyap_digest *digest, struct lyap_bin *bin, struct lyap_span timing)
{
    static const char *const keys[] = {"late", "compute"};
    struct lyap_histogram *histogram[] = {&digest->late, &digest->compute};
    struct lyap_span value[2] = {{0}};
    lyap_scan_fields(timing, 2, keys, value);
    for (size_t i = 0; i < 2; i++) {
        double nanoseconds = lyap_span_number(value[i]);
        if (fabs(nanoseconds) < LYAP_MAX_MAGNITUDE) {
            lyap_histogram_add(histogram[i], (int64_t)nanoseconds);
            lyap_bin_add(bin, LYAP_SIGNAL_LATE + i, nanoseconds / 1e3);
        }
    }
}

static void take_tick(struct lyap_digest *digest, const struct lyap_line *line)
{
    struct lyap_span field[FIELDS];
    lyap_scan_fields(line->text, FIELDS, tick_keys, field);
    enum lyap_verdict verdict = lyap_span_verdict(field[VERDICT]);
    if (verdict == LYAP_VERDICTS) {
        lyap_reader_warn(line);
        return;
    }
    double time = time_of(digest, field[TIME]);
    if (isnan(time))
        return;
    struct lyap_bin *bin = lyap_timeline_at(digest->timeline, time);
    double decay = lyap_span_number(field[DECAY]);
    bool certified = lyap_span_is_word(field[CERTIFIED], "true");
    lyap_bin_count(bin, verdict, certified, lyap_span_is_word(field[AUDIT], "true"));
    for (int reason = 1; !certified && reason < LYAP_REASONS; reason++)
        digest->reasons[reason] += lyap_span_is(field[REASON], lyap_reason_name(reason));
    add_array(bin, LYAP_SIGNAL_STATE, field[STATE]);
    add_array(bin, LYAP_SIGNAL_SETPOINT, field[SETPOINT]);
    add_array(bin, LYAP_SIGNAL_ERROR, field[ERROR]);
    add_sizes(bin, LYAP_SIGNAL_TUBE, field[TUBE]);
    add_array(bin, LYAP_SIGNAL_COMMAND, field[COMMAND]);
    add_array(bin, LYAP_SIGNAL_PROPOSAL, field[PROPOSAL]);
    lyap_bin_add(bin, LYAP_SIGNAL_V, lyap_span_number(field[VALUE]));
    lyap_bin_add(bin, LYAP_SIGNAL_ENVELOPE, lyap_span_number(field[ENVELOPE]));
    lyap_bin_add(bin, LYAP_SIGNAL_DECAY, decay);
    lyap_bin_add(bin, LYAP_SIGNAL_AUDIT, decay + lyap_span_number(field[DRIFT]));
    lyap_bin_add(bin, LYAP_SIGNAL_MISMATCH, lyap_span_number(field[MISMATCH]));
    add_timing(digest, bin, field[TIMING]);
}

static uint64_t count_of(struct lyap_span summary, const char *key, uint64_t most)
{
    double count = lyap_span_number(lyap_scan_find(summary, key));
    return count > 0 ? (uint64_t)fmin(count, (double)most) : 0;
}

/* What changes slowly: a slow line, a summary and a line of the trend each have some of it. */
static void take_ageing(struct lyap_digest *digest, struct lyap_span text, double time)
{
    static const char *const keys[] = {"context", "load", "gain_error", "life"};
    struct lyap_span field[LYAP_COUNT(keys)] = {{0}};
    lyap_scan_fields(text, LYAP_COUNT(keys), keys, field);
    struct lyap_bin *bin = lyap_timeline_at(digest->timeline, time);
    struct lyap_span life = field[3];
    add_array(bin, LYAP_SIGNAL_CONTEXT, field[0]);
    add_array(bin, LYAP_SIGNAL_LOAD, field[1]);
    add_array(bin, LYAP_SIGNAL_GAIN_ERROR, field[2]);
    add_array(bin, LYAP_SIGNAL_PACE, lyap_scan_find(life, "pace"));
    lyap_bin_add(bin, LYAP_SIGNAL_LIFE, lyap_span_number(lyap_scan_find(life, "expected")) / HOUR);
    lyap_bin_add(bin, LYAP_SIGNAL_LEAST_LIFE,
                 lyap_span_number(lyap_scan_find(life, "least")) / HOUR);
    keep_text(&digest->life, life);
}

/* A second of a history file, or an hour of the trend. */
static void take_summary(struct lyap_timeline *timeline, struct lyap_span text, double time)
{
    uint64_t ticks = count_of(text, "ticks", UINT32_MAX);
    if (!ticks)
        return;
    if (!timeline->used)
        timeline->width = fmax(timeline->width, fmax((double)count_of(text, "seconds", HOUR), 1));
    struct lyap_bin *bin = lyap_timeline_at(timeline, time);
    bin->ticks += ticks;
    for (int verdict = 0; verdict < LYAP_VERDICTS; verdict++)
        bin->lane[verdict] += count_of(text, lyap_verdict_name(verdict), ticks);
    bin->lane[LYAP_LANE_UNCERTIFIED] += ticks - count_of(text, "certified", ticks);
    bin->lane[LYAP_LANE_UNAUDITED] += ticks - count_of(text, "audited", ticks);
    add_sizes(bin, LYAP_SIGNAL_ERROR, lyap_scan_find(text, "error_max"));
    add_sizes(bin, LYAP_SIGNAL_TUBE, lyap_scan_find(text, "tube_max"));
    add_array(bin, LYAP_SIGNAL_RMS, lyap_scan_find(text, "u_rms"));
    lyap_bin_add(bin, LYAP_SIGNAL_V, lyap_span_number(lyap_scan_find(text, "V_max")));
    lyap_bin_add(bin, LYAP_SIGNAL_LATE, lyap_span_number(lyap_scan_find(text, "late")) / 1e3);
    lyap_bin_add(bin, LYAP_SIGNAL_COMPUTE, lyap_span_number(lyap_scan_find(text, "compute")) / 1e3);
}

size_t lyap_digest_slot(uint64_t event)
{
    return event < HALF_EVENTS ? event : HALF_EVENTS + event % HALF_EVENTS;
}

static void take_event(struct lyap_digest *digest, struct lyap_span text, double time)
{
    struct lyap_logged_event *note = &digest->note[lyap_digest_slot(digest->events++)];
    note->time = time;
    lyap_span_text(lyap_scan_find(text, "utc"), note->utc, sizeof note->utc);
    lyap_span_text(lyap_scan_find(text, "event"), note->event, sizeof note->event);
    lyap_span_text(lyap_scan_find(text, "message"), note->message, sizeof note->message);
}

int lyap_digest_take(struct lyap_digest *digest, const struct lyap_line *line,
                     struct lyap_error *error)
{
    if (!digest->timeline)
        digest->timeline = lyap_timeline_new(1.0 / DEFAULT_HZ);
    if (lyap_span_is(line->type, "tick")) {
        take_tick(digest, line);
        return 0;
    }
    if (lyap_span_is(line->type, "start"))
        return take_start(digest, line, error);
    double time = time_of(digest, lyap_scan_find(line->text, "t"));
    if (lyap_scan_find(line->text, "states").size && digest->latest <= digest->to)
        adopt_states(digest, line->text);
    if (isnan(time))
        return 0;
    if (lyap_span_is(line->type, "summary"))
        take_summary(digest->timeline, line->text, time);
    if (lyap_span_is(line->type, "event"))
        take_event(digest, line->text, time);
    if ((lyap_span_is(line->type, "slow") || lyap_span_is(line->type, "summary")) &&
        digest->timeline->used)
        take_ageing(digest, line->text, time);
    keep_text(&digest->counters, lyap_scan_find(line->text, "counters"));
    return 0;
}

void lyap_digest_clear(struct lyap_digest *digest)
{
    lyap_timeline_free(digest->timeline);
    free(digest->start);
    free(digest->counters);
    free(digest->life);
}
