/* Expressions from other files, such as scenarios, over a plant's names. */
#include "expr/expand.h"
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

lyap_node lyap_plant_graph_formula(const struct lyap_plant *plant, struct lyap_graph *graph,
                                   lyap_node point, const struct lyap_binding *names, size_t count,
                                   const char *text, struct lyap_place place,
                                   struct lyap_error *error)
{
    struct lyap_symbol *extra = lyap_alloc(count, sizeof *extra);
    for (size_t k = 0; k < count; k++)
        extra[k] = (struct lyap_symbol){.name = names[k].name,
                                        .kind = LYAP_SYMBOL_VARIABLE,
                                        .next = k + 1 < count ? &extra[k + 1] : NULL};
    struct lyap_scope scope = plant->dynamics->scope;
    scope.extra = count ? extra : NULL;
    struct lyap_syntax_tree formula;
    lyap_node result = LYAP_NO_NODE;
    if (!lyap_formula_parse(&formula, (struct lyap_text_span){.text = text, .place = place},
                            error) &&
        !lyap_scope_bind(&scope, &formula, false, error)) {
        point = widen_point(&formula, names, extra, count, graph, point);
        struct lyap_expander expander = {.scope = &scope,
                                         .error = error,
                                         .algebra = {.states = plant->states,
                                                     .first_input = lyap_plant_order(plant),
                                                     .variables = lyap_graph_width(graph, point)}};
        result = expand_to_graph(&expander, &formula, graph, point);
        lyap_expander_clear(&expander);
    }
    lyap_formula_clear(&formula);
    free(extra);
    return result;
}

bool lyap_plant_has_name(const struct lyap_plant *plant, const char *name)
{
    const struct lyap_symbol *symbol = plant->dynamics->scope.symbols;
    while (symbol && strcmp(symbol->name, name) != 0)
        symbol = symbol->next;
    return symbol;
}
