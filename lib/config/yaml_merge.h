/* YAML 1.1's merge key, `<<`. */
#ifndef LYAP_CONFIG_YAML_MERGE_H
#define LYAP_CONFIG_YAML_MERGE_H

#include "config/yaml.h"

/*
 * Replaces `merge`, an entry of `map`, by the entries of the mapping or mappings that it holds.
 * The map's own entries win, then those of earlier mappings.
 */
int lyap_yaml_merge(struct lyap_yaml *map, const struct lyap_yaml *merge, struct lyap_pool **pool,
                    struct lyap_error *error);

#endif
