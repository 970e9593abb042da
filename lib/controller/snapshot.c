#include "controller/snapshot.h"

#include "base/number.h"
#include "controller/tick.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <string.h>

/* An error this small, as a share of its state's scale, may be much larger by the next snapshot. */
#define FINEST_UNIT 1e-4

struct lyap_snapshot_layout lyap_snapshot_lay_out(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    size_t full = controller->plan->kalman.full_states;
    struct lyap_snapshot_layout at = {0};
    at.schedule = lyap_reserve(&at.size, lyap_model_schedule_size(controller->model));
    at.reference = lyap_reserve(&at.size, lyap_reference_size(plant) / sizeof(double));
    at.V_matrix = lyap_reserve(&at.size, full * full);
    at.decay_matrix = lyap_reserve(&at.size, full * full);
    at.plant_work = lyap_reserve(&at.size, lyap_plant_work_size(plant));
    at.model_work = lyap_reserve(&at.size, lyap_model_work_size(controller->model));
    at.vectors = lyap_reserve(&at.size, 3 * lyap_plant_point_size(plant) + full * full);
    return at;
}

size_t lyap_snapshot_size(const struct lyap_controller *controller)
{
    return sizeof(struct lyap_snapshot) + controller->plan->snapshot.size * sizeof(double);
}

struct lyap_snapshot *lyap_snapshot_new(const struct lyap_controller *controller)
{
    return lyap_alloc(1, lyap_snapshot_size(controller));
}

const double *lyap_snapshot_schedule(const struct lyap_controller *controller,
                                     const struct lyap_snapshot *snapshot)
{
    return snapshot->memory + controller->plan->snapshot.schedule;
}

const struct lyap_reference *lyap_snapshot_reference(const struct lyap_controller *controller,
                                                     const struct lyap_snapshot *snapshot)
{
    return (const struct lyap_reference *)(snapshot->memory + controller->plan->snapshot.reference);
}

struct lyap_expansion lyap_snapshot_expansion(const struct lyap_controller *controller,
                                              const struct lyap_snapshot *snapshot)
{
    const struct lyap_snapshot_layout *at = &controller->plan->snapshot;
    return (struct lyap_expansion){snapshot->context, snapshot->memory + at->V_matrix,
                                   snapshot->memory + at->decay_matrix};
}

/* With H the Hessian of V and J the Jacobian: V_matrix = H / 2, decay_matrix = sym(H J) + alpha H
 * / 2. */
static void expand_at_reference(const struct lyap_controller *controller,
                                struct lyap_snapshot *snapshot)
{
    const struct lyap_kalman *kalman = &controller->plan->kalman;
    const struct lyap_snapshot_layout *at = &controller->plan->snapshot;
    const double *schedule = lyap_snapshot_schedule(controller, snapshot);
    double *memory = snapshot->memory, *V_matrix = memory + at->V_matrix,
           *decay_matrix = memory + at->decay_matrix;
    double *unit = memory + at->vectors, *row = unit + kalman->size, *turned = row + kalman->size;
    size_t full = kalman->full_states;

    memset(unit, 0, 3 * kalman->size * sizeof *unit);
    memset(decay_matrix, 0, full * full * sizeof *decay_matrix);
    lyap_plant_linearise(controller->plant, memory + at->plant_work,
                         lyap_snapshot_reference(controller, snapshot)->point);
    lyap_clf_value(controller->model, schedule, memory + at->model_work, unit, row);
    for (size_t r = 0; r < full; r++) {
        unit[kalman->full[r]] = 1;
        lyap_clf_hessian_product(controller->model, schedule, memory + at->model_work, unit, row);
        unit[kalman->full[r]] = 0;
        lyap_plant_adjoint(controller->plant, memory + at->plant_work, row, turned);
        for (size_t c = 0; c < full; c++) {
            V_matrix[r * full + c] = row[kalman->full[c]] / 2;
            double half =
                (turned[kalman->full[c]] + controller->config->alpha * V_matrix[r * full + c]) / 2;
            decay_matrix[r * full + c] += half;
            decay_matrix[c * full + r] += half;
        }
    }
}

/*
 * Errors along the decay_matrix's negative directions only help. Dropping those directions gives an
 * upper bound in any units, and the tightest in units of the errors' own sizes.
 */
static void keep_positive_part(const struct lyap_controller *controller, const double *sigma,
                               struct lyap_snapshot *snapshot)
{
    const struct lyap_snapshot_layout *at = &controller->plan->snapshot;
    size_t full = controller->plan->kalman.full_states;
    double *decay_matrix = snapshot->memory + at->decay_matrix;
    double *values = snapshot->memory + at->vectors, *vectors = values + full;
    double unit[LYAP_ROOMY_CORE];
    if (full > LYAP_ROOMY_CORE)
        return;
    for (size_t r = 0; r < full; r++) {
        double scale = controller->plant->variable[controller->plan->kalman.full[r]].scale;
        unit[r] = lyap_clamp(sigma[r], FINEST_UNIT * scale, scale);
    }
    for (size_t r = 0; r < full; r++)
        for (size_t c = 0; c < full; c++)
            decay_matrix[r * full + c] *= unit[r] * unit[c];
    lyap_symmetric_eigen(full, decay_matrix, values, vectors);
    memset(decay_matrix, 0, full * full * sizeof *decay_matrix);
    for (size_t e = 0; e < full; e++) {
        double *vector = vectors + e * full;
        for (size_t r = 0; r < full; r++)
            vector[r] /= unit[r];
        for (size_t r = 0; values[e] > 0 && r < full; r++)
            lyap_axpy(full, values[e] * vector[r], vector, decay_matrix + r * full);
    }
}

void lyap_snapshot_build(const struct lyap_controller *controller,
                         const struct lyap_outlook *outlook, struct lyap_snapshot *snapshot)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_snapshot_layout *at = &controller->plan->snapshot;
    /* Built for the middle of the time in which it will be used. */
    double ahead = controller->slow_ticks * controller->period / 2;
    for (size_t j = 0; j < plant->contexts; j++) {
        const struct lyap_variable *variable = &plant->variable[plant->states + j];
        snapshot->context[j] =
            lyap_variable_clamp(variable, outlook->context[j] + ahead * outlook->context_rate[j]);
    }
    snapshot->id = outlook->tick;
    snapshot->epoch = outlook->epoch;
    lyap_model_schedule(controller->model, snapshot->context, snapshot->memory + at->schedule);
    lyap_reference_solve((struct lyap_reference *)(snapshot->memory + at->reference), plant,
                         snapshot->memory + at->plant_work, snapshot->context, outlook->setpoint);
    expand_at_reference(controller, snapshot);
    keep_positive_part(controller, outlook->sigma, snapshot);
}
