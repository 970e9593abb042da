#include "train/time_scales.h"

#include "base/memory.h"
#include "base/number.h"
#include "reference/reference.h"

#include <stdlib.h>

/* In the LQR's slowest mode V falls to 1/e in a loop time. */
#define HORIZON_LOOP_TIMES 8
/* A step of a rollout may undo this share of an error: it is short for the loop's crossover. */
#define MOST_UNDONE 0.5
#define LEAST_STEPS 48
#define MOST_STEPS 1000
#define MOST_STRIDE 1000
#define MARGIN_SHARE 0.6 /* of alpha */

/* The most that one tick's command on an input undoes, K B, at any node of the grid. */
static double undone_in_a_tick(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_grid *grid = lyap_model_grid(controller->model);
    struct lyap_pool *pool = NULL;
    double *work = lyap_pool_doubles(&pool, lyap_plant_work_size(plant));
    double *point = lyap_pool_doubles(&pool, lyap_plant_point_size(plant));
    double *responses = lyap_pool_doubles(&pool, plant->inputs * plant->states);
    double *schedule = lyap_pool_doubles(&pool, lyap_model_schedule_size(controller->model));
    double most = 0, context[LYAP_MAX_CONTEXTS], answer[LYAP_MAX_INPUTS];
    for (size_t node = 0; node < lyap_grid_nodes(grid); node++) {
        lyap_grid_context(grid, node, context);
        lyap_reference_point(plant, work, context, controller->setpoint, point, NULL);
        lyap_plant_linearise(plant, work, point);
        lyap_stepper_responses(controller->stepper, work, responses);
        lyap_model_schedule_unblended(controller->model, context, schedule);
        for (size_t j = 0; j < plant->inputs; j++) {
            lyap_model_lqr(controller->model, schedule, responses + j * plant->states, answer);
            most = fmax(most, fabs(answer[j]));
        }
    }
    lyap_pool_free(pool);
    return most;
}

static long default_stride(const struct lyap_controller *controller, double horizon, bool given)
{
    double ticks = horizon / controller->period;
    double stride = fmin(MOST_UNDONE / undone_in_a_tick(controller), ticks / LEAST_STEPS);
    if (given && ticks > LYAP_MOST_FRAMES)
        stride = fmax(stride, 2 * ceil(ticks / LYAP_MOST_FRAMES));
    /* An even one, which the last rounds can halve. */
    return stride < 2 ? 1 : 2 * (long)(fmin(stride, MOST_STRIDE) / 2);
}

void lyap_time_scales_fill(const struct lyap_controller *controller, struct lyap_config *config)
{
    double period = controller->period;
    double settling = HORIZON_LOOP_TIMES * controller->loop_time;
    bool has_horizon = !isnan(config->train_horizon);
    if (config->train_stride == 0)
        config->train_stride =
            default_stride(controller, has_horizon ? config->train_horizon : settling, has_horizon);
    double step = (double)config->train_stride * period;
    if (!has_horizon)
        config->train_horizon = lyap_clamp(settling, LEAST_STEPS * step, MOST_STEPS * step);
    if (isnan(config->train_hold))
        config->train_hold = controller->loop_time;
    if (isnan(config->train_margin))
        config->train_margin = MARGIN_SHARE * config->alpha;
}
