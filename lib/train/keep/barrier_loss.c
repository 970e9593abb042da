#include "train/keep/barrier_loss.h"

#include "base/number.h"
#include "certificate/envelope.h"
#include "linalg/dense.h"
#include "math/kernels.h"

#include <stdlib.h>

/* The count takes the envelope's floor to be lower by this factor, for what simulation lacks. */
#define HEADROOM 1.5
/* It rises over this share of the envelope. */
#define WIDTH 0.08
/*
 * A tick whose tube is e times the bound counts as this share of an altered one. Without that, a V
 * that is huge at every start would let anything pass.
 */
#define WIDE_TUBE 0.005

/* Its logarithm makes it nearer to a count of the ticks than to a sum of their excesses. */
static double soft_count(double ratio, double *slope)
{
    double x = (ratio - 1) / WIDTH, small = exp(-fabs(x)), excess = lyap_max(x, 0) + log1p(small);
    *slope = (x > 0 ? 1 : small) / (1 + small) / (1 + excess) / WIDTH;
    return log1p(excess);
}

static bool is_within(size_t n, const double *z, const double *reach)
{
    bool within = true;
    for (size_t i = 0; i < n; i++)
        within &= HEADROOM * z[i] * z[i] <= reach[i] * reach[i];
    return within;
}

/*
 * The barrier asks that V after the step be at most what it allows at V = 0, plus a share of the
 * present V. The ratio of the first two, less that share, is 1 at the edge.
 */
double lyap_barrier_loss(const struct lyap_conditions *conditions,
                         const struct lyap_kept_episode *episode, size_t states,
                         const double *reach, const double *p, double *gradient)
{
    size_t n = states, rows = 2 * episode->samples;
    double V[2 * LYAP_KEPT_SAMPLES] = {0}, in_V[2 * LYAP_KEPT_SAMPLES] = {0}, count = 0;
    double *product = lyap_dense_product("NN", rows, n, n, episode->errors, p);
    for (size_t row = 0; row < rows; row++)
        V[row] = HEADROOM * lyap_short_dot(n, product + row * n, episode->errors + row * n);
    double anchor = lyap_max(V[0], LYAP_INNER_FLOOR), approach = conditions->approach,
           in_anchor = 0;
    for (size_t k = 1; k < episode->samples; k++) {
        double shrink = exp(-conditions->alpha * episode->seconds[k]), slope;
        double inner = lyap_envelope_decayed(anchor, shrink);
        count += WIDE_TUBE * log(inner / LYAP_INNER_FLOOR) / 2;
        in_anchor += WIDE_TUBE * shrink / inner / 2;
        if (!is_within(n, episode->errors + 2 * k * n, reach))
            continue;
        double room = lyap_envelope_barrier(conditions, inner, 0);
        double ratio = (V[2 * k + 1] - approach * V[2 * k]) / room;
        count += soft_count(ratio, &slope);
        in_V[2 * k + 1] = slope / room;
        in_V[2 * k] = -approach * slope / room;
        in_anchor -= slope * ratio / room * shrink * (conditions->shrink - approach);
    }
    in_V[0] = anchor > LYAP_INNER_FLOOR ? in_anchor : 0;
    for (size_t at = 0; at < rows * n; at++)
        product[at] = in_V[at / n] * episode->errors[at];
    lyap_gemm("TN", n, rows, n, HEADROOM, product, episode->errors, 0, gradient);
    free(product);
    return count;
}
