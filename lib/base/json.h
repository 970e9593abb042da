/* Text and numbers in jansson's trees, where null stands for one that is not finite. */
#ifndef LYAP_BASE_JSON_H
#define LYAP_BASE_JSON_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* NULL unless the member is a string. */
static inline const char *lyap_json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline bool lyap_json_says(const json_t *object, const char *key, const char *text)
{
    const char *value = lyap_json_text(object, key);
    return value && !strcmp(value, text);
}

static inline double lyap_real_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

#endif
