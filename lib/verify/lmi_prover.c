/*
 * LMIs over cells of context, for a plant that is linear in its state. Each cell gets a gain H
 * under which V decays for every z, and the level up to which H z is within the input's limits and
 * the state in range. For one input and a quadratic V, no other command does better (Hu and Lin).
 */
#include "verify/prover.h"

#include "design/linear.h"
#include "math/kernels.h"
#include "verify/coordinates.h"
#include "verify/equilibrium_enclosure.h"
#include "verify/lmi.h"

#include <string.h>

#define LEAST_CAUTION 0x1p-9
#define CAUTIONS 12 /* each twice the one before */
#define MODERATE_CAUTION 7
#define ROOM 1.01 /* for what the cell takes off its middle's level */
#define SMALLEST_CELL 0x1p-16

struct lmi_worker {
    const struct lyap_theorem *theorem;
    struct lyap_equilibrium_enclosure *equilibrium;
    struct lyap_hessian_enclosure *hessian;
    struct lyap_lmi *lmi;
    struct lyap_falsifier *falsifier;
    struct lyap_coordinates coords;
    size_t count;         /* the gain's rows, then one for each state that has a range */
    double *rows, *limit; /* of what must stay within limits */
    double *worst, *fixed_gain, *mixed_gain;
};

static void *open_worker(struct lyap_pool **pool, const struct lyap_theorem *theorem,
                         enum lyap_method method, double level)
{
    size_t n = theorem->plant->states, m = theorem->plant->inputs;
    struct lmi_worker *worker = lyap_pool_alloc(pool, 1, sizeof *worker);
    (void)method;
    worker->theorem = theorem;
    worker->equilibrium = lyap_equilibrium_enclosure_new(pool, theorem);
    worker->hessian = lyap_hessian_enclosure_new(pool, theorem, level);
    worker->falsifier = lyap_falsifier_new(pool, theorem);
    worker->lmi = lyap_lmi_new(pool, n, m);
    worker->coords = lyap_coordinates_open(pool, n, m);
    worker->rows = lyap_pool_doubles(pool, (n + m) * n);
    worker->limit = lyap_pool_doubles(pool, n + m);
    worker->worst = lyap_pool_doubles(pool, n);
    worker->fixed_gain = lyap_pool_doubles(pool, m * n);
    worker->mixed_gain = lyap_pool_doubles(pool, m * n);
    if (theorem->subject == LYAP_SUBJECT_FIXED)
        lyap_linear_model(theorem->plant, theorem->model, theorem->fixed_context,
                          lyap_pool_doubles(pool, n * n), worker->fixed_gain);
    return worker;
}

static double headroom(const struct lyap_variable *variable, struct lyap_interval equilibrium)
{
    return lyap_round_down(fmin(variable->max - equilibrium.hi, equilibrium.lo - variable->min));
}

static void set_limits(struct lmi_worker *worker, const struct lyap_affine *equilibrium)
{
    const struct lyap_plant *plant = worker->theorem->plant;
    size_t n = plant->states;
    for (size_t k = 0; k < plant->inputs; k++)
        worker->limit[k] = headroom(LYAP_INPUTS(plant, plant->variable) + k,
                                    LYAP_INPUTS(plant, equilibrium)[k].range);
    worker->count = plant->inputs;
    for (size_t i = 0; i < n; i++) {
        if (isinf(plant->variable[i].min) && isinf(plant->variable[i].max))
            continue;
        worker->rows[worker->count * n + i] = 1;
        worker->limit[worker->count++] = headroom(&plant->variable[i], equilibrium[i].range);
    }
}

/* A saturated K z lies between K z and H z, input by input, wherever H z is within limits. */
static bool decays(struct lmi_worker *worker)
{
    const struct lyap_theorem *theorem = worker->theorem;
    size_t n = theorem->plant->states, m = theorem->plant->inputs;
    unsigned mixes = theorem->subject == LYAP_SUBJECT_FIXED ? 1U << m : 1;
    for (unsigned mix = 0; mix < mixes; mix++) {
        for (size_t k = 0; k < m; k++)
            memcpy(worker->mixed_gain + k * n,
                   (mix >> k & 1 ? worker->fixed_gain : worker->rows) + k * n, n * sizeof(double));
        if (!lyap_lmi_decays(worker->lmi, worker->mixed_gain, theorem->alpha))
            return false;
    }
    return true;
}

/* A weak input may do more harm than good, since its limit is soon reached. */
static bool fit_coordinates(struct lmi_worker *worker, const double *p, const double *system)
{
    struct lyap_coordinates *coords = &worker->coords;
    double alpha = worker->theorem->alpha, highest = 0;
    size_t best = coords->inputs;
    memcpy(coords->headroom, worker->limit, coords->inputs * sizeof(double));
    for (size_t most = 1; coords->inputs > 1 && most <= coords->inputs; most++) {
        double level =
            lyap_coordinates_fit(coords, p, system, alpha, most)
                ? lyap_coordinates_gain(coords, LEAST_CAUTION, worker->rows, worker->worst)
                : 0;
        if (level >= highest) {
            highest = level;
            best = most;
        }
    }
    return lyap_coordinates_fit(coords, p, system, alpha, best);
}

static bool pose(struct lmi_worker *worker, const struct lyap_interval *cell)
{
    const struct lyap_affine *equilibrium = lyap_enclose_equilibrium(worker->equilibrium, cell, 0);
    if (!equilibrium)
        return false;
    set_limits(worker, equilibrium);
    const struct lyap_interval *system = lyap_enclose_system(worker->equilibrium, cell);
    const struct lyap_hessian_form *form = lyap_enclose_hessian(worker->hessian, cell);
    const double *middle = system && form ? lyap_lmi_pose(worker->lmi, form, system) : NULL;
    return middle && fit_coordinates(worker, form->p, middle);
}

static double design_gain(struct lmi_worker *worker, int caution)
{
    return lyap_coordinates_gain(&worker->coords, ldexp(LEAST_CAUTION, caution), worker->rows,
                                 worker->worst);
}

/* The least cautious gain that passes is the smallest, so it gives the highest level. */
static double posed_level(struct lmi_worker *worker, int first, int stride, double beaten)
{
    for (int k = first; k < CAUTIONS && design_gain(worker, k) > beaten; k += stride)
        if (decays(worker))
            return lyap_lmi_level(worker->lmi, worker->count, worker->rows, worker->limit);
    return 0;
}

/* Checks cost most, so they start at the most cautious gain that can still reach `sought`. */
static int first_caution(struct lmi_worker *worker, double sought)
{
    int k = 0;
    while (k < MODERATE_CAUTION && design_gain(worker, k + 1) > ROOM * sought)
        k++;
    return k;
}

/* Along the direction of least margin, and those in which each state's range is nearest. */
static void falsify(struct lmi_worker *worker, struct lyap_proof_job *job)
{
    const struct lyap_coordinates *coords = &worker->coords;
    size_t n = coords->states;
    lyap_coordinates_gain(coords, 0, worker->rows, worker->worst);
    for (size_t k = coords->inputs - 1; k < worker->count; k++) {
        if (k >= coords->inputs) {
            double along_axes[LYAP_MAX_STATES] = {0};
            lyap_matvec_transposed_add(n, n, coords->axes, worker->rows + k * n, along_axes);
            lyap_matvec(n, n, coords->axes, along_axes, worker->worst);
        }
        for (int side = 0; side < 2; side++) {
            lyap_falsify_ray(worker->falsifier, worker->worst, 2 * job->sought,
                             &job->counterexample);
            for (size_t i = 0; i < n; i++)
                worker->worst[i] = -worker->worst[i];
        }
    }
}

/* No cell does better than its own middle, so that caps the level sought. */
static void try_middle(struct lmi_worker *worker, struct lyap_interval *cell,
                       struct lyap_proof_job *job)
{
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < worker->theorem->plant->contexts; j++) {
        context[j] = lyap_interval_middle(cell[j]);
        cell[j] = lyap_interval_point(context[j]);
    }
    bool posed = pose(worker, cell) && lyap_falsifier_move(worker->falsifier, context);
    double level = posed ? posed_level(worker, 0, 1, 0) : 0;
    if (posed && (1 - lyap_lmi_prover.gap) * level < job->sought)
        falsify(worker, job);
    /* The gap only saves time, and must not give up a level that counts. */
    job->sought =
        fmin(job->sought, fmax((1 - lyap_lmi_prover.gap) * level, fmin(level, job->least)));
}

static void work(void *opaque, struct lyap_proof_job *job)
{
    struct lmi_worker *worker = opaque;
    const struct lyap_theorem *theorem = worker->theorem;
    struct lyap_piece *piece = job->piece;
    struct lyap_interval cell[LYAP_MAX_CONTEXTS] = {0};
    lyap_piece_cell(theorem, piece, 0, cell);
    job->examined = 1;
    int caution = 0;
    if (pose(worker, cell)) {
        caution = first_caution(worker, job->sought);
        piece->floor = fmax(piece->floor, posed_level(worker, caution, 2, piece->floor));
    }
    size_t widest = 0;
    double half = 0;
    for (size_t j = 0; j < theorem->plant->contexts; j++) {
        if (cell[j].lo < cell[j].hi && piece->half[j] > half) {
            widest = j;
            half = piece->half[j];
        }
    }
    /* With room for caution the middle is seldom the limit, so it is tried at every other size. */
    if (piece->floor < job->sought && (caution == 0 || half == 0 || ilogb(half) % 2 == 0))
        try_middle(worker, cell, job);
    if (half < SMALLEST_CELL)
        job->sought = fmin(job->sought, piece->floor);
    if (piece->floor >= job->sought)
        job->count = 0;
    else
        lyap_job_split(job, widest);
}

const struct lyap_prover lyap_lmi_prover = {0.05, 16, open_worker, work};
