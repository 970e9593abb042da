#include "verify/check/decay.h"

#include "base/memory.h"
#include "design/spacing.h"
#include "linalg/dense.h"
#include "math/solve.h"
#include "verify/check/local.h"

#include <stdlib.h>

/* Besides the nodes, as many contexts between them, within these limits. */
#define FEWEST_BETWEEN 4
#define MOST_BETWEEN 64
/* Gains along L_g V are tried from the one that stops in one tick down, by factors of 2. */
#define GAIN_HALVINGS 24

/* The safety filter may send any command, so the LQR's failure settles nothing yet. */
static bool other_gain_decays(const struct lyap_controller *controller,
                              const struct lyap_local_loop *local)
{
    size_t n = local->linear.states, m = local->linear.inputs;
    double *lg_v = lyap_dense_product("TN", m, n, n, local->linear.b, local->p);
    double *per_gain = lyap_dense_product("NN", m, n, m, lg_v, local->linear.b),
           *k = lyap_doubles(m * n);
    double stopping = 1 / (controller->period * lyap_dense_norm(m, m, per_gain));
    bool decays = false;
    for (int trial = 0; trial < 2 * GAIN_HALVINGS && !decays; trial++) {
        for (size_t i = 0; i < m * n; i++)
            k[i] = ldexp(stopping, -trial / 2) * lg_v[i] + (trial % 2 ? local->k[i] : 0);
        decays = lyap_linear_decays(&local->linear, local->p, k, controller->config->alpha);
    }
    free(lg_v), free(per_gain), free(k);
    return decays;
}

/* The gain that undoes as much as the inputs can, in V's measure, of the drift and of `rate` z. */
static bool cancelling_gain_decays(const struct lyap_controller *controller,
                                   const struct lyap_local_loop *local)
{
    size_t n = local->linear.states, m = local->linear.inputs, pivot[LYAP_MAX_INPUTS];
    double *lg_v = lyap_dense_product("TN", m, n, n, local->linear.b, local->p);
    double *per_gain = lyap_dense_product("NN", m, n, m, lg_v, local->linear.b);
    double *drift = lyap_dense_product("NN", m, n, n, lg_v, local->linear.a),
           *k = lyap_doubles(m * n);
    bool decays = false, regular = lyap_lu(m, per_gain, pivot);
    for (int trial = 0; regular && trial < GAIN_HALVINGS && !decays; trial++) {
        double rate = ldexp(1 / controller->period, -trial), column[LYAP_MAX_INPUTS];
        for (size_t i = 0; i < n; i++) {
            for (size_t j = 0; j < m; j++)
                column[j] = drift[j * n + i] + rate * lg_v[j * n + i];
            lyap_lu_solve(m, per_gain, pivot, column);
            for (size_t j = 0; j < m; j++)
                k[j * n + i] = column[j];
        }
        decays = lyap_linear_decays(&local->linear, local->p, k, controller->config->alpha);
    }
    free(lg_v), free(per_gain), free(drift), free(k);
    return decays;
}

struct check_tally {
    size_t tried, repaired, unreachable;
    struct lyap_decay_rates least; /* of the LQR */
};

static int screen_context(const struct lyap_controller *controller, const double *context,
                          struct check_tally *tally, struct lyap_error *error)
{
    struct lyap_local_loop local;
    int status = lyap_local_open(&local, controller, context, error);
    if (!status) {
        lyap_linear_sample(&local.linear, controller->period);
        struct lyap_decay_rates decay = lyap_linear_decay(&local.linear, local.p, local.k);
        bool falls_short =
            !lyap_linear_decays(&local.linear, local.p, local.k, controller->config->alpha);
        tally->tried++;
        tally->repaired += falls_short;
        tally->unreachable += !local.linear.reachable;
        tally->least.continuous = fmin(tally->least.continuous, decay.continuous);
        tally->least.held = fmin(tally->least.held, decay.held);
        if (falls_short && !other_gain_decays(controller, &local) &&
            !cancelling_gain_decays(controller, &local))
            status = lyap_fail_at(
                error, lyap_config_place(controller->config, "certificate.alpha"),
                "near the equilibrium%s, no feedback was found under which V falls at alpha = %g: "
                "lower certificate.alpha, raise clock.fast_hz, or make the model anew",
                lyap_context_text(controller->plant, context).text, controller->config->alpha);
    }
    lyap_local_close(&local);
    return status;
}

int lyap_check_decay(const struct lyap_controller *controller, FILE *out, struct lyap_error *error)
{
    struct lyap_grid grid = lyap_local_contexts(controller);
    struct check_tally tally = {.least = {INFINITY, INFINITY}};
    size_t nodes = lyap_grid_nodes(&grid);
    size_t between =
        grid.axes ? (size_t)fmin(fmax((double)nodes, FEWEST_BETWEEN), MOST_BETWEEN) : 0;
    for (size_t k = 0; k < nodes + between; k++) {
        double context[LYAP_MAX_CONTEXTS];
        if (k < nodes)
            lyap_grid_context(&grid, k, context);
        else
            lyap_spacing_sample(&grid, k - nodes, context);
        if (screen_context(controller, context, &tally, error))
            return -1;
    }
    fprintf(out,
            "#\n# Both conditions can be met near the equilibrium (a screening of the linearised "
            "plant\n"
            "# at %zu context%s; lyapctl verify proves a region).\n",
            tally.tried, tally.tried == 1 ? "" : "s");
    if (tally.repaired)
        fprintf(out, "#   At %zu of them the projection has to repair the LQR's command.\n",
                tally.repaired);
    else
        fprintf(
            out,
            "#   Under the LQR, V falls at %.3g per second or more, and at %.3g over a held step;\n"
            "#   alpha is %g.\n",
            tally.least.continuous, tally.least.held, controller->config->alpha);
    if (tally.unreachable)
        fprintf(out, "#   At %zu of them the setpoint needs more than the limits allow.\n",
                tally.unreachable);
    return 0;
}
