/* Heat settles in minutes while wear takes years, so the steps are linearly implicit. */
#include "life/forecast.h"

#include "base/number.h"
#include "math/solve.h"
#include "reference/reference.h"

#include <string.h>

#define SIGMAS 2.0                      /* from the expected life to the least and the most */
#define HORIZON (100 * 365.25 * 86400.) /* an end beyond it is not in sight */
#define SHORTEST_STEP 1e-6              /* seconds */
#define HALVINGS 14
/* As shares of a context's range: the most that a step may move it, and a finite difference. */
#define STRIDE 0.05
#define NUDGE 1e-4

#define MOST LYAP_MAX_DECLARED_CONTEXTS

struct course {
    const struct lyap_plant *plant;
    const struct lyap_rate_model *model;
    const struct lyap_present *present;
    double *work, *point;
    size_t setpoints;
    const double *setpoint[2 * LYAP_MAX_INPUTS + 1]; /* all that must be held */
    double sigmas, context[LYAP_MAX_CONTEXTS];
    double rates[MOST], jacobian[MOST * MOST];
};

struct ending {
    enum lyap_life_end end;
    size_t context;
    double seconds;
};

const char *lyap_life_end_name(enum lyap_life_end end)
{
    return lyap_reason_name(end == LYAP_END_RANGE      ? LYAP_REASON_CONTEXT_RANGE
                            : end == LYAP_END_SETPOINT ? LYAP_REASON_SETPOINT
                                                       : LYAP_REASON_NONE);
}

/* The command must also cancel the load, with the gain that the input really has. */
static bool can_hold(const struct course *course, const double *context, const double *setpoint)
{
    const struct lyap_plant *plant = course->plant;
    const struct lyap_constants *constants = &course->present->constants;
    bool holds = lyap_reference_point(plant, course->work, context, setpoint, course->point, NULL);
    for (size_t a = 0, v = lyap_plant_order(plant); a < plant->inputs; a++, v++) {
        double pivot = lyap_plant_nominal(plant)[v];
        double command =
            pivot + (course->point[v] - pivot - constants->load[a]) / (1 + constants->gain[a]);
        holds &= command >= plant->variable[v].min && command <= plant->variable[v].max;
    }
    return holds;
}

/* Wear on the new side of its range is an estimate's noise, and no end. */
static struct ending ending_at(const struct course *course, const double *context)
{
    const struct lyap_ageing *ageing = course->model->ageing;
    const struct lyap_variable *variable = LYAP_CONTEXT(course->plant, course->plant->variable);
    for (size_t j = 0; j < ageing->contexts; j++)
        if (ageing->moves[j] && !variable[j].unranged &&
            ((context[j] > variable[j].max && ageing->direction[j] >= 0) ||
             (context[j] < variable[j].min && ageing->direction[j] <= 0)))
            return (struct ending){LYAP_END_RANGE, .context = j};
    for (size_t s = 0; s < course->setpoints; s++)
        if (!can_hold(course, context, course->setpoint[s]))
            return (struct ending){.end = LYAP_END_SETPOINT};
    return (struct ending){.end = LYAP_END_NONE};
}

static void linearise(struct course *course)
{
    const struct lyap_ageing *ageing = course->model->ageing;
    size_t n = ageing->contexts;
    lyap_rate_model_rates(course->model, course->context, course->sigmas, course->rates);
    for (size_t c = 0; c < n; c++) {
        if (!ageing->moves[c])
            continue;
        double rates[MOST], value = course->context[c], nudge = NUDGE * ageing->span[c];
        course->context[c] += nudge;
        lyap_rate_model_rates(course->model, course->context, course->sigmas, rates);
        course->context[c] = value;
        for (size_t r = 0; r < n; r++)
            course->jacobian[r * n + c] = (rates[r] - course->rates[r]) / nudge;
    }
}

/* Wear goes by the trapezoidal rule, and all else by backward Euler. False if it is too long. */
static bool try_step(const struct course *course, double seconds, double *change)
{
    const struct lyap_ageing *ageing = course->model->ageing;
    size_t n = ageing->contexts, pivot[MOST];
    double matrix[MOST * MOST];
    bool is_short = true;
    for (size_t r = 0; r < n; r++) {
        double implicit = ageing->direction[r] ? seconds / 2 : seconds;
        for (size_t c = 0; c < n; c++)
            matrix[r * n + c] = (r == c) - implicit * course->jacobian[r * n + c];
        change[r] = seconds * course->rates[r];
        is_short &= matrix[r * n + r] > 0.5; /* or a runaway would be stepped over */
    }
    if (!is_short || !lyap_lu(n, matrix, pivot))
        return false;
    lyap_lu_solve(n, matrix, pivot, change);
    for (size_t j = 0; j < n; j++)
        is_short &= fabs(change[j]) <= STRIDE * ageing->span[j];
    return is_short;
}

/* 0 where the rates are not defined. */
static double longest_step(const struct course *course, double *change)
{
    double seconds = SHORTEST_STEP;
    while (seconds < HORIZON && try_step(course, 2 * seconds, change))
        seconds *= 2;
    return try_step(course, seconds, change) ? seconds : 0;
}

static void move(const struct course *course, const double *change, double share, double *context)
{
    memcpy(context, course->context, sizeof course->context);
    for (size_t j = 0; j < course->model->ageing->contexts; j++)
        context[j] += share * change[j];
}

/* The share of a step after which the end comes. */
static double bisect(const struct course *course, const double *change, struct ending *ending)
{
    double low = 0, high = 1, context[LYAP_MAX_CONTEXTS];
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        move(course, change, middle, context);
        struct ending there = ending_at(course, context);
        *(there.end ? &high : &low) = middle;
        *ending = there.end ? there : *ending;
    }
    return high;
}

static struct ending run(struct course *course, double sigmas, struct lyap_context_path *path)
{
    const struct lyap_ageing *ageing = course->model->ageing;
    course->sigmas = sigmas;
    memcpy(course->context, course->present->context, sizeof course->context);
    for (size_t j = 0; j < ageing->contexts; j++)
        course->context[j] += sigmas * ageing->direction[j] * course->model->law[j].level_sigma;
    struct ending ending = ending_at(course, course->context);
    double time = 0, change[MOST] = {0};
    memcpy(path->context[0], course->context, sizeof course->context);
    for (path->count = 1; !ending.end && path->count <= LYAP_PATH_STEPS && time < HORIZON;
         path->count++) {
        double *next = path->context[path->count];
        linearise(course);
        double seconds = longest_step(course, change);
        if (seconds == 0)
            break;
        move(course, change, 1, next);
        ending = ending_at(course, next);
        double share = ending.end ? bisect(course, change, &ending) : 1;
        time += share * seconds;
        move(course, change, share, next);
        memcpy(course->context, next, sizeof course->context);
    }
    ending.seconds = time;
    return ending.end && time < HORIZON ? ending : (struct ending){.seconds = INFINITY};
}

/* One of the duty's that is already out of reach has been given up. */
static void list_setpoints(struct course *course)
{
    const struct lyap_plant *plant = course->plant;
    course->setpoint[course->setpoints++] = course->present->setpoint;
    for (size_t k = 0; k < 2 * plant->setpoints; k++) {
        const double *setpoint = lyap_workload_extreme(course->model->workload, k / 2, k % 2);
        if (can_hold(course, course->present->context, setpoint))
            course->setpoint[course->setpoints++] = setpoint;
    }
}

void lyap_forecast_run(struct lyap_life_forecast *forecast, const struct lyap_plant *plant,
                       const struct lyap_rate_model *model, const struct lyap_present *present,
                       struct lyap_context_path *path)
{
    struct lyap_pool *pool = NULL;
    struct course course = {plant, model, present,
                            .work = lyap_pool_doubles(&pool, lyap_plant_work_size(plant)),
                            .point = lyap_pool_doubles(&pool, lyap_plant_point_size(plant))};
    list_setpoints(&course);
    struct ending hard = run(&course, SIGMAS, path), gentle = run(&course, -SIGMAS, path);
    struct ending expected = run(&course, 0, path); /* last, so that the path is its own */
    struct ending first = hard.seconds <= gentle.seconds ? hard : gentle;
    forecast->expected = expected.seconds;
    forecast->least = lyap_min(expected.seconds, first.seconds);
    forecast->most = lyap_max(expected.seconds, lyap_max(hard.seconds, gentle.seconds));
    forecast->end = expected.end ? expected.end : first.end;
    forecast->context = expected.end ? expected.context : first.context;
    lyap_pool_free(pool);
}
