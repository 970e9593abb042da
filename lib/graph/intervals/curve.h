/* The functions of one variable that a tape may hold, each enclosed with two derivatives. */
#ifndef LYAP_GRAPH_INTERVALS_CURVE_H
#define LYAP_GRAPH_INTERVALS_CURVE_H

#include "graph/graph.h"
#include "math/interval.h"

/*
 * `op` is one of the graph's operations with one operand, or one of these: LYAP_OP_MAX is
 * max(x, 0), LYAP_OP_DIV is 1 / x, and LYAP_OP_POW is x to the `exponent`.
 */
struct lyap_curve {
    enum lyap_op op;
    double exponent;
};

/* The first derivative holds every secant, so it is unbounded at a jump; the second, at a kink. */
struct lyap_curve_bounds {
    struct lyap_interval value, derivative, second_derivative;
};

struct lyap_curve_bounds lyap_curve_enclose(struct lyap_curve curve, struct lyap_interval x);

#endif
