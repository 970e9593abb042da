/* The results table: aligned text for people, and CSV for spreadsheets. */
#ifndef LYAP_SIM_RESULTS_TABLE_H
#define LYAP_SIM_RESULTS_TABLE_H

#include "sim/results.h"

#define LYAP_FORMAT_WORDS "table|csv|json"

enum lyap_format {
    LYAP_FORMAT_TABLE,
    LYAP_FORMAT_CSV,
    LYAP_FORMAT_JSON
};

/* Cells of text, row by row; the first row holds the headings. All zeros is empty. */
struct lyap_results_table {
    size_t columns, count;
    size_t labels; /* the first so many columns hold names, and the others figures */
    char **cell;
};

/* With the headings "a|b|c". */
struct lyap_results_table lyap_results_table_open(const char *headings, size_t labels);
/* Takes over text from lyap_format(). */
void lyap_results_table_add(struct lyap_results_table *table, char *text);
void lyap_results_table_print(const struct lyap_results_table *table, FILE *out);
void lyap_results_table_clear(struct lyap_results_table *table);
/* A row for each group, or for each episode. `exact` keeps every digit and one figure a cell. */
struct lyap_results_table lyap_results_tabulate(const struct lyap_results *results, bool each,
                                                bool exact);

void lyap_results_print(const struct lyap_results *results, enum lyap_format format, bool each,
                        FILE *out);

#endif
