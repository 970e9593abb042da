/* Users' expressions in scenario files: a mapping from names to formulas, compiled together. */
#ifndef LYAP_SIM_FORMULA_H
#define LYAP_SIM_FORMULA_H

#include "plant/plant.h"

#define LYAP_MAX_INTEGRALS 16

/* What a key may name, and so where its value goes. */
enum lyap_target {
    LYAP_TARGET_INPUT,
    LYAP_TARGET_STATE, /* or context */
    LYAP_TARGET_CONTEXT,
    LYAP_TARGET_OUTPUT,
    LYAP_TARGET_SETPOINT,
    LYAP_TARGET_ORDER /* any name; values go out in the file's order */
};

/* What a formula may read besides parameters. */
struct lyap_formula_scope {
    double time;
    const double *point, *y;
    const double *setpoint, *setpoint_rate, *setpoint_acceleration;
    const double *integrals; /* LYAP_MAX_INTEGRALS of them, or NULL if none was named */
};

struct lyap_formula;

/* The places, among the targets of its kind, that "theta", "x" or "x[3]" stands for. */
int lyap_target_find(const struct lyap_plant *plant, enum lyap_target target, const char *name,
                     struct lyap_place place, size_t *first, size_t *count,
                     struct lyap_error *error);

/* The keys of `integrals`, which may be NULL, are further names. */
struct lyap_formula *lyap_formula_new(const struct lyap_plant *plant, const struct lyap_yaml *map,
                                      enum lyap_target target, const struct lyap_yaml *integrals,
                                      struct lyap_error *error);
/* A control law, and its integrands unless `integrals` is NULL. Free both, even on failure. */
int lyap_formula_law(const struct lyap_plant *plant, const struct lyap_yaml *law,
                     const struct lyap_yaml *integrals, struct lyap_formula **command,
                     struct lyap_formula **integrands, struct lyap_error *error);
void lyap_formula_free(struct lyap_formula *formula);

/* Both take NULL for no formula. Values go to their targets' places; the others stay. */
size_t lyap_formula_work_size(const struct lyap_formula *formula);
void lyap_formula_run(const struct lyap_formula *formula, double *work,
                      const struct lyap_formula_scope *scope, double *values);
/*
 * Likewise for a formula of setpoints, with their derivatives in time. False, with zeros for
 * those, where they are not finite or the setpoints depend on the machine's own motion.
 */
bool lyap_formula_move(const struct lyap_formula *formula, double *work,
                       const struct lyap_formula_scope *scope, double *setpoint, double *rate,
                       double *acceleration);

#endif
