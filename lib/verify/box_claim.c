/*
 * Where any command may serve, a box takes two passes. The first, by the linear bounder, models the
 * conditions and chooses a feedback law. The second, by the method's own bounder, encloses them
 * under that law. The verdict rests on the second alone.
 */
#include "verify/box_claim.h"

#include "verify/claim.h"
#include "verify/cutting_planes.h"
#include "verify/feedback.h"

#include <string.h>

#define ROUNDS 8
#define MOST_MODELS 8

/* The tapes' outputs are V, the margins, the conditions, and the held step's bound. */
#define V_OUTPUT 0
#define MARGIN_OUTPUT(cut) (1 + (cut))
#define CONDITION_OUTPUT(claim, condition) (1 + (claim)->cuts + (condition))
#define HELD(claim) ((claim)->cuts + LYAP_CONDITION_HELD)

/* One bounder on one tape. */
struct bounder_pass {
    const struct lyap_bounder *bounder;
    void *work;
};

struct model {
    struct lyap_enclosure enclosure;
    double weight[LYAP_MAX_MULTIPLIERS];
    double size; /* of its changes over the box and the commands */
};

struct lyap_box_claim {
    const struct lyap_theorem *theorem;
    size_t dimensions, cuts;
    struct bounder_pass probing, whole, place; /* the last has only V and the margins */
    struct lyap_cutting_planes *planes;
    struct lyap_affine *line, *command;
    struct lyap_feedback law;
    struct lyap_domain domain;
    long cut_of[LYAP_MAX_MULTIPLIERS]; /* each term's, or -1 */
    size_t models;
    struct model model[MOST_MODELS];
    struct lyap_enclosure scratch;
    struct lyap_bound bound, worst; /* of the last condition tried, and of a law's worst */
    double least_excess;            /* of any law tried for this box */
};

static struct bounder_pass open_pass(struct lyap_pool **pool, const struct lyap_bounder *bounder,
                                     const struct lyap_tape *tape, size_t dimensions)
{
    return (struct bounder_pass){bounder, lyap_pool_adopt(pool, bounder->open(tape, dimensions))};
}

struct lyap_box_claim *lyap_box_claim_new(struct lyap_pool **pool,
                                          const struct lyap_theorem *theorem,
                                          const struct lyap_bounder *bounder)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_box_claim *claim = lyap_pool_alloc(pool, 1, sizeof *claim);
    struct lyap_claim_graph graph = lyap_claim_graph_build(theorem);
    const struct lyap_tape *whole = lyap_tape_new(pool, graph.graph, LYAP_CLAIM_INPUTS, graph.input,
                                                  LYAP_CLAIM_OUTPUTS, graph.output);
    const struct lyap_tape *place = lyap_tape_new(pool, graph.graph, LYAP_CLAIM_INPUTS, graph.input,
                                                  LYAP_CLAIM_CONDITIONS, graph.output);
    lyap_graph_free(graph.graph);
    size_t d = claim->dimensions = claim->domain.dimensions = lyap_theorem_dimensions(theorem);
    claim->theorem = theorem;
    claim->cuts = graph.cuts;
    claim->probing = open_pass(pool, &lyap_linear_bounder, whole, d + plant->inputs);
    claim->whole = open_pass(pool, bounder, whole, d);
    claim->place = open_pass(pool, bounder, place, d);
    claim->planes = lyap_cutting_planes_new(pool, theorem);
    claim->line = lyap_pool_alloc(pool, whole->inputs, sizeof *claim->line);
    claim->command = claim->line + whole->inputs - plant->inputs;
    for (size_t k = 0; k < plant->inputs; k++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + k;
        claim->command[k] = lyap_affine_flat((struct lyap_interval){input->min, input->max});
    }
    return claim;
}

struct lyap_affine *lyap_box_claim_lines(struct lyap_box_claim *claim)
{
    return claim->line;
}

/* Outside a cut nothing is claimed, and the rates may not be defined. */
static void add_state_lines(struct lyap_box_claim *claim)
{
    const struct lyap_plant *plant = claim->theorem->plant;
    const struct lyap_affine *z = claim->line, *rest = &z[plant->states];
    struct lyap_affine *x = claim->command - plant->states;
    for (size_t i = 0; i < plant->states; i++) {
        double size = fabs(x[i].centre = z[i].centre + rest[i].centre);
        for (size_t j = 0; j < claim->dimensions; j++)
            size += fabs(x[i].slope[j] = z[i].slope[j] + rest[i].slope[j]);
        x[i].radius = lyap_round_up(z[i].radius + rest[i].radius) + 4 * DBL_EPSILON * size;
        x[i].range =
            claim->theorem->stepper ? lyap_state_room(&plant->variable[i]) : LYAP_WHOLE_LINE;
    }
}

/* Adds a term that is not negative in the region. False if it is negative all over the box. */
static bool restrict_to(struct lyap_box_claim *claim, const struct lyap_enclosure *term, long cut)
{
    struct lyap_domain *domain = &claim->domain;
    if (lyap_enclosure_ceiling(claim->dimensions, term, -DBL_MIN, NULL) < 0)
        return false;
    if (domain->count < LYAP_MAX_MULTIPLIERS) {
        claim->cut_of[domain->count] = cut;
        lyap_enclosure_add(claim->dimensions, term, 0, term, &domain->term[domain->count++]);
    }
    return true;
}

/* Starts the domain with the level, if that crosses the box. False if V is above it all over. */
static bool meets_level(struct lyap_box_claim *claim, double level, struct lyap_box_report *report)
{
    struct bounder_pass pass = claim->place;
    struct lyap_enclosure *term = &claim->scratch;
    size_t d = claim->dimensions;
    struct lyap_interval range = pass.bounder->range(pass.work, V_OUTPUT);
    claim->domain.count = 0;
    pass.bounder->enclose(pass.work, V_OUTPUT, &report->V);
    lyap_enclosure_set(d, 0, term);
    lyap_enclosure_add(d, term, -1, &report->V, term);
    report->least_V = fmax(range.lo, -lyap_enclosure_ceiling(d, term, -INFINITY, NULL));
    if (report->least_V > level)
        return false;
    lyap_enclosure_set(d, level, term);
    lyap_enclosure_add(d, term, -1, &report->V, term);
    return range.hi <= level || restrict_to(claim, term, -1);
}

/* Adds the cuts that cross the box. False if the box is outside one. */
static bool meets_cuts(struct lyap_box_claim *claim)
{
    struct bounder_pass pass = claim->place;
    struct lyap_enclosure *term = &claim->scratch;
    for (size_t cut = 0; cut < claim->cuts; cut++) {
        struct lyap_interval range = pass.bounder->range(pass.work, MARGIN_OUTPUT(cut));
        if (range.lo >= 0)
            continue;
        pass.bounder->enclose(pass.work, MARGIN_OUTPUT(cut), term);
        if (range.hi < 0 || !restrict_to(claim, term, (long)cut))
            return false;
    }
    return true;
}

/* A cut's margin after the step is nearly the one before it, so that starts with a weight of 1. */
static void guess_weights(const struct lyap_box_claim *claim, size_t condition, double *weight)
{
    for (size_t k = 0; k < LYAP_MAX_MULTIPLIERS; k++)
        weight[k] = k < claim->domain.count && claim->cut_of[k] == (long)condition;
}

/*
 * The held step has two forms. The bound has the smaller radius, but the exact form wins once the
 * box is smaller than the step.
 */
static void enclose_condition(struct lyap_box_claim *claim, struct bounder_pass pass,
                              size_t condition, struct lyap_enclosure *enclosure)
{
    size_t output = CONDITION_OUTPUT(claim, condition);
    if (condition != HELD(claim) || !lyap_model_has_icnn(claim->theorem->model)) {
        pass.bounder->enclose(pass.work, output, enclosure);
        return;
    }
    struct lyap_interval exact = pass.bounder->range(pass.work, output);
    struct lyap_interval bound = pass.bounder->range(pass.work, output + 1);
    pass.bounder->enclose(pass.work, output + 1, enclosure);
    if (lyap_interval_radius(exact) > 8 * lyap_interval_radius(bound))
        return;
    double top = enclosure->centre + enclosure->radius;
    pass.bounder->enclose(pass.work, output, enclosure);
    if (!(enclosure->centre + enclosure->radius < top))
        pass.bounder->enclose(pass.work, output + 1, enclosure);
}

/* Whether a condition that holds at the probed command could be broken by another. */
static bool may_bind(const struct lyap_box_claim *claim, size_t condition)
{
    struct bounder_pass pass = claim->probing;
    struct lyap_interval range = pass.bounder->range(pass.work, CONDITION_OUTPUT(claim, condition));
    if (condition >= claim->cuts)
        return condition == HELD(claim) ? claim->theorem->stepper != NULL
                                        : claim->theorem->premises.pointwise;
    struct lyap_affine line =
        lyap_linear_bounder_line(pass.work, CONDITION_OUTPUT(claim, condition));
    return range.hi + lyap_feedback_sway(&claim->law, &line) > 0;
}

/* The first model is of a condition on V. */
static void gather_models(struct lyap_box_claim *claim)
{
    claim->models = 0;
    for (size_t condition = HELD(claim) + 1; condition-- > 0 && claim->models < MOST_MODELS;) {
        if (!may_bind(claim, condition))
            continue;
        struct model *model = &claim->model[claim->models++];
        enclose_condition(claim, claim->probing, condition, &model->enclosure);
        guess_weights(claim, condition, model->weight);
        struct lyap_affine line =
            lyap_linear_bounder_line(claim->probing.work, CONDITION_OUTPUT(claim, condition));
        model->size = lyap_interval_radius(line.range) + lyap_feedback_sway(&claim->law, &line) +
                      LYAP_UNDERFLOW;
    }
}

static void copy_bound(size_t dimensions, const struct lyap_bound *from, struct lyap_bound *to)
{
    to->ceiling = from->ceiling;
    memcpy(to->worst, from->worst, dimensions * sizeof *to->worst);
    lyap_enclosure_add(dimensions, &from->total, 0, &from->total, &to->total);
}

/* By how much a model fails under the law. If that is constant, cuts it off. */
static double try_model(struct lyap_box_claim *claim, struct model *model, bool is_constant)
{
    struct lyap_bound *bound = &claim->bound;
    double slope[LYAP_BOX_INPUTS];
    lyap_feedback_close(&claim->law, &model->enclosure, &claim->scratch);
    memcpy(bound->weight, model->weight, sizeof model->weight);
    double excess = lyap_bound_within(&claim->domain, &claim->scratch, 0, bound);
    memcpy(model->weight, bound->weight, sizeof model->weight);
    if (is_constant && !(excess <= 0)) {
        lyap_feedback_slope(&claim->law, &model->enclosure, bound->worst, slope);
        lyap_cutting_planes_add(claim->planes, claim->law.centre, excess, slope);
    }
    return isnan(excess) ? INFINITY : excess / model->size;
}

/* Returns the models' worst excess. The report follows the law that has done best. */
static double try_law(struct lyap_box_claim *claim, bool is_constant,
                      struct lyap_box_report *report)
{
    double worst = 0;
    for (size_t k = 0; k < claim->models; k++) {
        double excess = try_model(claim, &claim->model[k], is_constant);
        if (excess > worst) {
            worst = excess;
            copy_bound(claim->dimensions, &claim->bound, &claim->worst);
        }
    }
    if (worst <= claim->least_excess) {
        claim->least_excess = worst;
        lyap_feedback_shares(&claim->law, report->command);
        copy_bound(claim->dimensions, &claim->worst, &report->failure);
    }
    return worst;
}

/*
 * True if the models hold under the law that it leaves. Feedback serves the first model alone, but
 * lets a box be large. A constant command serves them all, once the box is small enough.
 */
static bool choose_law(struct lyap_box_claim *claim, struct lyap_box_report *report)
{
    struct lyap_feedback *law = &claim->law;
    double best[LYAP_BOX_INPUTS], least = INFINITY;
    gather_models(claim);
    claim->least_excess = INFINITY;
    lyap_feedback_improve(law, &claim->model->enclosure);
    if (try_law(claim, false, report) <= 0)
        return true;
    lyap_feedback_hold(law, memcpy(best, law->centre, sizeof best));
    lyap_cutting_planes_clear(claim->planes);
    for (int round = 0; round < ROUNDS; round++) {
        double excess = try_law(claim, true, report);
        if (excess <= 0)
            return true;
        if (excess < least) {
            least = excess;
            memcpy(best, law->centre, sizeof best);
        }
        if (!lyap_cutting_planes_advance(claim->planes, law->centre))
            break;
    }
    lyap_feedback_hold(law, best);
    lyap_feedback_improve(law, &claim->model->enclosure);
    return try_law(claim, false, report) <= 0;
}

static enum lyap_box_verdict check_conditions(struct lyap_box_claim *claim,
                                              struct lyap_box_report *report)
{
    struct bounder_pass pass = claim->whole;
    bool has_level = claim->domain.count && claim->cut_of[0] < 0, needs_level = false;
    for (size_t condition = HELD(claim) + 1; condition-- > 0;) {
        if (pass.bounder->range(pass.work, CONDITION_OUTPUT(claim, condition)).hi <= 0)
            continue;
        enclose_condition(claim, pass, condition, &claim->scratch);
        guess_weights(claim, condition, claim->bound.weight);
        if (!(lyap_bound_within(&claim->domain, &claim->scratch, 0, &claim->bound) <= 0)) {
            copy_bound(claim->dimensions, &claim->bound, &report->failure);
            return LYAP_BOX_OPEN;
        }
        needs_level |= has_level && claim->bound.weight[0] > 0;
    }
    return needs_level ? LYAP_BOX_CLEARED : LYAP_BOX_SETTLED;
}

enum lyap_box_verdict lyap_box_claim_judge(struct lyap_box_claim *claim, double level,
                                           struct lyap_box_report *report)
{
    bool chooses = claim->theorem->subject == LYAP_SUBJECT_ANY;
    report->least_V = 0;
    add_state_lines(claim);
    if (!claim->place.bounder->run(claim->place.work, claim->line))
        return LYAP_BOX_UNBOUNDED;
    if (!meets_level(claim, level, report))
        return LYAP_BOX_CLEARED;
    if (!meets_cuts(claim))
        return LYAP_BOX_SETTLED;
    if (chooses) {
        lyap_feedback_probe(&claim->law, claim->theorem, report->command, claim->command);
        report->is_defined = lyap_linear_bounder.run(claim->probing.work, claim->line);
        if (!report->is_defined || !choose_law(claim, report))
            return LYAP_BOX_OPEN;
        lyap_feedback_lines(&claim->law, claim->command);
    }
    report->is_defined = claim->whole.bounder->run(claim->whole.work, claim->line);
    return report->is_defined ? check_conditions(claim, report) : LYAP_BOX_OPEN;
}
