#include "expr/expand.h"

#include <math.h>
#include <stdlib.h>

#define MAX_DEPTH 600
/* Thirty times what a dense plant of the greatest size needs, and about a second's work. */
#define MAX_EFFORT 100000000

struct lyap_let_value {
    const struct lyap_form *form;
    bool busy;
};

/* One formula under way. `across` is the element that an enclosing sum() has come to. */
struct frame {
    const struct lyap_syntax_tree *formula;
    const struct lyap_symbol *let;
    const struct frame *caller;
    struct lyap_element element, *across;
    bool is_index; /* so parameters have their values, whatever their tolerance */
};

static int expand(struct lyap_expander *expander, const struct frame *frame, int at,
                  struct lyap_value *value);

static struct lyap_text_span span_of(const struct frame *frame, const struct lyap_syntax *node)
{
    return lyap_formula_span(frame->formula, node->begin, node->end);
}

static struct lyap_place place_of(const struct frame *frame, const struct lyap_syntax *node)
{
    return lyap_span_place(span_of(frame, node));
}

static int written_index(struct lyap_expander *expander, const struct frame *frame, int at,
                         const struct lyap_symbol *symbol, size_t extent, size_t *index)
{
    const struct lyap_syntax *node = &frame->formula->node[at];
    struct frame inside = *frame;
    struct lyap_value value;
    inside.is_index = true;
    if (expand(expander, &inside, at, &value))
        return -1;
    if (value.count)
        return lyap_fail_at(expander->error, place_of(frame, node),
                            "an index may depend only on i and parameters");
    double whole = round(value.constant);
    if (fabs(value.constant - whole) < 1e-9 && whole >= 0 && whole < (double)extent) {
        *index = (size_t)whole;
        return 0;
    }
    lyap_fail_at(expander->error, place_of(frame, node),
                 "index %g is out of range: '%s' has whole indices from 0 to %zu", value.constant,
                 symbol->name, extent - 1);
    if (frame->element.size)
        lyap_fail(expander->error, "%s (at i = %zu)", expander->error->text, frame->element.index);
    return -1;
}

/* A last index that is left out is the sum's, or else that of the entry being defined. */
static int implied_index(struct lyap_expander *expander, const struct frame *frame,
                         const struct lyap_syntax *node, size_t extent, size_t *index)
{
    const struct lyap_element *element = frame->across ? frame->across : &frame->element;
    if (frame->across && !frame->across->size)
        frame->across->size = extent;
    *index = extent == 1 ? 0 : element->index;
    if (element->size == extent || (extent == 1 && !frame->across))
        return 0;
    struct lyap_text_span span = span_of(frame, node);
    if (frame->across)
        return lyap_fail_at(expander->error, place_of(frame, node),
                            "'%.*s' has %zu values, but the rest of the sum has %zu",
                            LYAP_QUOTE(span), extent, element->size);
    return lyap_fail_at(expander->error, place_of(frame, node),
                        "'%.*s' has %zu values: choose one with [ ], or add them with sum( )",
                        LYAP_QUOTE(span), extent);
}

static int find_offset(struct lyap_expander *expander, const struct frame *frame,
                       const struct lyap_syntax *node, size_t *offset)
{
    const struct lyap_symbol *symbol = node->symbol;
    int at = node->first;
    *offset = 0;
    for (size_t k = 0; k < symbol->rank; k++) {
        size_t index = 0, extent = symbol->extent[k];
        if (at != LYAP_SYNTAX_NONE) {
            if (written_index(expander, frame, at, symbol, extent, &index))
                return -1;
            at = frame->formula->node[at].next;
        } else if (k + 1 < symbol->rank) {
            return lyap_fail_at(expander->error, place_of(frame, node),
                                "'%s' is a matrix: a row times x is written sum(%s[i]*x)",
                                symbol->name, symbol->name);
        } else if (implied_index(expander, frame, node, extent, &index)) {
            return -1;
        }
        *offset = *offset * extent + index;
    }
    if (at == LYAP_SYNTAX_NONE)
        return 0;
    return lyap_fail_at(expander->error, place_of(frame, &frame->formula->node[at]),
                        "'%s' takes %s", symbol->name,
                        symbol->rank ? "fewer indices" : "no index, as it has no size");
}

static int fail_loop(struct lyap_expander *expander, const struct frame *frame,
                     const struct lyap_syntax *node)
{
    lyap_fail(expander->error, "%s", node->symbol->name);
    for (const struct frame *link = frame; link && link->let; link = link->caller) {
        lyap_fail(expander->error, "%s -> %s", link->let->name, expander->error->text);
        if (link->let == node->symbol)
            break;
    }
    return lyap_fail_at(expander->error, place_of(frame, node), "a loop among the lets: %s",
                        expander->error->text);
}

static struct lyap_let_value *let_value(struct lyap_expander *expander,
                                        const struct lyap_symbol *let, size_t index)
{
    if (!expander->let)
        expander->let = lyap_alloc(expander->scope->let_values, sizeof *expander->let);
    return &expander->let[let->first + index];
}

static const struct lyap_form *let_form(struct lyap_expander *expander, const struct frame *caller,
                                        const struct lyap_symbol *let, size_t index)
{
    struct lyap_let_value *known = let_value(expander, let, index);
    if (known->form)
        return known->form;
    if (let->compute)
        return known->form = let->compute(expander, let, index);
    struct frame frame = {&let->formula, let, caller,
                          .element = {index, let->rank * let->extent[0]}};
    struct lyap_value value;
    known->busy = true;
    if (!expand(expander, &frame, let->formula.root, &value))
        known->form = lyap_value_keep(&expander->algebra, value);
    known->busy = false;
    return known->form;
}

static int expand_name(struct lyap_expander *expander, const struct frame *frame,
                       const struct lyap_syntax *node, struct lyap_value *value)
{
    struct lyap_algebra *algebra = &expander->algebra;
    const struct lyap_symbol *symbol = node->symbol;
    size_t offset;
    if (!symbol && node->first != LYAP_SYNTAX_NONE)
        return lyap_fail_at(expander->error, place_of(frame, node), "here 'i' is the index");
    if (!symbol) {
        *value = lyap_value_constant(algebra, (double)frame->element.index);
        return 0;
    }
    if (symbol->kind != LYAP_SYMBOL_PARAMETER && !algebra->variables)
        return lyap_fail_at(expander->error, place_of(frame, node),
                            "'%s' is not a parameter, and this must be a constant", symbol->name);
    if (find_offset(expander, frame, node, &offset))
        return -1;
    if (symbol->uncertain && symbol->uncertain[offset] && algebra->variables && !frame->is_index) {
        symbol = symbol->uncertain[offset];
        offset = 0;
    }
    if (symbol->kind != LYAP_SYMBOL_LET) {
        *value = symbol->values ? lyap_value_constant(algebra, symbol->values[offset])
                                : lyap_value_atom(algebra, symbol->first + offset, 1);
        return 0;
    }
    if (let_value(expander, symbol, offset)->busy)
        return fail_loop(expander, frame, node);
    const struct lyap_form *form = let_form(expander, frame, symbol, offset);
    if (form)
        *value = lyap_value_of(algebra, form);
    return form ? 0 : -1;
}

static int expand_operands(struct lyap_expander *expander, const struct frame *frame,
                           const struct lyap_syntax *node, struct lyap_value *value)
{
    const struct lyap_syntax *all = frame->formula->node;
    struct lyap_algebra *algebra = &expander->algebra;
    bool chain = node->kind == LYAP_SYNTAX_CHAIN;
    if (expand(expander, frame, node->first, value))
        return -1;
    if (!chain && all[node->first].next == LYAP_SYNTAX_NONE)
        return lyap_value_apply(algebra, node->op, value, lyap_value_constant(algebra, 0),
                                span_of(frame, node), expander->error);
    for (int at = all[node->first].next; at != LYAP_SYNTAX_NONE; at = all[at].next) {
        struct lyap_text_span span = span_of(frame, node);
        struct lyap_value other;
        if (chain)
            span.end = all[at].end;
        if (expand(expander, frame, at, &other) ||
            lyap_value_apply(algebra, chain ? all[at].join : node->op, value, other, span,
                             expander->error))
            return -1;
    }
    return 0;
}

static int expand_sum(struct lyap_expander *expander, const struct frame *frame,
                      const struct lyap_syntax *node, struct lyap_value *value)
{
    struct lyap_algebra *algebra = &expander->algebra;
    struct lyap_element across = {0};
    struct frame inner = *frame;
    inner.across = &across;
    *value = lyap_value_constant(algebra, 0);
    do {
        struct lyap_value part;
        if (expand(expander, &inner, node->first, &part))
            return -1;
        lyap_value_add(value, part);
    } while (++across.index < across.size);
    if (!across.size)
        return lyap_fail_at(expander->error, place_of(frame, node),
                            "nothing to add up: name something sized, and leave its index out");
    double divisor = node->kind == LYAP_SYNTAX_MEAN ? (double)across.size : 1;
    return lyap_value_apply(algebra, LYAP_OP_DIV, value, lyap_value_constant(algebra, divisor),
                            span_of(frame, node), expander->error);
}

static int expand(struct lyap_expander *expander, const struct frame *frame, int at,
                  struct lyap_value *value)
{
    const struct lyap_syntax *node = &frame->formula->node[at];
    *value = lyap_value_constant(&expander->algebra, node->number);
    if (expander->depth == MAX_DEPTH)
        return lyap_fail_at(expander->error, place_of(frame, node), "lets are nested too deeply");
    if (++expander->algebra.effort > MAX_EFFORT)
        return lyap_fail_at(expander->error, place_of(frame, node),
                            "written out, the plant takes over %d operations", MAX_EFFORT);
    int status = 0;
    expander->depth++;
    if (node->kind == LYAP_SYNTAX_NAME)
        status = expand_name(expander, frame, node, value);
    else if (node->kind == LYAP_SYNTAX_APPLY || node->kind == LYAP_SYNTAX_CHAIN)
        status = expand_operands(expander, frame, node, value);
    else if (node->kind != LYAP_SYNTAX_NUMBER)
        status = expand_sum(expander, frame, node, value);
    expander->depth--;
    return status;
}

int lyap_expand(struct lyap_expander *expander, const struct lyap_syntax_tree *formula,
                struct lyap_element element, struct lyap_value *value)
{
    return expand(expander, &(struct frame){.formula = formula, .element = element}, formula->root,
                  value);
}

int lyap_expand_across(struct lyap_expander *expander, const struct lyap_syntax_tree *formula,
                       struct lyap_element *element, struct lyap_value *value)
{
    return expand(expander, &(struct frame){.formula = formula, .across = element}, formula->root,
                  value);
}

int lyap_expand_lets(struct lyap_expander *expander)
{
    for (const struct lyap_symbol *let = expander->scope->symbols; let; let = let->next)
        for (size_t k = 0; let->kind == LYAP_SYMBOL_LET && k < let->extent[0]; k++)
            if (!let_form(expander, NULL, let, k))
                return -1;
    return 0;
}

void lyap_expander_clear(struct lyap_expander *expander)
{
    lyap_algebra_clear(&expander->algebra);
    free(expander->let);
}
