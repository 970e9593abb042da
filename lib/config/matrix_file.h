/* A matrix in a text file, as MATLAB, NumPy, pandas or a spreadsheet saves one. */
#ifndef LYAP_CONFIG_MATRIX_FILE_H
#define LYAP_CONFIG_MATRIX_FILE_H

#include "base/error.h"
#include "base/memory.h"
#include "config/cells.h"

#define LYAP_TABLE_MAX_BYTES ((size_t)64 << 20)

struct lyap_table {
    size_t rows, columns;
    double *value;
    const char **label[2]; /* of rows and of columns; the list or any entry may be NULL */
};

/* Whether it ends as the name of such a file does. */
bool lyap_table_is_file_name(const char *text);
/* `place` is where the text starts. The table lives in the pool. */
int lyap_table_parse(struct lyap_table *table, struct lyap_pool **pool, const char *text,
                     size_t size, struct lyap_place place, struct lyap_error *error);

#endif
