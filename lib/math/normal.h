/* The standard normal distribution. */
#ifndef LYAP_MATH_NORMAL_H
#define LYAP_MATH_NORMAL_H

/* Solves P(normal > sigmas) = chance. */
double lyap_normal_quantile(double chance);

#endif
