#include "verify/check/verdict.h"

#include "design/tuning.h"
#include "plant/constraints.h"
#include "supervisor/symptom.h"
#include "verify/check/backup.h"
#include "verify/check/cause.h"
#include "verify/check/details.h"

#define MOST_NAMED 6
/* A default alpha is at least a quarter of the LQR's rate; a shift may then raise that rate. */
#define HELD_BACK 0.75
#define BREAKS "# NOT APPROVED: in simulation a hostile policy breaks a constraint.\n"

static void print_bounds(const struct lyap_controller *controller, double widening, FILE *out)
{
    for (size_t k = 0; k < controller->bounded && k < MOST_NAMED; k++) {
        size_t i = controller->bounded_state[k];
        fprintf(out, "%s%s ", k ? ", " : "", controller->plant->variable[i].name);
        lyap_print_amount(widening * lyap_controller_bound(controller, i),
                          controller->plant->variable[i].unit, out);
    }
    if (controller->bounded > MOST_NAMED)
        fprintf(out, " and %zu more", controller->bounded - MOST_NAMED);
}

/* Lost is worst, then failing, then the least share. */
static double standing(const struct lyap_trial_result *result)
{
    return result->share + 200 * (lyap_trial_passes(result) - lyap_trial_is_lost(result));
}

static void print_heading(const struct lyap_trial_result *worst, bool breaks, FILE *out)
{
    if (worst->score.latch)
        fprintf(out, "# NOT APPROVED: in simulation the loop stops after %.3g s, for '%s'.\n",
                worst->score.latch_time, lyap_reason_name(worst->score.latch));
    else if (worst->score.diverged)
        fputs("# NOT APPROVED: in simulation the machine runs away.\n", out);
    else if (!lyap_trial_passes(worst))
        fputs("# NOT APPROVED: in simulation the loop runs, but does not keep its bound.\n", out);
    else if (breaks)
        fputs(BREAKS, out);
    else
        fputs("# APPROVED: in simulation the loop keeps its bound.\n", out);
}

static void print_scores(const struct lyap_trial_plan *plan, const struct lyap_trial_result *result,
                         FILE *out)
{
    double share = 100, falsely = 0, settling = 0;
    bool settled = true;
    for (size_t k = 0; k < LYAP_TRIAL_EPISODES; k++) {
        share = fmin(share, result[k].share);
        falsely = fmax(falsely, result[k].score.falsely);
        settling = fmax(settling, result[k].score.settling_time);
        settled &= !isnan(result[k].score.settling_time);
    }
    fprintf(out, "#   Certified  %.1f %% of ticks%s, %.1f %% of them falsely, in the worst run\n",
            floor(10 * share) / 10, settled ? " once settled" : "", falsely);
    if (!settled)
        fprintf(out, "#   Settles    not within %.3g s", plan->seconds);
    else if (plan->step > 0)
        fprintf(out, "#   Settles    in %.*g s from up to %g of a scale away",
                settling < 999 ? 3 : 6, settling < 999 ? settling : round(settling), plan->step);
    else
        fputs("#   Settles    too slowly to simulate a step", out);
    fprintf(out, "; alpha is %g per second\n", plan->controller->config->alpha);
}

static void print_limits(const struct lyap_controller *controller, FILE *out)
{
    const struct lyap_config *config = controller->config;
    const char *bound = config->bound.count ? "certificate.bound" : "the setpoints' scale",
               *pace = "the LQR's rate";
    if (!config->bound.count &&
        lyap_weights_find(lyap_model_weights(controller->model), "keep.bound"))
        bound = "the policy that it was fitted to";
    for (size_t k = 0; k < controller->bounded && !config->bound.count; k++) {
        size_t i = controller->bounded_state[k];
        if (lyap_controller_bound(controller, i) <=
            1.01 * lyap_model_noise_bound(controller->plant, i))
            bound = "the sensors' noise";
    }
    if (lyap_config_given(config, "certificate.alpha"))
        pace = "certificate.alpha";
    else if (config->model)
        pace = "the model's alpha";
    else if (config->alpha * controller->loop_time < HELD_BACK * LYAP_ALPHA_SHARE)
        pace = "the limits of inputs and states";
    fprintf(out, "#   Limited    in its bound by %s, and in its pace by %s\n", bound, pace);
}

static void print_shortfall(const struct lyap_controller *controller,
                            const struct lyap_shortfall *shortfall,
                            const struct lyap_trial_result *worst, FILE *out)
{
    char text[LYAP_SYMPTOM_ROOM];
    fprintf(out, "#   Limited    by %s\n#   Change     %s\n", shortfall->limit.text,
            shortfall->change.text);
    if (shortfall->widening > 0) {
        fputs("#   Can keep   ", out);
        print_bounds(controller, shortfall->widening, out);
        fputc('\n', out);
    }
    if (worst->symptom.cause) {
        fputs("#   Symptom    ", out);
        lyap_put_printable(lyap_symptom_text(controller, &worst->symptom, text, sizeof text), out);
        fputc('\n', out);
    }
}

static void print_conditions(const struct lyap_trial_plan *plan, FILE *out)
{
    const struct lyap_controller *controller = plan->controller;
    fprintf(out, "#   Simulated  %d runs of %.3g s with the declared noise, %s\n",
            LYAP_TRIAL_EPISODES, plan->seconds,
            plan->has_load ? "a steady load, and tolerances at their ends" : "on an exact model");
    if (controller->config->policy_kind == LYAP_POLICY_EXTERNAL)
        fputs("#              under the LQR, in place of the external policy\n", out);
    if (controller->config->decay == LYAP_DECAY_CAPTURED)
        fputs("#              from near the setpoint: getting there is left to the policy\n", out);
    if (plan->period > controller->period)
        fprintf(out, "#              at a tick of %.3g s, for speed\n", plan->period);
}

/* `backup` is NULL for a plant with no constraints. */
static int judge_bound(const struct lyap_controller *controller,
                       const struct lyap_backup_trial *backup, bool *approved, FILE *out,
                       struct lyap_error *error)
{
    struct lyap_trial_plan plan;
    struct lyap_trial_result result[LYAP_TRIAL_EPISODES];
    struct lyap_shortfall shortfall;
    if (lyap_trial_plan(&plan, controller, error) ||
        lyap_trial_run(&plan, 0, LYAP_TRIAL_EPISODES, result, error))
        return -1;
    size_t worst = 0;
    for (size_t k = 1; k < LYAP_TRIAL_EPISODES; k++)
        worst = standing(&result[k]) < standing(&result[worst]) ? k : worst;
    *approved = lyap_trial_passes(&result[worst]);
    if (!*approved && lyap_shortfall_find(&shortfall, &plan, worst, &result[worst], error))
        return -1;
    bool breaks = backup && !lyap_backup_holds(backup);
    print_heading(&result[worst], breaks, out);
    fputs("#   Bound      ", out);
    print_bounds(controller, 1, out);
    fputc('\n', out);
    print_scores(&plan, result, out);
    if (*approved)
        print_limits(controller, out);
    else
        print_shortfall(controller, &shortfall, &result[worst], out);
    print_conditions(&plan, out);
    if (backup)
        lyap_backup_print(backup, out);
    *approved &= !breaks;
    return 0;
}

static bool judge_constraints_alone(const struct lyap_controller *controller,
                                    const struct lyap_backup_trial *backup, FILE *out)
{
    if (!backup) {
        fputs(
            "# NOT APPROVED: with no decay and no constraints, 'certified' would promise nothing.\n"
            "#   Change     give the plant constraints or limits, or set certificate.decay\n",
            out);
        return false;
    }
    fputs(lyap_backup_holds(backup) ? "# APPROVED: in simulation the constraints are kept.\n"
                                    : BREAKS,
          out);
    fputs("#   Bound      none, since certificate.decay is never\n", out);
    fprintf(out, "#   Fallback   %s\n",
            lyap_model_has_lqr(controller->model) ? "the LQR"
                                                  : "the brake, since the plant has no LQR");
    lyap_backup_print(backup, out);
    return lyap_backup_holds(backup);
}

int lyap_check_verdict(const struct lyap_controller *controller, bool *approved, FILE *out,
                       struct lyap_error *error)
{
    struct lyap_backup_trial trial,
        *backup = lyap_plant_constraints(controller->plant)->hard ? &trial : NULL;
    if (backup && lyap_backup_try(backup, controller, error))
        return -1;
    if (controller->config->decay != LYAP_DECAY_NEVER)
        return judge_bound(controller, backup, approved, out, error);
    *approved = judge_constraints_alone(controller, backup, out);
    return 0;
}
