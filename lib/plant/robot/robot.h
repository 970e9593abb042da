/* A robot on a fixed base, and its equations as forms. Arrays of joints are in the order of q. */
#ifndef LYAP_PLANT_ROBOT_ROBOT_H
#define LYAP_PLANT_ROBOT_ROBOT_H

#include "plant/robot/scalar.h"
#include "plant/robot/tree.h"

/* A place on a link, in the link's frame. */
struct lyap_robot_point {
    size_t link;
    struct lyap_quantity at[3];
};

/* `inertia` is about its centre, along the link's axes: xx, yy, zz, xy, xz, yz. */
struct lyap_payload {
    struct lyap_robot_point centre;
    struct lyap_quantity mass, inertia[6];
};

struct lyap_robot {
    struct lyap_tree tree;
    struct lyap_quantity gravity[3]; /* in the root link */
    struct lyap_quantity rotor_inertia[LYAP_MAX_JOINTS];
    struct lyap_quantity damping[LYAP_MAX_JOINTS], friction[LYAP_MAX_JOINTS];
    size_t payloads;
    struct lyap_payload *payload;
};

/* One whose errors name the URDF. */
struct lyap_calculator lyap_robot_calculator(struct lyap_expander *expander,
                                             const struct lyap_robot *robot);
/* Affine in the torques. */
int lyap_robot_accelerations(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                             const lyap_scalar *q, const lyap_scalar *v, const lyap_scalar *torque,
                             lyap_scalar *acceleration);
/* What each joint feels, with those before it held and those beyond it free. Refuses a 0. */
int lyap_robot_joint_inertias(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                              const lyap_scalar *q, lyap_scalar *inertia);
/* What holds the robot at rest against gravity. */
int lyap_robot_holding_torques(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                               const lyap_scalar *q, lyap_scalar *torque);
/* In the root link's frame. */
void lyap_robot_position(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                         const struct lyap_robot_point *point, const lyap_scalar *q,
                         lyap_scalar position[3]);

#endif
