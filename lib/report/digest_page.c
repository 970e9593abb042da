/* The report of a telemetry log. */
#include "report/digest.h"

#include "config/text.h"
#include "report/life_section.h"
#include "report/page.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PLOTS (4 * LYAP_SHOWN + 3)
#define BOUND_ROOM 128
#define FIGURE_COLUMNS 3
#define WIDE_TUBE 10 /* bounds */
#define LEAST_MICROSECONDS 0.1

static bool has_signal(const struct lyap_timeline *timeline, size_t signal)
{
    struct lyap_bin total = lyap_timeline_total(timeline);
    return total.low[signal] <= total.high[signal];
}

/* A log that was cut has no `start`, and so no names. */
static struct lyap_label caption(const struct lyap_labels *labels, const char *kind, size_t at)
{
    const struct lyap_label *label = &labels->at[at];
    struct lyap_label whole = {0};
    if (at >= labels->count)
        snprintf(whole.name, sizeof whole.name, "%s %zu", kind, at);
    else
        snprintf(whole.name, sizeof whole.name, *label->unit ? "%.36s (%.24s)" : "%.36s%.24s",
                 label->name, label->unit);
    return whole;
}

static struct lyap_plot state_plot(struct lyap_digest *digest, size_t state)
{
    struct lyap_timeline *timeline = digest->timeline;
    struct lyap_plot plot =
        lyap_timeline_plot(timeline, "Response", caption(&digest->states, "state", state).name);
    lyap_timeline_draw(timeline, &plot, LYAP_SIGNAL_STATE + state, "estimate", LYAP_BAND,
                       LYAP_BLUE);
    for (size_t i = 0; i < digest->setpoints.count; i++)
        if (!strcmp(digest->setpoints.at[i].name, digest->states.at[state].name))
            lyap_timeline_draw(timeline, &plot, LYAP_SIGNAL_SETPOINT + i, "setpoint", LYAP_DASHED,
                               LYAP_BLACK);
    return plot;
}

/* A tube that was ever wide gets a logarithmic scale, so that it still shows once settled. */
static size_t error_plots(struct lyap_digest *digest, struct lyap_plot *plots)
{
    struct lyap_timeline *timeline = digest->timeline;
    size_t count = 0;
    for (size_t i = 0; i < LYAP_SHOWN; i++) {
        if (!has_signal(timeline, LYAP_SIGNAL_ERROR + i))
            continue;
        struct lyap_plot *plot = &plots[count++];
        double bound = i < digest->tubes.count ? digest->tubes.at[i].bound : NAN;
        *plot = lyap_timeline_plot(timeline, "Error and its tube",
                                   caption(&digest->tubes, "setpoint", i).name);
        if (lyap_timeline_total(timeline).high[LYAP_SIGNAL_TUBE + i] > WIDE_TUBE * bound &&
            bound > 0) {
            plot->y.scale = LYAP_SIGNED_LOG;
            plot->y.floor = pow(10, floor(log10(bound)));
        }
        lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_TUBE + i, "tube", LYAP_BAND, LYAP_SKY);
        lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_ERROR + i, "error", LYAP_BAND,
                           LYAP_VERMILION);
    }
    return count;
}

static size_t motion_plots(struct lyap_digest *digest, struct lyap_plot *plots)
{
    struct lyap_timeline *timeline = digest->timeline;
    size_t count = 0;
    for (size_t i = 0; i < LYAP_SHOWN; i++)
        if (has_signal(timeline, LYAP_SIGNAL_STATE + i))
            plots[count++] = state_plot(digest, i);
    for (size_t i = 0; i < LYAP_SHOWN; i++) {
        if (!has_signal(timeline, LYAP_SIGNAL_COMMAND + i))
            continue;
        struct lyap_plot *plot = &plots[count++];
        *plot = lyap_timeline_plot(timeline, "Command, proposed and sent",
                                   caption(&digest->inputs, "input", i).name);
        lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_PROPOSAL + i, "proposed", LYAP_BAND,
                           LYAP_ORANGE);
        lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_COMMAND + i, "sent", LYAP_BAND, LYAP_BLUE);
    }
    for (size_t i = 0; i < LYAP_SHOWN; i++) {
        if (!has_signal(timeline, LYAP_SIGNAL_RMS + i))
            continue;
        plots[count] =
            lyap_timeline_plot(timeline, "Command, RMS", caption(&digest->inputs, "input", i).name);
        lyap_timeline_draw(timeline, &plots[count++], LYAP_SIGNAL_RMS + i, NULL, LYAP_BAND,
                           LYAP_BLUE);
    }
    return count;
}

static size_t certificate_plots(struct lyap_digest *digest, struct lyap_plot *plots)
{
    lyap_timeline_certificate(digest->timeline, plots);
    if (!has_signal(digest->timeline, LYAP_SIGNAL_ENVELOPE))
        plots[0].title = "V";
    return has_signal(digest->timeline, LYAP_SIGNAL_DECAY) ? 3 : 2;
}

/* A plot for each variable that has the signal. */
static size_t estimate_plots(struct lyap_digest *digest, size_t signal, const char *title,
                             const struct lyap_labels *labels, struct lyap_plot *plots)
{
    size_t count = 0;
    for (size_t i = 0; i < LYAP_SHOWN; i++) {
        if (!has_signal(digest->timeline, signal + i))
            continue;
        struct lyap_label label =
            caption(labels, signal == LYAP_SIGNAL_CONTEXT ? "context" : "input", i);
        bool is_share = signal == LYAP_SIGNAL_GAIN_ERROR && i < labels->count;
        plots[count] =
            lyap_timeline_plot(digest->timeline, title, is_share ? labels->at[i].name : label.name);
        lyap_timeline_draw(digest->timeline, &plots[count++], signal + i, NULL, LYAP_BAND,
                           LYAP_GREEN);
    }
    return count;
}

static size_t health_plots(struct lyap_digest *digest, struct lyap_plot *plots)
{
    struct lyap_timeline *timeline = digest->timeline;
    struct lyap_plot *plot = plots;
    *plot = lyap_timeline_plot(timeline, "Model check", "score");
    lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_MISMATCH, "mismatch", LYAP_LINE, LYAP_BLUE);
    if (plot->count)
        lyap_timeline_level(timeline, plot++, 1, "alarm level");
    plot += estimate_plots(digest, LYAP_SIGNAL_CONTEXT, "Context", &digest->contexts, plot);
    plot += estimate_plots(digest, LYAP_SIGNAL_LOAD, "Load", &digest->inputs, plot);
    plot += estimate_plots(digest, LYAP_SIGNAL_GAIN_ERROR, "Error of gain, as a share",
                           &digest->inputs, plot);
    *plot = lyap_timeline_plot(timeline, "Worst timing", "microseconds");
    plot->y.scale = LYAP_LOG;
    plot->y.floor = LEAST_MICROSECONDS;
    lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_LATE, "late", LYAP_LINE, LYAP_ORANGE);
    lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_COMPUTE, "compute", LYAP_LINE, LYAP_BLUE);
    return (size_t)(plot + 1 - plots);
}

static void add_share(struct lyap_results_table *table, const char *name, uint64_t count,
                      uint64_t ticks)
{
    lyap_results_table_add(table, lyap_format("%s", name));
    lyap_results_table_add(table, lyap_format("%" PRIu64, count));
    lyap_results_table_add(
        table, lyap_format("%.2f", lyap_shown_share(100 * (double)count / (double)ticks)));
}

static void write_verdicts(const struct lyap_digest *digest, FILE *out)
{
    struct lyap_bin total = lyap_timeline_total(digest->timeline);
    struct lyap_results_table table = lyap_results_table_open("Ticks|Count|%", 1);
    add_share(&table, "all", total.ticks, total.ticks);
    add_share(&table, "certified", total.ticks - total.lane[LYAP_LANE_UNCERTIFIED], total.ticks);
    add_share(&table, "audit passed", total.ticks - total.lane[LYAP_LANE_UNAUDITED], total.ticks);
    for (int verdict = 0; verdict < LYAP_VERDICTS; verdict++)
        add_share(&table, lyap_verdict_name(verdict), total.lane[verdict], total.ticks);
    for (int reason = 1; reason < LYAP_REASONS; reason++) {
        char name[64];
        snprintf(name, sizeof name, "not certified: %s", lyap_reason_name(reason));
        if (digest->reasons[reason])
            add_share(&table, name, digest->reasons[reason], total.ticks);
    }
    lyap_page_table(out, &table);
}

static bool has_label(const struct lyap_labels *labels, const char *name)
{
    for (size_t i = 0; i < labels->count; i++)
        if (!strcmp(labels->at[i].name, name))
            return true;
    return false;
}

static void add_bound(char *text, const struct lyap_label *label)
{
    if (!isnan(label->bound))
        snprintf(strchr(text, '\0'), BOUND_ROOM, "%s %s within %.3g%s%s", *text ? "," : "",
                 label->name, label->bound, *label->unit ? " " : "", label->unit);
}

static void write_bounds(const struct lyap_digest *digest, FILE *out)
{
    char text[2 * LYAP_SHOWN * BOUND_ROOM] = "";
    for (size_t i = 0; i < digest->tubes.count; i++)
        add_bound(text, &digest->tubes.at[i]);
    for (size_t i = 0; i < digest->states.count; i++)
        if (!has_label(&digest->tubes, digest->states.at[i].name))
            add_bound(text, &digest->states.at[i]);
    if (digest->tubes.count && !text[0])
        lyap_page_text(out, "p",
                       "No bound is promised. Certified means that the constraints are kept.");
    else if (lyap_scan_find(lyap_span_of(digest->start), "tubes").size)
        lyap_page_text(
            out, "p",
            "Where a certified tick has a tube, the true error is inside it. It narrows to%s.",
            text);
    else if (digest->start)
        lyap_page_text(
            out, "p",
            "This log has no tubes. Certified meant decay towards an ultimate bound of%s.", text);
    else
        lyap_page_text(out, "p", "This log has no start record, so its bound is not known.");
}

static void write_timing(const struct lyap_digest *digest, FILE *out)
{
    static const double share[] = {0.5, 0.99, 0.999};
    struct lyap_results_table table =
        lyap_results_table_open("Microseconds|Median|p99|p99.9|Worst", 1);
    for (int row = 0; row < 2; row++) {
        const struct lyap_histogram *histogram = row ? &digest->compute : &digest->late;
        lyap_results_table_add(&table, lyap_format(row ? "compute" : "late"));
        for (size_t i = 0; i <= LYAP_COUNT(share); i++) {
            int64_t value = i < LYAP_COUNT(share) ? lyap_histogram_quantile(histogram, share[i])
                                                  : histogram->max;
            lyap_results_table_add(&table, lyap_format("%.1f", (double)value / 1e3));
        }
    }
    lyap_page_table(out, &table);
}

static void write_events(const struct lyap_digest *digest, FILE *out)
{
    const uint64_t half = LYAP_DIGEST_EVENTS / 2;
    struct lyap_results_table table = lyap_results_table_open("Time (s)|UTC|Event|Message", 4);
    lyap_page_text(out, "h2", "Events");
    if (digest->events > LYAP_DIGEST_EVENTS)
        lyap_page_text(out, "p", "The first and the last %" PRIu64 " of %" PRIu64 ".", half,
                       digest->events);
    for (uint64_t i = 0; i < digest->events; i++) {
        if (i == half && digest->events > LYAP_DIGEST_EVENTS)
            i = digest->events - half;
        const struct lyap_logged_event *note = &digest->note[lyap_digest_slot(i)];
        lyap_results_table_add(&table, lyap_format("%.3f", note->time));
        lyap_results_table_add(&table, lyap_format("%s", note->utc));
        lyap_results_table_add(&table, lyap_format("%s", note->event));
        lyap_results_table_add(&table, lyap_format("%s", note->message));
    }
    lyap_page_table(out, &table);
}

/* The plain members of an object, but for those that are 0 or null. */
static void add_members(struct lyap_results_table *table, const char *prefix,
                        struct lyap_span object)
{
    struct lyap_span key, value;
    while (lyap_scan_next(&object, &key, &value)) {
        char name[64], text[512];
        if (!value.size || strchr("[{n", *value.at) || lyap_span_number(value) == 0 ||
            lyap_span_is(value, "start"))
            continue;
        lyap_results_table_add(table,
                               lyap_format("%s%s", prefix, lyap_span_text(key, name, sizeof name)));
        lyap_results_table_add(table, lyap_format("%s", lyap_span_text(value, text, sizeof text)));
    }
}

static void write_run(const struct lyap_digest *digest, FILE *out)
{
    struct lyap_results_table table = lyap_results_table_open("Field|Value", 2);
    struct lyap_span files = lyap_scan_find(lyap_span_of(digest->start), "files");
    add_members(&table, "", lyap_span_of(digest->start));
    add_members(&table, "config ", lyap_scan_find(files, "config"));
    add_members(&table, "plant ", lyap_scan_find(files, "plant"));
    add_members(&table, "model ", lyap_scan_find(files, "model"));
    add_members(&table, "count of ", lyap_span_of(digest->counters));
    lyap_page_text(out, "h2", digest->runs > 1 ? "The last run" : "The run");
    lyap_page_table(out, &table);
}

void lyap_digest_page(struct lyap_digest *digest, FILE *out)
{
    struct lyap_plot *plots = lyap_alloc(MOST_PLOTS, sizeof *plots);
    lyap_page_begin(out, "Telemetry");
    write_verdicts(digest, out);
    write_bounds(digest, out);
    if (digest->damages)
        lyap_page_text(out, "p", "The log is damaged in %zu place%s. What was there is left out.",
                       digest->damages, digest->damages == 1 ? "" : "s");
    if (digest->runs > 1)
        lyap_page_text(out, "p", "The log holds %" PRIu64 " runs, drawn end to end.", digest->runs);
    lyap_page_text(out, "p",
                   "Plots show the least and greatest value of each %g s, at the controller's "
                   "estimate. --from and --to show a part more closely.",
                   digest->timeline->width);
    size_t errors = error_plots(digest, plots);
    if (errors) {
        lyap_page_text(out, "h2", "Error");
        lyap_page_plots(out, plots, errors);
    }
    lyap_page_text(out, "h2", "Motion");
    lyap_page_plots(out, plots, motion_plots(digest, plots));
    lyap_page_text(out, "h2", "Certificate");
    lyap_page_plots(out, plots, certificate_plots(digest, plots));
    lyap_life_section(digest, out);
    lyap_page_text(out, "h2", "Model, context and timing");
    lyap_page_plots(out, plots, health_plots(digest, plots));
    if (digest->compute.count)
        write_timing(digest, out);
    write_events(digest, out);
    write_run(digest, out);
    lyap_page_end(out);
    free(plots);
}

void lyap_digest_figure(struct lyap_digest *digest, FILE *out)
{
    struct lyap_plot *plots = lyap_alloc(MOST_PLOTS, sizeof *plots);
    size_t count = error_plots(digest, plots);
    count += motion_plots(digest, plots + count);
    count += certificate_plots(digest, plots + count);
    lyap_figure_write(out, plots, count, FIGURE_COLUMNS);
    free(plots);
}
