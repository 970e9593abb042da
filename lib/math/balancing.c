/* Each state's unit is changed in turn, until its row and column have about equal norms. */
#include "math/balancing.h"

#include "base/memory.h"
#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_SWEEPS 200
#define SETTLED 0.05
/* Couplings that are slow beside this rate, per second, and the state's own do no harm. */
#define SLOW 1.0
/* A unit within this factor of the balanced one is kept. */
#define LEEWAY 32

static double imbalance(size_t states, size_t variables, const double *jacobian, const double *unit,
                        size_t state)
{
    double driven = 0, driving = 0, own = SLOW + fabs(jacobian[state * states + state]);
    for (size_t v = 0; v < variables; v++)
        driven += v == state ? 0 : fabs(jacobian[v * states + state]) * unit[v];
    for (size_t i = 0; i < states; i++)
        driving += i == state ? 0 : fabs(jacobian[state * states + i]) / unit[i];
    double ratio = (own + driven / unit[state]) / (own + driving * unit[state]);
    return isnormal(ratio) ? sqrt(ratio) : 1;
}

void lyap_balancing_units(size_t states, size_t variables, const double *jacobian, double *unit)
{
    double *balanced = memcpy(lyap_doubles(variables), unit, variables * sizeof *unit);
    double moved = INFINITY;
    for (int sweep = 0; sweep < MOST_SWEEPS && moved > SETTLED; sweep++) {
        moved = 0;
        for (size_t i = 0; i < states; i++) {
            double factor = imbalance(states, variables, jacobian, balanced, i);
            balanced[i] *= factor;
            moved = fmax(moved, fabs(log(factor)));
        }
    }
    /* Powers of 2 add no rounding of their own. */
    for (size_t i = 0; i < states; i++) {
        double nearest = lyap_clamp(unit[i], balanced[i] / LEEWAY, balanced[i] * LEEWAY);
        unit[i] *= exp2(round(log2(nearest / unit[i])));
    }
    free(balanced);
}
