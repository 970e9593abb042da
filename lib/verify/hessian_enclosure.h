/*
 * A certificate over a cell of contexts as an uncertain quadratic form. With y = basis z, there
 * are symmetric D and D~, each within `radius` entry by entry, and e in the cube, such that
 *
 *     V = z' P(e) z + y' D y,   grad V = 2 P(e) z + 2 basis' D~ y,   P(e) = p + sum e[j] slope[j].
 *
 * The ICNN enters through its Hessian's range, of which D and D~ are means along the ray to z.
 */
#ifndef LYAP_VERIFY_HESSIAN_ENCLOSURE_H
#define LYAP_VERIFY_HESSIAN_ENCLOSURE_H

#include "base/memory.h"
#include "math/kernels.h"
#include "verify/theorem.h"

struct lyap_hessian_form {
    size_t channels, coordinates;
    double *p, *slope; /* states x states; `coordinates` slopes */
    double *basis;     /* channels x states */
    double *radius;    /* channels x channels */
    double size;       /* bounds the norm of all that was summed, for rounding */
};

static inline double lyap_norm(size_t count, const double *a)
{
    return sqrt(lyap_dot(count, a, a));
}

/* For one thread. Valid wherever V <= level. */
struct lyap_hessian_enclosure;
struct lyap_hessian_enclosure *lyap_hessian_enclosure_new(struct lyap_pool **pool,
                                                          const struct lyap_theorem *theorem,
                                                          double level);

/* NULL if the cell is too wide. Valid until the next call. */
const struct lyap_hessian_form *lyap_enclose_hessian(struct lyap_hessian_enclosure *hessian,
                                                     const struct lyap_interval *cell);

#endif
