#include "verify/multipliers.h"

#include <string.h>

#define SWEEPS 2
#define TRIALS 6
#define GROWTH 4
/* A search along one weight ends when it could gain less than this share of what is wanting. */
#define FUTILE 0.3

/* The ceiling is convex in a weight. This is a point of it, and its slope there. */
struct tangent {
    double weight, ceiling, slope;
};

struct weighing {
    const struct lyap_domain *domain;
    const struct lyap_enclosure *condition;
    double enough;
    struct lyap_bound *bound;
};

static void add_terms(const struct weighing *search, const double *weight,
                      struct lyap_enclosure *total)
{
    const struct lyap_domain *domain = search->domain;
    lyap_enclosure_add(domain->dimensions, search->condition, 0, search->condition, total);
    for (size_t k = 0; k < domain->count; k++)
        if (weight[k] > 0)
            lyap_enclosure_add(domain->dimensions, total, weight[k], &domain->term[k], total);
}

static double slope_at(const struct lyap_domain *domain, size_t k, const double *worst)
{
    return lyap_enclosure_at(domain->dimensions, &domain->term[k], worst) + domain->term[k].radius;
}

/* Keeps the weight if it does better. */
static struct tangent try_weight(struct weighing *search, size_t k, double value)
{
    struct lyap_bound *bound = search->bound;
    size_t d = search->domain->dimensions;
    double weight[LYAP_MAX_MULTIPLIERS], worst[LYAP_BOX_COORDINATES];
    memcpy(weight, bound->weight, sizeof weight);
    weight[k] = value;
    add_terms(search, weight, &bound->total);
    double ceiling = lyap_enclosure_ceiling(d, &bound->total, search->enough, worst);
    if (ceiling < bound->ceiling) {
        bound->ceiling = ceiling;
        bound->weight[k] = value;
        memcpy(bound->worst, worst, d * sizeof *worst);
    }
    return (struct tangent){value, ceiling, slope_at(search->domain, k, worst)};
}

/* Brackets the least ceiling between a falling tangent and a rising one, and tries where they meet.
 */
static void choose_weight(struct weighing *search, size_t k)
{
    struct lyap_bound *bound = search->bound;
    struct tangent at = {bound->weight[k], bound->ceiling,
                         slope_at(search->domain, k, bound->worst)};
    struct tangent falling = {.weight = -1}, rising = {.weight = -1};
    for (int trial = 0; trial < TRIALS && bound->ceiling > search->enough; trial++) {
        *(at.slope < 0 ? &falling : &rising) = at;
        double next = 0, wanting = bound->ceiling - search->enough;
        if (rising.weight < 0) {
            next = at.weight + GROWTH * (at.ceiling - search->enough) / -at.slope;
        } else if (falling.weight >= 0) {
            double span = rising.weight - falling.weight;
            double run = (falling.ceiling - rising.ceiling + rising.slope * span) /
                         (rising.slope - falling.slope);
            if (bound->ceiling - (falling.ceiling + falling.slope * run) < FUTILE * wanting)
                return;
            next = falling.weight + span * lyap_clamp(run / span, 0.05, 0.95);
        }
        if (next == at.weight || !isfinite(next))
            return;
        at = try_weight(search, k, next);
    }
}

double lyap_bound_within(const struct lyap_domain *domain, const struct lyap_enclosure *condition,
                         double enough, struct lyap_bound *bound)
{
    struct weighing search = {domain, condition, enough, bound};
    add_terms(&search, bound->weight, &bound->total);
    bound->ceiling =
        lyap_enclosure_ceiling(domain->dimensions, &bound->total, enough, bound->worst);
    if (bound->ceiling <= enough || !isfinite(bound->ceiling) || !domain->count)
        return bound->ceiling;
    for (int sweep = 0; sweep < (domain->count > 1 ? SWEEPS : 1); sweep++)
        for (size_t k = domain->count; k-- > 0;)
            choose_weight(&search, k);
    add_terms(&search, bound->weight, &bound->total);
    return bound->ceiling;
}
