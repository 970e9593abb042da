/*
 * A circuit's values as straight-line code. There is one instruction, weight a b + c, and each
 * result takes the next register, so nothing is decoded. Runs of it alternate with runs of calls.
 */
#ifndef LYAP_EXPR_VALUE_TAPE_H
#define LYAP_EXPR_VALUE_TAPE_H

#include "expr/circuit.h"

#define LYAP_NO_REGISTER UINT32_MAX

struct lyap_value_tape {
    size_t first, end; /* the registers that it fills: with its constants, and then its results */
    size_t room;       /* the registers that a run needs */
    size_t nodes;      /* that the circuit had */
    size_t constants, runs;
    double *number; /* the constants, and then each instruction's weight */
    struct lyap_operand_registers *operand;
    struct lyap_tape_run *run;
};

/*
 * Compiles what the `wanted` nodes need, into registers from `first` on. `register_of` has an entry
 * for each node: those that have a register are taken as computed, and the others get theirs.
 */
void lyap_value_tape_build(struct lyap_value_tape *tape, const struct lyap_circuit *circuit,
                           size_t count, const uint32_t *wanted, size_t first,
                           uint32_t *register_of);
void lyap_value_tape_clear(struct lyap_value_tape *tape);

/* Real-time safe. */
void lyap_value_tape_run(const struct lyap_value_tape *tape, double *registers);

#endif
