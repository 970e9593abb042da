/* For robot_agreement.py, which loads plants through ctypes. */
#include "base/memory.h"
#include "plant/plant.h"

#include <stdlib.h>

/*
 * `values` gets the rates and then the outputs, and `columns` a column of the rates' Jacobian each.
 */
void robot_evaluate(const struct lyap_plant *plant, const double *point, double *values,
                    double *columns);

void robot_evaluate(const struct lyap_plant *plant, const double *point, double *values,
                    double *columns)
{
    size_t order = lyap_plant_order(plant);
    double *work = lyap_doubles(lyap_plant_work_size(plant));
    lyap_plant_rates(plant, work, point, values);
    lyap_plant_measure(plant, work, point, values + order);
    lyap_plant_linearise(plant, work, point);
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        lyap_plant_column(plant, work, v, columns + v * order);
    free(work);
}
