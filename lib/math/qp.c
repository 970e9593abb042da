/*
 * The dual active-set method of Goldfarb and Idnani: start at the unconstrained minimum, and add
 * violated constraints one at a time. One that cannot be added proves, with the active ones, that
 * the QP is infeasible, and shows by how much their lowest rank must be relaxed. The solver then
 * starts again.
 */
#include "math/qp.h"

#include "math/kernels.h"

#include <math.h>
#include <string.h>

#define SIZE LYAP_QP_MAX_SIZE
#define BOX_RANK (-1)
#define MAX_ITERATIONS 1000
/* In units of distance, a row is met within SATISFIED, and depends on others within DEPENDENT. */
#define SATISFIED 1e-11
#define DEPENDENT 1e-9
/* A row that changes over the box by less than this share of its limit is a constant. */
#define CONSTANT 1e-11

/* A row or a side of the box, with a normal of length 1 in units of distance. */
struct qp_constraint {
    double normal[SIZE];
    double excess;
    double length; /* of the normal as given */
    double multiplier;
    int rank;
};

struct active_set {
    const struct lyap_qp *problem;
    struct lyap_qp_solution result;
    struct qp_constraint active[SIZE];
    size_t active_count;
    int iterations;
};

double lyap_qp_row_excess(const struct lyap_qp_row *row, size_t size, const double *u)
{
    return lyap_short_dot(size, row->normal, u) - row->limit;
}

/* No rank can do better than each of its rows alone. */
static void relax_to_the_box(struct active_set *solver)
{
    const struct lyap_qp *problem = solver->problem;
    for (size_t r = 0; r < problem->row_count; r++) {
        const struct lyap_qp_row *row = &problem->rows[r];
        double least = -row->limit;
        for (size_t j = 0; j < problem->size; j++)
            least += row->normal[j] * (row->normal[j] > 0 ? problem->low[j] : problem->high[j]);
        if (least > solver->result.violation[row->rank])
            solver->result.violation[row->rank] = least;
    }
}

static bool find_violated_bound(const struct active_set *solver, struct qp_constraint *constraint)
{
    const struct lyap_qp *problem = solver->problem;
    *constraint = (struct qp_constraint){.excess = SATISFIED, .rank = BOX_RANK};
    for (size_t j = 0; j < problem->size; j++) {
        double above = (solver->result.u[j] - problem->high[j]) / problem->unit[j];
        double below = (problem->low[j] - solver->result.u[j]) / problem->unit[j];
        double excess = above > below ? above : below;
        if (excess > constraint->excess) {
            *constraint = (struct qp_constraint){.excess = excess, .length = 1, .rank = BOX_RANK};
            constraint->normal[j] = above > below ? 1 : -1;
        }
    }
    return constraint->length > 0;
}

/* The most violated row of the highest rank that has one. */
static bool find_violated_row(const struct active_set *solver, struct qp_constraint *constraint)
{
    const struct lyap_qp *problem = solver->problem;
    *constraint = (struct qp_constraint){.rank = LYAP_QP_RANKS};
    for (size_t r = 0; r < problem->row_count; r++) {
        const struct lyap_qp_row *row = &problem->rows[r];
        double relaxed = solver->result.violation[row->rank];
        double excess = lyap_qp_row_excess(row, problem->size, solver->result.u) - relaxed;
        if (row->rank > constraint->rank || excess <= 0)
            continue;
        struct qp_constraint found = {.rank = row->rank};
        for (size_t j = 0; j < problem->size; j++)
            found.normal[j] = row->normal[j] * problem->unit[j];
        found.length = sqrt(lyap_short_dot(problem->size, found.normal, found.normal));
        double rounding = 1e-15 * (fabs(row->limit) + relaxed);
        if (found.length <= CONSTANT * fabs(row->limit) ||
            excess <= SATISFIED * found.length + rounding)
            continue;
        found.excess = excess / found.length;
        for (size_t j = 0; j < problem->size; j++)
            found.normal[j] /= found.length;
        if (found.rank < constraint->rank || found.excess > constraint->excess)
            *constraint = found;
    }
    return constraint->length > 0;
}

/* Gram-Schmidt against `count` orthonormal rows, done twice because of rounding. */
static void orthogonalise(size_t size, size_t count, double basis[][SIZE], double *vector,
                          double *parts)
{
    memset(parts, 0, count * sizeof *parts);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++) {
            double part = lyap_short_dot(size, basis[i], vector);
            parts[i] += part;
            for (size_t j = 0; j < size; j++)
                vector[j] -= part * basis[i][j];
        }
}

/* By QR: normal = sum(dual_step[i] active[i].normal) + primal_step, which is orthogonal to them. */
static void decompose(const struct active_set *solver, const double *normal, double *dual_step,
                      double *primal_step)
{
    size_t size = solver->problem->size;
    double basis[SIZE][SIZE], triangle[SIZE][SIZE];
    for (size_t i = 0; i < solver->active_count; i++) {
        memcpy(basis[i], solver->active[i].normal, sizeof basis[i]);
        orthogonalise(size, i, basis, basis[i], triangle[i]);
        triangle[i][i] = sqrt(lyap_short_dot(size, basis[i], basis[i]));
        for (size_t j = 0; j < size; j++)
            basis[i][j] /= triangle[i][i];
    }
    memcpy(primal_step, normal, SIZE * sizeof *primal_step);
    orthogonalise(size, solver->active_count, basis, primal_step, dual_step);
    for (size_t i = solver->active_count; i-- > 0;) {
        for (size_t k = i + 1; k < solver->active_count; k++)
            dual_step[i] -= triangle[k][i] * dual_step[k];
        dual_step[i] /= triangle[i][i];
    }
}

static void restart(struct active_set *solver)
{
    solver->active_count = 0;
    memcpy(solver->result.u, solver->problem->target, solver->problem->size * sizeof(double));
}

/* `constraint` and the active constraints with a negative dual step cannot all hold. */
static void relax_conflict(struct active_set *solver, const struct qp_constraint *constraint,
                           const double *dual_step)
{
    int rank = constraint->rank;
    for (size_t i = 0; i < solver->active_count; i++)
        if (dual_step[i] < -DEPENDENT && solver->active[i].rank > rank)
            rank = solver->active[i].rank;
    double relief = constraint->rank == rank ? 1 / constraint->length : 0;
    for (size_t i = 0; i < solver->active_count; i++)
        if (dual_step[i] < -DEPENDENT && solver->active[i].rank == rank)
            relief -= dual_step[i] / solver->active[i].length;
    if (rank != BOX_RANK)
        solver->result.violation[rank] += (constraint->excess + SATISFIED) / relief;
    restart(solver);
}

/* Moves until `constraint` holds, letting go of each active constraint whose multiplier reaches
 * zero. */
static void add_constraint(struct active_set *solver, struct qp_constraint constraint)
{
    const struct lyap_qp *problem = solver->problem;
    while (solver->iterations++ < MAX_ITERATIONS) {
        double dual_step[SIZE], primal_step[SIZE];
        decompose(solver, constraint.normal, dual_step, primal_step);
        double step_norm2 = lyap_short_dot(problem->size, primal_step, primal_step);
        bool independent =
            solver->active_count < problem->size && step_norm2 > DEPENDENT * DEPENDENT;
        double step = independent ? constraint.excess / step_norm2 : INFINITY;
        size_t leaving = SIZE;
        for (size_t i = 0; i < solver->active_count; i++)
            if (dual_step[i] > DEPENDENT && solver->active[i].multiplier / dual_step[i] < step) {
                step = solver->active[i].multiplier / dual_step[i];
                leaving = i;
            }
        if (!independent && leaving == SIZE) {
            relax_conflict(solver, &constraint, dual_step);
            return;
        }
        for (size_t i = 0; i < solver->active_count; i++)
            solver->active[i].multiplier -= step * dual_step[i];
        constraint.multiplier += step;
        if (independent) {
            constraint.excess -= step * step_norm2;
            for (size_t j = 0; j < problem->size; j++)
                solver->result.u[j] -= step * primal_step[j] * problem->unit[j];
        }
        if (leaving == SIZE) {
            solver->active[solver->active_count++] = constraint;
            return;
        }
        solver->active[leaving] = solver->active[--solver->active_count];
    }
}

struct lyap_qp_solution lyap_qp_solve(const struct lyap_qp *problem)
{
    struct active_set solver = {.problem = problem};
    relax_to_the_box(&solver);
    restart(&solver);
    while (solver.iterations < MAX_ITERATIONS && !solver.result.converged) {
        struct qp_constraint constraint;
        if (find_violated_bound(&solver, &constraint) || find_violated_row(&solver, &constraint))
            add_constraint(&solver, constraint);
        else
            solver.result.converged = true;
    }
    /* A command that is at a limit but for rounding goes out as that limit. */
    for (size_t j = 0; j < problem->size; j++) {
        double *u = &solver.result.u[j];
        double near = *u == problem->target[j] ? 0 : SATISFIED * problem->unit[j];
        if (!(*u > problem->low[j] + near))
            *u = problem->low[j];
        else if (*u > problem->high[j] - near)
            *u = problem->high[j];
    }
    return solver.result;
}
