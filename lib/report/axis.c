#include "report/axis.h"

#include <math.h>

#define WANTED_MARKS 7
#define LARGEST 1e100  /* keeps spans and steps finite */
#define NARROWEST 1e-6 /* of the values' size: labels have no more digits */

static double scaled(const struct lyap_plot_axis *axis, double value)
{
    if (!(fabs(value) < LARGEST))
        return NAN;
    if (axis->scale == LYAP_LOG)
        return log10(fmax(value, axis->floor));
    if (axis->scale != LYAP_SIGNED_LOG)
        return value;
    double size = fabs(value) / axis->floor;
    return copysign(size <= 1 ? size : 1 + log10(size), value);
}

static double unscaled(const struct lyap_plot_axis *axis, double place)
{
    if (axis->scale == LYAP_LOG)
        return pow(10, place);
    if (axis->scale == LYAP_SIGNED_LOG && place != 0)
        return copysign(axis->floor * pow(10, fabs(place) - 1), place);
    return place;
}

struct lyap_ruler lyap_ruler_open(const struct lyap_plot_axis *axis, double from, double to)
{
    struct lyap_ruler ruler = {
        .axis = axis, .low = INFINITY, .high = -INFINITY, .from = from, .to = to};
    if (axis->low < axis->high)
        lyap_ruler_cover(&ruler, 2, (const double[]){axis->low, axis->high});
    return ruler;
}

void lyap_ruler_cover(struct lyap_ruler *ruler, size_t count, const double *values)
{
    for (size_t i = 0; values && i < count; i++) {
        double place = scaled(ruler->axis, values[i]);
        if (isfinite(place)) {
            ruler->low = fmin(ruler->low, place);
            ruler->high = fmax(ruler->high, place);
        }
    }
}

static double pixel_of(const struct lyap_ruler *ruler, double place)
{
    return ruler->from +
           (ruler->to - ruler->from) * (place - ruler->low) / (ruler->high - ruler->low);
}

double lyap_ruler_pixel(const struct lyap_ruler *ruler, double value)
{
    return pixel_of(ruler, scaled(ruler->axis, value));
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least))), digit = least / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static void place_marks(struct lyap_ruler *ruler, double step)
{
    const struct lyap_plot_axis *axis = ruler->axis;
    double first = ceil(ruler->low / step);
    for (; ruler->marks < LYAP_MAX_MARKS; ruler->marks++) {
        double place = (first + (double)ruler->marks) * step + 0.0; /* never -0 */
        char *text = ruler->mark[ruler->marks].text;
        if (place > ruler->high)
            return;
        ruler->mark[ruler->marks].pixel = pixel_of(ruler, place);
        if (axis->scale == LYAP_NAMED)
            snprintf(text, sizeof ruler->mark[0].text, "%s", axis->lanes[ruler->marks]);
        else
            snprintf(text, sizeof ruler->mark[0].text, "%.8g", unscaled(axis, place));
    }
}

void lyap_ruler_finish(struct lyap_ruler *ruler, double margin)
{
    const struct lyap_plot_axis *axis = ruler->axis;
    if (axis->scale == LYAP_NAMED) {
        ruler->low = -0.5;
        ruler->high = (double)axis->lane_count - 0.5;
        place_marks(ruler, 1);
        return;
    }
    if (ruler->low > ruler->high)
        ruler->low = ruler->high = 0;
    if (axis->scale != LYAP_LINEAR && ruler->high - ruler->low < 2) {
        ruler->low = floor(ruler->low);
        ruler->high = ceil(ruler->high);
    }
    double size = fmax(fabs(ruler->low), fabs(ruler->high)),
           room = margin * (ruler->high - ruler->low);
    if (ruler->high - ruler->low <= NARROWEST * size + 1 / LARGEST)
        room = axis->scale == LYAP_LINEAR && size > 1 / LARGEST ? size / 10 : 1;
    ruler->low -= room;
    ruler->high += room;
    double step = (ruler->high - ruler->low) / WANTED_MARKS;
    place_marks(ruler, axis->scale == LYAP_LINEAR ? round_step(step) : ceil(step));
}
