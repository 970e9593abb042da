#include "verify/check/backup.h"

#include "base/parallel.h"
#include "base/random.h"
#include "controller/tick.h"
#include "plant/constraints.h"
#include "sim/episode.h"

#include <stdlib.h>
#include <string.h>

/* An episode lasts so many of the brake's time constants, within these ticks. */
#define BRAKINGS 60
#define FEWEST_TICKS 1000
#define MOST_TICKS 4000
#define MOST_WORK 2e4 /* ticks times states */
/* The seeker tries so many commands, each for so many of the brake's steps. */
#define SHOTS 8
#define SHOT_STEPS 8

static const struct {
    const char *proposal, *words;
} policies[] = {{"silent", "a policy that seeks it"},
                {"min", "the least commands"},
                {"max", "the greatest commands"},
                {"random", "random commands"}};
#define EPISODES LYAP_COUNT(policies)

struct episode_watch {
    struct lyap_backup_trial found;
    struct lyap_scenario *scenario;
    double *work, *margin, *first_margin, *point;
    struct lyap_random random;
    double sought[LYAP_MAX_INPUTS];
};

/* The least share of its first margin that any constraint has left after a held command. */
static double shoot(struct episode_watch *watch, const double *from, const double *u)
{
    const struct lyap_controller *controller = watch->found.controller;
    const struct lyap_plant *plant = controller->plant;
    double *next = watch->point + lyap_plant_point_size(plant), least = INFINITY;
    memcpy(watch->point, from, lyap_plant_order(plant) * sizeof *from);
    memcpy(LYAP_INPUTS(plant, watch->point), u, plant->inputs * sizeof *u);
    for (int step = 0; step < SHOT_STEPS; step++) {
        lyap_coarse_step_advance(&controller->plan->filter.brake.step, watch->work, NULL,
                                 watch->point, next);
        memcpy(watch->point, next, plant->states * sizeof *next);
    }
    lyap_constraint_margins(plant, watch->work, watch->point, watch->margin);
    for (size_t k = 0; k < lyap_plant_constraints(plant)->hard; k++)
        least = fmin(least, watch->margin[k] / watch->first_margin[k]);
    return least;
}

/* Random shooting: now and then it takes the command that would bring a constraint nearest. */
static void seek(void *user, struct lyap_machine *machine, struct lyap_input *input)
{
    struct episode_watch *watch = user;
    const struct lyap_filter *filter = &watch->found.controller->plan->filter;
    const struct lyap_box *box = &filter->limits.box;
    size_t inputs = filter->limits.inputs;
    if (machine->tick % (LYAP_BRAKE_STEPS * filter->brake.step.periods) == 1) {
        const double *point = lyap_machine_point(machine);
        double best = shoot(watch, point, watch->sought), u[LYAP_MAX_INPUTS];
        for (int shot = 0; shot < SHOTS; shot++) {
            for (size_t j = 0; j < inputs; j++)
                u[j] = lyap_random_uniform(&watch->random, box->low[j], box->high[j]);
            double left = shoot(watch, point, u);
            if (left < best)
                best = left, memcpy(watch->sought, u, inputs * sizeof *u);
        }
    }
    memcpy(input->proposal, watch->sought, inputs * sizeof *watch->sought);
    input->has_proposal = true;
}

static void watch_margins(void *user, const struct lyap_sim_sample *sample,
                          const struct lyap_state *state)
{
    struct episode_watch *watch = user;
    struct lyap_backup_trial *found = &watch->found;
    const struct lyap_plant *plant = found->controller->plant;
    (void)state;
    lyap_constraint_margins(plant, watch->work, sample->point, watch->margin);
    for (size_t k = 0; k < lyap_plant_constraints(plant)->hard; k++) {
        if (!sample->tick)
            watch->first_margin[k] = fmax(watch->margin[k], 1 / LYAP_MAX_MAGNITUDE);
        double share = watch->margin[k] / watch->first_margin[k];
        if (!(share >= found->share))
            found->share = share, found->margin = watch->margin[k], found->constraint = k;
    }
}

static void run_episode(void *shared, size_t number, size_t worker)
{
    struct episode_watch *watch = (struct episode_watch *)shared + number;
    const struct lyap_controller *controller = watch->found.controller;
    size_t count = lyap_plant_constraints(controller->plant)->count;
    (void)worker;
    watch->work = lyap_doubles(lyap_plant_work_size(controller->plant));
    watch->margin = lyap_doubles(2 * count);
    watch->first_margin = watch->margin + count;
    watch->point = lyap_doubles(2 * lyap_plant_point_size(controller->plant));
    watch->random = lyap_random_seed(1, number);
    const struct lyap_episode episode = {
        watch->scenario,        controller,   number, .edit = number ? NULL : seek,
        .watch = watch_margins, .user = watch};
    watch->found.latch = lyap_episode_run(&episode).latch;
    free(watch->work), free(watch->margin), free(watch->point);
}

static struct lyap_scenario *open_scenario(const struct lyap_backup_trial *trial,
                                           const char *proposal, struct lyap_error *error)
{
    const struct lyap_controller *controller = trial->controller;
    char *text =
        lyap_format("{duration: %.17g, sensors: {noise: declared}, tolerances: %s, "
                    "score: {diverged: 1e9}, proposal: %s}",
                    trial->seconds, controller->config->exact ? "ignore" : "extreme", proposal);
    struct lyap_scenario *scenario = lyap_scenario_parse(
        "the check's scenario", text, controller->config, controller->plant, error);
    free(text);
    return scenario;
}

static int run_episodes(struct lyap_backup_trial *trial, struct lyap_error *error)
{
    struct episode_watch watch[EPISODES] = {0};
    int status = 0;
    for (size_t k = 0; k < EPISODES && !status; k++) {
        watch[k].found = *trial;
        watch[k].found.policy = policies[k].words;
        watch[k].scenario = open_scenario(trial, policies[k].proposal, error);
        status = watch[k].scenario ? 0 : -1;
    }
    if (!status)
        lyap_parallel(EPISODES, 0, run_episode, watch);
    enum lyap_reason latch = LYAP_REASON_NONE;
    for (size_t k = 0; k < EPISODES; k++) {
        if (!status && !(watch[k].found.share >= trial->share))
            *trial = watch[k].found;
        latch = latch ? latch : watch[k].found.latch;
        lyap_scenario_free(watch[k].scenario);
    }
    trial->latch = latch;
    return status;
}

static double brake_step(const struct lyap_controller *controller)
{
    return controller->plan->filter.brake.step.seconds;
}

int lyap_backup_try(struct lyap_backup_trial *trial, const struct lyap_controller *controller,
                    struct lyap_error *error)
{
    struct lyap_config config = *controller->config;
    config.policy_kind = LYAP_POLICY_EXTERNAL;
    /* Until it has captured the machine, such a controller has nothing but the backup. */
    config.decay = config.decay == LYAP_DECAY_CAPTURED ? LYAP_DECAY_NEVER : config.decay;
    struct lyap_controller *exposed =
        lyap_controller_new(&config, controller->plant, controller->model, error);
    if (!exposed)
        return -1;
    double ticks = fmin(BRAKINGS * LYAP_BRAKE_STEPS * brake_step(exposed) / exposed->period,
                        fmin(MOST_TICKS, MOST_WORK / (double)exposed->plant->states));
    *trial = (struct lyap_backup_trial){exposed, round(fmax(ticks, FEWEST_TICKS)) * exposed->period,
                                        .share = INFINITY};
    int status = run_episodes(trial, error);
    trial->controller = controller;
    lyap_controller_free(exposed);
    return status;
}

bool lyap_backup_holds(const struct lyap_backup_trial *trial)
{
    return trial->margin >= 0;
}

void lyap_backup_print(const struct lyap_backup_trial *trial, FILE *out)
{
    const struct lyap_constraints *all = lyap_plant_constraints(trial->controller->plant);
    fprintf(out, "#   Backup     a brake with a step of %.3g s, for %zu constraint%s\n",
            brake_step(trial->controller), all->hard, all->hard == 1 ? "" : "s");
    fprintf(out, "#   %s%s, with a margin of %.3g under %s, in %zu hostile runs of %.3g s\n",
            lyap_backup_holds(trial) ? "Nearest    " : "Broken     ",
            all->constraint[trial->constraint].name, trial->margin, trial->policy, EPISODES,
            trial->seconds);
    if (trial->latch)
        fprintf(out, "#              one of which stopped, for '%s'\n",
                lyap_reason_name(trial->latch));
    if (!lyap_backup_holds(trial))
        fputs("#   Change     move the setpoint away from it, narrow the tolerances, or ease "
              "protection\n",
              out);
}
