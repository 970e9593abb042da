/* Figures as SVG, in the Okabe-Ito palette. Every label may be a user's text. */
#ifndef LYAP_REPORT_PLOT_H
#define LYAP_REPORT_PLOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define LYAP_PLOT_SERIES 16

enum lyap_colour {
    LYAP_BLUE,
    LYAP_ORANGE,
    LYAP_GREEN,
    LYAP_PURPLE,
    LYAP_SKY,
    LYAP_VERMILION,
    LYAP_BLACK,
    LYAP_YELLOW,
    LYAP_COLOURS
};

enum lyap_stroke {
    LYAP_LINE,
    LYAP_DASHED,
    LYAP_POINTS,
    LYAP_BAND /* from y to y_high; a line where they meet */
};

/* A value that is not finite leaves a gap. */
struct lyap_series {
    const char *label; /* or NULL, to stay out of the legend */
    enum lyap_stroke stroke;
    enum lyap_colour colour;
    size_t count;
    const double *x, *y, *y_high;
};

enum lyap_scale {
    LYAP_LINEAR,
    LYAP_LOG,        /* smaller values than `floor` are drawn at it */
    LYAP_SIGNED_LOG, /* linear within `floor` of zero, and logarithmic beyond */
    LYAP_NAMED       /* whole numbers from 0, each with a name */
};

/* All zeros is a linear axis that fits the data. */
struct lyap_plot_axis {
    const char *label;
    enum lyap_scale scale;
    double floor;
    double low, high; /* shown whatever the data, where low < high */
    const char *const *lanes;
    size_t lane_count;
};

struct lyap_plot {
    const char *title;
    struct lyap_plot_axis x, y;
    size_t count;
    struct lyap_series series[LYAP_PLOT_SERIES];
};

/* Borrows the series' arrays. Those beyond LYAP_PLOT_SERIES are left out. */
void lyap_plot_add(struct lyap_plot *plot, struct lyap_series series);
/* One <svg> element, `columns` plots wide: a file of its own, or part of a page. */
void lyap_figure_write(FILE *out, const struct lyap_plot *plots, size_t count, size_t columns);
/* Text that stays text in HTML and SVG, also within an attribute. */
void lyap_markup_text(FILE *out, const char *text);

#endif
