/* Which column of a CSV file holds the time, each input and each output, and in what unit. */
#ifndef LYAP_FIT_COLUMNS_H
#define LYAP_FIT_COLUMNS_H

#include "base/memory.h"
#include "config/cells.h"
#include "fit/dataset.h"

struct lyap_column {
    const char *name, *unit; /* the plant's */
    const char *heading;     /* that is looked for; NULL if the log has none */
    bool is_mapped;
    double factor; /* NaN until the user or the unit gives one */
    long cell;     /* -1 while it is not found */
};

/* In the order of a dataset's row. */
struct lyap_column_map {
    size_t count;
    struct lyap_column *column;
};

int lyap_column_map_open(struct lyap_column_map *map, const struct lyap_plant *plant,
                         const struct lyap_csv_layout *options, struct lyap_pool **pool,
                         struct lyap_error *error);
/* Looks for each heading in a line. Returns how many are not there. */
size_t lyap_column_map_match(struct lyap_column_map *map, const struct lyap_cells *headings);
/* Fails if a heading is missing, or stands twice. */
int lyap_column_map_check(struct lyap_column_map *map, const struct lyap_cells *headings,
                          struct lyap_place place, struct lyap_error *error);
/* Sets the factors from the units in the headings, or in a row of `units` unless that is NULL. */
int lyap_column_map_scale(struct lyap_column_map *map, const struct lyap_cells *headings,
                          const struct lyap_cells *units, struct lyap_place place,
                          struct lyap_error *error);

#endif
