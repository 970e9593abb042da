#include "filter/protection.h"

#include "base/number.h"
#include "base/symptoms.h"
#include "plant/curves.h"

/* An input that nears its RMS limit is drawn back over this many seconds. */
#define RMS_APPROACH 0.25
/* Chatter is what is left of a signal once its mean over this time is taken out. */
#define CHATTER_SECONDS 0.03
#define CHATTER_LEAST_TICKS 3
/* Its power is averaged over this many such times; a full swing or two stays below the limit. */
#define CHATTER_WINDOW 16
#define CHATTER_LIMIT 0.25

static int read_input_list(const struct lyap_plant *plant, const struct lyap_named_list *list,
                           double *values, struct lyap_error *error)
{
    size_t first_input = lyap_plant_order(plant);
    for (size_t j = 0; j < plant->inputs; j++)
        values[j] = INFINITY;
    for (size_t e = 0; e < list->count; e++) {
        const struct lyap_named *entry = &list->entry[e];
        size_t first, count;
        if (lyap_plant_find(plant, entry->name, entry->place, &first, &count, error))
            return -1;
        if (first < first_input)
            return lyap_fail_at(error, entry->place, "'%s' is not an input", entry->name);
        for (size_t k = 0; k < count; k++)
            values[first - first_input + k] = entry->value;
    }
    return 0;
}

int lyap_input_limits_read(struct lyap_input_limits *limits, const struct lyap_config *config,
                           const struct lyap_plant *plant, struct lyap_error *error)
{
    double period = 1 / config->fast_hz;
    *limits = (struct lyap_input_limits){
        .inputs = plant->inputs,
        .rms_share = -expm1(-period / config->rms_window),
        .rms_burst = config->rms_window / lyap_max(RMS_APPROACH, period),
    };
    if (config->chatter_guard)
        limits->chatter_share = lyap_min(period / CHATTER_SECONDS, 1.0 / CHATTER_LEAST_TICKS);
    if (read_input_list(plant, &config->slew_limit, limits->slew, error) ||
        read_input_list(plant, &config->rms_limit, limits->rms, error))
        return -1;
    for (size_t j = 0; j < plant->inputs; j++) {
        const struct lyap_variable *input = &plant->variable[lyap_plant_order(plant) + j];
        limits->box.low[j] = input->min;
        limits->box.high[j] = input->max;
        limits->safe[j] = input->safe;
        limits->half_range[j] = (input->max - input->min) / 2;
        limits->slew[j] *= period;
        limits->step[j] = limits->slew[j] * lyap_curve_least_slope(plant, j);
        if (limits->rms[j] < fabs(input->safe))
            return lyap_fail_at(error, lyap_config_place(config, "protection.rms"),
                                "the RMS limit of '%s' is below its safe command, %g", input->name,
                                input->safe);
    }
    return 0;
}

void lyap_box_clamp(const struct lyap_box *box, size_t inputs, const double *u, double *clamped)
{
    for (size_t j = 0; j < inputs; j++)
        clamped[j] = lyap_clamp(u[j], box->low[j], box->high[j]);
}

/* The greatest size of the next command that keeps the mean square within its limit. */
static double rms_room(const struct lyap_protection *protection,
                       const struct lyap_input_limits *limits, size_t j)
{
    double most = lyap_square(limits->rms[j]);
    double unused = lyap_max(most - protection->mean_square[j], 0);
    return sqrt(lyap_min(protection->mean_square[j], most) +
                lyap_max(limits->rms_burst, 1) * unused);
}

void lyap_protection_box(const struct lyap_protection *protection,
                         const struct lyap_input_limits *limits, const double *last,
                         struct lyap_box *box)
{
    for (size_t j = 0; j < limits->inputs; j++) {
        double room = rms_room(protection, limits, j);
        double low = lyap_clamp(last[j] - limits->slew[j], limits->box.low[j], limits->box.high[j]);
        double high = lyap_clamp(last[j] + limits->slew[j], low, limits->box.high[j]);
        box->low[j] = lyap_clamp(-room, low, high);
        box->high[j] = lyap_clamp(room, low, high);
    }
}

void lyap_protection_check_rms(const struct lyap_protection *protection,
                               const struct lyap_input_limits *limits, const double *u,
                               struct lyap_symptoms *symptoms)
{
    for (size_t j = 0; j < limits->inputs; j++)
        if (fabs(u[j]) >= rms_room(protection, limits, j))
            lyap_note(symptoms, LYAP_CAUSE_RMS, j, sqrt(protection->mean_square[j]), 0,
                      limits->rms[j]);
}

void lyap_protection_spend(struct lyap_protection *protection,
                           const struct lyap_input_limits *limits, const double *u, int64_t periods)
{
    double share =
        periods == 1 ? limits->rms_share : 1 - pow(1 - limits->rms_share, (double)periods);
    for (size_t j = 0; j < limits->inputs; j++)
        protection->mean_square[j] += share * (u[j] * u[j] - protection->mean_square[j]);
}

void lyap_chatter_watch(struct lyap_chatter *chatter, const struct lyap_input_limits *limits,
                        const double *u, struct lyap_symptoms *symptoms)
{
    for (size_t j = 0; j < limits->inputs; j++) {
        double centred = (u[j] - limits->box.low[j]) / limits->half_range[j] - 1;
        chatter->slow[j] += limits->chatter_share * (centred - chatter->slow[j]);
        double power = lyap_square(centred - chatter->slow[j]);
        chatter->power[j] += limits->chatter_share / CHATTER_WINDOW * (power - chatter->power[j]);
        if (chatter->power[j] > CHATTER_LIMIT)
            lyap_note(symptoms, LYAP_CAUSE_CHATTER, j,
                      sqrt(chatter->power[j]) * limits->half_range[j], 0,
                      sqrt(CHATTER_LIMIT) * limits->half_range[j]);
    }
}
