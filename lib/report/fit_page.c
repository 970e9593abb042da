#include "report/fit_page.h"

#include "report/page.h"

#define PLOTS 3
#define MOST_OUTPUTS 48
/* A run that diverges is drawn until it is this many spans of the readings away from them. */
#define FARTHEST 2.0

struct fit_drawing {
    size_t count;
    struct lyap_plot plot[PLOTS * MOST_OUTPUTS];
    struct lyap_pool *pool;
};

static struct lyap_series band(struct fit_drawing *drawing, const json_t *record, size_t kind)
{
    const json_t *trace =
        json_object_get(json_object_get(record, "traces"), lyap_trace_names[kind]);
    size_t bins = json_array_size(json_array_get(trace, 0));
    double *x = lyap_pool_doubles(&drawing->pool, 3 * bins + 1), *low = x + bins,
           *high = low + bins;
    for (size_t k = 0; k < bins; k++) {
        x[k] =
            lyap_real_or_nan(json_object_get(record, "seconds")) * ((double)k + 0.5) / (double)bins;
        low[k] = lyap_real_or_nan(json_array_get(json_array_get(trace, 0), k));
        high[k] = lyap_real_or_nan(json_array_get(json_array_get(trace, 1), k));
    }
    return (struct lyap_series){NULL, LYAP_BAND, LYAP_BLUE, bins, x, low, high};
}

static size_t bins_in_sight(const struct lyap_series *measured, const struct lyap_series *error)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t k = 0; k < measured->count; k++)
        low = fmin(low, measured->y[k]), high = fmax(high, measured->y_high[k]);
    for (size_t k = 1; k < error->count; k++)
        if (fmax(-error->y[k], error->y_high[k]) > FARTHEST * (high - low))
            return k;
    return error->count;
}

static void draw(struct fit_drawing *drawing, const json_t *record)
{
    static const char *const titles[PLOTS] = {"measured and simulated", "residual of the free run",
                                              "residual of one step"};
    struct lyap_series series[LYAP_TRACE_KINDS];
    for (size_t kind = 0; kind < LYAP_TRACE_KINDS; kind++)
        series[kind] = band(drawing, record, kind);
    struct lyap_series *simulated = &series[LYAP_TRACE_SIMULATED],
                       *missed = &series[LYAP_TRACE_FREE_ERROR];
    missed->count = bins_in_sight(&series[LYAP_TRACE_MEASURED], missed);
    simulated->count = simulated->count < missed->count ? simulated->count : missed->count;
    series[LYAP_TRACE_MEASURED].label = "measured";
    simulated->label = "simulated";
    simulated->colour = missed->colour = LYAP_VERMILION;
    struct lyap_plot *plot = &drawing->plot[drawing->count];
    const char *time = lyap_pool_adopt(
        &drawing->pool, lyap_format("seconds of %.60s", lyap_finding_text(record, "log")));
    for (size_t k = 0; k < PLOTS; k++) {
        plot[k].title = lyap_pool_adopt(
            &drawing->pool,
            lyap_format("%.30s: %s", lyap_finding_text(record, "output"), titles[k]));
        plot[k].x.label = time;
        plot[k].y.label = lyap_finding_text(record, "unit");
    }
    lyap_plot_add(&plot[0], series[LYAP_TRACE_MEASURED]);
    for (size_t k = 0; k < PLOTS; k++)
        lyap_plot_add(&plot[k], series[LYAP_TRACE_SIMULATED + k]);
    drawing->count += PLOTS;
}

static struct fit_drawing *draw_all(const json_t *findings)
{
    struct lyap_pool *pool = NULL;
    struct fit_drawing *drawing = lyap_pool_alloc(&pool, 1, sizeof *drawing);
    drawing->pool = pool;
    for (size_t k = 0; k < json_array_size(findings) && drawing->count < LYAP_COUNT(drawing->plot);
         k++)
        if (lyap_json_says(json_array_get(findings, k), "type", "fit_score"))
            draw(drawing, json_array_get(findings, k));
    return drawing;
}

void lyap_fit_page(const json_t *findings, FILE *out)
{
    struct lyap_results_table parameters = lyap_findings_parameters(findings);
    struct lyap_results_table scores = lyap_findings_scores(findings);
    struct fit_drawing *drawing = draw_all(findings);
    lyap_page_begin(out, "A model against its logs");
    if (parameters.count > parameters.columns)
        lyap_page_table(out, &parameters);
    else
        lyap_results_table_clear(&parameters);
    lyap_page_table(out, &scores);
    for (size_t k = 0; k < json_array_size(findings); k++)
        if (lyap_json_text(json_array_get(findings, k), "message"))
            lyap_page_text(out, "p", "%s", lyap_json_text(json_array_get(findings, k), "message"));
    lyap_page_text(out, "h2", "Responses and residuals");
    lyap_page_text(
        out, "p",
        "The free run is given the inputs alone, and is drawn until it is far off. One "
        "step is predicted from all earlier readings. A residual is the reading less the "
        "model; a shape in it that follows the motion is a term that the model lacks.");
    lyap_page_plots(out, drawing->plot, drawing->count);
    lyap_page_end(out);
    lyap_pool_free(drawing->pool);
}

void lyap_fit_figure(const json_t *findings, FILE *out)
{
    struct fit_drawing *drawing = draw_all(findings);
    lyap_figure_write(out, drawing->plot, drawing->count, PLOTS);
    lyap_pool_free(drawing->pool);
}
