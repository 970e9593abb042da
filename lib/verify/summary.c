#include "verify/summary.h"

#include "base/json_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define STATES_SHOWN 8

static bool is_shown(const struct lyap_plant *plant, size_t variable)
{
    return variable >= plant->states || plant->states <= STATES_SHOWN ||
           (variable < STATES_SHOWN && plant->variable[variable].size == 1);
}

static void print_counterexample(const struct lyap_theorem *theorem,
                                 const struct lyap_counterexample *counterexample, FILE *out)
{
    const struct lyap_plant *plant = theorem->plant;
    fprintf(out, "fails at   V = %.6g, where ", counterexample->V);
    if (counterexample->outside >= 0)
        fprintf(out, "%s leaves its range\n", plant->variable[counterexample->outside].name);
    else if (isnan(counterexample->decay))
        fputs("the rates are not defined\n", out);
    else
        fprintf(out, "%s\n",
                theorem->subject == LYAP_SUBJECT_ANY ? "no command within limits decays V"
                                                     : "the policy does not decay V");
    fputs("          ", out);
    for (size_t v = 0; v < lyap_plant_order(plant); v++)
        if (is_shown(plant, v))
            fprintf(out, " %s = %.6g", plant->variable[v].name, counterexample->x[v]);
    fputs(plant->states > STATES_SHOWN ? " (--counterexample writes all states)\n" : "\n", out);
}

static bool is_for_want_of_input(const struct lyap_counterexample *counterexample)
{
    return counterexample->outside < 0 && !isnan(counterexample->decay);
}

static void print_region(const struct lyap_theorem *theorem, double level, FILE *out)
{
    const struct lyap_plant *plant = theorem->plant;
    fprintf(out, "\n%-12s %12s %12s\n", "error in", "alone, to", "at most");
    for (size_t i = 0; i < plant->states; i++) {
        if (!is_shown(plant, i))
            continue;
        fprintf(out, "%-12s %12.4g %12.4g ", plant->variable[i].name,
                lyap_region_reach(theorem, i, level), lyap_model_extent(theorem->model, i, level));
        lyap_put_printable(plant->variable[i].unit, out);
        fputc('\n', out);
    }
}

static void print_tolerances(const struct lyap_plant *plant, FILE *out)
{
    size_t end = lyap_plant_order(plant);
    for (size_t v = end - plant->parameters; v < end; v++)
        fprintf(out, "covers     %s from %.6g to %.6g, taken as known\n", plant->variable[v].name,
                plant->variable[v].min, plant->variable[v].max);
    fputs("assumes    exact gains, and no steady load\n", out);
    for (size_t v = end; v < lyap_plant_point_size(plant); v++)
        if (plant->variable[v].tolerance > 0)
            fprintf(out, "           the tolerance of %s, %.3g %%, is not covered\n",
                    plant->variable[v].name, 100 * plant->variable[v].tolerance);
}

void lyap_finding_print(const struct lyap_theorem *theorem, enum lyap_method method,
                        const struct lyap_finding *finding, FILE *out)
{
    double unit = theorem->tolerance / theorem->alpha;
    if (finding->outcome == LYAP_PROVED)
        fprintf(out, "proved     V <= %.6g (%.3g tolerance / alpha): in range, and %s\n",
                finding->level, finding->level / unit,
                theorem->subject == LYAP_SUBJECT_ANY ? "some command decays V"
                                                     : "the policy decays V");
    else if (finding->outcome == LYAP_REFUTED)
        fprintf(out, "refuted    V <= %.6g holds a state that fails\n",
                fmax(finding->sought, finding->counterexample.V));
    else
        fprintf(out, "undecided  %s; shown only for V <= %.6g\n",
                finding->timed_out ? "out of time" : "beyond this method", finding->level);
    if (finding->outcome == LYAP_PROVED && finding->timed_out)
        fputs("           out of time: a greater level may hold\n", out);
    if (isfinite(finding->counterexample.V))
        print_counterexample(theorem, &finding->counterexample, out);
    if (finding->outcome == LYAP_REFUTED && is_for_want_of_input(&finding->counterexample))
        fputs(
            "           greater `weights` on the inputs, or a lower alpha, may widen the region\n",
            out);
    if (finding->outcome == LYAP_PROVED)
        print_tolerances(theorem->plant, out);
    fprintf(out, "method     %s, %" PRIu64 " %s, %.2f s\n", lyap_method_name(method),
            finding->pieces, method == LYAP_METHOD_MATRIX ? "cells" : "boxes", finding->seconds);
    if (finding->outcome == LYAP_PROVED)
        print_region(theorem, finding->level, out);
}

void lyap_ageing_print(const struct lyap_proof *proof, FILE *out)
{
    if (proof->ages)
        fprintf(out, "\narea in (%s, %s)", proof->axis[0], proof->axis[1]);
    if (proof->ages == 1)
        fprintf(out, ": %.4g\n", proof->age->model.area);
    if (proof->ages < 2)
        return;
    fprintf(out, "\n%-12s %12s %12s\n", "age", "this model", "fixed LQR");
    for (const struct lyap_age *age = proof->age; age < proof->age + proof->ages; age++)
        fprintf(out, "%3.0f %%        %12.4g %12.4g\n", 100 * age->share, age->model.area,
                age->fixed_lqr.area);
}

int lyap_counterexample_append(const struct lyap_plant *plant,
                               const struct lyap_counterexample *counterexample, const char *path,
                               struct lyap_error *error)
{
    FILE *file = fopen(path, "a");
    if (!file)
        return lyap_fail(error, "%s: %s", path, strerror(errno));
    struct lyap_writer line = LYAP_GROWING_WRITER;
    lyap_write_open(&line, NULL, '{');
    lyap_write_reals(&line, "x", counterexample->x, lyap_plant_order(plant));
    lyap_write_close(&line, '}');
    lyap_write_print(&line, file);
    return fclose(file) ? lyap_fail(error, "%s: %s", path, strerror(errno)) : 0;
}
