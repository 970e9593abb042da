/* The `robot` section of a plant file: its URDF, and what the section adds to that. */
#include "plant/file/reader.h"

#include "config/text.h"
#include "plant/robot/robot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROBOT_KEYS "urdf|joints|locked|points|payload|gravity|rotor_inertia|damping|friction|torque"
#define ANY_SIZE "[-1e12, 1e12]"
#define NOT_NEGATIVE "[0, 1e12]"
#define GRAVITY 9.81
#define MAX_PAYLOADS 64
#define MAX_POINTS 1000

/* What stands behind the let of a named point. */
struct named_point {
    const struct lyap_robot *robot;
    struct lyap_robot_point point;
};

static int read_urdf(struct lyap_plant_reader *reader, const struct lyap_yaml *section,
                     struct lyap_urdf *urdf)
{
    const struct lyap_yaml *node = lyap_yaml_need(section, "urdf", reader->error);
    if (!node || lyap_yaml_expect(node, LYAP_YAML_SCALAR, reader->error))
        return -1;
    size_t size = 0;
    char *path = lyap_path_beside(node->place.file, node->text);
    char *text = lyap_file_read(path, LYAP_URDF_MAX_BYTES, &size, reader->error);
    int status = text ? lyap_urdf_parse(urdf, &reader->scope->pool, path, text, size, reader->error)
                      : lyap_yaml_fail(node, reader->error, "%s", reader->error->text);
    if (!status)
        lyap_hash_also(reader->plant, lyap_hash_bytes(text, size));
    free(text);
    free(path);
    return status;
}

/* `locked` maps joints to positions, or lists those that are held at 0. */
static int read_locked(struct lyap_plant_reader *reader, const struct lyap_yaml *locked,
                       const struct lyap_urdf *urdf, double *lock)
{
    bool is_list = locked && locked->kind == LYAP_YAML_LIST;
    if (!is_list && lyap_yaml_expect(locked, LYAP_YAML_MAP, reader->error))
        return -1;
    for (size_t k = 0; locked && k < locked->count; k++) {
        const struct lyap_yaml *entry = &locked->child[k];
        long at = lyap_urdf_find_joint(urdf, is_list ? entry->text : entry->key,
                                       is_list ? entry->place : entry->key_place, reader->error);
        if (at < 0)
            return -1;
        lock[at] = 0;
        if (!is_list &&
            lyap_read_constant(reader, entry, ANY_SIZE, (struct lyap_element){0}, &lock[at]))
            return -1;
        if (urdf->joint[at].type >= LYAP_JOINT_FIXED && lock[at] != 0)
            return lyap_yaml_fail(entry, reader->error, "this type of joint can only be held at 0");
    }
    return 0;
}

/* Gives each joint of the list its place in q, plus 1, and locks the others. */
static int read_moving(struct lyap_plant_reader *reader, const struct lyap_yaml *list,
                       const struct lyap_urdf *urdf, double *lock, size_t *place)
{
    if (lyap_yaml_expect(list, LYAP_YAML_LIST, reader->error))
        return -1;
    for (size_t k = 0; k < list->count; k++) {
        const struct lyap_yaml *item = &list->child[k];
        long at = lyap_urdf_find_joint(urdf, item->text, item->place, reader->error);
        if (at < 0)
            return -1;
        const char *fault = place[at]                                  ? "listed twice"
                            : !isnan(lock[at])                         ? "also locked"
                            : urdf->joint[at].type == LYAP_JOINT_FIXED ? "a fixed joint"
                            : urdf->joint[at].mimic ? "a mimic joint, which is not supported"
                                                    : NULL;
        if (fault)
            return lyap_yaml_fail(item, reader->error, "'%.80s' is %s", item->text, fault);
        place[at] = k + 1;
    }
    for (size_t k = 0; k < urdf->joints; k++)
        if (!place[k] && isnan(lock[k]) && !urdf->joint[k].mimic)
            lock[k] = 0;
    return 0;
}

static int read_tree(struct lyap_plant_reader *reader, const struct lyap_yaml *section,
                     struct lyap_tree *tree)
{
    struct lyap_pool **pool = &reader->scope->pool;
    const struct lyap_yaml *moving = lyap_yaml_get(section, "joints");
    const struct lyap_urdf *urdf = &tree->urdf;
    if (read_urdf(reader, section, &tree->urdf))
        return -1;
    double *lock = lyap_pool_doubles(pool, urdf->joints);
    size_t *place = lyap_pool_alloc(pool, urdf->joints, sizeof *place);
    for (size_t k = 0; k < urdf->joints; k++)
        lock[k] = NAN;
    if (read_locked(reader, lyap_yaml_get(section, "locked"), urdf, lock) ||
        (moving && read_moving(reader, moving, urdf, lock, place)) ||
        lyap_tree_build(tree, lock, pool, reader->error))
        return -1;
    for (size_t k = 0; moving && k < tree->bodies; k++)
        tree->body[k].coordinate = place[tree->body[k].joint - urdf->joint] - 1;
    return 0;
}

/* One value, an expression of `i`, or a list. Given a NULL node, nothing changes. */
static int read_quantities(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                           const char *allowed, size_t size, struct lyap_quantity *quantity)
{
    bool is_list = node && node->kind == LYAP_YAML_LIST && size;
    if (is_list && node->count != size)
        return lyap_yaml_fail(node, reader->error, "%zu values for a size of %zu", node->count,
                              size);
    for (size_t k = 0; node && k < (size ? size : 1); k++) {
        const struct lyap_yaml *cell = is_list ? &node->child[k] : node;
        struct lyap_symbol *let = NULL;
        quantity[k].element = (struct lyap_element){k, size};
        if (lyap_read_constant(reader, cell, allowed, quantity[k].element, &quantity[k].value) ||
            lyap_read_uncertain_cell(reader, cell, size, &let))
            return -1;
        quantity[k].formula = let ? &let->formula : NULL;
    }
    return 0;
}

static int read_vector(struct lyap_plant_reader *reader, const struct lyap_yaml *node,
                       struct lyap_quantity vector[3])
{
    if (node && (node->kind != LYAP_YAML_LIST || node->count != 3))
        return lyap_yaml_fail(node, reader->error, "must be [x, y, z]");
    return read_quantities(reader, node, ANY_SIZE, 3, vector);
}

/* A link's name, or a mapping with `link` and `at`. */
static int read_point(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                      const char *keys, struct lyap_robot_point *point)
{
    const struct lyap_yaml *name = entry;
    if (entry->kind != LYAP_YAML_SCALAR && (lyap_yaml_keys(entry, keys, reader->error) ||
                                            !(name = lyap_yaml_need(entry, "link", reader->error))))
        return -1;
    long link =
        lyap_urdf_find_link(&reader->robot->tree.urdf, name->text, name->place, reader->error);
    point->link = (size_t)link;
    return link < 0 ? -1 : read_vector(reader, lyap_yaml_get(entry, "at"), point->at);
}

static int read_payload(struct lyap_plant_reader *reader, const struct lyap_yaml *entry,
                        struct lyap_payload *payload)
{
    const struct lyap_yaml *mass = lyap_yaml_need(entry, "mass", reader->error);
    const struct lyap_yaml *inertia = lyap_yaml_get(entry, "inertia");
    if (!mass || read_point(reader, entry, "link|at|mass|inertia", &payload->centre) ||
        read_quantities(reader, mass, NOT_NEGATIVE, 0, &payload->mass))
        return -1;
    size_t size = inertia && inertia->count == 6 ? 6 : 3;
    if (read_quantities(reader, inertia, ANY_SIZE, size, payload->inertia))
        return -1;
    for (size_t k = 0; k < 3; k++)
        if (payload->inertia[k].value < 0)
            return lyap_yaml_fail(inertia, reader->error, "xx, yy and zz must not be negative");
    return 0;
}

static int read_payloads(struct lyap_plant_reader *reader, const struct lyap_yaml *node)
{
    struct lyap_robot *robot = reader->robot;
    if (!node || node->kind == LYAP_YAML_EMPTY)
        return 0;
    bool is_list = node->kind == LYAP_YAML_LIST;
    robot->payloads = is_list ? node->count : 1;
    if (robot->payloads > MAX_PAYLOADS)
        return lyap_yaml_fail(node, reader->error, "more than %d", MAX_PAYLOADS);
    robot->payload = lyap_pool_alloc(&reader->scope->pool, robot->payloads, sizeof *robot->payload);
    for (size_t k = 0; k < robot->payloads; k++)
        if (read_payload(reader, is_list ? &node->child[k] : node, &robot->payload[k]))
            return -1;
    return 0;
}

static int read_joint_terms(struct lyap_plant_reader *reader, const struct lyap_yaml *section)
{
    struct lyap_robot *robot = reader->robot;
    size_t joints = robot->tree.bodies;
    for (const struct lyap_body *body = robot->tree.body; body < robot->tree.body + joints;
         body++) {
        robot->damping[body->coordinate].value = body->joint->damping;
        robot->friction[body->coordinate].value = body->joint->friction;
    }
    const char *key[] = {"damping", "friction", "rotor_inertia"};
    struct lyap_quantity *terms[] = {robot->damping, robot->friction, robot->rotor_inertia};
    for (size_t k = 0; k < LYAP_COUNT(key); k++)
        if (read_quantities(reader, lyap_yaml_get(section, key[k]), NOT_NEGATIVE, joints, terms[k]))
            return -1;
    return 0;
}

static void list_variables(struct lyap_calculator *calculator, size_t first, size_t count,
                           lyap_scalar *variable)
{
    for (size_t k = 0; k < count; k++)
        variable[k] = lyap_scalar_variable(calculator, first + k);
}

static const struct lyap_form *compute_point(struct lyap_expander *expander,
                                             const struct lyap_symbol *let, size_t index)
{
    const struct named_point *named = let->source;
    struct lyap_calculator calculator = lyap_robot_calculator(expander, named->robot);
    lyap_scalar q[LYAP_MAX_JOINTS], position[3];
    list_variables(&calculator, 0, named->robot->tree.bodies, q);
    lyap_robot_position(&calculator, named->robot, &named->point, q, position);
    return calculator.failed ? NULL : position[index];
}

static int read_points(struct lyap_plant_reader *reader, const struct lyap_yaml *points)
{
    struct lyap_scope *scope = reader->scope;
    if (lyap_yaml_expect(points, LYAP_YAML_MAP, reader->error))
        return -1;
    if (points && points->count > MAX_POINTS)
        return lyap_yaml_fail(points, reader->error, "more than %d", MAX_POINTS);
    for (size_t k = 0; points && k < points->count; k++) {
        struct named_point *named = lyap_pool_alloc(&scope->pool, 1, sizeof *named);
        struct lyap_symbol *let;
        named->robot = reader->robot;
        if (read_point(reader, &points->child[k], "link|at", &named->point) ||
            !(let = lyap_scope_add(scope, &points->child[k], LYAP_SYMBOL_LET, reader->error)))
            return -1;
        let->rank = 1;
        let->extent[0] = 3;
        let->first = scope->let_values;
        let->compute = compute_point;
        let->source = named;
        scope->let_values += 3;
    }
    return 0;
}

int lyap_read_robot(struct lyap_plant_reader *reader)
{
    const struct lyap_yaml *section = lyap_yaml_get(reader->root, "robot");
    if (!section)
        return 0;
    if (lyap_yaml_get(reader->root, "A") || lyap_yaml_get(reader->root, "B") ||
        lyap_yaml_get(reader->root, "C"))
        return lyap_fail_at(reader->error, section->key_place,
                            "a plant has a robot or the matrices A, B and C, not both");
    struct lyap_robot *robot = reader->robot =
        lyap_pool_alloc(&reader->scope->pool, 1, sizeof *robot);
    reader->plant->robot = robot;
    robot->gravity[2].value = -GRAVITY;
    if (lyap_yaml_keys(section, ROBOT_KEYS, reader->error) ||
        read_tree(reader, section, &robot->tree) || read_joint_terms(reader, section) ||
        read_vector(reader, lyap_yaml_get(section, "gravity"), robot->gravity) ||
        read_payloads(reader, lyap_yaml_get(section, "payload")) ||
        read_points(reader, lyap_yaml_get(section, "points")))
        return -1;
    return lyap_imply_robot_variables(reader);
}

size_t lyap_robot_states(const struct lyap_plant_reader *reader)
{
    return reader->robot ? 2 * reader->robot->tree.bodies : 0;
}

int lyap_add_robot_rates(struct lyap_plant_reader *reader, const struct lyap_form *const *given,
                         const struct lyap_form **form)
{
    struct lyap_calculator calculator = lyap_robot_calculator(&reader->equations, reader->robot);
    size_t joints = reader->robot->tree.bodies;
    lyap_scalar q[LYAP_MAX_JOINTS], torque[LYAP_MAX_JOINTS], rate[2 * LYAP_MAX_JOINTS];
    list_variables(&calculator, 0, joints, q);
    list_variables(&calculator, joints, joints, rate);
    list_variables(&calculator, lyap_plant_order(reader->plant), joints, torque);
    if (lyap_robot_accelerations(&calculator, reader->robot, q, rate, given ? given : torque,
                                 rate + joints))
        return -1;
    for (size_t k = 0; k < 2 * joints; k++)
        form[k] = lyap_scalar_apply(&calculator, LYAP_OP_ADD, rate[k], form[k]);
    return calculator.failed ? -1 : 0;
}
