/* Fitting the certificate to a policy that stays as it is, which need not be differentiable. */
#include "train/loss.h"

#include "base/memory.h"
#include "graph/lanes/lanes.h"
#include "train/decay_loss.h"

#define TICKS_AN_EPISODE 16

struct fixed_policy {
    struct lyap_loss term;
    struct lyap_decay_loss *decay_loss;
    double *endpoints;
    float *seen; /* states, then command, in lanes */
};

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct fixed_policy *fit = (struct fixed_policy *)term;
    const struct lyap_batch *batch = fit->term.batch;
    const struct lyap_problem *problem = batch->problem;
    const struct lyap_trajectory *trajectories[LYAP_LANES];
    size_t rows = batch->rows;
    for (size_t row = 0; row < rows; row++) {
        trajectories[row] = lyap_experience_draw(batch->experience, random);
        lyap_problem_draw_endpoints(problem, random, fit->term.plant_work, trajectories[row]->context,
                                 fit->endpoints + row * 2 * problem->point);
    }
    lyap_decay_loss_begin(fit->decay_loss, fit->endpoints);
    for (size_t tick = 0; tick < TICKS_AN_EPISODE; tick++) {
        for (size_t row = 0; row < rows; row++) {
            const float *seen =
                lyap_trajectory_sample(problem, trajectories[row], lyap_random_bits(random));
            for (size_t i = 0; i < problem->states + problem->inputs; i++)
                fit->seen[i * LYAP_LANES + row] = seen[i];
        }
        lyap_decay_loss_add(fit->decay_loss, fit->seen,
                             fit->seen + problem->states * LYAP_LANES, 1);
    }
    term->stats.decaying += batch->share * lyap_decay_loss_end(fit->decay_loss, term->gradient);
}

static void close_fit(struct lyap_loss *term)
{
    lyap_decay_loss_free(((struct fixed_policy *)term)->decay_loss);
}

struct lyap_loss *lyap_fixed_policy_loss(const struct lyap_batch *batch)
{
    const struct lyap_problem *problem = batch->problem;
    struct fixed_policy *fit =
        lyap_loss_new(sizeof *fit, (struct lyap_loss){run, close_fit, .batch = batch});
    fit->decay_loss = lyap_decay_loss_new(batch, TICKS_AN_EPISODE);
    fit->endpoints = lyap_pool_doubles(&fit->term.pool, batch->rows * 2 * problem->point);
    fit->seen = lyap_pool_alloc(&fit->term.pool,
                                  (problem->states + problem->inputs) * LYAP_LANES, sizeof(float));
    return &fit->term;
}
