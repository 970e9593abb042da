/*
 * A worn machine is driven harder, and so wears and heats faster. How much harder is the policy's
 * choice, so it is learnt: today's work is taken back to each block's context, and set against the
 * declared rates that were seen there.
 */
#include "life/rate_model.h"

#include "base/number.h"

#include <string.h>

#define FIRST_COMPENSATION ((struct lyap_gaussian){0.7, 0.3})
#define MOST_COMPENSATION 1.5
/* The sigmas that no fit removes: of the compensation, and of the pace as a share. */
#define COMPENSATION_FLOOR 0.1
#define PACE_FLOOR 0.02

struct backcast {
    const struct lyap_wear_history *history;
    const struct lyap_survey *survey;
    struct lyap_rate_pair surveyed[LYAP_SURVEY_AGES];
    size_t count; /* of blocks, with the one being filled */
    struct lyap_rate_pair pair[LYAP_WEAR_BLOCKS + 1];
    double weight[LYAP_WEAR_BLOCKS + 1]; /* in the present duty; they add up to 1 */
};

/* Wear keeps its sign, so its blend is geometric, unless the work at hand causes none. */
static bool is_geometric(const struct lyap_rate_pair *pair, size_t j, int direction)
{
    return pair->same_effort[j] * direction > 0 && pair->same_motion[j] * direction > 0;
}

static double blend(const struct lyap_rate_pair *pair, size_t j, int direction, double compensation)
{
    double effort = pair->same_effort[j], motion = pair->same_motion[j];
    return is_geometric(pair, j, direction) ? effort * pow(motion / effort, compensation)
                                            : effort + compensation * (motion - effort);
}

static double corrected_blend(const struct lyap_rate_law *law, const struct lyap_survey *survey,
                              const double *context, double blended, int direction)
{
    double correction = lyap_survey_interpolate(survey, law->correction, context);
    return direction ? blended * (1 + correction) : blended + correction;
}

/* What rollouts do not show, such as the wear that noise causes, goes on following the blend. */
static void correct(struct lyap_rate_law *law, const struct backcast *past, size_t j, int direction)
{
    const struct lyap_survey *survey = past->survey;
    if (survey->ages <= LYAP_SURVEY_PRESENT)
        return;
    double blended =
        blend(&past->surveyed[LYAP_SURVEY_PRESENT], j, direction, law->compensation.mean);
    double simulated = survey->rates[LYAP_SURVEY_PRESENT][j];
    double whole = fabs(simulated) > fabs(survey->recorded[j]) ? simulated : survey->recorded[j];
    for (size_t a = 0; a < survey->ages; a++) {
        double then = blend(&past->surveyed[a], j, direction, law->compensation.mean);
        double correction = direction ? (survey->rates[a][j] * blended / then - simulated) / whole
                                      : survey->rates[a][j] - simulated - (then - blended);
        law->correction[a] = isfinite(correction) ? correction : 0;
    }
}

static void weigh_blocks(struct backcast *past)
{
    double ago = 0, total = 0;
    for (size_t b = past->count; b--;) {
        double seconds = past->history->block[b].seconds;
        total += past->weight[b] =
            seconds * exp(-(ago + seconds / 2) / lyap_wear_memory(past->history));
        ago += seconds;
    }
    for (size_t b = 0; b < past->count; b++)
        past->weight[b] /= total;
}

/* Makes the law give the recent mean rate. Wear has its pace for what the file gets wrong. */
static void anchor(struct lyap_rate_law *law, const struct backcast *past, size_t j, int direction)
{
    double modelled = 0, seen = 0;
    for (size_t b = 0; b < past->count; b++) {
        modelled +=
            past->weight[b] *
            corrected_blend(law, past->survey, past->history->block[b].mean[LYAP_WEAR_LEVEL],
                            blend(&past->pair[b], j, direction, law->compensation.mean), direction);
        seen +=
            past->weight[b] *
            past->history->block[b].mean[direction ? LYAP_WEAR_DECLARED : LYAP_WEAR_OBSERVED][j];
    }
    bool scales = modelled * direction > 0;
    law->scale = scales ? seen / modelled : 1;
    law->offset = scales ? 0 : seen - modelled;
}

/* One Gauss-Newton step from the prior. The residuals of wear are shares. */
static struct lyap_line_fit fit_compensation(const struct lyap_rate_law *law,
                                             const struct backcast *past, size_t j, int direction)
{
    double slope[LYAP_WEAR_BLOCKS], residual[LYAP_WEAR_BLOCKS], mean_ratio = 0;
    size_t count = 0;
    for (size_t b = 1; b < past->history->count; b++) {
        const struct lyap_rate_pair *pair = &past->pair[b];
        double seen = past->history->block[b].mean[LYAP_WEAR_DECLARED][j];
        double modelled = blend(pair, j, direction, law->compensation.mean);
        if (direction && !is_geometric(pair, j, direction))
            continue;
        slope[count] = direction ? log(pair->same_motion[j] / pair->same_effort[j])
                                 : pair->same_motion[j] - pair->same_effort[j];
        mean_ratio += residual[count++] = direction ? seen / modelled : seen - modelled;
    }
    for (size_t i = 0; direction && i < count; i++)
        residual[i] *= (double)count / mean_ratio;
    return lyap_line_fit(count, slope, residual, 0,
                         (struct lyap_gaussian){0, law->compensation.sigma});
}

static struct lyap_rate_law fit_law(const struct backcast *past, const struct lyap_ageing *ageing,
                                    size_t j)
{
    int direction = ageing->direction[j];
    struct lyap_rate_law law = {.pace = {1, 0}, .compensation = FIRST_COMPENSATION};
    struct lyap_line_fit duty = fit_compensation(&law, past, j, direction);
    law.compensation = (struct lyap_gaussian){
        lyap_clamp(law.compensation.mean + duty.slope.mean, 0, MOST_COMPENSATION),
        hypot(duty.slope.sigma, COMPENSATION_FLOOR)};
    correct(&law, past, j, direction);
    anchor(&law, past, j, direction);
    if (!direction)
        return law;
    struct lyap_line_fit wear = lyap_wear_pace(past->history, ageing, j);
    law.pace = wear.slope;
    law.pace.sigma = hypot(law.pace.sigma, law.pace.mean * hypot(duty.level_sigma, PACE_FLOOR));
    law.level_sigma = wear.scatter;
    return law;
}

struct lyap_rate_model lyap_rate_model_fit(const struct lyap_plant *plant,
                                           const struct lyap_ageing *ageing,
                                           const struct lyap_wear_history *history,
                                           const struct lyap_survey *survey,
                                           struct lyap_workload *workload, const double *context)
{
    struct lyap_rate_model model = {ageing, survey, .workload = workload};
    struct backcast past = {history, survey,
                            .count = history->count + (history->block[history->count].seconds > 0)};
    double then[LYAP_MAX_CONTEXTS];
    memcpy(then, context, plant->contexts * sizeof *context);
    for (size_t b = 0; b < past.count; b++) {
        memcpy(then, history->block[b].mean[LYAP_WEAR_LEVEL], ageing->contexts * sizeof *then);
        past.pair[b] = lyap_workload_rates(workload, then);
    }
    for (size_t a = 0; a < survey->ages; a++)
        past.surveyed[a] = lyap_workload_rates(workload, survey->context[a]);
    weigh_blocks(&past);
    for (size_t j = 0; j < ageing->contexts; j++)
        if (ageing->moves[j])
            model.law[j] = fit_law(&past, ageing, j);
    return model;
}

void lyap_rate_model_rates(const struct lyap_rate_model *model, const double *context,
                           double sigmas, double *rates)
{
    struct lyap_rate_pair pair = lyap_workload_rates(model->workload, context);
    for (size_t j = 0; j < model->ageing->contexts; j++) {
        const struct lyap_rate_law *law = &model->law[j];
        int direction = model->ageing->direction[j];
        double blended =
            blend(&pair, j, direction, law->compensation.mean + sigmas * law->compensation.sigma);
        rates[j] = lyap_max(law->pace.mean + sigmas * law->pace.sigma, 0) *
                   (law->scale * corrected_blend(law, model->survey, context, blended, direction) +
                    law->offset);
    }
}
