#include "campaign/figures.h"

double mean_of(const struct bench *bench, enum lyap_measure measure)
{
    double sum = 0, count = 0;
    for (size_t g = 0; g < bench->results.count; g++) {
        const struct lyap_group *group = &bench->results.group[g];
        for (size_t i = 0; i < group->count; i++)
            sum += group->outcome[i].measure[measure];
        count += (double)group->count;
    }
    return sum / count;
}

const char *first_failure(struct bench *bench)
{
    for (size_t g = 0; g < bench->results.count; g++) {
        for (size_t i = 0; i < bench->results.group[g].count; i++) {
            const struct lyap_outcome *outcome = &bench->results.group[g].outcome[i];
            if (outcome->stop)
                return bench_text(bench, "episode %" PRIu64 " stopped %s", outcome->episode,
                                  outcome->stop);
            if (outcome->diverged)
                return bench_text(bench, "episode %" PRIu64 " diverged", outcome->episode);
        }
    }
    return NULL;
}

/* An episode that never settled counts as 0. */
static double mean_settled(const struct lyap_group *group)
{
    double sum = 0;
    for (size_t i = 0; i < group->count; i++)
        sum += fmax(group->outcome[i].measure[LYAP_SETTLED], 0);
    return sum / (double)group->count;
}

/* What is not known is worst of all. */
static double worse(double worst, double value)
{
    return isnan(value) ? INFINITY : fmax(worst, value);
}

/* The allowances are stated here, so that a change in the library's defaults cannot move them. */
static void weigh_setpoint(struct figures *figures, const struct lyap_plant *plant,
                           const struct lyap_group *group, size_t s)
{
    size_t state = plant->setpoint_state[s];
    struct lyap_output sensor = {0};
    for (size_t k = 0; k < plant->outputs; k++)
        if (plant->output[k].variable == (long)state)
            sensor = plant->output[k];
    double sigma = hypot(sensor.noise, sensor.resolution / sqrt(12));
    double bound = fmax(0.02 * plant->variable[state].scale, 10 * sigma + 2.5 * sensor.bias);
    double offset = fmax(sensor.noise, sensor.resolution) + sensor.bias;
    figures->bound = worse(figures->bound, group->bounds[s] / bound);
    for (size_t i = 0; i < group->count; i++)
        figures->offset = worse(figures->offset, fabs(group->outcome[i].offset[s]) / offset);
}

/* Returns how many there are. */
static size_t print_misses(const struct figures *figures, const char *failure, FILE *out)
{
    const char *missed[] = {figures->settled >= LEAST_SETTLED ? NULL : "settled",
                            figures->falsely <= MOST_FALSE ? NULL : "false",
                            figures->offset <= 1 ? NULL : "offset",
                            figures->bound <= MOST_BOUND ? NULL : "bound", failure};
    size_t count = 0;
    for (size_t i = 0; i < LYAP_COUNT(missed); i++)
        if (missed[i])
            fprintf(out, "%s%s", count++ ? ", " : "  MISSES ", missed[i]);
    return count;
}

struct figures report_figures(struct bench *bench, FILE *out)
{
    const struct lyap_group *group = bench->results.group;
    struct figures figures = {.certified = mean_of(bench, LYAP_CERTIFIED),
                              .settled = mean_settled(group),
                              .falsely = mean_of(bench, LYAP_FALSELY),
                              .settling_time = mean_of(bench, LYAP_SETTLING_TIME)};
    for (size_t s = 0; s < group->setpoints; s++)
        weigh_setpoint(&figures, bench->setup.plant, group, s);
    fprintf(out, "%7.2f %10.2f %8.2f %10.3g %13.2f %14.2f", figures.certified, figures.settled,
            figures.falsely, figures.settling_time, figures.offset, figures.bound);
    figures.met = !print_misses(&figures, first_failure(bench), out);
    fputc('\n', out);
    return figures;
}
