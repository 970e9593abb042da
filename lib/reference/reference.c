#include "reference/reference.h"

#include "math/kernels.h"
#include "plant/equilibrium.h"

#include <string.h>

bool lyap_reference_point(const struct lyap_plant *plant, double *plant_work, const double *context,
                          const double *setpoint, double *point, double *jacobian)
{
    return lyap_equilibrium_solve(plant, plant_work, context, setpoint, point, jacobian);
}

size_t lyap_reference_size(const struct lyap_plant *plant)
{
    size_t points = (1 + plant->contexts) * lyap_plant_point_size(plant);
    return sizeof(struct lyap_reference) +
           (points + lyap_tangent_lay_out(plant).size) * sizeof(double);
}

void lyap_reference_solve(struct lyap_reference *reference, const struct lyap_plant *plant,
                          double *plant_work, const double *context, const double *setpoint)
{
    memcpy(reference->context, context, plant->contexts * sizeof *context);
    memcpy(reference->setpoint, setpoint, plant->setpoints * sizeof *setpoint);
    reference->has_tangent = false;
    reference->reachable =
        lyap_reference_point(plant, plant_work, context, setpoint, reference->point,
                             reference->point + lyap_plant_point_size(plant));
}

void lyap_reference_add_tangent(struct lyap_reference *reference, const struct lyap_plant *plant,
                                double *plant_work)
{
    lyap_tangent_build(plant, plant_work, reference->point,
                       (double *)lyap_reference_tangent(reference, plant));
    reference->has_tangent = true;
}

const double *lyap_reference_jacobian(const struct lyap_reference *reference,
                                      const struct lyap_plant *plant, size_t index)
{
    return reference->point + (1 + index) * lyap_plant_point_size(plant);
}

void lyap_reference_at(const struct lyap_reference *reference, const struct lyap_plant *plant,
                       const double *context, double *point)
{
    memcpy(point, reference->point, lyap_plant_point_size(plant) * sizeof *point);
    for (size_t j = 0; j < plant->contexts; j++) {
        lyap_axpy(lyap_plant_point_size(plant), context[j] - reference->context[j],
                  lyap_reference_jacobian(reference, plant, j), point);
        point[plant->states + j] = context[j];
    }
}

void lyap_reference_disturb(const struct lyap_plant *plant, double *plant_work,
                            const double *disturbance, double *point)
{
    lyap_equilibrium_disturb(plant, plant_work, disturbance, point);
}
