#include "sim/integrator.h"

#include "base/memory.h"
#include "base/random.h"
#include "math/kernels.h"
#include "plant/friction.h"

#include <math.h>
#include <string.h>

#define STABLE_STEP 2.0 /* step times eigenvalue; RK4 is stable up to 2.78 */
#define MAX_STEPS 100000
#define FINEST 16 /* a discontinuity would otherwise shrink the step without end */
#define TOLERANCE 1e-5
#define POWER_ROUNDS 48

struct lyap_integrator lyap_integrator_open(const struct lyap_plant *plant, double *work,
                                            struct lyap_pool **pool)
{
    struct lyap_integrator integrator = {.plant = plant, .least = 1, .most = 1, .steps = 1};
    integrator.work = work;
    double **points[] = {&integrator.rates[0], &integrator.rates[1], &integrator.rates[2],
                         &integrator.rates[3], &integrator.trial,    &integrator.saved,
                         &integrator.vector,   &integrator.image};
    for (size_t i = 0; i < LYAP_COUNT(points); i++)
        *points[i] = lyap_pool_doubles(pool, lyap_plant_point_size(plant));
    return integrator;
}

/* By power iteration; the mean log ratio of the later rounds serves complex pairs too. */
static double spectral_radius(const struct lyap_integrator *integrator, const double *point)
{
    const struct lyap_plant *plant = integrator->plant;
    double *vector = integrator->vector, *image = integrator->image, log_ratios = 0;
    struct lyap_random random = lyap_random_seed(1, 0);
    lyap_plant_linearise(plant, integrator->work, point);
    for (size_t i = 0; i < lyap_plant_order(plant); i++)
        vector[i] = i < plant->states ? lyap_random_normal(&random) : 0;
    for (int round = -POWER_ROUNDS; round < POWER_ROUNDS; round++) {
        lyap_plant_adjoint(plant, integrator->work, vector, image);
        double length = sqrt(lyap_dot(plant->states, image, image));
        if (!isnormal(length))
            return 0;
        for (size_t i = 0; i < plant->states; i++)
            vector[i] = image[i] / length;
        log_ratios += round >= 0 ? log(length) : 0;
    }
    return exp(log_ratios / POWER_ROUNDS);
}

void lyap_integrator_fit(struct lyap_integrator *integrator, const double *point, double seconds)
{
    double steps = ceil(spectral_radius(integrator, point) * seconds / STABLE_STEP);
    integrator->least = (size_t)fmin(fmax(steps, (double)integrator->least), MAX_STEPS);
    integrator->most = 2 * integrator->least > FINEST ? 2 * integrator->least : FINEST;
}

/* False if it ran into a stop of dry friction, whose instant it then knows only roughly. */
static bool step(const struct lyap_integrator *integrator, double *point, double seconds)
{
    static const double fraction[] = {0.5, 0.5, 1};
    size_t states = integrator->plant->states;
    double *const *k = integrator->rates, *trial = integrator->trial;
    for (size_t stage = 0; stage < 4; stage++) {
        lyap_friction_rates(integrator->plant, integrator->work, point, stage ? trial : point,
                            integrator->extra, k[stage]);
        if (stage == 3)
            break;
        memcpy(trial, point, lyap_plant_point_size(integrator->plant) * sizeof *trial);
        lyap_axpy(states, fraction[stage] * seconds, k[stage], trial);
    }
    if (integrator->plant->has_jumps)
        memcpy(trial, point, states * sizeof *trial);
#pragma omp simd
    for (size_t i = 0; i < states; i++)
        point[i] += seconds / 6 * (k[0][i] + 2 * k[1][i] + 2 * k[2][i] + k[3][i]);
    return !lyap_friction_catch(integrator->plant, trial, point);
}

/* Compares the last step with the midpoint rule's, which is far coarser. */
static bool was_accurate(const struct lyap_integrator *integrator, const double *point,
                         double seconds)
{
    double *const *k = integrator->rates;
    for (size_t i = 0; i < integrator->plant->states; i++) {
        double gap = seconds / 6 * (k[0][i] - 4 * k[1][i] + 2 * k[2][i] + k[3][i]);
        if (!(fabs(gap) <= TOLERANCE * (integrator->plant->variable[i].scale + fabs(point[i]))))
            return false;
    }
    return true;
}

static bool try_steps(const struct lyap_integrator *integrator, double *point, double seconds)
{
    double each = seconds / (double)integrator->steps;
    for (size_t i = 0; i < integrator->steps; i++) {
        bool smooth = step(integrator, point, each);
        if (integrator->steps < integrator->most &&
            !(smooth && was_accurate(integrator, point, each)))
            return false;
    }
    return true;
}

void lyap_integrate(struct lyap_integrator *integrator, double *point, double seconds)
{
    size_t bytes = integrator->plant->states * sizeof *point;
    size_t half = integrator->steps / 2;
    integrator->steps = half > integrator->least ? half : integrator->least;
    memcpy(integrator->saved, point, bytes);
    while (!try_steps(integrator, point, seconds)) {
        memcpy(point, integrator->saved, bytes);
        size_t twice = 2 * integrator->steps;
        integrator->steps = twice < integrator->most ? twice : integrator->most;
    }
}
