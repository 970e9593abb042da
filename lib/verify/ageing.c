#include "verify/ageing.h"

#include "design/design.h"

/* The proof for a fixed LQR tries each set of saturated inputs. */
#define MOST_COMPARED_INPUTS 8

static size_t count_ages(const struct lyap_theorem *theorem)
{
    return lyap_plant_declared_contexts(theorem->plant) ? LYAP_PROOF_AGES : 1;
}

/* Parameters and setpoints do not age. */
static double context_at(const struct lyap_theorem *theorem, size_t age, double *context)
{
    double share = (double)age / (LYAP_PROOF_AGES - 1);
    lyap_theorem_middle(theorem, context);
    for (size_t j = 0; j < lyap_plant_declared_contexts(theorem->plant); j++)
        context[j] = (1 - share) * theorem->range[j].lo + share * theorem->range[j].hi;
    return share;
}

static int prove_fixed_lqr(struct lyap_proof *proof, const struct lyap_theorem *fixed,
                           struct lyap_search search, struct lyap_error *error)
{
    struct lyap_finding finding;
    int status = 0;
    struct lyap_pool *pool = NULL;
    struct lyap_rays *rays = lyap_rays_new(&pool, fixed);
    search.level = 0;
    search.seconds /= LYAP_PROOF_AGES;
    search.progress = NULL;
    for (size_t age = 0; age < proof->ages && !status; age++) {
        struct lyap_theorem aged = *fixed;
        double context[LYAP_MAX_CONTEXTS];
        context_at(fixed, age, context);
        for (size_t j = 0; j < lyap_plant_declared_contexts(fixed->plant); j++)
            aged.range[j] = lyap_interval_point(context[j]);
        status = lyap_verify(&aged, &search, &finding, error);
        if (!status && finding.outcome == LYAP_PROVED && lyap_rays_move(rays, context))
            lyap_region_outline(rays, finding.level, &proof->age[age].fixed_lqr);
    }
    lyap_pool_free(pool);
    return status;
}

static int compare_with_lqr(struct lyap_proof *proof, struct lyap_config config,
                            struct lyap_theorem fixed, const struct lyap_search *search,
                            struct lyap_error *error)
{
    struct lyap_model *designed = NULL;
    if (fixed.plant->inputs > MOST_COMPARED_INPUTS)
        return 0;
    if (config.model) {
        config.model = NULL;
        fixed.model = designed = lyap_design_model(&config, fixed.plant, error);
    }
    fixed.subject = LYAP_SUBJECT_FIXED;
    context_at(&fixed, 0, fixed.fixed_context);
    int status = fixed.model ? prove_fixed_lqr(proof, &fixed, *search, error) : -1;
    lyap_model_free(designed);
    return status;
}

int lyap_proof_make(struct lyap_proof *proof, const struct lyap_config *config,
                    const struct lyap_theorem *theorem, const struct lyap_search *search,
                    double level, struct lyap_error *error)
{
    const struct lyap_plant *plant = theorem->plant;
    *proof = (struct lyap_proof){
        .premises = theorem->premises,
        .level = level,
        .policy = theorem->subject == LYAP_SUBJECT_POLICY,
    };
    snprintf(proof->method, sizeof proof->method, "%s", lyap_method_name(search->method));
    if (plant->states < 2)
        return 0;
    for (size_t k = 0; k < 2; k++)
        snprintf(proof->axis[k], sizeof proof->axis[k], "%s", plant->variable[k].name);
    struct lyap_pool *pool = NULL;
    struct lyap_rays *rays = lyap_rays_new(&pool, theorem);
    for (; proof->ages < count_ages(theorem); proof->ages++) {
        double context[LYAP_MAX_CONTEXTS];
        proof->age[proof->ages].share = context_at(theorem, proof->ages, context);
        if (lyap_rays_move(rays, context))
            lyap_region_outline(rays, level, &proof->age[proof->ages].model);
    }
    lyap_pool_free(pool);
    return proof->ages > 1 ? compare_with_lqr(proof, *config, *theorem, search, error) : 0;
}

struct lyap_volume lyap_least_volume(const struct lyap_theorem *theorem, double level)
{
    struct lyap_volume least = {0, 0};
    struct lyap_pool *pool = NULL;
    struct lyap_rays *rays = lyap_rays_new(&pool, theorem);
    for (size_t age = 0; age < count_ages(theorem); age++) {
        double context[LYAP_MAX_CONTEXTS];
        context_at(theorem, age, context);
        if (theorem->plant->states > LYAP_VOLUME_STATES || !lyap_rays_move(rays, context))
            continue;
        struct lyap_volume volume = lyap_region_volume(rays, level);
        if (isfinite(volume.value) && (least.value == 0 || volume.value < least.value))
            least = volume;
    }
    lyap_pool_free(pool);
    return least;
}

double lyap_region_reach(const struct lyap_theorem *theorem, size_t state, double level)
{
    double z[LYAP_MAX_STATES] = {0}, context[LYAP_MAX_CONTEXTS], reach = INFINITY;
    struct lyap_pool *pool = NULL;
    struct lyap_rays *rays = lyap_rays_new(&pool, theorem);
    for (size_t k = 0; k < 2 * count_ages(theorem); k++) {
        context_at(theorem, k / 2, context);
        z[state] = k % 2 ? 1 : -1;
        if (lyap_rays_move(rays, context))
            reach = fmin(reach, lyap_rays_allowed_reach(rays, z, level));
    }
    lyap_pool_free(pool);
    return reach;
}
