#include "train/validation.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "graph/program.h"
#include "reference/reference.h"
#include "sim/episode.h"

#include <stdlib.h>
#include <string.h>

struct validation_run {
    const struct lyap_validation *validation;
    const struct lyap_controller *controller;
    struct lyap_program *tally, *cost; /* of endpoints, point and tally */
    struct lyap_validation_result *results;
};

struct episode_cost {
    const struct validation_run *run;
    double *endpoints, *point, *tally, *work, *plant_work;
};

static void compile(struct validation_run *run)
{
    const struct lyap_problem *problem = run->validation->problem;
    const struct lyap_scenario *scenario = run->validation->scenario;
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
    run->tally = lyap_program_new(graph, 3, inputs, 1, &tally);
    run->cost = lyap_program_new(graph, 3, inputs, 1, &cost);
    lyap_graph_free(graph);
}

static void evaluate(struct episode_cost *sum, const struct lyap_program *program, double *result)
{
    lyap_program_run(program, sum->work, (const double *[]){sum->endpoints, sum->point, sum->tally},
                     &result);
}

static void count_tick(void *user, const struct lyap_sim_sample *sample,
                       const struct lyap_state *state)
{
    (void)state;
    struct episode_cost *sum = user;
    const struct lyap_problem *problem = sum->run->validation->problem;
    memcpy(sum->point, sample->point, problem->point * sizeof(double));
    if (sample->tick == 0) {
        memcpy(sum->endpoints, sample->point, problem->point * sizeof(double));
        lyap_reference_point(problem->plant, sum->plant_work,
                             LYAP_CONTEXT(problem->plant, sample->point), sample->setpoint,
                             sum->endpoints + problem->point, NULL);
    }
    evaluate(sum, sum->run->tally, sum->tally);
}

static void run_episode(void *shared, size_t index, size_t worker)
{
    (void)worker;
    const struct validation_run *run = shared;
    const struct lyap_validation *validation = run->validation;
    const struct lyap_problem *problem = validation->problem;
    struct lyap_pool *pool = NULL;
    struct episode_cost sum = {run,
                               lyap_pool_doubles(&pool, 2 * problem->point),
                               lyap_pool_doubles(&pool, problem->point),
                               lyap_pool_doubles(&pool, lyap_objective_tallies(problem->objective)),
                               lyap_pool_doubles(&pool, lyap_program_work_size(run->tally) +
                                                            lyap_program_work_size(run->cost)),
                               lyap_pool_doubles(&pool, lyap_plant_work_size(problem->plant))};
    struct lyap_random random = lyap_problem_random(problem, validation->stream, index);
    size_t number = index * LYAP_TRAINING_STREAMS + validation->stream;
    if (validation->stream)
        lyap_problem_draw_episode(problem, &random, sum.plant_work, sum.endpoints);
    struct lyap_score score = lyap_episode_run(&(struct lyap_episode){
        validation->scenario, run->controller, validation->stream ? number : index,
        validation->stream ? sum.endpoints : NULL, .watch = count_tick, .user = &sum});
    run->results[index].certified = score.certified;
    run->results[index].diverged = score.diverged;
    run->results[index].lost =
        score.diverged || score.latch != LYAP_REASON_NONE || !isnan(score.breach_time);
    evaluate(&sum, run->cost, &run->results[index].cost);
    lyap_pool_free(pool);
}

struct lyap_validation_result lyap_validation_run(const struct lyap_validation *validation,
                                                  const struct lyap_controller *controller,
                                                  double *costs)
{
    struct validation_run run = {.validation = validation, .controller = controller};
    struct lyap_validation_result total = {0};
    run.results = lyap_alloc(validation->episodes, sizeof *run.results);
    compile(&run);
    lyap_parallel(validation->episodes, validation->threads, run_episode, &run);
    for (size_t k = 0; k < validation->episodes; k++) {
        total.cost += run.results[k].cost / (double)validation->episodes;
        total.certified += run.results[k].certified / (double)validation->episodes;
        total.diverged += run.results[k].diverged;
        total.lost += run.results[k].lost;
        if (costs)
            costs[k] = run.results[k].cost;
    }
    lyap_program_free(run.tally);
    lyap_program_free(run.cost);
    free(run.results);
    return total;
}
