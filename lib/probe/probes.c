#include "probe/probes.h"

#include "base/memory.h"
#include "base/number.h"
#include "math/kernels.h"
#include "probe/closed_loop.h"
#include "probe/compiled.h"
#include "probe/sampler.h"

#include <stdlib.h>
#include <string.h>

#define WINDOW (LYAP_PROBE_LAGS + 1)
#define SWEEP_RATE 3e6    /* arithmetic operations a second for the closed-loop map */
#define LEAST_MOTION 0.05 /* in a slow period, as a share of the distance from the reference */
#define BIT(probe) (UINT32_C(1) << (probe))
#define SWEPT (BIT(LYAP_PROBE_SPREAD) | BIT(LYAP_PROBE_LIPSCHITZ))

/*
 * Scores in a row that raise an alarm, and that end it. `spread` is a variance of five samples, so
 * a sound loop's score is often several times its mean.
 */
static const struct {
    const char *name;
    unsigned raise, clear;
} kinds[LYAP_PROBES] = {
    [LYAP_PROBE_GAIN] = {"gain", 2, 10},           [LYAP_PROBE_PEAK_GAIN] = {"peak_gain", 2, 10},
    [LYAP_PROBE_SPREAD] = {"spread", 8, 3},        [LYAP_PROBE_LIPSCHITZ] = {"lipschitz", 2, 3},
    [LYAP_PROBE_ALIGNMENT] = {"alignment", 2, 10}, [LYAP_PROBE_MOTION] = {"motion", 3, 10},
    [LYAP_PROBE_CONTRAST] = {"contrast", 8, 10},
};

/* One pull-back at the state, and one near it. */
struct jacobian_sweep {
    struct lyap_closed_loop *loop;
    enum {
        IDLE,
        AT_STATE,
        NEARBY
    } stage;
    double *equilibrium, *z, *offset, *directions, *pulled;
    double allowance, budget; /* operations */
};

struct lyap_probes {
    struct lyap_sampler sampler;
    struct lyap_compiled_probe compiled[LYAP_PROBES];
    struct lyap_random random;
    struct jacobian_sweep sweep;
    uint32_t selected;
    struct lyap_outlook outlook; /* of the last call */
    size_t seen;                 /* states since the last fresh start */
    double errors[WINDOW];
    double *last_z, *last_gradient, *direction;
    double *features, *last_features, *bank;
    unsigned streak[LYAP_PROBES]; /* of scores that speak against the alarm's present state */
    struct lyap_probe_report report;
    struct lyap_pool *pool;
};

const char *lyap_probe_name(enum lyap_probe probe)
{
    return kinds[probe].name;
}

bool lyap_probe_applies(const struct lyap_controller *controller, enum lyap_probe probe)
{
    /* Under a policy with memory, the closed loop is no map of the state. */
    if (BIT(probe) & SWEPT && controller->config->policy_kind == LYAP_POLICY_MODEL &&
        lyap_model_memory_size(controller->model))
        return false;
    /* Dry friction has no bounded Hessian, so the default limit would raise false alarms. */
    return probe != LYAP_PROBE_LIPSCHITZ || !controller->plant->has_jumps ||
           lyap_config_given(controller->config, "probes.lipschitz");
}

double lyap_probe_limit(const struct lyap_config *config, enum lyap_probe probe)
{
    const double limit[LYAP_PROBES] = {config->probe_gain,      config->probe_gain,
                                       config->probe_spread,    config->probe_lipschitz,
                                       config->probe_alignment, config->probe_alignment,
                                       config->probe_contrast};
    return limit[probe];
}

/* A machine may move too seldom to fill the bank, so it starts with codes of random states. */
static void open_bank(struct lyap_probes *probes)
{
    struct lyap_sampler *sampler = &probes->sampler;
    probes->features = lyap_pool_doubles(&probes->pool, sampler->feature_count);
    probes->last_features = lyap_pool_doubles(&probes->pool, sampler->feature_count);
    probes->bank = lyap_pool_doubles(&probes->pool, LYAP_PROBE_NEGATIVES * sampler->feature_count);
    lyap_sampler_fill_bank(sampler, &probes->random, LYAP_PROBE_NEGATIVES, probes->bank);
}

struct lyap_probes *lyap_probes_new(const struct lyap_controller *controller)
{
    const struct lyap_plant *plant = controller->plant;
    size_t n = plant->states;
    struct lyap_probes *probes = lyap_alloc(1, sizeof *probes);
    probes->sampler = lyap_sampler_open(controller);
    probes->random = lyap_random_seed(1, 0);
    probes->sweep = (struct jacobian_sweep){
        .loop = lyap_closed_loop_new(&probes->pool, controller, LYAP_PROBE_DIRECTIONS),
        .allowance = SWEEP_RATE * controller->period * controller->slow_ticks,
    };
    double **vectors[] = {&probes->last_z,  &probes->last_gradient, &probes->direction,
                          &probes->sweep.z, &probes->sweep.offset,  &probes->sweep.equilibrium};
    for (size_t k = 0; k < LYAP_COUNT(vectors); k++)
        *vectors[k] = lyap_pool_doubles(&probes->pool, lyap_plant_point_size(plant));
    probes->sweep.directions = lyap_pool_doubles(&probes->pool, LYAP_PROBE_DIRECTIONS * n);
    probes->sweep.pulled = lyap_pool_doubles(&probes->pool, LYAP_PROBE_DIRECTIONS * n);
    for (enum lyap_probe p = 0; p < LYAP_PROBES; p++) {
        probes->selected |= lyap_probe_applies(controller, p) ? BIT(p) : 0;
        probes->report.score[p] = NAN;
        if (p != LYAP_PROBE_CONTRAST || probes->sampler.feature_count)
            probes->compiled[p] =
                lyap_compiled_probe_open(&probes->pool, controller, p, LYAP_PROBE_NEGATIVES);
    }
    if (probes->sampler.feature_count)
        open_bank(probes);
    return probes;
}

void lyap_probes_free(struct lyap_probes *probes)
{
    if (!probes)
        return;
    lyap_sampler_close(&probes->sampler);
    lyap_pool_free(probes->pool);
    free(probes);
}

void lyap_probes_select(struct lyap_probes *probes, uint32_t mask)
{
    probes->selected = mask;
    probes->sweep.allowance = probes->sweep.budget = INFINITY;
}

static void update_alarm(struct lyap_probes *probes, enum lyap_probe probe, bool over)
{
    bool alarmed = probes->report.alarms & BIT(probe);
    probes->streak[probe] = over == alarmed ? 0 : probes->streak[probe] + 1;
    if (probes->streak[probe] >= (alarmed ? kinds[probe].clear : kinds[probe].raise)) {
        probes->report.alarms ^= BIT(probe);
        probes->streak[probe] = 0;
    }
}

/* A score that overflows counts as over its limit. */
static void score(struct lyap_probes *probes, enum lyap_probe probe, const double *first,
                  const double *second, const double *third)
{
    if (!(probes->selected & BIT(probe)))
        return;
    double value = lyap_compiled_probe_run(&probes->compiled[probe], first, second, third);
    probes->report.score[probe] = value;
    probes->report.fresh |= BIT(probe);
    update_alarm(probes, probe,
                 !(value <= lyap_probe_limit(probes->sampler.controller->config, probe)));
}

/* With nothing to score, an alarm runs out. */
static void skip(struct lyap_probes *probes, enum lyap_probe probe)
{
    probes->report.score[probe] = NAN;
    update_alarm(probes, probe, false);
}

static void watch_gain(struct lyap_probes *probes)
{
    for (size_t k = 0; k < WINDOW; k++)
        probes->errors[k] =
            probes->seen && k + 1 < WINDOW ? probes->errors[k + 1] : probes->sampler.error;
    score(probes, LYAP_PROBE_GAIN, probes->errors, NULL, NULL);
    score(probes, LYAP_PROBE_PEAK_GAIN, probes->errors, NULL, NULL);
}

/* Returns whether the state has moved far enough to tell its codes apart. */
static bool watch_alignment(struct lyap_probes *probes)
{
    const struct lyap_sampler *sampler = &probes->sampler;
    size_t n = sampler->controller->plant->states;
    if (!probes->seen || sampler->error <= lyap_probe_noise_floor(sampler->controller)) {
        skip(probes, LYAP_PROBE_ALIGNMENT);
        skip(probes, LYAP_PROBE_MOTION);
        return false;
    }
    for (size_t i = 0; i < n; i++)
        probes->direction[i] = -sampler->z[i];
    score(probes, LYAP_PROBE_ALIGNMENT, sampler->gradient, probes->direction, NULL);
    double step_V = 0; /* V of the step, were V quadratic */
    for (size_t i = 0; i < n; i++) {
        probes->direction[i] = sampler->z[i] - probes->last_z[i];
        step_V += (sampler->gradient[i] - probes->last_gradient[i]) * probes->direction[i] / 2;
        probes->last_gradient[i] = (probes->last_gradient[i] + sampler->gradient[i]) / 2;
    }
    score(probes, LYAP_PROBE_MOTION, probes->last_gradient, probes->direction, NULL);
    return step_V > lyap_square(LEAST_MOTION * sampler->error);
}

static void watch_contrast(struct lyap_probes *probes, bool moved)
{
    size_t count = probes->sampler.feature_count, bytes = count * sizeof(double);
    memcpy(probes->last_features, probes->features, bytes);
    lyap_sampler_run_policy(&probes->sampler, probes->features);
    if (!moved) {
        skip(probes, LYAP_PROBE_CONTRAST);
        return;
    }
    score(probes, LYAP_PROBE_CONTRAST, probes->last_features, probes->features, probes->bank);
    size_t slot = lyap_random_bits(&probes->random) % LYAP_PROBE_NEGATIVES;
    memcpy(probes->bank + slot * count, probes->last_features, bytes);
}

static void begin_sweep(struct lyap_probes *probes)
{
    const struct lyap_plant *plant = probes->sampler.controller->plant;
    struct jacobian_sweep *sweep = &probes->sweep;
    memcpy(sweep->equilibrium, probes->sampler.equilibrium,
           lyap_plant_point_size(plant) * sizeof(double));
    for (size_t at = 0; at < LYAP_PROBE_DIRECTIONS * plant->states; at++)
        sweep->directions[at] = lyap_random_normal(&probes->random);
    for (size_t i = 0; i < plant->states; i++) {
        sweep->offset[i] = LYAP_PROBE_PERTURBATION * lyap_random_normal(&probes->random);
        sweep->z[i] = probes->sampler.z[i] + sweep->offset[i];
    }
    lyap_closed_loop_begin(sweep->loop, sweep->equilibrium, probes->sampler.z, sweep->directions);
    sweep->stage = AT_STATE;
}

/* A large model's sweep is spread over many calls, which pay off what one overspends. */
static void continue_sweep(struct lyap_probes *probes)
{
    struct jacobian_sweep *sweep = &probes->sweep;
    const double *pulled;
    sweep->budget = lyap_min(sweep->budget, 0) + sweep->allowance;
    if (sweep->stage == IDLE)
        begin_sweep(probes);
    if (sweep->stage == AT_STATE &&
        (pulled = lyap_closed_loop_advance(sweep->loop, &sweep->budget))) {
        memcpy(sweep->pulled, pulled,
               LYAP_PROBE_DIRECTIONS * probes->sampler.controller->plant->states * sizeof *pulled);
        score(probes, LYAP_PROBE_SPREAD, pulled, NULL, NULL);
        lyap_closed_loop_begin(sweep->loop, sweep->equilibrium, sweep->z, sweep->directions);
        sweep->stage = probes->selected & BIT(LYAP_PROBE_LIPSCHITZ) ? NEARBY : IDLE;
    }
    if (sweep->stage == NEARBY &&
        (pulled = lyap_closed_loop_advance(sweep->loop, &sweep->budget))) {
        score(probes, LYAP_PROBE_LIPSCHITZ, sweep->pulled, pulled, sweep->offset);
        sweep->stage = IDLE;
    }
}

static bool continues(const struct lyap_probes *probes, const struct lyap_outlook *outlook)
{
    for (size_t s = 0; s < probes->sampler.controller->plant->setpoints; s++)
        if (outlook->setpoint[s] != probes->outlook.setpoint[s])
            return false;
    return outlook->epoch == probes->outlook.epoch;
}

static void observe(struct lyap_probes *probes, const struct lyap_outlook *outlook,
                    const double *error)
{
    size_t bytes = probes->sampler.controller->plant->states * sizeof(double);
    if (!continues(probes, outlook))
        probes->seen = 0;
    probes->outlook = *outlook;
    lyap_axpy(probes->sampler.controller->plant->states, 1, error, probes->sampler.point);
    lyap_sampler_set_states(&probes->sampler, probes->sampler.point);
    watch_gain(probes);
    bool moved = watch_alignment(probes);
    if (probes->sampler.feature_count && probes->selected & BIT(LYAP_PROBE_CONTRAST))
        watch_contrast(probes, moved);
    if (probes->selected & SWEPT)
        continue_sweep(probes);
    memcpy(probes->last_z, probes->sampler.z, bytes);
    memcpy(probes->last_gradient, probes->sampler.gradient, bytes);
    probes->seen++;
}

/* A steady load moves that point off the model's equilibrium, and is no error. */
void lyap_probes_read_error(const struct lyap_controller *controller,
                            const struct lyap_state *state, double *error)
{
    const double *estimate = lyap_state_estimate(controller, state);
    const double *reference = lyap_state_reference(controller, state);
    for (size_t i = 0; i < controller->plant->states; i++)
        error[i] = estimate && reference ? estimate[i] - reference[i] : 0;
}

void lyap_probes_step(struct lyap_probes *probes, const struct lyap_outlook *outlook,
                      const double *error, struct lyap_probe_report *report)
{
    probes->report.fresh = 0;
    if (error &&
        lyap_sampler_set_reference(&probes->sampler, outlook->context, outlook->setpoint)) {
        observe(probes, outlook, error);
    } else {
        probes->seen = 0;
        probes->sweep.stage = IDLE;
        for (enum lyap_probe p = 0; p < LYAP_PROBES; p++)
            skip(probes, p);
    }
    *report = probes->report;
}
