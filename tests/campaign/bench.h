/* Episodes of one controller, as lyapctl eval runs them. */
#ifndef LYAP_TESTS_CAMPAIGN_BENCH_H
#define LYAP_TESTS_CAMPAIGN_BENCH_H

#include "base/memory.h"
#include "campaign/runner.h"
#include "sim/campaign.h"

/* It begins with a runner, and all else zero. */
struct bench {
    const struct runner *runner;
    struct lyap_setup setup;
    struct lyap_results results;
    struct lyap_error error; /* why a call below failed */
    struct lyap_pool *pool;
};

/* Text that lasts until the bench is closed. */
#define bench_text(bench, ...) ((char *)lyap_pool_adopt(&(bench)->pool, lyap_format(__VA_ARGS__)))

/* Writes NAME.yaml and returns its path, or NULL. */
char *bench_write(struct bench *bench, const char *name, const char *text);
/* `setting` comes before those of the runner, unless it is NULL. */
int bench_open(struct bench *bench, const char *controller, const char *setting);
/* The episodes of some scenarios replace the bench's results, with a group for each. */
int bench_run(struct bench *bench, char *const *scenarios, size_t count,
              struct lyap_episode_range range);
/* Also for a bench that did not open. */
void bench_close(struct bench *bench);

#endif
