#include "life/duty.h"

#include "base/number.h"
#include "life/reservoir.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "reference/reference.h"

#include <string.h>

#define SAMPLES LYAP_RESERVOIR_ROOM
/* Keeps inputs that do the same thing from making the least squares singular. */
#define RIDGE 1e-9

struct lyap_duty {
    struct lyap_reservoir reservoir;
    double setpoint[SAMPLES][LYAP_MAX_INPUTS];
    double points[];
};

struct lyap_duty *lyap_duty_new(const struct lyap_plant *plant)
{
    struct lyap_duty *duty =
        lyap_alloc(1, sizeof *duty + SAMPLES * lyap_plant_point_size(plant) * sizeof(double));
    duty->reservoir = lyap_reservoir_open(SAMPLES, lyap_plant_declared_contexts(plant));
    return duty;
}

void lyap_duty_add(struct lyap_duty *duty, const struct lyap_plant *plant, const double *point,
                   const double *setpoint, const double *rates, double seconds, double memory)
{
    size_t size = lyap_plant_point_size(plant);
    long slot = lyap_reservoir_offer(&duty->reservoir, rates, seconds, memory);
    if (slot < 0)
        return;
    memcpy(duty->setpoint[slot], setpoint, plant->setpoints * sizeof *setpoint);
    memcpy(duty->points + (size_t)slot * size, point, size * sizeof *point);
}

struct lyap_workload {
    const struct lyap_duty *duty;
    const struct lyap_plant *plant;
    double share[SAMPLES];            /* of the time */
    double setpoint[LYAP_MAX_INPUTS]; /* the mean */
    double *offset, *motion; /* a row for each sample: its point less the equilibrium; its rates */
    double *work, *equilibrium, *point, *rates;
    double *column, *inverse; /* d rates / d input, and its pseudo-inverse: a row for each input */
};

struct lyap_workload *lyap_workload_new(const struct lyap_duty *duty,
                                        const struct lyap_plant *plant, struct lyap_pool **pool)
{
    size_t size = lyap_plant_point_size(plant), order = lyap_plant_order(plant);
    struct lyap_workload *workload = lyap_pool_alloc(pool, 1, sizeof *workload);
    *workload =
        (struct lyap_workload){duty,
                               plant,
                               .offset = lyap_pool_doubles(pool, duty->reservoir.count * size),
                               .motion = lyap_pool_doubles(pool, duty->reservoir.count * order),
                               .work = lyap_pool_doubles(pool, lyap_plant_work_size(plant)),
                               .equilibrium = lyap_pool_doubles(pool, size),
                               .point = lyap_pool_doubles(pool, size),
                               .rates = lyap_pool_doubles(pool, order),
                               .column = lyap_pool_doubles(pool, plant->inputs * order),
                               .inverse = lyap_pool_doubles(pool, plant->inputs * order)};
    lyap_reservoir_shares(&duty->reservoir, workload->share);
    for (size_t i = 0; i < duty->reservoir.count; i++)
        lyap_axpy(plant->setpoints, workload->share[i], duty->setpoint[i], workload->setpoint);
    for (size_t i = 0; i < duty->reservoir.count; i++) {
        const double *point = duty->points + i * size;
        lyap_reference_point(plant, workload->work, LYAP_CONTEXT(plant, point), workload->setpoint,
                             workload->equilibrium, NULL);
        for (size_t v = 0; v < size; v++)
            workload->offset[i * size + v] = point[v] - workload->equilibrium[v];
        lyap_plant_rates(plant, workload->work, point, workload->motion + i * order);
    }
    return workload;
}

/* At the equilibrium: the change of command that best gives a change of the states' rates. */
static void invert_inputs(struct lyap_workload *workload)
{
    const struct lyap_plant *plant = workload->plant;
    size_t order = lyap_plant_order(plant), inputs = plant->inputs, pivot[LYAP_MAX_INPUTS];
    double normal[LYAP_MAX_INPUTS * LYAP_MAX_INPUTS], row[LYAP_MAX_INPUTS];
    lyap_plant_linearise(plant, workload->work, workload->equilibrium);
    for (size_t a = 0; a < inputs; a++) {
        double *column = workload->column + a * order, *weighted = workload->inverse + a * order;
        lyap_plant_column(plant, workload->work, order + a, column);
        for (size_t i = 0; i < plant->states; i++)
            weighted[i] = column[i] / lyap_square(plant->variable[i].scale);
        for (size_t b = 0; b <= a; b++)
            normal[a * inputs + b] = normal[b * inputs + a] =
                (1 + RIDGE * (a == b)) *
                lyap_dot(plant->states, weighted, workload->column + b * order);
    }
    bool is_regular = lyap_lu(inputs, normal, pivot);
    for (size_t i = 0; i < plant->states; i++) {
        for (size_t a = 0; a < inputs; a++)
            row[a] = is_regular ? workload->inverse[a * order + i] : 0;
        if (is_regular)
            lyap_lu_solve(inputs, normal, pivot, row);
        for (size_t a = 0; a < inputs; a++)
            workload->inverse[a * order + i] = row[a];
    }
}

/* Saturates the command of the point at hand, and adds a share of the context's rates there. */
static void add_rates(struct lyap_workload *workload, double share, double *sum)
{
    const struct lyap_plant *plant = workload->plant;
    for (size_t v = lyap_plant_order(plant); v < lyap_plant_point_size(plant); v++)
        workload->point[v] =
            lyap_clamp(workload->point[v], plant->variable[v].min, plant->variable[v].max);
    lyap_plant_rates(plant, workload->work, workload->point, workload->rates);
    lyap_axpy(lyap_plant_declared_contexts(plant), share, LYAP_CONTEXT(plant, workload->rates),
              sum);
}

struct lyap_rate_pair lyap_workload_rates(struct lyap_workload *workload, const double *context)
{
    const struct lyap_plant *plant = workload->plant;
    size_t size = lyap_plant_point_size(plant), order = lyap_plant_order(plant);
    struct lyap_rate_pair pair = {0};
    lyap_reference_point(plant, workload->work, context, workload->setpoint, workload->equilibrium,
                         NULL);
    invert_inputs(workload);
    for (size_t i = 0; i < workload->duty->reservoir.count; i++) {
        memcpy(workload->point, workload->equilibrium, size * sizeof(double));
        lyap_axpy(size, 1, workload->offset + i * size, workload->point);
        add_rates(workload, workload->share[i], pair.same_effort);
        lyap_axpy(plant->states, -1, workload->motion + i * order, workload->rates);
        for (size_t a = 0; a < plant->inputs; a++)
            workload->point[order + a] -=
                lyap_dot(plant->states, workload->inverse + a * order, workload->rates);
        add_rates(workload, workload->share[i], pair.same_motion);
    }
    return pair;
}

const double *lyap_workload_extreme(const struct lyap_workload *workload, size_t setpoint,
                                    bool greatest)
{
    const struct lyap_duty *duty = workload->duty;
    const double *extreme = duty->setpoint[0];
    for (size_t i = 1; i < duty->reservoir.count; i++)
        if ((duty->setpoint[i][setpoint] > extreme[setpoint]) == greatest)
            extreme = duty->setpoint[i];
    return extreme;
}
