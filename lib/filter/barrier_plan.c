/* Which forecasts the barriers need, and their weights. barrier.c has the method. */
#include "filter/barrier.h"

#include "math/kernels.h"
#include "math/solve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_SECONDS 3.0
#define FIRST_BACKUP_SECONDS 0.05
#define MOST_FORECASTS 64
/* Forecasts under the LQR lie at these multiples of time. */
#define BACKUP_SPACING 1.3
/* Rows that are multiplied by a matrix together. */
#define BAND 64

/* For how long a held command moves a state. */
struct reach {
    size_t periods;
    bool ended, crosses; /* by then it can move the state from limit to limit */
    double displacement;
    double *sum; /* the state's row of the sum of the step's powers below the one in hand */
};

struct barrier_planner {
    const struct lyap_filter *filter;
    const struct lyap_plant *plant;
    struct lyap_barriers *barriers;
    struct lyap_pool **pool, *scratch;
    size_t states, inputs, longest;
    double *response, *gain; /* a row for each input */
    struct reach *reach;     /* by state */
    double *band, *product;
};

static bool is_limited(const struct lyap_variable *variable)
{
    return isfinite(variable->limit_min) || isfinite(variable->limit_max);
}

static void find_feedback(struct barrier_planner *planner, const struct lyap_evaluation *typical)
{
    const struct lyap_plant *plant = planner->plant;
    double *work = lyap_pool_doubles(&planner->scratch, lyap_plant_work_size(plant));
    double *z = lyap_pool_doubles(&planner->scratch, plant->states);
    lyap_plant_linearise(plant, work, typical->equilibrium);
    lyap_stepper_responses(planner->filter->kalman->stepper, work, planner->response);
    for (size_t i = 0; i < plant->states; i++) {
        double offset[LYAP_MAX_INPUTS];
        z[i] = 1;
        lyap_model_lqr(typical->model, typical->schedule, z, offset);
        z[i] = 0;
        for (size_t j = 0; j < plant->inputs; j++)
            planner->gain[j * plant->states + i] = offset[j];
    }
}

/* `moved` is what each input has done so far. Past its peak it does less, and then the opposite. */
static void extend_reach(const struct barrier_planner *planner, size_t state, const double *moved)
{
    struct reach *reach = &planner->reach[state];
    double displacement = 0;
    for (size_t j = 0; j < planner->inputs; j++)
        displacement +=
            planner->filter->limits.half_range[j] * fabs(moved[j * planner->states + state]);
    bool peaked = displacement < reach->displacement;
    reach->periods += !peaked;
    reach->displacement = displacement;
    reach->crosses = displacement >= lyap_limit_span(&planner->plant->variable[state]);
    reach->ended = peaked || reach->crosses;
}

/* Each period's motion is `step` times the last one's. */
static void find_reaches(struct barrier_planner *planner)
{
    size_t n = planner->states, count = planner->inputs * n;
    double *motion = lyap_pool_doubles(&planner->scratch, 2 * count), *moved = motion + count;
    memcpy(motion, planner->response, count * sizeof *motion);
    bool going = true;
    for (size_t periods = 1; periods <= planner->longest && going; periods++) {
        lyap_axpy(count, 1, motion, moved);
        going = false;
        for (size_t i = 0; i < n; i++)
            if (is_limited(&planner->plant->variable[i]) && !planner->reach[i].ended) {
                extend_reach(planner, i, moved);
                going = true;
            }
        for (size_t at = 0; at < count; at += n) {
            lyap_matvec(n, n, planner->filter->kalman->step, motion + at, planner->product);
            memcpy(motion + at, planner->product, n * sizeof *motion);
        }
    }
}

static double *add_forecast(struct barrier_planner *planner, size_t variable, bool under_backup,
                            size_t periods)
{
    double *weights = lyap_pool_doubles(planner->pool, planner->states);
    planner->barriers->forecast[planner->barriers->count++] =
        (struct lyap_forecast){variable, under_backup, periods, weights};
    return weights;
}

static void add_held(struct barrier_planner *planner, size_t state)
{
    struct reach *reach = &planner->reach[state];
    reach->sum = lyap_pool_doubles(&planner->scratch, planner->states);
    reach->sum[state] = 1;
    for (size_t periods = 1; periods + reach->crosses <= reach->periods; periods *= 2)
        add_forecast(planner, state, false, periods);
    if (reach->crosses)
        add_forecast(planner, state, false, reach->periods);
}

/* `start` gives the variable now. */
static void add_backup(struct barrier_planner *planner, size_t variable, const double *start)
{
    for (size_t periods = planner->barriers->first_backup; periods <= planner->longest;
         periods = (size_t)ceil((double)periods * BACKUP_SPACING))
        memcpy(add_forecast(planner, variable, true, periods), start,
               planner->states * sizeof *start);
}

/* Each row becomes `keep` times itself, plus itself times the matrix. */
static void carry(const struct barrier_planner *planner, size_t count, double *const *row,
                  double keep, const double *matrix)
{
    size_t n = planner->states;
    for (size_t first = 0; first < count; first += BAND) {
        size_t rows = count - first < BAND ? count - first : BAND;
        for (size_t k = 0; k < rows; k++)
            memcpy(planner->band + k * n, row[first + k], n * sizeof(double));
        lyap_matmul(rows, n, n, planner->band, matrix, planner->product);
        for (size_t k = 0; k < rows; k++) {
            lyap_axpy(n, keep, planner->band + k * n, planner->product + k * n);
            memcpy(row[first + k], planner->product + k * n, n * sizeof(double));
        }
    }
}

/* Takes each forecast of one kind whose periods have this bit so much further. `row` is scratch. */
static void advance(const struct barrier_planner *planner, bool under_backup, size_t bit,
                    const double *power, double **row)
{
    struct lyap_forecast *first = planner->barriers->forecast,
                         *end = first + planner->barriers->count;
    size_t count = 0;
    for (const struct lyap_forecast *f = first; f < end; f++)
        if (f->under_backup == under_backup && f->periods & bit &&
            (under_backup || f->periods % bit))
            row[count++] = f->weights;
    carry(planner, count, row, 0, power);
    if (under_backup)
        return;
    for (const struct lyap_forecast *f = first; f < end; f++)
        if (!f->under_backup && f->periods & bit)
            lyap_axpy(planner->states, 1, planner->reach[f->state].sum, f->weights);
    count = 0;
    for (size_t i = 0; i < planner->states; i++)
        if (planner->reach[i].periods >= 2 * bit)
            row[count++] = planner->reach[i].sum;
    carry(planner, count, row, 1, power);
}

/*
 * A backup forecast is its start times a power of (step + response gain), and a held one is a row
 * of the sum of the step's powers. Squaring gives both in as many products as the periods have
 * bits.
 */
static void find_weights(struct barrier_planner *planner, bool under_backup)
{
    const struct lyap_barriers *barriers = planner->barriers;
    size_t n = planner->states, furthest = 0;
    double *power = lyap_doubles(n * n), *square = lyap_doubles(n * n);
    double **row = (double **)lyap_alloc(barriers->count, sizeof *row);
    for (size_t f = 0; f < barriers->count; f++)
        if (barriers->forecast[f].under_backup == under_backup &&
            barriers->forecast[f].periods > furthest)
            furthest = barriers->forecast[f].periods;
    memcpy(power, planner->filter->kalman->step, n * n * sizeof *power);
    for (size_t at = 0; under_backup && at < planner->inputs * n; at += n)
        for (size_t i = 0; i < n; i++)
            lyap_axpy(n, planner->response[at + i], planner->gain + at, power + i * n);
    for (size_t bit = 1; bit <= furthest; bit *= 2) {
        if (bit > 1) {
            lyap_matmul(n, n, n, power, power, square);
            memcpy(power, square, n * n * sizeof *power);
        }
        advance(planner, under_backup, bit, power, row);
    }
    free(power), free(square), free((void *)row);
}

void lyap_barriers_plan(struct lyap_filter *filter, const struct lyap_evaluation *typical,
                        struct lyap_pool **pool)
{
    const struct lyap_plant *plant = typical->plant;
    struct lyap_barriers *barriers = &filter->barriers;
    size_t n = plant->states, m = plant->inputs, limited = 0;
    for (size_t i = 0; i < n; i++)
        limited += is_limited(&plant->variable[i]);
    if (!limited)
        return;

    struct barrier_planner planner = {filter,
                                      plant,
                                      barriers,
                                      pool,
                                      .states = n,
                                      .inputs = m,
                                      .longest =
                                          (size_t)ceil(LONGEST_SECONDS / filter->kalman->period)};
    planner.response = lyap_pool_doubles(&planner.scratch, m * n);
    planner.gain = lyap_pool_doubles(&planner.scratch, m * n);
    planner.band = lyap_pool_doubles(&planner.scratch, BAND * n);
    planner.product = lyap_pool_doubles(&planner.scratch, BAND * n);
    planner.reach = lyap_pool_alloc(&planner.scratch, n, sizeof *planner.reach);
    barriers->first_backup = (size_t)ceil(FIRST_BACKUP_SECONDS / filter->kalman->period);
    barriers->forecast =
        lyap_pool_alloc(pool, (limited + m) * MOST_FORECASTS, sizeof *barriers->forecast);
    find_feedback(&planner, typical);
    find_reaches(&planner);
    for (size_t i = 0; i < n; i++)
        if (is_limited(&plant->variable[i])) {
            add_held(&planner, i);
            add_backup(&planner, i, planner.reach[i].sum);
        }
    barriers->row_count = 2 * barriers->count;
    for (size_t j = 0; j < m; j++)
        add_backup(&planner, n + plant->contexts + j, planner.gain + j * n);
    find_weights(&planner, false);
    find_weights(&planner, true);
    lyap_pool_free(planner.scratch);
}
