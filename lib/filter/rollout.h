/* The brake's course from one state until it is safe for good, and that course's sensitivity. */
#ifndef LYAP_FILTER_ROLLOUT_H
#define LYAP_FILTER_ROLLOUT_H

#include "filter/brake.h"

/* What is left of the motion, in units of the brake's reach, when its rest is linear. */
#define LYAP_NEARLY_STOPPED 0.3

/* An input that met its limit or its slew in some step, and how the others made up for it. */
struct lyap_pinned_input {
    uint32_t step, input;
    double force;  /* that its limit exerted when it was met */
    double slowed; /* for the slew: the share of the wanted change that all inputs made; else 0 */
};

struct lyap_rollout {
    struct lyap_brake_work work;
    const struct lyap_authority *authority;
    const double *mean; /* the estimator's, or NULL */
    const struct lyap_plant *plant;
    const struct lyap_brake_gain *gain; /* for the step that comes next */
    /* What it finds: */
    size_t steps;
    double left;                  /* of the motion after those */
    size_t calmest;               /* the step that left least, */
    double least_left, most_left; /* and the least and most of any step */
    double travel;                /* and their sum */
    double error_share;           /* of that, by which the course may be wrong */
    double *course;               /* the states at each step, from 0 on */
    double first_input[LYAP_MAX_INPUTS];
    double *now, *least; /* each constraint's margin at step 0, and its least one after that */
    uint32_t *least_at;
    double *soon;     /* and half of a step on, under the usual input */
    uint32_t *capped; /* for each step: the setpoints whose motion counted only in part */
    size_t pins;
    struct lyap_pinned_input *pin;
    double *shared; /* for each pin: d input / d the pinned one */
    /* Scratch: */
    double *point, *motion, *carried, *margin[3], *compliance, *remainder;
    double remainders;
};

/* The caller fills in the first three members. */
void lyap_rollout_bind(struct lyap_rollout *rollout, const struct lyap_brake *brake,
                       struct lyap_flat *flat);
/* `start` is states and context. */
void lyap_rollout_run(struct lyap_rollout *rollout, const double *start);
/* Solves the first leg's gain at `start`, or a later one's on the course from there. */
void lyap_rollout_solve_leg(struct lyap_rollout *rollout, size_t leg, const double *start,
                            int iterations);
const struct lyap_brake_gain *lyap_rollout_gain(const struct lyap_rollout *rollout, size_t step);
/* The next step's input, within the limits and the slew. It notes which of those it met. */
void lyap_brake_input(struct lyap_rollout *rollout, const double *last, double *u);
/* Turns the gradient of a margin half of a step on into its gradient at the start. */
void lyap_rollout_soon_gradient(struct lyap_rollout *rollout, double *gradient);
/* A point at one of its steps. It lasts until the next call. */
const double *lyap_rollout_point(struct lyap_rollout *rollout, size_t step);
/* d left / d (the last step's motion). */
void lyap_rollout_left_gradient(struct lyap_rollout *rollout, double *gradient);

/*
 * Takes `count` gradients from one step back to the one before it. Each is a row of `adjoint`, in
 * the states and then the last input, and `spare` is as large. `*pin` starts at `pins`.
 */
void lyap_rollout_pull_back(const struct lyap_rollout *rollout, size_t step, size_t *pin,
                            size_t count, double *adjoint, double *spare);

#endif
