/*
 * A steady disturbance can be estimated if its column in [A B; C 0] is independent of the others:
 * the Hautus test at s = 0. Gram-Schmidt takes the candidates in order of their claim, so that a
 * default disturbance never explains away what the plant file declares.
 */
#include "estimator/disturbance_plan.h"

#include "base/number.h"
#include "math/kernels.h"
#include "plant/setpoints.h"

#include <stdlib.h>
#include <string.h>

/* By default a load or a rate's term is within this share of its span. */
#define DEFAULT_LOAD 0.25
/* An estimate may pass a stated bound by this factor, so that a machine at it raises no alarm. */
#define LEEWAY 1.25
/* A command is divided by the gain, which must keep clear of 0. */
#define GREATEST_GAIN 0.9
/* The least share of a column that must be its own. Rounding leaves about its square. */
#define INDEPENDENT 1e-7

/* A vector has the full states' rates, then the watched outputs, then the states that cause it. */
struct steady_basis {
    struct lyap_kalman *kalman;
    double *work;
    size_t rows, length, count;
    double *output_gradient; /* of each watched output */
    double *row_size, *column, *vectors;
};

static double *fresh_vector(const struct steady_basis *basis)
{
    return memset(basis->vectors + basis->count * basis->length, 0, basis->length * sizeof(double));
}

/* Of a variable of a point. */
static double *jacobian_column(const struct steady_basis *basis, size_t v)
{
    const struct lyap_kalman *kalman = basis->kalman;
    double *vector = fresh_vector(basis);
    lyap_plant_column(kalman->plant, basis->work, v, basis->column);
    for (size_t r = 0; r < kalman->full_states; r++)
        vector[r] = basis->column[kalman->full[r]];
    for (size_t w = 0; w < kalman->watched_count; w++)
        vector[kalman->full_states + w] =
            basis->output_gradient[w * lyap_plant_point_size(kalman->plant) + v];
    if (v < kalman->plant->states)
        vector[basis->rows + kalman->slot[v]] = 1;
    return vector;
}

/* Keeps the fresh vector if it is independent. Two passes, since one loses orthogonality. */
static bool extend(struct steady_basis *basis, double *vector)
{
    for (size_t r = 0; r < basis->rows; r++)
        vector[r] /= basis->row_size[r];
    double before = lyap_dot(basis->rows, vector, vector);
    for (size_t k = 0; k < 2 * basis->count; k++) {
        const double *other = basis->vectors + k % basis->count * basis->length;
        lyap_axpy(basis->length, -lyap_dot(basis->rows, other, vector), other, vector);
    }
    double size = sqrt(lyap_dot(basis->rows, vector, vector));
    if (basis->count == basis->rows || !(size > INDEPENDENT * sqrt(before)))
        return false;
    for (size_t r = 0; r < basis->length; r++)
        vector[r] /= size;
    basis->count++;
    return true;
}

/* A row's size is how far the states and inputs can move it. */
static void measure_rows(struct steady_basis *basis)
{
    const struct lyap_kalman *kalman = basis->kalman;
    const struct lyap_plant *plant = kalman->plant;
    for (size_t k = 0; k < kalman->full_states + plant->inputs; k++) {
        bool is_state = k < kalman->full_states;
        size_t v = is_state ? kalman->full[k] : kalman->first_load + k - kalman->full_states;
        double span =
            is_state ? 2 * plant->variable[v].scale : lyap_variable_span(&plant->variable[v]);
        const double *vector = jacobian_column(basis, v);
        for (size_t r = 0; r < basis->rows; r++)
            basis->row_size[r] += fabs(vector[r]) * span;
    }
    for (size_t r = 0; r < basis->rows; r++)
        basis->row_size[r] += basis->row_size[r] == 0;
}

static struct steady_basis open_basis(struct lyap_kalman *kalman, double *work, const double *point,
                                      struct lyap_pool **scratch)
{
    const struct lyap_plant *plant = kalman->plant;
    size_t rows = kalman->full_states + kalman->watched_count, size = lyap_plant_point_size(plant);
    struct steady_basis basis = {
        .kalman = kalman, .work = work, .rows = rows, .length = rows + kalman->full_states};
    basis.output_gradient = lyap_pool_doubles(scratch, kalman->watched_count * size);
    basis.row_size = lyap_pool_doubles(scratch, rows);
    basis.column = lyap_pool_doubles(scratch, kalman->size);
    basis.vectors = lyap_pool_doubles(scratch, (rows + 1) * basis.length);
    for (size_t w = 0; w < kalman->watched_count; w++) {
        double *gradient = basis.output_gradient + w * size;
        lyap_plant_output_gradient(plant, work, point, kalman->watched[w], gradient);
        memcpy(LYAP_INPUTS(plant, gradient), lyap_plant_feedthrough(plant, work),
               plant->inputs * sizeof *gradient);
    }
    measure_rows(&basis);
    return basis;
}

/* Context with no sensor, which is either wear or parameters. True if there is any. */
static bool claim_context(struct steady_basis *basis, bool parameters)
{
    const struct lyap_kalman *kalman = basis->kalman;
    bool any = false;
    for (size_t v = kalman->plant->states; v < kalman->first_load; v++)
        if (kalman->sensor[v] < 0 && lyap_is_parameter(kalman->plant, v) == parameters) {
            kalman->needs_effort[v] = !extend(basis, jacobian_column(basis, v)) && !kalman->exact;
            any |= !kalman->read_indirectly[v];
        }
    return any;
}

static struct lyap_disturbance *add_disturbance(struct lyap_kalman *kalman, size_t index,
                                                double bound, bool wanders)
{
    struct lyap_disturbance *added = &kalman->disturbance[kalman->size - kalman->first_load];
    *added = (struct lyap_disturbance){.index = index,
                                       .bound = bound,
                                       .spread = bound / 2,
                                       .wander = wanders,
                                       .is_constant = !wanders};
    kalman->slot[kalman->size] = kalman->full_size;
    kalman->full[kalman->full_size++] = kalman->size++;
    return added;
}

static double gain_tolerance(const struct lyap_kalman *kalman, size_t j)
{
    double stated = kalman->plant->variable[kalman->first_load + j].tolerance;
    return !isnan(stated) ? stated : kalman->exact ? 0 : LYAP_DEFAULT_GAIN_TOLERANCE;
}

/*
 * The bound is on the command that cancels a load, so it has room for a weak gain, and for the
 * steady part of the gain's error.
 */
static double load_bound(const struct lyap_kalman *kalman, size_t j)
{
    const struct lyap_variable *input = &kalman->plant->variable[kalman->first_load + j];

    double load =
        lyap_max(input->disturbance,
                 lyap_is_input_described(kalman, j) ? 0 : DEFAULT_LOAD * lyap_variable_span(input));
    double tolerance = lyap_min(gain_tolerance(kalman, j), GREATEST_GAIN);
    return LEEWAY * (load + tolerance * fabs(kalman->pivot[j])) / (1 - tolerance);
}

/* A load that wear could mimic is a constant, until wear can explain no more. */
static void add_loads(struct steady_basis *basis, bool wears)
{
    struct lyap_kalman *kalman = basis->kalman;
    for (size_t j = 0; j < kalman->plant->inputs; j++) {
        size_t v = kalman->first_load + j;
        double bound = load_bound(kalman, j);
        bool is_seen = bound > 0 && extend(basis, jacobian_column(basis, v));
        struct lyap_disturbance *load = add_disturbance(
            kalman, j, bound, is_seen || kalman->plant->variable[v].disturbance > 0);
        load->is_reserve = load->is_constant && wears && bound > 0;
        load->wander += load->is_reserve;
    }
}

/* A load that a parameter could mimic is kept in reserve. */
static void claim_after_parameters(struct steady_basis *basis, size_t count_before_loads)
{
    struct lyap_kalman *kalman = basis->kalman;
    basis->count = count_before_loads;
    claim_context(basis, true);
    for (size_t v = kalman->first_load; v < kalman->first_gain; v++) {
        struct lyap_disturbance *load = &kalman->disturbance[v - kalman->first_load];
        if (load->is_constant || extend(basis, jacobian_column(basis, v)) ||
            kalman->plant->variable[v].disturbance > 0)
            continue;
        load->is_reserve = true;
        load->spread = 0;
    }
}

/* Whether a parameter, such as an inertia, scales all that an input does. It is then its gain. */
static bool has_gain_parameter(const struct steady_basis *basis, const double *point, size_t j)
{
    const struct lyap_plant *plant = basis->kalman->plant;
    size_t size = lyap_plant_point_size(plant), input = lyap_plant_order(plant) + j;
    double *work = lyap_doubles(lyap_plant_work_size(plant)), *moved = lyap_doubles(2 * size),
           *column = moved + size;
    bool found = false;
    lyap_plant_column(plant, basis->work, input, basis->column);
    for (size_t v = plant->states; v < lyap_plant_order(plant); v++) {
        if (!lyap_is_parameter(plant, v))
            continue;
        memcpy(moved, point, size * sizeof *point);
        moved[v] = plant->variable[v].max;
        lyap_plant_linearise(plant, work, moved);
        lyap_plant_column(plant, work, input, column);
        double least = INFINITY, most = -INFINITY;
        for (size_t i = 0; i < plant->states; i++) {
            least = fmin(least, column[i] / basis->column[i] - 1);
            most = fmax(most, column[i] / basis->column[i] - 1);
        }
        found |= fabs(most) > INDEPENDENT && most - least <= INDEPENDENT;
    }
    free(work), free(moved);
    return found;
}

/* Where the machine wears unseen, a gain's error is a constant, so that later change is wear. */
static void add_gains(struct steady_basis *basis, const double *point, bool wears)
{
    struct lyap_kalman *kalman = basis->kalman;
    bool any = false;
    for (size_t j = 0; j < kalman->plant->inputs; j++)
        any |= gain_tolerance(kalman, j) > 0;
    for (size_t j = 0; j < kalman->plant->inputs && any; j++) {
        bool is_known = isnan(kalman->plant->variable[kalman->first_load + j].tolerance) &&
                        has_gain_parameter(basis, point, j);
        double bound = lyap_min(LEEWAY * gain_tolerance(kalman, j), GREATEST_GAIN);
        kalman->needs_effort[kalman->size] = true;
        add_disturbance(kalman, j, bound, !wears && !is_known)->spread *= !is_known;
    }
}

/*
 * Whether an input acts on a rate once the plant has left its rest, as thrust does once it tilts.
 */
static bool is_driven_aside(const struct lyap_plant *plant, size_t state)
{
    double *point = lyap_point_aside(plant), *work = lyap_doubles(lyap_plant_work_size(plant));
    double *column = lyap_doubles(lyap_plant_order(plant));
    bool is_driven = false;
    lyap_plant_linearise(plant, work, point);
    for (size_t v = lyap_plant_order(plant); v < lyap_plant_point_size(plant); v++) {
        lyap_plant_column(plant, work, v, column);
        is_driven |= fabs(column[state]) > 0;
    }
    free(point), free(work), free(column);
    return is_driven;
}

/* A rate that is just a multiple of another state is a definition, and has no steady error. */
static bool is_kinematic(const struct steady_basis *basis, size_t state)
{
    const struct lyap_plant *plant = basis->kalman->plant;
    size_t terms = 0, others = 0;
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++) {
        lyap_plant_column(plant, basis->work, v, basis->column);
        terms += basis->column[state] != 0;
        others += basis->column[state] != 0 && v < plant->states && v != state;
    }
    return terms == 1 && others == 1 && (plant->linear_in_state || !is_driven_aside(plant, state));
}

/* Declared disturbances have the first claim, then measured states, then the rest. */
static void add_rates(struct steady_basis *basis)
{
    struct lyap_kalman *kalman = basis->kalman;
    for (int rank = 0; rank < (kalman->exact ? 1 : 3); rank++)
        for (size_t r = 0;
             r < kalman->full_states && kalman->size - kalman->first_rate < LYAP_ROOMY_BLOCK; r++) {
            size_t i = kalman->full[r];
            double declared = kalman->rate_bound[i];
            if (rank != (declared > 0             ? 0
                         : kalman->sensor[i] >= 0 ? 1
                                                  : 2) ||
                (rank && is_kinematic(basis, i)))
                continue;
            double *vector = fresh_vector(basis);
            vector[r] = 1;
            if (extend(basis, vector))
                add_disturbance(
                    kalman, i,
                    LEEWAY *
                        lyap_max(declared, kalman->exact ? 0 : DEFAULT_LOAD * basis->row_size[r]),
                    true);
        }
}

/* The least-squares steady state that explains a lasting error of each output. */
static void find_steady_gain(const struct steady_basis *basis, struct lyap_pool **pool)
{
    struct lyap_kalman *kalman = basis->kalman;
    size_t states = kalman->full_states, outputs = kalman->watched_count;
    kalman->steady_gain = lyap_pool_doubles(pool, states * outputs);
    for (size_t k = 0; k < basis->count; k++) {
        const double *vector = basis->vectors + k * basis->length;
        for (size_t r = 0; r < states; r++)
            for (size_t w = 0; w < outputs; w++)
                kalman->steady_gain[r * outputs + w] +=
                    vector[basis->rows + r] * vector[states + w] / basis->row_size[states + w];
    }
    kalman->steady_response = lyap_pool_doubles(pool, outputs);
    for (size_t w = 0; w < outputs; w++)
        for (size_t r = 0; r < states; r++)
            kalman->steady_response[w] +=
                basis->output_gradient[w * kalman->first_load + kalman->full[r]] *
                kalman->steady_gain[r * outputs + w];
}

void lyap_disturbances_choose(struct lyap_kalman *kalman, double *work, const double *point,
                              struct lyap_pool **pool)
{
    const struct lyap_plant *plant = kalman->plant;
    struct lyap_pool *scratch = NULL;
    kalman->first_load = lyap_plant_order(plant);
    kalman->disturbance =
        lyap_pool_alloc(pool, kalman->size - kalman->first_load, sizeof *kalman->disturbance);
    kalman->needs_effort = lyap_pool_alloc(pool, kalman->size, sizeof(bool));
    /* Not the controller's own setpoint: a reload must not change what the estimates mean. */
    memcpy(kalman->pivot, LYAP_INPUTS(plant, lyap_plant_nominal(plant)),
           plant->inputs * sizeof(double));
    struct steady_basis basis = open_basis(kalman, work, point, &scratch);
    for (size_t r = 0; r < kalman->full_states; r++)
        extend(&basis, jacobian_column(&basis, kalman->full[r]));
    bool wears = claim_context(&basis, false);
    kalman->size = kalman->first_load;
    size_t claimed = basis.count;
    add_loads(&basis, wears);
    kalman->first_gain = kalman->size;
    add_gains(&basis, point, wears);
    kalman->first_rate = kalman->size;
    claim_after_parameters(&basis, claimed);
    add_rates(&basis);
    find_steady_gain(&basis, pool);
    lyap_pool_free(scratch);
}
