/* The table of options as data, for the files of this folder. */
#ifndef LYAP_CONFIG_OPTION_H
#define LYAP_CONFIG_OPTION_H

#include <stddef.h>

enum lyap_option_type {
    LYAP_TYPE_REAL,
    LYAP_TYPE_INTEGER,
    LYAP_TYPE_FLAG,
    LYAP_TYPE_CHOICE,
    LYAP_TYPE_TEXT,
    LYAP_TYPE_PATH,
    LYAP_TYPE_NUMBERS,
    LYAP_TYPE_TEXTS
};

struct lyap_option {
    enum lyap_option_type type;
    size_t offset; /* in struct lyap_config */
    const char *key, *fallback, *allowed;
};

enum {
#define LYAP_OPTION(type, field, key, fallback, allowed) LYAP_OPTION_AT_##field,
#include "config/options/all.def"
#undef LYAP_OPTION
    LYAP_OPTION_COUNT
};

extern const struct lyap_option lyap_options[LYAP_OPTION_COUNT];

#endif
