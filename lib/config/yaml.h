/* A strict YAML reader: one document as a tree whose nodes know where they were written. */
#ifndef LYAP_CONFIG_YAML_H
#define LYAP_CONFIG_YAML_H

#include "base/error.h"
#include "base/file.h"

#include <stdbool.h>
#include <stddef.h>

#define LYAP_YAML_MAX_BYTES ((size_t)32 << 20)
#define LYAP_YAML_MAX_NODES 2000000 /* an alias counts as all that it stands for */
#define LYAP_YAML_MAX_DEPTH 16

enum lyap_yaml_kind {
    LYAP_YAML_EMPTY, /* nothing, `~` or `null`: passes for an empty list or mapping */
    LYAP_YAML_SCALAR,
    LYAP_YAML_LIST,
    LYAP_YAML_MAP
};

struct lyap_yaml {
    enum lyap_yaml_kind kind;
    const char *text;        /* a scalar's; else "" */
    struct lyap_place place; /* of the value's first character, past an opening quote */
    const char *key;         /* in a mapping, its key; in a list, the list's; "" for the root */
    struct lyap_place key_place;
    size_t count;
    const struct lyap_yaml *child; /* in the file's order; a mapping's keys are distinct */
};

struct lyap_yaml_file {
    struct lyap_yaml root;
    struct lyap_hash hash;  /* of the bytes */
    struct lyap_pool *pool; /* holds every node, text and place; the owner may add to it */
};

struct lyap_yaml_file *lyap_yaml_load(const char *path, struct lyap_error *error);
/* `path` names the text in messages. */
struct lyap_yaml_file *lyap_yaml_parse(const char *path, const char *text, size_t size,
                                       struct lyap_error *error);
void lyap_yaml_free(struct lyap_yaml_file *file);
/* For the parser: expands `merge`, the `<<` of `map`. Its own entries win, then earlier ones. */
int lyap_yaml_merge(struct lyap_yaml *map, const struct lyap_yaml *merge, struct lyap_pool **pool,
                    struct lyap_error *error);

/* 0 or 1 for a word that YAML 1.1 takes as a boolean; else -1. */
int lyap_yaml_truth(const char *text);

/* NULL if `map` is NULL, is no mapping, or lacks the key. */
const struct lyap_yaml *lyap_yaml_get(const struct lyap_yaml *map, const char *key);
/* The same, but a missing key is an error. */
const struct lyap_yaml *lyap_yaml_need(const struct lyap_yaml *map, const char *key,
                                       struct lyap_error *error);

/*
 * The rest return 0, or -1 with "file:line:column: key: cause". Given a NULL node they succeed and
 * leave the value alone, so lyap_yaml_number(lyap_yaml_get(map, "x"), ...) keeps a default.
 * Words are listed as "a|b|c". `allowed` is an interval as for lyap_text_number(), or NULL.
 */
int lyap_yaml_expect(const struct lyap_yaml *node, enum lyap_yaml_kind kind,
                     struct lyap_error *error);
/* A mapping with no key but these. The error suggests the nearest. */
int lyap_yaml_keys(const struct lyap_yaml *map, const char *keys, struct lyap_error *error);
int lyap_yaml_text(const struct lyap_yaml *node, const char **value, struct lyap_error *error);
int lyap_yaml_number(const struct lyap_yaml *node, const char *allowed, double *value,
                     struct lyap_error *error);
int lyap_yaml_integer(const struct lyap_yaml *node, const char *allowed, long *value,
                      struct lyap_error *error);
int lyap_yaml_flag(const struct lyap_yaml *node, bool *value, struct lyap_error *error);
/* The index of the word. Words for the same boolean stand for each other. */
int lyap_yaml_choice(const struct lyap_yaml *node, const char *words, int *value,
                     struct lyap_error *error);
/* `[low, high]`, with low <= high. */
int lyap_yaml_range(const struct lyap_yaml *node, const char *allowed, double *low, double *high,
                    struct lyap_error *error);
/* Puts the node's place and key before the message. Returns -1. */
int lyap_yaml_fail(const struct lyap_yaml *node, struct lyap_error *error, const char *format, ...)
    LYAP_PRINTF(3, 4);

#endif
