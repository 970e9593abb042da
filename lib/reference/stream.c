#include "reference/stream.h"

#include "base/number.h"

#include <string.h>

#define GATE_SIGMAS 4.0
/* The least noise, as a share of the way that a path goes while it bends. It caps the bandwidth. */
#define LEAST_NOISE 1e-6
/* The share by which each sample moves the estimate of the interval. */
#define LEARNING 0.05
/* The noise is forgotten slowly, since rounding may stay in step with a path for a while. */
#define NOISE_LEARNING 0.005
/* So many recent surprises are noise, each of this many sigmas. */
#define RESTLESS 1.25
#define NOISE_SIGMAS 2.5
/* A path is expected to bend as it lately has, within these shares of the loop's rate. */
#define SLOWEST 0.4
#define FASTEST 2.0
/* The most that a path is expected to bend between two samples, in radians. */
#define MOST_BEND 0.25
/* A stream has stopped when a sample is overdue by this factor, in time and in distance. */
#define OVERDUE 1.5
/* Speed, powers, unrest and excess are forgotten at this share of the plan's rate. */
#define FORGETTING 0.25
/* Given rates are wrong, as in another unit, if they go this many times as far as the values. */
#define OVERSTATED 2.0

/* The part of a stream that is filtered, at one sample. */
struct chain {
    struct lyap_stream_state *stream;
    double *jet;
    size_t size;
    double span, rate; /* seconds since the last sample; how fast the path may bend */
};

/* A Taylor shift, of derivatives that are `stride` apart. */
static inline void shift(size_t stride, const double *step, double *jet)
{
#pragma GCC unroll 4
    for (size_t i = 0; i + 1 < LYAP_JET; i++)
#pragma GCC unroll 4
        for (size_t j = i + 1; j < LYAP_JET; j++)
            jet[i * stride] += step[j - i] * jet[j * stride];
}

static inline void taylor_steps(double span, double *step)
{
    static const double reciprocal[LYAP_JET] = {0, 1, 1.0 / 2, 1.0 / 3, 1.0 / 4};
    step[0] = 1;
    for (size_t k = 1; k < LYAP_JET; k++)
        step[k] = step[k - 1] * span * reciprocal[k];
}

void lyap_stream_stop(struct lyap_stream_state *stream)
{
    *stream = (struct lyap_stream_state){.given = stream->given,
                                         .rates = {stream->rates[0], stream->rates[1]},
                                         .noise = stream->noise};
}

void lyap_stream_advance(struct lyap_stream_state *stream, const struct lyap_stream_plan *plan,
                         double periods)
{
    if (stream->interval == 0)
        return;
    double step[LYAP_JET], span = periods * plan->period;
    taylor_steps(span, step);
    shift(1, step, stream->jet);
    double share = lyap_min(FORGETTING * plan->rate * span, 1);
    for (size_t k = 0; k < 2; k++)
        stream->power[k] += share * (lyap_square(stream->jet[1 + k]) - stream->power[k]);
    stream->unrest *= 1 - share;
    stream->excess *= 1 - share;
    stream->age += periods;
    if (!(stream->age <= plan->longest))
        lyap_stream_stop(stream);
}

static double sample_variance(const struct chain *chain)
{
    return chain->stream->noise + lyap_square(LEAST_NOISE * chain->stream->speed / chain->rate);
}

/* The rows and columns past the chain's end hold zeros, so every loop here has a fixed length. */
static void predict(const struct chain *chain)
{
    double(*p)[LYAP_JET] = chain->stream->covariance;
    double step[LYAP_JET], size = chain->stream->speed;
    for (size_t k = 2; k < chain->size; k++)
        size *= chain->rate;
    p[chain->size - 1][chain->size - 1] += size * size * chain->rate * chain->span;
    taylor_steps(chain->span, step);
    for (size_t k = 0; k < LYAP_JET; k++)
        shift(LYAP_JET, step, &p[0][0] + k);
    for (size_t k = 0; k < LYAP_JET; k++)
        shift(1, step, p[k]);
}

static void correct(const struct chain *chain, double innovation, double variance)
{
    struct lyap_stream_state *stream = chain->stream;
    double(*p)[LYAP_JET] = stream->covariance;
    double row[LYAP_JET], weight = 1 / variance, own = sample_variance(chain);
    memcpy(row, p[0], sizeof row);
    for (size_t i = 0; i < chain->size; i++)
        chain->jet[i] += row[i] * weight * innovation;
#pragma GCC unroll 5
    for (size_t i = 0; i < LYAP_JET; i++)
#pragma GCC unroll 5
        for (size_t j = i; j < LYAP_JET; j++)
            p[i][j] = p[j][i] = i ? p[i][j] - row[i] * weight * row[j] : row[j] * weight * own;
    stream->noise =
        lyap_max(stream->noise + NOISE_LEARNING * own * (innovation * innovation * weight - 1), 0);
    double kept = stream->speed * (1 - FORGETTING * chain->rate * chain->span);
    stream->speed =
        lyap_max(kept, lyap_max(fabs(chain->jet[1]), fabs(chain->jet[2]) / chain->rate));
    stream->confirmed = 1;
}

/* A rate that has just been found may be wrong by as much as itself, at the gate. */
static void widen(const struct chain *chain)
{
    struct lyap_stream_state *stream = chain->stream;
    double size = stream->speed;
    memset(stream->covariance, 0, sizeof stream->covariance);
    stream->covariance[0][0] = sample_variance(chain);
    stream->covariance[1][1] = lyap_square(size / GATE_SIGMAS);
    for (size_t k = 2; k < chain->size; k++)
        stream->covariance[k][k] = lyap_square(size *= chain->rate);
}

/*
 * One surprise is a step, and a second the same way is a change of rate. Those that come again and
 * again, each less than the way from one sample to the next, are noise.
 */
static void take_surprise(const struct chain *chain, double innovation)
{
    struct lyap_stream_state *stream = chain->stream;
    bool is_second = stream->surprise * innovation > 0;
    chain->jet[0] += innovation;
    if (is_second) {
        chain->jet[1] += innovation / chain->span;
        stream->speed = lyap_max(stream->speed, fabs(chain->jet[1]));
        widen(chain);
    } else if (!stream->confirmed) {
        chain->jet[1] = stream->speed = 0;
        widen(chain);
    } else if (++stream->unrest > RESTLESS) {
        double size = lyap_min(fabs(innovation), stream->speed * chain->span);
        stream->noise = lyap_max(stream->noise, lyap_square(size / NOISE_SIGMAS));
        widen(chain);
    }
}

static void filter(struct lyap_stream_state *stream, const struct lyap_stream_plan *plan,
                   size_t given)
{
    double span = stream->age * plan->period;
    double rate =
        lyap_clamp(lyap_stream_frequency(stream), SLOWEST * plan->rate, FASTEST * plan->rate);
    struct chain chain = {stream, stream->jet + given, LYAP_JET - given, span,
                          lyap_min(rate, MOST_BEND / span)};
    double innovation = (given ? stream->rates[given - 1] : 0) - chain.jet[0];
    predict(&chain);
    double variance = stream->covariance[0][0] + sample_variance(&chain);
    bool is_expected =
        stream->speed > 0 && innovation * innovation < GATE_SIGMAS * GATE_SIGMAS * variance;
    if (is_expected)
        correct(&chain, innovation, variance);
    else
        take_surprise(&chain, innovation);
    stream->surprise = is_expected ? 0 : innovation;
}

static void wait_for_sample(struct lyap_stream_state *stream)
{
    double reach = OVERDUE * fabs(stream->change);
    if (stream->given == 0)
        reach += GATE_SIGMAS * sqrt(stream->noise);
    if (++stream->waited > OVERDUE * stream->interval && fabs(stream->jet[0]) >= reach)
        lyap_stream_stop(stream);
}

void lyap_stream_take(struct lyap_stream_state *stream, const struct lyap_stream_plan *plan,
                      const struct lyap_stream_sample *sample)
{
    size_t given = sample->given;
    if (sample->change == 0 && sample->rates[0] == stream->rates[0] &&
        sample->rates[1] == stream->rates[1]) {
        wait_for_sample(stream);
        return;
    }
    if (stream->given != (double)given)
        *stream = (struct lyap_stream_state){.given = (double)given};
    bool is_first = stream->interval == 0;
    memcpy(stream->rates, sample->rates, sizeof stream->rates);
    if (given) {
        double overstated = fabs(stream->jet[0]) - OVERSTATED * fabs(sample->change);
        stream->excess = lyap_max(stream->excess + overstated / sample->slack, 0);
    }
    stream->jet[0] -= sample->change;
    if (is_first || given >= plan->depth) {
        stream->surprise = given ? 0 : sample->change;
        stream->jet[given] = given ? sample->rates[given - 1] : 0;
    } else {
        filter(stream, plan, given);
    }
    for (size_t k = 0; k < given; k++)
        stream->jet[k] = k ? sample->rates[k - 1] : 0;
    /* The first sample tells nothing of the interval. */
    double known = stream->interval < plan->longest ? stream->interval : 0;
    stream->interval =
        is_first ? plan->longest : lyap_max(stream->age, known + LEARNING * (stream->age - known));
    stream->change = sample->change;
    stream->age = stream->waited = 0;
}

bool lyap_stream_read(const struct lyap_stream_state *stream, size_t stride, double *jet)
{
    size_t known = stream->confirmed ? LYAP_JET : stream->given > 1 ? 3 : stream->given > 0 ? 2 : 0;
    bool moves = false;
    for (size_t k = 0; k < LYAP_JET; k++) {
        jet[k * stride] = k < known && stream->excess < 1 ? stream->jet[k] : 0;
        moves |= jet[k * stride] != 0;
    }
    return moves;
}

double lyap_stream_frequency(const struct lyap_stream_state *stream)
{
    return stream->power[0] > 0 ? sqrt(stream->power[1] / stream->power[0]) : 0;
}
