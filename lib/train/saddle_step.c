#include "train/saddle_step.h"

#include "base/number.h"
#include "math/kernels.h"
#include "math/solve.h"

#include <float.h>

#define SWEEPS 2
#define LEAST_SHARE 1e-6
#define RIDGE 1e-6 /* added to the diagonal, as a share, for inputs that act alike */
/* Lengths in the metric. */
#define LONGEST_MOVE 0.6
#define NEAR 0.1

enum {
    FAILURE = LYAP_SADDLE_FAILURE,
    DEPTH = LYAP_SADDLE_DEPTH,
    INPUTS = LYAP_SADDLE_INPUTS,
    M = LYAP_MAX_INPUTS
};

/* The dual of the proximal step: a convex problem in the multipliers. */
struct dual {
    const struct lyap_saddle *saddle;
    double gram[LYAP_SADDLE_TERMS][LYAP_SADDLE_TERMS];
    double step_size, share, change[M];
    double gap, steepness; /* failure - depth under that command, and its gradient's square */
};

/* The slope of `failure` in an input, after the move. */
static double input_slope(const struct dual *dual, size_t j)
{
    const double *gram = dual->gram[INPUTS + j];
    double own = gram[FAILURE] + lyap_short_dot(dual->saddle->inputs, gram + INPUTS, dual->change);
    return dual->saddle->value[INPUTS + j] +
           dual->step_size * (dual->share * own + (1 - dual->share) * gram[DEPTH]);
}

/* A Newton step in these inputs, as far as their limits let it go. True if it went all the way. */
static bool newton_step(struct dual *dual, size_t count, const size_t *input)
{
    double hessian[M * M], direction[M], length = 1, weight = dual->step_size * dual->share;
    size_t pivot[M];
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b < count; b++)
            hessian[a * count + b] = weight * dual->gram[INPUTS + input[a]][INPUTS + input[b]];
        hessian[a * count + a] = (1 + RIDGE) * hessian[a * count + a] + FLT_MIN;
        direction[a] = -input_slope(dual, input[a]);
    }
    if (!lyap_lu(count, hessian, pivot))
        return true;
    lyap_lu_solve(count, hessian, pivot, direction);
    for (size_t a = 0; a < count; a++) {
        const double *limit = direction[a] > 0 ? dual->saddle->high : dual->saddle->low;
        if (direction[a] != 0)
            length = lyap_min(length, (limit[input[a]] - dual->change[input[a]]) / direction[a]);
    }
    for (size_t a = 0; a < count; a++)
        dual->change[input[a]] += length * direction[a];
    return length == 1;
}

static bool is_free(const struct dual *dual, size_t j)
{
    double low = dual->saddle->low[j], high = dual->saddle->high[j], hair = 1e-9 * (high - low);
    return dual->change[j] > low + hair && dual->change[j] < high - hair;
}

/* Each input alone, which settles those that saturate, and then the others together. */
static void choose_command(struct dual *dual)
{
    size_t inputs = dual->saddle->inputs, input[M];
    for (size_t j = 0; j < inputs; j++) {
        double curvature = dual->step_size * dual->share * dual->gram[INPUTS + j][INPUTS + j];
        dual->change[j] = lyap_clamp(dual->change[j] - input_slope(dual, j) / (curvature + FLT_MIN),
                                     dual->saddle->low[j], dual->saddle->high[j]);
    }
    for (size_t round = 0; inputs > 1 && round < inputs; round++) {
        size_t count = 0;
        for (size_t j = 0; j < inputs; j++)
            if (is_free(dual, j))
                input[count++] = j;
        if (!count || newton_step(dual, count, input))
            break;
    }
}

static void choose_share(struct dual *dual)
{
    const struct lyap_saddle *saddle = dual->saddle;
    size_t terms = INPUTS + saddle->inputs;
    double weight[LYAP_SADDLE_TERMS];
    weight[FAILURE] = 1;
    weight[DEPTH] = -1;
    for (size_t j = 0; j < saddle->inputs; j++)
        weight[INPUTS + j] = dual->change[j];
    dual->gap = lyap_short_dot(terms, weight, saddle->value);
    dual->steepness = FLT_MIN;
    for (size_t k = 0; k < terms; k++)
        dual->steepness += weight[k] * lyap_short_dot(terms, weight, dual->gram[k]);
    double slope = dual->gap / dual->step_size + lyap_short_dot(terms, weight, dual->gram[DEPTH]);
    dual->share = lyap_clamp(-slope / lyap_max(dual->steepness, FLT_MIN), LEAST_SHARE, 1);
}

static void solve(struct dual *dual, double step_size)
{
    dual->step_size = step_size;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        choose_command(dual);
        choose_share(dual);
    }
    choose_command(dual);
}

/* The Lagrangian carries the value on to the ridge, which is sound only from close by. */
static double ridge_value(const struct dual *dual)
{
    const struct lyap_saddle *saddle = dual->saddle;
    double failure = saddle->value[FAILURE], least = failure, depth = saddle->value[DEPTH];
    bool near = dual->share == (dual->gap < 0 ? 1 : LEAST_SHARE) ||
                lyap_square(dual->gap / NEAR) < dual->steepness;
    for (size_t j = 0; j < saddle->inputs; j++) {
        double slope = saddle->value[INPUTS + j],
               best = slope > 0 ? saddle->low[j] : saddle->high[j];
        failure += slope * dual->change[j];
        least += slope * best;
        near &= fabs(dual->change[j] - best) <= 1e-9 * (saddle->high[j] - saddle->low[j]) ||
                lyap_square(slope / NEAR) < dual->gram[INPUTS + j][INPUTS + j];
    }
    double here = lyap_min(least, depth);
    double there = dual->share * failure + (1 - dual->share) * depth;
    return near ? lyap_min(there, depth + NEAR) : here;
}

static void find_move(const struct dual *dual, struct lyap_saddle_step *step)
{
    const struct lyap_saddle *saddle = dual->saddle;
    for (size_t i = 0; i < saddle->size; i++) {
        double force = saddle->gradient[FAILURE][i];
        for (size_t j = 0; j < saddle->inputs; j++)
            force += dual->change[j] * saddle->gradient[INPUTS + j][i];
        step->force[i] = dual->share * force + (1 - dual->share) * saddle->gradient[DEPTH][i];
    }
    for (size_t i = 0; i < saddle->size; i++)
        step->move[i] = lyap_short_dot(saddle->size, saddle->metric[i], step->force);
    double length = sqrt(lyap_max(lyap_short_dot(saddle->size, step->force, step->move), FLT_MIN));
    for (size_t i = 0; i < saddle->size; i++)
        step->move[i] *= lyap_min(dual->step_size, LONGEST_MOVE / length);
}

void lyap_saddle_step(const struct lyap_saddle *saddle, double step_size,
                      struct lyap_saddle_step *step)
{
    struct dual dual;
    dual.saddle = saddle;
    dual.share = lyap_max(step->share, LEAST_SHARE);
    for (size_t j = 0; j < saddle->inputs; j++)
        dual.change[j] = 0;
    for (size_t k = 0; k < INPUTS + saddle->inputs; k++) {
        double raised[LYAP_SADDLE_SIZE];
        for (size_t i = 0; i < saddle->size; i++)
            raised[i] = lyap_short_dot(saddle->size, saddle->metric[i], saddle->gradient[k]);
        for (size_t l = 0; l <= k; l++)
            dual.gram[k][l] = dual.gram[l][k] =
                lyap_short_dot(saddle->size, raised, saddle->gradient[l]);
    }

    /* A short step's multipliers mostly lead back to the ridge. A long one's are the ridge's own.
     */
    solve(&dual, 1);
    step->share = dual.share;
    step->value = ridge_value(&dual);
    for (size_t j = 0; j < saddle->inputs; j++)
        step->change[j] = dual.change[j];
    solve(&dual, step_size);
    find_move(&dual, step);
}
