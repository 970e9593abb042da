/* The outcomes of episodes, and the JSON lines that store them. */
#ifndef LYAP_SIM_RESULTS_H
#define LYAP_SIM_RESULTS_H

#include "sim/trace.h"
#include "telemetry/reader.h"

#define LYAP_RESULTS_SCHEMA 1
#define LYAP_MAX_OUTCOMES 5000000

enum lyap_measure {
    LYAP_RMSE,
    LYAP_OVERSHOOT,
    LYAP_EFFORT,

    LYAP_CERTIFIED,
    LYAP_TRULY,
    LYAP_FULLY,
    LYAP_CHANGED,
    LYAP_UNDECAYED, /* only episodes that 0.1.0 saved have it */
    LYAP_SETTLED,
    LYAP_FALSELY,
    LYAP_ALTERED,
    LYAP_SETTLING_TIME,
    LYAP_OFFSET,
    LYAP_BREACH_TIME,
    LYAP_MEASURES
};

extern const struct lyap_measure_name {
    const char *key, *heading; /* with no heading, it is not in the table */
    bool is_share;
} lyap_measure_names[LYAP_MEASURES];

struct lyap_outcome {
    uint64_t episode;
    double measure[LYAP_MEASURES];
    double offset[LYAP_MAX_INPUTS]; /* by setpoint */
    double dropped; /* the share of the readings, in percent; NaN where that is not known */
    char *stop;     /* when and why the loop latched, or NULL; the results own it */
    bool diverged;
    bool refused;             /* a setpoint was */
    bool dominated;           /* in overshoot and effort, by a baseline in the same episode */
    struct lyap_trace *trace; /* or NULL */
};

/* One controller in one scenario. */
struct lyap_group {
    const char *scenario, *controller;
    const char *state, *unit; /* the scored state */
    const char *setup;        /* a digest of the files and settings behind these figures */
    double bound;             /* NaN with no certificate */
    double period;            /* of a tick, in seconds */
    size_t setpoints;
    double bounds[LYAP_MAX_INPUTS]; /* by setpoint */
    bool baseline;
    size_t count;
    struct lyap_outcome *outcome;
    /* From lyap_results_summarise(). Diverged episodes are counted, and left out of the rest,
 as is a measure that an episode lacks. */
    double mean[LYAP_MEASURES], spread[LYAP_MEASURES];
    size_t diverged, dominated;
};

/* All zeros is empty. */
struct lyap_results {
    size_t count;
    struct lyap_group *group;
    struct lyap_pool *pool;
};

/* The group with the names of `like`, which is added if it is new. Moves the other groups. */
struct lyap_group *lyap_results_group(struct lyap_results *results, const struct lyap_group *like);
struct lyap_outcome *lyap_group_add(struct lyap_group *group, uint64_t episode);
void lyap_outcome_fill(struct lyap_outcome *outcome, const struct lyap_scenario *scenario,
                       const struct lyap_score *score);
/* Sorts by episode and fills in means, spreads and dominance. Refuses an episode given twice. */
int lyap_results_summarise(struct lyap_results *results, struct lyap_error *error);
void lyap_results_clear(struct lyap_results *results);

/* A line for each episode. Files of them may be joined in any order. */
void lyap_results_write(const struct lyap_results *results, FILE *out);
int lyap_results_save(const struct lyap_results *results, const char *path,
                      struct lyap_error *error);
/* One JSON array, with each group's means, spreads and Pareto points. */
void lyap_results_write_summary(const struct lyap_results *results, FILE *out);
/* Adds the episode of one line of lyap_results_write(). */
int lyap_results_take(struct lyap_results *results, const struct lyap_line *line,
                      struct lyap_error *error);
/* Adds those of a file; "-" is standard input. */
int lyap_results_load(struct lyap_results *results, const char *path, struct lyap_error *error);

#endif
