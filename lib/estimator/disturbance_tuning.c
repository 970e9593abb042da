/*
 * Each disturbance is measured by its effect: the size that would hold the LQR's loop one bound
 * from its reference. So the estimator's speed follows the plant, in any units.
 */
#include "estimator/disturbance_plan.h"

#include "base/number.h"
#include "math/discretisation.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <stdlib.h>
#include <string.h>

/*
 * In one time constant of the loop, a disturbance wanders by this share of that size. Chosen on
 * random plants: at 0.1 the estimate's noise fills the envelope of one in twenty, and at 0.01 a
 * load is learnt more slowly than the envelope decays.
 */
#define WANDER 0.03
/* A gain or a parameter wanders through its tolerance in this many time constants of the loop. */
#define SLOW_WANDER 1e4
/* The step of a difference quotient, as a share of a bound. */
#define NUDGE 1e-4
/* A declared load wanders through its bound in this many seconds of patience. */
#define DECLARED_SECONDS 4.0
/* A command is plainly more than noise at this many such sizes, or this share of its range. */
#define PLAIN_BOUNDS 3.0
#define PLAIN_SHARE 0.1
/* A sensor that seems quieter than this share of its declared sigma may have coloured noise. */
#define COLOURED 0.25
/* Nor is one believed to this share of its state's bound: a dead-beat observer is not robust. */
#define FINEST 5e-3
/* That bound counts as at most this share of the scale, since V may be nearly flat in a state. */
#define WIDEST 0.02
/*
 * The least sigma of a sensor of an exact model, as a share of its declared noise, and in its unit.
 */
#define QUIETEST 1e-6
#define ROUNDING 1e-12

struct closed_loop {
    const struct lyap_kalman *kalman;
    const struct lyap_evaluation *typical;
    const double *work;
    double *lu; /* of A - B K, on the full states */
    size_t *pivot;
    double *z, *column, *reduced;
    bool is_regular;
};

static void add_column(const struct closed_loop *loop, size_t v, double factor, double *sum,
                       size_t stride)
{
    lyap_plant_column(loop->kalman->plant, loop->work, v, loop->column);
    for (size_t r = 0; r < loop->kalman->full_states; r++)
        sum[r * stride] += factor * loop->column[loop->kalman->full[r]];
}

static void factor_loop(struct closed_loop *loop)
{
    const struct lyap_kalman *kalman = loop->kalman;
    size_t size = kalman->full_states;
    for (size_t c = 0; c < size; c++) {
        double u[LYAP_MAX_INPUTS];
        loop->z[kalman->full[c]] = 1;
        lyap_model_lqr(loop->typical->model, loop->typical->schedule, loop->z, u);
        loop->z[kalman->full[c]] = 0;
        add_column(loop, kalman->full[c], 1, loop->lu + c, size);
        for (size_t j = 0; j < kalman->plant->inputs; j++)
            add_column(loop, kalman->first_load + j, u[j], loop->lu + c, size);
    }
    loop->is_regular = lyap_lu(size, loop->lu, loop->pivot);
    lyap_clf_value(loop->typical->model, loop->typical->schedule, loop->typical->work, loop->z,
                   loop->column);
}

static double V_of(const struct closed_loop *loop, const double *z)
{
    const struct lyap_evaluation *typical = loop->typical;
    lyap_clf_hessian_product(typical->model, typical->schedule, typical->work, z, loop->column);
    return lyap_dot(loop->kalman->plant->states, z, loop->column) / 2;
}

/* V of the reference's move by a rate's term of 1, from a small one. */
static double reference_V(const struct closed_loop *loop, const struct lyap_disturbance *rate)
{
    const struct lyap_plant *plant = loop->kalman->plant;
    double *terms = lyap_doubles(plant->states), small = terms[rate->index] = NUDGE * rate->bound;
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    memcpy(loop->z, loop->typical->equilibrium, lyap_plant_point_size(plant) * sizeof(double));
    lyap_reference_disturb(plant, work, terms, loop->z);
    lyap_axpy(plant->states, -1, loop->typical->equilibrium, loop->z);
    free(work), free(terms);
    return V_of(loop, loop->z) / (small * small);
}

/* The size of a variable's change at which the loop comes to rest with V at the bound's level. */
static double telling_size(const struct closed_loop *loop, size_t v)
{
    const struct lyap_kalman *kalman = loop->kalman;
    const struct lyap_disturbance *rate =
        v >= kalman->first_rate ? lyap_disturbance_at(kalman, v) : NULL;
    for (size_t r = 0; r < kalman->full_states; r++)
        loop->reduced[r] = rate && kalman->full[r] == rate->index;
    if (!rate)
        add_column(loop, v, 1, loop->reduced, 1);
    if (loop->is_regular)
        lyap_lu_solve(kalman->full_states, loop->lu, loop->pivot, loop->reduced);
    for (size_t r = 0; r < kalman->full_states; r++)
        loop->z[kalman->full[r]] = loop->reduced[r];
    double V = V_of(loop, loop->z);
    return sqrt(kalman->level / (rate ? lyap_max(V, reference_V(loop, rate)) : V));
}

/* A parameter that shows at rest does a load's work, and must be as quick. */
static void set_parameter_wander(struct lyap_kalman *kalman, const struct closed_loop *loop)
{
    for (size_t v = kalman->plant->states; v < kalman->first_load; v++) {
        if (!lyap_is_parameter(kalman->plant, v))
            continue;
        double tolerance = kalman->plant->variable[v].tolerance;
        double size = kalman->needs_effort[v] ? 0 : lyap_min(telling_size(loop, v), tolerance);
        kalman->parameter_wander[v - kalman->plant->states] =
            (tolerance * tolerance / SLOW_WANDER + lyap_square(WANDER * size)) * kalman->period /
            kalman->loop_time;
    }
}

/* Returns how many bounds all of them together may displace the machine. */
static double set_wander(struct lyap_kalman *kalman, const struct closed_loop *loop)
{
    double share = kalman->period / kalman->loop_time, bounds = 0;
    for (size_t v = kalman->first_load; v < kalman->size; v++) {
        struct lyap_disturbance *disturbance = &kalman->disturbance[v - kalman->first_load];
        if (lyap_is_gain(kalman, v)) {
            disturbance->wander *= lyap_square(disturbance->bound) * share / SLOW_WANDER;
        } else if (disturbance->bound > 0) {
            double size = lyap_min(telling_size(loop, v), disturbance->bound);
            double declared = v < kalman->first_gain ? kalman->plant->variable[v].disturbance : 0;
            disturbance->wander *= lyap_max(lyap_square(WANDER * size) * share,
                                            lyap_square(declared) * kalman->period /
                                                (DECLARED_SECONDS * kalman->patience));
            if (v >= kalman->first_gain || !lyap_is_input_described(kalman, disturbance->index))
                bounds += disturbance->bound / size;
            /* A wider first guess would turn the first samples' noise into a bump. */
            if (!disturbance->is_constant && declared == 0)
                disturbance->spread = lyap_min(disturbance->spread, size);
            if (v < kalman->first_gain)
                kalman->plain_effort[disturbance->index] =
                    lyap_min(PLAIN_BOUNDS * size,
                             PLAIN_SHARE * lyap_variable_span(&kalman->plant->variable[v]));
        }
    }
    return bounds;
}

static void find_forced(struct lyap_kalman *kalman, const double *work, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = kalman->plant;
    size_t states = plant->states, count = kalman->size - kalman->first_rate, row[LYAP_ROOMY_BLOCK];
    kalman->forced = lyap_pool_doubles(pool, count * states);
    if (!count)
        return;
    double *jacobian = lyap_doubles(states * states + kalman->size);
    double *offset = lyap_doubles(2 * states), *scale = offset + states;
    for (size_t i = 0; i < states; i++) {
        lyap_plant_column(plant, work, i, jacobian + i * states);
        scale[i] = lyap_plant_balanced_unit(plant, i);
    }
    for (size_t k = 0; k < count; k++)
        row[k] = lyap_disturbance_at(kalman, kalman->first_rate + k)->index;
    struct lyap_discretisation discrete;
    lyap_discretise(
        &discrete,
        &(struct lyap_linear_system){states, states, jacobian, offset, scale, count, row},
        kalman->period);
    for (size_t k = 0; k < count; k++)
        lyap_sparse_row_add(&discrete.force, k, 1, kalman->forced + k * states);
    lyap_discretisation_clear(&discrete);
    free(jacobian), free(offset);
}

static double extent(const struct lyap_kalman *kalman, const struct lyap_evaluation *typical,
                     size_t i)
{
    return lyap_model_extent(typical->model, i, kalman->level);
}

static void find_least_noise(struct lyap_kalman *kalman, double *work,
                             const struct lyap_evaluation *typical, double *gradient)
{
    const struct lyap_plant *plant = kalman->plant;
    for (size_t o = 0; o < plant->outputs; o++) {
        const struct lyap_output *output = &plant->output[o];
        double sigma = QUIETEST * output->noise, bound = 0;
        if (!kalman->exact && output->variable < (long)plant->states) {
            lyap_plant_output_gradient(plant, work, typical->equilibrium, o, gradient);
            for (size_t i = 0; i < plant->states; i++)
                bound += fabs(gradient[i]) *
                         lyap_min(extent(kalman, typical, i), WIDEST * plant->variable[i].scale);
            sigma += lyap_max(COLOURED * output->noise, FINEST * bound);
        }
        kalman->least_noise[o] = lyap_square(lyap_max(sigma, ROUNDING));
    }
}

void lyap_disturbances_tune(struct lyap_kalman *kalman, double *work,
                            const struct lyap_evaluation *typical, struct lyap_pool **pool)
{
    const struct lyap_plant *plant = kalman->plant;
    struct lyap_pool *scratch = NULL;
    size_t size = kalman->full_states;
    struct closed_loop loop = {.kalman = kalman,
                               .typical = typical,
                               .work = work,
                               .lu = lyap_pool_doubles(&scratch, size * size),
                               .pivot = lyap_pool_alloc(&scratch, size, sizeof(size_t)),
                               .z = lyap_pool_doubles(&scratch, kalman->size),
                               .column = lyap_pool_doubles(&scratch, kalman->size),
                               .reduced = lyap_pool_doubles(&scratch, size)};
    factor_loop(&loop);
    set_parameter_wander(kalman, &loop);
    double bounds = set_wander(kalman, &loop);
    kalman->displacement = lyap_pool_doubles(pool, plant->states);
    for (size_t i = 0; i < plant->states && !kalman->exact; i++)
        kalman->displacement[i] = bounds * extent(kalman, typical, i);
    find_forced(kalman, work, pool);
    kalman->least_noise = lyap_pool_doubles(pool, plant->outputs);
    find_least_noise(kalman, work, typical, loop.column);
    lyap_pool_free(scratch);
}
