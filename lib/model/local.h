/* A model near its reference, where V = z' P z and the LQR sends -K z. */
#ifndef LYAP_MODEL_LOCAL_H
#define LYAP_MODEL_LOCAL_H

#include "model/lqr_problem.h"
#include "model/model.h"

/* Over the states, then the inputs: a state's balanced unit, or half of an input's span. */
double lyap_linear_unit(const struct lyap_plant *plant, size_t index);
/* A slope in those units, or 0 if it is mere rounding. */
double lyap_linear_slope(double slope);

/* The rest is in the plant's own units, and P has the factor of V. */
/* Real-time safe: a schedule's P and K. `z` is scratch for the states. */
void lyap_model_local(const struct lyap_plant *plant, const struct lyap_model *model,
                      const double *schedule, double *work, double *z, double *p, double *k);

/* NULL if the model holds none, or has an ICNN. */
const struct lyap_lqr_problem *lyap_model_lqr_problem(const struct lyap_model *model);
/* Real-time safe, where it holds one: replaces a schedule's P and K, which then do not vary with
 * the context. */
void lyap_model_set_local(const struct lyap_model *model, const double *p, const double *k,
                          double *schedule);

#endif
