/*
 * The command over a box, as an affine law of its coordinates. It is chosen on a quadratic model of
 * each condition: an enclosure with one more coordinate for each input, a tiny change of it. Any
 * law within the limits will do for a proof, so only that last property must be exact.
 */
#ifndef LYAP_VERIFY_FEEDBACK_H
#define LYAP_VERIFY_FEEDBACK_H

#include "verify/bounder.h"
#include "verify/theorem.h"

struct lyap_feedback {
    size_t dimensions, inputs;
    const struct lyap_interval *limits;
    double probed[LYAP_BOX_INPUTS]; /* the command about which the models were made */
    double centre[LYAP_BOX_INPUTS], gain[LYAP_BOX_INPUTS][LYAP_BOX_DIMENSIONS];
};

/* Starts from a constant command, and writes the lines from which to make the models. */
void lyap_feedback_probe(struct lyap_feedback *law, const struct lyap_theorem *theorem,
                         const float *share, struct lyap_affine *line);
/* The law's centre, in half ranges from the middle, as lyap_feedback_probe() takes it. */
void lyap_feedback_shares(const struct lyap_feedback *law, float *share);

/* How far any command could move a value with this line, to first order. */
double lyap_feedback_sway(const struct lyap_feedback *law, const struct lyap_affine *line);
/*
 * From a constant command, a proximal step at each point of the box: the law that does most for one
 * condition, with a penalty on its departure from that command which keeps it within the limits.
 */
void lyap_feedback_improve(struct lyap_feedback *law, const struct lyap_enclosure *model);
void lyap_feedback_hold(struct lyap_feedback *law, const double *command);
/* A model under the law, in the box's coordinates alone. */
void lyap_feedback_close(const struct lyap_feedback *law, const struct lyap_enclosure *model,
                         struct lyap_enclosure *closed);
/* That one's slope in the law's centre, at a point of the box. */
void lyap_feedback_slope(const struct lyap_feedback *law, const struct lyap_enclosure *model,
                         const double *e, double *slope);

/* The law as a line for each input, within the limits all over the box. */
void lyap_feedback_lines(const struct lyap_feedback *law, struct lyap_affine *line);

#endif
