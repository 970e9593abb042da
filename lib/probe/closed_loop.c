#include "probe/closed_loop.h"

#include "base/number.h"
#include "graph/program.h"
#include "math/kernels.h"
#include "model/network.h"

#include <string.h>

#define OPERATIONS_A_VALUE 20 /* charged for each double of a program's memory */
#define OPERATIONS_A_RUN 2000

struct lyap_closed_loop {
    const struct lyap_controller *controller;
    size_t rows, width, ticks;
    size_t done; /* ticks forward, and then ticks back */
    struct lyap_program *policy, *pullback;
    double *work, *plant_work, *equilibrium;
    double *points, *gains; /* of each tick */
    double *batch, *pulled, *point_gradients;
};

/* (point with the last command, equilibrium) -> (command, its slopes in the state) */
static struct lyap_program *compile_policy(struct lyap_pool **pool,
                                           const struct lyap_controller *controller, size_t width)
{
    const struct lyap_plant *plant = controller->plant;
    size_t n = plant->states, m = plant->inputs;
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_network network =
        lyap_network_open(graph, plant, lyap_model_weights(controller->model));
    lyap_node point = lyap_graph_input(graph, 1, width), u;
    lyap_node reference = lyap_graph_input(graph, 1, width);
    lyap_node z = lyap_graph_sub(graph, lyap_graph_columns(graph, point, 0, n),
                                 lyap_graph_columns(graph, reference, 0, n));
    if (controller->config->policy_kind == LYAP_POLICY_MODEL) {
        struct lyap_policy_nodes query = {
            z, point, reference, lyap_graph_columns(graph, point, lyap_plant_order(plant), m),
            NULL};
        u = lyap_network_policy(&network, &query, NULL);
    } else {
        lyap_node context = plant->contexts
                                ? lyap_graph_columns(graph, reference, n, plant->contexts)
                                : LYAP_NO_NODE;
        u = lyap_graph_add(graph, lyap_graph_columns(graph, reference, lyap_plant_order(plant), m),
                           lyap_network_lqr(&network, z, context));
    }
    lyap_node gain = LYAP_NO_NODE;
    for (size_t k = 0; k < m; k++) {
        lyap_node row =
            lyap_graph_derivative(graph, lyap_graph_columns(graph, u, k, 1), LYAP_NO_NODE, point);
        row = lyap_graph_columns(graph, row, 0, n);
        gain = k ? lyap_graph_concat(graph, gain, row) : row;
    }
    struct lyap_program *program =
        lyap_program_in(pool, graph, 2, (lyap_node[]){point, reference}, 2, (lyap_node[]){u, gain});
    lyap_network_close(&network);
    lyap_graph_free(graph);
    return program;
}

/* (points, directions) -> the directions pulled back through one tick of the plant */
static struct lyap_program *compile_pullback(struct lyap_pool **pool,
                                             const struct lyap_controller *controller, size_t rows,
                                             size_t width)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node points = lyap_graph_input(graph, rows, width);
    lyap_node directions = lyap_graph_input(graph, rows, controller->plant->states);
    lyap_node pulled = lyap_graph_derivative(
        graph, lyap_stepper_graph(controller->stepper, graph, points), directions, points);
    struct lyap_program *program =
        lyap_program_in(pool, graph, 2, (lyap_node[]){points, directions}, 1, &pulled);
    lyap_graph_free(graph);
    return program;
}

struct lyap_closed_loop *lyap_closed_loop_new(struct lyap_pool **pool,
                                              const struct lyap_controller *controller, size_t rows)
{
    const struct lyap_plant *plant = controller->plant;
    struct lyap_closed_loop *loop = lyap_pool_alloc(pool, 1, sizeof *loop);
    size_t width = lyap_plant_point_size(plant);
    *loop = (struct lyap_closed_loop){
        .controller = controller,
        .rows = rows,
        .width = width,
        .ticks = controller->slow_ticks < LYAP_CLOSED_LOOP_TICKS ? controller->slow_ticks
                                                                 : LYAP_CLOSED_LOOP_TICKS,
        .policy = compile_policy(pool, controller, width),
        .pullback = compile_pullback(pool, controller, rows, width),
    };
    loop->work = lyap_pool_doubles(pool, lyap_program_work_size(loop->policy) +
                                             lyap_program_work_size(loop->pullback) + 1);
    loop->plant_work = lyap_pool_doubles(pool, lyap_plant_work_size(plant));
    loop->equilibrium = lyap_pool_doubles(pool, width);
    loop->points = lyap_pool_doubles(pool, (loop->ticks + 1) * width);
    loop->gains = lyap_pool_doubles(pool, loop->ticks * plant->inputs * plant->states);
    loop->batch = lyap_pool_doubles(pool, rows * width);
    loop->pulled = lyap_pool_doubles(pool, rows * plant->states);
    loop->point_gradients = lyap_pool_doubles(pool, rows * width);
    return loop;
}

void lyap_closed_loop_begin(struct lyap_closed_loop *loop, const double *equilibrium,
                            const double *z, const double *directions)
{
    const struct lyap_plant *plant = loop->controller->plant;
    memcpy(loop->equilibrium, equilibrium, loop->width * sizeof(double));
    memcpy(loop->points, equilibrium, loop->width * sizeof(double));
    for (size_t i = 0; i < plant->states; i++) {
        loop->points[i] += z[i] * plant->variable[i].scale;
        for (size_t at = i; at < loop->rows * plant->states; at += plant->states)
            loop->pulled[at] = directions[at] / plant->variable[i].scale;
    }
    loop->done = 0;
}

static void step_forward(struct lyap_closed_loop *loop, size_t tick)
{
    const struct lyap_plant *plant = loop->controller->plant;
    double *point = loop->points + tick * loop->width, *next = point + loop->width;
    double u[LYAP_MAX_INPUTS], *gain = loop->gains + tick * plant->inputs * plant->states;
    lyap_program_run(loop->policy, loop->work, (const double *[]){point, loop->equilibrium},
                     (double *[]){u, gain});
    for (size_t k = 0, at = lyap_plant_order(plant); k < plant->inputs; k++, at++)
        point[at] = lyap_clamp(u[k], plant->variable[at].min, plant->variable[at].max);
    memcpy(next, point, loop->width * sizeof *point);
    lyap_stepper_advance(loop->controller->stepper, loop->plant_work, point, next);
}

static void step_back(struct lyap_closed_loop *loop, size_t tick)
{
    const struct lyap_plant *plant = loop->controller->plant;
    size_t n = plant->states, width = loop->width;
    const double *point = loop->points + tick * width,
                 *gain = loop->gains + tick * plant->inputs * n;
    for (size_t row = 0; row < loop->rows; row++)
        memcpy(loop->batch + row * width, point, width * sizeof *point);
    lyap_program_run(loop->pullback, loop->work, (const double *[]){loop->batch, loop->pulled},
                     &loop->point_gradients);
    for (size_t row = 0; row < loop->rows; row++) {
        const double *gradient = loop->point_gradients + row * width;
        double *pulled = memcpy(loop->pulled + row * n, gradient, n * sizeof *gradient);
        for (size_t k = 0, at = lyap_plant_order(plant); k < plant->inputs; k++, at++)
            if (point[at] > plant->variable[at].min && point[at] < plant->variable[at].max)
                lyap_axpy(n, gradient[at], gain + k * n, pulled);
        for (size_t i = 0; tick == 0 && i < n; i++)
            pulled[i] *= plant->variable[i].scale;
    }
}

static double cost(const struct lyap_program *program)
{
    return lyap_program_flops(program) +
           OPERATIONS_A_VALUE * (double)lyap_program_work_size(program) + OPERATIONS_A_RUN;
}

const double *lyap_closed_loop_advance(struct lyap_closed_loop *loop, double *budget)
{
    for (; loop->done < 2 * loop->ticks; loop->done++) {
        if (*budget <= 0)
            return NULL;
        bool forward = loop->done < loop->ticks;
        if (forward)
            step_forward(loop, loop->done);
        else
            step_back(loop, 2 * loop->ticks - 1 - loop->done);
        *budget -= cost(forward ? loop->policy : loop->pullback);
    }
    return loop->pulled;
}

const double *lyap_closed_loop_gain(const struct lyap_closed_loop *loop)
{
    return loop->gains;
}
