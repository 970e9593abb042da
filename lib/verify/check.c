#include "verify/check.h"

#include "base/memory.h"
#include "design/modes.h"
#include "design/spacing.h"
#include "linalg/dense.h"
#include "transport/endpoint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEGREES (180 / M_PI)
/* Besides the nodes, as many contexts between them, within these limits. */
#define FEWEST_BETWEEN 4
#define MOST_BETWEEN 64
/* Gains along L_g V are tried from the one that stops in one tick down, by factors of 2. */
#define GAIN_HALVINGS 24

/* The controller near its equilibrium at one context: V = z' P z and u = -K z, in scaled units. */
struct local_loop {
    struct lyap_linear linear;
    double *p, *k;
};

static int open_local(struct local_loop *local, const struct lyap_controller *controller,
                      const double *context, struct lyap_error *error)
{
    size_t n = controller->plant->states, m = controller->plant->inputs;
    int status =
        lyap_linear_open(&local->linear, controller->plant, context, controller->setpoint, error);
    const double *scale = local->linear.scale;
    local->p = lyap_doubles(n * n);
    local->k = lyap_doubles(m * n);
    lyap_linear_model(controller->plant, controller->model, context, local->p, local->k);
    for (size_t at = 0; at < n * n; at++)
        local->p[at] *= scale[at / n] * scale[at % n];
    for (size_t at = 0; at < m * n; at++)
        local->k[at] *= -scale[at % n] / scale[n + at / n];
    return status;
}

static void close_local(struct local_loop *local)
{
    lyap_linear_close(&local->linear);
    free(local->p), free(local->k);
}

static void print_parts(const struct lyap_controller *controller, FILE *out)
{
    const struct lyap_plant *plant = controller->plant;
    const struct lyap_weights *weights = lyap_model_weights(controller->model);
    const struct lyap_grid *grid = lyap_model_grid(controller->model);
    const char *softness = lyap_weights_note(weights, "design.softness");
    const char *made_for = lyap_weights_note(weights, "plant.sha256");
    fprintf(out, "# Plant: states %zu, context %zu, inputs %zu, outputs %zu\n", plant->states,
            plant->contexts, plant->inputs, plant->outputs);
    fprintf(out, "# Model: %s; %s certificate; %s; grid nodes %zu\n",
            controller->config->model ? "from the file" : "designed at load",
            lyap_model_has_icnn(controller->model) ? "ICNN" : "quadratic",
            lyap_model_has_policy(controller->model) ? "learned policy" : "no learned policy",
            lyap_grid_nodes(grid));
    if (softness && strtod(softness, NULL) > 1)
        fprintf(out,
                "#   The inputs' weights were raised %g times, to suit the tick and the delay.\n",
                strtod(softness, NULL));
    if (made_for && strcmp(made_for, plant->hash.hex) != 0)
        fprintf(out, "#   The plant file has changed since the model was made.\n");
    for (size_t j = 0; j < grid->axes; j++) {
        const struct lyap_variable *variable = LYAP_CONTEXT(plant, plant->variable) + j;
        if (variable->min < grid->axis[j].min || variable->max > grid->axis[j].max)
            fprintf(out, "#   The model follows %s from %g to %g only: %s.\n", variable->name,
                    grid->axis[j].min, grid->axis[j].max,
                    isfinite(variable->max - variable->min) ? "its range is wider"
                                                            : "give it a range");
    }
}

static void print_amount(double amount, const char *unit, FILE *out)
{
    fprintf(out, "%.3g%s", amount, *unit ? " " : "");
    lyap_put_printable(unit, out);
}

static void print_bounds(const struct lyap_controller *controller, FILE *out)
{
    const struct lyap_plant *plant = controller->plant;
    fprintf(out, "#\n# Ultimate bound (V <= %.3g, at every context in range):\n",
            controller->tolerance / controller->config->alpha);
    for (size_t first = 0; first < plant->states; first += plant->variable[first].size) {
        const struct lyap_variable *variable = &plant->variable[first];
        double bound = 0;
        for (size_t i = 0; i < variable->size; i++)
            bound = fmax(bound, lyap_controller_bound(controller, first + i));
        fprintf(out, "#   %-12s ", variable->group);
        print_amount(bound, variable->unit, out);
        fputc('\n', out);
    }
}

static void print_proof(const struct lyap_controller *controller, FILE *out)
{
    if (controller->proved_level > 0)
        fprintf(out, "#\n# The proof covers V <= %.6g.\n", controller->proved_level);
    if (controller->proof_notice.text[0])
        fprintf(out, "#\n# Warning: %s.\n", controller->proof_notice.text);
}

static void print_lag(const char *what, double frequency, double delay, FILE *out)
{
    if (frequency > 0)
        fprintf(out, "#   %-26s %9.3g rad/s %9.3g rad %7.3g degrees\n", what, frequency,
                frequency * delay, frequency * delay * DEGREES);
}

static void print_delay(const struct lyap_controller *controller, const struct local_loop *local,
                        FILE *out)
{
    size_t n = local->linear.states, m = local->linear.inputs;
    double delay = controller->config->sensor_delay;
    if (delay == 0) {
        fprintf(out, "#\n# No delay is declared. Holding a command lags by half a tick, %.3g ms.\n",
                controller->period * 500);
        return;
    }
    struct lyap_frequencies open = lyap_modes_frequencies(n, local->linear.a);
    double *closed = lyap_dense_copy(n * n, local->linear.a);
    lyap_gemm("NN", n, m, n, -1, local->linear.b, local->k, 1, closed);
    fprintf(out, "#\n# Phase lag of the %.3g ms delay, which the predictor makes up for:\n",
            delay * 1e3);
    print_lag("plant, slowest oscillation", open.oscillation, delay, out);
    print_lag("plant, fastest mode", open.fastest, delay, out);
    print_lag("under the LQR, fastest", lyap_modes_frequencies(n, closed).fastest, delay, out);
    free(closed);
}

static void print_deadbands(const struct lyap_controller *controller,
                            const struct local_loop *local, FILE *out)
{
    const struct lyap_plant *plant = controller->plant;
    double level = controller->tolerance / controller->config->alpha;
    const char *heading = "#\n# State error that a dead-band or a rounded reading can hide:\n";
    for (const struct lyap_output *y = plant->output; y < plant->output + plant->outputs; y++) {
        double hidden = fmax(y->deadband, y->resolution / 2);
        size_t i = (size_t)y->variable;
        bool is_state = y->variable >= 0 && i < plant->states;
        if (hidden == 0 || (is_state && plant->variable[i].index > 0))
            continue;
        fprintf(out, "%s#   %-12s ", heading, is_state ? plant->variable[i].group : y->name);
        print_amount(hidden, is_state ? plant->variable[i].unit : "", out);
        heading = "";
        if (is_state) {
            double share =
                local->p[i * plant->states + i] * pow(hidden / local->linear.scale[i], 2) / level;
            fprintf(out, ", which is %.2g %% of V at the bound%s", 100 * share,
                    share > 1 ? ": widen certificate.bound" : "");
        }
        fputc('\n', out);
    }
}

/* The safety filter may send any command, so the LQR's failure settles nothing yet. */
static bool other_gain_decays(const struct lyap_controller *controller,
                              const struct local_loop *local)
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

struct check_tally {
    size_t tried, repaired, unreachable;
    struct lyap_decay_rates least; /* of the LQR */
};

static int screen_context(const struct lyap_controller *controller, const double *context,
                          struct check_tally *tally, struct lyap_error *error)
{
    struct local_loop local;
    int status = open_local(&local, controller, context, error);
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
        if (falls_short && !other_gain_decays(controller, &local))
            status = lyap_fail_at(
                error, lyap_config_place(controller->config, "certificate.alpha"),
                "near the equilibrium%s, no feedback was found under which V falls at alpha = %g: "
                "lower certificate.alpha, raise clock.fast_hz, or make the model anew",
                lyap_context_text(controller->plant, context).text, controller->config->alpha);
    }
    close_local(&local);
    return status;
}

/* The contexts are the plant's, which may reach further than the model's. */
static struct lyap_grid contexts_to_try(const struct lyap_controller *controller)
{
    struct lyap_grid grid = *lyap_model_grid(controller->model);
    for (size_t j = 0; j < grid.axes; j++) {
        const struct lyap_variable *v =
            LYAP_CONTEXT(controller->plant, controller->plant->variable) + j;
        if (isfinite(v->max - v->min))
            grid.axis[j].min = v->min, grid.axis[j].max = v->max;
    }
    return grid;
}

static int screen(const struct lyap_controller *controller, FILE *out, struct lyap_error *error)
{
    struct lyap_grid grid = contexts_to_try(controller);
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

static int check_shadow(const struct lyap_controller *controller, struct lyap_error *error)
{
    const char *path = controller->config->policy_shadow;
    struct lyap_model *model = path ? lyap_model_load(path, controller->plant, error) : NULL;
    int status = path && !model ? -1 : 0;
    lyap_model_free(model);
    return status;
}

int lyap_check_controller(const struct lyap_controller *controller, FILE *out,
                          struct lyap_error *error)
{
    if (lyap_endpoints_check(controller->config, controller->plant, error) ||
        check_shadow(controller, error))
        return -1;
    double context[LYAP_MAX_CONTEXTS];
    struct local_loop middle;
    struct lyap_grid grid = contexts_to_try(controller);
    lyap_dense_serial();
    lyap_spacing_sample(&grid, 0, context);
    print_parts(controller, out);
    print_bounds(controller, out);
    print_proof(controller, out);
    int status = open_local(&middle, controller, context, error) ||
                 lyap_modes_check_detectable(&middle.linear, controller->period, error);
    if (!status) {
        print_delay(controller, &middle, out);
        print_deadbands(controller, &middle, out);
    }
    close_local(&middle);
    return status ? -1 : screen(controller, out, error);
}
