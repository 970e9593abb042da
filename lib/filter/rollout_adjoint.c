#include "filter/rollout.h"

#include "math/kernels.h"

#include <string.h>

void lyap_rollout_left_gradient(struct lyap_rollout *rollout, double *gradient)
{
    size_t n = rollout->plant->states;
    const double *end = rollout->course + rollout->steps * n, *before = end - n;
    for (size_t i = 0; i < n; i++)
        rollout->motion[i] = (end[i] - before[i]) / rollout->left;
    lyap_matvec(n, n, lyap_rollout_gain(rollout, rollout->steps)->cost, rollout->motion, gradient);
}

void lyap_rollout_soon_gradient(struct lyap_rollout *rollout, double *gradient)
{
    size_t n = rollout->plant->states;
    lyap_matvec(n, n, rollout->work.leg[0].jacobian, gradient, rollout->motion);
    for (size_t i = 0; i < n; i++)
        gradient[i] = (gradient[i] + rollout->motion[i]) / 2;
}

/* Takes a gradient in a step's input back through one of its pins. */
static void unpin(const struct lyap_rollout *rollout, size_t pin, double *of_input, double *of_last)
{
    const struct lyap_pinned_input *pinned = &rollout->pin[pin];
    size_t m = rollout->plant->inputs;
    double of_bound = lyap_short_dot(m, of_input, rollout->shared + pin * m);
    of_input[pinned->input] -= of_bound;
    if (pinned->slowed == 0)
        return;
    of_last[pinned->input] += of_bound;
    for (size_t j = 0; j < m; j++) {
        of_last[j] += (1 - pinned->slowed) * of_input[j];
        of_input[j] *= pinned->slowed;
    }
}

/* Takes the feedback of a state whose motion was capped back out. */
static void uncap(const struct lyap_rollout *rollout, const struct lyap_brake_gain *gain,
                  size_t state, const double *of_input, double *adjoint)
{
    size_t n = rollout->plant->states, m = rollout->plant->inputs;
    double of_motion = 0;
    for (size_t j = 0; j < m; j++)
        of_motion += gain->gain[j * n + state] * of_input[j];
    lyap_axpy(n + m, of_motion, gain->step + state * (n + m), adjoint);
    adjoint[state] -= of_motion;
}

void lyap_rollout_pull_back(const struct lyap_rollout *rollout, size_t step, size_t *pin,
                            size_t count, double *adjoint, double *spare)
{
    const struct lyap_plant *plant = rollout->plant;
    const struct lyap_brake_gain *gain = lyap_rollout_gain(rollout, step - 1);
    size_t n = plant->states, m = plant->inputs, width = n + m, end = *pin;
    while (*pin && rollout->pin[*pin - 1].step == step - 1)
        --*pin;
    lyap_block_matmul(&(struct lyap_block_matmul){count, n, width, adjoint, width, gain->step,
                                                  width, spare, width, .add = false});
    for (size_t at = 0; at < count * width; at += width) {
        double *of_input = spare + at + n, *of_last = adjoint + at + n;
        memcpy(adjoint + at, spare + at, n * sizeof *adjoint);
        for (size_t j = 0; j < m; j++)
            of_input[j] += of_last[j], of_last[j] = 0;
        for (size_t p = end; p-- > *pin;)
            unpin(rollout, p, of_input, of_last);
        for (uint32_t set = rollout->capped[step - 1]; set; set &= set - 1)
            uncap(rollout, gain, plant->setpoint_state[__builtin_ctz(set)], of_input, adjoint + at);
    }
    lyap_block_matmul(&(struct lyap_block_matmul){count, m, width, spare + n, width, gain->feedback,
                                                  width, adjoint, width, .add = true});
}
