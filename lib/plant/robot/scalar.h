/*
 * Arithmetic on normal forms, for an algorithm that is written out operation by operation.
 * Constants fold, so the same code gives numbers where all its operands are numbers.
 */
#ifndef LYAP_PLANT_ROBOT_SCALAR_H
#define LYAP_PLANT_ROBOT_SCALAR_H

#include "expr/expand.h"

typedef const struct lyap_form *lyap_scalar;

/* A constant of a plant file. With a formula, it follows the parameters that have a tolerance. */
struct lyap_quantity {
    double value;
    const struct lyap_syntax_tree *formula;
    struct lyap_element element;
};

/* After a failure, whose message is the expander's, all results are 0. */
struct lyap_calculator {
    struct lyap_expander *expander;
    struct lyap_text_span span; /* to blame */
    bool failed;
};

/* weight a b, or weight a where b is NULL. */
struct lyap_addend {
    double weight;
    lyap_scalar a, b;
};

lyap_scalar lyap_scalar_constant(struct lyap_calculator *calculator, double value);
lyap_scalar lyap_scalar_variable(struct lyap_calculator *calculator, size_t variable);
lyap_scalar lyap_scalar_quantity(struct lyap_calculator *calculator, struct lyap_quantity quantity);
/* `b` is NULL for an operation of one operand. */
lyap_scalar lyap_scalar_apply(struct lyap_calculator *calculator, enum lyap_op op, lyap_scalar a,
                              lyap_scalar b);
/* The sum is kept whole: it is computed once, however many later sums hold it. */
lyap_scalar lyap_scalar_sum(struct lyap_calculator *calculator, size_t count,
                            const struct lyap_addend *product);
#define LYAP_SUM(calculator, ...)                                                                  \
    lyap_scalar_sum(calculator, LYAP_COUNT(((const struct lyap_addend[]){__VA_ARGS__})),           \
                    (const struct lyap_addend[]){__VA_ARGS__})

static inline bool lyap_scalar_is(lyap_scalar scalar, double value)
{
    return !scalar->count && scalar->constant == value;
}

#endif
