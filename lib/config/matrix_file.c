#include "config/matrix_file.h"

#include "config/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct scanner {
    struct lyap_table *table;
    struct lyap_pool **pool;
    struct lyap_place place;
    struct lyap_error *error;
    struct lyap_cells line, header;
    size_t lead, notes; /* cells before the numbers, and headed columns of words after them */
    int first_line;
    double *value;
    struct lyap_decimal_marks marks;
};

static size_t empty_lead(const struct lyap_cells *line)
{
    size_t count = 0;
    while (count < line->count && !*line->cell[count])
        count++;
    return count;
}

/* pandas heads its columns ",0,1,2". */
static bool is_numbering(const struct lyap_cells *line)
{
    for (size_t k = 1; k < line->count; k++)
        if (strcmp(line->cell[k], lyap_text_digits((double)(k - 1)).text) != 0)
            return false;
    return line->count > 1 && !*line->cell[0] && line->separator != ' ';
}

static int start_rows(struct scanner *scanner)
{
    struct lyap_table *table = scanner->table;
    const struct lyap_cells *line = &scanner->line, *header = &scanner->header;
    bool headed = header->count == line->count;
    /* A column with no heading before those with one numbers the rows. */
    scanner->lead = headed && empty_lead(header) > line->lead ? empty_lead(header) : line->lead;
    while (headed && scanner->lead + scanner->notes + 1 < line->count &&
           !lyap_cell_looks_numeric(line->cell[line->count - scanner->notes - 1]))
        scanner->notes++;
    scanner->first_line = scanner->place.line;
    table->columns = line->count - scanner->lead - scanner->notes;
    if (table->columns > LYAP_TABLE_MAX_SIDE)
        return lyap_fail_at(scanner->error, scanner->place, "more than %d columns",
                            LYAP_TABLE_MAX_SIDE);
    for (size_t side = 0; side < 2; side++)
        table->label[side] =
            (const char **)lyap_pool_alloc(scanner->pool, LYAP_TABLE_MAX_SIDE, sizeof(char *));
    for (size_t k = 0; headed && k < table->columns; k++)
        table->label[1][k] = lyap_pool_text(scanner->pool, header->cell[scanner->lead + k]);
    return 0;
}

static int add_row(struct scanner *scanner)
{
    struct lyap_table *table = scanner->table;
    struct lyap_cells *line = &scanner->line;
    if (!table->rows && start_rows(scanner))
        return -1;
    if (table->rows == LYAP_TABLE_MAX_SIDE)
        return lyap_fail_at(scanner->error, scanner->place, "more than %d rows",
                            LYAP_TABLE_MAX_SIDE);
    while (scanner->notes && line->count > scanner->lead + table->columns &&
           !lyap_cell_looks_numeric(line->cell[line->count - 1]))
        line->count--;
    if (line->count != scanner->lead + table->columns)
        return lyap_fail_at(scanner->error, scanner->place,
                            "this row has %zu cells, but the numbers on line %d end at cell %zu",
                            line->count, scanner->first_line, scanner->lead + table->columns);
    if (line->lead < scanner->lead && empty_lead(&scanner->header) != scanner->lead)
        return lyap_fail_at(scanner->error, scanner->place,
                            "cell %zu is a number here, but is empty or a word on line %d",
                            line->lead + 1, scanner->first_line);
    if (scanner->lead)
        table->label[0][table->rows] = lyap_pool_text(scanner->pool, line->cell[scanner->lead - 1]);
    scanner->value =
        lyap_resize(scanner->value, (table->rows + 1) * table->columns, sizeof(double));
    double *row = scanner->value + table->rows++ * table->columns;
    for (size_t k = 0; k < table->columns; k++) {
        char *cell = line->cell[scanner->lead + k];
        lyap_decimal_marks_settle(&scanner->marks, cell, line->separator, scanner->place.line);
        if (lyap_text_number(cell, NULL, &row[k], scanner->error))
            return lyap_fail_at(scanner->error, scanner->place, "cell %zu: %s",
                                scanner->lead + k + 1, scanner->error->text);
    }
    return 0;
}

static int scan_line(struct scanner *scanner, char *text)
{
    struct lyap_cells *line = &scanner->line;
    if (lyap_cells_is_comment(text))
        return 0;
    if (!lyap_cells_split(text, 0, line))
        return lyap_fail_at(scanner->error, scanner->place, "more than %d columns",
                            LYAP_TABLE_MAX_SIDE);
    if (!line->count)
        return 0;
    /* A title has words, then perhaps a year; a labelled row has one word, then numbers. */
    bool words = line->lead == line->count || line->lead > empty_lead(line) + 1;
    if (scanner->table->rows || !(words || is_numbering(line)))
        return add_row(scanner);
    scanner->header = *line;
    return 0;
}

static int scan(struct scanner *scanner, char *text)
{
    for (; text; scanner->place.line++)
        if (scan_line(scanner, lyap_cells_next_line(&text)))
            return -1;
    if (!scanner->table->rows)
        return lyap_fail(scanner->error, "%s: holds no row of numbers", scanner->place.file);
    return lyap_decimal_marks_check(&scanner->marks, scanner->place.file, scanner->error);
}

bool lyap_table_is_file_name(const char *text)
{
    static const char *const endings[] = {".csv", ".tsv", ".txt", ".dat"};
    const char *dot = strrchr(text, '.');
    for (size_t k = 0; dot && k < LYAP_COUNT(endings); k++)
        if (!strcasecmp(dot, endings[k]))
            return true;
    return false;
}

int lyap_table_parse(struct lyap_table *table, struct lyap_pool **pool, const char *text,
                     size_t size, struct lyap_place place, struct lyap_error *error)
{
    *table = (struct lyap_table){0};
    text = lyap_cells_start(text, size, place, error);
    if (!text)
        return -1;
    struct scanner *scanner = lyap_alloc(1, sizeof *scanner);
    *scanner = (struct scanner){.table = table, .pool = pool, .place = place, .error = error};
    char *copy = lyap_format("%s", text);
    int status = scan(scanner, copy);
    if (!status && scanner->value) {
        size_t bytes = table->rows * table->columns * sizeof(double);
        table->value = memcpy(lyap_pool_alloc(pool, 1, bytes), scanner->value, bytes);
    }
    free(copy);
    free(scanner->value);
    free(scanner);
    return status;
}
