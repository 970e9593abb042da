/* A Monte Carlo evaluation: scenarios x controllers x episodes, on all cores. */
#ifndef LYAP_SIM_CAMPAIGN_H
#define LYAP_SIM_CAMPAIGN_H

#include "design/setup.h"
#include "sim/results.h"

/* Which of a scenario's episodes run. All zeros is all that it declares. */
struct lyap_episode_range {
    uint64_t first, count;
};

/* Reads "7" or "0-99". */
int lyap_episode_range_read(const char *text, struct lyap_episode_range *range,
                            struct lyap_error *error);

struct lyap_campaign {
    const struct lyap_setup *setup;
    const char *const *overrides; /* those of the setup */
    size_t override_count;
    char *const *scenarios; /* paths */
    size_t scenario_count;
    const char *baselines;   /* a path in place of each scenario's, or NULL */
    const char *controllers; /* names between commas, or NULL for all */
    struct lyap_episode_range range;
    size_t threads; /* 0 for one a core */
    /* Called from any thread after each episode, unless NULL. */
    void (*progress)(size_t done, size_t total);
};

/* The results do not depend on `threads`. Episode 0 of each group carries a trace. */
int lyap_campaign_run(const struct lyap_campaign *campaign, struct lyap_results *results,
                      struct lyap_error *error);

/* Names the group of a scenario and a controller. `digest` holds its `setup`. */
struct lyap_group lyap_campaign_label(const struct lyap_campaign *campaign,
                                      const struct lyap_scenario *scenario,
                                      const struct lyap_controller *controller, const char *name,
                                      struct lyap_hash *digest);

#endif
