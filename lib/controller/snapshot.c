#include "controller/snapshot.h"

#include "controller/tick.h"

#include <string.h>

struct lyap_snapshot_layout lyap_snapshot_lay_out(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_snapshot_layout at = {0};
    at.schedule = lyap_reserve(&at.size, lyap_model_schedule_size(controller->model));
    at.reference = lyap_reserve(&at.size, lyap_reference_size(plant) / sizeof(double));
    at.plant_work = lyap_reserve(&at.size, lyap_plant_work_size(plant));
    at.redesign_work = lyap_reserve(&at.size, controller->redesign->work_size);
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

static struct lyap_reference *reference_of(const struct lyap_controller *controller,
                                           struct lyap_snapshot *snapshot)
{
    return (struct lyap_reference *)lyap_snapshot_reference(controller, snapshot);
}

double *lyap_snapshot_redesign_work(const struct lyap_controller *controller,
                                    struct lyap_snapshot *snapshot)
{
    return snapshot->memory + controller->plan->snapshot.redesign_work;
}

static bool suit(const struct lyap_controller *controller, struct lyap_snapshot *snapshot,
                 const double *setpoint)
{
    const struct lyap_redesign *redesign = controller->redesign;
    double *work = lyap_snapshot_redesign_work(controller, snapshot);
    snapshot->redesigned = false;
    if (lyap_redesign_is_home(redesign, setpoint))
        return true;
    if (!lyap_redesign_solve(redesign, work, snapshot->context, setpoint))
        return false;
    snapshot->redesigned = redesign->follows;
    if (redesign->follows)
        lyap_redesign_apply(redesign, work, snapshot->memory + controller->plan->snapshot.schedule);
    return true;
}

/* The way to a sound setpoint may lead over one at which the inputs lose their hold. */
static void make_schedule(const struct lyap_controller *controller, struct lyap_snapshot *snapshot,
                          const double *setpoint)
{
    const struct lyap_snapshot_layout *at = &controller->plan->snapshot;
    lyap_model_schedule(controller->model, snapshot->context, snapshot->memory + at->schedule);
    snapshot->is_led = suit(controller, snapshot, snapshot->gain_setpoint);
    snapshot->is_valid = snapshot->is_led || suit(controller, snapshot, setpoint);
}

void lyap_snapshot_restore(const struct lyap_controller *controller, struct lyap_snapshot *snapshot)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_reference *reference = reference_of(controller, snapshot);
    for (size_t j = 0; j < plant->contexts; j++)
        snapshot->context[j] =
            lyap_variable_clamp(&plant->variable[plant->states + j], snapshot->context[j]);
    make_schedule(controller, snapshot, reference->setpoint);
    if (reference->has_tangent)
        lyap_reference_add_tangent(reference, controller->plant,
                                   snapshot->memory + controller->plan->snapshot.plant_work);
}

/* A snapshot is built for the middle of the time in which it will be used. */
static double context_ahead(const struct lyap_controller *controller,
                            const struct lyap_outlook *outlook, size_t j)
{
    double ahead = controller->slow_ticks * controller->period / 2;
    return lyap_variable_clamp(LYAP_CONTEXT(controller->plant, controller->plant->variable) + j,
                               outlook->context[j] + ahead * outlook->context_rate[j]);
}

static void make_reference(const struct lyap_controller *controller,
                           const struct lyap_outlook *outlook, struct lyap_snapshot *snapshot)
{
    struct lyap_reference *reference = reference_of(controller, snapshot);
    double *plant_work = snapshot->memory + controller->plan->snapshot.plant_work;
    snapshot->id = outlook->tick;
    snapshot->epoch = outlook->epoch;
    lyap_reference_solve(reference, controller->plant, plant_work, snapshot->context,
                         outlook->setpoint);
    if (outlook->moves)
        lyap_reference_add_tangent(reference, controller->plant, plant_work);
}

void lyap_snapshot_build(const struct lyap_controller *controller,
                         const struct lyap_outlook *outlook, struct lyap_snapshot *snapshot)
{
    const struct lyap_plant *plant = controller->plant;
    for (size_t j = 0; j < plant->contexts; j++)
        snapshot->context[j] = context_ahead(controller, outlook, j);
    memcpy(snapshot->gain_setpoint, outlook->gain_setpoint, plant->setpoints * sizeof(double));
    make_schedule(controller, snapshot, outlook->setpoint);
    make_reference(controller, outlook, snapshot);
}

void lyap_snapshot_revise(const struct lyap_controller *controller,
                          const struct lyap_outlook *outlook, const struct lyap_snapshot *old,
                          struct lyap_snapshot *snapshot)
{
    const struct lyap_plant *plant = controller->plant;
    /* The header and the schedule come first. */
    memmove(snapshot, old, sizeof *old + controller->plan->snapshot.reference * sizeof(double));
    for (size_t j = lyap_plant_declared_contexts(plant); j < plant->contexts; j++)
        snapshot->context[j] = context_ahead(controller, outlook, j);
    make_reference(controller, outlook, snapshot);
}
