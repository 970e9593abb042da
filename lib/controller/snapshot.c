#include "controller/snapshot.h"

#include "controller/tick.h"

struct lyap_snapshot_layout lyap_snapshot_lay_out(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_snapshot_layout at = {0};
    at.schedule = lyap_reserve(&at.size, lyap_model_schedule_size(controller->model));
    at.reference = lyap_reserve(&at.size, lyap_reference_size(plant) / sizeof(double));
    at.plant_work = lyap_reserve(&at.size, lyap_plant_work_size(plant));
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
}
