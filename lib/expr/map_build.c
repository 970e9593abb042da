/* Compiling a map. */
#include "expr/map.h"

#include "base/memory.h"
#include "expr/lowering.h"

#include <stdlib.h>
#include <sys/param.h>

static void split_rows(struct lyap_map *map, const struct lyap_algebra *algebra,
                       const struct lyap_form *const *row)
{
    map->linear = lyap_sparse_open(algebra->variables);
    for (size_t r = 0; r < map->rows; r++) {
        const struct lyap_form *form = row[r];
        map->offset[r] = form->constant;
        map->has_offset |= form->constant != 0;
        for (size_t k = 0; k < form->linear; k++)
            lyap_sparse_put(&map->linear, form->part[k].atom, form->part[k].factor);
        for (size_t k = form->linear; k < form->count; k++)
            map->terms_hold_state |=
                lyap_algebra_term(algebra, form->part[k].atom)->traits.has_state;
        map->place_of_row[r] = map->nonlinear_rows;
        if (form->count > form->linear)
            map->nonlinear_row[map->nonlinear_rows++] = r;
        lyap_sparse_end_row(&map->linear);
    }
    lyap_sparse_finish(&map->linear);
    map->linear_columns = lyap_sparse_transpose(&map->linear);
}

/* Builds either of the two Jacobians. */
static bool differentiate(struct lyap_map *map, struct lyap_jacobian_tape *tape,
                          struct lyap_lowered_forms *lowering, const uint32_t *register_of)
{
    bool in_switches = tape == &map->switch_jacobian;
    size_t first = LYAP_FIRST_INPUT + (in_switches ? map->terms.arguments.rows : 0);
    size_t inputs = in_switches ? map->terms.surfaces.rows : map->terms.arguments.rows;
    size_t hubs = in_switches ? 0 : map->hubs, values = map->nonlinear_rows + map->shared;
    uint32_t *source = lyap_alloc(inputs + hubs, sizeof *source);
    for (size_t k = 0; k < inputs + hubs; k++)
        source[k] = k < inputs ? (uint32_t)(first + k) : lowering->target[values + k - inputs];
    struct lyap_jacobian_ends ends = {inputs + hubs, values + hubs, source, lowering->target};
    bool fits = lyap_jacobian_tape_build(tape, &lowering->circuit, &map->values, register_of, ends);
    for (uint32_t *target = tape->pattern.index, k = 0; k < tape->pattern.count; k++)
        target[k] = (uint32_t)(target[k] < map->nonlinear_rows
                                   ? map->nonlinear_row[target[k]]
                                   : map->rows + target[k] - map->nonlinear_rows);
    free(source);
    return fits;
}

static bool compile_tapes(struct lyap_map *map, struct lyap_lowered_forms *lowering)
{
    size_t nodes = lowering->circuit.nodes, values = lowering->own + lowering->shared;
    size_t inputs = LYAP_FIRST_INPUT + map->terms.arguments.rows + map->terms.surfaces.rows;
    uint32_t *register_of = lyap_alloc(nodes, sizeof *register_of);
    for (uint32_t k = 0; k < nodes; k++)
        register_of[k] = k < inputs ? k : LYAP_NO_REGISTER;
    map->shared = lowering->shared;
    map->hubs = lowering->hubs;
    map->mix = lowering->mix;
    map->mix_columns = lyap_sparse_transpose(&map->mix);
    lyap_sparse_finish_unfilled(&map->mix);
    lyap_value_tape_build(&map->values, &lowering->circuit, values + map->hubs, lowering->target,
                          inputs, register_of);
    map->value_register = lyap_alloc(values, sizeof *map->value_register);
    for (size_t k = 0; k < values; k++)
        map->value_register[k] = register_of[lowering->target[k]];
    bool fits = differentiate(map, &map->jacobian, lowering, register_of) &&
                differentiate(map, &map->switch_jacobian, lowering, register_of);
    free(register_of);
    return fits;
}

static void reserve_work(struct lyap_map *map, size_t *total)
{
    size_t values = map->nonlinear_rows + map->shared, arguments = map->terms.arguments.rows;
    size_t registers = MAX(map->values.room, MAX(map->jacobian.room, map->switch_jacobian.room));
    map->at.registers = lyap_reserve(total, registers);
    map->at.switches = map->at.registers + LYAP_FIRST_INPUT + arguments;
    /* Packed, since in most plants each is a few numbers. */
    map->at.mark = lyap_reserve(total, 1 + 2 * values + arguments + map->jacobian.pattern.count);
    map->at.values = map->at.mark + 1;
    map->at.linearised_values = map->at.values + values;
    map->at.linearised_arguments = map->at.linearised_values + values;
    map->at.partials = map->at.linearised_arguments + arguments;
    map->at.switch_slopes = lyap_reserve(total, map->switch_jacobian.pattern.count);
    map->at.weights = lyap_reserve(total, map->rows);
}

int lyap_map_build(struct lyap_map *map, struct lyap_algebra *algebra, size_t rows,
                   const struct lyap_form *const *row, size_t *work_size, struct lyap_error *error)
{
    *map = (struct lyap_map){.rows = rows,
                             .offset = lyap_doubles(rows),
                             .nonlinear_row = lyap_alloc(rows, sizeof *map->nonlinear_row),
                             .place_of_row = lyap_alloc(rows, sizeof *map->place_of_row)};
    struct lyap_term_inputs *inputs = lyap_alloc(algebra->terms, sizeof *inputs);
    bool fits = lyap_terms_build(&map->terms, algebra, rows, row, inputs);
    split_rows(map, algebra, row);
    map->argument_columns = lyap_sparse_transpose(&map->terms.arguments);
    if (fits && map->terms.count) {
        struct lyap_lowered_forms lowering;
        lyap_lower_forms(&lowering, algebra, rows, row, &map->terms, inputs);
        fits = compile_tapes(map, &lowering);
        lyap_lowered_forms_clear(&lowering);
        reserve_work(map, work_size);
    }
    free(inputs);
    return fits ? 0 : lyap_fail(error, "the nonlinear terms are too many");
}

void lyap_map_confine(struct lyap_map *map, size_t *work_size)
{
    map->low = lyap_doubles(2 * map->linear.columns);
    map->high = map->low + map->linear.columns;
    map->at.confined = lyap_reserve(work_size, map->linear.columns);
}

void lyap_map_clear(struct lyap_map *map)
{
    struct lyap_sparse *matrices[] = {&map->linear, &map->mix, &map->linear_columns,
                                      &map->mix_columns, &map->argument_columns};
    for (size_t k = 0; k < LYAP_COUNT(matrices); k++)
        lyap_sparse_clear(matrices[k]);
    lyap_terms_clear(&map->terms);
    lyap_value_tape_clear(&map->values);
    lyap_jacobian_tape_clear(&map->jacobian);
    lyap_jacobian_tape_clear(&map->switch_jacobian);
    free(map->value_register);
    free(map->nonlinear_row);
    free(map->place_of_row);
    free(map->offset);
    free(map->low);
}
