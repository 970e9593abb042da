#include "filter/barrier.h"

#include "base/number.h"
#include "estimator/disturbances.h"
#include "math/kernels.h"
#include "plant/constraints.h"

#include <string.h>

/* The most of a curved constraint's margin that a tick may take, and the steps back from there. */
#define MOST_TAKEN 0.4
#define BACKTRACKING 0.7
#define LEAST_SHARE 0.1

/* The margins after the command that lies `share` of the way from the brake's to `u`. */
static void margins_between(struct lyap_filter_work *work, const double *u, double share,
                            double *margin)
{
    const struct lyap_plant *plant = work->plant;
    double change[LYAP_MAX_INPUTS], *point = work->barriers.rollout.point;
    for (size_t j = 0; j < plant->inputs; j++)
        change[j] = (1 - share) * (work->barriers.brake[j] - u[j]) *
                    lyap_input_gain(work->filter->kalman, work->barriers.rollout.mean, j);
    memcpy(point, work->next_state, plant->states * sizeof *point);
    lyap_matvec_transposed_add(plant->inputs, plant->states, work->estimator->response, change,
                               point);
    lyap_constraint_margins(plant, work->plant_work, point, margin);
}

static bool keeps_margins(const struct lyap_filter_work *work, const double *margin,
                          const double *braked)
{
    const double *now = work->barriers.rollout.now;
    bool keeps = true;
    for (size_t k = 0; k < lyap_plant_constraints(work->plant)->expressions; k++)
        keeps &= margin[k] >= now[k] - MOST_TAKEN * lyap_max(now[k], 0) ||
                 (braked && margin[k] >= braked[k]);
    return keeps;
}

bool lyap_barrier_backtrack(struct lyap_filter_work *work, const double *u, double *nearer)
{
    struct lyap_barrier_work *barriers = &work->barriers;
    double *margin = barriers->rollout.margin[0], *braked = barriers->rollout.margin[1], share = 1;
    if (!lyap_plant_constraints(work->plant)->expressions)
        return false;
    margins_between(work, u, 1, margin);
    if (keeps_margins(work, margin, NULL))
        return false;
    margins_between(work, u, 0, braked);
    while (share > 0 && !keeps_margins(work, margin, braked)) {
        share = share > LEAST_SHARE ? share * BACKTRACKING : 0;
        margins_between(work, u, share, margin);
    }
    for (size_t j = 0; j < work->plant->inputs; j++)
        nearer[j] = barriers->brake[j] + share * (u[j] - barriers->brake[j]);
    return share < 1;
}
