#include "design/design.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "design/modes.h"
#include "design/spacing.h"
#include "design/steps.h"
#include "design/tuning.h"
#include "linalg/dense.h"
#include "plant/pitfalls.h"
#include "reference/tangent.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* V is designed to fall this many times as fast as alpha, or by as large a part of that as
   leaves the cost from any state below LYAP_SHIFT_PRICE times what alpha itself needs. */
#define RATE_MARGIN 2
#define MARGIN_HALVINGS 4
/* A state with no weight gets this share of the heaviest, so that P is positive definite. */
#define LIGHTEST 1e-6
/* The default loop's crossover frequency times its lag, the hold and the delay, in radians. */
#define MOST_LAG 0.6
/* Each softening makes commands this much dearer. It stops once the lag falls by too little. */
#define SOFTENING 4
#define MOST_SOFTENINGS 48
#define USEFUL_SOFTENING 0.85
/* A loop that undoes this much of an error in a tick is limited by the tick, not its weights. */
#define DEADBEAT 0.5
#define MOST_PASSES 4
#define MOST_FINENESS 4
/* With no LQR to set the pace, the estimator and the alarms take the loop to last so many ticks. */
#define TICKS_WITHOUT_LQR 50

struct node_solution {
    bool solved, decays;
    double lag;
    double rate, softness; /* that it was solved for */
};

/* Everything is in balanced units. */
struct designer {
    const struct lyap_config *config;
    const struct lyap_plant *plant;
    size_t states, inputs, nodes;
    bool tunes, is_unstabilisable;
    double period, alpha, rate, softness;
    double least_rate; /* the shift that goes with the default weights */
    double setpoint[LYAP_MAX_INPUTS];
    double *weight; /* of states, then inputs */
    struct lyap_grid grid;
    struct lyap_linear *linear;
    struct node_solution *outcome;
    double *p, *k;
    struct lyap_pool *pool;
};

static int check_weights(const struct lyap_config *config, const struct lyap_plant *plant,
                         struct lyap_error *error)
{
    for (size_t k = 0; k < config->weights.count; k++) {
        const struct lyap_named *entry = &config->weights.entry[k];
        size_t first, count;
        if (lyap_plant_find(plant, entry->name, entry->place, &first, &count, error))
            return -1;
        if (first >= plant->states && first < lyap_plant_order(plant))
            return lyap_fail_at(error, entry->place,
                                "weights take states and inputs, and %s is context", entry->name);
        if (first >= plant->states && entry->value == 0)
            return lyap_fail_at(error, entry->place, "the weight of the input %s must be above 0",
                                entry->name);
    }
    return 0;
}

/*
 * Beside weights that are given, a state at its scale costs as much as an input at its limit. A
 * sized state's elements share that in part: at full weight a fine field would swamp the rest, and
 * at none V would be too flat in each element to bound it.
 */
int lyap_design_weights(const struct lyap_config *config, const struct lyap_plant *plant,
                        double *weight, struct lyap_error *error)
{
    size_t n = plant->states;
    for (size_t i = 0; i < n + plant->inputs; i++) {
        size_t at = i < n ? i : i + plant->contexts;
        double share = i < n ? 1 / sqrt((double)plant->variable[i].size) : 1;
        weight[at] = share / pow(lyap_model_unit(plant, i), 2);
    }
    if (check_weights(config, plant, error))
        return -1;
    return lyap_plant_assign(plant, &config->weights, weight, error);
}

static int read_weights(struct designer *d, struct lyap_error *error)
{
    const struct lyap_plant *plant = d->plant;
    size_t n = d->states;
    double *given = lyap_pool_doubles(&d->pool, lyap_plant_point_size(plant)), heaviest = 0;
    d->weight = lyap_pool_doubles(&d->pool, n + d->inputs);
    int status = lyap_design_weights(d->config, plant, given, error);
    for (size_t i = 0; i < n + d->inputs; i++) {
        d->weight[i] = given[i < n ? i : i + plant->contexts] * pow(lyap_linear_unit(plant, i), 2);
        heaviest = fmax(heaviest, i < n ? d->weight[i] : 0);
    }
    for (size_t i = 0; i < n; i++)
        if (d->weight[i] == 0)
            d->weight[i] = LIGHTEST * (heaviest > 0 ? heaviest : 1);
    return status;
}

static double ticks_of_lag(const struct designer *d)
{
    return (fmax(d->period, lyap_plant_sample_period(d->plant)) + d->config->sensor_delay +
            lyap_plant_sample_delay(d->plant)) /
           d->period;
}

static struct lyap_lqr lqr_at(const struct designer *d, size_t node)
{
    return (struct lyap_lqr){&d->linear[node], d->setpoint, d->p + node * d->states * d->states,
                             d->k + node * d->inputs * d->states};
}

static void solve_node(void *shared, size_t node, size_t worker)
{
    struct designer *d = shared;
    struct lyap_linear *linear = &d->linear[node];
    struct node_solution *outcome = &d->outcome[node];
    if (outcome->rate == d->rate && outcome->softness == d->softness)
        return;
    lyap_linear_sample(linear, d->period);
    size_t n = d->states, m = d->inputs;
    double *p = d->p + node * n * n, *k = d->k + node * m * n;
    (void)worker;
    *outcome = (struct node_solution){.rate = d->rate, .softness = d->softness};
    outcome->solved = lyap_solve_lqr(linear, d->weight, d->softness, d->rate, p, k);
    if (!outcome->solved)
        return;
    const struct lyap_lqr lqr = lqr_at(d, node);
    outcome->decays = lyap_linear_decays(linear, p, k, (d->rate + d->alpha) / 2);
    if (!d->config->weights.count)
        outcome->lag = lyap_lqr_crossover(&lqr) * d->period * ticks_of_lag(d);
}

static double shortfall(struct node_solution outcome)
{
    return !outcome.solved ? INFINITY : outcome.lag + (outcome.decays ? 0 : 1e3 * MOST_LAG);
}

static size_t solve_grid(struct designer *d)
{
    size_t worst = 0;
    lyap_parallel(d->nodes, 0, solve_node, d);
    for (size_t node = 1; node < d->nodes; node++)
        worst = shortfall(d->outcome[node]) > shortfall(d->outcome[worst]) ? node : worst;
    return worst;
}

/*
 * A gain that is too high for the tick meets the held step but not the continuous condition, and
 * one too high for the delay leans wholly on the predictor. Finds the least softness that mends
 * both at one node, or as much as softness can.
 */
static double soften(struct designer *d, size_t node)
{
    struct node_solution best = d->outcome[node];
    double chosen = d->softness;
    for (int i = 0; i < MOST_SOFTENINGS && shortfall(best) > MOST_LAG; i++) {
        d->softness *= SOFTENING;
        solve_node(d, node, 0);
        struct node_solution next = d->outcome[node];
        bool useful = !best.decays || next.lag < USEFUL_SOFTENING * best.lag;
        if (!next.solved || (!useful && next.lag < DEADBEAT * ticks_of_lag(d)))
            break;
        if (useful && next.decays)
            best = next, chosen = d->softness;
    }
    return chosen;
}

/* A margin on the rate is dear where it needs a mode that the inputs barely reach, or much more of
 * the inputs. */
static void choose_rate(struct designer *d)
{
    const double least = LYAP_LEAST_RATE_MARGIN * d->alpha, most = RATE_MARGIN * d->alpha;
    size_t n = d->states, node = d->nodes / 2;
    const double *p = d->p + node * n * n;
    d->rate = least;
    solve_node(d, node, 0);
    double *modest = lyap_dense_copy(n * n, p);
    bool hopeless = !d->outcome[node].solved, cheap = false;
    for (int halving = 0; halving < MARGIN_HALVINGS && !cheap && !hopeless; halving++) {
        d->rate = least + ldexp(most - least, -halving);
        solve_node(d, node, 0);
        cheap = d->outcome[node].solved &&
                lyap_dense_is_positive(n, modest, -1.0 / LYAP_SHIFT_PRICE, p);
    }
    d->rate = cheap ? d->rate : least;
    free(modest);
}

/* The rate at which the LQR is sure to bring V down from tick to tick, at its worst node. */
static double slowest_rate(const struct designer *d)
{
    double rate = INFINITY;
    for (size_t node = 0; node < d->nodes; node++) {
        struct lyap_lqr lqr = lqr_at(d, node);
        if (!node || !lyap_linear_held_decays(lqr.linear, lqr.p, lqr.k, rate))
            rate = lyap_linear_decay(lqr.linear, lqr.p, lqr.k).held;
    }
    return rate;
}

/* Tuned weights come with a shift of their own, which is kept if it is enough for alpha. */
static bool tuning_suffices(struct designer *d)
{
    d->rate = d->least_rate;
    return d->tunes && d->outcome[solve_grid(d)].solved &&
           slowest_rate(d) >= RATE_MARGIN * d->alpha;
}

static int solve(struct designer *d, struct lyap_error *error)
{
    if (!tuning_suffices(d) && d->alpha > 0)
        choose_rate(d);
    d->rate = fmax(d->rate, d->least_rate);
    size_t worst = solve_grid(d);
    if (!d->outcome[worst].solved) {
        d->rate = LYAP_LEAST_RATE_MARGIN * d->alpha;
        worst = solve_grid(d);
    }
    for (int pass = 0; pass < MOST_PASSES && d->outcome[worst].solved; pass++) {
        if (shortfall(d->outcome[worst]) <= MOST_LAG)
            break;
        double before = d->softness;
        d->softness = soften(d, worst);
        if (d->softness == before) {
            solve_node(d, worst, 0);
            break;
        }
        worst = solve_grid(d);
    }
    d->is_unstabilisable = !d->outcome[worst].solved;
    if (d->is_unstabilisable)
        return lyap_modes_refuse_unstabilisable(&d->linear[worst], d->alpha, error);
    return 0;
}

static double round_up_to_two_digits(double value)
{
    char text[32];
    double digit = pow(10, floor(log10(value)) - 1);
    snprintf(text, sizeof text, "%.2g", ceil(value / digit) * digit);
    return strtod(text, NULL);
}

/* Leaves the designer as it found it, so that a file which states this alpha gets this design. */
static int choose_alpha(struct designer *d, struct lyap_error *error)
{
    d->alpha = 0;
    if (solve(d, error))
        return -1;
    struct lyap_lqr middle = lqr_at(d, d->nodes / 2);
    double most = LYAP_ALPHA_SHARE * slowest_rate(d);
    d->is_unstabilisable = !(most > 0);
    if (d->is_unstabilisable)
        return lyap_modes_refuse_unstabilisable(middle.linear, 0, error);
    d->alpha = round_up_to_two_digits(lyap_steps_pace(&middle, most).alpha);
    d->softness = 1;
    memset(d->outcome, 0, d->nodes * sizeof *d->outcome);
    return 0;
}

static int choose_weights(struct designer *d, struct lyap_error *error)
{
    double context[LYAP_MAX_CONTEXTS];
    struct lyap_linear middle;
    lyap_spacing_sample(&d->grid, 0, context);
    int status = lyap_linear_open(&middle, d->plant, context, d->setpoint, error);
    if (!status) {
        lyap_linear_sample(&middle, d->period);
        d->least_rate = lyap_tune(&middle, d->setpoint, ticks_of_lag(d), d->weight);
    }
    lyap_linear_close(&middle);
    return status;
}

static void close_grid(struct designer *d)
{
    for (size_t node = 0; node < d->nodes; node++)
        lyap_linear_close(&d->linear[node]);
}

static int open_grid(struct designer *d, struct lyap_error *error)
{
    close_grid(d);
    d->nodes = lyap_grid_nodes(&d->grid);
    d->linear = lyap_pool_alloc(&d->pool, d->nodes, sizeof *d->linear);
    d->outcome = lyap_pool_alloc(&d->pool, d->nodes, sizeof *d->outcome);
    d->p = lyap_pool_doubles(&d->pool, d->nodes * d->states * d->states);
    d->k = lyap_pool_doubles(&d->pool, d->nodes * d->inputs * d->states);
    for (size_t node = 0; node < d->nodes; node++) {
        double context[LYAP_MAX_CONTEXTS];
        lyap_grid_context(&d->grid, node, context);
        if (lyap_linear_open(&d->linear[node], d->plant, context, d->setpoint, error))
            return -1;
    }
    return 0;
}

static int check_detectable(const struct designer *d, struct lyap_error *error)
{
    const size_t sample[] = {d->nodes / 2, 0, d->nodes - 1};
    for (size_t i = 0; i < LYAP_COUNT(sample) && i < d->nodes; i++)
        if (lyap_modes_check_detectable(&d->linear[sample[i]], d->period, error))
            return -1;
    return 0;
}

/* Screens the blended design between the nodes. */
static bool blend_decays(const struct designer *d)
{
    size_t n = d->states, m = d->inputs;
    double *p = lyap_doubles(n * n), *k = lyap_doubles(m * n);
    bool decays = true;
    for (size_t sample = 0; sample < d->nodes && decays; sample++) {
        double context[LYAP_MAX_CONTEXTS];
        struct lyap_blend blend;
        struct lyap_linear linear;
        struct lyap_error ignored;
        lyap_spacing_sample(&d->grid, sample, context);
        lyap_grid_locate(&d->grid, context, &blend);
        lyap_grid_mix(&d->grid, &blend, LYAP_NO_AXIS, n * n, d->p, p);
        lyap_grid_mix(&d->grid, &blend, LYAP_NO_AXIS, m * n, d->k, k);
        if (!lyap_linear_open(&linear, d->plant, context, d->setpoint, &ignored)) {
            lyap_linear_sample(&linear, d->period);
            decays = lyap_linear_decays(&linear, p, k, d->alpha);
        }
        lyap_linear_close(&linear);
    }
    free(p), free(k);
    return decays;
}

static int design_grid(struct designer *d, struct lyap_error *error)
{
    for (size_t fineness = 1; fineness <= MOST_FINENESS; fineness *= 2) {
        if (lyap_spacing_plan(&d->grid, d->plant, d->setpoint, fineness, error) ||
            open_grid(d, error) || check_detectable(d, error))
            return -1;
        if (fineness == 1 && d->tunes && choose_weights(d, error))
            return -1;
        if ((isnan(d->alpha) && choose_alpha(d, error)) || solve(d, error))
            return -1;
        if (d->nodes == 1 || blend_decays(d))
            break;
    }
    return 0;
}

/* Scales may be far from the states' real sizes, so P is judged where its diagonal is at most 1. */
static void store_units(const struct designer *d, struct lyap_weights *weights)
{
    size_t n = d->states;
    double *unit = lyap_weights_add(weights, 1, n, "fixed.unit");
    for (size_t i = 0; i < n; i++) {
        double largest = 0;
        for (size_t node = 0; node < d->nodes; node++)
            largest = fmax(largest, d->p[(node * n + i) * n + i]);
        unit[i] = exp2(floor(-log2(largest) / 2));
    }
}

/* Of a state or an input as it was solved for, in the plant's own units. */
static double solved_weight(const struct designer *d, size_t i)
{
    return d->weight[i] * (i < d->states ? 1 : d->softness) / pow(d->linear[0].scale[i], 2);
}

/* For the slow step, which solves at other setpoints. There only the shift assures alpha. */
static void store_problem(struct designer *d, struct lyap_weights *weights)
{
    const struct lyap_linear *linear = &d->linear[0];
    double *weight = lyap_pool_doubles(&d->pool, d->states + d->inputs);
    for (size_t i = 0; i < d->states + d->inputs; i++)
        weight[i] = solved_weight(d, i);
    double rate = fmax(d->rate, LYAP_LEAST_RATE_MARGIN * d->alpha);
    lyap_lqr_problem_store(&(struct lyap_lqr_problem){weight, linear->point, rate, d->period},
                           d->plant, weights);
}

static struct lyap_weights *store(struct designer *d)
{
    size_t n = d->states, m = d->inputs;
    const double *scale = d->linear[0].scale;
    struct lyap_weights *weights = lyap_model_blank(d->plant, &d->grid);
    lyap_weights_set_note(weights, "design.decay", "%.3g", slowest_rate(d));
    double *gain = lyap_weights_add(weights, d->nodes, m * n, "lqr.gain");
    for (size_t i = 0; i < d->nodes * m * n; i++)
        gain[i] = d->k[i] * scale[n + i / n % m] / scale[i % n];
    for (size_t row = 0; row < d->nodes * n; row++)
        for (size_t j = 0; j < n; j++)
            d->p[row * n + j] /= scale[row % n] * scale[j];
    store_units(d, weights);
    if (!d->plant->linear_in_state && n <= LYAP_DENSE_STATES)
        store_problem(d, weights);
    lyap_design_compress(weights, n, d->nodes, d->p);
    lyap_weights_set_note(weights, "design.program", "lyapctl %s", PACKAGE_VERSION);
    lyap_weights_set_note(weights, "design.alpha", "%g", d->alpha);
    lyap_weights_set_note(weights, "design.rate", "%g", d->rate);
    lyap_weights_set_note(weights, "design.period", "%g", d->period);
    lyap_weights_set_note(weights, "design.delay", "%g", d->config->sensor_delay);
    lyap_weights_set_note(weights, "design.softness", "%g", d->softness);
    return weights;
}

/* For a plant with no LQR. V only measures the error then, in the states' scales. */
static struct lyap_weights *without_lqr(const struct lyap_config *config,
                                        const struct lyap_plant *plant)
{
    size_t n = plant->states;
    struct lyap_grid grid = {.axes = lyap_plant_declared_contexts(plant)};
    for (size_t j = 0; j < grid.axes; j++) {
        const struct lyap_variable *context = LYAP_CONTEXT(plant, plant->variable) + j;
        grid.axis[j] = (struct lyap_axis){context->min, context->max, 1};
    }
    lyap_grid_hold_parameters(&grid, plant);
    struct lyap_weights *weights = lyap_model_blank(plant, &grid);
    double *p = lyap_doubles(n * n);
    for (size_t i = 0; i < n; i++)
        p[i * (n + 1)] = pow(plant->variable[i].scale, -2);
    lyap_weights_add(weights, 1, plant->inputs * n, "lqr.gain");
    lyap_design_compress(weights, n, 1, p);
    lyap_weights_set_note(weights, "design.lqr", "none");
    lyap_weights_set_note(weights, "design.alpha", "%g",
                          isnan(config->alpha) ? config->fast_hz / TICKS_WITHOUT_LQR
                                               : config->alpha);
    free(p);
    return weights;
}

static struct lyap_weights *design(const struct lyap_config *config, const struct lyap_plant *plant,
                                   bool tunes, double *solved, struct lyap_error *error)
{
    struct designer d = {.config = config,
                         .plant = plant,
                         .states = plant->states,
                         .inputs = plant->inputs,
                         .period = 1 / config->fast_hz,
                         .tunes = tunes,
                         .alpha = config->alpha,
                         .softness = 1};
    struct lyap_weights *weights = NULL;
    lyap_dense_serial();
    /* A caller may flush subnormals, and the far end of a long chain of states needs them. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    bool is_posed =
        !read_weights(&d, error) && !lyap_linear_setpoint(config, plant, d.setpoint, error);
    if (is_posed && !design_grid(&d, error))
        weights = store(&d);
    else if (d.is_unstabilisable && config->decay == LYAP_DECAY_NEVER)
        weights = without_lqr(config, plant);
    else if (is_posed)
        lyap_blame_pitfall(plant, error);
    for (size_t i = 0; solved && weights && i < d.states + d.inputs; i++)
        solved[i < d.states ? i : i + plant->contexts] = solved_weight(&d, i);
    close_grid(&d);
    lyap_pool_free(d.pool);
    fesetenv(&callers);
    return weights;
}

struct lyap_weights *lyap_design(const struct lyap_config *config, const struct lyap_plant *plant,
                                 struct lyap_error *error)
{
    return design(config, plant, !config->weights.count, NULL, error);
}

bool lyap_design_solved_weights(const struct lyap_config *config, const struct lyap_plant *plant,
                                double *weight)
{
    struct lyap_error refusal;
    struct lyap_weights *weights = design(config, plant, !config->weights.count, weight, &refusal);
    bool solved = weights;
    lyap_weights_free(weights);
    return solved;
}

struct lyap_weights *lyap_design_untuned(const struct lyap_config *config,
                                         const struct lyap_plant *plant, struct lyap_error *error)
{
    return design(config, plant, false, NULL, error);
}

struct lyap_model *lyap_design_model(struct lyap_config *config, const struct lyap_plant *plant,
                                     struct lyap_error *error)
{
    struct lyap_model *model = NULL;
    if (config->model) {
        model = lyap_model_load(config->model, plant, error);
    } else {
        struct lyap_weights *weights = lyap_design(config, plant, error);
        model = weights ? lyap_model_new(plant->path, weights, plant, error) : NULL;
        lyap_weights_free(weights);
    }
    if (model)
        lyap_model_default_alpha(lyap_model_weights(model), config);
    if (model && lyap_model_fit_bound(model, config, error)) {
        lyap_model_free(model);
        return NULL;
    }
    return model;
}
