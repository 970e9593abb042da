/* The QP solver under a clock, for qp_agreement.py. */
#include "math/qp.h"

#include <math.h>
#include <time.h>

#define REPEATS 5

double qp_timed(const struct lyap_qp *problem, const uint64_t *warm,
                struct lyap_qp_solution *solution);

/* The least of a few runs, in seconds. */
double qp_timed(const struct lyap_qp *problem, const uint64_t *warm,
                struct lyap_qp_solution *solution)
{
    double least = INFINITY;
    for (int run = 0; run < REPEATS; run++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        lyap_qp_solve(problem, warm, solution);
        clock_gettime(CLOCK_MONOTONIC, &end);
        least = fmin(least, (double)(end.tv_sec - start.tv_sec) +
                                1e-9 * (double)(end.tv_nsec - start.tv_nsec));
    }
    return least;
}
