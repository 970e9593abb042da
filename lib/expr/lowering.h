/* The nonlinear parts of some forms as a circuit, whose inputs are the arguments and switches. */
#ifndef LYAP_EXPR_LOWERING_H
#define LYAP_EXPR_LOWERING_H

#include "expr/circuit.h"
#include "expr/terms.h"

/* More rows, or more summands, than this are a field and not a mechanism. */
#define LYAP_FIELD_SIZE 32
/* Any further sums are differentiated through. */
#define LYAP_MAX_HUBS 256

/*
 * The circuit's targets are, in order:
 * - for each row that has terms, the sum of its own;
 * - the terms that a whole field of rows shares, which a matrix spreads faster than a tape;
 * - the hubs: sums over a field that terms go on to use. Derivatives are taken up to a hub and on
 *   from it, so the Jacobian of x mean(x^2) is a diagonal plus a column times a row.
 */
struct lyap_lowered_forms {
    struct lyap_circuit circuit;
    size_t own, shared, hubs;
    uint32_t *target;
    struct lyap_sparse mix; /* of the shared terms into the rows; unfinished, and the caller's */
};

void lyap_lower_forms(struct lyap_lowered_forms *lowering, struct lyap_algebra *algebra,
                      size_t rows, const struct lyap_form *const *row,
                      const struct lyap_terms *terms, const struct lyap_term_inputs *inputs);
void lyap_lowered_forms_clear(struct lyap_lowered_forms *lowering);

#endif
