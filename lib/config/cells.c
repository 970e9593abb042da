#include "config/cells.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

const char *lyap_cells_start(const char *text, size_t size, struct lyap_place place,
                             struct lyap_error *error)
{
    if (strlen(text) == size)
        return text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3);
    lyap_fail_at(error, place, "not plain text; save it as CSV, in UTF-8");
    return NULL;
}

char *lyap_cells_next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = *end ? end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1) : NULL;
    *end = '\0';
    return line;
}

/* "#N/A" and "#DIV/0!" are a spreadsheet's failed cells. */
bool lyap_cells_is_comment(const char *line)
{
    line += strspn(line, " \t");
    size_t capitals = *line ? strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    if (*line == '#')
        return !capitals || !line[capitals + 1] || !strchr("/!?", line[capitals + 1]);
    return *line == '%';
}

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

/* The first of these outside quotes, once those at the line's end are gone. */
static char find_separator(char *text)
{
    for (size_t length = strlen(text); length && strchr(" \t,;", text[length - 1]);)
        text[--length] = '\0';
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

bool lyap_cell_looks_numeric(const char *cell)
{
    const char *body = cell + strspn(cell, "+-.,(");
    return isdigit((unsigned char)*body) || !strncmp(body, "\xe2\x88\x92", 3) || *body == '#' ||
           !strcasecmp(body, "nan") || !strcasecmp(body, "inf") || !strcmp(body, "NA");
}

bool lyap_cells_split(char *line, char separator, struct lyap_cells *cells)
{
    if (!separator)
        separator = find_separator(line);
    cells->separator = separator;
    cells->count = cells->written = cells->lead = 0;
    for (bool last = !*line; !last;) {
        line += cells->separator == ' ' ? strspn(line, " ") : 0;
        char *cell = line, *end = line;
        for (bool quoted = false; *line && (quoted || *line != cells->separator); line++)
            if (*line == '"')
                quoted = !quoted;
            else
                *end++ = *line;
        last = !*line++;
        *end = '\0';
        if (cells->written == LYAP_COUNT(cells->cell))
            return false;
        cells->cell[cells->written++] = trim(cell);
    }
    cells->count = cells->written;
    while (cells->count && !*cells->cell[cells->count - 1])
        cells->count--;
    while (cells->lead < cells->count && !lyap_cell_looks_numeric(cells->cell[cells->lead]))
        cells->lead++;
    return true;
}

void lyap_decimal_marks_settle(struct lyap_decimal_marks *marks, char *cell, char separator,
                               int line)
{
    char *comma = strchr(cell, ',');
    if (strchr(cell, '.')) {
        marks->point_line = line;
    } else if (comma && !strchr(comma + 1, ',')) {
        const char *digits = cell + strcspn(cell, DIGITS ",");
        bool may_group = comma > digits && comma - digits <= 3 && *digits != '0' &&
                         strspn(comma + 1, DIGITS) == 3 && !comma[4];
        *(may_group && separator != ';' ? &marks->doubtful_line : &marks->comma_line) = line;
        *comma = '.';
    }
}

int lyap_decimal_marks_check(const struct lyap_decimal_marks *marks, const char *file,
                             struct lyap_error *error)
{
    struct lyap_place place = {file, marks->comma_line ? marks->comma_line : marks->doubtful_line,
                               0};
    if (place.line && marks->point_line)
        return lyap_fail_at(error, place,
                            "a number here has a comma, and one on line %d a point; use one "
                            "decimal mark, and no separator between thousands",
                            marks->point_line);
    if (place.line && !marks->comma_line)
        return lyap_fail_at(error, place,
                            "a comma here may mark decimals or thousands; write a decimal point, "
                            "and no separator between thousands");
    return 0;
}
