/*
 * The nonlinear terms of some forms as one graph, phi(arguments), with its partial derivatives.
 * Terms of one shape are computed side by side, so a field of them costs a few vector operations.
 */
#ifndef LYAP_EXPR_TERMS_H
#define LYAP_EXPR_TERMS_H

#include "expr/normal_form.h"
#include "math/sparse.h"

struct lyap_terms {
    size_t count, partials;
    /*
     * Arguments are linear in the point. After them come the switches, each the sign() of a
     * surface that is affine in the point: held apart so that a step can solve for them.
     */
    struct lyap_sparse arguments, surfaces;
    double *surface_offset;
    /* Row a: the terms that argument or switch a moves. Each value is its partial's place + 1. */
    struct lyap_sparse pattern;
    struct lyap_graph *graph;
    lyap_node input, value, partial;
};

/* The graph's input has one more column, unused, so that no choice of its columns is the whole. */
size_t lyap_terms_input_width(const struct lyap_terms *terms);

/*
 * `place` has an entry for each term of the algebra, and gets where those of the rows are in phi.
 * The terms are to be cleared whether or not this fails; the error has no place.
 */
int lyap_terms_build(struct lyap_terms *terms, struct lyap_algebra *algebra, size_t rows,
                     const struct lyap_form *const *row, size_t *place, struct lyap_error *error);
void lyap_terms_clear(struct lyap_terms *terms);

#endif
