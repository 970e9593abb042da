#include "verify/feedback.h"

#include "math/solve.h"

#include <string.h>

#define M LYAP_BOX_INPUTS
#define PROBE 1e-7 /* of a half range */
#define REFITS 3
/* The last part of a step gains little, and widens the enclosures as much as the first. */
#define DAMPING 0.6
#define EASING 0.1  /* a refit keeps at least this share of a penalty */
#define CLEAR 1e-12 /* of a half range: the room of a command at its limit */

static const double origin[LYAP_BOX_DIMENSIONS];

static double probe_of(const struct lyap_feedback *law, size_t k)
{
    return PROBE * lyap_interval_radius(law->limits[k]);
}

void lyap_feedback_probe(struct lyap_feedback *law, const struct lyap_theorem *theorem,
                         const float *share, struct lyap_affine *line)
{
    law->dimensions = lyap_theorem_dimensions(theorem);
    law->inputs = theorem->plant->inputs;
    law->limits = theorem->command;
    for (size_t k = 0; k < law->inputs; k++) {
        struct lyap_interval limits = law->limits[k];
        law->probed[k] = law->centre[k] =
            lyap_clamp(lyap_interval_middle(limits) + share[k] * lyap_interval_radius(limits),
                       limits.lo, limits.hi);
        memset(law->gain[k], 0, sizeof law->gain[k]);
        line[k] = (struct lyap_affine){law->probed[k], .range = LYAP_WHOLE_LINE};
        line[k].slope[law->dimensions + k] = probe_of(law, k);
    }
}

void lyap_feedback_shares(const struct lyap_feedback *law, float *share)
{
    for (size_t k = 0; k < law->inputs; k++)
        share[k] = (float)((law->centre[k] - lyap_interval_middle(law->limits[k])) /
                           lyap_interval_radius(law->limits[k]));
}

double lyap_feedback_sway(const struct lyap_feedback *law, const struct lyap_affine *line)
{
    double sway = 0;
    for (size_t k = 0; k < law->inputs; k++)
        sway += fabs(line->slope[law->dimensions + k]);
    return 2 * sway / PROBE;
}

/* The model's second derivative in input k and coordinate j, and in inputs k and l. */
static double coupling(const struct lyap_feedback *law, const struct lyap_enclosure *model,
                       size_t k, size_t j)
{
    return model->quadratic[law->dimensions + k][j] / probe_of(law, k);
}

static double curvature(const struct lyap_feedback *law, const struct lyap_enclosure *model,
                        size_t k, size_t l)
{
    size_t d = law->dimensions;
    double entry = k < l ? model->quadratic[d + l][d + k] : model->quadratic[d + k][d + l];
    return (k == l ? 2 : 1) * entry / (probe_of(law, k) * probe_of(law, l));
}

static double swing_of(const struct lyap_feedback *law, const double *gain)
{
    double swing = 0;
    for (size_t j = 0; j < law->dimensions; j++)
        swing += fabs(gain[j]);
    return swing;
}

/* The step and the gain that minimise the model plus a penalty on each input. */
static bool solve_law(struct lyap_feedback *law, const struct lyap_enclosure *model,
                      const double *slope, const double *penalty, double *step)
{
    size_t m = law->inputs, pivot[M];
    double matrix[M * M], column[M];
    for (size_t k = 0; k < m; k++) {
        step[k] = -slope[k];
        for (size_t l = 0; l < m; l++)
            matrix[k * m + l] = k == l ? fmax(curvature(law, model, k, k), 0) + penalty[k]
                                       : curvature(law, model, k, l);
    }
    if (!lyap_lu(m, matrix, pivot))
        return false;
    lyap_lu_solve(m, matrix, pivot, step);
    for (size_t j = 0; j < law->dimensions; j++) {
        for (size_t k = 0; k < m; k++)
            column[k] = -coupling(law, model, k, j);
        lyap_lu_solve(m, matrix, pivot, column);
        for (size_t k = 0; k < m; k++)
            law->gain[k][j] = column[k];
    }
    return true;
}

/* The greater share that such a step and swing take of the room on either side of the centre. */
static double share_taken(const struct lyap_feedback *law, size_t k, double step, double swing)
{
    struct lyap_interval limits = law->limits[k];
    double least = CLEAR * lyap_interval_radius(limits);
    return fmax((swing + step) / fmax(limits.hi - law->centre[k], least),
                (swing - step) / fmax(law->centre[k] - limits.lo, least));
}

void lyap_feedback_improve(struct lyap_feedback *law, const struct lyap_enclosure *model)
{
    double penalty[M] = {0}, slope[M] = {0}, step[M] = {0};
    bool solved = true;
    lyap_feedback_slope(law, model, origin, slope);
    for (size_t k = 0; k < law->inputs; k++) {
        double swing = 0;
        for (size_t j = 0; j < law->dimensions; j++)
            swing += fabs(coupling(law, model, k, j));
        penalty[k] = share_taken(law, k, -slope[k], swing) + LYAP_UNDERFLOW;
    }
    for (int refit = 0; refit < REFITS && solved; refit++) {
        solved = solve_law(law, model, slope, penalty, step);
        for (size_t k = 0; k < law->inputs; k++)
            penalty[k] *= fmax(share_taken(law, k, step[k], swing_of(law, law->gain[k])), EASING);
    }
    for (size_t k = 0; k < law->inputs; k++) {
        double taken = share_taken(law, k, step[k], swing_of(law, law->gain[k]));
        double share = DAMPING * fmin(1 / taken, 1);
        if (!solved || !isfinite(taken + step[k])) {
            memset(law->gain[k], 0, sizeof law->gain[k]);
            continue;
        }
        law->centre[k] += share * step[k];
        for (size_t j = 0; j < law->dimensions; j++)
            law->gain[k][j] *= share;
    }
}

void lyap_feedback_hold(struct lyap_feedback *law, const double *command)
{
    for (size_t k = 0; k < law->inputs; k++) {
        law->centre[k] = command[k];
        memset(law->gain[k], 0, sizeof law->gain[k]);
    }
}

void lyap_feedback_slope(const struct lyap_feedback *law, const struct lyap_enclosure *model,
                         const double *e, double *slope)
{
    double change[M];
    for (size_t k = 0; k < law->inputs; k++) {
        change[k] = law->centre[k] - law->probed[k];
        for (size_t j = 0; j < law->dimensions; j++)
            change[k] += law->gain[k][j] * e[j];
    }
    for (size_t k = 0; k < law->inputs; k++) {
        slope[k] = model->slope[law->dimensions + k] / probe_of(law, k);
        for (size_t j = 0; j < law->dimensions; j++)
            slope[k] += coupling(law, model, k, j) * e[j];
        for (size_t l = 0; l < law->inputs; l++)
            slope[k] += curvature(law, model, k, l) * change[l];
    }
}

void lyap_feedback_close(const struct lyap_feedback *law, const struct lyap_enclosure *model,
                         struct lyap_enclosure *closed)
{
    size_t d = law->dimensions;
    double slope[M], half_way[LYAP_BOX_DIMENSIONS];
    lyap_enclosure_add(d, model, 0, model, closed);
    lyap_feedback_slope(law, model, origin, slope);
    for (size_t k = 0; k < law->inputs; k++) {
        const double *gain = law->gain[k];
        double change = law->centre[k] - law->probed[k];
        closed->centre += change * (model->slope[d + k] / probe_of(law, k) + slope[k]) / 2;
        for (size_t j = 0; j < d; j++) {
            half_way[j] = coupling(law, model, k, j);
            closed->slope[j] += change * half_way[j] + slope[k] * gain[j];
        }
        for (size_t l = 0; l < law->inputs; l++) {
            double half = curvature(law, model, k, l) / 2;
            for (size_t j = 0; j < d; j++)
                half_way[j] += half * law->gain[l][j];
        }
        for (size_t i = 0; i < d; i++) {
            closed->quadratic[i][i] += gain[i] * half_way[i];
            for (size_t j = 0; j < i; j++)
                closed->quadratic[i][j] += gain[i] * half_way[j] + gain[j] * half_way[i];
        }
    }
}

void lyap_feedback_lines(const struct lyap_feedback *law, struct lyap_affine *line)
{
    for (size_t k = 0; k < law->inputs; k++) {
        struct lyap_interval limits = law->limits[k];
        line[k] = (struct lyap_affine){lyap_clamp(law->centre[k], limits.lo, limits.hi),
                                       .range = LYAP_WHOLE_LINE};
        double room = fmin(limits.hi - line[k].centre, line[k].centre - limits.lo);
        if (swing_of(law, law->gain[k]) * (1 + 4 * LYAP_BOX_DIMENSIONS * DBL_EPSILON) <= room)
            memcpy(line[k].slope, law->gain[k], law->dimensions * sizeof(double));
    }
}
