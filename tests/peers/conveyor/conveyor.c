/*
 * An FMI 2.0 co-simulation of the conveyor, with a weaker motor than its model's, a load, and a
 * winding that lags. It has only the functions that fmu.py calls.
 */
#include <fmi2Functions.h>
#include <stdlib.h>

#define SUBSTEPS 50
#define GAIN 4.5       /* rad/s for each volt */
#define LOAD 0.1       /* as a share of the speed */
#define MECHANICAL 0.5 /* time constants, in seconds */
#define ELECTRICAL 0.01

/* The value references. */
enum {
    VOLTAGE,
    SPEED,
    TORQUE, /* as the speed that it would hold */
    VARIABLES
};

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                              const fmi2CallbackFunctions *callbacks, fmi2Boolean visible,
                              fmi2Boolean logging)
{
    return calloc(VARIABLES, sizeof(double));
}

void fmi2FreeInstance(fmi2Component component)
{
    free(component);
}

fmi2Status fmi2GetReal(fmi2Component component, const fmi2ValueReference reference[], size_t count,
                       fmi2Real value[])
{
    for (size_t i = 0; i < count; i++)
        value[i] = ((double *)component)[reference[i]];
    return fmi2OK;
}

fmi2Status fmi2SetReal(fmi2Component component, const fmi2ValueReference reference[], size_t count,
                       const fmi2Real value[])
{
    for (size_t i = 0; i < count; i++) {
        if (reference[i] != VOLTAGE)
            return fmi2Error;
        ((double *)component)[VOLTAGE] = value[i];
    }
    return fmi2OK;
}

fmi2Status fmi2DoStep(fmi2Component component, fmi2Real t, fmi2Real step, fmi2Boolean is_final)
{
    double *x = component, h = step / SUBSTEPS;
    for (int i = 0; i < SUBSTEPS; i++) {
        x[TORQUE] += h * (GAIN * x[VOLTAGE] - x[TORQUE]) / ELECTRICAL;
        x[SPEED] += h * (x[TORQUE] - (1 + LOAD) * x[SPEED]) / MECHANICAL;
    }
    return fmi2OK;
}

fmi2Status fmi2SetupExperiment(fmi2Component component, fmi2Boolean has_tolerance,
                               fmi2Real tolerance, fmi2Real start, fmi2Boolean has_stop,
                               fmi2Real stop)
{
    return fmi2OK;
}

fmi2Status fmi2EnterInitializationMode(fmi2Component component)
{
    return fmi2OK;
}

fmi2Status fmi2ExitInitializationMode(fmi2Component component)
{
    return fmi2OK;
}

fmi2Status fmi2Terminate(fmi2Component component)
{
    return fmi2OK;
}
