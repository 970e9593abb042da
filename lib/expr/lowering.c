#include "expr/lowering.h"

#include "base/memory.h"

#include <stdlib.h>

/* What has been built of a form. */
struct built_form {
    bool is_built, is_hub;
    struct lyap_scaled value;
};

struct circuit_lowerer {
    struct lyap_lowered_forms *out;
    struct lyap_circuit *circuit;
    struct lyap_algebra *algebra;
    struct lyap_scaled *term; /* by term */
    struct built_form *form;  /* by id */
    bool has_hubs;
    uint32_t hub[LYAP_MAX_HUBS];
};

/* Forms that differ only in their constants and linear parts share one sum of terms. */
static struct built_form *sum_of_terms(struct circuit_lowerer *lowerer,
                                       const struct lyap_form *form, const size_t *shared_place)
{
    struct lyap_algebra *algebra = lowerer->algebra;
    struct lyap_value value = lyap_value_constant(algebra, 0);
    for (const struct lyap_part *part = form->part + form->linear; part < form->part + form->count;
         part++)
        if (!shared_place || !shared_place[part->atom - algebra->variables])
            lyap_value_add(&value, lyap_value_atom(algebra, part->atom, part->factor));
    const struct lyap_form *sum = lyap_value_keep(algebra, value);
    struct built_form *built = &lowerer->form[sum->id];
    if (built->is_built)
        return built;
    for (size_t k = 0; k < sum->count; k++) {
        struct lyap_scaled term = lowerer->term[sum->part[k].atom - algebra->variables];
        lyap_circuit_put(lowerer->circuit, sum->part[k].factor * term.weight, term.node, LYAP_ONE);
    }
    *built = (struct built_form){.is_built = true, .value = lyap_circuit_end_sum(lowerer->circuit)};
    return built;
}

static struct lyap_scaled lower_operand(struct circuit_lowerer *lowerer,
                                        const struct lyap_form *form, size_t argument)
{
    struct built_form *built = &lowerer->form[form->id];
    if (built->is_built)
        return built->value;
    struct built_form *terms = sum_of_terms(lowerer, form, NULL);
    if (lowerer->has_hubs && form->count - form->linear > LYAP_FIELD_SIZE && !terms->is_hub &&
        lowerer->out->hubs < LYAP_MAX_HUBS) {
        terms->is_hub = true;
        lowerer->hub[lowerer->out->hubs++] = terms->value.node;
    }
    lyap_circuit_put(lowerer->circuit, terms->value.weight, terms->value.node, LYAP_ONE);
    lyap_circuit_put(lowerer->circuit, form->constant, LYAP_ONE, LYAP_ONE);
    if (form->linear)
        lyap_circuit_put(lowerer->circuit, form->part[0].factor,
                         LYAP_FIRST_INPUT + (uint32_t)argument, LYAP_ONE);
    built->is_built = true;
    return built->value = lyap_circuit_end_sum(lowerer->circuit);
}

static struct lyap_scaled lower_term(struct circuit_lowerer *lowerer, const struct lyap_term *term,
                                     const struct lyap_term_inputs *inputs)
{
    struct lyap_scaled operand[2] = {0};
    bool is_call = term->op != LYAP_OP_MUL && term->op != LYAP_OP_SQUARE && term->op != LYAP_OP_ADD;
    for (size_t side = 0; side < 2; side++) {
        const struct lyap_form *form = term->operand[side];
        operand[side] = form ? lower_operand(lowerer, form, inputs->argument[side]) : operand[0];
        /* So that sin(2 x) and cos(2 x) have the same operand. */
        if (form && is_call)
            operand[side] = lowerer->form[form->id].value =
                (struct lyap_scaled){1, lyap_circuit_node(lowerer->circuit, operand[side])};
    }
    return lyap_circuit_apply(lowerer->circuit, term->op, operand[0], operand[1]);
}

/* For each term, to free(): its place among the shared ones plus 1, or 0. */
static size_t *find_shared(struct lyap_lowered_forms *out, const struct lyap_algebra *algebra,
                           size_t rows, const struct lyap_form *const *row)
{
    size_t *place = lyap_alloc(algebra->terms, sizeof *place);
    for (size_t r = 0; r < rows; r++) {
        out->own += row[r]->count > row[r]->linear;
        for (size_t k = row[r]->linear; k < row[r]->count; k++)
            place[row[r]->part[k].atom - algebra->variables]++;
    }
    for (size_t t = 0; t < algebra->terms; t++)
        place[t] = place[t] > LYAP_FIELD_SIZE ? ++out->shared : 0;
    out->mix = lyap_sparse_open(out->shared);
    for (size_t r = 0; r < rows; r++) {
        for (size_t k = row[r]->linear; k < row[r]->count; k++) {
            size_t shared = place[row[r]->part[k].atom - algebra->variables];
            if (shared)
                lyap_sparse_put(&out->mix, shared - 1, row[r]->part[k].factor);
        }
        lyap_sparse_end_row(&out->mix);
    }
    return place;
}

static void list_targets(struct circuit_lowerer *lowerer, size_t rows,
                         const struct lyap_form *const *row, const size_t *shared_place)
{
    struct lyap_lowered_forms *out = lowerer->out;
    uint32_t *target = out->target = lyap_alloc(out->own + out->shared + out->hubs, sizeof *target);
    for (size_t r = 0; r < rows; r++)
        if (row[r]->count > row[r]->linear)
            *target++ = lyap_circuit_node(lowerer->circuit,
                                          sum_of_terms(lowerer, row[r], shared_place)->value);
    for (size_t t = 0; t < lowerer->algebra->terms; t++)
        if (shared_place[t])
            *target++ = lyap_circuit_node(lowerer->circuit, lowerer->term[t]);
    for (size_t h = 0; h < out->hubs; h++)
        *target++ = lowerer->hub[h];
}

void lyap_lower_forms(struct lyap_lowered_forms *lowering, struct lyap_algebra *algebra,
                      size_t rows, const struct lyap_form *const *row,
                      const struct lyap_terms *terms, const struct lyap_term_inputs *inputs)
{
    *lowering = (struct lyap_lowered_forms){0};
    size_t *shared_place = find_shared(lowering, algebra, rows, row);
    size_t arguments = terms->arguments.rows;
    struct circuit_lowerer lowerer = {
        .out = lowering,
        .circuit = &lowering->circuit,
        .algebra = algebra,
        .term = lyap_alloc(algebra->terms, sizeof *lowerer.term),
        .form = lyap_alloc(2 * algebra->forms + rows, sizeof *lowerer.form),
        .has_hubs = lowering->own > LYAP_FIELD_SIZE && arguments > LYAP_FIELD_SIZE};
    lyap_circuit_open(&lowering->circuit, arguments + terms->surfaces.rows);
    for (size_t t = 0; t < algebra->terms; t++)
        if (inputs[t].is_switch)
            lowerer.term[t] = (struct lyap_scaled){
                1, LYAP_FIRST_INPUT + (uint32_t)(arguments + inputs[t].argument[0])};
        else if (inputs[t].is_used)
            lowerer.term[t] = lower_term(&lowerer, algebra->term[t], &inputs[t]);
    list_targets(&lowerer, rows, row, shared_place);
    lyap_circuit_fuse(&lowering->circuit, lowering->own + lowering->shared + lowering->hubs,
                      lowering->target);
    free(shared_place), free(lowerer.term), free(lowerer.form);
}

void lyap_lowered_forms_clear(struct lyap_lowered_forms *lowering)
{
    lyap_circuit_clear(&lowering->circuit);
    free(lowering->target);
}
