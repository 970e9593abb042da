#include "sim/draw.h"

#include "base/memory.h"
#include "sim/formula.h"

static int read_each(struct lyap_draw *draw, const struct lyap_yaml *items, size_t count,
                     struct lyap_pool **pool, struct lyap_error *error)
{
    double *values = lyap_pool_alloc(pool, count, sizeof *values);
    draw->kind = LYAP_DRAW_EACH;
    draw->cycle = count;
    draw->values = values;
    for (size_t i = 0; i < count; i++)
        if (lyap_yaml_number(&items[i], NULL, &values[i], error))
            return -1;
    return 0;
}

static int read_rule(struct lyap_draw *draw, const struct lyap_yaml *node, struct lyap_pool **pool,
                     struct lyap_error *error)
{
    const struct lyap_yaml *each = lyap_yaml_get(node, "each"),
                           *spread = lyap_yaml_get(node, "spread"),
                           *uniform = lyap_yaml_get(node, "uniform"),
                           *count = lyap_yaml_get(node, "count");
    int sign = LYAP_SIGN_KEEP;
    long cycle = 1;
    if (lyap_yaml_keys(node, "each|spread|uniform|count|sign", error) ||
        lyap_yaml_choice(lyap_yaml_get(node, "sign"), "keep|alternate|random", &sign, error) ||
        lyap_yaml_integer(count, "[1, 1e9]", &cycle, error))
        return -1;
    if (!!each + !!spread + !!uniform != 1)
        return lyap_yaml_fail(node, error, "give one of 'each', 'spread' and 'uniform'");
    if (!spread != !count)
        return lyap_yaml_fail(node, error, "'spread' and 'count' go together");
    draw->sign = sign;
    if (each && (each->kind != LYAP_YAML_LIST || !each->count))
        return lyap_yaml_fail(each, error, "expected a list of numbers");
    if (each)
        return read_each(draw, each->child, each->count, pool, error);
    draw->kind = spread ? LYAP_DRAW_SPREAD : LYAP_DRAW_UNIFORM;
    draw->cycle = (size_t)cycle;
    return lyap_yaml_range(spread ? spread : uniform, NULL, &draw->low, &draw->high, error);
}

int lyap_draw_read(struct lyap_draw *draw, const struct lyap_yaml *node,
                   const struct lyap_plant *plant, struct lyap_pool **pool,
                   struct lyap_error *error)
{
    if (lyap_target_find(plant, LYAP_TARGET_STATE, node->key, node->key_place, &draw->first,
                         &draw->count, error))
        return -1;
    if (node->kind == LYAP_YAML_LIST)
        return lyap_yaml_fail(node, error,
                              "a bare list is ambiguous; write {uniform: [low, high]} for a range, "
                              "or {each: [...]} for one value an episode");
    return node->kind == LYAP_YAML_MAP ? read_rule(draw, node, pool, error)
                                       : read_each(draw, node, 1, pool, error);
}

static double draw_value(const struct lyap_draw *draw, uint64_t episode, struct lyap_random *random)
{
    uint64_t turn = draw->cycle > 1 ? episode % draw->cycle : episode;
    double value;
    if (draw->kind == LYAP_DRAW_EACH)
        value = draw->values[turn % draw->cycle];
    else if (draw->kind == LYAP_DRAW_SPREAD)
        value = draw->low + (draw->high - draw->low) * ((double)(turn % draw->cycle) + 0.5) /
                                (double)draw->cycle;
    else
        value = lyap_random_uniform(random, draw->low, draw->high);
    if (draw->sign == LYAP_SIGN_RANDOM)
        turn = lyap_random_bits(random);
    return draw->sign != LYAP_SIGN_KEEP && turn % 2 ? -value : value;
}

void lyap_draw_apply(const struct lyap_draw *draw, uint64_t episode, struct lyap_random *random,
                     double *point)
{
    for (size_t i = 0; i < draw->count; i++)
        point[draw->first + i] = draw_value(draw, episode, random);
}
