#include "telemetry/status.h"

#include "base/json.h"
#include "base/memory.h"
#include "config/text.h"
#include "telemetry/life_lines.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MICROSECOND 1e3

LYAP_PRINTF(2, 3) static void say(FILE *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = lyap_vformat(format, args);
    va_end(args);
    lyap_put_printable(text, out);
    free(text);
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = lyap_json_text(object, key);
    return text ? text : "";
}

static double number_at(const json_t *object, const char *key)
{
    return lyap_real_or_nan(json_object_get(object, key));
}

static void heading(FILE *out, const char *name)
{
    fprintf(out, "\n  %-10s ", name);
}

static void print_values(FILE *out, const char *name, const json_t *variables, const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *variable = json_array_get(variables, i);
        const char *unit = text_at(variable, "unit");
        if (!i)
            heading(out, name);
        say(out, "%s%s = %.5g%s%s", i ? ", " : "",
            json_is_string(variable) ? json_string_value(variable) : text_at(variable, "name"),
            lyap_real_or_nan(json_array_get(values, i)), unit[0] ? " " : "", unit);
    }
}

static void print_words(FILE *out, const char *name, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++) {
        if (!i)
            heading(out, name);
        say(out, "%s%s", i ? ", " : "", json_string_value(json_array_get(words, i)));
    }
}

static void print_certified(FILE *out, const json_t *status)
{
    const json_t *counters = json_object_get(status, "counters");
    double ticks = number_at(counters, "ticks");
    heading(out, "certified");
    say(out, "%.2f %% of %.0f ticks",
        lyap_shown_share(100 * number_at(counters, "certified") / ticks), ticks);
}

static void print_amount(FILE *out, const char *lead, double value, const char *unit)
{
    if (!isnan(value))
        say(out, "%s%.3g%s%s", lead, value, unit[0] ? " " : "", unit);
}

/* A line for each setpoint. */
static void print_errors(FILE *out, const json_t *tubes, const json_t *last)
{
    for (size_t i = 0; i < json_array_size(tubes); i++) {
        const json_t *variable = json_array_get(tubes, i);
        const char *unit = text_at(variable, "unit");
        double error = lyap_real_or_nan(json_array_get(json_object_get(last, "error"), i));
        double tube = lyap_real_or_nan(json_array_get(json_object_get(last, "tube"), i));
        heading(out, i ? "" : "error");
        say(out, "%s%s", text_at(variable, "name"), isnan(error) ? " unknown" : "");
        print_amount(out, " ", error, unit);
        print_amount(out, fabs(error) <= tube ? ", inside a tube of " : ", OUTSIDE its tube of ",
                     tube, unit);
        print_amount(out, isnan(tube) ? ", no tube; bound " : "; bound ",
                     number_at(variable, "bound"), unit);
        if (!isnan(tube))
            fputs(json_is_true(json_object_get(last, "settled")) ? ", settled" : ", not settled",
                  out);
    }
}

static bool is_setpoint(const json_t *status, const char *name)
{
    const json_t *tubes = json_object_get(status, "tubes");
    for (size_t i = 0; i < json_array_size(tubes); i++)
        if (!strcmp(text_at(json_array_get(tubes, i), "name"), name))
            return true;
    return false;
}

static void print_other_bounds(FILE *out, const json_t *status)
{
    const json_t *states = json_object_get(status, "states");
    for (size_t i = 0, told = 0; i < json_array_size(states); i++) {
        const json_t *state = json_array_get(states, i);
        if (isnan(number_at(state, "bound")) || is_setpoint(status, text_at(state, "name")))
            continue;
        heading(out, told++ ? "" : "bound");
        say(out, "%s", text_at(state, "name"));
        print_amount(out, " within ", number_at(state, "bound"), text_at(state, "unit"));
    }
}

/* Those that are estimated. With no `unit`, each is in its input's own. */
static void print_disturbances(FILE *out, const char *name, const json_t *inputs,
                               const json_t *values, double scale, const char *unit)
{
    for (size_t i = 0, told = 0; i < json_array_size(values); i++) {
        const json_t *input = json_array_get(inputs, i), *value = json_array_get(values, i);
        if (!json_is_number(value))
            continue;
        if (!told)
            heading(out, name);
        say(out, "%s%s", told++ ? ", " : "", text_at(input, "name"));
        print_amount(out, " = ", scale * json_number_value(value),
                     unit ? unit : text_at(input, "unit"));
    }
}

static void print_life(FILE *out, const json_t *status)
{
    const json_t *life = json_object_get(status, "life"), *pace = json_object_get(life, "pace");
    if (!pace)
        return;
    heading(out, "life");
    if (!json_is_true(json_object_get(life, "known"))) {
        fputs("not known until the machine has run for a while", out);
        return;
    }
    say(out, "%s%s", json_is_true(json_object_get(life, "short")) ? "SHORT: " : "",
        lyap_life_text(number_at(life, "expected"), number_at(life, "least"),
                       lyap_json_text(life, "end"), lyap_json_text(life, "variable"))
            .text);
    for (size_t j = 0; j < json_array_size(pace); j++) {
        if (!json_is_number(json_array_get(pace, j)))
            continue;
        heading(out, "");
        say(out, "%s wears at %.2f times its declared rate, judged on %s of running",
            text_at(json_array_get(json_object_get(status, "context"), j), "name"),
            json_number_value(json_array_get(pace, j)),
            lyap_duration_text(number_at(life, "watched")).text);
    }
}

static void print_counters(FILE *out, json_t *counters)
{
    const char *key, *separator = "";
    json_t *value;
    heading(out, "counts");
    json_object_foreach (counters, key, value) {
        if (!json_integer_value(value) || !strcmp(key, "ticks") || !strcmp(key, "certified"))
            continue;
        say(out, "%s%s %.0f", separator, key, lyap_real_or_nan(value));
        separator = ", ";
    }
    fputs(separator[0] ? "" : "none", out);
}

static void print_activity(FILE *out, const json_t *status, const json_t *last)
{
    const char *reason = text_at(last, "reason");
    heading(out, "last tick");
    say(out, "%s, %s%s%s", text_at(last, "verdict"),
        json_is_true(json_object_get(last, "certified")) ? "certified" : "not certified",
        reason[0] ? ": " : "", reason);
    if (!isnan(number_at(last, "V")))
        say(out, "; V = %.4g", number_at(last, "V"));
    print_values(out, "command", json_object_get(status, "inputs"), json_object_get(last, "u"));
    print_values(out, "estimate", json_object_get(status, "states"), json_object_get(last, "x"));
    print_values(out, "context", json_object_get(status, "context"),
                 json_object_get(last, "context"));
    print_values(out, "setpoint", json_object_get(status, "setpoints"),
                 json_object_get(last, "setpoint"));
    const json_t *inputs = json_object_get(status, "inputs");
    print_disturbances(out, "load", inputs, json_object_get(last, "load"), 1, NULL);
    print_disturbances(out, "gain error", inputs, json_object_get(last, "gain_error"), 100, "%");
    print_errors(out, json_object_get(status, "tubes"), last);
    print_other_bounds(out, status);
    print_certified(out, status);
    static const char *const durations[] = {"late", "compute"};
    for (size_t i = 0; i < 2; i++) {
        const json_t *duration = json_object_get(status, durations[i]);
        heading(out, durations[i]);
        say(out, "median %.0f us, p99 %.0f us, greatest %.0f us",
            number_at(duration, "p50") / MICROSECOND, number_at(duration, "p99") / MICROSECOND,
            number_at(duration, "max") / MICROSECOND);
    }
}

void lyap_status_print(const json_t *status, FILE *out)
{
    const char *latch = text_at(status, "latch"), *bridge = text_at(status, "bridge");
    const json_t *model = json_object_get(json_object_get(status, "files"), "model");
    say(out, "%s: %s", text_at(status, "name"), text_at(status, "state"));
    if (latch[0])
        say(out, " (%s) until 'lyapctl resume'", latch);
    print_words(out, "alarms", json_object_get(status, "alarms"));
    const char *reason;
    json_t *cause;
    json_object_foreach (json_object_get(status, "causes"), reason, cause) {
        heading(out, "cause");
        say(out, "%s: %s", reason, text_at(json_object_get(status, "causes"), reason));
    }
    print_words(out, "probes", json_object_get(status, "probe_alarms"));
    heading(out, "channel");
    say(out, "%s, %s%s", text_at(status, "listen"), bridge[0] ? "bridge at " : "no bridge yet",
        bridge);
    heading(out, "process");
    say(out, "pid %.0f, up %.0f s, %s clock at %g Hz, %s, memory %s", number_at(status, "pid"),
        number_at(status, "t"), text_at(status, "clock"), number_at(status, "fast_hz"),
        strcmp(text_at(status, "scheduling"), "fifo") ? "SCHED_OTHER" : "SCHED_FIFO",
        json_is_true(json_object_get(status, "locked")) ? "locked" : "not locked");
    heading(out, "policy");
    say(out, "%s; model %s (%.12s)", text_at(status, "policy"),
        text_at(model, "path")[0] ? text_at(model, "path") : "designed", text_at(model, "sha256"));
    if (json_object_get(status, "last"))
        print_activity(out, status, json_object_get(status, "last"));
    print_life(out, status);
    print_counters(out, json_object_get(status, "counters"));
    fputc('\n', out);
}
