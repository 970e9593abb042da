#include "verify/rays.h"

#include "linalg/dense.h"
#include "math/kernels.h"
#include "math/solve.h"
#include "model/local.h"
#include "plant/constraints.h"

#include <stdlib.h>
#include <string.h>

#define REACH_STEPS 60
#define REACH_PRECISION 1e-9
#define BISECTIONS 32
/* A ray ends this share short of an edge, so that rounding does not take it across. */
#define SHORT_OF_EDGE 1e-10

struct lyap_rays *lyap_rays_new(struct lyap_pool **pool, const struct lyap_theorem *theorem)
{
    const struct lyap_plant *plant = theorem->plant;
    struct lyap_rays *rays = lyap_pool_alloc(pool, 1, sizeof *rays);
    double **points[] = {&rays->equilibrium, &rays->z, &rays->gradient, &rays->point};
    rays->theorem = theorem;
    for (size_t k = 0; k < LYAP_COUNT(points); k++)
        *points[k] = lyap_pool_doubles(pool, lyap_plant_point_size(plant));
    rays->spread = lyap_pool_doubles(pool, plant->states * plant->states);
    rays->schedule = lyap_pool_doubles(pool, lyap_model_schedule_size(theorem->model));
    rays->model_work = lyap_pool_doubles(pool, lyap_model_work_size(theorem->model));
    rays->plant_work = lyap_pool_doubles(pool, lyap_plant_work_size(plant));
    rays->margin = lyap_pool_doubles(pool, lyap_plant_constraints(plant)->count);
    return rays;
}

bool lyap_rays_move(struct lyap_rays *rays, const double *operating)
{
    const struct lyap_theorem *theorem = rays->theorem;
    memmove(rays->operating, operating, theorem->coordinates * sizeof *operating);
    lyap_model_schedule(theorem->model,
                        theorem->subject == LYAP_SUBJECT_FIXED ? theorem->fixed_context : operating,
                        rays->schedule);
    return lyap_theorem_equilibrium(theorem, rays->plant_work, operating, rays->equilibrium, NULL);
}

bool lyap_rays_move_at_random(struct lyap_rays *rays, struct lyap_random *random)
{
    bool at_corner = lyap_random_bits(random) % 2;
    for (size_t j = 0; j < rays->theorem->coordinates; j++) {
        struct lyap_interval range = rays->theorem->range[j];
        double value = lyap_random_uniform(random, range.lo, range.hi);
        rays->operating[j] = !at_corner                            ? value
                             : value < lyap_interval_middle(range) ? range.lo
                                                                   : range.hi;
    }
    return lyap_rays_move(rays, rays->operating);
}

double lyap_rays_value(struct lyap_rays *rays, const double *direction, double multiple)
{
    for (size_t i = 0; i < rays->theorem->plant->states; i++)
        rays->z[i] = multiple * direction[i];
    return lyap_clf_value(rays->theorem->model, rays->schedule, rays->model_work, rays->z,
                          rays->gradient);
}

bool lyap_rays_allows(struct lyap_rays *rays, const double *direction, double multiple)
{
    const struct lyap_plant *plant = rays->theorem->plant;
    bool kept = true;
    memcpy(rays->point, rays->equilibrium, lyap_plant_point_size(plant) * sizeof(double));
    lyap_axpy(plant->states, multiple, direction, rays->point);
    lyap_constraint_margins(plant, rays->plant_work, rays->point, rays->margin);
    for (size_t k = 0; k < lyap_plant_constraints(plant)->count && rays->theorem->stepper; k++)
        kept &= rays->margin[k] >= 0;
    return kept;
}

/* How far a state may go from the equilibrium, to the side of `sign`. */
static double room_of(const struct lyap_rays *rays, size_t i, double sign)
{
    const struct lyap_variable *state = &rays->theorem->plant->variable[i];
    struct lyap_interval ends = lyap_state_room(state);
    double room = sign > 0 ? ends.hi - rays->equilibrium[i] : rays->equilibrium[i] - ends.lo;
    return state->period > 0 ? fmin(room, state->period / 2) : room;
}

double lyap_rays_edge(const struct lyap_rays *rays, const double *direction)
{
    double multiple = INFINITY;
    for (size_t i = 0; i < rays->theorem->plant->states && rays->theorem->stepper; i++)
        if (direction[i] != 0)
            multiple = fmin(multiple, room_of(rays, i, direction[i]) / fabs(direction[i]));
    return (1 - SHORT_OF_EDGE) * multiple;
}

/* Newton's method on log V against the log of the multiple, which is exact for any power. */
double lyap_rays_reach(struct lyap_rays *rays, const double *direction, double level)
{
    double edge = lyap_rays_edge(rays, direction), multiple = fmin(1, edge);
    for (int step = 0; step < REACH_STEPS; step++) {
        double V = lyap_rays_value(rays, direction, multiple);
        if (!(V > 0) || fabs(V / level - 1) < REACH_PRECISION || (multiple == edge && V < level))
            break;
        double power = lyap_dot(rays->theorem->plant->states, rays->gradient, rays->z) / V;
        multiple = fmin(multiple * pow(level / V, 1 / fmax(power, 1.5)), edge);
    }
    return multiple;
}

double lyap_rays_allowed_reach(struct lyap_rays *rays, const double *direction, double level)
{
    double allowed = 0, barred = lyap_rays_reach(rays, direction, level);
    if (lyap_rays_allows(rays, direction, barred))
        return barred;
    for (int step = 0; step < BISECTIONS; step++) {
        double middle = (allowed + barred) / 2;
        *(lyap_rays_allows(rays, direction, middle) ? &allowed : &barred) = middle;
    }
    return allowed;
}

/* The ellipsoid of V's Hessian at the origin, drawn in to the edges. */
double lyap_rays_fit_spread(struct lyap_rays *rays, double level)
{
    const struct lyap_plant *plant = rays->theorem->plant;
    size_t n = plant->states;
    double *form = rays->spread, *gain = lyap_doubles(plant->inputs * n), determinant = 1;
    lyap_model_local(plant, rays->theorem->model, rays->schedule, rays->model_work, rays->z, form,
                     gain);
    free(gain);
    for (size_t at = 0; at < n * n; at++)
        form[at] /= level;
    for (size_t i = 0; i < n; i++)
        form[i * n + i] += 1 / lyap_square(fmax(room_of(rays, i, 1), room_of(rays, i, -1)));
    bool is_definite = lyap_dense_invert_definite(n, form) && lyap_cholesky(n, form);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = is_definite ? i + 1 : 0; j < n; j++)
            form[i * n + j] = j == i ? plant->variable[i].scale : 0;
        determinant *= form[i * n + i];
    }
    return determinant;
}

void lyap_rays_draw(struct lyap_rays *rays, struct lyap_random *random, double *direction)
{
    size_t n = rays->theorem->plant->states;
    double *unit = rays->z;
    for (size_t i = 0; i < n; i++)
        unit[i] = lyap_random_normal(random);
    double length = sqrt(lyap_dot(n, unit, unit));
    for (size_t i = 0; i < n; i++)
        unit[i] /= length;
    lyap_matvec(n, n, rays->spread, unit, direction);
}
