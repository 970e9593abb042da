#include "record/checkpoint.h"

#include "guard/guard.h"

#include <string.h>

#define PARTS 8

struct parts {
    struct {
        void *at;
        size_t size;
    } part[PARTS];
    size_t total;
    struct lyap_snapshot *snapshot;
};

static struct parts parts_of(const struct lyap_controller *controller, struct lyap_state *state)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_snapshot_layout *at = &controller->guard->snapshot;
    size_t core = controller->guard->filter.core_states;
    struct lyap_tick_work tick;
    lyap_tick_bind(&tick, controller, state);
    struct lyap_snapshot *own = tick.own_snapshot;
    struct parts parts = {
        .part = {{state, sizeof *state},
                 {state->memory,
                  (size_t)(tick.estimator.plant_work - state->memory) * sizeof(double)},
                 {tick.next, plant->states * sizeof(double)},
                 {tick.own_goal, lyap_goal_size(plant)},
                 {own, sizeof *own},
                 {own->memory + at->goal, lyap_goal_size(plant)},
                 {own->memory + at->energy, core * core * sizeof(double)},
                 {own->memory + at->bend, core * core * sizeof(double)}},
        .snapshot = own};
    for (size_t k = 0; k < PARTS; k++)
        parts.total += parts.part[k].size;
    return parts;
}

void *lyap_checkpoint_pack(const struct lyap_controller *controller, const struct lyap_state *state,
                           size_t *size)
{
    struct parts parts = parts_of(controller, (struct lyap_state *)state);
    char *bytes = lyap_alloc(1, parts.total), *to = bytes;
    for (size_t k = 0; k < PARTS; k++)
        to = mempcpy(to, parts.part[k].at, parts.part[k].size);
    *size = parts.total;
    return bytes;
}

bool lyap_checkpoint_unpack(const struct lyap_controller *controller, const void *bytes,
                            size_t size, struct lyap_state *state)
{
    const struct lyap_plant *plant = controller->plant;
    struct parts parts = parts_of(controller, state);
    if (size != parts.total)
        return false;
    const char *from = bytes;
    for (size_t k = 0; k < PARTS; from += parts.part[k++].size)
        memcpy(parts.part[k].at, from, parts.part[k].size);
    /* The model's view is a function of the context alone. */
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < plant->contexts; j++)
        context[j] =
            lyap_variable_clamp(&plant->variable[plant->states + j], parts.snapshot->context[j]);
    lyap_model_view(controller->model, context,
                    parts.snapshot->memory + controller->guard->snapshot.view);
    return true;
}
