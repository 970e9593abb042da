/* From data to pixels along one axis, and where its marks go. */
#ifndef LYAP_REPORT_AXIS_H
#define LYAP_REPORT_AXIS_H

#include "report/plot.h"

#define LYAP_MAX_MARKS 16

struct lyap_ruler {
    const struct lyap_plot_axis *axis;
    double low, high; /* of the data, after the axis's scale */
    double from, to;  /* pixels */
    size_t marks;
    struct {
        double pixel;
        char text[32];
    } mark[LYAP_MAX_MARKS];
};

struct lyap_ruler lyap_ruler_open(const struct lyap_plot_axis *axis, double from, double to);
void lyap_ruler_cover(struct lyap_ruler *ruler, size_t count, const double *values);
/* Once all data is covered: adds `margin`, a share of the span, at each end, and places marks. */
void lyap_ruler_finish(struct lyap_ruler *ruler, double margin);
/* Not finite where the value cannot be drawn. */
double lyap_ruler_pixel(const struct lyap_ruler *ruler, double value);

#endif
