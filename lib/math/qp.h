/*
 * A small dense quadratic program (QP): minimise |(u - target) / unit|^2 over a box, subject to
 * linear inequalities that are ranked by priority. Where rows conflict, it minimises each rank's
 * greatest violation in turn, and then the distance. Real-time safe.
 *
 * An iteration changes one active constraint or relaxes one conflict, and takes at most about
 * size * (row_count + 20 size) multiplications. A call stops at LYAP_QP_MAX_ITERATIONS(size), but
 * may spend `size` more on a warm start, and as many on finishing the step under way. From cold,
 * harsh problems took up to 8 for each variable if feasible, and up to 30 if five ranks conflicted.
 */
#ifndef LYAP_MATH_QP_H
#define LYAP_MATH_QP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LYAP_QP_MAX_SIZE 32
#define LYAP_QP_RANKS 5
#define LYAP_QP_MAX_ITERATIONS(size) (100 + 40 * (size))

/* normal . u <= limit. Rank 0 gives way last. */
struct lyap_qp_row {
    double limit;
    int rank;
    uint32_t key; /* the caller's name for the row, by which a later problem starts warm */
};

struct lyap_qp {
    size_t size;
    const double *target;
    const double *low, *high; /* never relaxed */
    const double *unit;       /* distance is the norm of (u - target) / unit */
    const double *normals;    /* `size` for each row */
    const struct lyap_qp_row *rows;
    size_t row_count;
    double *work; /* lyap_qp_work_size() doubles, which need no clearing and hold no pointer */
};

struct lyap_qp_solution {
    double u[LYAP_QP_MAX_SIZE];      /* always inside the box */
    double violation[LYAP_QP_RANKS]; /* the least that each rank's worst row can have */
    size_t iterations;
    bool converged; /* false if the cap on iterations ended the search */
};

size_t lyap_qp_work_size(size_t size, size_t most_rows);

/*
 * `warm` is NULL, or `size` numbers from lyap_qp_active_set(). Any numbers are safe, and zeros are
 * a cold start. They change the answer only by rounding, but so replay needs them in the state.
 */
void lyap_qp_solve(const struct lyap_qp *problem, const uint64_t *warm,
                   struct lyap_qp_solution *solution);
/* Goes on from the last call's factors. Since then rows may have been appended, and no more. */
void lyap_qp_resume(const struct lyap_qp *problem, struct lyap_qp_solution *solution);
/* Names the rows and the sides of the box that the last call left active, in `size` numbers. */
void lyap_qp_active_set(const struct lyap_qp *problem, uint64_t *warm);

/* normal . u - limit */
double lyap_qp_row_excess(const struct lyap_qp *problem, size_t row, const double *u);

#endif
