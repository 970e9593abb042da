#include "report/plot.h"

#include "base/memory.h"
#include "base/printable.h"
#include "report/axis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* In pixels. */
#define WIDTH 480
#define HEIGHT 300
#define LEFT 76
#define RIGHT 466
#define BOTTOM 256
#define TITLE 18
#define LEGEND_ROW 15
#define LETTER 6.2
#define FONT 11
#define TICK_LETTERS 8 /* that fit beside the title of the y axis */
#define KEY 18
#define MARGIN 0.04 /* of the span of the data */

static const char *const palette[LYAP_COLOURS] = {"#0072B2", "#E69F00", "#009E73", "#CC79A7",
                                                  "#56B4E9", "#D55E00", "#000000", "#F0E442"};

struct canvas {
    FILE *out;
    struct lyap_axis_map x, y;
};

void lyap_markup_text(FILE *out, const char *text)
{
    char *printable = lyap_make_printable(lyap_format("%s", text));
    for (const char *c = printable; *c; c++) {
        if (strchr("<>&\"'", *c))
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c, out);
    }
    free(printable);
}

void lyap_plot_add(struct lyap_plot *plot, struct lyap_series series)
{
    if (plot->count < LYAP_PLOT_SERIES)
        plot->series[plot->count++] = series;
}

static void write_text(FILE *out, double x, double y, const char *attributes, const char *text)
{
    if (!text)
        return;
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    lyap_markup_text(out, text);
    fputs("</text>\n", out);
}

static void open_path(FILE *out, const struct lyap_series *series)
{
    static const char *const style[] = {
        [LYAP_LINE] = "stroke-width=\"1.6\"",
        [LYAP_DASHED] = "stroke-width=\"1.3\" stroke-dasharray=\"5 4\"",
        [LYAP_POINTS] = "stroke-width=\"6\" stroke-linecap=\"round\" stroke-opacity=\".75\"",
        [LYAP_BAND] = "stroke-width=\"1.3\" stroke-linecap=\"round\" fill-opacity=\".5\""};
    const char *colour = palette[series->colour % LYAP_COLOURS];
    fprintf(out, "<path stroke=\"%s\" fill=\"%s\" %s d=\"", colour,
            series->stroke == LYAP_BAND ? colour : "none", style[series->stroke]);
}

static bool is_drawn(const struct canvas *canvas, const struct lyap_series *series, size_t i)
{
    return isfinite(lyap_axis_map_pixel(&canvas->x, series->x[i])) &&
           isfinite(lyap_axis_map_pixel(&canvas->y, series->y[i])) &&
           (!series->y_high || isfinite(lyap_axis_map_pixel(&canvas->y, series->y_high[i])));
}

/* Points that add nothing to a level stretch are left out. */
static void write_run(const struct canvas *canvas, const double *x, const double *y, long first,
                      long last, char command)
{
    long step = last < first ? -1 : 1;
    double level = NAN;
    for (long i = first; i != last + step; i += step) {
        double height = round(10 * lyap_axis_map_pixel(&canvas->y, y[i]));
        if (i != last && height == level &&
            round(10 * lyap_axis_map_pixel(&canvas->y, y[i + step])) == level)
            continue;
        level = height;
        fprintf(canvas->out, "%c%.1f %.1f", i == first ? command : ' ',
                lyap_axis_map_pixel(&canvas->x, x[i]), height / 10);
    }
}

static void write_series(const struct canvas *canvas, const struct lyap_series *series)
{
    open_path(canvas->out, series);
    for (size_t first = 0, last = 0; first < series->count; first = ++last) {
        if (!is_drawn(canvas, series, first))
            continue;
        while (series->stroke != LYAP_POINTS && last + 1 < series->count &&
               is_drawn(canvas, series, last + 1))
            last++;
        write_run(canvas, series->x, series->y, (long)first, (long)last, 'M');
        if (series->stroke == LYAP_BAND)
            write_run(canvas, series->x, series->y_high, (long)last, (long)first, 'L');
        fputs(series->stroke == LYAP_BAND ? "z" : "h0", canvas->out);
    }
    fputs("\"/>\n", canvas->out);
}

/* Returns the height at which the plotting area may begin. */
static double write_legend(FILE *out, const struct lyap_plot *plot)
{
    double x = LEFT, y = TITLE + LEGEND_ROW;
    for (const struct lyap_series *series = plot->series; series < plot->series + plot->count;
         series++) {
        if (!series->label)
            continue;
        double width = KEY + 4 + LETTER * (double)strlen(series->label);
        if (x > LEFT && x + width > WIDTH) {
            x = LEFT;
            y += LEGEND_ROW;
        }
        open_path(out, series);
        bool dot = series->stroke == LYAP_POINTS;
        fprintf(out, "M%.1f %.1fh%d\"/>", dot ? x + KEY - 4 : x, y - 4, dot ? 0 : KEY);
        write_text(out, x + KEY + 4, y, "", series->label);
        x += width + 10;
    }
    return fmin(y + 8, BOTTOM / 2.0);
}

static void write_y_ticks(const struct canvas *canvas)
{
    size_t letters = TICK_LETTERS;
    char style[64];
    for (size_t i = 0; i < canvas->y.ticks && !canvas->y.axis->lanes; i++)
        letters = MAX(letters, strlen(canvas->y.tick[i].text));
    snprintf(style, sizeof style, " text-anchor=\"end\" font-size=\"%.3g\"",
             FONT * TICK_LETTERS / (double)letters);
    for (size_t i = 0; i < canvas->y.ticks; i++)
        write_text(canvas->out, LEFT - 5, canvas->y.tick[i].pixel + 4,
                   letters > TICK_LETTERS ? style : " text-anchor=\"end\"", canvas->y.tick[i].text);
}

static void write_axes(const struct canvas *canvas, const struct lyap_plot *plot)
{
    FILE *out = canvas->out;
    double top = canvas->y.to;
    fputs("<path stroke=\"#e4e4e4\" d=\"", out);
    for (size_t i = 0; i < canvas->x.ticks; i++)
        fprintf(out, "M%.1f %.1fV%d", canvas->x.tick[i].pixel, top, BOTTOM);
    for (size_t i = 0; i < canvas->y.ticks; i++)
        fprintf(out, "M%d %.1fH%d", LEFT, canvas->y.tick[i].pixel, RIGHT);
    fprintf(out, "\"/><path stroke=\"#666\" fill=\"none\" d=\"M%d %.1fV%dH%d\"/>\n", LEFT, top,
            BOTTOM, RIGHT);
    for (size_t i = 0; i < canvas->x.ticks; i++)
        write_text(out, canvas->x.tick[i].pixel, BOTTOM + 15, " text-anchor=\"middle\"",
                   canvas->x.tick[i].text);
    write_y_ticks(canvas);
    write_text(out, (LEFT + RIGHT) / 2.0, BOTTOM + 32, " text-anchor=\"middle\"", plot->x.label);
    write_text(out, -(top + BOTTOM) / 2, 16, " text-anchor=\"middle\" transform=\"rotate(-90)\"",
               plot->y.label);
}

static void write_plot(FILE *out, const struct lyap_plot *plot)
{
    write_text(out, LEFT, TITLE, " font-size=\"13\" font-weight=\"bold\"", plot->title);
    struct canvas canvas = {out, lyap_axis_map_open(&plot->x, LEFT, RIGHT),
                            lyap_axis_map_open(&plot->y, BOTTOM, write_legend(out, plot))};
    double side_margin = 0;
    for (size_t i = 0; i < plot->count; i++) {
        const struct lyap_series *series = &plot->series[i];
        lyap_axis_map_cover(&canvas.x, series->count, series->x);
        lyap_axis_map_cover(&canvas.y, series->count, series->y);
        lyap_axis_map_cover(&canvas.y, series->count, series->y_high);
        side_margin = series->stroke == LYAP_POINTS ? MARGIN : side_margin;
    }
    lyap_axis_map_finish(&canvas.x, side_margin);
    lyap_axis_map_finish(&canvas.y, MARGIN);
    write_axes(&canvas, plot);
    for (size_t i = 0; i < plot->count; i++)
        write_series(&canvas, &plot->series[i]);
}

void lyap_figure_write(FILE *out, const struct lyap_plot *plots, size_t count, size_t columns)
{
    size_t width = columns * WIDTH, height = (count + columns - 1) / columns * HEIGHT;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
            "viewBox=\"0 0 %zu %zu\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"11\" "
            "fill=\"#222\" stroke-linejoin=\"round\" role=\"img\"><title>",
            width, height, width, height);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "; " : "", out);
        lyap_markup_text(out, plots[i].title ? plots[i].title : "");
    }
    fputs("</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "<g transform=\"translate(%zu %zu)\">\n", i % columns * WIDTH,
                i / columns * HEIGHT);
        write_plot(out, &plots[i]);
        fputs("</g>\n", out);
    }
    fputs("</svg>\n", out);
}
