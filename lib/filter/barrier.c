/*
 * A barrier demands that the state, with the command held, stays within its limits after 1, 2, 4...
 * periods, up to the time in which the inputs can move it from limit to limit. That brakes in time
 * at any relative degree, stiff or not.
 *
 * Braking can cost stability, as when a cart stops under a leaning pole. So rows of a lower rank
 * also keep the machine where the scheduled LQR, taking over, would stay within the limits: there
 * barrier and decay do not conflict. While the machine is there, and the LQR would not saturate, no
 * row that its forecasts span forbids the LQR's own command.
 */
#include "filter/barrier.h"

#include "base/number.h"
#include "math/kernels.h"

/* Kept clear of a limit, as shares of the distance between the limits. */
#define CLEARANCE 0.005
#define BACKUP_CLEARANCE 0.05
/* A peak may fall between two forecasts. */
#define PEAK_CLEARANCE 0.01

double lyap_limit_span(const struct lyap_variable *variable)
{
    double span = variable->limit_max - variable->limit_min;
    return isfinite(span) ? span : 2 * variable->scale;
}

/* A forecast as a function of the command: value + slope . (command - u). */
struct linear_forecast {
    double now;   /* under the backup: what the forecast is from the present state */
    double value; /* from the next state */
    double slope[LYAP_MAX_INPUTS];
    double clearance;
};

static double backup_value(const struct lyap_filter_work *work,
                           const struct lyap_forecast *forecast)
{
    return work->now->equilibrium[forecast->state] +
           lyap_dot(work->plant->states, forecast->weights, work->now->z);
}

/* Whether the LQR, taking over now, would keep within all limits, its inputs' too. */
static bool lqr_is_safe(const struct lyap_filter_work *work, const struct lyap_box *box,
                        const double *lqr)
{
    const struct lyap_plant *plant = work->plant;
    const struct lyap_barriers *barriers = &work->filter->barriers;
    bool safe = true;
    for (size_t j = 0; j < plant->inputs; j++)
        safe &= lqr[j] > box->low[j] && lqr[j] < box->high[j];
    for (size_t f = 0; f < barriers->count && safe; f++) {
        const struct lyap_forecast *forecast = &barriers->forecast[f];
        const struct lyap_variable *variable = &plant->variable[forecast->state];
        if (!forecast->under_backup)
            continue;
        double low = variable->min, high = variable->max;
        if (forecast->state < plant->states) {
            low = variable->limit_min + PEAK_CLEARANCE * lyap_limit_span(variable);
            high = variable->limit_max - PEAK_CLEARANCE * lyap_limit_span(variable);
        }
        double value = backup_value(work, forecast);
        safe = value >= low && value <= high;
    }
    return safe;
}

static struct linear_forecast look_ahead(const struct lyap_filter_work *work,
                                         const struct lyap_forecast *forecast, const double *motion)
{
    const struct lyap_plant *plant = work->plant;
    const struct lyap_variable *variable = &plant->variable[forecast->state];
    size_t states = plant->states;
    struct linear_forecast ahead = {.now = work->estimator->predicted.mean[forecast->state]};
    if (forecast->under_backup)
        ahead.now = backup_value(work, forecast);
    ahead.value = ahead.now + lyap_dot(states, forecast->weights, motion);
    for (size_t j = 0; j < plant->inputs; j++)
        ahead.slope[j] = lyap_dot(states, forecast->weights, work->response + j * states);
    double variance = lyap_predicted_variance(work->estimator, forecast->state);
    for (size_t j = 0; j < plant->inputs && !forecast->under_backup; j++) {
        double noise = LYAP_INPUTS(plant, plant->variable)[j].noise;
        variance += lyap_square(ahead.slope[j] * noise) / (double)forecast->periods;
    }
    ahead.clearance =
        (forecast->under_backup ? BACKUP_CLEARANCE : CLEARANCE) * lyap_limit_span(variable) +
        work->filter->sigmas * sqrt(variance);
    for (size_t i = 0; !forecast->under_backup && i < states; i++)
        ahead.clearance += fabs(forecast->weights[i]) * work->filter->kalman->rate_bound[i] *
                           work->filter->kalman->period;
    return ahead;
}

/* `side` is 1 for the upper limit and -1 for the lower. `admitted` is a command, or NULL. */
static struct lyap_qp_row limit_row(const struct lyap_filter_work *work,
                                    const struct lyap_forecast *forecast,
                                    const struct linear_forecast *ahead, double side,
                                    const double *u, const double *admitted, double *normal)
{
    const struct lyap_variable *variable = &work->plant->variable[forecast->state];
    size_t inputs = work->plant->inputs;
    double span = lyap_limit_span(variable);
    double edge = side * (side > 0 ? variable->limit_max : variable->limit_min) - ahead->clearance;
    struct lyap_qp_row row = {.rank =
                                  forecast->under_backup ? LYAP_RANK_BACKUP : LYAP_RANK_BARRIER};
    if (forecast->under_backup) {
        double share = lyap_min(work->filter->barrier_rate * work->filter->kalman->period, 1);
        edge = side * ahead->now + share * (edge - side * ahead->now);
    }
    for (size_t j = 0; j < inputs; j++)
        normal[j] = side * ahead->slope[j] / span;
    row.limit = (edge - side * ahead->value) / span + lyap_dot(inputs, normal, u);
    if (admitted)
        row.limit = lyap_max(row.limit, lyap_dot(inputs, normal, admitted));
    return row;
}

static bool can_break(const double *normal, double limit, const struct lyap_box *box, size_t inputs)
{
    double greatest = 0;
    for (size_t j = 0; j < inputs; j++)
        greatest += normal[j] * (normal[j] > 0 ? box->high[j] : box->low[j]);
    return greatest > limit;
}

size_t lyap_barrier_rows(struct lyap_filter_work *work, const struct lyap_box *box, const double *u,
                         const double *lqr)
{
    const struct lyap_plant *plant = work->plant;
    const struct lyap_barriers *barriers = &work->filter->barriers;
    double *motion = work->motion;
    size_t count = 0;
    for (size_t i = 0; i < plant->states; i++)
        motion[i] = work->next_state[i] - work->point[i];
    bool safe = barriers->count && lqr_is_safe(work, box, lqr);
    for (size_t f = 0; f < barriers->row_count / 2; f++) {
        const struct lyap_forecast *forecast = &barriers->forecast[f];
        const struct lyap_variable *variable = &plant->variable[forecast->state];
        const double *admitted =
            forecast->under_backup || (safe && forecast->periods >= barriers->first_backup) ? lqr
                                                                                            : NULL;
        struct linear_forecast ahead = look_ahead(work, forecast, motion);
        for (int side = -1; side <= 1; side += 2) {
            if (!isfinite(side > 0 ? variable->limit_max : variable->limit_min))
                continue;
            double *normal = work->normals + count * plant->inputs;
            work->rows[count] = limit_row(work, forecast, &ahead, side, u, admitted, normal);
            count += can_break(normal, work->rows[count].limit, box, plant->inputs);
        }
    }
    return count;
}
