#include "fit/findings.h"

#include "config/text.h"
#include "fit/plant_text.h"

#include <stdlib.h>

/* A reading is wild if its prediction misses by this many times the RMS. */
#define WILD 15.0
/* An input may pass its limits by this share of their span without a word. */
#define OVERREACH 0.05

const char *const lyap_trace_names[LYAP_TRACE_KINDS] = {"measured", "simulated", "free_error",
                                                        "step_error"};

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *text_of(const char *text)
{
    char *printable = lyap_make_printable(lyap_format("%s", text));
    json_t *string = json_string(printable);
    free(printable);
    return string;
}

static void add_message(json_t *findings, json_t *record, char *message)
{
    json_object_set_new(record, "message", text_of(message));
    json_array_append_new(findings, record);
    free(message);
}

void lyap_findings_add_note(json_t *findings, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_message(findings, json_pack("{ss}", "type", "fit_note"), lyap_vformat(format, args));
    va_end(args);
}

static void add_interval(json_t *findings, const struct lyap_variable *declared,
                         const struct lyap_fit_interval *interval)
{
    json_array_append_new(
        findings, json_pack("{ss so so so so so sb}", "type", "fit_parameter", "name",
                            text_of(declared->name), "unit", text_of(declared->unit), "guess",
                            number(declared->initial), "value",
                            number(lyap_rounded_value(interval->value, interval->tolerance)),
                            "tolerance", number(lyap_rounded_bound(interval->tolerance)),
                            "determined", !interval->confounded));
}

static void note_confounded(json_t *findings, const struct lyap_plant *plant,
                            const struct lyap_fit *fit, size_t group)
{
    char *names;
    size_t size, count = 0;
    FILE *out = open_memstream(&names, &size);
    for (size_t k = 0; k < plant->parameters; k++)
        if (fit->parameter[k].confounded == group)
            fprintf(out, "%s%s", count++ ? ", " : "", lyap_fit_parameter(plant, k)->name);
    fclose(out);
    if (count > 1)
        lyap_findings_add_note(
            findings,
            "The logs cannot tell these apart: %s. Only their combination is fitted; take the "
            "tolerance off one that you know, or log richer motion.",
            names);
    else if (count)
        lyap_findings_add_note(findings, "The logs tell little of %s, beyond what the file did.",
                               names);
    free(names);
}

void lyap_findings_add_fit(json_t *findings, const struct lyap_fit_request *request,
                           const struct lyap_fit *fit)
{
    const struct lyap_plant *plant = request->plant;
    for (size_t k = 0; k < plant->parameters; k++) {
        const struct lyap_variable *declared = lyap_fit_parameter(plant, k);
        add_interval(findings, declared, &fit->parameter[k]);
        note_confounded(findings, plant, fit, k + 1);
    }
    if (!request->keeps_delay)
        add_interval(findings,
                     &(struct lyap_variable){"(delay)", .unit = "s", .initial = request->delay},
                     &fit->delay);
    if (fit->delay.value != request->delay)
        lyap_findings_add_note(findings,
                               "The commands act late. Set sensors.delay to %.10g in the "
                               "controller file; the scores assume it.",
                               lyap_rounded_value(fit->delay.value, fit->delay.tolerance));
    if (!plant->parameters)
        lyap_findings_add_note(findings,
                               "No parameter has a tolerance, so none was fitted. Write one as "
                               "J: {value: 0.05, tolerance: 50%%}.");
    if (fit->is_unfinished)
        lyap_findings_add_note(
            findings,
            "The fit was still improving when it had to end. Fit again from the written file.");
}

static json_t *trace(const struct lyap_output_score *output, size_t kind, size_t bins)
{
    json_t *low = json_array(), *high = json_array();
    for (size_t bin = 0; bin < bins; bin++) {
        json_array_append_new(low, number(output->low[kind][bin]));
        json_array_append_new(high, number(output->high[kind][bin]));
    }
    return json_pack("[oo]", low, high);
}

static void note_overreach(json_t *findings, const struct lyap_dataset *dataset)
{
    for (size_t j = 0; j < dataset->plant->inputs; j++) {
        const struct lyap_variable *input =
            LYAP_INPUTS(dataset->plant, dataset->plant->variable) + j;
        double low = input->min, high = input->max, room = OVERREACH * (high - low);
        for (size_t k = 0; k < dataset->rows; k++) {
            low = fmin(low, dataset->value[k * dataset->width + 1 + j]);
            high = fmax(high, dataset->value[k * dataset->width + 1 + j]);
        }
        if (low < input->min - room || high > input->max + room)
            lyap_findings_add_note(findings,
                                   "%s: %s reaches %g, outside its limits, and was taken as it is. "
                                   "Is it in the plant's unit?",
                                   dataset->path, input->name,
                                   high > input->max + room ? high : low);
    }
}

void lyap_findings_add_score(json_t *findings, const struct lyap_dataset *dataset, bool was_fitted,
                             const struct lyap_log_score *score)
{
    note_overreach(findings, dataset);
    for (size_t o = 0; o < dataset->plant->outputs; o++) {
        const struct lyap_output *sensor = &dataset->plant->output[o];
        const struct lyap_output_score *output = &score->output[o];
        json_t *traces = json_object();
        for (size_t kind = 0; kind < LYAP_TRACE_KINDS; kind++)
            json_object_set_new(traces, lyap_trace_names[kind], trace(output, kind, score->bins));
        json_array_append_new(
            findings,
            json_pack("{ss so sb so so sI so so so so so}", "type", "fit_score", "log",
                      text_of(dataset->path), "fitted", was_fitted, "output", text_of(sensor->name),
                      "unit", text_of(sensor->unit), "samples", (json_int_t)output->samples,
                      "seconds", number(score->seconds), "deviation", number(output->deviation),
                      "free_error", number(output->free_error), "step_error",
                      number(output->step_error), "traces", traces));
        if (fabs(output->worst_error) > WILD * output->step_error)
            lyap_findings_add_note(findings,
                                   "%s: at %.10g s, %s is %.2g from its prediction, %.0f times the "
                                   "usual. If that reading is wild, empty its cell.",
                                   dataset->path, output->worst_time, sensor->name,
                                   output->worst_error,
                                   fabs(output->worst_error) / output->step_error);
    }
}

void lyap_findings_add_alarms(json_t *findings, const struct lyap_dataset *dataset,
                              const struct lyap_log_alarms *alarms)
{
    json_t *record =
        json_pack("{ss so so sI sI sI so ss?}", "type", "fit_alarms", "log", text_of(dataset->path),
                  "hz", number(alarms->hz), "ticks", (json_int_t)alarms->ticks, "alarmed",
                  (json_int_t)alarms->alarmed, "dropped", (json_int_t)alarms->dropped, "mismatch",
                  number(alarms->mismatch), "reason", lyap_reason_name(alarms->first_reason));
    add_message(findings, record,
                alarms->alarmed ? lyap_format("%s: at %.4g Hz, lyapd would have had an ALARM on "
                                              "%.2f %% of ticks; first `%s` at %.6g s: %s",
                                              dataset->path, alarms->hz,
                                              lyap_shown_share(100.0 * (double)alarms->alarmed /
                                                               (double)alarms->ticks),
                                              lyap_reason_name(alarms->first_reason),
                                              alarms->first_time, alarms->first_cause.text)
                                : lyap_format("%s: at %.4g Hz, lyapd would have raised no alarm; "
                                              "mismatch reaches %.2f of the 1 allowed.",
                                              dataset->path, alarms->hz, alarms->mismatch));
}

const char *lyap_finding_text(const json_t *record, const char *key)
{
    const char *text = lyap_json_text(record, key);
    return text ? text : "";
}

static double figure(const json_t *record, const char *key)
{
    return lyap_real_or_nan(json_object_get(record, key));
}

static void add_text(struct lyap_results_table *table, const char *text)
{
    lyap_results_table_add(table, lyap_format("%s", text));
}

static void add_figure(struct lyap_results_table *table, int digits, double value)
{
    lyap_results_table_add(table,
                           isfinite(value) ? lyap_format("%.*g", digits, value) : lyap_format("-"));
}

struct lyap_results_table lyap_findings_parameters(const json_t *findings)
{
    struct lyap_results_table table =
        lyap_results_table_open("Parameter|Guess|Fitted|Tolerance|%|Unit", 1);
    for (size_t k = 0; k < json_array_size(findings); k++) {
        const json_t *record = json_array_get(findings, k);
        if (!lyap_json_says(record, "type", "fit_parameter"))
            continue;
        add_text(&table, lyap_finding_text(record, "name"));
        add_figure(&table, 6, figure(record, "guess"));
        add_figure(&table, 10, figure(record, "value"));
        add_figure(&table, 2, figure(record, "tolerance"));
        double share = 100 * figure(record, "tolerance") / fabs(figure(record, "value"));
        add_figure(&table, 2, share < 99.5 ? share : NAN);
        add_text(&table, lyap_finding_text(record, "unit"));
    }
    return table;
}

struct lyap_results_table lyap_findings_scores(const json_t *findings)
{
    struct lyap_results_table table = lyap_results_table_open(
        "Log|Fitted|Output|Samples|Free run RMS|Fit %|One step RMS|Unit", 3);
    for (size_t k = 0; k < json_array_size(findings); k++) {
        const json_t *record = json_array_get(findings, k);
        if (!lyap_json_says(record, "type", "fit_score"))
            continue;
        double share = 100 * (1 - figure(record, "free_error") / figure(record, "deviation"));
        add_text(&table, lyap_finding_text(record, "log"));
        add_text(&table, json_is_true(json_object_get(record, "fitted")) ? "yes" : "no");
        add_text(&table, lyap_finding_text(record, "output"));
        add_figure(&table, 10, figure(record, "samples"));
        add_figure(&table, 4, figure(record, "free_error"));
        add_figure(&table, 3, share > 0 ? share : NAN);
        add_figure(&table, 4, figure(record, "step_error"));
        add_text(&table, lyap_finding_text(record, "unit"));
    }
    return table;
}

void lyap_findings_print(const json_t *findings, FILE *out)
{
    struct lyap_results_table tables[] = {lyap_findings_parameters(findings),
                                          lyap_findings_scores(findings)};
    for (size_t k = 0; k < LYAP_COUNT(tables); k++) {
        if (tables[k].count > tables[k].columns) {
            lyap_results_table_print(&tables[k], out);
            fputc('\n', out);
        }
        lyap_results_table_clear(&tables[k]);
    }
    for (size_t k = 0; k < json_array_size(findings); k++)
        if (lyap_json_text(json_array_get(findings, k), "message"))
            fprintf(out, "%s\n", lyap_json_text(json_array_get(findings, k), "message"));
}
