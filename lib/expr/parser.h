/* A recursive-descent parser of expressions, and the way back to line and column. */
#ifndef LYAP_EXPR_PARSER_H
#define LYAP_EXPR_PARSER_H

#include "base/error.h"
#include "graph/graph.h"

#include <stdint.h>

/* A stretch of an expression. `file_text`, unless NULL, is the whole file that holds it. */
struct lyap_text_span {
    const char *text, *file_text;
    struct lyap_place place; /* where the expression starts */
    int begin, end;
};

enum lyap_syntax_kind {
    LYAP_SYNTAX_NUMBER,
    LYAP_SYNTAX_NAME,  /* its operands are its indices */
    LYAP_SYNTAX_APPLY, /* `op` of one operand, or folded over several from the left */
    LYAP_SYNTAX_CHAIN, /* a + b - c, or a * b / c: each operand after the first has a `join` */
    LYAP_SYNTAX_SUM,
    LYAP_SYNTAX_MEAN
};

#define LYAP_SYNTAX_NONE (-1)

struct lyap_syntax {
    enum lyap_syntax_kind kind;
    enum lyap_op op, join;
    int first, next; /* the first operand, and the next operand of the same parent */
    int begin, end;  /* in the text; a name's length is `length` */
    int length;
    double number;
    const struct lyap_symbol *symbol; /* filled in by whoever knows the names */
};

struct lyap_syntax_tree {
    struct lyap_text_span source;
    struct lyap_syntax *node;
    int count, root;
};

/* Borrows the texts. The formula is to be cleared whether or not this fails. */
int lyap_formula_parse(struct lyap_syntax_tree *formula, struct lyap_text_span source,
                       struct lyap_error *error);
/* The same for `a >= b` or `b <= a`. The formula is a - b. */
int lyap_inequality_parse(struct lyap_syntax_tree *formula, struct lyap_text_span source,
                          struct lyap_error *error);
void lyap_formula_clear(struct lyap_syntax_tree *formula);
struct lyap_text_span lyap_formula_span(const struct lyap_syntax_tree *formula, int begin, int end);

/* The length of the name that starts `text`, or 0. */
size_t lyap_name_length(const char *text);
/* Where the span begins, even in a value that is folded over several lines. */
struct lyap_place lyap_span_place(struct lyap_text_span span);
/* For "%.*s": as much of the span as a message should quote. */
#define LYAP_QUOTE(span)                                                                           \
    ((span).end - (span).begin < 80 ? (span).end - (span).begin : 80), (span).text + (span).begin

#endif
