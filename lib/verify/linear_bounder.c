/*
 * Linear relaxation, as in CROWN. The forward pass gives each step a line in the box's coordinates,
 * to learn its range, and a relaxation: its deviation from its centre is its operands' deviations
 * times `factor`, within `slack`. The backward pass substitutes the relaxations into an output, so
 * that each slack counts once. The product of two operands' lines is kept whole, and so is a
 * curve's parabola, since V and its decay are nearly quadratic forms whose terms cancel. What is
 * left in the slack is of third order in the box's size.
 */
#include "verify/bounder.h"

#include "base/memory.h"

#include <string.h>

#define PIECES                                                                                     \
    4 /* of an operand's range, between whose ends a curve is compared with its parabola */

typedef struct lyap_interval interval;

struct relaxation {
    double centre, radius, *slope;
    double reach;     /* the sum of the slopes' sizes */
    double factor[2]; /* of a product or a curve; a sum has its weights */
    double bow; /* a curve also has this times the square of its operand's line, less its mean */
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
    size_t each = sizeof(struct relaxation) + sizeof(interval) + dimensions * sizeof(double);
    struct relaxation_work *work = lyap_alloc(1, sizeof *work + tape->steps * each);
    work->tape = tape;
    work->dimensions = dimensions;
    work->rounding = 4 * DBL_EPSILON * (double)(tape->steps + tape->terms + LYAP_BOX_COORDINATES);
    work->range = (interval *)(work->step + tape->steps);
    for (size_t step = 0; step < tape->steps; step++)
        work->step[step].slope = (double *)(work->range + tape->steps) + step * dimensions;
    work->step[0].centre = 1;
    work->range[0] = lyap_interval_point(1);
    return work;
}

/* A curve is slope t + bow t^2 + residual, where t is its operand less the operand's centre. */
struct parabola {
    double slope, bow;
    interval residual;
};

static interval residual_at(const struct parabola *fit, interval value, double x, double origin)
{
    interval run = lyap_interval_sub(lyap_interval_point(x), lyap_interval_point(origin));
    return lyap_interval_sub(
        value, lyap_interval_add(lyap_interval_scale(run, fit->slope),
                                 lyap_interval_scale(lyap_interval_square(run), fit->bow)));
}

static interval value_at(struct lyap_curve curve, double x)
{
    return lyap_curve_enclose(curve, lyap_interval_point(x)).value;
}

/* The chord, for a curve whose only bend is a kink at 0, inside `x`. */
static struct parabola fit_kink(struct lyap_curve curve, interval x, double origin)
{
    struct parabola fit = {.slope = (x.hi + (curve.op == LYAP_OP_ABS ? x.lo : 0)) / (x.hi - x.lo)};
    interval ends = lyap_interval_hull(residual_at(&fit, value_at(curve, x.lo), x.lo, origin),
                                       residual_at(&fit, value_at(curve, x.hi), x.hi, origin));
    fit.residual = lyap_interval_hull(ends, residual_at(&fit, value_at(curve, 0), 0, origin));
    return fit;
}

/*
 * Between two knots the residual leaves their chord by at most an eighth of its second derivative
 * times the square of their distance.
 */
static void bound_residual(struct parabola *fit, const double *knot, const interval *value,
                           interval second, double origin)
{
    double gap = 0;
    fit->residual = residual_at(fit, value[0], knot[0], origin);
    for (int k = 1; k <= PIECES; k++) {
        fit->residual =
            lyap_interval_hull(fit->residual, residual_at(fit, value[k], knot[k], origin));
        gap = lyap_max(gap, lyap_round_up(fabs(knot[k] - knot[k - 1])));
    }
    interval bend = lyap_interval_sub(lyap_interval_point(2 * fit->bow), second);
    bend = lyap_interval_hull(bend, lyap_interval_point(0));
    fit->residual = lyap_interval_add(
        fit->residual, lyap_interval_scale(bend, lyap_round_up(gap * gap) / 8 + LYAP_UNDERFLOW));
}

/* What the operand's own radius adds to the slack, for each unit of bow. */
static double blur_of(const struct relaxation *a)
{
    return a->radius * (2 * a->reach + a->radius);
}

/* A parabola or a line, whichever leaves less slack. The curve's second derivative is bounded. */
static struct parabola fit_smooth(struct lyap_curve curve, interval x,
                                  const struct lyap_curve_bounds *whole, const struct relaxation *a)
{
    double knot[PIECES + 1], y[PIECES + 1], half = (x.hi - x.lo) / 2;
    interval value[PIECES + 1], second = whole->second_derivative;
    for (int k = 0; k <= PIECES; k++) {
        knot[k] = k == PIECES ? x.hi : lyap_min(x.lo + 2 * half * k / PIECES, x.hi);
        value[k] = value_at(curve, knot[k]);
        y[k] = lyap_interval_middle(value[k]);
    }
    /* The slope that makes the residual of a cubic equal at the knots. */
    double slope = lyap_clamp((y[4] - y[0] + y[3] - y[1]) / (3 * half), whole->derivative.lo,
                              whole->derivative.hi);
    double bow = lyap_clamp((y[0] + y[4] - 2 * y[2]) / (half * half), second.lo, second.hi) / 2;
    struct parabola bent = {slope + 2 * bow * (a->centre - knot[2]), .bow = bow};
    struct parabola line = {.slope = slope};
    bound_residual(&bent, knot, value, second, a->centre);
    if (blur_of(a) < half * half / 4)
        return bent;
    bound_residual(&line, knot, value, second, a->centre);
    double slack = lyap_interval_radius(bent.residual) + fabs(bow) * blur_of(a);
    return slack < lyap_interval_radius(line.residual) ? bent : line;
}

/* Sets a curve's centre, factor, bow, slack and range. Returns its quadratic part, in size. */
static double relax_curve(struct relaxation_work *work, size_t step, size_t operand)
{
    struct lyap_curve curve = work->tape->step[step].curve;
    struct relaxation *own = &work->step[step];
    const struct relaxation *a = &work->step[operand];
    interval x = work->range[operand];
    struct lyap_curve_bounds whole = lyap_curve_enclose(curve, x);
    struct parabola flat = {.residual = whole.value}, fit = flat;
    if ((curve.op == LYAP_OP_ABS || curve.op == LYAP_OP_MAX) && x.lo < 0 && x.hi > 0)
        fit = fit_kink(curve, x, a->centre);
    else if (x.lo < x.hi && whole.value.lo < whole.value.hi &&
             lyap_interval_is_finite(whole.derivative) &&
             lyap_interval_is_finite(whole.second_derivative))
        fit = fit_smooth(curve, x, &whole, a);
    if (!(fit.residual.hi - fit.residual.lo < whole.value.hi - whole.value.lo))
        fit = flat;
    double mean = fit.bow * a->reach * a->reach / 2;
    own->factor[0] = fit.slope;
    own->bow = fit.bow;
    own->centre = lyap_interval_middle(fit.residual) + mean;
    own->slack = lyap_interval_radius(fit.residual) + fabs(fit.bow) * blur_of(a);
    work->range[step] = whole.value;
    return fabs(mean);
}

static double factor_of(const struct relaxation_work *work, size_t step, size_t operand)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    return at->kind == LYAP_TAPE_SUM ? work->tape->term[at->first + operand].weight
                                     : work->step[step].factor[operand];
}

/* Sets the step's centre, factors, slack and range. Returns its quadratic part, in size. */
static double relax(struct relaxation_work *work, size_t step)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    const struct lyap_tape_term *term = work->tape->term + at->first;
    struct relaxation *own = &work->step[step];
    const struct relaxation *a = &work->step[term->step];
    if (at->kind == LYAP_TAPE_CURVE)
        return relax_curve(work, step, term->step);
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
    double *restrict slope = memset(own->slope, 0, work->dimensions * sizeof *slope);
    for (size_t k = 0; k < at->count; k++) {
        const struct relaxation *a = &work->step[work->tape->term[at->first + k].step];
        double factor = factor_of(work, step, k);
#pragma omp simd
        for (size_t j = 0; j < work->dimensions; j++)
            slope[j] += factor * a->slope[j];
        inherited += fabs(factor) * a->radius;
        size += fabs(factor) * (fabs(a->centre) + a->reach + a->radius);
    }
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
            memcpy(own->slope, line->slope, work->dimensions * sizeof *own->slope);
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

/* What an operand owes to its own radius goes to no coordinate. */
static void attribute(size_t dimensions, double amount, const struct relaxation *operand,
                      struct lyap_enclosure *enclosure)
{
    double share = amount / (operand->reach + operand->radius + LYAP_UNDERFLOW);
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
    if (at->kind == LYAP_TAPE_CURVE && own->bow != 0) {
        const struct relaxation *a = &work->step[term->step];
        add_product(work->dimensions, adjoint * own->bow, a->slope, a->slope, enclosure);
        enclosure->centre -= adjoint * own->bow * a->reach * a->reach / 2;
    }
}

static void enclose(void *workspace, size_t output, struct lyap_enclosure *enclosure)
{
    struct relaxation_work *work = workspace;
    size_t last = work->tape->output[output];
    lyap_enclosure_set(work->dimensions, 0, enclosure);
    work->step[last].adjoint = 1;
    for (size_t step = last; step > 0; step--) {
        double adjoint = work->step[step].adjoint;
        work->step[step].adjoint = 0;
        if (adjoint != 0)
            substitute(work, step, adjoint, enclosure);
    }
    enclosure->centre += work->step[last].centre;
    enclosure->radius *= 1 + work->rounding;
}

static interval range(const void *workspace, size_t output)
{
    const struct relaxation_work *work = workspace;
    return work->range[work->tape->output[output]];
}

struct lyap_affine lyap_linear_bounder_line(const void *workspace, size_t output)
{
    const struct relaxation_work *work = workspace;
    const struct relaxation *own = &work->step[work->tape->output[output]];
    struct lyap_affine line = {own->centre, own->radius, .range = range(workspace, output)};
    memcpy(line.slope, own->slope, work->dimensions * sizeof *own->slope);
    return line;
}

const struct lyap_bounder lyap_linear_bounder = {open_workspace, run, enclose, range};
