/*
 * Linear matrix inequalities (LMIs) for an uncertain quadratic form on an uncertain linear plant.
 * Each is convex in the form's coordinates, so it is checked at their corners, by a Cholesky
 * factorisation with room for all rounding.
 */
#ifndef LYAP_VERIFY_LMI_H
#define LYAP_VERIFY_LMI_H

#include "base/memory.h"
#include "verify/hessian_enclosure.h"

/* For one thread. */
struct lyap_lmi;
struct lyap_lmi *lyap_lmi_new(struct lyap_pool **pool, size_t states, size_t inputs);

/* Borrows the form, and returns the middle of `system`, which is [A B]. NULL unless P > 0. */
const double *lyap_lmi_pose(struct lyap_lmi *lmi, const struct lyap_hessian_form *form,
                            const struct lyap_interval *system);

/*
 * The decay condition of certificate/conditions.h as an LMI: under u = gain z, for every z. With a
 * `period`, the system is the mean rate over a held step that long, and V falls by `alpha` times
 * that.
 */
bool lyap_lmi_decays(struct lyap_lmi *lmi, const double *gain, double alpha, double period);

/* A level under which |row k . z| <= limit[k] for each of `count` rows; 0 if none is found. */
double lyap_lmi_level(struct lyap_lmi *lmi, size_t count, const double *rows, const double *limit);

#endif
