/*
 * A small dense quadratic program (QP): minimise |(u - target) / unit|^2 over a box, subject to
 * linear inequalities that are ranked by priority. It is solved by a dual active-set method. Real-
 * time safe.
 */
#ifndef LYAP_MATH_QP_H
#define LYAP_MATH_QP_H

#include <stdbool.h>
#include <stddef.h>

#define LYAP_QP_MAX_SIZE 32
#define LYAP_QP_RANKS 5

/* normal . u <= limit. Rank 0 gives way last. */
struct lyap_qp_row {
    double normal[LYAP_QP_MAX_SIZE];
    double limit;
    int rank;
};

struct lyap_qp {
    size_t size;
    const double *target;
    const double *low, *high; /* never relaxed */
    const double *unit;       /* distance is the norm of (u - target) / unit */
    const struct lyap_qp_row *rows;
    size_t row_count;
};

struct lyap_qp_solution {
    double u[LYAP_QP_MAX_SIZE];      /* always inside the box */
    double violation[LYAP_QP_RANKS]; /* the least that each rank's worst row can have */
    bool converged;                  /* false if the cap on iterations ended the search */
};

/* Where rows conflict, minimises each rank's greatest violation in turn, and then the distance. */
struct lyap_qp_solution lyap_qp_solve(const struct lyap_qp *problem);

/* normal . u - limit */
double lyap_qp_row_excess(const struct lyap_qp_row *row, size_t size, const double *u);

#endif
