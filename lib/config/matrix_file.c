#include "config/matrix_file.h"

#include "config/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_CELLS (LYAP_TABLE_MAX_SIDE + 8)
#define DIGITS "0123456789"

/* The cells of a line, of which the first `lead` are empty or labels. */
struct line {
    char *cell[MAX_CELLS];
    size_t count, lead;
    char separator;
};

struct scanner {
    struct lyap_table *table;
    struct lyap_pool **pool;
    struct lyap_place place;
    struct lyap_error *error;
    struct line line, header;
    size_t lead, notes; /* cells before the numbers, and headed columns of words after them */
    int first_line;
    double *value;
    /* The lines on which a decimal point, a decimal comma and a comma like "1,234" were seen. */
    int point_line, comma_line, doubtful_line;
};

/* Spreadsheets leave non-breaking spaces, too. */
static char *trim(char *text)
{
    while (*text == ' ' || *text == '\t' || !strncmp(text, "\xc2\xa0", 2))
        text += *text == '\xc2' ? 2 : 1;
    size_t length = strlen(text);
    for (;;) {
        if (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
            length--;
        else if (length > 1 && !strncmp(text + length - 2, "\xc2\xa0", 2))
            length -= 2;
        else
            break;
    }
    text[length] = '\0';
    return text;
}

/* The first of these outside quotes; the line has no separator at its end. */
static char find_separator(const char *text)
{
    for (const char *candidate = ";\t|,"; *candidate; candidate++) {
        bool quoted = false;
        for (const char *c = text; *c; c++) {
            quoted ^= *c == '"';
            if (*c == *candidate && !quoted)
                return *candidate;
        }
    }
    return ' ';
}

static bool looks_numeric(const char *cell)
{
    const char *body = cell + strspn(cell, "+-.,(");
    return isdigit((unsigned char)*body) || !strncmp(body, "\xe2\x88\x92", 3) || *body == '#' ||
           !strcasecmp(body, "nan") || !strcasecmp(body, "inf") || !strcmp(body, "NA");
}

static bool split(char *text, struct line *line)
{
    size_t length = strlen(text);
    while (length && strchr(" \t,;", text[length - 1]))
        text[--length] = '\0';
    line->separator = find_separator(text);
    line->count = line->lead = 0;
    for (bool last = !length; !last;) {
        text += line->separator == ' ' ? strspn(text, " ") : 0;
        char *cell = text, *end = text;
        for (bool quoted = false; *text && (quoted || *text != line->separator); text++)
            if (*text == '"')
                quoted = !quoted;
            else
                *end++ = *text;
        last = !*text++;
        *end = '\0';
        if (line->count == MAX_CELLS)
            return false;
        line->cell[line->count++] = trim(cell);
    }
    while (line->count && !*line->cell[line->count - 1])
        line->count--;
    while (line->lead < line->count && !looks_numeric(line->cell[line->lead]))
        line->lead++;
    return true;
}

/* Notes which decimal mark the cell has, and makes it a point. */
static void settle_decimal_mark(struct scanner *scanner, char *cell)
{
    char *comma = strchr(cell, ',');
    if (strchr(cell, '.')) {
        scanner->point_line = scanner->place.line;
    } else if (comma && !strchr(comma + 1, ',')) {
        const char *digits = cell + strcspn(cell, DIGITS ",");
        bool may_group = comma > digits && comma - digits <= 3 && *digits != '0' &&
                         strspn(comma + 1, DIGITS) == 3 && !comma[4];
        *(may_group && scanner->line.separator != ';' ? &scanner->doubtful_line
                                                      : &scanner->comma_line) = scanner->place.line;
        *comma = '.';
    }
}

static int check_decimal_marks(struct scanner *scanner)
{
    struct lyap_place place = scanner->place;
    place.line = scanner->comma_line ? scanner->comma_line : scanner->doubtful_line;
    if (place.line && scanner->point_line)
        return lyap_fail_at(scanner->error, place,
                            "a number here has a comma, and one on line %d a point; use one "
                            "decimal mark, and no separator between thousands",
                            scanner->point_line);
    if (place.line && !scanner->comma_line)
        return lyap_fail_at(scanner->error, place,
                            "a comma here may mark decimals or thousands; write a decimal point, "
                            "and no separator between thousands");
    return 0;
}

static size_t empty_lead(const struct line *line)
{
    size_t count = 0;
    while (count < line->count && !*line->cell[count])
        count++;
    return count;
}

/* pandas heads its columns ",0,1,2". */
static bool is_numbering(const struct line *line)
{
    for (size_t k = 1; k < line->count; k++)
        if (strcmp(line->cell[k], lyap_text_digits((double)(k - 1)).text) != 0)
            return false;
    return line->count > 1 && !*line->cell[0] && line->separator != ' ';
}

static int start_rows(struct scanner *scanner)
{
    struct lyap_table *table = scanner->table;
    const struct line *line = &scanner->line, *header = &scanner->header;
    bool headed = header->count == line->count;
    /* A column with no heading before those with one numbers the rows. */
    scanner->lead = headed && empty_lead(header) > line->lead ? empty_lead(header) : line->lead;
    while (headed && scanner->lead + scanner->notes + 1 < line->count &&
           !looks_numeric(line->cell[line->count - scanner->notes - 1]))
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
    struct line *line = &scanner->line;
    if (!table->rows && start_rows(scanner))
        return -1;
    if (table->rows == LYAP_TABLE_MAX_SIDE)
        return lyap_fail_at(scanner->error, scanner->place, "more than %d rows",
                            LYAP_TABLE_MAX_SIDE);
    while (scanner->notes && line->count > scanner->lead + table->columns &&
           !looks_numeric(line->cell[line->count - 1]))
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
        settle_decimal_mark(scanner, cell);
        if (lyap_text_number(cell, NULL, &row[k], scanner->error))
            return lyap_fail_at(scanner->error, scanner->place, "cell %zu: %s",
                                scanner->lead + k + 1, scanner->error->text);
    }
    return 0;
}

/* "#N/A" and "#DIV/0!" are a spreadsheet's failed cells. */
static bool is_comment(const char *text)
{
    text += strspn(text, " \t");
    size_t capitals = *text ? strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    if (*text == '#')
        return !capitals || !text[capitals + 1] || !strchr("/!?", text[capitals + 1]);
    return *text == '%';
}

static int scan_line(struct scanner *scanner, char *text)
{
    struct line *line = &scanner->line;
    if (is_comment(text))
        return 0;
    if (!split(text, line))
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
    for (bool last = false; !last; scanner->place.line++) {
        char *end = text + strcspn(text, "\r\n");
        size_t skip = end[0] == '\r' && end[1] == '\n' ? 2 : 1;
        last = !*end;
        *end = '\0';
        if (scan_line(scanner, text))
            return -1;
        text = end + skip;
    }
    if (!scanner->table->rows)
        return lyap_fail(scanner->error, "%s: holds no row of numbers", scanner->place.file);
    return check_decimal_marks(scanner);
}

int lyap_table_parse(struct lyap_table *table, struct lyap_pool **pool, const char *text,
                     size_t size, struct lyap_place place, struct lyap_error *error)
{
    *table = (struct lyap_table){0};
    if (strlen(text) != size)
        return lyap_fail_at(error, place, "not plain text; save it as CSV, in UTF-8");
    struct scanner *scanner = lyap_alloc(1, sizeof *scanner);
    *scanner = (struct scanner){.table = table, .pool = pool, .place = place, .error = error};
    char *copy = lyap_format("%s", text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3));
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
