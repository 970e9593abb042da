#include "life/survey.h"

#include "base/number.h"

#include <string.h>

/* The last age is this far along the path: at the very end the loop would stop. */
#define LAST_AGE 0.95

static void find_on_path(const struct lyap_context_path *path, size_t wear, double level,
                         double *context)
{
    size_t k = 1;
    while (k + 1 < path->count &&
           (level - path->context[k][wear]) * (level - path->context[0][wear]) > 0)
        k++;
    const double *before = path->context[k - 1], *after = path->context[k];
    double share = lyap_clamp((level - before[wear]) / (after[wear] - before[wear]), 0, 1);
    for (size_t j = 0; j < LYAP_MAX_CONTEXTS; j++)
        context[j] = before[j] + share * (after[j] - before[j]);
}

struct lyap_survey lyap_survey_plan(const struct lyap_ageing *ageing,
                                    const struct lyap_wear_history *history,
                                    const struct lyap_context_path *path)
{
    struct lyap_survey survey = {0};
    const double *first = path->context[0], *last = path->context[path->count - 1];
    double furthest = 0;
    for (size_t j = 0; j < ageing->contexts; j++) {
        double worn = ageing->direction[j] * (last[j] - first[j]) / ageing->span[j];
        survey.wear = worn > furthest ? j : survey.wear;
        furthest = lyap_max(worn, furthest);
    }
    if (furthest == 0)
        return survey;
    size_t wear = survey.wear;
    survey.ages = LYAP_SURVEY_AGES;
    for (size_t a = 0; a < survey.ages; a++)
        memcpy(survey.context[a], first, sizeof survey.context[a]);
    if (history->count > LYAP_MEMORY_BLOCKS) {
        const double *then =
            history->block[history->count - LYAP_MEMORY_BLOCKS].mean[LYAP_WEAR_LEVEL];
        if (ageing->direction[wear] * (first[wear] - then[wear]) > 0)
            memcpy(survey.context[0], then, ageing->contexts * sizeof *then);
    }
    double spacing =
        LAST_AGE * (last[wear] - first[wear]) / (LYAP_SURVEY_AGES - 1 - LYAP_SURVEY_PRESENT);
    for (size_t a = LYAP_SURVEY_PRESENT + 1; a < survey.ages; a++)
        find_on_path(path, wear, first[wear] + (double)(a - LYAP_SURVEY_PRESENT) * spacing,
                     survey.context[a]);
    return survey;
}

double lyap_survey_interpolate(const struct lyap_survey *survey, const double *values,
                               const double *context)
{
    double value = values[0];
    for (size_t a = 1; a < survey->ages; a++) {
        double from = survey->context[a - 1][survey->wear], to = survey->context[a][survey->wear];
        double share = to != from ? (context[survey->wear] - from) / (to - from) : 1;
        value += lyap_clamp(share, 0, 1) * (values[a] - values[a - 1]);
    }
    return value;
}
