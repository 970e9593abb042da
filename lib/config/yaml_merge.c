/*
 * YAML 1.1's merge key, `<<`.
 *
 * A plant's order of keys is that of its frames, so it must survive a program that expands the
 * merge. This is PyYAML's order: the last mapping first and the map's own entries last, with each
 * key in its first place and at its last value.
 */
#include "config/yaml.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct key_position {
    const char *key;
    size_t at;
};

static int compare_slots(const void *left, const void *right)
{
    const struct key_position *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : (a->at > b->at) - (a->at < b->at);
}

/* Returns how many entries remain. */
static size_t fold_duplicates(struct lyap_yaml *entry, size_t count)
{
    struct key_position *slot = lyap_alloc(count + 1, sizeof *slot);
    for (size_t i = 0; i < count; i++)
        slot[i] = (struct key_position){entry[i].key, i};
    qsort(slot, count, sizeof *slot, compare_slots);
    for (size_t i = count; i-- > 1;) {
        if (strcmp(slot[i - 1].key, slot[i].key) != 0)
            continue;
        entry[slot[i - 1].at] = entry[slot[i].at];
        entry[slot[i].at].key = NULL;
    }
    free(slot);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (entry[i].key)
            entry[kept++] = entry[i];
    return kept;
}

int lyap_yaml_merge(struct lyap_yaml *map, const struct lyap_yaml *merge, struct lyap_pool **pool,
                    struct lyap_error *error)
{
    bool is_list = merge->kind == LYAP_YAML_LIST;
    const struct lyap_yaml *source = is_list ? merge->child : merge;
    size_t sources = is_list ? merge->count : 1, room = map->count, count = 0;
    for (size_t s = 0; s < sources; s++) {
        if (source[s].kind != LYAP_YAML_MAP)
            return lyap_fail_at(error, merge->key_place,
                                "'<<' takes a mapping, or a list of them, as in '<<: *name'");
        room += source[s].count;
    }
    struct lyap_yaml *entry = lyap_pool_alloc(pool, room, sizeof *entry);
    for (size_t s = sources; s--;)
        for (size_t i = 0; i < source[s].count; i++)
            entry[count++] = source[s].child[i];
    for (size_t i = 0; i < map->count; i++)
        if (&map->child[i] != merge)
            entry[count++] = map->child[i];
    map->child = entry;
    map->count = fold_duplicates(entry, count);
    return 0;
}
