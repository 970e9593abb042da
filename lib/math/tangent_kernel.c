#include "math/tangent_kernel.h"

#include "math/target_doubles.h"

void FOR_TARGET(lyap_run_tangents)(size_t count, const struct lyap_tangent_step *step,
                                   const double *registers, double *tangents)
{
    for (const struct lyap_tangent_step *end = step + count; step < end; step++) {
        double p = step->term[0].weight * registers[step->term[0].partial];
        double q = step->term[1].weight * registers[step->term[1].partial];
        const doubles *a = (const doubles *)(tangents + step->term[0].block);
        const doubles *b = (const doubles *)(tangents + step->term[1].block);
        const doubles *addend = (const doubles *)(tangents + step->addend);
        doubles *result = (doubles *)(tangents + step->result);
        UNROLLED (size_t k = 0; k < LYAP_TANGENT_LANES / DOUBLES; k++)
            result[k] = addend[k] + p * a[k] + q * b[k];
    }
}
