#include "verify/ageing.h"

#include "design/design.h"
#include "verify/falsifier.h"

/* The proof for a fixed LQR tries each set of saturated inputs. */
#define MOST_COMPARED_INPUTS 8

static size_t count_ages(const struct lyap_theorem *theorem)
{
    return lyap_plant_declared_contexts(theorem->plant) ? LYAP_PROOF_AGES : 1;
}

/* Parameters do not age. */
static double context_at(const struct lyap_theorem *theorem, size_t age, double *context)
{
    double share = (double)age / (LYAP_PROOF_AGES - 1);
    for (size_t j = 0; j < theorem->plant->contexts; j++) {
        double place = j < lyap_plant_declared_contexts(theorem->plant) ? share : 0.5;
        context[j] = (1 - place) * theorem->context[j].lo + place * theorem->context[j].hi;
    }
    return share;
}

/* The rays are spread evenly round the ellipse that fits the region, however thin that is. */
static void trace_outline(struct lyap_falsifier *falsifier, double level,
                          struct lyap_outline *outline)
{
    double z[LYAP_MAX_STATES] = {1, 0};
    double first = lyap_falsifier_reach(falsifier, z, level);
    z[0] = 0, z[1] = 1;
    double second = lyap_falsifier_reach(falsifier, z, level);
    z[0] = first, z[1] = second;
    double cosine = lyap_clamp(0.5 / lyap_square(lyap_falsifier_reach(falsifier, z, level)) - 1,
                               -0.9999, 0.9999);
    double sine = sqrt(1 - cosine * cosine);
    outline->level = level;
    for (size_t k = 0; k < LYAP_OUTLINE_POINTS; k++) {
        double angle = 2 * M_PI * (double)k / LYAP_OUTLINE_POINTS;
        z[0] = first * (cos(angle) - sin(angle) * cosine / sine);
        z[1] = second * sin(angle) / sine;
        double multiple = lyap_falsifier_reach(falsifier, z, level);
        outline->point[k][0] = multiple * z[0];
        outline->point[k][1] = multiple * z[1];
        outline->area += M_PI / LYAP_OUTLINE_POINTS * multiple * multiple * first * second / sine;
    }
}

static int prove_fixed_lqr(struct lyap_proof *proof, const struct lyap_theorem *fixed,
                           struct lyap_search search, struct lyap_error *error)
{
    struct lyap_finding finding;
    int status = 0;
    struct lyap_pool *pool = NULL;
    struct lyap_falsifier *falsifier = lyap_falsifier_new(&pool, fixed);
    search.level = 0;
    search.seconds /= LYAP_PROOF_AGES;
    search.progress = NULL;
    for (size_t age = 0; age < proof->ages && !status; age++) {
        struct lyap_theorem aged = *fixed;
        double context[LYAP_MAX_CONTEXTS];
        context_at(fixed, age, context);
        for (size_t j = 0; j < lyap_plant_declared_contexts(fixed->plant); j++)
            aged.context[j] = lyap_interval_point(context[j]);
        status = lyap_verify(&aged, &search, &finding, error);
        if (!status && finding.outcome == LYAP_PROVED && lyap_falsifier_move(falsifier, context))
            trace_outline(falsifier, finding.level, &proof->age[age].fixed_lqr);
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
        .premises = lyap_premises_of(plant, theorem->model, theorem->alpha, theorem->tolerance,
                                     theorem->setpoint),
        .level = level,
        .policy = theorem->subject == LYAP_SUBJECT_POLICY,
    };
    snprintf(proof->method, sizeof proof->method, "%s", lyap_method_name(search->method));
    if (plant->states < 2)
        return 0;
    for (size_t k = 0; k < 2; k++)
        snprintf(proof->axis[k], sizeof proof->axis[k], "%s", plant->variable[k].name);
    struct lyap_pool *pool = NULL;
    struct lyap_falsifier *falsifier = lyap_falsifier_new(&pool, theorem);
    for (; proof->ages < count_ages(theorem); proof->ages++) {
        double context[LYAP_MAX_CONTEXTS];
        proof->age[proof->ages].share = context_at(theorem, proof->ages, context);
        if (lyap_falsifier_move(falsifier, context))
            trace_outline(falsifier, level, &proof->age[proof->ages].model);
    }
    lyap_pool_free(pool);
    return proof->ages > 1 ? compare_with_lqr(proof, *config, *theorem, search, error) : 0;
}

double lyap_region_reach(const struct lyap_theorem *theorem, size_t state, double level)
{
    double z[LYAP_MAX_STATES] = {0}, context[LYAP_MAX_CONTEXTS], reach = INFINITY;
    struct lyap_pool *pool = NULL;
    struct lyap_falsifier *falsifier = lyap_falsifier_new(&pool, theorem);
    for (size_t k = 0; k < 2 * count_ages(theorem); k++) {
        context_at(theorem, k / 2, context);
        z[state] = k % 2 ? 1 : -1;
        if (lyap_falsifier_move(falsifier, context))
            reach = fmin(reach, lyap_falsifier_reach(falsifier, z, level));
    }
    lyap_pool_free(pool);
    return reach;
}
