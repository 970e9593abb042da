/*
 * LMIs over cells of operating points. Each cell gets a gain H under which V decays for every z,
 * and the level up to which H z is within the input's limits and the state in range. For a linear
 * plant with one input and a quadratic V, no other command does better (Hu and Lin). A nonlinear
 * plant is taken as every linear one that its Jacobian may be within the level.
 */
#include "verify/prover.h"

#include "design/linear.h"
#include "linalg/dense.h"
#include "math/kernels.h"
#include "plant/constraints.h"
#include "verify/coordinates.h"
#include "verify/equilibrium_enclosure.h"
#include "verify/inclusion.h"
#include "verify/lmi.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_CAUTION 0x1p-9
#define CAUTIONS 12    /* each twice the one before */
#define MOST_CAUTION 8 /* from which a search starts */
#define FINEST_CAUTION 0.125
#define WORTHWHILE 1.2
#define ROOM 1.01  /* for what the cell takes off its middle's level */
#define SLIGHT 0.5 /* of the due decay */
#define MIDDLE_SPLITS 4
#define SMALLEST_CELL 0x1p-16
#define SMALLEST_NONLINEAR_CELL 0x1p-6 /* a lower level gains more than a further split */

struct lmi_worker {
    const struct lyap_theorem *theorem;
    struct lyap_equilibrium_enclosure *equilibrium;
    struct lyap_hessian_enclosure *hessian;
    struct lyap_inclusion *inclusion;
    struct lyap_lmi *instant, *held; /* NULL where the theorem does not ask for that decay */
    struct lyap_lmi *lmi;            /* the one of those that the gain is designed for */
    struct lyap_falsifier *falsifier;
    struct lyap_coordinates coords;
    size_t count;         /* the gain's rows, then one for each state that has a range */
    double *rows, *limit; /* of what must stay within limits */
    double *constraint_rows, *constraint_limit;
    double *worst, *lqr_gain, *mixed_gain, *scratch;
    struct lyap_interval cell[LYAP_MAX_CONTEXTS]; /* that was last posed */
};

static void *open_worker(struct lyap_pool **pool, const struct lyap_theorem *theorem,
                         enum lyap_method method, double level)
{
    size_t n = theorem->plant->states, m = theorem->plant->inputs;
    size_t expressions = lyap_plant_constraints(theorem->plant)->expressions;
    struct lmi_worker *worker = lyap_pool_alloc(pool, 1, sizeof *worker);
    (void)method;
    worker->theorem = theorem;
    worker->equilibrium = lyap_equilibrium_enclosure_new(pool, theorem);
    worker->hessian = lyap_hessian_enclosure_new(pool, theorem, level);
    worker->falsifier = lyap_falsifier_new(pool, theorem);
    worker->inclusion = lyap_inclusion_new(pool, theorem, level);
    worker->instant = theorem->premises.pointwise ? lyap_lmi_new(pool, n, m) : NULL;
    worker->held = theorem->stepper ? lyap_lmi_new(pool, n, m) : NULL;
    worker->lmi = worker->held ? worker->held : worker->instant;
    worker->constraint_rows = lyap_pool_doubles(pool, expressions * n);
    worker->constraint_limit = lyap_pool_doubles(pool, expressions);
    worker->coords = lyap_coordinates_open(pool, n, m);
    worker->rows = lyap_pool_doubles(pool, (n + m) * n);
    worker->limit = lyap_pool_doubles(pool, n + m);
    worker->scratch = lyap_pool_doubles(pool, n * n);
    worker->worst = lyap_pool_doubles(pool, n);
    worker->lqr_gain = lyap_pool_doubles(pool, m * n);
    worker->mixed_gain = lyap_pool_doubles(pool, m * n);
    return worker;
}

static void set_limits(struct lmi_worker *worker, const struct lyap_affine *equilibrium)
{
    const struct lyap_plant *plant = worker->theorem->plant;
    bool has_limits = !worker->theorem->is_version_1;
    worker->count = plant->inputs;
    for (size_t i = 0; i < plant->states; i++) {
        const struct lyap_variable *state = &plant->variable[i];
        struct lyap_interval ends =
            has_limits ? lyap_state_room(state) : (struct lyap_interval){state->min, state->max};
        double room = fmin(ends.hi - equilibrium[i].range.hi, equilibrium[i].range.lo - ends.lo);
        if (has_limits && state->period > 0)
            room = fmin(room, state->period / 2);
        if (room == INFINITY)
            continue;
        worker->rows[worker->count * plant->states + i] = 1;
        worker->limit[worker->count++] = lyap_round_down(room);
    }
}

/* Per second. Over the held step it is a little less than alpha. */
static double due_rate(const struct lyap_theorem *theorem)
{
    return theorem->stepper ? lyap_theorem_due(theorem) / theorem->premises.period
                            : theorem->premises.alpha;
}

static bool gain_decays(struct lmi_worker *worker, const double *gain)
{
    const struct lyap_premises *premises = &worker->theorem->premises;
    return (!worker->held ||
            lyap_lmi_decays(worker->held, gain, due_rate(worker->theorem), premises->period)) &&
           (!worker->instant || lyap_lmi_decays(worker->instant, gain, premises->alpha, 0));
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
                   (mix >> k & 1 ? worker->lqr_gain : worker->rows) + k * n, n * sizeof(double));
        if (!gain_decays(worker, worker->mixed_gain))
            return false;
    }
    return true;
}

/* A weak input may do more harm than good, since its limit is soon reached. */
static bool fit_coordinates(struct lmi_worker *worker, const double *p, const double *system)
{
    struct lyap_coordinates *coords = &worker->coords;
    double alpha = due_rate(worker->theorem), highest = 0;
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

static double design_gain(struct lmi_worker *worker, double caution)
{
    return lyap_coordinates_gain(&worker->coords, LEAST_CAUTION * exp2(caution), worker->rows,
                                 worker->worst);
}

static double norm_squared(size_t n, const double *p, const double *z, double *scratch)
{
    lyap_matvec(n, n, p, z, scratch);
    return lyap_dot(n, z, scratch);
}

/*
 * The held step's own term depends on the gain, so a first design stands in for that. Where it is
 * slight in the worst direction, caution covers it, and a second fit is saved.
 */
static bool fit_to_held_step(struct lmi_worker *worker, const double *p, const double *system)
{
    struct lyap_coordinates *coords = &worker->coords;
    size_t n = coords->states, m = coords->inputs;
    double period = worker->theorem->premises.period, motion[LYAP_MAX_STATES];
    coords->has_held = false;
    if (!fit_coordinates(worker, p, system))
        return false;
    if (!worker->held || !(design_gain(worker, 0) > 0))
        return true;
    double *closed = lyap_dense_block(n, n, system, n + m);
    double *b = lyap_dense_block(n, m, system + n, n + m);
    lyap_gemm("NN", n, m, n, 1, b, worker->rows, 1, closed);
    lyap_matvec(n, n, closed, worker->worst, motion);
    coords->has_held = period * norm_squared(n, p, motion, b) >
                       SLIGHT * due_rate(worker->theorem) * norm_squared(n, p, worker->worst, b);
    if (coords->has_held)
        lyap_dense_add_congruent(n, period, closed, p, memset(coords->held, 0, n * n * sizeof *p));
    free(closed), free(b);
    return !coords->has_held || fit_coordinates(worker, p, system);
}

/* Returns the middle of the system, or NULL. */
static const double *pose_one(struct lmi_worker *worker, struct lyap_lmi *lmi,
                              const struct lyap_hessian_form *form,
                              enum lyap_point_function function)
{
    const struct lyap_interval *system = lyap_inclusion_system(worker->inclusion, function);
    return system ? lyap_lmi_pose(lmi, form, system) : NULL;
}

static void find_lqr(struct lmi_worker *worker)
{
    const struct lyap_theorem *theorem = worker->theorem;
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < theorem->plant->contexts; j++)
        context[j] = theorem->subject == LYAP_SUBJECT_FIXED ? theorem->fixed_context[j]
                                                            : lyap_interval_middle(worker->cell[j]);
    lyap_linear_model(theorem->plant, theorem->model, context, worker->scratch, worker->lqr_gain);
}

static bool pose(struct lmi_worker *worker, const struct lyap_interval *cell)
{
    const struct lyap_affine *equilibrium = lyap_enclose_equilibrium(worker->equilibrium, cell, 0);
    const struct lyap_hessian_form *form = lyap_enclose_hessian(worker->hessian, cell);
    const double *middle = NULL;
    if (!equilibrium || !form)
        return false;
    lyap_inclusion_move(worker->inclusion, equilibrium, worker->limit);
    set_limits(worker, equilibrium);
    memcpy(worker->cell, cell, worker->theorem->coordinates * sizeof *cell);
    if (worker->theorem->subject == LYAP_SUBJECT_FIXED)
        find_lqr(worker);
    if (worker->instant)
        middle = pose_one(worker, worker->instant, form, LYAP_FUNCTION_RATES);
    if (worker->held && (middle || !worker->instant))
        middle = pose_one(worker, worker->held, form, LYAP_FUNCTION_MEAN_RATE);
    return middle &&
           lyap_inclusion_constraints(worker->inclusion, worker->constraint_rows,
                                      worker->constraint_limit) &&
           fit_to_held_step(worker, form->p, middle);
}

/* Up to which the gain in the first rows keeps every limit. */
static double level_within_limits(struct lmi_worker *worker)
{
    const struct lyap_theorem *theorem = worker->theorem;
    size_t n = theorem->plant->states;
    size_t expressions = lyap_plant_constraints(theorem->plant)->expressions;
    double level = lyap_lmi_level(worker->lmi, worker->count, worker->rows, worker->limit);
    for (size_t k = 0; k < expressions; k += n)
        level = fmin(level,
                     lyap_lmi_level(worker->lmi, expressions - k < n ? expressions - k : n,
                                    worker->constraint_rows + k * n, worker->constraint_limit + k));
    return level;
}

/* The least cautious gain that passes is the smallest, so it gives the highest level. The LQR's is
 * the last resort. */
static double posed_level(struct lmi_worker *worker, double first, double stride, double beaten)
{
    for (int k = 0;
         first + k * stride < CAUTIONS && design_gain(worker, first + k * stride) > beaten; k++)
        if (decays(worker))
            return level_within_limits(worker);
    find_lqr(worker);
    memcpy(worker->rows, worker->lqr_gain,
           worker->coords.inputs * worker->coords.states * sizeof(double));
    return lyap_coordinates_level(&worker->coords, worker->rows) > beaten && decays(worker)
               ? level_within_limits(worker)
               : 0;
}

/* Checks cost most, so they start at the most cautious gain that can still reach `sought`. */
static double first_caution(struct lmi_worker *worker, double sought)
{
    double reaches = 0, falls_short = MOST_CAUTION;
    while (falls_short - reaches > FINEST_CAUTION) {
        double middle = (reaches + falls_short) / 2;
        *(design_gain(worker, middle) > ROOM * sought ? &reaches : &falls_short) = middle;
    }
    return reaches;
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

/* Once the first gain passes, the ladder is climbed again from just under it, in finer steps. */
static double greatest_posed_level(struct lmi_worker *worker)
{
    double level = posed_level(worker, 0, 2, 0);
    double first = fmax(first_caution(worker, level) - 1.5, 0);
    return level > 0 ? fmax(level, posed_level(worker, first, 0.5, level)) : 0;
}

/* No cell does better than its own middle, so that caps the level sought. */
static void try_middle(struct lmi_worker *worker, struct lyap_interval *cell,
                       struct lyap_proof_job *job)
{
    double context[LYAP_MAX_CONTEXTS];
    for (size_t j = 0; j < worker->theorem->coordinates; j++) {
        context[j] = lyap_interval_middle(cell[j]);
        cell[j] = lyap_interval_point(context[j]);
    }
    bool posed = pose(worker, cell) && lyap_falsifier_move(worker->falsifier, context);
    double level = posed ? greatest_posed_level(worker) : 0;
    if (posed && (1 - lyap_lmi_prover.gap) * level < job->sought)
        falsify(worker, job);
    /* The gap only saves time, and must not give up a level that counts. */
    job->sought =
        fmin(job->sought, fmax((1 - lyap_lmi_prover.gap) * level, fmin(level, job->least)));
}

/* With room for caution the middle is seldom the limit, so it is tried at few sizes. */
static bool is_due_for_middle(const struct lyap_theorem *theorem, const struct lyap_piece *piece)
{
    int splits = 0;
    for (size_t j = 0; j < theorem->coordinates; j++)
        splits -= ilogb(piece->half[j]);
    return splits < MIDDLE_SPLITS || splits % (2 * MIDDLE_SPLITS) == 0;
}

static void work(void *opaque, struct lyap_proof_job *job)
{
    struct lmi_worker *worker = opaque;
    const struct lyap_theorem *theorem = worker->theorem;
    struct lyap_piece *piece = job->piece;
    struct lyap_interval cell[LYAP_MAX_CONTEXTS] = {0};
    lyap_piece_cell(theorem, piece, 0, cell);
    job->examined = 1;
    double caution = 0;
    if (pose(worker, cell)) {
        caution = first_caution(worker, job->sought);
        /* A lower level is worth its checks only as what is shown if time runs out. */
        double beaten = fmax(job->least / ROOM, fmin(WORTHWHILE * piece->floor, job->sought));
        piece->floor = fmax(piece->floor, posed_level(worker, caution, 2, beaten));
    }
    size_t widest = 0;
    double half = 0;
    for (size_t j = 0; j < theorem->coordinates; j++) {
        if (cell[j].lo < cell[j].hi && piece->half[j] > half) {
            widest = j;
            half = piece->half[j];
        }
    }
    if (piece->floor < job->sought &&
        (caution < 1 || half == 0 || is_due_for_middle(theorem, piece)))
        try_middle(worker, cell, job);
    if (half < (theorem->plant->linear_in_state ? SMALLEST_CELL : SMALLEST_NONLINEAR_CELL))
        job->sought = fmin(job->sought, piece->floor);
    if (piece->floor >= job->sought)
        job->count = 0;
    else
        lyap_job_split(job, widest);
}

const struct lyap_prover lyap_lmi_prover = {0.05, 16, open_worker, work};
