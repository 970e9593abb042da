/*
 * How far a command fails at a state, per second: decay / V plus the margin. On a face of the cut
 * one command must both decay V and lead inward. By the minimax theorem there is none just if some
 * blend of the two conditions has none, so there the failure is a blend, and its share a
 * coordinate.
 */
#ifndef LYAP_TRAIN_GROWTH_FAILURE_H
#define LYAP_TRAIN_GROWTH_FAILURE_H

#include "train/growth.h"

/*
 * A step whose carry is the error, the face's share and the command, and whose input is the face's
 * outward normal and the floor of V. It gives the failure and -log V. With `slopes` it gives all
 * the terms of a saddle instead, each followed by its gradient, and cannot be run backward.
 */
struct lyap_bptt *lyap_growth_failure(struct lyap_pool **pool, const struct lyap_growth *region,
                                      bool slopes);

#endif
