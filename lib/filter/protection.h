/* Protects the actuator: limits on size, slew and RMS, and a watch for chatter at high power. */
#ifndef LYAP_FILTER_PROTECTION_H
#define LYAP_FILTER_PROTECTION_H

#include "plant/plant.h"

struct lyap_box {
    double low[LYAP_MAX_INPUTS], high[LYAP_MAX_INPUTS];
};

struct lyap_input_limits {
    size_t inputs;
    struct lyap_box box;
    double safe[LYAP_MAX_INPUTS];
    double half_range[LYAP_MAX_INPUTS];
    double slew[LYAP_MAX_INPUTS]; /* a command's greatest change in a period; infinite for none */
    double step[LYAP_MAX_INPUTS]; /* the change of its drive that a plan may count on */
    double rms[LYAP_MAX_INPUTS];  /* infinite for none */
    double rms_share;             /* of one period in the mean square */
    double rms_burst;             /* how many times its unused part a period may take */
    double chatter_share;         /* of one period in the signal's slow part; 0 for no guard */
};

/* The fast part of one signal. */
struct lyap_chatter {
    double slow[LYAP_MAX_INPUTS], power[LYAP_MAX_INPUTS];
};

/* All zeros is the start. */
struct lyap_protection {
    double mean_square[LYAP_MAX_INPUTS];
    struct lyap_chatter proposed, sent;
};

int lyap_input_limits_read(struct lyap_input_limits *limits, const struct lyap_config *config,
                           const struct lyap_plant *plant, struct lyap_error *error);
void lyap_box_clamp(const struct lyap_box *box, size_t inputs, const double *u, double *clamped);

/* What may follow the command `last`. */
void lyap_protection_box(const struct lyap_protection *protection,
                         const struct lyap_input_limits *limits, const double *last,
                         struct lyap_box *box);
/* Notes whether an RMS limit holds the next command back. */
void lyap_protection_check_rms(const struct lyap_protection *protection,
                               const struct lyap_input_limits *limits, const double *u,
                               struct lyap_symptoms *symptoms);
/* Counts a command that is in force for `periods`. */
void lyap_protection_spend(struct lyap_protection *protection,
                           const struct lyap_input_limits *limits, const double *u,
                           int64_t periods);
/* Takes the next value of a signal that is within the limits. Notes whether it chatters. */
void lyap_chatter_watch(struct lyap_chatter *chatter, const struct lyap_input_limits *limits,
                        const double *u, struct lyap_symptoms *symptoms);

#endif
