#include "train/reach.h"

#include "train/starts.h"
#include "train/validation.h"

#define MOST_HALVINGS 5
#define MOST_MISSED                                                                                \
    3.5 /* per cent of ticks that the LQR may leave uncertified for a wider reach                  \
         */
/* Trials start this much farther out, since they are few and training's episodes are many. */
#define TRIAL_EXCESS 1.4

struct trials {
    struct lyap_problem *problem;
    struct lyap_validation validation;
    struct lyap_validation_result nearest; /* what the LQR misses there, no start is to blame for */
};

static struct lyap_validation_result try_reach(struct trials *trials, bool steps, double share)
{
    share *= TRIAL_EXCESS;
    lyap_starts_set_reach(trials->problem,
                          (struct lyap_reach){steps ? 0 : share, steps ? share : 0});
    return lyap_validation_run(&trials->validation, trials->problem->base, NULL);
}

static double widest_reach(struct trials *trials, bool steps)
{
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        struct lyap_validation_result seen = try_reach(trials, steps, ldexp(1, -halvings));
        if (seen.lost <= trials->nearest.lost &&
            seen.certified >= trials->nearest.certified - MOST_MISSED)
            return ldexp(1, -halvings);
    }
    return ldexp(1, -MOST_HALVINGS);
}

void lyap_reach_fit(struct lyap_problem *problem, size_t threads)
{
    if (!problem->reach.errors || !problem->learns_policy)
        return;
    struct trials trials = {problem, .validation = {problem, problem->quiet, problem->checks / 4,
                                                    threads, LYAP_STREAM_TRIALS}};
    trials.nearest = try_reach(&trials, false, ldexp(1, -MOST_HALVINGS));
    struct lyap_reach reach = {.errors = widest_reach(&trials, false)};
    if (problem->config->train_start_min.count == 0)
        reach.steps = widest_reach(&trials, true);
    lyap_starts_set_reach(problem, reach);
    for (size_t i = 0; i < problem->states && problem->config->train_region.count == 0; i++)
        problem->region[i] = fmin(problem->region[i], problem->start_max[i]);
}
