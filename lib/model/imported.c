#include "model/imported.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "graph/program.h"
#include "model/model.h"
#include "model/stored_graph.h"
#include "plant/curves.h"
#include "plant/setpoints.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "imported."
#define LONGEST_PERIOD 3600

/*
 * The memory holds the count of steps, the last action, and what the network keeps for itself. It
 * is all zeros at a start.
 */
enum {
    STEPS,
    LAST_ACTION
};

struct lyap_imported {
    const struct lyap_plant *plant;
    struct lyap_program *program;
    size_t memory_size; /* 0 where no command depends on it */
    uint64_t identity;
    double idle[LYAP_MAX_INPUTS]; /* the drives for an action of 0 */
    double blank[];               /* the memory at a start */
};

bool lyap_imported_is_present(const struct lyap_weights *weights)
{
    return lyap_stored_graph_is_present(weights);
}

double lyap_imported_period(const struct lyap_weights *weights)
{
    const struct lyap_tensor *period = lyap_weights_find(weights, "imported.fixed.period");
    return period && period->rows * period->columns == 1
               ? lyap_clamp(period->values[0], 0, LONGEST_PERIOD)
               : 0;
}

const double *lyap_imported_origin(const struct lyap_weights *weights)
{
    const struct lyap_tensor *scaling = lyap_weights_find(weights, "imported.fixed.scaling");
    return scaling ? scaling->values : NULL;
}

static size_t bind_setpoints(struct lyap_graph *graph, const struct lyap_plant *plant,
                             const struct lyap_policy_nodes *query, struct lyap_pool **pool,
                             struct lyap_binding *names)
{
    static const double zeros[LYAP_MAX_INPUTS];
    lyap_node still = lyap_graph_constant(graph, 1, plant->setpoints, zeros);
    const lyap_node at_rest[] = {
        lyap_graph_gather(graph, query->equilibrium, plant->setpoints, plant->setpoint_state),
        still, still};
    return lyap_setpoints_bind(plant, graph, query->setpoint ? query->setpoint : at_rest, pool,
                               names);
}

/* INPUT_previous, for each element and for each sized input as a whole. */
static size_t bind_previous(struct lyap_graph *graph, const struct lyap_plant *plant,
                            lyap_node previous, const double *scaling, struct lyap_pool **pool,
                            struct lyap_binding *names)
{
    size_t m = plant->inputs, count = 0;
    lyap_node offset = lyap_graph_constant(graph, 1, m, scaling);
    lyap_node action =
        previous != LYAP_NO_NODE ? lyap_graph_commands_of(plant, graph, previous) : offset;
    action = lyap_graph_sub(graph, action, offset);
    action = lyap_graph_div(graph, action, lyap_graph_constant(graph, 1, m, scaling + m));
    for (size_t j = 0; j < m; j++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + j;
        names[count++] = (struct lyap_binding){lyap_suffixed_name(input, "previous", pool),
                                               lyap_graph_columns(graph, action, j, 1)};
        if (input->size > 1 && !input->index)
            names[count++] = (struct lyap_binding){
                lyap_pool_adopt(pool, lyap_format("%s_previous", input->group)),
                lyap_graph_columns(graph, action, j, input->size)};
    }
    return count;
}

static lyap_node observe(struct lyap_graph *graph, const struct lyap_plant *plant,
                         const struct lyap_policy_nodes *query, lyap_node memory,
                         const double *scaling, const char *text, struct lyap_place place,
                         struct lyap_error *error)
{
    struct lyap_binding names[2 + 2 * LYAP_MAX_INPUTS + LYAP_MAX_SETPOINT_NAMES] = {
        {"policy_steps", lyap_graph_columns(graph, memory, STEPS, 1)},
        {"last_action", lyap_graph_columns(graph, memory, LAST_ACTION, plant->inputs)}};
    struct lyap_pool *pool = NULL;
    size_t count = 2;
    count += bind_previous(graph, plant, query->previous, scaling, &pool, names + count);
    count += bind_setpoints(graph, plant, query, &pool, names + count);
    lyap_node point = lyap_plant_graph_nominal_parameters(plant, graph, query->point);
    lyap_node value =
        lyap_plant_graph_formula(plant, graph, point, names, count, text, place, error);
    lyap_pool_free(pool);
    return value;
}

static lyap_node blank_memory(struct lyap_graph *graph, const struct lyap_plant *plant, size_t kept)
{
    return lyap_graph_broadcast(graph, lyap_graph_scalar(graph, 0), 1,
                                LAST_ACTION + plant->inputs + kept);
}

lyap_node lyap_imported_observe(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_policy_nodes *query, const double *scaling,
                                const char *text, struct lyap_place place, struct lyap_error *error)
{
    return observe(graph, plant, query, blank_memory(graph, plant, 0), scaling, text, place, error);
}

static lyap_node read_observations(struct lyap_graph *graph, const struct lyap_plant *plant,
                                   const struct lyap_weights *weights,
                                   const struct lyap_policy_nodes *query, lyap_node memory,
                                   const double *scaling, struct lyap_error *error)
{
    lyap_node row = LYAP_NO_NODE;
    lyap_fail(error, "the imported policy has no observation, or more than %d",
              LYAP_MAX_OBSERVATIONS);
    for (size_t k = 0; !k || lyap_graph_width(graph, row) <= LYAP_MAX_OBSERVATIONS; k++) {
        char key[64];
        snprintf(key, sizeof key, "imported.observation.%zu", k);
        const char *text = lyap_weights_note(weights, key);
        if (!text)
            return row;
        lyap_node part = observe(graph, plant, query, memory, scaling, text,
                                 (struct lyap_place){key, 0, 0}, error);
        if (part == LYAP_NO_NODE)
            break;
        row = k ? lyap_graph_concat(graph, row, part) : part;
    }
    return LYAP_NO_NODE;
}

/* How many numbers the network keeps. A damaged count reads as 0, which its program will not fit.
 */
static size_t kept_size(const struct lyap_weights *weights)
{
    const struct lyap_tensor *size = lyap_weights_find(weights, "imported.fixed.kept");
    bool sound = size && size->rows * size->columns == 1 &&
                 lyap_is_index(size->values[0], LYAP_MAX_KEPT + 1);
    return sound ? (size_t)size->values[0] : 0;
}

/* One step of the policy: returns its command, and moves `memory` on. */
static lyap_node advance(struct lyap_graph *graph, const struct lyap_plant *plant,
                         const struct lyap_weights *weights, const struct lyap_policy_nodes *query,
                         lyap_node *memory, struct lyap_error *error)
{
    size_t m = plant->inputs, kept = kept_size(weights);
    const struct lyap_tensor *scaling =
        lyap_weights_need(weights, error, 2, m, "imported.fixed.scaling");
    if (!scaling)
        return LYAP_NO_NODE;
    lyap_node steps = lyap_graph_columns(graph, *memory, STEPS, 1);
    lyap_node node =
        read_observations(graph, plant, weights, query, *memory, scaling->values, error);
    if (node != LYAP_NO_NODE && kept)
        node = lyap_graph_concat(graph, lyap_graph_concat(graph, node, steps),
                                 lyap_graph_columns(graph, *memory, LAST_ACTION + m, kept));
    if (node != LYAP_NO_NODE)
        node = lyap_stored_graph_read(graph, weights, node, m + kept, error);
    if (node == LYAP_NO_NODE)
        return node;
    *memory = lyap_graph_concat(graph, lyap_graph_shift(graph, steps, 1), node);
    node = lyap_graph_columns(graph, node, 0, m);
    node = lyap_graph_mul(graph, node, lyap_graph_constant(graph, 1, m, scaling->values + m));
    node = lyap_graph_add(graph, node, lyap_graph_constant(graph, 1, m, scaling->values));
    node = lyap_graph_drives_of(plant, graph, node);
    return lyap_graph_broadcast(graph, node, lyap_graph_rows(graph, query->point), m);
}

lyap_node lyap_imported_command(struct lyap_graph *graph, const struct lyap_plant *plant,
                                const struct lyap_weights *weights,
                                const struct lyap_policy_nodes *query, struct lyap_error *error)
{
    lyap_node memory = blank_memory(graph, plant, kept_size(weights));
    return advance(graph, plant, weights, query, &memory, error);
}

static uint64_t short_hash(const void *bytes, size_t size)
{
    struct lyap_hash hash = lyap_hash_bytes(bytes, size);
    hash.hex[2 * sizeof(uint64_t)] = '\0';
    return strtoull(hash.hex, NULL, 16);
}

/* Of the policy alone, since a model with another certificate can carry on from its memory. */
static uint64_t identity_of(const struct lyap_weights *weights)
{
    uint64_t sum = 0;
    for (const struct lyap_tensor *t = weights->tensor; t < weights->tensor + weights->tensors; t++)
        if (!strncmp(t->name, PREFIX, strlen(PREFIX)))
            sum += short_hash(t->name, strlen(t->name)) ^
                   short_hash(t->values, t->rows * t->columns * sizeof *t->values);
    for (const struct lyap_note *note = weights->note; note < weights->note + weights->notes;
         note++)
        if (!strncmp(note->key, PREFIX, strlen(PREFIX)) &&
            strcmp(note->key, "imported.file") != 0 && strcmp(note->key, "imported.sha256") != 0)
            sum += short_hash(note->key, strlen(note->key)) ^
                   short_hash(note->text, strlen(note->text));
    return sum | 1;
}

struct lyap_imported *lyap_imported_new(const struct lyap_plant *plant,
                                        const struct lyap_weights *weights,
                                        struct lyap_error *error)
{
    struct lyap_graph *graph = lyap_graph_new();
    size_t point = lyap_plant_point_size(plant), s = plant->setpoints;
    size_t size = LAST_ACTION + plant->inputs + kept_size(weights);
    const size_t width[] = {size, point, point, plant->inputs, s, s, s};
    lyap_node input[LYAP_COUNT(width)];
    for (size_t k = 0; k < LYAP_COUNT(input); k++)
        input[k] = lyap_graph_input(graph, 1, width[k]);
    const struct lyap_policy_nodes query = {LYAP_NO_NODE, input[1], input[2], input[3], input + 4};
    lyap_node output[] = {LYAP_NO_NODE, input[0]};
    output[0] = advance(graph, plant, weights, &query, &output[1], error);
    struct lyap_imported *policy = NULL;
    if (output[0] != LYAP_NO_NODE) {
        bool *needed = lyap_graph_needed(graph, 1, output), remembers = needed[input[0]];
        policy = lyap_alloc(1, sizeof *policy + size * sizeof *policy->blank);
        policy->plant = plant;
        policy->program = lyap_program_new(graph, LYAP_COUNT(input), input, 1 + remembers, output);
        policy->memory_size = remembers ? size : 0;
        policy->identity = identity_of(weights);
        lyap_drives_of(plant, lyap_imported_origin(weights), policy->idle);
        free(needed);
    }
    lyap_graph_free(graph);
    return policy;
}

void lyap_imported_free(struct lyap_imported *policy)
{
    if (policy)
        lyap_program_free(policy->program);
    free(policy);
}

size_t lyap_imported_work_size(const struct lyap_imported *policy)
{
    return lyap_program_work_size(policy->program);
}

size_t lyap_imported_memory_size(const struct lyap_imported *policy)
{
    return policy->memory_size;
}

uint64_t lyap_imported_identity(const struct lyap_imported *policy)
{
    return policy->identity;
}

void lyap_imported_run(const struct lyap_imported *policy, double *work,
                       const struct lyap_policy_query *query, double *command)
{
    static const double still[LYAP_MAX_INPUTS];
    const struct lyap_plant *plant = policy->plant;
    double at_rest[LYAP_MAX_INPUTS];
    for (size_t s = 0; s < plant->setpoints; s++)
        at_rest[s] = query->equilibrium[plant->setpoint_state[s]];
    const double *input[] = {query->memory ? query->memory : policy->blank,
                             query->point,
                             query->equilibrium,
                             query->previous ? query->previous : policy->idle,
                             query->setpoint ? query->setpoint : at_rest,
                             query->setpoint_rate ? query->setpoint_rate : still,
                             query->setpoint_acceleration ? query->setpoint_acceleration : still};
    lyap_program_run(policy->program, work, input, (double *[]){command, query->memory});
}
