#include "train/loss.h"

#include "base/memory.h"

void *lyap_loss_new(size_t size, size_t rows, struct lyap_loss base)
{
    const struct lyap_problem *problem = base.batch->problem;
    base.endpoints = lyap_pool_doubles(&base.pool, rows * 2 * problem->point);
    base.gradient = lyap_pool_doubles(&base.pool, base.batch->parameters->count);
    base.plant_work = lyap_pool_doubles(&base.pool, lyap_plant_work_size(problem->plant));
    struct lyap_loss *term = lyap_pool_alloc(&base.pool, 1, size);
    *term = base;
    return term;
}

double *lyap_loss_draw(struct lyap_loss *term, struct lyap_random *random, const double *context,
                       size_t row)
{
    double *endpoints = term->endpoints + row * 2 * term->batch->problem->point;
    lyap_problem_draw_endpoints(term->batch->problem, random, term->plant_work, context, endpoints);
    return endpoints;
}
