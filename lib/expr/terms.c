#include "expr/terms.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define MAX_FAMILIES 2000
#define MAX_GRAPH_NODES 200000
#define MAX_VALUES 4000000

/* Terms of one shape, and their values side by side. */
struct family {
    size_t width;
    const struct lyap_term **member;
    lyap_node node;
    struct family *next; /* with the same first member */
};

struct term_compiler {
    struct lyap_terms *terms;
    struct lyap_algebra *algebra;
    struct lyap_pool *pool;
    struct lyap_term_inputs *inputs;
    struct family **families; /* by their first member */
    size_t *argument_of_form; /* plus 1 */
    size_t values;
};

static size_t number_of(const struct term_compiler *builder, const struct lyap_term *term)
{
    return term->atom - builder->algebra->variables;
}

static void put_linear_part(struct lyap_sparse *matrix, const struct lyap_form *form)
{
    for (size_t k = 0; k < form->linear; k++)
        lyap_sparse_put(matrix, form->part[k].atom, form->part[k].factor);
    lyap_sparse_end_row(matrix);
}

/* Linear parts that differ by a factor share an argument, whose first weight is 1. */
static size_t find_argument(struct term_compiler *builder, const struct lyap_form *form)
{
    struct lyap_algebra *algebra = builder->algebra;
    struct lyap_value value = lyap_value_constant(algebra, 0);
    for (size_t k = 0; k < form->linear; k++)
        lyap_value_add(&value, lyap_value_atom(algebra, form->part[k].atom,
                                               form->part[k].factor / form->part[0].factor));
    const struct lyap_form *direction = lyap_value_keep(algebra, value);
    size_t *known = &builder->argument_of_form[direction->id];
    if (!*known) {
        put_linear_part(&builder->terms->arguments, direction);
        *known = builder->terms->arguments.rows;
    }
    return *known - 1;
}

static void find_arguments(struct term_compiler *builder, const struct lyap_term *term)
{
    struct lyap_term_inputs *inputs = &builder->inputs[number_of(builder, term)];
    struct lyap_terms *terms = builder->terms;
    if (inputs->is_used)
        return;
    inputs->is_used = true;
    inputs->is_switch = term->op == LYAP_OP_SIGN && term->traits.depth == 1;
    if (inputs->is_switch) {
        inputs->argument[0] = terms->surfaces.rows;
        terms->surface_offset[terms->surfaces.rows] = term->operand[0]->constant;
        put_linear_part(&terms->surfaces, term->operand[0]);
        return;
    }
    for (size_t side = 0; side < 2 && term->operand[side]; side++) {
        const struct lyap_form *form = term->operand[side];
        if (form->linear)
            inputs->argument[side] = find_argument(builder, form);
        for (size_t k = form->linear; k < form->count; k++)
            find_arguments(builder, lyap_algebra_term(builder->algebra, form->part[k].atom));
    }
}

static lyap_node slot_node(struct term_compiler *builder, const struct family *family, size_t width,
                           size_t side)
{
    struct lyap_terms *terms = builder->terms;
    size_t *column = lyap_pool_alloc(&builder->pool, width, sizeof *column);
    for (size_t k = 0; k < width; k++) {
        const struct lyap_term_inputs *inputs =
            &builder->inputs[number_of(builder, family->member[k])];
        column[k] = inputs->argument[side] + (inputs->is_switch ? terms->arguments.rows : 0);
    }
    return lyap_graph_gather(terms->graph, terms->input, width, column);
}

static lyap_node row_of(struct lyap_graph *graph, size_t width, const double *values)
{
    size_t same = 1;
    while (same < width && values[same] == values[0])
        same++;
    return lyap_graph_constant(graph, 1, same == width ? 1 : width, values);
}

static lyap_node family_node(struct term_compiler *builder, size_t width,
                             const struct lyap_term **member);

/* An operand that all members have, such as a mean over their field, is computed once. */
static size_t operand_width(const struct family *family, size_t side)
{
    for (size_t k = 1; k < family->width; k++)
        if (family->member[k]->operand[side] != family->member[0]->operand[side])
            return family->width;
    return 1;
}

/* One operand of every member: its constant, its linear part and each of its terms in turn. */
static lyap_node operand_node(struct term_compiler *builder, const struct family *family,
                              size_t side)
{
    struct lyap_graph *graph = builder->terms->graph;
    const struct lyap_form *model = family->member[0]->operand[side];
    size_t width = operand_width(family, side);
    double *weight = lyap_doubles(width);
    const struct lyap_term **inner = (const struct lyap_term **)lyap_alloc(width, sizeof(void *));
    for (size_t k = 0; k < width; k++)
        weight[k] = family->member[k]->operand[side]->constant;
    lyap_node sum = row_of(graph, width, weight);
    if (model->linear) {
        for (size_t k = 0; k < width; k++)
            weight[k] = family->member[k]->operand[side]->part[0].factor;
        lyap_node slot = slot_node(builder, family, width, side);
        sum = lyap_graph_add(graph, sum, lyap_graph_mul(graph, slot, row_of(graph, width, weight)));
    }
    for (size_t j = 0; j < model->count - model->linear; j++) {
        for (size_t k = 0; k < width; k++) {
            const struct lyap_form *form = family->member[k]->operand[side];
            weight[k] = form->part[form->linear + j].factor;
            inner[k] = lyap_algebra_term(builder->algebra, form->part[form->linear + j].atom);
        }
        lyap_node term = family_node(builder, width, inner);
        sum = lyap_graph_add(graph, sum, lyap_graph_mul(graph, term, row_of(graph, width, weight)));
    }
    free((void *)inner);
    free(weight);
    return sum;
}

static bool too_large(const struct term_compiler *builder)
{
    return builder->values > MAX_VALUES || lyap_graph_size(builder->terms->graph) > MAX_GRAPH_NODES;
}

static lyap_node family_node(struct term_compiler *builder, size_t width,
                             const struct lyap_term **member)
{
    struct lyap_graph *graph = builder->terms->graph;
    size_t first = number_of(builder, member[0]);
    size_t bytes = width * sizeof(void *);
    for (const struct family *known = builder->families[first]; known; known = known->next)
        if (known->width == width && !memcmp((void *)known->member, (void *)member, bytes))
            return known->node;
    builder->values += width;
    if (too_large(builder))
        return lyap_graph_scalar(graph, 0);

    struct family *family = lyap_pool_alloc(&builder->pool, 1, sizeof *family);
    void *copy = memcpy(lyap_pool_alloc(&builder->pool, 1, bytes), (void *)member, bytes);
    *family = (struct family){.width = width, .member = (const struct lyap_term **)copy};
    if (builder->inputs[first].is_switch) {
        family->node = slot_node(builder, family, width, 0);
    } else {
        lyap_node a = operand_node(builder, family, 0);
        family->node = member[0]->operand[1] ? lyap_graph_binary(graph, member[0]->op, a,
                                                                 operand_node(builder, family, 1))
                                             : lyap_graph_unary(graph, member[0]->op, a);
    }
    family->next = builder->families[first];
    builder->families[first] = family;
    return family->node;
}

/* Joined as a balanced tree, so that no value is copied often. */
static lyap_node side_by_side(struct lyap_graph *graph, size_t count, const lyap_node *node)
{
    if (count <= 1)
        return count ? node[0] : lyap_graph_scalar(graph, 0);
    lyap_node left = side_by_side(graph, count / 2, node);
    return lyap_graph_concat(graph, left, side_by_side(graph, count - count / 2, node + count / 2));
}

static int compare_shapes(const void *first, const void *second)
{
    const struct lyap_term *a = *(const struct lyap_term *const *)first;
    const struct lyap_term *b = *(const struct lyap_term *const *)second;
    if (a->traits.shape != b->traits.shape)
        return a->traits.shape > b->traits.shape ? 1 : -1;
    return (a->atom > b->atom) - (a->atom < b->atom);
}

/* `top` is sorted by shape. */
static bool build_graph(struct term_compiler *builder, const struct lyap_term **top)
{
    struct lyap_terms *terms = builder->terms;
    struct lyap_graph *graph = terms->graph = lyap_graph_new();
    lyap_node *value = lyap_pool_alloc(&builder->pool, MAX_FAMILIES, sizeof *value);
    size_t families = 0, done = 0;
    terms->input = lyap_graph_input(graph, 1, terms->arguments.rows + terms->surfaces.rows + 1);
    while (done < terms->count && families < MAX_FAMILIES && !too_large(builder)) {
        size_t width = 1;
        while (done + width < terms->count &&
               top[done + width]->traits.shape == top[done]->traits.shape)
            width++;
        value[families++] =
            lyap_graph_broadcast(graph, family_node(builder, width, top + done), 1, width);
        done += width;
    }
    terms->value = side_by_side(graph, families, value);
    return done == terms->count && !too_large(builder);
}

static void find_mix(struct term_compiler *builder, size_t rows, const struct lyap_form *const *row,
                     const size_t *place)
{
    struct lyap_sparse unordered = lyap_sparse_open(builder->terms->count);
    for (size_t r = 0; r < rows; r++) {
        for (size_t k = row[r]->linear; k < row[r]->count; k++)
            lyap_sparse_put(&unordered, place[row[r]->part[k].atom - builder->algebra->variables],
                            row[r]->part[k].factor);
        lyap_sparse_end_row(&unordered);
    }
    /* Transposing twice puts each row in order. */
    struct lyap_sparse columns = lyap_sparse_transpose(&unordered);
    builder->terms->mix = lyap_sparse_transpose(&columns);
    lyap_sparse_clear(&columns);
    lyap_sparse_clear(&unordered);
}

/* The terms that the rows hold directly, each once. */
static size_t list_terms(const struct lyap_algebra *algebra, size_t rows,
                         const struct lyap_form *const *row, const struct lyap_term **top)
{
    bool *listed = lyap_alloc(algebra->terms, sizeof *listed);
    size_t count = 0;
    for (size_t r = 0; r < rows; r++)
        for (size_t k = row[r]->linear; k < row[r]->count; k++)
            listed[row[r]->part[k].atom - algebra->variables] = true;
    for (size_t t = 0; t < algebra->terms; t++)
        if (listed[t])
            top[count++] = algebra->term[t];
    free(listed);
    return count;
}

bool lyap_terms_build(struct lyap_terms *terms, struct lyap_algebra *algebra, size_t rows,
                      const struct lyap_form *const *row, struct lyap_term_inputs *inputs)
{
    struct term_compiler builder = {.terms = terms, .algebra = algebra, .inputs = inputs};
    size_t *place = lyap_pool_alloc(&builder.pool, algebra->terms, sizeof *place);
    const struct lyap_term **top =
        (const struct lyap_term **)lyap_pool_alloc(&builder.pool, algebra->terms, sizeof(void *));
    builder.families =
        (struct family **)lyap_pool_alloc(&builder.pool, algebra->terms, sizeof(void *));
    builder.argument_of_form =
        lyap_pool_alloc(&builder.pool, algebra->forms + 2 * algebra->terms, sizeof(size_t));
    *terms = (struct lyap_terms){.count = list_terms(algebra, rows, row, top),
                                 .arguments = lyap_sparse_open(algebra->variables),
                                 .surfaces = lyap_sparse_open(algebra->variables),
                                 .surface_offset = lyap_doubles(algebra->terms)};
    qsort((void *)top, terms->count, sizeof(void *), compare_shapes);
    for (size_t k = 0; k < terms->count; k++) {
        place[top[k]->atom - algebra->variables] = k;
        find_arguments(&builder, top[k]);
    }
    lyap_sparse_finish(&terms->arguments);
    find_mix(&builder, rows, row, place);
    bool fits = build_graph(&builder, top);
    lyap_pool_free(builder.pool);
    return fits;
}

void lyap_terms_clear(struct lyap_terms *terms)
{
    lyap_sparse_clear(&terms->arguments);
    lyap_sparse_clear(&terms->surfaces);
    lyap_sparse_clear(&terms->mix);
    free(terms->surface_offset);
    lyap_graph_free(terms->graph);
}
