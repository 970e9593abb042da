/* The controller file: one table of options, which parsing, --set and printing share. */
#ifndef LYAP_CONFIG_CONFIG_H
#define LYAP_CONFIG_CONFIG_H

#include "base/error.h"
#include "base/file.h"
#include "config/yaml.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum lyap_clock_mode {
    LYAP_CLOCK_TIMER,
    LYAP_CLOCK_FRAME,
    LYAP_CLOCK_LOCKSTEP
};

enum lyap_policy_kind {
    LYAP_POLICY_MODEL,
    LYAP_POLICY_LQR,
    LYAP_POLICY_EXTERNAL
};

enum lyap_decay_mode {
    LYAP_DECAY_ALWAYS,
    LYAP_DECAY_CAPTURED,
    LYAP_DECAY_NEVER
};

/* One entry of a mapping whose keys are the user's, such as `weights: {theta: 860}`. */
struct lyap_named {
    const char *name;
    const char *text; /* the value as typed, for options that take words or expressions */
    double value;     /* NaN unless the text is a number */
    struct lyap_place place;
};

struct lyap_named_list {
    size_t count;
    struct lyap_named *entry;
};

/* Each value must be a number within `allowed`, unless that is NULL. A NULL map changes nothing. */
int lyap_named_read(const struct lyap_yaml *map, const char *allowed, struct lyap_pool **pool,
                    struct lyap_named_list *list, struct lyap_error *error);

#define LYAP_FIELD_REAL double
#define LYAP_FIELD_INTEGER long
#define LYAP_FIELD_FLAG bool
#define LYAP_FIELD_CHOICE int
#define LYAP_FIELD_TEXT const char *
#define LYAP_FIELD_PATH const char *
#define LYAP_FIELD_NUMBERS struct lyap_named_list
#define LYAP_FIELD_TEXTS struct lyap_named_list

struct lyap_config {
#define LYAP_OPTION(type, field, key, fallback, allowed) LYAP_FIELD_##type field;
#include "config/options/all.def"
#undef LYAP_OPTION
    const char *path;
    struct lyap_hash hash; /* of the file's bytes */
    struct lyap_config_source *source;
};

/* `overrides` are "key=value", as given to --set; their paths are relative to the caller. */
struct lyap_config *lyap_config_load(const char *path, const char *const *overrides, size_t count,
                                     struct lyap_error *error);
/* `path` names the text in messages, and anchors the paths in it. */
struct lyap_config *lyap_config_parse(const char *path, const char *text, size_t size,
                                      const char *const *overrides, size_t count,
                                      struct lyap_error *error);
void lyap_config_free(struct lyap_config *config);

/* Whether the user set a key, and where; the place of an unset key is the file alone. */
bool lyap_config_given(const struct lyap_config *config, const char *key);
struct lyap_place lyap_config_place(const struct lyap_config *config, const char *key);

/* Every option's effective value, as YAML that loads again. */
void lyap_config_print(const struct lyap_config *config, FILE *out);

#endif
