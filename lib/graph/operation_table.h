/*
 * The element-wise operations, a row each. A new one is added here alone: each back end expands
 * only its own column, so liblyap holds no code of the offline ones. New rows go last, because the
 * order of a plant's sums follows the order of the rows.
 *
 *   name       LYAP_OP_name, and its name in model files
 *   function   its name in the expression language, or NULL
 *   operands   1 or 2: x and y. A dimension of 1 is repeated to fit
 *   simd       SIMD to compile the scalar kernel for each vector target, or LIBM
 *   value      the scalar kernel (operation.c)
 *   adjoint    of x if `first`, else of y, given the adjoint `seed` of the result z (gradient.c)
 *   lanes      its own lane kernel, or NULL to use the scalar one (lanes/lowering.c)
 *   tape       the same function as sums, products and curves (intervals/tape.c)
 *   enclosure  of the curve of this name and two derivatives, over x (intervals/curve.c)
 */
#ifndef LYAP_GRAPH_OPERATION_TABLE_H
#define LYAP_GRAPH_OPERATION_TABLE_H

/* clang-format off */
#define LYAP_ELEMENTWISE_OPERATIONS(ROW) \
    ROW(NEG, NULL, 1, SIMD, -x, OF(NEG, seed), \
        NULL, multiply(builder, constant(-1), x), no_curve()) \
    ROW(ABS, "abs", 1, SIMD, fabs(x), MUL(seed, OF(SIGN, x)), \
        NULL, CURVE, kink(x, lyap_interval_abs(x), -1)) \
    ROW(SIGN, "sign", 1, SIMD, x > 0 ? 1 : x < 0 ? -1 : x, LYAP_NO_NODE, \
        NULL, CURVE, staircase(lyap_sign(x.lo), lyap_sign(x.hi))) \
    ROW(STEP, "step", 1, SIMD, x > 0 ? 1 : 0, LYAP_NO_NODE, \
        NULL, CURVE, staircase(x.lo > 0, x.hi > 0)) \
    ROW(SQUARE, NULL, 1, SIMD, (x) * (x), MUL(MUL(seed, NUMBER(2)), x), \
        NULL, multiply(builder, x, x), no_curve()) \
    ROW(SQRT, "sqrt", 1, SIMD, sqrt(x), DIV(MUL(seed, NUMBER(0.5)), z), \
        NULL, CURVE, power(x, lyap_interval_sqrt(x), 0.5)) \
    ROW(EXP, "exp", 1, SIMD, lyap_smooth_exp(x), MUL(seed, z), \
        NULL, CURVE, exponential(lyap_interval_monotone(exp, x, 0, INFINITY))) \
    ROW(LOG, "log", 1, LIBM, log(x), DIV(seed, x), \
        NULL, CURVE, integral(monotone(log, x), power(x, lyap_interval_reciprocal(x), -1))) \
    ROW(SIN, "sin", 1, LIBM, sin(x), MUL(seed, OF(COS, x)), \
        NULL, CURVE, wave(lyap_interval_sin(x), lyap_interval_cos(x))) \
    ROW(COS, "cos", 1, LIBM, cos(x), MUL(OF(NEG, seed), OF(SIN, x)), \
        NULL, CURVE, wave(lyap_interval_cos(x), lyap_interval_neg(lyap_interval_sin(x)))) \
    ROW(TAN, "tan", 1, LIBM, tan(x), MUL(seed, ADD(OF(SQUARE, z), NUMBER(1))), \
        NULL, CURVE, tangent(lyap_interval_tan(x), 1)) \
    ROW(ASIN, "asin", 1, LIBM, asin(x), DIV(seed, OF(SQRT, SUB(NUMBER(1), OF(SQUARE, x)))), \
        NULL, CURVE, arcsine(x, monotone(asin, x), 1)) \
    ROW(ACOS, "acos", 1, LIBM, acos(x), \
        DIV(OF(NEG, seed), OF(SQRT, SUB(NUMBER(1), OF(SQUARE, x)))), \
        NULL, CURVE, arcsine(x, monotone(acos, x), -1)) \
    ROW(ATAN, "atan", 1, LIBM, atan(x), DIV(seed, ADD(OF(SQUARE, x), NUMBER(1))), \
        NULL, CURVE, arctangent(x)) \
    ROW(TANH, "tanh", 1, SIMD, lyap_smooth_tanh(x), MUL(seed, SUB(NUMBER(1), OF(SQUARE, z))), \
        kernels->tanh, CURVE, tangent(lyap_interval_monotone(tanh, x, -1, 1), -1)) \
    ROW(SIGMOID, "sigmoid", 1, SIMD, lyap_smooth_sigmoid(x), \
        MUL(seed, MUL(z, SUB(NUMBER(1), z))), NULL, CURVE, logistic(x)) \
    ROW(SOFTPLUS, "softplus", 1, SIMD, lyap_smooth_softplus(x), MUL(seed, OF(SIGMOID, x)), \
        NULL, CURVE, integral(lyap_interval_monotone(softplus, x, 0, INFINITY), logistic(x))) \
    ROW(FLOOR, "floor", 1, LIBM, floor(x), LYAP_NO_NODE, \
        NULL, CURVE, staircase(floor(x.lo), floor(x.hi))) \
    /* The ICNN's ramp and its derivative as single curves, which proofs bound more tightly. */ \
    ROW(RAMP, NULL, 1, LIBM, x <= 0 ? 0 : (x) * (x / (1 + x)) * (x / (1 + x)), \
        MUL(seed, OF(RAMP_SLOPE, x)), NULL, CURVE, integral(ramp(x), ramp_slope(x))) \
    ROW(RAMP_SLOPE, NULL, 1, LIBM, x <= 0 ? 0 : x / (1 + x) * x / (1 + x) * (3 + x) / (1 + x), \
        MUL(seed, ramp_curvature(graph, x)), NULL, CURVE, ramp_slope(x)) \
    /* Its operand, with no derivative. */ \
    ROW(DETACH, NULL, 1, LIBM, x, LYAP_NO_NODE, NULL, x, no_curve()) \
    ROW(ADD, NULL, 2, SIMD, x + y, seed, kernels->add, add(builder, x, y), no_curve()) \
    ROW(SUB, NULL, 2, SIMD, x - y, first ? seed : OF(NEG, seed), \
        kernels->subtract, add(builder, x, times(y, -1)), no_curve()) \
    ROW(MUL, NULL, 2, SIMD, (x) * (y), MUL(seed, first ? y : x), \
        kernels->multiply, multiply(builder, x, y), no_curve()) \
    ROW(DIV, NULL, 2, SIMD, x / y, first ? DIV(seed, y) : OF(NEG, MUL(DIV(seed, y), z)), \
        kernels->divide, divide(builder, x, y), power(x, lyap_interval_reciprocal(x), -1)) \
    ROW(POW, "pow", 2, LIBM, pow(x, y), \
        MUL(seed, first ? power_derivative(graph, x, y) : MUL(z, OF(LOG, x))), \
        NULL, power(builder, x, y), power(x, lyap_interval_pow(x, exponent), exponent)) \
    /* Unlike fmin and fmax, these two pass NaN on. */ \
    ROW(MIN, "min", 2, SIMD, (isnan(x) | (x < y)) ? x : y, MUL(seed, wins(graph, y, x, first)), \
        NULL, extreme(builder, x, y, -1), no_curve()) \
    ROW(MAX, "max", 2, SIMD, (isnan(x) | (x > y)) ? x : y, MUL(seed, wins(graph, x, y, first)), \
        NULL, extreme(builder, x, y, 1), kink(x, positive_part(x), 0)) \
    ROW(ATAN2, "atan2", 2, LIBM, atan2(x, y), MUL(seed, angle_derivative(graph, x, y, first)), \
        NULL, angle(builder, x, y), no_curve()) \
    /* A product that is 0 where either factor is, even if the other is not finite. */ \
    ROW(GATE, NULL, 2, SIMD, ((x == 0) | (y == 0)) ? 0 : (x) * (y), MUL(seed, first ? y : x), \
        NULL, multiply(builder, x, y), no_curve())
/* clang-format on */

#endif
