#include "math/qp_active_set.h"

#include "math/kernels.h"

#include <math.h>
#include <sys/param.h>

#define SIZE LYAP_QP_MAX_SIZE
/* A row that changes over the box by less than this share of its limit is a constant. */
#define CONSTANT 1e-11
/* Rows are tested so many at a time, by a vector kernel if they are this wide. */
#define BATCH 64
#define WIDE 4
/* In a warm start 0 names nothing, the sides of the box follow, and then the rows' keys. */
#define FIRST_SIDE 1
#define FIRST_KEY (FIRST_SIDE + UINT64_C(2) * SIZE)
#define BUCKETS 251

double lyap_qp_row_excess(const struct lyap_qp *problem, size_t row, const double *u)
{
    const double *normal = problem->normals + row * problem->size;
    return (problem->size < WIDE ? lyap_short_dot(problem->size, normal, u)
                                 : lyap_dot(problem->size, normal, u)) -
           problem->rows[row].limit;
}

static double excess_at(const struct lyap_qp *problem, const struct lyap_qp_constraint *constraint,
                        const double *u)
{
    size_t j = constraint->index / 2;
    if (constraint->rank != LYAP_QP_BOX_RANK)
        return lyap_qp_row_excess(problem, constraint->index, u);
    return constraint->index % 2 ? problem->low[j] - u[j] : u[j] - problem->high[j];
}

static double relaxed(const struct lyap_active_set *set,
                      const struct lyap_qp_constraint *constraint, double excess)
{
    if (constraint->rank != LYAP_QP_BOX_RANK)
        excess -= set->head->violation[constraint->rank];
    return excess * constraint->scale;
}

static struct lyap_qp_constraint side_of_box(const struct lyap_qp *problem, size_t index)
{
    return (struct lyap_qp_constraint){
        .index = (uint32_t)index, .rank = LYAP_QP_BOX_RANK, .scale = 1 / problem->unit[index / 2]};
}

static struct lyap_qp_constraint row_of(struct lyap_active_set *set, size_t r)
{
    const struct lyap_qp *problem = set->problem;
    if (set->scale[r] < 0) {
        const double *normal = problem->normals + r * problem->size;
        double square = 0;
#pragma omp simd reduction(+ : square)
        for (size_t j = 0; j < problem->size; j++)
            square += (normal[j] * problem->unit[j]) * (normal[j] * problem->unit[j]);
        double length = sqrt(square);
        set->scale[r] = length > CONSTANT * fabs(problem->rows[r].limit) ? 1 / length : 0;
    }
    return (struct lyap_qp_constraint){
        .index = (uint32_t)r, .rank = problem->rows[r].rank, .scale = set->scale[r]};
}

static bool find_violated_side(const struct lyap_active_set *set, struct lyap_qp_constraint *found)
{
    const struct lyap_qp *problem = set->problem;
    double worst = LYAP_QP_SATISFIED;
    for (size_t j = 0; j < problem->size; j++) {
        double above = set->u[j] - problem->high[j], below = problem->low[j] - set->u[j];
        double excess = above > below ? above : below;
        if (excess > worst * problem->unit[j]) {
            *found = side_of_box(problem, 2 * j + (below > above));
            worst = excess * found->scale;
        }
    }
    return worst > LYAP_QP_SATISFIED;
}

static bool find_violated_row(struct lyap_active_set *set, struct lyap_qp_constraint *found)
{
    const struct lyap_qp *problem = set->problem;
    const size_t size = problem->size, count = problem->row_count;
    double products[BATCH], worst = 0;
    int rank = LYAP_QP_RANKS;
    for (size_t r = 0; r < count; r++) {
        const struct lyap_qp_row *row = &problem->rows[r];
        const double *normal = problem->normals + r * size;
        if (size >= WIDE && r % BATCH == 0)
            lyap_matvec(MIN(count - r, BATCH), size, normal, set->u, products);
        double product = size >= WIDE ? products[r % BATCH] : lyap_short_dot(size, normal, set->u);
        double violation = set->head->violation[row->rank];
        double excess = product - row->limit - violation;
        if (!(excess > 0) || row->rank > rank)
            continue;
        struct lyap_qp_constraint constraint = row_of(set, r);
        excess = (excess - LYAP_QP_ROUNDING * (fabs(row->limit) + violation)) * constraint.scale;
        if (excess > (row->rank < rank ? LYAP_QP_SATISFIED : worst)) {
            *found = constraint;
            worst = excess;
            rank = row->rank;
        }
    }
    return rank < LYAP_QP_RANKS;
}

bool lyap_qp_find_violated(struct lyap_active_set *set, struct lyap_qp_candidate *found)
{
    return find_violated_side(set, &found->constraint) ||
           find_violated_row(set, &found->constraint);
}

static bool split(const struct lyap_active_set *set, struct lyap_qp_candidate *candidate)
{
    const struct lyap_qp *problem = set->problem;
    const struct lyap_qp_constraint *constraint = &candidate->constraint;
    const size_t size = problem->size, index = constraint->index;
    if (constraint->rank == LYAP_QP_BOX_RANK)
        for (size_t j = 0; j < size; j++)
            candidate->rest[j] = (index == 2 * j) - (index == 2 * j + 1);
    else
        for (size_t j = 0; j < size; j++)
            candidate->rest[j] =
                problem->normals[index * size + j] * problem->unit[j] * constraint->scale;
    candidate->square = lyap_qr_split(&set->qr, candidate->rest, candidate->parts);
    return candidate->square > LYAP_QP_DEPENDENT * LYAP_QP_DEPENDENT;
}

bool lyap_qp_decompose(const struct lyap_active_set *set, struct lyap_qp_candidate *candidate)
{
    const struct lyap_qp_constraint *constraint = &candidate->constraint;
    bool independent = split(set, candidate);
    lyap_qr_weights(&set->qr, candidate->parts, candidate->weight);
    candidate->excess = relaxed(set, constraint, excess_at(set->problem, constraint, set->u));
    return independent;
}

void lyap_qp_activate(struct lyap_active_set *set, const struct lyap_qp_candidate *candidate)
{
    struct lyap_qp_constraint *entry = &set->active[set->qr.count];
    *entry = candidate->constraint;
    entry->at_target = excess_at(set->problem, entry, set->problem->target);
    lyap_qr_append(&set->qr, candidate->rest, candidate->square, candidate->parts);
}

void lyap_qp_deactivate(struct lyap_active_set *set, size_t k)
{
    lyap_qr_remove(&set->qr, k);
    for (; k < set->qr.count; k++)
        set->active[k] = set->active[k + 1];
}

void lyap_qp_place(struct lyap_active_set *set)
{
    const struct lyap_qp *problem = set->problem;
    double parts[SIZE], multiplier[SIZE], step[SIZE];
    for (size_t i = 0; i < set->qr.count; i++)
        parts[i] = relaxed(set, &set->active[i], set->active[i].at_target);
    lyap_qr_parts(&set->qr, parts);
    lyap_qr_weights(&set->qr, parts, multiplier);
    for (size_t i = 0; i < set->qr.count; i++)
        set->active[i].multiplier = multiplier[i];
    for (size_t j = 0; j < problem->size; j++)
        step[j] = 0;
    lyap_matvec_transposed_add(set->qr.count, problem->size, set->qr.q, parts, step);
    for (size_t j = 0; j < problem->size; j++)
        set->u[j] = problem->target[j] - step[j] * problem->unit[j];
}

static void activate_if_independent(struct lyap_active_set *set,
                                    struct lyap_qp_constraint constraint)
{
    struct lyap_qp_candidate candidate;
    candidate.constraint = constraint;
    if (constraint.scale > 0 && split(set, &candidate) &&
        isfinite(excess_at(set->problem, &constraint, set->problem->target)))
        lyap_qp_activate(set, &candidate);
}

/* Of rows that share a key, the first is taken. */
void lyap_qp_activate_named(struct lyap_active_set *set, const uint64_t *warm)
{
    const struct lyap_qp *problem = set->problem;
    uint64_t keys[SIZE];
    bool wanted[BUCKETS] = {0};
    size_t left = 0;
    for (size_t k = 0; k < problem->size; k++)
        if (warm[k] >= FIRST_KEY) {
            keys[left] = warm[k] - FIRST_KEY;
            wanted[keys[left++] % BUCKETS] = true;
        } else if (warm[k] - FIRST_SIDE < 2 * problem->size) {
            activate_if_independent(set, side_of_box(problem, warm[k] - FIRST_SIDE));
        }
    for (size_t r = 0; r < problem->row_count && left; r++) {
        uint32_t key = problem->rows[r].key;
        size_t k = wanted[key % BUCKETS] ? 0 : left;
        while (k < left && keys[k] != key)
            k++;
        if (k < left) {
            keys[k] = keys[--left];
            activate_if_independent(set, row_of(set, r));
        }
    }
}

void lyap_qp_active_set(const struct lyap_qp *problem, uint64_t *warm)
{
    const struct lyap_qp_head *head = (const void *)problem->work;
    const struct lyap_qp_constraint *active = (const void *)(head + 1);
    for (size_t k = 0; k < problem->size; k++)
        if (k >= head->count)
            warm[k] = 0;
        else if (active[k].rank == LYAP_QP_BOX_RANK)
            warm[k] = FIRST_SIDE + active[k].index;
        else
            warm[k] = FIRST_KEY + problem->rows[active[k].index].key;
}
