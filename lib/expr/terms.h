/*
 * The nonlinear terms of some forms: the inputs that they need, and their graph for training and
 * proofs. There, terms of one shape lie side by side, so a field of them is a few nodes.
 */
#ifndef LYAP_EXPR_TERMS_H
#define LYAP_EXPR_TERMS_H

#include "expr/normal_form.h"
#include "math/sparse.h"

struct lyap_terms {
    size_t count; /* that the rows hold directly */
    /*
     * Arguments are linear in the point. After them come the switches, each the sign() of a
     * surface that is affine in the point: held apart so that a step can solve for them.
     */
    struct lyap_sparse arguments, surfaces;
    double *surface_offset;
    struct lyap_graph *graph;
    /* The input has one more column, unused, so that no choice of its columns is the whole. */
    lyap_node input, value;
    struct lyap_sparse mix; /* of the value into the rows */
};

struct lyap_term_inputs {
    bool is_used, is_switch;
    /* Each operand's linear part, over its first weight; or, in the first, the switch. */
    size_t argument[2];
};

/*
 * `inputs` is zeroed, and has an entry for each term of the algebra. The terms are to be cleared
 * whether or not this fails; false if they are too many.
 */
bool lyap_terms_build(struct lyap_terms *terms, struct lyap_algebra *algebra, size_t rows,
                      const struct lyap_form *const *row, struct lyap_term_inputs *inputs);
void lyap_terms_clear(struct lyap_terms *terms);

#endif
