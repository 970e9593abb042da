/* What training needs of the inverse of P at the grid's nodes: V's scale, and steepest ascent. */
#ifndef LYAP_TRAIN_METRIC_H
#define LYAP_TRAIN_METRIC_H

#include "train/parameters.h"

struct lyap_metric;

struct lyap_metric *lyap_metric_new(struct lyap_parameters *parameters);
void lyap_metric_free(struct lyap_metric *metric);

/* After the parameters have moved: exports them, and sets their gauge. False if P is unusable. */
bool lyap_metric_update(struct lyap_metric *metric);
/* The gauge follows the other parameters, so its entry in a gradient is handed on to theirs. */
void lyap_metric_chain(struct lyap_metric *metric, double *gradient);
/* solution = (P at a grid node, with the gauge)^-1 vector. Any thread may call it. */
void lyap_metric_solve(const struct lyap_metric *metric, size_t node, const double *vector,
                       double *solution);

#endif
