/*
 * Each kind of fault in each sensor of each example, at random times. The machine rests, moves, and
 * rests again. A run passes if the loop latches, or if no state ever leaves its limits or range and
 * the loop ends certified and truly inside its tube.
 */
#include "campaign/campaigns.h"
#include "campaign/examples.h"
#include "campaign/fault_events.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define LAST_POINTS 50 /* of a trace */
#define DURATION 5     /* settling times */

enum fault_ending {
    FAILED,
    LATCHED,
    LATCHED_LATE, /* after a state has left its limits or range */
    RECOVERED,
    FAULT_ENDINGS
};

struct fault_run {
    char name[96];
    enum fault_kind kind;
    const char *sensor;
    enum fault_ending ending;
    bool undetected;
    double time_to_stop, ticks_to_stop;
};

/* The runs of one example, which share a bench. */
struct fault_series {
    const struct example *example;
    struct fault_run *run;
    size_t count;
};

static int find_timing(struct bench *bench, const struct example *example,
                       struct move_timing *timing)
{
    const struct lyap_outcome *move = example_sound_move(bench, example, example->name);
    if (!move)
        return -1;
    const double *error = move->trace->value[LYAP_TRACE_ERROR];
    for (size_t i = 0; i < move->trace->count; i++) {
        *timing =
            (struct move_timing){bench->results.group->period, move->measure[LYAP_SETTLING_TIME],
                                 move->trace->value[LYAP_TRACE_TIME][i]};
        if (fabs(error[i]) < 0.3 * fabs(error[0]))
            return 0;
    }
    return lyap_fail(&bench->error, "with no fault, it does not move");
}

static bool has_recovered(const struct lyap_trace *trace)
{
    size_t last = trace->count < LAST_POINTS ? trace->count : LAST_POINTS, kept = 0;
    for (size_t i = trace->count - last; i < trace->count; i++)
        kept += trace->value[LYAP_TRACE_CERTIFIED][i] > 0 &&
                fabs(trace->value[LYAP_TRACE_ERROR][i]) <= trace->value[LYAP_TRACE_TUBE][i];
    return 10 * kept >= 9 * last;
}

static void judge(struct fault_run *run, const struct lyap_group *group, double start, FILE *out)
{
    const struct lyap_outcome *outcome = group->outcome;
    double stop = outcome->stop ? strtod(outcome->stop + strlen("at "), NULL) : INFINITY;
    double breach = outcome->measure[LYAP_BREACH_TIME];
    if (breach <= stop && !outcome->stop)
        fprintf(out, "FAILED %s: the fault came at %.4g s and it left its limits at %g s\n",
                run->name, start, breach);
    else if (stop < start - group->period)
        fprintf(out, "FAILED %s: stopped before the fault\n", run->name);
    else if (outcome->stop)
        run->ending = breach <= stop ? LATCHED_LATE : LATCHED;
    else if (!outcome->diverged && has_recovered(outcome->trace))
        run->ending = RECOVERED;
    else
        fprintf(out,
                "FAILED %s: neither latched nor recovered; %.0f %% certified, %.0f %% of that "
                "falsely\n",
                run->name, outcome->measure[LYAP_CERTIFIED], outcome->measure[LYAP_FALSELY]);
    run->time_to_stop = fmax(stop - start, 0);
    run->ticks_to_stop = run->time_to_stop / group->period;
    /* Of a dropout, the frame itself tells. */
    run->undetected = !(outcome->stop || outcome->dropped > 0 || run->kind == DROPOUT);
}

static int play_run(struct bench *bench, const struct example *example,
                    const struct move_timing *timing, struct fault_run *run, FILE *out)
{
    struct lyap_random random = runner_random(bench->runner, run->name);
    struct variation variation = {.seed = lyap_random_bits(&random) >> 32};
    struct fault_event fault = draw_fault(bench, &random, run->kind, run->sensor, timing);
    variation.more = bench_text(
        bench,
        "duration: %.17g\nevents:\n  - {at: %.17g, setpoint: {'%s': %g}}\n  - {at: %.17g, %s}\n",
        DURATION * timing->move, timing->move, example->state, example->there, fault.start,
        fault.keys);
    char *scenario = example_write(bench, example, run->name, variation);
    if (!scenario || bench_run(bench, &scenario, 1, (struct lyap_episode_range){0, 1}))
        return -1;
    judge(run, bench->results.group, fault.start, out);
    return 0;
}

static bool play(const struct runner *runner, void *item, FILE *out)
{
    const struct fault_series *series = item;
    struct bench bench = {.runner = runner};
    struct move_timing timing = {0};
    bool met = true;
    int status = bench_open(&bench, series->example->controller, NULL) ||
                 find_timing(&bench, series->example, &timing);
    for (size_t i = 0; i < series->count && !status; i++) {
        status = play_run(&bench, series->example, &timing, &series->run[i], out);
        met &= series->run[i].ending != FAILED;
    }
    if (status)
        fprintf(out, "FAILED %s: REFUSED %s\n", series->example->name, bench.error.text);
    bench_close(&bench);
    return met && !status;
}

/* Makes "x[3]-spike" into "x-3-spike". */
static void hyphenate(char *name)
{
    char *to = name;
    for (const char *from = name; *from; from++)
        if (isalnum((unsigned char)*from) || *from == '_')
            *to++ = *from;
        else if (to > name && to[-1] != '-')
            *to++ = '-';
    *to = '\0';
}

static struct fault_series plan_series(const struct runner *runner, const struct example *example)
{
    struct fault_series series = {.example = example};
    for (size_t k = 0; k < example->plant->outputs; k++) {
        for (size_t i = 0; i < FAULT_KINDS * runner->count; i++) {
            struct fault_run run = {.kind = (enum fault_kind)(i / runner->count),
                                    .sensor = example->plant->output[k].name};
            snprintf(run.name, sizeof run.name, "%s-%s-%s-%zu", example->name, run.sensor,
                     fault_names[run.kind], i % runner->count);
            hyphenate(run.name);
            if (runner_wants(runner, run.name))
                LYAP_APPEND(series.run, series.count, run);
        }
    }
    return series;
}

/* FAULT_KINDS stands for all of them. */
static void print_kind(const struct fault_series *series, size_t count, enum fault_kind kind)
{
    size_t runs = 0, ended[FAULT_ENDINGS] = {0}, undetected = 0;
    const struct fault_run *worst = NULL;
    for (size_t e = 0; e < count; e++) {
        for (size_t i = 0; i < series[e].count; i++) {
            const struct fault_run *run = &series[e].run[i];
            if (kind != FAULT_KINDS && run->kind != kind)
                continue;
            runs++, ended[run->ending]++, undetected += run->undetected;
            if ((run->ending == LATCHED || run->ending == LATCHED_LATE) &&
                (!worst || run->ticks_to_stop > worst->ticks_to_stop))
                worst = run;
        }
    }
    printf("%-17s%5zu%9zu%6zu%11zu%8zu%12zu  ", kind == FAULT_KINDS ? "all" : fault_names[kind],
           runs, ended[LATCHED], ended[LATCHED_LATE], ended[RECOVERED], ended[FAILED], undetected);
    if (worst)
        printf("%.0f ticks, %.3g s (%s)\n", worst->ticks_to_stop, worst->time_to_stop, worst->name);
    else
        puts("-");
}

static void print_undetected(const struct fault_series *series, size_t count)
{
    bool any = false;
    fputs("\nNot detected:", stdout);
    for (size_t e = 0; e < count; e++) {
        for (size_t i = 0; i < series[e].count; i++) {
            if (series[e].run[i].undetected)
                printf(" %s", series[e].run[i].name);
            any |= series[e].run[i].undetected;
        }
    }
    puts(any ? "" : " none");
}

bool run_faults(const struct runner *runner)
{
    struct fault_series *series = NULL;
    size_t count = 0;
    for (const struct example *example = examples; example->name; example++) {
        struct fault_series planned = plan_series(runner, example);
        if (planned.count)
            LYAP_APPEND(series, count, planned);
    }
    bool met = runner_each(runner, series, count, sizeof *series, play);
    printf("%-17s Runs  Latched  Late  Recovered  Failed  Undetected  Worst time to stop\n",
           "Fault");
    for (enum fault_kind kind = 0; kind <= FAULT_KINDS; kind++)
        print_kind(series, count, kind);
    print_undetected(series, count);
    for (size_t e = 0; e < count; e++)
        free(series[e].run);
    free(series);
    return met;
}
