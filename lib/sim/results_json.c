/* Results as JSON: a line for each episode, or one summary. */
#include "sim/results.h"

#include "base/file.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "base/printable.h"

#include <stdlib.h>
#include <string.h>

#define MAX_GROUPS 4096

/* Opens an object, with the fields that name a group. */
static void open_group(struct lyap_writer *writer, const struct lyap_group *group, const char *type)
{
    lyap_write_open(writer, NULL, '{');
    lyap_write_text(writer, "type", type);
    lyap_write_whole(writer, "schema", LYAP_RESULTS_SCHEMA);
    lyap_write_text(writer, "scenario", group->scenario);
    lyap_write_text(writer, "controller", group->controller);
    lyap_write_flag(writer, "baseline", group->baseline);
    lyap_write_text(writer, "setup", group->setup);
    lyap_write_text(writer, "state", group->state);
    lyap_write_text(writer, "unit", group->unit);
    lyap_write_real(writer, "period", group->period);
    lyap_write_real(writer, "bound", group->bound);
    lyap_write_reals(writer, "bounds", group->bounds, group->setpoints);
}

/* As an object under `key`, or with NULL as fields of the open one. */
static void write_measures(struct lyap_writer *writer, const char *key, const double *measure)
{
    if (key)
        lyap_write_open(writer, key, '{');
    for (size_t i = 0; i < LYAP_MEASURES; i++)
        lyap_write_real(writer, lyap_measure_names[i].key, measure[i]);
    if (key)
        lyap_write_close(writer, '}');
}

static void print_episode(const struct lyap_group *group, const struct lyap_outcome *outcome,
                          FILE *out)
{
    struct lyap_writer writer = LYAP_GROWING_WRITER;
    const struct lyap_trace *trace = outcome->trace;
    open_group(&writer, group, "episode");
    lyap_write_whole(&writer, "episode", outcome->episode);
    lyap_write_flag(&writer, "diverged", outcome->diverged);
    lyap_write_flag(&writer, "refused", outcome->refused);
    lyap_write_real(&writer, "dropped", outcome->dropped);
    lyap_write_text(&writer, "stop", outcome->stop);
    write_measures(&writer, NULL, outcome->measure);
    lyap_write_reals(&writer, "offsets", outcome->offset, group->setpoints);
    if (trace) {
        lyap_write_open(&writer, "trace", '{');
        for (size_t i = 0; i < LYAP_TRACE_CHANNELS; i++)
            lyap_write_reals(&writer, lyap_channel_names[i], trace->value[i], trace->count);
        lyap_write_close(&writer, '}');
    }
    lyap_write_close(&writer, '}');
    lyap_write_print(&writer, out);
}

void lyap_results_write(const struct lyap_results *results, FILE *out)
{
    for (size_t g = 0; g < results->count; g++)
        for (size_t i = 0; i < results->group[g].count; i++)
            print_episode(&results->group[g], &results->group[g].outcome[i], out);
}

int lyap_results_save(const struct lyap_results *results, const char *path,
                      struct lyap_error *error)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    lyap_results_write(results, out);
    fclose(out);
    int status = lyap_file_replace(path, text, size, error);
    free(text);
    return status;
}

static void write_summary(struct lyap_writer *writer, const struct lyap_group *group)
{
    open_group(writer, group, "summary");
    lyap_write_whole(writer, "episodes", group->count);
    lyap_write_whole(writer, "diverged", group->diverged);
    lyap_write_whole(writer, "dominated", group->dominated);
    write_measures(writer, "mean", group->mean);
    write_measures(writer, "spread", group->spread);
    lyap_write_open(writer, "pareto", '[');
    for (size_t i = 0; i < group->count; i++) {
        const struct lyap_outcome *outcome = &group->outcome[i];
        lyap_write_open(writer, NULL, '{');
        lyap_write_whole(writer, "episode", outcome->episode);
        lyap_write_real(writer, "overshoot", outcome->measure[LYAP_OVERSHOOT]);
        lyap_write_real(writer, "effort", outcome->measure[LYAP_EFFORT]);
        lyap_write_flag(writer, "dominated", outcome->dominated);
        lyap_write_close(writer, '}');
    }
    lyap_write_close(writer, ']');
    lyap_write_close(writer, '}');
}

void lyap_results_write_summary(const struct lyap_results *results, FILE *out)
{
    struct lyap_writer writer = LYAP_GROWING_WRITER;
    lyap_write_open(&writer, NULL, '[');
    for (size_t g = 0; g < results->count; g++)
        write_summary(&writer, &results->group[g]);
    lyap_write_close(&writer, ']');
    lyap_write_print(&writer, out);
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

/* Returns how many there were. */
static size_t read_by_setpoint(const json_t *line, const char *key, double *values)
{
    const json_t *array = json_object_get(line, key);
    for (size_t s = 0; s < LYAP_MAX_INPUTS; s++)
        values[s] = lyap_real_or_nan(json_array_get(array, s));
    return json_array_size(array) < LYAP_MAX_INPUTS ? json_array_size(array) : LYAP_MAX_INPUTS;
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
    like.period = lyap_real_or_nan(json_object_get(line, "period"));
    like.setpoints = read_by_setpoint(line, "bounds", like.bounds);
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
    outcome->refused = json_is_true(json_object_get(line, "refused"));
    for (size_t i = 0; i < LYAP_MEASURES; i++)
        outcome->measure[i] = lyap_real_or_nan(json_object_get(line, lyap_measure_names[i].key));
    read_by_setpoint(line, "offsets", outcome->offset);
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
