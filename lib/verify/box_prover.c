/*
 * Branch and bound over boxes of state and context. A box is settled when V exceeds the level all
 * over it, or when each claim c <= 0 has multipliers (the S-procedure) that make
 * c + lambda (level - V) + L_g V du <= 0 all over it, with lambda >= 0 and u + du within limits.
 */
#include "verify/prover.h"

#include "verify/coordinates.h"
#include "verify/equilibrium_enclosure.h"

#include <string.h>

#define D LYAP_BOX_DIMENSIONS
#define SWEEPS 3
#define LINE_ROUNDING (4 * D * DBL_EPSILON)

/* The tape has a number for each column of the claim's outputs: V, the decay, the state, L_g V. */
#define OUTPUT_LG_V(worker) (LYAP_CLAIM_STATE + (worker)->states)

struct box_worker {
    const struct lyap_theorem *theorem;
    const struct lyap_bounder *bounder;
    size_t states, dimensions;
    double axes[D * D]; /* z = axes t, for t in the cube */
    void *bounds, *V_bounds;
    struct lyap_equilibrium_enclosure *equilibrium;
    struct lyap_falsifier *falsifier;
    struct lyap_affine input[2 * D + 2 * LYAP_MAX_INPUTS];
};

struct multiplier {
    struct lyap_enclosure term;
    double min, max, weight;
};

/* The first multiplier is lambda. */
struct claim {
    struct lyap_enclosure base, total;
    struct multiplier multiplier[1 + LYAP_MAX_INPUTS];
    size_t count;
};

static const struct lyap_enclosure nothing;
static const struct lyap_enclosure one = {.centre = 1};

static void *open_worker(struct lyap_pool **pool, const struct lyap_theorem *theorem,
                         enum lyap_method method, double level)
{
    struct box_worker *worker = lyap_pool_alloc(pool, 1, sizeof *worker);
    struct lyap_claim_graph claim = lyap_claim_graph_build(theorem);
    worker->theorem = theorem;
    worker->bounder = method == LYAP_METHOD_LINEAR ? &lyap_linear_bounder : &lyap_interval_bounder;
    worker->states = theorem->plant->states;
    worker->dimensions = lyap_plant_order(theorem->plant);
    const struct lyap_tape *tape = lyap_tape_new(pool, claim.graph, LYAP_CLAIM_INPUTS, claim.input,
                                                 LYAP_CLAIM_OUTPUTS, claim.output);
    const struct lyap_tape *V_tape = lyap_tape_new(pool, claim.graph, LYAP_CLAIM_INPUTS,
                                                   claim.input, 1, &claim.output[LYAP_CLAIM_V]);
    lyap_graph_free(claim.graph);
    worker->bounds = lyap_pool_adopt(pool, worker->bounder->open(tape, worker->dimensions));
    worker->V_bounds = lyap_pool_adopt(pool, worker->bounder->open(V_tape, worker->dimensions));
    worker->equilibrium = lyap_equilibrium_enclosure_new(pool, theorem);
    worker->falsifier = lyap_falsifier_new(pool, theorem);
    lyap_search_axes(theorem, level, worker->axes);
    return worker;
}

static struct lyap_affine *command_lines(struct box_worker *worker)
{
    return worker->input + worker->states + lyap_plant_point_size(worker->theorem->plant);
}

static bool set_inputs(struct box_worker *worker, const struct lyap_piece *box)
{
    const struct lyap_plant *plant = worker->theorem->plant;
    size_t n = worker->states;
    for (size_t i = 0; i < n; i++) {
        struct lyap_affine *line = &worker->input[i];
        *line = (struct lyap_affine){.range = LYAP_WHOLE_LINE};
        for (size_t j = 0; j < n; j++) {
            double axis = worker->axes[i * n + j];
            line->centre += axis * box->centre[j];
            line->radius += LINE_ROUNDING * fabs(axis * box->centre[j]);
            line->slope[j] = axis * box->half[j];
        }
    }
    struct lyap_interval cell[LYAP_MAX_CONTEXTS];
    lyap_piece_cell(worker->theorem, box, n, cell);
    const struct lyap_affine *equilibrium = lyap_enclose_equilibrium(worker->equilibrium, cell, n);
    if (!equilibrium)
        return false;
    memcpy(worker->input + n, equilibrium, lyap_plant_point_size(plant) * sizeof *equilibrium);
    for (size_t k = 0; k < plant->inputs; k++) {
        const struct lyap_variable *input = LYAP_INPUTS(plant, plant->variable) + k;
        command_lines(worker)[k] =
            lyap_affine_flat(worker->theorem->subject == LYAP_SUBJECT_ANY
                                 ? lyap_interval_point(LYAP_INPUTS(plant, equilibrium)[k].centre)
                                 : (struct lyap_interval){input->min, input->max});
    }
    return true;
}

/* The claim's total, without one multiplier's term. */
static void add_terms(size_t dimensions, struct claim *claim, const struct multiplier *left_out)
{
    lyap_enclosure_add(dimensions, &claim->base, 0, &nothing, &claim->total);
    for (const struct multiplier *m = claim->multiplier; m < claim->multiplier + claim->count; m++)
        if (m != left_out && m->weight != 0)
            lyap_enclosure_add(dimensions, &claim->total, m->weight, &m->term, &claim->total);
}

/* The ceiling is convex in a weight, with corners where the weight cancels a slope. */
static double choose_weight(size_t dimensions, const struct lyap_enclosure *others,
                            struct multiplier *m)
{
    double candidate[D + 3] = {m->min, m->max, 0}, lowest = INFINITY;
    size_t count = 3;
    for (size_t j = 0; j < dimensions; j++) {
        candidate[count] = -others->slope[j] / m->term.slope[j];
        count += candidate[count] > m->min && candidate[count] < m->max;
    }
    for (size_t k = 0; k < count && lowest > 0; k++) {
        if (!isfinite(candidate[k]) || candidate[k] < m->min || candidate[k] > m->max)
            continue;
        double ceiling = lyap_enclosure_ceiling(dimensions, others, candidate[k], &m->term);
        if (ceiling < lowest) {
            lowest = ceiling;
            m->weight = candidate[k];
        }
    }
    return lowest;
}

/* Every weight stays within its limits, so any ceiling that is not positive proves the claim. */
static bool holds(size_t dimensions, struct claim *claim)
{
    for (size_t k = 0; k < claim->count; k++)
        claim->multiplier[k].weight =
            fmin(fmax(0, claim->multiplier[k].min), claim->multiplier[k].max);
    double before = INFINITY, ceiling = INFINITY;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (size_t k = claim->count; k-- > 0;) {
            add_terms(dimensions, claim, &claim->multiplier[k]);
            ceiling = choose_weight(dimensions, &claim->total, &claim->multiplier[k]);
            if (ceiling <= 0)
                return true;
        }
        if (claim->count == 1 || ceiling > before / 2)
            break;
        before = ceiling;
    }
    add_terms(dimensions, claim, NULL);
    return false;
}

/* Whether direction (output - limit) <= 0, with the claim's multipliers. */
static bool stays_within(struct box_worker *worker, size_t output, double direction, double limit,
                         struct claim *claim)
{
    struct lyap_enclosure value;
    worker->bounder->enclose(worker->bounds, output, &value);
    lyap_enclosure_add(worker->dimensions, &nothing, direction, &value, &claim->base);
    lyap_enclosure_add(worker->dimensions, &claim->base, -direction * limit, &one, &claim->base);
    return holds(worker->dimensions, claim);
}

static bool claims_hold(struct box_worker *worker, struct claim *claim)
{
    const struct lyap_theorem *theorem = worker->theorem;
    const struct lyap_variable *variable = theorem->plant->variable;
    claim->count = 1;
    for (size_t i = 0; i < worker->states; i++) {
        struct lyap_interval x = worker->bounder->range(worker->bounds, LYAP_CLAIM_STATE + i);
        if ((x.hi > variable[i].max &&
             !stays_within(worker, LYAP_CLAIM_STATE + i, 1, variable[i].max, claim)) ||
            (x.lo < variable[i].min &&
             !stays_within(worker, LYAP_CLAIM_STATE + i, -1, variable[i].min, claim)))
            return false;
    }
    for (size_t k = 0; theorem->subject == LYAP_SUBJECT_ANY && k < theorem->plant->inputs; k++) {
        struct multiplier *m = &claim->multiplier[claim->count++];
        double tried = command_lines(worker)[k].centre;
        m->min = lyap_round_up(LYAP_INPUTS(theorem->plant, variable)[k].min - tried);
        m->max = lyap_round_down(LYAP_INPUTS(theorem->plant, variable)[k].max - tried);
        worker->bounder->enclose(worker->bounds, OUTPUT_LG_V(worker) + k, &m->term);
    }
    return stays_within(worker, LYAP_CLAIM_DECAY, 1, theorem->tolerance, claim);
}

/*
 * Adds each coordinate's share in an enclosure's spread; what is attributed to none goes by size.
 * The shares are the smaller, the more `beyond` there is that no split can take off.
 */
static void add_shares(const struct box_worker *worker, const struct lyap_piece *box,
                       const struct lyap_enclosure *value, double beyond, double *score)
{
    double part[D], unattributed = value->radius, halves = 0, total = beyond + LYAP_UNDERFLOW;
    for (size_t i = 0; i < worker->dimensions; i++) {
        part[i] = fabs(value->slope[i]) + value->attribution[i] + fabs(value->quadratic[i][i]);
        for (size_t j = 0; j < i; j++) {
            part[i] += fabs(value->quadratic[i][j]);
            part[j] += fabs(value->quadratic[i][j]);
        }
        unattributed -= value->attribution[i];
        halves += box->half[i];
    }
    for (size_t i = 0; i < worker->dimensions; i++) {
        part[i] += fmax(unattributed, 0) * box->half[i] / halves;
        total += part[i];
    }
    for (size_t i = 0; i < worker->dimensions; i++)
        score[i] += part[i] / total;
}

/* Tries the box's middle state, at the end of each context towards which the claim worsens. */
static void falsify(struct box_worker *worker, const struct lyap_enclosure *total,
                    struct lyap_counterexample *lowest)
{
    double z[D], context[LYAP_MAX_CONTEXTS];
    for (size_t i = 0; i < worker->states; i++)
        z[i] = worker->input[i].centre;
    for (size_t j = worker->states; j < worker->dimensions; j++) {
        struct lyap_interval cell = worker->input[worker->states + j].range;
        context[j - worker->states] = total->slope[j] > 0 ? cell.hi : cell.lo;
    }
    if (lyap_falsifier_move(worker->falsifier, context))
        lyap_falsify_point(worker->falsifier, z, lowest);
}

/* True if the box is settled; else `score` says where to split it. */
static bool examine(struct box_worker *worker, struct lyap_proof_job *job, struct lyap_piece *box,
                    double *score)
{
    const struct lyap_bounder *bounder = worker->bounder;
    size_t dimensions = worker->dimensions;
    if (!set_inputs(worker, box)) {
        memcpy(score + worker->states, box->half + worker->states,
               (dimensions - worker->states) * sizeof *score);
        return false;
    }
    /* The plant may be undefined in a box that V alone can settle. */
    bool defined = bounder->run(worker->bounds, worker->input);
    if (!defined && !bounder->run(worker->V_bounds, worker->input)) {
        memcpy(score, box->half, dimensions * sizeof *score);
        return false;
    }
    void *bounds = defined ? worker->bounds : worker->V_bounds;
    struct lyap_enclosure V;
    bounder->enclose(bounds, LYAP_CLAIM_V, &V);
    box->floor = fmax(box->floor, fmax(bounder->range(bounds, LYAP_CLAIM_V).lo,
                                       -lyap_enclosure_ceiling(dimensions, &nothing, -1, &V)));
    if (box->floor > job->sought)
        return true;
    struct claim claim;
    claim.multiplier[0] = (struct multiplier){.term.centre = job->sought, .max = INFINITY};
    lyap_enclosure_add(dimensions, &claim.multiplier[0].term, -1, &V, &claim.multiplier[0].term);
    if (defined && claims_hold(worker, &claim))
        return true;
    if (!defined)
        claim.total = (struct lyap_enclosure){.centre = 1, .radius = 1};
    if (V.centre < job->counterexample.V && claim.total.centre + claim.total.radius > 0)
        falsify(worker, &claim.total, &job->counterexample);
    add_shares(worker, box, &claim.total, fmax(claim.total.centre, 0), score);
    if (V.centre > job->sought || claim.total.centre > claim.total.radius)
        add_shares(worker, box, &V, 0, score);
    return false;
}

static void work(void *opaque, struct lyap_proof_job *job)
{
    struct box_worker *worker = opaque;
    for (size_t j = 0; j < worker->theorem->plant->contexts; j++)
        if (worker->theorem->context[j].lo == worker->theorem->context[j].hi)
            job->piece->half[worker->states + j] = 0; /* so that it is never split */
    for (; job->count && job->examined < LYAP_JOB_PIECES; job->examined++) {
        struct lyap_piece *box = &job->piece[job->count - 1];
        double score[D] = {0};
        if (examine(worker, job, box, score)) {
            job->count--;
            continue;
        }
        size_t best = 0;
        for (size_t j = 1; j < worker->dimensions; j++)
            if (score[j] > score[best])
                best = j;
        if (box->half[best] > LYAP_SMALLEST_HALF) {
            lyap_job_split(job, best);
        } else {
            job->sought = fmin(job->sought, (1 - lyap_box_prover.gap) * box->floor);
            job->count--;
        }
    }
}

const struct lyap_prover lyap_box_prover = {0.01, 64, open_worker, work};
