/* Constant poses of rigid frames, in metres and radians. */
#ifndef LYAP_PLANT_ROBOT_POSE_H
#define LYAP_PLANT_ROBOT_POSE_H

#include <stdbool.h>

/* A point x of the frame is `rotation` x + `position` in its parent. */
struct lyap_pose {
    double rotation[3][3], position[3];
};

/*
 * A pose as moves along and about the axes, each in the frame that the last one left: turn about z
 * by `gamma`, shift, turn about x by `alpha`, slide along z, and turn about z by `theta`. These are
 * Khalil and Kleinfinger's parameters, with a shift in y where the z axes are nearly parallel.
 */
struct lyap_placement {
    double gamma, shift[3], alpha, slide, theta;
};

/* Exact for a right angle that was written with twelve digits or more. */
void lyap_cos_sin(double angle, double *cosine, double *sine);

struct lyap_pose lyap_pose_shift(double x, double y, double z);
/* About axis 0, 1 or 2. */
struct lyap_pose lyap_pose_turn(int axis, double angle);
struct lyap_pose lyap_pose_from_rpy(const double xyz[3], const double rpy[3]);
/* A rotation whose z axis is this unit vector. */
struct lyap_pose lyap_pose_along(const double axis[3]);
/* `b`, which is given in `a`, in the parent of `a`. */
struct lyap_pose lyap_pose_times(struct lyap_pose a, struct lyap_pose b);
struct lyap_pose lyap_pose_inverse(struct lyap_pose pose);

struct lyap_placement lyap_placement_of(struct lyap_pose pose);
/* Whether the z axes are so far from parallel that their common normal is near. */
bool lyap_placement_is_skew(const struct lyap_placement *placement);

#endif
