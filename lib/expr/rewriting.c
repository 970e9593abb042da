#include "expr/rewriting.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Weights are in one proportion to within this share. */
#define ROUNDING 1e-12

typedef const struct lyap_form *term_rule(struct lyap_rewriting *rewriting,
                                          const struct lyap_term *term);

const struct lyap_form *lyap_form_line(struct lyap_algebra *algebra, size_t atom, double factor,
                                       double constant)
{
    struct lyap_value value = lyap_value_atom(algebra, atom, factor);
    value.constant = constant;
    return lyap_value_keep(algebra, value);
}

const struct lyap_form *lyap_form_apply(struct lyap_algebra *algebra, enum lyap_op op,
                                        const struct lyap_form *a, const struct lyap_form *b,
                                        struct lyap_text_span span, struct lyap_error *error)
{
    if (!a || !b)
        return NULL;
    struct lyap_value value = lyap_value_of(algebra, a);
    if (lyap_value_apply(algebra, op, &value, lyap_value_of(algebra, b), span, error))
        return NULL;
    return lyap_value_keep(algebra, value);
}

static void add_multiple(struct lyap_algebra *algebra, struct lyap_value *sum, double factor,
                         const struct lyap_form *form)
{
    sum->constant += factor * form->constant;
    for (size_t k = 0; k < form->count; k++)
        lyap_value_add(sum,
                       lyap_value_atom(algebra, form->part[k].atom, factor * form->part[k].factor));
}

/* 0 if the form does not hold that atom. */
static double factor_of(const struct lyap_form *form, size_t atom)
{
    for (size_t k = 0; k < form->count; k++)
        if (form->part[k].atom == atom)
            return form->part[k].factor;
    return 0;
}

/* 0 if the form holds no multiple of the sum. */
static double multiple_of(const struct lyap_form *form, const struct lyap_form *sum)
{
    double multiple = factor_of(form, sum->part[0].atom) / sum->part[0].factor;
    for (size_t k = 1; k < sum->count && multiple != 0; k++)
        if (fabs(factor_of(form, sum->part[k].atom) / sum->part[k].factor / multiple - 1) >
            ROUNDING)
            return 0;
    return multiple;
}

static bool is_in_pattern(const struct lyap_rewriting *rewriting, const struct lyap_form *form,
                          size_t atom)
{
    for (size_t p = 0; p < rewriting->patterns; p++) {
        const struct lyap_form *sum = rewriting->pattern[p].sum;
        if (factor_of(sum, atom) != 0 && multiple_of(form, sum) != 0)
            return true;
    }
    return false;
}

static const struct lyap_form *rewrite(struct lyap_rewriting *rewriting,
                                       const struct lyap_form *form, term_rule *rule, bool is_rate)
{
    size_t variables = rewriting->from->variables;
    if (!rewriting->term)
        rewriting->term =
            (const struct lyap_form **)lyap_alloc(rewriting->from->terms + 1, sizeof(void *));
    struct lyap_value sum = lyap_value_constant(rewriting->to, is_rate ? 0 : form->constant);
    for (const struct lyap_part *part = form->part; part < form->part + form->count; part++) {
        if (is_in_pattern(rewriting, form, part->atom))
            continue;
        const struct lyap_form *made = part->atom < variables
                                           ? rewriting->variable[part->atom]
                                           : rewriting->term[part->atom - variables];
        if (!made && part->atom >= variables &&
            !(made = rewriting->term[part->atom - variables] =
                  rule(rewriting, lyap_algebra_term(rewriting->from, part->atom))))
            return NULL;
        if (made)
            add_multiple(rewriting->to, &sum, part->factor, made);
        else if (!is_rate)
            lyap_value_add(&sum, lyap_value_atom(rewriting->to, part->atom, part->factor));
    }
    for (size_t p = 0; p < rewriting->patterns; p++)
        add_multiple(rewriting->to, &sum, multiple_of(form, rewriting->pattern[p].sum),
                     rewriting->pattern[p].by);
    return lyap_value_keep(rewriting->to, sum);
}

static const struct lyap_form *number(struct lyap_algebra *algebra, double value)
{
    return lyap_value_keep(algebra, lyap_value_constant(algebra, value));
}

static const struct lyap_form *substitute_term(struct lyap_rewriting *rewriting,
                                               const struct lyap_term *term)
{
    const struct lyap_form *a = lyap_form_substitute(rewriting, term->operand[0]);
    const struct lyap_form *b = a && term->operand[1]
                                    ? lyap_form_substitute(rewriting, term->operand[1])
                                    : number(rewriting->to, 0);
    if (a && term->op == LYAP_OP_ADD)
        return lyap_form_whole(rewriting->to, a, term->span);
    return lyap_form_apply(rewriting->to, term->op, a, b, term->span, rewriting->error);
}

const struct lyap_form *lyap_form_substitute(struct lyap_rewriting *rewriting,
                                             const struct lyap_form *form)
{
    return rewrite(rewriting, form, substitute_term, false);
}

/* Arithmetic on behalf of one term. */
struct site {
    struct lyap_rewriting *rewriting;
    const struct lyap_term *term;
};

static const struct lyap_form *op(struct site at, enum lyap_op code, const struct lyap_form *a,
                                  const struct lyap_form *b)
{
    return lyap_form_apply(at.rewriting->to, code, a, b, at.term->span, at.rewriting->error);
}

/* Of a term in its first operand. */
static const struct lyap_form *slope(struct site at)
{
    struct lyap_algebra *algebra = at.rewriting->to;
    const struct lyap_form *a = at.term->operand[0], *b = at.term->operand[1];
    const struct lyap_form *self = lyap_form_line(algebra, at.term->atom, 1, 0),
                           *one = number(algebra, 1);
    switch (at.term->op) {
    case LYAP_OP_ADD:
        return one;
    case LYAP_OP_MUL:
        return b;
    case LYAP_OP_DIV:
        return op(at, LYAP_OP_DIV, one, b);
    case LYAP_OP_SQUARE:
        return op(at, LYAP_OP_ADD, a, a);
    case LYAP_OP_SQRT:
        return op(at, LYAP_OP_DIV, number(algebra, 0.5), self);
    case LYAP_OP_EXP:
        return self;
    case LYAP_OP_LOG:
        return op(at, LYAP_OP_DIV, one, a);
    case LYAP_OP_SIN:
        return op(at, LYAP_OP_COS, a, one);
    case LYAP_OP_COS:
        return op(at, LYAP_OP_NEG, op(at, LYAP_OP_SIN, a, one), one);
    case LYAP_OP_TAN:
    case LYAP_OP_TANH:
        return op(at, at.term->op == LYAP_OP_TAN ? LYAP_OP_ADD : LYAP_OP_SUB, one,
                  op(at, LYAP_OP_MUL, self, self));
    default:
        lyap_fail_at(at.rewriting->error, lyap_span_place(at.term->span),
                     "the rate of '%.*s' is not known; use only arithmetic, whole powers, sqrt, "
                     "exp, log, sin, cos, tan and tanh here",
                     LYAP_QUOTE(at.term->span));
        return NULL;
    }
}

static const struct lyap_form *term_rate(struct lyap_rewriting *rewriting,
                                         const struct lyap_term *term)
{
    struct site at = {rewriting, term};
    const struct lyap_form *zero = number(rewriting->to, 0), *a = term->operand[0];
    const struct lyap_form *first = lyap_form_rate(rewriting, a);
    const struct lyap_form *second =
        first && term->operand[1] ? lyap_form_rate(rewriting, term->operand[1]) : zero;
    if (first == zero && second == zero)
        return zero;
    if (term->op == LYAP_OP_MUL)
        return op(at, LYAP_OP_ADD, op(at, LYAP_OP_MUL, first, slope(at)),
                  op(at, LYAP_OP_MUL, a, second));
    if (term->op == LYAP_OP_DIV)
        first = op(at, LYAP_OP_SUB, first,
                   op(at, LYAP_OP_MUL, lyap_form_line(rewriting->to, term->atom, 1, 0), second));
    return op(at, LYAP_OP_MUL, first, slope(at));
}

const struct lyap_form *lyap_form_rate(struct lyap_rewriting *rewriting,
                                       const struct lyap_form *form)
{
    return rewrite(rewriting, form, term_rate, true);
}
