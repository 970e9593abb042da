#include "verify/volume.h"

#include "math/kernels.h"
#include "plant/constraints.h"

#define EVEN_RAYS 2048
#define RANDOM_RAYS 40000
#define DEPTHS 16 /* at which a constraint is tried along a ray */

/* The cone about a ray, as a share of the unit ball's. What a constraint bars is left out. */
static double cone_of(struct lyap_rays *rays, const double *direction, double level,
                      double dimensions, struct lyap_random *random)
{
    double reach = lyap_rays_reach(rays, direction, level), allowed = DEPTHS;
    for (int k = 0; k < DEPTHS && lyap_plant_constraints(rays->theorem->plant)->expressions; k++) {
        double depth = pow((k + lyap_random_uniform(random, 0, 1)) / DEPTHS, 1 / dimensions);
        allowed -= !lyap_rays_allows(rays, direction, depth * reach);
    }
    return pow(reach, dimensions) * allowed / DEPTHS;
}

struct lyap_volume lyap_region_volume(struct lyap_rays *rays, double level)
{
    size_t n = rays->theorem->plant->states, count = n > 2 ? RANDOM_RAYS : EVEN_RAYS;
    double half = (double)n / 2, direction[LYAP_VOLUME_STATES], sum = 0, squares = 0;
    double ball = lyap_rays_fit_spread(rays, level) * pow(M_PI, half) / tgamma(half + 1);
    struct lyap_random random = lyap_random_seed(3, 0);
    for (size_t ray = 0; ray < count; ray++) {
        double angle = 2 * M_PI * ((double)ray + 0.5) / EVEN_RAYS;
        if (n > 2)
            lyap_rays_draw(rays, &random, direction);
        else
            lyap_matvec(n, n, rays->spread,
                        (double[]){n == 1 ? lyap_sign(cos(angle)) : cos(angle), sin(angle)},
                        direction);
        double cone = cone_of(rays, direction, level, (double)n, &random);
        sum += cone;
        squares += cone * cone;
    }
    double mean = sum / (double)count, variance = fmax(squares / (double)count - mean * mean, 0);
    return (struct lyap_volume){ball * mean, n > 2 ? ball * sqrt(variance / (double)count) : 0};
}

/* The rays are spread evenly round the ellipse that fits the region, however thin that is. */
void lyap_region_outline(struct lyap_rays *rays, double level, struct lyap_outline *outline)
{
    struct lyap_random random = lyap_random_seed(3, 0);
    double z[LYAP_MAX_STATES] = {1, 0};
    double first = lyap_rays_reach(rays, z, level);
    z[0] = 0, z[1] = 1;
    double second = lyap_rays_reach(rays, z, level);
    z[0] = first, z[1] = second;
    double cosine =
        lyap_clamp(0.5 / lyap_square(lyap_rays_reach(rays, z, level)) - 1, -0.9999, 0.9999);
    double sine = sqrt(1 - cosine * cosine);
    outline->level = level;
    for (size_t ray = 0; ray < EVEN_RAYS; ray++) {
        double angle = 2 * M_PI * (double)ray / EVEN_RAYS;
        z[0] = first * (cos(angle) - sin(angle) * cosine / sine);
        z[1] = second * sin(angle) / sine;
        outline->area +=
            M_PI / EVEN_RAYS * cone_of(rays, z, level, 2, &random) * first * second / sine;
        if (ray % (EVEN_RAYS / LYAP_OUTLINE_POINTS))
            continue;
        double *point = outline->point[ray / (EVEN_RAYS / LYAP_OUTLINE_POINTS)];
        double multiple = lyap_rays_allowed_reach(rays, z, level);
        point[0] = multiple * z[0];
        point[1] = multiple * z[1];
    }
}
