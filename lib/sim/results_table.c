#include "sim/results_table.h"

#include "base/memory.h"
#include "config/text.h"
#include "telemetry/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void lyap_results_table_add(struct lyap_results_table *table, char *text)
{
    table->cell = lyap_grow(table->cell, table->count, sizeof *table->cell);
    table->cell[table->count++] = lyap_make_printable(text);
}

struct lyap_results_table lyap_results_table_open(const char *headings, size_t labels)
{
    struct lyap_results_table table = {.labels = labels};
    for (; *headings; table.columns++) {
        size_t length = strcspn(headings, "|");
        lyap_results_table_add(&table, lyap_format("%.*s", (int)length, headings));
        headings += length + (headings[length] == '|');
    }
    return table;
}

void lyap_results_table_clear(struct lyap_results_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->cell[i]);
    free(table->cell);
}

static void add_text(struct lyap_results_table *table, const char *text)
{
    lyap_results_table_add(table, lyap_format("%s", text));
}

static void add_count(struct lyap_results_table *table, uint64_t count)
{
    lyap_results_table_add(table, lyap_format("%" PRIu64, count));
}

static void add_exact(struct lyap_results_table *table, double value)
{
    add_text(table, isfinite(value) ? lyap_text_digits(value).text : "");
}

/* With trailing zeros, so that a column has one precision; and a million needs no exponent. */
static struct lyap_digits rounded(double value, int digits)
{
    struct lyap_digits shown;
    if (value == 0 || (value >= pow(10, digits - 1) - 0.05 && value < 1e7))
        snprintf(shown.text, sizeof shown.text, "%.0f", value);
    else
        snprintf(shown.text, sizeof shown.text, "%#.*g", digits, value);
    return shown;
}

static void add_rounded(struct lyap_results_table *table, size_t measure, double value,
                        double spread)
{
    if (!isfinite(value))
        add_text(table, "-");
    else if (lyap_measure_names[measure].is_share)
        lyap_results_table_add(table, lyap_format("%.2f", lyap_shown_share(value)));
    else if (measure > LYAP_EFFORT)
        lyap_results_table_add(table, lyap_format("%.3g", value));
    else if (isfinite(spread))
        lyap_results_table_add(
            table, lyap_format("%s (%s)", rounded(value, 4).text, rounded(spread, 2).text));
    else
        add_text(table, rounded(value, 4).text);
}

static size_t count_breaches(const struct lyap_outcome *outcome, size_t count)
{
    size_t breaches = 0;
    for (size_t i = 0; i < count; i++)
        breaches += !isnan(outcome[i].measure[LYAP_BREACH_TIME]);
    return breaches;
}

static void add_headings(struct lyap_results_table *table, bool each, bool exact, bool breaches)
{
    add_text(table, exact ? "scenario" : "Scenario");
    add_text(table, exact ? "controller" : "Controller");
    add_text(table, each ? (exact ? "episode" : "Episode") : (exact ? "episodes" : "N"));
    for (size_t i = 0; i < LYAP_MEASURES; i++) {
        if (exact || lyap_measure_names[i].heading)
            add_text(table, exact ? lyap_measure_names[i].key : lyap_measure_names[i].heading);
        if (exact && !each)
            lyap_results_table_add(table, lyap_format("%s_spread", lyap_measure_names[i].key));
    }
    add_text(table, exact ? "bound" : "Bound");
    if (exact)
        add_text(table, "unit");
    add_text(table, exact ? "diverged" : "Diverged");
    add_text(table, exact ? "dominated" : "Dominated");
    if (breaches)
        add_text(table, "Breached");
    table->columns = table->count;
}

/* The group's means, unless one of its outcomes is given. */
static void add_row(struct lyap_results_table *table, const struct lyap_group *group,
                    const struct lyap_outcome *one, bool exact)
{
    add_text(table, group->scenario);
    add_text(table, group->controller);
    add_count(table, one ? one->episode : group->count);
    for (size_t i = 0; i < LYAP_MEASURES; i++) {
        double value = one ? one->measure[i] : group->mean[i];
        if (exact)
            add_exact(table, value);
        else if (lyap_measure_names[i].heading)
            add_rounded(table, i, value, one ? NAN : group->spread[i]);
        if (exact && !one)
            add_exact(table, group->spread[i]);
    }
    if (exact) {
        add_exact(table, group->bound);
        add_text(table, group->unit);
    } else if (isfinite(group->bound)) {
        lyap_results_table_add(
            table, lyap_format("%.3g%s%s", group->bound, *group->unit ? " " : "", group->unit));
    } else {
        add_text(table, "-");
    }
    add_count(table, one ? one->diverged : group->diverged);
    add_count(table, one ? one->dominated : group->dominated);
}

struct lyap_results_table lyap_results_tabulate(const struct lyap_results *results, bool each,
                                                bool exact)
{
    struct lyap_results_table table = {.labels = 2};
    bool breaches = false;
    for (size_t g = 0; g < results->count && !exact; g++)
        breaches |= count_breaches(results->group[g].outcome, results->group[g].count) > 0;
    add_headings(&table, each, exact, breaches);
    for (size_t g = 0; g < results->count; g++) {
        const struct lyap_group *group = &results->group[g];
        for (size_t i = 0; i < (each ? group->count : 1); i++) {
            add_row(&table, group, each ? &group->outcome[i] : NULL, exact);
            if (breaches)
                add_count(&table, count_breaches(group->outcome + i, each ? 1 : group->count));
        }
    }
    return table;
}

/* In characters, of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void lyap_results_table_print(const struct lyap_results_table *table, FILE *out)
{
    int *width = lyap_alloc(table->columns, sizeof *width);
    for (size_t i = 0; i < table->count; i++)
        if (width_of(table->cell[i]) > width[i % table->columns])
            width[i % table->columns] = width_of(table->cell[i]);
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % table->columns;
        bool last = column + 1 == table->columns;
        int gap = width[column] - width_of(table->cell[i]) + 2;
        fprintf(out, "%s%*s%s", table->cell[i], last ? 0 : gap, "", last ? "\n" : "");
    }
    free(width);
}

static void print_csv_cell(const char *text, FILE *out)
{
    const char *after_number;
    lyap_text_decimal(text, &after_number);
    if (*after_number)
        lyap_csv_text(text, out);
    else
        fputs(text, out);
}

void lyap_results_print(const struct lyap_results *results, enum lyap_format format, bool each,
                        FILE *out)
{
    if (format == LYAP_FORMAT_JSON) {
        (each ? lyap_results_write : lyap_results_write_summary)(results, out);
        return;
    }
    struct lyap_results_table table =
        lyap_results_tabulate(results, each, format == LYAP_FORMAT_CSV);
    if (format == LYAP_FORMAT_TABLE)
        lyap_results_table_print(&table, out);
    for (size_t i = 0; format == LYAP_FORMAT_CSV && i < table.count; i++) {
        print_csv_cell(table.cell[i], out);
        fputc((i + 1) % table.columns ? ',' : '\n', out);
    }
    lyap_results_table_clear(&table);
}
