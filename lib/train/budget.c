/* A unit of work is about a microsecond of one core. The prices are fitted to the examples. */
#include "train/budget.h"

#include "base/number.h"
#include "plant/constraints.h"
#include "train/round.h"

#include <stdlib.h>

/* For a plant of up to SMALL_STATES. A larger one gets more in proportion, up to MOST_SHARES. */
#define ROLLOUT_WORK 5e6
#define SEARCH_WORK 5e6
#define EXPERIENCE_WORK 1e6
#define CHECK_WORK 0.5e6
#define SMALL_STATES 4
#define MOST_SHARES 4

#define MOST_ITERATIONS 1600
#define LEAST_ITERATIONS 160
#define MOST_EPISODES 40
#define LEAST_EPISODES 4
#define LEAST_CHECKS 48

/* The entries that one step of the plant computes. Frees the stepper. */
static double operations_of(const struct lyap_problem *problem, struct lyap_stepper *stepper)
{
    struct lyap_graph *graph = lyap_graph_new();
    lyap_node next = lyap_stepper_graph(stepper, graph, lyap_graph_input(graph, 1, problem->point));
    bool *needed = lyap_graph_needed(graph, 1, &next);
    double operations = 0;
    for (lyap_node k = 0; k <= next; k++)
        if (needed[k] && !lyap_graph_at(graph, k).values)
            operations += (double)lyap_graph_entries(graph, k);
    free(needed);
    lyap_stepper_free(stepper);
    lyap_graph_free(graph);
    return operations;
}

static double operator_cells(const struct lyap_problem *problem)
{
    const struct lyap_variable *state = problem->plant->variable;
    double cells = 0;
    for (size_t i = 0; i < problem->states; i += state[i].size)
        cells += fmin((double)state[i].size, (double)problem->config->train_operator_cells);
    return cells;
}

/* Of a batch, on average over the rounds. */
static double rollout_work(const struct lyap_problem *problem)
{
    size_t rounds = (size_t)problem->config->train_rounds;
    double work = 0;
    for (size_t k = 0; k < rounds; k++) {
        size_t stride = lyap_round_stride(problem, k, 0);
        double operations = operations_of(problem, lyap_problem_stepper(problem, stride));
        work += (double)lyap_round_steps(problem, k, 0) *
                (30 + 7 * operator_cells(problem) + 0.15 * operations);
    }
    return work / (double)rounds;
}

void lyap_budget_fill(struct lyap_problem *problem)
{
    struct lyap_config *config = problem->config;
    double n = (double)problem->states, shares = lyap_clamp(n / SMALL_STATES, 1, MOST_SHARES);
    struct lyap_stepper *tick = lyap_stepper_new(problem->plant, problem->base->period);
    double per_substep = 1 / (double)lyap_stepper_substeps(tick);
    double operations = operations_of(problem, tick);
    /* Near a constraint, each tick also simulates the brake. */
    double braking = lyap_plant_constraints(problem->plant)->expressions ? 3 : 1;
    double episode = (double)problem->quiet->ticks * braking * (3 + 0.5 * n + 0.01 * operations);
    problem->checks =
        (size_t)lyap_clamp(shares * CHECK_WORK / episode, LEAST_CHECKS, LYAP_MOST_CHECKS);
    if (config->train_episodes == 0)
        config->train_episodes =
            (long)lyap_clamp(shares * EXPERIENCE_WORK / episode / (double)config->train_rounds,
                             LEAST_EPISODES, MOST_EPISODES);
    problem->cadence = 1;
    if (config->train_iterations) {
        problem->checks = LEAST_CHECKS;
        return;
    }
    double search = 2000 + 100 * n + operations * per_substep;
    double iterations =
        lyap_clamp(shares * SEARCH_WORK / search, LEAST_ITERATIONS, MOST_ITERATIONS);
    double batches = fmax(shares * ROLLOUT_WORK / rollout_work(problem), LEAST_ITERATIONS);
    config->train_iterations = (long)iterations;
    if (problem->learns_policy)
        problem->cadence = (size_t)fmax(round(iterations / batches), 1);
}
