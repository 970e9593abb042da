#include "train/job.h"

#include "base/memory.h"

void *lyap_job_new(size_t size, struct lyap_job base)
{
    base.gradient = lyap_pool_doubles(&base.pool, base.lesson->parameters->count);
    base.plant_work =
        lyap_pool_doubles(&base.pool, lyap_plant_work_size(base.lesson->problem->plant));
    struct lyap_job *job = lyap_pool_alloc(&base.pool, 1, size);
    *job = base;
    return job;
}
