/* One step of a plant's states and declared context over any span of time, with its Jacobian. */
#ifndef LYAP_FIT_TRANSITION_H
#define LYAP_FIT_TRANSITION_H

#include "plant/stepper.h"

/* Spans are rounded to this part of the usual one, and the rest is interpolated. */
#define LYAP_TRANSITION_PARTS 64
#define LYAP_TRANSITION_LONGEST 1.5 /* of the usual span */

struct lyap_transition {
    const struct lyap_plant *plant;
    size_t size; /* states and declared context */
    double usual;
    struct lyap_stepper *stepper[2 * LYAP_TRANSITION_PARTS]; /* made when first needed */
    double *work, *probe, *next, *rates;
    size_t *variable;
};

struct lyap_transition lyap_transition_open(const struct lyap_plant *plant);
void lyap_transition_close(struct lyap_transition *transition);
/* No later span may be over LYAP_TRANSITION_LONGEST of this one. */
void lyap_transition_expect(struct lyap_transition *transition, double usual);

void lyap_transition_advance(struct lyap_transition *transition, const double *point, double span,
                             double *next);
/*
 * A row for each variable of the point, of its effect on `next`: from the graph's derivatives,
 * half way along the step. The parameters' rows are left alone unless they are asked for.
 */
void lyap_transition_jacobian(struct lyap_transition *transition, const double *point,
                              const double *next, double span, bool with_parameters,
                              double *jacobian);
/* The same by differences, which see what the graph does not: friction that sticks or turns. */
void lyap_transition_differences(struct lyap_transition *transition, const double *point,
                                 const double *next, double span, double *jacobian);

#endif
