#include "sim/event.h"

#include "base/memory.h"

static const struct {
    const char *key;
    enum lyap_target target;
} effects[] = {
    {"gain", LYAP_TARGET_INPUT},        {"load", LYAP_TARGET_INPUT},
    {"disturbance", LYAP_TARGET_STATE}, {"pace", LYAP_TARGET_CONTEXT},
    {"kick", LYAP_TARGET_STATE},        {"bias", LYAP_TARGET_OUTPUT},
    {"setpoint", LYAP_TARGET_SETPOINT},
};

/* One name, or a list of them. */
static int read_outputs(const struct lyap_yaml *node, const struct lyap_plant *plant,
                        struct lyap_pool **pool, const bool **result, struct lyap_error *error)
{
    if (!node)
        return 0;
    bool *chosen = lyap_pool_alloc(pool, plant->outputs, sizeof *chosen);
    bool listed = node->kind == LYAP_YAML_LIST;
    *result = chosen;
    for (size_t i = 0; i < (listed ? node->count : 1); i++) {
        const struct lyap_yaml *name = listed ? &node->child[i] : node;
        size_t first, count;
        if (lyap_yaml_expect(name, LYAP_YAML_SCALAR, error) ||
            lyap_target_find(plant, LYAP_TARGET_OUTPUT, name->text, name->place, &first, &count,
                             error))
            return -1;
        while (count--)
            chosen[first + count] = true;
    }
    return 0;
}

static int read_proposal(struct lyap_event *event, const struct lyap_yaml *map,
                         const struct lyap_plant *plant, struct lyap_error *error)
{
    const struct lyap_yaml *node = lyap_yaml_get(map, "proposal"),
                           *integrals = lyap_yaml_get(map, "integrals");
    if (node && node->kind == LYAP_YAML_MAP) {
        event->source = LYAP_SOURCE_LAW;
        return lyap_formula_law(plant, node, integrals, &event->effect[LYAP_EFFECT_PROPOSAL],
                                &event->effect[LYAP_EFFECT_INTEGRANDS], error);
    }
    if (integrals)
        return lyap_yaml_fail(integrals, error, "needs a law as the 'proposal' beside it");
    int word = -1;
    int status =
        lyap_yaml_choice(node, "silent|min|max|random|flip|reversed|worst|nan|model", &word, error);
    event->source = LYAP_SOURCE_SILENT + word;
    return status;
}

int lyap_event_read(struct lyap_event *event, const struct lyap_yaml *map,
                    const struct lyap_plant *plant, struct lyap_pool **pool,
                    struct lyap_error *error)
{
    for (size_t i = 0; i < LYAP_COUNT(effects); i++) {
        const struct lyap_yaml *node = lyap_yaml_get(map, effects[i].key);
        if (!node)
            continue;
        event->effect[i] = lyap_formula_new(plant, node, effects[i].target, NULL, error);
        if (!event->effect[i])
            return -1;
    }
    return -(read_outputs(lyap_yaml_get(map, "stuck"), plant, pool, &event->stuck, error) ||
             read_outputs(lyap_yaml_get(map, "dead"), plant, pool, &event->dead, error) ||
             lyap_yaml_flag(lyap_yaml_get(map, "gap"), &event->gap, error) ||
             lyap_yaml_flag(lyap_yaml_get(map, "drive_off"), &event->drive_off, error) ||
             read_proposal(event, map, plant, error));
}

void lyap_event_clear(struct lyap_event *event)
{
    for (size_t i = 0; i < LYAP_EFFECTS; i++)
        lyap_formula_free(event->effect[i]);
    lyap_plant_free(event->truth);
}

size_t lyap_event_work_size(const struct lyap_event *event)
{
    size_t size = event->truth ? lyap_plant_work_size(event->truth) : 0;
    for (size_t i = 0; i < LYAP_EFFECTS; i++)
        if (lyap_formula_work_size(event->effect[i]) > size)
            size = lyap_formula_work_size(event->effect[i]);
    return size;
}
