/*
 * Second-order Taylor forms in interval arithmetic. At each point e of the box, a step's value lies
 * in its range, in centre + slope . e, and in centre + tangent . e + e' quadratic e.
 */
#include "verify/bounder.h"

#include "base/memory.h"

#include <string.h>

typedef struct lyap_interval interval;

struct taylor_work {
    const struct lyap_tape *tape;
    size_t dimensions;
    size_t second_order; /* a step's tangent and the lower triangle of its quadratic part; or 0, for
                            none */
    bool jumped;         /* some step's slopes were lost */
    interval *range, *centre, *coefficient;
    interval memory[];
};

static void *open_workspace(const struct lyap_tape *tape, size_t dimensions, size_t second_order)
{
    struct taylor_work *work = lyap_alloc(1, sizeof *work + (2 + dimensions + second_order) *
                                                                tape->steps * sizeof(interval));
    work->tape = tape;
    work->dimensions = dimensions;
    work->second_order = second_order;
    work->range = work->memory;
    work->centre = work->range + tape->steps;
    work->coefficient = work->centre + tape->steps;
    work->range[0] = work->centre[0] = lyap_interval_point(1);
    return work;
}

static void *open_first_order(const struct lyap_tape *tape, size_t dimensions)
{
    return open_workspace(tape, dimensions, 0);
}

static void *open_second_order(const struct lyap_tape *tape, size_t dimensions)
{
    return open_workspace(tape, dimensions, dimensions * (dimensions + 3) / 2);
}

static interval *slopes(const struct taylor_work *work, size_t step)
{
    return work->coefficient + step * (work->dimensions + work->second_order);
}

static interval *tangent(const struct taylor_work *work, size_t step)
{
    return slopes(work, step) + work->dimensions;
}

static interval *quadratic(const struct taylor_work *work, size_t step)
{
    return tangent(work, step) + work->dimensions;
}

static bool is_zero(interval a)
{
    return a.lo == 0 && a.hi == 0;
}

/* to += factor from */
static void accumulate(size_t count, interval factor, const interval *from, interval *to)
{
    for (size_t j = 0; j < count; j++) {
        if (is_zero(from[j]))
            continue;
        interval part = factor.lo == factor.hi ? lyap_interval_scale(from[j], factor.lo)
                                               : lyap_interval_mul(from[j], factor);
        to[j] = lyap_interval_add(to[j], part);
    }
}

/* Adds factor (a . e) (b . e) to a step's quadratic part. */
static void add_product(struct taylor_work *work, size_t step, interval factor, const interval *a,
                        const interval *b)
{
    interval *row = quadratic(work, step);
    for (size_t i = 0; i < work->dimensions; row += ++i) {
        if (!is_zero(a[i]))
            accumulate(i + 1, lyap_interval_mul(factor, a[i]), b, row);
        if (!is_zero(b[i]))
            accumulate(i, lyap_interval_mul(factor, b[i]), a, row);
    }
}

/* a b - a0 b0 = (a - a0) b + a0 (b - b0) */
static void expand_product(struct taylor_work *work, size_t step, size_t a, size_t b)
{
    size_t d = work->dimensions;
    accumulate(d, work->range[b], slopes(work, a), slopes(work, step));
    accumulate(d + work->second_order, work->centre[a], slopes(work, b), slopes(work, step));
    if (!work->second_order)
        return;
    accumulate(d, work->centre[b], tangent(work, a), tangent(work, step));
    accumulate(work->second_order - d, work->range[b], quadratic(work, a), quadratic(work, step));
    add_product(work, step, lyap_interval_point(1), tangent(work, a), slopes(work, b));
}

/* The mean value theorem, and Taylor's. */
static void expand_curve(struct taylor_work *work, size_t step, struct lyap_curve curve, size_t a)
{
    struct lyap_curve_bounds path =
        lyap_curve_enclose(curve, lyap_interval_hull(work->range[a], work->centre[a]));
    accumulate(work->dimensions, path.derivative, slopes(work, a), slopes(work, step));
    if (!work->second_order)
        return;
    bool smooth = lyap_interval_is_finite(path.second_derivative);
    accumulate(work->second_order,
               smooth ? lyap_curve_enclose(curve, work->centre[a]).derivative : path.derivative,
               tangent(work, a), tangent(work, step));
    if (smooth)
        add_product(work, step, lyap_interval_scale(path.second_derivative, 0.5), slopes(work, a),
                    slopes(work, a));
}

static void clear_coefficients(struct taylor_work *work, size_t step)
{
    memset(slopes(work, step), 0, (work->dimensions + work->second_order) * sizeof(interval));
}

static void expand(struct taylor_work *work, size_t step)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    const struct lyap_tape_term *term = work->tape->term + at->first;
    clear_coefficients(work, step);
    if (at->kind == LYAP_TAPE_PRODUCT)
        expand_product(work, step, term[0].step, term[1].step);
    else if (at->kind == LYAP_TAPE_CURVE)
        expand_curve(work, step, at->curve, term->step);
    for (size_t k = 0; at->kind == LYAP_TAPE_SUM && k < at->count; k++)
        accumulate(work->dimensions + work->second_order, lyap_interval_point(term[k].weight),
                   slopes(work, term[k].step), slopes(work, step));
    work->centre[step] = lyap_tape_range(work->tape, step, work->centre);
    work->range[step] = lyap_tape_range(work->tape, step, work->range);
}

static void take_input(struct taylor_work *work, size_t step, const struct lyap_affine *line)
{
    work->centre[step] = lyap_interval_widen(lyap_interval_point(line->centre), line->radius);
    work->range[step] = line->range;
    for (size_t j = 0; j < work->dimensions; j++) {
        slopes(work, step)[j] = lyap_interval_point(line->slope[j]);
        if (work->second_order)
            tangent(work, step)[j] = slopes(work, step)[j];
    }
}

static interval centred_range(const struct taylor_work *work, size_t step)
{
    double reach = 0;
    for (size_t j = 0; j < work->dimensions + work->second_order; j++)
        if (!lyap_interval_is_finite(slopes(work, step)[j]))
            return LYAP_WHOLE_LINE;
    for (size_t j = 0; j < work->dimensions; j++)
        reach = lyap_round_up(reach + lyap_interval_magnitude(slopes(work, step)[j]));
    return lyap_interval_widen(work->centre[step], reach);
}

static bool run(void *workspace, const struct lyap_affine *inputs)
{
    struct taylor_work *work = workspace;
    work->jumped = false;
    for (size_t step = 1; step < work->tape->steps; step++) {
        bool given = step <= work->tape->inputs;
        if (given)
            take_input(work, step, &inputs[step - 1]);
        else
            expand(work, step);
        interval centred = centred_range(work, step);
        if (!lyap_interval_is_finite(given ? centred : work->range[step]))
            return false;
        if (lyap_interval_is_finite(centred)) {
            work->range[step] = lyap_interval_meet(centred, work->range[step]);
        } else { /* across a jump, the range is all that is known */
            work->jumped = true;
            work->centre[step] = work->range[step];
            clear_coefficients(work, step);
        }
    }
    return true;
}

/* Keeps a coefficient's middle, and attributes its radius to two coordinates. */
static double take_middle(interval coefficient, size_t i, size_t j,
                          struct lyap_enclosure *enclosure)
{
    double radius = lyap_interval_radius(coefficient);
    enclosure->radius = lyap_round_up(enclosure->radius + radius);
    enclosure->attribution[i] += radius / 2;
    enclosure->attribution[j] += radius / 2;
    return lyap_interval_middle(coefficient);
}

static void enclose(void *workspace, size_t output, struct lyap_enclosure *enclosure)
{
    const struct taylor_work *work = workspace;
    size_t step = work->tape->output[output];
    *enclosure = (struct lyap_enclosure){.centre = lyap_interval_middle(work->centre[step]),
                                         .radius = lyap_interval_radius(work->centre[step])};
    struct lyap_enclosure second = *enclosure;
    for (size_t i = 0, at = 0; i < work->dimensions; i++) {
        enclosure->slope[i] = take_middle(slopes(work, step)[i], i, i, enclosure);
        if (!work->second_order)
            continue;
        second.slope[i] = take_middle(tangent(work, step)[i], i, i, &second);
        for (size_t j = 0; j <= i; j++)
            second.quadratic[i][j] = take_middle(quadratic(work, step)[at++], i, j, &second);
    }
    if (work->second_order && second.radius < enclosure->radius)
        *enclosure = second;
}

static interval range(const void *workspace, size_t output)
{
    const struct taylor_work *work = workspace;
    return work->range[work->tape->output[output]];
}

struct lyap_interval lyap_slope_bounder_slope(const void *workspace, size_t output,
                                              size_t coordinate)
{
    const struct taylor_work *work = workspace;
    return work->jumped ? LYAP_WHOLE_LINE : slopes(work, work->tape->output[output])[coordinate];
}

const struct lyap_bounder lyap_interval_bounder = {open_second_order, run, enclose, range};
const struct lyap_bounder lyap_slope_bounder = {open_first_order, run, enclose, range};
