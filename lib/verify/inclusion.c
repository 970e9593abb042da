#include "verify/inclusion.h"

#include "design/linear.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "plant/constraints.h"

#include <stdlib.h>
#include <string.h>

/* On a nonlinear plant, a gain may use this many times the LQR's share of each input. */
#define INPUT_ROOM 2
#define STRETCHES 4 /* a power of two */
#define EXTENT_ROUNDING 1.001
/* A column whose radius is under this share of its size is the same everywhere. */
#define CONSTANT 1e-11

/* [A B] of one function. Only the columns listed are enclosed anew for each cell. */
struct system {
    struct lyap_interval *matrix;
    size_t count, *column, *variable;
    void *lines; /* for a nonlinear plant with few enough variables, else NULL */
};

struct lyap_inclusion {
    const struct lyap_theorem *theorem;
    struct lyap_jacobian_enclosure of[LYAP_FUNCTION_MARGINS + 1];
    struct system system[LYAP_FUNCTION_MARGINS];
    size_t *argument; /* the states, then the inputs */
    double *extent;   /* of each variable from the equilibrium, within the level */
    struct lyap_interval *rest, *box;
    struct lyap_affine *line; /* the equilibrium's, and then a coordinate for each argument */
};

static void find_input_extents(struct lyap_inclusion *inclusion, double level)
{
    const struct lyap_theorem *theorem = inclusion->theorem;
    size_t n = theorem->plant->states, m = theorem->plant->inputs;
    double *p = lyap_doubles(n * n), *gain = lyap_doubles(m * n), operating[LYAP_MAX_CONTEXTS];
    lyap_theorem_middle(theorem, operating);
    lyap_linear_model(theorem->plant, theorem->model, operating, p, gain);
    double *solved = lyap_dense_copy(m * n, gain);
    lyap_dense_divide(m, n, solved, p);
    for (size_t k = 0; k < m; k++)
        LYAP_INPUTS(theorem->plant, inclusion->extent)
    [k] = INPUT_ROOM * sqrt(level * fabs(lyap_dot(n, solved + k * n, gain + k * n)));
    free(p), free(gain), free(solved);
}

static bool column_varies(const struct lyap_interval *column, size_t rows, size_t stride)
{
    double radius = 0, size = 0;
    for (size_t i = 0; i < rows; i++) {
        radius += lyap_interval_radius(column[i * stride]);
        size += lyap_interval_magnitude(column[i * stride]);
    }
    return radius > CONSTANT * size;
}

/* In a large linear plant, context seldom reaches more than a few columns. */
static void open_system(struct lyap_pool **pool, struct lyap_inclusion *inclusion,
                        enum lyap_point_function function)
{
    const struct lyap_plant *plant = inclusion->theorem->plant;
    struct system *system = &inclusion->system[function];
    size_t n = plant->states, width = n + plant->inputs;
    system->matrix = lyap_pool_alloc(pool, n * width, sizeof *system->matrix);
    system->column = lyap_pool_alloc(pool, 2 * width, sizeof(size_t));
    system->variable = system->column + width;
    memcpy(LYAP_CONTEXT(plant, inclusion->box), inclusion->theorem->range,
           plant->contexts * sizeof *inclusion->box);
    const struct lyap_interval *whole =
        plant->linear_in_state ? lyap_enclose_jacobian(&inclusion->of[function], inclusion->box,
                                                       width, inclusion->argument)
                               : NULL;
    if (whole)
        memcpy(system->matrix, whole, n * width * sizeof *whole);
    for (size_t k = 0; k < width; k++)
        if (!whole || column_varies(whole + k, n, width)) {
            system->column[system->count] = k;
            system->variable[system->count++] = inclusion->argument[k];
        }
    size_t dimensions = inclusion->theorem->coordinates + width;
    if (!plant->linear_in_state && dimensions <= LYAP_BOX_COORDINATES)
        system->lines = lyap_jacobian_lines_open(pool, inclusion->theorem, function, width,
                                                 inclusion->argument, dimensions);
}

struct lyap_inclusion *lyap_inclusion_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem, double level)
{
    const struct lyap_plant *plant = theorem->plant;
    size_t width = lyap_plant_point_size(plant);
    struct lyap_inclusion *inclusion = lyap_pool_alloc(pool, 1, sizeof *inclusion);
    const bool is_needed[] = {theorem->premises.pointwise, theorem->stepper,
                              lyap_plant_constraints(plant)->expressions};
    inclusion->theorem = theorem;
    for (size_t function = 0; function < LYAP_COUNT(is_needed); function++)
        if (is_needed[function])
            inclusion->of[function] = lyap_jacobian_enclosure_open(pool, theorem, function);
    inclusion->argument = lyap_pool_alloc(pool, width, sizeof(size_t));
    inclusion->extent = lyap_pool_doubles(pool, width);
    inclusion->rest = lyap_pool_alloc(pool, 2 * width, sizeof *inclusion->rest);
    inclusion->box = inclusion->rest + width;
    inclusion->line = lyap_pool_alloc(pool, width, sizeof *inclusion->line);
    for (size_t k = 0; k < plant->states + plant->inputs; k++)
        inclusion->argument[k] = k < plant->states ? k : k + plant->contexts;
    for (size_t i = 0; i < plant->states; i++)
        inclusion->extent[i] = EXTENT_ROUNDING * lyap_model_extent(theorem->model, i, level);
    if (!plant->linear_in_state)
        find_input_extents(inclusion, level);
    for (size_t function = 0; function < LYAP_FUNCTION_MARGINS; function++)
        if (is_needed[function])
            open_system(pool, inclusion, function);
    return inclusion;
}

void lyap_inclusion_move(struct lyap_inclusion *inclusion, const struct lyap_affine *equilibrium,
                         double *room)
{
    const struct lyap_plant *plant = inclusion->theorem->plant;
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        inclusion->rest[v] = equilibrium[v].range;
    memcpy(inclusion->line, equilibrium, lyap_plant_point_size(plant) * sizeof *equilibrium);
    for (size_t k = 0; k < plant->inputs; k++) {
        struct lyap_interval limits = inclusion->theorem->command[k];
        struct lyap_interval holding = LYAP_INPUTS(plant, inclusion->rest)[k];
        room[k] = lyap_round_down(fmin(limits.hi - holding.hi, holding.lo - limits.lo));
        if (!plant->linear_in_state)
            room[k] = fmin(room[k], LYAP_INPUTS(plant, inclusion->extent)[k]);
    }
}

/* The box about the equilibrium that holds this share of the way to any state of the level set. */
static void set_box(struct lyap_inclusion *inclusion, double share)
{
    const struct lyap_plant *plant = inclusion->theorem->plant;
    for (size_t v = 0; v < lyap_plant_point_size(plant); v++)
        inclusion->box[v] =
            lyap_interval_widen(inclusion->rest[v], lyap_round_up(share * inclusion->extent[v]));
}

/* Along the way from the equilibrium, a line's slopes in the arguments count for half. */
static void tighten(struct lyap_inclusion *inclusion, const struct system *system)
{
    size_t first = inclusion->theorem->coordinates;
    for (size_t k = 0; k < system->count; k++) {
        size_t v = inclusion->argument[k];
        inclusion->line[v].slope[first + k] = inclusion->extent[v];
        inclusion->line[v].range = inclusion->box[v];
    }
    if (!lyap_linear_bounder.run(system->lines, inclusion->line))
        return;
    for (size_t at = 0; at < inclusion->theorem->plant->states * system->count; at++) {
        struct lyap_affine entry = lyap_linear_bounder_line(system->lines, at);
        double radius = entry.radius;
        for (size_t j = 0; j < first + system->count; j++)
            radius = lyap_round_up(radius + fabs(entry.slope[j]) / (j < first ? 1 : 2));
        system->matrix[at] = lyap_interval_meet(
            lyap_interval_widen(lyap_interval_point(entry.centre), radius), system->matrix[at]);
    }
}

/* The matrix is the Jacobian's mean along the way from the equilibrium, most of which is near it.
 */
const struct lyap_interval *lyap_inclusion_system(struct lyap_inclusion *inclusion,
                                                  enum lyap_point_function function)
{
    const struct lyap_plant *plant = inclusion->theorem->plant;
    const struct system *system = &inclusion->system[function];
    int stretches = plant->linear_in_state ? 1 : STRETCHES;
    for (int stretch = 1; stretch <= stretches; stretch++) {
        set_box(inclusion, (double)stretch / stretches);
        for (size_t k = 0; k < plant->states + plant->inputs && plant->linear_in_state; k++)
            inclusion->box[inclusion->argument[k]] = lyap_interval_point(0);
        const struct lyap_interval *part = lyap_enclose_jacobian(
            &inclusion->of[function], inclusion->box, system->count, system->variable);
        if (!part)
            return NULL;
        for (size_t at = 0; at < plant->states * system->count; at++) {
            size_t row = at / system->count * (plant->states + plant->inputs);
            struct lyap_interval *entry = &system->matrix[row + system->column[at % system->count]];
            struct lyap_interval term = lyap_interval_scale(part[at], 1.0 / stretches);
            *entry = stretch > 1 ? lyap_interval_add(*entry, term) : term;
        }
    }
    if (system->lines)
        tighten(inclusion, system);
    return system->matrix;
}

bool lyap_inclusion_constraints(struct lyap_inclusion *inclusion, double *rows, double *limit)
{
    struct lyap_jacobian_enclosure *margins = &inclusion->of[LYAP_FUNCTION_MARGINS];
    size_t n = inclusion->theorem->plant->states;
    if (!margins->rows)
        return true;
    if (!lyap_enclose_jacobian(margins, inclusion->rest, 1, inclusion->argument))
        return false;
    for (size_t k = 0; k < margins->rows; k++)
        limit[k] = lyap_slope_bounder.range(margins->bounds, k).lo;
    set_box(inclusion, 1);
    const struct lyap_interval *gradient =
        lyap_enclose_jacobian(margins, inclusion->box, n, inclusion->argument);
    for (size_t at = 0; gradient && at < margins->rows * n; at++) {
        double doubt =
            lyap_round_up(lyap_interval_radius(gradient[at]) * inclusion->extent[at % n]);
        rows[at] = lyap_interval_middle(gradient[at]);
        limit[at / n] = lyap_round_down(limit[at / n] - doubt);
    }
    return gradient;
}
