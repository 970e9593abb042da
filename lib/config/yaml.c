/* Reading typed values out of the tree. */
#include "config/yaml.h"

#include "base/memory.h"
#include "config/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define EXACT_INTEGERS 0x1p53

int lyap_yaml_fail(const struct lyap_yaml *node, struct lyap_error *error, const char *format, ...)
{
    struct lyap_error cause;
    va_list args;
    va_start(args, format);
    vsnprintf(cause.text, sizeof cause.text, format, args);
    va_end(args);
    return lyap_fail_at(error, node->place, "%.60s%s%s", node->key, *node->key ? ": " : "",
                        cause.text);
}

const struct lyap_yaml *lyap_yaml_get(const struct lyap_yaml *map, const char *key)
{
    for (size_t i = 0; map && map->kind == LYAP_YAML_MAP && i < map->count; i++)
        if (!strcmp(map->child[i].key, key))
            return &map->child[i];
    return NULL;
}

const struct lyap_yaml *lyap_yaml_need(const struct lyap_yaml *map, const char *key,
                                       struct lyap_error *error)
{
    const struct lyap_yaml *node = lyap_yaml_get(map, key);
    if (!node && !lyap_yaml_expect(map, LYAP_YAML_MAP, error))
        lyap_yaml_fail(map, error, "'%s' is missing", key);
    return node;
}

int lyap_yaml_expect(const struct lyap_yaml *node, enum lyap_yaml_kind kind,
                     struct lyap_error *error)
{
    static const char *const name[] = {"nothing", "one value", "a list", "'key: value' pairs"};
    if (!node || node->kind == kind || (node->kind == LYAP_YAML_EMPTY && kind != LYAP_YAML_SCALAR))
        return 0;
    if (node->kind != LYAP_YAML_SCALAR)
        return lyap_yaml_fail(node, error, "expected %s, found %s", name[kind], name[node->kind]);
    return lyap_yaml_fail(node, error, "expected %s, found '%.60s'%s", name[kind], node->text,
                          strchr(node->text, ':') ? "; put a space after each ':'" : "");
}

int lyap_yaml_keys(const struct lyap_yaml *map, const char *keys, struct lyap_error *error)
{
    if (lyap_yaml_expect(map, LYAP_YAML_MAP, error))
        return -1;
    for (size_t i = 0; map && i < map->count; i++)
        if (lyap_text_choice(map->child[i].key, keys, "key", error) < 0)
            return lyap_fail_at(error, map->child[i].key_place, "%s", error->text);
    return 0;
}

int lyap_yaml_text(const struct lyap_yaml *node, const char **value, struct lyap_error *error)
{
    if (lyap_yaml_expect(node, LYAP_YAML_SCALAR, error))
        return -1;
    if (node)
        *value = node->text;
    return 0;
}

int lyap_yaml_number(const struct lyap_yaml *node, const char *allowed, double *value,
                     struct lyap_error *error)
{
    if (lyap_yaml_expect(node, LYAP_YAML_SCALAR, error))
        return -1;
    if (node && lyap_text_number(node->text, allowed, value, error))
        return lyap_yaml_fail(node, error, "%s", error->text);
    return 0;
}

int lyap_yaml_integer(const struct lyap_yaml *node, const char *allowed, long *value,
                      struct lyap_error *error)
{
    double number = 0;
    if (!node)
        return 0;
    if (lyap_yaml_number(node, allowed, &number, error))
        return -1;
    if (number != floor(number))
        return lyap_yaml_fail(node, error, "%.60s is not a whole number", node->text);
    if (fabs(number) > EXACT_INTEGERS)
        return lyap_yaml_fail(node, error, "%.60s is too large", node->text);
    *value = (long)number;
    return 0;
}

/* YAML 1.1's words for false and true, in turn. */
static const char *const truths[] = {"false", "true", "no", "yes", "off", "on"};

int lyap_yaml_truth(const char *text)
{
    for (size_t i = 0; i < LYAP_COUNT(truths); i++)
        if (!strcasecmp(text, truths[i]))
            return (int)(i % 2);
    return -1;
}

/* To other programs `off` and `no` are a boolean, which they write back as `false`. */
static int find_synonym(const char *text, const char *words)
{
    struct lyap_error unused;
    int truth = lyap_yaml_truth(text), index = -1;
    for (int i = truth; truth >= 0 && index < 0 && i < (int)LYAP_COUNT(truths); i += 2)
        index = lyap_text_choice(truths[i], words, "value", &unused);
    return index;
}

int lyap_yaml_choice(const struct lyap_yaml *node, const char *words, int *value,
                     struct lyap_error *error)
{
    if (!node)
        return 0;
    if (lyap_yaml_expect(node, LYAP_YAML_SCALAR, error))
        return -1;
    int index = lyap_text_choice(node->text, words, "value", error);
    if (index < 0 && (index = find_synonym(node->text, words)) < 0)
        return lyap_yaml_fail(node, error, "%s", error->text);
    *value = index;
    return 0;
}

int lyap_yaml_flag(const struct lyap_yaml *node, bool *value, struct lyap_error *error)
{
    int index = -1, status = lyap_yaml_choice(node, "true|false", &index, error);
    if (index >= 0)
        *value = index == 0;
    return status;
}

int lyap_yaml_range(const struct lyap_yaml *node, const char *allowed, double *low, double *high,
                    struct lyap_error *error)
{
    if (!node)
        return 0;
    if (node->kind != LYAP_YAML_LIST || node->count != 2)
        return lyap_yaml_fail(node, error, "expected two numbers, as [low, high]");
    if (lyap_yaml_number(&node->child[0], allowed, low, error) ||
        lyap_yaml_number(&node->child[1], allowed, high, error))
        return -1;
    return *low <= *high ? 0 : lyap_yaml_fail(node, error, "the lower end must come first");
}
