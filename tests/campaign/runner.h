/* A campaign's options, and the spreading of its cases over the cores. */
#ifndef LYAP_TESTS_CAMPAIGN_RUNNER_H
#define LYAP_TESTS_CAMPAIGN_RUNNER_H

#include "base/random.h"

#include <inttypes.h>
#include <regex.h>
#include <stdbool.h>
#include <stdio.h>

struct runner {
    const char *conf;   /* the folder of the shipped examples */
    const char *folder; /* for the files of the cases */
    uint64_t seed;
    size_t count, jobs;
    regex_t only;
    const char **settings; /* "key=value" */
    size_t setting_count;
};

bool runner_wants(const struct runner *runner, const char *name);
/* Each case has its own stream, so that it is the same in any slice. */
struct lyap_random runner_random(const struct runner *runner, const char *name);

/* Prints a case's lines, and says whether it met its target. */
typedef bool case_player(const struct runner *runner, void *item, FILE *out);
/*
 * Plays an array of cases on all cores, and prints in order. True if there are some, and all met.
 */
bool runner_each(const struct runner *runner, void *items, size_t count, size_t size,
                 case_player *play);

#endif
