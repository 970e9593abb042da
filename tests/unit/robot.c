/* A robot's equations, against d'Alembert's principle and against each other. */
#include "unit/plant_support.h"

#include <stdio.h>

#define LINKS 9
#define PARTICLES 4
#define ROBOT "robot:\n  urdf: r.urdf\n"
#define WIDE "<limit lower='-3' upper='3' effort='1e4' velocity='5'/>"

/* Each link is a few particles, so that the test needs no rotational dynamics of its own. */
struct link {
    int parent, coordinate; /* -1 for the base, and for a fixed joint */
    bool slides;
    double xyz[3], rpy[3], axis[3], mass[PARTICLES], at[PARTICLES][3];
};

struct machine {
    struct link link[LINKS];
    size_t joints;
};

/* Rodrigues' formula. */
static void rotate(const double *axis, double angle, double *x)
{
    double along = axis[0] * x[0] + axis[1] * x[1] + axis[2] * x[2], old[] = {x[0], x[1], x[2]};
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        x[i] = old[i] * cos(angle) + (axis[j] * old[k] - axis[k] * old[j]) * sin(angle) +
               axis[i] * along * (1 - cos(angle));
    }
}

static void locate(const struct machine *machine, const double *q, int index, int particle,
                   double *x)
{
    static const double unit[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    memcpy(x, machine->link[index].at[particle], 3 * sizeof *x);
    for (; index >= 0; index = machine->link[index].parent) {
        const struct link *link = &machine->link[index];
        double position = link->coordinate < 0 ? 0 : q[link->coordinate];
        rotate(link->axis, link->slides ? 0 : position, x);
        for (int i = 0; i < 3; i++)
            x[i] += link->slides * position * link->axis[i];
        for (int i = 0; i < 3; i++)
            rotate(unit[i], link->rpy[i], x);
        for (int i = 0; i < 3; i++)
            x[i] += link->xyz[i];
    }
}

/* Styles: anyhow; with right angles and zeros; and with axes that are nearly parallel. */
static struct machine draw_machine(uint64_t seed)
{
    static const int parent[LINKS] = {-1, 0, 1, 2, 3, 1, 5, 6, -1};
    struct lyap_random random = lyap_random_seed(3, seed);
    struct machine machine = {0};
    uint64_t style = seed % 3;
    for (int k = 0; k < LINKS; k++) {
        struct link *link = &machine.link[k];
        link->parent = parent[k];
        link->coordinate = k == 2 ? -1 : (int)machine.joints++;
        link->slides = lyap_random_uniform(&random, 0, 1) < 0.25;
        for (int i = 0; i < 3; i++) {
            double angle = lyap_random_uniform(&random, -2, 2);
            link->rpy[i] = style == 1 ? round(angle) * M_PI_2 : style ? 1e-7 * angle : angle;
            link->xyz[i] = lyap_random_uniform(&random, -0.4, 0.4);
            link->xyz[i] *= style != 1 || link->xyz[i] > 0;
            link->axis[i] = style ? i == (style == 1 ? k % 3 : 1) : lyap_random_normal(&random);
        }
        double length = hypot(hypot(link->axis[0], link->axis[1]), link->axis[2]);
        for (int i = 0; i < 3; i++)
            link->axis[i] /= k % 2 ? length : -length;
        for (int p = 0; p < PARTICLES; p++) {
            link->mass[p] = lyap_random_uniform(&random, 0.2, 1);
            for (int i = 0; i < 3; i++)
                link->at[p][i] = lyap_random_uniform(&random, -0.3, 0.3);
        }
    }
    return machine;
}

#define THREE "'%.17g %.17g %.17g'"
#define OF(x) (x)[0], (x)[1], (x)[2]

static void write_inertial(FILE *out, const struct link *link)
{
    double mass = 0, centre[3] = {0}, second[3][3] = {{0}};
    for (int p = 0; p < PARTICLES; p++)
        mass += link->mass[p];
    for (int k = 0; k < 3 * PARTICLES; k++)
        centre[k % 3] += link->mass[k / 3] * link->at[k / 3][k % 3] / mass;
    for (int p = 0; p < PARTICLES; p++)
        for (int k = 0; k < 9; k++)
            second[k / 3][k % 3] += link->mass[p] * (link->at[p][k / 3] - centre[k / 3]) *
                                    (link->at[p][k % 3] - centre[k % 3]);
    /* Along axes that are a quarter turn about z from the link's, so that x is y and y is -x. */
    fprintf(out,
            "<inertial><origin xyz=" THREE " rpy='0 0 %.17g'/><mass value='%.17g'/><inertia "
            "ixx='%.17g' iyy='%.17g' izz='%.17g' ixy='%.17g' ixz='%.17g' iyz='%.17g'/></inertial>",
            OF(centre), M_PI_2, mass, second[0][0] + second[2][2], second[1][1] + second[2][2],
            second[0][0] + second[1][1], second[0][1], -second[1][2], second[0][2]);
}

static void write_machine(const struct machine *machine)
{
    FILE *out = fopen(scratch_file("r.urdf", NULL), "w");
    fputs("<robot><link name='l-1'/>\n", out);
    for (int k = 0; k < LINKS; k++) {
        const struct link *link = &machine->link[k];
        const char *type = link->coordinate < 0 ? "fixed" : link->slides ? "prismatic" : "revolute";
        fprintf(out,
                "<joint name='j%d' type='%s'><parent link='l%d'/><child link='l%d'/><origin "
                "xyz=" THREE " rpy=" THREE "/><axis xyz=" THREE "/>" WIDE
                "<dynamics damping='0.3' friction='0.2'/></joint>\n<link name='l%d'>",
                k, type, link->parent, k, OF(link->xyz), OF(link->rpy), OF(link->axis), k);
        write_inertial(out, link);
        fputs("</link>\n", out);
    }
    fputs("</robot>\n", out);
    fclose(out);
}

/* Adds the work of one particle's inertia and weight in a small move of each joint. */
static void add_virtual_work(const struct machine *machine, const double *state,
                             const double *acceleration, int link, int particle, double *torque)
{
    const double step = 1e-4, gravity[] = {1, -2, -9};
    double q[LINKS], x[3][3], force[3];
    for (int t = -1; t <= 1; t++) {
        for (size_t j = 0; j < machine->joints; j++)
            q[j] =
                state[j] + t * step * (state[machine->joints + j] + t * step * acceleration[j] / 2);
        locate(machine, q, link, particle, x[t + 1]);
    }
    for (int i = 0; i < 3; i++)
        force[i] = machine->link[link].mass[particle] *
                   ((x[0][i] - 2 * x[1][i] + x[2][i]) / (step * step) - gravity[i]);
    for (size_t j = 0; j < machine->joints; j++)
        for (int side = -1; side <= 1; side += 2) {
            memcpy(q, state, machine->joints * sizeof *q);
            q[j] += side * step;
            locate(machine, q, link, particle, x[0]);
            for (int i = 0; i < 3; i++)
                torque[j] += side * force[i] * x[0][i] / (2 * step);
        }
}

/* The file's payload, at its uncertain mass, stands for a change of one particle's. */
START_TEST(trees_obey_d_alembert)
{
    struct machine machine = draw_machine((uint64_t)_i);
    write_machine(&machine);
    char *text = lyap_format(
        "parameters: {m: {value: 1, tolerance: 1}, J: {value: 0.1, tolerance: 50%%}}\n" ROBOT
        "  gravity: [1, -2, -9]\n  rotor_inertia: J*i\n"
        "  payload: {link: l4, mass: m, at: [%.17g, %.17g, %.17g]}\n"
        "  points: {tip: {link: l7, at: [%.17g, %.17g, %.17g]}}\n"
        "outputs: {y: {size: 3, value: 'tip + q[0]'}}",
        OF(machine.link[4].at[0]), OF(machine.link[7].at[0]));
    struct bench bench = bench_open(text);
    size_t n = machine.joints;
    double point[ROOM], rates[ROOM], y[ROOM], torque[LINKS], tip[3];
    bench_draw(&bench, (uint64_t)_i, point);
    double *v = point + n, *tau = LYAP_INPUTS(bench.plant, point);
    for (size_t j = 0; j < n; j++)
        tau[j] /= 1000;
    lyap_plant_rates(bench.plant, bench.work, point, rates);
    assert_close(n, rates, v, 0);
    machine.link[4].mass[0] += point[2 * n];
    for (size_t j = 0; j < n; j++)
        torque[j] = point[2 * n + 1] * (double)j * rates[n + j] + 0.3 * v[j] + copysign(0.2, v[j]);
    for (int k = 0; k < LINKS * PARTICLES; k++)
        add_virtual_work(&machine, point, rates + n, k / PARTICLES, k % PARTICLES, torque);
    assert_close(n, torque, tau, 2e-5);
    lyap_plant_measure(bench.plant, bench.work, point, y);
    locate(&machine, point, 7, 0, tip);
    for (size_t i = 0; i < 3; i++)
        ck_assert_double_eq_tol(y[2 * n + i] - point[0], tip[i], 1e-12);
    bench_close(&bench);
    free(text);
}

/* A rotor too heavy to move is as good as a lock. */
START_TEST(locked_joints_stay_and_listed_ones_take_their_places)
{
    struct machine machine = draw_machine((uint64_t)_i);
    write_machine(&machine);
    struct bench whole =
        bench_open(ROBOT "  rotor_inertia: [0, 1e12, 0, 1e12, 1e12, 0, 1e12, 1e12]");
    struct bench part = bench_open(ROBOT "  joints: [j6, j0, j3]\n  locked: {j1: 0.4, j5: -pi/2}");
    const size_t place[] = {5, 0, 2};
    double big[ROOM] = {[1] = 0.4, [4] = -M_PI_2}, small[ROOM] = {0}, all[ROOM], some[ROOM];
    bench_draw(&part, 1, small);
    for (size_t k = 0; k < 9; k++)
        big[k / 3 * machine.joints + place[k % 3]] = small[k];
    lyap_plant_rates(whole.plant, whole.work, big, all);
    lyap_plant_rates(part.plant, part.work, small, some);
    for (size_t k = 0; k < 3; k++)
        assert_close(1, &some[3 + k], &all[machine.joints + place[k]], 1e-9);
    bench_close(&whole);
    bench_close(&part);
}

START_TEST(points_serve_formulas_from_other_files)
{
    struct lyap_error error;
    struct bench bench = bench_open("conf/plants/arm.yaml");
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node input = lyap_graph_input(graph, 1, bench.variables);
    lyap_node tool = lyap_plant_graph_formula(bench.plant, graph, input, NULL, 0, "tool",
                                              (struct lyap_place){0}, &error);
    ck_assert_msg(tool != LYAP_NO_NODE, "%s", error.text);
    double point[ROOM] = {M_PI_2, M_PI_2}, position[3];
    run_graph(graph, input, tool, point, position);
    assert_close(3, position, (double[]){0, 0.38 + 0.36 + 0.12 + 0.1, 0.34}, 1e-12);
    bench_close(&bench);
}

/* The deepest terms that a robot can have: every move between axes, on the most joints. */
START_TEST(the_longest_chain_falls_freely_along_its_first_joint)
{
    FILE *out = fopen(scratch_file("r.urdf", NULL), "w");
    struct machine machine = draw_machine(0);
    fputs("<robot><link name='l0'/>", out);
    for (int k = 0; k < LYAP_MAX_INPUTS; k++) {
        fprintf(out,
                "<joint name='j%d' type='%s'><parent link='l%d'/><child link='l%d'/>" WIDE
                "<origin xyz='.1 .2 .3' rpy='%s'/><axis xyz='0 0 1'/></joint><link name='l%d'>",
                k, k ? "revolute" : "prismatic", k, k + 1, k ? ".05 .02 1" : "0 0 0", k + 1);
        write_inertial(out, &machine.link[k % LINKS]);
        fputs("</link>", out);
    }
    fputs("</robot>", out);
    fclose(out);
    struct bench bench = bench_open(ROBOT);
    double point[ROOM] = {0.1, 0.2, 0.3, 0.4}, rates[ROOM], falling[LYAP_MAX_INPUTS] = {-9.81};
    lyap_plant_rates(bench.plant, bench.work, point, rates);
    assert_close(LYAP_MAX_INPUTS, rates + LYAP_MAX_INPUTS, falling, 1e-9);
    bench_close(&bench);
}

SUITE(robot)
{
    tcase_add_loop_test(tests, trees_obey_d_alembert, 0, 9);
    tcase_add_loop_test(tests, locked_joints_stay_and_listed_ones_take_their_places, 0, 3);
    tcase_add_test(tests, points_serve_formulas_from_other_files);
    tcase_add_test(tests, the_longest_chain_falls_freely_along_its_first_joint);
}
