/* The peak of a sampled loop's sensitivity function, by Laub's frequency response method. */
#ifndef LYAP_LINALG_SENSITIVITY_H
#define LYAP_LINALG_SENSITIVITY_H

#include <stddef.h>

/*
 * The greatest singular value of I + K inverse(z I - A - B K) B over a grid on the unit circle;
 * infinite if the loop is unstable. Takes (A + B K)', B' and K, and destroys them.
 */
double lyap_sensitivity_peak(size_t states, size_t inputs, double *closed, double *b, double *gain);

#endif
