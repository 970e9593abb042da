/* At each point e of the box, a step's value lies in its range, and in centre + slope . e. */
#include "verify/bounder.h"

#include "base/memory.h"

#include <string.h>

typedef struct lyap_interval interval;

struct workspace {
    const struct lyap_tape *tape;
    size_t dimensions;
    bool jumped; /* some step's slopes were lost */
    interval *range, *centre, *slope;
    interval memory[];
};

static void *open_workspace(const struct lyap_tape *tape, size_t dimensions)
{
    struct workspace *work =
        lyap_alloc(1, sizeof *work + (dimensions + 2) * tape->steps * sizeof(interval));
    work->tape = tape;
    work->dimensions = dimensions;
    work->range = work->memory;
    work->centre = work->range + tape->steps;
    work->slope = work->centre + tape->steps;
    work->range[0] = work->centre[0] = lyap_interval_point(1);
    return work;
}

static interval *slopes(const struct workspace *work, size_t step)
{
    return work->slope + step * work->dimensions;
}

/* Adds factor times an operand's slopes to a step's. */
static void add_slopes(struct workspace *work, size_t step, size_t operand, interval factor)
{
    interval *to = slopes(work, step);
    const interval *from = slopes(work, operand);
    for (size_t j = 0; j < work->dimensions; j++) {
        if (from[j].lo == 0 && from[j].hi == 0)
            continue;
        interval part = factor.lo == factor.hi ? lyap_interval_scale(from[j], factor.lo)
                                               : lyap_interval_mul(from[j], factor);
        to[j] = lyap_interval_add(to[j], part);
    }
}

static void find_slopes(struct workspace *work, size_t step)
{
    const struct lyap_tape_step *at = &work->tape->step[step];
    const struct lyap_tape_term *term = work->tape->term + at->first;
    if (at->kind == LYAP_TAPE_SUM) {
        for (size_t k = 0; k < at->count; k++)
            add_slopes(work, step, term[k].step, lyap_interval_point(term[k].weight));
    } else if (at->kind == LYAP_TAPE_PRODUCT) {
        /* a b - a0 b0 = (a - a0) b + a0 (b - b0) */
        add_slopes(work, step, term[0].step, work->range[term[1].step]);
        add_slopes(work, step, term[1].step, work->centre[term[0].step]);
    } else {
        interval path = lyap_interval_hull(work->range[term->step], work->centre[term->step]);
        add_slopes(work, step, term->step, lyap_curve_enclose(at->curve, path).slope);
    }
}

static interval centred_range(const struct workspace *work, size_t step)
{
    double reach = 0;
    for (size_t j = 0; j < work->dimensions; j++) {
        if (!lyap_interval_is_finite(slopes(work, step)[j]))
            return LYAP_WHOLE_LINE;
        reach = lyap_round_up(reach + lyap_interval_magnitude(slopes(work, step)[j]));
    }
    return lyap_interval_widen(work->centre[step], reach);
}

static bool run(void *workspace, const struct lyap_line *inputs)
{
    struct workspace *work = workspace;
    const struct lyap_tape *tape = work->tape;
    size_t slope_bytes = work->dimensions * sizeof(interval);
    work->jumped = false;
    for (size_t step = 1; step < tape->steps; step++) {
        if (step <= tape->inputs) {
            const struct lyap_line *line = &inputs[step - 1];
            work->centre[step] =
                lyap_interval_widen(lyap_interval_point(line->centre), line->radius);
            for (size_t j = 0; j < work->dimensions; j++)
                slopes(work, step)[j] = lyap_interval_point(line->slope[j]);
            work->range[step] = line->range;
        } else {
            work->centre[step] = lyap_tape_range(tape, step, work->centre);
            memset(slopes(work, step), 0, slope_bytes);
            find_slopes(work, step);
            work->range[step] = lyap_tape_range(tape, step, work->range);
            if (!lyap_interval_is_finite(work->range[step]))
                return false;
        }
        interval centred = centred_range(work, step);
        if (lyap_interval_is_finite(centred)) {
            work->range[step] = lyap_interval_meet(centred, work->range[step]);
        } else { /* across a jump, the range is all that is known */
            work->jumped = true;
            work->centre[step] = work->range[step];
            memset(slopes(work, step), 0, slope_bytes);
        }
        if (!lyap_interval_is_finite(work->range[step]))
            return false;
    }
    return true;
}

static void enclose(void *workspace, size_t output, struct lyap_enclosure *enclosure)
{
    const struct workspace *work = workspace;
    size_t step = work->tape->output[output];
    enclosure->centre = lyap_interval_middle(work->centre[step]);
    enclosure->radius = lyap_interval_radius(work->centre[step]);
    for (size_t j = 0; j < work->dimensions; j++) {
        enclosure->slope[j] = lyap_interval_middle(slopes(work, step)[j]);
        enclosure->blame[j] = lyap_interval_radius(slopes(work, step)[j]);
        enclosure->radius = lyap_round_up(enclosure->radius + enclosure->blame[j]);
        memset(enclosure->bend[j], 0, sizeof enclosure->bend[j]);
    }
}

static interval range(const void *workspace, size_t output)
{
    const struct workspace *work = workspace;
    return work->range[work->tape->output[output]];
}

struct lyap_interval lyap_interval_bounder_slope(const void *workspace, size_t output,
                                                 size_t coordinate)
{
    const struct workspace *work = workspace;
    return work->jumped ? LYAP_WHOLE_LINE : slopes(work, work->tape->output[output])[coordinate];
}

const struct lyap_bounder lyap_interval_bounder = {"interval", open_workspace, run, enclose, range};
