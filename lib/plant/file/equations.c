/* The lets and rates of a plant file, from expressions or from matrices. */
#include "plant/file/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LET_VALUES 1000000

static int declare_let(struct lyap_plant_reader *reader, const struct lyap_yaml *entry)
{
    struct lyap_error *error = reader->error;
    const struct lyap_yaml *value = entry;
    size_t size = 0;
    if (entry->kind == LYAP_YAML_MAP &&
        (lyap_yaml_keys(entry, "value|size", error) || lyap_read_size(reader, entry, &size) ||
         !(value = lyap_yaml_need(entry, "value", error))))
        return -1;
    struct lyap_symbol *let = lyap_scope_add(reader->scope, entry, LYAP_SYMBOL_LET, error);
    if (!let)
        return -1;
    let->rank = size > 0;
    let->extent[0] = size ? size : 1;
    let->first = reader->scope->let_values;
    if ((reader->scope->let_values += let->extent[0]) > MAX_LET_VALUES)
        return lyap_yaml_fail(entry, error, "the lets hold over %d values", MAX_LET_VALUES);
    return lyap_scope_parse(reader->scope, value, &let->formula, error);
}

int lyap_read_lets(struct lyap_plant_reader *reader)
{
    const struct lyap_yaml *lets = lyap_yaml_get(reader->root, "let");
    if (lyap_yaml_expect(lets, LYAP_YAML_MAP, reader->error))
        return -1;
    for (size_t k = 0; lets && k < lets->count; k++)
        if (declare_let(reader, &lets->child[k]))
            return -1;
    for (struct lyap_symbol *symbol = reader->scope->symbols; symbol; symbol = symbol->next)
        if (lyap_scope_bind(reader->scope, &symbol->formula, symbol->rank, reader->error))
            return -1;
    return 0;
}

static int add_matrix_cell(struct lyap_plant_reader *reader,
                           const struct lyap_system_matrix *matrix, size_t cell, size_t variable,
                           struct lyap_value *sum)
{
    struct lyap_algebra *algebra = &reader->equations.algebra;
    const struct lyap_symbol *let = matrix->uncertain ? matrix->uncertain[cell] : NULL;
    struct lyap_value term =
        lyap_value_atom(algebra, variable, let ? 1 : matrix->table.value[cell]);
    if (let) {
        const struct lyap_syntax *root = &let->formula.node[let->formula.root];
        struct lyap_value factor;
        if (lyap_expand(&reader->equations, &let->formula, (struct lyap_element){0}, &factor) ||
            lyap_value_apply(algebra, LYAP_OP_MUL, &term, factor,
                             lyap_formula_span(&let->formula, root->begin, root->end),
                             reader->error))
            return -1;
    }
    lyap_value_add(sum, term);
    return 0;
}

static int add_matrix_rows(struct lyap_plant_reader *reader,
                           const struct lyap_system_matrix *const matrix[2], size_t row,
                           struct lyap_value *sum)
{
    for (size_t m = 0; m < 2; m++) {
        size_t columns = matrix[m] ? matrix[m]->table.columns : 0;
        size_t first = m ? reader->equations.algebra.first_input : 0;
        for (size_t k = 0; k < columns; k++)
            if (add_matrix_cell(reader, matrix[m], row * columns + k, first + k, sum))
                return -1;
    }
    return 0;
}

int lyap_read_forms(struct lyap_plant_reader *reader, const struct lyap_yaml *value, size_t size,
                    const struct lyap_system_matrix *const matrix[2], size_t first_row,
                    const struct lyap_form **form)
{
    struct lyap_expander *expander = &reader->equations;
    bool listed = value && value->kind == LYAP_YAML_LIST && size, failed = false;
    if (listed && value->count != size)
        return lyap_yaml_fail(value, reader->error, "%zu expressions for a size of %zu",
                              value->count, size);
    struct lyap_syntax_tree formula = {0};
    for (size_t k = 0; k < (size ? size : 1) && !failed; k++) {
        struct lyap_value sum = lyap_value_constant(&expander->algebra, 0);
        if (value && (listed || !k)) {
            lyap_formula_clear(&formula);
            failed = lyap_scope_parse(reader->scope, listed ? &value->child[k] : value, &formula,
                                      reader->error) ||
                     lyap_scope_bind(reader->scope, &formula, size, reader->error);
        }
        if (value && !failed)
            failed = lyap_expand(expander, &formula, (struct lyap_element){k, size}, &sum);
        failed = failed || add_matrix_rows(reader, matrix, first_row + k, &sum);
        if (!failed)
            form[k] = lyap_value_keep(&expander->algebra, sum);
    }
    lyap_formula_clear(&formula);
    return failed ? -1 : 0;
}

/* Where each variable is among the labels, or `count`. Returns how many were found. */
static size_t match_labels(const char *const *label, size_t count,
                           const struct lyap_variable *variable, size_t *at)
{
    size_t found = 0;
    for (size_t v = 0; v < count; v++) {
        for (at[v] = label ? 0 : count; at[v] < count; at[v]++)
            if (label[at[v]] && !strcmp(label[at[v]], variable[v].name))
                break;
        found += at[v] < count;
    }
    return found;
}

static void reorder(struct lyap_table *table, const size_t *row, const size_t *column)
{
    size_t size = table->rows * table->columns;
    double *old = memcpy(lyap_doubles(size), table->value, size * sizeof *old);
    for (size_t k = 0; k < size; k++)
        table->value[k] =
            old[row[k / table->columns] * table->columns + column[k % table->columns]];
    free(old);
}

/* A side goes by its labels if they name all its variables, and else by position. */
static int follow_labels(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                         struct lyap_table *table, const long first[2])
{
    size_t count[] = {table->rows, table->columns};
    size_t *at[] = {lyap_alloc(count[0], sizeof(size_t)), lyap_alloc(count[1], sizeof(size_t))};
    const char *misplaced[2] = {NULL, NULL};
    bool named[2] = {false, false};
    for (size_t side = 0; side < 2; side++) {
        const char *const *label = first[side] < 0 ? NULL : table->label[side];
        const struct lyap_variable *variable = reader->variable + (label ? first[side] : 0);
        named[side] = match_labels(label, count[side], variable, at[side]) == count[side];
        for (size_t v = 0; v < count[side]; v++) {
            if (at[side][v] < count[side] && at[side][v] != v)
                misplaced[side] = variable[v].name;
            at[side][v] = named[side] ? at[side][v] : v;
        }
    }
    int status = 0;
    /* In A, states in another order on one side leave the order of the other in doubt. */
    for (size_t side = 0; side < 2; side++)
        if (misplaced[side] && !(named[side] && (named[!side] || first[0] != first[1])))
            status = lyap_yaml_fail(node, reader->error,
                                    "'%s' is not where the plant has it; use the plant's order, or "
                                    "label every row and column with its name",
                                    misplaced[side]);
    if (!status && (misplaced[0] || misplaced[1]))
        reorder(table, at[0], at[1]);
    free(at[0]);
    free(at[1]);
    return status;
}

int lyap_fit_matrix(struct lyap_plant_reader *reader, const char *key, struct lyap_table *table,
                    const size_t shape[2], const long first[2])
{
    const struct lyap_yaml *node = lyap_yaml_get(reader->root, key);
    if ((table->rows == 1 || table->columns == 1) && table->rows != table->columns &&
        table->columns == shape[0] && table->rows == shape[1])
        *table = (struct lyap_table){
            shape[0], shape[1], table->value, {table->label[1], table->label[0]}};
    if (table->rows != shape[0] || table->columns != shape[1])
        return lyap_yaml_fail(node, reader->error,
                              "has %zu rows of %zu numbers, but this plant needs %zu rows of %zu",
                              table->rows, table->columns, shape[0], shape[1]);
    return follow_labels(reader, node, table, first);
}

static int fit_matrices(struct lyap_plant_reader *reader)
{
    const struct lyap_plant *plant = reader->plant;
    size_t n = plant->states;
    if (!reader->a.table.rows && !reader->b.table.rows)
        return 0;
    if (!lyap_yaml_need(reader->root, "A", reader->error) ||
        !lyap_yaml_need(reader->root, "B", reader->error) ||
        lyap_fit_matrix(reader, "A", &reader->a.table, (size_t[]){n, n}, (long[]){0, 0}))
        return -1;
    return lyap_fit_matrix(reader, "B", &reader->b.table, (size_t[]){n, plant->inputs},
                           (long[]){0, (long)lyap_plant_order(plant)});
}

static int read_entry_rates(struct lyap_plant_reader *reader, size_t first,
                            const struct lyap_form **form)
{
    const struct lyap_yaml *entry = reader->entry[first];
    bool is_state = first < reader->plant->states, by_matrix = is_state && reader->a.table.rows;
    const struct lyap_system_matrix *matrix[] = {by_matrix ? &reader->a : NULL,
                                                 by_matrix ? &reader->b : NULL};
    if (is_state && !by_matrix && first >= lyap_robot_states(reader) &&
        !lyap_yaml_need(entry, "rate", reader->error))
        return -1;
    size_t size = reader->variable[first].size;
    if (size == 1 && !lyap_yaml_get(entry, "size"))
        size = 0;
    return lyap_read_forms(reader, lyap_yaml_get(entry, "rate"), size, matrix, first, form + first);
}

static int check_states(struct lyap_plant_reader *reader, const struct lyap_form *const *form)
{
    struct lyap_plant *plant = reader->plant;
    bool driven = false;
    plant->linear_in_state = true;
    for (size_t k = 0; k < plant->states; k++) {
        const struct lyap_term *term =
            lyap_form_nonaffine_term(&reader->equations.algebra, form[k]);
        if (term)
            return lyap_fail_at(
                reader->error, lyap_span_place(term->span),
                "the rate of %s is not affine in the inputs, because of '%.*s'; "
                "an input may act through one curve of itself alone, such as (u*abs(u)) in its own "
                "brackets. Else make that term an input, or pass the input through a fast state",
                plant->variable[k].name, LYAP_QUOTE(term->span));
        plant->linear_in_state &= form[k]->traits.motion_degree < LYAP_NONLINEAR;
        driven |= form[k]->traits.input_degree > 0;
    }
    if (driven)
        return 0;
    return lyap_fail_at(reader->error, plant->variable[lyap_plant_order(plant)].place,
                        "no state's rate depends on an input");
}

int lyap_read_map(struct lyap_plant_reader *reader, struct lyap_map *map, size_t rows,
                  const struct lyap_form *const *row)
{
    const struct lyap_plant *plant = reader->plant;
    size_t *work_size = &plant->dynamics->work_size;
    if (lyap_map_build(map, &reader->equations.algebra, rows, row, work_size, reader->error))
        return lyap_fail_at(reader->error, reader->states->key_place, "%s", reader->error->text);
    lyap_map_confine(map, work_size);
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        bool is_ranged = v < lyap_plant_order(plant) && !plant->variable[v].unranged;
        map->low[v] = is_ranged ? plant->variable[v].min : -INFINITY;
        map->high[v] = is_ranged ? plant->variable[v].max : INFINITY;
    }
    return 0;
}

static int add_robot_rates(struct lyap_plant_reader *reader, const struct lyap_form **form)
{
    const struct lyap_yaml *given = lyap_yaml_get(lyap_yaml_get(reader->root, "robot"), "torque");
    const struct lyap_system_matrix *none[] = {NULL, NULL};
    const struct lyap_form *torque[LYAP_MAX_INPUTS];
    if (given && lyap_read_forms(reader, given, lyap_robot_states(reader) / 2, none, 0, torque))
        return -1;
    return lyap_add_robot_rates(reader, given ? torque : NULL, form);
}

int lyap_read_rates(struct lyap_plant_reader *reader, struct lyap_place *rate_place)
{
    struct lyap_plant *plant = reader->plant;
    size_t count = lyap_plant_order(plant);
    const struct lyap_form **form = reader->rate = lyap_form_list(reader, count);
    if (fit_matrices(reader) || lyap_read_sampling(reader))
        return -1;
    for (size_t k = 0; k < count; k += plant->variable[k].size)
        if (read_entry_rates(reader, k, form))
            return -1;
    for (size_t k = 0; k < plant->states; k++) {
        const struct lyap_yaml *rate = lyap_yaml_get(reader->entry[k], "rate");
        rate_place[k] = rate ? rate->place : plant->variable[k].place;
    }
    return reader->robot ? add_robot_rates(reader, form) : 0;
}

int lyap_compile_equations(struct lyap_plant_reader *reader)
{
    const struct lyap_plant *plant = reader->plant;
    struct lyap_dynamics *dynamics = plant->dynamics;
    return check_states(reader, reader->rate) ||
           lyap_read_map(reader, &dynamics->state_rates, plant->states, reader->rate) ||
           lyap_read_map(reader, &dynamics->context_rates, plant->contexts,
                         LYAP_CONTEXT(plant, reader->rate)) ||
           lyap_read_map(reader, &dynamics->outputs, plant->outputs, reader->reading);
}

const struct lyap_form **lyap_form_list(struct lyap_plant_reader *reader, size_t count)
{
    return (const struct lyap_form **)lyap_pool_alloc(&reader->scope->pool, count, sizeof(void *));
}

int lyap_rewrite_forms(struct lyap_rewriting rewriting, size_t count, const struct lyap_form **form)
{
    size_t done = 0;
    while (done < count && (form[done] = lyap_form_substitute(&rewriting, form[done])))
        done++;
    free((void *)rewriting.term);
    return done < count ? -1 : 0;
}
