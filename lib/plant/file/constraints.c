/* The `constraints` of a plant file, with its states' limits and ranges as more of them. */
#include "plant/file/reader.h"

#include <math.h>

struct constraint_list {
    struct lyap_plant_reader *reader;
    struct lyap_constraint *constraint;
    const struct lyap_form **form;
    size_t count;
};

static int add_expression(struct constraint_list *list, const struct lyap_yaml *entry,
                          struct lyap_element element, struct lyap_value margin)
{
    struct lyap_plant_reader *reader = list->reader;
    const struct lyap_form *form = lyap_value_keep(&reader->equations.algebra, margin);
    if (list->count == LYAP_MAX_CONSTRAINTS)
        return lyap_yaml_fail(entry, reader->error, "more than %d constraints",
                              LYAP_MAX_CONSTRAINTS);
    if (form->traits.input_degree)
        return lyap_yaml_fail(entry, reader->error,
                              "a constraint cannot hold an input: use its min and max, or pass it "
                              "through a fast state");
    if (!form->traits.has_state)
        return lyap_yaml_fail(entry, reader->error,
                              "no state is in this constraint, so no command could keep it; "
                              "context that must be held back has to be a state");
    list->form[list->count] = form;
    list->constraint[list->count++] = (struct lyap_constraint){
        .name = lyap_element_name(reader, entry->key, element), .state = -1, .place = entry->place};
    return 0;
}

/* With no `size`, it has one element for each of those of the sized names in it. */
static int expand_elements(struct constraint_list *list, const struct lyap_yaml *entry,
                           const struct lyap_syntax_tree *formula, size_t size)
{
    struct lyap_expander *expander = &list->reader->equations;
    struct lyap_element element = {0, size};
    do {
        struct lyap_value margin;
        if ((size ? lyap_expand(expander, formula, element, &margin)
                  : lyap_expand_across(expander, formula, &element, &margin)) ||
            add_expression(list, entry, element, margin))
            return -1;
    } while (++element.index < element.size);
    return 0;
}

static int read_entry(struct constraint_list *list, const struct lyap_yaml *entry)
{
    struct lyap_plant_reader *reader = list->reader;
    const struct lyap_yaml *value = entry;
    size_t size = 0;
    if (!*entry->key || entry->key[lyap_name_length(entry->key)])
        return lyap_fail_at(reader->error, entry->key_place,
                            "'%.80s' is not a name; write a constraint as 'name: a >= b'",
                            entry->key);
    if (entry->kind == LYAP_YAML_MAP && (lyap_yaml_keys(entry, "value|size", reader->error) ||
                                         lyap_read_size(reader, entry, &size) ||
                                         !(value = lyap_yaml_need(entry, "value", reader->error))))
        return -1;
    struct lyap_syntax_tree formula;
    bool failed = lyap_scope_parse_inequality(reader->scope, value, &formula, reader->error) ||
                  lyap_scope_bind(reader->scope, &formula, size, reader->error) ||
                  expand_elements(list, entry, &formula, size);
    lyap_formula_clear(&formula);
    return failed ? -1 : 0;
}

static void add_edge(struct constraint_list *list, size_t state, double side, double edge)
{
    const struct lyap_variable *variable = &list->reader->plant->variable[state];
    if (!isfinite(edge))
        return;
    char *name = lyap_format("%s %c= %g", variable->name, side > 0 ? '>' : '<', edge);
    list->constraint[list->count++] =
        (struct lyap_constraint){lyap_pool_adopt(&list->reader->scope->pool, name), (long)state,
                                 side, edge, variable->place};
}

static void add_edges(struct constraint_list *list, struct lyap_constraints *all)
{
    const struct lyap_plant *plant = list->reader->plant;
    for (size_t i = 0; i < plant->states; i++) {
        add_edge(list, i, 1, plant->variable[i].limit_min);
        add_edge(list, i, -1, plant->variable[i].limit_max);
    }
    all->hard = list->count;
    for (size_t i = 0; i < plant->states; i++) {
        const struct lyap_variable *state = &plant->variable[i];
        if (state->min > state->limit_min)
            add_edge(list, i, 1, state->min);
        if (state->max < state->limit_max)
            add_edge(list, i, -1, state->max);
    }
    all->count = list->count;
}

int lyap_read_constraints(struct lyap_plant_reader *reader)
{
    struct lyap_dynamics *dynamics = reader->plant->dynamics;
    struct lyap_pool **pool = &reader->scope->pool;
    const struct lyap_yaml *section = lyap_yaml_get(reader->root, "constraints");
    size_t most = section ? LYAP_MAX_CONSTRAINTS : 0;
    struct constraint_list list = {
        reader, lyap_pool_alloc(pool, most + 4 * reader->plant->states, sizeof *list.constraint),
        (const struct lyap_form **)lyap_pool_alloc(pool, most, sizeof(void *)), 0};
    if (lyap_yaml_expect(section, LYAP_YAML_MAP, reader->error))
        return -1;
    for (size_t k = 0; section && k < section->count; k++)
        if (read_entry(&list, &section->child[k]))
            return -1;
    dynamics->constraints =
        (struct lyap_constraints){.expressions = list.count, .constraint = list.constraint};
    if (list.count && (lyap_rewrite_states(reader, list.count, list.form) ||
                       lyap_read_map(reader, &dynamics->margins, list.count, list.form)))
        return -1;
    add_edges(&list, &dynamics->constraints);
    dynamics->at.margins = lyap_reserve(&dynamics->work_size, list.count);
    return 0;
}
