/*
 * The articulated-body algorithm (Featherstone), in three passes. The first is Newton and Euler's,
 * with no joint accelerating: it gives each body's bias force from angular velocities alone. The
 * other two then have no terms in velocity or gravity.
 */
#include "plant/robot/robot.h"

#include "plant/robot/spatial.h"

#include <stdlib.h>
#include <string.h>

/* In kg m^2 or kg. Less than this is the rounding of a body that has none. */
#define LEAST_INERTIA 1e-13

struct body_terms {
    struct lyap_transform transform;
    lyap_scalar spin[3];         /* angular velocity */
    lyap_scalar acceleration[6]; /* classical, of the origin; in the last pass, the joints' part */
    struct lyap_inertia inertia; /* its own, and then articulated */
    lyap_scalar force[6];        /* likewise, the bias */
    lyap_scalar pivot;           /* D */
    lyap_scalar coupling[6];     /* U/D */
    lyap_scalar free_acceleration; /* u/D: the joint's, if its parent were held */
};

struct passes {
    struct lyap_calculator *calculator;
    const struct lyap_robot *robot;
    const struct lyap_body *body;
    size_t bodies;
    struct body_terms *terms, base;
};

static bool slides(const struct lyap_body *body)
{
    return body->joint->type == LYAP_JOINT_PRISMATIC;
}

/* The joint's axis among the six. */
static int axis_of(const struct lyap_body *body)
{
    return slides(body) ? LYAP_LINEAR + 2 : 2;
}

static struct body_terms *terms_of(struct passes *passes, int body)
{
    return body == LYAP_BASE ? &passes->base : &passes->terms[body];
}

static struct lyap_transform across_joint(struct lyap_calculator *calculator,
                                          const struct lyap_body *body, const lyap_scalar *q)
{
    lyap_scalar position = q[body->coordinate];
    return lyap_transform_of(calculator, &body->placement, slides(body) ? NULL : position,
                             slides(body) ? position : NULL);
}

static struct lyap_transform across_pose(struct lyap_calculator *calculator, struct lyap_pose pose)
{
    struct lyap_placement placement = lyap_placement_of(pose);
    return lyap_transform_of(calculator, &placement, NULL, NULL);
}

/* `centre` is in the link. */
static void attach(struct passes *passes, const struct lyap_payload *load, struct lyap_pose centre)
{
    struct lyap_calculator *calculator = passes->calculator;
    const struct lyap_attachment *link = &passes->robot->tree.link[load->centre.link];
    if (link->body == LYAP_BASE)
        return;
    lyap_scalar moments[6];
    for (int k = 0; k < 6; k++)
        moments[k] = lyap_scalar_quantity(calculator, load->inertia[k]);
    struct lyap_inertia inertia =
        lyap_inertia_of(calculator, lyap_scalar_quantity(calculator, load->mass), moments);
    struct lyap_transform offset = {0};
    for (int k = 0; k < 3; k++) {
        lyap_scalar length = lyap_scalar_quantity(calculator, load->centre.at[k]);
        if (!lyap_scalar_is(length, 0))
            offset.move[offset.moves++] = (struct lyap_move){.axis = k, .length = length};
    }
    struct lyap_transform to_body = across_pose(calculator, lyap_pose_times(link->pose, centre));
    lyap_inertia_to_parent(calculator, &offset, &inertia);
    lyap_inertia_to_parent(calculator, &to_body, &inertia);
    lyap_inertia_add(calculator, &passes->terms[link->body].inertia, 1, &inertia);
}

/*
 * Mass on a joint's axis does not feel the joint turn, so it may as well belong to the parent
 * (Gautier and Khalil). That leaves seven of a body's ten parameters.
 */
static void regroup(struct passes *passes, size_t index)
{
    struct lyap_calculator *calculator = passes->calculator;
    const struct lyap_body *body = &passes->body[index];
    struct lyap_inertia *own = &passes->terms[index].inertia;
    lyap_scalar zero = lyap_scalar_constant(calculator, 0);
    lyap_scalar across = lyap_scalar_constant(calculator, own->entry[1][1]->constant);
    lyap_scalar mass = lyap_scalar_constant(calculator, own->entry[5][5]->constant);
    struct lyap_inertia axial =
        lyap_inertia_of(calculator, mass, (lyap_scalar[]){across, across, zero, zero, zero, zero});
    double moment = own->entry[1][LYAP_LINEAR]->constant;
    lyap_inertia_set(&axial, 1, LYAP_LINEAR, lyap_scalar_constant(calculator, moment));
    lyap_inertia_set(&axial, 0, LYAP_LINEAR + 1, lyap_scalar_constant(calculator, -moment));
    lyap_inertia_add(calculator, own, -1, &axial);
    struct lyap_transform at_zero = lyap_transform_of(calculator, &body->placement, NULL, NULL);
    lyap_inertia_to_parent(calculator, &at_zero, &axial);
    lyap_inertia_add(calculator, &terms_of(passes, body->parent)->inertia, 1, &axial);
}

static void weigh_bodies(struct passes *passes)
{
    const struct lyap_robot *robot = passes->robot;
    for (size_t k = 0; k < robot->tree.urdf.links; k++) {
        const struct lyap_urdf_link *link = &robot->tree.urdf.link[k];
        struct lyap_payload load = {.centre.link = k, .mass.value = link->mass};
        for (int j = 0; j < 6; j++)
            load.inertia[j].value = link->inertia[j];
        attach(passes, &load, link->centre);
    }
    for (size_t k = 0; k < robot->payloads; k++)
        attach(passes, &robot->payload[k], lyap_pose_shift(0, 0, 0));
    for (size_t k = passes->bodies; k--;)
        if (!slides(&passes->body[k]))
            regroup(passes, k);
}

static lyap_scalar times(struct lyap_calculator *calculator, lyap_scalar a, lyap_scalar b)
{
    return LYAP_SUM(calculator, {1, a, b});
}

/* acceleration += spin x (spin x the shift) */
static void add_centripetal(struct lyap_calculator *calculator, const struct lyap_move *move,
                            struct body_terms *terms)
{
    const lyap_scalar *spin = terms->spin;
    lyap_scalar *linear = terms->acceleration + LYAP_LINEAR;
    int k = move->axis, i = (k + 1) % 3, j = (k + 2) % 3;
    linear[i] = LYAP_SUM(calculator, {1, linear[i], NULL},
                         {1, move->length, times(calculator, spin[i], spin[k])});
    linear[j] = LYAP_SUM(calculator, {1, linear[j], NULL},
                         {1, move->length, times(calculator, spin[j], spin[k])});
    linear[k] = LYAP_SUM(calculator, {1, linear[k], NULL},
                         {-1, move->length, times(calculator, spin[i], spin[i])},
                         {-1, move->length, times(calculator, spin[j], spin[j])});
}

static void follow_parent(struct passes *passes, size_t index, lyap_scalar speed)
{
    struct lyap_calculator *calculator = passes->calculator;
    const struct lyap_body *body = &passes->body[index];
    struct body_terms *own = &passes->terms[index], *parent = terms_of(passes, body->parent);
    memcpy((void *)own->spin, (void *)parent->spin, sizeof own->spin);
    memcpy((void *)own->acceleration, (void *)parent->acceleration, sizeof own->acceleration);
    for (size_t k = 0; k < own->transform.moves; k++) {
        const struct lyap_move *move = &own->transform.move[k];
        lyap_vector_to_child(calculator, move, own->spin);
        lyap_motion_to_child(calculator, move, own->acceleration);
        if (move->length)
            add_centripetal(calculator, move, own);
    }
    double coriolis = slides(body) ? 2 : 1;
    lyap_scalar *part = own->acceleration + axis_of(body) - 2;
    part[0] = LYAP_SUM(calculator, {1, part[0], NULL}, {coriolis, own->spin[1], speed});
    part[1] = LYAP_SUM(calculator, {1, part[1], NULL}, {-coriolis, own->spin[0], speed});
    if (!slides(body))
        own->spin[2] = LYAP_SUM(calculator, {1, own->spin[2], NULL}, {1, speed, NULL});
}

/* I a + spin x (I spin), for the moment and the force alike. */
static void find_bias_force(struct lyap_calculator *calculator, struct body_terms *own)
{
    for (int row = 0; row < 6; row++) {
        int part = row - row % 3, i = (row + 1) % 3, j = (row + 2) % 3;
        struct lyap_addend product[12];
        for (int k = 0; k < 6; k++)
            product[k] = (struct lyap_addend){1, own->inertia.entry[row][k], own->acceleration[k]};
        for (int k = 0; k < 3; k++) {
            product[6 + k] = (struct lyap_addend){1, own->inertia.entry[part + j][k],
                                                  times(calculator, own->spin[i], own->spin[k])};
            product[9 + k] = (struct lyap_addend){-1, own->inertia.entry[part + i][k],
                                                  times(calculator, own->spin[j], own->spin[k])};
        }
        own->force[row] = lyap_scalar_sum(calculator, LYAP_COUNT(product), product);
    }
}

/* The first pass, at rest if `v` is NULL. Free `terms` afterwards. */
static struct passes begin(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                           const lyap_scalar *q, const lyap_scalar *v)
{
    struct passes passes = {calculator, robot, robot->tree.body, robot->tree.bodies,
                            .terms = lyap_alloc(robot->tree.bodies, sizeof *passes.terms)};
    lyap_scalar zero = lyap_scalar_constant(calculator, 0);
    for (int k = 0; k < 6; k++)
        passes.base.force[k] = passes.base.acceleration[k] = passes.base.spin[k % 3] = zero;
    for (int k = 0; k < 3; k++)
        passes.base.acceleration[LYAP_LINEAR + k] =
            LYAP_SUM(calculator, {-1, lyap_scalar_quantity(calculator, robot->gravity[k]), NULL});
    passes.base.inertia = lyap_inertia_of(calculator, zero, passes.base.force);
    for (size_t k = 0; k < passes.bodies; k++)
        passes.terms[k].inertia = passes.base.inertia;
    weigh_bodies(&passes);
    for (size_t k = 0; k < passes.bodies; k++) {
        passes.terms[k].transform = across_joint(calculator, &passes.body[k], q);
        follow_parent(&passes, k, v ? v[passes.body[k].coordinate] : zero);
        find_bias_force(calculator, &passes.terms[k]);
    }
    return passes;
}

static void hand_force_to_parent(struct passes *passes, size_t index)
{
    struct body_terms *own = &passes->terms[index];
    lyap_scalar *sum = terms_of(passes, passes->body[index].parent)->force;
    lyap_force_to_parent(passes->calculator, &own->transform, own->force);
    for (int k = 0; k < 6; k++)
        sum[k] = LYAP_SUM(passes->calculator, {1, sum[k], NULL}, {1, own->force[k], NULL});
}

/*
 * Lets the joint go: I -= U U'/D, and p += U u/D. On the joint's own axis that leaves only what
 * the rotor holds back, which is written so that it is exactly nothing without a rotor.
 */
static void release(struct lyap_calculator *calculator, struct body_terms *own, int axis,
                    lyap_scalar rotor, lyap_scalar torque)
{
    lyap_scalar column[6], one = lyap_scalar_constant(calculator, 1);
    memcpy((void *)column, (void *)own->inertia.entry[axis], sizeof column);
    lyap_scalar inverse = lyap_scalar_apply(calculator, LYAP_OP_DIV, one, own->pivot);
    lyap_scalar spare = LYAP_SUM(calculator, {1, torque, NULL}, {-1, own->force[axis], NULL});
    own->free_acceleration = times(calculator, inverse, spare);
    for (int i = 0; i < 6; i++) {
        own->coupling[i] = column[i] == own->pivot ? one : times(calculator, inverse, column[i]);
        lyap_inertia_set(&own->inertia, i, axis, times(calculator, rotor, own->coupling[i]));
        if (i == axis)
            continue;
        own->force[i] =
            LYAP_SUM(calculator, {1, own->force[i], NULL}, {1, column[i], own->free_acceleration});
        for (int j = 0; j <= i; j++)
            if (j != axis)
                lyap_inertia_set(&own->inertia, i, j,
                                 LYAP_SUM(calculator, {1, own->inertia.entry[i][j], NULL},
                                          {-1, own->coupling[i], column[j]}));
    }
    own->force[axis] = LYAP_SUM(calculator, {1, torque, NULL}, {-1, rotor, own->free_acceleration});
}

static void articulate(struct passes *passes, size_t index, lyap_scalar speed, lyap_scalar drive)
{
    struct lyap_calculator *calculator = passes->calculator;
    const struct lyap_robot *robot = passes->robot;
    const struct lyap_body *body = &passes->body[index];
    struct body_terms *own = &passes->terms[index];
    int axis = axis_of(body);
    lyap_scalar rotor = lyap_scalar_quantity(calculator, robot->rotor_inertia[body->coordinate]);
    lyap_scalar damping = lyap_scalar_quantity(calculator, robot->damping[body->coordinate]);
    lyap_scalar friction = lyap_scalar_quantity(calculator, robot->friction[body->coordinate]);
    lyap_scalar sign = lyap_scalar_apply(calculator, LYAP_OP_SIGN, speed, NULL);
    own->pivot = LYAP_SUM(calculator, {1, own->inertia.entry[axis][axis], NULL}, {1, rotor, NULL});
    if (!calculator->failed && !own->pivot->count && own->pivot->constant < LEAST_INERTIA)
        calculator->failed = lyap_fail_at(
            calculator->expander->error, body->joint->place,
            "the joint '%.80s' has no inertia to move, since what it carries is massless or moves "
            "without it; give its links an <inertial>, give it a 'rotor_inertia', or lock it",
            body->joint->name);
    release(calculator, own, axis, rotor,
            LYAP_SUM(calculator, {1, drive, NULL}, {-1, damping, speed}, {-1, friction, sign}));
    if (body->parent == LYAP_BASE)
        return;
    hand_force_to_parent(passes, index);
    lyap_inertia_to_parent(calculator, &own->transform, &own->inertia);
    lyap_inertia_add(calculator, &passes->terms[body->parent].inertia, 1, &own->inertia);
}

static lyap_scalar accelerate(struct passes *passes, size_t index)
{
    struct lyap_calculator *calculator = passes->calculator;
    const struct lyap_body *body = &passes->body[index];
    struct body_terms *own = &passes->terms[index];
    lyap_scalar *acceleration = own->acceleration, *along = &acceleration[axis_of(body)];
    memcpy((void *)acceleration, (void *)terms_of(passes, body->parent)->acceleration,
           sizeof own->acceleration);
    for (size_t k = 0; k < own->transform.moves; k++)
        lyap_motion_to_child(calculator, &own->transform.move[k], acceleration);
    struct lyap_addend product[7] = {[6] = {1, own->free_acceleration, NULL}};
    for (int k = 0; k < 6; k++)
        product[k] = (struct lyap_addend){-1, own->coupling[k], acceleration[k]};
    lyap_scalar joint = lyap_scalar_sum(calculator, LYAP_COUNT(product), product);
    *along = LYAP_SUM(calculator, {1, *along, NULL}, {1, joint, NULL});
    return joint;
}

int lyap_robot_accelerations(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                             const lyap_scalar *q, const lyap_scalar *v, const lyap_scalar *torque,
                             lyap_scalar *acceleration)
{
    struct passes passes = begin(calculator, robot, q, v);
    for (size_t k = passes.bodies; k--;)
        articulate(&passes, k, v[passes.body[k].coordinate], torque[passes.body[k].coordinate]);
    for (int k = 0; k < 6; k++)
        passes.base.acceleration[k] = lyap_scalar_constant(calculator, 0);
    for (size_t k = 0; k < passes.bodies; k++)
        acceleration[passes.body[k].coordinate] = accelerate(&passes, k);
    free(passes.terms);
    return calculator->failed ? -1 : 0;
}

int lyap_robot_joint_inertias(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                              const lyap_scalar *q, lyap_scalar *inertia)
{
    struct passes passes = begin(calculator, robot, q, NULL);
    lyap_scalar zero = lyap_scalar_constant(calculator, 0);
    for (size_t k = passes.bodies; k--;) {
        articulate(&passes, k, zero, zero);
        inertia[passes.body[k].coordinate] = passes.terms[k].pivot;
    }
    free(passes.terms);
    return calculator->failed ? -1 : 0;
}

int lyap_robot_holding_torques(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                               const lyap_scalar *q, lyap_scalar *torque)
{
    struct passes passes = begin(calculator, robot, q, NULL);
    for (size_t k = passes.bodies; k--;) {
        torque[passes.body[k].coordinate] = passes.terms[k].force[axis_of(&passes.body[k])];
        hand_force_to_parent(&passes, k);
    }
    free(passes.terms);
    return calculator->failed ? -1 : 0;
}

void lyap_robot_position(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                         const struct lyap_robot_point *point, const lyap_scalar *q,
                         lyap_scalar position[3])
{
    const struct lyap_attachment *link = &robot->tree.link[point->link];
    struct lyap_transform transform = across_pose(calculator, link->pose);
    for (int k = 0; k < 3; k++)
        position[k] = lyap_scalar_quantity(calculator, point->at[k]);
    lyap_point_to_parent(calculator, &transform, position);
    for (int body = link->body; body != LYAP_BASE; body = robot->tree.body[body].parent) {
        transform = across_joint(calculator, &robot->tree.body[body], q);
        lyap_point_to_parent(calculator, &transform, position);
    }
}

struct lyap_calculator lyap_robot_calculator(struct lyap_expander *expander,
                                             const struct lyap_robot *robot)
{
    static const char name[] = "a term of the robot's equations";
    return (struct lyap_calculator){
        expander, {.text = name, .place = robot->tree.urdf.place, .end = sizeof name - 1}, false};
}
