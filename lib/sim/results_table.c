#include "sim/results_table.h"

#include "base/memory.h"
#include "config/text.h"
#include "telemetry/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void lyap_results_table_add(struct lyap_results_table *sheet, char *text)
{
    sheet->cell = lyap_grow(sheet->cell, sheet->count, sizeof *sheet->cell);
    sheet->cell[sheet->count++] = lyap_make_printable(text);
}

struct lyap_results_table lyap_results_table_open(const char *headings, size_t labels)
{
    struct lyap_results_table sheet = {.labels = labels};
    for (; *headings; sheet.columns++) {
        size_t length = strcspn(headings, "|");
        lyap_results_table_add(&sheet, lyap_format("%.*s", (int)length, headings));
        headings += length + (headings[length] == '|');
    }
    return sheet;
}

void lyap_results_table_clear(struct lyap_results_table *sheet)
{
    for (size_t i = 0; i < sheet->count; i++)
        free(sheet->cell[i]);
    free(sheet->cell);
}

static void add_text(struct lyap_results_table *sheet, const char *text)
{
    lyap_results_table_add(sheet, lyap_format("%s", text));
}

static void add_count(struct lyap_results_table *sheet, uint64_t count)
{
    lyap_results_table_add(sheet, lyap_format("%" PRIu64, count));
}

static void add_exact(struct lyap_results_table *sheet, double value)
{
    add_text(sheet, isfinite(value) ? lyap_text_digits(value).text : "");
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

static void add_rounded(struct lyap_results_table *sheet, size_t measure, double value,
                        double spread)
{
    if (!isfinite(value))
        add_text(sheet, "-");
    else if (lyap_measure_names[measure].is_share)
        lyap_results_table_add(sheet, lyap_format("%.2f", lyap_shown_share(value)));
    else if (isfinite(spread))
        lyap_results_table_add(
            sheet, lyap_format("%s (%s)", rounded(value, 4).text, rounded(spread, 2).text));
    else
        add_text(sheet, rounded(value, 4).text);
}

static void add_headings(struct lyap_results_table *sheet, bool each, bool exact)
{
    add_text(sheet, exact ? "scenario" : "Scenario");
    add_text(sheet, exact ? "controller" : "Controller");
    add_text(sheet, each ? (exact ? "episode" : "Episode") : (exact ? "episodes" : "N"));
    for (size_t i = 0; i < LYAP_MEASURES; i++) {
        add_text(sheet, exact ? lyap_measure_names[i].key : lyap_measure_names[i].heading);
        if (exact && !each)
            lyap_results_table_add(sheet, lyap_format("%s_spread", lyap_measure_names[i].key));
    }
    add_text(sheet, exact ? "bound" : "Bound");
    if (exact)
        add_text(sheet, "unit");
    add_text(sheet, exact ? "diverged" : "Diverged");
    add_text(sheet, exact ? "dominated" : "Dominated");
    sheet->columns = sheet->count;
}

/* The group's means, unless one of its outcomes is given. */
static void add_row(struct lyap_results_table *sheet, const struct lyap_group *group,
                    const struct lyap_outcome *one, bool exact)
{
    add_text(sheet, group->scenario);
    add_text(sheet, group->controller);
    add_count(sheet, one ? one->episode : group->count);
    for (size_t i = 0; i < LYAP_MEASURES; i++) {
        double value = one ? one->measure[i] : group->mean[i];
        if (!exact)
            add_rounded(sheet, i, value, one ? NAN : group->spread[i]);
        else
            add_exact(sheet, value);
        if (exact && !one)
            add_exact(sheet, group->spread[i]);
    }
    if (exact) {
        add_exact(sheet, group->bound);
        add_text(sheet, group->unit);
    } else if (isfinite(group->bound)) {
        lyap_results_table_add(
            sheet, lyap_format("%.3g%s%s", group->bound, *group->unit ? " " : "", group->unit));
    } else {
        add_text(sheet, "-");
    }
    add_count(sheet, one ? one->diverged : group->diverged);
    add_count(sheet, one ? one->dominated : group->dominated);
}

struct lyap_results_table lyap_results_tabulate(const struct lyap_results *results, bool each,
                                                bool exact)
{
    struct lyap_results_table sheet = {.labels = 2};
    add_headings(&sheet, each, exact);
    for (size_t g = 0; g < results->count; g++) {
        const struct lyap_group *group = &results->group[g];
        for (size_t i = 0; i < (each ? group->count : 1); i++)
            add_row(&sheet, group, each ? &group->outcome[i] : NULL, exact);
    }
    return sheet;
}

/* In characters, of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void print_table(const struct lyap_results_table *sheet, FILE *out)
{
    int *width = lyap_alloc(sheet->columns, sizeof *width);
    for (size_t i = 0; i < sheet->count; i++)
        if (width_of(sheet->cell[i]) > width[i % sheet->columns])
            width[i % sheet->columns] = width_of(sheet->cell[i]);
    for (size_t i = 0; i < sheet->count; i++) {
        size_t column = i % sheet->columns;
        bool last = column + 1 == sheet->columns;
        int gap = width[column] - width_of(sheet->cell[i]) + 2;
        fprintf(out, "%s%*s%s", sheet->cell[i], last ? 0 : gap, "", last ? "\n" : "");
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
    struct lyap_results_table sheet =
        lyap_results_tabulate(results, each, format == LYAP_FORMAT_CSV);
    if (format == LYAP_FORMAT_TABLE)
        print_table(&sheet, out);
    for (size_t i = 0; format == LYAP_FORMAT_CSV && i < sheet.count; i++) {
        print_csv_cell(sheet.cell[i], out);
        fputc((i + 1) % sheet.columns ? ',' : '\n', out);
    }
    lyap_results_table_clear(&sheet);
}
