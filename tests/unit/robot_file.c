/* URDF files and `robot` sections as users write them, rightly and wrongly. */
#include "base/bundle.h"
#include "unit/plant_support.h"

#include <unistd.h>

#define ROBOT "robot:\n  urdf: r.urdf\n"
#define LIMIT "<limit lower='-1' upper='2' effort='30' velocity='4'/>"
#define LINK(name)                                                                                 \
    "<link name='" name "'><inertial><origin xyz='0 0.5 0'/><mass value='2'/>"                     \
    "<inertia ixx='0.1' iyy='0.1' izz='0.1'/></inertial></link>"
#define JOINT(name, type, parent, child, more)                                                     \
    "<joint name='" name "' type='" type "'><parent link='" parent "'/><child link='" child        \
    "'/>" more "</joint>"
/* A pendulum about x, level at 0, with 9.81 N m of weight and 0.6 kg m^2. `more` is on line 3. */
#define PENDULUM(type, inside, more)                                                               \
    "<robot name='r'><link name='base'/>" LINK("a") "\n" JOINT("j", type, "base", "a",             \
                                                               inside) "\n" more "</robot>"
#define PLAIN PENDULUM("revolute", LIMIT, "")
#define WITH(more) PENDULUM("revolute", LIMIT, more)
#define SECOND(type, more) WITH(LINK("b") JOINT("k", type, "a", "b", more))
#define MIMIC SECOND("revolute", LIMIT "<mimic joint='j' multiplier='2' offset='0.1'/>")

/* The URDF, the plant file, and what the message must hold. */
static const char *const mistakes[][3] = {
    {SECOND("floating", ""), ROBOT, "r.urdf:3: the joint 'k' is floating, and a floating base"},
    {SECOND("planar", ""), ROBOT, "r.urdf:3: the joint 'k' is planar"},
    {SECOND("revolut", ""), ROBOT, "r.urdf:3: unknown type of joint 'revolut'; did you mean"},
    {MIMIC, ROBOT, "r.urdf:3: 'k' is a mimic joint"},
    {MIMIC, ROBOT "  joints: [k]", "p.yaml:3:12: joints: 'k' is a mimic joint"},
    {WITH(JOINT("k", "fixed", "base", "a", "")), ROBOT, "r.urdf:3: the joints 'j' and 'k' both"},
    {WITH(JOINT("k", "fixed", "a", "base", "")), ROBOT, "hangs on a closed chain"},
    {WITH("<loop_joint name='k'/>"), ROBOT, "r.urdf:3: <loop_joint> makes a closed chain"},
    {WITH(LINK("b")), ROBOT, "r.urdf:3: no joint carries 'base' or 'b'"},
    {WITH(LINK("a")), ROBOT, "r.urdf:3: the link 'a' is also on line 1"},
    {WITH(JOINT("k", "fixed", "a", "bas", "")), ROBOT, ":3: the URDF has no link 'bas'; did you"},
    {WITH("<joint name='k' type='fixed'/>"), ROBOT, "r.urdf:3: the joint 'k' needs a <parent>"},
    {WITH("<link name='b'/>" JOINT("k", "revolute", "a", "b", LIMIT)), ROBOT,
     "r.urdf:3: the joint 'k' has no inertia to move"},
    {WITH("<xacro:include filename='x'/>"), ROBOT, "r.urdf:3: <xacro:include>: this is a xacro"},
    {SECOND("fixed", "<origin xyz='0 0 ${h}'/>"), ROBOT, "0 0 ${h}\">: this is a xacro file"},
    {SECOND("fixed", "<origin xyz='0 0 0,5'/>"), ROBOT, "r.urdf:3: <origin xyz=\"0 0 0,5\">: exp"},
    {SECOND("fixed", "<origin xyz='0 0'/>"), ROBOT, "expected three numbers"},
    {SECOND("fixed", "<origin xyz='0 0 1e300'/>"), ROBOT, "beyond 1e12"},
    {SECOND("fixed", "<origin/><origin/>"), ROBOT, "r.urdf:3: a second <origin>"},
    {SECOND("revolute", "<axis xyz='0 0 0'/>"), ROBOT, "an axis needs a direction"},
    {SECOND("revolute", "<dynamics damping='-1'/>"), ROBOT, "must not be negative"},
    {SECOND("continuous", ""), ROBOT, "r.urdf:3: the joint 'k' has no effort limit"},
    {SECOND("revolute", "<limit effort='1'/>"), ROBOT, "r.urdf:3: the joint 'k' has no travel"},
    {WITH("<link>"), ROBOT, "r.urdf:3: <link> needs 'name'"},
    {WITH("<gazebo>"), ROBOT, "r.urdf:3: not well-formed XML: mismatched tag"},
    {"\n\n<mujoco/>", ROBOT, "r.urdf:3: not a URDF file"},
    {"", ROBOT, "r.urdf:1: not well-formed XML"},
    {"<!DOCTYPE r [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]>" PLAIN, ROBOT, "r.urdf:1: a DOCTYPE"},
    {PLAIN, "robot: {urdf: none.urdf}", "p.yaml:1:15: urdf: "},
    {PLAIN, ROBOT "  locked: [j]", "no joint of the robot moves"},
    {PLAIN, ROBOT "  locked: {jj: 1}", "p.yaml:3:12: the URDF has no joint 'jj'"},
    {PLAIN, ROBOT "  points: {tool: c}", "p.yaml:3:18: the URDF has no link 'c'"},
    {PLAIN, ROBOT "  points: {q: a}", "p.yaml:3:12: the name 'q' is taken"},
    {PLAIN, ROBOT "  payload: {link: a, mass: -1}", "p.yaml:3:28: mass: "},
    {PLAIN, ROBOT "  rotor_inertia: [1, 2]", "2 values for a size of 1"},
    {PLAIN, ROBOT "  gravity: 9.81", "gravity: must be [x, y, z]"},
    {PLAIN, ROBOT "  torque: tau^2", "'tau^2', which is not monotone"},
    {PLAIN, ROBOT "states: {q: {size: 2}}", "size: the robot has 1 joints that move"},
    {PLAIN, ROBOT "states: {q: 1}", "p.yaml:3:13: q: expected 'key: value' pairs"},
    {PLAIN, ROBOT "states: {q: {setpoint: 3}}", "setpoint: 3 is outside [-1, 2]"},
    {PLAIN, ROBOT "inputs: {tau: {max: 1}}\nstates: {q: {setpoint: 0}}", "needs tau[0] = 9.81"},
    {PLAIN, ROBOT "A: [[0]]", "a robot or the matrices"},
};

static void assert_refused(const char *urdf, const char *text, const char *message)
{
    struct lyap_error error;
    scratch_file("r.urdf", urdf);
    ck_assert_ptr_null(lyap_plant_load(scratch_file("p.yaml", text), &error));
    ck_assert_msg(strstr(error.text, message), "%s", error.text);
}

START_TEST(mistakes_are_explained)
{
    assert_refused(mistakes[_i][0], mistakes[_i][1], mistakes[_i][2]);
}

/* Each piece is repeated, with its number for each #. */
static const struct {
    const char *piece;
    int count;
    const char *message;
} excesses[] = {
    {"<a>", 64, "nested more than 64 deep"},
    {"<link name='#'/>", 1000, "more than 1000 links"},
    {LINK("#") JOINT("#", "revolute", "a", "#", LIMIT), 32, "too many joints: at most 32 may move"},
};

START_TEST(limits_are_kept)
{
    char *urdf = NULL;
    size_t size;
    FILE *out = open_memstream(&urdf, &size);
    fwrite(PLAIN, 1, strlen(PLAIN) - strlen("</robot>"), out);
    for (int k = 0; k < excesses[_i].count; k++)
        for (const char *c = excesses[_i].piece; *c; c++)
            *c == '#' ? fprintf(out, "%d", k) : fputc(*c, out);
    fputs("</robot>", out);
    fclose(out);
    assert_refused(urdf, ROBOT, excesses[_i].message);
    free(urdf);
}

static struct bench open_robot(const char *urdf, const char *text)
{
    scratch_file("r.urdf", urdf);
    return bench_open(text);
}

/* At q = 0, v = 1 and tau = 2. */
static const struct {
    const char *urdf, *text;
    double acceleration;
} pendulums[] = {
    {PLAIN, ROBOT, (2 - 9.81) / 0.6},
    {"\xef\xbb\xbf\r\n<?xml version='1.0' encoding='windows-1252'?>\r\n<!-- \xe9 -->" PENDULUM(
         "revolute", LIMIT "<axis xyz=' +2.0E0\t-0.\r\n.0 '/>", "<gazebo><xacro:if/></gazebo>"),
     ROBOT, (2 - 9.81) / 0.6},
    {PENDULUM("revolute", LIMIT "<dynamics damping='3' friction='4'/>", ""), ROBOT "  damping: 1",
     (2 - 1 - 4 - 9.81) / 0.6},
    {PLAIN, ROBOT "  torque: 3*tau - v\nstates: {v: {rate: 0.5*v}}", (5 - 9.81) / 0.6 + 0.5},
    {PLAIN, ROBOT "  payload: [{link: a, mass: 1, inertia: 0.4}, {link: base, mass: 9}]", 2 - 9.81},
    {SECOND("floating", ""), ROBOT "  locked: [k]", (2 - 2 * 9.81) / 1.2},
    {MIMIC, ROBOT "  locked: {k: pi}", 2 / 1.2},
    {WITH(LINK("b") LINK("c") JOINT("k", "revolute", "base", "b", LIMIT)
              JOINT("l", "revolute", "a", "c", "<mimic joint='k' multiplier='2' offset='1'/>")),
     ROBOT "  locked: {k: (pi - 1)/2}", 2 / 1.2},
};

START_TEST(pendulums_swing_as_they_are_written)
{
    struct bench bench = open_robot(pendulums[_i].urdf, pendulums[_i].text);
    double rates[2];
    lyap_plant_rates(bench.plant, bench.work, (double[]){0, 1, 2}, rates);
    assert_close(2, rates, (double[]){1, pendulums[_i].acceleration}, 1e-12);
    bench_close(&bench);
}

START_TEST(the_urdf_gives_limits_and_ranges)
{
    struct bench bench =
        open_robot(SECOND("continuous", "<limit effort='20' velocity='0'/>"), ROBOT);
    const struct lyap_plant *plant = bench.plant;
    const struct lyap_variable *q = plant->variable, *v = q + 2, *tau = q + 4;
    assert_close(4, (double[]){q->limit_min, q->limit_max, q->min, q->max},
                 (double[]){-1, 2, -1.3, 2.3}, 1e-15);
    ck_assert(v->limit_min == -4 && v->limit_max == 4 && v->max > 4);
    ck_assert(isinf(q[1].limit_max) && isinf(q[1].min) && isinf(v[1].limit_max));
    ck_assert(tau[0].min == -30 && tau[0].max == 30 && tau[1].max == 20);
    ck_assert(plant->outputs == 4 && plant->setpoints == 2);
    ck_assert(plant->output[0].wrap == 0 && plant->output[1].wrap == 2 * M_PI);
    bench_close(&bench);
}

START_TEST(the_file_adds_keys_and_entries)
{
    struct bench bench =
        open_robot(SECOND("revolute", ""),
                   ROBOT "  points: {tip: {link: b, at: [0, 1, 0]}}\n"
                         "inputs: {fan: {min: 0, max: 1}, tau: {max: [40, 50]}}\n"
                         "states: {T: {rate: fan - T}, v: , q: {limits: [[1, 2], [-1, 1]]}}\n"
                         "outputs: {height: 'tip[2]', v: {noise: 0.5}}");
    const struct lyap_plant *plant = bench.plant;
    ck_assert_str_eq(plant->variable[4].name, "T");
    ck_assert(plant->variable[6].min == -50 && plant->variable[7].max == 1);
    ck_assert(plant->variable[0].min == 0.9 && plant->variable[1].limit_max == 1);
    ck_assert(plant->setpoint_default[0] == 1.5 && plant->setpoint_default[1] == 0);
    ck_assert(plant->outputs == 5 && plant->output[0].variable == 0);
    ck_assert(plant->output[3].noise == 0.5);
    ck_assert_str_eq(plant->output[4].name, "height");
    bench_close(&bench);
    bench = open_robot(PLAIN, ROBOT "outputs: [q]");
    ck_assert_uint_eq(bench.plant->outputs, 1);
    bench_close(&bench);
}

START_TEST(the_default_setpoint_can_be_held)
{
    struct bench bench = open_robot(PLAIN, ROBOT "inputs: {tau: {max: 3}}");
    ck_assert_double_lt(fabs(9.81 * cos(bench.plant->setpoint_default[0])), 0.75 * 3);
    bench_close(&bench);
}

/* Recordings keep what a bundle holds. */
START_TEST(the_urdf_is_hashed_and_bundled)
{
    struct lyap_bundle bundle = {0};
    struct bench other = open_robot(PLAIN "\n", ROBOT);
    lyap_bundle_use(&bundle);
    struct bench first = open_robot(PLAIN, ROBOT);
    unlink(scratch_file("r.urdf", NULL));
    struct bench again = bench_open(ROBOT);
    lyap_bundle_use(NULL);
    ck_assert_str_ne(first.plant->hash.hex, other.plant->hash.hex);
    ck_assert_str_eq(first.plant->hash.hex, again.plant->hash.hex);
    bench_close(&other);
    bench_close(&first);
    bench_close(&again);
    lyap_bundle_clear(&bundle);
}

SUITE(robot_file)
{
    tcase_add_loop_test(tests, mistakes_are_explained, 0, LYAP_COUNT(mistakes));
    tcase_add_loop_test(tests, limits_are_kept, 0, LYAP_COUNT(excesses));
    tcase_add_loop_test(tests, pendulums_swing_as_they_are_written, 0, LYAP_COUNT(pendulums));
    tcase_add_test(tests, the_urdf_gives_limits_and_ranges);
    tcase_add_test(tests, the_file_adds_keys_and_entries);
    tcase_add_test(tests, the_default_setpoint_can_be_held);
    tcase_add_test(tests, the_urdf_is_hashed_and_bundled);
}
