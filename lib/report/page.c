#include "report/page.h"

#include <stdarg.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:1500px;"
    "margin:auto;padding:8px 24px 48px}\n"
    "h2{margin-top:1.6em;border-bottom:1px solid #ddd}\n"
    "p{max-width:75ch;color:#444}\n"
    ".table{overflow-x:auto;margin:1em 0}\n"
    "table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:3px 10px;text-align:left;border-bottom:1px solid #e4e4e4}\n"
    ".figure{text-align:right;white-space:nowrap}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(420px,100%),1fr))}\n"
    ".plots svg{width:100%;height:auto}\n"
    "</style>\n";

void lyap_page_begin(FILE *out, const char *title)
{
    fputs(head, out);
    lyap_page_text(out, "title", "%s", title);
    fputs("</head><body>\n", out);
    lyap_page_text(out, "h1", "%s", title);
}

void lyap_page_text(FILE *out, const char *tag, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(out, "<%s>", tag);
    lyap_markup_text(out, text);
    fprintf(out, "</%s>\n", tag);
}

void lyap_page_table(FILE *out, struct lyap_results_table *table)
{
    fputs("<div class=\"table\"><table>\n", out);
    for (size_t i = 0; i < table->count; i++) {
        size_t column = i % table->columns;
        const char *tag = i < table->columns ? "th" : "td";
        fprintf(out, "%s<%s%s>", column ? "" : "<tr>", tag,
                column < table->labels ? "" : " class=\"figure\"");
        lyap_markup_text(out, table->cell[i]);
        fprintf(out, "</%s>%s", tag, column + 1 == table->columns ? "</tr>\n" : "");
    }
    fputs("</table></div>\n", out);
    lyap_results_table_clear(table);
}

void lyap_page_plots(FILE *out, const struct lyap_plot *plots, size_t count)
{
    fputs("<div class=\"plots\">\n", out);
    for (size_t i = 0; i < count; i++)
        lyap_figure_write(out, &plots[i], 1, 1);
    fputs("</div>\n", out);
}

void lyap_page_end(FILE *out)
{
    fputs("</body></html>\n", out);
}
