#include "report/evaluation.h"

#include "report/page.h"
#include "report/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_POINTS 2000 /* of one controller in a Pareto plot */
#define OVERSHOOT_DECADES 3
#define SETTLED 0.01 /* of the largest error */

/* The groups of one scenario. */
struct scenario_groups {
    const struct lyap_results *results;
    const struct lyap_group *group;
    size_t count;
    struct lyap_pool **pool;
};

static struct scenario_groups scenario_at(const struct lyap_results *results, size_t first,
                                          struct lyap_pool **pool)
{
    struct scenario_groups set = {results, &results->group[first], 0, pool};
    while (first + set.count < results->count &&
           !strcmp(set.group[set.count].scenario, set.group->scenario))
        set.count++;
    return set;
}

static const char *keep(const struct scenario_groups *set, char *text)
{
    const char *kept = lyap_pool_text(set->pool, text);
    free(text);
    return kept;
}

static const struct lyap_group *group_called(const struct scenario_groups *set, const char *name)
{
    for (size_t g = 0; g < set->count; g++)
        if (!strcmp(set->group[g].controller, name))
            return &set->group[g];
    return NULL;
}

/* Beside the policy alone, the table's two names are spelt out. */
static const char *label_of(const struct scenario_groups *set, const struct lyap_group *group)
{
    const struct lyap_group *bare = group_called(set, "bare");
    if (group == bare)
        return "the policy alone";
    return bare && group == group_called(set, "certified") ? "through lyapd" : group->controller;
}

/* A controller has one colour throughout, and the certified one is blue. */
static struct lyap_series style_of(const struct scenario_groups *set,
                                   const struct lyap_group *group, enum lyap_stroke stroke)
{
    static const enum lyap_colour others[] = {LYAP_ORANGE,    LYAP_GREEN, LYAP_PURPLE,
                                              LYAP_VERMILION, LYAP_BLACK, LYAP_YELLOW};
    size_t first = 0;
    while (strcmp(set->results->group[first].controller, group->controller) != 0)
        first++;
    enum lyap_colour colour = !strcmp(group->controller, "certified") ? LYAP_BLUE
                              : !strcmp(group->controller, "raw")
                                  ? LYAP_SKY
                                  : others[first % LYAP_COUNT(others)];
    return (struct lyap_series){.label = label_of(set, group), .stroke = stroke, .colour = colour};
}

static const char *with_unit(const struct scenario_groups *set, const char *what)
{
    const char *unit = set->group->unit;
    return keep(set, *unit ? lyap_format("%s (%s)", what, unit) : lyap_format("%s", what));
}

/* How many points of the traces hold the move, with a little of the steady state after it. */
static size_t transient_points(const struct scenario_groups *set)
{
    size_t last = 0;
    for (size_t g = 0; g < set->count; g++) {
        const struct lyap_trace *trace = set->group[g].outcome->trace;
        double largest = 0;
        for (size_t i = 0; trace && i < trace->count; i++) {
            double size = fabs(trace->value[LYAP_TRACE_ERROR][i]);
            largest = fmax(largest, size);
            last = size >= SETTLED * largest && i > last ? i : last;
        }
    }
    return last + last / 4 + 2;
}

static struct lyap_plot trace_plot(const struct scenario_groups *set,
                                   enum lyap_trace_channel channel, const char *title,
                                   const char *y_label)
{
    struct lyap_plot plot = {.title = keep(set, lyap_format("%s: %s", set->group->scenario, title)),
                             .x = {.label = "time (s)"},
                             .y = {.label = y_label}};
    size_t most = transient_points(set);
    for (size_t g = 0; g < set->count; g++) {
        const struct lyap_trace *trace = set->group[g].outcome->trace;
        if (!trace)
            continue;
        struct lyap_series series = style_of(set, &set->group[g], LYAP_LINE);
        series.count = trace->count < most ? trace->count : most;
        series.x = trace->value[LYAP_TRACE_TIME];
        series.y = trace->value[channel];
        lyap_plot_add(&plot, series);
    }
    return plot;
}

static const struct lyap_trace *certified_trace(const struct scenario_groups *set)
{
    const struct lyap_group *group = group_called(set, "certified");
    return group ? group->outcome->trace : NULL;
}

static void add_tube(const struct scenario_groups *set, struct lyap_plot *plot)
{
    const struct lyap_trace *trace = certified_trace(set);
    size_t count = trace ? (size_t)fmin((double)trace->count, (double)transient_points(set)) : 0;
    double *below = lyap_pool_doubles(set->pool, count);
    bool given = false;
    for (size_t i = 0; i < count; i++) {
        below[i] = -trace->value[LYAP_TRACE_TUBE][i];
        given |= isfinite(below[i]);
    }
    if (!given)
        return;
    struct lyap_series edge = {"promised tube",
                               LYAP_DASHED,
                               LYAP_BLUE,
                               count,
                               trace->value[LYAP_TRACE_TIME],
                               trace->value[LYAP_TRACE_TUBE],
                               NULL};
    lyap_plot_add(plot, edge);
    edge.label = NULL;
    edge.y = below;
    lyap_plot_add(plot, edge);
}

static struct lyap_plot response_plot(const struct scenario_groups *set)
{
    const char *what = keep(set, lyap_format("error of %s", set->group->state));
    return trace_plot(set, LYAP_TRACE_ERROR, "response", with_unit(set, what));
}

static struct lyap_plot command_plot(const struct scenario_groups *set)
{
    const struct lyap_trace *certified = certified_trace(set);
    struct lyap_plot plot = trace_plot(set, LYAP_TRACE_COMMAND, "command", "first input");
    /* Beside the policy alone, a third line would only hide the other two. */
    if (certified && !group_called(set, "bare"))
        lyap_plot_add(&plot, (struct lyap_series){"proposed", LYAP_DASHED, LYAP_BLACK,
                                                  plot.series[plot.count - 1].count,
                                                  certified->value[LYAP_TRACE_TIME],
                                                  certified->value[LYAP_TRACE_PROPOSAL], NULL});
    return plot;
}

/* Overshoots span decades, and may be 0. */
static double overshoot_floor(const struct scenario_groups *set)
{
    double largest = 0;
    for (size_t g = 0; g < set->count; g++)
        largest = fmax(largest, set->group[g].mean[LYAP_OVERSHOOT]);
    return largest > 0 ? pow(10, floor(log10(largest)) - OVERSHOOT_DECADES) : 1;
}

static struct lyap_plot pareto_plot(const struct scenario_groups *set)
{
    struct lyap_plot plot = {
        .title = keep(set, lyap_format("%s: overshoot against effort", set->group->scenario)),
        .x = {.label = "effort"},
        .y = {.label = with_unit(set, "overshoot"),
              .scale = LYAP_SIGNED_LOG,
              .floor = overshoot_floor(set)}};
    for (size_t g = 0; g < set->count; g++) {
        const struct lyap_group *group = &set->group[g];
        struct lyap_series series = style_of(set, group, LYAP_POINTS);
        series.count = group->count < MOST_POINTS ? group->count : MOST_POINTS;
        double *x = lyap_pool_alloc(set->pool, 2 * series.count, sizeof *x), *y = x + series.count;
        for (size_t i = 0; i < series.count; i++) {
            const struct lyap_outcome *outcome = &group->outcome[i];
            x[i] = outcome->diverged ? NAN : outcome->measure[LYAP_EFFORT];
            y[i] = outcome->diverged ? NAN : outcome->measure[LYAP_OVERSHOOT];
        }
        series.x = x;
        series.y = y;
        lyap_plot_add(&plot, series);
    }
    return plot;
}

static struct lyap_timeline *timeline_of(const struct lyap_trace *trace)
{
    const double *time = trace->value[LYAP_TRACE_TIME];
    struct lyap_timeline *timeline =
        lyap_timeline_new(time[1] - time[0] > 1e-9 ? time[1] - time[0] : 1);
    timeline->tolerance = trace->value[LYAP_TRACE_TOLERANCE][0];
    for (size_t i = 0; i < trace->count; i++) {
        double verdict = trace->value[LYAP_TRACE_VERDICT][i];
        if (!(fabs(time[i]) < LYAP_MAX_MAGNITUDE && verdict >= 0 && verdict < LYAP_VERDICTS))
            continue;
        struct lyap_bin *bin = lyap_timeline_at(timeline, time[i]);
        lyap_bin_add(bin, LYAP_SIGNAL_V, trace->value[LYAP_TRACE_V][i]);
        lyap_bin_add(bin, LYAP_SIGNAL_ENVELOPE, trace->value[LYAP_TRACE_ENVELOPE][i]);
        lyap_bin_add(bin, LYAP_SIGNAL_DECAY, trace->value[LYAP_TRACE_DECAY][i]);
        lyap_bin_add(bin, LYAP_SIGNAL_AUDIT, trace->value[LYAP_TRACE_AUDIT][i]);
        lyap_bin_count(bin, (enum lyap_verdict)verdict, trace->value[LYAP_TRACE_CERTIFIED][i] > 0,
                       trace->value[LYAP_TRACE_AUDIT][i] <= timeline->tolerance);
    }
    return timeline;
}

/* One traced episode is better told over time than as a dot. */
static bool is_single_run(const struct scenario_groups *set)
{
    return set->group->count == 1 && set->group->outcome->trace;
}

static void write_scenario(const struct scenario_groups *set, FILE *out)
{
    const struct lyap_trace *certified = certified_trace(set);
    struct lyap_plot plots[6] = {pareto_plot(set), response_plot(set), command_plot(set)};
    add_tube(set, &plots[1]);
    struct lyap_timeline *timeline = certified ? timeline_of(certified) : NULL;
    size_t count = certified ? 6 : plots[1].count ? 3 : 1;
    if (timeline)
        lyap_timeline_certificate(timeline, plots + 3);
    lyap_page_text(out, "h2", "Scenario: %s", set->group->scenario);
    size_t first = is_single_run(set);
    lyap_page_plots(out, plots + first, count - first);
    lyap_timeline_free(timeline);
}

static void write_key(FILE *out)
{
    lyap_page_text(out, "h2", "How to read this page");
    lyap_page_text(
        out, "p",
        "The controller 'certified' is the policy through lyapd, and 'bare' is the policy alone. "
        "'raw' has lyapd's state estimate, but not its safety filter. The tube is the greatest "
        "error that lyapd promises at each moment, and it narrows to the Bound.");
    lyap_page_text(
        out, "p",
        "The table has means of the episodes that did not diverge, with standard deviations in "
        "brackets. Cert %% is the share of ticks that lyapd certified, and means something only "
        "with "
        "its bound. Settled %% is the same once the tube was within 1.25 bounds, which took "
        "Settles "
        "seconds. False %% is the share of the certified ticks on which a true error was outside "
        "its "
        "tube. True %% is the Lyapunov decrease condition at the simulator's true state, and Full "
        "%% the "
        "same with the drift of heat and wear. Proj %% counts the commands that were not the "
        "proposal, "
        "and Alt %% those altered beyond saturation. An episode is dominated where a "
        "baseline was better in one of overshoot and effort, and no worse in the other.");
    lyap_page_text(
        out, "p",
        "Each dot is an episode. Plots over time sample the first episode at up to %d ticks. "
        "V, verdicts and audit are those of the certified controller, at the true state.",
        LYAP_TRACE_POINTS);
}

void lyap_evaluation_page(const struct lyap_results *results, FILE *out)
{
    struct lyap_pool *pool = NULL;
    struct lyap_results_table table = lyap_results_tabulate(results, false, false);
    lyap_page_begin(out, "Evaluation");
    lyap_page_table(out, &table);
    for (size_t first = 0; first < results->count;) {
        struct scenario_groups set = scenario_at(results, first, &pool);
        write_scenario(&set, out);
        first += set.count;
    }
    write_key(out);
    lyap_page_end(out);
    lyap_pool_free(pool);
}

void lyap_evaluation_figure(const struct lyap_results *results, FILE *out)
{
    struct lyap_pool *pool = NULL;
    size_t scenarios = 0;
    for (size_t first = 0; first < results->count; scenarios++)
        first += scenario_at(results, first, &pool).count;
    struct lyap_plot *plots = lyap_pool_alloc(&pool, 2 * scenarios, sizeof *plots);
    for (size_t i = 0, first = 0; i < scenarios; i++) {
        struct scenario_groups set = scenario_at(results, first, &pool);
        plots[i] = response_plot(&set);
        plots[scenarios + i] = is_single_run(&set) ? command_plot(&set) : pareto_plot(&set);
        if (is_single_run(&set))
            add_tube(&set, &plots[i]);
        first += set.count;
    }
    lyap_figure_write(out, plots, 2 * scenarios, scenarios > 1 ? scenarios : 2);
    lyap_pool_free(pool);
}
