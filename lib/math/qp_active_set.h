/* The QP's active constraints, their factors, and the point at which they all hold exactly. */
#ifndef LYAP_MATH_QP_ACTIVE_SET_H
#define LYAP_MATH_QP_ACTIVE_SET_H

#include "math/qp.h"
#include "math/updated_qr.h"

#define LYAP_QP_BOX_RANK (-1)
/* In units of distance, a row is met within SATISFIED, and depends on others within DEPENDENT. */
#define LYAP_QP_SATISFIED 1e-11
#define LYAP_QP_DEPENDENT 1e-9
/* A few units in the last place. */
#define LYAP_QP_ROUNDING 1e-15

struct lyap_qp_constraint {
    uint32_t index; /* a row; or twice a variable, plus 1 for its low side */
    int rank;
    double scale;     /* brings the normal to a length of 1 in units of distance */
    double at_target; /* its excess there, unscaled and unrelaxed */
    double multiplier;
};

/* The start of the caller's memory. */
struct lyap_qp_head {
    size_t count, rows_seen;
    double violation[LYAP_QP_RANKS];
    double floor[LYAP_QP_RANKS]; /* the violation that the box alone forces */
};

struct lyap_active_set {
    const struct lyap_qp *problem;
    struct lyap_qp_head *head;
    struct lyap_qp_constraint *active;
    struct lyap_qr qr;
    double *u;
    double *scale; /* of each row: negative until it is needed, and 0 for a constant */
    size_t iterations;
};

/* A constraint on its way in: its normal is sum(weight[i] active[i]'s normal) + rest. */
struct lyap_qp_candidate {
    struct lyap_qp_constraint constraint;
    double excess; /* scaled and relaxed */
    double square; /* of `rest` */
    double rest[LYAP_QP_MAX_SIZE], parts[LYAP_QP_MAX_SIZE], weight[LYAP_QP_MAX_SIZE];
};

/* The most violated side of the box, or else row of the highest rank that has one. */
bool lyap_qp_find_violated(struct lyap_active_set *set, struct lyap_qp_candidate *found);
/* Finds the candidate's excess, rest and weights. False if it depends on the active ones. */
bool lyap_qp_decompose(const struct lyap_active_set *set, struct lyap_qp_candidate *candidate);
/* The candidate is independent, and was decomposed since the last change. */
void lyap_qp_activate(struct lyap_active_set *set, const struct lyap_qp_candidate *candidate);
void lyap_qp_deactivate(struct lyap_active_set *set, size_t k);
/* Activates what `warm` names, as far as it exists and is independent. */
void lyap_qp_activate_named(struct lyap_active_set *set, const uint64_t *warm);
/* Finds u and the multipliers afresh. Some of those may be negative. */
void lyap_qp_place(struct lyap_active_set *set);

#endif
