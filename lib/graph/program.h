/*
 * The scalar back end: a graph compiled to a list of kernel calls in double precision. A program
 * never changes; each thread brings its own memory.
 */
#ifndef LYAP_GRAPH_PROGRAM_H
#define LYAP_GRAPH_PROGRAM_H

#include "base/memory.h"
#include "graph/graph.h"

struct lyap_program;

/* Keeps only what `outputs` need. The graph may be freed afterwards. */
struct lyap_program *lyap_program_new(const struct lyap_graph *graph, size_t input_count,
                                      const lyap_node *inputs, size_t output_count,
                                      const lyap_node *outputs);
void lyap_program_free(struct lyap_program *program);
/* The same, released with the pool and never alone. */
struct lyap_program *lyap_program_in(struct lyap_pool **pool, const struct lyap_graph *graph,
                                     size_t input_count, const lyap_node *inputs,
                                     size_t output_count, const lyap_node *outputs);

/* C = op(A) op(B), all dense and row-major, with C rows x columns. */
typedef void lyap_matmul_function(bool transpose_a, bool transpose_b, size_t rows, size_t inner,
                                  size_t columns, const double *a, const double *b, double *c);
/* For offline work: hands matrix products to BLAS. Call before the first run. */
void lyap_program_use_matmul(struct lyap_program *program, lyap_matmul_function *matmul);
/* Multiplications and additions in one run's matrix products. */
double lyap_program_flops(const struct lyap_program *program);

/* Doubles of scratch memory that a run needs. It holds no pointers and needs no clearing. */
size_t lyap_program_work_size(const struct lyap_program *program);

/* Real-time safe. Arrays are row-major, in the order given at creation; NULL skips an output. */
void lyap_program_run(const struct lyap_program *program, double *work, const double *const *inputs,
                      double *const *outputs);

#endif
