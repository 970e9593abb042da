#include "probe/formulas.h"

#include <assert.h>
#include <math.h>

#define TINY_LENGTH 1e-6 /* added to a length before dividing by it */
#define TINY_SQUARE 1e-30

static lyap_node divided(struct lyap_graph *graph, lyap_node a, double b)
{
    return lyap_graph_div(graph, a, lyap_graph_scalar(graph, b));
}

static lyap_node row_sum(struct lyap_graph *graph, lyap_node a)
{
    return lyap_graph_sum(graph, a, lyap_graph_rows(graph, a), 1);
}

static lyap_node row_max(struct lyap_graph *graph, lyap_node a)
{
    lyap_node largest = lyap_graph_columns(graph, a, 0, 1);
    for (size_t k = 1; k < lyap_graph_width(graph, a); k++)
        largest =
            lyap_graph_binary(graph, LYAP_OP_MAX, largest, lyap_graph_columns(graph, a, k, 1));
    return largest;
}

static lyap_node mean_square_excess(struct lyap_graph *graph, lyap_node a, double limit)
{
    lyap_node excess = lyap_graph_hinge(graph, lyap_graph_shift(graph, a, -limit));
    return lyap_graph_mean(graph, lyap_graph_unary(graph, LYAP_OP_SQUARE, excess));
}

static struct lyap_probe_formula limited(struct lyap_graph *graph, lyap_node score, double limit)
{
    return (struct lyap_probe_formula){score, mean_square_excess(graph, score, limit)};
}

/* With a finite derivative at zero. */
static lyap_node row_length(struct lyap_graph *graph, lyap_node rows)
{
    lyap_node square = row_sum(graph, lyap_graph_unary(graph, LYAP_OP_SQUARE, rows));
    return lyap_graph_unary(graph, LYAP_OP_SQRT, lyap_graph_shift(graph, square, TINY_SQUARE));
}

static lyap_node over_length(struct lyap_graph *graph, lyap_node a, lyap_node rows)
{
    lyap_node length = lyap_graph_shift(graph, row_length(graph, rows), TINY_LENGTH);
    return lyap_graph_div(graph, a, length);
}

static lyap_node ratios(struct lyap_graph *graph, lyap_node errors, size_t lag, double noise_floor)
{
    assert(lag < lyap_graph_width(graph, errors));
    size_t count = lyap_graph_width(graph, errors) - lag;
    lyap_node before = lyap_graph_columns(graph, errors, 0, count);
    return lyap_graph_div(graph, lyap_graph_columns(graph, errors, lag, count),
                          lyap_graph_shift(graph, before, noise_floor));
}

struct lyap_probe_formula lyap_probe_gain(struct lyap_graph *graph, lyap_node errors,
                                          double noise_floor, double limit)
{
    lyap_node all = ratios(graph, errors, 1, noise_floor);
    lyap_node total = mean_square_excess(graph, all, limit);
    size_t lags = 1;
    while (lags < LYAP_PROBE_LAGS && lags + 1 < lyap_graph_width(graph, errors)) {
        lyap_node gains = ratios(graph, errors, ++lags, noise_floor);
        all = lyap_graph_concat(graph, all, gains);
        total = lyap_graph_add(graph, total, mean_square_excess(graph, gains, limit));
    }
    return (struct lyap_probe_formula){row_max(graph, all), divided(graph, total, (double)lags)};
}

struct lyap_probe_formula lyap_probe_peak_gain(struct lyap_graph *graph, lyap_node errors,
                                               double noise_floor, double limit)
{
    return limited(graph, row_max(graph, ratios(graph, errors, 1, noise_floor)), limit);
}

struct lyap_probe_formula lyap_probe_spread(struct lyap_graph *graph, size_t count,
                                            const lyap_node *pulled, double limit)
{
    assert(count > 1);
    lyap_node lengths = row_length(graph, pulled[0]);
    for (size_t k = 1; k < count; k++)
        lengths = lyap_graph_concat(graph, lengths, row_length(graph, pulled[k]));
    lyap_node centre = divided(graph, row_sum(graph, lengths), (double)count);
    lyap_node deviation = lyap_graph_sub(graph, lengths, centre);
    lyap_node variance =
        divided(graph, lyap_graph_row_dot(graph, deviation, deviation), (double)(count - 1));
    /* Five lengths give a rough variance, so the limit applies to the batch's mean. */
    return (struct lyap_probe_formula){
        variance, mean_square_excess(graph, lyap_graph_mean(graph, variance), limit)};
}

struct lyap_probe_formula lyap_probe_lipschitz(struct lyap_graph *graph, lyap_node pulled,
                                               lyap_node pulled_nearby, lyap_node offset,
                                               double limit)
{
    lyap_node change = lyap_graph_sub(graph, pulled, pulled_nearby);
    return limited(graph, over_length(graph, row_length(graph, change), offset), limit);
}

struct lyap_probe_formula lyap_probe_alignment(struct lyap_graph *graph, lyap_node gradient,
                                               lyap_node direction)
{
    lyap_node slope = over_length(graph, lyap_graph_row_dot(graph, gradient, direction), direction);
    return (struct lyap_probe_formula){over_length(graph, slope, gradient),
                                       lyap_graph_mean(graph, lyap_graph_hinge(graph, slope))};
}

static lyap_node unit_rows(struct lyap_graph *graph, lyap_node features, lyap_node centre)
{
    lyap_node rows = lyap_graph_sub(graph, features, centre);
    return lyap_graph_div(graph, rows, row_length(graph, rows));
}

struct lyap_probe_formula lyap_probe_contrast(struct lyap_graph *graph, lyap_node anchor,
                                              lyap_node positive, lyap_node negatives)
{
    /* Features share an offset, which would make all their cosines nearly 1. */
    lyap_node centre =
        divided(graph, lyap_graph_sum(graph, negatives, 1, lyap_graph_width(graph, negatives)),
                (double)lyap_graph_rows(graph, negatives));
    lyap_node code = unit_rows(graph, anchor, centre);
    lyap_node own = lyap_graph_row_dot(graph, code, unit_rows(graph, positive, centre));
    lyap_node others =
        lyap_graph_matmul(graph, code, false, unit_rows(graph, negatives, centre), true);
    /* Cosines differ by 2 at most, so these exponentials cannot overflow. */
    lyap_node lead = divided(graph, lyap_graph_sub(graph, others, own), LYAP_PROBE_TEMPERATURE);
    lyap_node odds = row_sum(graph, lyap_graph_unary(graph, LYAP_OP_EXP, lead));
    lyap_node loss = lyap_graph_unary(graph, LYAP_OP_LOG, lyap_graph_shift(graph, odds, 1));
    double blind = log1p((double)lyap_graph_rows(graph, negatives));
    return (struct lyap_probe_formula){divided(graph, loss, blind), lyap_graph_mean(graph, loss)};
}
