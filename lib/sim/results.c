#include "sim/results.h"

#include "base/memory.h"
#include "supervisor/supervisor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const struct lyap_measure_name lyap_measure_names[LYAP_MEASURES] = {
    {"rmse", "RMSE", false},        {"overshoot", "Overshoot", false},
    {"effort", "Effort", false},    {"certified", "Cert %", true},
    {"true", "True %", true},       {"full", "Full %", true},
    {"projected", "Proj %", true},  {"false", NULL, true},
    {"settled", "Settled %", true}, {"outside", "False %", true},
    {"altered", "Alt %", true},     {"settling_time", "Settles", false},
    {"offset", "Offset", false},    {"breach_time", NULL, false},
};

struct lyap_group *lyap_results_group(struct lyap_results *results, const struct lyap_group *like)
{
    size_t at = results->count;
    for (size_t i = 0; i < results->count; i++) {
        if (strcmp(results->group[i].scenario, like->scenario) != 0)
            continue;
        if (!strcmp(results->group[i].controller, like->controller))
            return &results->group[i];
        at = i + 1; /* a scenario's groups stay together */
    }
    results->group = lyap_grow(results->group, results->count, sizeof *results->group);
    struct lyap_group *group = &results->group[at];
    memmove(group + 1, group, (results->count++ - at) * sizeof *group);
    *group = (struct lyap_group){.scenario = lyap_pool_text(&results->pool, like->scenario),
                                 .controller = lyap_pool_text(&results->pool, like->controller),
                                 .state = lyap_pool_text(&results->pool, like->state),
                                 .unit = lyap_pool_text(&results->pool, like->unit),
                                 .setup = lyap_pool_text(&results->pool, like->setup),
                                 .bound = like->bound,
                                 .period = like->period,
                                 .baseline = like->baseline,
                                 .setpoints = like->setpoints};
    memcpy(group->bounds, like->bounds, sizeof group->bounds);
    return group;
}

struct lyap_outcome *lyap_group_add(struct lyap_group *group, uint64_t episode)
{
    group->outcome = lyap_grow(group->outcome, group->count, sizeof *group->outcome);
    group->outcome[group->count] = (struct lyap_outcome){.episode = episode, .dropped = NAN};
    return &group->outcome[group->count++];
}

void lyap_outcome_fill(struct lyap_outcome *outcome, const struct lyap_scenario *scenario,
                       const struct lyap_score *score)
{
    double offset = NAN;
    for (size_t s = 0; s < scenario->plant->setpoints; s++)
        if (scenario->plant->setpoint_state[s] == scenario->scored)
            offset = fabs(score->offset[s]);
    const double measure[LYAP_MEASURES] = {
        score->rmse,    score->overshoot,     score->effort, score->certified,  score->truly,
        score->fully,   score->projected,     NAN,           score->settled,    score->falsely,
        score->altered, score->settling_time, offset,        score->breach_time};
    memcpy(outcome->measure, measure, sizeof measure);
    memcpy(outcome->offset, score->offset, sizeof outcome->offset);
    outcome->diverged = score->diverged;
    outcome->refused = score->alarms & LYAP_BIT(LYAP_REASON_SETPOINT);
}

static int compare_episodes(const void *left, const void *right)
{
    const struct lyap_outcome *a = left, *b = right;
    return (a->episode > b->episode) - (a->episode < b->episode);
}

static bool has_measure(const struct lyap_outcome *outcome, enum lyap_measure measure)
{
    return !outcome->diverged && !isnan(outcome->measure[measure]);
}

static void find_mean_and_spread(struct lyap_group *group, enum lyap_measure measure)
{
    double count = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < group->count; i++) {
        count += has_measure(&group->outcome[i], measure);
        sum += has_measure(&group->outcome[i], measure) ? group->outcome[i].measure[measure] : 0;
    }
    group->mean[measure] = sum / count;
    for (size_t i = 0; i < group->count; i++) {
        double deviation = group->outcome[i].measure[measure] - group->mean[measure];
        squares += has_measure(&group->outcome[i], measure) ? deviation * deviation : 0;
    }
    group->spread[measure] = count > 1 ? sqrt(squares / (count - 1)) : NAN;
}

static bool beats(const struct lyap_outcome *a, const struct lyap_outcome *b)
{
    double overshoot = a->measure[LYAP_OVERSHOOT] - b->measure[LYAP_OVERSHOOT];
    double effort = a->measure[LYAP_EFFORT] - b->measure[LYAP_EFFORT];
    return !a->diverged &&
           (b->diverged || (overshoot <= 0 && effort <= 0 && overshoot + effort < 0));
}

static bool is_dominated(const struct lyap_results *results, const struct lyap_group *group,
                         const struct lyap_outcome *ours)
{
    for (size_t i = 0; i < results->count; i++) {
        const struct lyap_group *rival = &results->group[i];
        if (rival == group || !rival->baseline || strcmp(rival->scenario, group->scenario) != 0)
            continue;
        const struct lyap_outcome *theirs =
            bsearch(ours, rival->outcome, rival->count, sizeof *ours, compare_episodes);
        if (theirs && beats(theirs, ours))
            return true;
    }
    return false;
}

int lyap_results_summarise(struct lyap_results *results, struct lyap_error *error)
{
    for (size_t i = 0; i < results->count; i++) {
        struct lyap_group *group = &results->group[i];
        qsort(group->outcome, group->count, sizeof *group->outcome, compare_episodes);
        for (size_t k = 1; k < group->count; k++)
            if (group->outcome[k].episode == group->outcome[k - 1].episode)
                return lyap_fail(error, "episode %" PRIu64 " of '%s' under '%s' is given twice",
                                 group->outcome[k].episode, group->scenario, group->controller);
    }
    for (size_t i = 0; i < results->count; i++) {
        struct lyap_group *group = &results->group[i];
        group->diverged = group->dominated = 0;
        for (size_t k = 0; k < group->count; k++) {
            struct lyap_outcome *outcome = &group->outcome[k];
            outcome->dominated = is_dominated(results, group, outcome);
            group->dominated += outcome->dominated;
            group->diverged += outcome->diverged;
        }
        for (int measure = 0; measure < LYAP_MEASURES; measure++)
            find_mean_and_spread(group, measure);
    }
    return 0;
}

void lyap_results_clear(struct lyap_results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        for (size_t k = 0; k < results->group[i].count; k++)
            free(results->group[i].outcome[k].stop);
        free(results->group[i].outcome);
    }
    free(results->group);
    lyap_pool_free(results->pool);
    *results = (struct lyap_results){0};
}
