/* Osborne's balancing of a matrix: units for the states in which a system is well scaled. */
#ifndef LYAP_MATH_BALANCING_H
#define LYAP_MATH_BALANCING_H

#include <stddef.h>

/*
 * Row v of `jacobian` is d (the states' rates) / d variable v, and the states come first. `unit`
 * has a size for each variable. A state's is changed only where it is far from balanced.
 */
void lyap_balancing_units(size_t states, size_t variables, const double *jacobian, double *unit);

#endif
