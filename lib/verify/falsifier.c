#include "verify/falsifier.h"

#include "graph/program.h"
#include "plant/constraints.h"
#include "verify/claim.h"
#include "verify/cutting_planes.h"

#include <string.h>

#define BISECTIONS 16
#define ROUNDS 30
#define NUDGE 1e-5     /* the step of a difference quotient, in half ranges */
#define PROGRESS 0.998 /* a failure is of interest only under this share of the lowest's V */
#define RANDOM_RAYS 256
#define NEARBY_RAYS 256

struct lyap_falsifier {
    const struct lyap_theorem *theorem;
    struct lyap_rays *rays;
    struct lyap_program *program;
    struct lyap_cutting_planes *planes;
    size_t cuts;
    double V, *work, *z, *x, *margin;
    double *value, *above, *below, *slope; /* of each condition; the last has a row for each */
};

struct lyap_falsifier *lyap_falsifier_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem)
{
    struct lyap_falsifier *falsifier = lyap_pool_alloc(pool, 1, sizeof *falsifier);
    struct lyap_claim_graph claim = lyap_claim_graph_build(theorem);
    size_t conditions = claim.cuts + LYAP_CONDITIONS_ON_V;
    double **lists[] = {&falsifier->margin, &falsifier->value, &falsifier->above,
                        &falsifier->below};
    falsifier->theorem = theorem;
    falsifier->rays = lyap_rays_new(pool, theorem);
    falsifier->program = lyap_program_in(pool, claim.graph, LYAP_CLAIM_INPUTS, claim.input,
                                         LYAP_CLAIM_HELD_BOUND, claim.output);
    lyap_graph_free(claim.graph);
    falsifier->planes = lyap_cutting_planes_new(pool, theorem);
    falsifier->cuts = claim.cuts;
    falsifier->work = lyap_pool_doubles(pool, lyap_program_work_size(falsifier->program));
    falsifier->z = lyap_pool_doubles(pool, theorem->plant->states);
    falsifier->x = lyap_pool_doubles(pool, theorem->plant->states);
    for (size_t k = 0; k < LYAP_COUNT(lists); k++)
        *lists[k] = lyap_pool_doubles(pool, conditions);
    falsifier->slope = lyap_pool_doubles(pool, conditions * theorem->plant->inputs);
    return falsifier;
}

bool lyap_falsifier_move(struct lyap_falsifier *falsifier, const double *operating)
{
    return lyap_rays_move(falsifier->rays, operating);
}

static void evaluate(struct lyap_falsifier *falsifier, const double *u, double *conditions)
{
    lyap_program_run(
        falsifier->program, falsifier->work,
        (const double *[]){falsifier->z, falsifier->rays->equilibrium, falsifier->x, u},
        (double *[]){&falsifier->V, falsifier->margin, conditions});
}

static void find_slopes(struct lyap_falsifier *falsifier, double *u)
{
    size_t m = falsifier->theorem->plant->inputs;
    for (size_t j = 0; j < m; j++) {
        double kept = u[j], step = NUDGE * lyap_interval_radius(falsifier->theorem->command[j]);
        u[j] = kept + step;
        evaluate(falsifier, u, falsifier->above);
        u[j] = kept - step;
        evaluate(falsifier, u, falsifier->below);
        u[j] = kept;
        for (size_t k = 0; k < falsifier->cuts + LYAP_CONDITIONS_ON_V; k++)
            falsifier->slope[k * m + j] = (falsifier->above[k] - falsifier->below[k]) / (2 * step);
    }
}

/* Whether some condition is broken at the command last evaluated. `found` gathers which. */
static bool note_failures(const struct lyap_falsifier *falsifier, bool *decay_broken,
                          struct lyap_counterexample *found)
{
    bool is_broken = false;
    for (size_t k = 0; k < falsifier->cuts + LYAP_CONDITIONS_ON_V; k++) {
        if (falsifier->value[k] <= 0)
            continue;
        is_broken = true;
        if (!isfinite(falsifier->value[k])) {
            found->failure = LYAP_FAILS_UNDEFINED;
            return true;
        }
        if (k < falsifier->cuts)
            found->cut = k;
        else
            *decay_broken = true;
    }
    found->failure = found->cut == SIZE_MAX ? LYAP_FAILS_TO_DECAY
                     : *decay_broken        ? LYAP_FAILS_TOGETHER
                                            : LYAP_FAILS_AT_CUT;
    return is_broken;
}

/*
 * Whether a cut is broken by the commands at both ends of its slope. Round an obstacle the cut is
 * not convex, so its tangent would not tell.
 */
static bool is_beyond_help(struct lyap_falsifier *falsifier, size_t cut)
{
    size_t m = falsifier->theorem->plant->inputs;
    for (int side = -1; side <= 1; side += 2) {
        double corner[LYAP_MAX_INPUTS];
        for (size_t j = 0; j < m; j++) {
            struct lyap_interval limits = falsifier->theorem->command[j];
            corner[j] = side * falsifier->slope[cut * m + j] > 0 ? limits.lo : limits.hi;
        }
        evaluate(falsifier, corner, falsifier->above);
        if (falsifier->above[cut] <= 0)
            return false;
    }
    return true;
}

/* The tangents allow no command. True unless they may have misjudged a curved constraint. */
static bool confirm(struct lyap_falsifier *falsifier, struct lyap_counterexample *found)
{
    if (found->cut == SIZE_MAX)
        return true;
    if (is_beyond_help(falsifier, found->cut))
        found->failure = LYAP_FAILS_AT_CUT;
    else if (found->failure == LYAP_FAILS_AT_CUT)
        return found->cut >= lyap_plant_constraints(falsifier->theorem->plant)->expressions;
    return true;
}

/* Whether the state is in the cut region, and no command meets the conditions there. */
static bool fails_at(struct lyap_falsifier *falsifier, const double *direction, double multiple,
                     struct lyap_counterexample *found)
{
    const struct lyap_theorem *theorem = falsifier->theorem;
    size_t m = theorem->plant->inputs;
    double u[LYAP_MAX_INPUTS];
    bool decay_broken = false;
    for (size_t i = 0; i < theorem->plant->states; i++) {
        falsifier->z[i] = multiple * direction[i];
        falsifier->x[i] = falsifier->rays->equilibrium[i] + falsifier->z[i];
    }
    for (size_t j = 0; j < m; j++)
        u[j] = lyap_clamp(LYAP_INPUTS(theorem->plant, falsifier->rays->equilibrium)[j],
                          theorem->command[j].lo, theorem->command[j].hi);
    found->cut = SIZE_MAX;
    lyap_cutting_planes_clear(falsifier->planes);
    for (int round = 0; round < ROUNDS; round++) {
        evaluate(falsifier, u, falsifier->value);
        for (size_t k = 0; k < falsifier->cuts; k++)
            if (falsifier->margin[k] < 0)
                return false;
        if (!note_failures(falsifier, &decay_broken, found))
            return false;
        if (theorem->subject != LYAP_SUBJECT_ANY || found->failure == LYAP_FAILS_UNDEFINED)
            return true;
        find_slopes(falsifier, u);
        for (size_t k = 0; k < falsifier->cuts + LYAP_CONDITIONS_ON_V; k++)
            if (falsifier->value[k] > 0)
                lyap_cutting_planes_add(falsifier->planes, u, falsifier->value[k],
                                        falsifier->slope + k * m);
        if (!lyap_cutting_planes_advance(falsifier->planes, u))
            return confirm(falsifier, found);
    }
    return false;
}

static void keep(const struct lyap_falsifier *falsifier, const struct lyap_counterexample *found,
                 struct lyap_counterexample *lowest)
{
    size_t n = falsifier->theorem->plant->states;
    lowest->V = falsifier->V;
    lowest->failure = found->failure;
    lowest->cut = found->cut;
    memcpy(lowest->x, falsifier->x, n * sizeof(double));
    memcpy(lowest->x + n, falsifier->rays->operating,
           falsifier->theorem->coordinates * sizeof(double));
}

static void follow(struct lyap_falsifier *falsifier, const double *direction, double multiple,
                   struct lyap_counterexample *lowest)
{
    struct lyap_counterexample found;
    double holds = 0, fails = multiple;
    for (int step = 0; step < BISECTIONS && holds < fails; step++) {
        if (fails_at(falsifier, direction, multiple, &found)) {
            fails = multiple;
            if (falsifier->V < lowest->V)
                keep(falsifier, &found, lowest);
        } else {
            holds = multiple;
        }
        multiple = (holds + fails) / 2;
    }
}

void lyap_falsify_ray(struct lyap_falsifier *falsifier, const double *direction, double level,
                      struct lyap_counterexample *lowest)
{
    follow(falsifier, direction,
           lyap_rays_allowed_reach(falsifier->rays, direction, fmin(level, PROGRESS * lowest->V)),
           lowest);
}

void lyap_falsify_point(struct lyap_falsifier *falsifier, const double *z,
                        struct lyap_counterexample *lowest)
{
    double V = lyap_rays_value(falsifier->rays, z, 1);
    if (V > 0)
        lyap_falsify_ray(falsifier, z, V, lowest);
}

/* A random search about the lowest failure, by steps of every size. */
static void descend(struct lyap_falsifier *falsifier, struct lyap_random *random, double enough,
                    struct lyap_counterexample *lowest)
{
    struct lyap_rays *rays = falsifier->rays;
    size_t n = falsifier->theorem->plant->states;
    double direction[LYAP_MAX_STATES];
    lyap_falsifier_move(falsifier, lowest->x + n);
    lyap_rays_fit_spread(rays, lowest->V);
    for (int ray = 0; ray < NEARBY_RAYS && lowest->V > enough; ray++) {
        double step = exp2(-lyap_random_uniform(random, 0, 6));
        lyap_rays_draw(rays, random, direction);
        for (size_t i = 0; i < n; i++)
            direction[i] = lowest->x[i] - rays->equilibrium[i] + step * direction[i];
        lyap_falsify_ray(falsifier, direction, INFINITY, lowest);
    }
}

bool lyap_falsify_at_random(const struct lyap_theorem *theorem, double level, double enough,
                            struct lyap_counterexample *lowest, double *touch)
{
    struct lyap_pool *pool = NULL;
    struct lyap_falsifier *falsifier = lyap_falsifier_new(&pool, theorem);
    struct lyap_rays *rays = falsifier->rays;
    struct lyap_random random = lyap_random_seed(1, 0);
    double direction[LYAP_MAX_STATES];
    bool rests = true;
    *touch = INFINITY;
    for (int ray = 0; ray < RANDOM_RAYS && rests && lowest->V > enough; ray++) {
        rests = lyap_rays_move_at_random(rays, &random);
        if (!ray)
            lyap_rays_fit_spread(rays, enough);
        lyap_rays_draw(rays, &random, direction);
        double edge = lyap_rays_edge(rays, direction);
        if (rests && isfinite(edge))
            *touch = fmin(*touch, lyap_rays_value(rays, direction, edge));
        if (rests)
            lyap_falsify_ray(falsifier, direction, level, lowest);
    }
    if (rests && isfinite(lowest->V))
        descend(falsifier, &random, enough, lowest);
    lyap_pool_free(pool);
    return rests;
}
