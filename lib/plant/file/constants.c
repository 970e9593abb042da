/* The constants of a plant file: numbers, lists and matrices. */
#include "plant/file/reader.h"

#include "config/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PERCENT 10000

static int compute(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                   struct lyap_element element, double *result)
{
    struct lyap_syntax_tree formula;
    struct lyap_value value = {0};
    bool failed = lyap_scope_parse(reader->scope, node, &formula, reader->error) ||
                  lyap_scope_bind(reader->scope, &formula, element.size, reader->error) ||
                  lyap_expand(&reader->constants, &formula, element, &value);
    lyap_formula_clear(&formula);
    *result = value.constant;
    return failed ? -1 : 0;
}

int lyap_read_constant(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                       const char *allowed, struct lyap_element element, double *value)
{
    struct lyap_error *error = reader->error;
    double number;
    if (!node || lyap_yaml_expect(node, LYAP_YAML_SCALAR, error))
        return node ? -1 : 0;
    if (!lyap_text_number(node->text, "[-inf, inf]", &number, error))
        return allowed || !isfinite(number) ? lyap_yaml_number(node, allowed, value, error)
                                            : (*value = number, 0);
    if (compute(reader, node, element, &number))
        return -1;
    if (lyap_text_number(lyap_text_digits(number).text, allowed, value, error))
        return lyap_yaml_fail(node, error, "%s", error->text);
    return 0;
}

static int choose_element(struct lyap_plant_reader *reader, const struct lyap_yaml **node,
                          struct lyap_element element)
{
    if (!*node || (*node)->kind != LYAP_YAML_LIST || !element.size)
        return 0;
    if ((*node)->count != element.size)
        return lyap_yaml_fail(*node, reader->error, "%zu values for a size of %zu", (*node)->count,
                              element.size);
    *node = &(*node)->child[element.index];
    return 0;
}

int lyap_read_attribute(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                        const char *key, const char *allowed, struct lyap_element element,
                        double *value)
{
    const struct lyap_yaml *node = lyap_yaml_get(entry, key);
    if (choose_element(reader, &node, element))
        return -1;
    return lyap_read_constant(reader, node, allowed, element, value);
}

int lyap_read_interval(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                       const char *key, const char *allowed, struct lyap_element element,
                       double *low, double *high)
{
    const struct lyap_yaml *node = lyap_yaml_get(entry, key);
    if (!node)
        return 0;
    if (node->count && node->child->kind == LYAP_YAML_LIST &&
        choose_element(reader, &node, element))
        return -1;
    if (node->kind != LYAP_YAML_LIST || node->count != 2)
        return lyap_yaml_fail(node, reader->error, "must be [low, high]");
    if (lyap_read_constant(reader, &node->child[0], allowed, element, low) ||
        lyap_read_constant(reader, &node->child[1], allowed, element, high))
        return -1;
    if (*low >= *high)
        return lyap_yaml_fail(node, reader->error, "%g is not below %g", *low, *high);
    return 0;
}

int lyap_read_tolerance(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                        struct lyap_element element, double whole, double *tolerance)
{
    const struct lyap_yaml *node = lyap_yaml_get(entry, "tolerance");
    if (choose_element(reader, &node, element))
        return -1;
    if (!node || !strchr(node->text, '%'))
        return lyap_read_constant(reader, node, "[0, 1e12]", element, tolerance);
    const char *end;
    double percent = lyap_text_decimal(node->text, &end);
    if (end == node->text || strcmp(end + strspn(end, " "), "%") != 0)
        return lyap_yaml_fail(node, reader->error,
                              "'%.80s' is not a percentage such as 20%% or 2.5%%", node->text);
    if (!(percent >= 0 && percent <= MAX_PERCENT))
        return lyap_yaml_fail(node, reader->error, "must be from 0%% to %d%%, not %.80s",
                              MAX_PERCENT, node->text);
    if (percent > 0 && whole == 0)
        return lyap_yaml_fail(node, reader->error,
                              "a share of a value of 0 is 0; give a number in the value's unit");
    *tolerance = fabs(whole) * (percent / 100);
    return 0;
}

int lyap_read_size(struct lyap_plant_reader *reader, const struct lyap_yaml *entry, size_t *size)
{
    const struct lyap_yaml *node = lyap_yaml_get(entry, "size");
    double value = 0;
    if (lyap_read_constant(reader, node, NULL, (struct lyap_element){0}, &value))
        return -1;
    if (node && (value != floor(value) || value < 1 || value > LYAP_MAX_OUTPUTS))
        return lyap_yaml_fail(node, reader->error, "must be a whole number from 1 to %d",
                              LYAP_MAX_OUTPUTS);
    *size = (size_t)value;
    return 0;
}

const char *lyap_element_name(struct lyap_plant_reader *reader, const char *name,
                              struct lyap_element element)
{
    if (!element.size)
        return name;
    char *text = lyap_format("%s[%zu]", name, element.index);
    const char *kept = lyap_pool_text(&reader->scope->pool, text);
    free(text);
    return kept;
}

void lyap_hash_also(struct lyap_plant *plant, struct lyap_hash hash)
{
    struct lyap_hash both[] = {plant->hash, hash};
    plant->hash = lyap_hash_bytes(both, sizeof both);
}

static int read_file(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                     struct lyap_table *table)
{
    char *path = lyap_path_beside(node->place.file, node->text);
    size_t size = 0;
    char *text = lyap_file_read(path, LYAP_TABLE_MAX_BYTES, &size, reader->error);
    int status = text ? lyap_table_parse(table, &reader->scope->pool, text, size,
                                         (struct lyap_place){path, 1, 0}, reader->error)
                      : lyap_yaml_fail(node, reader->error, "%s", reader->error->text);
    if (!status)
        lyap_hash_also(reader->plant, lyap_hash_bytes(text, size));
    free(text);
    free(path);
    return status;
}

/* To YAML, MATLAB's [0 1; 0 0] is a list of odd texts. */
static bool is_matlab(const struct lyap_yaml *list)
{
    for (size_t k = 0; k < list->count; k++)
        if (strchr(list->child[k].text, ';'))
            return true;
    return false;
}

static int read_matlab(struct lyap_plant_reader *reader, const struct lyap_yaml *list,
                       struct lyap_table *table)
{
    size_t size = 0;
    for (size_t k = 0; k < list->count; k++)
        size += strlen(list->child[k].text) + 1;
    char *text = lyap_alloc(size + 1, 1), *end = text;
    for (size_t k = 0; k < list->count; k++)
        end = stpcpy(stpcpy(end, list->child[k].text), " ");
    for (char *c = text; (c = strchr(c, ';'));)
        *c = '\n';
    int status = lyap_table_parse(table, &reader->scope->pool, text, size,
                                  (struct lyap_place){NULL, 0, 0}, reader->error);
    free(text);
    if (status || table->label[0][0] || table->label[1][0])
        return lyap_yaml_fail(list, reader->error,
                              "rows split by ';' must hold plain numbers, as many in each; for "
                              "expressions write [[a, b], [c, d]]");
    return 0;
}

static int read_rows(struct lyap_plant_reader *reader, const struct lyap_yaml *row, size_t rows,
                     struct lyap_table *table)
{
    size_t columns = row->count;
    for (size_t r = 0; r < rows; r++)
        if (row[r].kind != LYAP_YAML_LIST || row[r].count != columns || !columns)
            return lyap_yaml_fail(&row[r], reader->error,
                                  "each row must be a list of numbers, as long as the first");
    *table = (struct lyap_table){.rows = rows, .columns = columns};
    table->value = lyap_pool_doubles(&reader->scope->pool, rows * columns);
    for (size_t k = 0; k < rows * columns; k++)
        if (lyap_read_constant(reader, &row[k / columns].child[k % columns], NULL,
                               (struct lyap_element){0}, &table->value[k]))
            return -1;
    return 0;
}

static bool is_nested(const struct lyap_yaml *node)
{
    return node->kind == LYAP_YAML_LIST && node->count && node->child[0].kind == LYAP_YAML_LIST;
}

int lyap_read_table(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                    struct lyap_table *table)
{
    if (!node)
        return 0;
    if (is_nested(node))
        return read_rows(reader, node->child, node->count, table);
    if (node->kind == LYAP_YAML_LIST)
        return is_matlab(node) ? read_matlab(reader, node, table)
                               : read_rows(reader, node, 1, table);
    if (lyap_table_is_file_name(node->text))
        return read_file(reader, node, table);
    struct lyap_yaml row = {.kind = LYAP_YAML_LIST, .count = 1, .child = node};
    return read_rows(reader, &row, 1, table);
}

size_t lyap_table_rank(const struct lyap_yaml *node, const struct lyap_table *table)
{
    if (is_nested(node) || (table->rows > 1 && table->columns > 1))
        return 2;
    return node->kind == LYAP_YAML_LIST || lyap_table_is_file_name(node->text);
}

static bool is_uncertain(const struct lyap_syntax_tree *formula)
{
    for (int k = 0; k < formula->count; k++)
        if (formula->node[k].symbol && formula->node[k].symbol->uncertain)
            return true;
    return false;
}

int lyap_read_uncertain_cell(struct lyap_plant_reader *reader, const struct lyap_yaml *cell,
                             bool sized, struct lyap_symbol **let)
{
    struct lyap_syntax_tree formula;
    double number;
    if (!lyap_text_number(cell->text, NULL, &number, reader->error))
        return 0;
    bool failed = lyap_scope_parse(reader->scope, cell, &formula, reader->error) ||
                  lyap_scope_bind(reader->scope, &formula, sized, reader->error);
    if (!failed && is_uncertain(&formula)) {
        *let = lyap_scope_add_stand_in(reader->scope, cell->key, LYAP_SYMBOL_LET);
        (*let)->formula = formula;
    } else {
        lyap_formula_clear(&formula);
    }
    return failed ? -1 : 0;
}

int lyap_read_uncertain_cells(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                              size_t cells, const struct lyap_symbol ***uncertain)
{
    if (!node || !reader->plant->parameters || lyap_table_is_file_name(node->text) ||
        is_matlab(node))
        return 0;
    size_t columns = is_nested(node) ? node->child->count : cells;
    for (size_t k = 0; k < cells; k++) {
        const struct lyap_yaml *row = is_nested(node) ? &node->child[k / columns] : node;
        struct lyap_symbol *let = NULL;
        if (lyap_read_uncertain_cell(reader, row->count ? &row->child[k % columns] : row, false,
                                     &let))
            return -1;
        if (let && !*uncertain)
            *uncertain = (const struct lyap_symbol **)lyap_pool_alloc(&reader->scope->pool, cells,
                                                                      sizeof(void *));
        if (let)
            (*uncertain)[k] = let;
    }
    return 0;
}
