#include "plant/robot/scalar.h"

#include <float.h>
#include <math.h>

/* What is left of constants that cancel to this share is rounding, and would cost operations. */
#define CANCELLED (8 * DBL_EPSILON)

lyap_scalar lyap_scalar_constant(struct lyap_calculator *calculator, double value)
{
    struct lyap_algebra *algebra = &calculator->expander->algebra;
    return lyap_value_keep(algebra, lyap_value_constant(algebra, value));
}

lyap_scalar lyap_scalar_variable(struct lyap_calculator *calculator, size_t variable)
{
    struct lyap_algebra *algebra = &calculator->expander->algebra;
    return lyap_value_keep(algebra, lyap_value_atom(algebra, variable, 1));
}

static lyap_scalar keep(struct lyap_calculator *calculator, struct lyap_value value)
{
    return calculator->failed ? lyap_scalar_constant(calculator, 0)
                              : lyap_value_keep(&calculator->expander->algebra, value);
}

lyap_scalar lyap_scalar_quantity(struct lyap_calculator *calculator, struct lyap_quantity quantity)
{
    struct lyap_value value = lyap_value_constant(&calculator->expander->algebra, quantity.value);
    if (quantity.formula && !calculator->failed)
        calculator->failed =
            lyap_expand(calculator->expander, quantity.formula, quantity.element, &value);
    return keep(calculator, value);
}

static void apply(struct lyap_calculator *calculator, enum lyap_op op, struct lyap_value *a,
                  struct lyap_value b)
{
    struct lyap_expander *expander = calculator->expander;
    calculator->failed = calculator->failed || lyap_value_apply(&expander->algebra, op, a, b,
                                                                calculator->span, expander->error);
}

static struct lyap_value combine(struct lyap_calculator *calculator, enum lyap_op op, lyap_scalar a,
                                 lyap_scalar b)
{
    struct lyap_algebra *algebra = &calculator->expander->algebra;
    struct lyap_value value = lyap_value_of(algebra, a);
    apply(calculator, op, &value, b ? lyap_value_of(algebra, b) : lyap_value_constant(algebra, 0));
    return value;
}

lyap_scalar lyap_scalar_apply(struct lyap_calculator *calculator, enum lyap_op op, lyap_scalar a,
                              lyap_scalar b)
{
    return keep(calculator, combine(calculator, op, a, b));
}

/* In one order whatever their weights, so that a b and -b a are one term. */
static struct lyap_value multiply(struct lyap_calculator *calculator, lyap_scalar a, lyap_scalar b)
{
    bool swap = a->count && b->count && a->part[0].atom > b->part[0].atom;
    return combine(calculator, LYAP_OP_MUL, swap ? b : a, swap ? a : b);
}

lyap_scalar lyap_scalar_sum(struct lyap_calculator *calculator, size_t count,
                            const struct lyap_addend *product)
{
    struct lyap_algebra *algebra = &calculator->expander->algebra;
    struct lyap_value sum = lyap_value_constant(algebra, 0);
    double size = 0;
    for (const struct lyap_addend *next = product; next < product + count; next++) {
        struct lyap_value value =
            next->b ? multiply(calculator, next->a, next->b) : lyap_value_of(algebra, next->a);
        apply(calculator, LYAP_OP_MUL, &value, lyap_value_constant(algebra, next->weight));
        size += fabs(value.constant);
        lyap_value_add(&sum, value);
    }
    if (fabs(sum.constant) < CANCELLED * size)
        sum.constant = 0;
    return lyap_form_whole(algebra, keep(calculator, sum), calculator->span);
}
