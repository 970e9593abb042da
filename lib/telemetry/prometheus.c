#include "telemetry/status.h"

#include "base/json.h"
#include "base/memory.h"
#include "config/text.h"
#include "telemetry/tick.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct label {
    const char *name, *value;
};

struct sampler {
    FILE *out;
    const char *metric;
    const json_t *status, *last;
};

static void print_label(FILE *out, char separator, struct label label)
{
    fprintf(out, "%c%s=\"", separator, label.name);
    char *value = lyap_make_printable(lyap_format("%s", label.value ? label.value : ""));
    for (const char *c = value; *c; c++) {
        if (*c == '\\' || *c == '"')
            fputc('\\', out);
        fputc(*c, out);
    }
    free(value);
    fputc('"', out);
}

/* The labels, if any, end with an empty one. What is not known has no sample. */
static void sample(const struct sampler *sampler, const struct label *labels, double value)
{
    if (isnan(value))
        return;
    fprintf(sampler->out, "lyapd_%s", sampler->metric);
    print_label(sampler->out, '{', (struct label){"name", lyap_json_text(sampler->status, "name")});
    for (; labels && labels->name; labels++)
        print_label(sampler->out, ',', *labels);
    fprintf(sampler->out, "} %s\n", value == INFINITY ? "+Inf" : lyap_text_digits(value).text);
}

static double value_of(const json_t *value)
{
    return json_is_boolean(value) ? json_is_true(value) : lyap_real_or_nan(value);
}

static void own(const struct sampler *sampler, const char *key)
{
    sample(sampler, NULL, value_of(json_object_get(sampler->status, key)));
}

static void latest(const struct sampler *sampler, const char *key)
{
    sample(sampler, NULL, value_of(json_object_get(sampler->last, key)));
}

static void counter(const struct sampler *sampler, const char *key)
{
    const json_t *counters = json_object_get(sampler->status, "counters");
    sample(sampler, NULL, value_of(json_object_get(counters, key)));
}

static void info(const struct sampler *sampler, const char *key)
{
    const json_t *status = sampler->status;
    const json_t *model = json_object_get(json_object_get(status, "files"), key);
    const struct label labels[] = {{"version", lyap_json_text(status, "version")},
                                   {"clock", lyap_json_text(status, "clock")},
                                   {"policy", lyap_json_text(status, "policy")},
                                   {"scheduling", lyap_json_text(status, "scheduling")},
                                   {"model_sha256", lyap_json_text(model, "sha256")},
                                   {0}};
    sample(sampler, labels, 1);
}

static void state(const struct sampler *sampler, const char *key)
{
    static const char *const states[] = {"waiting", "running", "safe", "stopped"};
    const char *present = lyap_json_text(sampler->status, key);
    for (size_t i = 0; present && i < LYAP_COUNT(states); i++)
        sample(sampler, (struct label[]){{"state", states[i]}, {0}}, !strcmp(present, states[i]));
}

static bool holds(const json_t *words, const char *word)
{
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *text = json_string_value(json_array_get(words, i));
        if (text && !strcmp(text, word))
            return true;
    }
    return false;
}

static void alarms(const struct sampler *sampler, const char *key)
{
    for (enum lyap_reason r = LYAP_REASON_SILENCE; r < LYAP_REASONS; r++)
        sample(sampler, (struct label[]){{"reason", lyap_reason_name(r)}, {0}},
               holds(json_object_get(sampler->status, key), lyap_reason_name(r)));
}

static void probes(const struct sampler *sampler, const char *key)
{
    for (enum lyap_probe p = 0; p < LYAP_PROBES; p++)
        sample(sampler, (struct label[]){{"probe", lyap_probe_name(p)}, {0}},
               holds(json_object_get(sampler->status, key), lyap_probe_name(p)));
}

static void duration(const struct sampler *sampler, const char *key)
{
    static const char *const statistics[] = {"p50", "p99", "max"};
    const json_t *nanoseconds = json_object_get(sampler->status, key);
    for (size_t i = 0; sampler->last && i < LYAP_COUNT(statistics); i++)
        sample(sampler, (struct label[]){{"statistic", statistics[i]}, {0}},
               value_of(json_object_get(nanoseconds, statistics[i])) / 1e9);
}

static void sample_variable(const struct sampler *sampler, const json_t *variable,
                            const json_t *value)
{
    const struct label labels[] = {{"variable", lyap_json_text(variable, "name")},
                                   {"unit", lyap_json_text(variable, "unit")},
                                   {0}};
    sample(sampler, labels, value_of(value));
}

/* The last tick's values under `key`, of the variables in that list. */
static void sample_each(const struct sampler *sampler, const char *list, const char *key)
{
    const json_t *variables = json_object_get(sampler->status, list);
    for (size_t i = 0; i < json_array_size(variables); i++)
        sample_variable(sampler, json_array_get(variables, i),
                        json_array_get(json_object_get(sampler->last, key), i));
}

static void contexts(const struct sampler *sampler, const char *key)
{
    sample_each(sampler, "context", key);
}

static void inputs(const struct sampler *sampler, const char *key)
{
    sample_each(sampler, "inputs", key);
}

/* Shares, so they have no unit. */
static void sample_shares(const struct sampler *sampler, const char *list, const json_t *values)
{
    const json_t *variable;
    size_t i;
    json_array_foreach (json_object_get(sampler->status, list), i, variable)
        sample(sampler, (struct label[]){{"variable", lyap_json_text(variable, "name")}, {0}},
               value_of(json_array_get(values, i)));
}

static void input_shares(const struct sampler *sampler, const char *key)
{
    sample_shares(sampler, "inputs", json_object_get(sampler->last, key));
}

static void setpoints(const struct sampler *sampler, const char *key)
{
    sample_each(sampler, "tubes", key);
}

/* Of the setpoints, and of the other states that have one. */
static void bounds(const struct sampler *sampler, const char *key)
{
    const json_t *status = sampler->status, *variable;
    size_t i;
    json_array_foreach (json_object_get(status, "tubes"), i, variable)
        sample_variable(sampler, variable, json_object_get(variable, key));
    json_array_foreach (json_object_get(status, "states"), i, variable) {
        const char *name = lyap_json_text(variable, "name");
        bool is_told = json_object_get(status, "tubes") && name &&
                       holds(json_object_get(status, "setpoints"), name);
        if (!is_told)
            sample_variable(sampler, variable, json_object_get(variable, key));
    }
}

/* Infinite where no end is in sight, so that a rule such as `< 86400` needs no other case. */
static void life_seconds(const struct sampler *sampler, const char *key)
{
    static const char *const statistics[] = {"expected", "least", "most"};
    const json_t *life = json_object_get(sampler->status, key);
    for (size_t i = 0; json_is_true(json_object_get(life, "known")) && i < LYAP_COUNT(statistics);
         i++) {
        double seconds = value_of(json_object_get(life, statistics[i]));
        sample(sampler, (struct label[]){{"statistic", statistics[i]}, {0}},
               isnan(seconds) ? INFINITY : seconds);
    }
}

static void life_flag(const struct sampler *sampler, const char *key)
{
    sample(sampler, NULL, value_of(json_object_get(json_object_get(sampler->status, "life"), key)));
}

static void paces(const struct sampler *sampler, const char *key)
{
    sample_shares(sampler, "context",
                  json_object_get(json_object_get(sampler->status, "life"), key));
}

#define COUNTER_METRIC(name, key)                                                                  \
    {key "_total", "counter", "The counter " key " of lyap-telemetry(7).", counter, key},

static const struct {
    const char *name, *type, *help;
    void (*print)(const struct sampler *sampler, const char *key);
    const char *key;
} metrics[] = {
    {"info", "gauge", "What is running.", info, "model"},
    {"uptime_seconds", "gauge", "Time since the run began.", own, "t"},
    {"memory_locked", "gauge", "Whether memory is locked.", own, "locked"},
    {"state", "gauge", "1 for the present state.", state, "state"},
    {"alarm", "gauge", "1 while the reason is in force.", alarms, "alarms"},
    {"probe_alarm", "gauge", "1 while the screening probe is in alarm.", probes, "probe_alarms"},
    {"last_certified", "gauge", "Whether the last tick was certified.", latest, "certified"},
    {"energy", "gauge", "V at the last tick.", latest, "V"},
    {"mismatch", "gauge", "The model check's score; 1 is its alarm level.", latest, "mismatch"},
    {"error", "gauge", "The estimate less the setpoint.", setpoints, "error"},
    {"tube", "gauge", "The most that the true error may be on a certified tick.", setpoints,
     "tube"},
    {"bound", "gauge", "What the tube comes down to.", bounds, "bound"},
    {"settled", "gauge", "Whether the tubes are within 1.25 bounds.", latest, "settled"},
    {"context", "gauge", "The estimate of the context.", contexts, "context"},
    {"load", "gauge", "The estimated load on the input.", inputs, "load"},
    {"gain_error", "gauge", "The estimated error of the input's gain, as a share.", input_shares,
     "gain_error"},
    {"life_seconds", "gauge", "Running time until the loop can no longer be certified.",
     life_seconds, "life"},
    {"life_short", "gauge", "1 while the warning of the end is in force.", life_flag, "short"},
    {"wear_pace", "gauge", "The true rate of wear over the declared one.", paces, "pace"},
    {"late_seconds", "gauge", "How late ticks have begun.", duration, "late"},
    {"compute_seconds", "gauge", "How long ticks have taken.", duration, "compute"},
    LYAP_EACH_COUNTER(COUNTER_METRIC)};

void lyap_status_print_prometheus(const json_t *statuses, FILE *out)
{
    for (size_t m = 0; m < LYAP_COUNT(metrics); m++) {
        fprintf(out, "# HELP lyapd_%s %s\n# TYPE lyapd_%s %s\n", metrics[m].name, metrics[m].help,
                metrics[m].name, metrics[m].type);
        for (size_t i = 0; i < json_array_size(statuses); i++) {
            const json_t *status = json_array_get(statuses, i);
            struct sampler sampler = {out, metrics[m].name, status,
                                      json_object_get(status, "last")};
            metrics[m].print(&sampler, metrics[m].key);
        }
    }
}
