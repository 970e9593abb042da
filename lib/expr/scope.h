/* The names of a plant file: parameters, lets and variables. */
#ifndef LYAP_EXPR_SCOPE_H
#define LYAP_EXPR_SCOPE_H

#include "base/memory.h"
#include "config/yaml.h"
#include "expr/parser.h"

#define LYAP_MAX_NAME_LENGTH 64

enum lyap_symbol_kind {
    LYAP_SYMBOL_PARAMETER,
    LYAP_SYMBOL_LET,
    LYAP_SYMBOL_VARIABLE
};

struct lyap_expander;

struct lyap_symbol {
    const char *name;
    struct lyap_place place;
    enum lyap_symbol_kind kind;
    size_t rank, extent[2]; /* 0, 1 or 2 indices; an extent that is not in use is 1 */
    const double *values;   /* a parameter's, row-major */
    /*
     * For each of those, the variable or let that stands for it in equations; either may be NULL.
     */
    const struct lyap_symbol *const *uncertain;
    size_t first;                    /* a variable's place in a point; a let's among all lets */
    struct lyap_syntax_tree formula; /* a let's */
    /* In place of a formula: makes an element from `source`, or gives NULL and an error. */
    const struct lyap_form *(*compute)(struct lyap_expander *expander,
                                       const struct lyap_symbol *let, size_t index);
    const void *source;
    struct lyap_symbol *next; /* in the file's order */
};

struct lyap_scope {
    const struct lyap_symbol *extra; /* names to fall back on, as a list */
    struct lyap_pool *pool;
    /* The plant file and its base, if any; places point at the very `path`. */
    struct {
        const char *path, *text;
    } file[2];
    struct lyap_symbol *symbols, *last;
    struct lyap_symbol *stand_ins; /* of uncertain values; no name finds them */
    size_t let_values;
    void *tree;
};

void lyap_scope_clear(struct lyap_scope *scope);
/* A scalar, named by the entry's key. NULL if the name is taken, or is no name. */
struct lyap_symbol *lyap_scope_add(struct lyap_scope *scope, const struct lyap_yaml *entry,
                                   enum lyap_symbol_kind kind, struct lyap_error *error);
/* A scalar for a symbol's `uncertain`. A let is given its place among the lets. */
struct lyap_symbol *lyap_scope_add_stand_in(struct lyap_scope *scope, const char *name,
                                            enum lyap_symbol_kind kind);

/* Parses a value of the plant file. The formula is to be cleared whether or not this fails. */
int lyap_scope_parse(const struct lyap_scope *scope, const struct lyap_yaml *value,
                     struct lyap_syntax_tree *formula, struct lyap_error *error);
/* The same for an inequality. */
int lyap_scope_parse_inequality(const struct lyap_scope *scope, const struct lyap_yaml *value,
                                struct lyap_syntax_tree *formula, struct lyap_error *error);
/* Finds each name's symbol. Where `sized`, `i` is the index and has none. */
int lyap_scope_bind(const struct lyap_scope *scope, struct lyap_syntax_tree *formula, bool sized,
                    struct lyap_error *error);

#endif
