/* Encloses the Jacobian of a function of the plant's point, over a box of points. */
#ifndef LYAP_VERIFY_JACOBIAN_ENCLOSURE_H
#define LYAP_VERIFY_JACOBIAN_ENCLOSURE_H

#include "base/memory.h"
#include "verify/bounder.h"
#include "verify/theorem.h"

enum lyap_point_function {
    LYAP_FUNCTION_RATES,     /* of the states */
    LYAP_FUNCTION_MEAN_RATE, /* their change over the held step, over its length */
    LYAP_FUNCTION_MARGINS    /* of the constraints that are expressions */
};

/* For one thread. */
struct lyap_jacobian_enclosure {
    size_t rows, width;
    void *bounds; /* the slope bounder's */
    struct lyap_affine *line;
    struct lyap_interval *jacobian;
};

struct lyap_jacobian_enclosure lyap_jacobian_enclosure_open(struct lyap_pool **pool,
                                                            const struct lyap_theorem *theorem,
                                                            enum lyap_point_function function);
/*
 * The linear bounder on a tape of the same Jacobian, row by row, in the variables listed. It
 * follows what cancels, but is costly, and blind to jumps.
 */
void *lyap_jacobian_lines_open(struct lyap_pool **pool, const struct lyap_theorem *theorem,
                               enum lyap_point_function function, size_t count,
                               const size_t *variable, size_t dimensions);
/*
 * rows x count, in the variables listed, valid until the next call. NULL if it is unbounded, as
 * across a jump.
 */
const struct lyap_interval *lyap_enclose_jacobian(struct lyap_jacobian_enclosure *enclosure,
                                                  const struct lyap_interval *box, size_t count,
                                                  const size_t *variable);

#endif
