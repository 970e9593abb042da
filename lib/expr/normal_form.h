/*
 * Expressions in a normal form: a constant plus a weighted sum of atoms. An atom is a variable or
 * a term, which is one nonlinear operation on such forms. This is what lifts the linear part.
 */
#ifndef LYAP_EXPR_NORMAL_FORM_H
#define LYAP_EXPR_NORMAL_FORM_H

#include "expr/parser.h"

#define LYAP_MAX_TERMS 250000
#define LYAP_MAX_TERM_DEPTH 4000 /* a chain of 32 joints needs about half */
/* A degree of this means anything but affine. */
#define LYAP_NONLINEAR 2

struct lyap_traits {
    int input_degree, motion_degree; /* in the inputs; in states and inputs together */
    int depth;
    bool has_state;
    uint64_t shape; /* equal where only constants and the choice of variables differ */
};

/* Atom k is variable k or, from `variables` on, a term. */
struct lyap_part {
    size_t atom;
    double factor;
};

/* Equal forms are one object. Parts are in order of atom, so `linear` variables come first. */
struct lyap_form {
    size_t id;
    struct lyap_traits traits;
    double constant;
    size_t count, linear;
    struct lyap_part part[];
};

struct lyap_term {
    size_t atom;
    enum lyap_op op;
    const struct lyap_form *operand[2]; /* the second may be NULL */
    struct lyap_traits traits;
    struct lyap_text_span span; /* where it was first met */
};

/* A form in the making. Values stack: one that is combined or kept must be the newest. */
struct lyap_value {
    double constant;
    size_t first, count;
};

struct lyap_algebra {
    size_t states, first_input, variables;
    size_t terms, forms;
    size_t effort; /* parts handled so far, which callers may cap */
    struct lyap_term **term;
    struct lyap_part *stack;
    size_t top, room;
    void *form_tree, *term_tree;
};

void lyap_algebra_clear(struct lyap_algebra *algebra);
const struct lyap_term *lyap_algebra_term(const struct lyap_algebra *algebra, size_t atom);

struct lyap_value lyap_value_constant(const struct lyap_algebra *algebra, double constant);
struct lyap_value lyap_value_atom(struct lyap_algebra *algebra, size_t atom, double factor);
struct lyap_value lyap_value_of(struct lyap_algebra *algebra, const struct lyap_form *form);
/* a = a + b, where b was made right after a. */
void lyap_value_add(struct lyap_value *a, struct lyap_value b);
/* a = op(a, b), likewise. An operation of one operand is given a constant b, which it ignores. */
int lyap_value_apply(struct lyap_algebra *algebra, enum lyap_op op, struct lyap_value *a,
                     struct lyap_value b, struct lyap_text_span span, struct lyap_error *error);
/* Takes the value off the stack. The form lasts as long as the algebra. */
const struct lyap_form *lyap_value_keep(struct lyap_algebra *algebra, struct lyap_value value);

/*
 * The same value as one atom, so that sums which hold it share its work and do not copy its parts.
 * That term is LYAP_OP_ADD of the form and 0, and no other term is an addition.
 */
const struct lyap_form *lyap_form_whole(struct lyap_algebra *algebra, const struct lyap_form *form,
                                        struct lyap_text_span span);

/* The innermost term that makes a form other than affine in the inputs, or NULL. */
const struct lyap_term *lyap_form_nonaffine_term(const struct lyap_algebra *algebra,
                                                 const struct lyap_form *form);

#endif
