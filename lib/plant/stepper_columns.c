/*
 * The step's Jacobian, by forward-mode differentiation of stepper.c. Where the plant is large and
 * dense, reading its matrices is the whole cost, so a batch of columns shares each reading.
 */
#include "plant/stepper_scheme.h"

#include <string.h>

static void residual_tangents(const struct lyap_stepper *stepper, double *work, size_t count,
                              const double *directions, double *r)
{
    size_t stride = lyap_plant_point_size(stepper->plant);
    for (size_t at = 0; at < count * stride; at += stride) {
        lyap_sparse_apply(&stepper->minus_lifted, directions + at, r + at);
        lyap_map_tangent_add(stepper->map, work, directions + at, r + at);
    }
}

static void propagate(const struct lyap_stepper *stepper, double *work, size_t count,
                      const size_t *variable)
{
    size_t stride = lyap_plant_point_size(stepper->plant);
    const struct lyap_plant_scratch *at = &stepper->plant->dynamics->at;
    double *now = work + at->columns.now, *next = work + at->columns.next;
    double *first = work + at->columns.first, *second = work + at->columns.second;
    memset(next, 0, count * stride * sizeof *next);
    for (size_t k = 0; k < count; k++)
        next[k * stride + variable[k]] = 1;
    for (size_t substep = 0; substep < lyap_stepper_substeps(stepper); substep++) {
        const struct lyap_discretisation *discrete =
            &stepper->discrete[lyap_substep_level(stepper->substeps, substep)];
        memcpy(now, next, count * stride * sizeof *now);
        residual_tangents(stepper, work, count, now, first);
        if (substep)
            lyap_sparse_add_batch(&discrete->linear, count, stride, now, next);
        for (size_t k = 0; !substep && k < count; k++)
            lyap_sparse_row_add(&discrete->linear, variable[k], 1, next + k * stride);
        lyap_stepper_add_response(stepper, discrete, count, first, NULL, second, next);
        if (!stepper->map->terms_hold_state)
            continue;
        residual_tangents(stepper, work, count, next, second);
        lyap_stepper_add_response(stepper, discrete, count, second, first, second, next);
    }
}

const double *lyap_columns_next(struct lyap_columns *columns)
{
    const struct lyap_stepper *stepper = columns->stepper;
    if (stepper->dense) {
        if (!columns->next)
            columns->next = lyap_dense_stepper_jacobian(stepper, columns->work);
        return columns->next + *columns->variable++ * stepper->map->rows;
    }
    if (!columns->ready) {
        columns->ready = columns->count < stepper->batch ? columns->count : stepper->batch;
        propagate(stepper, columns->work, columns->ready, columns->variable);
        columns->next = columns->work + stepper->plant->dynamics->at.columns.next;
    }
    const double *column = columns->next;
    columns->next += lyap_plant_point_size(stepper->plant);
    columns->ready--, columns->count--, columns->variable++;
    return column;
}

void lyap_stepper_column(const struct lyap_stepper *stepper, double *work, size_t variable,
                         double *column)
{
    struct lyap_columns columns = lyap_stepper_columns(stepper, work, 1, &variable);
    memcpy(column, lyap_columns_next(&columns), stepper->map->rows * sizeof *column);
}

/* Those of the variables from `first` on. */
static void last_columns(const struct lyap_stepper *stepper, double *work, size_t first,
                         double *out)
{
    size_t states = stepper->map->rows, end = lyap_plant_point_size(stepper->plant);
    if (stepper->dense) {
        memcpy(out, lyap_dense_stepper_jacobian(stepper, work) + first * states,
               (end - first) * states * sizeof *out);
        return;
    }
    size_t variable[LYAP_MAX_INPUTS];
    for (size_t count; first < end; first += count) {
        for (count = 0; count < LYAP_COUNT(variable) && first + count < end; count++)
            variable[count] = first + count;
        struct lyap_columns columns = lyap_stepper_columns(stepper, work, count, variable);
        for (size_t k = 0; k < count; k++, out += states)
            memcpy(out, lyap_columns_next(&columns), states * sizeof *out);
    }
}

void lyap_stepper_jacobian(const struct lyap_stepper *stepper, double *work, double *jacobian)
{
    last_columns(stepper, work, 0, jacobian);
}

void lyap_stepper_responses(const struct lyap_stepper *stepper, double *work, double *responses)
{
    last_columns(stepper, work, lyap_plant_order(stepper->plant), responses);
}
