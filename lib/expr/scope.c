#include "expr/scope.h"

#include "config/text.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static const double pi = M_PI;
static const struct lyap_symbol pi_symbol = {
    .name = "pi", .kind = LYAP_SYMBOL_PARAMETER, .extent = {1, 1}, .values = &pi};

static int compare_symbols(const void *a, const void *b)
{
    return strcmp(((const struct lyap_symbol *)a)->name, ((const struct lyap_symbol *)b)->name);
}

static void free_symbol(void *symbol)
{
    lyap_formula_clear(&((struct lyap_symbol *)symbol)->formula);
    free(symbol);
}

void lyap_scope_clear(struct lyap_scope *scope)
{
    tdestroy(scope->tree, free_symbol);
    for (struct lyap_symbol *symbol = scope->stand_ins; symbol; symbol = symbol->next)
        lyap_formula_clear(&symbol->formula);
    lyap_pool_free(scope->pool);
}

static const struct lyap_symbol *find(const struct lyap_scope *scope, const char *name)
{
    void *found = tfind(&(struct lyap_symbol){.name = name}, &scope->tree, compare_symbols);
    return found ? *(struct lyap_symbol **)found : NULL;
}

struct lyap_symbol *lyap_scope_add(struct lyap_scope *scope, const struct lyap_yaml *entry,
                                   enum lyap_symbol_kind kind, struct lyap_error *error)
{
    size_t length = lyap_name_length(entry->key);
    if (!length || entry->key[length] || length > LYAP_MAX_NAME_LENGTH) {
        lyap_fail_at(error, entry->key_place,
                     "'%.80s' is not a name: use up to %d letters, digits and '_', a letter first",
                     entry->key, LYAP_MAX_NAME_LENGTH);
        return NULL;
    }
    const struct lyap_symbol *other = find(scope, entry->key);
    if (other) {
        lyap_fail_at(error, entry->key_place, "the name '%s' is also used on line %d", entry->key,
                     other->place.line);
        return NULL;
    }
    struct lyap_symbol *symbol = lyap_alloc(1, sizeof *symbol);
    *symbol = (struct lyap_symbol){
        .name = entry->key, .place = entry->key_place, .kind = kind, .extent = {1, 1}};
    tsearch(symbol, &scope->tree, compare_symbols);
    *(scope->last ? &scope->last->next : &scope->symbols) = symbol;
    return scope->last = symbol;
}

struct lyap_symbol *lyap_scope_add_stand_in(struct lyap_scope *scope, const char *name,
                                            enum lyap_symbol_kind kind)
{
    struct lyap_symbol *symbol = lyap_pool_alloc(&scope->pool, 1, sizeof *symbol);
    *symbol = (struct lyap_symbol){
        .name = name, .kind = kind, .extent = {1, 1}, .next = scope->stand_ins};
    if (kind == LYAP_SYMBOL_LET)
        symbol->first = scope->let_values++;
    return scope->stand_ins = symbol;
}

static int find_source(const struct lyap_scope *scope, const struct lyap_yaml *value,
                       struct lyap_syntax_tree *formula, struct lyap_error *error)
{
    const char *file_text = scope->file[value->place.file == scope->file[1].path].text;
    *formula = (struct lyap_syntax_tree){.source = {.place = value->place, .file_text = file_text}};
    return lyap_yaml_text(value, &formula->source.text, error);
}

int lyap_scope_parse(const struct lyap_scope *scope, const struct lyap_yaml *value,
                     struct lyap_syntax_tree *formula, struct lyap_error *error)
{
    if (find_source(scope, value, formula, error))
        return -1;
    return lyap_formula_parse(formula, formula->source, error);
}

int lyap_scope_parse_inequality(const struct lyap_scope *scope, const struct lyap_yaml *value,
                                struct lyap_syntax_tree *formula, struct lyap_error *error)
{
    if (find_source(scope, value, formula, error))
        return -1;
    return lyap_inequality_parse(formula, formula->source, error);
}

static int unknown_name(const struct lyap_scope *scope, struct lyap_text_span span,
                        const char *name, struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = name};
    for (const struct lyap_symbol *symbol = scope->symbols; symbol; symbol = symbol->next)
        lyap_spelling_offer(&spelling, symbol->name);
    for (const struct lyap_symbol *extra = scope->extra; extra; extra = extra->next)
        lyap_spelling_offer(&spelling, extra->name);
    const char *hint = strcmp(name, "i") ? spelling.hint : "; it is an index only beside a 'size'";
    return lyap_fail_at(error, lyap_span_place(span), "unknown name '%s'%s", name, hint);
}

int lyap_scope_bind(const struct lyap_scope *scope, struct lyap_syntax_tree *formula, bool sized,
                    struct lyap_error *error)
{
    for (int k = 0; k < formula->count; k++) {
        struct lyap_syntax *node = &formula->node[k];
        if (node->kind != LYAP_SYNTAX_NAME)
            continue;
        /* One character more than any name has, so that a longer one matches none. */
        char name[LYAP_MAX_NAME_LENGTH + 2] = "";
        memcpy(name, formula->source.text + node->begin,
               node->length <= LYAP_MAX_NAME_LENGTH ? (size_t)node->length
                                                    : LYAP_MAX_NAME_LENGTH + 1);
        if (sized && !strcmp(name, "i"))
            continue;
        node->symbol = find(scope, name);
        for (const struct lyap_symbol *extra = scope->extra; extra; extra = extra->next)
            if (!node->symbol && !strcmp(name, extra->name))
                node->symbol = extra;
        if (!node->symbol && !strcmp(name, pi_symbol.name))
            node->symbol = &pi_symbol;
        if (!node->symbol)
            return unknown_name(scope, lyap_formula_span(formula, node->begin, node->end), name,
                                error);
    }
    return 0;
}
