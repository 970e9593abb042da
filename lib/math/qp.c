/*
 * A dual active-set method: start at the target, and add the violated rows one at a time. When a
 * row cannot be added, it and the active rows prove a conflict and show by how much their lowest
 * rank must give way; the search starts again with that rank relaxed.
 */
#include "math/qp.h"

#include <math.h>
#include <string.h>

#define SIZE LYAP_PROJECTION_SIZE
#define BOX_RANK (-1)
#define MAX_ITERATIONS 1000
/* In units of distance, a row is met within SATISFIED, and depends on others within DEPENDENT. */
#define SATISFIED 1e-11
#define DEPENDENT 1e-9
/* A row that changes over the box by less than this share of its limit is a constant. */
#define CONSTANT 1e-11

/* A row or a side of the box, with a normal of length 1 in units of distance. */
struct face {
    double normal[SIZE];
    double excess;
    double length; /* of the normal as given */
    double multiplier;
    int rank;
};

struct active_set {
    const struct lyap_qp *problem;
    struct lyap_qp_solution result;
    struct face active[SIZE];
    size_t active_count;
    int iterations;
};

static double dot(size_t size, const double *a, const double *b)
{
    double sum = 0;
    for (size_t j = 0; j < size; j++)
        sum += a[j] * b[j];
    return sum;
}

double lyap_qp_row_excess(const struct lyap_qp_row *row, size_t size, const double *u)
{
    return dot(size, row->normal, u) - row->limit;
}

/* No rank can do better than each of its rows alone. */
static void relax_to_the_box(struct active_set *search)
{
    const struct lyap_qp *problem = search->problem;
    for (size_t r = 0; r < problem->row_count; r++) {
        const struct lyap_qp_row *row = &problem->rows[r];
        double least = -row->limit;
        for (size_t j = 0; j < problem->size; j++)
            least += row->normal[j] * (row->normal[j] > 0 ? problem->low[j] : problem->high[j]);
        if (least > search->result.violation[row->rank])
            search->result.violation[row->rank] = least;
    }
}

static bool find_box_face(const struct active_set *search, struct face *face)
{
    const struct lyap_qp *problem = search->problem;
    *face = (struct face){.excess = SATISFIED, .rank = BOX_RANK};
    for (size_t j = 0; j < problem->size; j++) {
        double above = (search->result.u[j] - problem->high[j]) / problem->unit[j];
        double below = (problem->low[j] - search->result.u[j]) / problem->unit[j];
        double excess = above > below ? above : below;
        if (excess > face->excess) {
            *face = (struct face){.excess = excess, .length = 1, .rank = BOX_RANK};
            face->normal[j] = above > below ? 1 : -1;
        }
    }
    return face->length > 0;
}

/* The most violated row of the highest rank that has one. */
static bool find_row_face(const struct active_set *search, struct face *face)
{
    const struct lyap_qp *problem = search->problem;
    *face = (struct face){.rank = LYAP_PROJECTION_RANKS};
    for (size_t r = 0; r < problem->row_count; r++) {
        const struct lyap_qp_row *row = &problem->rows[r];
        double relaxed = search->result.violation[row->rank];
        double excess = lyap_qp_row_excess(row, problem->size, search->result.u) - relaxed;
        if (row->rank > face->rank || excess <= 0)
            continue;
        struct face found = {.rank = row->rank};
        for (size_t j = 0; j < problem->size; j++)
            found.normal[j] = row->normal[j] * problem->unit[j];
        found.length = sqrt(dot(problem->size, found.normal, found.normal));
        double rounding = 1e-15 * (fabs(row->limit) + relaxed);
        if (found.length <= CONSTANT * fabs(row->limit) ||
            excess <= SATISFIED * found.length + rounding)
            continue;
        found.excess = excess / found.length;
        for (size_t j = 0; j < problem->size; j++)
            found.normal[j] /= found.length;
        if (found.rank < face->rank || found.excess > face->excess)
            *face = found;
    }
    return face->length > 0;
}

/* Takes from `vector` its parts along `count` orthonormal rows. Twice, for the rounding. */
static void orthogonalise(size_t size, size_t count, double basis[][SIZE], double *vector,
                          double *parts)
{
    memset(parts, 0, count * sizeof *parts);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++) {
            double part = dot(size, basis[i], vector);
            parts[i] += part;
            for (size_t j = 0; j < size; j++)
                vector[j] -= part * basis[i][j];
        }
}

/* normal = sum(share[i] active[i].normal) + rest, with rest orthogonal to the active normals. */
static void decompose(const struct active_set *search, const double *normal, double *share,
                      double *rest)
{
    size_t size = search->problem->size;
    double basis[SIZE][SIZE], triangle[SIZE][SIZE];
    for (size_t i = 0; i < search->active_count; i++) {
        memcpy(basis[i], search->active[i].normal, sizeof basis[i]);
        orthogonalise(size, i, basis, basis[i], triangle[i]);
        triangle[i][i] = sqrt(dot(size, basis[i], basis[i]));
        for (size_t j = 0; j < size; j++)
            basis[i][j] /= triangle[i][i];
    }
    memcpy(rest, normal, SIZE * sizeof *rest);
    orthogonalise(size, search->active_count, basis, rest, share);
    for (size_t i = search->active_count; i-- > 0;) {
        for (size_t k = i + 1; k < search->active_count; k++)
            share[i] -= triangle[k][i] * share[k];
        share[i] /= triangle[i][i];
    }
}

static void restart(struct active_set *search)
{
    search->active_count = 0;
    memcpy(search->result.u, search->problem->target, search->problem->size * sizeof(double));
}

/* `face` and the active faces with a negative share cannot all hold. */
static void relax_conflict(struct active_set *search, const struct face *face, const double *share)
{
    int rank = face->rank;
    for (size_t i = 0; i < search->active_count; i++)
        if (share[i] < -DEPENDENT && search->active[i].rank > rank)
            rank = search->active[i].rank;
    double relief = face->rank == rank ? 1 / face->length : 0;
    for (size_t i = 0; i < search->active_count; i++)
        if (share[i] < -DEPENDENT && search->active[i].rank == rank)
            relief -= share[i] / search->active[i].length;
    if (rank != BOX_RANK)
        search->result.violation[rank] += (face->excess + SATISFIED) / relief;
    restart(search);
}

/* Moves until `face` holds, letting go of each active face whose multiplier reaches zero. */
static void add_face(struct active_set *search, struct face face)
{
    const struct lyap_qp *problem = search->problem;
    while (search->iterations++ < MAX_ITERATIONS) {
        double share[SIZE], rest[SIZE];
        decompose(search, face.normal, share, rest);
        double freedom = dot(problem->size, rest, rest);
        bool independent = search->active_count < problem->size && freedom > DEPENDENT * DEPENDENT;
        double step = independent ? face.excess / freedom : INFINITY;
        size_t leaving = SIZE;
        for (size_t i = 0; i < search->active_count; i++)
            if (share[i] > DEPENDENT && search->active[i].multiplier / share[i] < step) {
                step = search->active[i].multiplier / share[i];
                leaving = i;
            }
        if (!independent && leaving == SIZE) {
            relax_conflict(search, &face, share);
            return;
        }
        for (size_t i = 0; i < search->active_count; i++)
            search->active[i].multiplier -= step * share[i];
        face.multiplier += step;
        if (independent) {
            face.excess -= step * freedom;
            for (size_t j = 0; j < problem->size; j++)
                search->result.u[j] -= step * rest[j] * problem->unit[j];
        }
        if (leaving == SIZE) {
            search->active[search->active_count++] = face;
            return;
        }
        search->active[leaving] = search->active[--search->active_count];
    }
}

struct lyap_qp_solution lyap_qp_solve(const struct lyap_qp *problem)
{
    struct active_set search = {.problem = problem};
    relax_to_the_box(&search);
    restart(&search);
    while (search.iterations < MAX_ITERATIONS && !search.result.converged) {
        struct face face;
        if (find_box_face(&search, &face) || find_row_face(&search, &face))
            add_face(&search, face);
        else
            search.result.converged = true;
    }
    /* A command that is at a limit but for rounding goes out as that limit. */
    for (size_t j = 0; j < problem->size; j++) {
        double *u = &search.result.u[j];
        double near = *u == problem->target[j] ? 0 : SATISFIED * problem->unit[j];
        if (!(*u > problem->low[j] + near))
            *u = problem->low[j];
        else if (*u > problem->high[j] - near)
            *u = problem->high[j];
    }
    return search.result;
}
