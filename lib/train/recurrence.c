#include "train/recurrence.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "train/function.h"

#include <stdlib.h>
#include <string.h>

/* The step's arguments are the hoisted values, then these. */
enum {
    CARRY,
    TAPE,
    SEED,
    STEP_ARGUMENTS
};

enum dependence {
    ON_WEIGHTS = 1,
    ON_STEP = 2
};

struct lyap_recurrence {
    struct lyap_function prelude, forward, backward, finish;
    size_t hoisted, learned; /* the first `learned` hoisted values move with the weights */
    size_t learned_size;
    double *values, *step_adjoints, *adjoints; /* each holds the hoisted values end to end */
    const double **step_inputs, **finish_inputs;
    double **prelude_outputs, **backward_outputs;
};

static unsigned char *trace_dependence(const struct lyap_graph *graph,
                                       const struct lyap_recurrent_step *step)
{
    unsigned char *depends = lyap_alloc(lyap_graph_size(graph), 1);
    depends[step->weights] = ON_WEIGHTS;
    depends[step->carry] = depends[step->tape] = ON_STEP;
    for (lyap_node k = 0; (size_t)k < lyap_graph_size(graph); k++) {
        struct lyap_graph_node node = lyap_graph_at(graph, k);
        depends[k] |= node.a == LYAP_NO_NODE ? 0 : depends[node.a];
        depends[k] |= node.b == LYAP_NO_NODE ? 0 : depends[node.b];
    }
    return depends;
}

/* The steady nodes that the changing ones read, with room for the step's arguments after them. */
static lyap_node *find_hoisted(struct lyap_recurrence *recurrence, const struct lyap_graph *graph,
                               const struct lyap_recurrent_step *step)
{
    size_t size = lyap_graph_size(graph);
    unsigned char *depends = trace_dependence(graph, step);
    bool *needed = lyap_graph_needed(graph, 1, &step->next), *read = lyap_alloc(size, sizeof *read);
    for (lyap_node k = 0; (size_t)k < size; k++) {
        struct lyap_graph_node node = lyap_graph_at(graph, k);
        if (!needed[k] || !(depends[k] & ON_STEP) || node.a == LYAP_NO_NODE)
            continue;
        read[node.a] = read[node.b == LYAP_NO_NODE ? node.a : node.b] = true;
    }
    lyap_node *hoisted = lyap_alloc(size + STEP_ARGUMENTS, sizeof *hoisted);
    for (int wanted = ON_WEIGHTS; wanted >= 0; wanted--) {
        recurrence->learned = recurrence->hoisted;
        for (lyap_node k = 0; (size_t)k < size; k++)
            if (read[k] && depends[k] == wanted && !lyap_graph_at(graph, k).values)
                hoisted[recurrence->hoisted++] = k;
    }
    free(read);
    free(needed);
    free(depends);
    return hoisted;
}

static lyap_node input_like(struct lyap_graph *graph, const struct lyap_graph *source, lyap_node a)
{
    return lyap_graph_input(graph, lyap_graph_rows(source, a), lyap_graph_width(source, a));
}

static void compile_step(struct lyap_recurrence *recurrence, const struct lyap_graph *source,
                         const struct lyap_recurrent_step *step, lyap_node *cut)
{
    size_t hoisted = recurrence->hoisted, learned = recurrence->learned;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node *inputs = lyap_alloc(hoisted + STEP_ARGUMENTS, sizeof *inputs), next;
    cut[hoisted + CARRY] = cut[hoisted + SEED] = step->carry;
    cut[hoisted + TAPE] = step->tape;
    for (size_t k = 0; k < hoisted + STEP_ARGUMENTS; k++)
        inputs[k] = input_like(graph, source, cut[k]);
    lyap_graph_inline(graph, source, hoisted + SEED, cut, inputs, 1, &step->next, &next);
    recurrence->forward = lyap_function_open(graph, hoisted + SEED, inputs, 1, &next);

    lyap_node *wrt = lyap_alloc(learned + 1, sizeof *wrt);
    lyap_node *adjoints = lyap_alloc(learned + 1, sizeof *adjoints);
    memcpy(wrt, inputs, learned * sizeof *wrt);
    wrt[learned] = inputs[hoisted + CARRY];
    lyap_dense_gradient(graph, lyap_graph_mul(graph, next, inputs[hoisted + SEED]), learned + 1,
                        wrt, adjoints);
    recurrence->backward =
        lyap_function_open(graph, hoisted + STEP_ARGUMENTS, inputs, learned + 1, adjoints);
    free(adjoints);
    free(wrt);
    free(inputs);
    lyap_graph_free(graph);
}

static void compile_ends(struct lyap_recurrence *recurrence, struct lyap_graph *graph,
                         const struct lyap_recurrent_step *step, const lyap_node *hoisted)
{
    lyap_node *inputs = lyap_alloc(2 + recurrence->learned, sizeof *inputs), gradient;
    inputs[0] = step->weights;
    inputs[1] = step->fixed;
    recurrence->prelude = lyap_function_open(graph, 2, inputs, recurrence->hoisted, hoisted);

    lyap_node total = lyap_graph_scalar(graph, 0);
    for (size_t k = 0; k < recurrence->learned; k++) {
        inputs[2 + k] = input_like(graph, graph, hoisted[k]);
        lyap_node seeded = lyap_graph_mul(graph, hoisted[k], inputs[2 + k]);
        total = lyap_graph_add(graph, total, lyap_graph_sum(graph, seeded, 1, 1));
    }
    gradient = lyap_graph_derivative(graph, total, LYAP_NO_NODE, step->weights);
    recurrence->finish = lyap_function_open(graph, 2 + recurrence->learned, inputs, 1, &gradient);
    free(inputs);
}

static void lay_out(struct lyap_recurrence *recurrence, const struct lyap_graph *graph,
                    const lyap_node *hoisted)
{
    size_t count = recurrence->hoisted, total = 0, *at = lyap_alloc(count, sizeof *at);
    for (size_t k = 0; k < count; k++) {
        at[k] = lyap_reserve(&total, lyap_graph_rows(graph, hoisted[k]) *
                                         lyap_graph_width(graph, hoisted[k]));
        if (k < recurrence->learned)
            recurrence->learned_size = total;
    }
    recurrence->values = lyap_doubles(total);
    recurrence->step_adjoints = lyap_doubles(recurrence->learned_size);
    recurrence->adjoints = lyap_doubles(recurrence->learned_size);
    recurrence->step_inputs = lyap_alloc(count + STEP_ARGUMENTS, sizeof(double *));
    recurrence->finish_inputs = lyap_alloc(2 + count, sizeof(double *));
    recurrence->prelude_outputs = lyap_alloc(count, sizeof(double *));
    recurrence->backward_outputs = lyap_alloc(count + 1, sizeof(double *));
    for (size_t k = 0; k < count; k++)
        recurrence->step_inputs[k] = recurrence->prelude_outputs[k] = recurrence->values + at[k];
    for (size_t k = 0; k < recurrence->learned; k++) {
        recurrence->backward_outputs[k] = recurrence->step_adjoints + at[k];
        recurrence->finish_inputs[2 + k] = recurrence->adjoints + at[k];
    }
    free(at);
}

struct lyap_recurrence *lyap_recurrence_new(struct lyap_graph *graph,
                                            const struct lyap_recurrent_step *step)
{
    struct lyap_recurrence *recurrence = lyap_alloc(1, sizeof *recurrence);
    lyap_node *hoisted = find_hoisted(recurrence, graph, step);
    compile_step(recurrence, graph, step, hoisted);
    compile_ends(recurrence, graph, step, hoisted);
    lay_out(recurrence, graph, hoisted);
    free(hoisted);
    return recurrence;
}

void lyap_recurrence_free(struct lyap_recurrence *recurrence)
{
    lyap_function_close(&recurrence->prelude);
    lyap_function_close(&recurrence->forward);
    lyap_function_close(&recurrence->backward);
    lyap_function_close(&recurrence->finish);
    free(recurrence->values);
    free(recurrence->step_adjoints);
    free(recurrence->adjoints);
    free(recurrence->step_inputs);
    free(recurrence->finish_inputs);
    free(recurrence->prelude_outputs);
    free(recurrence->backward_outputs);
    free(recurrence);
}

void lyap_recurrence_begin(struct lyap_recurrence *recurrence, const double *weights,
                           const double *fixed)
{
    recurrence->finish_inputs[0] = weights;
    recurrence->finish_inputs[1] = fixed;
    lyap_function_run(&recurrence->prelude, recurrence->finish_inputs, recurrence->prelude_outputs);
    memset(recurrence->adjoints, 0, recurrence->learned_size * sizeof(double));
}

void lyap_recurrence_forward(struct lyap_recurrence *recurrence, const double *carry,
                             const double *tape, double *next)
{
    recurrence->step_inputs[recurrence->hoisted + CARRY] = carry;
    recurrence->step_inputs[recurrence->hoisted + TAPE] = tape;
    lyap_function_run(&recurrence->forward, recurrence->step_inputs, &next);
}

void lyap_recurrence_backward(struct lyap_recurrence *recurrence, const double *carry,
                              const double *tape, double *adjoint)
{
    recurrence->step_inputs[recurrence->hoisted + CARRY] = carry;
    recurrence->step_inputs[recurrence->hoisted + TAPE] = tape;
    recurrence->step_inputs[recurrence->hoisted + SEED] = adjoint;
    recurrence->backward_outputs[recurrence->learned] = adjoint;
    lyap_function_run(&recurrence->backward, recurrence->step_inputs, recurrence->backward_outputs);
    lyap_axpy(recurrence->learned_size, 1, recurrence->step_adjoints, recurrence->adjoints);
}

void lyap_recurrence_end(struct lyap_recurrence *recurrence, double *gradient)
{
    lyap_function_run(&recurrence->finish, recurrence->finish_inputs, &gradient);
}
