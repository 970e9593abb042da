/* A self-contained HTML page. All text is escaped. */
#ifndef LYAP_REPORT_PAGE_H
#define LYAP_REPORT_PAGE_H

#include "report/plot.h"
#include "sim/results_table.h"

void lyap_page_begin(FILE *out, const char *title);
/* `tag` is such as "h2" or "p". */
void lyap_page_text(FILE *out, const char *tag, const char *format, ...) LYAP_PRINTF(3, 4);
/* Clears the table. */
void lyap_page_table(FILE *out, struct lyap_results_table *table);
/* Side by side, as many as the window holds. */
void lyap_page_plots(FILE *out, const struct lyap_plot *plots, size_t count);
void lyap_page_end(FILE *out);

#endif
