/* Independent loops on one design: one for a Controller, and many for a Batch. */
#ifndef LYAP_PYTHON_LOOPS_H
#define LYAP_PYTHON_LOOPS_H

#include "python/binding.h"

#include <lyap/load.h>
#include <lyap/loop.h>
#include <lyap/query.h>

struct binding_member {
    struct lyap_loop loop;
    struct binding_clock {
        uint64_t seq; /* of its next frame */
        double t;     /* of its last tick's, or NaN */
    } clock;
};

struct binding_loops {
    const struct lyap_controller *controller;
    struct lyap_shape shape;
    struct lyap_query *query;      /* NULL until the first question */
    struct lyap_symptoms symptoms; /* of the last step that was not batched */
    size_t count;
    struct binding_member member[];
};

extern const struct binding_kind binding_loops;

/* Reads a list of members' indices. Release it even on failure. */
int binding_members_read(const struct binding_loops *loops, struct binding_numbers *members,
                         PyObject *object);

/* How many were chosen, and one of them. None chooses all. */
static inline size_t binding_members_count(const struct binding_loops *loops,
                                           const struct binding_numbers *members)
{
    return members->values ? members->width : loops->count;
}

static inline struct binding_member *
binding_member_at(struct binding_loops *loops, const struct binding_numbers *members, size_t row)
{
    return &loops->member[members->values ? (size_t)members->values[row] : row];
}

#endif
