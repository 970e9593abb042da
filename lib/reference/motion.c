#include "reference/motion.h"

#include "base/number.h"
#include "math/kernels.h"
#include "plant/equilibrium.h"
#include "plant/setpoints.h"

#include <string.h>

#define MOST_PASSES 6
/* A pass that moves no variable by more than this share of its scale is the last. */
#define SETTLED 2e-3
/* The feed-forward takes at most this share of an input's room, and leaves the rest to feedback. */
#define FEED_FORWARD 0.9

void lyap_motion_bind(struct lyap_motion *motion, const struct lyap_plant *plant,
                      struct lyap_flat *flat)
{
    size_t size = lyap_plant_point_size(plant);
    motion->plant = plant;
    motion->path = lyap_flat_doubles(flat, LYAP_PATH * size);
    motion->jet = lyap_flat_doubles(flat, LYAP_JET * plant->setpoints);
    motion->offset = lyap_flat_doubles(flat, size);
    motion->wanted = lyap_flat_doubles(flat, LYAP_JET * plant->setpoints);
    motion->holding = lyap_flat_doubles(flat, size);
    motion->point = lyap_flat_doubles(flat, size);
    for (size_t k = 0; k < LYAP_PATH; k++)
        motion->rates[k] = lyap_flat_doubles(flat, size);
}

/* point += the tangent's terms from `first` on, times so many rows of a jet. */
static void add_terms(const struct lyap_plant *plant, const struct lyap_reference *base,
                      size_t first, size_t rows, const double *jet, double *point)
{
    size_t size = lyap_plant_point_size(plant);
    lyap_matvec_transposed_add(
        rows * plant->setpoints, size,
        lyap_reference_tangent(base, plant) + first * plant->setpoints * size, jet, point);
}

static inline double lowest(const struct lyap_variable *state)
{
    return lyap_max(state->min, state->limit_min);
}

static inline double highest(const struct lyap_variable *state)
{
    return lyap_min(state->max, state->limit_max);
}

bool lyap_motion_hold(struct lyap_motion *motion, const struct lyap_reference *base,
                      const double *context, const double *setpoint)
{
    const struct lyap_plant *plant = motion->plant;
    double way[LYAP_MAX_INPUTS], *holding = motion->holding;
    for (size_t s = 0; s < plant->setpoints; s++)
        way[s] = lyap_short_way(plant, plant->setpoint_state[s], setpoint[s] - base->setpoint[s]);
    lyap_reference_at(base, plant, context, holding);
    add_terms(plant, base, 0, 1, way, holding);
    for (size_t s = 0; s < plant->setpoints; s++)
        holding[plant->setpoint_state[s]] = setpoint[s];
    return lyap_equilibrium_is_within(plant, holding);
}

static inline double share_within(double from, double move, double low, double high)
{
    double room = (move > 0 ? high : low) - from;
    return move * room >= move * move || move == 0 ? 1 : lyap_max(room / move, 0);
}

/* The share of a move from `from` that keeps states and inputs within their bounds. */
static double room_for(const struct lyap_motion *motion, const struct lyap_motion_request *request,
                       const double *from, const double *move)
{
    const struct lyap_plant *plant = motion->plant;
    double share = 1;
    for (size_t i = 0; i < plant->states; i++)
        share = lyap_min(share, share_within(from[i], move[i], lowest(&plant->variable[i]),
                                             highest(&plant->variable[i])));
    for (size_t j = 0, v = lyap_plant_order(plant); j < plant->inputs; j++, v++) {
        double kept = (1 - FEED_FORWARD) * motion->holding[v];
        share =
            lyap_min(share, share_within(from[v], move[v], kept + FEED_FORWARD * request->low[j],
                                         kept + FEED_FORWARD * request->high[j]));
    }
    return share;
}

/* A series that does not end is cut where what it leaves out is least, at the path's frequency. */
static void cut_series(struct lyap_motion *motion, const struct lyap_motion_request *request)
{
    const struct lyap_plant *plant = motion->plant;
    size_t setpoints = plant->setpoints;
    const double *spill =
        lyap_reference_tangent(request->base, plant) + lyap_tangent_lay_out(plant).spill;
    for (size_t s = 0; s < setpoints; s++) {
        if (spill[(LYAP_JET - 1) * setpoints + s] == 0)
            continue;
        double frequency = lyap_stream_frequency(&request->streams[s]), power = 1, least = INFINITY;
        size_t last = 1;
        for (size_t k = 1; k < LYAP_JET; k++) {
            if (spill[k * setpoints + s] * power < least)
                least = spill[k * setpoints + s] * power, last = k;
            power *= frequency;
        }
        for (size_t k = last + 1; k < LYAP_JET; k++)
            motion->wanted[k * setpoints + s] = 0;
    }
}

/* Leaves the jet that will be followed in `wanted`, and the tangent's point for it in `point`. */
static void choose_jet(struct lyap_motion *motion, const struct lyap_motion_request *request)
{
    const struct lyap_plant *plant = motion->plant;
    size_t size = lyap_plant_point_size(plant), setpoints = plant->setpoints;
    double *move = memset(motion->rates[0], 0, size * sizeof *move);
    memcpy(motion->wanted, request->jet, LYAP_JET * setpoints * sizeof *motion->wanted);
    memcpy(motion->point, motion->holding, size * sizeof *motion->point);
    cut_series(motion, request);
    add_terms(plant, request->base, 0, request->plan->depth + 1, motion->wanted, move);
    if (room_for(motion, request, motion->point, move) == 1) {
        lyap_axpy(size, 1, move, motion->point);
        return;
    }
    for (size_t k = 0; k < LYAP_JET; k++) {
        double *row = motion->wanted + k * setpoints;
        add_terms(plant, request->base, k, 1, row, memset(move, 0, size * sizeof *move));
        double share = room_for(motion, request, motion->point, move);
        lyap_axpy(size, share, move, motion->point);
        for (size_t s = 0; s < setpoints; s++)
            row[s] *= share;
    }
}

/* The path's first `levels` move on from the last tick's by the tangent. The others are its own. */
static void predict(struct lyap_motion *motion, const struct lyap_motion_request *request,
                    size_t levels)
{
    const struct lyap_plant *plant = motion->plant;
    size_t size = lyap_plant_point_size(plant), setpoints = plant->setpoints;
    double *change = motion->jet, *path = motion->path;
    for (size_t k = setpoints; k < LYAP_JET * setpoints; k++)
        change[k] = motion->wanted[k] - change[k];
    for (size_t s = 0; s < setpoints; s++) {
        size_t i = plant->setpoint_state[s];
        change[s] = lyap_short_way(plant, i, motion->point[i] - path[i]);
    }
    memset(path + levels * size, 0, (LYAP_PATH - levels) * size * sizeof *path);
    for (size_t k = !levels; k < LYAP_PATH; k++) {
        size_t rows = request->plan->depth < LYAP_JET - k ? request->plan->depth + 1 : LYAP_JET - k;
        add_terms(plant, request->base, 0, rows,
                  (k < levels ? change : motion->wanted) + k * setpoints, path + k * size);
    }
    if (!levels)
        memcpy(path, motion->point, size * sizeof *path);
    for (size_t s = 0; s < setpoints; s++)
        path[plant->setpoint_state[s]] = motion->point[plant->setpoint_state[s]];
    memcpy(LYAP_CONTEXT(plant, path), request->context, plant->contexts * sizeof *path);
    memcpy(motion->jet, motion->wanted, LYAP_JET * setpoints * sizeof *motion->jet);
}

static const double *inverse_of(const struct lyap_plant *plant, const struct lyap_reference *base)
{
    return lyap_reference_tangent(base, plant) + lyap_tangent_lay_out(plant).inverse;
}

/* Moves a point to where the states have these rates. False if the tangent is too far off. */
static bool solve_by_passes(struct lyap_motion *motion, const struct lyap_reference *base,
                            const double *rates, double *point)
{
    const struct lyap_plant *plant = motion->plant;
    size_t size = lyap_plant_point_size(plant);
    double *lack = motion->rates[0], *move = motion->rates[1];
    bool settled = false;
    for (int pass = 0; pass < MOST_PASSES && !settled; pass++) {
        lyap_plant_rates(plant, motion->plant_work, point, lack);
        for (size_t i = 0; i < plant->states; i++)
            lack[i] = rates[i] - lack[i];
        memset(move, 0, size * sizeof *move);
        lyap_matvec_transposed_add(plant->states, size, inverse_of(plant, base), lack, move);
        settled = true;
        for (size_t v = 0; v < size; v++) {
            point[v] += move[v];
            settled &= fabs(move[v]) <= SETTLED * plant->variable[v].scale;
        }
    }
    return settled;
}

/* For where passes fail, or the plant is too large for them. */
static void solve_by_newton(struct lyap_motion *motion, const double *rates, double *point)
{
    for (size_t i = 0; i < motion->plant->states; i++)
        motion->rates[0][i] = -rates[i];
    lyap_equilibrium_disturb(motion->plant, motion->plant_work, motion->rates[0], point);
}

/* A pass for the path's rate and its acceleration, by differences of the rates along it. */
static void pass_derivatives(struct lyap_motion *motion, const struct lyap_motion_request *request)
{
    const struct lyap_plant *plant = motion->plant;
    size_t size = lyap_plant_point_size(plant);
    double span = request->plan->period, *path = motion->path, **rates = motion->rates;
    for (size_t k = 0; k < LYAP_PATH; k++) {
        double t = ((double)k - 1) * span;
        for (size_t v = 0; v < size; v++)
            motion->point[v] = path[v] + t * (path[size + v] + t / 2 * path[2 * size + v]);
        lyap_plant_rates(plant, motion->plant_work, motion->point, rates[k]);
    }
    double *jerk = memset(motion->point, 0, size * sizeof *jerk), per_span = 1 / span;
    add_terms(plant, request->base, 0, LYAP_JET - LYAP_PATH,
              motion->jet + LYAP_PATH * plant->setpoints, jerk);
    for (size_t i = 0; i < plant->states; i++) {
        double before = rates[0][i], after = rates[2][i];
        rates[0][i] = path[2 * size + i] - (after - before) * per_span / 2;
        rates[1][i] = jerk[i] - (after - 2 * rates[1][i] + before) * per_span * per_span;
    }
    for (size_t k = 1; k < LYAP_PATH; k++)
        lyap_matvec_transposed_add(plant->states, size, inverse_of(plant, request->base),
                                   rates[k - 1], path + k * size);
}

void lyap_motion_follow(struct lyap_motion *motion, const struct lyap_motion_request *request)
{
    const struct lyap_plant *plant = motion->plant;
    size_t size = lyap_plant_point_size(plant);
    /* Up to a depth of 2, the states' rates are the setpoints' derivatives themselves. */
    bool is_deep = request->plan->depth > 2;
    if (!request->is_warm)
        memset(motion->offset, 0, size * sizeof *motion->offset);
    choose_jet(motion, request);
    if (lyap_tangent_lay_out(plant).has_inverse) {
        predict(motion, request, !request->is_warm ? 0 : is_deep ? LYAP_PATH : 1);
        if (solve_by_passes(motion, request->base, motion->path + size, motion->path)) {
            if (is_deep)
                pass_derivatives(motion, request);
            return;
        }
    }
    predict(motion, request, 0);
    if (!plant->linear_in_state)
        solve_by_newton(motion, motion->path + size, motion->path);
}

void lyap_motion_disturb(struct lyap_motion *motion, const struct lyap_reference *base,
                         double *terms, double *point)
{
    const struct lyap_plant *plant = motion->plant;
    size_t size = lyap_plant_point_size(plant);
    for (size_t i = 0; i < plant->states; i++)
        terms[i] = motion->path[size + i] - terms[i];
    for (size_t v = 0; v < size; v++)
        point[v] = motion->path[v] + motion->offset[v];
    if (!lyap_tangent_lay_out(plant).has_inverse || !solve_by_passes(motion, base, terms, point))
        solve_by_newton(motion, terms, memcpy(point, motion->path, size * sizeof *point));
    for (size_t v = 0; v < size; v++)
        motion->offset[v] = point[v] - motion->path[v];
}

void lyap_motion_advance(const struct lyap_motion *motion, double span, double *states)
{
    size_t size = lyap_plant_point_size(motion->plant);
    const double *rate = motion->path + size, *acceleration = rate + size;
    for (size_t i = 0; i < motion->plant->states; i++)
        states[i] += span * (rate[i] + span / 2 * acceleration[i]);
}
