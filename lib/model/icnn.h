/*
 * The input-convex neural network (ICNN) in the CLF, for real time; lyap_network_icnn() defines it.
 * The gradient is by backpropagation, and second derivatives are forward over reverse. All are
 * added to the caller's arrays. Schedules and work are as in model.h.
 */
#ifndef LYAP_MODEL_ICNN_H
#define LYAP_MODEL_ICNN_H

#include "math/kernels.h"
#include "model/grid.h"

#define LYAP_MAX_LAYERS 8
#define LYAP_MAX_WIDTH 1024

struct lyap_icnn;

/* The activation function that the weights name. */
enum lyap_rectifier lyap_icnn_rectifier(const struct lyap_weights *weights);

struct lyap_icnn *lyap_icnn_new(const struct lyap_weights *weights, size_t states, size_t contexts,
                                const double *scale, struct lyap_error *error);
void lyap_icnn_free(struct lyap_icnn *icnn);
size_t lyap_icnn_schedule_size(const struct lyap_icnn *icnn);
size_t lyap_icnn_work_size(const struct lyap_icnn *icnn);

void lyap_icnn_schedule(const struct lyap_icnn *icnn, const struct lyap_blend *blend,
                        double *schedule);
double lyap_icnn_value(const struct lyap_icnn *icnn, const double *schedule, double *work,
                       const double *z);
void lyap_icnn_gradient(const struct lyap_icnn *icnn, const double *schedule, double *work,
                        double *gradient);
void lyap_icnn_hessian_product(const struct lyap_icnn *icnn, const double *schedule, double *work,
                               const double *direction, double *product);
double lyap_icnn_context_gradient(const struct lyap_icnn *icnn, const double *schedule,
                                  double *work, size_t context);

#endif
