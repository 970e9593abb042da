/*
 * The dual active-set method of Goldfarb and Idnani: start at the unconstrained minimum, and add
 * violated constraints one at a time. One that cannot be added proves, with the active ones, that
 * the QP is infeasible, and shows by how much their lowest rank must be relaxed. Pivots of the dual
 * simplex method then lead from that conflict to the worst one, on the same factors.
 */
#include "math/qp.h"

#include "base/number.h"
#include "math/qp_active_set.h"

#define SIZE LYAP_QP_MAX_SIZE
#define SATISFIED LYAP_QP_SATISFIED
#define DEPENDENT LYAP_QP_DEPENDENT
#define NONE SIZE

size_t lyap_qp_work_size(size_t size, size_t most_rows)
{
    size_t bytes = sizeof(struct lyap_qp_head) + size * sizeof(struct lyap_qp_constraint);
    return bytes / sizeof(double) + size + 2 * size * size + most_rows;
}

static struct lyap_active_set bind(const struct lyap_qp *problem)
{
    const size_t size = problem->size;
    struct lyap_qp_head *head = (void *)problem->work;
    struct lyap_qp_constraint *active = (void *)(head + 1);
    double *u = (void *)(active + size), *q = u + size, *r = q + size * size;
    return (struct lyap_active_set){problem,         head, active, {size, head->count, q, r}, u,
                                    r + size * size, 0};
}

static bool may_iterate(struct lyap_active_set *set)
{
    bool may = set->iterations < LYAP_QP_MAX_ITERATIONS(set->problem->size);
    set->iterations += may;
    return may;
}

/* The ranks below may now need less than they were given. */
static void relax(struct lyap_qp_head *head, int rank, double violation)
{
    head->violation[rank] = violation;
    while (++rank < LYAP_QP_RANKS)
        head->violation[rank] = head->floor[rank];
}

/* No rank can do better than each of its rows alone. True if that relaxed one. */
static bool take_new_rows(struct lyap_active_set *set)
{
    const struct lyap_qp *problem = set->problem;
    struct lyap_qp_head *head = set->head;
    bool relaxed = false;
    for (size_t r = head->rows_seen; r < problem->row_count; r++) {
        const double *normal = problem->normals + r * problem->size;
        int rank = problem->rows[r].rank;
        double least = 0;
#pragma omp simd reduction(+ : least)
        for (size_t j = 0; j < problem->size; j++)
            least += lyap_min(normal[j] * problem->low[j], normal[j] * problem->high[j]);
        least -= problem->rows[r].limit;
        head->floor[rank] = lyap_max(least, head->floor[rank]);
        if (least > head->violation[rank]) {
            relax(head, rank, least);
            relaxed = true;
        }
        set->scale[r] = -1;
    }
    head->rows_seen = problem->row_count;
    return relaxed;
}

/* The method needs multipliers that are not negative, which new limits do not promise. */
static void restore_multipliers(struct lyap_active_set *set)
{
    while (true) {
        lyap_qp_place(set);
        size_t leaving = NONE;
        double least = 0;
        for (size_t i = 0; i < set->qr.count; i++)
            if (set->active[i].multiplier < least) {
                least = set->active[i].multiplier;
                leaving = i;
            }
        if (leaving == NONE)
            return;
        lyap_qp_deactivate(set, leaving);
        set->iterations++;
    }
}

/* The candidate and the active constraints of negative weight cannot all hold. */
static void relax_conflict(struct lyap_active_set *set, const struct lyap_qp_candidate *conflict)
{
    int rank = conflict->constraint.rank;
    for (size_t i = 0; i < set->qr.count; i++)
        if (conflict->weight[i] < -DEPENDENT && set->active[i].rank > rank)
            rank = set->active[i].rank;
    double relief = conflict->constraint.rank == rank ? conflict->constraint.scale : 0;
    for (size_t i = 0; i < set->qr.count; i++)
        if (conflict->weight[i] < -DEPENDENT && set->active[i].rank == rank)
            relief -= conflict->weight[i] * set->active[i].scale;
    if (rank != LYAP_QP_BOX_RANK) { /* a rise that rounding lost would let the search go round */
        double before = set->head->violation[rank], rise = (conflict->excess + SATISFIED) / relief;
        relax(set->head, rank, before + lyap_max(rise, LYAP_QP_ROUNDING * before));
    }
    lyap_qp_place(set);
}

/*
 * A conflict's normals sum to zero, so any multiple of them may be added to `weights`. Takes the
 * least that leaves none positive, and lets the conflict's candidate replace the constraint whose
 * weight that ends. False if no multiple does.
 */
static bool pivot(struct lyap_active_set *set, struct lyap_qp_candidate *conflict,
                  const double *weights)
{
    size_t leaving = NONE;
    double multiple = 0;
    for (size_t i = 0; i < set->qr.count; i++) {
        if (weights[i] <= DEPENDENT)
            continue;
        if (!(conflict->weight[i] < -DEPENDENT))
            return false;
        if (weights[i] > -conflict->weight[i] * multiple) {
            multiple = weights[i] / -conflict->weight[i];
            leaving = i;
        }
    }
    if (leaving == NONE)
        return true;
    lyap_qp_deactivate(set, leaving);
    if (lyap_qp_decompose(set, conflict))
        lyap_qp_activate(set, conflict);
    lyap_qp_place(set);
    return true;
}

static bool is_conflict(const struct lyap_active_set *set, struct lyap_qp_candidate *candidate)
{
    bool conflict = !lyap_qp_decompose(set, candidate) && candidate->excess > 0;
    for (size_t i = 0; i < set->qr.count; i++)
        conflict &= candidate->weight[i] <= DEPENDENT;
    return conflict;
}

static void resolve(struct lyap_active_set *set, struct lyap_qp_candidate *conflict)
{
    struct lyap_qp_candidate other, *next = &other;
    do {
        relax_conflict(set, conflict);
        if (!may_iterate(set) || !lyap_qp_find_violated(set, next) ||
            lyap_qp_decompose(set, next) || !pivot(set, conflict, next->weight)) {
            for (size_t i = 0; i < set->qr.count; i++)
                next->weight[i] = -set->active[i].multiplier;
            pivot(set, conflict, next->weight);
            break;
        }
        struct lyap_qp_candidate *spent = conflict;
        conflict = next;
        next = spent;
    } while (is_conflict(set, conflict));
    restore_multipliers(set);
}

/* Moves until the candidate holds, and lets go of each constraint whose multiplier reaches zero. */
static void add_constraint(struct lyap_active_set *set, struct lyap_qp_candidate *candidate)
{
    const struct lyap_qp *problem = set->problem;
    while (true) {
        bool independent = lyap_qp_decompose(set, candidate);
        double step = independent ? lyap_max(candidate->excess, 0) / candidate->square : INFINITY;
        size_t leaving = NONE;
        for (size_t i = 0; i < set->qr.count; i++) {
            double weight = candidate->weight[i];
            if (weight > DEPENDENT && set->active[i].multiplier < step * weight) {
                step = set->active[i].multiplier / weight;
                leaving = i;
            }
        }
        if (!independent && leaving == NONE) {
            resolve(set, candidate);
            return;
        }
        for (size_t i = 0; i < set->qr.count; i++)
            set->active[i].multiplier -= step * candidate->weight[i];
        candidate->constraint.multiplier += step;
        for (size_t j = 0; j < problem->size && independent; j++)
            set->u[j] -= step * candidate->rest[j] * problem->unit[j];
        if (leaving == NONE) {
            lyap_qp_activate(set, candidate);
            return;
        }
        lyap_qp_deactivate(set, leaving);
        set->iterations++;
    }
}

static void finish(struct lyap_active_set *set, struct lyap_qp_solution *solution)
{
    const struct lyap_qp *problem = set->problem;
    struct lyap_qp_candidate candidate;
    bool violated;
    while ((violated = lyap_qp_find_violated(set, &candidate)) && may_iterate(set))
        add_constraint(set, &candidate);
    set->head->count = set->qr.count;
    solution->converged = !violated;
    solution->iterations = set->iterations;
    for (int rank = 0; rank < LYAP_QP_RANKS; rank++)
        solution->violation[rank] = set->head->violation[rank];
    /* A command that is at a limit but for rounding goes out as that limit. */
    for (size_t j = 0; j < problem->size; j++) {
        double u = set->u[j], near = u == problem->target[j] ? 0 : SATISFIED * problem->unit[j];
        if (!(u > problem->low[j] + near))
            u = problem->low[j];
        solution->u[j] = u > problem->high[j] - near ? problem->high[j] : u;
    }
}

void lyap_qp_solve(const struct lyap_qp *problem, const uint64_t *warm,
                   struct lyap_qp_solution *solution)
{
    static const struct lyap_qp_head fresh;
    *(struct lyap_qp_head *)(void *)problem->work = fresh;
    struct lyap_active_set set = bind(problem);
    for (size_t j = 0; j < problem->size; j++)
        set.u[j] = problem->target[j];
    take_new_rows(&set);
    if (warm)
        lyap_qp_activate_named(&set, warm);
    if (set.qr.count)
        restore_multipliers(&set);
    finish(&set, solution);
}

void lyap_qp_resume(const struct lyap_qp *problem, struct lyap_qp_solution *solution)
{
    struct lyap_active_set set = bind(problem);
    if (take_new_rows(&set))
        restore_multipliers(&set);
    finish(&set, solution);
}
