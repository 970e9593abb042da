#include "telemetry/tail.h"

#include "base/histogram.h"
#include "base/memory.h"
#include "config/text.h"
#include "telemetry/lines.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_ROOM 1024
#define MICROSECOND 1e3

enum field {
    T,
    TICK,
    U,
    VERDICT,
    CERTIFIED,
    AUDIT,
    REASON,
    ENERGY,
    TUBE,
    X,
    ERROR,
    TIMING,
    FIELDS
};

static const char *const keys[FIELDS] = {"t",         "tick",  "u",      "verdict",
                                         "certified", "audit", "reason", "V",
                                         "tube",      "x",     "error",  "timing"};

struct totals {
    struct lyap_counters counters;
    uint64_t reasons[LYAP_REASONS], events;
    double first, last;
    struct lyap_histogram late, compute;
};

struct tail {
    const struct lyap_tail_options *options;
    FILE *out;
    char run[TEXT_ROOM], bound[TEXT_ROOM], inputs[TEXT_ROOM], states[TEXT_ROOM];
    char errors[TEXT_ROOM]; /* the headings of the setpoints' columns */
    size_t setpoints;       /* 0 for a log that has no tubes */
    bool has_heading, has_long_ticks;
    struct totals totals;
    /* The second that is being gathered. */
    double second, largest_V, latest_ns;
    double error[LYAP_MAX_INPUTS], tube[LYAP_MAX_INPUTS]; /* the largest */
    struct lyap_counters counters;
    char u[TEXT_ROOM], x[TEXT_ROOM];
};

static const char *text_at(struct lyap_span object, const char *key, char *text)
{
    return lyap_span_text(lyap_scan_find(object, key), text, TEXT_ROOM / 4);
}

static void append(char *list, const char *separator, const char *text)
{
    size_t used = strlen(list);
    snprintf(list + used, TEXT_ROOM - used, "%s%s", used ? separator : "", text);
}

static void add_bound(struct tail *tail, struct lyap_span variable)
{
    char name[TEXT_ROOM / 4], unit[TEXT_ROOM / 4], text[TEXT_ROOM];
    double bound = lyap_span_number(lyap_scan_find(variable, "bound"));
    snprintf(text, sizeof text, "|%s| <= ", text_at(variable, "name", name));
    if (isnan(bound) || strstr(tail->bound, text))
        return;
    text_at(variable, "unit", unit);
    snprintf(text, sizeof text, "|%s| <= %.3g%s%s", name, bound, unit[0] ? " " : "", unit);
    append(tail->bound, ", ", text);
}

static void read_tubes(struct tail *tail, struct lyap_span tubes)
{
    char name[TEXT_ROOM / 4], error[TEXT_ROOM / 2], headings[TEXT_ROOM];
    tail->errors[0] = '\0';
    tail->setpoints = 0;
    for (struct lyap_span entry;
         tail->setpoints < LYAP_MAX_INPUTS && lyap_scan_next(&tubes, NULL, &entry);
         tail->setpoints++) {
        snprintf(error, sizeof error, "%.6s error", text_at(entry, "name", name));
        snprintf(headings, sizeof headings, " %12s %9s", error, "tube");
        append(tail->errors, "", headings);
        add_bound(tail, entry);
    }
}

static void read_names(struct tail *tail, struct lyap_span metadata)
{
    char name[TEXT_ROOM / 4];
    struct lyap_span list = lyap_scan_find(metadata, "inputs"), entry;
    tail->inputs[0] = tail->states[0] = tail->bound[0] = '\0';
    tail->has_long_ticks = lyap_span_number(lyap_scan_find(metadata, "fast_hz")) < 1;
    read_tubes(tail, lyap_scan_find(metadata, "tubes"));
    while (lyap_scan_next(&list, NULL, &entry))
        append(tail->inputs, " ", text_at(entry, "name", name));
    for (list = lyap_scan_find(metadata, "states"); lyap_scan_next(&list, NULL, &entry);) {
        append(tail->states, " ", text_at(entry, "name", name));
        add_bound(tail, entry);
    }
    if (!tail->bound[0] && lyap_scan_find(metadata, "tubes").size)
        append(tail->bound, "", "none");
}

static void print_numbers(FILE *out, struct lyap_span list)
{
    fputs("  ", out);
    for (struct lyap_span value; lyap_scan_next(&list, NULL, &value);)
        fprintf(out, " %10.4g", lyap_span_number(value));
}

static void print_errors(const struct tail *tail)
{
    for (size_t i = 0; i < tail->setpoints; i++) {
        fprintf(tail->out, " %12.3g ", tail->error[i]);
        if (isnan(tail->tube[i]))
            fprintf(tail->out, "%9s", "-");
        else
            fprintf(tail->out, "%9.3g", tail->tube[i]);
    }
}

static void forget_errors(struct tail *tail)
{
    for (size_t i = 0; i < LYAP_MAX_INPUTS; i++)
        tail->error[i] = tail->tube[i] = NAN;
}

/* Keeps the value of the greatest size, with its sign. */
static void keep_largest(double *largest, struct lyap_span list)
{
    struct lyap_span item;
    for (size_t i = 0; i < LYAP_MAX_INPUTS && lyap_scan_next(&list, NULL, &item); i++) {
        double value = lyap_span_number(item);
        if (isnan(largest[i]) || fabs(value) > fabs(largest[i]))
            largest[i] = value;
    }
}

static double percent(const struct lyap_counters *counters, enum lyap_counter counter)
{
    return lyap_shown_share(100 * (double)counters->count[counter] /
                            (double)counters->count[LYAP_COUNT_TICKS]);
}

static void end_second(struct tail *tail)
{
    const uint64_t *count = tail->counters.count;
    if (!count[LYAP_COUNT_TICKS])
        return;
    if (!tail->has_heading)
        fprintf(tail->out, "%9s %6s %9s %6s %6s %6s %6s%s %10s %8s    %s | %s\n", "second", "ticks",
                "certified", "proj.", "fallb.", "infea.", "safe", tail->errors, "largest V",
                "late us", tail->inputs, tail->states);
    tail->has_heading = true;
    fprintf(tail->out, "%9.0f %6" PRIu64 " %7.1f %%", tail->second, count[LYAP_COUNT_TICKS],
            floor(10 * percent(&tail->counters, LYAP_COUNT_CERTIFIED)) / 10);
    for (enum lyap_verdict verdict = LYAP_PROJECTED; verdict < LYAP_VERDICTS; verdict++)
        fprintf(tail->out, " %6" PRIu64, count[verdict]);
    print_errors(tail);
    fprintf(tail->out, " %10.3g %8.0f", tail->largest_V, tail->latest_ns / MICROSECOND);
    print_numbers(tail->out, lyap_span_of(tail->u));
    print_numbers(tail->out, lyap_span_of(tail->x));
    fputc('\n', tail->out);
    tail->counters = (struct lyap_counters){0};
}

static void enter_second(struct tail *tail, double t)
{
    if (floor(t) != tail->second)
        end_second(tail);
    tail->second = floor(t);
    if (tail->counters.count[LYAP_COUNT_TICKS])
        return;
    forget_errors(tail);
    tail->largest_V = NAN;
    tail->latest_ns = 0;
    tail->u[0] = tail->x[0] = '\0';
}

static void print_durations(FILE *out, const char *name, const struct lyap_histogram *histogram)
{
    if (histogram->count)
        fprintf(out, "  %-11s median %.0f us, p99 %.0f us, greatest %.0f us\n", name,
                (double)lyap_histogram_quantile(histogram, 0.5) / MICROSECOND,
                (double)lyap_histogram_quantile(histogram, 0.99) / MICROSECOND,
                (double)histogram->max / MICROSECOND);
}

static void end_run(struct tail *tail)
{
    struct totals *totals = &tail->totals;
    const uint64_t *count = totals->counters.count;
    end_second(tail);
    if (count[LYAP_COUNT_TICKS]) {
        fprintf(tail->out, "%" PRIu64 " ticks from %.3f s to %.3f s, and %" PRIu64 " events\n",
                count[LYAP_COUNT_TICKS], totals->first, totals->last, totals->events);
        fprintf(tail->out, "  certified   %.2f %%, with the bound %s\n",
                percent(&totals->counters, LYAP_COUNT_CERTIFIED),
                tail->bound[0] ? tail->bound : "unknown: the start line is missing");
        fprintf(tail->out, "  audit       %.2f %%\n",
                percent(&totals->counters, LYAP_COUNT_AUDITED));
        for (enum lyap_verdict verdict = 0; verdict < LYAP_VERDICTS; verdict++)
            if (count[verdict])
                fprintf(tail->out, "  %-11s %" PRIu64 "\n", lyap_verdict_name(verdict),
                        count[verdict]);
        for (enum lyap_reason reason = LYAP_REASON_NONE + 1; reason < LYAP_REASONS; reason++)
            if (totals->reasons[reason])
                fprintf(tail->out, "  reason      %s %" PRIu64 "\n", lyap_reason_name(reason),
                        totals->reasons[reason]);
        print_durations(tail->out, "late", &totals->late);
        print_durations(tail->out, "compute", &totals->compute);
    }
    memset(totals, 0, sizeof *totals);
}

static void print_tick(struct tail *tail, const struct lyap_span *field, bool certified)
{
    char tick[32], verdict[16], reason[32] = "";
    if (!tail->has_heading)
        fprintf(tail->out, "%9s %9s %-10s %-9s %-14s%s %10s    %s | %s\n", "t", "tick", "verdict",
                "certified", "reason", tail->errors, "V", tail->inputs, tail->states);
    tail->has_heading = true;
    if (field[REASON].size && field[REASON].at[0] == '"')
        lyap_span_text(field[REASON], reason, sizeof reason);
    fprintf(tail->out, "%9.3f %9s %-10s %-9s %-14s", lyap_span_number(field[T]),
            lyap_span_text(field[TICK], tick, sizeof tick),
            lyap_span_text(field[VERDICT], verdict, sizeof verdict), certified ? "yes" : "no",
            reason);
    forget_errors(tail);
    keep_largest(tail->error, field[ERROR]);
    keep_largest(tail->tube, field[TUBE]);
    print_errors(tail);
    fprintf(tail->out, " %10.3g", lyap_span_number(field[ENERGY]));
    print_numbers(tail->out, field[U]);
    print_numbers(tail->out, field[X]);
    fputc('\n', tail->out);
}

static void note_time(struct totals *totals, double t)
{
    if (!totals->counters.count[LYAP_COUNT_TICKS])
        totals->first = t;
    totals->last = t;
}

static double add_duration(struct lyap_histogram *histogram, struct lyap_span timing,
                           const char *key)
{
    double nanoseconds = lyap_span_number(lyap_scan_find(timing, key));
    if (fabs(nanoseconds) < (double)INT64_MAX / 2)
        lyap_histogram_add(histogram, (int64_t)nanoseconds);
    return nanoseconds;
}

static void gather_tick(struct tail *tail, const struct lyap_span *field,
                        const struct lyap_record *record, double late)
{
    lyap_count_record(&tail->counters, record);
    tail->largest_V = fmax(tail->largest_V, lyap_span_number(field[ENERGY]));
    tail->latest_ns = fmax(tail->latest_ns, late);
    keep_largest(tail->error, field[ERROR]);
    keep_largest(tail->tube, field[TUBE]);
    lyap_span_text(field[U], tail->u, sizeof tail->u);
    lyap_span_text(field[X], tail->x, sizeof tail->x);
    if (tail->has_long_ticks) /* else --follow would be a tick behind */
        end_second(tail);
}

static void take_tick(struct tail *tail, const struct lyap_line *line, double t)
{
    struct lyap_span field[FIELDS];
    lyap_scan_fields(line->text, FIELDS, keys, field);
    struct lyap_record record = {.verdict = lyap_span_verdict(field[VERDICT])};
    if (record.verdict == LYAP_VERDICTS) {
        lyap_reader_warn(line);
        return;
    }
    record.certified = lyap_span_is_word(field[CERTIFIED], "true");
    record.audit = lyap_span_is_word(field[AUDIT], "true");
    struct totals *totals = &tail->totals;
    note_time(totals, t);
    lyap_count_record(&totals->counters, &record);
    for (enum lyap_reason r = LYAP_REASON_NONE + 1; r < LYAP_REASONS; r++)
        totals->reasons[r] += lyap_span_is(field[REASON], lyap_reason_name(r));
    double late = add_duration(&totals->late, field[TIMING], "late");
    add_duration(&totals->compute, field[TIMING], "compute");

    const char *only = tail->options->only;
    if (tail->options->totals_only)
        return;
    if (!only) {
        enter_second(tail, t);
        gather_tick(tail, field, &record, late);
    } else if (!strcmp(only, "ticks") || (!strcmp(only, "uncertified") && !record.certified) ||
               lyap_span_is(field[VERDICT], only) || lyap_span_is(field[REASON], only)) {
        print_tick(tail, field, record.certified);
    }
}

/* The history's lines are seconds already. */
static void take_summary(struct tail *tail, struct lyap_span line, double t)
{
    note_time(&tail->totals, t);
    enter_second(tail, t);
    for (enum lyap_counter i = 0; i <= LYAP_COUNT_AUDITED; i++) {
        double count = lyap_span_number(lyap_scan_find(line, lyap_counter_name(i)));
        uint64_t whole = count > 0 && count < UINT32_MAX ? (uint64_t)count : 0;
        tail->totals.counters.count[i] += whole;
        if (!tail->options->only && !tail->options->totals_only)
            tail->counters.count[i] += whole;
    }
    keep_largest(tail->error, lyap_scan_find(line, "error_max"));
    keep_largest(tail->tube, lyap_scan_find(line, "tube_max"));
    tail->largest_V = lyap_span_number(lyap_scan_find(line, "V_max"));
    tail->latest_ns = lyap_span_number(lyap_scan_find(line, "late"));
}

static void take_start(struct tail *tail, struct lyap_span line)
{
    char name[TEXT_ROOM], utc[TEXT_ROOM], clock[TEXT_ROOM], policy[TEXT_ROOM], run[TEXT_ROOM];
    /* Rotated files, read one after another, repeat it. */
    if (text_at(line, "run", run)[0] && !strcmp(run, tail->run))
        return;
    end_run(tail);
    memcpy(tail->run, run, sizeof tail->run);
    read_names(tail, line);
    tail->has_heading = false;
    text_at(line, "utc", utc);
    fprintf(tail->out, "%s%s%s: %s clock, %s policy; bound %s\n", text_at(line, "name", name),
            utc[0] ? " began " : "", utc, text_at(line, "clock", clock),
            text_at(line, "policy", policy), tail->bound);
}

static void take_event(struct tail *tail, struct lyap_span line, double t)
{
    char message[TEXT_ROOM], utc[TEXT_ROOM];
    const char *only = tail->options->only;
    tail->totals.events++;
    if (tail->options->totals_only || (only && strcmp(only, "events") != 0 &&
                                       !lyap_span_is(lyap_scan_find(line, "reason"), only)))
        return;
    enter_second(tail, t);
    fprintf(tail->out, "%9.3f %s  %s\n", t, text_at(line, "utc", utc),
            lyap_span_text(lyap_scan_find(line, "message"), message, sizeof message));
}

static void take_line(struct tail *tail, const struct lyap_line *line)
{
    bool is_event = lyap_span_is(line->type, "event");
    if (lyap_span_is(line->type, "start"))
        take_start(tail, line->text);
    if (is_event && lyap_scan_find(line->text, "states").size)
        read_names(tail, line->text); /* a reload may change the bound */
    if (lyap_span_is(line->type, "stop"))
        end_run(tail);
    double t = line->is_past ? NAN : lyap_span_number(lyap_scan_find(line->text, "t"));
    if (!(t >= tail->options->from && t <= tail->options->to))
        return;
    if (lyap_span_is(line->type, "tick"))
        take_tick(tail, line, t);
    else if (lyap_span_is(line->type, "summary"))
        take_summary(tail, line->text, t);
    else if (is_event)
        take_event(tail, line->text, t);
}

static int check_choice(const char *only, struct lyap_error *error)
{
    char words[TEXT_ROOM] = "ticks|events|uncertified";
    for (enum lyap_verdict verdict = 0; verdict < LYAP_VERDICTS; verdict++)
        append(words, "|", lyap_verdict_name(verdict));
    for (enum lyap_reason reason = LYAP_REASON_NONE + 1; reason < LYAP_REASONS; reason++)
        if (reason != LYAP_REASON_INFEASIBLE)
            append(words, "|", lyap_reason_name(reason));
    return only && lyap_text_choice(only, words, "filter", error) < 0 ? -1 : 0;
}

int lyap_tail(struct lyap_reader *reader, const struct lyap_tail_options *options, FILE *out,
              struct lyap_error *error)
{
    if (check_choice(options->only, error))
        return -1;
    struct tail *tail = lyap_alloc(1, sizeof *tail);
    tail->options = options;
    tail->out = out;
    struct lyap_line line;
    int status;
    while ((status = lyap_reader_next(reader, &line, error)) > 0 && !ferror(out))
        take_line(tail, &line);
    end_run(tail);
    free(tail);
    return status < 0 ? -1 : 0;
}
