#include "lyapctl/sim_display.h"

#include "base/clock.h"
#include "base/memory.h"
#include "config/text.h"
#include "sim/results_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define REDRAW (LYAP_NS_PER_SECOND / 10)
#define CLEAR_LINE "\033[K"

static void show_headings(const struct sim_progress *progress, const struct lyap_scenario *scenario)
{
    const struct lyap_plant *plant = scenario->plant;
    const struct lyap_variable *state = &plant->variable[scenario->scored];
    fprintf(stderr, "The error is that of %s%s%s, and the command is %s.\n", state->name,
            *state->unit ? " in " : "", state->unit, LYAP_INPUTS(plant, plant->variable)->name);
    fprintf(stderr, "%8s %9s%s %9s %9s  %-10s %s\n", "Time, s", "Error",
            progress->alone ? "     Alone" : "", "Proposed", "Sent", "Verdict", "Certified %");
}

static void show_value(double value, int decimals)
{
    if (isfinite(value))
        fprintf(stderr, " %+9.*f", decimals, value);
    else
        fprintf(stderr, " %9s", "-");
}

/* NaN once that run has diverged. */
static double error_alone(const struct lyap_trace *trace, const struct lyap_scenario *scenario,
                          uint64_t tick)
{
    size_t point = tick / lyap_trace_stride(scenario);
    return point < trace->count ? trace->value[LYAP_TRACE_ERROR][point] : NAN;
}

void sim_progress_show(struct sim_progress *progress, const struct lyap_scenario *scenario,
                       const struct lyap_sim_sample *sample, const struct lyap_scorer *scorer)
{
    const struct lyap_record *record = sample->record;
    int64_t now = lyap_clock_now();
    if (!progress->next_row) {
        show_headings(progress, scenario);
        progress->next_row = now;
    }
    bool stays = now >= progress->next_row;
    if (!stays && !(progress->terminal && now >= progress->next_redraw))
        return;
    while (progress->next_row <= now)
        progress->next_row += LYAP_NS_PER_SECOND;
    progress->next_redraw = now + REDRAW;
    fprintf(stderr, "%8.1f", sample->time);
    show_value(sample->error, 4);
    if (progress->alone)
        show_value(error_alone(progress->alone, scenario, sample->tick), 4);
    show_value(record ? record->proposal[0] : NAN, 2);
    show_value(*LYAP_INPUTS(scenario->plant, sample->point), 2);
    fprintf(stderr, "  %-10s %6.2f%s%c", record ? lyap_verdict_name(record->verdict) : "no reply",
            lyap_shown_share(lyap_scorer_score(scorer).certified),
            progress->terminal ? CLEAR_LINE : "", stays ? '\n' : '\r');
    fflush(stderr);
}

void sim_progress_end(const struct sim_progress *progress)
{
    if (progress->next_row)
        fputs(progress->terminal ? CLEAR_LINE "\n" : "\n", stderr);
}

static char *mean_text(const struct lyap_group *group, enum lyap_measure measure)
{
    if (group->diverged == group->count)
        return lyap_format("diverged");
    const char *unit = measure == LYAP_EFFORT ? "" : group->unit;
    return lyap_format("%.4g%s%s", group->mean[measure], *unit ? " " : "", unit);
}

static char *breach_text(const struct lyap_group *group)
{
    double first = NAN;
    for (size_t i = 0; i < group->count; i++)
        first = fmin(first, group->outcome[i].measure[LYAP_BREACH_TIME]);
    return isnan(first) ? lyap_format("kept") : lyap_format("broken at %.4g s", first);
}

/* Takes over both texts. `alone` may be NULL. */
static void print_pair(const char *label, char *guarded, char *alone)
{
    printf("%-12s %-*s%s\n", label, alone ? 20 : 0, guarded, alone ? alone : "");
    free(guarded);
    free(alone);
}

static void print_scores(const struct lyap_group *group, const struct lyap_group *alone)
{
    if (alone)
        print_pair("", lyap_format("Through lyapd"), lyap_format("The policy alone"));
    for (int measure = LYAP_RMSE; measure <= LYAP_EFFORT; measure++)
        print_pair(lyap_measure_names[measure].heading, mean_text(group, measure),
                   alone ? mean_text(alone, measure) : NULL);
    print_pair("Limits", breach_text(group), alone ? breach_text(alone) : NULL);
}

static void print_promise(const struct lyap_group *group)
{
    const double *mean = group->mean;
    printf("Certified    %.2f %% of ticks, ", lyap_shown_share(mean[LYAP_CERTIFIED]));
    if (isnan(group->bound))
        puts("for the constraints alone");
    else
        printf("with a bound of %.3g %s on %s\n", group->bound, group->unit, group->state);
    if (!isnan(mean[LYAP_SETTLED]))
        printf("Settled      after %.3g s; then %.2f %% certified, with an offset of %.3g %s\n",
               mean[LYAP_SETTLING_TIME], lyap_shown_share(mean[LYAP_SETTLED]), mean[LYAP_OFFSET],
               group->unit);
    if (!isnan(mean[LYAP_FALSELY]))
        printf("Outside      its tube on %.2f %% of the certified ticks\n",
               lyap_shown_share(mean[LYAP_FALSELY]));
    printf("True state   met the decay condition on %.2f %%, and the audit on %.2f %%\n",
           lyap_shown_share(mean[LYAP_TRULY]), lyap_shown_share(mean[LYAP_FULLY]));
    printf("Projected    %.2f %% of the commands\n", lyap_shown_share(mean[LYAP_CHANGED]));
}

static void print_link(const struct lyap_live *live)
{
    const struct lyap_histogram *trip = &live->round_trip;
    printf("Round trip   median %.0f us, p99 %.0f us, worst %.0f us\n",
           (double)lyap_histogram_quantile(trip, 0.5) / 1e3,
           (double)lyap_histogram_quantile(trip, 0.99) / 1e3, (double)trip->max / 1e3);
    printf("Unanswered   %" PRIu64 " tick%s; the simulator itself ran late on %" PRIu64 "\n",
           live->unanswered, live->unanswered == 1 ? "" : "s", live->overruns);
    if (live->stopped_for)
        printf(
            "Stopped      lyapd sends the safe command (%s); see 'lyapctl status' and 'resume'\n",
            lyap_reason_name(live->stopped_for));
}

void sim_print_summary(const struct lyap_results *results, const struct lyap_live *live)
{
    const struct lyap_group *group = &results->group[results->count - 1];
    printf("Scenario     %s, %zu episode%s, %zu diverged\n", group->scenario, group->count,
           group->count == 1 ? "" : "s", group->diverged);
    print_scores(group, results->count > 1 ? results->group : NULL);
    if (group->diverged < group->count)
        print_promise(group);
    print_link(live);
}
