/*
 * V improves up to the last round, so that is tried first: whole, then with less and less of what
 * the operator adds to the LQR. Earlier rounds follow. The first that is surely no worse is kept.
 */
#include "train/selection.h"

#include "base/number.h"

/* The final check has other episodes, and must agree. */
#define STANDARD_ERRORS 3
/* One huge gain widens the doubt by more than it adds, so gains are also tried cut to this share.
 */
#define USUAL_GAIN 0.2
#define CERTIFIED_MARGIN 0.25 /* of the way from train.least_certified to the LQR's share */

static const double shares[] = {1, 0.5, 0.25, 0};

struct model_selection {
    struct lyap_trainer *trainer;
    struct lyap_validation held_out;
    struct lyap_validation_result base;
    double base_costs[LYAP_MOST_CHECKS];
};

int lyap_check_against_base(const struct lyap_problem *problem,
                            const struct lyap_validation_result *trained,
                            const struct lyap_validation_result *base, struct lyap_error *flaw)
{
    double least = problem->config->train_least_certified;
    const char *remedy = base->diverged || base->certified < least
                             ? "It was no better before training: narrow train.start.max, or see "
                               "what lyapctl check says"
                             : "Try more train.iterations, or a greater train.decay_weight";
    if (trained->diverged)
        return lyap_fail(flaw, "%zu episodes diverged (%zu before). %s", trained->diverged,
                         base->diverged, remedy);
    if (!(trained->certified >= least))
        return lyap_fail(flaw,
                         "%.1f %% of ticks were certified (%.1f %% before), below "
                         "train.least_certified. %s",
                         trained->certified, base->certified, remedy);
    if (!problem->learns_policy)
        return 0;
    if (trained->lost > base->lost)
        return lyap_fail(flaw, "%zu episodes stopped or broke a constraint (%zu before). %s",
                         trained->lost, base->lost, remedy);
    if (!base->diverged && !(trained->cost <= base->cost))
        return lyap_fail(flaw,
                         "its cost, %.6g, is above the scheduled LQR's, %.6g. Try more "
                         "train.iterations, or another train.seed",
                         trained->cost, base->cost);
    return 0;
}

/* The most that the mean cost is likely to exceed the base's by, with each gain cut to a limit. */
static double likely_excess(size_t count, const double *costs, const double *base_costs,
                            double greatest_gain)
{
    double mean = 0, squares = 0;
    for (size_t k = 0; k < count; k++)
        mean += fmax(costs[k] - base_costs[k], -greatest_gain) / (double)count;
    for (size_t k = 0; k < count; k++)
        squares += lyap_square(fmax(costs[k] - base_costs[k], -greatest_gain) - mean);
    return mean + STANDARD_ERRORS * sqrt(squares / (double)((count - 1) * count));
}

static bool holds_up(struct model_selection *selection, size_t round, double share)
{
    struct lyap_error flaw;
    double costs[LYAP_MOST_CHECKS];
    lyap_trainer_recall(selection->trainer, round - 1, share);
    struct lyap_candidate *candidate = lyap_trainer_candidate(selection->trainer, &flaw);
    if (!candidate)
        return false;
    struct lyap_validation_result seen =
        lyap_validation_run(&selection->held_out, candidate->controller, costs);
    lyap_candidate_free(candidate);
    double excess = seen.cost - selection->base.cost;
    size_t count = selection->held_out.episodes;
    double doubt = likely_excess(count, costs, selection->base_costs, INFINITY) - excess;
    bool is_cheaper = excess + doubt <= 0 || likely_excess(count, costs, selection->base_costs,
                                                           USUAL_GAIN * selection->base.cost) <= 0;
    const struct lyap_problem *problem = selection->trainer->problem;
    double least = problem->config->train_least_certified;
    least += CERTIFIED_MARGIN * (selection->base.certified - least);
    if (lyap_check_against_base(problem, &seen, &selection->base, &flaw) == 0 &&
        seen.certified >= least && (selection->base.diverged || is_cheaper))
        return true;
    lyap_trainer_notice(selection->trainer,
                        "passed over round %zu with %.0f %% of its operator: cost %+.1f +- %.1f %% "
                        "against the LQR's, %.1f %% certified, %zu episodes lost",
                        round, 100 * share, 100 * excess / selection->base.cost,
                        100 * doubt / selection->base.cost, seen.certified, seen.lost);
    return false;
}

void lyap_select_weights(struct lyap_trainer *trainer, struct lyap_training_result *result)
{
    const struct lyap_problem *problem = trainer->problem;
    size_t last = trainer->checkpoint.rounds;
    struct model_selection selection = {trainer, .held_out = trainer->watch};
    result->round = last;
    result->share = 1;
    if (!problem->learns_policy)
        return;
    selection.held_out.episodes = problem->checks;
    selection.base = lyap_validation_run(&selection.held_out, problem->base, selection.base_costs);
    for (; result->round > 0; result->round--)
        for (size_t k = 0; k < (result->round == last ? LYAP_COUNT(shares) : 1); k++) {
            result->share = shares[k];
            if (holds_up(&selection, result->round, result->share))
                return;
        }
    result->share = 0;
}
