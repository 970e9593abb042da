#include "plant/robot/tree.h"

#include <math.h>

#define NONE (-1)

/* Until the last stage, all poses are in the root link, with every moving joint at 0. */
struct tree_builder {
    struct lyap_tree *tree;
    const double *lock;
    struct lyap_error *error;
    long *parent_link, *child_link; /* of each joint */
    long *parent_joint;             /* of each link */
    bool *reached;                  /* likewise */
    struct lyap_pose frame[LYAP_MAX_JOINTS];
};

static int connect_links(struct tree_builder *builder)
{
    const struct lyap_urdf *urdf = &builder->tree->urdf;
    for (size_t k = 0; k < urdf->links; k++)
        builder->parent_joint[k] = NONE;
    for (size_t k = 0; k < urdf->joints; k++) {
        const struct lyap_urdf_joint *joint = &urdf->joint[k];
        long parent = lyap_urdf_find_link(urdf, joint->parent, joint->place, builder->error);
        long child = lyap_urdf_find_link(urdf, joint->child, joint->place, builder->error);
        if (parent < 0 || child < 0)
            return -1;
        if (builder->parent_joint[child] != NONE)
            return lyap_fail_at(builder->error, joint->place,
                                "the joints '%.80s' and '%.80s' both carry the link '%.80s': that "
                                "is a closed chain, and only trees are supported",
                                urdf->joint[builder->parent_joint[child]].name, joint->name,
                                joint->child);
        builder->parent_link[k] = parent;
        builder->child_link[k] = child;
        builder->parent_joint[child] = (long)k;
    }
    return 0;
}

/* A mimic joint is held where the joint that it follows is. NaN if it moves. */
static int find_lock(const struct tree_builder *builder, size_t index, double *lock)
{
    const struct lyap_urdf *urdf = &builder->tree->urdf;
    const struct lyap_urdf_joint *joint = &urdf->joint[index];
    *lock = joint->type == LYAP_JOINT_FIXED ? 0 : builder->lock[index];
    if (!isnan(*lock))
        return 0;
    if (joint->type > LYAP_JOINT_FIXED)
        return lyap_fail_at(builder->error, joint->place,
                            "the joint '%.80s' is %s not supported; to fix it, put it under "
                            "'locked'",
                            joint->name,
                            joint->type == LYAP_JOINT_PLANAR ? "planar, and planar joints are"
                                                             : "floating, and a floating base is");
    if (!joint->mimic)
        return 0;
    long leader = lyap_urdf_find_joint(urdf, joint->mimic, joint->place, builder->error);
    if (leader < 0)
        return lyap_fail_at(builder->error, joint->place,
                            "'%.80s' is a mimic joint, of '%.80s', which the URDF lacks; put it "
                            "under 'locked'",
                            joint->name, joint->mimic);
    double held = urdf->joint[leader].type == LYAP_JOINT_FIXED ? 0 : builder->lock[leader];
    *lock = joint->multiplier * held + joint->offset;
    if (!isnan(*lock))
        return 0;
    return lyap_fail_at(builder->error, joint->place,
                        "'%.80s' is a mimic joint, which is not supported while it moves; put it "
                        "or '%.80s' under 'locked'",
                        joint->name, joint->mimic);
}

static int cross_joint(struct tree_builder *builder, size_t index, struct lyap_attachment *at)
{
    struct lyap_tree *tree = builder->tree;
    const struct lyap_urdf_joint *joint = &tree->urdf.joint[index];
    struct lyap_pose along = lyap_pose_along(joint->axis);
    double lock;
    if (find_lock(builder, index, &lock))
        return -1;
    at->pose = lyap_pose_times(at->pose, joint->origin);
    if (lock == 0)
        return 0;
    struct lyap_pose frame = lyap_pose_times(at->pose, along);
    if (!isnan(lock)) {
        struct lyap_pose moved = joint->type == LYAP_JOINT_PRISMATIC ? lyap_pose_shift(0, 0, lock)
                                                                     : lyap_pose_turn(2, lock);
        at->pose = lyap_pose_times(lyap_pose_times(frame, moved), lyap_pose_inverse(along));
        return 0;
    }
    if (tree->bodies == LYAP_MAX_JOINTS)
        return lyap_fail_at(builder->error, joint->place,
                            "too many joints: at most %d may move, and '%.80s' is one more; name "
                            "those that do under 'joints', or the others under 'locked'",
                            LYAP_MAX_JOINTS, joint->name);
    builder->frame[tree->bodies] = frame;
    tree->body[tree->bodies] =
        (struct lyap_body){.joint = joint, .parent = at->body, .coordinate = tree->bodies};
    at->body = (int)tree->bodies++;
    return 0;
}

static int descend(struct tree_builder *builder, long link)
{
    struct lyap_tree *tree = builder->tree;
    builder->reached[link] = true;
    for (size_t k = 0; k < tree->urdf.joints; k++) {
        if (builder->parent_link[k] != link)
            continue;
        long child = builder->child_link[k];
        tree->link[child] = tree->link[link];
        if (cross_joint(builder, k, &tree->link[child]) || descend(builder, child))
            return -1;
    }
    return 0;
}

static int walk_from_root(struct tree_builder *builder)
{
    const struct lyap_urdf *urdf = &builder->tree->urdf;
    long root = NONE;
    for (size_t k = 0; k < urdf->links; k++) {
        if (builder->parent_joint[k] != NONE)
            continue;
        if (root != NONE)
            return lyap_fail_at(
                builder->error, urdf->link[k].place,
                "no joint carries '%.80s' or '%.80s', and a robot has one root link",
                urdf->link[root].name, urdf->link[k].name);
        root = (long)k;
        builder->tree->link[k] = (struct lyap_attachment){LYAP_BASE, lyap_pose_shift(0, 0, 0)};
    }
    if (root != NONE && descend(builder, root))
        return -1;
    for (size_t k = 0; k < urdf->joints; k++)
        if (!builder->reached[builder->child_link[k]])
            return lyap_fail_at(builder->error, urdf->joint[k].place,
                                "the joint '%.80s' hangs on a closed chain, and only trees are "
                                "supported",
                                urdf->joint[k].name);
    if (builder->tree->bodies)
        return 0;
    return lyap_fail_at(builder->error, urdf->place,
                        "no joint of the robot moves, and a floating base is not supported");
}

static struct lyap_pose seen_from(const struct tree_builder *builder, int body,
                                  struct lyap_pose pose)
{
    return body == LYAP_BASE ? pose
                             : lyap_pose_times(lyap_pose_inverse(builder->frame[body]), pose);
}

/*
 * A body's frame may turn about its axis and slide along it. Denavit and Hartenberg's choice, on
 * the common normal to the next axis, leaves the fewest moves between the two. Where no such
 * normal fixes the slide, it is spent on the moves from the parent.
 */
static void choose_frame(struct tree_builder *builder, size_t index)
{
    struct lyap_tree *tree = builder->tree;
    struct lyap_body *body = &tree->body[index];
    struct lyap_pose *frame = &builder->frame[index];
    struct lyap_placement next = {0};
    if (index + 1 < tree->bodies && body[1].parent == (int)index)
        next = lyap_placement_of(seen_from(builder, (int)index, frame[1]));
    double slide = lyap_placement_is_skew(&next)
                       ? next.shift[2]
                       : -lyap_placement_of(seen_from(builder, body->parent, *frame)).slide;
    *frame = lyap_pose_times(lyap_pose_times(*frame, lyap_pose_turn(2, next.gamma)),
                             lyap_pose_shift(0, 0, slide));
    body->placement = lyap_placement_of(seen_from(builder, body->parent, *frame));
}

int lyap_tree_build(struct lyap_tree *tree, const double *lock, struct lyap_pool **pool,
                    struct lyap_error *error)
{
    size_t links = tree->urdf.links, joints = tree->urdf.joints;
    struct tree_builder builder = {.tree = tree,
                                   .lock = lock,
                                   .error = error,
                                   .parent_link = lyap_pool_alloc(pool, joints, sizeof(long)),
                                   .child_link = lyap_pool_alloc(pool, joints, sizeof(long)),
                                   .parent_joint = lyap_pool_alloc(pool, links, sizeof(long)),
                                   .reached = lyap_pool_alloc(pool, links, sizeof(bool))};
    tree->link = lyap_pool_alloc(pool, links, sizeof *tree->link);
    if (connect_links(&builder) || walk_from_root(&builder))
        return -1;
    for (size_t k = 0; k < tree->bodies; k++)
        choose_frame(&builder, k);
    for (size_t k = 0; k < links; k++)
        tree->link[k].pose = seen_from(&builder, tree->link[k].body, tree->link[k].pose);
    return 0;
}
