/* The shipped examples, each with two setpoints to move between, and scenarios for them. */
#ifndef LYAP_TESTS_CAMPAIGN_EXAMPLES_H
#define LYAP_TESTS_CAMPAIGN_EXAMPLES_H

#include "campaign/bench.h"

struct example {
    const char *name;
    double here, there;   /* values of the first setpoint */
    const char *proposal; /* where the policy is external */
    /* From examples_load(). */
    char *controller; /* a path */
    struct lyap_plant *plant;
    const char *state; /* that of the first setpoint */
    bool exact;        /* its file takes the model to be */
};

/* Ends with one that has no name. */
extern struct example examples[];

/* Fails also if the folder has an example that is not listed. */
int examples_load(const char *conf, struct lyap_error *error);
void examples_free(void);

/* One example under one of a campaign's variants. */
struct example_case {
    char name[64];
    const struct example *example;
    size_t variant;
};

/* Plays each wanted pair of a variant and an example that `suits`, as runner_each() does. */
bool examples_each(const struct runner *runner, bool (*suits)(const struct example *),
                   const char *const *variants, size_t count, case_player *play);
bool is_inexact(const struct example *example);

/* How a scenario differs from resting `here` with noisy sensors. All is YAML, or NULL. */
struct variation {
    const char *setpoint, *proposal;
    const char *more; /* lines of other keys */
    double gain;      /* of each input; 0 for no error */
    uint64_t seed;    /* 0 for the campaign's */
};

#define GAINS 2
extern const double wrong_gains[GAINS];

/* As bench_write(). */
char *example_write(struct bench *bench, const struct example *example, const char *name,
                    struct variation variation);
/*
 * A move with no fault, whose times say how slow this loop is. It lasts until the bench's next run.
 * NULL if it goes wrong.
 */
const struct lyap_outcome *example_sound_move(struct bench *bench, const struct example *example,
                                              const char *name);

#endif
