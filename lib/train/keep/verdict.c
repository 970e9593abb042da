#include "train/keep/verdict.h"

#include "base/memory.h"
#include "supervisor/symptom.h"

#include <stdlib.h>

#define HOSTILE_EPISODES 4 /* for each kind */
/* A hostile policy reaches the edge within a few of the loop's time constants. */
#define HOSTILE_TIMES 20
/* Per cent of commands: so few that no fit is needed, and few enough after one. */
#define NONE_ALTERED 1.0
#define FEW_ALTERED 5.0
/* A policy that loses every episode alone, and has this many altered, is of no use. */
#define MOST_ALTERED 80.0
/* A fit needs this share of the samples. */
#define LEAST_SAMPLED 0.02

/* Means over episodes, in per cent of the ticks. */
struct check_means {
    size_t count, lost;
    double altered, braked, fell_back, certified, falsely, sampled;
    const struct lyap_kept_episode *first_lost, *most_fallen;
};

static void add_episodes(struct check_means *tally, const struct lyap_kept_episode *episodes,
                         size_t count)
{
    for (const struct lyap_kept_episode *episode = episodes; episode < episodes + count;
         episode++) {
        double share = 1 / (double)++tally->count;
        tally->altered += share * (episode->altered - tally->altered);
        tally->braked += share * (episode->braked - tally->braked);
        tally->fell_back += share * (episode->fell_back - tally->fell_back);
        tally->certified += share * (episode->certified - tally->certified);
        tally->falsely += share * (episode->falsely - tally->falsely);
        tally->sampled += share * ((double)episode->samples / LYAP_KEPT_SAMPLES - tally->sampled);
        tally->lost += !isnan(episode->lost_at);
        if (episode->lost_at < (tally->first_lost ? tally->first_lost->lost_at : INFINITY))
            tally->first_lost = episode;
        if (episode->fell_back > (tally->most_fallen ? tally->most_fallen->fell_back : 0))
            tally->most_fallen = episode;
    }
}

static struct check_means tally_of(const struct lyap_kept_episode *episodes, size_t count)
{
    struct check_means tally = {0};
    add_episodes(&tally, episodes, count);
    return tally;
}

bool lyap_keep_needs_fit(const struct lyap_keep_survey *survey)
{
    struct check_means before = tally_of(survey->before, LYAP_KEEP_CHECKS);
    return before.altered > NONE_ALTERED || before.certified < 100 - NONE_ALTERED;
}

/* "in 3 of 42 episodes x left its range, first after 12 s" */
static struct lyap_error losses(const struct lyap_plant *plant, const struct check_means *tally)
{
    const struct lyap_kept_episode *first = tally->first_lost;
    struct lyap_error text = {"none was lost"};
    if (!first)
        return text;
    if (first->stop)
        lyap_fail(&text, "the loop stopped for %s", lyap_reason_name(first->stop));
    else
        lyap_fail(&text, "%s left its range", plant->variable[first->lost_state].name);
    lyap_fail(&text, "%zu were lost, the first after %.3g s, when %s", tally->lost, first->lost_at,
              text.text);
    return text;
}

static struct lyap_error fallback_advice(const struct lyap_plant *plant,
                                         const struct check_means *tally)
{
    const struct lyap_symptom *symptom = &tally->most_fallen->fallback;
    enum lyap_reason reason = lyap_cause_reason(symptom->cause);
    struct lyap_error text;
    char words[LYAP_SYMPTOM_ROOM];
    lyap_fail(&text, "the LQR takes over on %.0f %% of ticks, for %s: %s%s", tally->fell_back,
              reason ? lyap_reason_name(reason) : "a symptom",
              lyap_symptom_describe(plant, symptom, words, sizeof words),
              reason == LYAP_REASON_CHATTER
                  ? ". If the drive can bear it, set protection.chatter to false and fit again"
                  : "");
    return text;
}

static int blame_policy(const struct lyap_plant *plant, const struct check_means *alone,
                        struct lyap_error *error)
{
    return lyap_fail(error,
                     "the policy does not hold this plant: of %zu episodes, %s. Check the order of "
                     "import.observations, the scale and sign of the actions, import.hz and the "
                     "plant file",
                     alone->count, losses(plant, alone).text);
}

int lyap_keep_check_alone(const struct lyap_keep_survey *survey,
                          const struct lyap_keep_batch *batch, struct lyap_error *error)
{
    const struct lyap_plant *plant = batch->problem->plant;
    struct check_means alone = tally_of(survey->alone, survey->alone_count);
    if (alone.sampled >= LEAST_SAMPLED)
        return 0;
    if (alone.lost < alone.count / 2 && alone.most_fallen)
        return lyap_fail(error, "there is nothing to fit to, since %s",
                         fallback_advice(plant, &alone).text);
    return blame_policy(plant, &alone, error);
}

/* The controller has been built once already, and only its source of proposals differs here. */
static struct check_means run_hostile(struct lyap_keep_batch batch, struct lyap_pool **pool)
{
    static const char *const kinds[] = {"reversed", "min", "max", "worst"};
    const struct lyap_controller *kept = batch.controller;
    struct lyap_config config = *kept->config;
    struct lyap_error error;
    struct check_means tally = {0};
    config.policy_kind = LYAP_POLICY_EXTERNAL;
    struct lyap_controller *exposed =
        lyap_controller_new(&config, kept->plant, kept->model, &error);
    batch.controller = exposed;
    batch.count = HOSTILE_EPISODES;
    batch.ticks = (uint64_t)ceil(HOSTILE_TIMES * kept->loop_time / kept->period);
    for (size_t k = 0; k < LYAP_COUNT(kinds); k++, batch.first += batch.count) {
        batch.proposal = kinds[k];
        add_episodes(&tally, lyap_keep_run(&batch, pool), batch.count);
    }
    lyap_controller_free(exposed);
    return tally;
}

/* "{x: 0.31, phi: 0.02}", for the states whose errors are promised. */
static struct lyap_error list_bounds(const struct lyap_controller *controller, const double *bound)
{
    struct lyap_error text = {"{"};
    for (size_t k = 0; k < controller->bounded; k++) {
        size_t i = controller->bounded_state[k];
        lyap_fail(&text, "%s%s%s: %.3g", text.text, k ? ", " : "",
                  controller->plant->variable[i].name,
                  bound ? bound[i] : lyap_controller_bound(controller, i));
    }
    lyap_fail(&text, "%s}", text.text);
    return text;
}

static bool asks_too_much(const struct lyap_keep_survey *survey, const struct lyap_controller *kept)
{
    const struct lyap_config *config = kept->config;
    bool too_much =
        lyap_config_given(config, "certificate.alpha") && config->alpha > survey->own_alpha;
    for (size_t k = 0; k < kept->bounded && config->bound.count; k++) {
        size_t i = kept->bounded_state[k];
        too_much |= lyap_controller_bound(kept, i) < survey->own_bound[i];
    }
    return too_much;
}

static void advise(const struct lyap_keep_survey *survey, const struct lyap_controller *kept,
                   const struct check_means *after, FILE *out)
{
    struct check_means alone = tally_of(survey->alone, survey->alone_count);
    fprintf(out, "warning: more than %g %% of the commands are altered. ", FEW_ALTERED);
    if (after->fell_back > after->altered / 2)
        fprintf(out, "That is because %s.\n", fallback_advice(kept->plant, after).text);
    else if (after->braked > after->altered / 2)
        fputs("The policy heads for a constraint, and is braked. Train it to stay clear.\n", out);
    else if (asks_too_much(survey, kept))
        fprintf(out,
                "The policy cannot keep what is asked. It can keep certificate: {alpha: %g, bound: "
                "%s}.\n",
                survey->own_alpha, list_bounds(kept, survey->own_bound).text);
    else if (alone.lost)
        fputs(
            "The policy drifts towards the end of a range, and lyapd holds it back. Train it with "
            "a cost on that state, or set train.horizon to the length of a real run.\n",
            out);
    else
        fputs("No level set that the inputs can hold within the ranges is wide enough for the "
              "policy. Widen the ranges if the model holds there, or train it to stay nearer.\n",
              out);
}

static int find_flaw(const struct lyap_controller *kept, const struct check_means *before,
                     const struct check_means *after, const struct check_means *hostile,
                     struct lyap_error *flaw)
{
    const struct lyap_config *config = kept->config;
    double falsely = fmax(after->falsely, hostile->falsely);
    if (falsely > 100 * (1 - config->confidence))
        return lyap_fail(flaw, "%.1f %% of its certified ticks were outside the tube", falsely);
    if (hostile->lost)
        return lyap_fail(flaw,
                         "it does not hold a hostile policy. Narrow the ranges, certificate.bound "
                         "or train.start.max, so that the machine stays where it is nearly linear");
    if (after->lost > before->lost)
        return lyap_fail(flaw,
                         "it loses the machine more often than before. Narrow train.start.max");
    if (!(after->certified >= config->train_least_certified))
        return lyap_fail(flaw, "%.1f %% of ticks were certified, below train.least_certified",
                         after->certified);
    return 0;
}

static void print_tally(const struct lyap_plant *plant, const char *title,
                        const struct check_means *tally, FILE *out)
{
    fprintf(out, "%-8s %5.1f %% altered, %5.1f %% certified; of %zu episodes, %s\n", title,
            tally->altered, tally->certified, tally->count, losses(plant, tally).text);
}

int lyap_keep_judge(const struct lyap_keep_survey *survey, const struct lyap_keep_batch *batch,
                    FILE *out, struct lyap_error *flaw)
{
    const struct lyap_controller *kept = batch->controller;
    struct lyap_pool *pool = NULL;
    struct check_means alone = tally_of(survey->alone, survey->alone_count);
    struct check_means before = tally_of(survey->before, LYAP_KEEP_CHECKS);
    struct check_means after = tally_of(lyap_keep_run(batch, &pool), batch->count);
    struct check_means hostile = run_hostile(*batch, &pool);
    fprintf(out, "the policy alone %s %.3g s; of %zu episodes, %s\n",
            survey->unsettled ? "has not settled after" : "was run for",
            (double)batch->ticks * kept->period, alone.count, losses(kept->plant, &alone).text);
    fprintf(out, "%s alpha %g and bound %s\n",
            lyap_keep_needs_fit(survey) ? "fitted" : "it needs no fit, and keeps",
            kept->config->alpha, list_bounds(kept, NULL).text);
    print_tally(kept->plant, "before:", &before, out);
    print_tally(kept->plant, "after:", &after, out);
    print_tally(kept->plant, "hostile:", &hostile, out);
    bool is_useless = alone.lost == alone.count && after.altered > MOST_ALTERED;
    if (after.altered > FEW_ALTERED && !is_useless)
        advise(survey, kept, &after, out);
    int status = is_useless ? blame_policy(kept->plant, &alone, flaw)
                            : find_flaw(kept, &before, &after, &hostile, flaw);
    lyap_pool_free(pool);
    return status;
}
