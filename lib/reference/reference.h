/* The reference from which errors are measured: the equilibrium that holds a setpoint. */
#ifndef LYAP_REFERENCE_REFERENCE_H
#define LYAP_REFERENCE_REFERENCE_H

#include "base/memory.h"
#include "reference/tangent.h"

/* The equilibrium for one setpoint, and how it moves with context. Flat. */
struct lyap_reference {
    double context[LYAP_MAX_CONTEXTS];
    double setpoint[LYAP_MAX_INPUTS];
    bool reachable, has_tangent;
    _Alignas(LYAP_CACHE_LINE) double point[]; /* then its Jacobian, and its tangent */
};

/* In bytes. */
size_t lyap_reference_size(const struct lyap_plant *plant);
void lyap_reference_solve(struct lyap_reference *reference, const struct lyap_plant *plant,
                          double *plant_work, const double *context, const double *setpoint);
/* d point / d context[index] */
const double *lyap_reference_jacobian(const struct lyap_reference *reference,
                                      const struct lyap_plant *plant, size_t index);
/* After a solve, for setpoints that move. Overwrites the plant's linearisation. */
void lyap_reference_add_tangent(struct lyap_reference *reference, const struct lyap_plant *plant,
                                double *plant_work);
static inline const double *lyap_reference_tangent(const struct lyap_reference *reference,
                                                   const struct lyap_plant *plant)
{
    return reference->point + (1 + plant->contexts) * lyap_plant_point_size(plant);
}
/* The equilibrium, a point, at a context near the reference's. */
void lyap_reference_at(const struct lyap_reference *reference, const struct lyap_plant *plant,
                       const double *context, double *point);
/* Moves that point to where it is with `disturbance` added to the states' rates. */
void lyap_reference_disturb(const struct lyap_plant *plant, double *plant_work,
                            const double *disturbance, double *point);

/*
 * The point alone, and its Jacobian in the context unless that is NULL, a row for each. False if
 * the setpoint cannot be held; the point is then the nearest that was found, limits aside.
 * Real-time safe. All solves overwrite the plant's linearisation in `plant_work`.
 */
bool lyap_reference_point(const struct lyap_plant *plant, double *plant_work, const double *context,
                          const double *setpoint, double *point, double *jacobian);

#endif
