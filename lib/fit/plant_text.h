/* The plant's own file, with what a fit has found in place of its guesses. */
#ifndef LYAP_FIT_PLANT_TEXT_H
#define LYAP_FIT_PLANT_TEXT_H

#include "fit/fit.h"

/* YAML to free(), whose paths hold for a file at `path`. NULL on error. */
char *lyap_fitted_plant_text(const struct lyap_plant *plant, const struct lyap_fit *fit,
                             const char *path, struct lyap_error *error);

/* A value to as many digits as its tolerance deserves, and a bound rounded up to two. */
double lyap_rounded_value(double value, double tolerance);
double lyap_rounded_bound(double bound);

#endif
