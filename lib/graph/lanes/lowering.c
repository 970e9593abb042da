/*
 * Each node is known by the addresses of its entries. So operations of layout only rearrange
 * addresses, entries that are known to be zero cost nothing, and the rest become runs of even
 * strides.
 */
#include "graph/lanes/listing.h"

#include "base/memory.h"
#include "graph/operation.h"

#include <assert.h>
#include <stdlib.h>

/* Entries that go through a kernel of doubles at a time. */
#define WIDENED 16

static const struct lyap_address zero = {LYAP_SHARED, 0};

struct lowerer {
    const struct lyap_graph *graph;
    struct lyap_listing *listing;
    struct lyap_address **addresses; /* by node, row-major */
    size_t *readers;                 /* by node */
    uint32_t *output;                /* by node: the array that it ends in, or 0 */
    struct lyap_pool *pool;
};

static size_t count_of(const struct lowerer *lowerer, lyap_node node)
{
    return lyap_graph_entries(lowerer->graph, node);
}

static struct lyap_address *new_addresses(struct lowerer *lowerer, size_t count)
{
    return lyap_pool_alloc(&lowerer->pool, count, sizeof(struct lyap_address));
}

static uint32_t array_for(struct lowerer *lowerer, lyap_node node)
{
    return lowerer->output[node] ? lowerer->output[node] : lyap_listing_array(lowerer->listing, 0);
}

/* Where entry k of a matrix with `columns` columns falls in a node that is repeated to fit. */
static size_t repeated(const struct lyap_graph_node *node, size_t columns, size_t k)
{
    return (node->rows > 1 ? k / columns * node->columns : 0) +
           (node->columns > 1 ? k % columns : 0);
}

static struct lyap_address *broadcast(struct lowerer *lowerer, lyap_node a, size_t rows,
                                      size_t columns)
{
    struct lyap_graph_node node = lyap_graph_at(lowerer->graph, a);
    if (node.rows == rows && node.columns == columns)
        return lowerer->addresses[a];
    struct lyap_address *addresses = new_addresses(lowerer, rows * columns);
    for (size_t k = 0; k < rows * columns; k++)
        addresses[k] = lowerer->addresses[a][repeated(&node, columns, k)];
    return addresses;
}

static void widen(const struct lyap_lane_matrix *view, float *const *arrays, size_t first,
                  size_t count, double *wide)
{
    const float *from = arrays[view->array] + view->at + (ptrdiff_t)first * view->across;
    for (size_t k = 0; k < count; k++, from += view->across, wide += LYAP_LANES) {
        if (view->array == LYAP_SHARED) {
            for (size_t lane = 0; lane < LYAP_LANES; lane++)
                wide[lane] = *from;
        } else {
            for (size_t lane = 0; lane < LYAP_LANES; lane++)
                wide[lane] = from[lane];
        }
    }
}

/* The rarer operations have no lane kernel of their own. */
static void through_doubles(const struct lyap_lane_step *step, float *const *arrays)
{
    double a[WIDENED * LYAP_LANES], b[WIDENED * LYAP_LANES];
    float *out = arrays[step->out.array] + step->out.at;
    for (size_t first = 0; first < step->columns; first += WIDENED) {
        size_t count = step->columns - first < WIDENED ? step->columns - first : WIDENED;
        size_t width = count * LYAP_LANES;
        const struct lyap_kernel_shapes task = {.rows = 1,
                                                .columns = width,
                                                .a_rows = 1,
                                                .a_columns = width,
                                                .b_rows = 1,
                                                .b_columns = width};
        widen(&step->a, arrays, first, count, a);
        widen(&step->b, arrays, first, count, b);
        lyap_operation(step->op)->kernel(&task, a, b, a);
        for (size_t k = 0; k < count; k++, out += step->out.across)
            for (size_t lane = 0; lane < LYAP_LANES; lane++)
                out[lane] = (float)a[k * LYAP_LANES + lane];
    }
}

#define OWN_KERNEL(name, function, operands, simd, value, adjoint, lanes, ...)                     \
    [LYAP_OP_##name] = (lanes),

static lyap_lane_kernel *kernel_of(const struct lyap_lane_kernels *kernels, enum lyap_op op)
{
    lyap_lane_kernel *const own[LYAP_OPS] = {LYAP_ELEMENTWISE_OPERATIONS(OWN_KERNEL)};
    return own[op] ? own[op] : through_doubles;
}

static struct lyap_address lower_entry(struct lowerer *lowerer, enum lyap_op op,
                                       struct lyap_address a, struct lyap_address b, uint32_t array,
                                       size_t k)
{
    if (op == LYAP_OP_NEG)
        op = LYAP_OP_SUB, b = a, a = zero;
    else if (op == LYAP_OP_SQUARE)
        op = LYAP_OP_MUL, b = a;
    else if (op == LYAP_OP_DIV && lyap_listing_is_constant(lowerer->listing, b))
        op = LYAP_OP_MUL,
        b = lyap_listing_share(lowerer->listing, 1 / lowerer->listing->shared[b.at]);

    if ((op == LYAP_OP_ADD || op == LYAP_OP_SUB) && lyap_address_is_zero(b))
        return a;
    if (op == LYAP_OP_ADD && lyap_address_is_zero(a))
        return b;
    if ((op == LYAP_OP_MUL || op == LYAP_OP_GATE) &&
        (lyap_address_is_zero(a) || lyap_address_is_zero(b)))
        return zero;
    struct lyap_address out = lyap_listing_address(lowerer->listing, array, k);
    lyap_listing_entry(lowerer->listing,
                       (struct lyap_lane_step){.kernel = kernel_of(lowerer->listing->kernels, op),
                                               .op = op,
                                               .a = lyap_lane_matrix_at(a),
                                               .b = lyap_lane_matrix_at(b),
                                               .out = lyap_lane_matrix_at(out)});
    return out;
}

static struct lyap_address *lower_entries(struct lowerer *lowerer, lyap_node k)
{
    struct lyap_graph_node node = lyap_graph_at(lowerer->graph, k);
    const struct lyap_address *a = broadcast(lowerer, node.a, node.rows, node.columns);
    const struct lyap_address *b =
        node.b == LYAP_NO_NODE ? NULL : broadcast(lowerer, node.b, node.rows, node.columns);
    struct lyap_address *addresses = new_addresses(lowerer, count_of(lowerer, k));
    uint32_t array = array_for(lowerer, k);
    for (size_t j = 0; j < count_of(lowerer, k); j++)
        addresses[j] = lower_entry(lowerer, node.op, a[j], b ? b[j] : zero, array, j);
    return addresses;
}

/* The operation's own kernel moves the entries' numbers about. */
static struct lyap_address *rearrange(struct lowerer *lowerer, const struct lyap_graph_node *node)
{
    size_t count = node->rows * node->columns, in_a = count_of(lowerer, node->a);
    size_t in_both = in_a + (node->b == LYAP_NO_NODE ? 0 : count_of(lowerer, node->b));
    double *numbers = lyap_doubles(in_both + count), *moved = numbers + in_both;
    struct lyap_kernel_shapes task = lyap_kernel_shapes_of(lowerer->graph, node);
    struct lyap_address *addresses = new_addresses(lowerer, count);
    for (size_t k = 0; k < in_both; k++)
        numbers[k] = (double)k;
    lyap_operation(node->op)->kernel(&task, numbers, numbers + in_a, moved);
    for (size_t k = 0; k < count; k++) {
        size_t from = (size_t)moved[k];
        addresses[k] = from < in_a ? lowerer->addresses[node->a][from]
                                   : lowerer->addresses[node->b][from - in_a];
    }
    free(numbers);
    return addresses;
}

static size_t target_of(const struct lyap_graph_node *node, size_t width, size_t k)
{
    return node->op == LYAP_OP_SUM ? repeated(node, width, k)
                                   : k / width * node->columns + node->index[k % width];
}

/* SUM and SCATTER. Sorts the terms that are not zero by the entry that each goes to. */
static struct lyap_address *lower_sums(struct lowerer *lowerer, lyap_node k)
{
    struct lyap_graph_node node = lyap_graph_at(lowerer->graph, k);
    size_t count = count_of(lowerer, k), terms = count_of(lowerer, node.a);
    size_t width = lyap_graph_width(lowerer->graph, node.a);
    size_t *start = lyap_pool_alloc(&lowerer->pool, count + 2, sizeof *start);
    const struct lyap_address *a = lowerer->addresses[node.a];
    struct lyap_address *sorted = new_addresses(lowerer, terms),
                        *addresses = new_addresses(lowerer, count);
    for (size_t j = 0; j < terms; j++)
        start[target_of(&node, width, j) + 2] += !lyap_address_is_zero(a[j]);
    for (size_t j = 2; j < count + 2; j++)
        start[j] += start[j - 1];
    for (size_t j = 0; j < terms; j++)
        if (!lyap_address_is_zero(a[j]))
            sorted[start[target_of(&node, width, j) + 1]++] = a[j];

    uint32_t array = array_for(lowerer, k);
    for (size_t j = 0; j < count; j++) {
        size_t length = start[j + 1] - start[j];
        addresses[j] = length > 1 ? lyap_listing_address(lowerer->listing, array, j)
                       : length   ? sorted[start[j]]
                                  : zero;
        if (length > 1)
            lyap_listing_entry(
                lowerer->listing,
                (struct lyap_lane_step){
                    .kernel = lowerer->listing->kernels->total,
                    .inner = (uint32_t)length,
                    .a = lyap_listing_matrix(lowerer->listing, sorted + start[j], 1, length, false),
                    .out = lyap_lane_matrix_at(addresses[j])});
    }
    return addresses;
}

static const struct lyap_address *transposed_if(struct lowerer *lowerer,
                                                const struct lyap_address *addresses, size_t rows,
                                                size_t columns, bool transpose)
{
    if (!transpose)
        return addresses;
    struct lyap_address *result = new_addresses(lowerer, rows * columns);
    for (size_t k = 0; k < rows * columns; k++)
        result[k] = addresses[k % columns * rows + k / columns];
    return result;
}

static bool all_shared(const struct lowerer *lowerer, lyap_node node)
{
    for (size_t k = 0; k < count_of(lowerer, node); k++)
        if (lowerer->addresses[node][k].array != LYAP_SHARED)
            return false;
    return true;
}

static struct lyap_lane_matrix transposed(struct lyap_lane_matrix view)
{
    return (struct lyap_lane_matrix){view.array, view.at, view.across, view.down};
}

/* `addend` may be NULL. With a shared first factor, it works on the transposes. */
static struct lyap_address *lower_product(struct lowerer *lowerer, lyap_node k,
                                          const struct lyap_address *addend, uint32_t array)
{
    struct lyap_graph_node node = lyap_graph_at(lowerer->graph, k);
    size_t count = count_of(lowerer, k), inner = count_of(lowerer, node.a) / node.rows;
    bool swap = all_shared(lowerer, node.a);
    size_t rows = swap ? node.columns : node.rows, columns = count / rows;
    lyap_node left = swap ? node.b : node.a, right = swap ? node.a : node.b;
    const struct lyap_address *a = transposed_if(lowerer, lowerer->addresses[left], rows, inner,
                                                 swap ? !node.transpose_b : node.transpose_a);
    const struct lyap_address *b = transposed_if(lowerer, lowerer->addresses[right], inner, columns,
                                                 swap ? !node.transpose_a : node.transpose_b);
    struct lyap_lane_step step = {.kernel = lowerer->listing->kernels->product,
                                  .rows = (uint32_t)rows,
                                  .inner = (uint32_t)inner,
                                  .columns = (uint32_t)columns};
    struct lyap_address *addresses = new_addresses(lowerer, count);
    for (size_t j = 0; j < count; j++)
        addresses[j] = lyap_listing_address(lowerer->listing, array, j);
    step.a = lyap_listing_matrix(lowerer->listing, a, rows, inner, false);
    step.b = all_shared(lowerer, right)
                 ? lyap_listing_panels(lowerer->listing, b, inner, columns)
                 : lyap_listing_matrix(lowerer->listing, b, inner, columns, false);
    step.c = addend ? lyap_listing_matrix(lowerer->listing, addend, node.rows, node.columns, true)
                    : lyap_lane_matrix_at(zero);
    step.out = lyap_listing_matrix(lowerer->listing, addresses, node.rows, node.columns, false);
    if (swap)
        step.c = transposed(step.c), step.out = transposed(step.out);
    lyap_listing_step(lowerer->listing, step);
    lowerer->listing->flops += 2 * (double)(count * inner);
    return addresses;
}

/* A product that only a sum reads waits for it, and then starts from the other term. */
static bool is_waiting(const struct lowerer *lowerer, lyap_node node)
{
    return node != LYAP_NO_NODE && !lowerer->addresses[node];
}

static void settle(struct lowerer *lowerer, lyap_node node)
{
    if (is_waiting(lowerer, node))
        lowerer->addresses[node] = lower_product(lowerer, node, NULL, array_for(lowerer, node));
}

static struct lyap_address *lower_constant(struct lowerer *lowerer,
                                           const struct lyap_graph_node *node)
{
    struct lyap_address *addresses = new_addresses(lowerer, node->rows * node->columns);
    for (size_t k = 0; k < node->rows * node->columns; k++)
        addresses[k] = node->values[k] == 0
                           ? zero
                           : lyap_listing_share(lowerer->listing, (float)node->values[k]);
    return addresses;
}

static struct lyap_address *lower_node(struct lowerer *lowerer, lyap_node k)
{
    struct lyap_graph_node node = lyap_graph_at(lowerer->graph, k);
    lyap_node product = is_waiting(lowerer, node.b) ? node.b : node.a;
    if (node.op == LYAP_OP_ADD && is_waiting(lowerer, product) &&
        count_of(lowerer, product) == count_of(lowerer, k)) {
        lyap_node other = product == node.a ? node.b : node.a;
        settle(lowerer, other);
        return lower_product(lowerer, product, broadcast(lowerer, other, node.rows, node.columns),
                             array_for(lowerer, k));
    }
    settle(lowerer, node.a);
    settle(lowerer, node.b);
    switch (node.op) {
    case LYAP_OP_CONSTANT:
        return lower_constant(lowerer, &node);
    case LYAP_OP_DETACH:
        return lowerer->addresses[node.a];
    case LYAP_OP_MATMUL:
        return lowerer->readers[k] == 1 && !lowerer->output[k]
                   ? NULL
                   : lower_product(lowerer, k, NULL, array_for(lowerer, k));
    case LYAP_OP_SUM:
    case LYAP_OP_SCATTER:
        return lower_sums(lowerer, k);
    default:
        assert(node.op != LYAP_OP_INPUT);
        return lyap_operation(node.op)->single ? lower_entries(lowerer, k)
                                               : rearrange(lowerer, &node);
    }
}

static void open_ports(struct lowerer *lowerer, const struct lyap_lane_ports *ports)
{
    lyap_listing_array(lowerer->listing, 0);
    lyap_listing_share(lowerer->listing, 0);
    for (size_t k = 0; k < ports->input_count; k++) {
        size_t count = count_of(lowerer, ports->inputs[k]);
        uint32_t array =
            k < ports->shared ? LYAP_SHARED : lyap_listing_array(lowerer->listing, count);
        struct lyap_address *addresses = lowerer->addresses[ports->inputs[k]] =
            new_addresses(lowerer, count);
        for (size_t j = 0; j < count; j++)
            addresses[j] = array == LYAP_SHARED ? lyap_listing_share(lowerer->listing, 0)
                                                : lyap_address_in(array, j);
    }
    for (size_t k = 0; k < ports->output_count; k++)
        lowerer->output[ports->outputs[k]] =
            lyap_listing_array(lowerer->listing, count_of(lowerer, ports->outputs[k]));
    lowerer->listing->shared_inputs = lowerer->listing->shared_count - 1;
    lowerer->listing->first_temporary = lowerer->listing->array_count;
}

static void deliver(struct lowerer *lowerer, lyap_node node, uint32_t array)
{
    for (size_t k = 0; k < count_of(lowerer, node); k++) {
        struct lyap_address from = lowerer->addresses[node][k], to = lyap_address_in(array, k);
        if (from.array != to.array || from.at != to.at)
            lyap_listing_copy(lowerer->listing, from, to);
    }
}

struct lyap_listing lyap_lower(const struct lyap_graph *graph, const struct lyap_lane_ports *ports)
{
    size_t size = lyap_graph_size(graph);
    bool *needed = lyap_graph_needed(graph, ports->output_count, ports->outputs);
    struct lyap_listing listing = {.kernels = lyap_lane_kernels()};
    struct lowerer lowerer = {.graph = graph, .listing = &listing};
    lowerer.addresses = lyap_pool_alloc(&lowerer.pool, size, sizeof(struct lyap_address *));
    lowerer.readers = lyap_pool_alloc(&lowerer.pool, size, sizeof *lowerer.readers);
    lowerer.output = lyap_pool_alloc(&lowerer.pool, size, sizeof *lowerer.output);
    open_ports(&lowerer, ports);
    for (lyap_node k = 0; (size_t)k < size; k++) {
        struct lyap_graph_node node = lyap_graph_at(graph, k);
        if (needed[k] && node.a != LYAP_NO_NODE)
            lowerer.readers[node.a]++;
        if (needed[k] && node.b != LYAP_NO_NODE)
            lowerer.readers[node.b]++;
    }
    for (lyap_node k = 0; (size_t)k < size; k++)
        if (needed[k] && !lowerer.addresses[k])
            lowerer.addresses[k] = lower_node(&lowerer, k);
    size_t first_output = listing.first_temporary - ports->output_count;
    for (size_t k = 0; k < ports->output_count; k++)
        deliver(&lowerer, ports->outputs[k], (uint32_t)(first_output + k));
    lyap_pool_free(lowerer.pool);
    free(needed);
    return listing;
}
