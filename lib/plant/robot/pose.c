#include "plant/robot/pose.h"

#include <math.h>

/* What is taken for zero. Both move an acceleration by far less than a part in 1e9. */
#define LEAST_SINE 1e-12
#define LEAST_LENGTH 1e-13
/* Below this sine, the common normal of two axes may be over ten links away. */
#define SKEW_SINE 0.1

void lyap_cos_sin(double angle, double *cosine, double *sine)
{
    double c = cos(angle), s = sin(angle);
    *cosine = fabs(c) < LEAST_SINE ? 0 : c;
    *sine = fabs(s) < LEAST_SINE ? 0 : s;
}

struct lyap_pose lyap_pose_shift(double x, double y, double z)
{
    return (struct lyap_pose){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {x, y, z}};
}

struct lyap_pose lyap_pose_turn(int axis, double angle)
{
    struct lyap_pose pose = lyap_pose_shift(0, 0, 0);
    int i = (axis + 1) % 3, j = (axis + 2) % 3;
    lyap_cos_sin(angle, &pose.rotation[i][i], &pose.rotation[j][i]);
    pose.rotation[j][j] = pose.rotation[i][i];
    pose.rotation[i][j] = -pose.rotation[j][i];
    return pose;
}

struct lyap_pose lyap_pose_from_rpy(const double xyz[3], const double rpy[3])
{
    struct lyap_pose pose = lyap_pose_shift(xyz[0], xyz[1], xyz[2]);
    for (int axis = 2; axis >= 0; axis--)
        pose = lyap_pose_times(pose, lyap_pose_turn(axis, rpy[axis]));
    return pose;
}

struct lyap_pose lyap_pose_along(const double axis[3])
{
    return lyap_pose_times(lyap_pose_turn(2, atan2(axis[1], axis[0])),
                           lyap_pose_turn(1, atan2(hypot(axis[0], axis[1]), axis[2])));
}

struct lyap_pose lyap_pose_times(struct lyap_pose a, struct lyap_pose b)
{
    struct lyap_pose product = {.position = {a.position[0], a.position[1], a.position[2]}};
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++) {
            product.position[i] += a.rotation[i][k] * b.position[k];
            for (int j = 0; j < 3; j++)
                product.rotation[i][j] += a.rotation[i][k] * b.rotation[k][j];
        }
    return product;
}

struct lyap_pose lyap_pose_inverse(struct lyap_pose pose)
{
    struct lyap_pose inverse = {0};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            inverse.rotation[i][j] = pose.rotation[j][i];
            inverse.position[i] -= pose.rotation[j][i] * pose.position[j];
        }
    return inverse;
}

static double length_or_zero(double length)
{
    return fabs(length) < LEAST_LENGTH ? 0 : length;
}

bool lyap_placement_is_skew(const struct lyap_placement *placement)
{
    return fabs(sin(placement->alpha)) > SKEW_SINE;
}

struct lyap_placement lyap_placement_of(struct lyap_pose pose)
{
    double zx = pose.rotation[0][2], zy = pose.rotation[1][2], c, s;
    struct lyap_placement placement = {.alpha = atan2(hypot(zx, zy), pose.rotation[2][2])};
    lyap_cos_sin(placement.alpha, &c, &s);
    placement.gamma =
        s != 0 ? atan2(zx, -zy)
               : atan2(length_or_zero(pose.position[1]), length_or_zero(pose.position[0]));
    pose = lyap_pose_times(lyap_pose_turn(2, -placement.gamma), pose);
    const double *p = pose.position;
    placement.slide = length_or_zero(lyap_placement_is_skew(&placement) ? -p[1] / s : p[2] / c);
    placement.shift[0] = length_or_zero(p[0]);
    placement.shift[1] = length_or_zero(p[1] + s * placement.slide);
    placement.shift[2] = length_or_zero(p[2] - c * placement.slide);
    pose = lyap_pose_times(lyap_pose_turn(0, -placement.alpha), pose);
    placement.theta = atan2(pose.rotation[1][0], pose.rotation[0][0]);
    return placement;
}
