/* What a C program pays for the steps that step_race.py takes from Python, which loads this. */
#include <lyap/design.h>
#include <lyap/loop.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/*
 * Seconds for `ticks` steps of each of `count` new loops. The arrays have a row for each tick and
 * loop, in that order, and `u` gets the commands of the last tick.
 */
double time_steps(const struct lyap_controller *controller, size_t ticks, size_t count,
                  const double *y, const double *proposal, double *u);

double time_steps(const struct lyap_controller *controller, size_t ticks, size_t count,
                  const double *y, const double *proposal, double *u)
{
    struct lyap_shape shape = lyap_controller_shape(controller);
    struct lyap_loop *loop = calloc(count, sizeof *loop);
    struct lyap_input input = {.has_proposal = true};
    struct lyap_record record;
    for (size_t i = 0; i < count; i++)
        loop[i] = lyap_loop_open(controller);
    uint64_t mode = lyap_arithmetic_enter();
    double start = now();
    for (size_t tick = 0, row = 0; tick < ticks; tick++)
        for (size_t i = 0; i < count; i++, row++) {
            input.y = y + row * shape.outputs;
            memcpy(input.proposal, proposal + row * shape.inputs, shape.inputs * sizeof *u);
            lyap_loop_tick(&loop[i], &input, &record);
            memcpy(u + i * shape.inputs, record.u, shape.inputs * sizeof *u);
        }
    double seconds = now() - start;
    lyap_arithmetic_leave(mode);
    for (size_t i = 0; i < count; i++)
        lyap_loop_close(&loop[i]);
    free(loop);
    return seconds;
}
