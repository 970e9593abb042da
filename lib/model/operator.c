#include "model/operator.h"

#include "base/memory.h"
#include "graph/program.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "model/icnn.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A kernel's factors reproduce each of its rows to this share of the largest. */
#define RANK_TOLERANCE 1e-6

/* The lift is linear, so the first layer needs only these four numbers of each cell. */
enum {
    VALUE,
    KERNEL_VALUE,
    COORDINATE,
    KERNEL_COORDINATE,
    FOLDED
};

/* kernel = left right, or `left` alone where `right` is NULL. */
struct kernel {
    size_t rank;
    float *left, *right;
};

struct operator_layer {
    struct kernel kernel;
    float *mix, *bias;
};

struct cell {
    unsigned first, count;
    float coordinate, kernel_coordinate;
};

/* Offsets into the work, in doubles. */
struct operator_offsets {
    size_t pooled, readout, value, spread, folded, shared, field[2], reduced, head[3], total;
};

struct lyap_operator {
    size_t states, inputs, cells, layers, channels, head_units, shared_features, readouts;
    size_t width, head_width, gain_width, cell_width; /* padded to whole vectors */
    struct cell *cell;
    double *factor; /* each state's share of its cell's value */
    double *size_weight, *readout, input_scale[LYAP_MAX_INPUTS];
    /* The first kernel acts on one row of values, so its factors are kept transposed. */
    struct operator_layer layer[LYAP_MAX_LAYERS];
    float *kernel_one, *shared_lift, *quadrature;
    float *head, *head_bias, *gains, *gains_bias;
    struct operator_offsets at;
    struct lyap_pool *pool;
};

static size_t padded(size_t count)
{
    return (count + LYAP_FLOAT_LANES - 1) / LYAP_FLOAT_LANES * LYAP_FLOAT_LANES;
}

static int check_cells(const struct lyap_tensor *cells, const struct lyap_plant *plant,
                       struct lyap_error *error)
{
    size_t next = 0;
    for (size_t k = 0; k < cells->rows; k++) {
        const double *cell = cells->values + k * LYAP_CELL_FIELDS;
        size_t most = next < plant->states ? plant->states - next : 1;
        if (cell[LYAP_CELL_FIRST] != (double)next ||
            !lyap_is_index(cell[LYAP_CELL_COUNT] - 1, most) || cell[LYAP_CELL_WEIGHT] < 0)
            return lyap_fail(error, "row %zu of operator.fixed.cells is not the next cell", k);
        next += (size_t)cell[LYAP_CELL_COUNT];
    }
    if (next != plant->states && next != lyap_plant_order(plant) - plant->parameters)
        return lyap_fail(error, "operator.fixed.cells does not cover the plant's states");
    return 0;
}

static bool check_layer(const struct lyap_weights *w, size_t k, size_t channels,
                        struct lyap_error *error)
{
    const struct lyap_tensor *kernel =
        lyap_weights_need(w, error, 3, LYAP_ANY_SIZE, "operator.%zu.kernel_in", k);
    if (kernel && !lyap_is_index((double)kernel->columns - 1, LYAP_MAX_WIDTH))
        return !lyap_fail(error, "a kernel has 1 to %d units", LYAP_MAX_WIDTH);
    return kernel &&
           lyap_weights_need(w, error, kernel->columns + 1, 1, "operator.%zu.kernel_out", k) &&
           lyap_weights_need(w, error, channels, channels, "operator.%zu.mix", k) &&
           lyap_weights_need(w, error, 1, channels, "operator.%zu.bias", k);
}

static int check_shapes(const struct lyap_weights *w, const struct lyap_plant *plant,
                        struct lyap_error *error)
{
    const size_t any = LYAP_ANY_SIZE, layers = lyap_weights_layers(w, "operator.");
    const struct lyap_tensor *cells =
        lyap_weights_need(w, error, any, LYAP_CELL_FIELDS, "operator.fixed.cells");
    const struct lyap_tensor *lift = lyap_weights_need(w, error, any, any, "operator.lift");
    const struct lyap_tensor *head = lyap_weights_need(w, error, 1, any, "operator.head_bias");
    const struct lyap_tensor *readout =
        lyap_weights_need(w, error, plant->states, any, "operator.readout");
    if (!cells || !lift || !head || !readout || check_cells(cells, plant, error))
        return -1;
    size_t channels = lift->columns, gains = plant->inputs * readout->columns;
    size_t features = LYAP_FEATURE_CONTEXT +
                      (lift->rows > LYAP_FEATURE_CONTEXT ? lyap_plant_declared_contexts(plant) : 0);
    if (layers > LYAP_MAX_LAYERS || channels - 1 >= LYAP_MAX_WIDTH ||
        head->columns - 1 >= LYAP_MAX_WIDTH || readout->columns - 1 >= LYAP_MAX_WIDTH)
        return lyap_fail(error, "an operator has 1 to %d layers, and widths of 1 to %d",
                         LYAP_MAX_LAYERS, LYAP_MAX_WIDTH);
    bool fits = lyap_weights_need(w, error, features, channels, "operator.lift") &&
                lyap_weights_need(w, error, channels, head->columns, "operator.head") &&
                lyap_weights_need(w, error, head->columns, gains, "operator.gains") &&
                lyap_weights_need(w, error, 1, gains, "operator.gains_bias");
    for (size_t k = 0; k < layers && fits; k++)
        fits = check_layer(w, k, channels, error);
    return fits ? 0 : -1;
}

/* A copy in single precision, perhaps transposed, with rows `stride` apart. */
static float *singles(struct lyap_operator *net, size_t rows, size_t columns, const double *values,
                      bool transpose, size_t stride)
{
    float *copy = lyap_pool_alloc(&net->pool, (transpose ? columns : rows) * stride, sizeof *copy);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            copy[transpose ? j * stride + i : i * stride + j] = (float)values[i * columns + j];
    return copy;
}

static float *tensor_singles(struct lyap_operator *net, const struct lyap_tensor *tensor)
{
    return singles(net, tensor->rows, tensor->columns, tensor->values, false,
                   padded(tensor->columns));
}

static double *evaluate_kernel(const struct lyap_weights *weights, const struct lyap_plant *plant,
                               size_t layer, size_t cells)
{
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_network network = lyap_network_open(graph, plant, weights);
    lyap_node node = lyap_network_kernel(&network, layer);
    struct lyap_program *program = lyap_program_new(graph, 0, NULL, 1, &node);
    double *kernel = lyap_doubles(cells * cells);
    double *work = lyap_doubles(lyap_program_work_size(program));
    lyap_program_run(program, work, NULL, &kernel);
    free(work);
    lyap_program_free(program);
    lyap_network_close(&network);
    lyap_graph_free(graph);
    return kernel;
}

/* Gram-Schmidt on the rows, the largest first. Returns the rank, or `most` + 1 if it is higher. */
static size_t row_basis(size_t n, const double *kernel, size_t most, double *basis)
{
    double *remaining = memcpy(lyap_doubles(n * n), kernel, n * n * sizeof *remaining), first = 0;
    size_t rank = 0;
    for (; rank <= most; rank++) {
        double *row = basis + rank * n, largest = 0;
        for (size_t i = 0; i < n; i++) {
            double length = sqrt(lyap_dot(n, remaining + i * n, remaining + i * n));
            for (size_t j = 0; j < n && length > largest; j++)
                row[j] = remaining[i * n + j] / length;
            largest = fmax(largest, length);
        }
        first = fmax(first, largest);
        if (largest <= RANK_TOLERANCE * first)
            break;
        for (size_t i = 0; i < n; i++)
            lyap_axpy(n, -lyap_dot(n, remaining + i * n, row), row, remaining + i * n);
    }
    free(remaining);
    return rank;
}

static struct kernel factor_kernel(struct lyap_operator *net, const double *kernel, bool transpose)
{
    size_t n = net->cells, most = (n - 1) / 2;
    double *right = lyap_doubles((most + 1) * n), *left = lyap_doubles(n * most);
    size_t rank = row_basis(n, kernel, most, right);
    struct kernel result = {.rank = n};
    if (rank > most) {
        result.left = singles(net, n, n, kernel, transpose, transpose ? padded(n) : n);
    } else {
        for (size_t i = 0; i < n; i++)
            lyap_matvec(rank, n, right, kernel + i * n, left + i * rank);
        result.rank = rank;
        result.left = singles(net, n, rank, left, transpose, transpose ? padded(n) : rank);
        result.right = singles(net, rank, n, right, transpose, transpose ? padded(rank) : n);
    }
    free(left), free(right);
    return result;
}

static void fold_lift(struct lyap_operator *net, const struct lyap_weights *weights,
                      const double *kernel)
{
    const struct lyap_tensor *lift = lyap_weights_find(weights, "operator.lift");
    const double *bias = lyap_weights_find(weights, "operator.0.bias")->values;
    size_t n = net->cells, c = net->channels, w = net->width;
    double *mixed = lyap_doubles(lift->rows * c);
    lyap_matmul(lift->rows, c, c, lift->values,
                lyap_weights_find(weights, "operator.0.mix")->values, mixed);
    lyap_axpy(c, 1, bias, mixed + LYAP_FEATURE_ONE * c);
    /* Each feature's row beside the row for its image under the kernel. */
    float *both = lyap_pool_alloc(&net->pool, lift->rows * 2 * w, sizeof *both);
    for (size_t i = 0; i < lift->rows * c; i++) {
        both[i / c * 2 * w + i % c] = (float)mixed[i];
        both[i / c * 2 * w + w + i % c] = (float)lift->values[i];
    }
    free(mixed);
    net->layer[0].mix = both;
    net->shared_lift = both + FOLDED * w;
    net->shared_features = lift->rows - LYAP_FEATURE_ONE;
    net->kernel_one = lyap_pool_alloc(&net->pool, n, sizeof(float));
    for (size_t i = 0; i < n; i++) {
        double one = 0, coordinate = 0;
        for (size_t j = 0; j < n; j++) {
            one += kernel[i * n + j];
            coordinate += kernel[i * n + j] * net->cell[j].coordinate;
        }
        net->kernel_one[i] = (float)one;
        net->cell[i].kernel_coordinate = (float)coordinate;
    }
}

static void read_cells(struct lyap_operator *net, const struct lyap_weights *weights)
{
    const struct lyap_tensor *cells = lyap_weights_find(weights, "operator.fixed.cells");
    const struct lyap_tensor *readout = lyap_weights_find(weights, "operator.readout");
    const double *scale = lyap_weights_find(weights, "fixed.scale")->values;
    size_t n = net->states;
    net->cells = cells->rows;
    net->readouts = readout->columns;
    net->cell = lyap_pool_alloc(&net->pool, net->cells, sizeof *net->cell);
    net->size_weight = lyap_pool_doubles(&net->pool, net->cells);
    net->quadrature = lyap_pool_alloc(&net->pool, net->cells, sizeof(float));
    net->factor = lyap_pool_doubles(&net->pool, n);
    net->readout = lyap_pool_doubles(&net->pool, net->readouts * n);
    for (size_t k = 0; k < net->cells; k++) {
        const double *row = cells->values + k * LYAP_CELL_FIELDS;
        struct cell cell = {(unsigned)row[LYAP_CELL_FIRST], (unsigned)row[LYAP_CELL_COUNT],
                            (float)row[LYAP_CELL_COORDINATE], 0};
        net->cell[k] = cell;
        net->quadrature[k] = (float)row[LYAP_CELL_WEIGHT];
        net->size_weight[k] = cell.first < n ? row[LYAP_CELL_WEIGHT] : 0;
        for (size_t i = cell.first; i < cell.first + cell.count && i < n; i++)
            net->factor[i] = 1 / (scale[i] * cell.count);
    }
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < net->readouts; k++)
            net->readout[k * n + i] = readout->values[i * net->readouts + k] / scale[i];
    memcpy(net->input_scale, scale + n, net->inputs * sizeof *scale);
}

static size_t reserve_floats(size_t *total, size_t count)
{
    return lyap_reserve(total, (count + 1) / 2);
}

static void lay_out_work(struct lyap_operator *net)
{
    struct operator_offsets *at = &net->at;
    at->pooled = lyap_reserve(&at->total, net->cells);
    at->readout = lyap_reserve(&at->total, net->readouts);
    at->value = reserve_floats(&at->total, net->cells);
    at->spread = reserve_floats(&at->total, net->cell_width);
    at->folded = reserve_floats(&at->total, net->cells * FOLDED);
    at->shared = reserve_floats(&at->total, 2 * net->width);
    at->head[0] = reserve_floats(&at->total, net->width);
    at->head[1] = reserve_floats(&at->total, net->head_width);
    at->head[2] = reserve_floats(&at->total, net->gain_width);
    at->field[0] = reserve_floats(&at->total, net->cells * net->width);
    at->field[1] = reserve_floats(&at->total, net->cells * net->width);
    at->reduced = reserve_floats(&at->total, (net->cells / 2 + 1) * net->width);
}

struct lyap_operator *lyap_operator_new(const struct lyap_weights *weights,
                                        const struct lyap_plant *plant, struct lyap_error *error)
{
    if (check_shapes(weights, plant, error))
        return NULL;
    struct lyap_operator *net = lyap_alloc(1, sizeof *net);
    const struct lyap_tensor *head = lyap_weights_find(weights, "operator.head");
    net->states = plant->states;
    net->inputs = plant->inputs;
    net->layers = lyap_weights_layers(weights, "operator.");
    net->channels = head->rows;
    read_cells(net, weights);
    net->width = padded(net->channels);
    net->head_width = padded(head->columns);
    net->gain_width = padded(net->inputs * net->readouts);
    net->cell_width = padded(net->cells);
    net->head_units = head->columns;
    for (size_t k = 0; k < net->layers; k++) {
        struct operator_layer *layer = &net->layer[k];
        double *kernel = evaluate_kernel(weights, plant, k, net->cells);
        layer->kernel = factor_kernel(net, kernel, k == 0);
        if (k == 0) {
            fold_lift(net, weights, kernel);
        } else {
            layer->mix = tensor_singles(net, lyap_weights_find(weights, "operator.%zu.mix", k));
            layer->bias = tensor_singles(net, lyap_weights_find(weights, "operator.%zu.bias", k));
        }
        free(kernel);
    }
    net->head = tensor_singles(net, head);
    net->head_bias = tensor_singles(net, lyap_weights_find(weights, "operator.head_bias"));
    net->gains = tensor_singles(net, lyap_weights_find(weights, "operator.gains"));
    net->gains_bias = tensor_singles(net, lyap_weights_find(weights, "operator.gains_bias"));
    lay_out_work(net);
    return net;
}

void lyap_operator_free(struct lyap_operator *net)
{
    if (net)
        lyap_pool_free(net->pool);
    free(net);
}

size_t lyap_operator_work_size(const struct lyap_operator *net)
{
    return net->at.total;
}

size_t lyap_operator_channels(const struct lyap_operator *net)
{
    return net->channels;
}

/* The policy's part of the work is only ever read as it was written. */
static float *floats_at(double *work, size_t place)
{
    return (float *)(void *)(work + place);
}

static float *row_times(size_t inner, size_t columns, const float *row, const float *matrix,
                        const float *bias, bool with_tanh, float *out)
{
    lyap_layer_apply(&(struct lyap_layer){1, columns, {{inner, 0, row, matrix}}, bias, with_tanh},
                     out);
    return out;
}

/* Writes each cell's value, and returns the feature for the error's size. */
static float pool_cells(const struct lyap_operator *net, const double *unit, double *work,
                        const double *z)
{
    double *pooled = work + net->at.pooled, square = LYAP_OPERATOR_FLOOR;
    float *value = floats_at(work, net->at.value);
    size_t k = 0;
    for (; k < net->cells && net->cell[k].first < net->states; k++) {
        size_t first = net->cell[k].first, count = net->cell[k].count;
        pooled[k] = count == 1 ? z[first] * net->factor[first]
                               : lyap_dot(count, z + first, net->factor + first);
        square += net->size_weight[k] * pooled[k] * pooled[k];
    }
    double inverse = 1 / sqrt(square);
    for (size_t i = 0; i < net->cells; i++)
        value[i] = (float)(i < k ? pooled[i] * inverse : unit[i - k]);
    return (float)(LYAP_OPERATOR_LOG_FACTOR * log(square));
}

static void first_layer(const struct lyap_operator *net, const double *unit, double *work,
                        const double *z)
{
    const struct kernel *kernel = &net->layer[0].kernel;
    float common[2 + LYAP_MAX_CONTEXTS] = {1, pool_cells(net, unit, work, z)};
    for (size_t j = 2; j < net->shared_features; j++)
        common[j] = (float)unit[j - 2];
    const float *shared = row_times(net->shared_features, 2 * net->width, common, net->shared_lift,
                                    NULL, false, floats_at(work, net->at.shared));
    const float *value = floats_at(work, net->at.value), *reduced = value;
    if (kernel->right)
        reduced = row_times(net->cells, padded(kernel->rank), value, kernel->right, NULL, false,
                            floats_at(work, net->at.reduced));
    const float *spread = row_times(kernel->rank, net->cell_width, reduced, kernel->left, NULL,
                                    false, floats_at(work, net->at.spread));
    float *folded = floats_at(work, net->at.folded);
    for (size_t k = 0; k < net->cells; k++) {
        folded[k * FOLDED + VALUE] = value[k];
        folded[k * FOLDED + KERNEL_VALUE] = spread[k];
        folded[k * FOLDED + COORDINATE] = net->cell[k].coordinate;
        folded[k * FOLDED + KERNEL_COORDINATE] = net->cell[k].kernel_coordinate;
    }
    const struct lyap_layer layer = {
        net->cells,
        net->width,
        {{FOLDED, FOLDED, folded, net->layer[0].mix}, {1, 1, net->kernel_one, shared + net->width}},
        shared,
        true};
    lyap_layer_apply(&layer, floats_at(work, net->at.field[0]));
}

static void next_layer(const struct lyap_operator *net, size_t k, double *work)
{
    const struct operator_layer *layer = &net->layer[k];
    const struct kernel *kernel = &layer->kernel;
    float *field = floats_at(work, net->at.field[(k - 1) % 2]), *reduced = field;
    if (kernel->right) {
        const struct lyap_layer reduce = {kernel->rank,
                                          net->width,
                                          {{net->cells, net->cells, kernel->right, field}},
                                          NULL,
                                          false};
        reduced = floats_at(work, net->at.reduced);
        lyap_layer_apply(&reduce, reduced);
    }
    const struct lyap_layer mix = {net->cells,
                                   net->width,
                                   {{net->channels, net->width, field, layer->mix},
                                    {kernel->rank, kernel->rank, kernel->left, reduced}},
                                   layer->bias,
                                   true};
    lyap_layer_apply(&mix, floats_at(work, net->at.field[k % 2]));
}

void lyap_operator_add(const struct lyap_operator *net, const double *unit, double *work,
                       const double *z, double *command, double *features)
{
    first_layer(net, unit, work, z);
    for (size_t k = 1; k < net->layers; k++)
        next_layer(net, k, work);
    const float *field = floats_at(work, net->at.field[(net->layers - 1) % 2]);
    const float *mean = row_times(net->cells, net->width, net->quadrature, field, NULL, false,
                                  floats_at(work, net->at.head[0]));
    const float *hidden = row_times(net->channels, net->head_width, mean, net->head, net->head_bias,
                                    true, floats_at(work, net->at.head[1]));
    const float *gain = row_times(net->head_units, net->gain_width, hidden, net->gains,
                                  net->gains_bias, false, floats_at(work, net->at.head[2]));
    double *readout = work + net->at.readout;
    lyap_matvec(net->readouts, net->states, net->readout, z, readout);
    for (size_t i = 0; i < net->inputs; i++)
        for (size_t k = 0; k < net->readouts; k++)
            command[i] += net->input_scale[i] * gain[i * net->readouts + k] * readout[k];
    for (size_t k = 0; features && k < net->channels; k++)
        features[k] = mean[k];
}
