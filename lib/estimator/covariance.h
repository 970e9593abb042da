/*
 * The algebra of the full block's covariance P. A frame's readings each change P by a term of rank
 * one. Those terms wait, and are added together in one product. Meanwhile only P's diagonal is
 * current, and the rest must be read through this file.
 */
#ifndef LYAP_ESTIMATOR_COVARIANCE_H
#define LYAP_ESTIMATOR_COVARIANCE_H

#include "estimator/memory.h"

/* The size of the estimator's `product`, in doubles. */
size_t lyap_covariance_work_size(const struct lyap_kalman *kalman);

/* covariance = F covariance F' + Q. No term may be waiting. */
void lyap_covariance_predict(struct lyap_estimator *estimator, double *covariance);
/* The same so many times over, by repeated squaring. It pays, and has room, from this delay on. */
#define LYAP_LEAST_LEAP 32
void lyap_covariance_leap(struct lyap_estimator *estimator, double *covariance, uint64_t periods);

/* The rest are about the filtered P, and write to the estimator's `column`, which they return. */
const double *lyap_covariance_row(struct lyap_estimator *estimator, size_t slot);
/* P times the full block's part of a vector over all variables. */
const double *lyap_covariance_times(struct lyap_estimator *estimator, const double *vector);

/* P += factor link link', on the states alone. */
void lyap_covariance_widen(struct lyap_estimator *estimator, double factor, const double *link);
/* P -= factor link link', but for the entries between two variables that do not learn now. */
void lyap_covariance_narrow(struct lyap_estimator *estimator, double factor, const double *link);
/* Adds the terms that wait. */
void lyap_covariance_settle(struct lyap_estimator *estimator);

/* In a coast only states and loads learn. */
static inline bool lyap_learns(const struct lyap_estimator *estimator, size_t slot)
{
    const struct lyap_kalman *kalman = estimator->kalman;
    return !lyap_estimator_coasts(estimator) || slot < kalman->full_states ||
           kalman->full[slot] - kalman->first_load < kalman->plant->inputs;
}

#endif
