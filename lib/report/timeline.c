#include "report/timeline.h"

#include <math.h>
#include <stdlib.h>

#define GAP_SECONDS 0.25 /* a shorter time with no value is drawn across */
#define V_FLOOR 1e-4     /* of the least envelope, or of the tolerance */

static void clear_bins(struct lyap_bin *bin, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bin[i] = (struct lyap_bin){0};
        for (size_t signal = 0; signal < LYAP_SIGNALS; signal++) {
            bin[i].low[signal] = INFINITY;
            bin[i].high[signal] = -INFINITY;
        }
    }
}

struct lyap_timeline *lyap_timeline_new(double period)
{
    struct lyap_timeline *timeline = lyap_alloc(1, sizeof *timeline);
    timeline->width = period;
    timeline->tolerance = NAN;
    clear_bins(timeline->bin, LYAP_TIMELINE_BINS);
    return timeline;
}

void lyap_timeline_free(struct lyap_timeline *timeline)
{
    if (timeline)
        lyap_pool_free(timeline->pool);
    free(timeline);
}

static void merge_bin(struct lyap_bin *into, const struct lyap_bin *bin)
{
    into->ticks += bin->ticks;
    for (size_t lane = 0; lane < LYAP_LANES_SHOWN; lane++)
        into->lane[lane] += bin->lane[lane];
    for (size_t signal = 0; signal < LYAP_SIGNALS; signal++) {
        into->low[signal] = fmin(into->low[signal], bin->low[signal]);
        into->high[signal] = fmax(into->high[signal], bin->high[signal]);
    }
}

struct lyap_bin lyap_timeline_total(const struct lyap_timeline *timeline)
{
    struct lyap_bin total = timeline->bin[0];
    for (size_t i = 1; i < timeline->used; i++)
        merge_bin(&total, &timeline->bin[i]);
    return total;
}

static void halve(struct lyap_timeline *timeline)
{
    for (size_t i = 0; i < LYAP_TIMELINE_BINS / 2; i++) {
        timeline->bin[i] = timeline->bin[2 * i];
        merge_bin(&timeline->bin[i], &timeline->bin[2 * i + 1]);
    }
    clear_bins(timeline->bin + LYAP_TIMELINE_BINS / 2, LYAP_TIMELINE_BINS / 2);
    timeline->width *= 2;
    timeline->used = (timeline->used + 1) / 2;
}

struct lyap_bin *lyap_timeline_at(struct lyap_timeline *timeline, double seconds)
{
    /* Half a period early, so that ticks fall in the middle of their bins. */
    if (!timeline->used)
        timeline->origin = seconds - timeline->width / 2;
    double since = fmax(seconds - timeline->origin, 0);
    while (since / timeline->width >= LYAP_TIMELINE_BINS)
        halve(timeline);
    size_t at = (size_t)(since / timeline->width);
    if (at >= timeline->used)
        timeline->used = at + 1;
    return &timeline->bin[at];
}

void lyap_bin_add(struct lyap_bin *bin, size_t signal, double value)
{
    if (value < bin->low[signal])
        bin->low[signal] = value;
    if (value > bin->high[signal])
        bin->high[signal] = value;
}

void lyap_bin_count(struct lyap_bin *bin, enum lyap_verdict verdict, bool certified, bool audited)
{
    bin->ticks++;
    bin->lane[verdict]++;
    bin->lane[LYAP_LANE_UNCERTIFIED] += !certified;
    bin->lane[LYAP_LANE_UNAUDITED] += !audited;
}

static double time_unit(const struct lyap_timeline *timeline)
{
    double span = (double)timeline->used * timeline->width;
    return span > 5 * 86400 ? 86400 : span > 3 * 3600 ? 3600 : span > 20 * 60 ? 60 : 1;
}

/* `bins` from the origin, in the plots' unit. */
static double time_at(const struct lyap_timeline *timeline, double bins)
{
    return (timeline->origin + bins * timeline->width) / time_unit(timeline);
}

struct lyap_plot lyap_timeline_plot(struct lyap_timeline *timeline, const char *title,
                                    const char *y_label)
{
    double unit = time_unit(timeline);
    return (struct lyap_plot){.title = lyap_pool_text(&timeline->pool, title),
                              .x = {.label = unit == 1      ? "time (s)"
                                             : unit == 60   ? "time (min)"
                                             : unit == 3600 ? "time (h)"
                                                            : "time (days)",
                                    .low = time_at(timeline, 0),
                                    .high = time_at(timeline, (double)timeline->used)},
                              .y = {.label = lyap_pool_text(&timeline->pool, y_label)}};
}

void lyap_timeline_draw(struct lyap_timeline *timeline, struct lyap_plot *plot, size_t signal,
                        const char *label, enum lyap_stroke stroke, enum lyap_colour colour)
{
    double *x = lyap_pool_doubles(&timeline->pool, timeline->used),
           *low = lyap_pool_doubles(&timeline->pool, timeline->used);
    double *high = lyap_pool_doubles(&timeline->pool, timeline->used);
    size_t count = 0, previous = 0;
    for (size_t i = 0; i < timeline->used; i++) {
        const struct lyap_bin *bin = &timeline->bin[i];
        if (bin->low[signal] > bin->high[signal])
            continue;
        if (count && (double)(i - previous - 1) * timeline->width > GAP_SECONDS)
            x[count] = low[count] = high[count] = NAN, count++;
        x[count] = time_at(timeline, (double)i + 0.5);
        low[count] = bin->low[signal];
        high[count++] = bin->high[signal];
        previous = i;
    }
    if (count)
        lyap_plot_add(plot, (struct lyap_series){label, stroke, colour, count, x,
                                                 stroke == LYAP_BAND ? low : high, high});
}

void lyap_timeline_level(struct lyap_timeline *timeline, struct lyap_plot *plot, double level,
                         const char *label)
{
    double *ends = lyap_pool_doubles(&timeline->pool, 4);
    ends[0] = plot->x.low;
    ends[1] = plot->x.high;
    ends[2] = ends[3] = level;
    if (isfinite(level))
        lyap_plot_add(
            plot, (struct lyap_series){label, LYAP_DASHED, LYAP_BLACK, 2, ends, ends + 2, NULL});
}

/* A bar whose thickness is the share of ticks, and which shows even for a single one. */
static void draw_lane(struct lyap_timeline *timeline, struct lyap_plot *plot, size_t lane,
                      enum lyap_colour colour)
{
    double *x = lyap_pool_doubles(&timeline->pool, 2 * timeline->used);
    double *low = lyap_pool_doubles(&timeline->pool, 2 * timeline->used);
    double *high = lyap_pool_doubles(&timeline->pool, 2 * timeline->used);
    for (size_t i = 0; i < 2 * timeline->used; i++) {
        size_t at = i / 2;
        const struct lyap_bin *bin = &timeline->bin[at];
        double share = bin->lane[lane] ? (double)bin->lane[lane] / (double)bin->ticks : NAN;
        x[i] = time_at(timeline, (double)(at + i % 2));
        low[i] = (double)(LYAP_LANES_SHOWN - 1 - lane) - 0.08 - 0.27 * share;
        high[i] = (double)(LYAP_LANES_SHOWN - 1 - lane) + 0.08 + 0.27 * share;
    }
    lyap_plot_add(plot,
                  (struct lyap_series){NULL, LYAP_BAND, colour, 2 * timeline->used, x, low, high});
}

static struct lyap_plot verdict_plot(struct lyap_timeline *timeline)
{
    static const enum lyap_colour colour[LYAP_LANES_SHOWN] = {
        LYAP_GREEN, LYAP_BLUE,      LYAP_ORANGE, LYAP_VERMILION,
        LYAP_BLACK, LYAP_VERMILION, LYAP_PURPLE};
    struct lyap_plot plot = lyap_timeline_plot(timeline, "Verdicts", "");
    const char **names = lyap_pool_alloc(&timeline->pool, LYAP_LANES_SHOWN, sizeof *names);
    plot.y = (struct lyap_plot_axis){
        .scale = LYAP_NAMED, .lanes = names, .lane_count = LYAP_LANES_SHOWN};
    names[0] = "audit failed";
    names[1] = "not certified";
    for (size_t lane = 0; lane < LYAP_LANES_SHOWN; lane++) {
        if (lane < LYAP_VERDICTS)
            names[LYAP_LANES_SHOWN - 1 - lane] = lyap_verdict_name(lane);
        draw_lane(timeline, &plot, lane, colour[lane]);
    }
    return plot;
}

void lyap_timeline_certificate(struct lyap_timeline *timeline, struct lyap_plot plots[3])
{
    double level = timeline->tolerance > 0 ? timeline->tolerance : 1e-4;
    double decade = pow(10, floor(log10(level)));
    double least = lyap_timeline_total(timeline).low[LYAP_SIGNAL_ENVELOPE];
    double flat = V_FLOOR * (least > 0 && isfinite(least) ? pow(10, floor(log10(least))) : decade);
    char label[64];
    snprintf(label, sizeof label, "V (flat below %g)", flat);
    plots[0] = lyap_timeline_plot(
        timeline, isfinite(least) ? "V under its envelope" : "The Lyapunov function V", label);
    plots[0].y.scale = LYAP_LOG;
    plots[0].y.floor = flat;
    lyap_timeline_draw(timeline, &plots[0], LYAP_SIGNAL_V, "V", LYAP_BAND, LYAP_BLUE);
    lyap_timeline_draw(timeline, &plots[0], LYAP_SIGNAL_ENVELOPE, "envelope", LYAP_DASHED,
                       LYAP_BLACK);
    plots[1] = verdict_plot(timeline);
    plots[2] = lyap_timeline_plot(timeline, "Decay and the audit", "per second");
    plots[2].y.scale = LYAP_SIGNED_LOG;
    plots[2].y.floor = decade;
    lyap_timeline_draw(timeline, &plots[2], LYAP_SIGNAL_AUDIT, "decay + drift", LYAP_BAND,
                       LYAP_PURPLE);
    lyap_timeline_draw(timeline, &plots[2], LYAP_SIGNAL_DECAY, "decay", LYAP_BAND, LYAP_BLUE);
    lyap_timeline_level(timeline, &plots[2], timeline->tolerance, "tolerance");
}
