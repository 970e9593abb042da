/* Formulas into forms: substitutes parameters, lets and indices, and writes out sums. */
#ifndef LYAP_EXPR_EXPAND_H
#define LYAP_EXPR_EXPAND_H

#include "expr/normal_form.h"
#include "expr/scope.h"

/* Start with `scope`, `error` and the algebra's sizes; with no variables, it does constants. */
struct lyap_expander {
    const struct lyap_scope *scope;
    struct lyap_algebra algebra;
    struct lyap_error *error;
    struct lyap_let_value *let;
    size_t depth;
};

/* Which element of a sized entry is meant. A size of 0 is a scalar. */
struct lyap_element {
    size_t index, size;
};

void lyap_expander_clear(struct lyap_expander *expander);

/* Leaves the value of a bound formula on the algebra's stack. */
int lyap_expand(struct lyap_expander *expander, const struct lyap_syntax_tree *formula,
                struct lyap_element element, struct lyap_value *value);
/* The same as inside sum(): `element` picks from each sized name, and gets their size. */
int lyap_expand_across(struct lyap_expander *expander, const struct lyap_syntax_tree *formula,
                       struct lyap_element *element, struct lyap_value *value);
/* Finds the mistakes in lets that nothing uses. */
int lyap_expand_lets(struct lyap_expander *expander);

#endif
