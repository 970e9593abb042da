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
#include "controller/tick.h"
#include "math/kernels.h"

/* Kept clear of a limit, as shares of the distance between the limits. */
#define CLEARANCE 0.005
#define STEERED_CLEARANCE 0.05
/* A peak may fall between two forecasts. */
#define PEAK_CLEARANCE 0.01

double lyap_limit_span(const struct lyap_variable *variable)
{
    double span = variable->limit_max - variable->limit_min;
    return isfinite(span) ? span : 2 * variable->scale;
}

/* A forecast as a function of the command: value + slope . (command - u). */
struct outlook {
    double now;   /* steered: what the forecast is from the present state */
    double value; /* from the next state */
    double slope[LYAP_MAX_INPUTS];
    double doubt;
};

static double steered_value(const struct lyap_tick_work *tick, const struct lyap_forecast *forecast)
{
    return tick->equilibrium[forecast->state] +
           lyap_dot(tick->controller->plant->states, forecast->weights, tick->z);
}

/* Whether the LQR, taking over now, would keep within all limits, its inputs' too. */
static bool lqr_is_safe(const struct lyap_tick_work *tick, const struct lyap_box *box,
                        const double *lqr)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_barriers *barriers = &tick->controller->guard->barriers;
    bool safe = true;
    for (size_t j = 0; j < plant->inputs; j++)
        safe &= lqr[j] > box->low[j] && lqr[j] < box->high[j];
    for (size_t f = 0; f < barriers->count && safe; f++) {
        const struct lyap_forecast *forecast = &barriers->forecast[f];
        const struct lyap_variable *variable = &plant->variable[forecast->state];
        if (!forecast->steered)
            continue;
        double low = variable->min, high = variable->max;
        if (forecast->state < plant->states) {
            low = variable->limit_min + PEAK_CLEARANCE * lyap_limit_span(variable);
            high = variable->limit_max - PEAK_CLEARANCE * lyap_limit_span(variable);
        }
        double value = steered_value(tick, forecast);
        safe = value >= low && value <= high;
    }
    return safe;
}

static struct outlook look_ahead(const struct lyap_tick_work *tick,
                                 const struct lyap_forecast *forecast, const double *motion)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_variable *variable = &plant->variable[forecast->state];
    size_t states = plant->states;
    struct outlook outlook = {.now = tick->estimator.predicted.mean[forecast->state]};
    if (forecast->steered)
        outlook.now = steered_value(tick, forecast);
    outlook.value = outlook.now + lyap_dot(states, forecast->weights, motion);
    for (size_t j = 0; j < plant->inputs; j++)
        outlook.slope[j] = lyap_dot(states, forecast->weights, tick->response + j * states);
    double variance = lyap_estimator_variance(&tick->estimator, forecast->state);
    for (size_t j = 0; j < plant->inputs && !forecast->steered; j++) {
        double noise = plant->variable[states + plant->contexts + j].noise;
        variance += lyap_square(outlook.slope[j] * noise) / (double)forecast->periods;
    }
    outlook.doubt =
        (forecast->steered ? STEERED_CLEARANCE : CLEARANCE) * lyap_limit_span(variable) +
        controller->guard->sigmas * sqrt(variance);
    for (size_t i = 0; controller->guard->disturbance && !forecast->steered && i < states; i++)
        outlook.doubt +=
            fabs(forecast->weights[i]) * controller->guard->disturbance[i] * controller->period;
    return outlook;
}

/* `side` is 1 for the upper limit and -1 for the lower. `admitted` is a command, or NULL. */
static struct lyap_qp_row limit_row(const struct lyap_tick_work *tick,
                                    const struct lyap_forecast *forecast,
                                    const struct outlook *outlook, double side, const double *u,
                                    const double *admitted)
{
    const struct lyap_controller *controller = tick->controller;
    const struct lyap_variable *variable = &controller->plant->variable[forecast->state];
    size_t inputs = controller->plant->inputs;
    double span = lyap_limit_span(variable);
    double edge = side * (side > 0 ? variable->limit_max : variable->limit_min) - outlook->doubt;
    struct lyap_qp_row row = {.rank = forecast->steered ? LYAP_RANK_FORESIGHT : LYAP_RANK_BARRIER};
    if (forecast->steered) {
        double share = lyap_min(controller->config->barrier_rate * controller->period, 1);
        edge = side * outlook->now + share * (edge - side * outlook->now);
    }
    for (size_t j = 0; j < inputs; j++)
        row.normal[j] = side * outlook->slope[j] / span;
    row.limit = (edge - side * outlook->value) / span + lyap_dot(inputs, row.normal, u);
    if (admitted)
        row.limit = lyap_max(row.limit, lyap_dot(inputs, row.normal, admitted));
    return row;
}

static bool can_break(const struct lyap_qp_row *row, const struct lyap_box *box, size_t inputs)
{
    double greatest = 0;
    for (size_t j = 0; j < inputs; j++)
        greatest += row->normal[j] * (row->normal[j] > 0 ? box->high[j] : box->low[j]);
    return greatest > row->limit;
}

size_t lyap_barrier_rows(struct lyap_tick_work *tick, const struct lyap_box *box, const double *u,
                         const double *lqr)
{
    const struct lyap_plant *plant = tick->controller->plant;
    const struct lyap_barriers *barriers = &tick->controller->guard->barriers;
    double *motion = tick->scratch[0];
    size_t count = 0;
    for (size_t i = 0; i < plant->states; i++)
        motion[i] = tick->next[i] - tick->point[i];
    bool safe = barriers->count && lqr_is_safe(tick, box, lqr);
    for (size_t f = 0; f < barriers->row_count / 2; f++) {
        const struct lyap_forecast *forecast = &barriers->forecast[f];
        const struct lyap_variable *variable = &plant->variable[forecast->state];
        const double *admitted =
            forecast->steered || (safe && forecast->periods >= barriers->first_steered) ? lqr
                                                                                        : NULL;
        struct outlook outlook = look_ahead(tick, forecast, motion);
        for (int side = -1; side <= 1; side += 2) {
            if (!isfinite(side > 0 ? variable->limit_max : variable->limit_min))
                continue;
            tick->rows[count] = limit_row(tick, forecast, &outlook, side, u, admitted);
            count += can_break(&tick->rows[count], box, plant->inputs);
        }
    }
    return count;
}
