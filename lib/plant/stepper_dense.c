/*
 * The step's whole Jacobian by small dense products. The linearisation is frozen, so substeps of
 * one length have one Jacobian. Each matrix has a row for each variable, of the change that it
 * makes in the states: that keeps the digits of slow modes.
 */
#include "plant/stepper_scheme.h"

#include "math/solve.h"

#include <string.h>

#define ALWAYS_DENSE 16
/* In a larger plant, the nonlinear part must fill one in so many entries of a square. */
#define DENSE_SHARE 12

bool lyap_has_dense_jacobian(const struct lyap_map *map)
{
    size_t states = map->rows;
    return states <= ALWAYS_DENSE || (states <= LYAP_MOST_DENSE_STATES &&
                                      DENSE_SHARE * map->jacobian.pattern.count >= states * states);
}

static double *dense_copy(struct lyap_dense_stepper *dense, const struct lyap_sparse *matrix)
{
    return lyap_pool_adopt(&dense->pool, lyap_sparse_to_dense(matrix));
}

struct lyap_dense_stepper *lyap_dense_stepper_new(const struct lyap_stepper *stepper)
{
    const struct lyap_map *map = stepper->map;
    const struct lyap_sparse *lifted = &stepper->minus_lifted;
    size_t forced = map->nonlinear_rows;
    struct lyap_pool *pool = NULL;
    struct lyap_dense_stepper *dense = lyap_pool_alloc(&pool, 1, sizeof *dense);
    dense->pool = pool;
    dense->minus_lifted = lyap_pool_doubles(&dense->pool, lifted->columns * forced);
    for (size_t k = 0; k < forced; k++)
        for (size_t e = lifted->start[map->nonlinear_row[k]];
             e < lifted->start[map->nonlinear_row[k] + 1]; e++)
            dense->minus_lifted[lifted->index[e] * forced + k] = lifted->value[e];
    for (size_t level = 0; level < LYAP_LEVELS; level++) {
        const struct lyap_discretisation *discrete = &stepper->discrete[level];
        if (discrete->drift)
            dense->level[level] = (struct lyap_dense_level){dense_copy(dense, &discrete->linear),
                                                            dense_copy(dense, &discrete->force),
                                                            dense_copy(dense, &discrete->ramp)};
    }
    return dense;
}

struct dense_step {
    const struct lyap_stepper *stepper;
    size_t variables, states, forced;
    double *residual; /* the Jacobian of r, in the nonlinear rows */
    double *scratch;
};

static void linearise_residual(const struct dense_step *step, const double *work)
{
    const struct lyap_map *map = step->stepper->map;
    const double *minus_lifted = step->stepper->dense->minus_lifted;
    double *column = memset(step->scratch, 0, step->variables * step->states * sizeof *column);
    for (size_t v = 0, at = 0; v < step->variables; v++, column += step->states) {
        lyap_map_column_add(map, work, v, column);
        for (size_t k = 0; k < step->forced; k++, at++)
            step->residual[at] = column[map->nonlinear_row[k]] + minus_lifted[at];
    }
}

/* change += (r, a row for each variable) response */
static void respond(const struct dense_step *step, const double *r, const double *response,
                    double *change)
{
    size_t n = step->states, forced = step->forced;
    lyap_block_matmul(&(struct lyap_block_matmul){step->variables, forced, n, r, forced, response,
                                                  n, change, n, .add = true});
}

static void substep_change(const struct dense_step *step, int level, double *change)
{
    const struct lyap_dense_level *dense = &step->stepper->dense->level[level];
    size_t variables = step->variables, n = step->states, forced = step->forced;
    memcpy(change, dense->linear, variables * n * sizeof *change);
    respond(step, step->residual, dense->force, change);
    if (!step->stepper->map->terms_hold_state)
        return;
    lyap_matmul(variables, n, forced, change, step->residual, step->scratch);
    respond(step, step->scratch, dense->ramp, change);
}

/* `change` is followed by `later`, which may be itself. */
static void compose(const struct dense_step *step, double *change, const double *later)
{
    size_t n = step->states;
    lyap_matmul(step->variables, n, n, change, later, step->scratch);
    for (size_t k = 0; k < step->variables * n; k++)
        change[k] += later[k] + step->scratch[k];
}

static void find_jacobian(const struct lyap_stepper *stepper, double *work, double *change)
{
    const struct lyap_plant_scratch *at = &stepper->plant->dynamics->at;
    struct dense_step step = {stepper,
                              stepper->map->linear.columns,
                              stepper->map->rows,
                              stepper->map->nonlinear_rows,
                              work + at->columns.first,
                              work + at->columns.second};
    double *later = work + at->columns.now;
    struct lyap_substeps substeps = stepper->substeps;
    int finest = lyap_substep_level(substeps, 0);
    linearise_residual(&step, work);
    substep_change(&step, finest, change);
    /* Each graded substep doubles the time gone by, and so does each squaring of the equal ones. */
    for (int level = finest; level > substeps.halvings; level--) {
        substep_change(&step, level, later);
        compose(&step, change, later);
    }
    for (int halving = 0; halving < substeps.halvings; halving++) {
        if (halving)
            compose(&step, later, later);
        else
            substep_change(&step, substeps.halvings, later);
        compose(&step, change, later);
    }
    for (size_t k = 0; k < step.states; k++)
        change[k * (step.states + 1)] += 1;
}

/* The mark is the period, since a plant's steppers differ in nothing else. */
const double *lyap_dense_stepper_jacobian(const struct lyap_stepper *stepper, double *work)
{
    const struct lyap_map *map = stepper->map;
    double *jacobian = work + stepper->plant->dynamics->at.columns.next;
    if (!map->terms.count || work[map->at.mark] != stepper->period)
        find_jacobian(stepper, work, jacobian);
    if (map->terms.count)
        work[map->at.mark] = stepper->period;
    return jacobian;
}
