#include "verify/cutting_planes.h"

#include "math/kernels.h"
#include "math/qp.h"

#include <string.h>

#define MOST_ROWS 96
/* A step goes this share further than the newest tangents need, so that the search ends. */
#define OVERSHOOT 0.3
/* In half ranges: less than this is the QP's rounding. */
#define ROUNDING 1e-12

/* Each row is in half ranges, so a violation is a distance. */
struct lyap_cutting_planes {
    struct lyap_qp problem;
    double low[LYAP_MAX_INPUTS], high[LYAP_MAX_INPUTS], unit[LYAP_MAX_INPUTS];
    double *normals, limit[MOST_ROWS];
    struct lyap_qp_row rows[MOST_ROWS];
    size_t added;
    double newest; /* the greatest violation among the rows since the last step */
    bool is_hopeless;
};

struct lyap_cutting_planes *lyap_cutting_planes_new(struct lyap_pool **pool,
                                                    const struct lyap_theorem *theorem)
{
    struct lyap_cutting_planes *planes = lyap_pool_alloc(pool, 1, sizeof *planes);
    size_t m = theorem->plant->inputs;
    for (size_t j = 0; j < m; j++) {
        planes->low[j] = theorem->command[j].lo;
        planes->high[j] = theorem->command[j].hi;
        planes->unit[j] = lyap_interval_radius(theorem->command[j]);
    }
    planes->normals = lyap_pool_doubles(pool, MOST_ROWS * m);
    planes->problem =
        (struct lyap_qp){.size = m,
                         .low = planes->low,
                         .high = planes->high,
                         .unit = planes->unit,
                         .normals = planes->normals,
                         .rows = planes->rows,
                         .work = lyap_pool_doubles(pool, lyap_qp_work_size(m, MOST_ROWS))};
    return planes;
}

void lyap_cutting_planes_clear(struct lyap_cutting_planes *planes)
{
    planes->added = 0;
    planes->newest = 0;
    planes->is_hopeless = false;
}

/* Once they are full, the oldest row gives way. */
void lyap_cutting_planes_add(struct lyap_cutting_planes *planes, const double *u, double value,
                             const double *slope)
{
    size_t m = planes->problem.size, row = planes->added % MOST_ROWS;
    double reach = 0, least = value, *normal = planes->normals + row * m;
    for (size_t j = 0; j < m; j++) {
        reach += fabs(slope[j]) * planes->unit[j];
        least += slope[j] * ((slope[j] > 0 ? planes->low[j] : planes->high[j]) - u[j]);
    }
    if (!(least <= 0 && isfinite(reach))) {
        planes->is_hopeless = true;
        return;
    }
    for (size_t j = 0; j < m; j++)
        normal[j] = slope[j] / reach;
    planes->limit[row] = lyap_dot(m, normal, u) - value / reach;
    planes->newest = lyap_max(planes->newest, value / reach);
    planes->added++;
}

bool lyap_cutting_planes_advance(struct lyap_cutting_planes *planes, double *u)
{
    struct lyap_qp *problem = &planes->problem;
    struct lyap_qp_solution nearest;
    double aim = OVERSHOOT * planes->newest + ROUNDING;
    if (planes->is_hopeless)
        return false;
    planes->newest = 0;
    problem->target = u;
    problem->row_count = planes->added < MOST_ROWS ? planes->added : MOST_ROWS;
    for (size_t row = 0; row < problem->row_count; row++)
        planes->rows[row] = (struct lyap_qp_row){planes->limit[row] - aim, 0, (uint32_t)row};
    lyap_qp_solve(problem, NULL, &nearest);
    memcpy(u, nearest.u, problem->size * sizeof *u);
    return !nearest.converged || nearest.violation[0] <= aim + ROUNDING;
}
