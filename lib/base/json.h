/* Numbers in jansson's trees, where null stands for one that is not finite. */
#ifndef LYAP_BASE_JSON_H
#define LYAP_BASE_JSON_H

#include <jansson.h>
#include <math.h>

static inline double lyap_real_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

#endif
