/*
 * The choice of a method, and of the levels to try. A region counts once V falls through it by
 * LYAP_REGION_DEPTH, so one that is small beside the bound is proved again with a lower floor.
 * Hence what is proved under one bound is proved under any looser one.
 */
#include "verify/prover.h"

#include "base/clock.h"
#include "certificate/region.h"
#include "plant/constraints.h"
#include "verify/equilibrium_enclosure.h"

/* Branch and bound loses nothing, so it is the default up to so many dimensions. */
#define FEW_LINEAR_DIMENSIONS 6
#define FEW_DIMENSIONS 8
/* No level is tried whose set is within this share of every state's scale. */
#define SMALLEST_EXTENT 1e-4
/* The next attempt is so far under a level that failed: just, or where nothing was learnt, well. */
#define STEP_DOWN 1.1
#define LEAP_DOWN 16
/* The bisection of a level ends at this ratio. */
#define CLOSE 1.05

struct level_search {
    struct lyap_theorem theorem; /* with the floor of the present attempt */
    const struct lyap_search *search;
    double floor; /* the controller's own */
    int64_t start;
    uint64_t pieces;
};

const char *lyap_method_name(enum lyap_method method)
{
    static const char *const names[LYAP_METHODS] = {"linear", "interval", "matrix"};
    return names[method];
}

static bool fits_boxes(const struct lyap_theorem *theorem)
{
    return lyap_theorem_dimensions(theorem) <= LYAP_BOX_DIMENSIONS &&
           theorem->plant->inputs <= LYAP_BOX_INPUTS;
}

enum lyap_method lyap_default_method(const struct lyap_theorem *theorem)
{
    size_t few = theorem->plant->linear_in_state ? FEW_LINEAR_DIMENSIONS : FEW_DIMENSIONS;
    bool is_small = lyap_theorem_dimensions(theorem) <= few || theorem->plant->has_jumps;
    return theorem->subject == LYAP_SUBJECT_POLICY || (is_small && fits_boxes(theorem))
               ? LYAP_METHOD_LINEAR
               : LYAP_METHOD_MATRIX;
}

enum lyap_method lyap_other_method(const struct lyap_theorem *theorem, enum lyap_method method)
{
    if (!fits_boxes(theorem) ||
        (method == LYAP_METHOD_MATRIX && lyap_theorem_dimensions(theorem) > FEW_DIMENSIONS))
        return LYAP_METHOD_MATRIX;
    return method == LYAP_METHOD_LINEAR ? LYAP_METHOD_INTERVAL : LYAP_METHOD_LINEAR;
}

static int check_method(const struct lyap_theorem *theorem, enum lyap_method method,
                        struct lyap_error *error)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_place place = {.file = plant->path};
    if (theorem->subject == LYAP_SUBJECT_POLICY && lyap_model_memory_size(theorem->model))
        return lyap_fail(error, "the policy has memory, so its command is no function of the "
                                "state, and cannot be proved. Without --policy, the proof covers "
                                "the filter round any policy");
    if (method != LYAP_METHOD_MATRIX && plant->inputs > LYAP_BOX_INPUTS)
        return lyap_fail_at(error, place, "branch and bound takes at most %d inputs, not %zu",
                            LYAP_BOX_INPUTS, plant->inputs);
    if (method != LYAP_METHOD_MATRIX && !fits_boxes(theorem))
        return lyap_fail_at(error, place,
                            "branch and bound takes at most %d states, context values, parameters "
                            "with a tolerance and setpoints with a range, not %zu",
                            LYAP_BOX_DIMENSIONS, lyap_theorem_dimensions(theorem));
    if (theorem->coordinates > LYAP_BOX_DIMENSIONS)
        return lyap_fail_at(error, place,
                            "a proof takes at most %d context values, parameters with a tolerance "
                            "and setpoints with a range, not %zu",
                            LYAP_BOX_DIMENSIONS, theorem->coordinates);
    if (method == LYAP_METHOD_MATRIX && theorem->subject == LYAP_SUBJECT_POLICY)
        return lyap_fail(error, "the matrix method cannot bound a policy; branch and bound can");
    if (!lyap_equilibrium_is_determined(theorem))
        return lyap_fail_at(error, place,
                            "the equilibrium moves with context, a parameter or a setpoint, so a "
                            "proof needs as many states with a setpoint as there are inputs");
    return 0;
}

/* Proves the greatest level from `least` to `most`, with the floor that the first of them has. */
static int attempt(struct level_search *inquiry, double least, double most,
                   struct lyap_finding *finding, struct lyap_error *error)
{
    struct lyap_theorem *theorem = &inquiry->theorem;
    double touch;
    if (!theorem->is_version_1)
        theorem->floor = lyap_region_at(least, lyap_theorem_unit(theorem)).floor;
    *finding = (struct lyap_finding){
        .sought = most, .pieces = inquiry->pieces, .counterexample.V = INFINITY};
    if (!lyap_falsify_at_random(theorem, most, least, &finding->counterexample, &touch))
        return lyap_fail_at(error, (struct lyap_place){.file = theorem->plant->path},
                            "at some contexts%s in range, no equilibrium holds the setpoint",
                            theorem->coordinates > theorem->plant->contexts ? " or setpoints" : "");
    if (inquiry->search->method == LYAP_METHOD_MATRIX) /* whose level set is never cut */
        finding->sought = fmin(most, fmax(touch, least));
    if (finding->counterexample.V > least)
        lyap_branch_and_bound(theorem, inquiry->search, least, inquiry->start, finding);
    finding->outcome = finding->counterexample.V <= least ? LYAP_REFUTED
                       : finding->level >= least          ? LYAP_PROVED
                                                          : LYAP_UNDECIDED;
    inquiry->pieces = finding->pieces;
    return 0;
}

static double smallest_level(const struct lyap_theorem *theorem)
{
    double widest = 0;
    for (size_t i = 0; i < theorem->plant->states; i++)
        widest = fmax(widest,
                      lyap_model_extent(theorem->model, i, 1) / theorem->plant->variable[i].scale);
    return lyap_square(SMALLEST_EXTENT / widest);
}

/* Its enclosures are over the whole level set, so they serve one level at a time. */
static bool tries_single_levels(const struct level_search *inquiry)
{
    const struct lyap_plant *plant = inquiry->theorem.plant;
    return inquiry->search->method == LYAP_METHOD_MATRIX &&
           (!plant->linear_in_state || lyap_plant_constraints(plant)->expressions);
}

/* `finding` is proved, and `failed` is not. */
static int bisect(struct level_search *inquiry, double failed, struct lyap_finding *finding,
                  struct lyap_error *error)
{
    struct lyap_finding trial;
    while (failed > CLOSE * finding->level && !finding->timed_out) {
        double level = fmin(sqrt(failed * finding->level), LEAP_DOWN * finding->level);
        if (attempt(inquiry, level, level, &trial, error))
            return -1;
        *(trial.outcome == LYAP_PROVED ? &finding->level : &failed) = level;
        finding->timed_out = trial.timed_out;
        if (trial.counterexample.V < finding->counterexample.V)
            finding->counterexample = trial.counterexample;
    }
    return 0;
}

/* If no level holds, the finding is the first, under the controller's own floor. */
static int find_greatest(struct level_search *inquiry, struct lyap_finding *finding,
                         struct lyap_error *error)
{
    double least = LYAP_REGION_DEPTH * inquiry->floor, smallest = smallest_level(&inquiry->theorem);
    double most = LYAP_GREATEST_LEVEL * lyap_theorem_unit(&inquiry->theorem);
    bool is_single = tries_single_levels(inquiry);
    if (attempt(inquiry, least, is_single ? least : most, finding, error))
        return -1;
    struct lyap_finding trial = *finding;
    while (trial.outcome != LYAP_PROVED && !trial.timed_out && least > smallest) {
        double known = trial.outcome == LYAP_REFUTED ? trial.counterexample.V : trial.sought;
        bool is_blind = trial.outcome == LYAP_UNDECIDED && (is_single || known < smallest);
        most = least;
        least = fmax(is_blind ? least / LEAP_DOWN : fmin(known, least) / STEP_DOWN, smallest);
        if (attempt(inquiry, least, is_single ? least : most, &trial, error))
            return -1;
    }
    if (trial.outcome != LYAP_REFUTED)
        *finding = trial;
    return is_single && trial.outcome == LYAP_PROVED ? bisect(inquiry, most, finding, error) : 0;
}

int lyap_verify(const struct lyap_theorem *theorem, const struct lyap_search *search,
                struct lyap_finding *finding, struct lyap_error *error)
{
    struct level_search inquiry = {*theorem, search, theorem->floor, .start = lyap_clock_now()};
    if (check_method(theorem, search->method, error))
        return -1;
    if (search->level != 0 && !(search->level > 0 && isfinite(search->level)))
        return lyap_fail(error, "a level must be positive");
    if (search->level > 0 ? attempt(&inquiry, search->level, search->level, finding, error)
                          : find_greatest(&inquiry, finding, error))
        return -1;
    finding->pieces = inquiry.pieces;
    finding->seconds = (double)(lyap_clock_now() - inquiry.start) / LYAP_NS_PER_SECOND;
    return 0;
}
