/* What the slow loop prepares for the fast one. */
#ifndef LYAP_CONTROLLER_SNAPSHOT_H
#define LYAP_CONTROLLER_SNAPSHOT_H

#include "base/memory.h"
#include "controller/controller.h"
#include "reference/reference.h"

struct lyap_snapshot {
    uint64_t id;
    uint64_t epoch; /* 0 until built */
    double context[LYAP_MAX_CONTEXTS];
    double gain_setpoint[LYAP_MAX_INPUTS];
    bool redesigned; /* P and the gain are not the model's own */
    bool is_led;     /* they suit the gain's setpoint */
    bool is_valid;   /* or else the setpoint */
    _Alignas(LYAP_CACHE_LINE) double memory[];
};

/* Offsets into a snapshot's memory. */
struct lyap_snapshot_layout {
    size_t schedule, reference;
    size_t plant_work, redesign_work;
    size_t size;
};

struct lyap_snapshot_layout lyap_snapshot_lay_out(const struct lyap_controller *controller);
const double *lyap_snapshot_schedule(const struct lyap_controller *controller,
                                     const struct lyap_snapshot *snapshot);
const struct lyap_reference *lyap_snapshot_reference(const struct lyap_controller *controller,
                                                     const struct lyap_snapshot *snapshot);
/* Scratch, which no step reads. */
double *lyap_snapshot_redesign_work(const struct lyap_controller *controller,
                                    struct lyap_snapshot *snapshot);
/*
 * As lyap_snapshot_build(), but with the P and gain of `old`, which is led and may be `snapshot`.
 * No parameter moves those, so this follows a new estimate of one with no Riccati equation.
 */
void lyap_snapshot_revise(const struct lyap_controller *controller,
                          const struct lyap_outlook *outlook, const struct lyap_snapshot *old,
                          struct lyap_snapshot *snapshot);
/* After its fields have been read from a checkpoint: makes its schedule and its tangent anew. */
void lyap_snapshot_restore(const struct lyap_controller *controller,
                           struct lyap_snapshot *snapshot);

#endif
