#include "plant/robot/urdf.h"

#include "config/text.h"
#include "plant/robot/xml.h"

#include <math.h>
#include <string.h>

#define SPACE " \t\r\n"
#define JOINT_TYPES "revolute|continuous|prismatic|fixed|floating|planar"
#define XACRO_ADVICE "this is a xacro file; expand it first, with 'xacro FILE -o FILE.urdf'"
/* For lengths, masses and the like. A limit may be any number, since tools write 1e16 for none. */
#define MAX_MAGNITUDE 1e12
/* Exporters leave this much below 0 in the inertia of a point. */
#define ROUNDING 1e-15

struct urdf_reader {
    struct lyap_urdf *urdf;
    struct lyap_pool **pool;
    struct lyap_error *error;
    const struct lyap_xml_element *element;
    struct lyap_urdf_link *link;   /* the latest */
    struct lyap_urdf_joint *joint; /* likewise */
    unsigned seen;                 /* rows of `elements` met in that link or joint */
};

static int fail(const struct urdf_reader *reader, const char *attribute, const char *cause)
{
    const char *text = lyap_xml_attribute(reader->element, attribute);
    if (!text)
        return lyap_fail_at(reader->error, reader->element->place, "<%s> needs '%s'",
                            reader->element->name, attribute);
    return lyap_fail_at(reader->error, reader->element->place, "<%s %s=\"%.60s\">: %s",
                        reader->element->name, attribute, text,
                        strstr(text, "${") || strstr(text, "$(") ? XACRO_ADVICE : cause);
}

static int read_name(const struct urdf_reader *reader, const char *attribute, const char **name)
{
    const char *text = lyap_xml_attribute(reader->element, attribute);
    *name = "";
    if (!text || !*text || strlen(text) > LYAP_URDF_MAX_NAME || strstr(text, "${"))
        return fail(reader, attribute, "a name has from 1 to 256 bytes");
    *name = lyap_pool_text(reader->pool, text);
    return 0;
}

/* Where the attribute is missing, the values stay as they are. */
static int read_within(const struct urdf_reader *reader, const char *attribute, double most,
                       size_t count, double *value)
{
    const char *text = lyap_xml_attribute(reader->element, attribute), *end;
    const char *expected = count == 1 ? "expected one number, with a decimal point"
                                      : "expected three numbers, with spaces between them";
    if (!text)
        return 0;
    for (size_t k = 0; k < count; k++, text = end) {
        text += strspn(text, SPACE);
        value[k] = lyap_text_decimal(text, &end);
        if (end == text && !strncmp(text + (*text == '-'), "inf", 3)) {
            value[k] = *text == '-' ? -INFINITY : INFINITY;
            end = text + strcspn(text, "f") + 1;
        }
        if (end == text || !strchr(SPACE, *end))
            return fail(reader, attribute, expected);
        if (!(fabs(value[k]) <= most))
            return fail(reader, attribute, "beyond 1e12");
    }
    return text[strspn(text, SPACE)] ? fail(reader, attribute, expected) : 0;
}

static int read_numbers(const struct urdf_reader *reader, const char *attribute, size_t count,
                        double *value)
{
    return read_within(reader, attribute, MAX_MAGNITUDE, count, value);
}

static int read_amount(const struct urdf_reader *reader, const char *attribute, bool required,
                       double *value)
{
    if (read_numbers(reader, attribute, 1, value))
        return -1;
    if (*value < -ROUNDING || (required && !lyap_xml_attribute(reader->element, attribute)))
        return fail(reader, attribute, "must not be negative");
    return 0;
}

static int read_pose(const struct urdf_reader *reader, struct lyap_pose *pose)
{
    double xyz[3] = {0}, rpy[3] = {0};
    if (lyap_xml_attribute(reader->element, "quat_xyzw"))
        return fail(reader, "quat_xyzw", "quaternions are not supported; write rpy");
    if (read_numbers(reader, "xyz", 3, xyz) || read_numbers(reader, "rpy", 3, rpy))
        return -1;
    *pose = lyap_pose_from_rpy(xyz, rpy);
    return 0;
}

static int fail_too_many(const struct urdf_reader *reader)
{
    return lyap_fail_at(reader->error, reader->element->place, "more than %d %ss",
                        LYAP_URDF_MAX_LINKS, reader->element->name);
}

static int fail_twice(const struct urdf_reader *reader, const char *name, struct lyap_place first)
{
    return lyap_fail_at(reader->error, reader->element->place, "the %s '%.80s' is also on line %d",
                        reader->element->name, name, first.line);
}

static int read_link(struct urdf_reader *reader)
{
    struct lyap_urdf *urdf = reader->urdf;
    if (urdf->links == LYAP_URDF_MAX_LINKS)
        return fail_too_many(reader);
    struct lyap_urdf_link *link = reader->link = &urdf->link[urdf->links++];
    *link = (struct lyap_urdf_link){.place = reader->element->place,
                                    .centre = lyap_pose_shift(0, 0, 0)};
    reader->seen = 0;
    if (read_name(reader, "name", &link->name))
        return -1;
    for (const struct lyap_urdf_link *other = urdf->link; other < link; other++)
        if (!strcmp(other->name, link->name))
            return fail_twice(reader, link->name, other->place);
    return 0;
}

static int read_centre(struct urdf_reader *reader)
{
    return read_pose(reader, &reader->link->centre);
}

static int read_mass(struct urdf_reader *reader)
{
    return read_amount(reader, "value", true, &reader->link->mass);
}

static int read_inertia(struct urdf_reader *reader)
{
    static const char *const name[] = {"ixx", "iyy", "izz", "ixy", "ixz", "iyz"};
    double *inertia = reader->link->inertia;
    for (size_t k = 0; k < LYAP_COUNT(name); k++)
        if (k < 3 ? read_amount(reader, name[k], true, &inertia[k])
                  : read_numbers(reader, name[k], 1, &inertia[k]))
            return -1;
    return 0;
}

static int read_joint(struct urdf_reader *reader)
{
    struct lyap_urdf *urdf = reader->urdf;
    if (urdf->joints == LYAP_URDF_MAX_LINKS)
        return fail_too_many(reader);
    struct lyap_urdf_joint *joint = reader->joint = &urdf->joint[urdf->joints++];
    *joint = (struct lyap_urdf_joint){.place = reader->element->place,
                                      .origin = lyap_pose_shift(0, 0, 0),
                                      .axis = {1, 0, 0},
                                      .multiplier = 1};
    reader->seen = 0;
    const char *type_name = "";
    if (read_name(reader, "name", &joint->name) || read_name(reader, "type", &type_name))
        return -1;
    int type = lyap_text_choice(type_name, JOINT_TYPES, "type of joint", reader->error);
    if (type < 0)
        return lyap_fail_at(reader->error, joint->place, "%s", reader->error->text);
    joint->type = (enum lyap_joint_type)type;
    for (const struct lyap_urdf_joint *other = urdf->joint; other < joint; other++)
        if (!strcmp(other->name, joint->name))
            return fail_twice(reader, joint->name, other->place);
    return 0;
}

static int read_origin(struct urdf_reader *reader)
{
    return read_pose(reader, &reader->joint->origin);
}

static int read_parent(struct urdf_reader *reader)
{
    return read_name(reader, "link", &reader->joint->parent);
}

static int read_child(struct urdf_reader *reader)
{
    return read_name(reader, "link", &reader->joint->child);
}

static int read_axis(struct urdf_reader *reader)
{
    double *axis = reader->joint->axis;
    if (read_numbers(reader, "xyz", 3, axis))
        return -1;
    double length = hypot(hypot(axis[0], axis[1]), axis[2]);
    for (size_t k = 0; k < 3 && length > 0; k++)
        axis[k] /= length;
    return length > 0 ? 0 : fail(reader, "xyz", "an axis needs a direction");
}

static int read_limit(struct urdf_reader *reader)
{
    struct lyap_urdf_joint *joint = reader->joint;
    if (read_within(reader, "lower", INFINITY, 1, &joint->lower) ||
        read_within(reader, "upper", INFINITY, 1, &joint->upper) ||
        read_within(reader, "effort", INFINITY, 1, &joint->effort))
        return -1;
    return read_within(reader, "velocity", INFINITY, 1, &joint->velocity);
}

static int read_dynamics(struct urdf_reader *reader)
{
    if (read_amount(reader, "damping", false, &reader->joint->damping))
        return -1;
    return read_amount(reader, "friction", false, &reader->joint->friction);
}

static int read_mimic(struct urdf_reader *reader)
{
    struct lyap_urdf_joint *joint = reader->joint;
    if (read_name(reader, "joint", &joint->mimic) ||
        read_numbers(reader, "multiplier", 1, &joint->multiplier))
        return -1;
    return read_numbers(reader, "offset", 1, &joint->offset);
}

static int refuse_loop(struct urdf_reader *reader)
{
    return lyap_fail_at(reader->error, reader->element->place,
                        "<%s> makes a closed chain, and only trees are supported",
                        reader->element->name);
}

static const struct {
    const char *path;
    int (*read)(struct urdf_reader *reader);
    bool once, needs_motion; /* exporters leave nonsense in what a fixed joint does not use */
} elements[] = {
    {"/robot/link", read_link, false, false},
    {"/robot/link/inertial/origin", read_centre, true, false},
    {"/robot/link/inertial/mass", read_mass, true, false},
    {"/robot/link/inertial/inertia", read_inertia, true, false},
    {"/robot/joint", read_joint, false, false},
    {"/robot/joint/origin", read_origin, true, false},
    {"/robot/joint/parent", read_parent, true, false},
    {"/robot/joint/child", read_child, true, false},
    {"/robot/joint/axis", read_axis, true, true},
    {"/robot/joint/limit", read_limit, true, true},
    {"/robot/joint/dynamics", read_dynamics, true, true},
    {"/robot/joint/mimic", read_mimic, true, true},
    {"/robot/loop_joint", refuse_loop, false, false},
    {"/robot/constraint", refuse_loop, false, false},
};

/* A macro in what only describes looks, or a simulator's plug-ins, hides no dynamics. */
static bool is_xacro(const struct lyap_xml_element *element)
{
    return !strncmp(element->name, "xacro:", strlen("xacro:")) &&
           !strstr(element->path, "/gazebo/") && !strstr(element->path, "/visual/") &&
           !strstr(element->path, "/collision/");
}

static int visit(void *context, const struct lyap_xml_element *element)
{
    struct urdf_reader *reader = context;
    reader->element = element;
    if (!reader->urdf->place.file) {
        reader->urdf->place = element->place;
        if (strcmp(element->name, "robot") != 0)
            return lyap_fail_at(reader->error, element->place,
                                "not a URDF file: it begins with <%.60s>, not <robot>",
                                element->name);
    }
    if (is_xacro(element))
        return lyap_fail_at(reader->error, element->place, "<%.60s>: " XACRO_ADVICE, element->name);
    for (unsigned k = 0; k < LYAP_COUNT(elements); k++) {
        if (strcmp(element->path, elements[k].path) != 0 ||
            (elements[k].needs_motion && reader->joint->type >= LYAP_JOINT_FIXED))
            continue;
        if (elements[k].once && reader->seen >> k & 1)
            return lyap_fail_at(reader->error, element->place,
                                "a second <%s>, where one is allowed", element->name);
        reader->seen |= 1U << k;
        return elements[k].read(reader);
    }
    return 0;
}

int lyap_urdf_parse(struct lyap_urdf *urdf, struct lyap_pool **pool, const char *path,
                    const char *text, size_t size, struct lyap_error *error)
{
    *urdf = (struct lyap_urdf){
        .link = lyap_pool_alloc(pool, LYAP_URDF_MAX_LINKS, sizeof *urdf->link),
        .joint = lyap_pool_alloc(pool, LYAP_URDF_MAX_LINKS, sizeof *urdf->joint)};
    struct urdf_reader reader = {.urdf = urdf, .pool = pool, .error = error};
    if (lyap_xml_visit(lyap_pool_text(pool, path), text, size, visit, &reader, error))
        return -1;
    for (const struct lyap_urdf_joint *joint = urdf->joint; joint < urdf->joint + urdf->joints;
         joint++)
        if (!joint->parent || !joint->child)
            return lyap_fail_at(error, joint->place, "the joint '%.80s' needs a <%s>", joint->name,
                                joint->parent ? "child" : "parent");
    return urdf->links ? 0 : lyap_fail_at(error, urdf->place, "the robot has no links");
}

long lyap_urdf_find_link(const struct lyap_urdf *urdf, const char *name, struct lyap_place place,
                         struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = name};
    for (size_t k = 0; k < urdf->links; k++)
        if (!strcmp(urdf->link[k].name, name))
            return (long)k;
    for (size_t k = 0; k < urdf->links; k++)
        lyap_spelling_offer(&spelling, urdf->link[k].name);
    return lyap_fail_at(error, place, "the URDF has no link '%.80s'%s", name, spelling.hint);
}

long lyap_urdf_find_joint(const struct lyap_urdf *urdf, const char *name, struct lyap_place place,
                          struct lyap_error *error)
{
    struct lyap_spelling spelling = {.typed = name};
    for (size_t k = 0; k < urdf->joints; k++)
        if (!strcmp(urdf->joint[k].name, name))
            return (long)k;
    for (size_t k = 0; k < urdf->joints; k++)
        lyap_spelling_offer(&spelling, urdf->joint[k].name);
    return lyap_fail_at(error, place, "the URDF has no joint '%.80s'%s", name, spelling.hint);
}
