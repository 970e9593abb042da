#include "verify/hessian_enclosure.h"

#include "linalg/dense.h"
#include "model/network.h"
#include "verify/bounder.h"

#include <stdlib.h>
#include <string.h>

#define CORE_PIECES 256   /* into which the ICNN's states are cut */
#define PATCHES 16        /* into which the contexts are cut, each with its own range of Hessians */
#define UNITY_ERROR 1e-12 /* of the blend's sum */

struct lyap_hessian_enclosure {
    const struct lyap_theorem *theorem;
    size_t states, contexts, rank, cores, nodes, patches_an_axis;
    const double *base, *table; /* P0, and S at each node */
    size_t base_rows;
    void *blend_bounds, *icnn_bounds;
    struct lyap_enclosure *share;
    struct lyap_interval *core_range, *patch[PATCHES], *range;
    double *middle; /* the channels' matrix, and one for each slope */
    double *half_lifted;
    struct lyap_hessian_form form;
    struct lyap_pool **pool; /* patches are added as cells reach them */
};

/* How many parts each of some axes may be cut into, for at most `total` pieces. */
static size_t parts_an_axis(size_t axes, size_t total)
{
    return axes ? (size_t)(pow((double)total, 1 / (double)axes) + 1e-9) : 1;
}

static size_t coordinates_for_hessian(const struct lyap_hessian_enclosure *hessian)
{
    size_t count = hessian->cores + hessian->contexts;
    return count <= LYAP_BOX_DIMENSIONS ? count : 0;
}

static void tape_hessian(struct lyap_hessian_enclosure *hessian, struct lyap_network *network,
                         const struct lyap_tensor *states, lyap_node context, double level)
{
    struct lyap_graph *graph = network->graph;
    size_t cores = hessian->cores, *index = lyap_alloc(cores, sizeof *index);
    hessian->core_range = lyap_pool_alloc(hessian->pool, cores, sizeof(struct lyap_interval));
    for (size_t k = 0; k < cores; k++) {
        index[k] = (size_t)states->values[k];
        hessian->form.basis[(hessian->rank + k) * hessian->states + index[k]] = 1;
        double extent = 1.001 * lyap_model_extent(hessian->theorem->model, index[k], level);
        hessian->core_range[k] = (struct lyap_interval){-extent, extent};
    }
    lyap_node core = lyap_graph_input(graph, 1, cores);
    lyap_node term = lyap_network_icnn(
        network, lyap_graph_scatter(graph, core, hessian->states, index), context);
    lyap_node *rows = lyap_alloc(cores, sizeof *rows);
    lyap_node gradient = lyap_graph_derivative(graph, term, LYAP_NO_NODE, core);
    for (size_t k = 0; k < cores; k++)
        rows[k] = lyap_graph_derivative(graph, lyap_graph_columns(graph, gradient, k, 1),
                                        LYAP_NO_NODE, core);
    const struct lyap_tape *tape = lyap_tape_new(hessian->pool, graph, 1 + (hessian->contexts > 0),
                                                 (lyap_node[]){core, context}, cores, rows);
    hessian->icnn_bounds = lyap_pool_adopt(
        hessian->pool, lyap_slope_bounder.open(tape, coordinates_for_hessian(hessian)));
    hessian->range = lyap_pool_alloc(hessian->pool, cores * cores, sizeof(struct lyap_interval));
    free(rows);
    free(index);
}

static void allocate(struct lyap_hessian_enclosure *hessian)
{
    struct lyap_hessian_form *form = &hessian->form;
    struct lyap_pool **pool = hessian->pool;
    size_t n = hessian->states, channels = form->channels = hessian->rank + hessian->cores;
    form->p = lyap_pool_doubles(pool, n * n);
    form->slope = lyap_pool_doubles(pool, hessian->contexts * n * n);
    form->basis = lyap_pool_doubles(pool, channels * n);
    form->radius = lyap_pool_doubles(pool, channels * channels);
    hessian->middle = lyap_pool_doubles(pool, (1 + hessian->contexts) * channels * channels);
    hessian->half_lifted = lyap_pool_doubles(pool, channels * n);
    hessian->share = lyap_pool_alloc(pool, hessian->nodes, sizeof *hessian->share);
}

struct lyap_hessian_enclosure *lyap_hessian_enclosure_new(struct lyap_pool **pool,
                                                          const struct lyap_theorem *theorem,
                                                          double level)
{
    const struct lyap_weights *weights = lyap_model_weights(theorem->model);
    const struct lyap_tensor *base = lyap_weights_find(weights, "quadratic.base");
    const struct lyap_tensor *basis = lyap_weights_find(weights, "quadratic.basis");
    const struct lyap_tensor *cores = lyap_weights_find(weights, "icnn.fixed.states");
    struct lyap_hessian_enclosure *hessian = lyap_pool_alloc(pool, 1, sizeof *hessian);
    *hessian = (struct lyap_hessian_enclosure){
        .theorem = theorem,
        .pool = pool,
        .states = theorem->plant->states,
        .contexts = theorem->plant->contexts,
        .rank = basis->rows,
        .cores = cores ? cores->rows * cores->columns : 0,
        .nodes = lyap_grid_nodes(lyap_model_grid(theorem->model)),
        .patches_an_axis = parts_an_axis(theorem->plant->contexts, PATCHES),
        .base = base->values,
        .base_rows = base->rows,
    };
    allocate(hessian);
    if (basis->rows) {
        hessian->table = lyap_weights_find(weights, "quadratic.core")->values;
        memcpy(hessian->form.basis, basis->values, basis->rows * basis->columns * sizeof(double));
    }
    struct lyap_graph *graph = lyap_graph_new();
    struct lyap_network network = lyap_network_open(graph, theorem->plant, weights);
    network.whole_ramps = true;
    lyap_node context =
        hessian->contexts ? lyap_graph_input(graph, 1, hessian->contexts) : LYAP_NO_NODE;
    lyap_node blend = lyap_network_blend(&network, context);
    const struct lyap_tape *tape =
        lyap_tape_new(pool, graph, hessian->contexts > 0, &context, 1, &blend);
    hessian->blend_bounds =
        lyap_pool_adopt(pool, lyap_linear_bounder.open(tape, hessian->contexts));
    if (cores)
        tape_hessian(hessian, &network, cores, context, level);
    lyap_network_close(&network);
    lyap_graph_free(graph);
    return hessian;
}

/* Neighbouring parts share their ends exactly, so together they cover the range. */
static struct lyap_interval part_of(struct lyap_interval range, size_t part, size_t parts)
{
    double step = (range.hi - range.lo) / (double)parts;
    return (struct lyap_interval){range.lo + step * (double)part,
                                  part + 1 == parts ? range.hi
                                                    : range.lo + step * (double)(part + 1)};
}

static struct lyap_interval *find_hessians(struct lyap_hessian_enclosure *hessian,
                                           const struct lyap_interval *patch)
{
    size_t cores = hessian->cores, parts = parts_an_axis(cores, CORE_PIECES);
    struct lyap_interval *hull = lyap_pool_alloc(hessian->pool, cores * cores, sizeof *hull);
    struct lyap_affine *line = lyap_alloc(cores + hessian->contexts, sizeof *line);
    for (size_t piece = 0; piece < (size_t)lround(pow((double)parts, (double)cores)); piece++) {
        for (size_t k = 0, digits = piece; k < cores + hessian->contexts; k++, digits /= parts) {
            struct lyap_interval range =
                k < cores ? part_of(hessian->core_range[k], digits % parts, parts)
                          : patch[k - cores];
            line[k] = coordinates_for_hessian(hessian) ? lyap_affine_along(range, k)
                                                       : lyap_affine_flat(range);
        }
        bool bounded = lyap_slope_bounder.run(hessian->icnn_bounds, line);
        for (size_t k = 0; k < cores * cores; k++) {
            struct lyap_interval entry =
                bounded ? lyap_slope_bounder.range(hessian->icnn_bounds, k) : LYAP_WHOLE_LINE;
            hull[k] = piece ? lyap_interval_hull(hull[k], entry) : entry;
        }
    }
    free(line);
    return hull;
}

/* Over every patch that the cell reaches into. */
static void gather_hessians(struct lyap_hessian_enclosure *hessian,
                            const struct lyap_interval *cell)
{
    size_t parts = hessian->patches_an_axis, entries = hessian->cores * hessian->cores;
    for (size_t k = 0; k < entries; k++)
        hessian->range[k] = (struct lyap_interval){INFINITY, -INFINITY};
    for (size_t index = 0; index < (size_t)lround(pow((double)parts, (double)hessian->contexts));
         index++) {
        struct lyap_interval patch[LYAP_MAX_CONTEXTS] = {0};
        bool reached = true;
        for (size_t j = 0, digits = index; j < hessian->contexts; j++, digits /= parts) {
            patch[j] = part_of(hessian->theorem->range[j], digits % parts, parts);
            if (hessian->theorem->subject == LYAP_SUBJECT_FIXED)
                patch[j] = cell[j];
            reached &= patch[j].lo <= cell[j].hi && patch[j].hi >= cell[j].lo;
            reached &= digits % parts == 0 || patch[j].lo < patch[j].hi;
        }
        if (reached && !hessian->patch[index])
            hessian->patch[index] = find_hessians(hessian, patch);
        for (size_t k = 0; reached && k < entries; k++)
            hessian->range[k] = lyap_interval_hull(hessian->range[k], hessian->patch[index][k]);
    }
}

static void set_entry(struct lyap_hessian_enclosure *hessian, size_t a, size_t b,
                      const struct lyap_enclosure *entry)
{
    size_t channels = hessian->form.channels;
    double scale = lyap_model_scale(hessian->theorem->model);
    double centre = entry->centre, radius = entry->radius;
    for (size_t j = 0; j < hessian->contexts; j++) {
        double *slope = hessian->middle + (1 + j) * channels * channels;
        slope[a * channels + b] = slope[b * channels + a] = scale * entry->slope[j];
        centre += entry->quadratic[j][j] / 2;
        for (size_t k = 0; k <= j; k++)
            radius += fabs(entry->quadratic[j][k]) / (k == j ? 2 : 1);
    }
    hessian->middle[a * channels + b] = hessian->middle[b * channels + a] = scale * centre;
    hessian->form.radius[a * channels + b] = hessian->form.radius[b * channels + a] =
        scale * radius;
}

/* The shares sum to 1, so blending each node's difference from the nearest leaves less slack. */
static void blend_table(struct lyap_hessian_enclosure *hessian)
{
    size_t rank = hessian->rank, nearest = 0;
    for (size_t node = 0; node < hessian->nodes; node++) {
        lyap_linear_bounder.enclose(hessian->blend_bounds, node, &hessian->share[node]);
        if (hessian->share[node].centre > hessian->share[nearest].centre)
            nearest = node;
    }
    for (size_t a = 0; a < rank; a++) {
        for (size_t b = 0; b <= a; b++) {
            const double *ab = hessian->table + a * rank + b, *ba = hessian->table + b * rank + a;
            double own = (ab[nearest * rank * rank] + ba[nearest * rank * rank]) / 2;
            struct lyap_enclosure entry = {.centre = own, .radius = UNITY_ERROR * fabs(own)};
            for (size_t node = 0; node < hessian->nodes; node++)
                lyap_enclosure_add(hessian->contexts, &entry,
                                   (ab[node * rank * rank] + ba[node * rank * rank]) / 2 - own,
                                   &hessian->share[node], &entry);
            set_entry(hessian, a, b, &entry);
        }
    }
}

/* result = basis' matrix basis */
static void lift(struct lyap_hessian_enclosure *hessian, const double *matrix, double *result)
{
    size_t n = hessian->states, channels = hessian->form.channels;
    memset(result, 0, n * n * sizeof *result);
    lyap_gemm("NN", channels, channels, n, 1, matrix, hessian->form.basis, 0, hessian->half_lifted);
    lyap_gemm("TN", n, channels, n, 1, hessian->form.basis, hessian->half_lifted, 0, result);
}

static void assemble(struct lyap_hessian_enclosure *hessian)
{
    struct lyap_hessian_form *form = &hessian->form;
    size_t n = hessian->states, block = form->channels * form->channels;
    double scale = lyap_model_scale(hessian->theorem->model);
    lift(hessian, hessian->middle, form->p);
    for (size_t j = 0; j < hessian->contexts; j++)
        lift(hessian, hessian->middle + (1 + j) * block, form->slope + j * n * n);
    for (size_t i = 0; i < n; i++) {
        if (hessian->base_rows == 1)
            form->p[i * n + i] += scale * hessian->base[i];
        for (size_t j = 0; hessian->base_rows > 1 && j < n; j++)
            form->p[i * n + j] += scale * (hessian->base[i * n + j] + hessian->base[j * n + i]) / 2;
    }
    double inner = lyap_norm(block, form->radius);
    for (size_t j = 0; j <= hessian->contexts; j++)
        inner += lyap_norm(block, hessian->middle + j * block);
    form->size = scale * lyap_norm(hessian->base_rows * n, hessian->base) +
                 inner * lyap_dot(form->channels * n, form->basis, form->basis);
}

const struct lyap_hessian_form *lyap_enclose_hessian(struct lyap_hessian_enclosure *hessian,
                                                     const struct lyap_interval *cell)
{
    const struct lyap_theorem *theorem = hessian->theorem;
    struct lyap_interval seen[LYAP_MAX_CONTEXTS] = {0};
    struct lyap_affine line[LYAP_MAX_CONTEXTS];
    hessian->form.coordinates = 0;
    for (size_t j = 0; j < hessian->contexts; j++) {
        seen[j] = theorem->subject == LYAP_SUBJECT_FIXED
                      ? lyap_interval_point(theorem->fixed_context[j])
                      : cell[j];
        line[j] = lyap_affine_along(seen[j], j);
        if (line[j].slope[j] != 0)
            hessian->form.coordinates = j + 1;
    }
    if (!lyap_linear_bounder.run(hessian->blend_bounds, line))
        return NULL;
    blend_table(hessian);
    size_t cores = hessian->cores;
    if (cores)
        gather_hessians(hessian, seen);
    for (size_t a = 0; a < cores; a++) {
        for (size_t b = 0; b <= a; b++) {
            struct lyap_interval entry =
                lyap_interval_meet(hessian->range[a * cores + b], hessian->range[b * cores + a]);
            if (a == b) /* the ICNN is convex */
                entry.lo = fmax(entry.lo, 0);
            set_entry(hessian, hessian->rank + a, hessian->rank + b,
                      &(struct lyap_enclosure){.centre = lyap_interval_middle(entry) / 2,
                                               .radius = lyap_interval_radius(entry) / 2});
        }
    }
    assemble(hessian);
    return isfinite(hessian->form.size) ? &hessian->form : NULL;
}
