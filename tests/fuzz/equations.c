/* A plant file. One that compiles is evaluated, linearised, balanced and stepped. */
#include "fuzz/fuzz.h"

#include "base/memory.h"
#include "reference/reference.h"

#include <stdlib.h>

#define MOST_STEPPED 24 /* states: a stepper costs their cube, and larger ones take no new path */

static void evaluate(const struct lyap_plant *plant)
{
    size_t variables = lyap_plant_point_size(plant);
    const double *rest = lyap_plant_nominal(plant);
    double *work = lyap_doubles(lyap_plant_work_size(plant)), *point = lyap_doubles(variables);
    double *rates = lyap_doubles(lyap_plant_order(plant));
    double *y = lyap_doubles(plant->outputs);
    lyap_reference_point(plant, work, rest + plant->states, plant->setpoint_default, point, NULL);
    lyap_plant_rates(plant, work, rest, rates);
    lyap_plant_measure(plant, work, rest, y);
    lyap_plant_linearise(plant, work, rest);
    lyap_plant_adjoint(plant, work, rates, point);
    lyap_plant_column(plant, work, variables - 1, rates);
    if (plant->states <= MOST_STEPPED) {
        struct lyap_stepper *stepper = lyap_stepper_new(plant, 0.005);
        lyap_stepper_advance(stepper, work, rest, point);
        lyap_stepper_column(stepper, work, variables - 1, rates);
        lyap_stepper_free(stepper);
    }
    free(y);
    free(rates);
    free(point);
    free(work);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_motor(); /* so that `base` has files to name, and no others */
    struct lyap_error error = {""};
    struct lyap_plant *plant =
        lyap_plant_parse("conf/plants/fuzz.yaml", (const char *)data, size, &error);
    if (!plant) {
        fuzz_check_error(&error);
        return 0;
    }
    evaluate(plant);
    lyap_plant_free(plant);
    return 0;
}
