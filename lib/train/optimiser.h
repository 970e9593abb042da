/*
 * Adam, run for each matrix of parameters in the eigenbases of its gradients' two covariances
 * (the method known as SOAP). Small networks that must be precise converge far faster so.
 */
#ifndef LYAP_TRAIN_OPTIMISER_H
#define LYAP_TRAIN_OPTIMISER_H

#include "train/parameters.h"

/* Doubles in the optimiser's memory, which starts as zeros and is flat. */
size_t lyap_optimiser_size(const struct lyap_parameters *parameters);
/* Clips the gradient in place. False, with nothing changed, where it is not finite. */
bool lyap_optimiser_step(double *memory, struct lyap_parameters *parameters, double rate,
                         bool moves_policy, double *gradient);

#endif
