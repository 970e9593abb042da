#include "expr/normal_form.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Whole powers up to this become products, which have derivatives and bounds for any sign. */
#define MAX_EXPANDED_POWER 16
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

void lyap_algebra_clear(struct lyap_algebra *algebra)
{
    tdestroy(algebra->form_tree, free);
    tdestroy(algebra->term_tree, free);
    free((void *)algebra->term);
    free(algebra->stack);
}

const struct lyap_term *lyap_algebra_term(const struct lyap_algebra *algebra, size_t atom)
{
    return algebra->term[atom - algebra->variables];
}

struct lyap_value lyap_value_constant(const struct lyap_algebra *algebra, double constant)
{
    return (struct lyap_value){constant, algebra->top, 0};
}

static struct lyap_value push(struct lyap_algebra *algebra, double constant, size_t count,
                              const struct lyap_part *part)
{
    if (algebra->top + count >= algebra->room) {
        algebra->room = 2 * (algebra->top + count) + 1;
        algebra->stack = lyap_resize(algebra->stack, algebra->room, sizeof *part);
    }
    struct lyap_value value = {constant, algebra->top, count};
    memcpy(algebra->stack + algebra->top, part, count * sizeof *part);
    algebra->top += count;
    algebra->effort += count;
    return value;
}

struct lyap_value lyap_value_atom(struct lyap_algebra *algebra, size_t atom, double factor)
{
    return push(algebra, 0, 1, &(struct lyap_part){atom, factor});
}

struct lyap_value lyap_value_of(struct lyap_algebra *algebra, const struct lyap_form *form)
{
    return push(algebra, form->constant, form->count, form->part);
}

void lyap_value_add(struct lyap_value *a, struct lyap_value b)
{
    a->constant += b.constant;
    a->count += b.count;
}

/* False if a weight is no longer finite. */
static bool scale(struct lyap_algebra *algebra, struct lyap_value *value, double times, double over)
{
    bool finite = true;
    value->constant = value->constant * times / over;
    for (size_t k = value->first; k < value->first + value->count; k++) {
        algebra->stack[k].factor = algebra->stack[k].factor * times / over;
        finite &= isfinite(algebra->stack[k].factor) != 0;
    }
    algebra->effort += value->count;
    return finite;
}

static int compare_parts(const void *first, const void *second)
{
    const struct lyap_part *a = first, *b = second;
    return a->atom != b->atom ? ORDER(a->atom, b->atom) : ORDER(a->factor, b->factor);
}

static int compare_forms(const void *first, const void *second)
{
    const struct lyap_form *a = first, *b = second;
    int order = a->count != b->count ? ORDER(a->count, b->count) : ORDER(a->constant, b->constant);
    for (size_t k = 0; !order && k < a->count; k++)
        order = compare_parts(&a->part[k], &b->part[k]);
    return order;
}

static int compare_terms(const void *first, const void *second)
{
    const struct lyap_term *a = first, *b = second;
    int order = ORDER(a->op, b->op);
    for (size_t k = 0; !order && k < 2 && a->operand[k]; k++)
        order = ORDER(a->operand[k]->id, b->operand[k]->id);
    return order;
}

/* Sorts, joins the parts of each atom and drops those that cancel. Returns how many are left. */
static size_t collect(size_t count, struct lyap_part *part)
{
    size_t kept = 0, sorted = 1;
    while (sorted < count && part[sorted - 1].atom < part[sorted].atom)
        sorted++;
    if (sorted < count)
        qsort(part, count, sizeof *part, compare_parts);
    for (size_t k = 0; k < count;) {
        struct lyap_part total = part[k];
        while (++k < count && part[k].atom == total.atom)
            total.factor += part[k].factor;
        if (total.factor != 0)
            part[kept++] = total;
    }
    return kept;
}

static uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U + 1;
    return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9U;
}

static void absorb(struct lyap_traits *traits, struct lyap_traits other)
{
    traits->input_degree = MAX(traits->input_degree, other.input_degree);
    traits->motion_degree = MAX(traits->motion_degree, other.motion_degree);
    traits->depth = MAX(traits->depth, other.depth);
    traits->has_state |= other.has_state;
}

static void describe_form(const struct lyap_algebra *algebra, struct lyap_form *form)
{
    for (size_t k = 0; k < form->count; k++) {
        size_t atom = form->part[k].atom;
        if (atom >= algebra->variables) {
            struct lyap_traits term = lyap_algebra_term(algebra, atom)->traits;
            absorb(&form->traits, term);
            form->traits.shape = hash_mix(form->traits.shape, term.shape);
            continue;
        }
        bool state = atom < algebra->states, input = atom >= algebra->first_input;
        absorb(&form->traits, (struct lyap_traits){.input_degree = input,
                                                   .motion_degree = state || input,
                                                   .has_state = state});
        form->traits.shape = 1;
        form->linear++;
    }
}

const struct lyap_form *lyap_value_keep(struct lyap_algebra *algebra, struct lyap_value value)
{
    size_t count = value.count ? collect(value.count, algebra->stack + value.first) : 0;
    struct lyap_form *form = lyap_resize(NULL, 1, sizeof *form + count * sizeof *form->part);
    *form = (struct lyap_form){.id = algebra->forms, .constant = value.constant, .count = count};
    for (size_t k = 0; k < count; k++)
        form->part[k] = algebra->stack[value.first + k];
    algebra->top = value.first;
    struct lyap_form *kept =
        *(struct lyap_form **)tsearch(form, &algebra->form_tree, compare_forms);
    if (kept != form) {
        free(form);
        return kept;
    }
    algebra->forms++;
    describe_form(algebra, form);
    return form;
}

static int degree_after(enum lyap_op op, int a, int b)
{
    if (op == LYAP_OP_MUL || ((op == LYAP_OP_DIV || op == LYAP_OP_ADD) && !b))
        return a + b < LYAP_NONLINEAR ? a + b : LYAP_NONLINEAR;
    return a || b ? LYAP_NONLINEAR : 0;
}

static struct lyap_traits describe_term(const struct lyap_term *term)
{
    struct lyap_traits a = term->operand[0]->traits, b = {0};
    if (term->operand[1])
        b = term->operand[1]->traits;
    return (struct lyap_traits){
        .input_degree = degree_after(term->op, a.input_degree, b.input_degree),
        .motion_degree = degree_after(term->op, a.motion_degree, b.motion_degree),
        .depth = MAX(a.depth, b.depth) + 1,
        .has_state = a.has_state || b.has_state,
        .shape = hash_mix(hash_mix(hash_mix(2, term->op), a.shape), b.shape)};
}

static struct lyap_value term_value(struct lyap_algebra *algebra, enum lyap_op op,
                                    const struct lyap_form *a, const struct lyap_form *b,
                                    struct lyap_text_span span)
{
    struct lyap_term *term = lyap_resize(NULL, 1, sizeof *term);
    *term = (struct lyap_term){.op = op, .operand = {a, b}, .span = span};
    struct lyap_term *kept =
        *(struct lyap_term **)tsearch(term, &algebra->term_tree, compare_terms);
    if (kept != term) {
        free(term);
        return lyap_value_atom(algebra, kept->atom, 1);
    }
    algebra->term = (struct lyap_term **)lyap_grow((void *)algebra->term, algebra->terms,
                                                   sizeof(struct lyap_term *));
    term->atom = algebra->variables + algebra->terms;
    term->traits = describe_term(term);
    algebra->term[algebra->terms++] = term;
    return lyap_value_atom(algebra, term->atom, 1);
}

/* Moves the weight of a lone atom into `weight`, so that 2 x y and 3 x y share one term. */
static const struct lyap_form *unweighted(struct lyap_algebra *algebra,
                                          const struct lyap_form *form, double *weight)
{
    if (form->count != 1 || form->constant != 0)
        return form;
    *weight *= form->part[0].factor;
    return lyap_value_keep(algebra, lyap_value_atom(algebra, form->part[0].atom, 1));
}

static struct lyap_value product(struct lyap_algebra *algebra, const struct lyap_form *a,
                                 const struct lyap_form *b, struct lyap_text_span span)
{
    double weight = 1;
    a = unweighted(algebra, a, &weight);
    b = unweighted(algebra, b, &weight);
    struct lyap_value value = a == b ? term_value(algebra, LYAP_OP_SQUARE, a, NULL, span)
                                     : term_value(algebra, LYAP_OP_MUL, a, b, span);
    scale(algebra, &value, weight, 1);
    return value;
}

static const struct lyap_form *whole_power(struct lyap_algebra *algebra,
                                           const struct lyap_form *base, int exponent,
                                           struct lyap_text_span span)
{
    if (exponent == 1)
        return base;
    const struct lyap_form *part =
        whole_power(algebra, base, exponent % 2 ? exponent - 1 : exponent / 2, span);
    return lyap_value_keep(algebra, product(algebra, part, exponent % 2 ? base : part, span));
}

static struct lyap_value power(struct lyap_algebra *algebra, const struct lyap_form *base,
                               const struct lyap_form *exponent, struct lyap_text_span span)
{
    double size = fabs(exponent->constant);
    if (!exponent->count && exponent->constant == 0.5)
        return term_value(algebra, LYAP_OP_SQRT, base, NULL, span);
    if (exponent->count || size != floor(size) || size > MAX_EXPANDED_POWER)
        return term_value(algebra, LYAP_OP_POW, base, exponent, span);
    if (size == 0)
        return lyap_value_constant(algebra, 1);
    const struct lyap_form *whole = whole_power(algebra, base, (int)size, span);
    if (exponent->constant > 0)
        return lyap_value_of(algebra, whole);
    return term_value(algebra, LYAP_OP_DIV,
                      lyap_value_keep(algebra, lyap_value_constant(algebra, 1)), whole, span);
}

/* Does what needs no term, and says whether it was done. `finite` tells how that went. */
static bool apply_linear(struct lyap_algebra *algebra, enum lyap_op op, struct lyap_value *a,
                         struct lyap_value b, bool *finite)
{
    if (!a->count && !b.count) {
        lyap_operation(op)->single(&(struct lyap_kernel_shapes){.rows = 1, .columns = 1},
                                   &a->constant, &b.constant, &a->constant);
    } else if (op == LYAP_OP_ADD || op == LYAP_OP_SUB) {
        if (op == LYAP_OP_SUB)
            scale(algebra, &b, -1, 1);
        lyap_value_add(a, b);
    } else if (op == LYAP_OP_NEG || (op == LYAP_OP_MUL && !b.count)) {
        *finite = scale(algebra, a, op == LYAP_OP_NEG ? -1 : b.constant, 1);
    } else if (op == LYAP_OP_MUL && !a->count) {
        *finite = scale(algebra, &b, a->constant, 1);
        *a = b;
    } else if (op == LYAP_OP_DIV && !b.count) {
        *finite = scale(algebra, a, 1, b.constant);
    } else {
        return false;
    }
    return true;
}

static bool apply_nonlinear(struct lyap_algebra *algebra, enum lyap_op op, struct lyap_value *a,
                            struct lyap_value b, struct lyap_text_span span)
{
    const struct lyap_form *second = lyap_value_keep(algebra, b);
    const struct lyap_form *first = lyap_value_keep(algebra, *a);
    bool finite = true;
    /* An operand may have cancelled to a constant. */
    if (!first->count || !second->count) {
        *a = lyap_value_of(algebra, first);
        if (apply_linear(algebra, op, a, lyap_value_of(algebra, second), &finite))
            return finite;
        algebra->top = a->first;
    }
    if (op == LYAP_OP_MUL)
        *a = product(algebra, first, second, span);
    else if (op == LYAP_OP_POW)
        *a = power(algebra, first, second, span);
    else
        *a =
            term_value(algebra, op, first, lyap_operation(op)->operands == 2 ? second : NULL, span);
    return finite;
}

int lyap_value_apply(struct lyap_algebra *algebra, enum lyap_op op, struct lyap_value *a,
                     struct lyap_value b, struct lyap_text_span span, struct lyap_error *error)
{
    bool finite = true;
    if (!apply_linear(algebra, op, a, b, &finite))
        finite = apply_nonlinear(algebra, op, a, b, span);
    if (!finite || !isfinite(a->constant))
        return lyap_fail_at(error, lyap_span_place(span), "'%.*s' is not a finite number",
                            LYAP_QUOTE(span));
    if (algebra->terms > LYAP_MAX_TERMS)
        return lyap_fail_at(error, lyap_span_place(span),
                            "the plant has more than %d nonlinear terms", LYAP_MAX_TERMS);
    if (algebra->terms && algebra->term[algebra->terms - 1]->traits.depth > LYAP_MAX_TERM_DEPTH)
        return lyap_fail_at(error, lyap_span_place(span),
                            "nonlinear terms are nested more than %d deep", LYAP_MAX_TERM_DEPTH);
    return 0;
}

const struct lyap_form *lyap_form_whole(struct lyap_algebra *algebra, const struct lyap_form *form,
                                        struct lyap_text_span span)
{
    if (form->count < 2)
        return form;
    const struct lyap_form *zero = lyap_value_keep(algebra, lyap_value_constant(algebra, 0));
    return lyap_value_keep(algebra, term_value(algebra, LYAP_OP_ADD, form, zero, span));
}

const struct lyap_term *lyap_form_nonaffine_term(const struct lyap_algebra *algebra,
                                                 const struct lyap_form *form)
{
    for (size_t k = form->linear; k < form->count; k++) {
        const struct lyap_term *term = lyap_algebra_term(algebra, form->part[k].atom);
        if (term->traits.input_degree < LYAP_NONLINEAR)
            continue;
        for (size_t j = 0; j < 2 && term->operand[j]; j++)
            if (term->operand[j]->traits.input_degree == LYAP_NONLINEAR)
                return lyap_form_nonaffine_term(algebra, term->operand[j]);
        return term;
    }
    return NULL;
}
