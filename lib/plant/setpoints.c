#include "plant/setpoints.h"

#include <math.h>
#include <stdlib.h>

static const char *pooled(char *text, struct lyap_pool **pool)
{
    const char *kept = lyap_pool_text(pool, text);
    free(text);
    return kept;
}

const char *lyap_suffixed_name(const struct lyap_variable *variable, const char *suffix,
                               struct lyap_pool **pool)
{
    return pooled(variable->size == 1
                      ? lyap_format("%s_%s", variable->group, suffix)
                      : lyap_format("%s%zu_%s", variable->group, variable->index, suffix),
                  pool);
}

/* Whether the setpoints from `first` on are all the elements of a sized state. */
static bool begins_whole_group(const struct lyap_plant *plant, size_t first)
{
    const struct lyap_variable *state = &plant->variable[plant->setpoint_state[first]];
    size_t last = first + state->size - 1;
    return state->size > 1 && !state->index && last < plant->setpoints &&
           plant->setpoint_state[last] == plant->setpoint_state[first] + state->size - 1;
}

size_t lyap_setpoints_bind(const struct lyap_plant *plant, struct lyap_graph *graph,
                           const lyap_node *rows, struct lyap_pool **pool,
                           struct lyap_binding *names)
{
    static const char *const suffix[] = {"setpoint", "setpoint_rate", "setpoint_acceleration"};
    size_t count = 0;
    for (size_t k = 0; k < LYAP_SETPOINT_ORDERS; k++) {
        for (size_t s = 0; s < plant->setpoints; s++) {
            const struct lyap_variable *state = &plant->variable[plant->setpoint_state[s]];
            names[count++] = (struct lyap_binding){lyap_suffixed_name(state, suffix[k], pool),
                                                   lyap_graph_columns(graph, rows[k], s, 1)};
            if (begins_whole_group(plant, s))
                names[count++] = (struct lyap_binding){
                    pooled(lyap_format("%s_%s", state->group, suffix[k]), pool),
                    lyap_graph_columns(graph, rows[k], s, state->size)};
        }
    }
    return count;
}

double lyap_short_way(const struct lyap_plant *plant, size_t state, double difference)
{
    for (size_t o = 0; o < plant->outputs; o++)
        if (plant->output[o].variable == (long)state && plant->output[o].wrap > 0)
            return remainder(difference, plant->output[o].wrap);
    return difference;
}
