#include "telemetry/csv.h"

#include "telemetry/export.h"

struct csv_sink {
    struct lyap_cell_sink sink;
    FILE *out;
    size_t cells; /* of this row */
};

void lyap_csv_text(const char *text, FILE *out)
{
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first);
    bool needs_quotes = is_formula || strpbrk(text, ",\";");
    fputs_unlocked(is_formula ? "\"'" : needs_quotes ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    if (needs_quotes)
        putc_unlocked('"', out);
}

static FILE *begin_cell(struct lyap_cell_sink *sink)
{
    struct csv_sink *csv = (struct csv_sink *)sink;
    if (csv->cells++)
        putc_unlocked(',', csv->out);
    return csv->out;
}

static void write_number(struct lyap_cell_sink *sink, struct lyap_span digits)
{
    FILE *out = begin_cell(sink);
    for (size_t i = 0; i < digits.size; i++)
        putc_unlocked(digits.at[i], out);
}

static void write_text(struct lyap_cell_sink *sink, const char *text)
{
    lyap_csv_text(text, begin_cell(sink));
}

static bool end_row(struct lyap_cell_sink *sink)
{
    struct csv_sink *csv = (struct csv_sink *)sink;
    putc_unlocked('\n', csv->out);
    csv->cells = 0;
    return !ferror(csv->out);
}

int lyap_csv_export(struct lyap_reader *reader, const struct lyap_log_selection *selection,
                    FILE *out, struct lyap_error *error)
{
    struct csv_sink csv = {{write_number, write_text, end_row}, out, 0};
    return lyap_export(&reader, 1, selection, &csv.sink, error);
}
