/* A URDF file as it is written: its links and joints, with all that matters to dynamics. */
#ifndef LYAP_PLANT_ROBOT_URDF_H
#define LYAP_PLANT_ROBOT_URDF_H

#include "base/memory.h"
#include "plant/robot/pose.h"

#define LYAP_URDF_MAX_BYTES ((size_t)16 << 20)
#define LYAP_URDF_MAX_LINKS 1000
#define LYAP_URDF_MAX_NAME 256

struct lyap_urdf_link {
    const char *name;
    struct lyap_place place;
    struct lyap_pose centre; /* of mass, with the axes of the inertia */
    double mass, inertia[6]; /* xx, yy, zz, xy, xz, yz */
};

enum lyap_joint_type {
    LYAP_JOINT_REVOLUTE,
    LYAP_JOINT_CONTINUOUS,
    LYAP_JOINT_PRISMATIC,
    LYAP_JOINT_FIXED,
    LYAP_JOINT_FLOATING,
    LYAP_JOINT_PLANAR
};

/* What the file leaves out is 0, but for the axis and the multiplier. */
struct lyap_urdf_joint {
    const char *name, *parent, *child;
    struct lyap_place place;
    enum lyap_joint_type type;
    struct lyap_pose origin;
    double axis[3];
    double lower, upper, effort, velocity;
    double damping, friction;
    const char *mimic; /* the joint that it follows, or NULL */
    double multiplier, offset;
};

struct lyap_urdf {
    struct lyap_place place;
    size_t links, joints;
    struct lyap_urdf_link *link;
    struct lyap_urdf_joint *joint;
};

/* All that it holds is put in the pool. `path` names the text in messages. */
int lyap_urdf_parse(struct lyap_urdf *urdf, struct lyap_pool **pool, const char *path,
                    const char *text, size_t size, struct lyap_error *error);

/* The index of that name; else -1, and an error at `place` that suggests the nearest. */
long lyap_urdf_find_link(const struct lyap_urdf *urdf, const char *name, struct lyap_place place,
                         struct lyap_error *error);
long lyap_urdf_find_joint(const struct lyap_urdf *urdf, const char *name, struct lyap_place place,
                          struct lyap_error *error);

#endif
