/*
 * Linear relaxation, as in CROWN. The forward pass gives each step a line in the box's coordinates,
 * to learn its range, and a relaxation: its deviation from its centre is its operands' deviations
 * times `factor`, within `slack`. The backward pass substitutes the relaxations into an output, so
 * that each slack counts once. The product of two operands' lines is kept whole, since V and its
 * decay are nearly quadratic forms whose terms cancel.
 */
#include "verify/bounder.h"

#include "base/memory.h"

#include <string.h>

typedef struct lyap_interval interval;

struct relaxation {
    double centre, radius, slope[LYAP_BOX_DIMENSIONS];
    double reach;     /* the sum of the slopes' sizes */
    double factor[2]; /* of a product or a curve; a sum has its weights */
    double slack;
    double adjoint;
};

struct relaxation_work {
    const struct lyap_tape *tape;
    size_t dimensions;
    double rounding; /* bounds the relative error of any sum in either pass */
    interval *range;
    struct relaxation step[];
};

static void *open_workspace(const struct lyap_tape *tape, size_t dimensions)
{
    struct relaxation_work *work =
        lyap_alloc(1, sizeof *work + tape->steps * (sizeof *work->step + sizeof(interval)));
    work->tape = tape;
    work->dimensions = dimensions;
    work->rounding = 4 * DBL_EPSILON * (double)(tape->steps + tape->terms + LYAP_BOX_DIMENSIONS);
    work->range = (interval *)(work->step + tape->steps);
    work->step[0].centre = 1;
    work->range[0] = lyap_interval_point(1);
    return work;
}

static interval residual_at(struct lyap_curve curve, double slope, double origin, double x)
{
    interval run = lyap_interval_sub(lyap_interval_point(x), lyap_interval_point(origin));
    return lyap_interval_sub(lyap_curve_enclose(curve, lyap_interval_point(x)).value,
                             lyap_interval_scale(run, slope));
}

/* Chooses a slope, and encloses curve(x) - slope (x - origin) for all of `x`. */
static interval relax_curve(struct lyap_curve curve, interval x, double origin,
                            const struct lyap_curve_bounds *whole, double *slope)
{
    if ((curve.op == LYAP_OP_ABS || curve.op == LYAP_OP_MAX) && x.lo < 0 && x.hi > 0) {
        *slope = (x.hi + (curve.op == LYAP_OP_ABS ? x.lo : 0)) / (x.hi - x.lo);
        interval ends = lyap_interval_hull(residual_at(curve, *slope, origin, x.lo),
                                           residual_at(curve, *slope, origin, x.hi));
        return lyap_interval_hull(ends, residual_at(curve, *slope, origin, 0));
    }
    /* Taylor's theorem about the middle. */
    interval middle = lyap_interval_point(lyap_interval_middle(x));
    interval offset = lyap_interval_sub(x, middle);
    struct lyap_curve_bounds there = lyap_curve_enclose(curve, middle);
    *slope = lyap_interval_middle(there.derivative);
    if (!isfinite(*slope))
        return LYAP_WHOLE_LINE;
    interval tilt =
        lyap_interval_mul(lyap_interval_sub(there.derivative, lyap_interval_point(*slope)), offset);
    interval bow = lyap_interval_scale(
        lyap_interval_mul(whole->second_derivative, lyap_interval_square(offset)), 0.5);
    interval run = lyap_interval_sub(middle, lyap_interval_point(origin));
    interval level = lyap_interval_sub(there.value, lyap_interval_scale(run, *slope));
    return lyap_interval_add(level, lyap_interval_add(tilt, bow));
}

static double factor_of(const struct relaxation_work *work, size_t step, size_t operand)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    return at->kind == LYAP_TAPE_SUM ? work->tape->term[at->first + operand].weight
                                     : work->step[step].factor[operand];
}

/* Sets the step's centre, factors, slack and range. Returns a product's quadratic part, in size. */
static double relax(struct relaxation_work *work, size_t step)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    const struct lyap_tape_term *term = work->tape->term + at->first;
    struct relaxation *own = &work->step[step];
    const struct relaxation *a = &work->step[term->step];
    if (at->kind == LYAP_TAPE_CURVE) {
        interval x = work->range[term->step];
        struct lyap_curve_bounds whole = lyap_curve_enclose(at->curve, x);
        interval residual = relax_curve(at->curve, x, a->centre, &whole, own->factor);
        if (!(residual.hi - residual.lo < whole.value.hi - whole.value.lo)) {
            residual = whole.value;
            own->factor[0] = 0;
        }
        own->centre = lyap_interval_middle(residual);
        own->slack = lyap_interval_radius(residual);
        work->range[step] = whole.value;
        return 0;
    }
    work->range[step] = lyap_tape_range(work->tape, step, work->range);
    if (at->kind == LYAP_TAPE_SUM) {
        own->centre = own->slack = 0;
        for (size_t k = 0; k < at->count; k++)
            own->centre += term[k].weight * work->step[term[k].step].centre;
        return 0;
    }
    const struct relaxation *b = &work->step[term[1].step];
    own->centre = a->centre * b->centre;
    own->factor[0] = b->centre;
    own->factor[1] = a->centre;
    own->slack = a->reach * b->radius + a->radius * (b->reach + b->radius);
    return a->reach * b->reach;
}

/* Composes the step's line from its operands', and adds both passes' rounding to its slack. */
static void compose(struct relaxation_work *work, size_t step, double quadratic)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    struct relaxation *own = &work->step[step];
    double size = fabs(own->centre) + own->slack + quadratic, inherited = 0;
    double slope[LYAP_BOX_DIMENSIONS] = {0};
    for (size_t k = 0; k < at->count; k++) {
        const struct relaxation *a = &work->step[work->tape->term[at->first + k].step];
        double factor = factor_of(work, step, k);
        for (size_t j = 0; j < work->dimensions; j++)
            slope[j] += factor * a->slope[j];
        inherited += fabs(factor) * a->radius;
        size += fabs(factor) * (fabs(a->centre) + a->reach + a->radius);
    }
    memcpy(own->slope, slope, sizeof slope);
    own->slack += work->rounding * size + LYAP_UNDERFLOW;
    own->radius = own->slack + quadratic + inherited;
}

static void find_reach(const struct relaxation_work *work, struct relaxation *own)
{
    own->reach = 0;
    for (size_t j = 0; j < work->dimensions; j++)
        own->reach += fabs(own->slope[j]);
    own->reach *= 1 + work->rounding;
}

static bool run(void *workspace, const struct lyap_affine *inputs)
{
    struct relaxation_work *work = workspace;
    for (size_t step = 1; step < work->tape->steps; step++) {
        struct relaxation *own = &work->step[step];
        if (step <= work->tape->inputs) {
            const struct lyap_affine *line = &inputs[step - 1];
            own->centre = line->centre;
            memcpy(own->slope, line->slope, sizeof own->slope);
            find_reach(work, own);
            own->slack = own->radius =
                line->radius + work->rounding * (fabs(own->centre) + own->reach + line->radius);
            work->range[step] = line->range;
        } else {
            compose(work, step, relax(work, step));
            find_reach(work, own);
        }
        interval spanned = lyap_interval_widen(lyap_interval_point(own->centre),
                                               lyap_round_up(own->reach + own->radius));
        if (!lyap_interval_is_finite(spanned))
            return false;
        work->range[step] = lyap_interval_meet(work->range[step], spanned);
    }
    return true;
}

static void add_product(size_t dimensions, double adjoint, const double *a, const double *b,
                        struct lyap_enclosure *enclosure)
{
    for (size_t i = 0; i < dimensions; i++) {
        double left = adjoint * a[i], right = adjoint * b[i];
        for (size_t j = 0; j < i; j++)
            enclosure->quadratic[i][j] += left * b[j] + right * a[j];
        enclosure->quadratic[i][i] += left * b[i];
    }
}

static void attribute(size_t dimensions, double amount, const struct relaxation *operand,
                      struct lyap_enclosure *enclosure)
{
    double share = amount / (operand->reach + LYAP_UNDERFLOW);
    for (size_t j = 0; j < dimensions; j++)
        enclosure->attribution[j] += share * fabs(operand->slope[j]);
}

static void substitute(struct relaxation_work *work, size_t step, double adjoint,
                       struct lyap_enclosure *enclosure)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    const struct relaxation *own = &work->step[step];
    double slack = fabs(adjoint) * own->slack;
    enclosure->radius += slack;
    if (at->kind == LYAP_TAPE_INPUT) {
        for (size_t j = 0; j < work->dimensions; j++)
            enclosure->slope[j] += adjoint * own->slope[j];
        return;
    }
    const struct lyap_tape_term *term = work->tape->term + at->first;
    for (size_t k = 0; k < at->count; k++) {
        struct relaxation *operand = &work->step[term[k].step];
        operand->adjoint += adjoint * factor_of(work, step, k);
        if (at->kind != LYAP_TAPE_SUM)
            attribute(work->dimensions, slack / (double)at->count, operand, enclosure);
    }
    if (at->kind == LYAP_TAPE_PRODUCT)
        add_product(work->dimensions, adjoint, work->step[term[0].step].slope,
                    work->step[term[1].step].slope, enclosure);
}

static void enclose(void *workspace, size_t output, struct lyap_enclosure *enclosure)
{
    struct relaxation_work *work = workspace;
    size_t last = work->tape->output[output];
    *enclosure = (struct lyap_enclosure){.centre = work->step[last].centre};
    work->step[last].adjoint = 1;
    for (size_t step = last; step > 0; step--) {
        double adjoint = work->step[step].adjoint;
        work->step[step].adjoint = 0;
        if (adjoint != 0)
            substitute(work, step, adjoint, enclosure);
    }
    enclosure->radius *= 1 + work->rounding;
}

static interval range(const void *workspace, size_t output)
{
    const struct relaxation_work *work = workspace;
    return work->range[work->tape->output[output]];
}

const struct lyap_bounder lyap_linear_bounder = {open_workspace, run, enclose, range};
