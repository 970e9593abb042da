#include "model/initialise.h"

#include "base/memory.h"
#include "model/operator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GATE_SIZE 0.1
#define BIAS_SIZE 0.3

static void draw(double *values, size_t count, double size, struct lyap_random *random)
{
    for (size_t i = 0; i < count; i++)
        values[i] = size * lyap_random_normal(random);
}

/* Hidden weights start above zero, since the clamp gives the others no gradient. */
static void draw_positive(double *values, size_t count, double size, struct lyap_random *random)
{
    for (size_t i = 0; i < count; i++)
        values[i] = size * lyap_random_uniform(random, 0.5, 1.5);
}

static double fan(size_t inputs)
{
    return 1 / sqrt((double)inputs);
}

void lyap_icnn_initialise(struct lyap_weights *w, const struct lyap_plant *plant,
                          const struct lyap_icnn_shape *shape, struct lyap_random *random)
{
    size_t core = shape->states, width = shape->width,
           units = lyap_plant_declared_contexts(plant) + 1;
    size_t gates = units * width;
    lyap_weights_remove(w, "icnn.");
    lyap_weights_set_note(w, "icnn.rectifier", shape->rectifier == LYAP_RAMP ? "ramp" : "softplus");
    double *state = lyap_weights_add(w, 1, core, "icnn.fixed.states");
    for (size_t i = 0; i < core; i++)
        state[i] = (double)(shape->state ? shape->state[i] : i);
    for (size_t k = 0; k < shape->layers; k++) {
        if (k == 0 || shape->skips)
            draw(lyap_weights_add(w, core, width, "icnn.%zu.input", k), core * width, fan(core),
                 random);
        draw(lyap_weights_add(w, units, width, "icnn.%zu.bias", k), gates, BIAS_SIZE, random);
        if (k == 0)
            continue;
        draw_positive(lyap_weights_add(w, width, width, "icnn.%zu.hidden", k), width * width,
                      1 / (double)width, random);
        draw(lyap_weights_add(w, units, width, "icnn.%zu.gate_in", k), gates, GATE_SIZE, random);
        draw(lyap_weights_add(w, units, width, "icnn.%zu.gate_out", k), gates, GATE_SIZE, random);
    }
    draw_positive(lyap_weights_add(w, width, 1, "icnn.out.hidden"), width,
                  shape->output / (double)width, random);
    draw(lyap_weights_add(w, units, width, "icnn.out.gate_in"), gates, GATE_SIZE, random);
}

/* Splits a named state into cells, whose weights add up to 1. Returns their number. */
static size_t split_group(const struct lyap_plant *plant, size_t first, size_t most, double *cell)
{
    size_t size = plant->variable[first].size, cells = most && most < size ? most : size;
    for (size_t k = 0; k < cells; k++, cell += LYAP_CELL_FIELDS) {
        size_t start = k * size / cells, count = (k + 1) * size / cells - start;
        cell[LYAP_CELL_FIRST] = (double)(first + start);
        cell[LYAP_CELL_COUNT] = (double)count;
        cell[LYAP_CELL_WEIGHT] = (double)count / (double)size;
        for (size_t i = 0; i < count; i++)
            cell[LYAP_CELL_COORDINATE] +=
                plant->variable[first + start + i].coordinate / (double)count;
    }
    return cells;
}

/* States' coordinates are mapped onto [-1, 1]; cells of context follow, a unit apart. */
static void add_cells(struct lyap_weights *weights, const struct lyap_plant *plant,
                      const struct lyap_operator_shape *shape)
{
    double *table = lyap_doubles(lyap_plant_order(plant) * LYAP_CELL_FIELDS);
    double low = INFINITY, high = -INFINITY;
    size_t cells = 0, groups = 0;
    for (size_t i = 0; i < plant->states; i++) {
        low = fmin(low, plant->variable[i].coordinate);
        high = fmax(high, plant->variable[i].coordinate);
    }
    for (size_t i = 0; i < plant->states; i += plant->variable[i].size, groups++)
        cells += split_group(plant, i, shape->cells, table + cells * LYAP_CELL_FIELDS);
    for (size_t k = 0; k < cells; k++) {
        double *coordinate = &table[k * LYAP_CELL_FIELDS + LYAP_CELL_COORDINATE];
        *coordinate = high > low ? 2 * (*coordinate - low) / (high - low) - 1 : 0;
    }
    for (size_t j = 0; shape->context_nodes && j < lyap_plant_declared_contexts(plant);
         j++, groups++) {
        const double cell[] = {(double)(plant->states + j), 1, 2 + (double)j, 1};
        memcpy(table + cells++ * LYAP_CELL_FIELDS, cell, sizeof cell);
    }
    for (size_t k = 0; k < cells; k++)
        table[k * LYAP_CELL_FIELDS + LYAP_CELL_WEIGHT] /= (double)groups;
    memcpy(lyap_weights_add(weights, cells, LYAP_CELL_FIELDS, "operator.fixed.cells"), table,
           cells * LYAP_CELL_FIELDS * sizeof *table);
    free(table);
}

/* With too few for each state, those beyond the named ones take cosine modes, lowest first. */
static void add_readout(struct lyap_weights *weights, const struct lyap_plant *plant, size_t count)
{
    double *readout = lyap_weights_add(weights, plant->states, count, "operator.readout");
    size_t k = 0;
    for (; count == plant->states && k < count; k++)
        readout[k * count + k] = 1;
    for (size_t mode = 0; mode < plant->states && k < count; mode++) {
        for (size_t first = 0, size; first < plant->states && k < count; first += size) {
            size = plant->variable[first].size;
            for (size_t i = 0; i < size && mode < size; i++)
                readout[(first + i) * count + k] =
                    cos(M_PI * (double)mode * ((double)i + 0.5) / (double)size) / (double)size;
            k += mode < size;
        }
    }
}

void lyap_operator_initialise(struct lyap_weights *w, const struct lyap_plant *plant,
                              const struct lyap_operator_shape *shape, struct lyap_random *random)
{
    size_t c = shape->channels, hidden = shape->kernel_width, head = shape->head_width;
    size_t features =
        LYAP_FEATURE_CONTEXT + (shape->context_nodes ? 0 : lyap_plant_declared_contexts(plant));
    size_t gains = plant->inputs * shape->readouts;
    lyap_weights_remove(w, "operator.");
    lyap_weights_remove(w, "imported.");
    add_cells(w, plant, shape);
    add_readout(w, plant, shape->readouts);
    draw(lyap_weights_add(w, features, c, "operator.lift"), features * c, fan(features), random);
    for (size_t k = 0; k < shape->layers; k++) {
        draw(lyap_weights_add(w, 3, hidden, "operator.%zu.kernel_in", k), 3 * hidden, fan(2),
             random);
        draw(lyap_weights_add(w, hidden + 1, 1, "operator.%zu.kernel_out", k), hidden + 1,
             fan(hidden), random);
        draw(lyap_weights_add(w, c, c, "operator.%zu.mix", k), c * c, fan(c), random);
        draw(lyap_weights_add(w, 1, c, "operator.%zu.bias", k), c, GATE_SIZE, random);
    }
    draw(lyap_weights_add(w, c, head, "operator.head"), c * head, fan(c), random);
    draw(lyap_weights_add(w, 1, head, "operator.head_bias"), head, GATE_SIZE, random);
    draw(lyap_weights_add(w, head, gains, "operator.gains"), head * gains,
         shape->output * fan(head), random);
    lyap_weights_add(w, 1, gains, "operator.gains_bias");
}
