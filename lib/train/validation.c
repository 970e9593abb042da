#include "train/validation.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "graph/program.h"
#include "reference/reference.h"
#include "sim/episode.h"

#include <stdlib.h>
#include <string.h>

struct campaign {
    const struct lyap_tryout *tryout;
    const struct lyap_controller *controller;
    struct lyap_program *tally, *cost; /* of origin, point and tally */
    struct lyap_tryout_result *results;
};

struct account {
    const struct campaign *campaign;
    double *origin, *point, *tally, *work, *plant_work;
};

static void compile(struct campaign *campaign)
{
    const struct lyap_problem *problem = campaign->tryout->problem;
    const struct lyap_scenario *scenario = campaign->tryout->scenario;
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node inputs[] = {lyap_graph_input(graph, 1, 2 * problem->point),
                          lyap_graph_input(graph, 1, problem->point),
                          lyap_graph_input(graph, 1, lyap_objective_tallies(problem->objective))};
    struct lyap_episode_nodes episode = {graph, inputs[0], inputs[2],
                                         lyap_graph_columns(graph, inputs[1], 0, problem->states)};
    lyap_node command =
        lyap_graph_columns(graph, inputs[1], lyap_plant_order(problem->plant), problem->inputs);
    lyap_node tally = lyap_objective_tally(problem->objective, &episode, command, scenario->period);
    lyap_node cost = lyap_objective_cost(problem->objective, &episode,
                                         (double)scenario->ticks * scenario->period);
    campaign->tally = lyap_program_new(graph, 3, inputs, 1, &tally);
    campaign->cost = lyap_program_new(graph, 3, inputs, 1, &cost);
    lyap_graph_free(graph);
}

static void evaluate(struct account *account, const struct lyap_program *program, double *result)
{
    lyap_program_run(program, account->work,
                     (const double *[]){account->origin, account->point, account->tally}, &result);
}

static void count_tick(void *user, const struct lyap_sim_sample *sample,
                       const struct lyap_state *state)
{
    (void)state;
    struct account *account = user;
    const struct lyap_problem *problem = account->campaign->tryout->problem;
    memcpy(account->point, sample->point, problem->point * sizeof(double));
    if (sample->tick == 0) {
        memcpy(account->origin, sample->point, problem->point * sizeof(double));
        lyap_reference_point(problem->plant, account->plant_work,
                             LYAP_CONTEXT(problem->plant, sample->point), sample->setpoint,
                             account->origin + problem->point, NULL);
    }
    evaluate(account, account->campaign->tally, account->tally);
}

static void run_episode(void *shared, size_t index, size_t worker)
{
    (void)worker;
    const struct campaign *campaign = shared;
    const struct lyap_tryout *tryout = campaign->tryout;
    const struct lyap_problem *problem = tryout->problem;
    struct lyap_pool *pool = NULL;
    struct account account = {campaign,
                              lyap_pool_doubles(&pool, 2 * problem->point),
                              lyap_pool_doubles(&pool, problem->point),
                              lyap_pool_doubles(&pool, lyap_objective_tallies(problem->objective)),
                              lyap_pool_doubles(&pool, lyap_program_work_size(campaign->tally) +
                                                           lyap_program_work_size(campaign->cost)),
                              lyap_pool_doubles(&pool, lyap_plant_work_size(problem->plant))};
    struct lyap_random random = lyap_problem_random(problem, LYAP_CHANCE_CHECK, index);
    if (tryout->own_starts)
        lyap_training_origin(problem, &random, account.plant_work, account.origin);
    struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
        tryout->scenario, campaign->controller, index, tryout->own_starts ? account.origin : NULL,
        .watch = count_tick, .user = &account});
    struct lyap_tryout_result *result = &campaign->results[index];
    *result = (struct lyap_tryout_result){.certified = score.certified, .diverged = score.diverged};
    evaluate(&account, campaign->cost, &result->cost);
    lyap_pool_free(pool);
}

struct lyap_tryout_result lyap_tryout_run(const struct lyap_tryout *tryout,
                                          const struct lyap_controller *controller)
{
    struct campaign campaign = {.tryout = tryout, .controller = controller};
    struct lyap_tryout_result total = {0};
    campaign.results = lyap_alloc(tryout->episodes, sizeof *campaign.results);
    compile(&campaign);
    lyap_parallel(tryout->episodes, tryout->threads, run_episode, &campaign);
    for (size_t k = 0; k < tryout->episodes; k++) {
        total.cost += campaign.results[k].cost / (double)tryout->episodes;
        total.certified += campaign.results[k].certified / (double)tryout->episodes;
        total.diverged += campaign.results[k].diverged;
    }
    lyap_program_free(campaign.tally);
    lyap_program_free(campaign.cost);
    free(campaign.results);
    return total;
}
