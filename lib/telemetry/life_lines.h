/* Remaining life as JSON and as text. See lyap-life(7). */
#ifndef LYAP_TELEMETRY_LIFE_LINES_H
#define LYAP_TELEMETRY_LIFE_LINES_H

#include "base/json_writer.h"
#include "life/life.h"

/* The field `life`. A NULL life is that of a plant that does not age. */
void lyap_write_life(struct lyap_writer *writer, const struct lyap_plant *plant,
                     const struct lyap_life *life);
/* The same with `expected` and `least` alone, or nothing for a NULL life. */
void lyap_write_life_briefly(struct lyap_writer *writer, const struct lyap_life *life);

struct lyap_life_text {
    char text[256];
};

/* "40 s", "3.5 h", "120 days": in the unit that a person would choose. */
struct lyap_life_text lyap_duration_text(double seconds);
/* What is left and why, from the fields of `life`. Times that are not finite are out of sight. */
struct lyap_life_text lyap_life_text(double expected, double least, const char *end,
                                     const char *variable);
/* The name of the context that will leave its range, or NULL. */
const char *lyap_life_variable(const struct lyap_plant *plant,
                               const struct lyap_life_forecast *forecast);

#endif
