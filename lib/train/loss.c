#include "train/loss.h"

#include "base/memory.h"

void *lyap_loss_new(size_t size, struct lyap_loss base)
{
    base.gradient = lyap_pool_doubles(&base.pool, base.batch->parameters->count);
    base.plant_work =
        lyap_pool_doubles(&base.pool, lyap_plant_work_size(base.batch->problem->plant));
    struct lyap_loss *term = lyap_pool_alloc(&base.pool, 1, size);
    *term = base;
    return term;
}
