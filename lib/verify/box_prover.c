/* Branch and bound over boxes of the state's error and the operating point. */
#include "verify/prover.h"

#include "math/kernels.h"
#include "verify/box_claim.h"
#include "verify/coordinates.h"
#include "verify/equilibrium_enclosure.h"

#include <string.h>

#define D LYAP_BOX_DIMENSIONS
#define STAGE 2
/* A model that peaks so many radii above 0 seldom has its bounds to blame. */
#define TRUE_FAILURE 2
#define LINE_ROUNDING (4 * D * DBL_EPSILON)

struct box_worker {
    const struct lyap_theorem *theorem;
    size_t states, dimensions;
    double axes[D * D]; /* z = axes t, for t in the cube */
    struct lyap_box_claim *claim;
    struct lyap_equilibrium_enclosure *equilibrium;
    struct lyap_falsifier *falsifier;
    struct lyap_box_report report;
};

static void *open_worker(struct lyap_pool **pool, const struct lyap_theorem *theorem,
                         enum lyap_method method, double level)
{
    struct box_worker *worker = lyap_pool_alloc(pool, 1, sizeof *worker);
    worker->theorem = theorem;
    worker->states = theorem->plant->states;
    worker->dimensions = lyap_theorem_dimensions(theorem);
    worker->claim = lyap_box_claim_new(pool, theorem,
                                       method == LYAP_METHOD_LINEAR ? &lyap_linear_bounder
                                                                    : &lyap_interval_bounder);
    worker->equilibrium = lyap_equilibrium_enclosure_new(pool, theorem);
    worker->falsifier = lyap_falsifier_new(pool, theorem);
    lyap_search_axes(theorem, level, worker->axes);
    return worker;
}

static bool set_lines(struct box_worker *worker, const struct lyap_piece *box)
{
    struct lyap_affine *line = lyap_box_claim_lines(worker->claim);
    size_t n = worker->states;
    for (size_t i = 0; i < n; i++) {
        line[i] = (struct lyap_affine){.range = LYAP_WHOLE_LINE};
        for (size_t j = 0; j < n; j++) {
            double axis = worker->axes[i * n + j];
            line[i].centre += axis * box->centre[j];
            line[i].radius += LINE_ROUNDING * fabs(axis * box->centre[j]);
            line[i].slope[j] = axis * box->half[j];
        }
    }
    struct lyap_interval cell[LYAP_MAX_CONTEXTS];
    lyap_piece_cell(worker->theorem, box, n, cell);
    const struct lyap_affine *equilibrium = lyap_enclose_equilibrium(worker->equilibrium, cell, n);
    if (equilibrium)
        memcpy(line + n, equilibrium, lyap_plant_point_size(worker->theorem->plant) * sizeof *line);
    return equilibrium;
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

static void falsify(struct box_worker *worker, const double *e, struct lyap_counterexample *lowest)
{
    const struct lyap_theorem *theorem = worker->theorem;
    const struct lyap_affine *line = lyap_box_claim_lines(worker->claim);
    size_t n = worker->states;
    double z[D], operating[LYAP_MAX_CONTEXTS];
    for (size_t i = 0; i < n; i++)
        z[i] = line[i].centre + lyap_dot(n, line[i].slope, e);
    for (size_t j = 0; j < theorem->coordinates; j++) {
        const struct lyap_affine *given = &line[n + theorem->variable[j]];
        operating[j] = lyap_clamp(given->centre + given->slope[n + j] * e[n + j],
                                  theorem->range[j].lo, theorem->range[j].hi);
    }
    if (lyap_falsifier_move(worker->falsifier, operating))
        lyap_falsify_point(worker->falsifier, z, lowest);
}

/* Looks for a counterexample where the bounds allow one, and scores the ways to split. */
static void study(struct box_worker *worker, struct lyap_proof_job *job,
                  const struct lyap_piece *box, double level, double *score)
{
    static const double middle[D];
    const struct lyap_box_report *report = &worker->report;
    const struct lyap_enclosure *total = &report->failure.total;
    if (!report->is_defined || !isfinite(report->failure.ceiling)) {
        if (report->V.centre < job->counterexample.V)
            falsify(worker, middle, &job->counterexample);
        memcpy(score, box->half, worker->dimensions * sizeof *score);
        return;
    }
    double peak = report->failure.ceiling - total->radius;
    if (total->centre > 0)
        falsify(worker, middle, &job->counterexample);
    if (peak > TRUE_FAILURE * total->radius)
        falsify(worker, report->failure.worst, &job->counterexample);
    add_shares(worker, box, total, fmax(total->centre, 0), score);
    /* Where the claim does fail, a part can only be settled by lying above the level. */
    if (total->centre > total->radius ||
        (report->V.centre > level && peak > TRUE_FAILURE * total->radius))
        add_shares(worker, box, &report->V, 0, score);
}

/* Of a box that is left open or unbounded, `score` says where to split it. */
static enum lyap_box_verdict examine(struct box_worker *worker, struct lyap_proof_job *job,
                                     struct lyap_piece *box, double level, double *score)
{
    struct lyap_box_report *report = &worker->report;
    size_t n = worker->states;
    if (!set_lines(worker, box)) {
        memcpy(score + n, box->half + n, (worker->dimensions - n) * sizeof *score);
        return LYAP_BOX_UNBOUNDED;
    }
    memcpy(report->command, box->command, sizeof box->command);
    enum lyap_box_verdict verdict = lyap_box_claim_judge(worker->claim, level, report);
    memcpy(box->command, report->command, sizeof box->command);
    box->floor = fmax(box->floor, fmax(report->least_V, verdict == LYAP_BOX_CLEARED ? level : 0));
    if (verdict == LYAP_BOX_UNBOUNDED)
        memcpy(score, box->half, worker->dimensions * sizeof *score);
    if (verdict == LYAP_BOX_OPEN)
        study(worker, job, box, level, score);
    return verdict;
}

static void split(const struct box_worker *worker, struct lyap_proof_job *job, const double *score)
{
    const struct lyap_piece *box = &job->piece[job->count - 1];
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

/*
 * A job aims only a stage above its floor, so that if time runs out, little has gone on levels that
 * were never reached. Boxes that are cleared for the stage go back to the queue.
 */
static void work(void *opaque, struct lyap_proof_job *job)
{
    struct box_worker *worker = opaque;
    struct lyap_piece cleared[LYAP_JOB_PIECES];
    size_t kept = 0;
    double stage = fmax(job->least, STAGE * job->piece->floor);
    for (size_t j = 0; j < worker->theorem->coordinates; j++)
        if (worker->theorem->range[j].lo == worker->theorem->range[j].hi)
            job->piece->half[worker->states + j] = 0; /* so that it is never split */
    for (; job->count && job->examined < LYAP_JOB_PIECES; job->examined++) {
        struct lyap_piece *box = &job->piece[job->count - 1];
        double score[D] = {0};
        job->sought = fmin(job->sought,
                           lyap_level_under(&job->counterexample, lyap_box_prover.gap, job->least));
        enum lyap_box_verdict verdict = examine(worker, job, box, fmin(stage, job->sought), score);
        if (verdict == LYAP_BOX_CLEARED && box->floor < job->sought)
            cleared[kept++] = *box;
        if (verdict == LYAP_BOX_CLEARED || verdict == LYAP_BOX_SETTLED)
            job->count--;
        else
            split(worker, job, score);
    }
    memcpy(job->piece + job->count, cleared, kept * sizeof *cleared);
    job->count += kept;
}

const struct lyap_prover lyap_box_prover = {0.01, 64, open_worker, work};
