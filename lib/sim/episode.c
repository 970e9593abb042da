#include "sim/episode.h"

#include "base/memory.h"
#include "math/kernels.h"
#include "sim/baseline_law.h"
#include "sim/test_policy.h"

#include <lyap/loop.h>
#include <math.h>
#include <string.h>

struct episode_run {
    const struct lyap_episode *episode;
    struct lyap_machine *machine;
    struct lyap_loop loop;
    struct lyap_test_policy policy;
    struct lyap_baseline_law *law;
    struct lyap_record record;
};

/* Nothing of lyapd's takes part. An outside policy's command holds until its next. */
static void propose_alone(struct episode_run *run, const struct lyap_input *input)
{
    const struct lyap_controller *controller = run->episode->controller;
    if (controller->config->policy_kind != LYAP_POLICY_EXTERNAL)
        lyap_query_paced(run->policy.query, controller->config->policy_kind, run->machine->tick,
                         lyap_machine_measured(run->machine).point, run->machine->setpoint,
                         run->record.proposal);
    else if (input->has_proposal)
        memcpy(run->record.proposal, input->proposal, controller->plant->inputs * sizeof(double));
}

/* Puts this tick's command in force. Returns the step's record, if the command was the step's. */
static const struct lyap_record *control(struct episode_run *run)
{
    const struct lyap_episode *episode = run->episode;
    bool overruled = episode->raw || episode->bare || run->law;
    struct lyap_input input;
    lyap_machine_sense(run->machine, &input);
    lyap_test_policy_propose(&run->policy, &input);
    /* The estimator must learn what was applied in the place of its own command. */
    input.has_applied |= overruled && input.y;
    if (episode->edit)
        episode->edit(episode->user, run->machine, &input);
    if (episode->bare)
        propose_alone(run, &input);
    else if (!run->law || episode->baseline->scheduled)
        lyap_loop_tick(&run->loop, &input, &run->record);
    if (run->law)
        lyap_baseline_command(run->law, lyap_state_estimate(episode->controller, run->loop.state),
                              run->record.proposal);
    lyap_machine_drive(run->machine, overruled ? run->record.proposal : run->record.u);
    return overruled ? NULL : &run->record;
}

struct lyap_score lyap_episode_run(const struct lyap_episode *episode)
{
    lyap_flush_subnormals();
    struct lyap_pool *pool = NULL;
    struct lyap_machine *machine =
        lyap_machine_new(episode->scenario, episode->number, episode->start);
    struct lyap_query *query = lyap_query_new(episode->controller);
    struct lyap_scorer *scorer = lyap_scorer_new(machine, episode->controller, query, &pool);
    struct episode_run run = {
        .episode = episode,
        .machine = machine,
        .loop = lyap_loop_open(episode->controller),
        .policy = lyap_test_policy_open(machine, query, &pool),
        .law = episode->baseline ? lyap_baseline_law_new(episode->baseline, machine, &pool) : NULL};
    for (size_t j = 0; j < LYAP_MAX_INPUTS; j++)
        run.record.proposal[j] = NAN; /* which the machine takes for the safe command */
    for (bool going = true; going && machine->tick < episode->scenario->ticks;) {
        struct lyap_sim_sample sample;
        going = lyap_scorer_tick(scorer, control(&run), &sample);
        if (episode->watch)
            episode->watch(episode->user, &sample, run.loop.state);
        lyap_machine_run(machine, 1);
    }
    struct lyap_score score = lyap_scorer_score(scorer);
    if (run.law)
        score.truly = score.fully = NAN;
    lyap_loop_close(&run.loop);
    lyap_pool_free(pool);
    lyap_query_free(query);
    lyap_machine_free(machine);
    return score;
}
