/* What the suites of lib/plant share. */
#ifndef LYAP_TESTS_PLANT_SUPPORT_H
#define LYAP_TESTS_PLANT_SUPPORT_H

#include "base/memory.h"
#include "base/random.h"
#include "graph/program.h"
#include "plant/stepper.h"
#include "suites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Enough for the point of any plant in these suites. */
#define ROOM 128

struct bench {
    struct lyap_plant *plant;
    double *work;
    size_t variables, rates;
};

/* `text` is a plant file, or the path of one in the source tree. */
static inline struct bench bench_open(const char *text)
{
    struct lyap_error error;
    struct lyap_plant *plant = strchr(text, ':') ? lyap_plant_parse(scratch_file("p.yaml", NULL),
                                                                    text, strlen(text), &error)
                                                 : lyap_plant_load(source_path(text), &error);
    ck_assert_msg(plant, "%s", error.text);
    size_t rates = lyap_plant_order(plant);
    return (struct bench){plant, lyap_doubles(lyap_plant_work_size(plant)), rates + plant->inputs,
                          rates};
}

static inline void bench_close(const struct bench *bench)
{
    free(bench->work);
    lyap_plant_free(bench->plant);
}

/* States within their scale, and context and inputs anywhere in range. */
static inline void bench_draw(const struct bench *bench, uint64_t seed, double *point)
{
    struct lyap_random random = lyap_random_seed(7, seed);
    for (size_t v = 0; v < bench->variables; v++) {
        const struct lyap_variable *variable = &bench->plant->variable[v];
        double reach = v < bench->plant->states ? variable->scale : INFINITY;
        point[v] =
            lyap_random_uniform(&random, fmax(variable->min, -reach), fmin(variable->max, reach));
    }
}

/* Evaluates one node of a graph with one input, and frees the graph. */
static inline void run_graph(struct lyap_graph *graph, lyap_node input, lyap_node output,
                             const double *in, double *out)
{
    struct lyap_program *program = lyap_program_new(graph, 1, &input, 1, &output);
    double *work = lyap_doubles(lyap_program_work_size(program));
    lyap_program_run(program, work, &in, &out);
    free(work);
    lyap_program_free(program);
    lyap_graph_free(graph);
}

static inline void assert_close(size_t count, const double *got, const double *wanted,
                                double tolerance)
{
    for (size_t k = 0; k < count; k++)
        if (!(fabs(got[k] - wanted[k]) <= tolerance * (1 + fabs(wanted[k]))))
            ck_abort_msg("entry %zu is %.15g, not %.15g", k, got[k], wanted[k]);
}

/* Fields, matrices, nested and shared terms, and outputs that are not states. */
#define TANGLED_PLANT                                                                              \
    "parameters: {K: [[0, 1, 2], [1, 0, 3], [2, 3, 0]], M: [1, 2, 4]}\n"                           \
    "inputs: {u: {size: 3, min: -9, max: 9}}\n"                                                    \
    "let:\n"                                                                                       \
    "  pull: {size: 3, value: 'sum(K[i]*sin(a[i] - a))'}\n"                                        \
    "  gain: 1/(1 + c^2)\n"                                                                        \
    "states:\n"                                                                                    \
    "  a: {size: 3, setpoint: true, rate: w}\n"                                                    \
    "  w:\n"                                                                                       \
    "    size: 3\n"                                                                                \
    "    rate: (gain*u - pull - a^3 - w*sqrt(1 + sum(w^2)))/M + c*atan2(a[0], 2 + cos(a))\n"       \
    "context: {c: {range: [0, 1], rate: 'u[0]^2*mean(a) - c'}}\n"                                  \
    "outputs: {a: , height: 'cos(a[0] + a[1])*c + 2*w[2]'}\n"

#endif
