/*
 * Where a plant's state must stay. Each constraint has a margin, which is negative where it is
 * broken. Evaluation is real-time safe, in the plant's `work`, and leaves the rates' linearisation.
 */
#ifndef LYAP_PLANT_CONSTRAINTS_H
#define LYAP_PLANT_CONSTRAINTS_H

#include "plant/plant.h"

#define LYAP_MAX_CONSTRAINTS 4096

struct lyap_constraint {
    const char *name;
    long state;        /* of a limit or a range; -1 for an expression */
    double side, edge; /* that margin is side * (state - edge) */
    struct lyap_place place;
};

/* The file's `constraints`, then the states' `limits`, then the ends of their ranges. */
struct lyap_constraints {
    size_t expressions, hard, count; /* where each of those parts ends */
    const struct lyap_constraint *constraint;
};

const struct lyap_constraints *lyap_plant_constraints(const struct lyap_plant *plant);
/* Writes `count` margins. */
void lyap_constraint_margins(const struct lyap_plant *plant, double *work, const double *point,
                             double *margin);
/* The first hard constraint that a point breaks by more than rounding, or NULL. */
const struct lyap_constraint *lyap_constraint_broken(const struct lyap_plant *plant, double *work,
                                                     const double *point);

/* A constraint's margin as a graph, with a row for each sample. */
lyap_node lyap_constraint_graph(const struct lyap_plant *plant, struct lyap_graph *graph,
                                lyap_node point, size_t index);

void lyap_constraints_linearise(const struct lyap_plant *plant, double *work, const double *point);
/* After that: d margin / d state, for each of the expressions. */
void lyap_constraints_column(const struct lyap_plant *plant, const double *work, size_t state,
                             double *column);

#endif
