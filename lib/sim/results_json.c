/* Results as JSON: a line for each episode, or one summary. */
#include "sim/results.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/printable.h"
#include "sim/results_table.h"

#include <math.h>
#include <string.h>

#define MAX_GROUPS 4096

static json_t *describe(const struct lyap_group *group, const char *type)
{
    return json_pack("{ss si ss ss sb ss ss ss so}", "type", type, "schema", LYAP_RESULTS_SCHEMA,
                     "scenario", group->scenario, "controller", group->controller, "baseline",
                     group->baseline, "setup", group->setup, "state", group->state, "unit",
                     group->unit, "bound", lyap_real_or_null(group->bound));
}

static json_t *with_measures(json_t *object, const double *measure)
{
    for (size_t i = 0; i < LYAP_MEASURES; i++)
        json_object_set_new(object, lyap_measure_names[i].key, lyap_real_or_null(measure[i]));
    return object;
}

static json_t *trace_json(const struct lyap_trace *trace)
{
    json_t *object = json_object();
    for (size_t channel = 0; channel < LYAP_TRACE_CHANNELS; channel++) {
        json_t *array = json_array();
        for (size_t i = 0; i < trace->count; i++)
            json_array_append_new(array, lyap_real_or_null(trace->value[channel][i]));
        json_object_set_new(object, lyap_channel_names[channel], array);
    }
    return object;
}

static void write_line(json_t *object, FILE *out)
{
    json_dumpf(object, out, JSON_COMPACT);
    fputc('\n', out);
    json_decref(object);
}

void lyap_results_write(const struct lyap_results *results, FILE *out)
{
    for (size_t g = 0; g < results->count; g++) {
        for (size_t i = 0; i < results->group[g].count; i++) {
            const struct lyap_outcome *outcome = &results->group[g].outcome[i];
            json_t *line = describe(&results->group[g], "episode");
            json_object_set_new(line, "episode", json_integer((json_int_t)outcome->episode));
            json_object_set_new(line, "diverged", json_boolean(outcome->diverged));
            json_object_update_new(line, json_pack("{so ss?}", "dropped",
                                                   lyap_real_or_null(outcome->dropped), "stop",
                                                   outcome->stop));
            with_measures(line, outcome->measure);
            if (outcome->trace)
                json_object_set_new(line, "trace", trace_json(outcome->trace));
            write_line(line, out);
        }
    }
}

static json_t *pareto_json(const struct lyap_group *group)
{
    json_t *points = json_array();
    for (size_t i = 0; i < group->count; i++) {
        const struct lyap_outcome *outcome = &group->outcome[i];
        json_array_append_new(
            points, json_pack("{sI so so sb}", "episode", (json_int_t)outcome->episode, "overshoot",
                              lyap_real_or_null(outcome->measure[LYAP_OVERSHOOT]), "effort",
                              lyap_real_or_null(outcome->measure[LYAP_EFFORT]), "dominated",
                              outcome->dominated));
    }
    return points;
}

void lyap_results_write_summary(const struct lyap_results *results, FILE *out)
{
    json_t *rows = json_array();
    for (size_t g = 0; g < results->count; g++) {
        const struct lyap_group *group = &results->group[g];
        json_t *row = describe(group, "summary");
        json_object_update_new(
            row,
            json_pack("{sI sI sI so so so}", "episodes", (json_int_t)group->count, "diverged",
                      (json_int_t)group->diverged, "dominated", (json_int_t)group->dominated,
                      "mean", with_measures(json_object(), group->mean), "spread",
                      with_measures(json_object(), group->spread), "pareto", pareto_json(group)));
        json_array_append_new(rows, row);
    }
    write_line(rows, out);
}

static struct lyap_trace *read_trace(const json_t *object, struct lyap_pool **pool)
{
    size_t count = json_array_size(json_object_get(object, lyap_channel_names[LYAP_TRACE_TIME]));
    if (!count)
        return NULL;
    struct lyap_trace *trace = lyap_pool_alloc(pool, 1, sizeof *trace);
    trace->count = count < LYAP_TRACE_POINTS ? count : LYAP_TRACE_POINTS;
    for (size_t channel = 0; channel < LYAP_TRACE_CHANNELS; channel++) {
        const json_t *array = json_object_get(object, lyap_channel_names[channel]);
        for (size_t i = 0; i < trace->count; i++)
            trace->value[channel][i] = lyap_real_or_nan(json_array_get(array, i));
    }
    return trace;
}

static int read_episode(struct lyap_results *results, json_t *line, struct lyap_error *error)
{
    struct lyap_group like = {.bound = lyap_real_or_nan(json_object_get(line, "bound"))};
    json_int_t episode, schema = json_integer_value(json_object_get(line, "schema"));
    json_error_t cause;
    int baseline, diverged;
    if (schema > LYAP_RESULTS_SCHEMA)
        return lyap_fail(error, "schema %lld needs a newer lyapctl", schema);
    if (json_unpack_ex(line, &cause, 0, "{sI ss ss sb ss ss ss sb}", "episode", &episode,
                       "scenario", &like.scenario, "controller", &like.controller, "baseline",
                       &baseline, "setup", &like.setup, "state", &like.state, "unit", &like.unit,
                       "diverged", &diverged))
        return lyap_fail(error, "not an episode as 'lyapctl eval -o' writes it: %s", cause.text);
    like.baseline = baseline;
    struct lyap_group *group = lyap_results_group(results, &like);
    if (strcmp(group->setup, like.setup) != 0)
        return lyap_fail(error, "'%s' under '%s' comes from other files or settings than before",
                         like.scenario, like.controller);
    if (results->count > MAX_GROUPS || group->count == LYAP_MAX_OUTCOMES)
        return lyap_fail(error, "more than the limit of %d rows, or of %d episodes in one",
                         MAX_GROUPS, LYAP_MAX_OUTCOMES);
    struct lyap_outcome *outcome = lyap_group_add(group, (uint64_t)episode);
    const char *stop = json_string_value(json_object_get(line, "stop"));
    outcome->stop = stop ? lyap_make_printable(lyap_format("%s", stop)) : NULL;
    outcome->dropped = lyap_real_or_nan(json_object_get(line, "dropped"));
    outcome->diverged = diverged;
    for (size_t i = 0; i < LYAP_MEASURES; i++)
        outcome->measure[i] = lyap_real_or_nan(json_object_get(line, lyap_measure_names[i].key));
    outcome->trace = read_trace(json_object_get(line, "trace"), &results->pool);
    return 0;
}

int lyap_results_take(struct lyap_results *results, const struct lyap_line *line,
                      struct lyap_error *error)
{
    json_error_t cause;
    json_t *object = json_loadb(line->text.at, line->text.size, JSON_REJECT_DUPLICATES, &cause);
    int status = object ? read_episode(results, object, error) : lyap_fail(error, "%s", cause.text);
    json_decref(object);
    return status ? lyap_fail_at(error, line->place, "%s", error->text) : 0;
}

int lyap_results_load(struct lyap_results *results, const char *path, struct lyap_error *error)
{
    struct lyap_reader *reader = lyap_reader_open(path, false, error);
    struct lyap_line line;
    int status, episodes = 0;
    if (!reader)
        return -1;
    while ((status = lyap_reader_next(reader, &line, error)) > 0 &&
           !lyap_results_take(results, &line, error))
        episodes = 1;
    lyap_reader_close(reader);
    if (!status && !episodes)
        return lyap_fail(error, "%s: holds no episode", path);
    return status ? -1 : 0;
}
