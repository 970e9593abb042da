/* The search, by cutting planes, for the nearest command that meets the conditions on V. */
#ifndef LYAP_FILTER_COMMAND_SEARCH_H
#define LYAP_FILTER_COMMAND_SEARCH_H

#include "filter/safety_filter.h"

/* Each condition is a rate of V, which must not pass its limit. */
struct lyap_command_search {
    struct lyap_filter_work *work;
    const struct lyap_conditions *conditions;
    struct lyap_qp problem;
    size_t barrier_rows;
    size_t inputs;
    double most_V; /* after the held step */
    double aim;
    bool has_decay_slope;
    struct lyap_trial trial;
};

void lyap_command_search_open(struct lyap_command_search *search, struct lyap_filter_work *work,
                              double inner, const struct lyap_box *box, const double *target);
/* Both make `u` the trial, and leave its next state in the work. The second skips a repeat. */
void lyap_command_search_evaluate(struct lyap_command_search *search, const double *u);
void lyap_command_search_try(struct lyap_command_search *search, const double *u);
/* The nearest command to `target` that the box and the barriers allow. */
void lyap_command_search_within_barriers(const struct lyap_command_search *search,
                                         const double *target, double *u);
/* Ends on a trial that meets the conditions, or else on the least bad one. */
void lyap_command_search_run(struct lyap_command_search *search, const double *start,
                             const double *lqr);
/*
 * The steps of that search. The cuts are tangents at the trial: of the conditions, or of V after
 * the held step <= `most_V`. The last tries the QP's solution, and is false if that is no move.
 */
bool lyap_command_search_meets_all(const struct lyap_command_search *search);
void lyap_command_search_add_cuts(struct lyap_command_search *search);
void lyap_command_search_cut_level(struct lyap_command_search *search, double most_V);
bool lyap_command_search_advance(struct lyap_command_search *search, bool resumes);
/* Describes the trial as the command that goes out. */
void lyap_command_search_conclude(struct lyap_command_search *search, bool has_envelope,
                                  struct lyap_filtered *filtered);

#endif
