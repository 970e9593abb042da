/* What stands behind a struct lyap_plant. Private to this folder. */
#ifndef LYAP_PLANT_DYNAMICS_H
#define LYAP_PLANT_DYNAMICS_H

#include "expr/map.h"
#include "expr/scope.h"
#include "plant/equilibrium_jacobian.h"
#include "plant/plant.h"

/* Arrays of a point's size in `work`, which no call expects to outlast it. */
#define LYAP_SCRATCH_POINTS 6

struct lyap_dynamics {
    struct lyap_yaml_file *file[2]; /* the plant file and its base */
    struct lyap_scope scope;        /* its pool holds the plant's arrays and names */
    struct lyap_map state_rates, context_rates, outputs;
    struct lyap_balance balance;
    size_t variables, work_size;
    size_t scratch_at[LYAP_SCRATCH_POINTS], spare_partials_at;
    size_t roomy_at, roomy_points; /* more scratch, in one piece, the more rows are nonlinear */
};

static inline double *lyap_scratch(const struct lyap_plant *plant, double *work, size_t which)
{
    return work + plant->dynamics->scratch_at[which];
}

/* Finds the plant's rest and prepares for other equilibria. `rate_place` is by state. */
int lyap_equilibrium_prepare(struct lyap_plant *plant, const struct lyap_place *rate_place,
                             struct lyap_error *error);

#endif
