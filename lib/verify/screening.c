#include "verify/screening.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "linalg/dense.h"
#include "model/network.h"
#include "probe/compiled.h"
#include "verify/exact.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define PERIODS 10 /* slow periods for which each case is watched */
#define ALL_NEGATIVES 4096
#define FARTHEST 20 /* starts lie from 2 to this many noise floors away */

/* Factors on the LQR's gain and on every weight of the policy's network. */
static const struct damage {
    double gain, network;
} damages[] = {{1, 1}, {-1, 1}, {0, 1}, {10, 1}, {100, 1}, {-100, 1}, {1, 0}, {1, 10}};

static const char *const exact_names[LYAP_PROBES] = {
    "sensitivity peak", "sensitivity peak", "spectral radius", "Hessian norm",
    "time to reach",    "time to reach",    "full InfoNCE"};

struct damage_trials {
    const struct lyap_controller *controller;
    size_t states;
    uint64_t seed;
    struct {
        struct lyap_screen screen[LYAP_PROBES];
        struct lyap_error error;
        bool failed;
    } result[LYAP_COUNT(damages)];
};

struct probe_trial {
    struct lyap_sampler sampler;
    struct lyap_exact *exact;
    struct lyap_probes *probes;
    struct lyap_compiled_probe full;
    struct lyap_random random;
    struct lyap_outlook outlook;
    double *path, *features, *bank; /* errors and features have a row for each period */
    bool judged[PERIODS];           /* by the probe last run */
};

static double processor_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static struct lyap_model *damaged_model(const struct lyap_controller *controller,
                                        struct damage damage, struct lyap_error *error)
{
    struct lyap_weights *weights = lyap_weights_copy(lyap_model_weights(controller->model));
    for (struct lyap_tensor *tensor = weights->tensor; tensor < weights->tensor + weights->tensors;
         tensor++) {
        bool certificate = strstr(tensor->name, "quadratic.") == tensor->name ||
                           strstr(tensor->name, "icnn.") == tensor->name;
        double factor = !strcmp(tensor->name, "lqr.gain")                ? damage.gain
                        : !certificate && lyap_tensor_is_learned(tensor) ? damage.network
                                                                         : 1;
        for (size_t i = 0; i < tensor->rows * tensor->columns; i++)
            tensor->values[i] *= factor;
    }
    struct lyap_model *model = lyap_model_new("a damaged copy", weights, controller->plant, error);
    lyap_weights_free(weights);
    if (model && lyap_model_fit_bound(model, controller->config, error)) {
        lyap_model_free(model);
        return NULL;
    }
    return model;
}

static void record_path(struct probe_trial *trial)
{
    struct lyap_sampler *sampler = &trial->sampler;
    const struct lyap_plant *plant = sampler->controller->plant;
    memcpy(trial->outlook.context, LYAP_CONTEXT(plant, sampler->point),
           plant->contexts * sizeof(double));
    trial->outlook.epoch++;
    for (size_t period = 0; period < PERIODS; period++) {
        for (size_t i = 0; i < plant->states; i++)
            trial->path[period * plant->states + i] = sampler->point[i] - sampler->equilibrium[i];
        lyap_sampler_run_policy(sampler, sampler->feature_count
                                             ? trial->features + period * sampler->feature_count
                                             : NULL);
        lyap_exact_advance(trial->exact);
    }
}

/* The worst score along the path; for InfoNCE the mean, and for spread and Lipschitz the first. */
static double run_probe(struct probe_trial *trial, enum lyap_probe probe, size_t *runs)
{
    size_t periods = probe == LYAP_PROBE_SPREAD || probe == LYAP_PROBE_LIPSCHITZ ? 1 : PERIODS,
           count = 0;
    double worst = NAN, total = 0;
    lyap_probes_select(trial->probes, UINT32_C(1) << probe);
    trial->outlook.epoch++;
    for (size_t period = 0; period < periods; period++) {
        struct lyap_probe_report report;
        lyap_probes_step(trial->probes, &trial->outlook,
                         trial->path + period * trial->sampler.controller->plant->states, &report);
        trial->judged[period] = report.fresh;
        if (report.fresh) {
            worst = fmax(worst, report.score[probe]);
            total += report.score[probe];
            count++;
        }
    }
    *runs += periods;
    return probe == LYAP_PROBE_CONTRAST && count ? total / (double)count : worst;
}

static double full_contrast(struct probe_trial *trial, size_t *runs)
{
    double total = 0;
    size_t count = 0, width = trial->sampler.feature_count;
    for (size_t period = 1; period < PERIODS; period++) {
        const double *now = trial->features + period * width;
        if (trial->judged[period])
            total += lyap_compiled_probe_run(&trial->full, now - width, now, trial->bank);
        count += trial->judged[period];
    }
    *runs += count;
    return total / (double)count;
}

static double run_exact(struct probe_trial *trial, enum lyap_probe probe, size_t *runs)
{
    if (probe == LYAP_PROBE_CONTRAST)
        return full_contrast(trial, runs);
    ++*runs;
    for (size_t i = 0; i < trial->sampler.controller->plant->states; i++)
        trial->sampler.point[i] = trial->sampler.equilibrium[i] + trial->path[i];
    lyap_sampler_set_states(&trial->sampler, trial->sampler.point);
    switch (probe) {
    case LYAP_PROBE_SPREAD:
        return lyap_exact_spectral_radius(trial->exact);
    case LYAP_PROBE_LIPSCHITZ:
        return lyap_exact_hessian_norm(trial->exact, &trial->random);
    case LYAP_PROBE_ALIGNMENT:
    case LYAP_PROBE_MOTION:
        return lyap_exact_reach_time(trial->exact);
    default:
        return lyap_exact_sensitivity_peak(trial->exact);
    }
}

static void run_case(struct probe_trial *trial, struct lyap_screen *screen)
{
    record_path(trial);
    for (enum lyap_probe p = 0; p < LYAP_PROBES; p++, screen++) {
        double start = processor_seconds(), score = run_probe(trial, p, &screen->probe.runs);
        double middle = processor_seconds();
        screen->probe.seconds += middle - start;
        if (isnan(score))
            continue;
        double exact = run_exact(trial, p, &screen->exact.runs);
        screen->exact.seconds += processor_seconds() - middle;
        screen->probe.worst = fmax(screen->probe.worst, score);
        screen->exact.worst = fmax(screen->exact.worst, exact);
        screen->cases[!(exact <= screen->exact.limit)][score > screen->probe.limit]++;
    }
}

static void run_cases(const struct damage_trials *campaign,
                      const struct lyap_controller *controller, struct lyap_screen *screen)
{
    struct lyap_pool *pool = NULL;
    struct probe_trial trial = {.sampler = lyap_sampler_open(controller),
                                .probes = lyap_probes_new(controller),
                                .random = lyap_random_seed(campaign->seed, 0)};
    size_t features = trial.sampler.feature_count;
    double noise_floor = controller->config->probe_floor;
    memcpy(trial.outlook.setpoint, controller->setpoint, sizeof trial.outlook.setpoint);
    trial.exact = lyap_exact_new(&pool, &trial.sampler);
    trial.path = lyap_pool_doubles(&pool, PERIODS * controller->plant->states);
    trial.features = lyap_pool_doubles(&pool, PERIODS * features);
    trial.bank = lyap_pool_doubles(&pool, ALL_NEGATIVES * features);
    if (features) {
        trial.full =
            lyap_compiled_probe_open(&pool, controller, LYAP_PROBE_CONTRAST, ALL_NEGATIVES);
        lyap_sampler_fill_bank(&trial.sampler, &trial.random, ALL_NEGATIVES, trial.bank);
    }
    for (size_t k = 0; k < campaign->states; k++)
        if (lyap_sampler_draw(&trial.sampler, &trial.random, 2 * noise_floor,
                              FARTHEST * noise_floor))
            run_case(&trial, screen);
    lyap_pool_free(pool);
    lyap_probes_free(trial.probes);
    lyap_sampler_close(&trial.sampler);
}

static void try_damage(void *shared, size_t index, size_t worker)
{
    struct damage_trials *campaign = shared;
    const struct lyap_controller *sound = campaign->controller;
    struct lyap_error *error = &campaign->result[index].error;
    (void)worker;
    if (damages[index].network != 1 && sound->config->policy_kind != LYAP_POLICY_MODEL)
        return;
    struct lyap_model *model = damaged_model(sound, damages[index], error);
    struct lyap_controller *controller =
        model ? lyap_controller_new(sound->config, sound->plant, model, error) : NULL;
    campaign->result[index].failed = !controller;
    if (controller)
        run_cases(campaign, controller, campaign->result[index].screen);
    lyap_controller_free(controller);
    lyap_model_free(model);
}

static void add_screen(struct lyap_screen *total, const struct lyap_screen *part)
{
    total->probe.seconds += part->probe.seconds;
    total->probe.runs += part->probe.runs;
    total->exact.seconds += part->exact.seconds;
    total->exact.runs += part->exact.runs;
    for (size_t at = 0; at < 4; at++)
        total->cases[at / 2][at % 2] += part->cases[at / 2][at % 2];
}

int lyap_screening_run(const struct lyap_controller *controller, size_t states, uint64_t seed,
                       struct lyap_screen screen[LYAP_PROBES], struct lyap_error *error)
{
    struct damage_trials campaign = {controller, states, .seed = seed};
    if (controller->config->decay == LYAP_DECAY_NEVER)
        return lyap_fail_at(
            error, lyap_config_place(controller->config, "certificate.decay"),
            "the probes screen for a loop that does not settle, and certificate.decay is never");
    if (!lyap_probe_applies(controller, LYAP_PROBE_SPREAD))
        return lyap_fail_at(error, lyap_config_place(controller->config, "model"),
                            "the policy has memory, so the closed loop is no map of the state, "
                            "and cannot be screened: run episodes with lyapctl eval");
    for (enum lyap_probe p = 0; p < LYAP_PROBES; p++) {
        double limit = lyap_probe_limit(controller->config, p);
        bool own_limit =
            p == LYAP_PROBE_SPREAD || p == LYAP_PROBE_ALIGNMENT || p == LYAP_PROBE_MOTION;
        for (size_t d = 0; d < LYAP_COUNT(damages); d++)
            campaign.result[d].screen[p] = (struct lyap_screen){
                .probe = {limit, .worst = NAN}, .exact = {own_limit ? 1 : limit, .worst = NAN}};
    }
    lyap_dense_serial();
    lyap_parallel(LYAP_COUNT(damages), 0, try_damage, &campaign);
    memcpy(screen, campaign.result[0].screen, sizeof campaign.result[0].screen);
    for (size_t d = 0; d < LYAP_COUNT(damages); d++) {
        if (campaign.result[d].failed)
            return lyap_fail(error, "%s", campaign.result[d].error.text);
        for (size_t p = 0; d > 0 && p < LYAP_PROBES; p++)
            add_screen(&screen[p], &campaign.result[d].screen[p]);
    }
    return 0;
}

/* The share of these cases that the probe flagged. */
static void print_rate(const size_t cases[2], FILE *out)
{
    size_t count = cases[0] + cases[1];
    if (count)
        fprintf(out, " %5.1f %% of %-4zu", 100.0 * (double)cases[1] / (double)count, count);
    else
        fprintf(out, " %7s of %-4d", "-", 0);
}

void lyap_screening_print(const struct lyap_screen screen[LYAP_PROBES], FILE *out)
{
    fprintf(out, "Screening, not proof. The model as it is:\n\n%-10s %9s %6s   %-17s %9s %6s\n",
            "probe", "worst", "limit", "exact quantity", "worst", "limit");
    for (enum lyap_probe p = 0; p < LYAP_PROBES; p++)
        if (screen[p].exact.runs)
            fprintf(out, "%-10s %9.3g %6.3g   %-17s %9.3g %6.3g\n", lyap_probe_name(p),
                    screen[p].probe.worst, screen[p].probe.limit, exact_names[p],
                    screen[p].exact.worst, screen[p].exact.limit);
    fprintf(
        out,
        "\nWith damaged copies of it, against the exact verdict:\n\n%-10s %-15s %-15s %10s %10s\n",
        "probe", "  hits", "  false alarms", "probe, us", "exact, us");
    for (enum lyap_probe p = 0; p < LYAP_PROBES; p++) {
        if (!screen[p].exact.runs)
            continue;
        fprintf(out, "%-10s", lyap_probe_name(p));
        print_rate(screen[p].cases[1], out);
        print_rate(screen[p].cases[0], out);
        fprintf(out, " %10.1f %10.1f\n",
                1e6 * screen[p].probe.seconds / (double)screen[p].probe.runs,
                1e6 * screen[p].exact.seconds / (double)screen[p].exact.runs);
    }
}
