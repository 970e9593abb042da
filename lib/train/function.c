#include "train/function.h"

#include "linalg/dense.h"

#include <stdatomic.h>
#include <stdint.h>

static _Atomic uint64_t flops;

static void blas_matmul(bool transpose_a, bool transpose_b, size_t rows, size_t inner,
                        size_t columns, const double *a, const double *b, double *c)
{
    const char form[] = {transpose_a ? 'T' : 'N', transpose_b ? 'T' : 'N', '\0'};
    lyap_gemm(form, rows, inner, columns, 1, a, b, 0, c);
}

struct lyap_function lyap_function_open(struct lyap_pool **pool, const struct lyap_graph *graph,
                                        size_t input_count, const lyap_node *inputs,
                                        size_t output_count, const lyap_node *outputs)
{
    struct lyap_program *program =
        lyap_program_in(pool, graph, input_count, inputs, output_count, outputs);
    lyap_program_use_matmul(program, blas_matmul);
    return (struct lyap_function){program,
                                  lyap_pool_doubles(pool, lyap_program_work_size(program))};
}

void lyap_function_run(const struct lyap_function *function, const double *const *inputs,
                       double *const *outputs)
{
    lyap_program_run(function->program, function->work, inputs, outputs);
    lyap_function_count(lyap_program_flops(function->program));
}

void lyap_function_count(double more)
{
    atomic_fetch_add_explicit(&flops, (uint64_t)more, memory_order_relaxed);
}

double lyap_function_flops(void)
{
    return (double)atomic_load(&flops);
}
