/* A log as a table of text: any titles, a line of headings, perhaps one of units, and the rows. */
#include "fit/readers.h"

#include "config/text.h"
#include "fit/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define MAX_TITLE_LINES 200
#define VALUES "[-1e12, 1e12]"

struct csv_log {
    struct lyap_dataset *dataset;
    const struct lyap_csv_layout *options;
    struct lyap_error *error;
    struct lyap_place place, heading_place;
    char *rest;
    struct lyap_column_map map;
    struct lyap_cells headings, cells;
    struct lyap_decimal_marks marks;
    double first_time, last_time; /* as written */
    struct lyap_pool *pool;
};

/* NumPy writes its headings as a comment. */
static bool split_headings(struct csv_log *log, const char *line, struct lyap_cells *cells)
{
    line += lyap_cells_is_comment(line) ? strspn(line, " \t#%") : 0;
    char *copy = lyap_pool_text(&log->pool, line);
    return lyap_cells_split(copy, 0, cells) && cells->count;
}

/* The first line with every heading; else the best of the others is blamed. */
static int find_headings(struct csv_log *log)
{
    size_t fewest = SIZE_MAX;
    while (log->rest && fewest && log->place.line < MAX_TITLE_LINES) {
        log->place.line++;
        if (!split_headings(log, lyap_cells_next_line(&log->rest), &log->cells))
            continue;
        size_t missing = lyap_column_map_match(&log->map, &log->cells);
        bool is_wordy = log->cells.lead == log->cells.count;
        if (!missing || (is_wordy && missing < fewest) ||
            (is_wordy && missing == fewest && log->cells.count > log->headings.count)) {
            fewest = missing;
            log->headings = log->cells;
            log->heading_place = log->place;
        }
    }
    if (fewest == SIZE_MAX)
        return lyap_fail_at(log->error, (struct lyap_place){log->place.file, 1, 0},
                            "no line of headings; the columns need the names of t, the inputs "
                            "and the outputs above them");
    return lyap_column_map_check(&log->map, &log->headings, log->heading_place, log->error);
}

static bool is_missing(const char *cell)
{
    static const char *const words[] = {"",     "nan",  "-nan", "na", "n/a",
                                        "#n/a", "null", "none", "-"};
    for (size_t k = 0; k < LYAP_COUNT(words); k++)
        if (!strcasecmp(cell, words[k]))
            return true;
    return false;
}

/* ISO 8601, or a time of day alone. Other orders of day and month are ambiguous. */
static bool read_clock(const char *cell, double *seconds)
{
    static const char *const forms[] = {"%Y-%m-%dT%H:%M:", "%Y-%m-%d %H:%M:", "%H:%M:"};
    for (size_t k = 0; k < LYAP_COUNT(forms); k++) {
        struct tm parts = {.tm_year = 70, .tm_mday = 1}, zone = {0};
        const char *rest = strptime(cell, forms[k], &parts), *end = rest;
        double within = rest ? lyap_text_decimal(rest, &end) : 0;
        if (end == rest || !(within >= 0 && within < 61))
            continue;
        end = *end ? strptime(end, "%z", &zone) : end;
        *seconds = (double)(timegm(&parts) - zone.tm_gmtoff) + within;
        return end && !*end;
    }
    return false;
}

static int read_cell(struct csv_log *log, const struct lyap_column *column, double *value)
{
    char *cell = log->cells.cell[column->cell];
    bool is_time = column == log->map.column;
    if (!is_time && is_missing(cell))
        return 0;
    lyap_decimal_marks_settle(&log->marks, cell, log->cells.separator, log->place.line);
    if (is_time && strchr(cell, ':') && read_clock(cell, value))
        return 0;
    if (lyap_text_number(cell, is_time ? NULL : VALUES, value, log->error))
        return lyap_fail_at(log->error, log->place, "column %ld (%s): %s%s", column->cell + 1,
                            column->name, log->error->text,
                            is_time && strchr(cell, ':') ? ", or as 2030-01-31 12:00:00.5" : "");
    *value *= column->factor;
    if (!(fabs(*value) <= LYAP_MAX_MAGNITUDE))
        return lyap_fail_at(log->error, log->place, "column %ld (%s): %g is too large",
                            column->cell + 1, column->name, *value);
    return 0;
}

static int read_time(struct csv_log *log, double *time)
{
    size_t rows = log->dataset->rows;
    double written = (double)rows * log->options->period;
    if (log->map.column[0].heading && read_cell(log, log->map.column, &written))
        return -1;
    if (rows && written < log->last_time)
        return lyap_fail_at(log->error, log->place,
                            "the time goes back by %g s; sort the rows, and give each experiment "
                            "a file of its own",
                            log->last_time - written);
    log->first_time = rows ? log->first_time : written;
    log->last_time = written;
    *time = written - log->first_time;
    return 0;
}

static int read_row(struct csv_log *log)
{
    const struct lyap_cells *cells = &log->cells;
    if (cells->count > log->headings.count || cells->written < log->headings.count)
        return lyap_fail_at(log->error, log->place,
                            "this row has %zu cells, but line %d has %zu headings%s", cells->count,
                            log->heading_place.line, log->headings.count,
                            cells->count > log->headings.count && cells->separator == ','
                                ? "; with decimal commas, put semicolons between the cells"
                                : "");
    double time = 0;
    double *row =
        read_time(log, &time) ? NULL : lyap_dataset_add_row(log->dataset, time, log->error);
    for (size_t k = 1; row && k < log->map.count; k++)
        if (log->map.column[k].cell >= 0 && read_cell(log, &log->map.column[k], &row[k]))
            return -1;
    return row ? 0 : -1;
}

/* A spreadsheet quotes a note that has a line break in it. */
static char *next_row(struct csv_log *log)
{
    char *line = log->rest;
    bool quoted = false;
    for (char *c = line; *c && (quoted || (*c != '\n' && *c != '\r')); c++) {
        bool opens = c == line || c[-1] == log->headings.separator || c[-1] == '"';
        quoted ^= *c == '"' && (quoted || opens);
        if (*c == '\n' || *c == '\r') {
            log->place.line += *c == '\n';
            *c = ' ';
        }
    }
    log->place.line++;
    lyap_cells_next_line(&log->rest);
    return quoted ? NULL : line;
}

/* 1 for a line with something in it, 0 at the end. */
static int next_cells(struct csv_log *log)
{
    while (log->rest) {
        struct lyap_place start = {log->place.file, log->place.line + 1, 0};
        char *line = next_row(log);
        if (!line)
            return lyap_fail_at(log->error, start, "a quote opens here, and never closes");
        if (lyap_cells_is_comment(line))
            continue;
        if (!lyap_cells_split(line, log->headings.separator, &log->cells))
            return lyap_fail_at(log->error, log->place, "more than %d columns",
                                LYAP_TABLE_MAX_SIDE);
        if (log->cells.count)
            return 1;
    }
    return 0;
}

static bool holds_units(const struct csv_log *log)
{
    for (const struct lyap_column *c = log->map.column; c < log->map.column + log->map.count; c++)
        if (c->cell >= 0 && (size_t)c->cell < log->cells.count &&
            lyap_cell_looks_numeric(log->cells.cell[c->cell]) &&
            !strchr(log->cells.cell[c->cell], '/'))
            return false;
    return true;
}

static int read_rows(struct csv_log *log)
{
    int more = next_cells(log);
    bool has_units = more > 0 && holds_units(log);
    if (more < 0 || lyap_column_map_scale(&log->map, &log->headings, has_units ? &log->cells : NULL,
                                          has_units ? log->place : log->heading_place, log->error))
        return -1;
    for (more = has_units ? next_cells(log) : more; more > 0; more = next_cells(log))
        if (read_row(log))
            return -1;
    return more ? -1 : lyap_decimal_marks_check(&log->marks, log->place.file, log->error);
}

int lyap_read_csv_log(struct lyap_dataset *dataset, const struct lyap_csv_layout *options,
                      struct lyap_error *error)
{
    size_t size;
    char *text = lyap_file_read(dataset->path, LYAP_DATASET_MAX_BYTES, &size, error);
    struct lyap_place place = {dataset->path, 0, 0};
    const char *start = text ? lyap_cells_start(text, size, place, error) : NULL;
    struct csv_log *log = lyap_alloc(1, sizeof *log);
    *log = (struct csv_log){dataset, options, error, place,
                            .rest = start ? text + (start - text) : NULL};
    bool failed = !start ||
                  lyap_column_map_open(&log->map, dataset->plant, options, &log->pool, error) ||
                  find_headings(log) || read_rows(log);
    lyap_pool_free(log->pool);
    free(log);
    free(text);
    return -failed;
}
