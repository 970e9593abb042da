/* What the slow loop prepares for the fast one. */
#ifndef LYAP_GUARD_SNAPSHOT_H
#define LYAP_GUARD_SNAPSHOT_H

#include "base/memory.h"
#include "guard/controller.h"

/* The equilibrium for one setpoint, and how it moves with context. Flat. */
struct lyap_goal {
    double context[LYAP_MAX_CONTEXTS];
    double setpoint[LYAP_MAX_INPUTS];
    bool reachable;
    _Alignas(LYAP_CACHE_LINE) double point[]; /* then a row of slopes for each context */
};

struct lyap_snapshot {
    uint64_t id;
    uint64_t epoch; /* 0 until built */
    double context[LYAP_MAX_CONTEXTS];
    _Alignas(LYAP_CACHE_LINE) double memory[];
};

/* Offsets into a snapshot's memory. The matrices are on the filter's core states. */
struct lyap_snapshot_layout {
    size_t view, goal;
    size_t energy; /* V is near e' energy e for a small error e */
    size_t bend;   /* and decay is not above e' bend e */
    size_t plant_work, model_work, vectors;
    size_t size;
};

struct lyap_snapshot_layout lyap_snapshot_lay_out(const struct lyap_controller *controller);
const double *lyap_snapshot_view(const struct lyap_controller *controller,
                                 const struct lyap_snapshot *snapshot);
const struct lyap_goal *lyap_snapshot_goal(const struct lyap_controller *controller,
                                           const struct lyap_snapshot *snapshot);

/* In bytes. */
size_t lyap_goal_size(const struct lyap_plant *plant);
void lyap_goal_find(struct lyap_goal *goal, const struct lyap_plant *plant, double *plant_work,
                    const double *context, const double *setpoint);
/* d point / d context[index] */
const double *lyap_goal_slope(const struct lyap_goal *goal, const struct lyap_plant *plant,
                              size_t index);
/* The equilibrium, a point, at a context near the goal's. */
void lyap_goal_at(const struct lyap_goal *goal, const struct lyap_plant *plant,
                  const double *context, double *point);

#endif
