/* Expressions from other files, such as scenarios, over a plant's names. */
#include "expr/expand.h"
#include "plant/curves.h"
#include "plant/dynamics.h"

#include <stdlib.h>
#include <string.h>

static lyap_node expand_to_graph(struct lyap_expander *expander,
                                 const struct lyap_syntax_tree *formula, struct lyap_graph *graph,
                                 lyap_node point)
{
    const struct lyap_form **row =
        (const struct lyap_form **)lyap_alloc(LYAP_MAX_OUTPUTS, sizeof(void *));
    struct lyap_element element = {0};
    struct lyap_value value;
    while (element.index < LYAP_MAX_OUTPUTS &&
           !lyap_expand_across(expander, formula, &element, &value)) {
        row[element.index++] = lyap_value_keep(&expander->algebra, value);
        if (element.index >= element.size)
            break;
    }
    if (element.size > LYAP_MAX_OUTPUTS)
        lyap_fail_at(expander->error, formula->source.place, "more than %d values",
                     LYAP_MAX_OUTPUTS);
    lyap_node result = LYAP_NO_NODE;
    if (element.index && element.index >= element.size) {
        struct lyap_map map;
        size_t work_size = 0;
        if (lyap_map_build(&map, &expander->algebra, element.index, row, &work_size,
                           expander->error))
            lyap_fail_at(expander->error, formula->source.place, "%s", expander->error->text);
        else
            result = lyap_map_graph(&map, graph, point);
        lyap_map_clear(&map);
    }
    free((void *)row);
    return result;
}

/* Each extra name that the formula uses adds its columns to the point. */
static lyap_node widen_point(const struct lyap_syntax_tree *formula,
                             const struct lyap_binding *names, struct lyap_symbol *extra,
                             size_t count, struct lyap_graph *graph, lyap_node point)
{
    for (size_t k = 0; k < count; k++) {
        bool used = false;
        for (int at = 0; at < formula->count; at++)
            used |= formula->node[at].symbol == &extra[k];
        extra[k].extent[0] = lyap_graph_width(graph, names[k].node);
        extra[k].extent[1] = 1;
        extra[k].rank = extra[k].extent[0] > 1;
        extra[k].first = lyap_graph_width(graph, point);
        if (used)
            point = lyap_graph_concat(graph, point, names[k].node);
    }
    return point;
}

/* The point in the variables that the file declares, with commands for drives. */
static lyap_node as_written(const struct lyap_plant *plant, struct lyap_graph *graph,
                            lyap_node point)
{
    const struct lyap_map *written = &plant->dynamics->written;
    size_t order = lyap_plant_order(plant);
    if (!written->rows && !plant->has_curves)
        return point;
    lyap_node states = written->rows ? lyap_map_graph(written, graph, point)
                                     : lyap_graph_columns(graph, point, 0, order);
    return lyap_graph_concat(
        graph, states,
        lyap_graph_commands_of(plant, graph,
                               lyap_graph_columns(graph, point, order, plant->inputs)));
}

/* The caller's names, and then those of the outputs that stand in for states. To free(). */
static struct lyap_binding *add_stand_ins(const struct lyap_plant *plant, struct lyap_graph *graph,
                                          lyap_node point, const struct lyap_binding *names,
                                          size_t *count)
{
    struct lyap_binding *all = lyap_alloc(*count + plant->setpoints, sizeof *all);
    for (size_t k = 0; k < *count; k++)
        all[k] = names[k];
    for (size_t i = 0; i < plant->states; i++)
        if (plant->variable[i].replaces)
            all[(*count)++] = (struct lyap_binding){plant->variable[i].group,
                                                    lyap_graph_columns(graph, point, i, 1)};
    return all;
}

lyap_node lyap_plant_graph_formula(const struct lyap_plant *plant, struct lyap_graph *graph,
                                   lyap_node point, const struct lyap_binding *names, size_t count,
                                   const char *text, struct lyap_place place,
                                   struct lyap_error *error)
{
    struct lyap_binding *all = add_stand_ins(plant, graph, point, names, &count);
    struct lyap_symbol *extra = lyap_alloc(count, sizeof *extra);
    for (size_t k = 0; k < count; k++)
        extra[k] = (struct lyap_symbol){.name = all[k].name,
                                        .kind = LYAP_SYMBOL_VARIABLE,
                                        .next = k + 1 < count ? &extra[k + 1] : NULL};
    struct lyap_scope scope = plant->dynamics->scope;
    scope.extra = count ? extra : NULL;
    struct lyap_syntax_tree formula;
    lyap_node result = LYAP_NO_NODE;
    if (!lyap_formula_parse(&formula, (struct lyap_text_span){.text = text, .place = place},
                            error) &&
        !lyap_scope_bind(&scope, &formula, false, error)) {
        point = widen_point(&formula, all, extra, count, graph, as_written(plant, graph, point));
        struct lyap_expander expander = {.scope = &scope,
                                         .error = error,
                                         .algebra = {.states = plant->states,
                                                     .first_input = lyap_plant_order(plant),
                                                     .variables = lyap_graph_width(graph, point)}};
        result = expand_to_graph(&expander, &formula, graph, point);
        lyap_expander_clear(&expander);
    }
    lyap_formula_clear(&formula);
    free(extra), free(all);
    return result;
}

bool lyap_plant_has_name(const struct lyap_plant *plant, const char *name)
{
    const struct lyap_symbol *symbol = plant->dynamics->scope.symbols;
    while (symbol && strcmp(symbol->name, name) != 0)
        symbol = symbol->next;
    return symbol;
}
