#include "report/life_section.h"

#include "report/page.h"
#include "telemetry/life_lines.h"

#define HOUR 3600
/* Forecasts that differ by more than this factor get a logarithmic scale. */
#define WIDE 10

static void write_sentence(struct lyap_span life, FILE *out)
{
    char end[32], variable[64];
    double expected = lyap_span_number(lyap_scan_find(life, "expected"));
    double least = lyap_span_number(lyap_scan_find(life, "least"));
    struct lyap_span cause = lyap_scan_find(life, "end");
    lyap_span_text(lyap_scan_find(life, "variable"), variable, sizeof variable);
    lyap_page_text(out, "p", "Running time left at the end of this log: %s.",
                   lyap_life_text(expected, least,
                                  cause.size ? lyap_span_text(cause, end, sizeof end) : NULL,
                                  variable)
                       .text);
}

static size_t forecast_plot(struct lyap_timeline *timeline, struct lyap_plot *plot)
{
    struct lyap_bin total = lyap_timeline_total(timeline);
    *plot = lyap_timeline_plot(timeline, "Remaining life, as forecast", "hours of running");
    double span = (double)timeline->used * timeline->width / HOUR;
    double low = total.low[LYAP_SIGNAL_LEAST_LIFE], high = total.high[LYAP_SIGNAL_LIFE];
    if (high > WIDE * (low + span)) {
        plot->y.scale = LYAP_LOG;
        plot->y.floor = (low + span) / WIDE;
    }
    lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_LIFE, "expected", LYAP_BAND, LYAP_BLUE);
    lyap_timeline_draw(timeline, plot, LYAP_SIGNAL_LEAST_LIFE, "least", LYAP_BAND, LYAP_VERMILION);
    return plot->count > 0;
}

static size_t pace_plot(struct lyap_digest *digest, struct lyap_plot *plot)
{
    *plot = lyap_timeline_plot(digest->timeline, "Pace of wear", "true rate / declared rate");
    for (size_t j = 0; j < digest->contexts.count; j++)
        lyap_timeline_draw(digest->timeline, plot, LYAP_SIGNAL_PACE + j,
                           digest->contexts.at[j].name, LYAP_BAND, j % LYAP_BLACK);
    if (!plot->count)
        return 0;
    lyap_timeline_level(digest->timeline, plot, 1, "as declared");
    return 1;
}

void lyap_life_section(struct lyap_digest *digest, FILE *out)
{
    struct lyap_plot plots[2];
    size_t count = forecast_plot(digest->timeline, plots);
    count += pace_plot(digest, plots + count);
    if (!count)
        return;
    lyap_page_text(out, "h2", "Remaining life");
    write_sentence(lyap_span_of(digest->life), out);
    lyap_page_plots(out, plots, count);
}
