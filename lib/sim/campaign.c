#include "sim/campaign.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "config/text.h"
#include "sim/baseline.h"
#include "sim/episode.h"
#include "supervisor/symptom.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define DIGEST_LETTERS 16

struct loaded_scenario {
    struct lyap_scenario *scenario;
    struct lyap_baselines *baselines;
    bool borrows; /* its baselines from an earlier scenario */
};

struct campaign_plan {
    const struct lyap_campaign *campaign;
    struct lyap_results *results;
    struct loaded_scenario *loaded;
    struct lyap_episode *pattern; /* for each group */
    size_t jobs;
    atomic_size_t done;
};

int lyap_episode_range_read(const char *text, struct lyap_episode_range *range,
                            struct lyap_error *error)
{
    const char *end;
    double first = lyap_text_decimal(text, &end), last = first;
    bool read = end != text;
    if (read && *end == '-') {
        const char *second = end + 1;
        last = lyap_text_decimal(second, &end);
        read = end != second;
    }
    if (!read || *end || first < 0 || last < first || last > 1e15 || first != floor(first) ||
        last != floor(last))
        return lyap_fail(error, "'%.60s' is no range of episodes, such as 7 or 0-99", text);
    *range = (struct lyap_episode_range){(uint64_t)first, (uint64_t)(last - first) + 1};
    return 0;
}

static struct lyap_hash chain(struct lyap_hash hash, const char *more)
{
    char *text = lyap_format("%s %s", hash.hex, more);
    hash = lyap_hash_bytes(text, strlen(text));
    free(text);
    return hash;
}

struct lyap_group lyap_campaign_label(const struct lyap_campaign *campaign,
                                      const struct lyap_scenario *scenario,
                                      const struct lyap_controller *controller, const char *name,
                                      struct lyap_hash *digest)
{
    const struct lyap_variable *state = &scenario->plant->variable[scenario->scored];
    *digest =
        chain(chain(controller->config->hash, scenario->truth->hash.hex), scenario->file->hash.hex);
    if (controller->config->model)
        *digest = chain(*digest, lyap_model_hash(controller->model).hex);
    for (size_t i = 0; i < campaign->override_count; i++)
        *digest = chain(*digest, campaign->overrides[i]);
    digest->hex[DIGEST_LETTERS] = '\0';
    struct lyap_group group = {.scenario = scenario->name,
                               .controller = name,
                               .state = state->name,
                               .unit = state->unit,
                               .setup = digest->hex,
                               .period = scenario->period,
                               .bound = lyap_controller_bound(controller, scenario->scored),
                               .setpoints = scenario->plant->setpoints};
    for (size_t s = 0; s < group.setpoints; s++)
        group.bounds[s] = lyap_controller_bound(controller, scenario->plant->setpoint_state[s]);
    return group;
}

static bool is_wanted(const char *names, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = names; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
        if (!strncmp(at, name, length) && (!at[length] || at[length] == ','))
            return true;
    return !names;
}

static int add_group(struct campaign_plan *plan, const char *name, struct lyap_episode pattern,
                     struct lyap_error *error)
{
    const struct lyap_campaign *campaign = plan->campaign;
    const struct lyap_scenario *scenario = pattern.scenario;
    if (!is_wanted(campaign->controllers, name))
        return 0;
    if (scenario->proposes && !pattern.baseline &&
        pattern.controller->config->policy_kind != LYAP_POLICY_EXTERNAL)
        return lyap_fail(error, "%s: its proposals need --set policy.kind=external",
                         scenario->path);
    struct lyap_hash digest;
    struct lyap_group like =
        lyap_campaign_label(campaign, scenario, pattern.controller, name, &digest);
    like.baseline = pattern.baseline != NULL;
    like.bound = pattern.baseline ? NAN : like.bound;
    like.setpoints = pattern.baseline ? 0 : like.setpoints;
    struct lyap_group *group = lyap_results_group(plan->results, &like);
    if (group->count || group != &plan->results->group[plan->results->count - 1])
        return lyap_fail(error, "%s: a second scenario '%s' with a controller '%s'; rename one",
                         scenario->path, scenario->name, name);
    uint64_t count = campaign->range.count ? campaign->range.count : scenario->episodes;
    if (plan->jobs + count > LYAP_MAX_OUTCOMES)
        return lyap_fail(error, "more than the limit of %d episodes in one run; use --episodes",
                         LYAP_MAX_OUTCOMES);
    plan->jobs += count;
    for (uint64_t i = 0; i < count; i++)
        lyap_group_add(group, campaign->range.first + i);
    if (!campaign->range.first)
        group->outcome[0].trace =
            lyap_pool_alloc(&plan->results->pool, 1, sizeof(struct lyap_trace));
    plan->pattern = lyap_resize(plan->pattern, plan->results->count, sizeof *plan->pattern);
    plan->pattern[plan->results->count - 1] = pattern;
    return 0;
}

static int add_groups(struct campaign_plan *plan, const struct loaded_scenario *loaded,
                      struct lyap_error *error)
{
    const struct lyap_episode plain = {.scenario = loaded->scenario,
                                       .controller = plan->campaign->setup->controller};
    for (size_t i = 0; loaded->baselines && i < loaded->baselines->count; i++) {
        const struct lyap_baseline *baseline = &loaded->baselines->entry[i];
        struct lyap_episode pattern = plain;
        if (baseline->variant.controller)
            pattern.controller = baseline->variant.controller;
        else
            pattern.baseline = baseline;
        if (add_group(plan, baseline->name, pattern, error))
            return -1;
    }
    struct lyap_episode raw = plain, bare = plain;
    raw.raw = bare.bare = true;
    bool has_policy =
        plain.controller->config->policy_kind != LYAP_POLICY_EXTERNAL || loaded->scenario->proposes;
    if (has_policy && ((plan->campaign->controllers && add_group(plan, "bare", bare, error)) ||
                       add_group(plan, "raw", raw, error)))
        return -1;
    return add_group(plan, "certified", plain, error);
}

static int load_baselines(struct campaign_plan *plan, struct loaded_scenario *loaded,
                          struct lyap_error *error)
{
    const struct lyap_campaign *campaign = plan->campaign;
    const char *path = campaign->baselines ? campaign->baselines : loaded->scenario->baselines;
    if (!path || !*path)
        return 0;
    for (const struct loaded_scenario *other = plan->loaded; other < loaded; other++) {
        if (other->baselines && !strcmp(other->baselines->file->root.place.file, path)) {
            *loaded = (struct loaded_scenario){loaded->scenario, other->baselines, true};
            return 0;
        }
    }
    loaded->baselines = lyap_baselines_load(path, campaign->setup, campaign->overrides,
                                            campaign->override_count, error);
    return loaded->baselines ? 0 : -1;
}

/* Each name that was asked for must have been found. */
static int check_names(const struct campaign_plan *plan, struct lyap_error *error)
{
    const char *name = plan->campaign->controllers;
    for (; name; name = strchr(name, ',') ? strchr(name, ',') + 1 : NULL) {
        size_t length = strcspn(name, ","), found = 0;
        for (size_t i = 0; i < plan->results->count; i++) {
            const char *known = plan->results->group[i].controller;
            found += !strncmp(known, name, length) && !known[length];
        }
        if (!found)
            return lyap_fail(
                error,
                "no controller is called '%.*s'; there are 'bare', 'raw', 'certified' and "
                "those of the baselines file",
                (int)length, name);
    }
    return 0;
}

static int make_plan(struct campaign_plan *plan, struct lyap_error *error)
{
    const struct lyap_campaign *campaign = plan->campaign;
    for (size_t i = 0; i < campaign->scenario_count; i++) {
        struct loaded_scenario *loaded = &plan->loaded[i];
        loaded->scenario = lyap_scenario_load(campaign->scenarios[i], campaign->setup->config,
                                              campaign->setup->plant, error);
        if (!loaded->scenario)
            return -1;
        lyap_scenario_fit(loaded->scenario, campaign->setup->controller);
        if (load_baselines(plan, loaded, error) || add_groups(plan, loaded, error))
            return -1;
    }
    return check_names(plan, error);
}

static void run_job(void *shared, size_t index, size_t worker)
{
    struct campaign_plan *plan = shared;
    size_t group = 0;
    (void)worker;
    while (index >= plan->results->group[group].count)
        index -= plan->results->group[group++].count;
    struct lyap_outcome *outcome = &plan->results->group[group].outcome[index];
    struct lyap_episode episode = plan->pattern[group];
    struct lyap_tracer tracer = {
        .trace = outcome->trace, .scenario = episode.scenario, .controller = episode.controller};
    episode.number = outcome->episode;
    episode.watch = outcome->trace ? lyap_trace_watch : NULL;
    episode.user = &tracer;
    struct lyap_score score = lyap_episode_run(&episode);
    lyap_outcome_fill(outcome, episode.scenario, &score);
    outcome->dropped = score.dropped;
    char text[LYAP_SYMPTOM_ROOM];
    if (score.latch)
        outcome->stop = lyap_format(
            "at %g s for %s: %s", score.latch_time, lyap_reason_name(score.latch),
            lyap_symptom_text(episode.controller, &score.latch_symptom, text, sizeof text));
    if (plan->campaign->progress)
        plan->campaign->progress(++plan->done, plan->jobs);
}

int lyap_campaign_run(const struct lyap_campaign *campaign, struct lyap_results *results,
                      struct lyap_error *error)
{
    struct campaign_plan plan = {.campaign = campaign,
                                 .results = results,
                                 .loaded =
                                     lyap_alloc(campaign->scenario_count, sizeof *plan.loaded)};
    int status = make_plan(&plan, error);
    if (!status)
        lyap_parallel(plan.jobs, campaign->threads, run_job, &plan);
    for (size_t i = 0; i < campaign->scenario_count; i++) {
        lyap_scenario_free(plan.loaded[i].scenario);
        if (!plan.loaded[i].borrows)
            lyap_baselines_free(plan.loaded[i].baselines);
    }
    free(plan.loaded);
    free(plan.pattern);
    return status ? status : lyap_results_summarise(results, error);
}
