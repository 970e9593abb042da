#include "report/axis.h"

#include <math.h>

#define WANTED_TICKS 7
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

struct lyap_axis_map lyap_axis_map_open(const struct lyap_plot_axis *axis, double from, double to)
{
    struct lyap_axis_map map = {
        .axis = axis, .low = INFINITY, .high = -INFINITY, .from = from, .to = to};
    if (axis->low < axis->high)
        lyap_axis_map_cover(&map, 2, (const double[]){axis->low, axis->high});
    return map;
}

void lyap_axis_map_cover(struct lyap_axis_map *map, size_t count, const double *values)
{
    for (size_t i = 0; values && i < count; i++) {
        double place = scaled(map->axis, values[i]);
        if (isfinite(place)) {
            map->low = fmin(map->low, place);
            map->high = fmax(map->high, place);
        }
    }
}

static double pixel_of(const struct lyap_axis_map *map, double place)
{
    return map->from + (map->to - map->from) * (place - map->low) / (map->high - map->low);
}

double lyap_axis_map_pixel(const struct lyap_axis_map *map, double value)
{
    return pixel_of(map, scaled(map->axis, value));
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least))), digit = least / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static void place_ticks(struct lyap_axis_map *map, double step)
{
    const struct lyap_plot_axis *axis = map->axis;
    double first = ceil(map->low / step);
    for (; map->ticks < LYAP_MAX_TICKS; map->ticks++) {
        double place = (first + (double)map->ticks) * step + 0.0; /* never -0 */
        char *text = map->tick[map->ticks].text;
        if (place > map->high)
            return;
        map->tick[map->ticks].pixel = pixel_of(map, place);
        if (axis->scale == LYAP_NAMED)
            snprintf(text, sizeof map->tick[0].text, "%s", axis->lanes[map->ticks]);
        else
            snprintf(text, sizeof map->tick[0].text, "%.8g", unscaled(axis, place));
    }
}

void lyap_axis_map_finish(struct lyap_axis_map *map, double margin)
{
    const struct lyap_plot_axis *axis = map->axis;
    if (axis->scale == LYAP_NAMED) {
        map->low = -0.5;
        map->high = (double)axis->lane_count - 0.5;
        place_ticks(map, 1);
        return;
    }
    if (map->low > map->high)
        map->low = map->high = 0;
    if (axis->scale != LYAP_LINEAR && map->high - map->low < 2) {
        map->low = floor(map->low);
        map->high = ceil(map->high);
    }
    double size = fmax(fabs(map->low), fabs(map->high)), room = margin * (map->high - map->low);
    if (map->high - map->low <= NARROWEST * size + 1 / LARGEST)
        room = axis->scale == LYAP_LINEAR && size > 1 / LARGEST ? size / 10 : 1;
    map->low -= room;
    map->high += room;
    double step = (map->high - map->low) / WANTED_TICKS;
    place_ticks(map, axis->scale == LYAP_LINEAR ? round_step(step) : ceil(step));
}
