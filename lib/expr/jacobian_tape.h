/*
 * A circuit's Jacobian as straight-line code. The chain rule is swept over the linearised circuit
 * for eight seeds at a time, through only the nodes that they reach: forward from the sources or
 * in reverse from the targets, whichever takes fewer steps.
 */
#ifndef LYAP_EXPR_JACOBIAN_TAPE_H
#define LYAP_EXPR_JACOBIAN_TAPE_H

#include "expr/sweeps.h"
#include "expr/value_tape.h"
#include "math/sparse.h"

struct lyap_jacobian_tape {
    /* Row s: the targets that source s moves. Entry k stands for partial k of a run. */
    struct lyap_sparse pattern;
    struct lyap_value_tape slopes; /* of the calls, in registers after those of the values */
    struct lyap_sweeps sweeps;
    size_t tangents_at, room; /* in the registers */
};

/* Nodes. A source that is not an input cuts the circuit: its users see none of what moves it. */
struct lyap_jacobian_ends {
    size_t sources, targets;
    const uint32_t *source, *target;
};

/* `values` computes the targets, into `register_of`. False if it is too large; clear it anyway. */
bool lyap_jacobian_tape_build(struct lyap_jacobian_tape *tape, struct lyap_circuit *circuit,
                              const struct lyap_value_tape *values, const uint32_t *register_of,
                              struct lyap_jacobian_ends ends);
void lyap_jacobian_tape_clear(struct lyap_jacobian_tape *tape);

/*
 * Real-time safe, after a run of the values in the same registers. A derivative that is not finite
 * counts as 0, such as that of the root in v sqrt(v^2) at 0.
 */
void lyap_jacobian_tape_run(const struct lyap_jacobian_tape *tape, double *registers,
                            double *partials);

#endif
