#include "fit/columns.h"

#include "config/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define TIME_HEADINGS "|t|time|timestamp|"

/* From the closest to the loosest. A heading is taken in the first way that finds one. */
enum likeness {
    EXACT,
    WITHOUT_UNIT,
    ANY_CASE,
    LIKENESSES
};

struct heading {
    char name[128], unit[32];
};

static const struct {
    const char *spellings;
    double seconds; /* 0 for what is not a time */
} known_units[] = {{"|s|sec|secs|second|seconds|", 1},
                   {"|ms|msec|millis|milliseconds|", 1e-3},
                   {"|us|\xc2\xb5s|\xce\xbcs|usec|micros|microseconds|", 1e-6},
                   {"|ns|nanoseconds|", 1e-9},
                   {"|min|mins|minutes|", 60},
                   {"|h|hr|hours|", 3600},
                   {"|degc|\xc2\xb0"
                    "c|\xb0"
                    "c|c|celsius|",
                    0},
                   {"|deg|\xc2\xb0|\xb0|degrees|", 0},
                   {"|v|volt|volts|", 0},
                   {"|%|percent|pct|", 0}};

static bool is_among(const char *word, const char *words)
{
    char *fenced = lyap_format("|%s|", word);
    bool found = strcasestr(words, fenced);
    free(fenced);
    return found;
}

static long known_unit(const char *unit)
{
    for (size_t k = 0; k < LYAP_COUNT(known_units); k++)
        if (is_among(unit, known_units[k].spellings))
            return (long)k;
    return -1;
}

/* "N m", "N*m" and "Nm" are one unit. */
static void copy_unit(char *to, size_t room, const char *unit)
{
    size_t length = 0;
    for (; *unit && length + 1 < room; unit++)
        if (!strchr(" *.^()[]", *unit))
            to[length++] = *unit;
    to[length] = '\0';
}

/* "speed (m/s)", "speed [m/s]" or "speed / m/s". The brackets of "x[3]" hold no unit. */
static struct heading take_apart(const char *cell)
{
    struct heading heading = {"", ""};
    size_t length = strlen(cell);
    const char *open = strstr(cell, " / ");
    if (length && (cell[length - 1] == ')' || cell[length - 1] == ']'))
        open = cell[length - 1] == ')' ? strchr(cell, '(') : strrchr(cell, '[');
    if (open && *open == '[' && !open[2 + strspn(open + 1, "0123456789")])
        open = NULL;
    if (open) {
        copy_unit(heading.unit, sizeof heading.unit, open + (*open == ' ' ? 3 : 0));
        length = (size_t)(open - cell);
    }
    while (length && cell[length - 1] == ' ')
        length--;
    snprintf(heading.name, sizeof heading.name, "%.*s", (int)length, cell);
    return heading;
}

static int map_one(struct lyap_column_map *map, char *entry, struct lyap_error *error)
{
    char *heading = entry, *name = strsep(&heading, "=");
    if (!heading)
        return lyap_fail(error, "--columns: write '%.80s' as NAME=HEADING", entry);
    struct lyap_cells *trimmed = lyap_alloc(1, sizeof *trimmed);
    name = lyap_cells_split(name, '\n', trimmed) && trimmed->count ? trimmed->cell[0] : name;
    double factor = NAN;
    char *star = strrchr(heading, '*');
    if (star && !lyap_text_quotient(star + 1, NULL, &factor, error))
        *star = '\0';
    heading = lyap_cells_split(heading, '\n', trimmed) && trimmed->count ? trimmed->cell[0] : NULL;
    free(trimmed);
    struct lyap_spelling spelling = {.typed = name};
    for (size_t k = map->count; k--;) {
        struct lyap_column *column = &map->column[k];
        if (!strcmp(column->name, name)) {
            *column = (struct lyap_column){column->name, column->unit, heading, true, factor, -1};
            return 0;
        }
        lyap_spelling_offer(&spelling, column->name);
    }
    return lyap_fail(error, "--columns: '%.80s' is not t, an input or an output%s", name,
                     spelling.hint);
}

int lyap_column_map_open(struct lyap_column_map *map, const struct lyap_plant *plant,
                         const struct lyap_csv_layout *options, struct lyap_pool **pool,
                         struct lyap_error *error)
{
    map->count = 1 + plant->inputs + plant->outputs;
    struct lyap_column *column = map->column = lyap_pool_alloc(pool, map->count, sizeof *column);
    const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable);
    *column++ = (struct lyap_column){"t", "s", "t", .factor = NAN};
    for (size_t j = 0; j < plant->inputs; j++)
        *column++ =
            (struct lyap_column){input[j].name, input[j].unit, input[j].name, .factor = NAN};
    for (const struct lyap_output *o = plant->output; o < plant->output + plant->outputs; o++)
        *column++ = (struct lyap_column){o->name, o->unit, o->name, .factor = NAN};
    for (char *rest = lyap_pool_text(pool, options->columns ? options->columns : ""), *entry;
         (entry = strsep(&rest, ","));)
        if (entry[strspn(entry, " \n")] && map_one(map, entry + strspn(entry, " \n"), error))
            return -1;
    if (options->period > 0)
        map->column[0].heading = NULL;
    for (size_t k = options->period > 0; k <= plant->inputs; k++)
        if (!map->column[k].heading)
            return lyap_fail(error, "--columns: %s needs a heading; only an output may have none",
                             map->column[k].name);
    return 0;
}

static bool is_like(const struct lyap_column_map *map, const struct lyap_column *column,
                    const char *cell, enum likeness likeness)
{
    if (likeness == EXACT)
        return !strcmp(cell, column->heading);
    struct heading heading = take_apart(cell);
    if (likeness == WITHOUT_UNIT)
        return !strcmp(heading.name, column->heading);
    /* A temperature T is not the time t. */
    for (size_t k = 0; k < map->count; k++)
        if (!strcmp(heading.name, map->column[k].name) && &map->column[k] != column)
            return false;
    return column == map->column && !column->is_mapped ? is_among(heading.name, TIME_HEADINGS)
                                                       : !strcasecmp(heading.name, column->heading);
}

/* Returns a second cell that is as good as the one found, or -1. */
static long find(const struct lyap_column_map *map, struct lyap_column *column,
                 const struct lyap_cells *headings)
{
    column->cell = -1;
    for (enum likeness way = 0; column->heading && way < LIKENESSES && column->cell < 0; way++)
        for (size_t k = 0; k < headings->count; k++) {
            if (!is_like(map, column, headings->cell[k], way))
                continue;
            if (column->cell >= 0)
                return (long)k;
            column->cell = (long)k;
        }
    return -1;
}

size_t lyap_column_map_match(struct lyap_column_map *map, const struct lyap_cells *headings)
{
    size_t missing = 0;
    for (struct lyap_column *column = map->column; column < map->column + map->count; column++) {
        find(map, column, headings);
        missing += column->heading && column->cell < 0;
    }
    return missing;
}

static int fail_missing(const struct lyap_column *column, bool is_time,
                        const struct lyap_cells *headings, struct lyap_place place,
                        struct lyap_error *error)
{
    char list[400] = "";
    for (size_t k = 0, used = 0; k < headings->count && used < sizeof list; k++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s'%.60s'", k ? ", " : "",
                                 headings->cell[k]);
    return lyap_fail_at(error, place,
                        "no column is headed '%.80s', among %s; name its column with --columns "
                        "'%s=HEADING'%s",
                        column->heading, list, column->name,
                        is_time ? ", or give the seconds between rows with --period" : "");
}

int lyap_column_map_check(struct lyap_column_map *map, const struct lyap_cells *headings,
                          struct lyap_place place, struct lyap_error *error)
{
    for (struct lyap_column *column = map->column; column < map->column + map->count; column++) {
        long second = find(map, column, headings);
        if (second >= 0)
            return lyap_fail_at(error, place, "columns %ld and %ld could both be %s; rename one",
                                column->cell + 1, second + 1, column->name);
        if (column->heading && column->cell < 0)
            return fail_missing(column, column == map->column, headings, place, error);
    }
    return 0;
}

/* What turns the log's unit into the plant's; NaN if that is not known. */
static double conversion(const char *unit, const char *plant_unit)
{
    char wanted[32];
    copy_unit(wanted, sizeof wanted, plant_unit);
    if (!*unit || !*wanted || !strcmp(unit, "-") || !strcmp(unit, wanted))
        return 1;
    long from = known_unit(unit), to = known_unit(wanted);
    if (from < 0 || to < 0)
        return NAN;
    double ratio = known_units[from].seconds / known_units[to].seconds;
    return from == to ? 1 : isnormal(ratio) ? ratio : NAN;
}

int lyap_column_map_scale(struct lyap_column_map *map, const struct lyap_cells *headings,
                          const struct lyap_cells *units, struct lyap_place place,
                          struct lyap_error *error)
{
    for (struct lyap_column *column = map->column; column < map->column + map->count; column++) {
        if (column->cell < 0 || !isnan(column->factor))
            continue;
        struct heading heading = take_apart(headings->cell[column->cell]);
        if (units && (size_t)column->cell < units->count && *units->cell[column->cell])
            copy_unit(heading.unit, sizeof heading.unit, units->cell[column->cell]);
        /* As in "time_ms". */
        const char *suffix = strrchr(heading.name, '_');
        if (column == map->column && !*heading.unit && suffix && known_unit(suffix + 1) >= 0)
            copy_unit(heading.unit, sizeof heading.unit, suffix + 1);
        column->factor = conversion(heading.unit, column->unit);
        if (isnan(column->factor))
            return lyap_fail_at(error, place,
                                "column %ld is in %s, but %s is in %s; give the factor, as in "
                                "--columns '%s=%s*0.001', or *1 if they are the same",
                                column->cell + 1, heading.unit, column->name, column->unit,
                                column->name, heading.name);
    }
    return 0;
}
