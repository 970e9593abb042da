/* From data to pixels along one axis, and where its ticks go. */
#ifndef LYAP_REPORT_AXIS_H
#define LYAP_REPORT_AXIS_H

#include "report/plot.h"

#define LYAP_MAX_TICKS 16

struct lyap_axis_map {
    const struct lyap_plot_axis *axis;
    double low, high; /* of the data, after the axis's scale */
    double from, to;  /* pixels */
    size_t ticks;
    struct {
        double pixel;
        char text[32];
    } tick[LYAP_MAX_TICKS];
};

struct lyap_axis_map lyap_axis_map_open(const struct lyap_plot_axis *axis, double from, double to);
void lyap_axis_map_cover(struct lyap_axis_map *map, size_t count, const double *values);
/* Once all data is covered: adds `margin`, a share of the span, at each end, and places ticks. */
void lyap_axis_map_finish(struct lyap_axis_map *map, double margin);
/* Not finite where the value cannot be drawn. */
double lyap_axis_map_pixel(const struct lyap_axis_map *map, double value);

#endif
