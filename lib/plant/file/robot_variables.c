/* What a robot implies: the entries q, v and tau, as defaults under those that the file writes. */
#include "plant/file/reader.h"

#include "base/number.h"
#include "base/random.h"
#include "config/text.h"
#include "plant/robot/robot.h"

#include <math.h>
#include <string.h>

/* From here on, a URDF's limit is its way to say that there is none. */
#define UNLIMITED 1e9
/* No joint is this fast: a range so wide would only make each step dear. */
#define UNREACHED_SPEED 500
/* How far a range reaches past the limits, as a share of the distance between them. */
#define POSITION_ROOM 0.1
#define VELOCITY_ROOM 0.5
/* The default setpoint keeps this share of a joint's travel to each end, or of its scale. */
#define SETPOINT_MARGIN 0.1
/* It is held by this share of each joint's effort, if a pose that is can be found. */
#define HOLDING_SHARE 0.7
/* The search for it weighs this many links, over all its trials. */
#define SEARCH_EFFORT 4000
/*
 * A drive's noise is this share of its span, but accelerates its joint by at most so many velocity
 * scales a second: on a wrist with no rotor, one tick of it would else reach the speed limit.
 */
#define NOISE_SHARE 0.002
#define NOISE_PACE 5

enum column {
    Q_LOW,
    Q_HIGH,
    Q_MIN,
    Q_MAX,
    Q_SCALE,
    Q_SETPOINT,
    Q_WRAP,
    V_LOW,
    V_HIGH,
    V_MIN,
    V_MAX,
    V_SCALE,
    TAU_MIN,
    TAU_MAX,
    TAU_NOISE,
    INERTIA,
    COLUMNS
};

struct joint_table {
    struct lyap_plant_reader *reader;
    size_t joints;
    const struct lyap_urdf_joint *joint[LYAP_MAX_JOINTS];
    const struct lyap_yaml *q, *v, *tau; /* the file's entries, or NULL */
    double value[COLUMNS][LYAP_MAX_JOINTS];
};

static double limit_or_none(double limit)
{
    return fabs(limit) < UNLIMITED ? limit : copysign(INFINITY, limit);
}

/* Fills in the four columns from `low`: the limits, and then the range. */
static int read_limits(struct joint_table *table, const struct lyap_yaml *entry, size_t k,
                       enum column low, double room)
{
    struct lyap_element element = {k, table->joints};
    double *limit[] = {&table->value[low][k], &table->value[low + 1][k]};
    double *range[] = {&table->value[low + 2][k], &table->value[low + 3][k]};
    if (lyap_read_interval(table->reader, entry, "limits", "[-inf, inf]", element, limit[0],
                           limit[1]))
        return -1;
    *range[0] = *limit[0] - room * (*limit[1] - *limit[0]);
    *range[1] = *limit[1] + room * (*limit[1] - *limit[0]);
    return lyap_read_interval(table->reader, entry, "range", "[-inf, inf]", element, range[0],
                              range[1]);
}

static int read_motion(struct joint_table *table, size_t k)
{
    const struct lyap_urdf_joint *joint = table->joint[k];
    double(*value)[LYAP_MAX_JOINTS] = table->value;
    bool endless = joint->type == LYAP_JOINT_CONTINUOUS;
    value[Q_LOW][k] = endless ? -INFINITY : limit_or_none(joint->lower);
    value[Q_HIGH][k] = endless ? INFINITY : limit_or_none(joint->upper);
    value[Q_WRAP][k] = endless ? 2 * M_PI : 0;
    value[V_HIGH][k] =
        joint->velocity > 0 && joint->velocity < UNREACHED_SPEED ? joint->velocity : INFINITY;
    value[V_LOW][k] = -value[V_HIGH][k];
    if (read_limits(table, table->q, k, Q_LOW, POSITION_ROOM) ||
        read_limits(table, table->v, k, V_LOW, VELOCITY_ROOM))
        return -1;
    if (!(value[Q_LOW][k] < value[Q_HIGH][k]))
        return lyap_fail_at(table->reader->error, joint->place,
                            "the joint '%.80s' has no travel, from %g to %g; give its <limit> a "
                            "lower and an upper, make it continuous, give q 'limits', or lock it",
                            joint->name, joint->lower, joint->upper);
    value[Q_SCALE][k] = fmin(1, (value[Q_HIGH][k] - value[Q_LOW][k]) / 2);
    value[V_SCALE][k] = fmin(M_PI * value[Q_SCALE][k], (value[V_HIGH][k] - value[V_LOW][k]) / 2);
    return 0;
}

/* Exporters write an effort of 0 for one that they do not know, and no torque is safe to guess. */
static int read_effort(struct joint_table *table, size_t k)
{
    const struct lyap_urdf_joint *joint = table->joint[k];
    struct lyap_element element = {k, table->joints};
    double *min = &table->value[TAU_MIN][k], *max = &table->value[TAU_MAX][k];
    *max = joint->effort;
    if (lyap_read_attribute(table->reader, table->tau, "max", NULL, element, max))
        return -1;
    *min = -*max;
    if (!lyap_yaml_get(table->tau, "max") && !(*max > 0 && *max < UNLIMITED))
        return lyap_fail_at(
            table->reader->error, joint->place,
            "the joint '%.80s' has no effort limit (it is %g); give its <limit> one, "
            "write 'inputs: {tau: {max: ...}}' in the plant file, or lock it",
            joint->name, joint->effort);
    if (lyap_read_attribute(table->reader, table->tau, "min", NULL, element, min))
        return -1;
    table->value[TAU_NOISE][k] =
        fmin(NOISE_SHARE * fabs(*max - *min),
             NOISE_PACE * table->value[V_SCALE][k] * table->value[INERTIA][k]);
    return 0;
}

typedef int of_pose(struct lyap_calculator *calculator, const struct lyap_robot *robot,
                    const lyap_scalar *q, lyap_scalar *result);

/* Runs one of the robot's algorithms on numbers. */
static int evaluate(const struct joint_table *table, of_pose *algorithm, const double *pose,
                    double *value)
{
    const struct lyap_robot *robot = table->reader->robot;
    struct lyap_expander expander = {.scope = table->reader->scope, .error = table->reader->error};
    struct lyap_calculator calculator = lyap_robot_calculator(&expander, robot);
    lyap_scalar q[LYAP_MAX_JOINTS], result[LYAP_MAX_JOINTS];
    for (size_t k = 0; k < table->joints; k++)
        q[k] = lyap_scalar_constant(&calculator, pose[k]);
    int status = algorithm(&calculator, robot, q, result);
    for (size_t k = 0; k < table->joints; k++)
        value[k] = result[k]->constant;
    lyap_expander_clear(&expander);
    return status;
}

/* By how much holding the pose passes the allowed share of the efforts; 0 if it does not. */
static double overload(const struct joint_table *table, const double *pose)
{
    double torque[LYAP_MAX_JOINTS], sum = 0;
    evaluate(table, lyap_robot_holding_torques, pose, torque);
    for (size_t k = 0; k < table->joints; k++) {
        double min = table->value[TAU_MIN][k], max = table->value[TAU_MAX][k];
        sum += lyap_square(fmax(0, fabs(2 * torque[k] - min - max) / (max - min) - HOLDING_SHARE));
    }
    return sum;
}

/* Zero where that is well inside the limits, else their middle; then a search, if it is heavy. */
static void choose_setpoint(struct joint_table *table)
{
    double(*value)[LYAP_MAX_JOINTS] = table->value, *pose = value[Q_SETPOINT];
    double low[LYAP_MAX_JOINTS], high[LYAP_MAX_JOINTS], trial[LYAP_MAX_JOINTS];
    for (size_t k = 0; k < table->joints; k++) {
        low[k] = fmax(value[Q_LOW][k], value[Q_MIN][k]);
        high[k] = fmin(value[Q_HIGH][k], value[Q_MAX][k]);
        double travel = high[k] - low[k];
        double margin = SETPOINT_MARGIN * (isfinite(travel) ? travel : value[Q_SCALE][k]);
        low[k] += margin;
        high[k] -= margin;
        pose[k] = lyap_clamp(0, low[k], high[k]);
        if (pose[k] != 0 && isfinite(travel))
            pose[k] = (low[k] + high[k]) / 2;
    }
    struct lyap_random random = lyap_random_seed(1, 0);
    double least = lyap_yaml_get(table->q, "setpoint") ? 0 : overload(table, pose);
    int trials = SEARCH_EFFORT / (int)(table->reader->robot->tree.urdf.links + 2 * table->joints);
    for (int count = 0; count < trials && least > 0; count++) {
        double reach = ldexp(M_PI, -(count % 4));
        for (size_t k = 0; k < table->joints; k++)
            trial[k] =
                lyap_random_uniform(&random, fmax(low[k], pose[k] - reach * value[Q_SCALE][k]),
                                    fmin(high[k], pose[k] + reach * value[Q_SCALE][k]));
        double load = overload(table, trial);
        if (load < least)
            memcpy(pose, trial, table->joints * sizeof *pose);
        least = fmin(least, load);
    }
}

/* Its key is in the URDF, so that it is not taken for one that the file wrote. */
static struct lyap_yaml node(const struct joint_table *table, enum lyap_yaml_kind kind,
                             const char *key, size_t count, const struct lyap_yaml *child)
{
    struct lyap_plant_reader *reader = table->reader;
    struct lyap_yaml *copy = lyap_pool_alloc(&reader->scope->pool, count, sizeof *copy);
    for (size_t k = 0; k < count; k++)
        copy[k] = child[k];
    struct lyap_place place = lyap_yaml_get(reader->root, "robot")->key_place;
    return (struct lyap_yaml){kind, "", place, key, reader->robot->tree.urdf.place, count, copy};
}

static struct lyap_yaml text(const struct joint_table *table, const char *key, const char *value)
{
    struct lyap_yaml scalar = node(table, LYAP_YAML_SCALAR, key, 0, NULL);
    scalar.text = lyap_pool_text(&table->reader->scope->pool, value);
    return scalar;
}

static struct lyap_yaml number(const struct joint_table *table, const char *key, double value)
{
    return text(table, key,
                isinf(value) ? value > 0 ? "inf" : "-inf" : lyap_text_digits(value).text);
}

/* A number for each joint; or, with a width of 2, a pair from this column and the next. */
static struct lyap_yaml list(const struct joint_table *table, const char *key, enum column column,
                             size_t width)
{
    struct lyap_yaml item[LYAP_MAX_JOINTS], pair[2];
    for (size_t k = 0; k < table->joints; k++) {
        for (size_t j = 0; j < width; j++)
            pair[j] = number(table, key, table->value[column + j][k]);
        item[k] = width == 1 ? pair[0] : node(table, LYAP_YAML_LIST, key, width, pair);
    }
    return node(table, LYAP_YAML_LIST, key, table->joints, item);
}

#define MAP(table, key, ...)                                                                       \
    node(table, LYAP_YAML_MAP, key, LYAP_COUNT(((const struct lyap_yaml[]){__VA_ARGS__})),         \
         (const struct lyap_yaml[]){__VA_ARGS__})

/* Puts the file's own keys, if it has any, over the defaults, at every depth. */
static int overlay(const struct joint_table *table, const struct lyap_yaml *own,
                   struct lyap_yaml *defaults)
{
    struct lyap_plant_reader *reader = table->reader;
    if (!own || own->kind == LYAP_YAML_EMPTY)
        return 0;
    struct lyap_yaml merged = *own;
    if (defaults->kind == LYAP_YAML_MAP) {
        if (lyap_yaml_expect(own, LYAP_YAML_MAP, reader->error) ||
            lyap_yaml_merge(&merged, defaults, &reader->scope->pool, reader->error))
            return -1;
        struct lyap_yaml *child = (struct lyap_yaml *)merged.child; /* the merge's own copy */
        for (size_t k = 0; k < defaults->count; k++) {
            child[k] = defaults->child[k];
            if (overlay(table, lyap_yaml_get(own, child[k].key), &child[k]))
                return -1;
        }
    }
    *defaults = merged;
    return 0;
}

/* `turning` or `sliding`, or none for a robot with joints of both kinds. */
static struct lyap_yaml unit(const struct joint_table *table, const char *turning,
                             const char *sliding)
{
    size_t slides = 0;
    for (size_t k = 0; k < table->joints; k++)
        slides += table->joint[k]->type == LYAP_JOINT_PRISMATIC;
    return text(table, "unit", !slides ? turning : slides == table->joints ? sliding : "");
}

static int write_entries(const struct joint_table *table)
{
    struct lyap_plant_reader *reader = table->reader;
    struct lyap_yaml size = number(table, "size", (double)table->joints);
    struct lyap_yaml q =
        MAP(table, "q", size, unit(table, "rad", "m"), list(table, "limits", Q_LOW, 2),
            list(table, "range", Q_MIN, 2), list(table, "scale", Q_SCALE, 1),
            list(table, "wrap", Q_WRAP, 1), list(table, "setpoint", Q_SETPOINT, 1));
    struct lyap_yaml v =
        MAP(table, "v", size, unit(table, "rad/s", "m/s"), list(table, "limits", V_LOW, 2),
            list(table, "range", V_MIN, 2), list(table, "scale", V_SCALE, 1));
    struct lyap_yaml tau =
        MAP(table, "tau", size, unit(table, "N m", "N"), list(table, "min", TAU_MIN, 1),
            list(table, "max", TAU_MAX, 1), list(table, "noise", TAU_NOISE, 1));
    struct lyap_yaml *root = lyap_pool_alloc(&reader->scope->pool, 1, sizeof *root);
    *root = MAP(table, "", MAP(table, "states", q, v), MAP(table, "inputs", tau),
                MAP(table, "outputs", node(table, LYAP_YAML_EMPTY, "q", 0, NULL),
                    node(table, LYAP_YAML_EMPTY, "v", 0, NULL)));
    /* With no `outputs`, all is measured; and a list of them is the whole list. */
    const struct lyap_yaml *outputs = lyap_yaml_get(reader->root, "outputs");
    root->count -= !outputs || outputs->kind == LYAP_YAML_LIST;
    if (overlay(table, reader->root, root))
        return -1;
    reader->root = root;
    return 0;
}

static int find_entry(struct joint_table *table, const char *section, const char *name,
                      const struct lyap_yaml **entry)
{
    struct lyap_plant_reader *reader = table->reader;
    size_t size;
    for (const struct lyap_symbol *symbol = reader->scope->symbols; symbol; symbol = symbol->next)
        if (!strcmp(symbol->name, name))
            return lyap_fail_at(reader->error, symbol->place,
                                "the name '%s' is taken: a robot has q, v and tau", name);
    *entry = lyap_yaml_get(lyap_yaml_get(reader->root, section), name);
    if (lyap_read_size(reader, *entry, &size))
        return -1;
    if (size && size != table->joints)
        return lyap_yaml_fail(lyap_yaml_get(*entry, "size"), reader->error,
                              "the robot has %zu joints that move", table->joints);
    return 0;
}

int lyap_imply_robot_variables(struct lyap_plant_reader *reader)
{
    const struct lyap_tree *tree = &reader->robot->tree;
    struct joint_table table = {.reader = reader, .joints = tree->bodies};
    if (find_entry(&table, "states", "q", &table.q) ||
        find_entry(&table, "states", "v", &table.v) ||
        find_entry(&table, "inputs", "tau", &table.tau))
        return -1;
    double pose[LYAP_MAX_JOINTS];
    for (size_t k = 0; k < table.joints; k++) {
        table.joint[tree->body[k].coordinate] = tree->body[k].joint;
        pose[k] = 1 / (1.1 + (double)k); /* no two axes are in line by chance */
    }
    if (evaluate(&table, lyap_robot_joint_inertias, pose, table.value[INERTIA]))
        return -1;
    for (size_t k = 0; k < table.joints; k++)
        if (read_motion(&table, k) || read_effort(&table, k))
            return -1;
    choose_setpoint(&table);
    return write_entries(&table);
}
