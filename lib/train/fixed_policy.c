/* Fitting the certificate to a policy that stays as it is, which need not be differentiable. */
#include "train/loss.h"

#include "train/decay_loss.h"

#define TICKS_AN_EPISODE 16

struct fixed_policy {
    struct lyap_loss term;
    struct lyap_decay_loss decay;
};

static void run(struct lyap_loss *term, struct lyap_random *random)
{
    struct fixed_policy *fit = (struct fixed_policy *)term;
    const struct lyap_batch *batch = fit->term.batch;
    const struct lyap_problem *problem = batch->problem;
    const struct lyap_trajectory *trajectories[LYAP_LANES];
    for (size_t row = 0; row < batch->rows; row++) {
        trajectories[row] = lyap_experience_draw(batch->experience, random);
        lyap_loss_draw(term, random, trajectories[row]->context, row);
    }
    lyap_decay_loss_begin(&fit->decay, fit->term.endpoints);
    for (size_t tick = 0; tick < TICKS_AN_EPISODE; tick++) {
        for (size_t row = 0; row < batch->rows; row++) {
            const float *seen =
                lyap_trajectory_sample(problem, trajectories[row], lyap_random_bits(random));
            for (size_t i = 0; i < problem->states + problem->inputs; i++)
                fit->decay.tick[i * LYAP_LANES + row] = seen[i];
        }
        lyap_decay_loss_add(&fit->decay, 1);
    }
    term->stats.decaying += batch->share * lyap_decay_loss_end(&fit->decay, term->gradient);
}

struct lyap_loss *lyap_fixed_policy_loss(const struct lyap_batch *batch)
{
    struct fixed_policy *fit =
        lyap_loss_new(sizeof *fit, batch->rows, (struct lyap_loss){run, .batch = batch});
    fit->decay = lyap_decay_loss_open(batch, TICKS_AN_EPISODE, &fit->term.pool);
    return &fit->term;
}
