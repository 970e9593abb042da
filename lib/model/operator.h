/*
 * The learned policy, a neural operator, for real time in single precision; network.c defines it.
 */
#ifndef LYAP_MODEL_OPERATOR_H
#define LYAP_MODEL_OPERATOR_H

#include "model/network.h"

/* The columns of operator.fixed.cells. A cell is the mean of a run of states, or one context. */
enum {
    LYAP_CELL_FIRST,
    LYAP_CELL_COUNT,
    LYAP_CELL_COORDINATE,
    LYAP_CELL_WEIGHT,
    LYAP_CELL_FIELDS
};

/* The rows of operator.lift: two features of a cell, then those that all cells share. */
enum {
    LYAP_FEATURE_VALUE,
    LYAP_FEATURE_COORDINATE,
    LYAP_FEATURE_ONE,
    LYAP_FEATURE_SIZE,
    LYAP_FEATURE_CONTEXT /* and on, one for each, unless the context enters as cells */
};

/* The size of the error is sqrt(its weighted mean square + this), and enters as a logarithm. */
#define LYAP_OPERATOR_FLOOR 1e-6
#define LYAP_OPERATOR_LOG_FACTOR 0.125

struct lyap_operator;

/* Evaluates each kernel once, and factors it where that is cheaper. */
struct lyap_operator *lyap_operator_new(const struct lyap_weights *weights,
                                        const struct lyap_plant *plant, struct lyap_error *error);
void lyap_operator_free(struct lyap_operator *net);
size_t lyap_operator_work_size(const struct lyap_operator *net);
size_t lyap_operator_channels(const struct lyap_operator *net);

/* Real-time safe. Adds to `command`. `unit` is struct lyap_blend's; `features` may be NULL. */
void lyap_operator_add(const struct lyap_operator *net, const double *unit, double *work,
                       const double *z, double *command, double *features);

#endif
