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
    _Alignas(LYAP_CACHE_LINE) double memory[];
};

/* Offsets into a snapshot's memory. */
struct lyap_snapshot_layout {
    size_t schedule, reference;
    size_t plant_work;
    size_t size;
};

struct lyap_snapshot_layout lyap_snapshot_lay_out(const struct lyap_controller *controller);
const double *lyap_snapshot_schedule(const struct lyap_controller *controller,
                                     const struct lyap_snapshot *snapshot);
const struct lyap_reference *lyap_snapshot_reference(const struct lyap_controller *controller,
                                                     const struct lyap_snapshot *snapshot);

#endif
