#include "verify/summary.h"

#include "base/json_writer.h"
#include "certificate/region.h"
#include "plant/constraints.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define STATES_SHOWN 12

/* A large plant shows its first single states, and the first of each group. */
static bool is_shown(const struct lyap_plant *plant, size_t state)
{
    const struct lyap_variable *variable = &plant->variable[state];
    return plant->states <= STATES_SHOWN ||
           (variable->size > 1 ? variable->index == 0 : state < STATES_SHOWN);
}

static void print_cut(const struct lyap_plant *plant, size_t cut, FILE *out)
{
    const struct lyap_constraints *all = lyap_plant_constraints(plant);
    if (cut >= all->count) {
        fputs("a wrapped state within half a turn", out);
    } else if (cut >= all->hard) {
        fprintf(out, "%s in its range", plant->variable[all->constraint[cut].state].name);
    } else {
        fputs("the constraint ", out);
        lyap_put_printable(all->constraint[cut].name, out);
    }
}

static void print_state(const struct lyap_theorem *theorem, const double *x, FILE *out)
{
    const struct lyap_plant *plant = theorem->plant;
    fputs("          ", out);
    for (size_t i = 0; i < plant->states; i++)
        if (is_shown(plant, i))
            fprintf(out, " %s = %.6g", plant->variable[i].name, x[i]);
    for (size_t j = 0; j < theorem->coordinates; j++)
        fprintf(out, " %s%s = %.6g", j < plant->contexts ? "" : "setpoint.",
                plant->variable[theorem->variable[j]].name, x[plant->states + j]);
    fputs(plant->states > STATES_SHOWN ? " (--counterexample writes all states)\n" : "\n", out);
}

/* `who` is the subject of a negative clause, as in "no command within limits can". */
static void print_counterexample(const struct lyap_theorem *theorem,
                                 const struct lyap_counterexample *counterexample, const char *who,
                                 FILE *out)
{
    enum lyap_failure failure = counterexample->failure;
    fprintf(out, "fails at   V = %.6g, where %s", counterexample->V,
            failure == LYAP_FAILS_UNDEFINED ? "the rates are not defined" : who);
    if (failure == LYAP_FAILS_TO_DECAY || failure == LYAP_FAILS_TOGETHER)
        fputs(failure == LYAP_FAILS_TOGETHER ? " both decay V and" : " decay V", out);
    if (failure == LYAP_FAILS_AT_CUT || failure == LYAP_FAILS_TOGETHER) {
        fputs(" keep ", out);
        print_cut(theorem->plant, counterexample->cut, out);
    }
    fputc('\n', out);
    print_state(theorem, counterexample->x, out);
}

static void print_region(const struct lyap_theorem *theorem, double level, FILE *out)
{
    const struct lyap_plant *plant = theorem->plant;
    fprintf(out, "\n%-12s %12s %12s\n", "error in", "alone, to", "at most");
    for (size_t i = 0; i < plant->states; i++) {
        if (!is_shown(plant, i))
            continue;
        fprintf(out, "%-12s %12.4g %12.4g ", plant->variable[i].name,
                lyap_region_reach(theorem, i, level), lyap_region_extent(theorem, i, level));
        lyap_put_printable(plant->variable[i].unit, out);
        fputc('\n', out);
    }
}

static void print_coverage(const struct lyap_theorem *theorem, FILE *out)
{
    const struct lyap_plant *plant = theorem->plant;
    if (theorem->stepper)
        fprintf(out, "covers     the command held for %.6g s\n", theorem->premises.period);
    if (lyap_plant_constraints(plant)->hard && !theorem->is_version_1)
        fputs("covers     the constraints and limits\n", out);
    for (size_t j = lyap_plant_declared_contexts(plant); j < theorem->coordinates; j++)
        fprintf(out, "covers     %s%s from %.6g to %.6g%s\n",
                j < plant->contexts ? "" : "setpoint.", plant->variable[theorem->variable[j]].name,
                theorem->range[j].lo, theorem->range[j].hi,
                j < plant->contexts ? ", as estimated" : "");
    for (size_t k = 0; k < plant->inputs; k++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + k;
        if (theorem->command[k].lo > input->min || theorem->command[k].hi < input->max)
            fprintf(out,
                    "covers     the stated gain and load of %s, as estimated: it counts on %.6g to "
                    "%.6g\n",
                    input->name, theorem->command[k].lo, theorem->command[k].hi);
    }
    if (!theorem->stepper)
        fprintf(out, "assumes    that holding a command does no harm, since %s\n",
                theorem->is_version_1 ? "the proof is of version 1" : "the rates jump");
    fputs("assumes    a true estimate, and no error of the model that its file does not state\n",
          out);
}

static void print_outcome(const struct lyap_theorem *theorem, const struct lyap_finding *finding,
                          FILE *out)
{
    double unit = lyap_theorem_unit(theorem);
    if (finding->outcome == LYAP_REFUTED)
        fprintf(out, "refuted    V <= %.6g holds a state that fails\n", finding->counterexample.V);
    if (finding->outcome == LYAP_UNDECIDED)
        fprintf(out, "undecided  %s\n", finding->timed_out ? "out of time" : "beyond this method");
    if (finding->outcome != LYAP_PROVED)
        return;
    fprintf(out, "proved     V <= %.6g (%.3g tolerance / alpha): %s decays V and stays in range\n",
            finding->level, finding->level / unit,
            theorem->subject == LYAP_SUBJECT_ANY ? "some command" : "the policy");
    if (finding->timed_out)
        fputs("           out of time: a greater level may hold\n", out);
    if (finding->level < LYAP_FAR_LEVELS * unit)
        fprintf(out, "           the region is small: it is %.2g times as wide as the bound\n",
                sqrt(finding->level / unit));
}

void lyap_finding_print(const struct lyap_theorem *theorem, enum lyap_method method,
                        const struct lyap_finding *finding, FILE *out)
{
    const struct lyap_counterexample *counterexample = &finding->counterexample;
    print_outcome(theorem, finding, out);
    if (isfinite(counterexample->V))
        print_counterexample(theorem, counterexample,
                             theorem->subject == LYAP_SUBJECT_ANY ? "no command within limits can"
                                                                  : "the policy does not",
                             out);
    if (finding->outcome == LYAP_REFUTED && counterexample->failure == LYAP_FAILS_TO_DECAY)
        fputs(
            "           greater `weights` on the inputs, a lower alpha or a faster tick may help\n",
            out);
    if (finding->outcome == LYAP_PROVED)
        print_coverage(theorem, out);
    fprintf(out, "method     %s, %" PRIu64 " %s, %.2f s\n", lyap_method_name(method),
            finding->pieces, method == LYAP_METHOD_MATRIX ? "cells" : "boxes", finding->seconds);
    if (finding->outcome == LYAP_PROVED)
        print_region(theorem, finding->level, out);
}

void lyap_volume_print(const struct lyap_theorem *theorem, struct lyap_volume volume, FILE *out)
{
    size_t n = theorem->plant->states;
    if (!(volume.value > 0))
        return;
    fprintf(out, "\n%-10s %.4g", n == 1 ? "length" : n == 2 ? "area" : "volume", volume.value);
    if (n > 2)
        fprintf(out, " +- %.2g", volume.error);
    fprintf(out, " inside the ranges%s\n",
            lyap_plant_declared_contexts(theorem->plant) ? ", at the age that has least" : "");
}

void lyap_ageing_print(const struct lyap_proof *proof, FILE *out)
{
    if (proof->ages < 2)
        return;
    fprintf(out, "\narea in (%s, %s)", proof->axis[0], proof->axis[1]);
    fprintf(out, "\n%-12s %12s %12s\n", "age", "this model", "fixed LQR");
    for (const struct lyap_age *age = proof->age; age < proof->age + proof->ages; age++)
        fprintf(out, "%3.0f %%        %12.4g %12.4g\n", 100 * age->share, age->model.area,
                age->fixed_lqr.area);
}

void lyap_sampling_print(const struct lyap_theorem *theorem, uint64_t count,
                         const struct lyap_sampling *sampling, FILE *out)
{
    fprintf(out, "\nsampled    %" PRIu64 " states through the filter: %" PRIu64 " violations\n",
            count, sampling->violations);
    if (sampling->violations)
        print_counterexample(theorem, &sampling->lowest, "the filter's command does not", out);
}

int lyap_counterexample_append(const struct lyap_theorem *theorem,
                               const struct lyap_counterexample *counterexample, const char *path,
                               struct lyap_error *error)
{
    const struct lyap_plant *plant = theorem->plant;
    double setpoint[LYAP_MAX_INPUTS];
    FILE *file = fopen(path, "a");
    if (!file)
        return lyap_fail(error, "%s: %s", path, strerror(errno));
    struct lyap_writer line = LYAP_GROWING_WRITER;
    lyap_theorem_setpoint(theorem, LYAP_CONTEXT(plant, counterexample->x), setpoint);
    lyap_write_open(&line, NULL, '{');
    lyap_write_reals(&line, "x", counterexample->x, lyap_plant_order(plant));
    if (theorem->coordinates > plant->contexts)
        lyap_write_reals(&line, "setpoint", setpoint, plant->setpoints);
    lyap_write_close(&line, '}');
    lyap_write_print(&line, file);
    return fclose(file) ? lyap_fail(error, "%s: %s", path, strerror(errno)) : 0;
}
