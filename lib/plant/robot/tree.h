/* The kinematic tree of a URDF: links that cannot move apart are one body, behind one joint. */
#ifndef LYAP_PLANT_ROBOT_TREE_H
#define LYAP_PLANT_ROBOT_TREE_H

#include "plant/robot/urdf.h"

#include <lyap/step.h>

#define LYAP_MAX_JOINTS LYAP_MAX_INPUTS
/* In place of a body: the root link, and all that is fixed to it. */
#define LYAP_BASE (-1)

/* A body turns about its z axis, or slides along it. */
struct lyap_body {
    const struct lyap_urdf_joint *joint;
    int parent;                      /* an earlier body, or LYAP_BASE */
    struct lyap_placement placement; /* in the parent, with the joint at 0 */
    size_t coordinate;               /* its index in q */
};

struct lyap_attachment {
    int body;
    struct lyap_pose pose; /* in that body */
};

struct lyap_tree {
    struct lyap_urdf urdf;
    size_t bodies;
    struct lyap_body body[LYAP_MAX_JOINTS]; /* depth first, with branches in the file's order */
    struct lyap_attachment *link;           /* for each of the URDF's */
};

/* From `tree->urdf`. `lock` has for each of its joints where that is held, or NaN. */
int lyap_tree_build(struct lyap_tree *tree, const double *lock, struct lyap_pool **pool,
                    struct lyap_error *error);

#endif
