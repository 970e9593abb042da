#include "campaign/bench.h"

#include <errno.h>
#include <string.h>

char *bench_write(struct bench *bench, const char *name, const char *text)
{
    char *path = bench_text(bench, "%s/%s.yaml", bench->runner->folder, name);
    FILE *file = fopen(path, "w");
    bool written = file && fputs(text, file) >= 0;
    if (file && !fclose(file) && written)
        return path;
    lyap_fail(&bench->error, "%s: %s", path, strerror(errno));
    return NULL;
}

int bench_open(struct bench *bench, const char *controller, const char *setting)
{
    const struct runner *runner = bench->runner;
    const char **all = lyap_pool_alloc(&bench->pool, runner->setting_count + 1, sizeof *all);
    struct lyap_setup setup;
    size_t count = 0;
    if (setting)
        all[count++] = setting;
    for (size_t i = 0; i < runner->setting_count; i++)
        all[count++] = runner->settings[i];
    if (lyap_setup_open(&setup, controller, all, count, &bench->error))
        return -1;
    bench->setup = setup;
    return 0;
}

int bench_run(struct bench *bench, char *const *scenarios, size_t count,
              struct lyap_episode_range range)
{
    const struct lyap_campaign campaign = {.setup = &bench->setup,
                                           .scenarios = scenarios,
                                           .scenario_count = count,
                                           .controllers = "certified",
                                           .range = range,
                                           .threads = 1};
    lyap_results_clear(&bench->results);
    return lyap_campaign_run(&campaign, &bench->results, &bench->error);
}

void bench_close(struct bench *bench)
{
    lyap_results_clear(&bench->results);
    if (bench->setup.controller)
        lyap_setup_close(&bench->setup);
    lyap_pool_free(bench->pool);
}
