/*
 * Lines and cells of a text table, as MATLAB, NumPy, pandas, a logger or a spreadsheet saves one.
 */
#ifndef LYAP_CONFIG_CELLS_H
#define LYAP_CONFIG_CELLS_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

#define LYAP_TABLE_MAX_SIDE 2048

struct lyap_cells {
    char *cell[LYAP_TABLE_MAX_SIDE + 8]; /* trimmed and unquoted, in the line's own memory */
    size_t count;                        /* up to the last that is not empty */
    size_t written;                      /* with the empty ones after it */
    size_t lead;                         /* the first so many are empty or words */
    char separator;
};

/* Where the lines of a file's text begin, past any byte order mark. NULL if it is not text. */
const char *lyap_cells_start(const char *text, size_t size, struct lyap_place place,
                             struct lyap_error *error);
/* Cuts the first line off `*rest`, which becomes NULL after the last. */
char *lyap_cells_next_line(char **rest);
bool lyap_cells_is_comment(const char *line);
/* Splits a line in place, at the separator that it shows if none is given. False if too long. */
bool lyap_cells_split(char *line, char separator, struct lyap_cells *cells);
bool lyap_cell_looks_numeric(const char *cell);

/* The lines on which a decimal point, a decimal comma and a comma like "1,234" were seen. */
struct lyap_decimal_marks {
    int point_line, comma_line, doubtful_line;
};

/* Notes which decimal mark a cell has, and makes it a point. */
void lyap_decimal_marks_settle(struct lyap_decimal_marks *marks, char *cell, char separator,
                               int line);
/* After the last cell: fails if the marks are mixed, or if a comma may have marked thousands. */
int lyap_decimal_marks_check(const struct lyap_decimal_marks *marks, const char *file,
                             struct lyap_error *error);

#endif
