/* A program on BLAS with scratch memory of its own: what one training thread evaluates. */
#ifndef LYAP_TRAIN_FUNCTION_H
#define LYAP_TRAIN_FUNCTION_H

#include "graph/program.h"

struct lyap_function {
    struct lyap_program *program;
    double *work;
};

struct lyap_function lyap_function_open(struct lyap_pool **pool, const struct lyap_graph *graph,
                                        size_t input_count, const lyap_node *inputs,
                                        size_t output_count, const lyap_node *outputs);
void lyap_function_run(const struct lyap_function *function, const double *const *inputs,
                       double *const *outputs);

/* Operations in the matrix products of all runs so far, on all threads. */
double lyap_function_flops(void);
/* Adds those of products that were worked out in another way. */
void lyap_function_count(double more);

#endif
