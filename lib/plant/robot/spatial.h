/*
 * Featherstone's spatial vectors and inertias, with the angular part first. A change of frame is a
 * list of moves along and about single axes, each of which touches few entries.
 */
#ifndef LYAP_PLANT_ROBOT_SPATIAL_H
#define LYAP_PLANT_ROBOT_SPATIAL_H

#include "plant/robot/pose.h"
#include "plant/robot/scalar.h"

#define LYAP_LINEAR 3 /* where the linear part begins */

/* A shift by `length`, or else a turn. */
struct lyap_move {
    int axis;
    lyap_scalar length, cosine, sine;
};

/* From a parent's frame to its child's. */
struct lyap_transform {
    size_t moves;
    struct lyap_move move[7];
};

/* Symmetric, with both halves filled in. */
struct lyap_inertia {
    lyap_scalar entry[6][6];
};

/* `angle` is added to the last turn and `length` to the last slide. Either may be NULL. */
struct lyap_transform lyap_transform_of(struct lyap_calculator *calculator,
                                        const struct lyap_placement *placement, lyap_scalar angle,
                                        lyap_scalar length);

/* All of these work in place. A vector of three goes only through turns. */
void lyap_vector_to_child(struct lyap_calculator *calculator, const struct lyap_move *move,
                          lyap_scalar vector[3]);
void lyap_motion_to_child(struct lyap_calculator *calculator, const struct lyap_move *move,
                          lyap_scalar motion[6]);
void lyap_point_to_parent(struct lyap_calculator *calculator,
                          const struct lyap_transform *transform, lyap_scalar point[3]);
void lyap_force_to_parent(struct lyap_calculator *calculator,
                          const struct lyap_transform *transform, lyap_scalar force[6]);
void lyap_inertia_to_parent(struct lyap_calculator *calculator,
                            const struct lyap_transform *transform, struct lyap_inertia *inertia);

/* About the centre of mass. `moments` are xx, yy, zz, xy, xz and yz. */
struct lyap_inertia lyap_inertia_of(struct lyap_calculator *calculator, lyap_scalar mass,
                                    const lyap_scalar moments[6]);
void lyap_inertia_set(struct lyap_inertia *inertia, int row, int column, lyap_scalar value);
/* sum += weight other */
void lyap_inertia_add(struct lyap_calculator *calculator, struct lyap_inertia *sum, double weight,
                      const struct lyap_inertia *other);

#endif
